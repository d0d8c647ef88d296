package rules

import (
	"chevron/internal/slice"
	"chevron/logical"
)

// transferFilters copies what is known of a join key on one side to the other. Filters must be in place.
//
//	Join(Scan(a, a.k < 5), b, a.k = b.k)  =>  Join(Scan(a, a.k < 5), Scan(b, b.k < 5), a.k = b.k)
func transferFilters(c *Context, n logical.Node) logical.Node {
	if join, ok := n.(*logical.Join); ok && join.Kind != logical.FullJoin && !c.Stopped() {
		var toLeft, toRight []logical.Expr
		for _, conjunct := range join.On {
			left, right, ok := equatedColumns(conjunct)
			if join.Right.Props().Output.Has(left) {
				left, right = right, left
			}
			if !ok || !join.Left.Props().Output.Has(left) || !join.Right.Props().Output.Has(right) {
				continue
			}
			ofLeft, ofRight := boundsOf(join.Left, left), boundsOf(join.Right, right)
			toRight = append(toRight, c.missing(ofLeft, ofRight, right)...)
			if join.Kind == logical.InnerJoin || join.Kind == logical.SemiJoin {
				toLeft = append(toLeft, c.missing(ofRight, ofLeft, left)...)
			}
		}
		n = logical.WithInputs(n, c.pushInto(join.Left, toLeft), c.pushInto(join.Right, toRight))
	}
	return c.MapInputs(n, func(input logical.Node) logical.Node { return transferFilters(c, input) })
}

// missing returns the bounds that are not among those held, as conditions on a column.
func (c *Context) missing(bounds, held []logical.Expr, column logical.ColumnID) []logical.Expr {
	restate := func(bound logical.Expr) logical.Expr {
		return logical.Transform(bound, func(e logical.Expr) logical.Expr {
			if _, ok := e.(*logical.ColumnRef); ok {
				return c.Ref(column)
			}
			return e
		})
	}
	if len(bounds) == 0 {
		return nil
	}
	known := setOf(slice.Map(held, restate))
	return slice.Filter(slice.Map(bounds, restate), func(bound logical.Expr) bool {
		_, added := known.Add(bound)
		return added
	})
}

// boundsOf returns comparisons with constants that hold for a column of n. Each is
// written on that column or on one that equals it.
func boundsOf(n logical.Node, column logical.ColumnID) (bounds []logical.Expr) {
	var visit func(n logical.Node, equal logical.ColSet)
	visit = func(n logical.Node, equal logical.ColSet) {
		if !equal.Intersects(n.Props().Output) {
			return
		}
		switch n := n.(type) {
		case *logical.Join:
			if n.Kind != logical.InnerJoin && n.Kind != logical.SemiJoin {
				if n.Kind != logical.FullJoin {
					visit(n.Left, equal)
				}
				return
			}
		case *logical.With:
			visit(n.Body, equal)
			return
		case *logical.Barrier:
			return
		case *logical.Project:
			for _, a := range n.Computed {
				if ref, ok := a.Expr.(*logical.ColumnRef); ok && equal.Has(a.ID) {
					equal = equal.With(ref.ID)
				}
			}
		}
		for _, conjunct := range conjunctsOf(n) {
			if a, b, ok := equatedColumns(conjunct); ok && equal.Has(a) != equal.Has(b) {
				equal = equal.With(a, b)
			} else if equal.Has(boundedColumn(conjunct)) {
				bounds = append(bounds, conjunct)
			}
		}
		for _, input := range n.Inputs() {
			visit(input, equal)
		}
	}
	visit(n, logical.SetOf(column))
	return bounds
}

// boundedColumn returns the one column that e compares with constants, or zero if e does anything else.
func boundedColumn(e logical.Expr) logical.ColumnID {
	switch e := e.(type) {
	case *logical.ColumnRef:
		return e.ID
	case *logical.In:
		return boundedColumn(e.Input)
	case *logical.Compare:
		if _, ok := e.Right.(*logical.Const); ok {
			return boundedColumn(e.Left)
		}
	case *logical.And, *logical.Or:
		terms := logical.Operands(e)
		column := boundedColumn(terms[0])
		for _, term := range terms[1:] {
			if boundedColumn(term) != column {
				return 0
			}
		}
		return column
	}
	return 0
}
