package sqlfront

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// expr binds an expression.
func (b *binder) expr(s *scope, e ast.Expr) logical.Expr {
	if !b.enter() {
		return failed
	}
	defer b.leave(e)
	if key := b.keyWrittenAs(s, e); key != nil {
		return key
	}
	bound := b.exprOfKind(s, e)
	if b.err != nil {
		return failed
	}
	return b.keyFor(s, bound)
}

func (b *binder) exprs(s *scope, list []ast.Expr) []logical.Expr {
	return slice.Map(list, func(e ast.Expr) logical.Expr { return b.expr(s, e) })
}

// condition binds an expression as a BOOLEAN.
func (b *binder) condition(s *scope, e ast.Expr) logical.Expr {
	defer b.blame(e)
	return b.cast(b.expr(s, e), types.Boolean)
}

func (b *binder) exprOfKind(s *scope, e ast.Expr) logical.Expr {
	switch e := e.(type) {
	case *ast.ColumnRefExpression:
		defer b.suggestQuotes(e)
		return b.name(s, e.ColumnNames)
	case *resolvedColumn:
		return b.ref(e.column)
	case *expansion:
		return b.expr(e.scope(s), e.Expr)
	case *ast.ConstantExpression:
		return b.literal(e.Value)
	case *ast.ParameterExpression:
		return b.parameter(e)
	case *ast.FunctionExpression:
		return b.function(s, e)
	case *ast.WindowExpression:
		return b.window(s, e)
	case *ast.SubqueryExpression:
		return b.subquery(s, e)
	case *ast.OperatorExpression:
		return b.operator(s, e)
	case *ast.ComparisonExpression:
		operands := b.collated(s, e.Left, e.Right)
		return b.compare(comparisons[e.Type], operands[0], operands[1])
	case *ast.ConjunctionExpression:
		terms := slice.Map(e.Operands, func(term ast.Expr) logical.Expr { return b.condition(s, term) })
		if e.Type == ast.ConjunctionAnd {
			return logical.Conjunction(terms...)
		}
		return logical.Disjunction(terms...)
	case *ast.BetweenExpression:
		operands := b.collated(s, e.Input, e.Lower, e.Upper)
		logical.NoteComparison(operands[0], operands[1:]...)
		operands = b.meet(types.Ordered, operands...)
		return b.once(operands[0], func(input logical.Expr) logical.Expr {
			atLeast := b.compare(logical.GreaterEqual, input, operands[1])
			atMost := b.compare(logical.LessEqual, input, operands[2])
			return logical.Conjunction(atLeast, atMost)
		})
	case *ast.CaseExpression:
		return b.caseExpr(s, e)
	case *ast.CastExpression:
		return b.castExpr(s, e)
	case *ast.CollateExpression:
		if indexOfName(binaryCollations, e.Collation) < 0 {
			return b.fail(fault.Unsupported,
				"COLLATE is only supported directly on an operand of a comparison, IN or LIKE, and in ORDER BY")
		}
		return b.expr(s, e.Child)
	case *ast.PositionalReferenceExpression:
		if c, ok := s.columnAt(e.Index); ok {
			return b.ref(c)
		}
		return b.fail(fault.NotFound, "there is no column #%d in FROM", e.Index)
	case *ast.LambdaExpression:
		if e.SyntaxType == ast.LambdaSingleArrow {
			return b.call("json_extract", b.expr(s, e.LHS), b.expr(s, e.Expr))
		}
		return b.fail(fault.Invalid, "a lambda can only be an argument of a function such as list_transform")
	case *ast.StarExpression:
		if s.star != nil {
			return b.expr(s.withStar(nil), s.star)
		}
		return b.fail(fault.Invalid, "* cannot be used here; in a larger expression, write COLUMNS(*)")
	}
	return b.refuse("the expression %s", deparse(e))
}

var comparisons = map[ast.ExpressionType]logical.CompareOp{
	ast.CompareEqual: logical.Equal, ast.CompareNotEqual: logical.NotEqual,
	ast.CompareLessThan: logical.Less, ast.CompareLessThanOrEqual: logical.LessEqual,
	ast.CompareGreaterThan: logical.Greater, ast.CompareGreaterThanOrEqual: logical.GreaterEqual,
	ast.CompareDistinctFrom: logical.Distinct, ast.CompareNotDistinctFrom: logical.NotDistinct,
}

func (b *binder) literal(v ast.Value) logical.Expr {
	digits := types.Int128Of(v.Int64)
	if v.Kind == ast.ValueHugeint {
		digits = types.Int128{Hi: v.Hugeint.Upper, Lo: v.Hugeint.Lower}
	}
	if v.IsNull || v.Kind == ast.ValueNull {
		return logical.NullOf(types.Null)
	}
	switch v.Type.ID {
	case "BOOLEAN":
		return literalOf(types.BoolOf(v.Bool))
	case "INTEGER", "BIGINT", "HUGEINT":
		return &logical.Const{Value: types.IntegerOf(types.ByName[strings.ToLower(v.Type.ID)], digits), Literal: true}
	case "DECIMAL":
		return literalOf(types.IntegerOf(types.Decimal(v.Type.Width, v.Type.Scale), digits))
	case "DOUBLE":
		return literalOf(types.DoubleOf(v.Float64))
	case "VARCHAR":
		return &logical.Const{Value: types.VarcharOf(v.Str), Literal: true}
	case "BLOB":
		return b.cast(textOf(v.Str), types.Blob)
	}
	return b.refuse("a literal of the type %s", v.Type.ID)
}

// columnAt finds #position, which counts the columns of all tables, merged or not.
func (s *scope) columnAt(position uint64) (column, bool) {
	if s.from != nil && position > 0 {
		for _, table := range s.from.tables {
			if position <= uint64(len(table.columns)) {
				return table.columns[position-1], true
			}
			position -= uint64(len(table.columns))
		}
	}
	return column{}, false
}

func (b *binder) castExpr(s *scope, e *ast.CastExpression) logical.Expr {
	input := b.expr(s, e.Child)
	to := types.ByName[strings.ToLower(e.ResolvedType)]
	if e.CastType != nil {
		to = b.typeOf(e.CastType)
	}
	if param, ok := input.(*logical.Param); ok {
		param.CastTo = to
	}
	if e.TryCast {
		return b.must(b.TryCast(input, to))
	}
	return b.writtenCast(input, to)
}

func (b *binder) writtenCast(input logical.Expr, to types.Type) logical.Expr {
	cast := b.cast(input, to)
	if call, ok := cast.(*logical.Call); ok && call.Fn.Role == function.RoleCast {
		if b.writtenCasts == nil {
			b.writtenCasts = map[*function.Scalar]bool{}
		}
		b.writtenCasts[call.Fn] = true
	}
	return cast
}

func (b *binder) caseExpr(s *scope, e *ast.CaseExpression) logical.Expr {
	arms := func(test func(when ast.Expr) logical.Expr) logical.Expr {
		var conditions, results []logical.Expr
		for _, arm := range e.CaseChecks {
			conditions = append(conditions, test(arm.When))
			results = append(results, b.expr(s, arm.Then))
		}
		return b.choice(conditions, append(results, b.expr(s, e.ElseExpr)))
	}
	operand := simpleCaseOperand(e)
	if operand == nil {
		return arms(func(when ast.Expr) logical.Expr { return b.condition(s, when) })
	}
	return b.once(b.expr(s, operand), func(value logical.Expr) logical.Expr {
		return arms(func(when ast.Expr) logical.Expr {
			return b.compare(logical.Equal, value, b.expr(s, when.(*ast.ComparisonExpression).Right))
		})
	})
}

// simpleCaseOperand returns the x of CASE x WHEN ... WHEN ..., which the parser puts into every arm.
func simpleCaseOperand(e *ast.CaseExpression) (operand ast.Expr) {
	if len(e.CaseChecks) < 2 {
		return nil
	}
	for _, arm := range e.CaseChecks {
		test, ok := arm.When.(*ast.ComparisonExpression)
		if !ok || operand != nil && test.Left != operand {
			return nil
		}
		operand = test.Left
	}
	return operand
}

// choice returns a CASE whose last result is its ELSE.
func (b *binder) choice(conditions, results []logical.Expr) logical.Expr {
	results = b.unify(results...)
	return &logical.Case{Conditions: conditions, Results: results[:len(conditions)], Else: results[len(conditions)]}
}

func (b *binder) coalesce(terms ...logical.Expr) logical.Expr {
	terms = b.unify(terms...)
	if len(terms) == 1 {
		return terms[0]
	}
	return &logical.Coalesce{Terms: terms}
}

func (b *binder) operator(s *scope, e *ast.OperatorExpression) logical.Expr {
	switch e.Type {
	case ast.OperatorNot:
		return &logical.Not{Input: b.condition(s, e.Operands[0])}
	case ast.GroupingFunction:
		return b.grouping(s, e.Operands)
	case ast.CompareIn:
		return b.in(s, e.Operands)
	case ast.CompareNotIn:
		return &logical.Not{Input: b.in(s, e.Operands)}
	case ast.OperatorUnpack:
		return b.fail(fault.Invalid, "*COLUMNS can only stand among the arguments of a function")
	}
	operands := b.exprs(s, b.unpack(s, e.Operands))
	if b.err != nil {
		return failed
	}
	switch e.Type {
	case ast.OperatorIsNull:
		return &logical.IsNull{Input: operands[0]}
	case ast.OperatorIsNotNull:
		return logical.NewNotNull(operands[0])
	case ast.OperatorCoalesce:
		return b.coalesce(operands...)
	case ast.OperatorTry:
		if logical.HasSubquery(operands[0]) {
			return b.refuse("a subquery in TRY")
		}
		return &logical.Try{Input: operands[0]}
	case ast.ArrayConstructor:
		return b.call("list_value", operands...)
	case ast.ArraySlice:
		return b.call("array_slice", operands...)
	case ast.ArrayExtract, ast.StructExtract:
		return b.subscript(operands[0], operands[1])
	}
	return b.refuse("the operator %s", e.Type)
}

func (b *binder) in(s *scope, list []ast.Expr) logical.Expr {
	operands := b.collated(s, b.unpack(s, list)...)
	if b.err != nil {
		return failed
	}
	return b.must(b.In(operands[0], operands[1:]...))
}

// field binds value.name.
func (b *binder) field(value logical.Expr, name string) logical.Expr {
	t := value.Type()
	hasFields := []types.Kind{types.KindStruct, types.KindMap, types.KindJSON, types.KindVariant, types.KindNull}
	if !slices.Contains(hasFields, t.Kind) {
		return b.fail(fault.Invalid, "cannot take the field %q of a value of type %s", name, t)
	}
	return b.subscript(value, &logical.Const{Value: types.VarcharOf(name), Literal: true})
}

// subscript binds value[index].
func (b *binder) subscript(value, index logical.Expr) logical.Expr {
	switch value.Type().Kind {
	case types.KindNull:
		return value
	case types.KindStruct:
		return b.call("struct_extract", value, index)
	case types.KindVariant:
		// One call takes all steps of v.a.b[1], so that the members on the way are not copied.
		if outer, ok := value.(*logical.Call); ok && outer.Fn.Name == "variant_extract" {
			return b.call("variant_extract", append(slices.Clip(outer.Args), index)...)
		}
		return b.call("variant_extract", value, index)
	}
	return b.call("array_extract", value, index)
}

// member returns a field of a struct by its position, and the name that it has as a column.
func (b *binder) member(value logical.Expr, i int) (string, logical.Expr) {
	if name := value.Type().Fields()[i].Name; name != "" {
		return name, b.field(value, name)
	}
	return "element" + strconv.Itoa(i+1), b.subscript(value, bigIntOf(int64(i+1)))
}

// rowMembers returns the members of (a, b, ...), and any other expression alone.
func rowMembers(e ast.Expr) []ast.Expr {
	row, ok := e.(*ast.FunctionExpression)
	if ok && row.FunctionName == "row" && !slices.ContainsFunc(row.Arguments, isNamed) {
		return argumentExprs(row.Arguments)
	}
	return []ast.Expr{e}
}

func isNamed(argument ast.FunctionArgument) bool { return argument.Name != "" }

func argumentExprs(arguments []ast.FunctionArgument) []ast.Expr {
	return slice.Map(arguments, func(a ast.FunctionArgument) ast.Expr { return a.Expr })
}
