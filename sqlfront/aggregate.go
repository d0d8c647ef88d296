package sqlfront

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// aggregateSyntax is a call of an aggregate, over a group or a frame.
type aggregateSyntax struct {
	name      string
	arguments []ast.FunctionArgument
	distinct  bool
	filter    ast.Expr
	orderBy   []ast.OrderByNode
}

// maxSharedCalls is the number of a block's aggregates, or windows, in which a new call looks for a duplicate of
// itself. Without a limit, binding a wide PIVOT would take quadratic time.
const maxSharedCalls = 256

// aggregateArgument allows aggregates, because one of an enclosing query may stand in it.
var aggregateArgument = clause{name: "an aggregate", aggregates: true}

// aggregate binds an aggregate, which belongs to the innermost query whose columns it uses.
func (b *binder) aggregate(s *scope, syntax aggregateSyntax) logical.Expr {
	inner := s.within(aggregateArgument)
	inner.filter = nil
	call, order := b.aggregateCall(inner, syntax)
	if s.filter != nil {
		conditions := []logical.Expr{b.condition(inner, s.filter), call.Filter}
		conditions = slices.DeleteFunc(conditions, func(e logical.Expr) bool { return e == nil })
		call.Filter = logical.Conjunction(conditions...)
	}
	used := call.Columns().Union(logical.ColumnsOf(sortValues(order)...))
	b.checkNoLocals(s, used, "an aggregate")
	owner := s
	if slices.ContainsFunc(slices.Concat(call.Args, sortValues(order), []logical.Expr{call.Filter}), namesColumn) {
		owner = s.owner(used)
	}
	switch {
	case b.err != nil:
		return failed
	case owner.clause == aggregateArgument || owner.block != nil && used.Intersects(owner.block.afterGrouping):
		return b.fail(fault.Invalid, "an aggregate cannot be inside another; compute the inner one in a subquery")
	case !owner.clause.aggregates:
		return b.fail(fault.Invalid, "an aggregate cannot be used in %s", owner.clause.name)
	}
	k := owner.block
	call.OrderBy = sortKeys(k.input, order)
	if len(order) == 0 && !call.Distinct && call.Fn.Traits.Has(function.NeedsOrder) {
		call.OrderBy = k.inputOrder
	}
	i := slices.IndexFunc(k.calls[:min(len(k.calls), maxSharedCalls)], call.Same)
	if i >= 0 && !slices.ContainsFunc(call.Args, logical.IsVolatile) {
		return b.Ref(k.calls[i].ID)
	}
	k.calls = append(k.calls, call)
	k.afterGrouping = k.afterGrouping.With(call.ID)
	return b.Ref(call.ID)
}

// namesColumn reports whether e, which may be nil, has a column outside its subqueries.
func namesColumn(e logical.Expr) bool {
	switch e := e.(type) {
	case nil:
		return false
	case *logical.ColumnRef:
		return true
	case *logical.Subquery:
		return e.Kind == logical.AnySubquery && !logical.ColumnsOf(e.Value).SubsetOf(e.Plan.Props().Output)
	}
	return slices.ContainsFunc(logical.Operands(e), namesColumn)
}

// owner returns the innermost scope that has any of the columns, or s if none has.
func (s *scope) owner(columns logical.ColSet) *scope {
	for level := s; level != nil; level = level.parent {
		switch {
		case level.block != nil && columns.Intersects(level.block.beforeGrouping.Union(level.block.afterGrouping)):
			return level
		case level.from != nil && columns.Intersects(level.from.visible()):
			return level
		}
	}
	return s
}

// aggregateCall binds a call. It also returns the call's ORDER BY, if the aggregate depends on the order of rows.
func (b *binder) aggregateCall(s *scope, syntax aggregateSyntax) (logical.AggregateCall, []sortTerm) {
	if slices.ContainsFunc(syntax.arguments, isNamed) {
		b.refuse("a named argument of an aggregate")
	}
	args := b.aggregateArguments(s, syntax)
	order := b.sortTerms(s, syntax.orderBy)
	name := syntax.name
	switch {
	case b.err != nil:
	case name == "count" && len(args) == 0:
		name = "count_star"
	case len(order) == 1 && (name == "mode" && len(args) == 0 || slices.Contains(quantiles, name) && len(args) == 1):
		// WITHIN GROUP (ORDER BY value)
		args = slices.Insert(args, 0, b.sortTerms(s, syntax.orderBy)[0].value)
	}
	if b.err == nil && slices.Contains(quantiles, name) && len(args) > 1 && ranksFromTop(args[0], order) {
		args[1] = b.negatedFractions(args[1])
	}
	if b.err != nil {
		return logical.AggregateCall{}, nil
	}
	call, err := b.Aggregate(name, args...)
	if !b.ok(err) {
		return logical.AggregateCall{}, nil
	}
	call.Distinct = syntax.distinct
	if syntax.filter != nil {
		call.Filter = b.condition(s, syntax.filter)
	}
	if !call.Fn.Traits.Has(function.NeedsOrder) {
		order = nil
	}
	for _, term := range order {
		if call.Distinct && !logical.ColumnsOf(term.value).SubsetOf(logical.ColumnsOf(args...)) {
			b.fail(fault.Invalid, "an aggregate with DISTINCT can only be ordered by its arguments")
		}
	}
	return call, order
}

// aggregateArguments binds the arguments. count(t.*) counts the rows in which t has any value.
func (b *binder) aggregateArguments(s *scope, syntax aggregateSyntax) []logical.Expr {
	arguments := argumentExprs(syntax.arguments)
	if len(arguments) == 1 && syntax.name == "count" && !syntax.distinct {
		if star, ok := arguments[0].(*ast.StarExpression); ok && !star.Columns {
			present := slice.Map(b.expandStar(s, star), func(item selectItem) logical.Expr {
				return logical.NewNotNull(b.expr(s, item.expr))
			})
			anyPresent := []logical.Expr{logical.Disjunction(present...)}
			return []logical.Expr{b.choice(anyPresent, []logical.Expr{logical.True, logical.NullOf(types.Null)})}
		}
	}
	return b.exprs(s, arguments)
}

// quantiles are the aggregates of a value and its fractions, which count from the top if they are negative.
var quantiles = []string{"quantile", "quantile_cont", "quantile_disc", "approx_quantile", "reservoir_quantile"}

// ranksFromTop reports whether the ORDER BY in the call of a quantile puts its values in descending order.
func ranksFromTop(value logical.Expr, order []sortTerm) bool {
	return len(order) > 0 && order[0].descending && (len(order) == 1 || logical.Same(order[0].value, value))
}

// negatedFractions negates a quantile's fraction, or each of a list of them. The results are doubles, so that a
// fraction of zero keeps its sign.
func (b *binder) negatedFractions(fractions logical.Expr) logical.Expr {
	c, ok := fractions.(*logical.Const)
	if !ok || !c.Type().IsNested() {
		return b.call("-", b.cast(fractions, types.Double))
	}
	members := slice.Map(c.Value.Members(), literalOf)
	return b.call("list_value", slice.Map(members, b.negatedFractions)...)
}
