package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"chevron/engine"
)

const (
	// runtimeBytes is what Go may use beyond a thirtieth over the memory limit: its own structures, stacks and gRPC's buffers.
	runtimeBytes = 32 << 20
	// maxHeadroom is how much garbage may gather on a small heap between collections.
	maxHeadroom = 128 << 20
	// minHeap is the heap that Go assumes at the least when it applies the percentage.
	minHeap = 4 << 20
)

func defaultMemoryLimit() int64 {
	machine, err := memlimit.FromSystem()
	if err != nil {
		return engine.DefaultMemoryLimit
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		machine = min(machine, container)
	}
	return int64(machine / 10 * 7)
}

// tuneCollector leaves alone whatever GOMEMLIMIT or GOGC sets.
func tuneCollector(limit int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit + limit/30 + runtimeBytes)
	}
	if os.Getenv("GOGC") == "" {
		keepHeadroom(uint64(min(maxHeadroom, limit/4)))
	}
}

// keepHeadroom puts the next collection at least headroom past the live heap, now and after each collection.
// With Go's fixed percentage a small heap is collected many times in one query, and each time the buffer pools are emptied.
func keepHeadroom(headroom uint64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(100, 100*headroom/max(live[0].Value.Uint64(), minHeap))))
	runtime.AddCleanup(new(*byte), keepHeadroom, headroom)
}
