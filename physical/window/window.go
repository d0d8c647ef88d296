// Package window computes window functions over rows that arrive sorted.
//
// The rows are held in one table, with the boundaries of their partitions and of
// their peers. Every function is then a function of a row's position, so any
// worker can compute any range of rows, and one huge partition is as parallel as many.
// The table is read nearly in order, so one that does not fit in memory is mapped from disk.
package window

import (
	"chevron/function"
	"chevron/internal/memory"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/physical/group"
	"chevron/physical/order"
	"chevron/types"
	"chevron/vector"
)

// Window emits the Pass columns of its input, then the result of each call.
type Window struct {
	// Input comes in the order of PartitionBy and OrderBy.
	Input       exec.Operator
	Columns     []types.Type
	Pass        []int
	PartitionBy []int
	OrderBy     []order.Key
	Calls       []Call
}

// Call is a window function of some columns.
type Call struct {
	// Call has the arguments and, for an aggregate, the function and its filter.
	group.Call
	Kind        logical.WindowKind
	Type        types.Type
	IgnoreNulls bool
	Frame       logical.Frame
	// OrderBy, if not nil, is the order in which a function that is not an aggregate sees its frame.
	OrderBy []order.Key
	// Plain is, for an aggregate with DISTINCT and no order, the function without it.
	Plain *function.Aggregate
	// Start and End are the columns of the frame's offsets, where it has them.
	Start, End int
}

// sheet is all rows in order. Any number of workers may read it.
type sheet struct {
	*Window
	*vector.Table
	query             *exec.Query
	account           *memory.Account
	partitions, peers runs
}

// computer is one worker's way to compute a call for rows [from, to).
type computer func(w *exec.Worker, from, to int, out *vector.Vector) error

const name = "a window"

// Run implements [exec.Operator].
func (win *Window) Run(q *exec.Query, out exec.Sink) error {
	space := q.Workspace(name)
	defer space.Close()
	rows, err := exec.Collect(space, win.Input, win.Columns, exec.Footprint{Copies: 3, PerRow: 16 * int64(1+len(win.Calls))})
	if err != nil || rows.Len() == 0 {
		return err
	}
	account := space.Account
	if rows.Spilled() {
		account = q.MappedAccount(name)
		defer account.Close()
	}
	table, err := rows.Table(q, account)
	if err != nil {
		return err
	}
	s := &sheet{Window: win, Table: table, query: q, account: account}
	if err := s.findRuns(); err != nil {
		return err
	}
	makers := make([]func() computer, len(win.Calls))
	for i := range win.Calls {
		if makers[i], err = s.prepare(&win.Calls[i]); err != nil {
			return err
		}
	}
	return s.emit(makers, out)
}

// prepare does the work that all workers share, and returns the maker of each one's computer.
func (s *sheet) prepare(call *Call) (func() computer, error) {
	switch call.Kind {
	case logical.OverFrame:
		return s.prepareAggregate(call)
	case logical.Lag, logical.Lead, logical.FirstValue, logical.LastValue, logical.NthValue:
		return s.prepareValue(call)
	}
	return s.prepareRanking(call)
}

func (s *sheet) emit(makers []func() computer, out exec.Sink) error {
	type emitter struct {
		batch     *vector.Batch
		computers []computer
	}
	passed := s.Project(s.Pass)
	emitters := exec.NewLocal(s.query, func() *emitter {
		e := &emitter{batch: passed.NewBatch()}
		for i, call := range s.Calls {
			e.batch.Columns, e.computers = append(e.batch.Columns, vector.New(call.Type)), append(e.computers, makers[i]())
		}
		return e
	})
	return s.query.Ranges(s.Rows, func(w *exec.Worker, from, to int) error {
		e := emitters.Of(w)
		passed.Slice(e.batch, from, to)
		for i, compute := range e.computers {
			if err := compute(w, from, to, e.batch.Columns[len(s.Pass)+i]); err != nil {
				return err
			}
		}
		return out(w, e.batch)
	})
}

// store returns a column of the sheet.
func (s *sheet) store(column int) *vector.Store { return s.Table.Columns[column] }

// whole returns a column of the sheet as one vector.
func (s *sheet) whole(column int) *vector.Vector {
	all := vector.New(s.store(column).Type())
	s.store(column).Slice(all, 0, s.Rows)
	return all
}

// integers returns a BIGINT column and its NULLs, which may be nil.
func (s *sheet) integers(column int) ([]int64, []bool) {
	values, _, _ := s.store(column).Int64s()
	return values, s.store(column).Nulls()
}
