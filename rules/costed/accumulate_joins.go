package costed

import (
	"slices"

	"chevron/costing"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

const (
	// minPairsPerSortedRow is how many pairs a join can make and aggregate in the time that a window takes for one row.
	minPairsPerSortedRow = 32
	// rowsPerCrossedRow is about how often a row is sorted if its case has a second inequality.
	rowsPerCrossedRow = 12
)

// AccumulateJoins computes the aggregates of a join on inequalities as running totals, with no pairs. Correlated
// running counts and sums have that shape. The rows of both inputs are sorted together, so that each row of a, which
// has the grouping keys, comes just after all the rows of b that it matches.
//
//	Aggregate(by a.g; f(b.v), Inner(a, b, a.k = b.k AND b.t <= a.t))
//	  =>  Aggregate(by g; final_f(p), Filter(from a AND n > 0,
//	        Window(p := partial_f(v), n := count(*), both of the rows from b; partition by k order by t, Union(a, b))))
//
// A condition with an OR or a <> is first split into cases (accumulate_cases.go), each with a window of its own
// (accumulate_window.go).
func AccumulateJoins(b *logical.Builder, e *costing.Estimator, root logical.Node) logical.Node {
	return accumulateJoins(b, e, root, func(logical.AggregateCall) bool { return true })
}

// AccumulateDistinct is [AccumulateJoins] for the aggregates with a DISTINCT, before that becomes a grouping.
func AccumulateDistinct(b *logical.Builder, e *costing.Estimator, root logical.Node) logical.Node {
	return accumulateJoins(b, e, root, func(call logical.AggregateCall) bool { return call.Distinct })
}

func accumulateJoins(
	b *logical.Builder, e *costing.Estimator, root logical.Node, isWanted func(logical.AggregateCall) bool,
) logical.Node {
	if b.WholeAggregates {
		return root
	}
	var visit func(n logical.Node) logical.Node
	visit = func(n logical.Node) logical.Node {
		rewritten := b.MapInputs(n, visit)
		if aggregate, ok := n.(*logical.Aggregate); !ok || !slices.ContainsFunc(aggregate.Calls, isWanted) {
			return rewritten
		}
		if found := asAccumulation(b, n); found == nil || !found.pays(e) {
			return rewritten
		}
		// A rewrite of the inputs may have lost a fact that the first look relied on.
		found := asAccumulation(b, rewritten)
		if found == nil {
			return rewritten
		}
		if accumulated := found.apply(); found.err == nil {
			return accumulated
		}
		return rewritten
	}
	return visit(root)
}

// accumulation is an aggregate of a join that running totals can replace.
type accumulation struct {
	*logical.Builder
	aggregate *logical.Aggregate
	join      *logical.Join
	// keys and calls are the aggregate's, over the columns of the join.
	keys  []logical.Assignment
	calls []logical.AggregateCall
	// asking is the input that has the grouping keys, and counted the one that has the arguments.
	asking, counted logical.Node
	cases           []matchCase
	// err says that a function could not be bound, as a program's own registry may lack it.
	err error
}

func asAccumulation(b *logical.Builder, n logical.Node) *accumulation {
	a := &accumulation{Builder: b, aggregate: n.(*logical.Aggregate)}
	input, computed := a.aggregate.Input, map[logical.ColumnID]logical.Expr{}
	if project, ok := input.(*logical.Project); ok {
		input = project.Input
		for _, assignment := range project.Computed {
			computed[assignment.ID] = assignment.Expr
		}
	}
	join, ok := input.(*logical.Join)
	if !ok || join.Nearest != nil || join.Kind != logical.InnerJoin && join.Kind != logical.LeftJoin {
		return nil
	}
	if _, residual := join.Keys(); len(residual) == 0 {
		return nil
	}
	inline := func(e logical.Expr) logical.Expr { return logical.Substitute(e, computed) }
	for key := range a.aggregate.Keys.All() {
		a.keys = append(a.keys, logical.Assignment{ID: key, Expr: inline(b.Ref(key))})
	}
	a.calls = slice.Map(a.aggregate.Calls, func(call logical.AggregateCall) logical.AggregateCall {
		return mapCall(call, inline)
	})
	a.join, a.asking, a.counted = join, join.Left, join.Right
	if !a.fitsSides() && join.Kind == logical.InnerJoin {
		a.asking, a.counted = a.counted, a.asking
	}
	if !a.fitsSides() || slices.ContainsFunc(a.calls, a.needsPairs) || !a.findCases() {
		return nil
	}
	return a
}

func mapCall(call logical.AggregateCall, f func(logical.Expr) logical.Expr) logical.AggregateCall {
	call.Args = slice.Map(call.Args, f)
	if call.Filter != nil {
		call.Filter = f(call.Filter)
	}
	return call
}

// isSafeFor reports whether e can be computed for all rows of an input, also for those that have no match.
func isSafeFor(e logical.Expr, input logical.Node) bool {
	return isOver(e, input) && !logical.IsVolatile(e) && !logical.NeedsGuard(e, input)
}

func (a *accumulation) fitsSides() bool {
	keyIsElsewhere := func(key logical.Assignment) bool { return !isSafeFor(key.Expr, a.asking) }
	isElsewhere := func(e logical.Expr) bool { return e != nil && !isSafeFor(e, a.counted) }
	return !slices.ContainsFunc(a.keys, keyIsElsewhere) &&
		!slices.ContainsFunc(a.calls, func(call logical.AggregateCall) bool {
			return !call.Columns().SubsetOf(a.counted.Props().Output) ||
				slices.ContainsFunc(call.Args, isElsewhere) || isElsewhere(call.Filter)
		})
}

// findCases sets the cases, and reports whether windows can compute them.
func (a *accumulation) findCases() bool {
	// A join computes its keys for all rows, and so its inequality if there is nothing else.
	_, residual := a.join.Keys()
	_, isOneComparison := a.join.Across(logical.Conjunction(a.join.On...))
	if !isOneComparison && slices.ContainsFunc(residual, func(e logical.Expr) bool { return !isSafeFor(e, a.join) }) {
		return false
	}
	a.cases = matchCases(a.asking, a.counted, a.join.On)
	hasOrder := func(m matchCase) bool { return m.order != nil }
	if len(a.cases) == 0 || len(a.cases) == 1 && !hasOrder(a.cases[0]) {
		return false
	}
	return !a.needsWholeGroups() || len(a.keys) > 0 && len(a.cases) == 1 && a.cases[0].cross == nil
}

// hasSmallState reports whether a call, but for a DISTINCT, has partial results that are cheap to merge.
func hasSmallState(call logical.AggregateCall) bool {
	return call.OrderBy == nil && len(call.Fn.State) > 0 && !call.Fn.Traits.Has(function.Holistic)
}

// needsWholeGroups reports whether some call must see all the pairs of a group in one frame.
func (a *accumulation) needsWholeGroups() bool {
	return slices.ContainsFunc(a.calls, func(call logical.AggregateCall) bool {
		return call.Distinct || !hasSmallState(call)
	})
}

// needsPairs reports whether a call cannot be a running total, which also takes in rows that have no match.
func (a *accumulation) needsPairs(call logical.AggregateCall) bool {
	fn := call.Fn
	if !hasSmallState(call) {
		// These are the ones for which a window need not read each frame whole.
		isQuick := fn.NewSelector != nil || fn.Best != nil || fn.MostFrequent || fn.ListsFrequent > 0 || fn.Entropy
		countsPadding := a.join.Kind == logical.LeftJoin && (!ignoresPadding(call) || !fn.Empty.IsNull())
		// A window also finishes the frames of the counted rows, which no group has.
		return !isQuick || countsPadding || fn.Traits.Has(function.ResultCanFail)
	}
	isAsWideAsItsSum := func(e logical.Expr) bool {
		return e.Type().Layout() == types.Wide || e.Type().Layout() == types.Span
	}
	mayOverflow := fn.Role == function.RoleOther && fn.Best == nil && slices.ContainsFunc(call.Args, isAsWideAsItsSum)
	return mayOverflow || call.Distinct && fn.Traits.Has(function.NeedsOrder)
}

// ignoresPadding reports whether the row that a left join pads adds nothing to a call.
func ignoresPadding(call logical.AggregateCall) bool {
	return len(call.Args) > 0 && call.Fn.Traits.Has(function.IgnoresNulls) && !logical.StrictIn(call.Args[0]).IsEmpty()
}

func (a *accumulation) pays(e *costing.Estimator) bool {
	asking, counted := e.Estimate(a.asking), e.Estimate(a.counted)
	if a.needsWholeGroups() && e.Rows(a.aggregate) < asking.Rows/2 {
		return false
	}
	var sortedRows, pairs float64
	for _, m := range a.cases {
		sortedRows += asking.Rows + counted.Rows
		if m.cross != nil {
			sortedRows += rowsPerCrossedRow * (asking.Rows + counted.Rows)
		}
		comparisons, share := slices.Concat(m.keys, m.order[:min(len(m.order), 1)]), 1.0
		if band := m.band(); band != nil {
			comparisons, share = m.keys, e.BandShare(asking, counted, band[0], band[1])
		}
		on := slices.Concat(m.asking, m.counted, slice.Map(comparisons, func(c *logical.Compare) logical.Expr { return c }))
		keys := slice.Map(m.keys, func(c *logical.Compare) logical.Expr { return c })
		feared := asking.Rows * fearedCandidates(e, a.counted, keys)
		pairs += share * max(e.Join(logical.InnerJoin, asking, counted, on, 0).Rows, feared)
	}
	return pairs >= minPairsPerSortedRow*sortedRows
}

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
				ID: a.NewColumn(a.NameOf(call.ID), call.Fn.Result), Fn: unbounded(call.Fn).Final(), Args: []logical.Expr{partial},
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
	aggregate := &logical.Aggregate{Input: logical.Extend(input, keys...), Keys: logical.SetOf(columns...), Calls: calls}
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
