package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"chevron/internal/memory"
	"chevron/sqlfront"
	"chevron/vector"
)

// temporaryWrite is the [catalog.Write] of a temporary table.
type temporaryWrite struct {
	temporaryTables
	account *memory.Account
	// snapshot is nil for a new table.
	snapshot   *temporary
	onConflict sqlfront.Conflict
	// pending has, for each worker, the rows that it has yet to pass to the writer.
	pending      []pendingRows
	deleted      rowSet
	deletedCount atomic.Int64

	mu     sync.Mutex
	writer *tableWriter // nil once the write is discarded
	runs   []run
}

type pendingRows struct {
	*vector.Table
	morsel int
}

// run is rows of one morsel that lie together among those written.
type run struct{ morsel, start, rows int }

// pendingBytes is how much a worker gathers before it takes its turn at the writer. Reading is slow where runs are
// shorter than a batch, as they would be if workers took turns with the few rows that a filter leaves of each.
const pendingBytes = 256 << 10

func (e temporaryTables) newWrite(table *temporary, account *memory.Account) *temporaryWrite {
	return &temporaryWrite{
		temporaryTables: e, account: account, writer: e.view.newTableWriter(table),
		pending: make([]pendingRows, e.view.scheduler.Workers()), deleted: rowSet{account: account},
	}
}

// Insert implements [catalog.Write].
func (w *temporaryWrite) Insert(_ context.Context, worker, morsel int, rows *vector.Batch) error {
	pending, isLarge := &w.pending[worker], bytesOf(rows) >= pendingBytes
	if pending.Table == nil {
		pending.Table = vector.NewTable(typesOf(w.writer.table.columns), w.account)
	}
	if isLarge || morsel != pending.morsel || pending.Bytes() >= pendingBytes {
		if err := w.flush(pending); err != nil {
			return err
		}
	}
	pending.morsel = morsel
	if !isLarge {
		return pending.Append(rows)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.append(morsel, rows)
}

func (w *temporaryWrite) flush(pending *pendingRows) error {
	if pending.Table == nil || pending.Rows == 0 {
		return nil
	}
	defer pending.Free()
	w.mu.Lock()
	defer w.mu.Unlock()
	batch := pending.NewBatch()
	for from := 0; from < pending.Rows; from += batch.Rows {
		pending.Slice(batch, from, min(from+vector.DefaultSize, pending.Rows))
		if err := w.append(pending.morsel, batch); err != nil {
			return err
		}
	}
	return nil
}

// append passes rows to the writer. The caller holds the lock.
func (w *temporaryWrite) append(morsel int, rows *vector.Batch) error {
	if len(w.runs) == 0 || w.runs[len(w.runs)-1].morsel != morsel {
		w.runs = append(w.runs, run{morsel: morsel, start: w.writer.rows()})
	}
	w.runs[len(w.runs)-1].rows += rows.Rows
	return w.writer.append(rows)
}

// Delete implements [catalog.Write].
func (w *temporaryWrite) Delete(_ context.Context, rowIDs []int64) error {
	w.deletedCount.Add(int64(len(rowIDs)))
	_, err := w.deleted.add(rowIDs)
	return err
}

// Finish implements [catalog.Write].
func (w *temporaryWrite) Finish(ctx context.Context) error {
	inserted, err := w.inserted()
	if err != nil {
		return err
	}
	table := w.writer.table
	table.segments = segments{{rows: inserted.rows(), read: inserted.read}}
	switch deleted := int(w.deletedCount.Load()); {
	case w.snapshot == nil:
		return w.session.create(table, w.onConflict)
	case deleted == 0:
		return w.session.extend(table)
	case w.snapshot.isWorthCopying(deleted):
		return w.copyRest(ctx, inserted)
	}
	rest := w.snapshot.segments.without(w.deleted.between(0, w.snapshot.segments.rows()))
	if err := table.account.Reserve(int64(len(rest)) * segmentBytes); err != nil {
		return err
	}
	if err := table.chargeUnspillable(); err != nil {
		return err
	}
	table.buildOn(w.snapshot)
	table.holes += int(w.deletedCount.Load())
	table.segments = rest.with(inserted.rows(), inserted.read)
	return w.session.supersede(w.snapshot, table)
}

// inserted returns the new rows in the order of their morsels.
func (w *temporaryWrite) inserted() (ordered segments, _ error) {
	for i := range w.pending {
		if err := w.flush(&w.pending[i]); err != nil {
			return nil, err
		}
	}
	written, err := w.writer.finish()
	byMorsel := func(a, b run) int { return cmp.Compare(a.morsel, b.morsel) }
	if err != nil || slices.IsSortedFunc(w.runs, byMorsel) {
		return written, err
	}
	slices.SortStableFunc(w.runs, byMorsel)
	for _, r := range w.runs {
		ordered = append(ordered, segment{start: ordered.rows(), rows: r.rows, skipped: r.start, read: written.read})
	}
	return ordered, nil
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
	rest := batch.NewLike()
	for from := 0; from < all.rows(); from += batch.Rows {
		if err := ctx.Err(); err != nil {
			return err
		}
		batch.Rows = min(vector.DefaultSize, all.rows()-from)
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
