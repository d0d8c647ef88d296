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

// apply returns f of a part, and notes whether that is another. An absent part, nil or zero, stays so.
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
				mapped = slices.Clone(old)
				copied = true
			}
			mapped[i] = replaced
		}
	}
	return mapped
}

// each returns a copy of a slice in which every element has been changed.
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
	es = m.exprs(es)
	if m.changed {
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

// parts maps structs, and copies the slice only once something has been replaced.
func parts[T any](m *mapper, old []T, f func(*mapper, T) T) []T {
	mapped, copied := old, false
	for i, part := range old {
		part = f(m, part)
		if m.changed {
			if !copied {
				mapped = slices.Clone(old)
				copied = true
			}
			mapped[i] = part
		}
	}
	return mapped
}

func (m *mapper) assignment(a Assignment) Assignment {
	return Assignment{m.column(a.ID), m.expr(a.Expr)}
}
func (m *mapper) scanColumn(c ScanColumn) ScanColumn { return ScanColumn{m.column(c.ID), c.Column} }
func (m *mapper) use(u FilterUse) FilterUse          { return FilterUse{u.ID, m.columns(u.Columns)} }
func (m *mapper) filter(f RuntimeFilter) RuntimeFilter {
	f.Keys = m.exprs(f.Keys)
	return f
}

func (m *mapper) branch(b Branch) Branch { return Branch{m.node(b.Input), m.columns(b.Columns)} }

func (m *mapper) sortKey(k SortKey) SortKey {
	k.Column = m.column(k.Column)
	return k
}

func (m *mapper) call(c AggregateCall) AggregateCall {
	c.ID = m.column(c.ID)
	c.Args = m.exprs(c.Args)
	c.Filter = m.expr(c.Filter)
	c.OrderBy = parts(m, c.OrderBy, (*mapper).sortKey)
	return c
}

func (m *mapper) windowCall(c WindowCall) WindowCall {
	c.AggregateCall = m.call(c.AggregateCall)
	c.Frame.Start.Offset = m.expr(c.Frame.Start.Offset)
	c.Frame.End.Offset = m.expr(c.Frame.End.Offset)
	return c
}

// keep returns old if nothing was replaced, and otherwise a new node or expression.
func keep[T any](m *mapper, old *T, rebuilt T) *T {
	if !m.changed {
		return old
	}
	return new(rebuilt)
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
		columns = parts(m, columns, (*mapper).scanColumn)
	}
	return keep(m, n, Scan{
		Table:   n.Table,
		Share:   n.Share,
		Columns: columns,
		Hidden:  m.set(n.Hidden),
		Filters: m.conjuncts(n.Filters),
		Uses:    parts(m, n.Uses, (*mapper).use),
		Cutoff:  CutoffUse{n.Cutoff.ID, m.column(n.Cutoff.Column)},
	})
}

func (n *Values) rebuild(m *mapper) Node {
	return keep(m, n, Values{Columns: m.columns(n.Columns), Rows: parts(m, n.Rows, (*mapper).exprs)})
}

func (n *Filter) rebuild(m *mapper) Node {
	return keep(m, n, Filter{Input: m.node(n.Input), Conjuncts: m.conjuncts(n.Conjuncts)})
}

func (n *Project) rebuild(m *mapper) Node {
	return keep(m, n, Project{
		Input: m.node(n.Input), Pass: m.set(n.Pass), Computed: parts(m, n.Computed, (*mapper).assignment),
	})
}

func (n *Join) rebuild(m *mapper) Node {
	j := *n
	j.Left = m.node(n.Left)
	j.Right = m.node(n.Right)
	j.On = m.conjuncts(n.On)
	j.Mark = m.column(n.Mark)
	j.Test = m.expr(n.Test)
	if n.Nearest != nil {
		j.Nearest = &Compare{n.Nearest.Op, m.expr(n.Nearest.Left), m.expr(n.Nearest.Right)}
	}
	j.Leading.OrderBy = parts(m, n.Leading.OrderBy, (*mapper).sortKey)
	j.Produces = parts(m, n.Produces, (*mapper).filter)
	return keep(m, n, j)
}

func (n *Aggregate) rebuild(m *mapper) Node {
	return keep(m, n, Aggregate{Input: m.node(n.Input), Keys: m.set(n.Keys), Calls: parts(m, n.Calls, (*mapper).call)})
}

func (n *Window) rebuild(m *mapper) Node {
	return keep(m, n, Window{
		Input:       m.node(n.Input),
		PartitionBy: m.set(n.PartitionBy),
		OrderBy:     parts(m, n.OrderBy, (*mapper).sortKey),
		Calls:       parts(m, n.Calls, (*mapper).windowCall),
		MaxRank:     n.MaxRank,
	})
}

func (n *Sort) rebuild(m *mapper) Node {
	sort := *n
	sort.Input = m.node(n.Input)
	sort.Keys = parts(m, n.Keys, (*mapper).sortKey)
	return keep(m, n, sort)
}

func (n *Limit) rebuild(m *mapper) Node {
	limit := *n
	limit.Input = m.node(n.Input)
	// Over another input, such as the same scan with a filter, the limit may have to skip the rows itself.
	limit.OffsetInSource = n.OffsetInSource && OffsetSource(limit.Input) != nil
	return keep(m, n, limit)
}

func (n *Union) rebuild(m *mapper) Node {
	return keep(m, n, Union{Columns: m.columns(n.Columns), Branches: parts(m, n.Branches, (*mapper).branch)})
}

func (n *Unnest) rebuild(m *mapper) Node {
	return keep(m, n, Unnest{
		Input:     m.node(n.Input),
		Lists:     parts(m, n.Lists, (*mapper).assignment),
		Ordinal:   m.column(n.Ordinal),
		KeepEmpty: n.KeepEmpty,
	})
}

func (n *With) rebuild(m *mapper) Node {
	return keep(m, n, With{ID: m.shared(n.ID), Definition: m.node(n.Definition), Body: m.node(n.Body)})
}

func (n *Ref) rebuild(m *mapper) Node {
	r := Ref{
		ID:      m.shared(n.ID),
		Columns: m.columns(n.Columns),
		Sources: m.columns(n.Sources),
		Outer:   m.set(n.Outer),
		Uses:    parts(m, n.Uses, (*mapper).use),
		Kept:    n.Kept,
	}
	// With other ids for its sources, the Ref is no longer like that plan. [Relink] gives it the new definition.
	if slices.Equal(r.Sources, n.Sources) {
		r.Like = n.Like
	}
	return keep(m, n, r)
}

func (n *Recursive) rebuild(m *mapper) Node {
	return keep(m, n, Recursive{
		ID:       m.shared(n.ID),
		Columns:  m.columns(n.Columns),
		Seed:     m.branch(n.Seed),
		Step:     m.branch(n.Step),
		Distinct: n.Distinct,
	})
}
