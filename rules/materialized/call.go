package materialized

import (
	"slices"

	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
)

// simplest returns a call without the clauses that do not change its result.
func simplest(call logical.AggregateCall) logical.AggregateCall {
	if !call.Fn.Traits.Has(function.NeedsOrder) {
		call.OrderBy = nil
	}
	if call.Fn.Traits.Has(function.IgnoresDuplicates) {
		call.Distinct = false
	}
	return call
}

// takesRowsAsTheyCome reports whether the result of a call depends on the order of its input.
func takesRowsAsTheyCome(call logical.AggregateCall) bool {
	return call.Fn.Traits.Has(function.NeedsOrder) && call.OrderBy == nil
}

// whole returns the aggregate of which fn is the first half, as under grouping sets, or else fn itself.
func whole(fn *function.Aggregate) *function.Aggregate {
	if fn.Whole != nil {
		return fn.Whole
	}
	return fn
}

// mergeableParts returns the calls whose states a call is finished from: a sum and a count for a mean, and else the
// call itself. It returns nil unless each state is one small column that can be merged in any order.
func mergeableParts(call logical.AggregateCall) []logical.AggregateCall {
	fn := whole(call.Fn)
	if call.Distinct || fn.Traits.Has(function.Holistic|function.NeedsOrder|function.Sampled) {
		return nil
	}
	// A subquery can stand in only one place of a plan.
	if slices.ContainsFunc(call.Args, logical.HasSubquery) || call.Filter != nil && logical.HasSubquery(call.Filter) {
		return nil
	}
	parts := fn.Parts
	if parts == nil {
		if len(fn.State) != 1 {
			return nil
		}
		parts = []*function.Aggregate{fn}
	}
	return slice.Map(parts, func(part *function.Aggregate) logical.AggregateCall {
		return logical.AggregateCall{Fn: part, Args: call.Args, Filter: call.Filter}
	})
}

// partial returns the call that computes the state of another, as a new column.
func partial(b *logical.Builder, call logical.AggregateCall) logical.AggregateCall {
	call.Fn = call.Fn.Partial()
	call.ID = b.NewColumn(call.Fn.Name, call.Fn.Result)
	return call
}
