package group

import (
	"cmp"
	"slices"

	"chevron/function"
	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/physical/order"
	"chevron/types"
	"chevron/vector"
)

// isRanked reports whether a call's result follows from the values at a few ranks, as a quantile's does.
func (c Call) isRanked() bool {
	return c.Fn.NewSelector != nil && !c.Fn.Traits.Has(function.Sampled)
}

// runRanked runs an aggregation with no keys and some ranked calls. Merging the states of such a call would bring
// all its values to one worker. Instead they are collected, and all workers sort just the parts of them in which the
// wanted ranks lie. Values that do not fit in memory are sorted on disk.
// The other calls are aggregated as usual.
func (g *Group) runRanked(q *exec.Query, out exec.Sink) error {
	others := &Group{}
	var ranked []*rankedValues
	valuesOf := make([]*rankedValues, len(g.Calls))
	for i, call := range g.Calls {
		if !call.isRanked() {
			others.Calls = append(others.Calls, call)
			continue
		}
		at := slices.IndexFunc(ranked, func(v *rankedValues) bool { return v.serves(call) })
		if at < 0 {
			at = len(ranked)
			ranked = append(ranked, newRankedValues(q, call))
			defer ranked[at].space.Close()
		}
		valuesOf[i] = ranked[at]
	}
	usual := newAggregation(others, q)
	defer usual.space.Close()
	err := q.Drain(g.Input, func(w *exec.Worker, batch *vector.Batch) error {
		for _, values := range ranked {
			if err := values.add(w, batch); err != nil {
				return err
			}
		}
		if len(others.Calls) == 0 {
			return nil
		}
		return usual.add(w, batch)
	})
	if err != nil {
		return err
	}
	result := &vector.Batch{Rows: 1, Columns: make([]*vector.Vector, len(g.Calls))}
	for _, values := range ranked {
		if err := values.finish(q, g.Calls, valuesOf, result); err != nil {
			return err
		}
	}
	return usual.finish(func(w *exec.Worker, batch *vector.Batch) error {
		rest := batch.Columns
		for i := range result.Columns {
			if valuesOf[i] == nil {
				result.Columns[i] = rest[0]
				rest = rest[1:]
			}
		}
		return out(w, result)
	})
}

// rankedValues collects the values, other than NULL, of one column in the rows that one FILTER passes.
type rankedValues struct {
	column, filter int
	typ            types.Type
	space          *exec.Workspace
	collector      *exec.Collector
	pickers        *exec.Local[picker]
}

// picker is one worker's memory for picking values.
type picker struct {
	rows   []uint32
	values *vector.Batch
}

// rankedFootprint covers the collected values, their table and the items that rank them.
var rankedFootprint = exec.Footprint{Copies: 3, PerRow: 32}

// newRankedValues returns values whose space must be closed.
func newRankedValues(q *exec.Query, call Call) *rankedValues {
	columns, space := call.Fn.Params[:1], q.Workspace(name)
	return &rankedValues{
		column: call.Args[0], filter: call.Filter, typ: columns[0],
		space:     space,
		collector: exec.NewCollector(space, columns, rankedFootprint),
		pickers:   exec.NewLocal(q, func() *picker { return &picker{values: vector.NewBatch(columns)} }),
	}
}

func (v *rankedValues) serves(call Call) bool {
	return call.Args[0] == v.column && call.Filter == v.filter
}

func (v *rankedValues) add(w *exec.Worker, batch *vector.Batch) error {
	p := v.pickers.Of(w)
	column := &vector.Batch{Rows: batch.Rows, Columns: batch.Columns[v.column : v.column+1]}
	nulls := column.Columns[0].Nulls()
	var rows []uint32
	switch {
	case v.filter >= 0:
		rows = vector.WhereTrue(&p.rows, batch.Columns[v.filter])
		rows = slices.DeleteFunc(rows, func(row uint32) bool { return nulls != nil && nulls[row] })
	case nulls != nil:
		rows = vector.Where(&p.rows, nulls, false)
	default:
		return v.collector.Add(w, column)
	}
	if len(rows) == 0 {
		return nil
	}
	p.values.Gather(column, rows)
	return v.collector.Add(w, p.values)
}

// finish sets the result of each call that takes these values, and frees them.
func (v *rankedValues) finish(q *exec.Query, calls []Call, valuesOf []*rankedValues, result *vector.Batch) error {
	defer v.space.Account.Close()
	rows, err := v.collector.Rows()
	if err != nil {
		return err
	}
	rank := v.rankInMemory
	if rows.Spilled() {
		rank = v.rankOnDisk
	}
	values, rowAt, err := rank(q, rows)
	for i := 0; i < len(calls) && err == nil; i++ {
		if valuesOf[i] == v {
			result.Columns[i], err = selectResult(calls[i].Fn, values, rowAt, v.space.Account)
		}
	}
	return err
}

// rowFinder returns the row of some values that has the given number before it in order.
type rowFinder func(rank int) (uint32, error)

func (v *rankedValues) rankInMemory(q *exec.Query, rows exec.Rows) (*vector.Table, rowFinder, error) {
	values, err := rows.Table(q, v.space.Account)
	if err != nil {
		return nil, nil, err
	}
	ranking, err := order.NewRanking(q, values, []order.Key{{Column: 0}}, v.space.Account)
	if err != nil {
		return nil, nil, err
	}
	return values, ranking.RowAt, nil
}

// rankOnDisk sorts the values into a mapped file, in which each rank is its own row.
func (v *rankedValues) rankOnDisk(q *exec.Query, rows exec.Rows) (*vector.Table, rowFinder, error) {
	values, err := sortIntoFile(q, v.space, rows, []types.Type{v.typ})
	return values, func(rank int) (uint32, error) { return uint32(rank), nil }, err
}

// sortIntoFile sorts the spilled rows of a workspace by all their columns, into a table that is mapped from a file.
func sortIntoFile(q *exec.Query, from *exec.Workspace, rows exec.Rows, columns []types.Type) (*vector.Table, error) {
	space := q.Workspace(name)
	defer space.Close()
	keys := make([]order.Key, len(columns))
	for i := range keys {
		keys[i].Column = i
	}
	collector := exec.NewCollector(space, columns, exec.NeverFits)
	if err := order.NewSort(nil, columns, keys).SortSpilled(q, from, rows, collector.Add); err != nil {
		return nil, err
	}
	sorted, err := collector.Rows()
	if err != nil {
		return nil, err
	}
	return sorted.Table(q, q.MappedAccount(name))
}

// selectResult returns the result of a ranked function, in a vector that owns it.
func selectResult(
	fn *function.Aggregate, values *vector.Table, rowAt rowFinder, account *memory.Account,
) (*vector.Vector, error) {
	if values.Rows == 0 {
		return vector.Of(fn.Result, types.NullOf(fn.Result)), nil
	}
	var failure error
	rowsAt := func(ranks []int, rows []uint32) {
		rows[0] = 0
		if failure == nil {
			rows[0], failure = rowAt(min(max(ranks[0], 0), values.Rows-1))
		}
	}
	selecting := account.Open(name)
	defer selecting.Close()
	result := vector.New(fn.Result)
	result.ChargeTo(selecting)
	result.Reset(1)
	group := function.Ranked{Counts: []int64{int64(values.Rows)}, RowsAt: rowsAt, Values: values.Columns[0]}
	err := fn.NewSelector()(group, result)
	if err := cmp.Or(failure, err); err != nil {
		return nil, err
	}
	// A clone does not charge itself.
	if err := account.Reserve(result.Bytes()); err != nil {
		return nil, err
	}
	account.MakeRoom(result.Bytes())
	return result.Clone(), nil
}
