package materialized

import (
	"fmt"
	"slices"

	"chevron/logical"
)

// maxNamedNodes bounds the work on a plan in which shared subplans read each other, and so repeat exponentially.
const maxNamedNodes = 1 << 14

// plan returns the name of the rows of n, and names its columns.
//
// The name of the rows leaves out what only adds columns, so plans that take different columns of the same rows share
// it. The name of a column has the path from the root to the node that makes it. That tells the two sides of a
// self-join apart, and an expression below an outer join from the same one above.
func (m *namer) plan(n logical.Node, path digest) digest {
	m.AbortIfCanceled()
	m.nodes++
	if m.nodes > maxNamedNodes {
		return m.refuse("a plan of this size")
	}
	switch n := n.(type) {
	case *logical.Project:
		rows := m.plan(n.Input, path)
		for _, a := range n.Computed {
			m.names[a.ID] = m.expr(a.Expr)
			if _, isAlias := a.Expr.(*logical.ColumnRef); !isAlias {
				m.names[a.ID] = digestOf("computed", path, m.names[a.ID])
			}
		}
		return rows
	case *logical.Window:
		rows := m.plan(n.Input, path)
		m.window(n, path)
		return rows
	case *logical.With:
		return m.plan(n.Body, path)
	case *logical.Ref:
		return m.ref(n, path)
	case *logical.Recursive:
		m.define(n.Columns, path)
	}
	var inputs []digest
	for i, input := range n.Inputs() {
		inputs = append(inputs, m.plan(input, digestOf(fmt.Sprint("input ", i), path)))
	}
	return digestOf("rows", append(inputs, m.operator(n, path))...)
}

// operator names what a node does with its inputs, whose columns have their names, and names its own columns.
func (m *namer) operator(n logical.Node, path digest) digest {
	switch n := n.(type) {
	case *logical.Scan:
		return m.scan(n, path)
	case *logical.Values:
		m.define(n.Columns, path)
		var rows []digest
		for _, row := range n.Rows {
			rows = append(rows, digestOf("row", m.exprs(row)...))
		}
		return digestOf("values", rows...)
	case *logical.Filter:
		return digestOf("filter", m.conjuncts(n.Conjuncts))
	case *logical.Join:
		if n.Mark != 0 {
			m.names[n.Mark] = digestOf("mark", path)
		}
		return m.join(n)
	case *logical.Aggregate:
		for _, call := range n.Calls {
			m.names[call.ID] = digestOf("aggregate", path, m.result(simplest(call)))
		}
		return digestOfSet("aggregate", m.columns(n.Keys.List())...)
	case *logical.Sort:
		m.isArbitrary = m.isArbitrary || n.Limit != logical.Unlimited
		return digestOf(fmt.Sprint("sort ", n.Limit), m.order(n.Keys))
	case *logical.Limit:
		m.isArbitrary = true
		return digestOf(fmt.Sprint("limit ", n.Offset, n.Count))
	case *logical.Union:
		m.define(n.Columns, path)
		return m.branches("union", n.Branches...)
	case *logical.Recursive:
		return m.branches(fmt.Sprint("recursive ", n.Distinct), n.Seed, n.Step)
	case *logical.Unnest:
		return m.unnest(n, path)
	case *logical.Barrier:
		return digestOf("barrier")
	}
	return m.refuse(fmt.Sprintf("a node of the type %T", n))
}

// define names columns by their positions.
func (m *namer) define(columns []logical.ColumnID, path digest) {
	for i, id := range columns {
		m.names[id] = digestOf(fmt.Sprintf("column %d %s", i, m.TypeOf(id)), path)
	}
}

func (m *namer) scan(n *logical.Scan, path digest) digest {
	name, fields := n.Table.Name(), n.Table.Columns()
	if known := m.tables[name]; known != nil && known != n.Table {
		return m.refuse(fmt.Sprintf("two versions of the table %q", name))
	}
	if !slices.Contains(m.read, name) {
		m.read = append(m.read, name)
	}
	for _, c := range n.Columns {
		if c.Index < 0 {
			return m.refuse("the ids or the file names of rows")
		}
		field := fields[c.Index]
		m.names[c.ID] = digestOf(fmt.Sprintf("column %q %s %v", field.Name, field.Type, c.Path), path)
	}
	return digestOf(fmt.Sprintf("scan %q %q", name.Schema, name.Table), m.conjuncts(n.Filters))
}

func (m *namer) join(n *logical.Join) digest {
	var nearest digest
	if n.Nearest != nil {
		nearest = m.expr(n.Nearest)
		m.isArbitrary = true // of several matches that are as near
	}
	return digestOf("join "+n.Kind.String(), m.conjuncts(n.On), m.expr(n.Test), nearest)
}

func (m *namer) branches(label string, branches ...logical.Branch) digest {
	var parts []digest
	for _, branch := range branches {
		parts = append(parts, digestOf("branch", m.columns(branch.Columns)...))
	}
	return digestOf(label, parts...)
}

func (m *namer) unnest(n *logical.Unnest, path digest) digest {
	var lists []digest
	for _, list := range n.Lists {
		lists = append(lists, m.expr(list.Expr))
		m.names[list.ID] = digestOf("element", path, lists[len(lists)-1])
	}
	if n.Ordinal != 0 {
		m.names[n.Ordinal] = digestOf("ordinal", path)
	}
	return digestOfSet(fmt.Sprint("unnest ", n.KeepEmpty), lists...)
}

func (m *namer) window(n *logical.Window, path digest) {
	m.isArbitrary = true
	partitions := digestOfSet("partition", m.columns(n.PartitionBy.List())...)
	over := digestOf("over", path, partitions, m.order(n.OrderBy))
	for _, call := range n.Calls {
		f := call.Frame
		label := fmt.Sprint("window ", call.Kind, call.IgnoreNulls, f.Unit, f.Start.Kind, f.End.Kind, f.Exclude)
		start, end := m.expr(f.Start.Offset), m.expr(f.End.Offset)
		m.names[call.ID] = digestOf(label, over, m.result(call.AggregateCall), start, end)
	}
}

// ref names a shared subplan as if it stood in place of its reader, and the last round of a recursion by its columns.
func (m *namer) ref(n *logical.Ref, path digest) (rows digest) {
	definition := m.shared[n.ID]
	if definition != nil {
		rows = m.plan(definition, path)
	} else {
		rows = digestOf("last round", m.columns(n.Sources)...)
	}
	for i, id := range n.Columns {
		m.names[id] = m.column(n.Sources[i])
		if definition == nil {
			m.names[id] = digestOf("last round", path, m.names[id])
		}
	}
	return rows
}
