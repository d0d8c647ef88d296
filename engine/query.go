package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/fault"
	"chevron/physical"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
	"chevron/vector/arrowconv"
)

// Query is a plan over one snapshot of its tables. It holds nothing to close,
// and may run many times, also at once; a run fails if a table has changed since.
type Query struct {
	Columns []types.Field
	// RowsWritten is how many rows a command wrote, which is also its one row of result.
	RowsWritten int64

	engine      *Engine
	settings    settings
	temporaries []*temporary

	// Either the rows come from a plan, or there is one row, which answer returns.
	plan   *physical.Plan
	answer func(ctx context.Context) ([]types.Value, error)
}

func (v *view) newQuery(columns []types.Field) *Query {
	return &Query{Columns: columns, engine: v.Engine, settings: v.settings, temporaries: v.used}
}

var countColumns = bigIntColumns("Count")

func (v *view) countQuery(count int64) *Query {
	query := v.newQuery(countColumns)
	query.RowsWritten, query.temporaries = count, nil
	query.answer = func(context.Context) ([]types.Value, error) { return []types.Value{types.BigIntOf(count)}, nil }
	return query
}

// Mapping returns how [Query.Run] turns the columns into Arrow.
func (q *Query) Mapping() arrowconv.Mapping { return arrowconv.Mapping{Zone: q.settings.zone.String()} }

// Schema returns the schema of the records of [Query.Run].
func (q *Query) Schema() *arrow.Schema { return q.Mapping().Schema(q.Columns) }

// Run passes the result to emit, in order and one record at a time, as it is computed.
// While emit blocks the query waits, and takes no core from others. A record is
// recycled when emit returns unless it is retained, and counts against the memory limit until Run does.
func (q *Query) Run(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	return q.RunAs(ctx, q.Mapping(), emit)
}

// RunAs is [Query.Run] with another mapping. Each worker encodes its own rows.
func (q *Query) RunAs(ctx context.Context, mapping arrowconv.Mapping, emit func(arrow.RecordBatch) error) error {
	account := q.engine.budget.Open("the result")
	defer account.Close()
	output := mapping.NewOutput(q.Columns, account)
	defer output.Close()
	deliver := func(record arrow.RecordBatch) error {
		defer record.Release()
		return emit(record)
	}
	if q.plan == nil {
		encoder := output.NewEncoder()
		if err := q.Batches(ctx, func(batch *vector.Batch) error { return encoder.Append(batch, deliver) }); err != nil {
			return err
		}
		return encoder.Flush(deliver)
	}
	// A worker has an encoder for as long as its morsel has rows.
	encoders := make([]*arrowconv.Encoder, q.engine.scheduler.Workers())
	return q.execute(ctx, false, func(w *exec.Worker, batch *vector.Batch) error {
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
	})
}

// Batches is [Query.Run] for a caller that reads vectors. A batch lives until emit returns.
func (q *Query) Batches(ctx context.Context, emit func(*vector.Batch) error) error {
	if q.plan == nil {
		row, err := q.answer(ctx)
		if err != nil {
			return err
		}
		batch := &vector.Batch{Rows: 1}
		for _, value := range row {
			batch.Columns = append(batch.Columns, vector.Of(value.Type, value))
		}
		return emit(batch)
	}
	return q.execute(ctx, false, func(w *exec.Worker, batch *vector.Batch) error {
		var bytes int64
		for _, column := range batch.Columns {
			bytes += column.Bytes()
		}
		if bytes > arrowconv.RecordBytes { // too large to copy outside the budget
			if err := w.AwaitTurn(); err != nil {
				return err
			}
		} else {
			batch = batch.Clone()
		}
		return w.InOrder(bytes, func() error { return emit(batch) })
	})
}

// Discard runs the query for its errors alone.
func (q *Query) Discard(ctx context.Context) error {
	if q.plan == nil {
		_, err := q.answer(ctx)
		return err
	}
	return q.execute(ctx, false, discard)
}

func discard(*exec.Worker, *vector.Batch) error { return nil }

// execute is the one way in which a plan runs.
func (q *Query) execute(ctx context.Context, timed bool, sink exec.Sink) error {
	for _, object := range q.temporaries {
		if !object.retain() {
			return fault.New(fault.Changed, "%q was dropped or replaced after the query was planned; run the query again", object.name)
		}
		defer object.release()
	}
	account := q.engine.budget.Open("the query")
	defer account.Close()
	return q.plan.Run(ctx, exec.Options{
		Scheduler: q.engine.scheduler, Account: account, BatchSize: q.settings.batchSize, Timed: timed,
		Spill: q.engine.spill, OperatorMemory: q.settings.operatorMemory,
	}, sink)
}
