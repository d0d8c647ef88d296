// Package admission decides how many queries run at once, and which of those that wait goes next.
package admission

import (
	"context"
	"slices"
	"sync"

	"chevron/fault"
	"chevron/internal/memory"
)

// QueryWorkers returns how many workers one query may use. Each has scan buffers of its own, of some 20 MB for a wide
// table, so a small limit on many cores gives each query fewer, and lets more queries share the cores.
func QueryWorkers(limit int64, workers int) int {
	// With fewer than two, reading and sending would not overlap.
	const limitPerWorker, least = 128 << 20, 2
	return int(min(int64(workers), max(limit/limitPerWorker, least)))
}

// SlotsWithin is how many queries fit in the memory limit. Operators that can spill are permitted most of it,
// and the rest must hold what each running query needs even when it spills.
func SlotsWithin(limit int64, workers int) int {
	const (
		// workerBytes is a worker's scan buffers, and its results that wait for earlier ones.
		workerBytes = 40 << 20
		// leastPermitsShare allows for four operators that each take the permit which is never refused.
		leastPermitsShare = 256 / 4
		// With fewer, one endless query would stop all the long ones.
		least = 2
	)
	available := memory.Unpermitted(limit)
	perQuery := int64(QueryWorkers(limit, workers))*workerBytes + limit/leastPermitsShare
	return max(int(available/perQuery), least)
}

// Controller bounds the plans that run at once, and has the others wait.
//
// A free slot goes to the oldest waiter among the users who hold the fewest.
// A query whose client has stopped reading lends its slot, as long as such
// queries together hold little memory. It takes the slot back without
// waiting, and nobody is let in until the excess is gone.
// If all slots are blocked by queries that hold too much to lend them, one query of another user runs beside those.
type Controller struct {
	slots, maxQueued int
	maxLentBytes     int64
	slotBytes        int64

	mu        sync.Mutex
	taken     int
	blocked   int
	takenBy   map[string]int
	queue     []*Slot
	lentBytes int64
}

// Slot is one query's right to run. The controller's lock guards it.
type Slot struct {
	user    string
	granted chan struct{}
	held    bool
	// isBlocked says that the query is idle, and could not lend its slot.
	isBlocked bool
	// lentBytes is the memory that the query had when it lent its slot.
	lentBytes int64
}

// New returns a controller of so many slots, for an engine with a memory limit.
func New(slots, maxQueued int, memoryLimit int64) *Controller {
	// Stalled queries may together hold a quarter of the memory, which leaves those that run in their stead enough.
	const lentShare = 4
	return &Controller{
		slots:        slots,
		maxQueued:    maxQueued,
		maxLentBytes: memoryLimit / lentShare,
		slotBytes:    memory.Unpermitted(memoryLimit) / int64(slots),
		takenBy:      map[string]int{},
	}
}

// SlotBytes returns each slot's part of the memory that no permit covers.
func (c *Controller) SlotBytes() int64 { return c.slotBytes }

// TryEnter returns a slot if one is free, and otherwise nil.
func (c *Controller) TryEnter(user string) *Slot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taken >= c.slots {
		return nil
	}
	slot := &Slot{user: user}
	c.take(slot)
	return slot
}

// Enter waits for a slot.
func (c *Controller) Enter(ctx context.Context, user string) (*Slot, error) {
	slot := &Slot{user: user, granted: make(chan struct{})}
	if err := c.enqueue(slot); err != nil {
		return nil, err
	}
	select {
	case <-slot.granted:
		return slot, nil
	case <-ctx.Done():
		c.Leave(slot)
		return nil, context.Cause(ctx)
	}
}

func (c *Controller) enqueue(slot *Slot) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) >= c.maxQueued {
		return fault.New(fault.Exhausted,
			"the server is busy: the limit of %d queries are waiting to run; "+
				"try again later, or raise --max-queued", c.maxQueued)
	}
	c.queue = append(c.queue, slot)
	c.grant()
	return nil
}

// Leave gives up a slot, or the wait for one.
func (c *Controller) Leave(slot *Slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lentBytes -= slot.lentBytes
	c.setBlocked(slot, false)
	if slot.held {
		c.release(slot)
	} else if at := slices.Index(c.queue, slot); at >= 0 {
		c.queue = slices.Delete(c.queue, at, at+1)
	}
}

// Lend lets another query run in the slot of one that is idle, and reports false if that holds too much.
// The slot's memory goes to the other query, so what the idle one holds has to fit among the permits.
func (c *Controller) Lend(slot *Slot, held *memory.Account) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	bytes := held.Used()
	fits := c.lentBytes+bytes <= c.maxLentBytes && held.Cover()
	c.setBlocked(slot, !fits)
	if !fits {
		c.grant()
		return false
	}
	c.lentBytes += bytes
	slot.lentBytes = bytes
	c.release(slot)
	return true
}

// Reclaim undoes [Controller.Lend].
func (c *Controller) Reclaim(slot *Slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setBlocked(slot, false)
	if !slot.held {
		c.lentBytes -= slot.lentBytes
		slot.lentBytes = 0
		c.take(slot)
	}
}

func (c *Controller) setBlocked(slot *Slot, isBlocked bool) {
	if slot.isBlocked {
		c.blocked--
	}
	slot.isBlocked = isBlocked
	if slot.isBlocked {
		c.blocked++
	}
}

func (c *Controller) take(slot *Slot) {
	slot.held = true
	c.taken++
	c.takenBy[slot.user]++
}

func (c *Controller) release(slot *Slot) {
	slot.held = false
	c.taken--
	c.takenBy[slot.user]--
	if c.takenBy[slot.user] == 0 {
		delete(c.takenBy, slot.user)
	}
	c.grant()
}

func (c *Controller) grant() {
	for len(c.queue) > 0 && (c.taken < c.slots || c.taken == c.slots && c.blocked == c.slots) {
		next := slices.MinFunc(c.queue, func(a, b *Slot) int { return c.takenBy[a.user] - c.takenBy[b.user] })
		if c.taken == c.slots && c.takenBy[next.user] > 0 {
			return
		}
		at := slices.Index(c.queue, next)
		c.queue = slices.Delete(c.queue, at, at+1)
		c.take(next)
		close(next.granted)
	}
}
