package costed

import (
	"slices"

	"chevron/logical"
	"chevron/types"
)

// boundsOfExtremes returns what follows from a comparison with greatest or least, which skip NULLs. People test
// intervals for an overlap so.
//
//	greatest(a, b) < least(c, d)  =>  a <= c AND a <= d AND b <= c AND b <= d, each of which a NULL passes
func boundsOfExtremes(lesser, greater logical.Expr) (bounds []*logical.Compare) {
	least, greatest, _ := extremesOf(lesser.Type())
	operands := func(e logical.Expr, name string, ifNull types.Value) (all []logical.Expr) {
		call, ok := e.(*logical.Call)
		if !ok || call.Fn.Name != name {
			return []logical.Expr{e}
		}
		for _, arg := range call.Args {
			all = append(all, orConstant(arg, ifNull))
		}
		return all
	}
	lessers, greaters := operands(lesser, "greatest", least), operands(greater, "least", greatest)
	if pairs := len(lessers) * len(greaters); pairs == 1 || pairs > maxAlternatives {
		return nil
	}
	for _, l := range lessers {
		for _, g := range greaters {
			bounds = append(bounds, &logical.Compare{Op: logical.LessEqual, Left: l, Right: g})
		}
	}
	return bounds
}

func orConstant(e logical.Expr, ifNull types.Value) logical.Expr {
	return &logical.Coalesce{Terms: []logical.Expr{e, &logical.Const{Value: ifNull}}}
}

// boundsOfDisjunction returns bounds that hold whichever term is true. Each term must bound the same operand, or else
// lifts the bound where it is true.
//
//	x < a OR x = a AND p   =>  x <= a
//	x < a OR x < b         =>  x <= greatest(a, b)
//	x < a OR a IS NULL     =>  x <= CASE WHEN a IS NULL THEN infinity ELSE a END
func boundsOfDisjunction(b *logical.Builder, or *logical.Or) (bounds []*logical.Compare) {
	if len(or.Terms) > maxAlternatives || !canComputeEarly(or) {
		return nil
	}
	byTerm := make([][]*logical.Compare, len(or.Terms))
	var anchors []*logical.Compare
	for i, term := range or.Terms {
		byTerm[i] = inequalitiesOf(b, term)
		if anchors == nil {
			anchors = byTerm[i]
		}
	}
	for _, anchor := range anchors[:min(len(anchors), maxAlternatives)] {
		c := widestBound(b, or.Terms, byTerm, anchor)
		if c != nil && !slices.ContainsFunc(bounds, func(d *logical.Compare) bool { return sameOperands(c, d) }) {
			bounds = append(bounds, c)
		}
	}
	return bounds
}

// inequalitiesOf returns the <= and >= between columns that follow from a condition and never fail,
// each both ways round.
func inequalitiesOf(b *logical.Builder, condition logical.Expr) (all []*logical.Compare) {
	add := func(lesser, greater logical.Expr) {
		_, _, hasExtremes := extremesOf(lesser.Type())
		if hasExtremes && !logical.ColumnsOf(lesser).IsEmpty() && !logical.ColumnsOf(greater).IsEmpty() {
			all = append(all,
				&logical.Compare{Op: logical.LessEqual, Left: lesser, Right: greater},
				&logical.Compare{Op: logical.GreaterEqual, Left: greater, Right: lesser})
		}
	}
	conjuncts := logical.Conjuncts(condition)
	for _, conjunct := range conjuncts {
		c, ok := conjunct.(*logical.Compare)
		if !ok || c.Op.SeesNulls() || logical.CanFail(c) {
			continue
		}
		if orderingsOf(c.Op)&isGreater == 0 {
			add(c.Left, c.Right)
		}
		if orderingsOf(c.Op)&isLess == 0 {
			add(c.Right, c.Left)
		}
	}
	for _, implied := range boundsOf(b, conjuncts) {
		add(implied.Left, implied.Right)
	}
	return all
}

// widestBound returns, as a <=, the bound on the left operand of an anchor that all terms imply, or nil.
func widestBound(
	b *logical.Builder, terms []logical.Expr, byTerm [][]*logical.Compare, anchor *logical.Compare,
) *logical.Compare {
	var limits, lifting []logical.Expr
	for i, inequalities := range byTerm {
		at := slices.IndexFunc(inequalities, func(c *logical.Compare) bool {
			return c.Op == anchor.Op && logical.Same(c.Left, anchor.Left)
		})
		switch {
		case at < 0 && logical.CanFail(terms[i]):
			return nil
		case at < 0:
			lifting = append(lifting, terms[i])
		case !slices.ContainsFunc(limits, func(e logical.Expr) bool { return logical.Same(e, inequalities[at].Right) }):
			limits = append(limits, inequalities[at].Right)
		}
	}
	least, none, _ := extremesOf(anchor.Left.Type())
	widest := "greatest"
	if anchor.Op == logical.GreaterEqual {
		none, widest = least, "least"
	}
	bounded, limit := anchor.Left, limits[0]
	if len(limits) > 1 {
		var err error
		if limit, err = b.Call(widest, limits...); err != nil || limit.Type() != bounded.Type() {
			return nil
		}
	}
	if lifting != nil {
		bounded = orConstant(bounded, none)
		limit = logical.NewIf(logical.Disjunction(lifting...), &logical.Const{Value: none}, limit)
	}
	if anchor.Op == logical.GreaterEqual {
		bounded, limit = limit, bounded
	}
	return &logical.Compare{Op: logical.LessEqual, Left: bounded, Right: limit}
}
