package memory

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Budget is a number of bytes shared by accounts, with the memory that their buffers come from.
type Budget struct {
	limit int64
	// used is allocated apart, so that the page heap can read it without keeping the budget alive.
	used *atomic.Int64
	// root is the parent of the accounts that [Budget.Open] returns. It only lists them, and counts nothing.
	root Account

	// permitted is the sum of what accounts have been told that they may grow to.
	permitted  atomic.Int64
	permitting sharedLock

	reclaiming sharedLock
	reclaimers []func(bytes int64)

	// isTuned says that [Budget.TuneCollector] has been called.
	isTuned atomic.Bool
	// collectsAfter is the Unix time, in nanoseconds, until which [Budget.collectUnlessPausing] pauses.
	collectsAfter atomic.Int64
	// takenPageBytes is the size of all buffers that were ever taken from the page heap.
	takenPageBytes atomic.Int64

	// allocator is made at its first use, because most short-lived budgets only reserve.
	allocator func() *allocator
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget {
	b := &Budget{limit: limit, used: new(atomic.Int64)}
	b.allocator = sync.OnceValue(func() *allocator {
		made := newAllocator(limit, b.used)
		runtime.AddCleanup(b, (*allocator).close, made)
		return made
	})
	return b
}

// Limit returns the size of the budget.
func (b *Budget) Limit() int64 { return b.limit }

// Used returns the bytes now reserved: the sum of [Account.Used] over the accounts that [Budget.Open] returned.
func (b *Budget) Used() int64 { return b.used.Load() }

// HeapBytes returns the size of the page heap's buffers that are in use, and of the freed ones that it keeps.
func (b *Budget) HeapBytes() (used, idle int64) { return b.allocator().heapBytes() }

// Close gives the page heap back to the system. Buffers that are still in use stay valid, and follow when freed.
func (b *Budget) Close() { b.allocator().close() }

// OnPressure registers a cache's way to give memory back. reclaim is asked to
// release at least the given bytes before a reservation is refused. It runs
// inside [Account.Reserve], so its owner reserves with [Account.TryReserve].
func (b *Budget) OnPressure(reclaim func(bytes int64)) {
	b.reclaiming.Lock()
	defer b.reclaiming.Unlock()
	b.reclaimers = append(b.reclaimers, reclaim)
}

// grant reserves what a request needs, with its extra bytes only if they are free.
func (b *Budget) grant(asker *Account, r request) (granted int64, ok bool) {
	if r.extra > 0 && r.need <= b.limit && b.take(r.need+r.extra) {
		return r.need + r.extra, true
	}
	if b.take(r.need) {
		return r.need, true
	}
	if !r.mayReclaim {
		return r.need, false
	}
	return r.need, b.takeReclaiming(r.need) || !r.sparesStatements && b.takePreempting(asker, r)
}

func (b *Budget) take(bytes int64) bool { return b.takeWithin(b.limit, bytes) }

func (b *Budget) takeWithin(limit, bytes int64) bool {
	for {
		used := b.used.Load()
		if bytes > limit-used {
			return false
		}
		if b.used.CompareAndSwap(used, used+bytes) {
			return true
		}
	}
}

// takeReclaiming makes room at the expense of caches, and then of the accounts' credit.
func (b *Budget) takeReclaiming(bytes int64) bool {
	if bytes > b.limit {
		return false
	}
	b.reclaiming.Lock()
	defer b.reclaiming.Unlock()
	for _, reclaim := range b.reclaimers {
		if b.takeFrom(reclaim, bytes) {
			return true
		}
	}
	return b.takeFrom(func(int64) { b.root.recallCredit() }, bytes)
}

// takeFrom calls reclaim for as long as that releases anything, because others reserve meanwhile.
func (b *Budget) takeFrom(reclaim func(bytes int64), bytes int64) bool {
	for {
		before := b.Used()
		reclaim(before + bytes - b.limit)
		released := b.Used() < before
		if b.take(bytes) {
			return true
		}
		if !released {
			return false
		}
	}
}
