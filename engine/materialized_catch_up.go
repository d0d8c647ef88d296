package engine

import (
	"context"
	"sync"
	"time"

	"chevron/catalog"
	"chevron/fault"
)

// DefaultCatchUpInterval is how often a server looks for materialized views that are behind.
// No answer waits for that, so it only bounds for how long queries scan new files themselves.
const DefaultCatchUpInterval = 5 * time.Second

const (
	// checkShare keeps the looking to one part in so many of the time, however many views and files there are.
	checkShare = 50
	// longestRest bounds the rest after a round of refreshes, which is otherwise as long as they took.
	longestRest = time.Minute
	// A refresh that has failed is tried again after a pause that doubles, since the cause may be a file that is half
	// written or a query that is wrong. To that comes retryFactor times what it took.
	firstRetryPause, lastRetryPause, retryFactor = 2 * time.Second, 5 * time.Minute, 10
	// longestWait is how long a step of a refresh waits for an idle core, so that a busy server catches up too.
	longestWait = 2 * time.Second
)

// refreshFailure is why the rows of one text of a view could not be stored.
type refreshFailure struct {
	text  string
	cause error
	pause time.Duration
	retry time.Time
}

func (s *viewState) noteRefresh(definition *saved, start time.Time, err error) {
	if err == nil {
		s.failure.Store(nil)
		return
	}
	pause := firstRetryPause
	if last := s.failure.Load(); last != nil && last.text == definition.Text {
		pause = min(2*last.pause, lastRetryPause)
	}
	retry := time.Now().Add(pause + retryFactor*time.Since(start))
	s.failure.Store(&refreshFailure{definition.Text, err, pause, retry})
}

// CatchUp refreshes the materialized views that are behind, at most once in each interval, and deletes the rows that
// nobody needs. It uses one worker, and gives way to queries. It does nothing if the lake is read-only or the interval
// is zero. stop ends it, and must be called before [Engine.Close].
func (e *Engine) CatchUp(ctx context.Context, interval time.Duration) (stop func()) {
	if e.materialized == nil || e.source.Begin == nil || interval <= 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	c := &catchUp{session: e.newUnlistedSession(User{})}
	c.session.settings.isBackground = true
	var running sync.WaitGroup
	running.Go(func() {
		for pause := interval; sleep(ctx, pause) == nil; {
			start := time.Now()
			c.refreshing = 0
			if err := c.round(ctx); err != nil && ctx.Err() == nil {
				e.options.Logger.Warn("materialized views could not be looked after", "cause", err)
			}
			pause = max(interval, checkShare*(time.Since(start)-c.refreshing), min(c.refreshing, longestRest))
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}

// catchUp is the state of [Engine.CatchUp].
type catchUp struct {
	session *Session
	swept   time.Time
	// refreshing is the time that this round has spent on that.
	refreshing time.Duration
}

func (c *catchUp) round(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	v := c.session.newView()
	defer v.close()
	definitions, err := v.materializedDefinitions(ctx)
	if err != nil {
		return err
	}
	for _, definition := range definitions {
		if ctx.Err() == nil && c.isDue(ctx, definition) {
			c.refresh(ctx, definition)
		}
	}
	if time.Since(c.swept) < retiredLife {
		return nil
	}
	c.swept = time.Now()
	now := c.session.newView()
	defer now.close()
	isGone := func(name catalog.Name) bool { return now.isGone(ctx, name) }
	return v.materialized.store.Sweep(ctx, v.unreadSince(), isGone)
}

// materializedDefinitions returns the materialized views that the user may see.
func (v *view) materializedDefinitions(ctx context.Context) (definitions []*saved, _ error) {
	names, err := v.definitionNames(ctx, catalog.ViewDefinition)
	for _, name := range names {
		// One that cannot be read fails those who name it.
		if definition, _ := v.findMaterialized(ctx, name); definition != nil {
			definitions = append(definitions, definition)
		}
	}
	if err == nil {
		err = ctx.Err()
	}
	return definitions, err
}

// isDue also holds for a view that cannot be checked, so that its refresh reports why.
func (c *catchUp) isDue(ctx context.Context, definition *saved) bool {
	views := c.session.engine.materialized
	failure := views.stateOf(definition.Name).failure.Load()
	if failure != nil && failure.text == definition.Text {
		return time.Now().After(failure.retry)
	}
	bound, err := c.session.bindCore(ctx, definition, "")
	if err != nil {
		return true
	}
	subject, err := bound.subject(ctx)
	if err != nil {
		return true
	}
	isBehind, err := views.store.NeedsRefresh(ctx, subject)
	return isBehind || err != nil
}

// refresh runs as a statement of its own, so that it is listed and can be canceled.
func (c *catchUp) refresh(ctx context.Context, definition *saved) {
	e := c.session.engine
	info := e.newQueryInfo(0, "", "REFRESH MATERIALIZED VIEW "+definition.Name.String())
	info.State = Running
	var rows int64
	info, err := e.observe(ctx, info, 0, func(ctx context.Context, _ *activity) (err error) {
		defer fault.Recover(&err)
		rows, err = c.session.refresh(ctx, definition)
		return err
	})
	info.Rows = rows
	e.finish(info, err)
	c.refreshing += info.Elapsed
}

func (e *Engine) awaitIdleCore(ctx context.Context) {
	const poll = 10 * time.Millisecond
	for start := time.Now(); e.scheduler.IsBusy() && time.Since(start) < longestWait; {
		if sleep(ctx, poll) != nil {
			return
		}
	}
}
