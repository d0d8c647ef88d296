package engine

import (
	"context"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/fault"
	"chevron/vector/arrowconv"
)

// headStart is the first run of a query, begun before anybody has asked for it. It is a run like any other, except that
// it passes on no row, and does not end, until [Query.RunAs] claims it. One that nobody claims leaves no record.
type headStart struct {
	mapping arrowconv.Mapping
	cancel  context.CancelCauseFunc
	ended   chan error

	// decided is closed once the run is claimed, which sets emit, or abandoned.
	decision sync.Once
	decided  chan struct{}
	emit     func(context.Context, arrow.RecordBatch) error
}

// claimTime is how long a run waits to be claimed once its query is handed out. It bounds the work for a client that
// cancels or never asks. One that takes longer to send its ticket would hardly notice the time that is saved.
const claimTime = 100 * time.Millisecond

var errUnclaimed = fault.New(fault.Canceled, "nobody has asked for the rows")

type runSoonKey struct{}

// RunSoon returns a context for planning a query that is to be run at once, with [Query.RunAs] and the mapping that
// mappingOf gives for [Query.Mapping]'s zone. The query may then start while planning waits for a remote store.
func RunSoon(ctx context.Context, mappingOf func(zone string) arrowconv.Mapping) context.Context {
	return context.WithValue(ctx, runSoonKey{}, mappingOf)
}

// startEarly returns nil unless the query is to run soon and a core is idle. ctx is that of its planning.
func (q *Query) startEarly(ctx context.Context) *headStart {
	e := q.engine
	mappingOf, isSoon := ctx.Value(runSoonKey{}).(func(string) arrowconv.Mapping)
	if !isSoon || q.plan == nil || q.effect != nil || q.hasPriority || e.scheduler.IsBusy() {
		return nil
	}
	h := &headStart{mapping: mappingOf(q.Mapping().Zone), ended: make(chan error, 1), decided: make(chan struct{})}
	// The query itself is still being planned, so the run has a copy.
	own := &Query{Columns: q.Columns, engine: e, planned: e.activityOf(ctx).snapshot(), result: q.result}
	own.planned.Rows = 0
	ctx, h.cancel = context.WithCancelCause(context.Background())
	emit := func(ctx context.Context, record arrow.RecordBatch) error {
		select {
		case <-h.decided:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if h.emit == nil {
			return errUnclaimed
		}
		return h.emit(ctx, record)
	}
	e.headStarts.Go(func() {
		defer h.cancel(nil)
		h.ended <- own.observeRun(ctx, func(ctx context.Context, a *activity) (err error) {
			defer func() {
				<-h.decided
				if h.emit == nil {
					err = errUnclaimed
				}
			}()
			defer fault.Recover(&err)
			return own.encode(ctx, a, h.mapping, emit)
		})
	})
	return h
}

// offerTo lets the first run of a query claim a head start, which may be nil.
func (h *headStart) offerTo(q *Query) {
	if h != nil {
		q.headStart = h
		time.AfterFunc(claimTime, h.abandon)
	}
}

// abandon stops a head start, which may be nil, unless it has been claimed.
func (h *headStart) abandon() {
	if h == nil {
		return
	}
	h.decision.Do(func() {
		h.cancel(errUnclaimed)
		close(h.decided)
	})
}

// claim has the rows passed to emit, unless the head start is nil, is of no use, or has been claimed or abandoned.
func (h *headStart) claim(mapping arrowconv.Mapping, emit func(context.Context, arrow.RecordBatch) error) (ok bool) {
	if h == nil || mapping != h.mapping {
		return false
	}
	h.decision.Do(func() {
		h.emit, ok = emit, true
		close(h.decided)
	})
	return ok
}

// await returns the outcome of a claimed run, which stops when ctx ends.
func (h *headStart) await(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { h.cancel(context.Cause(ctx)) })()
	return <-h.ended
}
