package costed

import (
	"math"
	"slices"

	"chevron/costing"
	"chevron/logical"
	"chevron/types"
)

// BoundJoins gives a join with many candidates conditions that it can search by. They follow from conjuncts that it
// cannot use, because they can fail or mix the columns of both inputs. Build sides must have been chosen.
//
//	Filter(l.t >= r.t - d, Inner(l, r))  =>  Filter(l.t >= r.t - d, Inner(l, Project(lo := r.t - d, r), l.t >= lo))
//	Left(l, r, abs(l.t - r.t) < 5)       =>  Left(l, Project(lo, hi, r), l.t >= lo AND l.t <= hi AND abs(l.t - r.t) < 5)
//
// The new conditions never fail. Where lo cannot be computed it is the least value of its type, which rules out no
// pair. The conjunct itself stays where it was, so it still fails for that row if, and only if, a pair reaches it.
func BoundJoins(b *logical.Builder, e *costing.Estimator, root logical.Node) logical.Node {
	rows := e.Profile(root)
	// above has the bounds that every row of n must meet to be of any use.
	var visit func(n logical.Node, above []bound) logical.Node
	visit = func(n logical.Node, above []bound) logical.Node {
		switch n := n.(type) {
		case *logical.Project:
			return logical.WithInputs(n, visit(n.Input, above))
		case *logical.Filter:
			return logical.WithInputs(n, visit(n.Input, slices.Concat(above, boundsOf(b, n.Conjuncts))))
		case *logical.Join:
			own := boundsOf(b, n.On)
			var toLeft, toRight []bound
			switch {
			case n.IsPlainInner():
				own = slices.Concat(own, above)
				toLeft, toRight = own, own
			case n.Kind != logical.FullJoin:
				toLeft = above
			}
			rewritten := logical.WithInputs(n, visit(n.Left, toLeft), visit(n.Right, toRight))
			across, gates := boundsAcross(n, own), gatesOf(n)
			if len(across)+len(gates) == 0 || n.Nearest != nil || candidatesPerRow(e, n, rows) < minBandCandidates {
				return rewritten
			}
			return withBounds(b, rewritten.(*logical.Join), across, gates)
		}
		return b.MapInputs(n, func(input logical.Node) logical.Node { return visit(input, nil) })
	}
	return visit(root, nil)
}

// bound is an inequality that never fails, and that holds wherever a conjunct is true.
type bound struct {
	*logical.Compare
	conjunct logical.Expr
}

// boundsOf returns the bounds that follow from some conjuncts and that a band join could not take from them itself.
func boundsOf(b *logical.Builder, conjuncts []logical.Expr) (bounds []bound) {
	for _, conjunct := range conjuncts {
		var implied []*logical.Compare
		switch e := conjunct.(type) {
		case *logical.Let:
			// BETWEEN names its operand, so as to compute it once.
			if canComputeEarly(e) {
				body := logical.Substitute(e.Body, map[logical.ColumnID]logical.Expr{e.Column: e.Value})
				for _, inner := range boundsOf(b, logical.Conjuncts(body)) {
					implied = append(implied, inner.Compare)
				}
			}
		case *logical.Compare:
			implied = boundsOfComparison(b, e)
		case *logical.Or:
			implied = boundsOfDisjunction(b, e)
		}
		for _, c := range implied {
			bounds = append(bounds, bound{c, conjunct})
		}
	}
	return bounds
}

func boundsOfComparison(b *logical.Builder, c *logical.Compare) []*logical.Compare {
	if _, isConstant := c.Left.(*logical.Const); isConstant {
		c = &logical.Compare{Op: c.Op.Commuted(), Left: c.Right, Right: c.Left}
	}
	if limit, isConstant := c.Right.(*logical.Const); isConstant {
		return boundsOfDistance(b, c.Left, c.Op, limit)
	}
	_, _, hasExtremes := extremesOf(c.Left.Type())
	if !c.Op.IsOrdering() || !hasExtremes || !canComputeEarly(c) {
		return nil
	}
	lesser, greater := c.Left, c.Right
	if c.Op == logical.Greater || c.Op == logical.GreaterEqual {
		lesser, greater = greater, lesser
	}
	bounds := boundsOfVaryingDistance(b, lesser, greater)
	if !logical.CanFail(c) {
		return append(bounds, boundsOfExtremes(lesser, greater)...)
	}
	return append(bounds, atMost(b, operand{lesser, lesser}, operand{greater, greater}))
}

// canComputeEarly reports whether a TRY of e is harmless for any row. Text and lists may take any amount of memory.
func canComputeEarly(e logical.Expr) bool {
	return logical.IsRepeatable(e) && !logical.Contains(e, func(e logical.Expr) bool {
		_, isCall := e.(*logical.Call)
		return isCall && (e.Type().Layout() == types.Bytes || e.Type().IsNested())
	})
}

// extremesOf returns the values that sort first and last in a type.
func extremesOf(t types.Type) (least, greatest types.Value, ok bool) {
	switch {
	case t.Layout() == types.Float:
		return types.ValueOf(t, math.Inf(-1)), types.ValueOf(t, math.NaN()), true
	case t.IsNumeric():
		lo, hi := t.Range()
		return types.IntegerOf(t, lo), types.IntegerOf(t, hi), true
	case t == types.Date || t.IsTimestamp():
		return types.ValueOf(t, -t.Infinity()), types.ValueOf(t, t.Infinity()), true
	}
	return least, greatest, false
}

// operand is one side of a bound. Its value is computed from source, a part of the conjunct whose being NULL keeps the
// conjunct from being true.
type operand struct{ value, source logical.Expr }

// atMost returns `lesser <= greater`, which also holds where either value fails, or is NULL though its source is not.
func atMost(b *logical.Builder, lesser, greater operand) *logical.Compare {
	least, greatest, _ := extremesOf(lesser.value.Type())
	return &logical.Compare{Op: logical.LessEqual, Left: lesser.orElse(b, least), Right: greater.orElse(b, greatest)}
}

func (o operand) orElse(b *logical.Builder, extreme types.Value) logical.Expr {
	value, strict := o.value, logical.StrictIn(o.source)
	switch {
	case logical.CanFail(value):
		value = &logical.Try{Input: value}
	case value == o.source || logical.NeverNull(value, strict):
		return value
	}
	value = &logical.Coalesce{Terms: []logical.Expr{value, &logical.Const{Value: extreme}}}
	if strict.IsEmpty() {
		return value
	}
	// A row with a NULL matches nothing, and must not become a candidate for everything.
	var present []logical.Expr
	for id := range strict.All() {
		present = append(present, logical.NewNotNull(b.Ref(id)))
	}
	return logical.NewIf(logical.Conjunction(present...), value, logical.NullOf(extreme.Type))
}

// boundsAcross returns the bounds that compare the inputs of a join, as [logical.Join.Across] gives them.
func boundsAcross(n *logical.Join, bounds []bound) (across []*logical.Compare) {
	for _, b := range bounds {
		c, ok := n.Across(b.Compare)
		if ok && !searchesBy(n, b.conjunct) {
			across = append(across, c)
		}
	}
	return across
}

func searchesBy(n *logical.Join, conjunct logical.Expr) bool {
	c, ok := n.Across(conjunct)
	return ok && slices.ContainsFunc(n.BandConditions(), func(d *logical.Compare) bool { return logical.Same(c, d) })
}

// gatesOf returns, for each conjunct of a join that names one input alone and can fail, whether it is true or fails.
// The join tests that once for each row.
func gatesOf(n *logical.Join) (gates []logical.Expr) {
	for _, conjunct := range n.On {
		if !logical.CanFail(conjunct) || !canComputeEarly(conjunct) {
			continue
		}
		columns := logical.ColumnsOf(conjunct)
		if columns.SubsetOf(n.Left.Props().Output) || columns.SubsetOf(n.Right.Props().Output) {
			isTrue := &logical.Compare{Op: logical.NotDistinct, Left: conjunct, Right: logical.True}
			gates = append(gates, &logical.Coalesce{Terms: []logical.Expr{&logical.Try{Input: isTrue}, logical.True}})
		}
	}
	return gates
}

// withBounds adds to the condition of a join. The operands of the bounds become columns of its inputs, so that they
// are not computed for each pair.
func withBounds(b *logical.Builder, n *logical.Join, bounds []*logical.Compare, gates []logical.Expr) logical.Node {
	left, right := b.Project(n.Left), b.Project(n.Right)
	var on []logical.Expr
	for _, c := range bounds {
		l, r := left.Reuse("bound", c.Left), right.Reuse("bound", c.Right)
		on = append(on, &logical.Compare{Op: c.Op, Left: b.Ref(l), Right: b.Ref(r)})
	}
	join := *n
	join.Left, join.Right = left.Extended(), right.Extended()
	join.On = slices.Concat(on, n.On, gates)
	return logical.NewProject(logical.New(&join), n.Props().Output, nil)
}
