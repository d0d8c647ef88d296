package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// pendingWindow is a window call whose keys are not yet columns.
type pendingWindow struct {
	call                   logical.WindowCall
	partitionBy            []logical.Expr
	orderBy, argumentOrder []sortTerm
}

func (w pendingWindow) same(v pendingWindow) bool {
	sameBound := func(a, b logical.FrameBound) bool { return a.Kind == b.Kind && logical.Same(a.Offset, b.Offset) }
	f, g := w.call.Frame, v.call.Frame
	return w.call.Kind == v.call.Kind && w.call.IgnoreNulls == v.call.IgnoreNulls &&
		w.call.Same(v.call.AggregateCall) &&
		f.Unit == g.Unit && f.Exclude == g.Exclude && sameBound(f.Start, g.Start) && sameBound(f.End, g.End) &&
		slices.EqualFunc(w.partitionBy, v.partitionBy, logical.Same) &&
		slices.EqualFunc(w.orderBy, v.orderBy, sortTerm.same) &&
		slices.EqualFunc(w.argumentOrder, v.argumentOrder, sortTerm.same)
}

func (b *binder) window(s *scope, e *ast.WindowExpression) logical.Expr {
	if !s.clause.windows {
		return b.fail(fault.Invalid, "a window function cannot be used in %s", s.clause.name)
	}
	if e.Schema != "" && !isBuiltinSchema(e.Schema) {
		return b.refuse("a window function called as %s.%s()", e.Schema, e.FunctionName)
	}
	k := s.block
	inner := s.within(clause{name: "a window function", aggregates: true, grouped: true})
	inner.clause.keepsColumns = s.clause.keepsColumns
	if strings.EqualFold(e.FunctionName, logical.Fill.String()) {
		e = b.fillSyntax(e)
	}
	w := b.windowCall(inner, e)
	for _, key := range e.Partitions {
		for _, item := range b.expandColumns(inner, key) {
			w.partitionBy = append(w.partitionBy, b.expr(inner, item.expr))
		}
	}
	w.orderBy = b.sortTerms(inner, e.Orders)
	b.frame(inner, e, &w)
	if b.err != nil {
		return failed
	}
	keys := slices.Concat(w.partitionBy, sortValues(w.orderBy))
	b.checkNoLocals(s, w.call.Columns().Union(logical.ColumnsOf(keys...)), "a window function")
	if i := slices.IndexFunc(k.windows[:min(len(k.windows), maxSharedCalls)], w.same); i >= 0 {
		return b.Ref(k.windows[i].call.ID)
	}
	k.windows = append(k.windows, w)
	k.afterGrouping = k.afterGrouping.With(w.call.ID)
	return b.Ref(w.call.ID)
}

func (b *binder) windowCall(s *scope, e *ast.WindowExpression) (w pendingWindow) {
	name := strings.ToLower(e.FunctionName)
	if name == "rank_dense" {
		name = logical.DenseRank.String()
	}
	kind := logical.WindowKindOf(name)
	switch {
	case kind == logical.OverFrame && e.IgnoreNulls, kind != logical.OverFrame && kind < logical.Lag && e.IgnoreNulls:
		b.fail(fault.Invalid, "%s does not take IGNORE NULLS", name)
	case kind == logical.OverFrame:
		syntax := aggregateSyntax{name, e.Arguments, e.Distinct, e.FilterExpr, e.ArgOrders}
		w.call.AggregateCall, w.argumentOrder = b.aggregateCall(s, syntax)
	case e.Distinct || e.FilterExpr != nil:
		b.fail(fault.Invalid, "%s takes no DISTINCT or FILTER", name)
	case len(e.ArgOrders) > 0 && e.IgnoreNulls && (kind == logical.Lag || kind == logical.Lead):
		b.refuse("%s with both ORDER BY and IGNORE NULLS among its arguments", name)
	case len(e.ArgOrders) > 0 && kind == logical.DenseRank:
		b.fail(fault.Invalid, "%s takes no ORDER BY among its arguments", name)
	default:
		var err error
		w.call, err = b.WindowCall(kind, b.windowArguments(s, kind, e.Arguments)...)
		w.call.IgnoreNulls = e.IgnoreNulls
		w.argumentOrder = b.sortTerms(s, e.ArgOrders)
		b.ok(err)
	}
	return w
}

// fillSyntax returns a call of fill with its order as that of the window, and the sort key as a second argument.
// An order among the arguments comes first, and a frame means nothing to it.
func (b *binder) fillSyntax(written *ast.WindowExpression) *ast.WindowExpression {
	e := *written
	if len(e.ArgOrders) > 0 {
		e.Orders, e.ArgOrders = e.ArgOrders, nil
	}
	if len(e.Orders) != 1 || len(e.Arguments) != 1 || e.IgnoreNulls {
		b.fail(fault.Invalid, "fill takes one value and one expression in its ORDER BY, and no IGNORE NULLS")
		return written
	}
	e.Arguments = append(slices.Clip(e.Arguments), ast.FunctionArgument{Expr: e.Orders[0].Expression})
	e.FrameStart, e.FrameEnd = ast.WindowUnboundedPreceding, ast.WindowCurrentRowRange
	e.StartExpr, e.EndExpr = nil, nil
	return &e
}

var windowParameters = map[logical.WindowKind][]string{
	logical.Lag: {"col", "offset", "default"}, logical.Lead: {"col", "offset", "default"},
}

// windowArguments binds arguments, and puts those that are named in their places.
func (b *binder) windowArguments(
	s *scope,
	kind logical.WindowKind,
	arguments []ast.FunctionArgument,
) (args []logical.Expr) {
	for i, argument := range arguments {
		if isNamed(argument) {
			i = indexOfName(windowParameters[kind], argument.Name)
		}
		if i < 0 || i < len(args) && args[i] != nil {
			b.fail(fault.Invalid, "%s has no parameter %q, or is given it twice", kind, argument.Name)
			return nil
		}
		args = append(args, make([]logical.Expr, max(0, i+1-len(args)))...)
		args[i] = b.expr(s, argument.Expr)
	}
	if len(args) > 1 && args[1] == nil {
		args[1] = bigIntOf(1)
	}
	if slices.Contains(args, nil) {
		b.fail(fault.Invalid, "%s needs a value as its first argument", kind)
		return nil
	}
	return args
}

var boundaries = map[ast.WindowBoundary]struct {
	kind logical.BoundKind
	unit logical.FrameUnit
}{
	ast.WindowUnboundedPreceding:  {kind: logical.UnboundedPreceding},
	ast.WindowUnboundedFollowing:  {kind: logical.UnboundedFollowing},
	ast.WindowCurrentRowRange:     {logical.CurrentRow, logical.RangeFrame},
	ast.WindowCurrentRowRows:      {logical.CurrentRow, logical.RowsFrame},
	ast.WindowCurrentRowGroups:    {logical.CurrentRow, logical.GroupsFrame},
	ast.WindowExprPrecedingRange:  {logical.Preceding, logical.RangeFrame},
	ast.WindowExprPrecedingRows:   {logical.Preceding, logical.RowsFrame},
	ast.WindowExprPrecedingGroups: {logical.Preceding, logical.GroupsFrame},
	ast.WindowExprFollowingRange:  {logical.Following, logical.RangeFrame},
	ast.WindowExprFollowingRows:   {logical.Following, logical.RowsFrame},
	ast.WindowExprFollowingGroups: {logical.Following, logical.GroupsFrame},
}

var exclusions = map[ast.WindowExcludeClause]logical.FrameExclusion{
	ast.WindowExcludeCurrentRow: logical.ExcludeCurrentRow,
	ast.WindowExcludeGroup:      logical.ExcludeGroup,
	ast.WindowExcludeTies:       logical.ExcludeTies,
}

// frameOf returns a window's frame without its distances.
func frameOf(e *ast.WindowExpression) logical.Frame {
	start, end := boundaries[e.FrameStart], boundaries[e.FrameEnd]
	return logical.Frame{
		Unit: max(start.unit, end.unit), Exclude: exclusions[e.ExcludeClause],
		Start: logical.FrameBound{Kind: start.kind}, End: logical.FrameBound{Kind: end.kind},
	}
}

func (b *binder) frame(s *scope, e *ast.WindowExpression, w *pendingWindow) {
	frame := frameOf(e)
	distance := func(e ast.Expr) logical.Expr {
		switch {
		case e == nil:
			return nil
		case frame.Unit == logical.RangeFrame:
			return b.expr(s, e)
		}
		return b.cast(b.expr(s, e), types.BigInt)
	}
	frame.Start.Offset = distance(e.StartExpr)
	frame.End.Offset = distance(e.EndExpr)
	if frame.Unit == logical.RangeFrame && (e.StartExpr != nil || e.EndExpr != nil) {
		if len(w.orderBy) != 1 {
			b.fail(fault.Invalid, "a RANGE frame with a distance needs exactly one ORDER BY expression")
			return
		}
		key := b.pin(s.block, &s.block.rangeKeys, w.orderBy[0].value)
		w.orderBy[0].value = b.must(b.ResolveRange(&frame, key, w.orderBy[0].descending))
	}
	w.call.Frame = frame
}

// windowed adds the columns of window calls, with one node for those that share their keys.
func (b *binder) windowed(input logical.Node, calls []pendingWindow) logical.Node {
	if len(calls) == 0 {
		return input
	}
	keys := b.Project(input)
	var windows []*logical.Window
	for _, w := range calls {
		ids := slice.Map(w.partitionBy, func(e logical.Expr) logical.ColumnID { return keys.Reuse("partition", e) })
		partitionBy := logical.SetOf(ids...)
		orderBy := sortKeys(keys, w.orderBy)
		w.call.OrderBy = sortKeys(keys, w.argumentOrder)
		i := slices.IndexFunc(windows, func(n *logical.Window) bool {
			return n.PartitionBy == partitionBy && slices.Equal(n.OrderBy, orderBy)
		})
		if i < 0 {
			i = len(windows)
			windows = append(windows, &logical.Window{PartitionBy: partitionBy, OrderBy: orderBy})
		}
		windows[i].Calls = append(windows[i].Calls, w.call)
	}
	node := keys.Extended()
	for _, window := range windows {
		window.Input = node
		node = logical.New(window)
	}
	return node
}
