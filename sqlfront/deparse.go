package sqlfront

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/token"

	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// maxNameBytes cuts the name of a column short. Shared subtrees can make the whole text exponentially long.
const maxNameBytes = 16 << 10

// deparse spells an expression as DuckDB does, which is the name of a column that has no alias.
func deparse(e ast.Expr) string { return (&printer{limit: maxNameBytes}).text(e) }

// printer writes a tree as SQL, and stops once it is past its limit.
type printer struct {
	strings.Builder
	limit int
	// canonical writes each name as the column or expression that it means in scope, and other names in lower case.
	canonical bool
	scope     *scope
	// macroBody, if not nil, is the scope by which the parameters of a macro are written as their arguments.
	macroBody *scope
}

func (p *printer) full() bool { return p.Len() > p.limit }

func (p *printer) text(e ast.Expr) string {
	p.expr(e)
	return p.String()
}

// write writes strings, expressions, lists of them and of names, orderings, queries and tables.
func (p *printer) write(parts ...any) {
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			p.WriteString(part)
		case ast.Expr:
			p.expr(part)
		case []ast.Expr:
			separated(p, part, ", ", p.expr)
		case []string:
			separated(p, part, ", ", func(name string) { p.write(quoteName(name)) })
		case []ast.OrderByNode:
			separated(p, part, ", ", p.order)
		case ast.QueryNode:
			p.query(part)
		case ast.TableRef:
			p.table(part)
		}
	}
}

func (p *printer) writeIf(condition bool, parts ...any) {
	if condition {
		p.write(parts...)
	}
}

func separated[T any](p *printer, list []T, separator string, write func(T)) {
	for i := 0; i < len(list) && !p.full(); i++ {
		p.writeIf(i > 0, separator)
		write(list[i])
	}
}

// QuoteName returns a name as it must be written in a statement.
func QuoteName(name string) string { return quoteName(name) }

// quoteName puts a name in quotes if its characters need them, or if it is a keyword.
func quoteName(name string) string {
	if token.IsKeyword(name) {
		return `"` + name + `"`
	}
	return types.QuoteName(name)
}

func (p *printer) inScope(s *scope, e ast.Expr) {
	outer := p.scope
	p.scope = s
	p.expr(e)
	p.scope = outer
}

func (p *printer) expr(e ast.Expr) {
	if p.full() {
		return
	}
	switch e := e.(type) {
	case *ast.ColumnRefExpression:
		if p.canonical {
			p.canonicalName(e.ColumnNames)
		} else if body, r := p.macroBody, p.macroBody.argument(e.ColumnNames); r.found() && len(r.fields) == 0 {
			p.macroBody = r.scope
			p.expr(r.expr)
			p.macroBody = body
		} else {
			p.write(strings.Join(slice.Map(e.ColumnNames, quoteName), "."))
		}
	case *resolvedColumn:
		p.writeIf(p.canonical, "#", strconv.Itoa(int(e.column.id)))
		p.writeIf(!p.canonical, quoteName(e.column.name))
	case *expansion:
		p.inScope(e.scope(p.scope), e.Expr)
	case *ast.ConstantExpression:
		p.literal(e.Literal)
	case *ast.ParameterExpression:
		p.write("$", e.Identifier())
	case *ast.PositionalReferenceExpression:
		p.write(fmt.Sprintf("#%d", e.Index))
		p.writeIf(p.canonical, "th")
	case *ast.DefaultExpression:
		p.write("DEFAULT")
	case *ast.ComparisonExpression:
		p.write("(", e.Left, " ", comparisonText(e.Type), " ", e.Right, ")")
	case *ast.ConjunctionExpression:
		p.write("(")
		separated(p, e.Operands, " "+strings.TrimPrefix(string(e.Type), "CONJUNCTION_")+" ", p.expr)
		p.write(")")
	case *ast.BetweenExpression:
		p.write("(", e.Input, " BETWEEN ", e.Lower, " AND ", e.Upper, ")")
	case *ast.CastExpression:
		p.writeIf(e.TryCast, "TRY_")
		p.write("CAST(", e.Child, " AS ", e.ResolvedType)
		p.writeIf(e.CastType != nil, e.CastType)
		p.write(")")
	case *ast.TypeExpression:
		p.typeName(e)
	case *ast.CaseExpression:
		p.write("CASE ")
		separated(p, e.CaseChecks, "", func(arm ast.CaseCheck) {
			p.write(" WHEN (", arm.When, ") THEN (", arm.Then, ")")
		})
		p.write(" ELSE ", e.ElseExpr, " END")
	case *ast.CollateExpression:
		p.write(e.Child, " COLLATE ", quoteName(e.Collation))
	case *ast.LambdaExpression:
		p.writeIf(e.SyntaxType == ast.LambdaKeyword, "(lambda ", rowMembers(e.LHS), ": ", e.Expr, ")")
		p.writeIf(e.SyntaxType != ast.LambdaKeyword, "(", e.LHS, " -> ", e.Expr, ")")
	case *ast.OperatorExpression:
		p.operator(e)
	case *ast.FunctionExpression:
		p.function(e)
	case *ast.WindowExpression:
		p.window(e)
	case *ast.StarExpression:
		p.star(e)
	case *ast.SubqueryExpression:
		p.writeIf(e.SubqueryType == ast.SubqueryExists, "EXISTS")
		p.writeIf(e.Child != nil, "(", e.Child, " ", comparisonText(e.ComparisonType), " ANY")
		outer := p.scope
		p.scope = nil
		p.write("(", e.Subquery.Node, ")")
		p.scope = outer
		p.writeIf(e.Child != nil, ")")
	}
}

func comparisonText(t ast.ExpressionType) string {
	if t == ast.CompareNotEqual {
		return "!="
	}
	return comparisons[t].String()
}

func (p *printer) literal(l ast.Literal) {
	switch l.Kind {
	case ast.LiteralNull:
		p.write("NULL")
	case ast.LiteralString:
		p.write("'", strings.ReplaceAll(l.Text, "'", "''"), "'")
	case ast.LiteralHex:
		p.write("X'", l.Text, "'")
	case ast.LiteralBit:
		p.write("B'", l.Text, "'")
	default:
		p.write(l.Text)
	}
}

func (p *printer) typeName(e *ast.TypeExpression) {
	switch name := strings.ToLower(e.TypeName); {
	case name == "list" && len(e.Args) == 1:
		p.write(e.Args, "[]")
		return
	case name == "array" && len(e.Args) == 2:
		p.write(e.Args[0], "[", e.Args[1], "]")
		return
	case p.canonical:
		p.write(name)
	case name == "json":
		p.write(quoteName(e.TypeName))
	default:
		p.write(e.TypeName)
	}
	p.writeIf(len(e.Args) > 0, "(")
	separated(p, e.Args, ", ", func(arg ast.Expr) {
		p.writeIf(arg.GetAlias() != "", quoteName(arg.GetAlias()), " ")
		p.expr(arg)
	})
	p.writeIf(len(e.Args) > 0, ")")
}

func (p *printer) operator(e *ast.OperatorExpression) {
	switch operands := e.Operands; e.Type {
	case ast.OperatorNot:
		p.write("(NOT ", operands, ")")
	case ast.OperatorIsNull:
		p.write("(", operands, " IS NULL)")
	case ast.OperatorIsNotNull:
		p.write("(", operands, " IS NOT NULL)")
	case ast.CompareIn:
		p.write("(", operands[0], " IN (", operands[1:], "))")
	case ast.CompareNotIn:
		p.write("(", operands[0], " NOT IN (", operands[1:], "))")
	case ast.ArrayConstructor:
		p.write("(ARRAY[", operands, "])")
	case ast.ArrayExtract:
		p.write(operands[0], "[", operands[1], "]")
	case ast.ArraySlice:
		p.write(operands[0], "[")
		separated(p, operands[1:], ":", func(bound ast.Expr) {
			p.writeIf(!isOmittedBound(bound), bound)
			p.writeIf(isOmittedBound(bound) && bound == operands[2] && len(operands) > 3, "-")
		})
		p.write("]")
	case ast.StructExtract:
		p.write("(", operands[0], ").", quoteName(strings.Trim(deparse(operands[1]), "'")))
	default: // COALESCE, TRY, UNPACK and GROUPING
		p.write(strings.TrimSuffix(strings.TrimPrefix(string(e.Type), "OPERATOR_"), "_FUNCTION"), "(", operands, ")")
	}
}

// isOmittedBound reports whether e is the empty list that the parser writes for the missing bound in x[1:].
func isOmittedBound(e ast.Expr) bool {
	call, ok := e.(*ast.FunctionExpression)
	return ok && call.FunctionName == "list_value" && len(call.Arguments) == 0
}

func (p *printer) function(e *ast.FunctionExpression) {
	name := e.FunctionName
	if symbolic := e.IsOperator && !strings.ContainsFunc(name, unicode.IsLetter); symbolic && len(e.Arguments) == 1 {
		p.write("(", name, "(", e.Arguments[0].Expr, "))")
		return
	} else if symbolic && len(e.Arguments) == 2 {
		p.write("(", e.Arguments[0].Expr, " ", name, " ", e.Arguments[1].Expr, ")")
		return
	}
	if qualifier := qualifierOf(e); len(qualifier) > 0 {
		p.write(&ast.ColumnRefExpression{ColumnNames: qualifier}, ".")
	}
	p.write(quoteName(strings.ToLower(name)))
	p.writeIf(len(e.Arguments) == 0 && len(e.OrderBys) > 0, "() WITHIN GROUP ")
	p.arguments(aggregateSyntax{name, e.Arguments, e.Distinct, e.Filter, e.OrderBys}, false)
}

func (p *printer) arguments(call aggregateSyntax, ignoreNulls bool) {
	p.write("(")
	p.writeIf(call.distinct, "DISTINCT ")
	separated(p, call.arguments, ", ", func(argument ast.FunctionArgument) {
		p.writeIf(isNamed(argument), quoteName(argument.Name), " := ")
		p.expr(argument.Expr)
	})
	p.writeIf(len(call.orderBy) > 0, " ORDER BY ", call.orderBy)
	p.writeIf(ignoreNulls, " IGNORE NULLS")
	p.write(")")
	p.writeIf(call.filter != nil, " FILTER (WHERE ", call.filter, ")")
}

func (p *printer) order(order ast.OrderByNode) {
	p.expr(order.Expression)
	p.writeIf(order.Type == ast.OrderAscending, " ASC")
	p.writeIf(order.Type == ast.OrderDescending, " DESC")
	p.writeIf(order.NullOrder == ast.NullsFirst || order.NullOrder == ast.NullsLast, " ", string(order.NullOrder))
}

func (p *printer) window(e *ast.WindowExpression) {
	p.write(types.QuoteName(strings.ToLower(e.FunctionName)))
	p.arguments(aggregateSyntax{e.FunctionName, e.Arguments, e.Distinct, e.FilterExpr, e.ArgOrders}, e.IgnoreNulls)
	p.write(" OVER (")
	start := p.Len()
	part := func(present bool, parts ...any) {
		p.writeIf(present && p.Len() > start, " ")
		p.writeIf(present, parts...)
	}
	part(len(e.Partitions) > 0, "PARTITION BY ", e.Partitions)
	part(len(e.Orders) > 0, "ORDER BY ", e.Orders)
	frame := frameOf(e)
	if frame.Start.Kind == logical.UnboundedPreceding && frame.End.Kind == logical.UnboundedFollowing {
		frame.Unit = logical.RowsFrame
	}
	bounds := [...]string{"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING", "UNBOUNDED FOLLOWING"}
	part(frame != logical.DefaultFrame, [...]string{"RANGE", "ROWS", "GROUPS"}[frame.Unit],
		" BETWEEN ", e.StartExpr, bounds[frame.Start.Kind], " AND ", e.EndExpr, bounds[frame.End.Kind])
	part(frame.Exclude != logical.ExcludeNothing, "EXCLUDE ", strings.ReplaceAll(string(e.ExcludeClause), "_", " "))
	p.write(")")
}

func (p *printer) star(e *ast.StarExpression) {
	if p.scope != nil && p.scope.star != nil {
		p.inScope(p.scope.withStar(nil), p.scope.star)
		return
	}
	p.writeIf(e.Columns, "COLUMNS(", e.Expr)
	p.writeIf(e.RelationName != "", e.RelationName, ".")
	p.writeIf(e.Expr == nil, "*")
	dotted := func(name ast.QualifiedColumnName) string { return strings.Join(name.Path, ".") }
	excluded := append(slice.Map(e.QualifiedExcludeList, dotted), e.ExcludeList...)
	p.writeIf(len(excluded) > 0, " EXCLUDE (", excluded, ")")
	for _, entry := range e.ReplaceList {
		p.write(" REPLACE (", entry.Expr, " AS ", quoteName(entry.Key), ")")
	}
	for _, entry := range e.RenameList {
		p.write(" RENAME (", dotted(entry.Key), " AS ", quoteName(entry.Name), ")")
	}
	p.writeIf(e.Columns, ")")
}
