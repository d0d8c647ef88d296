package vector

import (
	"chevron/internal/memory"
	"chevron/types"
)

// Table keeps any number of rows of several columns, as a [Store] keeps those of one.
type Table struct {
	Rows    int
	Columns []*Store
}

// NewTable returns an empty table.
func NewTable(columns []types.Type, account *memory.Account) *Table {
	t := &Table{Columns: make([]*Store, len(columns))}
	for i, column := range columns {
		t.Columns[i] = NewStore(column, account)
	}
	return t
}

// NewLike returns an empty table that has room for about the rows of t, and will hold its text in the same way.
func (t *Table) NewLike() (*Table, error) {
	like := &Table{Columns: make([]*Store, len(t.Columns))}
	for i, column := range t.Columns {
		like.Columns[i] = NewStore(column.typ, column.account)
		if err := like.Columns[i].prepareFor(column); err != nil {
			return nil, err
		}
	}
	return like, nil
}

// NewBatch returns a batch to read the table into.
func (t *Table) NewBatch() *Batch {
	b := &Batch{Columns: make([]*Vector, len(t.Columns))}
	for i, column := range t.Columns {
		b.Columns[i] = New(column.typ)
	}
	return b
}

// Append adds all rows of b.
func (t *Table) Append(b *Batch) error {
	t.Rows += b.Rows
	for i, column := range t.Columns {
		if err := column.Append(b.Columns[i]); err != nil {
			return err
		}
	}
	return nil
}

// AppendRows adds the given rows of b.
func (t *Table) AppendRows(b *Batch, rows []uint32) error {
	t.Rows += len(rows)
	for i, column := range t.Columns {
		if err := column.AppendRows(b.Columns[i], rows); err != nil {
			return err
		}
	}
	return nil
}

// AppendRowsThrough is [Table.AppendRows] for a table that is filled only once, and so should keep no buffers for that.
// It works in scratch, which has the table's columns.
func (t *Table) AppendRowsThrough(scratch, b *Batch, rows []uint32) error {
	t.Rows += len(rows)
	for i, column := range t.Columns {
		if err := column.appendRowsThrough(scratch.Columns[i], b.Columns[i], rows); err != nil {
			return err
		}
	}
	return nil
}

// Slice makes out show rows [from, to).
func (t *Table) Slice(out *Batch, from, to int) {
	out.Rows = to - from
	for i, column := range t.Columns {
		column.Slice(out.Columns[i], from, to)
	}
}

// Gather makes out the given rows.
func (t *Table) Gather(out *Batch, rows []uint32) {
	out.Rows = len(rows)
	for i, column := range t.Columns {
		column.Gather(out.Columns[i], rows)
	}
}

// Bytes returns the size of the rows held.
func (t *Table) Bytes() (total int64) {
	for _, column := range t.Columns {
		total += column.Bytes()
	}
	return total
}

// DecodedBytes is [Store.DecodedBytes] for all columns.
func (t *Table) DecodedBytes() (total int64) {
	for _, column := range t.Columns {
		total += column.DecodedBytes()
	}
	return total
}

// Clear empties the table and keeps its memory.
func (t *Table) Clear() {
	t.Rows = 0
	for _, column := range t.Columns {
		column.Clear()
	}
}

// Free empties the table and releases its memory.
func (t *Table) Free() {
	t.Rows = 0
	for _, column := range t.Columns {
		column.Free()
	}
}

// Project returns a table for reading the given columns of t.
func (t *Table) Project(columns []int) *Table {
	projected := &Table{Rows: t.Rows, Columns: make([]*Store, len(columns))}
	for i, column := range columns {
		projected.Columns[i] = t.Columns[column]
	}
	return projected
}
