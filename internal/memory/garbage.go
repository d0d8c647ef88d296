package memory

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// MakeRoom is called before bytes that have been reserved are allocated in Go's heap. If the process would then hold
// more than the limit, it first gives garbage and idle pages back to the system. The collector would not in time:
// it sets its pace by the heap of a statement that may have ended, and keeps what it frees for minutes.
//
// It does nothing unless [Budget.TuneCollector] has been called, which says that the limit is for the whole process.
func (a *Account) MakeRoom(bytes int64) {
	const minBytes = 1 << 20 // the collector keeps up with smaller allocations
	if a == nil || bytes < minBytes || !a.budget.isTuned.Load() {
		return
	}
	a.budget.makeRoom(bytes, debug.FreeOSMemory)
}

// makeRoomForPages is [Account.MakeRoom] for a buffer of the page heap, which brings no collection any nearer.
// It is called far more often, so it looks only every few megabytes, and acts only if Go's heap is large.
func (b *Budget) makeRoomForPages(bytes int64) {
	const stepBytes, minGoShare = 4 << 20, 16
	taken := b.takenPageBytes.Add(bytes)
	isSameStep := taken/stepBytes == (taken-bytes)/stepBytes
	if !isSameStep && b.isTuned.Load() && residentGoBytes() >= b.limit/minGoShare {
		b.makeRoom(bytes, b.collectUnlessPausing)
	}
}

// makeRoom gives idle pages back for some more bytes, after a collection if they are too few.
func (b *Budget) makeRoom(bytes int64, collect func()) {
	excess, idle := b.excessWith(bytes)
	if excess > idle {
		collect()
		excess, _ = b.excessWith(bytes)
	}
	if excess > 0 {
		b.allocator().heap.trim(excess)
	}
}

// excessWith returns by how much some more bytes would take the process past the limit and its headroom, and how much
// of that is idle pages.
func (b *Budget) excessWith(bytes int64) (excess, idle int64) {
	used, idle := b.HeapBytes()
	return residentGoBytes() + used + idle + bytes - b.limit - headroom(b.limit), idle
}

// collectUnlessPausing gives Go's garbage back to the system, and then pauses until there is much more.
func (b *Budget) collectUnlessPausing() {
	// A pause of ten times the collection keeps its cost under a tenth, even if it finds no garbage.
	const pauseFactor, maxPause = 10, time.Second
	start := time.Now()
	// What Go holds far beyond all reservations is garbage for certain, such as that of a statement which has ended.
	const sureGarbageShare = 4
	used, _ := b.HeapBytes()
	hasGarbage := residentGoBytes()+used-b.Used() > b.limit/sureGarbageShare
	if start.UnixNano() < b.collectsAfter.Load() && !hasGarbage {
		return
	}
	b.collectsAfter.Store(start.Add(maxPause).UnixNano())
	debug.FreeOSMemory()
	b.collectsAfter.Store(start.Add(min(pauseFactor*time.Since(start), maxPause)).UnixNano())
}

// residentGoBytes returns the memory that Go has taken from the system and not given back.
func residentGoBytes() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
