package filewriter_test

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"chevron/fault"
	"chevron/filewriter"
	"chevron/types"
	"chevron/vector"
)

var seeds = flag.Int("seeds", 60, "how many random tables to write")

func expectValues(t *testing.T, got, want []types.Value) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for row := range want {
		if !got[row].Identical(want[row]) {
			t.Fatalf("row %d is the %s %s, want the %s %s", row, got[row].Type, got[row], want[row].Type, want[row])
		}
	}
}

func TestRandomTablesComeBack(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			g.spread, g.nullPercent = oneOf(g, 1, 3, 300, 1<<20), oneOf(g, 0, 0, 1, 30, 30, 100)
			columnTypes := []types.Type{leafTypes[seed%len(leafTypes)], g.typeOf(3)}
			morsels, want := make([][]*vector.Batch, 1+g.IntN(8)), make([][]types.Value, len(columnTypes))
			for i := range morsels {
				for range oneOf(g, 0, 1, 2, 8) {
					batch := &vector.Batch{Rows: oneOf(g, 1, 77, vector.DefaultSize, vector.DefaultSize)}
					for c, columnType := range columnTypes {
						batch.Columns = append(batch.Columns, g.vector(columnType, batch.Rows))
						want[c] = appendValues(want[c], batch.Columns[c].Clone())
					}
					morsels[i] = append(morsels[i], batch)
				}
			}
			b := newBucket(t, 1<<30)
			format := filewriter.Parquet{
				Compression:  oneOf(g, "", "zstd", "gzip", "lz4", "brotli", "uncompressed"),
				RowGroupRows: oneOf(g, 0, 0, 999, 25_000),
			}
			options := filewriter.Options{Format: format, Columns: columnsOf(columnTypes...), KeepEmpty: true}
			files := must(b.write(options, len(morsels), func(morsel int) []*vector.Batch { return morsels[morsel] }))
			for c, got := range b.read(files...) {
				expectValues(t, got, want[c])
			}
			checkMetrics(t, files[0].Leaves[0], want[0])
			checkPageIndex(t, b.content(files[0]))
		})
	}
}

func checkMetrics(t *testing.T, got filewriter.Metrics, values []types.Value) {
	want := filewriter.Metrics{Values: int64(len(values))}
	var ordered []types.Value
	for _, value := range values {
		switch {
		case value.IsNull():
			want.Nulls++
		case value.Type.Layout() == types.Float && math.IsNaN(types.As[float64](value)):
			want.NaNs++
		case value.Type != types.Duration:
			ordered = append(ordered, value)
		}
	}
	if got.Values != want.Values || got.Nulls != want.Nulls || got.NaNs != want.NaNs {
		t.Errorf("the counts are %+v, want %+v", got, want)
	}
	if len(ordered) == 0 {
		if !got.Lower.IsNull() || !got.Upper.IsNull() {
			t.Errorf("no values have the bounds %s and %s", got.Lower, got.Upper)
		}
		return
	}
	isRight := func(bound, extreme types.Value, outwards int) bool {
		isLong := extreme.Type.Layout() == types.Bytes && len(types.As[string](extreme)) > 256
		return bound.Compare(extreme) == 0 && !isLong || isLong && !bound.IsNull() && bound.Compare(extreme) == outwards
	}
	least, greatest := slices.MinFunc(ordered, types.Value.Compare), slices.MaxFunc(ordered, types.Value.Compare)
	if !isRight(got.Lower, least, -1) || !isRight(got.Upper, greatest, 1) {
		t.Errorf("values from %q to %q have the bounds %q and %q", least, greatest, got.Lower, got.Upper)
	}
}

// checkPageIndex has another library read each page, and compares that with what the indexes say.
func checkPageIndex(t *testing.T, content []byte) {
	file := must(parquet.OpenFile(bytes.NewReader(content), int64(len(content))))
	for _, rowGroup := range file.RowGroups() {
		for _, chunk := range rowGroup.ColumnChunks() {
			offsets, pages, rows := must(chunk.OffsetIndex()), chunk.Pages(), int64(0)
			index, noIndex := chunk.ColumnIndex()
			for i := range offsets.NumPages() {
				page := must(pages.ReadPage())
				if offsets.FirstRowIndex(i) != rows {
					t.Errorf("page %d starts at row %d, and is said to at %d", i, rows, offsets.FirstRowIndex(i))
				}
				rows += page.NumRows()
				least, greatest, hasValues := page.Bounds()
				switch compare := chunk.Type().Compare; {
				case noIndex != nil:
				case index.NullCount(i) != page.NumNulls() || index.NullPage(i) == hasValues:
					t.Errorf("page %d has %d NULLs, and is said to have %d", i, page.NumNulls(), index.NullCount(i))
				case chunk.Type().Kind() == parquet.FixedLenByteArray:
					// The library's own bounds of these ignore the sign.
				case hasValues && (compare(index.MinValue(i), least) > 0 || compare(index.MaxValue(i), greatest) < 0):
					t.Errorf("page %d has %v to %v, and is said to have %v to %v", i, least, greatest,
						index.MinValue(i), index.MaxValue(i))
				}
			}
			if err := pages.Close(); err != nil || rows != rowGroup.NumRows() {
				t.Errorf("the pages have %d of %d rows (%v)", rows, rowGroup.NumRows(), err)
			}
		}
	}
}

func (b *bucket) writeOne(columns []filewriter.Column, batch *vector.Batch) ([]filewriter.File, error) {
	options := filewriter.Options{Format: filewriter.Parquet{}, Columns: columns}
	return b.write(options, 1, func(int) []*vector.Batch { return []*vector.Batch{batch} })
}

func TestTypesThatParquetLacks(t *testing.T) {
	infinity := types.Timestamp.Infinity()
	for _, test := range [][2]types.Value{
		{types.IntegerOf(types.HugeInt, types.PowersOfTen[37].Neg()),
			types.IntegerOf(types.Decimal(38, 0), types.PowersOfTen[37].Neg())},
		{types.ValueOf(types.TimestampS, int64(-7)), types.ValueOf(types.Timestamp, int64(-7e6))},
		{types.ValueOf(types.TimestampS, -infinity), types.ValueOf(types.Timestamp, -infinity)},
		{types.ValueOf(types.TimestampMS, int64(7)), types.ValueOf(types.Timestamp, int64(7e3))},
		{types.NullOf(types.Null), types.NullOf(types.Null)},
	} {
		b := newBucket(t, 1<<30)
		files := must(b.writeOne(columnsOf(test[0].Type), batchOf(vector.Of(test[0].Type, test[0]))))
		got := b.read(files...)[0][0]
		if got.String() != test[1].String() || !got.IsNull() && got.Type != test[1].Type {
			t.Errorf("the %s %s came back as the %s %s", test[0].Type, test[0], got.Type, got)
		}
	}
}

func TestValuesThatParquetCannotHoldAreRefused(t *testing.T) {
	for _, value := range []types.Value{
		types.IntegerOf(types.HugeInt, types.PowersOfTen[38]),
		types.ValueOf(types.Duration, types.Interval{Days: -1}),
		types.ValueOf(types.Duration, types.Interval{Micros: 1}),
		types.ValueOf(types.Duration, types.Interval{Micros: 1000 << 32}),
		types.NullOf(types.Integer),
	} {
		columns := columnsOf(value.Type)
		columns[0].Required = true
		_, err := newBucket(t, 1<<30).writeOne(columns, batchOf(vector.Of(value.Type, value)))
		if fault.CodeOf(err) != fault.Data || !strings.Contains(err.Error(), `"c0"`) {
			t.Errorf("%s gave %v", value, err)
		}
	}
}

func TestFieldIDsAndRequiredMembers(t *testing.T) {
	point := types.Struct(types.Field{Name: "x", Type: types.BigInt})
	tags := types.Map(types.BigInt, types.List(point))
	columns := columnsOf(types.BigInt, tags)
	columns[0].ID, columns[0].Required, columns[1].ID = 1, true, 2
	element := filewriter.Column{ID: 5, Children: []filewriter.Column{{ID: 6, Required: true}}}
	columns[1].Children = []filewriter.Column{{ID: 3}, {ID: 4, Required: true, Children: []filewriter.Column{element}}}
	one := types.BigIntOf(1)
	points := types.NestedOf(types.List(point),
		[]types.Value{types.NullOf(point), types.NestedOf(point, []types.Value{one})})
	want := []types.Value{
		types.NullOf(tags),
		types.NestedOf(tags, []types.Value{types.NestedOf(tags.Element(), []types.Value{one, points})}),
	}
	b := newBucket(t, 1<<30)
	files := must(b.writeOne(columns, batchOf(vector.Of(types.BigInt, one, one), vector.Of(tags, want...))))
	expectValues(t, b.read(files...)[1], want)

	var got []string
	opened := must(parquet.OpenFile(bytes.NewReader(b.content(files[0])), files[0].Size))
	for _, e := range opened.Metadata().Schema[1:] {
		got = append(got, fmt.Sprint(e.RepetitionType.V, " ", e.Name, " ", e.FieldID))
	}
	const schema = "REQUIRED c0 1, OPTIONAL c1 2, REPEATED key_value 0, REQUIRED key 3, REQUIRED value 4, " +
		"REPEATED list 0, OPTIONAL element 5, REQUIRED x 6"
	if strings.Join(got, ", ") != schema {
		t.Errorf("the schema is %v", got)
	}
	if leaves := files[0].Leaves; leaves[0].Repeated || !leaves[2].Repeated || leaves[2].ID != 6 {
		t.Errorf("the leaves are %+v", leaves)
	}
}
