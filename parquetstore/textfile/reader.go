package textfile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/objectstore"
	"chevron/parquetstore/footer"
	"chevron/types"
	"chevron/vector"
)

const (
	// blockBytes is the text that one task indexes, and the most of a row group. That is about 64,000 usual rows.
	blockBytes = 8 << 20
	// A row group ends early once it has this many rows or values, so that its columns stay small.
	maxGroupRows, maxGroupValues = 96 << 10, 4 << 20
)

// Reader reads one file as a part of a table. It implements [footer.Text], and is safe for concurrent use.
type Reader struct {
	file  *File
	table *Table
	// columns has the file's own, and then those that read some of them again, whose positions are in rereadFrom.
	columns    []*column
	rereadFrom []int
	copies     *Copies
	// blockBytes is the constant, but in tests.
	blockBytes int64
}

// NewReader returns a reader of one of the files that the table was made of.
func (t *Table) NewReader(f *File, copies *Copies) *Reader {
	r := &Reader{file: f, table: t, columns: t.columnsOf(f), copies: copies, blockBytes: blockBytes}
	for _, second := range t.rereads {
		if position := slices.Index(r.columns, second.of); position >= 0 {
			r.columns, r.rereadFrom = append(slices.Clip(r.columns), second.column), append(r.rereadFrom, position)
		}
	}
	return r
}

// width returns the number of the file's own columns.
func (r *Reader) width() int { return len(r.columns) - len(r.rereadFrom) }

// sourceOf returns the position, among those, of the texts of a column.
func (r *Reader) sourceOf(column int) int {
	if column < r.width() {
		return column
	}
	return r.rereadFrom[column-r.width()]
}

// Identity is equal for two readers only if they give the same values.
func (r *Reader) Identity() string {
	url := r.file.objects.URL(r.file.info.Path)
	return objectstore.VersionOf(fmt.Sprintf("%q %q %s", url, r.file.version, r.table.signature))
}

// Fields returns the columns that the file has, with the table's names and types.
func (r *Reader) Fields() []types.Field { return fieldsOf(r.columns) }

// block is the row groups of the records that start in a stretch of the file.
type block struct {
	// from and to are where its first record starts and where its last ends.
	from, to int64
	groups   []footer.TextGroup
	// flaw, if set, ended it.
	flaw error
}

// Index finds the row groups of the file, and checks that each record has the form of a row.
//
// Where a record starts depends on all the quotes before it. So the task of each block guesses that its first line
// starts one. The guess is right if the block before ended there, and otherwise the block is indexed again.
// Each task takes one of the slots, which thus bound the work and the memory of all files together.
func (r *Reader) Index(
	ctx context.Context, account *memory.Account, slots *semaphore.Weighted,
) (groups []footer.TextGroup, err error) {
	inSlot := func(work func() error) (err error) {
		if slots.Acquire(ctx, 1) != nil {
			return context.Cause(ctx)
		}
		defer slots.Release(1)
		defer fault.Recover(&err)
		return work()
	}
	end := r.file.end
	if r.file.isEncoded && !r.file.isStreamed() {
		var text *textCopy
		if err := inSlot(func() (err error) {
			text, err = r.copies.acquire(ctx, account, r.file)
			return err
		}); err != nil {
			return nil, err
		}
		defer r.copies.release(text)
		end = min(end, text.Size())
	} else if !r.file.isEncoded {
		end = min(end, r.file.info.Size)
	}
	start := r.file.start
	blocks := make([]*block, (end-start+r.blockBytes-1)/r.blockBytes)
	boundary := func(i int) int64 { return min(start+int64(i)*r.blockBytes, end) }
	if r.file.csv != nil || r.file.framing == Lines {
		var tasks errgroup.Group
		for i := 0; i < len(blocks) && slots.Acquire(ctx, 1) == nil; i++ {
			tasks.Go(func() (err error) {
				defer slots.Release(1)
				defer fault.Recover(&err)
				blocks[i], err = r.indexBlock(ctx, account, boundary(i), boundary(i+1), i > 0)
				return err
			})
		}
		if err := tasks.Wait(); err != nil {
			return nil, err
		}
	}
	at := start
	for i, b := range blocks {
		if b == nil || b.from != at {
			if err := inSlot(func() (err error) {
				b, err = r.indexBlock(ctx, account, at, boundary(i+1), false)
				return err
			}); err != nil {
				return nil, err
			}
		}
		if b.flaw != nil {
			return nil, r.file.explain(ctx, account, b.flaw)
		}
		groups, at = append(groups, b.groups...), b.to
	}
	return groups, nil
}

// indexBlock takes the records that start in [from, until). With guesses, the first is at the first start of a line.
func (r *Reader) indexBlock(
	ctx context.Context, account *memory.Account, from, until int64, guesses bool,
) (*block, error) {
	if from >= until {
		return &block{from: from, to: from}, nil
	}
	w, closeWindow, err := r.file.open(ctx, account, r.copies, from-int64(vector.Bit(guesses)), until-from)
	if err != nil {
		return nil, err
	}
	defer closeWindow()
	if guesses {
		if err := w.skipPast(ctx, r.file.newline, until); err != nil {
			return nil, err
		}
	}
	b, p := &block{from: w.offset}, r.newParser(w.account, nil)
	mostRows := min(maxGroupRows, maxGroupValues/int64(max(len(r.columns), 1)))
	err = w.walk(ctx, p, until, r.table.options.maxRecordBytes(), func(current piece) error {
		rows, err := p.parse(current)
		if rows == 0 {
			return err
		}
		if len(b.groups) == 0 || b.groups[len(b.groups)-1].Rows >= mostRows {
			b.groups = append(b.groups, footer.TextGroup{Extent: footer.Extent{Offset: current.from}})
		}
		last := &b.groups[len(b.groups)-1]
		last.Size, last.Rows = current.to-last.Offset, last.Rows+int64(rows)
		return nil
	})
	b.to = w.offset
	if _, isFlaw := errors.AsType[*flaw](err); isFlaw {
		b.flaw, err = err, nil
	}
	return b, err
}

// Parse implements [footer.Text].
func (r *Reader) Parse(
	ctx context.Context, account *memory.Account, group footer.TextGroup, columns []int,
	emit func(vectors []*vector.Vector) error,
) (err error) {
	defer fault.Catch(&err)
	w, closeWindow, err := r.file.open(ctx, account, r.copies, group.Offset, group.Size)
	if err != nil {
		return err
	}
	defer closeWindow()
	p, left := r.newParser(w.account, columns), group.Rows
	err = w.walk(ctx, p, group.End(), r.table.options.maxRecordBytes(), func(current piece) error {
		rows, err := p.parse(current)
		left -= int64(rows)
		if err != nil || rows == 0 || left < 0 {
			return err
		}
		return emit(p.vectors)
	})
	if err == nil && left != 0 {
		return objectstore.Changed(r.file.info.Path)
	}
	return r.file.explain(ctx, account, err)
}
