package arrowconv

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"chevron/fault"
	"chevron/internal/civil"
	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

// RecordBytes is the most data in a record of more than one row. It is well
// under the 4 MiB that the strictest clients accept as a message.
const RecordBytes = 2 << 20

// Output turns the rows of one result into records. It is safe for concurrent use.
// The memory of a released record is used again for a later one.
type Output struct {
	schema  *arrow.Schema
	columns []types.Type
	account *memory.Account
	zone    *time.Location

	mu     sync.Mutex
	idle   []*recordBuilder
	closed bool
}

// NewOutput returns an output whose buffers are charged to an account.
func (m Mapping) NewOutput(columns []types.Field, account *memory.Account) *Output {
	o := &Output{schema: m.Schema(columns), account: account, zone: time.UTC}
	if zone, err := civil.LoadLocation(m.Zone); m.Zone != "" && err == nil {
		o.zone = zone
	}
	for _, column := range columns {
		o.columns = append(o.columns, column.Type)
	}
	return o
}

// Schema returns the schema of the records.
func (o *Output) Schema() *arrow.Schema { return o.schema }

// Close lets other results use the memory of the records, each once it is released.
func (o *Output) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, d := range o.idle {
		d.pool.Close()
	}
	o.idle = nil
	o.closed = true
}

// NewEncoder returns an encoder for one goroutine.
func (o *Output) NewEncoder() *Encoder { return &Encoder{output: o} }

func (o *Output) newBuilder() *recordBuilder {
	o.mu.Lock()
	defer o.mu.Unlock()
	if last := len(o.idle) - 1; last >= 0 {
		d := o.idle[last]
		o.idle = o.idle[:last]
		return d
	}
	pool := o.account.OpenCollected("a record")
	d := &recordBuilder{output: o, pool: pool, columns: make([]*column, len(o.columns))}
	for i, t := range o.columns {
		d.columns[i] = newColumn(t, o.schema.Field(i).Type, d.pool, o.zone)
	}
	return d
}

// recordBuilder holds a record being written. Once the record is finished, this is the allocator of its buffers, which
// is how it learns that the last reader is done.
type recordBuilder struct {
	arrowmemory.GoAllocator
	output *Output
	// pool owns the buffers. The query's account cannot, because it recycles its memory when the query ends, while the
	// network may still be sending the record.
	pool            *memory.Account
	columns         []*column
	rows            int
	bytes, reserved int64
	buffersOut      atomic.Int32 // the buffers that Arrow has not yet released
}

// lend wraps memory of the record in an Arrow buffer, whose release calls [recordBuilder.Free].
func (d *recordBuilder) lend(content []byte) *arrowmemory.Buffer {
	d.buffersOut.Add(1)
	return arrowmemory.NewBufferWithAllocator(content, d)
}

// Free implements [arrowmemory.Allocator].
func (d *recordBuilder) Free([]byte) {
	if d.buffersOut.Add(-1) > 0 {
		return
	}
	d.rows, d.bytes = 0, 0
	for _, column := range d.columns {
		column.clear()
	}
	d.output.mu.Lock()
	defer d.output.mu.Unlock()
	if d.output.closed {
		d.pool.Close()
	} else {
		d.output.idle = append(d.output.idle, d)
	}
}

func (d *recordBuilder) finish() arrow.RecordBatch {
	defer d.lend(nil).Release() // one more buffer keeps the count above zero meanwhile, and serves a record with none
	arrays := make([]arrow.Array, len(d.columns))
	for i, column := range d.columns {
		data := column.finish(d)
		arrays[i] = array.MakeFromData(data)
		data.Release()
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(d.output.schema, arrays, int64(d.rows))
}

// Encoder gathers batches into records of up to [RecordBytes].
type Encoder struct {
	output  *Output
	builder *recordBuilder
}

// Append adds rows, passing each record that fills up to emit, which must release it.
func (e *Encoder) Append(batch *vector.Batch, emit func(arrow.RecordBatch) error) error {
	if batch.Rows == 0 {
		return nil
	}
	var bytes int64
	for _, v := range batch.Columns {
		bytes += encodedSize(v, 0, batch.Rows)
	}
	switch {
	case bytes > RecordBytes && batch.Rows > 1:
		return e.appendHalves(batch, emit)
	case bytes > math.MaxInt32:
		return fault.New(fault.Exhausted, "a row of the result is over the limit of 2 GiB for one Arrow message")
	case e.builder != nil && e.builder.bytes+bytes > RecordBytes:
		if err := e.Flush(emit); err != nil {
			return err
		}
	}
	if e.builder == nil {
		e.builder = e.output.newBuilder()
	}
	d := e.builder
	d.rows += batch.Rows
	d.bytes += bytes
	if err := d.reserve(d.bytes); err != nil {
		return err
	}
	for i, column := range d.columns {
		if err := column.append(batch.Columns[i]); err != nil {
			return err
		}
	}
	return d.reserve(d.pool.Used()) // buffers grow in steps, so they may be larger than their content
}

// reserve raises what is charged for the record to the given bytes.
func (d *recordBuilder) reserve(bytes int64) error {
	if bytes <= d.reserved {
		return nil
	}
	if err := d.output.account.Reserve(bytes - d.reserved); err != nil {
		return err
	}
	d.reserved = bytes
	return nil
}

func (e *Encoder) appendHalves(batch *vector.Batch, emit func(arrow.RecordBatch) error) error {
	half := vector.NewBatch(e.output.columns)
	half.Slice(batch, 0, batch.Rows/2)
	if err := e.Append(half, emit); err != nil {
		return err
	}
	half.Slice(batch, batch.Rows/2, batch.Rows)
	return e.Append(half, emit)
}

// Flush passes the rows that are waiting, if any, to emit.
func (e *Encoder) Flush(emit func(arrow.RecordBatch) error) error {
	d := e.builder
	if d == nil {
		return nil
	}
	e.builder = nil
	return emit(d.finish())
}

// encodedSize returns an upper bound on the bytes that rows [from, to) of v take in Arrow, not counting validity bits.
// An offset takes 4 bytes.
func encodedSize(v *vector.Vector, from, to int) int64 {
	rows := int64(to - from)
	switch t := v.Type(); {
	case t == types.UUID:
		return rows * (4 + uuidLength)
	case t.Layout() == types.Bytes:
		if longest, ok := longestShortEntry(v); ok {
			return rows * int64(4+longest)
		}
		return rows*4 + textLength(v, from, to)
	case t == types.Variant:
		return rows*4 + jsonLength(v, from, to)
	case t.Kind == types.KindEnum:
		return rows*4 + labelsLength(v, from, to)
	case t.Layout() == types.Repeated:
		total, nulls := rows*4, v.Nulls()
		if t.Size() > 0 && nulls != nil {
			total += int64(len(vector.Where(new([]uint32), nulls[from:to], true))) * nullSize(t)
		}
		for i, r := range vector.Values[vector.Range](v)[from:to] {
			if r.Length > 0 && (nulls == nil || !nulls[from+i]) {
				total += encodedSize(v.Child(0), int(r.Offset), int(r.Offset+r.Length))
			}
		}
		return total
	case t.Layout() == types.Record:
		total := rows
		if v.MayHaveNulls() && t.HasArray() {
			total += rows * nullSize(t)
		}
		for i := range t.Fields() {
			total += encodedSize(v.Child(i), from, to)
		}
		return total
	case t.Layout() == types.Wide, t.Layout() == types.Span, t.Kind == types.KindDecimal:
		return rows * 16
	}
	return rows * 8
}

// textLength returns the bytes of the strings in rows [from, to) that are not NULL.
func textLength(v *vector.Vector, from, to int) int64 {
	total, nulls := 0, v.Nulls()
	values := vector.Values[string](v)[from:to]
	if nulls == nil {
		for _, s := range values {
			total += len(s)
		}
		return int64(total)
	}
	for i, null := range nulls[from:to] {
		total += len(values[i]) * vector.Bit(!null)
	}
	return int64(total)
}
