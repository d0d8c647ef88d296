package window

import (
	"slices"

	"chevron/internal/memory"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/physical/order"
	"chevron/vector"
)

// runs cuts positions into runs of equal keys.
type runs struct {
	// of has each position's run, and starts each run's first position and then the end.
	of, starts []uint32
}

// around returns the run of a position.
func (r *runs) around(at int) (from, to int) {
	run := r.of[at]
	return int(r.starts[run]), int(r.starts[run+1])
}

func (s *sortedRows) findRuns() (err error) {
	keys := func(columns []int) (keys []column) {
		for _, i := range columns {
			keys = append(keys, s.column(i))
		}
		return keys
	}
	s.partitions, err = s.cut(keys(s.PartitionBy), nil)
	s.peers = s.partitions
	if err == nil && len(s.OrderBy) > 0 && slices.ContainsFunc(s.Calls, Call.needsPeers) {
		s.peers, err = s.cut(keys(columnsOf(s.OrderBy)), s.partitions.starts)
	}
	return err
}

func (c Call) needsPeers() bool {
	switch c.Kind {
	case logical.Rank, logical.DenseRank, logical.PercentRank, logical.CumeDist:
		return true
	case logical.Fill, logical.AnyCompatible:
		return false
	case logical.RowNumber, logical.Ntile, logical.Lag, logical.Lead:
		if c.OrderBy == nil {
			return false
		}
	}
	return c.Frame.Unit != logical.RowsFrame || c.Frame.Exclude != logical.ExcludeNothing
}

// sortedRuns returns all rows in a stable order of some keys and then of others, and the runs in which the former
// are equal.
func (s *sortedRows) sortedRuns(keys []order.Key, others ...order.Key) ([]uint32, runs, error) {
	sorted, err := order.SortRows(s.query, s.Table, slices.Concat(keys, others), s.account)
	if err != nil {
		return nil, runs{}, err
	}
	var columns []column
	for _, key := range keys {
		columns = append(columns, column{s.store(key.Column), sorted})
	}
	equals, err := s.cut(columns, nil)
	return sorted, equals, err
}

// cut returns the runs that start at the given positions, and where some key differs from the position before.
func (s *sortedRows) cut(keys []column, starts []uint32) (runs, error) {
	changes, err := exec.AllocZeroed[bool](s.query, s.account, s.Rows+1)
	if err != nil {
		return runs{}, err
	}
	defer memory.Free(s.account, changes)
	changes[0] = true
	err = s.query.Loop(len(starts), func(from, to int) {
		for _, start := range starts[from:to] {
			changes[start] = true
		}
	})
	for i := 0; i < len(keys) && err == nil; i++ {
		err = s.markChanges(keys[i], changes)
	}
	if err != nil {
		return runs{}, err
	}
	return s.numberRuns(changes[:s.Rows])
}

// numberRuns returns the runs that start where changes is set.
func (s *sortedRows) numberRuns(changes []bool) (r runs, err error) {
	chunks := s.query.Chunks(len(changes))
	runsBefore, count, err := s.countFlags(chunks, changes, true)
	if err != nil {
		return r, err
	}
	r.of, err = memory.Alloc[uint32](s.account, len(changes))
	if err != nil {
		return r, err
	}
	r.starts, err = memory.Alloc[uint32](s.account, count+1)
	if err != nil {
		return r, err
	}
	r.starts[count] = uint32(len(changes))
	return r, s.query.EachChunk(chunks, func(chunk, from, to int) {
		next, end := runsBefore[chunk], runsBefore[chunk+1]
		at := from
		for ; next < end; at++ {
			// Each position is written as the next run's start, and stays so only if that run does start there.
			r.starts[next] = uint32(at)
			next += vector.Bit(changes[at])
			r.of[at] = uint32(next - 1)
		}
		vector.Fill(r.of[at:to], uint32(end-1))
	})
}

// countFlags returns how many flags have the wanted value before each chunk and before the end, and that last count.
func (s *sortedRows) countFlags(chunks exec.Chunks, flags []bool, wanted bool) (before []int, total int, err error) {
	before = make([]int, chunks.Count()+1)
	err = s.query.EachChunk(chunks, func(chunk, from, to int) {
		count := 0
		for _, flag := range flags[from:to] {
			count += vector.Bit(flag == wanted)
		}
		before[chunk] = count
	})
	return before, exec.Offsets(before), err
}

func (s *sortedRows) markChanges(key column, changes []bool) error {
	type comparer struct {
		values, earlier, later *vector.Vector
		differs                []bool
	}
	comparers := exec.NewLocal(s.query, func() *comparer {
		t := key.Type()
		return &comparer{values: vector.New(t), earlier: vector.New(t), later: vector.New(t)}
	})
	return s.query.Ranges(s.Rows-1, func(w *exec.Worker, from, to int) error {
		c, marks := comparers.Of(w), changes[from+1:to+1]
		key.read(c.values, from, to+1)
		c.earlier.Slice(c.values, 0, len(marks))
		c.later.Slice(c.values, 1, len(marks)+1)
		vector.MatchRows(true, c.earlier, c.later, vector.Sized(&c.differs, len(marks)))
		for i, differs := range c.differs {
			// marks[i] = marks[i] || differs
			marks[i] = vector.Bit(marks[i])|vector.Bit(differs) != 0
		}
		return nil
	})
}

func (r *runs) free(account *memory.Account) {
	memory.Free(account, r.of)
	memory.Free(account, r.starts)
}
