package costed

import (
	"slices"

	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// reader returns an input anew, with the ids that its columns have there.
type reader func() (logical.Node, logical.Renaming)

func (a *accumulation) apply() logical.Node {
	if len(a.cases) == 1 && a.join.Kind == logical.InnerJoin && !a.hasUnevenGroups() {
		// The result takes the ids of the grouping keys, so the input that has them gets new ones.
		asking := func() (logical.Node, logical.Renaming) { return a.Copy(a.asking) }
		counted := func() (logical.Node, logical.Renaming) { return a.counted, logical.Renaming{} }
		return a.union(a.accumulate(asking, counted))
	}
	withAsking, asking := a.share(a.asking)
	withCounted, counted := a.share(a.counted)
	if !a.hasUnevenGroups() {
		return withAsking.Around(withCounted.Around(a.union(a.accumulate(asking, counted))))
	}
	// One frame holds all pairs of a group only if that has one asking row. Any other groups are still joined.
	withSizes, alone, together := a.byGroupSize(asking)
	body := a.union(a.accumulate(alone, counted), a.joinAndAggregate(together, counted))
	return withAsking.Around(withCounted.Around(withSizes.Around(body)))
}

// hasUnevenGroups reports whether a call needs whole groups, and some of those may have several asking rows.
func (a *accumulation) hasUnevenGroups() bool {
	return a.needsWholeGroups() && !a.asking.Props().IsKey(a.aggregate.Keys.Intersect(a.asking.Props().Output))
}

func (a *accumulation) share(n logical.Node) (logical.With, reader) {
	with, ref := a.Share(n)
	return with, func() (logical.Node, logical.Renaming) { return a.Reread(ref, ref.Props().Output) }
}

// byGroupSize splits the asking rows into those that are alone in their group, and the others.
func (a *accumulation) byGroupSize(asking reader) (with logical.With, alone, together reader) {
	input, ids := asking()
	keys, size := a.Project(input), a.aggregateCall("count_star")
	window := &logical.Window{Calls: []logical.WindowCall{{AggregateCall: size, Frame: wholePartition}}}
	for _, key := range a.keys {
		window.PartitionBy = window.PartitionBy.With(keys.Add("key", ids.Expr(key.Expr)))
	}
	window.Input = keys.Extended()
	with, read := a.share(logical.New(window))
	withSize := func(op logical.CompareOp) reader {
		return func() (logical.Node, logical.Renaming) {
			rows, again := read()
			own := a.asking.Props().Output.List()
			test := &logical.Compare{Op: op, Left: a.Ref(again.Column(size.ID)), Right: bigInt(1)}
			return logical.NewFilter(rows, []logical.Expr{test}),
				logical.RenamingOf(own, slice.Map(slice.Map(own, ids.Column), again.Column))
		}
	}
	return with, withSize(logical.Equal), withSize(logical.Greater)
}

// accumulate returns the keys and the results of the groups.
func (a *accumulation) accumulate(asking, counted reader) logical.Branch {
	var parts []logical.Branch
	for _, m := range a.cases {
		parts = append(parts, a.runningTotals(m, asking, counted))
	}
	if a.join.Kind == logical.LeftJoin {
		parts = append(parts, a.unmatched(asking, counted))
	}
	all := parts[0]
	if len(parts) > 1 {
		all = a.Union(true, parts...)
	}
	columns := slices.Clone(all.Columns[:len(a.keys)])
	total := &logical.Aggregate{Input: all.Input, Keys: logical.SetOf(columns...)}
	for i, call := range a.calls {
		partial := a.Ref(all.Columns[len(a.keys)+i])
		// A call with no small state has one result for each group already.
		final := a.aggregateCall("any_value", partial)
		if hasSmallState(call) {
			final = logical.AggregateCall{
				ID: a.NewColumn(a.NameOf(call.ID), call.Fn.Result),
				Fn: unbounded(call.Fn).Final(), Args: []logical.Expr{partial},
			}
		}
		total.Calls, columns = append(total.Calls, final), append(columns, final.ID)
	}
	return logical.Branch{Input: logical.New(total), Columns: columns}
}

// unbounded returns the form of an aggregate that cannot fail for rows which are in no pair.
func unbounded(fn *function.Aggregate) *function.Aggregate {
	if fn.Unbounded != nil {
		return fn.Unbounded
	}
	return fn
}

// partialOf returns, as a new column, the call that gives what the last aggregate takes for a call.
func (a *accumulation) partialOf(call logical.AggregateCall) logical.AggregateCall {
	if hasSmallState(call) {
		call.Fn = unbounded(call.Fn).Partial()
	}
	call.ID = a.NewColumn(a.NameOf(call.ID), call.Fn.Result)
	return call
}

// unmatched returns the keys and the partial results of the rows that a left join pads.
func (a *accumulation) unmatched(asking, counted reader) logical.Branch {
	left, leftIDs := asking()
	partials := slice.Map(a.calls, a.partialOf)
	if !slices.ContainsFunc(a.calls, func(call logical.AggregateCall) bool { return !ignoresPadding(call) }) {
		// All that matters is that their groups exist, so any asking row will do.
		values := slice.Map(a.keys, func(key logical.Assignment) logical.Expr { return leftIDs.Expr(key.Expr) })
		for _, partial := range partials {
			values = append(values, logical.NullOf(partial.Fn.Result))
		}
		return logical.NewBranch(left, slice.Map(values, func(e logical.Expr) logical.Assignment {
			return a.Assign("value", e)
		}))
	}
	right, rightIDs := counted()
	on := slice.Map(a.join.On, func(e logical.Expr) logical.Expr { return leftIDs.Expr(rightIDs.Expr(e)) })
	nulls := map[logical.ColumnID]logical.Expr{}
	for id := range a.counted.Props().Output.All() {
		nulls[id] = logical.NullOf(a.TypeOf(id))
	}
	for i, partial := range partials {
		if hasSmallState(a.calls[i]) {
			partials[i] = mapCall(partial, func(e logical.Expr) logical.Expr { return logical.Substitute(e, nulls) })
		} else {
			partials[i] = a.aggregateCall("any_value", logical.NullOf(partial.Fn.Result))
		}
	}
	return a.grouped(logical.NewJoin(logical.AntiJoin, left, right, on), leftIDs, partials)
}

// joinAndAggregate returns the keys and the results of the groups, by way of their pairs.
func (a *accumulation) joinAndAggregate(asking, counted reader) logical.Branch {
	left, leftIDs := asking()
	right, rightIDs := counted()
	on := slice.Map(a.join.On, func(e logical.Expr) logical.Expr { return leftIDs.Expr(rightIDs.Expr(e)) })
	calls := slice.Map(a.calls, func(call logical.AggregateCall) logical.AggregateCall {
		call = mapCall(call, rightIDs.Expr)
		call.ID = a.NewColumn(a.NameOf(call.ID), call.Fn.Result)
		call.OrderBy = mapOrder(call.OrderBy, rightIDs.Column)
		return call
	})
	return a.grouped(logical.NewJoin(a.join.Kind, left, right, on), leftIDs, calls)
}

func mapOrder(keys []logical.SortKey, f func(logical.ColumnID) logical.ColumnID) (mapped []logical.SortKey) {
	for _, key := range keys {
		key.Column = f(key.Column)
		mapped = append(mapped, key)
	}
	return mapped
}

// grouped returns the keys and some calls, of an input that has the asking columns under the given ids.
func (a *accumulation) grouped(input logical.Node, ids logical.Renaming, calls []logical.AggregateCall) logical.Branch {
	keys := slice.Map(a.keys, func(key logical.Assignment) logical.Assignment {
		return a.Assign(a.NameOf(key.ID), ids.Expr(key.Expr))
	})
	columns := idsOf(keys)
	aggregate := &logical.Aggregate{
		Input: logical.Extend(input, keys...), Keys: logical.SetOf(columns...), Calls: calls,
	}
	for _, call := range calls {
		columns = append(columns, call.ID)
	}
	return logical.Branch{Input: logical.New(aggregate), Columns: columns}
}

// union returns the rows of some branches under the ids of the aggregate.
func (a *accumulation) union(branches ...logical.Branch) logical.Node {
	columns := idsOf(a.keys)
	for _, call := range a.calls {
		columns = append(columns, call.ID)
	}
	if len(branches) > 1 {
		return logical.New(&logical.Union{Columns: columns, Branches: branches})
	}
	return logical.RenamingOf(branches[0].Columns, columns).Node(branches[0].Input)
}

func idsOf(assignments []logical.Assignment) []logical.ColumnID {
	return slice.Map(assignments, func(a logical.Assignment) logical.ColumnID { return a.ID })
}

func (a *accumulation) aggregateCall(name string, args ...logical.Expr) logical.AggregateCall {
	call, err := a.Aggregate(name, args...)
	if err != nil {
		a.err = err
		// The plan is dropped, and only has to be built to its end.
		return a.calls[0]
	}
	return call
}

func (a *accumulation) call(name string, args ...logical.Expr) logical.Expr {
	result, err := a.Call(name, args...)
	if err != nil {
		a.err = err
		return args[0]
	}
	return result
}

func bigInt(n int64) logical.Expr { return &logical.Const{Value: types.BigIntOf(n)} }
