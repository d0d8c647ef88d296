package textfile

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/internal/spill"
	"chevron/objectstore/storetest"
	"chevron/types"
	"chevron/vector"
)

// readAll returns the rows of a file, which it indexes in blocks of the given size.
func readAll(t *testing.T, content string, options Options, block int64) (rows [][]types.Value, _ error) {
	bucket, budget, ctx := new(storetest.Memory), memory.NewBudget(1<<30), t.Context()
	defer budget.Close()
	account, copies := budget.Open("the test"), NewCopies(spill.NewSpace("", 1<<30), 0)
	defer account.Close()
	defer copies.Close()
	bucket.Put("b/t", []byte(content))
	objects := bucket.Store("b")
	info, err := objects.Stat(ctx, "t")
	if err != nil {
		t.Fatal(err)
	}
	file, err := Sample(ctx, account, objects, info, &options)
	if err != nil {
		return nil, err
	}
	table, err := NewTable(ctx, account, catalog.Name{Table: "t"}, []*File{file})
	if err != nil {
		return nil, err
	}
	reader := table.NewReader(file, copies)
	reader.blockBytes = max(block, file.end/64)
	groups, err := reader.Index(ctx, account, semaphore.NewWeighted(2))
	columns := make([]int, len(reader.columns))
	for i := range columns {
		columns[i] = i
	}
	for i := 0; i < len(groups) && err == nil; i++ {
		err = reader.Parse(ctx, account, groups[i], columns, func(vectors []*vector.Vector) error {
			for row := range vectors[0].Len() {
				values := make([]types.Value, len(vectors))
				for c, v := range vectors {
					values[c] = v.Value(row)
				}
				rows = append(rows, values)
			}
			return nil
		})
	}
	if counted, isExact := file.Rows(); err == nil && isExact && counted != int64(len(rows)) {
		t.Fatalf("the sample has %d rows, and the row groups %d", counted, len(rows))
	}
	return rows, err
}

// readInAnyBlocks checks that the size of blocks changes nothing, and that a failure blames the file.
func readInAnyBlocks(t *testing.T, content string, options Options, block uint8) ([][]types.Value, error) {
	whole, err := readAll(t, content, options, blockBytes)
	if code := fault.CodeOf(err); err != nil && (code == fault.Internal || code == fault.Changed) {
		t.Fatal(err)
	}
	cut, cutErr := readAll(t, content, options, int64(block)+1)
	same := func(a, b []types.Value) bool { return slices.EqualFunc(a, b, types.Value.Identical) }
	if (err == nil) != (cutErr == nil) || err == nil && !slices.EqualFunc(whole, cut, same) {
		t.Fatalf("in one block: %v (%v)\nin several: %v (%v)", whole, err, cut, cutErr)
	}
	return whole, err
}

var csvSeeds = []string{
	"a,b\n1,\"x\n2,y\"\n3,\"\"\"\"\r\n", "Title\n\na;b\n1,5;01.02.2024\n;\n", "\uFEFFsep=|\ra|b|\r1|5\" disk|\r",
	"a, b\n1, \"x, y\"\nTotal,2", "x\n\n1\n\"a\\\"b\"\n", "1\t2024-01-02 03:04:05+01\n2\t\"\n",
}

func FuzzCSV(f *testing.F) {
	for i, seed := range csvSeeds {
		f.Add(seed, uint8(i), uint8(0))
		f.Add(seed, uint8(i), uint8(1<<i))
	}
	f.Add("\n,y\n\"", uint8(0), uint8(1|8|16)) // a piece without rows, for a column of lists
	f.Fuzz(func(t *testing.T, content string, block, flags uint8) {
		options := Options{Format: CSV, IgnoreErrors: flags&1 != 0, NullPadding: flags&2 != 0}
		options.Header = Choice(flags >> 6 % 3)
		if flags&4 != 0 {
			options.Comment, options.Delimiter, options.NullTexts = "#", ",,", []string{"x"}
		}
		if flags&8 != 0 {
			options.Types = []types.Field{{Type: types.Decimal(5, 1)}, {Type: types.List(types.Date)}}
		}
		if flags&16 != 0 {
			options.SkipLines, options.HasSkipLines, options.Escape = 1, true, `\`
		}
		_, _ = readInAnyBlocks(t, content, options, block) // a file may well be refused
	})
}

// checkAgainstLibrary reads a file that encoding/csv reads, where the two mean the same by it.
func checkAgainstLibrary(t *testing.T, content string, block uint8) {
	want, err := csv.NewReader(strings.NewReader(content)).ReadAll()
	isBlank := func(row []string) bool { return types.TrimSpace(strings.Join(row, "")) == "" }
	if err != nil || len(want) == 0 || len(want[0]) < 2 || slices.ContainsFunc(want, isBlank) ||
		!utf8.ValidString(content) || strings.ContainsAny(strings.ReplaceAll(content, "\r\n", ""), "\r\x00\uFEFF") {
		return
	}
	options := Options{Format: CSV, NoDetection: true, AllText: true, HasSkipLines: true, KeepTotalRow: Yes}
	got, err := readInAnyBlocks(t, content, options, block)
	same := func(value types.Value, text string) bool {
		return value.IsNull() && text == "" || strings.ReplaceAll(value.String(), "\r\n", "\n") == text
	}
	sameRow := func(a []types.Value, b []string) bool { return slices.EqualFunc(a, b, same) }
	if err != nil || !slices.EqualFunc(got, want, sameRow) {
		t.Fatalf("%q gives %q (%v), want %q", content, got, err, want)
	}
}

func FuzzCSVAgainstLibrary(f *testing.F) {
	f.Add(csvSeeds[0], uint8(3))
	f.Fuzz(checkAgainstLibrary)
}

func TestRandomCSVAgainstLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "12", "\n", `"`, ",", " ", "é", strings.Repeat("x", 59)}
	for range 200 {
		var file strings.Builder
		writer, row := csv.NewWriter(&file), make([]string, 2+random.IntN(3))
		writer.UseCRLF = random.IntN(2) == 0
		for range 1 + random.IntN(30) {
			for i := range row {
				row[i] = "k"[min(i, 1):]
				for range random.IntN(4) {
					row[i] += parts[random.IntN(len(parts))]
				}
			}
			if err := writer.Write(row); err != nil {
				t.Fatal(err)
			}
		}
		writer.Flush()
		checkAgainstLibrary(t, file.String(), uint8(random.Uint32()))
	}
}

func FuzzRegularPiecesSplitAsAnyDo(f *testing.F) {
	for _, seed := range csvSeeds {
		f.Add(seed, uint8(1))
		f.Add(strings.Repeat("x", 57)+seed, uint8(1))
	}
	f.Fuzz(func(t *testing.T, content string, width uint8) {
		layout := &csvLayout{width: 1 + int(width%4), keepBlankRows: No, nullRule: nullRule{quotedIsText: width > 127}}
		layout.dialect = dialect{delimiter: ",", quote: '"', escape: '"', newline: '\n'}
		regular := &csvSplitter{csvLayout: layout, options: new(Options)}
		general := &csvSplitter{csvLayout: layout, options: new(Options)}
		consumed, rows, _ := regular.split([]byte(content), len(content), false)
		if !regular.isRegular || rows*layout.width > maxPieceFields {
			return
		}
		length, err := general.splitAny(content, consumed, false)
		if err != nil || length != consumed || general.rows != rows {
			t.Fatalf("%d rows in %d bytes, want %d in %d (%v)", rows, consumed, general.rows, length, err)
		}
		for c := range layout.width {
			texts, nulls := regular.column(c)
			wantTexts, wantNulls := general.column(c)
			if !slices.Equal(texts, wantTexts) || !slices.Equal(nulls, wantNulls) {
				t.Fatalf("column %d is %q %v, want %q %v", c, texts, nulls, wantTexts, wantNulls)
			}
		}
	})
}

func FuzzJSON(f *testing.F) {
	for i, seed := range []string{
		`{"a":1,"b":[{"c":"2024-01-02"},null]}` + "\n" + `{"b":[],"A":{"":1e3}}`,
		`[{"a":"\u00e9"},` + "\n" + `{"a":{}}] `,
		"{\n \"a\": [1]\n},{\"a\": [true]}", "1\n\"x\"\n[2]\n", "{\"a\":\n{\"a\":1}\n{\"a\":1,\"a\":2}",
	} {
		f.Add(seed, uint8(i), uint8(0))
		f.Add(seed, uint8(i), uint8(1+i))
	}
	f.Fuzz(func(t *testing.T, content string, block, flags uint8) {
		options := Options{Format: JSON, IgnoreErrors: flags&1 != 0}
		options.Framing = []Framing{"", Lines, Array, Sequence}[flags>>6]
		if flags&2 != 0 {
			options.Columns = []types.Field{{Name: "a", Type: types.Map(types.Integer, types.List(types.Double))}}
		}
		_, _ = readInAnyBlocks(t, content, options, block) // a file may well be refused

		var want []any
		if json.Unmarshal([]byte(content), &want) != nil || len(want) == 0 {
			return
		}
		whole := Options{Format: JSON, Framing: Array, Records: No}
		whole.Columns = []types.Field{{Name: "j", Type: types.JSON}}
		rows, err := readInAnyBlocks(t, content, whole, block)
		if err != nil && utf8.ValidString(content) && !strings.Contains(content, `\u`) && len(content) < 1000 {
			t.Fatal(err) // the library alone takes bad UTF-8, half a surrogate pair, and any depth
		}
		got := make([]any, len(rows))
		for i, row := range rows {
			if !row[0].IsNull() && json.Unmarshal([]byte(row[0].String()), &got[i]) != nil {
				t.Fatalf("row %d is %s", i, row[0])
			}
		}
		if err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func FuzzValuesAgainstLibrary(f *testing.F) {
	for _, seed := range []string{"-12", "0.1", "123456789012.34", "1e-3", "2024-02-29T01:02:03.5-07:00", "31/1/2024"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, ok := parseInteger(text); ok {
			if want, err := strconv.ParseInt(text, 10, 64); err != nil || got != want {
				t.Errorf("the integer is %d, want %d (%v)", got, want, err)
			}
		}
		if got, ok := parseDouble(text); ok {
			want, err := strconv.ParseFloat(text, 64)
			if err != nil || math.Float64bits(got) != math.Float64bits(want) {
				t.Errorf("the DOUBLE is %v, want %v (%v)", got, want, err)
			}
		}
		got, ok := noOrder.parseInstant(text)
		if want, err := time.Parse(time.RFC3339Nano, text); ok && err == nil && got != want.UnixMicro() {
			t.Errorf("the instant is %d, want %v", got, want)
		}
		got, ok = dayFirst.parseDate(text)
		if want, err := time.Parse("2/1/2006", text); err == nil && (!ok || got*types.SecondsPerDay != want.Unix()) {
			t.Errorf("the date is %d (%t), want %v", got, ok, want)
		}
	})
}
