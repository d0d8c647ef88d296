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
// It is called far more often, so it looks only every few megabytes, acts only if Go's heap is large, and then pauses.
func (b *Budget) makeRoomForPages(bytes int64) {
	const (
		stepBytes  = 4 << 20
		minGoShare = 8
		// A pause of ten times the collection keeps its cost under a tenth, even if it finds no garbage.
		pauseFactor, maxPause = 10, time.Second
	)
	taken := b.takenPageBytes.Add(bytes)
	isSameStep := taken/stepBytes == (taken-bytes)/stepBytes
	if isSameStep || !b.isTuned.Load() || time.Now().UnixNano() < b.collectsAfter.Load() {
		return
	}
	resident := residentGoBytes()
	used, _ := b.HeapBytes()
	if resident < b.limit/minGoShare || resident+used+bytes <= b.limit+headroom(b.limit) {
		return
	}
	start := time.Now()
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
