package order

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"chevron/internal/memory"
	"chevron/internal/spill"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
	"chevron/vector/vectortest"
)

// source pushes each batch as a morsel.
type source []*vector.Batch

func (s source) Run(q *exec.Query, out exec.Sink) error {
	return q.Parallel(len(s), func(w *exec.Worker, morsel int) error { return out(w, s[morsel]) })
}

func compareBy(keys []Key) func(a, b []types.Value) int {
	return func(a, b []types.Value) int {
		for _, key := range keys {
			x, y := a[key.Column], b[key.Column]
			order := x.Compare(y)
			if anyNull := x.IsNull() || y.IsNull(); anyNull && key.NullsFirst || !anyNull && key.Descending {
				order = -order
			}
			if order != 0 {
				return order
			}
		}
		return 0
	}
}

func TestALargeSortIsSplitAmongWorkers(t *testing.T) {
	g, input, total := vectortest.New(1), source{}, 0
	for range 3 * splitItems / vector.DefaultSize {
		batch := vector.NewBatch([]types.Type{types.BigInt, types.BigInt})
		batch.Rows, total = vector.DefaultSize, total+vector.DefaultSize
		keys, places := batch.Columns[0].ResetNarrow(batch.Rows), batch.Columns[1].ResetNarrow(batch.Rows)
		for i := range keys {
			// Most keys are small, so the first digit leaves one large span.
			keys[i], places[i] = g.Int64N(1<<(3*g.IntN(20))), int64(total-batch.Rows+i)
		}
		input = append(input, batch)
	}
	var last [2]int64
	q := exec.NewQuery(t.Context(), exec.Options{Scheduler: exec.NewScheduler(3), BatchSize: vector.DefaultSize})
	err := NewSort(input, []types.Type{types.BigInt, types.BigInt}, []Key{{}}).Run(q, func(w *exec.Worker, batch *vector.Batch) error {
		if err := w.AwaitTurn(); err != nil {
			return err
		}
		for i, key := range vector.Values[int64](batch.Columns[0]) {
			row := [2]int64{key, vector.Values[int64](batch.Columns[1])[i]}
			if slices.Compare(row[:], last[:]) < 0 {
				return fmt.Errorf("%v comes after %v", row, last)
			}
			last, total = row, total-1
		}
		return nil
	})
	if err != nil || total != 0 {
		t.Fatalf("error %v, with %d rows missing", err, total)
	}
}

func TestSortsAgreeWithComparison(t *testing.T) {
	for seed := range uint64(60) {
		g := vectortest.New(seed)
		columns := g.Columns(3)
		var input source
		var want [][]types.Value
		for range 1 + g.IntN(20) {
			batch, rows := g.Batch(columns, 1+g.IntN(200))
			input = append(input, batch)
			for _, row := range rows {
				want = append(want, row.Members())
			}
		}
		keys := make([]Key, len(columns))
		for i := range keys {
			keys[i] = Key{i, g.IntN(2) == 0, g.IntN(2) == 0}
		}
		slices.SortFunc(want, compareBy(keys))

		budget, space := memory.NewBudget(1<<30), spill.NewSpace(t.TempDir(), math.MaxInt64)
		options := exec.Options{Scheduler: exec.NewScheduler(3), Account: budget.Open("a test"), Spill: space, BatchSize: 64}
		var operator exec.Operator = NewSort(input, columns, keys)
		switch g.IntN(3) {
		case 0:
			options.OperatorMemory = 20_000
		case 1:
			want = want[:1+g.IntN(min(len(want), 50))]
			operator = &TopN{Sort: *NewSort(input, columns, keys), Limit: len(want)}
		}
		var got [][]types.Value
		err := operator.Run(exec.NewQuery(t.Context(), options), func(w *exec.Worker, batch *vector.Batch) error {
			rows := make([][]types.Value, batch.Rows)
			for _, column := range batch.Columns {
				for row := range rows {
					rows[row] = append(rows[row], column.Value(row))
				}
			}
			return w.InOrder(0, func() error {
				got = append(got, rows...)
				return nil
			})
		})
		if err != nil || slices.CompareFunc(got, want, compareBy(keys)) != 0 {
			t.Fatalf("seed %d: %v by %v: %d rows, want %d in order; error %v", seed, columns, keys, len(got), len(want), err)
		}
		if budget.Used() != 0 || space.Used() != 0 {
			t.Fatalf("seed %d: %d bytes of memory and %d of disk are still held", seed, budget.Used(), space.Used())
		}
	}
}
