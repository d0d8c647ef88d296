package filewriter

import (
	"cmp"
	"context"
	"slices"

	"chevron/fault"
	"chevron/objectstore"
	"chevron/types"
	"chevron/vector"
	"chevron/vector/keytable"
)

const (
	// Rows may wait for their groups to fill in this part of the memory limit, and uploads may take as much.
	waitingShare = 8
	// maxWaitingBytes holds where there is no limit.
	maxWaitingBytes = 4 << 30
	// maxOpenFiles leaves most of the usual 1,024 descriptors to others.
	maxOpenFiles = 100
	// A shorter run is copied to the end of the one before, so that a group is not encoded a few rows at a time.
	minKeptRows = 4 * vector.DefaultSize
	// partitionBytesPerColumn is about what an empty store takes, and later a column's metrics.
	partitionBytesPerColumn = 512
)

// partitions deals runs out by their keys, and cuts groups. It gets the runs in order, one at a time.
type partitions struct {
	writer *Writer
	// keys numbers the partitions. It is nil if all rows are of one.
	keys *keytable.Table
	all  []*partition
	// open has those whose last group leaves a file open, from the one that has been idle longest.
	open    []*partition
	maxOpen int
	// waiting is the size of the rows that are in no group yet.
	waiting, maxWaiting int64

	// Buffers.
	batch         *vector.Batch
	numbers, rows []uint32
}

// partition is the rows of one key.
type partition struct {
	key []types.Value

	// pieces has the rows that wait for their group to fill. tail, unless nil, is the run of the last, and may grow.
	pieces []piece
	tail   *run
	rows   int
	bytes  int64
	// appended is closed when the latest group is in its file.
	appended chan struct{}

	// These belong to the group that is being appended.
	file  *openFile
	files []File
}

func (ps *partitions) init(w *Writer) {
	*ps = partitions{writer: w, maxOpen: maxOpenFiles, maxWaiting: maxWaitingBytes}
	if budget := w.account.Budget(); budget != nil {
		ps.maxWaiting = min(ps.maxWaiting, budget.Limit()/waitingShare)
	}
	if w.objects != nil && w.objects.Remote() {
		ps.maxOpen = min(ps.maxOpen, int(ps.maxWaiting/objectstore.RemoteUploadBytes)+1)
	}
	ps.batch = w.newRun(nil).NewBatch().ChargeTo(w.account)
	if len(w.options.Keys) > 0 {
		ps.keys = keytable.New(w.options.Keys, 0, w.account)
	} else {
		ps.all = []*partition{{}}
	}
}

// accept takes the next run.
func (ps *partitions) accept(ctx context.Context, r *run) (err error) {
	defer fault.Catch(&err)
	defer ps.writer.release(r)
	switch {
	case r.Rows == 0:
	case ps.keys != nil:
		err = ps.deal(ctx, r)
	case r.Rows < minKeptRows:
		err = ps.copyRows(ps.all[0], r, vector.Sequence(r.Rows))
	default:
		ps.keep(ps.all[0], r)
	}
	if ps.waiting > ps.maxWaiting {
		ps.cutLargest()
	}
	return err
}

// keep adds a whole run to a partition without copying it.
func (ps *partitions) keep(p *partition, r *run) {
	p.tail = nil
	for from := 0; from < r.Rows; {
		n := min(r.Rows-from, ps.writer.groupRows-p.rows)
		r.users.Add(1)
		p.pieces = append(p.pieces, piece{r, from, from + n})
		ps.count(p, r, n)
		from += n
	}
}

// copyRows adds some rows of a run to a partition's tail.
func (ps *partitions) copyRows(p *partition, r *run, rows []uint32) error {
	columns := vector.Table{Columns: r.Columns[:len(ps.batch.Columns)]}
	for len(rows) > 0 {
		if p.tail == nil {
			p.tail = ps.writer.newRun(nil)
			p.pieces = append(p.pieces, piece{run: p.tail})
		}
		n := min(len(rows), vector.DefaultSize, ps.writer.groupRows-p.rows)
		columns.Gather(ps.batch, rows[:n])
		if err := p.tail.Append(ps.batch); err != nil {
			return err
		}
		p.pieces[len(p.pieces)-1].to += n
		ps.count(p, r, n)
		rows = rows[n:]
	}
	return nil
}

// count notes that a partition has got n rows of a run, and cuts its group if that is full.
func (ps *partitions) count(p *partition, r *run, n int) {
	bytes := r.bytes * int64(n) / int64(r.Rows)
	p.rows += n
	p.bytes += bytes
	ps.waiting += bytes
	if p.rows == ps.writer.groupRows || p.bytes >= ps.writer.groupBytes {
		ps.cut(p)
	}
}

// deal adds each row of a run to the partition of its key.
func (ps *partitions) deal(ctx context.Context, r *run) error {
	numbers, err := ps.numberRows(r)
	if err != nil {
		return err
	}
	// This is a counting sort of the rows by their partitions.
	starts := make([]int, len(ps.all)+1)
	for _, number := range numbers {
		starts[number]++
	}
	for i := range ps.all {
		starts[i+1] += starts[i]
	}
	rows := sized(ps.writer.account, &ps.rows, r.Rows)
	for row, number := range slices.Backward(numbers) {
		starts[number]--
		rows[starts[number]] = uint32(row)
	}
	for i, p := range ps.all {
		if err := cmp.Or(context.Cause(ctx), ps.copyRows(p, r, rows[starts[i]:starts[i+1]])); err != nil {
			return err
		}
	}
	return nil
}

// numberRows returns the partition of each row of a run, and makes those that are new.
func (ps *partitions) numberRows(r *run) ([]uint32, error) {
	account := ps.writer.account
	keys := vector.Table{Columns: r.Columns[len(ps.batch.Columns):]}
	batch, numbers := keys.NewBatch(), sized(account, &ps.numbers, r.Rows)
	for from := 0; from < r.Rows; from += batch.Rows {
		keys.Slice(batch, from, min(from+vector.DefaultSize, r.Rows))
		found, err := ps.keys.Insert(batch.Columns, batch.Rows)
		if err == nil {
			err = account.Reserve(int64(len(ps.keys.News()) * len(r.Columns) * partitionBytesPerColumn))
		}
		if err != nil {
			return nil, err
		}
		copy(numbers[from:], found)
		for _, row := range ps.keys.News() {
			p := new(partition)
			for _, column := range batch.Columns {
				p.key = append(p.key, column.Value(int(row)))
			}
			ps.all = append(ps.all, p)
		}
	}
	return numbers, nil
}

// cutLargest cuts groups that are not full, until half the room for waiting rows is free.
func (ps *partitions) cutLargest() {
	largerFirst := func(a, b *partition) int { return cmp.Compare(b.bytes, a.bytes) }
	for _, p := range slices.SortedStableFunc(slices.Values(ps.all), largerFirst) {
		if ps.waiting <= ps.maxWaiting/2 {
			return
		}
		ps.cut(p)
	}
}

// cut makes a group of a partition's waiting rows, after which its file stays open.
func (ps *partitions) cut(p *partition) {
	ps.open = slices.DeleteFunc(ps.open, func(other *partition) bool { return other == p })
	if len(ps.open) == ps.maxOpen {
		ps.enqueue(ps.open[0], true)
		ps.open = slices.Delete(ps.open, 0, 1)
	}
	ps.open = append(ps.open, p)
	ps.enqueue(p, false)
}

// end makes the last group of each partition.
func (ps *partitions) end() {
	for _, p := range ps.all {
		ps.enqueue(p, true)
	}
}

func (ps *partitions) enqueue(p *partition, endsFile bool) {
	g := &group{
		partition: p, pieces: p.pieces, rows: p.rows, endsFile: endsFile,
		previous: p.appended, appended: make(chan struct{}),
	}
	ps.waiting -= p.bytes
	p.pieces, p.tail = nil, nil
	p.rows, p.bytes = 0, 0
	p.appended = g.appended
	ps.writer.mu.Lock()
	defer ps.writer.mu.Unlock()
	ps.writer.queue = append(ps.writer.queue, g)
}
