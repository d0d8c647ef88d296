package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// negations has the operators that are the NOT of another.
var negations = map[string]string{"!~~": "~~", "!~~*": "~~*"}

func isBuiltinSchema(name string) bool {
	return indexOfName([]string{catalog.DefaultSchema, "pg_catalog", SystemSchema, catalog.DefaultCatalog}, name) >= 0
}

// arguments returns those of a call. In x.f(y), x is the first of them, unless it names a schema.
func (b *binder) arguments(s *scope, e *ast.FunctionExpression) []ast.FunctionArgument {
	var arguments []ast.FunctionArgument
	if path := qualifierOf(e); len(path) > 0 {
		if r, _ := s.lookUp(path); r.found() || !isBuiltinSchema(path[len(path)-1]) {
			arguments = append(arguments, ast.FunctionArgument{Expr: &ast.ColumnRefExpression{ColumnNames: path}})
		}
	}
	for _, argument := range e.Arguments {
		for _, unpacked := range b.unpack(s, []ast.Expr{argument.Expr}) {
			arguments = append(arguments, ast.FunctionArgument{Name: argument.Name, Expr: unpacked})
		}
	}
	return arguments
}

func qualifierOf(e *ast.FunctionExpression) []string {
	if e.Qualification != nil || e.Catalog == "" && e.Schema == "" {
		return e.Qualification
	}
	return slices.DeleteFunc([]string{e.Catalog, e.Schema}, func(part string) bool { return part == "" })
}

func (b *binder) function(s *scope, e *ast.FunctionExpression) logical.Expr {
	name := strings.ToLower(e.FunctionName)
	macro, isQualified := b.findSavedMacro(s, e)
	if macro == nil || macro.IsTable() {
		macro = b.findMacro(name, false)
	} else if isQualified {
		e = new(*e)
		e.Qualification, e.Catalog, e.Schema = nil, "", ""
	}
	arguments := b.arguments(s, e)
	switch {
	case e.ExportState:
		return b.refuse("EXPORT_STATE")
	case macro == nil && b.Functions.IsAggregate(name):
		return b.aggregate(s, aggregateSyntax{name, arguments, e.Distinct, e.Filter, e.OrderBys})
	case e.Distinct || e.Filter != nil || len(e.OrderBys) > 0:
		if _, err := b.Functions.Lookup(name); macro == nil && !b.ok(err) {
			return failed
		}
		return b.fail(fault.Invalid, "%s is not an aggregate, so it takes no DISTINCT, FILTER or ORDER BY", name)
	case macro != nil:
		return b.expandValue(s, name, macro, arguments)
	case logical.WindowKindOf(name) != logical.OverFrame:
		return b.fail(fault.Invalid, "the window function %s needs an OVER clause", name)
	case isUnnest(name):
		return b.unnestedValue(s, arguments)
	case negations[name] != "":
		return &logical.Not{Input: b.call(negations[name], b.collated(s, argumentExprs(arguments)...)...)}
	}
	if value := b.builtinForm(s, name, argumentExprs(arguments)); value != nil {
		return value
	}
	return b.scalar(s, name, arguments)
}

// scalar binds a call of a function of the registry.
func (b *binder) scalar(s *scope, name string, arguments []ast.FunctionArgument) logical.Expr {
	values := make([]logical.Expr, len(arguments))
	args := make([]function.Arg, len(arguments))
	bindValue := func(i int) {
		values[i] = b.expr(s, arguments[i].Expr)
		args[i] = logical.Describe(values[i])[0]
		args[i].Name = argumentName(s, arguments[i])
	}
	for i, argument := range arguments {
		lambda, params := asLambda(argument.Expr)
		if lambda == nil {
			bindValue(i)
			continue
		}
		args[i] = function.Arg{Arity: len(params), Lambda: func(paramTypes []types.Type) (types.Type, error) {
			values[i] = b.lambda(s, params, paramTypes, lambda.Expr)
			return values[i].Type(), b.err
		}}
	}
	if !b.checkTypeSizes(args) {
		return failed
	}
	fn, err := b.Functions.Scalar(name, args...)
	if slices.Contains(values, nil) && b.err == nil {
		// The function had no use for a lambda, so x -> y is the JSON operator.
		for i := range values {
			if values[i] != nil {
				continue
			}
			if err == nil || arguments[i].Expr.(*ast.LambdaExpression).SyntaxType == ast.LambdaSingleArrow {
				bindValue(i)
			}
		}
		fn, err = b.Functions.Scalar(name, args...)
	}
	if !b.ok(err) {
		return failed
	}
	return asMembership(b.must(b.Apply(fn, values...)))
}

// asMembership turns a search of a constant list, such as `x IN [1, 2]` or `x IN ?`, into an IN, by which a scan can
// skip data. It returns any other expression as it is.
func asMembership(e logical.Expr) logical.Expr {
	call, ok := e.(*logical.Call)
	if !ok || call.Fn.Name != "list_contains" && call.Fn.Name != "contains" {
		return e
	}
	list, ok := call.Args[0].(*logical.Const)
	if t := call.Args[1].Type(); !ok || t.IsNested() || list.Type() != types.List(t) || list.Value.IsNull() {
		return e
	}
	if values := slice.Filter(list.Value.Members(), func(v types.Value) bool { return !v.IsNull() }); values != nil {
		return logical.NewIn(call.Args[1], values)
	}
	return e
}

// checkTypeSizes stops a chain of queries that doubles a struct at each step.
func (b *binder) checkTypeSizes(args []function.Arg) bool {
	const maxSpelledBytes = 1 << 20 // of the types' names; far more than any real schema has
	spelled := 0
	for _, arg := range args {
		if arg.Type.IsNested() && arg.Value == nil {
			spelled += len(arg.Type.String())
		}
	}
	if spelled > maxSpelledBytes {
		b.fail(fault.Exhausted, "the types of the arguments have too many nested fields")
	}
	return b.err == nil
}

// argumentName returns the name in `name := value`, or that of a bare column.
func argumentName(s *scope, argument ast.FunctionArgument) string {
	if argument.Name != "" {
		return argument.Name
	}
	name, _ := s.columnName(argument.Expr)
	return name
}

// asLambda returns e and its parameters if it can be read as a lambda.
func asLambda(e ast.Expr) (*ast.LambdaExpression, []string) {
	lambda, ok := e.(*ast.LambdaExpression)
	if !ok {
		return nil, nil
	}
	var params []string
	for _, param := range rowMembers(lambda.LHS) {
		ref, ok := param.(*ast.ColumnRefExpression)
		if !ok || len(ref.ColumnNames) != 1 {
			return nil, nil
		}
		params = append(params, ref.ColumnNames[0])
	}
	return lambda, params
}

func (b *binder) lambda(s *scope, names []string, paramTypes []types.Type, body ast.Expr) logical.Expr {
	if len(names) > len(paramTypes) {
		return b.fail(fault.Invalid,
			"the lambda has %d parameters, and can have at most %d", len(names), len(paramTypes))
	}
	lambda := &logical.Lambda{}
	inner := s.clone()
	inner.clause.unnests = false
	inner.locals = nil
	for i, name := range names {
		lambda.Params = append(lambda.Params, b.NewColumn(name, paramTypes[i]))
		inner.locals = append(inner.locals, column{name: name, id: lambda.Params[i]})
	}
	inner.locals = append(inner.locals, s.locals...)
	lambda.Body = b.expr(inner, body)
	logical.Contains(lambda.Body, func(e logical.Expr) bool {
		if _, ok := e.(*logical.Subquery); ok {
			b.checkNoLocals(inner, logical.ColumnsOf(e), "a subquery")
		}
		return false
	})
	return lambda
}

// checkNoLocals refuses a lambda's parameter in what is computed outside the lambda.
func (b *binder) checkNoLocals(s *scope, used logical.ColSet, what string) {
	for _, local := range s.locals {
		if used.Has(local.id) {
			b.fail(fault.Invalid, "%s cannot use the lambda parameter %q", what, local.name)
		}
	}
}

// pack returns a struct of named values.
func (b *binder) pack(names []string, values []logical.Expr) logical.Expr {
	args := logical.Describe(values...)
	for i, name := range names {
		args[i].Name = name
	}
	if !b.checkTypeSizes(args) {
		return failed
	}
	fn, err := b.Functions.Scalar("struct_pack", args...)
	if !b.ok(err) {
		return failed
	}
	return b.must(b.Apply(fn, values...))
}
