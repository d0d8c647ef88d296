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
		on := slices.Concat(m.asking, m.counted,
			slice.Map(comparisons, func(c *logical.Compare) logical.Expr { return c }))
		keys := slice.Map(m.keys, func(c *logical.Compare) logical.Expr { return c })
		feared := asking.Rows * fearedCandidates(e, a.counted, keys)
		pairs += share * max(e.Join(logical.InnerJoin, asking, counted, on, 0).Rows, feared)
	}
	return pairs >= minPairsPerSortedRow*sortedRows
}
