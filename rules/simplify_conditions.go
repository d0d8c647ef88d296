package rules

import (
	"slices"

	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
)

// simplifyConditions simplifies the conjuncts of a scan, a filter or a join, where NULL is as good as FALSE.
//
//	x IS NOT DISTINCT FROM 5          =>  x = 5
//	coalesce(p, FALSE)                =>  p
//	coalesce(x, 0) > 1                =>  x > 1
//	x = y OR x IS NULL AND y IS NULL  =>  x IS NOT DISTINCT FROM y
//	x = x                             =>  x IS NOT NULL
//	TRUE                              =>  nothing
func simplifyConditions(_ *Context, n logical.Node) logical.Node {
	if len(conjunctsOf(n)) == 0 {
		return n
	}
	notNull := notNullBelow(n)
	conjuncts := slice.Map(conjunctsOf(n), func(e logical.Expr) logical.Expr { return asCondition(e, notNull) })
	return withConjuncts(n, withoutRepeats(slices.DeleteFunc(conjuncts, isTrue)))
}

// asCondition returns an expression that is true just where e is.
func asCondition(e logical.Expr, notNull logical.ColSet) logical.Expr {
	switch e := e.(type) {
	case *logical.And, *logical.Or:
		simplify := func(term logical.Expr) logical.Expr { return asCondition(term, notNull) }
		return withNullSafeEquality(logical.MapOperands(e, simplify))
	case *logical.Const:
		if e.Value.IsNull() {
			return logical.False
		}
	case *logical.Coalesce:
		if len(e.Terms) == 2 && isBoolean(e.Terms[1], false) {
			return e.Terms[0]
		}
	case *logical.Case:
		if len(e.Results) == 1 && isBoolean(e.Results[0], true) && isNeverTrue(e.Else) {
			return e.Conditions[0]
		}
	case *logical.In:
		if last := len(e.Values) - 1; last > 0 && e.Values[last].IsNull() {
			return &logical.In{Input: e.Input, Values: e.Values[:last]}
		}
	case *logical.Compare:
		if first := withoutFailingDefault(e); first != nil {
			return &logical.Compare{Op: e.Op, Left: first, Right: e.Right}
		}
		switch {
		case e.Op == logical.NotDistinct && isBoolean(e.Right, true):
			return e.Left
		case e.Op == logical.NotDistinct && (logical.NeverNull(e.Left, notNull) || logical.NeverNull(e.Right, notNull)):
			return &logical.Compare{Op: logical.Equal, Left: e.Left, Right: e.Right}
		case e.Op == logical.Equal && logical.Same(e.Left, e.Right) && isSafe(e):
			return logical.NewNotNull(e.Left)
		}
	}
	return e
}

// withNullSafeEquality finds the OR by which tools that write for many engines let NULL keys match.
func withNullSafeEquality(e logical.Expr) logical.Expr {
	terms := logical.Disjuncts(e)
	if len(terms) != 2 || logical.IsVolatile(e) {
		return e
	}
	for i, term := range terms {
		c, ok := term.(*logical.Compare)
		tests := logical.Conjuncts(terms[1-i])
		if !ok || c.Op != logical.Equal || len(tests) != 2 {
			continue
		}
		inOrder := testsNull(tests[0], c.Left) && testsNull(tests[1], c.Right)
		swapped := testsNull(tests[1], c.Left) && testsNull(tests[0], c.Right)
		if inOrder || swapped {
			return &logical.Compare{Op: logical.NotDistinct, Left: c.Left, Right: c.Right}
		}
	}
	return e
}

// testsNull reports whether a test is true just where a value is NULL.
func testsNull(test, value logical.Expr) bool {
	isNull, ok := test.(*logical.IsNull)
	if !ok {
		return false
	}
	if logical.Same(isNull.Input, value) {
		return true
	}
	// A plain cast is NULL just where its operand is.
	cast, ok := value.(*logical.Call)
	if !ok || cast.Fn.Role != function.RoleCast || cast.Fn.Traits.Has(function.MakesNulls|function.SeesNulls) {
		return false
	}
	return testsNull(test, cast.Args[0])
}

// withoutFailingDefault returns x for `coalesce(x, c) op d` if `c op d` is false, and otherwise nil.
func withoutFailingDefault(e *logical.Compare) logical.Expr {
	coalesce, isCoalesce := e.Left.(*logical.Coalesce)
	_, limit, isBound := withConstant(e)
	if !isCoalesce || !isBound || len(coalesce.Terms) != 2 || e.Op.SeesNulls() {
		return nil
	}
	fallback, ok := coalesce.Terms[1].(*logical.Const)
	if !ok || fallback.Value.IsNull() {
		return nil
	}
	if e.Op.Holds(fallback.Value.Compare(limit)) {
		return nil
	}
	return coalesce.Terms[0]
}

// notNullBelow returns the columns that have a value wherever the expressions of n read them.
func notNullBelow(n logical.Node) (columns logical.ColSet) {
	if scan, ok := n.(*logical.Scan); ok {
		return scan.NeverNullInTable()
	}
	for _, input := range n.Inputs() {
		columns = columns.Union(input.Props().NotNull)
	}
	return columns
}

// removeNullTests drops the handling of NULL from expressions that never have one.
//
//	x IS NULL       =>  FALSE
//	coalesce(x, y)  =>  x
func removeNullTests(_ *Context, n logical.Node) logical.Node {
	notNull := notNullBelow(n)
	simplify := func(e logical.Expr) logical.Expr {
		switch e := e.(type) {
		case *logical.IsNull:
			if logical.NeverNull(e.Input, notNull) && isSafe(e.Input) {
				return logical.False
			}
		case *logical.Coalesce:
			return simplifyCoalesce(e, notNull)
		}
		return e
	}
	return logical.MapExprs(n, func(e logical.Expr) logical.Expr { return logical.Transform(e, simplify) })
}
