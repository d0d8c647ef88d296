package group

import (
	"cmp"
	"math/bits"
	"slices"

	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/vector"
)

const (
	// maxKeySlack is how much wider than the expected groups the first key's range may be for it to count as dense.
	maxKeySlack                  = 16
	minPartitions, maxPartitions = 16, 512
)

// partitioning assigns groups to partitions by their keys.
type partitioning struct {
	count int
	// byRange says to use the first key's distance from least, shifted right.
	byRange bool
	least   int64
	shift   int
}

func newPartitioning(g *Group, workers int) *partitioning {
	wanted := min(max(int(min(g.Groups, 1e12))/(cachedGroups/2), 4*workers, minPartitions), maxPartitions)
	p := &partitioning{count: 1 << bits.Len(uint(wanted-1))}
	if width := g.FirstKey.Width(); !g.FirstKey.IsEmpty() && width >= 64*uint64(p.count) && float64(width) <= maxKeySlack*g.Groups {
		p.byRange, p.least, p.shift = true, g.FirstKey.Min, bits.Len64(width)-bits.Len(uint(p.count-1))
	}
	return p
}

// run is saved groups, ordered by partition.
type run struct {
	groups *vector.Table
	// starts has the first row of each partition, and then the end.
	starts []uint32
}

// local is one worker's table, and the runs that it has written out.
type local struct {
	*table
	*partitioning
	runs []run

	hasher       vector.Hasher
	homes, order []uint32
	arranged     *vector.Batch
}

// flush moves the table's groups into runs.
func (l *local) flush(w *exec.Worker) error {
	for from := 0; from < l.groups(); from += 2 * cachedGroups {
		saved, err := l.save(from, min(from+2*cachedGroups, l.groups()))
		if err != nil {
			return err
		}
		r := run{vector.NewTable(l.stateTypes(), l.account), make([]uint32, l.count+1)}
		if order := l.arrange(l.partitionsOf(saved), r.starts); order == nil {
			err = r.groups.Append(saved)
		} else {
			err = l.appendInOrder(r.groups, saved, order)
		}
		if err != nil {
			return err
		}
		l.runs = append(l.runs, r)
		if err := w.Check(); err != nil {
			return err
		}
	}
	l.clear()
	return nil
}

func (l *local) appendInOrder(groups *vector.Table, saved *vector.Batch, order []uint32) error {
	if l.arranged == nil {
		l.arranged = groups.NewBatch()
	}
	l.arranged.Gather(saved, order)
	return groups.Append(l.arranged)
}

func (l *local) partitionsOf(saved *vector.Batch) []uint32 {
	homes, last := vector.Sized(&l.homes, saved.Rows), uint64(l.count-1)
	if !l.byRange {
		// Tables use the high bits of a hash.
		for i, hash := range l.hasher.Hash(saved.Columns[:len(l.Keys)], saved.Rows) {
			homes[i] = uint32(hash & last)
		}
		return homes
	}
	for i, key := range vector.Values[int64](saved.Columns[0]) {
		homes[i] = uint32(min(uint64(key-l.least)>>(l.shift&63), last))
	}
	for i, null := range saved.Columns[0].Nulls() {
		if null {
			homes[i] = 0
		}
	}
	return homes
}

// arrange fills starts and returns the rows in order of partition, or nil if they are so already.
func (l *local) arrange(homes, starts []uint32) []uint32 {
	sorted := true
	for i := 1; i < len(homes) && sorted; i++ {
		sorted = homes[i-1] <= homes[i]
	}
	if sorted {
		for home := range starts {
			start, _ := slices.BinarySearch(homes, uint32(home))
			starts[home] = uint32(start)
		}
		return nil
	}
	var ends [maxPartitions]uint32
	for _, home := range homes {
		ends[home%maxPartitions]++
	}
	for home := range l.count {
		starts[home+1], ends[home] = starts[home]+ends[home], starts[home]
	}
	order := vector.Sized(&l.order, len(homes))
	for row, home := range homes {
		order[ends[home%maxPartitions]] = uint32(row)
		ends[home%maxPartitions]++
	}
	return order
}

func (g *Group) mergePartitions(q *exec.Query, locals []*local, p *partitioning, account *memory.Account, out exec.Sink) error {
	if err := q.Parallel(len(locals), func(w *exec.Worker, i int) error { return locals[i].flush(w) }); err != nil {
		return err
	}
	var runs []run
	rows := 0
	for _, l := range locals {
		runs = append(runs, l.runs...)
	}
	for _, r := range runs {
		rows += r.groups.Rows
	}
	type merger struct {
		*table
		piece *vector.Batch
	}
	mergers := exec.NewLocal(q, func() *merger {
		return &merger{newTable(g, min(2*rows/p.count, maxLocalGroups), account), vector.NewBatch(g.stateTypes())}
	})
	return q.Parallel(p.count, func(w *exec.Worker, partition int) error {
		m := mergers.Of(w)
		defer m.clear()
		for _, r := range runs {
			end := int(r.starts[partition+1])
			for from := int(r.starts[partition]); from < end; from += vector.DefaultSize {
				r.groups.Slice(m.piece, from, min(from+vector.DefaultSize, end))
				if p.byRange {
					m.piece.Columns[0].TightenBounds()
				}
				if err := cmp.Or(m.merge(m.piece), w.Check()); err != nil {
					return err
				}
			}
		}
		return m.emit(q, w, out)
	})
}
