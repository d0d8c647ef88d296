package exec

import (
	"sync/atomic"
	"time"

	"chevron/catalog"
	"chevron/vector"
)

// Profile is a node of the plan as it runs: what was expected of it, and what it did.
type Profile struct {
	// Kind is scan, join, aggregate, sort or another word.
	Kind string
	// Describe returns a line that says what the node does.
	Describe func() string
	// Table is set for a scan.
	Table string
	// Children has the inputs: for a join, probe and then build.
	Children []*Profile
	// Estimate returns the rows that were expected. Like Describe, it costs nothing until it is called.
	Estimate func() float64

	// Rows counts the rows emitted, and RowsRead those that a scan had left after pruning.
	Rows, RowsRead atomic.Int64
	// Scanned is what a scan has touched of its files, if the query is timed.
	Scanned catalog.ScanCounts
	// Nanos is the time of all workers in this node alone, if the query is timed.
	Nanos atomic.Int64
	// Spilled counts the bytes written to disk.
	Spilled atomic.Int64

	// Revised is set if a timed run gave up this node and all below it for another plan.
	Revised *Revised
}

// Revised tells of a plan that took the place of another while a query ran.
type Revised struct {
	// Profile is the root of the new plan. The work that it kept has its old profiles, below the nodes that read it.
	Profile *Profile
	// Cause is the node of the old plan that had Rows rows, in place of the Expected.
	Cause    *Profile
	Rows     int64
	Expected float64
	// Discarded says that the cause had not ended, and that its rows were thrown away.
	Discarded bool
	Time      time.Duration
}

// Profiled returns an operator that counts towards a profile and stops when the query should.
func Profiled(operator Operator, profile *Profile) Operator { return &profiled{operator, profile} }

type profiled struct {
	operator Operator
	profile  *Profile
}

// rowCount is one worker's count, on a cache line of its own.
type rowCount struct {
	rows int64
	_    [56]byte
}

func (p *profiled) Run(q *Query, out Sink) error {
	parent := q.running
	q.enter(p.profile)
	defer q.enter(parent)
	counts := NewLocal(q, func() *rowCount { return new(rowCount) })
	defer func() {
		for _, count := range counts.All() {
			p.profile.Rows.Add(count.rows)
		}
	}()
	return p.operator.Run(q, func(w *Worker, batch *vector.Batch) error {
		counts.Of(w).rows += int64(batch.Rows)
		if err := w.Check(); err != nil {
			return err
		}
		w.switchTo(parent)
		err := out(w, batch)
		w.switchTo(p.profile)
		return err
	})
}

// Profile returns the profile of the operator whose Run is innermost.
func (q *Query) Profile() *Profile { return q.running }

// enter charges the driver's time from now on to a profile.
func (q *Query) enter(profile *Profile) {
	q.Model.chargeDriver()
	q.running = profile
	q.workers[0].switchTo(profile)
}

// switchTo charges the time since the last switch, and returns the profile that got it.
func (w *Worker) switchTo(profile *Profile) *Profile {
	if !w.query.Timed {
		return nil
	}
	previous, now := w.profile, time.Now()
	if previous != nil {
		previous.Nanos.Add(int64(now.Sub(w.since)))
	}
	w.profile, w.since = profile, now
	return previous
}
