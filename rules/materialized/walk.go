package materialized

import (
	"slices"

	"chevron/logical"
)

// eachSubquery visits the subqueries among a node's own expressions.
func eachSubquery(n logical.Node, visit func(*logical.Subquery)) {
	for _, e := range logical.ExprsOf(n) {
		logical.Contains(e, func(e logical.Expr) bool {
			if subquery, ok := e.(*logical.Subquery); ok {
				visit(subquery)
			}
			return false
		})
	}
}

// walkAll visits n and all below it, also in subqueries.
func walkAll(n logical.Node, visit func(logical.Node)) {
	logical.Walk(n, func(n logical.Node) bool {
		visit(n)
		eachSubquery(n, func(subquery *logical.Subquery) { walkAll(subquery.Plan, visit) })
		return true
	})
}

// anyNode reports whether a node that [walkAll] visits passes a test.
func anyNode(n logical.Node, test func(logical.Node) bool) (found bool) {
	walkAll(n, func(n logical.Node) { found = found || test(n) })
	return found
}

// mapSubqueries returns n with f's result as the plan of each of its own subqueries.
func mapSubqueries(n logical.Node, f func(*logical.Subquery) logical.Node) logical.Node {
	replace := func(e logical.Expr) logical.Expr {
		if subquery, ok := e.(*logical.Subquery); ok {
			if plan := f(subquery); plan != subquery.Plan {
				return &logical.Subquery{Kind: subquery.Kind, Plan: plan, Value: subquery.Value}
			}
		}
		return e
	}
	return logical.MapExprs(n, func(e logical.Expr) logical.Expr { return logical.Transform(e, replace) })
}

// mapAll applies f to each node that [walkAll] visits, inputs first.
func mapAll(n logical.Node, f func(logical.Node) logical.Node) logical.Node {
	n = logical.MapInputs(n, func(input logical.Node) logical.Node { return mapAll(input, f) })
	return f(mapSubqueries(n, func(subquery *logical.Subquery) logical.Node { return mapAll(subquery.Plan, f) }))
}

// isVolatile reports whether a node's own expressions, or anything in their subqueries, are volatile.
func isVolatile(n logical.Node) (found bool) {
	eachSubquery(n, func(subquery *logical.Subquery) { found = found || anyNode(subquery.Plan, logical.HasVolatile) })
	return found || logical.HasVolatile(n)
}

// demand is what the rest of a plan takes from a node.
type demand struct {
	columns logical.ColSet
	// order says that the order of the rows shows in the result.
	order bool
	// isSet says that it does not matter how often a row comes, as in the subquery of an IN.
	isSet bool
}

// below returns the demand on an input of n, given that on n.
func (d demand) below(n, input logical.Node) demand {
	switch n := n.(type) {
	case *logical.Project:
		for _, a := range n.Computed {
			if d.columns.Has(a.ID) {
				d.columns = d.columns.Union(logical.ColumnsOf(a.Expr))
			}
		}
	case *logical.Aggregate:
		calls := d.calls(n)
		d = demand{columns: n.Keys, order: slices.ContainsFunc(calls, takesRowsAsTheyCome)}
		for _, call := range calls {
			d.columns = d.columns.Union(call.Columns())
		}
	case *logical.With:
		if input == n.Definition {
			d = demand{columns: input.Props().Output, order: true}
		}
	case *logical.Join:
		d.columns = d.columns.Union(logical.Mentions(n)).Union(n.Right.Props().Outer)
		d.order = d.order && input == n.Left
	default:
		d.columns = d.columns.Union(logical.Mentions(n))
		d.order = d.orderBelow(n)
	}
	d.columns = d.columns.Intersect(input.Props().Output)
	d.isSet = d.isSetBelow(n, input)
	return d
}

func (d demand) isSetBelow(n, input logical.Node) bool {
	switch n := n.(type) {
	case *logical.Project, *logical.Filter, *logical.With:
		return d.isSet && !isVolatile(n)
	case *logical.Join:
		return !n.Kind.EmitsRight() && input == n.Right && !isVolatile(n)
	}
	return false
}

func (d demand) orderBelow(n logical.Node) bool {
	switch n := n.(type) {
	case *logical.Sort:
		return false
	case *logical.Limit:
		return true
	case *logical.Window:
		return len(n.OrderBy) == 0
	}
	return d.order
}

// calls returns those of an aggregate's calls that are in demand.
func (d demand) calls(n *logical.Aggregate) (calls []logical.AggregateCall) {
	for _, call := range n.Calls {
		if d.columns.Has(call.ID) {
			calls = append(calls, simplest(call))
		}
	}
	return calls
}
