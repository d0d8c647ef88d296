package filewriter

import (
	"context"
	"io"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/objectstore"
)

// group is rows that are encoded together. It may have none, and only end a file.
type group struct {
	partition *partition
	pieces    []piece
	rows      int
	endsFile  bool
	// previous is the appended of the partition's group before this one, or nil. Groups are
	// taken in the order of the queue, so whoever waits for it waits for one that is being worked on.
	previous, appended chan struct{}
}

// nextGroup takes a group from the queue, or returns nil if that has only some to spare or the writer has failed.
func (w *Writer) nextGroup(spare int) *group {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) <= spare || w.ctx.Err() != nil {
		return nil
	}
	g := w.queue[0]
	w.queue[0] = nil
	w.queue = w.queue[1:]
	return g
}

// processInBackground waits until a core is free.
func (w *Writer) processInBackground(g *group) {
	w.background.Go(func() error {
		w.process(g)
		return nil
	})
}

func (w *Writer) process(g *group) {
	e := w.takeEncoder()
	if err := w.encodeAndAppend(e, g); err != nil {
		w.fail(err)
		return
	}
	close(g.appended)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idleEncoders = append(w.idleEncoders, e)
}

func (w *Writer) takeEncoder() encoder {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.idleEncoders) - 1
	if last < 0 {
		return w.newEncoder(w.account.Open(w.account.Name()))
	}
	e := w.idleEncoders[last]
	w.idleEncoders = w.idleEncoders[:last]
	return e
}

func (w *Writer) encodeAndAppend(e encoder, g *group) (err error) {
	defer fault.Recover(&err)
	if g.rows > 0 {
		if err := e.encode(w.ctx, g.pieces); err != nil {
			return err
		}
	}
	for _, p := range g.pieces {
		w.release(p.run)
	}
	if g.previous != nil {
		select {
		case <-g.previous:
		case <-w.ctx.Done():
			return context.Cause(w.ctx)
		}
	}
	return w.append(e, g)
}

func (w *Writer) append(e encoder, g *group) (err error) {
	p := g.partition
	needsEmptyFile := w.options.KeepEmpty && len(p.files) == 0
	if p.file == nil && (g.rows > 0 || needsEmptyFile) {
		if p.file, err = w.create(p); err != nil {
			return err
		}
	}
	file := p.file
	if g.rows > 0 {
		if err := e.appendTo(file); err != nil {
			return err
		}
		file.Rows += int64(g.rows)
	}
	if file == nil || !g.endsFile && (w.options.FileBytes == 0 || file.Size < w.options.FileBytes) {
		return nil
	}
	if err := e.finish(file); err != nil {
		return err
	}
	if file.upload != nil {
		if file.Info, err = file.upload.Publish(w.ctx); err != nil {
			return err
		}
	}
	file.account.Close()
	p.file = nil
	p.files = append(p.files, file.File)
	return nil
}

// openFile is a file that is being written. Its Size and Rows are those so far.
type openFile struct {
	File
	out io.Writer
	// upload is nil for a stream.
	upload objectstore.Upload
	// account pays for what is kept until the file ends.
	account *memory.Account
	// maxBuffered is how many of its bytes the upload may keep.
	maxBuffered int64
	// rowGroups is for a Parquet file's footer.
	rowGroups [][]chunk
}

func (w *Writer) create(p *partition) (*openFile, error) {
	file := &openFile{File: File{Key: p.key}, out: w.stream, account: w.account.Open(w.account.Name())}
	if w.objects == nil {
		return file, nil
	}
	upload, err := w.objects.Create(w.ctx, w.options.Path(p.key, len(p.files)))
	if err != nil {
		return nil, err
	}
	file.upload, file.out = upload, upload
	if w.objects.Remote() {
		file.maxBuffered = objectstore.RemoteUploadBytes
	}
	return file, nil
}

func (f *openFile) write(content []byte) error {
	if growth := min(int64(len(content)), f.maxBuffered-f.Size); growth > 0 {
		if err := f.account.Reserve(growth); err != nil {
			return err
		}
	}
	f.Size += int64(len(content))
	_, err := f.out.Write(content)
	return err
}
