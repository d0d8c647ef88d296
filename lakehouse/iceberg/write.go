package iceberg

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"chevron/catalog"
	"chevron/function"
	"chevron/objectstore"
	"chevron/types"
	"chevron/vector"
)

// write implements [catalog.Write].
type write struct {
	transaction *Transaction
	edit        *edit
	rows        *rowWriter
	// from and deleted are nil for a table that is being created.
	from    *source
	deleted *deletion

	delta *delta
	// precondition comes before the snapshot. It is a change by itself if isNeededIfEmpty.
	precondition    change
	isNeededIfEmpty bool
	isWatched       bool
}

func (t *Transaction) newWrite(
	e *edit, metadata table.Metadata, columns []types.Field, account *function.Account,
) (*write, error) {
	rows, err := newRowWriter(e, metadata, columns, newFileID(), 0, account)
	return &write{transaction: t, edit: e, rows: rows}, err
}

func columnsOf(design *catalog.TableDesign) (columns []types.Field) {
	for _, column := range design.Columns {
		columns = append(columns, column.Field)
	}
	return columns
}

// Write begins a change to the rows of a snapshot.
func (t *Transaction) Write(changed catalog.Table, account *function.Account) (catalog.Write, error) {
	var w *write
	err := t.locked(func() error {
		e, from, err := t.editOf(changed)
		if err != nil {
			return err
		}
		w, err = t.newWrite(e, from.metadata, changed.Columns(), account)
		if err != nil {
			return err
		}
		deleted := newDeletion(from, e.account)
		w.from, w.deleted, w.delta = from, deleted, newDelta(table.OpAppend)
		w.precondition = func(ctx context.Context, d *draft) error {
			if err := d.requireSameDesign(from.metadata); err != nil {
				return err
			}
			return deleted.requireUndeleted(ctx, d)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Insert implements [catalog.Write].
func (w *write) Insert(ctx context.Context, worker catalog.Worker, rows *vector.Batch) error {
	return w.rows.write(ctx, worker, rows)
}

// Delete implements [catalog.Write].
func (w *write) Delete(_ context.Context, rowIDs []int64) error {
	if w.deleted == nil {
		return errors.New("a table that is being created has no rows to delete")
	}
	return w.deleted.mark(rowIDs)
}

// Watch implements [catalog.Write].
func (w *write) Watch(find catalog.PhantomFinder) *function.Account {
	from := w.from
	w.precondition = then(w.precondition, func(ctx context.Context, d *draft) error {
		return d.requireNoPhantom(ctx, from, find)
	})
	w.isWatched = true
	return w.edit.account
}

// requireNoPhantom fails if the files that have been added since a snapshot have a row that its reader looked for.
func (d *draft) requireNoPhantom(ctx context.Context, from *source, find catalog.PhantomFinder) error {
	if d.lineage == from.lineage {
		return nil
	}
	later, err := d.openAfter(ctx, from)
	if err != nil {
		return err
	}
	known := make(map[string]bool, len(from.index.data))
	for _, file := range from.index.data {
		known[file.url] = true
	}
	var added []int
	for position, file := range later.Carried().(*fileIndex).data {
		if !known[file.url] {
			added = append(added, position)
		}
	}
	if added == nil {
		return nil
	}
	found, err := find(ctx, later, added)
	if found {
		return conflict(d.files.Name, "added rows that the statement would have read")
	}
	return err
}

// Finish implements [catalog.Write].
func (w *write) Finish(ctx context.Context) error {
	made, err := w.rows.finish(ctx)
	if err == nil && w.deleted != nil && len(w.deleted.rows) > 0 {
		w.delta.operation = table.OpOverwrite
		if len(made.files) == 0 {
			w.delta.operation = table.OpDelete
		}
		err = w.deleted.write(ctx, w.edit, w.rows.id, w.delta, made)
	}
	if err != nil {
		w.edit.remove(ctx, made.objects)
		return err
	}
	return w.transaction.keep(w.edit, made, w.delta, func() error {
		// What a transaction does next may depend on a statement's having found no row.
		isCheck := w.delta.isEmpty() && !w.isNeededIfEmpty
		if isCheck && !w.isWatched {
			return nil
		}
		err := w.transaction.add(ctx, w.edit, then(w.precondition, addingUnlessEmpty(w.delta)), w.from)
		if isCheck && err == nil {
			w.edit.checks++
		}
		return err
	})
}

// Discard implements [catalog.Write].
func (w *write) Discard() { w.rows.discard() }

// output is the files that a statement has written.
type output struct {
	id      uuid.UUID
	files   []iceberg.DataFile
	objects []objectstore.Info
}

func (o *output) add(other *output) {
	o.files, o.objects = append(o.files, other.files...), append(o.objects, other.objects...)
}

// keep puts a statement's files into its delta, and calls add with the lock held. If that fails, it deletes them.
func (t *Transaction) keep(e *edit, made *output, into *delta, add func() error) error {
	into.added, into.begun = made.files, timeOf(made.id)
	err := t.locked(func() error {
		if err := add(); err != nil {
			return err
		}
		e.written = append(e.written, made.objects...)
		return nil
	})
	if err != nil {
		e.remove(context.Background(), made.objects)
	}
	return err
}

// Truncate removes all rows of a snapshot.
func (t *Transaction) Truncate(ctx context.Context, emptied catalog.Table) error {
	all := newDelta(table.OpDelete)
	all.removesAll = true
	return t.change(ctx, emptied, func(from *source) change {
		return then(sameRowsAs(from), addingUnlessEmpty(all))
	})
}

// sameRowsAs returns the change that only fails if a table no longer has the rows of a snapshot.
func sameRowsAs(from *source) change {
	return func(_ context.Context, d *draft) error { return d.requireSameRows(from.state) }
}
