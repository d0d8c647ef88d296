package engine

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"chevron/engine/admission"
	"chevron/fault"
	"chevron/internal/memory"
)

// State is what a query is doing, or how it ended.
type State string

// The states. A query is Stalled while its client is not reading.
const (
	Planning State = "planning"
	Queued   State = "queued"
	Running  State = "running"
	Stalled  State = "stalled"

	Finished State = "finished"
	Failed   State = "failed"
	Canceled State = "canceled"
	TimedOut State = "timed_out"
)

// QueryInfo describes one statement, from its planning to the end of its run.
type QueryInfo struct {
	ID, SessionID int64
	User          string
	// SQL is the start of the text, as it was typed.
	SQL     string
	State   State
	Started time.Time
	// Elapsed includes Planning and Queued, but not the time between planning and a run.
	Planning, Queued, Elapsed time.Duration
	Rows                      int64
	PeakMemory, Spilled       int64
	// Error is the start of the message, and Code its kind, unless the query finished.
	Error string
	Code  fault.Code
}

const (
	// keptTextBytes bounds what is remembered of a statement, and of an error.
	keptTextBytes = 4096
	// stallNotice is how long a client may take over one record before its query counts as stalled.
	stallNotice = 500 * time.Millisecond
)

func keptText(text string) string {
	if len(text) > keptTextBytes {
		text = text[:runeStart(text, keptTextBytes)] + "..."
	}
	return strings.Clone(strings.ToValidUTF8(text, "\uFFFD"))
}

// activity is a statement while it is planned, has its effect, or runs once. Whatever
// that involves, such as the query of CREATE TABLE, finds it in the context.
type activity struct {
	engine  *Engine
	account *memory.Account
	cancel  context.CancelCauseFunc
	// slot is set while a plan runs in one.
	slot *admission.Slot
	// sending is held while rows are passed on. detached is the error that the caller has got without waiting.
	sending  sync.Mutex
	detached error

	mu          sync.Mutex
	info        QueryInfo
	since       time.Time
	queuedSince time.Time
}

type activityKey struct{ *Engine }

func (e *Engine) activityOf(ctx context.Context) *activity {
	a, _ := ctx.Value(activityKey{e}).(*activity)
	return a
}

func (e *Engine) newQueryInfo(sessionID int64, user, sql string) QueryInfo {
	id := e.monitor.lastID.Add(1)
	return QueryInfo{ID: id, SessionID: sessionID, User: user, SQL: sql, State: Planning, Started: time.Now()}
}

// observe does work where it can be seen, canceled and timed out, and returns what info has then become.
func (e *Engine) observe(
	ctx context.Context, info QueryInfo, timeout time.Duration, work func(context.Context, *activity) error,
) (QueryInfo, error) {
	a := &activity{engine: e, info: info, since: time.Now()}
	ctx, a.cancel = context.WithCancelCause(context.WithValue(ctx, activityKey{e}, a))
	defer a.cancel(nil)
	a.account = e.budget.OpenPreemptible(ctx, "the query", a.cancel)
	defer a.account.Close()
	if timeout > 0 {
		defer time.AfterFunc(timeout-info.Elapsed, func() {
			a.cancel(fault.New(fault.Timeout, "the statement was stopped at its time limit of %s; "+
				"see the setting statement_timeout", timeout))
		}).Stop()
	}
	e.monitor.add(a)
	defer e.monitor.remove(a)
	err := work(ctx, a)
	if err != nil && ctx.Err() != nil && !errors.Is(err, errUnclaimed) {
		err = context.Cause(ctx)
	}
	return a.snapshot(), err
}

// observePlanning is the one way in which a statement, from any front end, is prepared or planned.
// The statement is over if that fails. Otherwise its query goes on with the same id, and with the time used so far.
func (s *Session) observePlanning(
	ctx context.Context, text string, plan func(context.Context) (*Query, error),
) (query *Query, err error) {
	e := s.engine
	if e.activityOf(ctx) != nil {
		return plan(ctx)
	}
	if ended := s.ended.Load(); ended != nil {
		return nil, *ended
	}
	s.mu.Lock()
	timeout, user := s.settings.timeout, s.user.Name
	s.mu.Unlock()
	info := e.newQueryInfo(s.id, user, keptText(text))
	s.lastStatement.Store(info.Started.UnixMicro())
	info, err = e.observe(ctx, info, timeout, func(ctx context.Context, _ *activity) (err error) {
		defer fault.Recover(&err)
		query, err = plan(ctx)
		return err
	})
	if err != nil {
		e.finish(info, err)
		return nil, err
	}
	if query != nil {
		query.planned = info
		query.planned.Rows = 0 // binding may have looked some up
	}
	return query, nil
}

// observeRun is the one way in which a query runs.
func (q *Query) observeRun(ctx context.Context, run func(context.Context, *activity) error) error {
	if err := q.Execute(ctx); err != nil {
		return err
	}
	e := q.engine
	if a := e.activityOf(ctx); a != nil {
		return run(ctx, a)
	}
	info := q.planned
	if q.isCommand { // it has ended, and its count is only read back
		return run(ctx, &activity{engine: e})
	}
	if q.ran.Swap(true) {
		info = e.newQueryInfo(info.SessionID, info.User, info.SQL)
	}
	info.State = Running
	if e.options.CancelGrace > 0 {
		return e.observeDetached(ctx, info, q.settings.timeout, run)
	}
	info, err := e.observe(ctx, info, q.settings.timeout, run)
	e.finish(info, err)
	return err
}

func (e *Engine) finish(info QueryInfo, err error) {
	if errors.Is(err, errUnclaimed) {
		return
	}
	info.State = Finished
	if err != nil {
		info.Error = keptText(err.Error())
		info.Code = fault.CodeOf(err)
		switch info.Code {
		case fault.Canceled:
			info.State = Canceled
		case fault.Timeout:
			info.State = TimedOut
		default:
			info.State = Failed
		}
	}
	e.monitor.remember(info)
}

func (a *activity) update(change func(*QueryInfo)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.info)
}

func (a *activity) snapshot() QueryInfo {
	a.mu.Lock()
	defer a.mu.Unlock()
	info := a.info
	info.Elapsed += time.Since(a.since)
	info.PeakMemory = max(info.PeakMemory, a.account.Peak())
	switch info.State {
	case Queued:
		info.Queued += time.Since(a.queuedSince)
	case Planning:
		info.Planning = info.Elapsed
	}
	return info
}

// wait shows the query as queued until end is called.
func (a *activity) wait() (end func()) {
	a.update(func(info *QueryInfo) {
		info.State = Queued
		a.queuedSince = time.Now()
	})
	return func() {
		a.update(func(info *QueryInfo) {
			info.State = Running
			info.Queued += time.Since(a.queuedSince)
		})
	}
}

// send passes rows on with emit. While that blocks, the query's slot may serve another. Calls do not overlap.
func (a *activity) send(rows int64, emit func() error) error {
	a.sending.Lock()
	defer a.sending.Unlock()
	if a.detached != nil {
		return a.detached
	}
	sent, noticed := make(chan struct{}), make(chan struct{})
	notice := time.AfterFunc(stallNotice, func() {
		defer close(noticed)
		a.update(func(info *QueryInfo) { info.State = Stalled })
		// Memory that has no room now may have some when other queries have ended.
		for a.slot != nil && !a.engine.admission.Lend(a.slot, a.account) {
			select {
			case <-sent:
				return
			case <-time.After(stallNotice):
			}
		}
	})
	defer func() {
		if !notice.Stop() {
			close(sent)
			<-noticed
			if a.slot != nil {
				a.engine.admission.Reclaim(a.slot)
			}
		}
		a.update(func(info *QueryInfo) {
			info.State = Running
			info.Rows += rows
		})
	}()
	return emit()
}
