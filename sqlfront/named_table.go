package sqlfront

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// This file has the table functions whose argument is the name of a table. They look it up as FROM does.

// tablesNamedBy takes a name, which may be the argument of a macro, a text with a name or a path, or a list of such.
func (b *binder) tablesNamedBy(s *scope, e ast.Expr) []*ast.BaseTableRef {
	if path := writtenName(s, e); path != nil {
		return []*ast.BaseTableRef{tableRefOf(path)}
	}
	names := []types.Value{b.constant(s, e, "the name of a table")}
	if !names[0].IsNull() && names[0].Type.Kind == types.KindList {
		names = names[0].Members()
	}
	isNoText := func(name types.Value) bool { return name.IsNull() || name.Type != types.Varchar }
	if len(names) == 0 || slices.ContainsFunc(names, isNoText) {
		b.fail(fault.Invalid, "the name of a table is needed here, written out or as text")
		return []*ast.BaseTableRef{{}}
	}
	return slice.Map(names, func(name types.Value) *ast.BaseTableRef { return tableRefOf(splitName(name.String())) })
}

func (b *binder) tableNamedBy(s *scope, e ast.Expr) *ast.BaseTableRef {
	tables := b.tablesNamedBy(s, e)
	if len(tables) > 1 {
		b.fail(fault.Invalid, "the name of one table is needed here, not a list")
	}
	return tables[0]
}

// writtenName returns the dotted name that an expression is, through casts and the parameters of macros, or nil.
func writtenName(s *scope, e ast.Expr) []string {
	switch e := e.(type) {
	case *ast.CastExpression:
		return writtenName(s, e.Child)
	case *ast.ColumnRefExpression:
		if argument := s.argument(e.ColumnNames); argument.found() && len(argument.fields) == 0 {
			return writtenName(argument.scope, argument.expr)
		}
		return e.ColumnNames
	}
	return nil
}

var namePart = regexp.MustCompile(`(?:"(?:[^"]|"")*"|[^."])*(?:\.|$)`)

// splitName cuts a text at the dots that are not in double quotes, unless it is a path.
func splitName(text string) []string {
	parts := namePart.FindAllString(text, -1)
	if strings.Join(parts, "") != text || isPath(text) && !strings.HasSuffix(text, `"`) {
		return []string{text}
	}
	return slice.Map(parts, func(part string) string {
		part = strings.TrimSuffix(part, ".")
		if len(part) > 1 && part[0] == '"' && part[len(part)-1] == '"' {
			return strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		}
		return part
	})
}

func tableRefOf(path []string) *ast.BaseTableRef {
	const longest = 3 // catalog.schema.table
	ref := new(ast.BaseTableRef)
	if len(path) > longest {
		ref.Qualification = path[:len(path)-1]
	}
	path = slices.Concat(make([]string, longest), path)[len(path):]
	ref.CatalogName, ref.SchemaName, ref.TableName = path[0], path[1], path[2]
	return ref
}

func (b *binder) queryTable(s *scope, call *ast.FunctionExpression, _ bool) (relation, logical.ColumnID) {
	arguments := call.Arguments
	if len(arguments) == 0 || len(arguments) > 2 || isNamed(arguments[0]) ||
		len(arguments) == 2 && isNamed(arguments[1]) && !strings.EqualFold(arguments[1].Name, "by_name") {
		b.fail(fault.Invalid, "query_table takes the name of a table or a list of names, and perhaps by_name")
		return emptyRelation(), 0
	}
	tables := b.tablesNamedBy(s, arguments[0].Expr)
	byName := false
	if len(arguments) == 2 {
		flag := b.converted(b.constant(s, arguments[1].Expr, "by_name"), types.Boolean)
		byName = !flag.IsNull() && types.As[bool](flag)
	}
	inputs := slice.Map(tables, func(table *ast.BaseTableRef) relation { return b.from(s, table).relation })
	if len(inputs) == 1 {
		return inputs[0], 0
	}
	if byName {
		inputs = b.alignByName(inputs)
	}
	branches := b.conform(inputs)
	if b.err != nil {
		return emptyRelation(), 0
	}
	return relationOf(b.Union(true, branches...), inputs[0].names()), 0
}

// lookUpQueried finds a name in a macro's argument among the columns that the body, at s, gets from query_table.
// The caller chose that table, as in histogram(t, id), so its columns come before those around the call.
func (s *scope) lookUpQueried(path []string) referent {
	for ; s != nil; s = s.use {
		for level := s; level != nil; level = level.parent {
			if level.from != nil {
				if r, _ := level.from.lookUp(path); r.column.table != nil && r.column.table.isQueried {
					return r
				}
			}
			if level.arguments != nil {
				break
			}
		}
	}
	return referent{}
}

// describedTable returns the table that is the one argument of a call, or nil after an error.
func (b *binder) describedTable(s *scope, call *ast.FunctionExpression) catalog.Table {
	if len(call.Arguments) != 1 || isNamed(call.Arguments[0]) {
		b.fail(fault.Invalid, "%s takes the name of a table", call.FunctionName)
		return nil
	}
	n := b.tableNamedBy(s, call.Arguments[0].Expr)
	name := b.tableName(n.Qualification, n.CatalogName, n.SchemaName, n.TableName)
	if name.Schema == "" && isPath(name.Table) {
		return b.tableAtPath(name.Table)
	}
	table := b.resolve(name).Table
	if table == nil {
		b.fail(fault.Invalid, "%q is a view, and %s takes a table", name, call.FunctionName)
	}
	return table
}

func (b *binder) tableStatistics(s *scope, call *ast.FunctionExpression, _ bool) (relation, logical.ColumnID) {
	table := b.describedTable(s, call)
	if b.env.StatisticsOf == nil {
		b.refuse("table_statistics")
	}
	if b.err != nil {
		return emptyRelation(), 0
	}
	return b.scan(b.env.StatisticsOf(table)), 0
}

var (
	summaryType    = types.Map(types.Varchar, types.Varchar)
	historyColumns = []types.Field{
		{Name: "version", Type: types.BigInt},
		{Name: "parent_version", Type: types.BigInt},
		{Name: "committed_at", Type: types.TimestampTZ},
		{Name: "operation", Type: types.Varchar},
		{Name: "is_current", Type: types.Boolean},
		{Name: "summary", Type: summaryType},
	}
)

func (b *binder) tableHistory(s *scope, call *ast.FunctionExpression, _ bool) (relation, logical.ColumnID) {
	table := b.describedTable(s, call)
	if b.err != nil {
		return emptyRelation(), 0
	}
	versioned, isVersioned := table.(catalog.Versioned)
	if !isVersioned {
		b.ok(catalog.NoHistory(table.Name()))
		return emptyRelation(), 0
	}
	commits, err := versioned.History(b.ctx)
	b.ok(err)
	name := catalog.Name{Table: "table_history"}
	return b.scan(catalog.OfValues(name, historyColumns, slice.Map(commits, historyRow))), 0
}

func historyRow(c catalog.Commit) []types.Value {
	parent, operation := types.NullOf(types.BigInt), types.NullOf(types.Varchar)
	if c.Parent != nil {
		parent = types.BigIntOf(*c.Parent)
	}
	if c.Operation != "" {
		operation = types.VarcharOf(c.Operation)
	}
	summary := slice.Map(slices.Sorted(maps.Keys(c.Summary)), func(key string) types.Value {
		return types.NestedOf(summaryType.Element(), texts(key, c.Summary[key]))
	})
	return []types.Value{
		types.BigIntOf(c.Version), parent, types.ValueOf(types.TimestampTZ, c.Time.UnixMicro()), operation,
		types.BoolOf(c.IsCurrent), types.NestedOf(summaryType, summary),
	}
}
