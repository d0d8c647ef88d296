package memory

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// minGoHeap is the heap that Go assumes at the least when it applies its percentage.
	minGoHeap = 4 << 20
	// Garbage gets at most one part in garbageShare of what is free of the limit.
	garbageShare = 3
	// defaultGCPercent is Go's own setting.
	defaultGCPercent = 100
)

// TuneCollector divides the limit between Go's heap and the page heap, now and after each
// collection, until the budget closes. It changes a setting of the whole process.
//
// Go's fixed percentage would collect a small heap many times in one query, and let a large one double past the
// limit. So garbage gets a fixed headroom. While the limit has room it gets more: growth times the part of Go's heap
// that has pointers, which is what a collection costs. What GOGC or GOMEMLIMIT sets is left alone.
func (b *Budget) TuneCollector(growth int64) {
	heap := b.allocator().heap
	if heap.closed.Load() {
		setGCPercent(defaultGCPercent)
		setGoLimit(math.MaxInt64)
		return
	}
	b.isTuned.Store(true)
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), minGoHeap)
	scanned := int64(sample[1].Value.Uint64())
	buffers, _ := b.HeapBytes()
	least := headroom(b.limit)
	generous := min(growth*scanned, (b.limit-live-buffers)/garbageShare)
	garbage := max(generous, least, live/headroomShare)
	setGCPercent(int(100 * garbage / live))
	// Go also keeps pages that it has freed. Its own limit makes it give those back as it takes others.
	setGoLimit(max(b.limit+least-buffers, live+garbage+least+goOverheadBytes()))
	heap.leaveToGo(live + garbage - least)
	// The new object is garbage at once, so its cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), b.TuneCollector, growth)
}

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// ownGoLimit returns the limit that GOMEMLIMIT or the program had set before any budget did.
var ownGoLimit = sync.OnceValue(func() int64 { return debug.SetMemoryLimit(-1) })

func setGoLimit(bytes int64) {
	if ownGoLimit() == math.MaxInt64 {
		debug.SetMemoryLimit(bytes)
	}
}

// goOverheadBytes returns what Go holds besides objects and free pages: stacks, its own records and gaps in spans.
func goOverheadBytes() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	metrics.Read(samples)
	return max(residentGoBytes()-int64(samples[0].Value.Uint64()+samples[1].Value.Uint64()), 0)
}

// WarmGoHeap faults in the headroom that [Budget.TuneCollector] gives garbage. Go keeps those pages once they are used.
func (b *Budget) WarmGoHeap() {
	FaultIn(make([]byte, headroom(b.limit)))
	runtime.GC()
}
