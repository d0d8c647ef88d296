package sqlfront

import (
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function"
	"chevron/logical"
	"chevron/types"
)

// textLineage keeps the values of CSV and JSON files from changing on their way into a table. By way of its detected
// type, DOUBLE, the text 1.10 would reach a VARCHAR column as 1.1.
//
// It follows each stored value back through the plan, for as long as that is only passed on or picked from others.
// If it ends at a column of a file, the scan reads that a second time, as a type that loses nothing which the target
// could hold. This twin goes beside the column all the way up, so whatever computes, filters or sorts still has the
// detected type:
//
//	Project(code::VARCHAR, Filter(code > 1, Scan(code)))  =>  Project(twin, Filter(code > 1, Scan(code, twin)))
//
// Equality has to agree with what is stored. So a twin joins its column among the keys of a grouping,
// and takes its place in a test for equality with a text column.
type textLineage struct {
	*binder
	definers map[logical.ColumnID]logical.Node
	// isTrial marks a lineage whose twins are thrown away. It only finds out whether a column needs one.
	isTrial bool
	// concealed has the columns that are defined within a barrier, where the meaning of nothing may change.
	concealed logical.ColSet

	// twins has 0 for a column that needs none. twinsOf lists the others by their columns.
	twins   map[twinKey]logical.ColumnID
	twinsOf map[logical.ColumnID][]logical.ColumnID
	// extended has copies of the nodes that define twins, which are not yet derived.
	extended map[logical.Node]logical.Node
	readings map[*logical.Scan][]catalog.Reading
	// wanted has the columns that the nodes which have been rebuilt so far mention.
	wanted logical.ColSet
	// subqueries has the plan of each as it was rebuilt.
	subqueries map[logical.Node]logical.Node
}

type twinKey struct {
	column logical.ColumnID
	as     types.Type
}

func (b *binder) newTextLineage() *textLineage {
	return &textLineage{
		binder: b, definers: map[logical.ColumnID]logical.Node{},
		twins: map[twinKey]logical.ColumnID{}, twinsOf: map[logical.ColumnID][]logical.ColumnID{},
		extended: map[logical.Node]logical.Node{}, readings: map[*logical.Scan][]catalog.Reading{},
		subqueries: map[logical.Node]logical.Node{},
	}
}

// keepingText returns a relation whose first so many columns, which a table stores, have what the files say.
func (b *binder) keepingText(r relation, stored int) relation {
	l := b.newTextLineage()
	if b.err != nil || !l.survey(r.node) {
		return r
	}
	r.columns = slices.Clone(r.columns)
	top := b.Project(r.node)
	for i, c := range r.columns[:stored] {
		if value := l.exact(b.ref(c), b.TypeOf(c.id)); value != nil {
			r.columns[i].id = top.Add(c.name, value)
		}
	}
	l.wanted = l.wanted.With(r.ids()...)
	r.node = logical.Relink(l.rebuild(top.Extended(), false))
	return r
}

// survey reports whether the plan reads a column whose type was detected, and if so notes what defines each column.
func (l *textLineage) survey(root logical.Node) (readsText bool) {
	eachNode(root, func(n logical.Node) bool {
		if scan, ok := n.(*logical.Scan); ok {
			readsText = readsText || slices.ContainsFunc(scan.Columns, func(c logical.ScanColumn) bool {
				return canReread(scan, c, types.Varchar)
			})
		}
		return !readsText
	})
	if !readsText {
		return false
	}
	eachNode(root, func(n logical.Node) bool {
		for id := range logical.Defines(n).All() {
			l.definers[id] = n
		}
		if barrier, ok := n.(*logical.Barrier); ok {
			eachNode(barrier.Input, func(n logical.Node) bool {
				l.concealed = l.concealed.Union(logical.Defines(n))
				return true
			})
		}
		return true
	})
	return true
}

func canReread(scan *logical.Scan, c logical.ScanColumn, as types.Type) bool {
	table, ok := scan.Table.(catalog.Rereader)
	return ok && c.IsDeclared() && table.CanReread(c.Index, as)
}

// lossless returns the type to carry a value in that is bound for a target. It has the same members as from, unless it
// is text. Its numbers are as wide as can be, since the target need not hold those of rows that a filter drops later.
func lossless(from, target types.Type) types.Type {
	switch {
	case from == types.JSON:
		return from
	case target.Kind == types.KindEnum:
		return types.Varchar
	case target == types.Varchar, target == types.JSON && from != types.Varchar:
		return target
	case target == types.HugeInt && from == types.Double:
		return target
	case target.IsExact() && from == types.Double, target.Kind == types.KindDecimal && from.IsExact():
		return types.Decimal(types.MaxPrecision, int(target.Scale))
	case from.Kind == types.KindStruct && target.Kind == types.KindMap,
		from.IsNested() && from != types.Variant && target == types.Variant:
		return types.JSON // as a struct, an object would gain the keys of all the others
	case from.Kind != target.Kind:
		return from
	case from.Kind == types.KindList:
		return types.List(lossless(from.Element(), target.Element()))
	case from.Kind == types.KindMap:
		entry := from.Element().Fields()
		return types.Map(entry[0].Type, lossless(entry[1].Type, target.Element().Fields()[1].Type))
	case from.Kind == types.KindStruct:
		members := slices.Clone(from.Fields())
		for i, member := range members {
			for _, other := range target.Fields() {
				if strings.EqualFold(member.Name, other.Name) {
					members[i].Type = lossless(member.Type, other.Type)
				}
			}
		}
		return types.Struct(members...)
	}
	return from
}

// exact returns e as a type, computed from twins, or nil if it takes no value from a file that needs one.
func (l *textLineage) exact(e logical.Expr, to types.Type) logical.Expr {
	if value := l.follow(e, lossless(e.Type(), to)); value != nil {
		return l.cast(value, to)
	}
	return nil
}

// exactAll is [textLineage.exact] for values of which one is picked. It returns nil if none needs a twin.
func (l *textLineage) exactAll(values []logical.Expr, to types.Type) []logical.Expr {
	all := make([]logical.Expr, len(values))
	for i, value := range values {
		all[i] = l.exact(value, to)
	}
	if !slices.ContainsFunc(all, func(e logical.Expr) bool { return e != nil }) {
		return nil
	}
	for i, value := range values {
		if all[i] == nil {
			all[i] = l.cast(value, to)
		}
	}
	return all
}

// follow is [textLineage.exact] for a type that [lossless] has given.
func (l *textLineage) follow(e logical.Expr, as types.Type) logical.Expr {
	switch e := e.(type) {
	case *logical.ColumnRef:
		if twin := l.twin(e.ID, as); twin != 0 {
			return l.Ref(twin)
		}
	case *logical.Call:
		return l.followCall(e, as)
	case *logical.Case:
		if values := l.exactAll(append([]logical.Expr{e.Else}, e.Results...), as); values != nil {
			return &logical.Case{Conditions: e.Conditions, Results: values[1:], Else: values[0]}
		}
	case *logical.Coalesce:
		if terms := l.exactAll(e.Terms, as); terms != nil {
			return &logical.Coalesce{Terms: terms}
		}
	case *logical.Let:
		if body := l.follow(e.Body, as); body != nil {
			return &logical.Let{Column: e.Column, Value: e.Value, Body: body}
		}
	case *logical.Subquery:
		if e.Kind != logical.ScalarSubquery {
			break
		}
		if value := l.follow(e.Value, as); value != nil {
			l.wanted = l.wanted.Union(logical.ColumnsOf(value))
			return &logical.Subquery{Kind: e.Kind, Plan: e.Plan, Value: value}
		}
	}
	return nil
}

func (l *textLineage) followCall(e *logical.Call, as types.Type) logical.Expr {
	var whole types.Type
	switch {
	case e.Fn.Role == function.RoleCast && (!l.writtenCasts[e.Fn] || e.Type() == as):
		return l.exact(e.Args[0], as)
	case e.Fn.Role == function.RoleField:
		members := slices.Clone(e.Args[0].Type().Fields())
		members[e.Fn.Field].Type = as
		whole = types.Struct(members...)
	case e.Fn.Name == "list_extract" && e.Args[0].Type().Kind == types.KindList:
		whole = types.List(as)
	default:
		return nil
	}
	if first := l.exact(e.Args[0], whole); first != nil {
		return l.call(e.Fn.Name, first, e.Args[1])
	}
	return nil
}

// rebuild returns a node with its twins. It comes to all that use a column before the node that defines it,
// so that they can still ask for a twin.
func (l *textLineage) rebuild(n logical.Node, isConcealed bool) logical.Node {
	if recursive, ok := n.(*logical.Recursive); ok && !isConcealed {
		l.askForComparedTwins(recursive.Step.Input)
	}
	n = l.withTwins(n)
	n = logical.MapExprs(n, func(e logical.Expr) logical.Expr { return l.rebuildExpr(e, isConcealed) })
	l.wanted = l.wanted.Union(logical.Mentions(n))
	_, isBarrier := n.(*logical.Barrier)
	inputs := n.Inputs()
	for i, input := range slices.Backward(inputs) {
		inputs[i] = l.rebuild(input, isConcealed || isBarrier)
	}
	return logical.WithInputs(n, inputs...)
}

// askForComparedTwins is for the step of a recursion, which uses columns of the node above it.
func (l *textLineage) askForComparedTwins(step logical.Node) {
	eachNode(step, func(n logical.Node) bool {
		eachExpr(n, func(e logical.Expr) {
			if comparison, ok := e.(*logical.Compare); ok && !comparison.Op.IsOrdering() {
				l.comparingText(comparison)
			}
		})
		_, isBarrier := n.(*logical.Barrier)
		return !isBarrier
	})
}

// withTwins returns a node that defines its twins, and passes on those that are wanted above it.
func (l *textLineage) withTwins(n logical.Node) logical.Node {
	wantedTwins := func(columns logical.ColSet) (twins logical.ColSet) {
		for id := range columns.All() {
			twins = twins.With(l.twinsOf[id]...)
		}
		return twins.Intersect(l.wanted)
	}
	switch n := n.(type) {
	case *logical.Project:
		extension(l, n).Pass = n.Pass.Union(wantedTwins(n.Pass))
	case *logical.Aggregate:
		extension(l, n).Keys = n.Keys.Union(wantedTwins(n.Keys))
	case *logical.Scan:
		if readings := l.readings[n]; readings != nil {
			table, err := n.Table.(catalog.Rereader).Reread(l.ctx, readings)
			if err != nil {
				fault.Abort(err)
			}
			extension(l, n).Table = table
		}
	}
	if extended := l.extended[n]; extended != nil {
		return logical.New(extended)
	}
	return n
}

func (l *textLineage) rebuildExpr(e logical.Expr, isConcealed bool) logical.Expr {
	if comparison, ok := e.(*logical.Compare); ok && !comparison.Op.IsOrdering() && !isConcealed {
		e = l.comparingText(comparison)
	}
	e = logical.MapOperands(e, func(operand logical.Expr) logical.Expr { return l.rebuildExpr(operand, isConcealed) })
	subquery, ok := e.(*logical.Subquery)
	if !ok {
		return e
	}
	if subquery.Value != nil {
		l.wanted = l.wanted.Union(logical.ColumnsOf(subquery.Value))
	}
	rebuilt := &logical.Subquery{Kind: subquery.Kind, Plan: l.subqueries[subquery.Plan], Value: subquery.Value}
	if rebuilt.Plan == nil {
		rebuilt.Plan = l.rebuild(subquery.Plan, isConcealed)
		l.subqueries[subquery.Plan] = rebuilt.Plan
		return rebuilt
	}
	// An expression and its twin both have the subquery.
	plan, renaming := l.Copy(rebuilt.Plan)
	rebuilt.Plan = plan
	if rebuilt.Value != nil {
		rebuilt.Value = renaming.Expr(rebuilt.Value)
	}
	return rebuilt
}

// comparingText has a text column compared with the text in a file, and not with its value of the detected type.
// The key 1.10 of a file would otherwise match the 1.1 of a table.
func (l *textLineage) comparingText(e *logical.Compare) logical.Expr {
	uncast := func(e logical.Expr) logical.Expr {
		if call, ok := e.(*logical.Call); ok && call.Fn.Role == function.RoleCast && !l.writtenCasts[call.Fn] {
			return call.Args[0]
		}
		return e
	}
	sides := []logical.Expr{uncast(e.Left), uncast(e.Right)}
	isText := func(e logical.Expr) bool { return e.Type() == types.Varchar && !isConstant(e) }
	if !slices.ContainsFunc(sides, isText) {
		return e
	}
	for i, side := range sides {
		if text := l.exact(side, types.Varchar); text != nil {
			sides[i] = text
		} else if side.Type() != types.Varchar {
			return e
		}
	}
	return &logical.Compare{Op: e.Op, Left: sides[0], Right: sides[1]}
}
