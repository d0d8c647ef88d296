package window

import (
	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/physical/order"
	"chevron/vector"
)

// A holistic aggregate has no small partial states to put in a tree. These are the ways to avoid reading each long frame whole.

// prepareSelection prepares an aggregate, such as a median, that needs only the values at some ranks of a frame.
func (s *sheet) prepareSelection(call *Call, passes []bool) (func() computer, error) {
	values := s.store(call.Args[0])
	nulls := values.Nulls()
	ranked, err := s.reorderBy([]order.Key{{Column: call.Args[0]}}, func(row uint32) bool {
		return nulls != nil && nulls[row] || passes != nil && !passes[row]
	})
	newFramer := s.framers(call)
	return func() computer {
		var counts []int
		var empty []bool
		f, selector := newFramer(), call.Fn.NewSelector()
		rowAt := func(i, rank int) uint32 { return ranked.nth(f.spansOf(i), rank) }
		return func(_ *exec.Worker, from, to int, out *vector.Vector) error {
			if err := f.frames(from, to); err != nil {
				return err
			}
			vector.Sized(&counts, to-from)
			for i := range vector.Sized(&empty, to-from) {
				counts[i] = ranked.count(f.spansOf(i))
				empty[i] = counts[i] == 0
			}
			out.Reset(to - from)
			if err := selector(counts, rowAt, values, out); err != nil {
				return err
			}
			out.Mask(empty)
			return nil
		}
	}, err
}

// prepareFirstOccurrences prepares a DISTINCT aggregate whose frames start with their partition.
// That is the plain aggregate of the rows that repeat no earlier one of it.
func (s *sheet) prepareFirstOccurrences(call *Call, passes []bool) (func() computer, error) {
	firsts, err := memory.AllocZeroed[bool](s.account, s.Rows)
	if err != nil {
		return nil, err
	}
	if err := s.eachOccurrence(call.Args, passes, func(row, previous int) {
		start, _ := s.partitions.around(row)
		firsts[row] = previous < start
	}); err != nil {
		return nil, err
	}
	plain := *call
	plain.Fn = call.Plain
	return s.prepareAccumulation(&plain, firsts)
}

// prepareDistinctCount prepares count(DISTINCT x), as the rows of a frame whose value last came before it.
func (s *sheet) prepareDistinctCount(call *Call, passes []bool) (func() computer, error) {
	// since has the row after the previous occurrence, or a number past all rows for one that does not count.
	since, err := memory.Alloc[uint32](s.account, s.Rows)
	if err != nil {
		return nil, err
	}
	defer memory.Free(s.account, since)
	vector.Fill(since, uint32(s.Rows))
	nulls := s.store(call.Args[0]).Nulls()
	if err := s.eachOccurrence(call.Args, passes, func(row, previous int) {
		if nulls == nil || !nulls[row] {
			since[row] = uint32(previous + 1)
		}
	}); err != nil {
		return nil, err
	}
	index, err := newWavelet(s.account, since, s.Rows)
	newFramer := s.framers(call)
	return func() computer {
		f := newFramer()
		return func(_ *exec.Worker, from, to int, out *vector.Vector) error {
			if err := f.frames(from, to); err != nil {
				return err
			}
			counts := out.ResetNarrow(to - from)
			for i, frame := range f.pieces[0] {
				counts[i] = int64(index.below(spans{frame}, uint32(min(frame.from+1, s.Rows))))
			}
			return nil
		}
	}, err
}

// eachOccurrence visits the rows that pass, each with the last before it that is equal in some columns, or -1.
func (s *sheet) eachOccurrence(columns []int, passes []bool, visit func(row, previous int)) error {
	keys := make([]order.Key, len(columns))
	for i, column := range columns {
		keys[i].Column = column
	}
	// The sort is stable, so the occurrences of a value come together and in their order.
	sorted, err := order.SortRows(s.query, s.Table, keys, s.account)
	if err != nil {
		return err
	}
	defer memory.Free(s.account, sorted)
	compare, last := s.comparer(keys), -1
	for _, row := range sorted {
		if passes != nil && !passes[row] {
			continue
		}
		if last >= 0 && compare(uint32(last), row) != 0 {
			last = -1
		}
		visit(int(row), last)
		last = int(row)
	}
	return nil
}
