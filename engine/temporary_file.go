package engine

import (
	"sync"
	"sync/atomic"

	"chevron/fault"
	"chevron/internal/spill"
	"chevron/vector"
)

// tableFile has the rows of a temporary table that are on disk. All versions of the table share it, so that a table
// takes one descriptor however often it is appended to. Nothing is on disk before the first write.
type tableFile struct {
	engine     *Engine
	user       string
	file       *spill.File
	references atomic.Int64

	mu sync.Mutex
	// charged is the bytes that count in the user's share. isCounted says that the file itself does.
	charged   int64
	isCounted bool
	// rowBytes is the size of a row in the block that has the largest.
	rowBytes int64
}

func (v *view) newTableFile() *tableFile {
	return &tableFile{engine: v.Engine, user: v.user.Name, file: v.spill.NewFile()}
}

func (f *tableFile) retain() { f.references.Add(1) }

func (f *tableFile) release() {
	if f.references.Add(-1) > 0 {
		return
	}
	if err := f.file.Close(); err != nil {
		f.engine.options.Logger.Warn("cannot close the file of a temporary table", "error", err)
	}
	f.engine.shares.disk.giveBack(f.user, f.charged)
	if f.isCounted {
		f.engine.shares.files.giveBack(f.user, 1)
	}
}

func (f *tableFile) charge(user User, bytes int64, rows int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.isCounted {
		_, f.isCounted = f.engine.shares.files.take(f.user, 1, new(int64(maxTablesOnDisk)))
	}
	if !f.isCounted {
		return fault.New(fault.Exhausted,
			"the user %q has the limit of %d temporary tables on disk; drop some", f.user, maxTablesOnDisk)
	}
	allowed, ok := f.engine.shares.disk.take(f.user, bytes, user.Quota.Disk)
	if !ok {
		return shareExceeded(user, "disk", allowed, "temporary_disk", "--spill-limit")
	}
	f.charged += bytes
	f.rowBytes = max(f.rowBytes, bytes/int64(rows))
	return nil
}

// rowsWithin returns how many rows, up to a batch, can be read anywhere in the file with about the given memory.
func (f *tableFile) rowsWithin(bytes int64) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return int(min(bytes/(f.rowBytes+1)+1, vector.DefaultSize))
}

// write appends a batch that comes from a store. buffer is scratch space.
func (f *tableFile) write(user User, batch *vector.Batch, buffer *[]byte) (*block, error) {
	b := &block{file: f.file, starts: make([]int64, 1, len(batch.Columns)+1)}
	data := (*buffer)[:0]
	for _, column := range batch.Columns {
		data = column.Encode(data)
		b.starts = append(b.starts, int64(len(data)))
	}
	*buffer = data
	err := f.charge(user, int64(len(data)), batch.Rows)
	if err != nil {
		return nil, err
	}
	b.offset, err = f.file.Append(data)
	return b, err
}

// block is a batch on disk. Column i is the bytes from starts[i] to starts[i+1], counted from offset,
// so a scan reads only the columns that it needs.
type block struct {
	file   *spill.File
	offset int64
	starts []int64
}

// footprint returns about the memory that the block and its segment take.
func (b *block) footprint() int64 {
	const fixedBytes = 128
	return fixedBytes + 8*int64(len(b.starts))
}

// read makes out the rows [from, to) of a column. They point into a buffer that the garbage collector frees.
func (b *block) read(column int, out *vector.Vector, from, to int) error {
	data := make([]byte, b.starts[column+1]-b.starts[column])
	if err := b.file.Read(data, b.offset+b.starts[column]); err != nil {
		return err
	}
	whole := vector.New(out.Type())
	whole.Decode(data)
	out.Slice(whole, from, to)
	return nil
}
