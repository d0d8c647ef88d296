package sqlfront

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// tableForm is a table function that needs the binder, since its arguments may be columns or its result is a plan.
// A function of constants that gives a table is a [catalog.TableFunction] instead.
type tableForm struct {
	name, usage, summary string
	// bind also returns the column of the rows' positions, if its plan has one, and otherwise 0.
	bind func(b *binder, s *scope, call *ast.FunctionExpression, numbered bool) (relation, logical.ColumnID)
}

// tableForms is a function, and not a variable, because binding a form leads back to it.
func tableForms() []tableForm {
	return []tableForm{
		{"range", "range([start,] stop[, step])", "A series that ends before stop.", (*binder).seriesForm},
		{
			"generate_series", "generate_series([start,] stop[, step])", "A series that includes stop.",
			(*binder).seriesForm,
		},
		{"unnest", "unnest(list)", "A row for each element of a list.", (*binder).unnestTable},
		{"repeat", "repeat(value, count)", "A number of rows with the same value.", (*binder).repeatForm},
		{
			"query_table", "query_table(names[, by_name])",
			"The rows of the table with a name, or of all in a list of names.", (*binder).queryTable,
		},
		{
			"table_history", "table_history(table)", "The versions of an Iceberg or a Delta Lake table.",
			(*binder).tableHistory,
		},
		{
			"table_statistics", "table_statistics(table)",
			"What the planner knows of a table, from a sample if it is not analyzed.", (*binder).tableStatistics,
		},
	}
}

// BuiltinTableFunctions describes the table functions that are part of the dialect. They have no Bind.
func BuiltinTableFunctions() (functions catalog.TableFunctions) {
	for _, form := range tableForms() {
		functions = append(functions, catalog.TableFunction{
			Name:    form.name,
			Usage:   form.usage,
			Summary: form.summary,
		})
	}
	return functions
}

// tableMacroNames returns the names of the built-in macros that give a table, in order.
func tableMacroNames() (names []string) {
	for name, parse := range builtinMacros {
		if macro, err := parse(); err == nil && macro.definition.Query != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// CheckTableFunctions fails if one of some functions is incomplete, or has a name that another or the dialect has.
func CheckTableFunctions(functions catalog.TableFunctions) error {
	taken := BuiltinTableFunctions().Names()
	for _, function := range functions {
		if function.Name == "" || function.Bind == nil {
			return fault.New(fault.Invalid, "the table function %q needs a name and Bind", function.Name)
		}
		for _, name := range slice.Map(function.Names(), strings.ToLower) {
			if slices.Contains(taken, name) || builtinMacros[name] != nil || strings.HasPrefix(name, pragmaPrefix) {
				return fault.New(fault.AlreadyExists, "there is already a function %q; choose another name", name)
			}
			taken = append(taken, name)
		}
	}
	return nil
}

func (b *binder) tableFunction(outer *scope, n *ast.TableFunctionRef) *namespace {
	call, ok := n.Function.(*ast.FunctionExpression)
	if !ok {
		b.refuse("the table function %s", deparse(n.Function))
		return &namespace{relation: emptyRelation()}
	}
	name := strings.ToLower(call.FunctionName)
	s := &scope{parent: outer, clause: clause{name: "the arguments of " + name}}
	r, ordinal := b.tableCall(s, name, call, n.WithOrdinality)
	if n.WithOrdinality && b.err == nil {
		if ordinal == 0 {
			r.node, ordinal = b.NumberRows(r.node, logical.ColSet{}, nil)
		}
		r.columns = append(r.columns, column{name: "ordinality", id: ordinal})
	}
	if len(r.columns) == 1 && n.Alias != "" && len(n.ColumnNameAlias) == 0 && r.columns[0].name == name {
		r.columns[0].name = n.Alias
		r.columns[0].formerName = name
	}
	from := b.named(r, cmp.Or(n.Alias, name), n.ColumnNameAlias)
	from.tables[0].isQueried = name == "query_table"
	// The result of a macro has only the columns that its query selects, even if that is no more than a scan.
	if b.env.Catalog.TableFunctions().Find(name) != nil {
		b.addFileName(from)
	}
	return from
}

// tableCall looks a name up among the macros, the forms, the catalog's functions, the system tables and the saved
// macros, in that order. It returns what [tableForm.bind] does.
func (b *binder) tableCall(
	s *scope, name string, call *ast.FunctionExpression, numbered bool,
) (relation, logical.ColumnID) {
	if call.Schema != "" && !isBuiltinSchema(call.Schema) {
		return b.savedTableMacro(s, name, call), 0
	}
	if macro := b.findMacro(name, true); macro != nil {
		return b.expandTable(s, name, macro, call.Arguments), 0
	}
	for _, form := range tableForms() {
		if form.name == name {
			return form.bind(b, s, call, numbered)
		}
	}
	if function := b.env.Catalog.TableFunctions().Find(name); function != nil {
		args := b.constantArguments(s, function.Name, call.Arguments)
		return b.scan(b.callTableFunction(function, args)), 0
	}
	if pragma, ok := strings.CutPrefix(name, pragmaPrefix); ok {
		return b.pragma(pragma, argumentExprs(call.Arguments)), 0
	}
	return b.systemTable(s, name, call), 0
}

func (b *binder) systemTable(s *scope, name string, call *ast.FunctionExpression) relation {
	if len(call.Arguments) == 0 {
		found, err := b.env.Catalog.Resolve(b.ctx, catalog.Name{Schema: SystemSchema, Table: name})
		switch {
		case fault.CodeOf(err) == fault.NotFound:
		case b.ok(err) && found.View != nil:
			return b.view(found.View)
		default:
			return b.scan(found.Table)
		}
	}
	return b.savedTableMacro(s, name, call)
}

func (b *binder) savedTableMacro(s *scope, name string, call *ast.FunctionExpression) relation {
	if macro, _ := b.findSavedMacro(nil, call); macro != nil && macro.IsTable() {
		return b.expandTable(s, name, macro, call.Arguments)
	}
	b.failUnknownTableFunction(strings.Join(append(slices.Clip(qualifierOf(call)), name), "."))
	return emptyRelation()
}

func (b *binder) failUnknownTableFunction(name string) {
	functions := b.env.Catalog.TableFunctions()
	if strings.HasPrefix(name, "read_") && name != pathFunction {
		b.fail(fault.Unsupported,
			"%s is not supported: only Parquet is read; convert the file, or ingest it into a temporary table", name)
		return
	}
	known := slices.Concat(BuiltinTableFunctions().Names(), functions.Names(), tableMacroNames())
	b.fail(fault.NotFound, "there is no table function %q%s", name, fault.DidYouMean(name, known))
}

func (b *binder) seriesForm(s *scope, call *ast.FunctionExpression, numbered bool) (relation, logical.ColumnID) {
	return b.series(strings.ToLower(call.FunctionName), b.positionalArguments(s, call), numbered)
}

func (b *binder) repeatForm(s *scope, call *ast.FunctionExpression, numbered bool) (relation, logical.ColumnID) {
	if len(call.Arguments) != 2 {
		b.fail(fault.Invalid, "repeat in FROM takes a value and a number of rows")
		return emptyRelation(), 0
	}
	args := b.positionalArguments(s, call)
	rows, ordinal := b.series("range", args[1:], numbered)
	value := b.Assign(b.valueOf(args[0], "the value to repeat").String(), args[0])
	columns := []column{{name: b.NameOf(value.ID), id: value.ID}}
	return relation{node: logical.Extend(rows.node, value), columns: columns}, ordinal
}

func (b *binder) positionalArguments(s *scope, call *ast.FunctionExpression) []logical.Expr {
	if slices.ContainsFunc(call.Arguments, isNamed) {
		b.fail(fault.Invalid, "%s takes no named argument", call.FunctionName)
	}
	return b.exprs(s, argumentExprs(call.Arguments))
}

// unnestTable binds unnest(...) in FROM. With options it is the same as in a select list.
func (b *binder) unnestTable(s *scope, call *ast.FunctionExpression, numbered bool) (relation, logical.ColumnID) {
	if len(call.Arguments) == 1 {
		return b.elementsOf("unnest", b.positionalArguments(s, call)[0], numbered)
	}
	item := *call
	item.SetAlias("unnest")
	return b.query(s, &ast.SelectNode{SelectList: []ast.Expr{&item}}), 0
}

// elementsOf returns a row for each element of a list and, if numbered, the column of their positions.
func (b *binder) elementsOf(name string, list logical.Expr, numbered bool) (relation, logical.ColumnID) {
	if list.Type() == types.Null {
		list = logical.NullOf(types.List(types.Null))
	}
	if list.Type().Kind != types.KindList {
		b.fail(fault.Invalid, "unnest in FROM takes a list, not %s", list.Type())
		return emptyRelation(), 0
	}
	element := b.NewColumn(name, list.Type().Element())
	unnest := &logical.Unnest{Input: logical.NewUnit(), Lists: []logical.Assignment{{ID: element, Expr: list}}}
	if numbered {
		unnest.Ordinal = b.NewColumn("ordinality", types.BigInt)
	}
	return relation{node: logical.New(unnest), columns: []column{{name: name, id: element}}}, unnest.Ordinal
}

// constantArguments evaluates the arguments of a [catalog.TableFunction].
func (b *binder) constantArguments(s *scope, function string, written []ast.FunctionArgument) (args catalog.Arguments) {
	for _, argument := range written {
		name, e := argument.Name, argument.Expr
		if assignment, ok := e.(*ast.ComparisonExpression); ok && name == "" && assignment.Type == ast.CompareEqual {
			name, _ = s.columnName(assignment.Left)
			if name != "" {
				e = assignment.Right
			}
		}
		value := b.constant(s, e, "an argument of "+function)
		switch {
		case name == "" && args.Named != nil:
			b.fail(fault.Invalid, "%s takes its named arguments after all others", function)
		case name == "":
			args.Positional = append(args.Positional, value)
		case args.Named == nil:
			args.Named = map[string]types.Value{strings.ToLower(name): value}
		default:
			args.Named[strings.ToLower(name)] = value
		}
	}
	return args
}

func (b *binder) callTableFunction(function *catalog.TableFunction, args catalog.Arguments) catalog.Table {
	if b.err != nil {
		return nil
	}
	table, err := b.env.Catalog.Call(b.ctx, function, args)
	b.ok(err)
	return table
}

// pathFunction is the table function that FROM 'path' is short for.
const pathFunction = "read_any"

func (b *binder) tableAtPath(path string) catalog.Table {
	function := b.env.Catalog.TableFunctions().Find(pathFunction)
	if function == nil {
		b.refuse("reading files by their path")
	}
	return b.callTableFunction(function, catalog.Arguments{Positional: []types.Value{types.VarcharOf(path)}})
}
