package window

import (
	"chevron/eval"
	"chevron/internal/memory"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/vector"
)

// runs cuts the rows into runs of equal keys.
type runs struct {
	// of has each row's run, and starts each run's first row and then the end.
	of, starts []uint32
}

// around returns the run of a row.
func (r *runs) around(row int) (from, to int) {
	run := r.of[row]
	return int(r.starts[run]), int(r.starts[run+1])
}

func (s *sheet) findRuns() error {
	changes, err := memory.AllocZeroed[bool](s.account, s.Rows)
	if err != nil {
		return err
	}
	defer memory.Free(s.account, changes)
	changes[0] = true
	if s.partitions, err = s.cut(changes, s.PartitionBy); err != nil || len(s.OrderBy) == 0 {
		s.peers = s.partitions
		return err
	}
	var columns []int
	for _, key := range s.OrderBy {
		columns = append(columns, key.Column)
	}
	s.peers, err = s.cut(changes, columns)
	return err
}

// cut marks the rows that differ from the one before in some of the columns, and returns the runs between marks.
func (s *sheet) cut(changes []bool, columns []int) (r runs, err error) {
	type comparer struct {
		rows, previous *vector.Batch
		differs        []bool
	}
	keys := s.Project(columns)
	comparers := exec.NewLocal(s.query, func() *comparer { return &comparer{rows: keys.NewBatch(), previous: keys.NewBatch()} })
	err = s.query.Ranges(s.Rows-1, func(w *exec.Worker, from, to int) error {
		c := comparers.Of(w)
		keys.Slice(c.previous, from, to)
		keys.Slice(c.rows, from+1, to+1)
		differs := vector.Sized(&c.differs, to-from)
		for k := range columns {
			eval.Compare(logical.Distinct, c.previous.Columns[k], c.rows.Columns[k], differs)
			for i, d := range differs {
				changes[from+1+i] = vector.Bit(changes[from+1+i])|vector.Bit(d) != 0
			}
		}
		return nil
	})
	if err != nil {
		return r, err
	}
	if r.of, err = memory.Alloc[uint32](s.account, s.Rows); err != nil {
		return r, err
	}
	count := 0
	for row, changed := range changes {
		count += vector.Bit(changed)
		r.of[row] = uint32(count - 1)
	}
	if r.starts, err = memory.Alloc[uint32](s.account, count+1); err != nil {
		return r, err
	}
	r.starts[0] = 0
	for row, run := range r.of {
		r.starts[run+1] = uint32(row + 1)
	}
	return r, nil
}
