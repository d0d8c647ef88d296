package exec

import (
	"slices"

	"chevron/internal/memory"
	"chevron/vector"
)

const (
	// maxBytesCopiedTogether is the size up to which all columns are copied in one job. Larger rows go a column at
	// a time, so that the parts of one are freed before the next is allocated.
	maxBytesCopiedTogether = 32 << 20
	// minCopyBytes is how much a task copies at the least: some ten microseconds' worth.
	minCopyBytes = 128 << 10
)

// Table returns the rows as one table. Rows that are in memory move to it, so r is then dead.
func (r Rows) Table(q *Query, account *memory.Account) (*vector.Table, error) {
	table := vector.NewTable(r.columns, account)
	if r.Spilled() {
		return table, q.Parallel(1, func(w *Worker, _ int) error {
			return r.Each(w, NewReader(r.columns, account), vector.DefaultSize, table.Append)
		})
	}
	table.Rows = r.Len()
	parts := r.tables()
	if len(parts) == 1 && parts[0].Rows == table.Rows {
		return parts[0], nil
	}
	together := max(len(r.columns), 1)
	if r.Bytes() > int64(q.Thresholds.Of(maxBytesCopiedTogether)) {
		together = 1
	}
	for first := 0; first < len(r.columns); first += together {
		if err := r.concatenate(q, table.Columns[first:first+together], first, account); err != nil {
			return nil, err
		}
		err := EachState(q, parts, func(part *vector.Table) {
			for _, column := range part.Columns[first : first+together] {
				column.Free()
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return table, nil
}

// concatenate sets stores to the columns of r from the given one on.
func (r Rows) concatenate(q *Query, stores []*vector.Store, firstColumn int, account *memory.Account) (err error) {
	plans := make([]*vector.Concatenation, len(stores))
	for i := range plans {
		column := firstColumn + i
		pieces := make([]vector.Piece, len(r.segments))
		for k, s := range r.segments {
			pieces[k] = vector.Piece{Store: s.table.Columns[column], From: s.from, To: s.from + s.rows}
		}
		plans[i] = vector.NewConcatenation(r.columns[column], pieces, account)
	}
	if slices.ContainsFunc(plans, (*vector.Concatenation).NeedsMeasuring) {
		if err := r.eachPiece(q, plans, (*vector.Concatenation).Measure); err != nil {
			return err
		}
	}
	for i, plan := range plans {
		stores[i], err = plan.Allocate()
		if err != nil {
			return err
		}
	}
	return r.eachPiece(q, plans, (*vector.Concatenation).Copy)
}

// eachPiece takes one step of some concatenations for each segment, in parallel.
func (r Rows) eachPiece(q *Query, plans []*vector.Concatenation, step func(*vector.Concatenation, int)) error {
	tasks := r.Split(Footprint{Copies: 1}, int64(q.Thresholds.Of(minCopyBytes)))
	firstSegments := make([]int, len(tasks))
	for i, task := range tasks {
		firstSegments[i] = len(task.segments)
	}
	Offsets(firstSegments)
	return q.Parallel(len(tasks), func(_ *Worker, task int) error {
		for _, plan := range plans {
			for i := range tasks[task].segments {
				step(plan, firstSegments[task]+i)
			}
		}
		return nil
	})
}

// tables returns those that have the rows.
func (r Rows) tables() (tables []*vector.Table) {
	seen := map[*vector.Table]bool{}
	for i := range r.segments {
		if table := r.segments[i].table; !seen[table] {
			seen[table] = true
			tables = append(tables, table)
		}
	}
	return tables
}
