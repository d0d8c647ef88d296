package logical

import "slices"

// mapper says how to replace the parts of one node or expression. A nil
// function keeps those parts. Every traversal is built on it, so a new kind of
// node or expression lists its parts once, in its rebuild method.
type mapper struct {
	onNode   func(Node) Node
	onExpr   func(Expr) Expr
	onColumn func(ColumnID) ColumnID
	onShared func(SharedID) SharedID
	changed  bool
}

func apply[T comparable](m *mapper, f func(T) T, old T) T {
	var absent T
	if f == nil || old == absent {
		return old
	}
	mapped := f(old)
	m.changed = m.changed || mapped != old
	return mapped
}

// applyAll copies the slice only if an element changes.
func applyAll[T comparable](m *mapper, f func(T) T, old []T) []T {
	if f == nil {
		return old
	}
	mapped, copied := old, false
	for i, part := range old {
		if replaced := apply(m, f, part); replaced != part {
			if !copied {
				mapped, copied = slices.Clone(old), true
			}
			mapped[i] = replaced
		}
	}
	return mapped
}

func each[T any](old []T, change func(*T)) []T {
	mapped := slices.Clone(old)
	for i := range mapped {
		change(&mapped[i])
	}
	return mapped
}

func (m *mapper) node(n Node) Node                  { return apply(m, m.onNode, n) }
func (m *mapper) expr(e Expr) Expr                  { return apply(m, m.onExpr, e) }
func (m *mapper) exprs(es []Expr) []Expr            { return applyAll(m, m.onExpr, es) }
func (m *mapper) column(id ColumnID) ColumnID       { return apply(m, m.onColumn, id) }
func (m *mapper) columns(ids []ColumnID) []ColumnID { return applyAll(m, m.onColumn, ids) }
func (m *mapper) shared(id SharedID) SharedID       { return apply(m, m.onShared, id) }

func (m *mapper) conjuncts(es []Expr) []Expr {
	if es = m.exprs(es); m.changed {
		return flatten(es, Conjuncts)
	}
	return es
}

func (m *mapper) set(s ColSet) ColSet {
	if m.onColumn == nil {
		return s
	}
	return SetOf(m.columns(s.List())...)
}

func (m *mapper) assignments(old []Assignment) []Assignment {
	return each(old, func(a *Assignment) { a.ID, a.Expr = m.column(a.ID), m.expr(a.Expr) })
}

func (m *mapper) sortKeys(old []SortKey) []SortKey {
	return each(old, func(k *SortKey) { k.Column = m.column(k.Column) })
}

func (m *mapper) uses(old []FilterUse) []FilterUse {
	return each(old, func(u *FilterUse) { u.Columns = m.columns(u.Columns) })
}

func (m *mapper) call(c *AggregateCall) {
	c.ID, c.Args, c.Filter, c.OrderBy = m.column(c.ID), m.exprs(c.Args), m.expr(c.Filter), m.sortKeys(c.OrderBy)
}

func (m *mapper) branch(b *Branch) { b.Input, b.Columns = m.node(b.Input), m.columns(b.Columns) }

// keep returns old if nothing was replaced, and otherwise a new expression.
func keep[E any, P interface {
	*E
	Expr
}](m *mapper, old P, rebuilt E) Expr {
	if !m.changed {
		return old
	}
	return P(new(rebuilt))
}

func (e *ColumnRef) rebuild(m *mapper) Expr { return keep(m, e, ColumnRef{m.column(e.ID), e.T}) }
func (e *Const) rebuild(*mapper) Expr       { return e }
func (e *Param) rebuild(*mapper) Expr       { return e }
func (e *Call) rebuild(m *mapper) Expr      { return keep(m, e, Call{e.Fn, m.exprs(e.Args)}) }
func (e *Not) rebuild(m *mapper) Expr       { return keep(m, e, Not{m.expr(e.Input)}) }
func (e *IsNull) rebuild(m *mapper) Expr    { return keep(m, e, IsNull{m.expr(e.Input)}) }
func (e *In) rebuild(m *mapper) Expr        { return keep(m, e, In{m.expr(e.Input), e.Values}) }
func (e *Coalesce) rebuild(m *mapper) Expr  { return keep(m, e, Coalesce{m.exprs(e.Terms)}) }
func (e *Try) rebuild(m *mapper) Expr       { return keep(m, e, Try{m.expr(e.Input)}) }
func (e *And) rebuild(m *mapper) Expr       { return keep(m, e, And{m.conjuncts(e.Terms)}) }

func (e *Or) rebuild(m *mapper) Expr {
	if terms := m.exprs(e.Terms); m.changed {
		return Disjunction(terms...)
	}
	return e
}

func (e *Compare) rebuild(m *mapper) Expr {
	return keep(m, e, Compare{e.Op, m.expr(e.Left), m.expr(e.Right)})
}

func (e *Case) rebuild(m *mapper) Expr {
	return keep(m, e, Case{m.exprs(e.Conditions), m.exprs(e.Results), m.expr(e.Else)})
}

func (e *Let) rebuild(m *mapper) Expr {
	return keep(m, e, Let{m.column(e.Column), m.expr(e.Value), m.expr(e.Body)})
}

func (e *Lambda) rebuild(m *mapper) Expr {
	return keep(m, e, Lambda{m.columns(e.Params), m.expr(e.Body)})
}

func (e *Subquery) rebuild(m *mapper) Expr {
	return keep(m, e, Subquery{e.Kind, m.node(e.Plan), m.expr(e.Value)})
}

func (n *Scan) rebuild(m *mapper) Node {
	columns := n.Columns
	if m.onColumn != nil {
		columns = each(columns, func(c *ScanColumn) { c.ID = m.column(c.ID) })
	}
	return &Scan{Table: n.Table, Columns: columns, Hidden: m.set(n.Hidden), Filters: m.conjuncts(n.Filters), Uses: m.uses(n.Uses)}
}

func (n *Values) rebuild(m *mapper) Node {
	return &Values{Columns: m.columns(n.Columns), Rows: each(n.Rows, func(row *[]Expr) { *row = m.exprs(*row) })}
}

func (n *Filter) rebuild(m *mapper) Node {
	return &Filter{Input: m.node(n.Input), Conjuncts: m.conjuncts(n.Conjuncts)}
}

func (n *Project) rebuild(m *mapper) Node {
	return &Project{Input: m.node(n.Input), Pass: m.set(n.Pass), Computed: m.assignments(n.Computed)}
}

func (n *Join) rebuild(m *mapper) Node {
	j := *n
	j.Left, j.Right = m.node(n.Left), m.node(n.Right)
	j.On, j.Mark, j.Test = m.conjuncts(n.On), m.column(n.Mark), m.expr(n.Test)
	if n.Nearest != nil {
		j.Nearest = &Compare{n.Nearest.Op, m.expr(n.Nearest.Left), m.expr(n.Nearest.Right)}
	}
	j.Produces = each(n.Produces, func(f *RuntimeFilter) { f.Keys = m.exprs(f.Keys) })
	return &j
}

func (n *Aggregate) rebuild(m *mapper) Node {
	return &Aggregate{Input: m.node(n.Input), Keys: m.set(n.Keys), Calls: each(n.Calls, m.call)}
}

func (n *Window) rebuild(m *mapper) Node {
	return &Window{
		Input: m.node(n.Input), PartitionBy: m.set(n.PartitionBy), OrderBy: m.sortKeys(n.OrderBy),
		Calls: each(n.Calls, func(c *WindowCall) {
			m.call(&c.AggregateCall)
			c.Frame.Start.Offset, c.Frame.End.Offset = m.expr(c.Frame.Start.Offset), m.expr(c.Frame.End.Offset)
		}),
	}
}

func (n *Sort) rebuild(m *mapper) Node {
	return &Sort{Input: m.node(n.Input), Keys: m.sortKeys(n.Keys), Limit: n.Limit}
}

func (n *Limit) rebuild(m *mapper) Node {
	return &Limit{Input: m.node(n.Input), Offset: n.Offset, Count: n.Count}
}

func (n *Union) rebuild(m *mapper) Node {
	return &Union{Columns: m.columns(n.Columns), Branches: each(n.Branches, m.branch)}
}

func (n *Unnest) rebuild(m *mapper) Node {
	return &Unnest{Input: m.node(n.Input), Lists: m.assignments(n.Lists), Ordinal: m.column(n.Ordinal), KeepEmpty: n.KeepEmpty}
}

func (n *With) rebuild(m *mapper) Node {
	return &With{ID: m.shared(n.ID), Definition: m.node(n.Definition), Body: m.node(n.Body)}
}

func (n *Ref) rebuild(m *mapper) Node {
	r := &Ref{ID: m.shared(n.ID), Columns: m.columns(n.Columns), Sources: m.columns(n.Sources), Outer: m.set(n.Outer), Uses: m.uses(n.Uses)}
	if slices.Equal(r.Sources, n.Sources) {
		r.Like = n.Like
	}
	return r
}

func (n *Recursive) rebuild(m *mapper) Node {
	r := *n
	r.ID, r.Columns = m.shared(n.ID), m.columns(n.Columns)
	m.branch(&r.Seed)
	m.branch(&r.Step)
	return &r
}
