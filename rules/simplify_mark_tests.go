package rules

import (
	"slices"

	"chevron/logical"
	"chevron/types"
)

// maxSplitEqualities bounds the splitting of a test, each equality of which triples the joins.
const maxSplitEqualities = 3

// simplifyMarkTests leaves a mark join as little as may be to test with three values, since
// a test of more than one equality compares each row that has a NULL with all of the other side.
//
//	any(p AND q)  =>  any(q) on p  if p is never NULL
func simplifyMarkTests(c *Context, n logical.Node) logical.Node {
	join, ok := n.(*logical.Join)
	if !ok || join.Test == nil || logical.IsVolatile(join.Test) {
		return n
	}
	notNull, terms := notNullBelow(n), logical.Conjuncts(join.Test)
	isCertain := func(e logical.Expr) bool { return logical.NeverNull(e, notNull) }
	if certain := keeping(terms, isCertain); len(certain) > 0 {
		return markJoin(join.Left, join.Right, join.Mark, slices.Concat(join.On, certain), slices.DeleteFunc(slices.Clone(terms), isCertain))
	}
	keys, _ := logical.NewJoin(logical.InnerJoin, join.Left, join.Right, terms).Keys()
	if len(keys) != len(terms) || len(keys) < 2 || len(keys) > maxSplitEqualities {
		return n
	}
	return c.splitByNulls(join, keys[0], terms[1:])
}

func markJoin(left, right logical.Node, mark logical.ColumnID, on, test []logical.Expr) logical.Node {
	join := &logical.Join{Kind: logical.MarkJoin, Left: left, Right: right, Mark: mark, On: on}
	if len(test) > 0 {
		join.Test = logical.Conjunction(test...)
	}
	return logical.New(join)
}

// splitByNulls asks apart about the pairs for which the first equality of a test is true, and those for which it is NULL.
//
//	any(l = r AND q)  =>  any(q) on l = r  OR  NULL AND (any(q) on r IS NULL  OR  l IS NULL AND any(q))
func (c *Context) splitByNulls(n *logical.Join, first *logical.Compare, rest []logical.Expr) logical.Node {
	shared, sources, body := c.NewShared(), n.Right.Props().Output.List(), n.Left
	ask := func(filters []logical.Expr, on ...logical.Expr) logical.Expr {
		ref, mark := c.Read(shared, n.Right, sources), c.NewColumn("mark", types.Boolean)
		own := renaming(sources, ref.Columns).Expr
		body = simplifyMarkTests(c, markJoin(body, logical.NewFilter(ref, mapped(filters, own)), mark, mapped(slices.Concat(n.On, on), own), mapped(rest, own)))
		return c.Ref(mark)
	}
	equal, rightNull, either := ask(nil, first), ask([]logical.Expr{&logical.IsNull{Input: first.Right}}), ask(nil)
	unknown := logical.Disjunction(rightNull, logical.Conjunction(&logical.IsNull{Input: first.Left}, either))
	mark := logical.Assignment{ID: n.Mark, Expr: logical.Disjunction(equal, logical.Conjunction(logical.NullOf(types.Boolean), unknown))}
	return logical.New(&logical.With{ID: shared, Definition: n.Right, Body: logical.NewProject(body, n.Left.Props().Output, []logical.Assignment{mark})})
}
