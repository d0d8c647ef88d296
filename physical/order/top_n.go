package order

import (
	"slices"

	"chevron/catalog"
	"chevron/internal/memory"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/vector"
)

// TopN emits the first Limit rows of a [Sort].
//
// Each worker keeps candidates and now and then cuts them back to Limit. The
// first key of its last row then bounds what is still worth keeping, for all
// workers and, as a runtime filter, for the scan that the key comes from.
// Candidates that do not fit in memory overflow into a full sort, which can spill.
type TopN struct {
	Sort
	Limit  int
	Filter logical.FilterID
}

const (
	// heldBatches is more than the candidates of a limit of one batch ever fill. So few never overflow.
	heldBatches = 3
	// candidateCopies covers the candidates and the table in which they end, which doubles as it grows.
	candidateCopies = 3
	// minCutRows is the fewest candidates that are worth a sort to cut them back.
	minCutRows = vector.DefaultSize / 4
)

// topRun is one run of a [TopN].
type topRun struct {
	*TopN
	query    *exec.Query
	space    *exec.Workspace
	cutoff   cutoff
	overflow *exec.Collector
}

// candidates is one worker's rows.
type candidates struct {
	*topRun
	account     *memory.Account
	rows, spare *vector.Table
	batch       *vector.Batch
	key         vector.Batch
	passes      catalog.Predicate
	ties        tieBreaker
	overflowed  bool
}

// Run implements [exec.Operator].
func (t *TopN) Run(q *exec.Query, out exec.Sink) error {
	if t.Limit == 0 {
		return nil
	}
	space := q.Workspace("a top-N sort")
	defer space.Close()
	r := &topRun{TopN: t, query: q, space: space, overflow: exec.NewCollector(space, t.Columns, footprint)}
	r.cutoff.key = t.Keys[0]
	q.Filters[t.Filter] = &catalog.Filter{New: r.newPredicate, Optional: true, Tightening: r.cutoff.within.Load}
	defer delete(q.Filters, t.Filter)
	locals := exec.NewChargedLocal(q, space.Account, r.newCandidates)
	err := q.Drain(t.Input, func(w *exec.Worker, batch *vector.Batch) error { return locals.Of(w).add(w, batch) })
	if err != nil {
		return err
	}
	all := locals.All()
	if slices.ContainsFunc(all, func(c *candidates) bool { return c.overflowed }) {
		return r.sortOverflow(all, out)
	}
	return r.sortCandidates(all, out)
}

func (r *topRun) newPredicate() catalog.Predicate {
	return r.cutoff.predicate(r.query, r.Columns[r.cutoff.key.Column])
}

func (r *topRun) newCandidates(account *memory.Account) *candidates {
	return &candidates{
		topRun: r, account: account, passes: r.newPredicate(),
		rows: vector.NewTable(r.Columns, account), spare: vector.NewTable(r.Columns, account),
		batch: vector.NewBatch(r.Columns),
	}
}

func (c *candidates) add(w *exec.Worker, batch *vector.Batch) error {
	c.key.Project(batch, []int{c.cutoff.key.Column})
	rows, err := c.passes(&c.key)
	if err == nil {
		rows, err = c.ties.breakTies(batch, rows)
	}
	if err != nil || len(rows) == 0 {
		return err
	}
	if c.overflowed {
		c.batch.Gather(batch, rows)
		return c.overflow.Add(w, c.batch)
	}
	if err := c.rows.AppendRows(batch, rows); err != nil {
		return err
	}
	switch {
	case c.rows.Rows > heldBatches*c.query.BatchSize && !c.space.Fits(candidateCopies*c.space.Used()):
		return c.moveToOverflow(w)
	case c.rows.Rows >= max(2*c.Limit, c.query.Thresholds.Of(minCutRows)):
		return c.cut(w)
	}
	return nil
}

// cut keeps the first Limit candidates, if there are more.
func (c *candidates) cut(w *exec.Worker) error {
	if c.rows.Rows <= c.Limit {
		return nil
	}
	sorted, err := firstRowsOn(w, c.rows, c.Keys, c.Limit, c.account, c.query.Thresholds)
	if err != nil {
		return err
	}
	defer memory.Free(c.account, sorted)
	c.spare.Clear()
	for rows := range slices.Chunk(sorted, vector.DefaultSize) {
		c.rows.Gather(c.batch, rows)
		if err := c.spare.Append(c.batch); err != nil {
			return err
		}
	}
	last := c.batch.Columns[c.cutoff.key.Column].Value(c.batch.Rows - 1)
	c.cutoff.tighten(last, len(c.Keys) == 1)
	if len(c.Keys) > 1 {
		c.ties = newTieBreaker(c.query, c.Keys, c.batch)
	}
	c.rows, c.spare = c.spare, c.rows
	return nil
}

// moveToOverflow frees the candidates, which go to the full sort as later ones will.
func (c *candidates) moveToOverflow(w *exec.Worker) error {
	c.overflowed = true
	c.spare.Free()
	defer c.rows.Free()
	return c.query.Batches(0, c.rows.Rows, func(from, to int) error {
		c.rows.Slice(c.batch, from, to)
		return c.overflow.Add(w, c.batch)
	})
}

// sortCandidates emits the first rows of all workers' candidates.
func (r *topRun) sortCandidates(all []*candidates, out exec.Sink) error {
	q := r.query
	total := 0
	for _, c := range all {
		total += c.rows.Rows
	}
	// Where many workers each have a few too many, the surplus adds up.
	if total > len(all)*r.Limit+q.Thresholds.Of(minSplitItems) {
		if err := q.Parallel(len(all), func(w *exec.Worker, i int) error { return all[i].cut(w) }); err != nil {
			return err
		}
	}
	tables := slice.Map(all, func(c *candidates) *vector.Table { return c.rows })
	table, sorted, err := r.sortKept(q, exec.RowsOf(r.space, r.Columns, tables), r.Limit, r.space.Account)
	if err != nil {
		return err
	}
	return r.emit(q, table, r.pastOffset(sorted), r.space.Account, out)
}

// sortOverflow emits the first rows of a full sort of all candidates.
func (r *topRun) sortOverflow(all []*candidates, out exec.Sink) error {
	q := r.query
	if err := q.Parallel(len(all), func(w *exec.Worker, i int) error { return all[i].moveToOverflow(w) }); err != nil {
		return err
	}
	rows, err := r.overflow.Rows()
	if err != nil {
		return err
	}
	r.space.Settle()
	full := r.Sort
	full.Input = rows
	full.End = new(int64(r.Limit))
	return full.Run(q, out)
}
