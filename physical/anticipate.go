package physical

import (
	"cmp"
	"context"
	"slices"

	"chevron/catalog"
	"chevron/physical/exec"
)

// remoteTable returns the scan's table if reading that means waiting for a network.
func (s *scan) remoteTable() (_ catalog.Anticipator, isRemote bool) {
	table, ok := s.table.(catalog.Anticipator)
	return table, ok && table.IsSlowToStart()
}

// anticipate tells the tables that are slow to start of their scans, so that a query waits for
// them once and not before each pipeline. The query runs under the result, and then calls done.
func anticipate(ctx context.Context, scans []*scan, options exec.Options) (_ context.Context, done func()) {
	var stops []func()
	if len(scans) > 1 {
		// Small tables tend to be read first, and leave room for the others.
		bySize := func(a, b *scan) int { return cmp.Compare(a.table.Facts().Rows, b.table.Facts().Rows) }
		for _, s := range slices.SortedStableFunc(slices.Values(scans), bySize) {
			if table, isRemote := s.remoteTable(); isRemote {
				var stop func()
				ctx, stop = table.Anticipate(ctx, s.request(ctx, options.Account, options.BatchSize))
				stops = append(stops, stop)
			}
		}
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
	}
}
