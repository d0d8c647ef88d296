// Package exec runs operators on all cores.
//
// An [Operator] pushes its rows into a [Sink]. One that streams, such as a
// filter, wraps the sink and runs its input. One that must see all rows first,
// such as a sort, runs its input into a sink of its own and then becomes a source.
// So the pipelines of a query run one after another, in the order of the code.
//
// Only sources are parallel. A source cuts its work into numbered morsels and
// hands them to [Query.Parallel]; each batch then travels up its whole pipeline
// on one [Worker]. An operator keeps what it needs per worker in a [Local], and
// holds nothing between runs, so a plan may run many times.
package exec

import (
	"context"

	"chevron/catalog"
	"chevron/internal/memory"
	"chevron/internal/spill"
	"chevron/logical"
	"chevron/vector"
)

// Operator produces the rows of one node of a plan.
type Operator interface {
	// Run passes all rows to out. It stops at out's first error and returns that error.
	Run(q *Query, out Sink) error
}

// Sink takes batches from many workers at once. A batch is never empty, and lives until the call returns.
type Sink func(w *Worker, batch *vector.Batch) error

// Options is what a query runs with.
type Options struct {
	Scheduler *Scheduler
	Account   *memory.Account
	// Spill is where operators put what does not fit in memory. Without it such a query fails.
	Spill *spill.Space
	// OperatorMemory, if not zero, is the most that an operator holds before it spills, however much is free.
	OperatorMemory int64
	// BatchSize is the most rows in a batch.
	BatchSize int
	// Timed makes the profile record time, which costs two clock readings for each operator and batch.
	Timed bool
}

// Query is one run of a plan. Between calls of Parallel, only the goroutine that runs the plan uses it.
type Query struct {
	Options
	Context context.Context
	// Filters has the runtime filters that are ready. A scan sets their Columns.
	Filters map[logical.FilterID]*catalog.Filter
	// Shared has the rows of the enclosing With and Recursive nodes.
	Shared map[logical.SharedID]Rows

	workers []*Worker
	morsels int64 // handed out so far
	running *Profile
	mapped  []*Workspace
}

// NewQuery returns a query that stops when ctx ends.
func NewQuery(ctx context.Context, options Options) *Query {
	q := &Query{Options: options, Context: ctx, Filters: map[logical.FilterID]*catalog.Filter{}, Shared: map[logical.SharedID]Rows{}}
	for i := range options.Scheduler.Workers() {
		q.workers = append(q.workers, &Worker{query: q, index: i})
	}
	return q
}

// Workers returns how many workers the query may use.
func (q *Query) Workers() int { return len(q.workers) }

// morselBatches is the length of a morsel of rows that an operator holds.
const morselBatches = 16

func (q *Query) morselRows() int { return morselBatches * q.BatchSize }

// Ranges passes the rows [0, rows) to emit as consecutive ranges of at most a batch, in parallel morsels.
func (q *Query) Ranges(rows int, emit func(w *Worker, from, to int) error) error {
	size := q.morselRows()
	return q.Parallel((rows+size-1)/size, func(w *Worker, morsel int) error {
		return q.Batches(morsel*size, min((morsel+1)*size, rows), func(from, to int) error { return emit(w, from, to) })
	})
}

// Batches cuts the rows [start, end) into ranges of at most a batch.
func (q *Query) Batches(start, end int, emit func(from, to int) error) error {
	for from := start; from < end; from += q.BatchSize {
		if err := emit(from, min(from+q.BatchSize, end)); err != nil {
			return err
		}
	}
	return nil
}

// Local is state that each worker makes when it first needs it.
type Local[T any] struct {
	create func() *T
	states []*T
}

// NewLocal returns per-worker state.
func NewLocal[T any](q *Query, create func() *T) *Local[T] {
	return &Local[T]{create, make([]*T, len(q.workers))}
}

// Of returns a worker's state.
func (l *Local[T]) Of(w *Worker) *T {
	if l.states[w.index] == nil {
		l.states[w.index] = l.create()
	}
	return l.states[w.index]
}

// All returns the states that were made. No worker may be running.
func (l *Local[T]) All() (made []*T) {
	for _, state := range l.states {
		if state != nil {
			made = append(made, state)
		}
	}
	return made
}
