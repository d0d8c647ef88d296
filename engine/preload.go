package engine

import (
	"context"
	"sync"
	"time"

	"chevron/catalog"
	"chevron/fault"
	"chevron/objectstore"
)

// The bounds of [Engine.Preload], past which it would compete with the first queries rather than help them.
const (
	maxPreloadedTables = 128
	maxPreloadTime     = 5 * time.Second
)

// Preload starts to read the footers and the sidecars of a lake that is local or has a disk cache, so that first
// queries find them loaded. It reads no rows, and gives up on a large lake.
// stop ends it, and must be called before [Engine.Close].
func (e *Engine) Preload(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithTimeout(ctx, maxPreloadTime)
	var running sync.WaitGroup
	running.Go(func() {
		if err := e.preload(ctx); err != nil {
			e.options.Logger.Debug("the lake is not preloaded", "cause", err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (e *Engine) preload(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	names, err := e.source.Preloadable(ctx)
	if err != nil {
		return err
	}
	stored := e.sourceFor(User{})
	setMoment(stored, objectstore.RecentMoment())
	names = names[:min(len(names), maxPreloadedTables)]
	stored.Expect(ctx, func() []catalog.Name { return names })
	for i := 0; i < len(names) && ctx.Err() == nil; i++ {
		if table, err := stored.Open(ctx, names[i]); err == nil { // a damaged table fails the queries that read it
			e.statistics.Preload(table)
		}
	}
	return ctx.Err()
}
