package integration

import (
	"testing"
	"time"

	"chevron/integration/soak"
)

func TestSoakBesideHogs(t *testing.T) {
	checkSoak(t, soak.Options{
		Scale: 0.1, Clients: 8, Duration: 10 * time.Second, MemoryLimit: "512MB", Workers: 64, Hogs: true,
	})
}

func TestSoak(t *testing.T) {
	checkSoak(t, soak.Options{Scale: 0.1, Clients: 16, Duration: 4 * time.Second, MemoryLimit: "256MB"})
}

// checkSoak has the machine to itself while its clients run. Other tests go on while it waits for sessions to expire.
func checkSoak(t *testing.T, options soak.Options) {
	binary, err := binary()
	must(t, err)
	options.AfterLoad = t.Parallel
	report, err := soak.Run(t.Context(), binary, options, func(int) int64 { return 0 })
	must(t, err)
	must(t, report.Err())
	// Hogs may hold all places for as long as this soak lasts, but lookups pass the queue.
	if report.Among.Count == 0 || report.Answered == 0 && !options.Hogs {
		t.Errorf("no query was answered: %+v", report)
	}
}
