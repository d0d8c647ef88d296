// Package joinorder picks the order of joins, and the side that each builds on.
//
// A tree of joins and filters is taken apart into a graph. Its relations are
// whatever stands below, and its edges are the conditions. Equal columns form
// classes, so any two relations of a class can be joined directly.
//
// The right input of a semi, anti, mark, single or left join is a dependent
// relation. It enters a plan only by that join, which may come as soon as the
// relations that its condition names are there, or as late as the very end:
//
//	(A ⋈ B) ⟕ C  =  (A ⟕ C) ⋈ B     if the condition of ⟕ does not name B
//
// Dynamic programming tries every bushy plan over connected sets (Moerkotte and
// Neumann 2006), cross products of tiny relations included. A graph with too many
// of them is first shrunk greedily, by joining the pair with the smallest result.
//
// A plan's cost counts runtime filters. A join's build side runs first and thins
// every relation of the probe side that has a column in a class of its keys. So the
// cheapest plan is often a chain that starts from the most selective filter.
package joinorder

import (
	"slices"

	"chevron/costing"
	"chevron/logical"
)

// Reorder returns the plan with each tree of joins in the cheapest order found.
func Reorder(b *logical.Builder, e *costing.Estimator, root logical.Node) logical.Node {
	var visit func(n logical.Node) logical.Node
	visit = func(n logical.Node) logical.Node {
		if !startsGraph(n) {
			return withBuildSide(e, logical.MapInputs(n, visit))
		}
		g := newGraph(b, e, n, visit)
		if ordered := g.build(g.search()); !sameJoins(n, ordered) {
			return logical.NewProject(ordered, n.Props().Output, nil)
		}
		return n
	}
	e.Prefetch(root)
	return visit(root)
}

// sameJoins reports whether two trees of the same relations and conditions have them in the same places.
func sameJoins(a, b logical.Node) bool {
	x, joinsA := a.(*logical.Join)
	y, joinsB := b.(*logical.Join)
	return a == b || joinsA && joinsB && x.BuildLeft == y.BuildLeft && len(x.On) == len(y.On) && sameJoins(x.Left, y.Left) && sameJoins(x.Right, y.Right)
}

// startsGraph reports whether n is a join that can move, under any filters and projections that can.
func startsGraph(n logical.Node) bool {
	for canMove(n) {
		if _, ok := n.(*logical.Join); ok {
			return true
		}
		n = n.Inputs()[0]
	}
	return false
}

func canMove(n logical.Node) bool {
	switch n := n.(type) {
	case *logical.Project:
		return len(n.Computed) == 0
	case *logical.Filter:
		return !slices.ContainsFunc(n.Conjuncts, logical.IsVolatile)
	case *logical.Join:
		return n.Kind != logical.FullJoin && n.Nearest == nil && !n.IsDependent() && !slices.ContainsFunc(logical.ExprsOf(n), logical.IsVolatile)
	}
	return false
}

// withBuildSide makes a join that cannot move build on its smaller input.
func withBuildSide(e *costing.Estimator, n logical.Node) logical.Node {
	join, ok := n.(*logical.Join)
	if !ok || !join.CanBuildLeft() || join.IsDependent() || e.Rows(join.Left) >= e.Rows(join.Right) {
		return n
	}
	turned := *join
	turned.BuildLeft = true
	return logical.New(&turned)
}
