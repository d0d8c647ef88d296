package filewriter

import (
	"context"
	"slices"
	"sync/atomic"

	"chevron/catalog"
	"chevron/types"
	"chevron/vector"
)

// run is some consecutive rows, copied out of their batches.
type run struct {
	*vector.Table
	// bytes is their size if no text is held as codes.
	bytes int64
	// users counts the pieces that show the run, and its maker until it is cut.
	users atomic.Int32
}

// piece is the rows [from, to) of a run.
type piece struct {
	*run
	from, to int
}

// eachSlice calls visit for the rows of some pieces, a batch's worth at a time, until it returns false.
func eachSlice(pieces []piece, visit func(table *vector.Table, from, to int) bool) bool {
	for _, p := range pieces {
		for from := p.from; from < p.to; from += vector.DefaultSize {
			if !visit(p.Table, from, min(from+vector.DefaultSize, p.to)) {
				return false
			}
		}
	}
	return true
}

// newRun returns an empty run of the columns and some more.
func (w *Writer) newRun(more []types.Type) *run {
	var columns []types.Type
	for _, column := range w.options.Columns {
		columns = append(columns, column.Type)
	}
	r := &run{Table: vector.NewTable(slices.Concat(columns, more), w.account)}
	r.users.Store(1)
	return r
}

// newStagingRun returns an empty run of the columns and the keys, if possible in buffers that have grown already.
func (w *Writer) newStagingRun() *run {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.idleTables) - 1
	if last < 0 {
		return w.newRun(w.options.Keys)
	}
	r := &run{Table: w.idleTables[last]}
	w.idleTables = w.idleTables[:last]
	r.users.Store(1)
	return r
}

// release ends one use of a run.
func (w *Writer) release(r *run) {
	if r.users.Add(-1) > 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(r.Columns) == len(w.options.Columns)+len(w.options.Keys) && len(w.idleTables) < len(w.stagers) {
		r.Clear()
		w.idleTables = append(w.idleTables, r.Table)
	} else {
		r.Free()
	}
}

// stager collects the rows of one worker's morsel.
type stager struct {
	writer *Writer
	// run is nil if there are no rows to hand on.
	run *run
	// awaitsEnd says that the end of the current morsel will flush the run.
	awaitsEnd bool
}

func (w *Writer) stagerOf(worker catalog.Worker) *stager {
	index := -1
	if worker != nil {
		index = worker.Index()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stagers[index] == nil {
		w.stagers[index] = &stager{writer: w}
	}
	return w.stagers[index]
}

func (s *stager) add(ctx context.Context, worker catalog.Worker, rows *vector.Batch) error {
	if worker != nil && !s.awaitsEnd {
		s.awaitsEnd = true
		worker.AtMorselEnd(func() error {
			s.awaitsEnd = false
			return s.flush(ctx, worker)
		})
	}
	if s.run == nil {
		s.run = s.writer.newStagingRun()
	}
	if err := s.run.Append(rows); err != nil {
		return err
	}
	s.run.bytes = s.run.DecodedBytes()
	if s.run.Rows < s.writer.groupRows && s.run.bytes < s.writer.groupBytes {
		return nil
	}
	return s.flush(ctx, worker)
}

// flush hands the run on, after all earlier rows.
func (s *stager) flush(ctx context.Context, worker catalog.Worker) error {
	r := s.run
	if r == nil {
		return nil
	}
	s.run = nil
	accept := func() error { return s.writer.partitions.accept(ctx, r) }
	if worker == nil {
		return accept()
	}
	return worker.InOrder(r.Bytes(), accept)
}
