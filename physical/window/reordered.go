package window

import (
	"cmp"
	"slices"

	"chevron/internal/memory"
	"chevron/logical"
	"chevron/physical/order"
	"chevron/vector"
)

// reordering serves a call with an ORDER BY among its arguments, which sees its frame in that
// order. Each row has a place in it, and rows that tie keep the window's order.
type reordering struct {
	// places has each row's place, and rows the row at each place.
	places, rows []uint32
	// ties cuts the places into runs of equal keys.
	ties runs
	// index has the places by row. A row that is skipped, as by IGNORE NULLS, is past the last place.
	index wavelet
}

func (s *sheet) reorder(call *Call) (*reordering, error) {
	if call.OrderBy == nil {
		return nil, nil
	}
	var skipped []bool
	if call.IgnoreNulls {
		skipped = s.store(call.Args[0]).Nulls()
	}
	return s.reorderBy(call.OrderBy, func(row uint32) bool { return skipped != nil && skipped[row] })
}

func (s *sheet) reorderBy(keys []order.Key, skips func(row uint32) bool) (*reordering, error) {
	var r reordering
	var indexed []uint32
	var err error
	for _, list := range []*[]uint32{&r.places, &r.rows, &r.ties.of, &r.ties.starts, &indexed} {
		if *list, err = memory.Alloc[uint32](s.account, s.Rows+1); err != nil {
			return nil, err
		}
	}
	defer memory.Free(s.account, indexed)
	compare := s.comparer(keys)
	if err := s.sortPartitions(r.rows, compare); err != nil {
		return nil, err
	}
	runs := 0
	for place, row := range r.rows[:s.Rows] {
		if start, _ := s.partitions.around(place); place == start || compare(r.rows[place-1], row) != 0 {
			r.ties.starts[runs] = uint32(place)
			runs++
		}
		r.places[row], indexed[row], r.ties.of[place] = uint32(place), uint32(place), uint32(runs-1)
		if skips(row) {
			indexed[row] = uint32(s.Rows)
		}
	}
	r.ties.starts[runs] = uint32(s.Rows)
	r.index, err = newWavelet(s.account, indexed[:s.Rows], s.Rows)
	return &r, err
}

// sortPartitions lists the rows of each partition in order. Once the query is canceled, all rows tie and the sort ends soon.
func (s *sheet) sortPartitions(rows []uint32, compare func(a, b uint32) int) (err error) {
	const comparisonsBetweenChecks = 1 << 16
	for row := range s.Rows {
		rows[row] = uint32(row)
	}
	comparisons := 0
	for from := 0; from < s.Rows && err == nil; {
		_, to := s.partitions.around(from)
		slices.SortFunc(rows[from:to], func(a, b uint32) int {
			if comparisons++; comparisons%comparisonsBetweenChecks == 0 {
				err = s.query.Context.Err()
			}
			if err != nil {
				return 0
			}
			return cmp.Or(compare(a, b), cmp.Compare(a, b))
		})
		from = to
	}
	return err
}

func (s *sheet) comparer(keys []order.Key) func(a, b uint32) int {
	columns := make([]*vector.Vector, len(keys))
	for i, key := range keys {
		columns[i] = s.whole(key.Column)
	}
	return func(a, b uint32) int {
		for i, column := range columns {
			order, reversed := vector.Compare(column, int(a), column, int(b)), keys[i].Descending
			if column.IsNull(int(a)) || column.IsNull(int(b)) {
				reversed = keys[i].NullsFirst
			}
			if order != 0 {
				return order * (1 - 2*vector.Bit(reversed))
			}
		}
		return 0
	}
}

// standing returns where a row stands in a frame, which it need not be part of.
func (r *reordering) standing(frame spans, row int) standing {
	place := r.places[row]
	firstTie, pastTies := r.ties.around(int(place))
	return standing{
		rows: frame.rows(), before: r.index.below(frame, place),
		beforePeers: r.index.below(frame, uint32(firstTie)), throughPeers: r.index.below(frame, uint32(pastTies)),
	}
}

// pick returns the row of a frame that a function with the argument n takes its value from, if there is one.
func (r *reordering) pick(kind logical.WindowKind, frame spans, row, n int) (int, bool) {
	count := r.count(frame)
	k := n - 1
	switch kind {
	case logical.LastValue:
		k = count - 1
	case logical.Lag, logical.Lead:
		if kind == logical.Lag {
			n = -n
		}
		switch place := r.places[row]; {
		case n == 0:
			return row, true
		case n < 0:
			k = r.index.below(frame, place) + n
		default:
			k = r.index.below(frame, place+1) + n - 1
		}
	}
	if k < 0 || k >= count {
		return 0, false
	}
	return int(r.nth(frame, k)), true
}

// count returns how many rows of a frame are not skipped.
func (r *reordering) count(frame spans) int { return r.index.below(frame, uint32(len(r.rows)-1)) }

// nth returns the row of a frame that has k before it.
func (r *reordering) nth(frame spans, k int) uint32 { return r.rows[r.index.least(frame, k)] }
