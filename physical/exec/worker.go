package exec

import (
	"context"
	"errors"
	"runtime/debug"
	"sync/atomic"
	"time"

	"chevron/fault"
)

// timeSlice is how long a worker keeps its slot within a morsel while others wait. It is short beside a network
// round trip, and long beside the switch.
const timeSlice = 2 * time.Millisecond

// Worker runs the morsels of a query, one at a time.
type Worker struct {
	query  *Query
	index  int
	job    *job
	morsel int
	lease  lease
	// isStarted says that a goroutine acts as the worker, or is about to. It is not used for the driver.
	isStarted atomic.Bool
	// turns counts the leases so far.
	turns int
	// hasTurn says that all earlier morsels of the job are known to be finished.
	hasTurn bool
	// contendedSince is when the worker first saw others wait for its slot.
	contendedSince time.Time
	flushes        []func() error

	// The time from since on belongs to profile.
	profile *Profile
	since   time.Time
	_       [64]byte // keeps workers on cache lines of their own
}

// Index returns the worker's number within its query, from 0.
func (w *Worker) Index() int { return w.index }

// Sequence returns a number that rises with the position of the current morsel among all rows pushed to a sink.
func (w *Worker) Sequence() int64 { return w.job.firstSequence + int64(w.morsel) }

// Progress returns about the share of the current pipeline's source that has been read.
func (w *Worker) Progress() float64 { return (float64(w.morsel) + 0.5) / float64(w.job.morsels) }

// AtMorselEnd has flush called once when the worker's current morsel has no more rows.
func (w *Worker) AtMorselEnd(flush func() error) { w.flushes = append(w.flushes, flush) }

// errAbandoned ends a morsel after an earlier one has failed. [Query.Parallel] never returns it.
var errAbandoned = errors.New("abandoned")

// Check returns an error if the worker should stop, and lets other queries take a turn.
// It is called for each batch between operators; a long loop with no output calls it too.
func (w *Worker) Check() error {
	if !w.job.isWanted(w.morsel) {
		return errAbandoned
	}
	select {
	case <-w.job.canceled:
		return context.Cause(w.query.Context)
	default:
	}
	if !w.query.Scheduler.isContended() {
		return nil
	}
	if w.contendedSince.IsZero() {
		w.contendedSince = time.Now()
	} else if time.Since(w.contendedSince) > timeSlice {
		w.yield()
	}
	return nil
}

// earlyTurns is how often a query's driver may pass the queue. That is enough for a lookup with a join or two.
const earlyTurns = 16

func (w *Worker) acquireSlot() {
	w.turns++
	w.lease = w.query.Scheduler.acquire(w.index == 0 && w.turns <= earlyTurns)
}

// yield gives up the worker's slot, and queues for another.
func (w *Worker) yield() { w.withoutSlot(func() {}) }

// withoutSlot runs something that may block, and lets another worker compute meanwhile.
func (w *Worker) withoutSlot(wait func()) {
	profile := w.switchTo(nil)
	w.query.Scheduler.release(w.lease)
	defer func() {
		w.acquireSlot()
		w.contendedSince = time.Time{}
		w.switchTo(profile)
	}()
	wait()
}

// Await runs something that waits for a network, and lets another worker compute meanwhile.
// The time counts as the current operator's.
func (w *Worker) Await(wait func()) {
	profile := w.profile
	w.withoutSlot(func() {
		w.switchTo(profile)
		defer w.switchTo(nil)
		wait()
	})
}

// work runs morsels of a job until none is left. The worker must hold a slot.
func (w *Worker) work(j *job) {
	for morsel, ok := j.claim(); ok; morsel, ok = j.claim() {
		w.run(j, morsel)
		if w.query.Scheduler.isContended() && j.hasMorsels() {
			w.yield()
		}
	}
}

// run runs one morsel. Its error becomes the job's.
func (w *Worker) run(j *job, morsel int) {
	w.job = j
	w.morsel = morsel
	w.hasTurn = false
	w.contendedSince = time.Time{}
	w.flushes = w.flushes[:0]
	w.switchTo(w.query.running)
	defer w.switchTo(nil)
	if err := w.runTask(); err != nil {
		j.fail(morsel, err)
	}
}

func (w *Worker) runTask() (err error) {
	defer fault.Recover(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	if err := w.Check(); err != nil {
		return err
	}
	err = w.job.task(w, w.morsel)
	// The rows that came before a sink had enough must still be passed on.
	if _, enough := errors.AsType[*Enough](err); err != nil && !enough {
		return err
	}
	for i := 0; i < len(w.flushes); i++ { //nolint:intrange // a flush may register another
		if err := w.flushes[i](); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	return w.passTurn()
}

// Enough is the error with which a sink, in its worker's turn, stops its input
// without failing the query. The operator that made it takes it back.
type Enough struct{ _ byte }

func (*Enough) Error() string { return "enough rows" }
