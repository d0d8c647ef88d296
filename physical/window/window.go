// Package window computes window functions.
//
// The rows are held in one table and put in order, with the boundaries of their partitions
// and of their peers. Every function is then a function of a row's position, so any worker
// can compute any range of rows, and one huge partition is as parallel as many. An aggregate
// takes the first way that suits it:
//
//	counts, sums, min, max    folds that slide along with the frame
//	quantiles, mad            the values at some ranks, from a wavelet matrix
//	max(x, n), ordered first  the few best rows, from a wavelet matrix
//	count(DISTINCT x)         the rows whose value last came before the frame
//	mode, entropy, DISTINCT   a tally of the values, which slides along with the frame
//	any with a small state    a tree of partial states; so too a histogram, say, of few distinct values
//	the rest                  the rows that count of each different frame
//
// Rows that do not fit in memory are sorted on disk. They are read nearly in order, so they are then mapped
// from there.
package window

import (
	"chevron/function"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/physical/group"
	"chevron/physical/order"
	"chevron/types"
	"chevron/vector"
)

// Window emits the Pass columns of its input and then the result of each call.
// Its rows come in the order of PartitionBy and OrderBy.
type Window struct {
	Input       exec.Operator
	Columns     []types.Type
	Pass        []int
	PartitionBy []int
	OrderBy     []order.Key
	Calls       []Call
	// Leading, if not 0, says that only rows of at most this rank are wanted.
	// Others may be dropped, or get a wrong rank above it.
	Leading int
}

// Call is a window function of some columns.
type Call struct {
	// Call has the arguments other than N and, for an aggregate, the function and its filter.
	group.Call
	Kind        logical.WindowKind
	Type        types.Type
	IgnoreNulls bool
	Frame       logical.Frame
	// OrderBy, if not nil, is the order in which the function sees its frame.
	OrderBy []order.Key
	// Plain is, for an aggregate, the function without the DISTINCT and the order that Fn includes.
	Plain    *function.Aggregate
	Distinct bool
	// N is the number that ntile, lag, lead and nth_value take. Start and End are the frame's offsets.
	N, Start, End Operand
}

// Operand is a column or, if that is negative, the number Fixed.
type Operand struct {
	Column int
	Fixed  int64
}

// computer is one worker's way to compute a call for rows [from, to).
type computer func(w *exec.Worker, from, to int, out *vector.Vector) error

const name = "a window"

// Run implements [exec.Operator].
func (win *Window) Run(q *exec.Query, out exec.Sink) error {
	space := q.Workspace(name)
	defer space.Close()
	rows, err := exec.Collect(space, win.limitedInput(), win.Columns, win.footprint())
	if err != nil || rows.Len() == 0 {
		return err
	}
	keys := win.keys()
	if rows.Spilled() && keys != nil {
		sortedSpace := q.Workspace(name)
		defer sortedSpace.Close()
		rows, err = win.sortSpilled(q, space, rows, sortedSpace)
		if err != nil {
			return err
		}
		space = sortedSpace
		keys = nil
	}
	s := &sortedRows{Window: win, query: q, space: space, account: space.Account}
	if rows.Spilled() {
		s.account = q.MappedAccount(name)
		defer s.account.Close()
	}
	if err := s.load(rows, keys); err != nil {
		return err
	}
	makers := make([]func() computer, len(win.Calls))
	for i := range win.Calls {
		makers[i], err = s.prepare(&win.Calls[i])
		if err != nil {
			return err
		}
	}
	return s.emit(makers, out)
}

// sortSpilled sorts rows that are on disk into another workspace.
func (win *Window) sortSpilled(
	q *exec.Query, space *exec.Workspace, rows exec.Rows, to *exec.Workspace,
) (exec.Rows, error) {
	sorted := exec.NewCollector(to, win.Columns, win.footprint())
	if err := order.NewSort(nil, win.Columns, win.keys()).SortSpilled(q, space, rows, sorted.Add); err != nil {
		return exec.Rows{}, err
	}
	space.Settle()
	return sorted.Rows()
}

// footprint covers the collected rows, their table and its sort, and what the calls prepare.
func (win *Window) footprint() exec.Footprint {
	return exec.Footprint{Copies: 3, PerRow: 36 + 16*int64(len(win.Calls))}
}

func (win *Window) keys() []order.Key { return append(ascending(win.PartitionBy), win.OrderBy...) }

func ascending(columns []int) (keys []order.Key) {
	for _, column := range columns {
		keys = append(keys, order.Key{Column: column})
	}
	return keys
}

func columnsOf(keys []order.Key) (columns []int) {
	for _, key := range keys {
		columns = append(columns, key.Column)
	}
	return columns
}

// prepare does the work that all workers share, and returns the maker of each one's computer.
func (s *sortedRows) prepare(call *Call) (func() computer, error) {
	switch call.Kind {
	case logical.OverFrame:
		return s.prepareAggregate(call)
	case logical.Lag, logical.Lead, logical.FirstValue, logical.LastValue, logical.NthValue:
		return s.prepareValue(call)
	case logical.Fill:
		return s.prepareFill(call)
	case logical.AnyCompatible:
		return s.prepareCompatible(call)
	}
	return s.prepareRanking(call)
}

// emitter is one worker's state for emitting rows.
type emitter struct {
	*sortedRows
	batch     *vector.Batch
	computers []computer
	sizers    []batchSizer
}

func (s *sortedRows) emit(makers []func() computer, out exec.Sink) error {
	newSizers, err := s.batchSizers()
	if err != nil {
		return err
	}
	size := s.query.BatchRows(s.Table)
	emitters := exec.NewLocal(s.query, func() *emitter {
		e := &emitter{sortedRows: s, batch: s.Project(s.Pass).NewBatch(), sizers: newSizers()}
		for i, call := range s.Calls {
			e.batch.Columns = append(e.batch.Columns, vector.New(call.Type))
			e.computers = append(e.computers, makers[i]())
		}
		e.batch.ChargeTo(s.space.Account)
		return e
	})
	return s.query.Ranges(s.Rows, func(w *exec.Worker, from, to int) error {
		e := emitters.Of(w)
		for ; from < to; from += e.batch.Rows {
			if err := e.compute(w, from, min(from+size, to)); err != nil {
				return err
			}
			if err := out(w, e.batch); err != nil {
				return err
			}
		}
		return nil
	})
}

// compute makes the batch the rows [from, to), or as many of the first of them as fit.
func (e *emitter) compute(w *exec.Worker, from, to int) (err error) {
	for _, sizer := range e.sizers {
		to, err = sizer.end(from, to)
		if err != nil {
			return err
		}
	}
	e.batch.Rows = to - from
	for i, column := range e.Pass {
		e.column(column).read(e.batch.Columns[i], from, to)
	}
	for i, compute := range e.computers {
		if err := compute(w, from, to, e.batch.Columns[len(e.Pass)+i]); err != nil {
			return err
		}
	}
	return nil
}
