// Package unnest removes subqueries and dependent joins from a plan, which is also called decorrelation.
//
// First each subquery becomes a join on the input of the node that uses it. If
// it is correlated the join is dependent: its right side is a function of the
// outer columns, those that it takes from the left. Dependent joins are then
// removed innermost first, after Neumann and Kemper, "Unnesting Arbitrary Queries".
//
// # Lifting conditions
//
// Working upwards, each node of the right side is restated as a plan with no
// outer column and a list of conditions that have some. The conditions rise for
// as long as they can, and at the top they are the join's:
//
//	EXISTS (FROM t WHERE t.k = o.k AND t.x > o.x)   =>   o MARK JOIN t ON t.k = o.k AND t.x > o.x
//
// They pass a node that looks at many rows at once (an aggregate, a window, a
// limit) if they pin its input to one value of some columns, which become its keys:
//
//	(SELECT min(x) FROM t WHERE t.k = o.k)   =>   o LEFT JOIN (t GROUP BY t.k) ON t.k = o.k
//
// # The domain
//
// Where that is not enough, the plan is joined on the conditions to the domain:
// the distinct values of the outer columns, read from the left side, which is
// shared for it. Its columns, the tags, stand for the outer ones, and what is
// left to lift is that each tag is not distinct from its outer column:
//
//	(SELECT min(x) FROM t WHERE t.k < o.k)   =>   o LEFT JOIN (d JOIN t ON t.k < d.k GROUP BY d.k) ON d.k ≡ o.k
//
// Without the domain a node also computes results that no outer row asks for.
// So one that can fail gets the domain too.
//
// # Terms
//
//   - A stand-in is a column of the right side that a condition equates to an outer column, as t.k is for o.k above.
//     An expression can use it in place of the outer column.
//   - A tag is a stand-in that holds only values of the domain.
//   - A restated plan is exact if some outer row asks for each of its rows.
package unnest

import (
	"chevron/internal/slice"
	"chevron/logical"
)

// Plan returns root with no subquery and no dependent join.
func Plan(b *logical.Builder, root logical.Node) (logical.Node, error) {
	u := &unnester{Builder: b}
	root = u.node(root)
	return root, u.err
}

type unnester struct {
	*logical.Builder
	err error
}

func (u *unnester) node(n logical.Node) logical.Node {
	return u.unnestNode(u.MapInputs(n, u.node))
}

// unnestNode unnests a node whose inputs are done, and keeps exactly its columns.
func (u *unnester) unnestNode(n logical.Node) logical.Node {
	output := n.Props().Output
	if hasSubquery(logical.ExprsOf(n)) {
		n = u.lift(n)
	} else if join, ok := n.(*logical.Join); ok && join.IsDependent() {
		n = u.join(join)
	}
	return logical.NewProject(n, output, nil)
}

// columnLike returns a new column with the name and type of another.
func (u *unnester) columnLike(id logical.ColumnID) logical.ColumnID {
	return u.NewColumnLike(id)
}

func renamed(renaming logical.Renaming, ids []logical.ColumnID) []logical.ColumnID {
	return slice.Map(ids, renaming.Column)
}
