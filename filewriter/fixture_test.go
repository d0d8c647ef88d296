package filewriter_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"chevron/catalog"
	"chevron/filewriter"
	"chevron/internal/memory"
	"chevron/objectstore"
	"chevron/objectstore/storetest"
	"chevron/parquetstore"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bucket is a store, and a budget that must be unused at the end.
type bucket struct {
	testing.TB
	storetest.Memory
	objects objectstore.Writable
	budget  *memory.Budget
}

func newBucket(t testing.TB, limit int64) *bucket {
	b := &bucket{TB: t, budget: memory.NewBudget(limit)}
	b.objects = b.Store("bucket")
	t.Cleanup(func() {
		if b.budget.Used() != 0 {
			t.Errorf("%d bytes are still reserved", b.budget.Used())
		}
		b.budget.Close()
	})
	return b
}

// write passes each morsel's batches to a writer, on three workers.
func (b *bucket) write(
	options filewriter.Options, morsels int, batchesOf func(morsel int) []*vector.Batch,
) ([]filewriter.File, error) {
	options.Account = b.budget.Open("the test")
	defer options.Account.Close()
	options.Path = func(key []types.Value, number int) string { return fmt.Sprintf("t%v-%d.parquet", key, number) }
	w, err := filewriter.New(b.objects, options)
	if err != nil {
		return nil, err
	}
	defer w.Discard()
	account := options.Account.Open("a query")
	query := exec.NewQuery(b.Context(), exec.Options{Scheduler: exec.NewScheduler(3), Account: account})
	defer query.Close()
	err = query.Parallel(morsels, func(worker *exec.Worker, morsel int) error {
		for _, batch := range batchesOf(morsel) {
			if err := w.Write(b.Context(), worker, batch); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return w.Finish(b.Context())
}

func (b *bucket) content(file filewriter.File) []byte {
	return must(objectstore.ReadAll(b.Context(), b.objects, file.Info))
}

// read returns the columns of Parquet files, as our scan reads them.
func (b *bucket) read(files ...filewriter.File) (columns [][]types.Value) {
	store := parquetstore.New(parquetstore.Options{Budget: memory.NewBudget(1 << 30)})
	defer store.Close()
	for _, file := range files {
		name := catalog.Name{Table: strings.TrimSuffix(file.Path, ".parquet")}
		table := must(store.Catalog(b.objects).Open(b.Context(), name))
		request := catalog.ScanRequest{Emit: len(table.Columns()), BatchSize: vector.DefaultSize}
		for i := range table.Columns() {
			request.Columns = append(request.Columns, catalog.Column{Index: i})
		}
		if columns == nil {
			columns = make([][]types.Value, request.Emit)
		}
		scan := must(table.Scan(b.Context(), &request))
		reader := scan.NewReader()
		for morsel := range scan.Morsels() {
			must(reader.Read(b.Context(), morsel, func(batch *vector.Batch) error {
				for i, v := range batch.Columns {
					columns[i] = appendValues(columns[i], v)
				}
				return nil
			}))
		}
		reader.Close()
	}
	return columns
}

func appendValues(values []types.Value, v *vector.Vector) []types.Value {
	for row := range v.Len() {
		values = append(values, v.Value(row))
	}
	return values
}

func columnsOf(columnTypes ...types.Type) (columns []filewriter.Column) {
	for i, t := range columnTypes {
		columns = append(columns, filewriter.Column{Field: types.Field{Name: fmt.Sprint("c", i), Type: t}})
	}
	return columns
}

func batchOf(columns ...*vector.Vector) *vector.Batch {
	return &vector.Batch{Rows: columns[0].Len(), Columns: columns}
}

func integers(n int, value func(row int) int) *vector.Vector {
	v := vector.New(types.BigInt)
	values := v.ResetNarrow(n)
	for row := range values {
		values[row] = int64(value(row))
	}
	return v
}

// leafTypes are those that Parquet gives back as they were.
var leafTypes = []types.Type{
	types.Boolean, types.TinyInt, types.SmallInt, types.Integer, types.BigInt, types.UTinyInt, types.USmallInt,
	types.UInteger, types.UBigInt, types.Real, types.Double, types.Decimal(4, 1), types.Decimal(18, 3),
	types.Decimal(19, 0), types.Decimal(38, 10), types.Varchar, types.Blob, types.UUID, types.Date, types.Time,
	types.Timestamp, types.TimestampNS, types.TimestampTZ, types.Duration,
}

// generator makes values of few or many kinds, with no, some or only NULLs.
type generator struct {
	*rand.Rand
	spread, nullPercent int
}

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) typeOf(depth int) types.Type {
	switch choice := g.IntN(6); {
	case depth == 0 || choice > 2:
		return oneOf(g, leafTypes...)
	case choice == 0:
		return types.List(g.typeOf(depth - 1))
	case choice == 1:
		return types.Map(oneOf(g, types.Varchar, types.Integer), g.typeOf(depth-1))
	}
	return types.Struct(
		types.Field{Name: "a", Type: g.typeOf(depth - 1)}, types.Field{Name: "b", Type: g.typeOf(depth - 1)},
	)
}

func (g generator) value(t types.Type) types.Value {
	if g.IntN(100) < g.nullPercent {
		return types.NullOf(t)
	}
	return g.present(t)
}

func (g generator) present(t types.Type) types.Value {
	n, isExtreme := g.IntN(g.spread), g.IntN(200) == 0
	var members []types.Value
	switch t.Layout() {
	case types.Bool:
		return types.BoolOf(n%2 == 0)
	case types.Int, types.Wide:
		x := types.Int128Of(int64(n - g.spread/2))
		least, greatest := t.Range()
		switch {
		case t == types.Date || t == types.Time || t.IsTimestamp():
			x = types.Int128Of(int64(n))
		case isExtreme || x.Less(least) || greatest.Less(x):
			x = oneOf(g, least, greatest)
		}
		return types.IntegerOf(t, x)
	case types.Float:
		if isExtreme {
			return types.ValueOf(t, t.RoundFloat(oneOf(g, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1))))
		}
		return types.ValueOf(t, float64(n-g.spread/2)/4)
	case types.Bytes:
		if isExtreme {
			return types.ValueOf(t,
				oneOf(g, "", "x"+strings.Repeat(oneOf(g, "é", "\U0010FFFF"), 200), strings.Repeat("\x00", 300)))
		}
		return types.ValueOf(t, fmt.Sprint(n))
	case types.Span:
		return types.ValueOf(t,
			types.Interval{Months: int32(n % 2), Days: int32(n / 2 % 2 * 30), Micros: int64(n/4) * 1000})
	case types.Record:
		for _, field := range t.Fields() {
			members = append(members, g.value(field.Type))
		}
	default:
		for range g.IntN(4) {
			if t.Kind == types.KindList {
				members = append(members, g.value(t.Element()))
			} else {
				entry := t.Element().Fields()
				members = append(members,
					types.NestedOf(t.Element(), []types.Value{g.present(entry[0].Type), g.value(entry[1].Type)}))
			}
		}
	}
	return types.NestedOf(t, members)
}

// vector returns n rows in some form.
func (g generator) vector(t types.Type, n int) *vector.Vector {
	flat := func(n int) *vector.Vector {
		values := make([]types.Value, n)
		for i := range values {
			values[i] = g.value(t)
		}
		v := vector.Of(t, values...)
		v.Narrow()
		return v
	}
	v := vector.New(t)
	switch g.IntN(5) {
	case 0:
		v.SetConstant(g.value(t), n)
	case 1:
		codes, runLength := make([]uint32, n), 1+g.IntN(100)
		for i := range codes {
			codes[i] = uint32(i / runLength % 7)
		}
		v.SetDictionary(flat(7).Freeze(), codes)
	default:
		v = flat(n)
	}
	return v
}
