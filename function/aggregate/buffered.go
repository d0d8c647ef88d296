package aggregate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"chevron/function"
	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

// OrderKey is a key of the ORDER BY in a call of an aggregate.
type OrderKey struct {
	Type                   types.Type
	Descending, NullsFirst bool
}

// Buffered returns fn with DISTINCT, ORDER BY or both. It takes fn's arguments and then
// the sort keys. Of rows with equal arguments, DISTINCT keeps the first to come, with its keys.
func Buffered(fn *function.Aggregate, distinct bool, order []OrderKey) *function.Aggregate {
	c := collection{columns: slices.Clone(fn.Params), sorts: len(order) > 0, finishesEmpty: true}
	for _, key := range order {
		c.columns = append(c.columns, key.Type)
	}
	if len(c.columns) == 0 {
		return fn
	}
	traits := fn.Traits
	if traits.Has(function.IgnoresNulls) {
		c.required = 1
	}
	if len(order) > 0 {
		traits &^= function.NeedsOrder
	}
	if distinct {
		c.distinct = len(fn.Params)
		traits = traits | function.IgnoresDuplicates
	}
	c.newFinisher = func(account *memory.Account) finisher {
		r := &replay{inner: fn.New(account), order: order, args: vector.NewBatch(fn.Params).ChargeTo(account)}
		return r.finish
	}
	buffered := c.aggregate(fn.Result, traits, c.columns...)
	buffered.Name = fn.Name
	buffered.Variant = fmt.Sprint(fn.Variant, distinct, order)
	buffered.Empty = fn.Empty
	return buffered
}

// replay feeds collected rows to another accumulator, in order.
type replay struct {
	inner            function.Accumulator
	order            []OrderKey
	args             *vector.Batch
	rows, groupOfRow []uint32
}

func (r *replay) finish(ctx context.Context, groups *arranged, out *vector.Vector) error {
	r.inner.Clear()
	if err := r.inner.Grow(len(groups.ranges)); err != nil {
		return err
	}
	r.groupOfRow = vector.Sized(&r.groupOfRow, groups.columns[0].Len())[:0]
	for group, rows := range groups.ranges {
		for range rows.Length {
			r.groupOfRow = append(r.groupOfRow, uint32(group))
		}
	}
	rows := sortRanges(ctx, &r.rows, groups.ranges, groups.columns[len(r.args.Columns):], r.order)
	step := vector.RowsPerGather(groups.columns[:len(r.args.Columns)], len(rows))
	for from := 0; from < len(rows); from += step {
		to := min(from+step, len(rows))
		r.args.Gather(&vector.Batch{Columns: groups.columns}, rows[from:to])
		if err := cmp.Or(r.inner.Update(r.groupOfRow[from:to], r.args.Columns), ctx.Err()); err != nil {
			return err
		}
	}
	return r.inner.Finish(ctx, 0, len(groups.ranges), out)
}
