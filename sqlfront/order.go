package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
)

// sortTerm is an entry of ORDER BY.
type sortTerm struct {
	value                  logical.Expr
	descending, nullsFirst bool
}

func sortTermOf(order ast.OrderByNode, value logical.Expr) sortTerm {
	return sortTerm{value, order.Type == ast.OrderDescending, order.NullOrder == ast.NullsFirst}
}

func (t sortTerm) same(u sortTerm) bool {
	return t.descending == u.descending && t.nullsFirst == u.nullsFirst && logical.Same(t.value, u.value)
}

func sortValues(terms []sortTerm) []logical.Expr {
	return slice.Map(terms, func(t sortTerm) logical.Expr { return t.value })
}

// sortTerms binds the ORDER BY of an aggregate or a window.
func (b *binder) sortTerms(s *scope, orders []ast.OrderByNode) (terms []sortTerm) {
	for _, order := range orders {
		for _, item := range b.expandColumns(s, order.Expression) {
			terms = append(terms, sortTermOf(order, b.collated(s, item.expr)[0]))
		}
	}
	return terms
}

// sortKeys makes columns of the terms, leaving out any that comes a second time.
func sortKeys(projection *logical.Projection, terms []sortTerm) (keys []logical.SortKey) {
	var seen logical.ColSet
	for _, term := range terms {
		if id := projection.Reuse("order", term.value); !seen.Has(id) {
			seen = seen.With(id)
			keys = append(keys, logical.SortKey{Column: id, Descending: term.descending, NullsFirst: term.nullsFirst})
		}
	}
	return keys
}

// resultModifiers is the DISTINCT, ORDER BY and LIMIT of a query.
type resultModifiers struct {
	distinct   bool
	distinctOn []logical.Expr
	orderBy    []sortTerm
	limit      *limit
	// inherited is the order that the rows have without ORDER BY.
	inherited []logical.SortKey
}

// splitModifiers returns a query's own DISTINCT, ORDER BY and LIMIT, and then those around its brackets.
func splitModifiers(all []ast.ResultModifier) (own, further []ast.ResultModifier) {
	for i, modifier := range all {
		if _, isLimit := modifier.(*ast.LimitModifier); isLimit {
			return all[:i+1], all[i+1:]
		}
		if _, isOrder := modifier.(*ast.OrderModifier); isOrder && i > 0 {
			if _, follows := all[i-1].(*ast.OrderModifier); follows {
				return all[:i], all[i:]
			}
		}
	}
	return all, nil
}

func (b *binder) modifiers(s *scope, list []ast.ResultModifier, outputs []output) (m resultModifiers) {
	for _, modifier := range list {
		switch modifier := modifier.(type) {
		case *ast.DistinctModifier:
			m.distinct = true
			for _, e := range modifier.DistinctOnTargets {
				m.distinctOn = append(m.distinctOn, b.resultTerms(s, outputs, e, "DISTINCT ON")...)
			}
		case *ast.OrderModifier:
			for _, order := range modifier.Orders {
				for _, value := range b.resultTerms(s, outputs, order.Expression, "ORDER BY") {
					m.orderBy = append(m.orderBy, sortTermOf(order, value))
				}
			}
		case *ast.LimitModifier:
			m.limit = b.limit(s.parent, modifier)
		default:
			b.refuse("this clause")
		}
	}
	return m
}

// resultTerms binds an entry of ORDER BY or DISTINCT ON, where a position or a name means a column of the result.
func (b *binder) resultTerms(s *scope, outputs []output, e ast.Expr, clause string) []logical.Expr {
	defer b.blame(e)
	if collated, ok := e.(*ast.CollateExpression); ok {
		return slice.Map(b.resultTerms(s, outputs, collated.Child, clause), func(value logical.Expr) logical.Expr {
			return b.collationKey(value, collated.Collation)
		})
	}
	position, isPosition := integerLiteral(e)
	switch e := e.(type) {
	case *ast.PositionalReferenceExpression:
		position = int64(e.Index)
		isPosition = true
	case *ast.ConstantExpression:
		if !isPosition && clause == "ORDER BY" {
			b.fail(fault.Invalid, "ORDER BY %s has no effect; name a column, without single quotes", deparse(e))
		}
	case *ast.StarExpression:
		if deparse(e) == "COLUMNS(*)" || deparse(e) == "*" { // ORDER BY ALL
			return slice.Map(outputs, func(o output) logical.Expr { return o.value })
		}
	case *ast.ColumnRefExpression:
		if i := outputNamed(outputs, e.ColumnNames); i >= 0 {
			return []logical.Expr{outputs[i].value}
		}
	}
	if s.block == nil && !isPosition {
		position = int64(s.from.positionInInputs(e) + 1)
		isPosition = position > 0
	}
	if !isPosition {
		return slice.Map(b.expandColumns(s, e), func(item selectItem) logical.Expr { return b.expr(s, item.expr) })
	}
	if !b.checkPosition(clause, position, len(outputs)) {
		return nil
	}
	return []logical.Expr{outputs[position-1].value}
}

// outputNamed finds a column of the result by a bare name, or returns -1. An alias comes before a column's own name.
func outputNamed(outputs []output, path []string) int {
	found := -1
	for i, o := range outputs {
		if len(path) == 1 && strings.EqualFold(o.name, path[0]) && (found < 0 || o.aliased) {
			found = i
		}
	}
	return found
}

// positionInInputs finds an expression or a name among the columns of the queries of a set operation, or returns -1.
func (r relation) positionInInputs(e ast.Expr) int {
	spell := func(e ast.Expr) string {
		if ref, ok := e.(*ast.ColumnRefExpression); ok {
			return ref.ColumnNames[len(ref.ColumnNames)-1]
		}
		return deparse(e)
	}
	wanted := spell(e)
	var find func(r relation) int
	find = func(r relation) int {
		i := slices.IndexFunc(r.columns, func(c column) bool {
			return strings.EqualFold(c.name, wanted) || c.syntax != nil && strings.EqualFold(spell(c.syntax), wanted)
		})
		for next := 0; i < 0 && next < len(r.inputs); next++ {
			i = find(r.inputs[next])
			if i >= 0 && r.byName {
				i = indexOfName(r.names(), r.inputs[next].columns[i].name)
			}
		}
		return i
	}
	return find(r)
}

// modifyResult applies an ORDER BY and a LIMIT that see only the result of a query, such as a set operation.
func (b *binder) modifyResult(outer *scope, r relation, list []ast.ResultModifier) relation {
	if len(list) == 0 || b.err != nil {
		return r
	}
	s := &scope{parent: outer, from: &namespace{relation: r}, clause: clause{name: "this ORDER BY"}}
	outputs := slice.Map(r.columns, func(c column) output {
		return output{selectItem{expr: c.syntax, name: c.name}, b.ref(c)}
	})
	own, further := splitModifiers(list)
	modifiers := b.modifiers(s, own, outputs)
	modifiers.inherited = r.order
	modified := b.result(r.node, outputs, modifiers)
	modified.inputs = r.inputs
	modified.byName = r.byName
	return b.modifyResult(outer, modified, further)
}

// result computes the outputs of a query and applies its modifiers.
func (b *binder) result(input logical.Node, outputs []output, m resultModifiers) relation {
	projection := b.Project(input)
	r := relation{columns: slice.Map(outputs, func(o output) column {
		return column{name: o.name, id: projection.Add(o.name, o.value), syntax: o.expr}
	})}
	orderBy := sortKeys(projection, m.orderBy)
	r.order = orderBy
	if len(orderBy) == 0 && !m.distinct {
		r.order = m.inherited
	}
	selected := logical.SetOf(r.ids()...)
	distinctOn := selected
	if m.distinctOn != nil {
		ids := slice.Map(m.distinctOn, func(e logical.Expr) logical.ColumnID { return projection.Reuse("distinct", e) })
		distinctOn = logical.SetOf(ids...)
	}
	needed := selected.Union(distinctOn).Union(logical.SortColumns(r.order))
	r.node = projection.Only(needed)
	switch {
	case m.distinct && needed == distinctOn:
		r.node = logical.NewDistinct(r.node, distinctOn)
	case m.distinct:
		numbered, number := b.NumberRows(r.node, distinctOn, orderBy)
		r.node = logical.NewFilter(numbered, []logical.Expr{b.compare(logical.Equal, b.Ref(number), bigIntOf(1))})
	}
	if _, isSorted := r.node.(*logical.Sort); isSorted && len(orderBy) == 0 && m.limit != nil {
		// A limit stands right on a sort only if they are of one query, which then shows how to merge its partitions.
		r.node = logical.New(&logical.Project{Input: r.node, Pass: r.node.Props().Output})
	}
	r.node = b.sortAndLimit(r.node, orderBy, m.limit)
	return r
}
