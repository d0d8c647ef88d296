package filewriter_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"chevron/fault"
	"chevron/filewriter"
	"chevron/types"
	"chevron/vector"
)

func textOf(t *testing.T, format filewriter.Format, columns []filewriter.Column, batches ...*vector.Batch) string {
	var out strings.Builder
	w := must(filewriter.NewStream(&out, format, columns))
	defer w.Discard()
	for _, batch := range batches {
		if err := w.Write(t.Context(), nil, batch); err != nil {
			t.Fatal(err)
		}
	}
	must(w.Finish(t.Context()))
	return out.String()
}

func TestTextOptions(t *testing.T) {
	texts := vector.Of(types.Varchar, types.VarcharOf(""), types.NullOf(types.Varchar), types.VarcharOf(`=a"\|`),
		types.VarcharOf("NA"))
	numbers := vector.Of(types.Double, types.DoubleOf(-1.5), types.DoubleOf(math.NaN()), types.NullOf(types.Double),
		types.DoubleOf(0))
	for want, format := range map[string]filewriter.Format{
		"c0,c1\n\"\",-1.5\n,nan\n\"=a\"\"\\|\",\nNA,0.0\n":        filewriter.CSV{},
		"\uFEFFc0,c1\n\"\",-1.5\n,nan\n\"'=a\"\"\\|\",\nNA,0.0\n": filewriter.CSV{Spreadsheet: true},
		"''|-1.5\r\nNA|nan\r\n'=a\"\\\\|'|NA\r\n'NA'|0.0\r\n": filewriter.CSV{
			Delimiter: "|", Quote: "'", Escape: `\`, NewLine: "\r\n", Null: "NA", NoHeader: true,
		},
		"c0.c1\n\"\".\"-1.5\"\n.nan\n\"=a\"\"\\|\".\n\"NA\".\"0.0\"\n": filewriter.CSV{
			Delimiter: ".", ForceQuote: []bool{true},
		},
		`[{"c0":"","c1":-1.5},` + "\n" + `{"c0":null,"c1":"nan"},` + "\n" +
			`{"c0":"=a\"\\|","c1":null},` + "\n" + `{"c0":"NA","c1":0.0}]` + "\n": filewriter.JSON{Array: true},
	} {
		if got := textOf(t, format, columnsOf(types.Varchar, types.Double), batchOf(texts, numbers)); got != want {
			t.Errorf("%+v gave %q, want %q", format, got, want)
		}
	}
}

func TestOptionsThatCouldNotBeReadBackAreRefused(t *testing.T) {
	for _, format := range []filewriter.Format{
		filewriter.CSV{Delimiter: `"`}, filewriter.CSV{Null: "a,b"}, filewriter.CSV{Quote: "é"},
		filewriter.CSV{NewLine: ";"},
		filewriter.CSV{Delimiter: "\n"}, filewriter.JSON{Compression: "snappy"}, filewriter.Parquet{Level: 3},
		filewriter.Parquet{Compression: "zstd", Level: 23}, filewriter.Parquet{Compression: "rar"},
	} {
		_, err := filewriter.NewStream(io.Discard, format, columnsOf(types.BigInt))
		if fault.CodeOf(err) != fault.Invalid {
			t.Errorf("%+v gave %v", format, err)
		}
	}
}

func TestJSONDocumentsStayOnTheirLines(t *testing.T) {
	documents := vector.Of(types.JSON, types.ValueOf(types.JSON, "{\n\"a\": [1]\r\n}"),
		types.ValueOf(types.JSON, `1,"c1":2`))
	const want = `{"c0":{"a": [1]}}` + "\n" + `{"c0":"1,\"c1\":2"}` + "\n"
	if got := textOf(t, filewriter.JSON{}, columnsOf(types.JSON), batchOf(documents)); got != want {
		t.Errorf("got %q", got)
	}
}

func TestRandomTablesAsText(t *testing.T) {
	for seed := range *seeds * 3 {
		g := generator{rand.New(rand.NewPCG(uint64(seed), 1)), 1000, 20}
		v := g.vector(g.typeOf(3), 100)
		columns, batch := columnsOf(v.Type(), v.Type()), batchOf(v, v)
		text := textOf(t, filewriter.CSV{Null: "NULL"}, columns, batch)
		records := must(csv.NewReader(strings.NewReader(text)).ReadAll())
		var objects []map[string]any
		err := json.Unmarshal([]byte(textOf(t, filewriter.JSON{Array: true}, columns, batch)), &objects)
		if err != nil {
			t.Fatalf("%s: %v", v.Type(), err)
		}
		for row, value := range appendValues(nil, v) {
			if records[row+1][1] != value.String() || (objects[row]["c1"] == nil) != value.IsNull() {
				t.Fatalf("the %s %s is %s in CSV, and %v in JSON", v.Type(), value, records[row+1][1], objects[row])
			}
		}
	}
}

func TestCompressedTextIsOneStream(t *testing.T) {
	for _, rows := range []int{0, 40_000} {
		columns, batches := columnsOf(types.BigInt), numbered(rows, nil)(0)
		compressed := func(name string) io.Reader {
			return strings.NewReader(textOf(t, filewriter.JSON{Array: true, Compression: name}, columns, batches...))
		}
		plain := must(io.ReadAll(compressed("none")))
		var objects []struct{ C0 int }
		err := json.Unmarshal(plain, &objects)
		if err != nil || len(objects) != rows || rows > 0 && objects[rows-1].C0 != rows-1 {
			t.Fatalf("got %d objects, and %v", len(objects), err)
		}
		frames := must(zstd.NewReader(compressed("zstd")))
		if !bytes.Equal(must(io.ReadAll(must(gzip.NewReader(compressed("gzip"))))), plain) ||
			!bytes.Equal(must(io.ReadAll(frames)), plain) {
			t.Errorf("%d rows differ when they are compressed", rows)
		}
		frames.Close()
	}
}
