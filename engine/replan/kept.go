package replan

import (
	"slices"

	"chevron/logical"
	"chevron/physical"
)

// withKept returns the running plan with a Ref in the place of each finished result.
//
// A join collects the values of its keys, and not the columns that it computes them from. So those values become
// columns of the Ref, which the join's condition names in place of the expressions:
//
//	Join(l.k = r.k + 1, l, r)  =>  Join(l.k = key, l, Ref(like Project(key := r.k + 1, r)))
func withKept(b *logical.Builder, p *physical.Progress) (logical.Node, []physical.Kept) {
	kept := make([]physical.Kept, len(p.Finished))
	refs := map[logical.Node]logical.Node{}
	computedFor := map[logical.Node][]logical.Assignment{}
	for i, f := range p.Finished {
		kept[i].ID = b.NewShared()
		var computed []logical.Assignment
		for _, e := range f.Exprs {
			column, isColumn := e.(*logical.ColumnRef)
			if !isColumn {
				computed = append(computed, b.Assign("key", e))
				column = b.Ref(computed[len(computed)-1].ID)
			}
			kept[i].Columns = append(kept[i].Columns, column.ID)
		}
		like := logical.Extend(f.Node, computed...)
		columns := like.Props().Output.List()
		refs[f.Node] = logical.New(&logical.Ref{
			ID: kept[i].ID, Columns: columns, Sources: columns, Like: like, Kept: true,
		})
		computedFor[f.Holder] = computed
	}
	var visit func(n logical.Node) logical.Node
	visit = func(n logical.Node) logical.Node {
		if ref := refs[n]; ref != nil {
			return ref
		}
		rewritten := b.MapInputs(n, visit)
		if computed := computedFor[n]; computed != nil {
			name := func(e logical.Expr) logical.Expr { return named(b, e, computed) }
			return logical.MapExprs(withKeysAsComputed(rewritten), name)
		}
		return rewritten
	}
	return logical.Relink(visit(p.Root)), kept
}

// withKeysAsComputed spells out in a join's condition the guards that [logical.Join.Keys] gives its keys.
func withKeysAsComputed(n logical.Node) logical.Node {
	join, isJoin := n.(*logical.Join)
	if !isJoin || !slices.ContainsFunc(join.On, logical.CanFail) {
		return n
	}
	spelled := *join
	spelled.On = join.KeysFirst()
	return logical.New(&spelled)
}

// named returns e with each part that has been computed replaced by its column.
func named(b *logical.Builder, e logical.Expr, computed []logical.Assignment) logical.Expr {
	if at := slices.IndexFunc(computed, func(a logical.Assignment) bool { return logical.Same(a.Expr, e) }); at >= 0 {
		return b.Ref(computed[at].ID)
	}
	return logical.MapOperands(e, func(operand logical.Expr) logical.Expr { return named(b, operand, computed) })
}
