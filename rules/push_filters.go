package rules

import (
	"slices"

	"chevron/internal/slice"
	"chevron/logical"
)

// pushFilters is predicate pushdown. It moves each conjunct as far down as it can go: into a scan, into the
// lowest join that has its columns, or else onto the node that stops it.
//
//	Filter(a.x = 1 AND a.k = b.k, Join(a, b))  =>  Join(Scan(a, a.x = 1), b, a.k = b.k)
func pushFilters(c *Context, root logical.Node) logical.Node {
	return pushdown{Context: c, everywhere: true}.into(root, nil)
}

// pushFiltersEarly is [pushFilters] for a plan that is not yet unnested, and for its subqueries. It leaves fewer
// outer rows for a correlated subquery to serve, on the left of a LATERAL or in the input of a select list.
func pushFiltersEarly(c *Context, root logical.Node) logical.Node {
	return pushFilters(c, EachExpr(func(c *Context, e logical.Expr) logical.Expr {
		if subquery, ok := e.(*logical.Subquery); ok {
			return withPlan(subquery, pushFilters(c, subquery.Plan))
		}
		return e
	})(c, root))
}

// pushInto returns n with more conjuncts, each as far down as it can go.
func (c *Context) pushInto(n logical.Node, conjuncts []logical.Expr) logical.Node {
	return pushdown{Context: c}.into(n, conjuncts)
}

type pushdown struct {
	*Context
	// everywhere says to look for filters in nodes that no conjunct comes down to.
	everywhere bool
}

// into returns the rows of n that meet the conjuncts.
func (p pushdown) into(n logical.Node, conjuncts []logical.Expr) logical.Node {
	p.AbortIfCanceled()
	if len(conjuncts) == 0 && !p.everywhere {
		return n
	}
	passes := func(logical.Expr) bool { return false }
	switch n := n.(type) {
	case *logical.Scan:
		moved, kept := divide(conjuncts, where(func(e logical.Expr) bool { return isOver(e, n) }))
		return filtered(withConjuncts(n, withoutRepeats(slices.Concat(n.Filters, moved))), kept)
	case *logical.Filter:
		pushed := p.into(n.Input, slices.Concat(n.Conjuncts, conjuncts))
		if filter, ok := pushed.(*logical.Filter); ok && filter.Input == n.Input {
			return withConjuncts(n, filter.Conjuncts)
		}
		return pushed
	case *logical.Project:
		computed := definitions(n)
		moved, kept := divide(conjuncts, func(e logical.Expr) logical.Expr {
			if outgrows(e, computed) {
				return nil
			}
			e, _ = substituted(e, computed)
			return e
		})
		return filtered(logical.WithInputs(n, p.into(n.Input, moved)), kept)
	case *logical.Join:
		return p.intoJoin(n, conjuncts)
	case *logical.Barrier:
		return p.intoBarrier(n, conjuncts)
	case *logical.Union:
		moved, kept := divide(conjuncts, func(e logical.Expr) logical.Expr { return e })
		return filtered(logical.WithInputs(n, slice.Map(n.Branches, func(branch logical.Branch) logical.Node {
			return p.into(branch.Input, slice.Map(moved, logical.RenamingOf(n.Columns, branch.Columns).Expr))
		})...), kept)
	case *logical.With:
		return logical.WithInputs(n, p.into(n.Definition, nil), p.into(n.Body, conjuncts))
	case *logical.Aggregate:
		passes = func(e logical.Expr) bool { return !n.Keys.IsEmpty() && keepsGroupsWhole(e, n.Keys) }
	case *logical.Window:
		passes = func(e logical.Expr) bool { return keepsGroupsWhole(e, n.PartitionBy) }
	case *logical.Sort:
		passes = func(logical.Expr) bool { return n.Limit == logical.Unlimited }
	case *logical.Unnest:
		passes = func(e logical.Expr) bool { return isOver(e, n.Input) && (n.KeepEmpty || !logical.CanFail(e)) }
	}
	moved, kept := divide(conjuncts, where(passes))
	return filtered(p.MapInputs(n, func(input logical.Node) logical.Node { return p.into(input, moved) }), kept)
}

// maxPushedDepth is how deeply nested a conjunct may be and still take in more definitions. In a chain of projections
// that each compute a column from the last, every conjunct would grow as long as the chain, and be copied at each link.
const maxPushedDepth = 24

// outgrows reports whether a conjunct has a computed column too far down in it to be replaced by its definition.
func outgrows(conjunct logical.Expr, computed map[logical.ColumnID]logical.Expr) bool {
	var isTooDeep func(e logical.Expr, depth int) bool
	isTooDeep = func(e logical.Expr, depth int) bool {
		if ref, ok := e.(*logical.ColumnRef); ok {
			return depth > maxPushedDepth && computed[ref.ID] != nil && !isTrivial(computed[ref.ID])
		}
		return slices.ContainsFunc(logical.Operands(e), func(operand logical.Expr) bool {
			return isTooDeep(operand, depth+1)
		})
	}
	return isTooDeep(conjunct, 0)
}

// keepsGroupsWhole reports whether a conjunct has one value for all rows that are equal in some keys.
func keepsGroupsWhole(e logical.Expr, keys logical.ColSet) bool {
	return logical.ColumnsOf(e).SubsetOf(keys) && (equalMeansIdentical(e) || boundedColumn(e) != 0)
}

func filtered(n logical.Node, conjuncts []logical.Expr) logical.Node {
	return logical.NewFilter(n, withoutRepeats(conjuncts))
}

// divide splits conjuncts into those that move below a node, as restate gives them, and those that stay, for which
// it gives nil. A conjunct that can fail does not move past one that stays, which may be what guards it.
func divide(conjuncts []logical.Expr, restate func(logical.Expr) logical.Expr) (moved, kept []logical.Expr) {
	for _, conjunct := range conjuncts {
		if logical.IsRepeatable(conjunct) && (len(kept) == 0 || !logical.CanFail(conjunct)) {
			if restated := restate(conjunct); restated != nil {
				moved = append(moved, logical.Conjuncts(restated)...)
				continue
			}
		}
		kept = append(kept, conjunct)
	}
	return moved, kept
}

// where returns the argument of [divide] that moves, as they are, the conjuncts that pass a test.
func where(passes func(logical.Expr) bool) func(logical.Expr) logical.Expr {
	return func(e logical.Expr) logical.Expr {
		if passes(e) {
			return e
		}
		return nil
	}
}

func (p pushdown) intoJoin(n *logical.Join, conjuncts []logical.Expr) logical.Node {
	// Each conjunct goes into an input, into the condition of the join, or into a filter above it.
	var left, right, on, above []logical.Expr
	inner := n.IsPlainInner()
	filtersLeft := n.Kind == logical.InnerJoin || n.Kind == logical.SemiJoin
	for _, e := range n.On {
		switch {
		case filtersLeft && entersBelowJoin(e, n.Left):
			left = append(left, e)
		case n.Kind != logical.FullJoin && entersBelowJoin(e, n.Right):
			right = append(right, e)
		default:
			on = append(on, e)
		}
	}
	keepsLeft := n.KeepsLeft() || inner && len(n.On) == 0 && n.Right.Props().MinRows > 0
	for _, e := range conjuncts {
		switch {
		case n.Kind == logical.FullJoin || !logical.IsRepeatable(e):
			above = append(above, e)
		case entersBelowJoin(e, n.Left):
			left = append(left, e)
		case inner && entersBelowJoin(e, n.Right):
			right = append(right, e)
		case inner && !isOver(e, n.Left) && !isOver(e, n.Right) && (len(above) == 0 || isKeyOrSafe(e)):
			on = append(on, e)
			keepsLeft = false
		default:
			above = append(above, e)
		}
	}
	// A join that keeps every left row guards nothing, so even a conjunct that can fail may go below it.
	for keepsLeft && len(above) > 0 && isOver(above[0], n.Left) && logical.IsRepeatable(above[0]) {
		left = append(left, above[0])
		above = above[1:]
	}
	join := logical.WithInputs(n, p.into(n.Left, left), p.into(n.Right, right))
	return filtered(withConjuncts(join, withoutRepeats(on)), above)
}

// intoBarrier lets a conjunct in only if neither it, nor any definition that it takes in on its way down,
// can tell of a hidden row.
func (p pushdown) intoBarrier(n *logical.Barrier, conjuncts []logical.Expr) logical.Node {
	barrier := *n
	barrier.Input = p.into(n.Input, nil)
	var kept []logical.Expr
	for _, conjunct := range conjuncts {
		if logical.IsLeakproof(conjunct) && isOver(conjunct, n) {
			input := p.pushInto(barrier.Input, []logical.Expr{conjunct})
			if !logical.MayFailOnDroppedRows(input) {
				barrier.Input = input
				barrier.Entered++
				continue
			}
		}
		kept = append(kept, conjunct)
	}
	if barrier.Input != n.Input || barrier.Entered != n.Entered {
		n = logical.New(&barrier)
	}
	return filtered(n, kept)
}

func isKeyOrSafe(e logical.Expr) bool {
	c, ok := e.(*logical.Compare)
	return ok && c.Op == logical.Equal || !logical.CanFail(e)
}

// entersBelowJoin reports whether a conjunct may filter an input of a join, and so see
// rows that the join would drop. One that can fail may only if another join needs it as its condition.
func entersBelowJoin(e logical.Expr, input logical.Node) bool {
	columns := logical.ColumnsOf(e)
	if !columns.SubsetOf(input.Props().Output) || !logical.IsRepeatable(e) {
		return false
	}
	return !logical.CanFail(e) || spansJoin(columns, input)
}

// spansJoin reports whether the columns come from both inputs of an inner join at or near the top of n.
func spansJoin(columns logical.ColSet, n logical.Node) bool {
	switch n := n.(type) {
	case *logical.Filter:
		return spansJoin(columns, n.Input)
	case *logical.Project:
		for _, a := range n.Computed {
			if columns.Has(a.ID) {
				columns = columns.Minus(logical.SetOf(a.ID)).Union(logical.ColumnsOf(a.Expr))
			}
		}
		return spansJoin(columns, n.Input)
	case *logical.Join:
		if columns.SubsetOf(n.Left.Props().Output) {
			return spansJoin(columns, n.Left)
		}
		return n.IsPlainInner() && (!columns.SubsetOf(n.Right.Props().Output) || spansJoin(columns, n.Right))
	}
	return false
}
