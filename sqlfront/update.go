package sqlfront

import (
	"github.com/sqlc-dev/darkwing/ast"

	"chevron/internal/slice"
	"chevron/logical"
)

func (b *binder) update(n *ast.UpdateStatement) Command {
	t := b.scanTarget(n.Table)
	var others []ast.TableRef
	if n.From != nil {
		others = append(others, n.From)
	}
	rows := b.changing(n, n.CTEs, n.Returning, func(outer *scope) relation {
		s, node := b.matchingRows(outer, t, others, n.Where)
		if b.err == nil && !node.Props().IsKey(logical.SetOf(t.rowID)) {
			// A row that has several partners is updated once, from any of them.
			numbered, number := b.NumberRows(node, logical.SetOf(t.rowID), nil)
			node = logical.NewFilter(numbered, []logical.Expr{b.compare(logical.Equal, b.Ref(number), bigIntOf(1))})
		}
		return b.changes(node, append(b.updatedRow(s, t, n.SetInfo), b.Ref(t.rowID)))
	})
	return b.changeRows(&ChangeRows{Table: t.table, Design: t.design, Inserts: true, Deletes: true}, rows, 0)
}

// updatedRow returns the columns of a target after SET.
func (b *binder) updatedRow(s *scope, t targetRows, set *ast.UpdateSetInfo) []logical.Expr {
	positions := b.positions(t.target, slice.Map(set.Columns, func(path []string) string { return path[0] }))
	values := b.assigned(s.within(clause{name: "SET"}), t.target, positions, set.Expressions)
	return b.row(t.target, positions, values, t.from.columns)
}

// matchingRows joins a target with other tables, and keeps the rows for which a condition, if any, holds.
func (b *binder) matchingRows(
	outer *scope, t targetRows, others []ast.TableRef, where ast.Expr,
) (*scope, logical.Node) {
	from := t.from
	for _, other := range others {
		from = b.joinWith(outer, from, &ast.JoinRef{JoinType: ast.JoinInner, Right: other})
	}
	s := &scope{parent: outer, from: from, clause: whereClause}
	conditions := b.conditions(s, where)
	if b.err != nil {
		return s, from.node
	}
	return s, logical.NewFilter(from.node, conditions)
}

func (b *binder) delete(n *ast.DeleteStatement) Command {
	if n.Where == nil && len(n.Using)+len(n.Returning) == 0 {
		return b.truncate(n.Table)
	}
	t := b.scanTarget(n.Table)
	rows := b.changing(n, n.CTEs, n.Returning, func(outer *scope) relation {
		_, node := b.matchingRows(outer, t, n.Using, n.Where)
		if b.err == nil && len(n.Using) > 0 {
			node = logical.NewDistinct(node, logical.SetOf(t.rowID))
		}
		return b.changes(node, []logical.Expr{b.Ref(t.rowID)})
	})
	return b.changeRows(&ChangeRows{Table: t.table, Design: t.design, Deletes: true}, rows, 0)
}

func (b *binder) truncate(ref ast.TableRef) Command {
	t := b.scanTarget(ref)
	count, err := b.Aggregate("count_star")
	if !b.ok(err) {
		return nil
	}
	counted := logical.New(&logical.Aggregate{Input: t.from.node, Calls: []logical.AggregateCall{count}})
	return &Truncate{t.table, relation{node: counted, columns: []column{{name: "count", id: count.ID}}}.plan()}
}
