package engine

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"chevron/catalog"
	"chevron/costing"
	"chevron/fault"
)

const (
	// minAnalyzedRows is the size of a sample. The planner reads all of a table that has fewer rows.
	minAnalyzedRows = 1 << 14
	// A table is analyzed once one in analyzedShare of its rows has been written. So the work stays in proportion
	// to the writing, also for a large table that another engine has filled.
	analyzedShare = 5
	// An analysis uses all cores, so it waits for a tick at which no statement is running, up to maxAnalysisWait.
	analysisTick, maxAnalysisWait = 200 * time.Millisecond, 30 * time.Second
	// analysisGrace is how long closing waits for analyses. That is enough for some millions of rows, so the tables
	// that a shell has made are analyzed too.
	analysisGrace = 2 * time.Second
)

// writtenRows counts, for some tables of the lake, the rows that have been inserted, deleted or written anew.
type writtenRows map[catalog.Name]int64

// autoAnalysis analyzes the tables that statements have written, in the background. A sample has to be drawn by
// a key and at a rate that only the whole table shows, so it cannot be drawn from the rows as they pass.
type autoAnalysis struct {
	mu sync.Mutex
	// written counts from each table's last analysis, and due has the tables that are still to be looked at.
	written writtenRows
	due     map[catalog.Name]bool
	// stop is nil unless the goroutine is running, and closing ends its waiting.
	stop    context.CancelFunc
	closing chan struct{}
	running sync.WaitGroup
}

func newAutoAnalysis() *autoAnalysis {
	return &autoAnalysis{written: writtenRows{}, due: map[catalog.Name]bool{}, closing: make(chan struct{})}
}

// noteWritten is told of each change to a table, which counts once it is committed.
func (s *Session) noteWritten(name catalog.Name, rows int64) {
	if isTemporary(name) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changes == nil {
		s.engine.analyzeSoon(writtenRows{name: rows})
		return
	}
	if s.written == nil {
		s.written = writtenRows{}
	}
	s.written[name] += rows
}

// unanalyzedRows returns how many have been noted of a table since its last analysis.
func (s *Session) unanalyzedRows(name catalog.Name) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.engine.autoAnalysis
	a.mu.Lock()
	defer a.mu.Unlock()
	return s.written[name] + a.written[name]
}

func (e *Engine) analyzeSoon(written writtenRows) {
	a := e.autoAnalysis
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, rows := range written {
		a.written[name] += rows
		a.due[name] = true
	}
	if a.stop == nil && len(a.due) > 0 {
		var ctx context.Context
		ctx, a.stop = context.WithCancel(context.Background())
		a.running.Go(func() { e.analyzeDue(ctx) })
	}
}

func (e *Engine) analyzeDue(ctx context.Context) {
	for {
		e.awaitLull()
		due := e.autoAnalysis.takeDue()
		if len(due) == 0 {
			return
		}
		for name, rows := range due {
			isSettled, err := e.analyzeIfWorthWhile(ctx, name, rows)
			if err != nil && ctx.Err() == nil && fault.CodeOf(err) != fault.Changed {
				e.options.Logger.Warn("cannot analyze a table that was written", "table", name.String(), "cause", err)
			}
			if isSettled {
				e.autoAnalysis.settle(name, rows)
			}
		}
	}
}

func (e *Engine) awaitLull() {
	for range maxAnalysisWait / analysisTick {
		select {
		case <-e.autoAnalysis.closing:
			return
		case <-time.After(analysisTick):
		}
		if len(e.monitor.activities()) == 0 {
			return
		}
	}
}

// takeDue returns the tables to look at. If there are none, the goroutine must end.
func (a *autoAnalysis) takeDue() writtenRows {
	a.mu.Lock()
	defer a.mu.Unlock()
	due := maps.Clone(a.written)
	maps.DeleteFunc(due, func(name catalog.Name, _ int64) bool { return !a.due[name] })
	clear(a.due)
	if len(due) == 0 {
		a.stop()
		a.stop = nil
	}
	return due
}

func (a *autoAnalysis) settle(name catalog.Name, rows int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.written[name] -= rows
	if a.written[name] == 0 && !a.due[name] {
		delete(a.written, name)
	}
}

// analyzeIfWorthWhile reports whether the written rows need no longer be counted.
func (e *Engine) analyzeIfWorthWhile(
	ctx context.Context, name catalog.Name, written int64,
) (isSettled bool, err error) {
	defer fault.Recover(&err)
	table, err := e.sourceFor(User{}).Open(ctx, name)
	if fault.CodeOf(err) == fault.NotFound || errors.Is(err, catalog.ErrNoData) {
		return true, e.statistics.Forget(name)
	} else if err != nil {
		return false, err
	}
	if written < max(minAnalyzedRows, table.Facts().Rows/analyzedShare) {
		return false, nil
	}
	_, err = e.statistics.Analyze(ctx, table, costing.AnalyzeOptions{})
	// A file that has gone meanwhile was replaced by a write, which asks again.
	return fault.CodeOf(err) != fault.Changed, err
}

func (a *autoAnalysis) close() {
	a.mu.Lock()
	stop := a.stop
	select {
	case <-a.closing:
	default:
		close(a.closing)
	}
	a.mu.Unlock()
	if stop != nil {
		defer time.AfterFunc(analysisGrace, stop).Stop()
	}
	a.running.Wait()
}
