package memory

import (
	"time"

	"golang.org/x/sys/unix"
)

// The page heap gives idle pages back to the system when it is over its ceiling, when
// they have not been needed for a period, and when it closes.
const (
	// idlePeriod is about how long freed pages are kept for the next query.
	idlePeriod = time.Minute
	// The headroom is one part in headroomShare of the limit, and at most maxHeadroom.
	headroomShare = 16
	maxHeadroom   = 64 << 20
)

// headroom returns how much freed memory may wait for reuse even when the limit is
// reached. With none, an engine at its limit would fault in every buffer anew.
func headroom(limit int64) int64 { return min(limit/headroomShare, maxHeadroom) }

// roomForIdle returns what is left of the limit for idle pages. The lock is held.
func (h *pageHeap) roomForIdle() int64 {
	return h.limit - max(h.reserved.Load(), int64(h.usedBytes)+h.goHeapBytes)
}

// bytesOverCeiling returns how much of what is idle must go. The lock is held.
func (h *pageHeap) bytesOverCeiling() int {
	return h.free.idle.bytes - int(max(h.roomForIdle(), headroom(h.limit)))
}

// takeIdle takes the given bytes of idle pages, for discard. The lock is held. They come from the ends
// of the largest runs: buffers are cut from the starts, and few large pieces keep huge pages whole.
func (h *pageHeap) takeIdle(bytes int) (runs []*run) {
	for bytes > 0 && h.free.idle.bytes > 0 {
		r := h.free.takeBack(h.free.idle.largest(), wholePages(bytes))
		runs = append(runs, r)
		bytes -= r.size()
		h.transitBytes += r.size()
	}
	h.leastIdleBytes = min(h.leastIdleBytes, h.free.idle.bytes)
	return runs
}

// discard gives the system the memory of runs that are in transit. The lock is not held.
func (h *pageHeap) discard(runs []*run) {
	for _, r := range runs {
		discardPages(r.pages)
		h.endTransit(r, fresh)
	}
}

func (h *pageHeap) endTransit(r *run, state runState) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.transitBytes -= r.size()
	h.free.add(r, state)
}

// leaveToGo keeps part of the limit free for Go's heap.
func (h *pageHeap) leaveToGo(bytes int64) {
	h.mu.Lock()
	h.goHeapBytes = bytes
	surplus := h.takeIdle(h.bytesOverCeiling())
	h.mu.Unlock()
	h.discard(surplus)
}

// trim gives back some idle pages, also those of the headroom.
func (h *pageHeap) trim(bytes int64) {
	h.merge(h.caches.drain())
	h.mu.Lock()
	surplus := h.takeIdle(int(bytes))
	h.mu.Unlock()
	h.discard(surplus)
}

// scheduleDecay starts a period, unless one is running. The lock is held.
func (h *pageHeap) scheduleDecay() {
	if h.decayTimer == nil {
		h.leastIdleBytes = h.free.idle.bytes
		h.decayTimer = time.AfterFunc(idlePeriod, h.decay)
	}
}

// stopDecay ends the period. The lock is held.
func (h *pageHeap) stopDecay() {
	if h.decayTimer != nil {
		h.decayTimer.Stop()
		h.decayTimer = nil
	}
}

// decay gives back as many pages as were idle all through the period, but for the spare ones.
func (h *pageHeap) decay() {
	h.merge(h.caches.drain())
	h.mu.Lock()
	unneeded := h.takeIdle(min(h.leastIdleBytes, h.free.idle.bytes-h.spare.bytes))
	h.stopDecay()
	if h.usedBytes > 0 || h.free.idle.bytes > h.spare.bytes {
		h.scheduleDecay()
	}
	h.mu.Unlock()
	h.discard(unneeded)
}

// releaseAll gives back every idle page, and the address space too if no buffer is left in it.
func (h *pageHeap) releaseAll() {
	h.merge(h.caches.drain())
	h.mu.Lock()
	h.stopDecay()
	h.spare.bytes, h.spare.isBusy = 0, nil
	var regions [][]byte
	if h.usedBytes == 0 && h.transitBytes == 0 {
		regions = h.regions
		h.regions, h.free = nil, freeRuns{}
	}
	unneeded := h.takeIdle(h.free.idle.bytes)
	h.mu.Unlock()
	h.discard(unneeded)
	for _, region := range regions {
		_ = unix.Munmap(region) // fails only for what is not a mapping
	}
}
