package exec

import (
	"cmp"
	"slices"

	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

// Rows keeps what is pushed to it, each worker's batches in a table of their
// own, and knows their order. Once filled it can be read any number of times.
type Rows struct {
	columns []types.Type
	account *memory.Account
	parts   *Local[part]
}

type part struct {
	table    *vector.Table
	segments []segment
}

// segment is consecutive rows of one morsel.
type segment struct {
	sequence int64
	table    *vector.Table
	from, to int
}

// NewRows returns an empty collection.
func NewRows(q *Query, columns []types.Type, account *memory.Account) *Rows {
	return &Rows{columns, account, NewLocal(q, func() *part { return &part{table: vector.NewTable(columns, account)} })}
}

// Collect runs an operator and keeps its rows.
func Collect(q *Query, input Operator, columns []types.Type, account *memory.Account) (*Rows, error) {
	rows := NewRows(q, columns, account)
	return rows, input.Run(q, rows.Add)
}

// Add is the [Sink] that fills r.
func (r *Rows) Add(w *Worker, batch *vector.Batch) error {
	p := r.parts.Of(w)
	last := len(p.segments) - 1
	if last < 0 || p.segments[last].sequence != w.Sequence() || p.table.Rows-p.segments[last].from >= morselBatches*vector.DefaultSize {
		p.segments = append(p.segments, segment{sequence: w.Sequence(), table: p.table, from: p.table.Rows})
		last++
	}
	p.segments[last].to = p.table.Rows + batch.Rows
	return p.table.Append(batch)
}

// Len returns the number of rows.
func (r *Rows) Len() (rows int) {
	for _, p := range r.parts.All() {
		rows += p.table.Rows
	}
	return rows
}

func (r *Rows) segments() (all []segment) {
	for _, p := range r.parts.All() {
		all = append(all, p.segments...)
	}
	slices.SortStableFunc(all, func(a, b segment) int { return cmp.Compare(a.sequence, b.sequence) })
	return all
}

// Read pushes the given columns of all rows, in their order.
func (r *Rows) Read(q *Query, columns []int, out Sink) error {
	segments := r.segments()
	batches := NewLocal(q, func() *vector.Batch { return segments[0].table.Project(columns).NewBatch() })
	return q.Parallel(len(segments), func(w *Worker, morsel int) error {
		s, batch := segments[morsel], batches.Of(w)
		table := s.table.Project(columns)
		return q.Batches(s.from, s.to, func(from, to int) error {
			table.Slice(batch, from, to)
			return out(w, batch)
		})
	})
}

// Table moves all rows into one table, in order. r is dead afterwards.
func (r *Rows) Table(q *Query) (*vector.Table, error) {
	parts := r.parts.All()
	if len(parts) == 1 {
		return parts[0].table, nil
	}
	table, segments := vector.NewTable(r.columns, r.account), r.segments()
	table.Rows = r.Len()
	return table, q.Parallel(len(r.columns), func(w *Worker, column int) error {
		stores := make([]*vector.Store, len(parts))
		for i, p := range parts {
			stores[i] = p.table.Columns[column]
			defer stores[i].Free()
		}
		whole, piece := table.Columns[column], vector.New(r.columns[column])
		err := whole.Reserve(stores)
		for i := 0; i < len(segments) && err == nil; i++ {
			s := segments[i]
			s.table.Columns[column].Slice(piece, s.from, s.to)
			err = cmp.Or(whole.Append(piece), w.Check())
		}
		return err
	})
}

// Free releases the rows.
func (r *Rows) Free() {
	for _, p := range r.parts.All() {
		p.table.Free()
	}
}
