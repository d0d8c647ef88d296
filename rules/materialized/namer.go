package materialized

import (
	"cmp"
	"fmt"
	"slices"

	"chevron/catalog"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
)

// source is a bound plan with what is looked up in it.
type source struct {
	*logical.Builder
	// tables has the first snapshot that the plan reads under each name, and tableNames those names.
	tables     map[catalog.Name]catalog.Table
	tableNames []catalog.Name
	shared     map[logical.SharedID]logical.Node
}

func newSource(b *logical.Builder, root logical.Node) *source {
	s := &source{Builder: b, tables: map[catalog.Name]catalog.Table{}, shared: map[logical.SharedID]logical.Node{}}
	s.index(root)
	return s
}

func (s *source) index(root logical.Node) {
	walkAll(root, func(n logical.Node) {
		switch n := n.(type) {
		case *logical.Scan:
			if name := n.Table.Name(); s.tables[name] == nil {
				s.tables[name] = n.Table
				s.tableNames = append(s.tableNames, name)
			}
		case *logical.With:
			s.shared[n.ID] = n.Definition
		}
	})
}

// namer gives columns, expressions and plans names that do not depend on ids, so that those of two statements can be
// compared. Equal names mean equal values for the same row, or equal rows.
type namer struct {
	*source
	names map[logical.ColumnID]digest
	// depth counts the subqueries and lambdas around what is being named.
	depth int
	// nodes counts those that the plan being named has had so far.
	nodes int

	// read has the tables of all that was named.
	read []catalog.Name
	// usesZone says that some of it depends on the time zone. isArbitrary says that some of it may have other rows
	// when it is computed again, as a LIMIT may.
	usesZone, isArbitrary bool
	// refusal names the first thing that is like no other, such as a volatile function.
	refusal string
}

func (s *source) newNamer() *namer { return &namer{source: s, names: map[logical.ColumnID]digest{}} }

// refuse returns a name that nothing in a core has, since no core is made once there is a refusal.
func (m *namer) refuse(what string) digest {
	m.refusal = cmp.Or(m.refusal, what)
	return digestOf("refused")
}

func (m *namer) column(id logical.ColumnID) digest {
	if name, ok := m.names[id]; ok {
		return name
	}
	return digestOf(fmt.Sprint("unknown column ", id))
}

func (m *namer) columns(ids []logical.ColumnID) []digest { return slice.Map(ids, m.column) }

func (m *namer) exprs(exprs []logical.Expr) []digest { return slice.Map(exprs, m.expr) }

func (m *namer) conjuncts(conjuncts []logical.Expr) digest {
	return digestOfSet("and", m.exprs(conjuncts)...)
}

func (m *namer) expr(e logical.Expr) digest {
	m.AbortIfCanceled()
	switch e := e.(type) {
	case nil:
		return digest{}
	case *logical.ColumnRef:
		return m.column(e.ID)
	case *logical.Const:
		return digestOfValue(e.Value)
	case *logical.Call:
		return m.scalar(e)
	case *logical.Compare:
		return m.comparison(e)
	case *logical.And:
		return m.conjuncts(e.Terms)
	case *logical.Or:
		return digestOfSet("or", m.exprs(e.Terms)...)
	case *logical.In:
		return digestOf("in", m.expr(e.Input), digestOfValues("list", e.Values))
	case *logical.Let:
		m.names[e.Column] = m.expr(e.Value)
		return m.expr(e.Body)
	case *logical.Lambda:
		defer m.enter()()
		for i, id := range e.Params {
			m.names[id] = digestOf(fmt.Sprint("parameter ", m.depth, i))
		}
		body := m.expr(e.Body)
		// A part of the body may later be named on its own. A lambda in that part then has this one's depth.
		for _, id := range e.Params {
			delete(m.names, id)
		}
		return digestOf("lambda", body)
	case *logical.Subquery:
		defer m.enter()()
		rows := m.plan(e.Plan, digestOf(fmt.Sprint("subquery ", m.depth)))
		return digestOf(fmt.Sprint("subquery ", e.Kind), rows, m.expr(e.Value))
	case *logical.Not, *logical.IsNull, *logical.Case, *logical.Coalesce, *logical.Try:
		return digestOf(fmt.Sprintf("%T", e), m.exprs(logical.Operands(e))...)
	}
	return m.refuse("a parameter")
}

func (m *namer) enter() (leave func()) {
	m.depth++
	return func() { m.depth-- }
}

func (m *namer) scalar(call *logical.Call) digest {
	fn := call.Fn
	if fn.Traits.Has(function.Volatile) {
		return m.refuse("the volatile function " + fn.Name)
	}
	label := fmt.Sprintf("call %q %q %d %d %s", fn.Name, fn.Variant, fn.Role, fn.Field, fn.Result)
	if fn.Role != function.RoleField && (isZoned(fn.Result) || slices.ContainsFunc(fn.Params, isZoned)) {
		m.usesZone = true
		label += " in " + m.zone().String()
	}
	args := m.exprs(call.Args)
	if len(args) == 2 && fn.Result.IsNumeric() && (fn.Role == function.RoleAdd || fn.Role == function.RoleMultiply) {
		return digestOfSet(label+" commuting", args...)
	}
	return digestOf(label, args...)
}

func (m *namer) comparison(c *logical.Compare) digest {
	op, left, right := c.Op, m.expr(c.Left), m.expr(c.Right)
	if op == logical.Greater || op == logical.GreaterEqual {
		op, left, right = op.Commuted(), right, left
	}
	if op.IsOrdering() {
		return digestOf(op.String(), left, right)
	}
	return digestOfSet(op.String(), left, right)
}

func (m *namer) order(keys []logical.SortKey) digest {
	return digestOf("order", slice.Map(keys, func(key logical.SortKey) digest {
		return digestOf(fmt.Sprint("key ", key.Descending, key.NullsFirst), m.column(key.Column))
	})...)
}

// result names the result of an aggregate or window call, among those over the same rows.
func (m *namer) result(call logical.AggregateCall) digest {
	label := "result"
	if fn := call.Fn; fn != nil {
		label = fmt.Sprintf("result %q %q %s %t", fn.Name, fn.Variant, fn.Result, call.Distinct)
		m.isArbitrary = m.isArbitrary || fn.Traits.Has(function.NeedsOrder|function.Sampled)
	}
	return digestOf(label, append(m.exprs(call.Args), m.filter(call), m.order(call.OrderBy))...)
}

// state names the state of one of the [mergeableParts].
func (m *namer) state(call logical.AggregateCall) digest {
	label := fmt.Sprintf("state %q %q %s", cmp.Or(call.Fn.StateName, call.Fn.Name), call.Fn.Variant, call.Fn.State)
	return digestOf(label, append(m.exprs(call.Args), m.filter(call))...)
}

func (m *namer) filter(call logical.AggregateCall) digest { return m.expr(call.Filter) }
