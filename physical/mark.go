package physical

import (
	"slices"

	"chevron/logical"
	"chevron/types"
)

// expandTest spells a three-valued mark join in two-valued ones, which only ask whether a match exists:
//
//	true     if Test is true for some match
//	NULL     else if Test is NULL for some match
//	false    otherwise
//
// Test can be NULL only where one of the values that it compares is. So the second question is asked
// of the few right rows with such a NULL, and of the few left rows with one, and stays linear.
func (l *lowerer) expandTest(n *logical.Join) logical.Node {
	shared, sources := l.NewShared(), n.Right.Props().Output.List()
	root := n.Left
	exists := func(right logical.Expr, conditions ...logical.Expr) logical.Expr {
		ref, renaming := l.Read(shared, n.Right, sources), logical.Renaming{Columns: map[logical.ColumnID]logical.ColumnID{}}
		for i, source := range sources {
			renaming.Columns[source] = ref.Columns[i]
		}
		j := &logical.Join{Kind: logical.MarkJoin, Left: root, Right: ref, Mark: l.NewColumn("exists", types.Boolean)}
		if right != nil {
			j.Right = logical.NewFilter(ref, []logical.Expr{renaming.Expr(right)})
		}
		for _, condition := range slices.Concat(n.On, conditions) {
			j.On = append(j.On, logical.Conjuncts(renaming.Expr(condition))...)
		}
		root = logical.New(j)
		return l.Ref(j.Mark)
	}
	matches := exists(nil, n.Test)
	unknown := []logical.Expr{&logical.IsNull{Input: n.Test}}
	var unknowns []logical.Expr
	if leftNull, rightNull, ok := nullOperands(n); !ok {
		unknowns = append(unknowns, exists(nil, unknown...))
	} else {
		if len(logical.Conjuncts(n.Test)) == 1 {
			unknown = nil
		}
		if leftNull != nil {
			unknowns = append(unknowns, exists(nil, append(unknown, logical.Disjunction(leftNull...))...))
		}
		if rightNull != nil {
			unknowns = append(unknowns, exists(logical.Disjunction(rightNull...), unknown...))
		}
	}
	mark := &logical.Case{
		Conditions: []logical.Expr{matches, logical.Disjunction(unknowns...)},
		Results:    []logical.Expr{logical.True, logical.NullOf(types.Boolean)}, Else: logical.False,
	}
	body := logical.NewProject(root, n.Left.Props().Output, []logical.Assignment{{ID: n.Mark, Expr: mark}})
	return logical.New(&logical.With{ID: shared, Definition: n.Right, Body: body})
}

// nullOperands returns the tests for a NULL operand on either side, if Test is comparisons between the sides.
func nullOperands(n *logical.Join) (left, right []logical.Expr, ok bool) {
	for _, conjunct := range logical.Conjuncts(n.Test) {
		c, ok := n.Across(conjunct)
		if !ok || c.Op.SeesNulls() {
			return nil, nil, false
		}
		if !logical.NeverNull(c.Left, n.Left.Props().NotNull) {
			left = append(left, &logical.IsNull{Input: c.Left})
		}
		if !logical.NeverNull(c.Right, n.Right.Props().NotNull) {
			right = append(right, &logical.IsNull{Input: c.Right})
		}
	}
	return left, right, true
}
