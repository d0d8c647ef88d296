// Package filewriter writes rows as files of Parquet, CSV or JSON, on all cores and in bounded memory.
//
// Rows take four steps, of which only the cheap ones are serial:
//
//	stage    each worker copies its morsel into a run                     in parallel   stage.go
//	cut      the runs are dealt out to partitions, and cut into groups    in order      partition.go
//	encode   whichever worker comes by turns a group into bytes           in parallel   parquet*.go, text*.go
//	append   it adds those to the partition's file, after the last group  in order      group.go
//
// So a file has its rows in the order of their morsels, and its row groups are full however few rows a morsel has.
package filewriter

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/internal/slice"
	"chevron/objectstore"
	"chevron/types"
	"chevron/vector"
)

// Column is a column of a file, or a member of one.
type Column struct {
	types.Field
	// ID is Parquet's field id, or 0 for none.
	ID int
	// Required says that the column has no NULLs.
	Required bool
	// Children has the ID, Required and Children of a struct's fields, a list's element, or a map's key and value.
	// It may be nil.
	Children []Column
}

// ColumnsOf returns columns that have no ids and allow NULLs.
func ColumnsOf(fields []types.Field) []Column {
	columns := make([]Column, len(fields))
	for i, field := range fields {
		columns[i].Field = field
	}
	return columns
}

// Format is [Parquet], [CSV] or [JSON].
type Format interface {
	// layOut fails if the format cannot hold the columns.
	layOut(columns []Column) (layout, error)
}

// layout is a format for certain columns.
type layout struct {
	// A group ends at whichever of these it reaches first.
	groupRows  int
	groupBytes int64
	newEncoder func(account *memory.Account) encoder
}

// encoder serves one goroutine at a time. Its methods may end by [fault.Abort].
type encoder interface {
	// encode turns a group into bytes, which it keeps until the next call.
	encode(ctx context.Context, pieces []piece) error
	// appendTo adds those bytes to a file.
	appendTo(file *openFile) error
	// finish ends a file, which may have no groups.
	finish(file *openFile) error
}

// Options says what a [Writer] writes.
type Options struct {
	Format  Format
	Columns []Column
	// Keys has the types of the vectors that follow the columns in each batch. Rows with different keys go
	// to different files. The keys themselves are not written.
	Keys []types.Type
	// FileBytes, if not zero, ends a file with the first group that takes it to that size.
	FileBytes int64
	// Path names a file, given its number among those of its key, from 0. Goroutines call it at once.
	Path func(key []types.Value, number int) string
	// KeepEmpty writes one file even if there are no rows. Its keys are NULL.
	KeepEmpty bool
	Account   *memory.Account
}

// File is a file that has been written.
type File struct {
	objectstore.Info
	Key  []types.Value
	Rows int64
	// GroupOffsets has where each row group of a Parquet file starts, and Leaves its leaf columns, depth first.
	GroupOffsets []int64
	Leaves       []Metrics
}

// Writer writes one stream of rows. It must be discarded, and after an error that is all that may be done.
type Writer struct {
	options Options
	layout
	// objects is nil for a writer to a stream.
	objects objectstore.Writable
	stream  io.Writer
	account *memory.Account
	cores   int
	// ctx ends at the first failure, which is its cause. It spans the calls, as uploads do.
	ctx  context.Context
	fail context.CancelCauseFunc
	// background encodes the groups that no worker is there for.
	background errgroup.Group
	finished   bool

	partitions partitions

	mu           sync.Mutex
	stagers      map[int]*stager
	queue        []*group
	idleEncoders []encoder
	idleTables   []*vector.Table
}

const (
	// A core holds up to five groups' worth: a run with its spare room, a group in the queue, another
	// that it encodes, and the bytes of that. With this many to the memory limit, all cores take under half of it.
	groupsPerCore = 12
	// minGroupBytes keeps a tiny limit from making groups that are mostly headers.
	minGroupBytes = 256 << 10
)

// New returns a writer of new files in a store.
func New(objects objectstore.Writable, options Options) (*Writer, error) {
	l, err := options.Format.layOut(options.Columns)
	if err != nil {
		return nil, err
	}
	w := &Writer{
		options: options, layout: l, objects: objects, stagers: map[int]*stager{},
		account: options.Account.Open("writing files"), cores: runtime.GOMAXPROCS(0),
	}
	w.ctx, w.fail = context.WithCancelCause(context.Background())
	w.background.SetLimit(w.cores)
	if budget := w.account.Budget(); budget != nil {
		w.groupBytes = min(w.groupBytes, max(budget.Limit()/int64(groupsPerCore*w.cores), minGroupBytes))
	}
	w.partitions.init(w)
	return w, nil
}

// NewStream returns a writer of one file's bytes to out.
func NewStream(out io.Writer, format Format, columns []Column) (*Writer, error) {
	w, err := New(nil, Options{Format: format, Columns: columns, KeepEmpty: true})
	if err == nil {
		w.stream = out
	}
	return w, err
}

// Write adds rows, which it does not keep. Workers call it at once.
// The worker is nil for a sole caller, whose rows come in order.
func (w *Writer) Write(ctx context.Context, worker catalog.Worker, rows *vector.Batch) error {
	s := w.stagerOf(worker)
	// A worker that encodes holds up the runs of later morsels. If it took all groups, the others would soon have
	// none. So it takes one for each run that it stages, and more only if there are enough left for all.
	spare := w.cores
	if s.run == nil || worker == nil {
		spare = 0
	}
	if err := s.add(ctx, worker, rows); err != nil {
		return err
	}
	for g := w.nextGroup(spare); g != nil; g = w.nextGroup(w.cores) {
		stop := w.failWith(ctx)
		if worker != nil {
			w.process(g)
		} else {
			w.processInBackground(g)
		}
		stop()
	}
	if ctx.Err() != nil {
		w.fail(context.Cause(ctx))
	}
	return context.Cause(w.ctx)
}

// failWith has the writer fail if a context ends before stop is called.
func (w *Writer) failWith(ctx context.Context) (stop func() bool) {
	if ctx.Err() != nil {
		w.fail(context.Cause(ctx))
	}
	return context.AfterFunc(ctx, func() { w.fail(context.Cause(ctx)) })
}

// Finish writes the rest, once all calls of Write and all morsels have ended. It returns the files, which are
// durable. Those of one key are together and in the order of their rows.
func (w *Writer) Finish(ctx context.Context) ([]File, error) {
	defer w.failWith(ctx)()
	if err := w.stagerOf(nil).flush(ctx, nil); err != nil {
		return nil, err
	}
	if w.options.KeepEmpty && len(w.partitions.all) == 0 {
		w.partitions.all = []*partition{{key: slice.Map(w.options.Keys, types.NullOf)}}
	}
	w.partitions.end()
	for g := w.nextGroup(0); g != nil; g = w.nextGroup(0) {
		w.processInBackground(g)
	}
	_ = w.background.Wait() // failures are in w.ctx
	if err := context.Cause(w.ctx); err != nil {
		return nil, err
	}
	w.finished = true
	w.account.Close()
	return w.files(), nil
}

func (w *Writer) files() (files []File) {
	for _, p := range w.partitions.all {
		files = append(files, p.files...)
	}
	return files
}

var errDiscarded = errors.New("the writer has been discarded")

// Discard frees the writer's memory and, unless Finish has succeeded, removes the files that it has written.
// No call of Write may be running.
func (w *Writer) Discard() {
	w.fail(errDiscarded)
	_ = w.background.Wait() // failures are in w.ctx
	w.account.Close()
	if w.finished || w.objects == nil {
		return
	}
	w.finished = true
	for _, p := range w.partitions.all {
		if p.file != nil {
			p.file.upload.Discard()
		}
	}
	files := w.files()
	// The caller has an error to report already, and a file that stays is whole.
	_ = objectstore.ForEach(context.Background(), w.objects, len(files), func(ctx context.Context, i int) error {
		if err := w.objects.Remove(ctx, files[i].Info); fault.CodeOf(err) != fault.Changed {
			return err
		}
		return nil
	})
}

// extend adds n arbitrary elements to a buffer and returns them, or aborts if there is no memory.
func extend[T any](account *memory.Account, buffer *[]T, n int) []T {
	start := len(*buffer)
	if err := memory.Resize(account, buffer, start+n); err != nil {
		fault.Abort(err)
	}
	return (*buffer)[start:]
}

// sized is [extend] for a buffer whose content is no longer needed.
func sized[T any](account *memory.Account, buffer *[]T, n int) []T {
	*buffer = (*buffer)[:0]
	return extend(account, buffer, n)
}
