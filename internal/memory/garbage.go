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
	b := a.budget
	used, idle := b.HeapBytes()
	if residentGoBytes()+used+idle+bytes <= b.limit+headroom(b.limit) {
		return
	}
	debug.FreeOSMemory()
	b.allocator().heap.leaveToGo(residentGoBytes() + bytes)
}

// makeRoomForPages is [Account.MakeRoom] for a buffer of the page heap, which brings no collection any nearer.
// It is called far more often, so it looks only every few megabytes, and acts only if Go's heap is large.
func (b *Budget) makeRoomForPages(bytes int64) {
	const stepBytes, minGoShare = 4 << 20, 16
	taken := b.takenPageBytes.Add(bytes)
	isSameStep := taken/stepBytes == (taken-bytes)/stepBytes
	if isSameStep || !b.isTuned.Load() {
		return
	}
	resident := residentGoBytes()
	used, idle := b.HeapBytes()
	excess := resident + used + idle + bytes - b.limit - headroom(b.limit)
	if resident < b.limit/minGoShare || excess <= 0 {
		return
	}
	if excess > idle {
		b.collectUnlessPausing()
	}
	b.allocator().heap.leaveToGo(residentGoBytes() - headroom(b.limit))
}

// collectUnlessPausing gives Go's garbage back to the system, and then pauses.
func (b *Budget) collectUnlessPausing() {
	// A pause of ten times the collection keeps its cost under a tenth, even if it finds no garbage.
	const pauseFactor, maxPause = 10, time.Second
	start := time.Now()
	if start.UnixNano() < b.collectsAfter.Load() {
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
