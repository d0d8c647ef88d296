package materialized

import (
	"math"
	"slices"

	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// condition is a conjunct in a form that can be compared with those of another statement.
type condition struct {
	name digest
	// test is the conjunct, if it only compares one operand with constants. It is read without its operand.
	test    logical.Expr
	operand digest
	// alternatives has the terms of an OR.
	alternatives []condition
}

func (m *namer) condition(conjunct logical.Expr) condition {
	c := condition{name: m.expr(conjunct)}
	var operands []digest
	isTest := eachComparison(conjunct, func(operand logical.Expr, _ []types.Value) {
		operands = append(operands, m.expr(operand))
	})
	if isTest && len(slices.Compact(operands)) == 1 && !logical.HasSubquery(conjunct) {
		c.test, c.operand = conjunct, operands[0]
	} else if or, ok := conjunct.(*logical.Or); ok {
		c.alternatives = slice.Map(or.Terms, m.condition)
	}
	return c
}

// keysAreNotNull returns what the equalities of columns say of each alone. Some producers of Substrait spell that out.
func (k *block) keysAreNotNull(m *namer) (conditions []condition) {
	for _, conjunct := range k.conjuncts {
		if a, b, ok := k.equated(conjunct); ok {
			conditions = append(conditions,
				m.condition(logical.NewNotNull(k.Ref(a))), m.condition(logical.NewNotNull(k.Ref(b))))
		}
	}
	return conditions
}

// eachComparison reports whether e is made of comparisons with constants, and visits those.
func eachComparison(e logical.Expr, visit func(operand logical.Expr, constants []types.Value)) bool {
	switch e := e.(type) {
	case *logical.And, *logical.Or, *logical.Not:
		return !slices.ContainsFunc(logical.Operands(e), func(term logical.Expr) bool {
			return !eachComparison(term, visit)
		})
	case *logical.IsNull:
		visit(e.Input, nil)
		return true
	case *logical.In:
		visit(e.Input, e.Values)
		return !e.Input.Type().IsNested()
	case *logical.Compare:
		if c, ok := e.Right.(*logical.Const); ok && !c.Type().IsNested() {
			visit(e.Left, []types.Value{c.Value})
			return true
		}
	}
	return false
}

// followsFrom reports whether c is true of every row of which all premises are.
func (c condition) followsFrom(premises []condition) bool {
	var tests []logical.Expr
	for _, premise := range premises {
		if premise.name == c.name {
			return true
		}
		if c.test != nil && premise.test != nil && premise.operand == c.operand {
			tests = append(tests, premise.test)
		}
	}
	if tests != nil {
		return implies(logical.Conjunction(tests...), c.test)
	}
	return slices.ContainsFunc(c.alternatives, func(term condition) bool { return term.followsFrom(premises) })
}

// point is a value, or a place just below or just above one.
type point struct {
	value types.Value
	side  int
}

func (p point) compare(value types.Value) int {
	if order := p.value.Compare(value); order != 0 {
		return order
	}
	return p.side
}

// implies reports whether one test of an operand is true wherever another is. Neither changes between two neighbouring
// constants, so it tries NULL, each constant and a point to either side of each.
func implies(premise, conclusion logical.Expr) bool {
	// Without any constant there is only NULL and any other value.
	points := []point{{}, {value: types.BoolOf(true)}}
	var constants []types.Value
	eachComparison(logical.Conjunction(premise, conclusion), func(_ logical.Expr, values []types.Value) {
		constants = append(constants, slice.Filter(values, func(v types.Value) bool { return !v.IsNull() })...)
	})
	if len(constants) > 0 {
		points = points[:1]
	}
	for _, c := range constants {
		points = append(points, beside(c, -1), point{value: c}, beside(c, 1))
	}
	return !slices.ContainsFunc(points, func(p point) bool {
		return truthAt(premise, p) == isTrue && truthAt(conclusion, p) != isTrue
	})
}

// beside returns the point next to a value. Between whole numbers there is nothing, so x > 4 implies x >= 5.
func beside(value types.Value, side int) point {
	if value.Type.Layout() == types.Int {
		if x := types.As[int64](value); x != math.MinInt64 && x != math.MaxInt64 {
			return point{value: types.ValueOf(value.Type, x+int64(side))}
		}
	}
	return point{value, side}
}

// truth is a value of three-valued logic. AND is the least of its terms, OR the greatest, and NOT the negative.
type truth int

const (
	isFalse truth = iota - 1
	isUnknown
	isTrue
)

func truthOf(b bool) truth {
	if b {
		return isTrue
	}
	return isFalse
}

// truthAt computes a test that [eachComparison] accepts, for an operand at a point.
func truthAt(e logical.Expr, p point) truth {
	at := func(term logical.Expr) truth { return truthAt(term, p) }
	switch e := e.(type) {
	case *logical.And:
		return slices.Min(slice.Map(e.Terms, at))
	case *logical.Or:
		return slices.Max(slice.Map(e.Terms, at))
	case *logical.Not:
		return -at(e.Input)
	case *logical.IsNull:
		return truthOf(p.value.IsNull())
	case *logical.In:
		_, found := slices.BinarySearchFunc(e.Values, p, func(v types.Value, p point) int { return -p.compare(v) })
		if p.value.IsNull() || !found && e.Values[len(e.Values)-1].IsNull() {
			return isUnknown
		}
		return truthOf(found)
	}
	c := e.(*logical.Compare)
	constant := c.Right.(*logical.Const).Value
	if !c.Op.SeesNulls() && (p.value.IsNull() || constant.IsNull()) {
		return isUnknown
	}
	return truthOf(c.Op.Holds(p.compare(constant)))
}
