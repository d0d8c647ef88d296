package exec

import (
	"sync"
	"sync/atomic"

	"chevron/internal/memory"
	"chevron/vector"
)

const (
	// minPackedBytes is the size from which the columns of a table outgrow the processor's last cache.
	minPackedBytes = 24 << 20
	// minArraysReplaced is how many cache misses for a row it takes to repay a copy that has one.
	minArraysReplaced = 3
	// A table is packed once one row in packedAfterShare has been gathered from scattered places. Those have then
	// cost about a third of what packing does, and a reader that has come so far seldom stops.
	packedAfterShare = 16
	// nearRows is how many words a cache line and the next one hold, which the processor loads together.
	nearRows = 16
	// packedChunkBytes keeps the rows that are being packed in a core's own cache, while each column passes over them.
	packedChunkBytes = 32 << 10
)

// Packer makes a [vector.Packed] copy of a large table once that has been read at random for a while.
// The workers that read it share the packing, and none waits for another.
type Packer struct {
	table   *vector.Table
	account *memory.Account
	// packed is nil if packing could not pay.
	packed *vector.Packed
	chunks Chunks

	// scatteredRows counts those that were gathered far from the one before them.
	scatteredRows atomic.Int64
	allocate      sync.Once
	isAllocated   bool
	// These count the chunks that workers have begun, and those that they have finished.
	begun, finished atomic.Int64
}

// NewPacker returns a packer whose copy lives as long as the account.
func (q *Query) NewPacker(table *vector.Table, account *memory.Account) *Packer {
	p := &Packer{table: table, account: account}
	if table.Rows == 0 || table.Bytes() < int64(q.Thresholds.Of(minPackedBytes)) {
		return p
	}
	if packed := vector.NewPacked(table); packed.ArraysReplaced() >= q.Thresholds.Of(minArraysReplaced) {
		p.packed = packed
		p.chunks = Chunks{table.Rows, q.Thresholds.Of(divideUp(packedChunkBytes, packed.RowBytes()))}
	}
	return p
}

// For returns the copy to gather some rows from, or nil if they are better taken from the table.
func (p *Packer) For(w *Worker, rows []uint32) *vector.Packed {
	if p.packed == nil || !areScattered(rows, w.query.Thresholds.Of(nearRows)) {
		return nil
	}
	if p.isComplete() {
		return p.packed
	}
	if p.scatteredRows.Add(int64(len(rows))) < int64(p.table.Rows/packedAfterShare) {
		return nil
	}
	p.allocate.Do(func() {
		// The copy only saves time, so it must not take memory that another operator may need.
		own := p.account.Open("packing rows")
		p.isAllocated = own.Permit(int64(p.packed.RowBytes()*p.table.Rows)) && p.packed.Allocate(own) == nil
	})
	for p.isAllocated && p.begun.Load() < int64(p.chunks.Count()) && w.Check() == nil {
		if chunk := int(p.begun.Add(1)) - 1; chunk < p.chunks.Count() {
			p.packed.Pack(p.chunks.Bounds(chunk))
			p.finished.Add(1)
		}
	}
	if p.isComplete() {
		return p.packed
	}
	return nil
}

func (p *Packer) isComplete() bool { return p.finished.Load() == int64(p.chunks.Count()) }

// areScattered reports whether, in a sample, most rows are further than near from the one before them.
func areScattered(rows []uint32, near int) bool {
	const samples = 16
	farRows, closeRows := 0, 0
	for i := 1; i < len(rows); i += divideUp(len(rows), samples) {
		if max(rows[i], rows[i-1])-min(rows[i], rows[i-1]) > uint32(near) {
			farRows++
		} else {
			closeRows++
		}
	}
	return farRows > closeRows
}
