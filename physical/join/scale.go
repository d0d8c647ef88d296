package join

import (
	"math"
	"slices"

	"chevron/physical/exec"
	"chevron/physical/order"
	"chevron/types"
	"chevron/vector"
)

// scale maps values to integers that compare with those of one build column exactly as the values do.
// Any number of workers may read it.
type scale struct {
	descending bool
	// Values that do not fit an integer are placed by their rank in column, whose rows in order are sorted.
	column *vector.Vector
	sorted []uint32
}

func newScale(q *exec.Query, t *table, column int, descending bool) (s *scale, err error) {
	s = &scale{descending: descending}
	store := t.Columns[column]
	// A probe value that needs 128 bits takes the least or greatest integer, if no build row has that.
	_, bounds, narrow := store.Int64s()
	if layout := store.Type().Layout(); layout == types.Int || layout == types.Float || narrow && bounds.Min > math.MinInt64 && bounds.Max < math.MaxInt64 {
		return s, nil
	}
	s.column = vector.New(store.Type())
	store.Slice(s.column, 0, t.Rows)
	s.sorted, err = order.SortRows(q, t.Table, []order.Key{{Column: column}}, t.account)
	return s, err
}

// place sets the integer of each row of v. That of a NULL is arbitrary.
func (s *scale) place(v *vector.Vector, places []int64) {
	switch values, ok := v.Int64s(); {
	case s.column != nil:
		compare := func(built uint32, row int) int { return vector.Compare(s.column, int(built), v, row) }
		for i := range places {
			rank, found := slices.BinarySearchFunc(s.sorted, i, compare)
			places[i] = int64(2*rank + vector.Bit(found))
		}
	case ok:
		copy(places, values)
	case v.Type().Layout() == types.Wide:
		for i, x := range vector.Values[types.Int128](v) {
			if places[i], ok = x.Int64(); !ok {
				places[i] = math.MaxInt64 ^ x.Hi>>63
			}
		}
	default:
		for i, x := range vector.Values[float64](v) {
			places[i] = types.FloatKey(x)
		}
	}
	for i := 0; s.descending && i < len(places); i++ {
		places[i] = ^places[i]
	}
}
