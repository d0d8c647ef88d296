package exec

import (
	"slices"
	"sync/atomic"

	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

const (
	// maxSegmentBytes bounds what is read back from disk at a time.
	maxSegmentBytes = 1 << 20
	// reportedBytes is how much more memory a worker's rows may need before it tells the others.
	// Telling them of every batch would have all cores write to one word.
	reportedBytes = 256 << 10
	// maxTableBytes is the size from which a worker begins another table, so that no growth copies more than that.
	maxTableBytes = 4 << 20
)

// Collector keeps what is pushed to it, each worker's batches in tables of
// their own. If the operator would not fit in memory, it moves them all to disk.
type Collector struct {
	space     *Workspace
	columns   []types.Type
	footprint Footprint
	parts     *Local[collected]

	spilling atomic.Bool
	// need is the memory that the operator will need for the rows that workers have reported.
	need atomic.Int64
}

// collected is the rows of one worker.
type collected struct {
	// table takes the next batch, and filled has the tables before it.
	table    *vector.Table
	filled   []*vector.Table
	segments []segment
	// onDisk is how many of the segments have been spilled.
	onDisk int
	// unreported is the part of the operator's need that the collector does not know of yet.
	unreported int64
	spiller
}

// NewCollector returns a collector for an operator that will need the given memory for its rows.
func NewCollector(space *Workspace, columns []types.Type, footprint Footprint) *Collector {
	parts := NewChargedLocal(space.query, space.Account, func(own *memory.Account) *collected {
		return &collected{table: vector.NewTable(columns, own)}
	})
	return &Collector{space: space, columns: columns, footprint: footprint, parts: parts}
}

// Collect runs an operator and keeps its rows.
func Collect(space *Workspace, input Operator, columns []types.Type, footprint Footprint) (Rows, error) {
	c := NewCollector(space, columns, footprint)
	if err := space.query.Drain(input, c.Add); err != nil {
		return Rows{}, err
	}
	return c.Rows()
}

// Add is the [Sink] that fills c.
func (c *Collector) Add(w *Worker, batch *vector.Batch) error {
	p := c.parts.Of(w)
	if p.table.Bytes() >= int64(w.query.Thresholds.Of(maxTableBytes)) && !c.spilling.Load() {
		next, err := p.table.NewLike()
		if err != nil {
			return err
		}
		p.filled = append(p.filled, p.table)
		p.table = next
	}
	// Text that leaves its dictionary grows all at once, so the rows go to disk first if there is no room for that.
	growth := c.footprint.of(0, p.growthByDecoding(batch))
	if growth > 0 {
		defer c.need.Add(-growth)
		if !c.space.Fits(c.need.Add(growth)) {
			c.spilling.Store(true)
		}
	}
	if !p.continuesSegment(w) || growth > 0 && c.spilling.Load() {
		if c.spilling.Load() {
			if err := p.moveToDisk(c.space); err != nil {
				return err
			}
		}
		p.segments = append(p.segments, segment{sequence: w.Sequence(), table: p.table, from: p.table.Rows})
	}
	before := p.table.Bytes()
	if err := p.table.Append(batch); err != nil {
		return err
	}
	// This includes any growth by decoding, so it may be more than the batch.
	added := max(p.table.Bytes()-before, 0)
	last := &p.segments[len(p.segments)-1]
	last.rows += batch.Rows
	last.bytes += added

	p.unreported += c.footprint.of(batch.Rows, added)
	if p.unreported >= reportedBytes || w.query.OperatorMemory > 0 {
		c.report(p)
	}
	return nil
}

func (p *collected) growthByDecoding(batch *vector.Batch) (bytes int64) {
	for i, column := range p.table.Columns {
		bytes += column.GrowthByDecoding(batch.Columns[i])
	}
	return bytes
}

// continuesSegment reports whether the worker's next batch belongs in its last segment.
func (p *collected) continuesSegment(w *Worker) bool {
	if len(p.segments) == 0 {
		return false
	}
	last := &p.segments[len(p.segments)-1]
	hasRoom := last.rows < w.query.maxMorselRows() && last.bytes < maxSegmentBytes
	return last.table == p.table && last.sequence == w.Sequence() && hasRoom
}

// report adds a worker's need to the operator's, and starts spilling if that no longer fits.
func (c *Collector) report(p *collected) {
	if !c.spilling.Load() && !c.space.Fits(c.need.Add(p.unreported)) {
		c.spilling.Store(true)
	}
	p.unreported = 0
}

func (p *collected) tables() []*vector.Table { return append(slices.Clip(p.filled), p.table) }

func (p *collected) moveToDisk(space *Workspace) error {
	// Text is spelled out on disk, so a segment of dictionary codes may have to be cut to stay small.
	rowBytes := int64(1)
	for _, table := range p.tables() {
		rowBytes = max(rowBytes, table.DecodedBytes()/int64(max(table.Rows, 1)))
	}
	rows := int(max(2*maxSegmentBytes/rowBytes, 1))
	onDisk, err := p.spill(space, cutSegments(p.segments[p.onDisk:], rows))
	p.segments = append(p.segments[:p.onDisk], onDisk...)
	p.onDisk = len(p.segments)
	for _, table := range p.tables() {
		table.Free()
	}
	p.filled = nil
	return err
}

// growthByDecoding returns how much larger the rows of some tables become as one. Text that they hold as codes of
// different dictionaries must then be spelled out.
func growthByDecoding(tables []*vector.Table) (bytes int64) {
	if len(tables) < 2 {
		return 0
	}
	for column, first := range tables[0].Columns {
		differs := func(t *vector.Table) bool { return !first.SameDictionaries(t.Columns[column]) }
		if !slices.ContainsFunc(tables[1:], differs) {
			continue
		}
		for _, t := range tables {
			bytes += max(t.Columns[column].DecodedBytes()-t.Columns[column].Bytes(), 0)
		}
	}
	return bytes
}

// Rows ends the collecting. The rows are all in memory or all on disk.
func (c *Collector) Rows() (Rows, error) {
	parts := c.parts.All()
	var tables []*vector.Table
	for _, p := range parts {
		tables = append(tables, p.tables()...)
	}
	c.need.Add(c.footprint.of(0, growthByDecoding(tables)))
	for _, p := range parts {
		c.report(p)
	}
	if c.spilling.Load() {
		err := c.space.query.Parallel(len(parts), func(_ *Worker, i int) error { return parts[i].moveToDisk(c.space) })
		if err != nil {
			return Rows{}, err
		}
		c.space.Settle()
	}
	var segments []segment
	for _, p := range parts {
		segments = append(segments, p.segments...)
	}
	return Rows{c.space, c.columns, sortedBySequence(segments)}, nil
}
