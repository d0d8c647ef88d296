package aggregate

import (
	"testing"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

// Nearly all values of group 0 are unique. One in 1,000 is -1 and one in 1,500 is -2, and those come only late.
// Group 1 has few values, so its counts are exact.
func TestFrequentItemsStayFewAndFindTheFrequent(t *testing.T) {
	const rows = 300 * vector.DefaultSize
	two := types.BigIntOf(2)
	fn, err := resolver.Aggregate("approx_top_k",
		function.Arg{Type: types.BigInt}, function.Arg{Type: two.Type, Value: &two})
	must(t, err)
	valueOf := func(row int) int64 {
		switch {
		case row%vector.DefaultSize == 0:
			return int64(row / vector.DefaultSize % 7 / 2)
		case row > rows/3 && row%1000 == 1:
			return -1
		case row > rows/3 && row%1500 == 2:
			return -2
		}
		return int64(row)
	}
	fill := func(from, to int) function.Accumulator {
		a, values, groups := fn.New(nil), vector.New(types.BigInt), make([]uint32, vector.DefaultSize)
		groups[0] = 1
		must(t, a.Grow(2))
		for ; from < to; from += vector.DefaultSize {
			for i := range values.ResetNarrow(vector.DefaultSize) {
				vector.Values[int64](values)[i] = valueOf(from + i)
			}
			must(t, a.Update(groups, []*vector.Vector{values}))
			if held := a.(*frequentItems).table.Rows; held > 5*minCounters {
				t.Fatalf("%d values are held", held)
			}
		}
		return a
	}
	first, second := fill(0, rows/2), fill(rows/2, rows)
	state, out := vector.NewBatch(fn.State).Columns, vector.New(fn.Result)
	must(t, second.Save(0, 2, state))
	must(t, first.Merge([]uint32{0, 1}, state))
	must(t, first.Finish(t.Context(), 0, 2, out))
	if many, few := out.Value(0).String(), out.Value(1).String(); many != "[-1, -2]" || few != "[0, 1]" {
		t.Errorf("the most frequent are %s and %s", many, few)
	}
}
