package sqlfront

import (
	"slices"

	"chevron/catalog"
	"chevron/logical"
	"chevron/types"
)

// twin returns that of a column, or 0 if it needs none.
func (l *textLineage) twin(id logical.ColumnID, as types.Type) logical.ColumnID {
	twin, isKnown := l.twins[twinKey{id, as}]
	if !isKnown {
		if l.isTrial {
			l.twins[twinKey{id, as}] = 0 // a path that comes back here leads to no new file
		}
		twin = l.defineTwin(id, as)
		l.twins[twinKey{id, as}] = twin
		if twin != 0 {
			l.twinsOf[id] = append(l.twinsOf[id], twin)
		}
	}
	return twin
}

// extension returns the copy of a node to which twins are added. Its slices must be replaced, and not changed.
func extension[N any, P interface {
	*N
	logical.Node
}](l *textLineage, n P) P {
	if l.extended[n] == nil {
		l.extended[n] = P(new(*n))
	}
	return l.extended[n].(P)
}

func appended[T any](list []T, more T) []T { return append(slices.Clip(list), more) }

func (l *textLineage) defineTwin(id logical.ColumnID, as types.Type) logical.ColumnID {
	isAssigned := func(a logical.Assignment) bool { return a.ID == id }
	switch n := l.definers[id].(type) {
	case *logical.Scan:
		c := n.Columns[slices.IndexFunc(n.Columns, func(c logical.ScanColumn) bool { return c.ID == id })]
		if !canReread(n, c, as) {
			return 0
		}
		scan, twin := extension(l, n), l.NewColumn(l.NameOf(id), as)
		position := catalog.Column{Index: len(n.Table.Columns()) + len(l.readings[n])}
		scan.Columns = appended(scan.Columns, logical.ScanColumn{ID: twin, Column: position})
		l.readings[n] = append(l.readings[n], catalog.Reading{Column: c.Index, As: as})
		return twin
	case *logical.Project:
		if value := l.follow(n.Computed[slices.IndexFunc(n.Computed, isAssigned)].Expr, as); value != nil {
			project, twin := extension(l, n), l.Assign(l.NameOf(id), value)
			project.Computed = appended(project.Computed, twin)
			return twin.ID
		}
	case *logical.Unnest:
		if id == n.Ordinal {
			return 0
		}
		if list := l.exact(n.Lists[slices.IndexFunc(n.Lists, isAssigned)].Expr, types.List(as)); list != nil {
			unnest, twin := extension(l, n), l.NewColumn(l.NameOf(id), as)
			unnest.Lists = appended(unnest.Lists, logical.Assignment{ID: twin, Expr: list})
			return twin
		}
	case *logical.Ref:
		if source := l.twin(n.Sources[slices.Index(n.Columns, id)], as); source != 0 {
			ref, twin := extension(l, n), l.NewColumn(l.NameOf(id), as)
			ref.Columns, ref.Sources, ref.Like = appended(ref.Columns, twin), appended(ref.Sources, source), nil
			return twin
		}
	case *logical.Union:
		return l.unionTwin(n, slices.Index(n.Columns, id), as)
	case *logical.Recursive:
		return l.recursiveTwin(n, slices.Index(n.Columns, id), as)
	case *logical.Aggregate:
		at := slices.IndexFunc(n.Calls, func(c logical.AggregateCall) bool { return c.ID == id })
		if twin, ok := l.picking(n.Calls[at], as); ok {
			aggregate := extension(l, n)
			aggregate.Calls = appended(aggregate.Calls, twin)
			return twin.ID
		}
	case *logical.Window:
		at := slices.IndexFunc(n.Calls, func(c logical.WindowCall) bool { return c.ID == id })
		if twin, ok := l.pickingInWindow(n.Calls[at], as); ok {
			window := extension(l, n)
			window.Calls = appended(window.Calls, twin)
			return twin.ID
		}
	}
	return 0
}

// branchValues is [textLineage.exactAll] for one column of the branches of a union or a recursion.
func (l *textLineage) branchValues(position int, as types.Type, branches ...logical.Branch) []logical.Expr {
	var values []logical.Expr
	for _, branch := range branches {
		values = append(values, l.Ref(branch.Columns[position]))
	}
	return l.exactAll(values, as)
}

// mergedTwin returns the id for the twin of a column in which branches meet. One that is text already is its own twin.
// Otherwise UNION would keep both a file's 1.10, as the pair of 1.1 and 1.10, and a table's.
func (l *textLineage) mergedTwin(id logical.ColumnID, as types.Type) logical.ColumnID {
	if l.TypeOf(id) == as && !l.concealed.Has(id) {
		return id
	}
	return l.NewColumn(l.NameOf(id), as)
}

// merge has each branch supply its value for the twin of the column at a position. It returns the columns with that.
func (l *textLineage) merge(
	columns []logical.ColumnID, position int, twin logical.ColumnID, values []logical.Expr, branches []logical.Branch,
) []logical.ColumnID {
	if twin != columns[position] {
		position, columns = len(columns), appended(columns, twin)
	}
	for i, branch := range branches {
		value := l.Assign(l.NameOf(twin), values[i])
		supplied := make([]logical.ColumnID, len(columns))
		copy(supplied, branch.Columns)
		supplied[position] = value.ID
		branches[i] = logical.Branch{Input: logical.Extend(branch.Input, value), Columns: supplied}
	}
	return columns
}

func (l *textLineage) unionTwin(n *logical.Union, position int, as types.Type) logical.ColumnID {
	values := l.branchValues(position, as, n.Branches...)
	if values == nil {
		return 0
	}
	union, twin := extension(l, n), l.mergedTwin(n.Columns[position], as)
	union.Branches = slices.Clone(union.Branches)
	union.Columns = l.merge(union.Columns, position, twin, values, union.Branches)
	return twin
}

// recursiveTwin has to name the twin before it follows the step, which may pass on that very twin from the last round.
// So a trial first finds out whether any path leads to a file.
func (l *textLineage) recursiveTwin(n *logical.Recursive, position int, as types.Type) logical.ColumnID {
	trial := l
	if !l.isTrial {
		trial = l.newTextLineage()
		trial.definers, trial.isTrial = l.definers, true
	}
	if trial.branchValues(position, as, n.Seed, n.Step) == nil {
		return 0
	}
	id := n.Columns[position]
	twin := l.mergedTwin(id, as)
	if l.isTrial {
		return twin
	}
	l.twins[twinKey{id, as}] = twin
	values := l.branchValues(position, as, n.Seed, n.Step)
	recursive := extension(l, n)
	branches := []logical.Branch{recursive.Seed, recursive.Step}
	recursive.Columns = l.merge(recursive.Columns, position, twin, values, branches)
	recursive.Seed, recursive.Step = branches[0], branches[1]
	return twin
}

// pickingAggregates has those whose result is the first argument of one of their rows.
var pickingAggregates = []string{
	"first", "last", "any_value", "min", "max", "arg_min", "arg_max", "arg_min_null", "arg_max_null",
}

// picking returns the call that picks the twin of the value that another picks.
func (l *textLineage) picking(call logical.AggregateCall, as types.Type) (_ logical.AggregateCall, ok bool) {
	name := call.Fn.Name
	if !slices.Contains(pickingAggregates, name) || call.Fn.Result != call.Args[0].Type() {
		return call, false
	}
	value, rest := l.exact(call.Args[0], as), call.Args[1:]
	if value == nil {
		return call, false
	}
	if name == "min" || name == "max" {
		name, rest = "arg_"+name, call.Args
	}
	twin, err := l.Aggregate(name, append([]logical.Expr{value}, rest...)...)
	twin.Filter, twin.OrderBy = call.Filter, call.OrderBy
	return twin, l.ok(err)
}

func (l *textLineage) pickingInWindow(call logical.WindowCall, as types.Type) (_ logical.WindowCall, ok bool) {
	args := slices.Clone(call.Args)
	switch call.Kind {
	case logical.OverFrame:
		call.AggregateCall, ok = l.picking(call.AggregateCall, as)
		return call, ok
	case logical.FirstValue, logical.LastValue, logical.NthValue:
		args[0] = l.exact(args[0], as)
	case logical.Lag, logical.Lead:
		values := l.exactAll([]logical.Expr{args[0], args[2]}, as)
		if values == nil {
			return call, false
		}
		args[0], args[2] = values[0], values[1]
	default:
		return call, false
	}
	call.ID, call.Args = l.NewColumn(l.NameOf(call.ID), as), args
	return call, args[0] != nil
}
