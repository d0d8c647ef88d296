package engine

import (
	"context"
	"slices"
	"sync/atomic"

	"chevron/catalog"
	"chevron/internal/memory"
	"chevron/sqlfront"
	"chevron/vector"
)

// temporaryWrite is the [catalog.Write] of a temporary table.
type temporaryWrite struct {
	temporaryTables
	account *memory.Account
	// snapshot is nil for a new table.
	snapshot *temporary
	// watched is the snapshot if the statement has read that, and otherwise nil.
	watched    *temporary
	onConflict sqlfront.Conflict
	// writer is nil once the write is discarded.
	writer       *tableWriter
	deleted      rowSet
	deletedCount atomic.Int64
}

func (e temporaryTables) newWrite(table *temporary, account *memory.Account) *temporaryWrite {
	return &temporaryWrite{
		temporaryTables: e, account: account, writer: e.view.newTableWriter(table), deleted: rowSet{account: account},
	}
}

// Insert implements [catalog.Write].
func (w *temporaryWrite) Insert(_ context.Context, worker catalog.Worker, rows *vector.Batch) error {
	if worker == nil {
		return w.writer.append(rows)
	}
	bytes := bytesOf(rows)
	if err := w.account.Reserve(bytes); err != nil {
		return err
	}
	kept := rows.Clone()
	return worker.InOrder(bytes, func() error {
		defer w.account.Release(bytes)
		return w.writer.append(kept)
	})
}

// Delete implements [catalog.Write].
func (w *temporaryWrite) Delete(_ context.Context, rowIDs []int64) error {
	w.deletedCount.Add(int64(len(rowIDs)))
	_, err := w.deleted.add(rowIDs)
	return err
}

// Watch implements [catalog.Write]. Only one session has the table, so any change meanwhile may count as a conflict.
func (w *temporaryWrite) Watch(catalog.PhantomFinder) *memory.Account {
	w.watched = w.snapshot
	return w.account
}

// Finish implements [catalog.Write].
func (w *temporaryWrite) Finish(ctx context.Context) error {
	inserted, err := w.writer.finish()
	if err != nil {
		return err
	}
	table := w.writer.table
	table.segments = segments{{rows: inserted.rows(), read: inserted.read}}
	switch deleted := int(w.deletedCount.Load()); {
	case w.snapshot == nil:
		return w.session.create(table, w.onConflict)
	case deleted == 0:
		if err := table.keepUnspillable(versionBytes); err != nil {
			return err
		}
		return w.session.extend(table, w.watched)
	case w.snapshot.isWorthCopying(deleted):
		return w.copyRest(ctx, inserted)
	}
	rest := w.snapshot.segments.without(w.deleted.between(0, w.snapshot.segments.rows()))
	if err := table.keepUnspillable(versionBytes + int64(len(rest))*segmentBytes); err != nil {
		return err
	}
	table.buildOn(w.snapshot)
	table.holes += int(w.deletedCount.Load())
	table.segments = rest.with(inserted.rows(), inserted.read)
	return w.session.supersede(w.snapshot, table)
}

// isWorthCopying reports whether deleting rows had better copy the others than leave holes among them.
// A hole keeps its row's memory and cuts a batch in two, so there is at most one for each batch. Each version also
// lists the segments anew, which the fixed bound keeps to a few megabytes for all versions together.
func (t *temporary) isWorthCopying(deleted int) bool {
	const maxHoles = 256
	return t.holes+deleted > min(t.segments.rows()/vector.DefaultSize, maxHoles)
}

// copyRest makes a version that shares nothing with the snapshot, of the rows that are left and the inserted ones.
func (w *temporaryWrite) copyRest(ctx context.Context, inserted segments) error {
	table := w.view.newTableVersion(w.snapshot.name, w.snapshot.design, w.view.newTableFile())
	defer table.release()
	writer := w.view.newTableWriter(table)
	all := slices.Clip(w.snapshot.segments).with(inserted.rows(), inserted.read)
	batch := vector.NewBatch(typesOf(table.columns))
	rest, size := batch.NewLike(), w.snapshot.file.rowsWithin(maxChunkBytes)
	for from := 0; from < all.rows(); from += batch.Rows {
		if err := ctx.Err(); err != nil {
			return err
		}
		batch.Rows = min(size, all.rows()-from)
		for i, column := range batch.Columns {
			if err := all.read(i, column, from, from+batch.Rows); err != nil {
				return err
			}
		}
		isDeleted := make([]bool, batch.Rows)
		for _, row := range w.deleted.between(from, from+batch.Rows) {
			isDeleted[row] = true
		}
		rest.Gather(batch, vector.Where(new([]uint32), isDeleted, false))
		if err := writer.append(rest); err != nil {
			return err
		}
	}
	copied, err := writer.finish()
	if err != nil {
		return err
	}
	table.segments = segments{{rows: copied.rows(), read: copied.read}}
	return w.session.supersede(w.snapshot, table)
}

// Discard implements [catalog.Write]. A finished version lives on by the session's reference.
func (w *temporaryWrite) Discard() {
	if w.writer != nil {
		w.writer.table.release()
		w.writer = nil
	}
}
