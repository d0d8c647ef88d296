package engine

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/catalog"
	"chevron/engine/admission"
	"chevron/engine/replan"
	"chevron/fault"
	"chevron/physical"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
	"chevron/vector/arrowconv"
)

// Query is a planned statement: a plan over one snapshot of its tables, a command, or a script.
// It holds nothing to close, and may run many times, also at once; a run fails if a table has changed since.
// The effect of a command or a script happens only the first time.
type Query struct {
	// Columns is the result's. A script has them, and so a schema, only after [Query.Execute].
	Columns []types.Field
	// RowsWritten is how many rows a command wrote, which is also its one row of result. [Query.Execute] sets it.
	RowsWritten int64
	// ChangesTable says that the statement, or one of a script, changes the rows or the columns of a table.
	ChangesTable bool

	engine *Engine
	// planned describes the planning, which the first run goes on from.
	planned QueryInfo
	ran     atomic.Bool
	// effect is nil for a statement that only reads.
	effect *effect
	// headStart, if set, is a run that has begun already.
	headStart *headStart
	result
}

// result says how the rows of a query are computed.
type result struct {
	settings    settings
	temporaries []*temporary
	access      access
	// isCommand says that the statement ends with its effect, and the result only reports the count.
	isCommand bool
	// Either the rows come from a plan, or there is one row, which answer returns.
	plan   *physical.Plan
	answer func(ctx context.Context) ([]types.Value, error)
	// origin is nil if the plan must run as it is.
	origin *replan.Origin
	// viewUse is nil unless the plan reads the rows of materialized views.
	viewUse *viewUse
	// hasPriority says that the plan is tried without waiting for anything.
	hasPriority bool
	// short reports whether the plan is worth a try in the express lane.
	short func(ctx context.Context) bool
}

func (v *view) newQuery(columns []types.Field) *Query {
	return &Query{
		Columns: columns,
		engine:  v.Engine,
		planned: QueryInfo{SessionID: v.sessionID, User: v.user.Name},
		result:  result{settings: v.settings, temporaries: v.used, access: v.access},
	}
}

// Mapping returns how [Query.Run] turns the columns into Arrow.
func (q *Query) Mapping() arrowconv.Mapping { return arrowconv.Mapping{Zone: q.settings.zone.String()} }

// Schema returns the schema of the records of [Query.Run].
func (q *Query) Schema() *arrow.Schema { return q.Mapping().Schema(q.Columns) }

// Run passes the result to emit, in order and one record at a time, as it is computed.
// While emit blocks the query waits, and takes no core from others. A record is
// recycled when emit returns unless it is retained, and counts against the memory limit until Run does.
func (q *Query) Run(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	// A script may set the time zone, which is part of the mapping.
	if err := q.Execute(ctx); err != nil {
		return err
	}
	return q.RunAs(ctx, q.Mapping(), func(_ context.Context, record arrow.RecordBatch) error { return emit(record) })
}

// RunAs is [Query.Run] with another mapping.
// The context that emit gets also ends when the query is canceled or times out.
func (q *Query) RunAs(
	ctx context.Context, mapping arrowconv.Mapping, emit func(context.Context, arrow.RecordBatch) error,
) error {
	if q.headStart.claim(mapping, emit) {
		q.ran.Store(true)
		return q.headStart.await(ctx)
	}
	return q.observeRun(ctx, func(ctx context.Context, a *activity) error { return q.encode(ctx, a, mapping, emit) })
}

// encode is a run that passes Arrow records to emit.
func (q *Query) encode(
	ctx context.Context, a *activity, mapping arrowconv.Mapping, emit func(context.Context, arrow.RecordBatch) error,
) error {
	account := a.account.Open("the result")
	defer account.Close()
	output := mapping.NewOutput(q.Columns, account)
	defer output.Close()
	deliver := func(record arrow.RecordBatch) error {
		defer record.Release()
		return a.send(record.NumRows(), func() error { return emit(ctx, record) })
	}
	stream := encodeInOrder(output, q.engine.scheduler.Workers(), deliver)
	return q.produce(ctx, a, stream, func(batches []*vector.Batch) error {
		encoder := output.NewEncoder()
		for _, batch := range batches {
			if err := encoder.Append(batch, deliver); err != nil {
				return err
			}
		}
		return encoder.Flush(deliver)
	})
}

// encodeInOrder returns a sink in which each worker encodes its own rows.
func encodeInOrder(output *arrowconv.Output, workers int, deliver func(arrow.RecordBatch) error) exec.Sink {
	// A worker has an encoder for as long as its morsel has rows.
	encoders := make([]*arrowconv.Encoder, workers)
	return func(w *exec.Worker, batch *vector.Batch) error {
		inOrder := func(record arrow.RecordBatch) error {
			var bytes uint64
			for _, column := range record.Columns() {
				bytes += column.Data().SizeInBytes()
			}
			return w.InOrder(int64(bytes), func() error { return deliver(record) })
		}
		encoder := encoders[w.Index()]
		if encoder == nil {
			encoder = output.NewEncoder()
			encoders[w.Index()] = encoder
			w.AtMorselEnd(func() error {
				encoders[w.Index()] = nil
				return encoder.Flush(inOrder)
			})
		}
		return encoder.Append(batch, inOrder)
	}
}

// Batches is [Query.Run] for a caller that reads vectors. A batch lives until emit returns.
func (q *Query) Batches(ctx context.Context, emit func(*vector.Batch) error) error {
	return q.observeRun(ctx, func(ctx context.Context, a *activity) error {
		deliver := func(batch *vector.Batch) error {
			return a.send(int64(batch.Rows), func() error { return emit(batch) })
		}
		inOrder := func(w *exec.Worker, batch *vector.Batch) error {
			bytes := bytesOf(batch)
			if bytes > arrowconv.RecordBytes { // too large to copy outside the budget
				if err := w.AwaitTurn(); err != nil {
					return err
				}
			} else {
				batch = batch.Clone()
			}
			return w.InOrder(bytes, func() error { return deliver(batch) })
		}
		return q.produce(ctx, a, inOrder, func(batches []*vector.Batch) error {
			for _, batch := range batches {
				if err := deliver(batch); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// feed runs the query inside a command, whose context it takes. All workers pass their rows to sink at once, as
// [catalog.Write] takes them. A batch has a few megabytes at most, unless it is one row, and lives until sink returns.
func (q *Query) feed(ctx context.Context, sink func(catalog.Worker, *vector.Batch) error) error {
	stream := exec.InPieces(nil, func(w *exec.Worker, batch *vector.Batch) error { return sink(w, batch) })
	return q.produce(ctx, q.engine.activityOf(ctx), stream, func(batches []*vector.Batch) error {
		for _, batch := range batches {
			if err := sink(nil, batch); err != nil {
				return err
			}
		}
		return nil
	})
}

// Discard runs the query for its errors alone.
func (q *Query) Discard(ctx context.Context) error {
	return q.observeRun(ctx, func(ctx context.Context, a *activity) error {
		return q.produce(ctx, a, discard, func([]*vector.Batch) error { return nil })
	})
}

// Update is [Query.Discard] that returns how many rows the statement wrote.
func (q *Query) Update(ctx context.Context) (rowsWritten int64, _ error) {
	if err := q.Discard(ctx); err != nil {
		return 0, err
	}
	return q.RowsWritten, nil
}

func discard(*exec.Worker, *vector.Batch) error { return nil }

// produce passes the result either to stream as it is computed or, if it is small, to whole.
func (q *Query) produce(
	ctx context.Context, a *activity, stream exec.Sink, whole func([]*vector.Batch) error,
) (err error) {
	defer fault.Recover(&err)
	if q.plan == nil {
		row, err := q.answer(ctx)
		if err != nil {
			return err
		}
		batch := &vector.Batch{Rows: 1}
		for _, value := range row {
			batch.Columns = append(batch.Columns, vector.Of(value.Type, value))
		}
		return whole([]*vector.Batch{batch})
	}
	held := a.account.Open("the result")
	defer held.Close()
	if q.hasPriority {
		if batches, done, err := q.tryWithPriority(ctx, a, held); err != nil {
			return err
		} else if done {
			return whole(batches)
		}
	}
	var free *admission.Slot
	if !q.engine.scheduler.IsBusy() {
		free = q.engine.admission.TryEnter(q.planned.User)
	}
	if free == nil {
		if batches, done, err := q.tryExpress(ctx, a, held); err != nil {
			return err
		} else if done {
			return whole(batches)
		}
	}
	return q.runAdmitted(ctx, a, free, exec.Options{}, stream)
}

// runAdmitted runs the plan in a slot, and then leaves that. Given none, it waits for one.
// The options say only how the run is to be measured.
func (q *Query) runAdmitted(
	ctx context.Context, a *activity, p *admission.Slot, options exec.Options, sink exec.Sink,
) (err error) {
	if p == nil {
		endWait := a.wait()
		p, err = q.engine.admission.Enter(ctx, q.planned.User)
		endWait()
		if err != nil {
			return err
		}
	}
	a.slot = p
	a.account.SetAllowance(q.engine.admission.SlotBytes())
	defer func() {
		a.slot = nil
		q.engine.admission.Leave(p)
	}()
	options.Spill = q.engine.spill
	options.OperatorMemory = q.settings.operatorMemory
	return q.runPlan(ctx, a, options, sink)
}

// runPlan is the one way in which a plan runs.
func (q *Query) runPlan(ctx context.Context, a *activity, options exec.Options, sink exec.Sink) error {
	if q.viewUse != nil {
		return q.runWithViews(ctx, a, options, sink)
	}
	return q.runOwnPlan(ctx, a, options, sink)
}

// runOwnPlan completes the options.
func (q *Query) runOwnPlan(ctx context.Context, a *activity, options exec.Options, sink exec.Sink) error {
	release, err := q.retainTemporaries()
	if err != nil {
		return err
	}
	defer release()
	options.Scheduler = cmp.Or(options.Scheduler, q.engine.scheduler)
	options.MaxWorkers = admission.QueryWorkers(q.engine.budget.Limit(), q.engine.scheduler.Workers())
	if q.settings.isBackground {
		options.MaxWorkers = 1
	}
	options.BatchSize = q.settings.batchSize
	options.Thresholds = q.settings.thresholds
	options.Account = a.account.Open("the query")
	defer options.Account.Close()
	options.Spilled = new(atomic.Int64)
	defer a.update(func(info *QueryInfo) { info.Spilled += options.Spilled.Load() })
	var replanner physical.Replanner
	if q.origin != nil {
		replanner = q.origin.NewRun()
	}
	return q.plan.Run(ctx, options, replanner, sink)
}

// retainTemporaries keeps the temporary objects that the statement reads until release is called.
func (q *Query) retainTemporaries() (release func(), _ error) {
	objects := q.temporaries
	for i, object := range objects {
		if !object.retain() {
			releaseAll(objects[:i])
			return nil, fault.New(fault.Changed,
				"%q was dropped or replaced after the query was planned; run the query again", object.name)
		}
	}
	return func() { releaseAll(objects) }, nil
}

func releaseAll(objects []*temporary) {
	for _, object := range objects {
		object.release()
	}
}
