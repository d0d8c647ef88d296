package rules

import (
	"slices"

	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
)

// ignoreDuplicates stops a join from repeating rows where only their presence counts: below
// a DISTINCT or a MAX, or on the right of a semi join. It runs once joins are ordered,
// since a semi join is harder to move, and only where a join is expected to multiply rows.
//
//	Distinct(l.x, Inner(l, r))  =>  Distinct(l.x, Semi(l, r))
//	Distinct(l.x, Left(l, r))   =>  Distinct(l.x, l)
//
// In a chain, such as the steps of a funnel, each semi join moves down, so that the join below can become one too.
//
//	Distinct(a.x, Inner(Inner(a, b), c))  =>  Distinct(a.x, Semi(a, Semi(b, c)))    if c is joined to b alone
func ignoreDuplicates(c *Context, root logical.Node) logical.Node {
	return duplicates{c, map[logical.SharedID]usage{}}.visit(root, counted)
}

// usage says what the nodes above make of some rows.
type usage struct {
	// counted says that a repeated row may change the result.
	// If it cannot, read has all the columns that the nodes above look at.
	counted bool
	read    logical.ColSet
}

var counted = usage{counted: true}

// and returns the usage with more columns read.
func (u usage) and(read logical.ColSet) usage {
	if u.counted {
		return u
	}
	return usage{read: u.read.Union(read)}
}

type duplicates struct {
	*Context
	// shared has the usage by all the Refs seen so far.
	shared map[logical.SharedID]usage
}

func (d duplicates) visit(n logical.Node, u usage) logical.Node {
	switch n := n.(type) {
	case *logical.Filter:
		u = u.through(n.Conjuncts)
	case *logical.Project:
		u = u.through(logical.ExprsOf(n)).and(n.Pass)
	case *logical.Join:
		return d.join(n, u)
	case *logical.Aggregate:
		u = usage{read: n.Keys}
		for _, call := range n.Calls {
			u = u.and(call.Columns())
			ignoresRepeats := call.Distinct || call.Fn.Traits.Has(function.IgnoresDuplicates)
			if !ignoresRepeats || isVolatileCall(call) {
				u = counted
			}
		}
	case *logical.Union:
		return logical.WithInputs(n, slice.Map(n.Branches, func(branch logical.Branch) logical.Node {
			return d.visit(branch.Input, u.and(logical.SetOf(branch.Columns...)))
		})...)
	case *logical.With:
		body := d.visit(n.Body, u)
		return logical.WithInputs(n, d.visit(n.Definition, d.shared[n.ID]), body)
	case *logical.Ref:
		d.shared[n.ID] = d.shared[n.ID].and(logical.SetOf(n.Sources...))
		if u.counted {
			d.shared[n.ID] = counted
		}
	default:
		u = counted
	}
	return d.MapInputs(n, func(input logical.Node) logical.Node { return d.visit(input, u) })
}

// through returns the usage of rows that some expressions are evaluated for.
func (u usage) through(exprs []logical.Expr) usage {
	if u.counted || slices.ContainsFunc(exprs, logical.IsVolatile) {
		return counted
	}
	return u.and(logical.ColumnsOf(exprs...))
}

func (d duplicates) join(n *logical.Join, u usage) logical.Node {
	unread := func(input logical.Node) bool { return !u.counted && !u.read.Intersects(input.Props().Output) }
	multiplies := func(kept logical.Node) bool { return d.Estimator.Rows(n) > minFanOut*d.Estimator.Rows(kept) }
	switch {
	case n.Kind == logical.LeftJoin && unread(n.Right):
		return d.visit(n.Left, u)
	case n.IsPlainInner() && unread(n.Right) && multiplies(n.Left):
		n = withKind(n, logical.SemiJoin)
	case n.IsPlainInner() && unread(n.Left) && multiplies(n.Right):
		n = logical.New(&logical.Join{
			Kind: logical.SemiJoin, Left: n.Right, Right: n.Left, On: n.On, BuildLeft: !n.BuildLeft,
		})
	}
	if !u.counted {
		if lowered := d.belowInnerJoin(n); lowered != nil {
			return d.join(lowered, u)
		}
	}
	exprs := logical.ExprsOf(n)
	left := u.through(exprs)
	right := left
	switch {
	case !n.Kind.EmitsRight():
		right = usage{}.through(exprs)
	case n.Kind == logical.SingleJoin:
		right = counted
	}
	return logical.WithInputs(n, d.visit(n.Left, left), d.visit(n.Right, right))
}

// belowInnerJoin moves a semi join to the one input of the inner join below it that it reads, if that join multiplies
// the input's rows. It returns nil otherwise.
func (d duplicates) belowInnerJoin(semi *logical.Join) *logical.Join {
	inner, ok := semi.Left.(*logical.Join)
	if semi.Kind != logical.SemiJoin || !ok || !inner.IsPlainInner() || logical.HasVolatile(semi) ||
		logical.AnyNeedsGuard(semi) {
		return nil
	}
	read, inputs := logical.ColumnsOf(semi.On...).Intersect(inner.Props().Output), inner.Inputs()
	for i, input := range inputs {
		rows := d.Estimator.Rows(input)
		if read.SubsetOf(input.Props().Output) && d.Estimator.Rows(inner) > minFanOut*rows {
			inputs[i] = logical.New(&logical.Join{
				Kind: logical.SemiJoin, Left: input, Right: semi.Right, On: semi.On,
				BuildLeft: rows < d.Estimator.Rows(semi.Right),
			})
			return logical.WithInputs(inner, inputs...).(*logical.Join)
		}
	}
	return nil
}

// minFanOut is the number of matches for each row from which finding just one pays.
const minFanOut = 1.5
