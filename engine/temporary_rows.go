package engine

import (
	"sort"

	"chevron/vector"
)

// segment is some consecutive rows of a temporary table, which follow start others.
type segment struct {
	start, rows int
	// read has the segment's rows after some that are skipped.
	read    readFunc
	skipped int
}

// segmentBytes is the memory that a segment takes.
const segmentBytes = 32

// readFunc makes out the rows [from, to) of a column.
type readFunc func(column int, out *vector.Vector, from, to int) error

// part reads the rows [from, to) of the table, which are within the segment.
func (s segment) part(column int, out *vector.Vector, from, to int) error {
	return s.read(column, out, from-s.start+s.skipped, to-s.start+s.skipped)
}

// segments is rows in order.
type segments []segment

func (s segments) rows() int {
	if len(s) == 0 {
		return 0
	}
	last := s[len(s)-1]
	return last.start + last.rows
}

// with appends a segment, unless that is empty.
func (s segments) with(rows int, read readFunc) segments {
	if rows == 0 {
		return s
	}
	return append(s, segment{start: s.rows(), rows: rows, read: read})
}

// without returns all rows but some, which are given in order.
func (s segments) without(holes []int) (rest segments) {
	for _, whole := range s {
		for from, end := whole.start, whole.start+whole.rows; from < end; {
			to := end
			if len(holes) > 0 && holes[0] < end {
				to = holes[0]
				holes = holes[1:]
			}
			if from < to {
				skipped := whole.skipped + from - whole.start
				rest = append(rest, segment{start: rest.rows(), rows: to - from, read: whole.read, skipped: skipped})
			}
			from = to + 1
		}
	}
	return rest
}

// read makes out the rows [from, to) of a column. It copies only if they are in several segments.
func (s segments) read(column int, out *vector.Vector, from, to int) error {
	s = s[sort.Search(len(s), func(i int) bool { return s[i].start > from })-1:]
	if first := s[0]; to <= first.start+first.rows {
		return first.part(column, out, from, to)
	}
	out.Reset(0)
	part := vector.New(out.Type())
	for ; from < to; s = s[1:] {
		next := s[0]
		end := min(to, next.start+next.rows)
		if err := next.part(column, part, from, end); err != nil {
			return err
		}
		out.AppendRange(part, 0, end-from)
		from = end
	}
	return nil
}

// A table is collected in chunks of one part in chunkShare of the memory limit, and at most maxChunkBytes.
// A chunk is not yet in its user's share, so it is small; it is still long enough that few batches straddle two.
const (
	chunkShare    = 128
	maxChunkBytes = 16 << 20
)

// tableWriter collects the rows that one statement puts into a temporary table. Each full chunk stays in memory
// if there is room for it, and otherwise goes to the table's file.
type tableWriter struct {
	table      *temporary
	chunk      *vector.Table
	chunkBytes int64
	written    segments
	cutter     vector.Cutter
}

// newTableWriter returns a writer whose rows are charged to a new version of a table.
func (v *view) newTableWriter(table *temporary) *tableWriter {
	w := &tableWriter{table: table, chunkBytes: min(v.budget.Limit()/chunkShare, maxChunkBytes)}
	w.startChunk()
	return w
}

// startChunk makes one that owns its text, since a table outlasts the cache's dictionaries.
func (w *tableWriter) startChunk() {
	w.chunk = vector.NewTable(typesOf(w.table.columns), w.table.account)
	for _, column := range w.chunk.Columns {
		column.OwnText()
	}
}

// append takes a batch in pieces, since its rows may share one long value.
func (w *tableWriter) append(batch *vector.Batch) error {
	w.cutter.Measure(batch.Columns, batch.Rows)
	piece := batch.NewLike()
	for from := 0; from < batch.Rows; from += piece.Rows {
		to, _ := w.cutter.Next(from, w.chunkBytes)
		piece.Slice(batch, from, to)
		if err := w.appendPiece(piece); err != nil {
			return err
		}
	}
	return nil
}

func (w *tableWriter) appendPiece(batch *vector.Batch) error {
	if err := w.chunk.Append(batch); err != nil {
		return err
	}
	if w.chunk.Bytes() < w.chunkBytes {
		return nil
	}
	return w.flush()
}

// finish returns all the rows.
func (w *tableWriter) finish() (segments, error) {
	err := w.flush()
	return w.written, err
}

func (w *tableWriter) flush() error {
	chunk := w.chunk
	if chunk.Rows == 0 {
		return nil
	}
	w.startChunk()
	if !w.keepsInMemory() {
		return w.spill(chunk)
	}
	w.written = w.written.with(chunk.Rows, func(column int, out *vector.Vector, from, to int) error {
		chunk.Columns[column].Slice(out, from, to)
		return nil
	})
	return nil
}

// keepsInMemory finds room for the latest chunk in its user's share, and beside what operators have been permitted.
func (w *tableWriter) keepsInMemory() bool {
	if !w.table.account.Cover() {
		return false
	}
	_, fits := w.table.charge()
	return fits
}

// spill writes a chunk to disk in blocks of a batch, or of fewer rows where those are large, and frees it.
func (w *tableWriter) spill(chunk *vector.Table) error {
	batch, size := chunk.NewBatch(), vector.DefaultSize
	var buffer []byte
	for from := 0; from < chunk.Rows; {
		chunk.Slice(batch, from, min(from+size, chunk.Rows))
		if bytesOf(batch) > w.chunkBytes && batch.Rows > 1 {
			size = batch.Rows / 2
			continue
		}
		stored, err := w.table.file.write(w.table.owner, batch, &buffer)
		if err != nil {
			return err
		}
		if err := w.table.account.Reserve(stored.footprint()); err != nil {
			return err
		}
		w.written = w.written.with(batch.Rows, stored.read)
		from += batch.Rows
	}
	chunk.Free()
	w.table.account.Settle()
	return w.table.chargeUnspillable()
}
