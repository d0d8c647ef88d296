package sqlfront

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/types"
)

// Bind resolves the statement's names and types.
func (s *Statement) Bind(ctx context.Context, env *Environment) (command Command, err error) {
	defer fault.Recover(&err)
	defer env.Builder.Watch(ctx)()
	env.Catalog.Expect(ctx, s.tableNames)
	given := max(len(env.Parameters), len(env.ParameterColumns), len(env.Inferred))
	if given != len(s.Parameters) {
		return nil, fault.New(fault.Invalid,
			"the statement has %d parameters, but %d values were given", len(s.Parameters), given)
	}
	b := &binder{Builder: env.Builder, ctx: ctx, env: env, statement: s, relations: map[catalog.Name]Relation{}}
	b.findingFileNames(func() { command = b.command(s.tree) })
	if b.err != nil {
		return nil, s.locate(b.err)
	}
	return command, nil
}

// IsQuery reports, without binding, whether the statement returns rows.
func (s *Statement) IsQuery() bool {
	switch n := s.tree.(type) {
	case *ast.SelectStatement:
		return !s.tokenOptions.statistics && s.tokenOptions.maintenance == ""
	case *ast.CallStatement:
		_, isProcedure := procedures[strings.ToLower(n.Function.FunctionName)]
		return !isProcedure
	case *ast.ExplainStatement, *ast.PragmaStatement:
		return true
	}
	return false
}

// ChangesTable reports, without binding, whether the statement changes the rows or the columns of a table.
// Sending such a statement twice is not the same as sending it once.
func (s *Statement) ChangesTable() bool {
	switch n := s.tree.(type) {
	case *ast.CreateStatement:
		table, ok := n.Info.(*ast.CreateTableInfo)
		return ok && table.OnConflict == ast.CreateReplace && !table.Temporary
	case *ast.InsertStatement, *ast.UpdateStatement, *ast.DeleteStatement, *ast.TruncateStatement,
		*ast.MergeIntoStatement, *ast.CopyStatement, *ast.AlterStatement:
		return true
	}
	return s.tokenOptions.maintenance != ""
}

// EndsTransaction reports whether the statement is COMMIT or ROLLBACK.
func (s *Statement) EndsTransaction() bool {
	n, ok := s.tree.(*ast.TransactionStatement)
	return ok && n.Kind != ast.TransactionBegin
}

func (b *binder) command(tree ast.Stmt) Command {
	if command, isDefinition := b.changeDefinition(tree); isDefinition {
		return command
	}
	switch n := tree.(type) {
	case *ast.SelectStatement:
		if b.statement.tokenOptions.statistics {
			return b.createStatistics(n.Node)
		}
		if b.statement.tokenOptions.maintenance != "" {
			return b.maintain(n.Node)
		}
		return &Query{b.query(nil, n.Node).plan()}
	case *ast.CallStatement:
		if called, found := procedures[strings.ToLower(n.Function.FunctionName)]; found {
			return b.callProcedure(called, n.Function)
		}
		return &Query{b.tableFunction(nil, &ast.TableFunctionRef{Function: n.Function}).plan()}
	case *ast.ExplainStatement:
		explain := b.statement.tokenOptions.explain
		explain.SQL = b.statement.Text
		b.WholeAggregates = explain.Format == FormatSubstrait
		if query, ok := b.command(n.Statement).(*Query); ok {
			explain.Plan = query.Plan
		} else {
			b.refuse("EXPLAIN of anything but a query")
		}
		return &explain
	case *ast.SetStatement:
		return b.set(n)
	case *ast.ResetStatement:
		if n.Scope == ast.SetScopeVariable {
			return &ResetVariable{n.Name}
		}
		return &Reset{b.settingName(n.Name, n.Scope)}
	case *ast.PragmaStatement:
		return &Query{b.pragma(strings.ToLower(n.Name), n.Parameters).plan()}
	case *ast.CopyStatement:
		return b.copy(n)
	case *ast.UseStatement:
		return b.use(n)
	case *ast.TransactionStatement:
		if n.Kind == ast.TransactionBegin && n.Modifier == ast.TransactionReadOnly {
			return &Transaction{BeginReadOnly}
		}
		steps := map[ast.TransactionKind]TransactionStep{
			ast.TransactionBegin:    Begin,
			ast.TransactionCommit:   Commit,
			ast.TransactionRollback: Rollback,
		}
		return &Transaction{steps[n.Kind]}
	case *ast.AnalyzeStatement:
		return b.analyze(n)
	case *ast.CreateStatement:
		return b.create(n.Info)
	case *ast.DropStatement:
		return b.drop(n)
	case *ast.InsertStatement:
		return b.insert(n)
	case *ast.UpdateStatement:
		return b.update(n)
	case *ast.DeleteStatement:
		return b.delete(n)
	case *ast.TruncateStatement:
		return b.truncate(n.Table)
	case *ast.MergeIntoStatement:
		return b.merge(n)
	case *ast.AlterStatement:
		return b.alterTable(n)
	case *ast.CommentOnStatement:
		return b.commentOn(n)
	default:
		b.refuse("the statement %s", b.verb())
	}
	return nil
}

// verb returns the statement's first word.
func (b *binder) verb() string { return strings.ToUpper(strings.Fields(b.statement.Text)[0]) }

func (b *binder) settingName(name string, scope ast.SetScope) string {
	if scope != ast.SetScopeAutomatic && scope != ast.SetScopeSession {
		b.fail(fault.Unsupported, "SET %s is not supported; settings belong to the session", scope)
	}
	return strings.ToLower(name)
}

func (b *binder) set(n *ast.SetStatement) Command {
	value := n.Value
	switch v := value.(type) {
	case *ast.DefaultExpression:
		return b.command(&ast.ResetStatement{Name: n.Name, Scope: n.Scope})
	case *ast.ColumnRefExpression:
		if bareFunctions[strings.ToLower(v.ColumnNames[0])] == "" || n.Scope != ast.SetScopeVariable {
			value = stringLiteral(strings.Join(v.ColumnNames, "."))
		}
	}
	if n.Scope == ast.SetScopeVariable {
		return &SetVariable{n.Name, b.values(nil, [][]ast.Expr{{value}}).plan()}
	}
	return &Set{b.settingName(n.Name, n.Scope), b.constant(nil, value, "the value of a setting")}
}

// procedure is a command that is written as a CALL, with the id of what it acts on.
type procedure struct {
	// subject is what the id stands for, and listing the system table that has the ids.
	subject, listing string
	command          func(id int64) Command
}

var procedures = map[string]procedure{
	"cancel_query": {"query", "running_queries", func(id int64) Command { return &CancelQuery{id} }},
	"end_session":  {"session", "sessions", func(id int64) Command { return &EndSession{id} }},
}

func (b *binder) callProcedure(called procedure, call *ast.FunctionExpression) Command {
	if len(call.Arguments) == 1 {
		value := b.constant(nil, argumentExprs(call.Arguments)[0], "the id of a "+called.subject)
		if id, err := strconv.ParseInt(value.String(), 10, 64); err == nil || b.env.Inferred != nil {
			return called.command(id)
		}
	}
	b.fail(fault.Invalid, "write it as CALL %s(id), with a %s_id from system.%s",
		strings.ToLower(call.FunctionName), called.subject, called.listing)
	return nil
}

func (b *binder) use(n *ast.UseStatement) Command {
	if n.Catalog == "" && isOwnCatalog(n.Name) {
		return &Use{catalog.DefaultSchema}
	}
	return &Use{b.tableName(n.Path, n.Catalog, n.Name, "").Schema}
}

func (b *binder) analyze(n *ast.AnalyzeStatement) Command {
	if n.Verbose || len(n.Columns) > 0 {
		b.refuse("ANALYZE with VERBOSE or a list of columns")
	}
	if n.Table == nil {
		return &Analyze{}
	}
	return &Analyze{b.storedTable(n.Table)}
}

// storedTable resolves the name of a table that statistics are about.
func (b *binder) storedTable(ref ast.TableRef) catalog.Table {
	named, ok := ref.(*ast.BaseTableRef)
	if !ok || named.At != nil || named.Sample != nil {
		b.ok(statisticsUsage())
		return nil
	}
	defer b.blame(ref)
	found := b.resolve(b.tableName(named.Qualification, named.CatalogName, named.SchemaName, named.TableName))
	if found.Table == nil {
		b.fail(fault.Invalid, "%q is a view, and only tables have statistics", named.TableName)
	}
	return found.Table
}

func (b *binder) createStatistics(query ast.QueryNode) Command {
	n, ok := query.(*ast.SelectNode)
	if !ok || len(n.Children()) != len(n.SelectList)+1 || n.Sample != nil {
		b.ok(statisticsUsage())
		return nil
	}
	create := &CreateStatistics{Table: b.storedTable(n.FromTable)}
	if b.err != nil {
		return nil
	}
	names := slice.Map(create.Table.Columns(), func(f types.Field) string { return f.Name })
	list := n.SelectList
	if len(list) == 1 {
		list = rowMembers(list[0])
	}
	for _, e := range list {
		ref, ok := e.(*ast.ColumnRefExpression)
		if !ok || len(ref.ColumnNames) != 1 {
			b.ok(statisticsUsage())
		} else if i := indexOfName(names, ref.ColumnNames[0]); i < 0 {
			b.noSuchColumn(create.Table.Name().String(), ref.ColumnNames[0], names)
		} else if !slices.Contains(create.Columns, names[i]) {
			create.Columns = append(create.Columns, names[i])
		}
		b.blame(e)
	}
	if len(create.Columns) < 2 {
		b.fail(fault.Invalid, "CREATE STATISTICS needs two or more columns; ANALYZE covers each single one")
	}
	return create
}

func (b *binder) create(info ast.CreateInfo) Command {
	if table, ok := info.(*ast.CreateTableInfo); ok {
		return b.createTable(table)
	}
	if _, ok := info.(*ast.CreateTypeInfo); ok {
		b.fail(fault.Unsupported, "CREATE TYPE is not supported; write the type itself, as in ENUM('low', 'high')")
		return nil
	}
	b.refuse("CREATE of anything but a table, a view, a macro, a schema or statistics")
	return nil
}

func conflictOf(base *ast.CreateInfoBase) Conflict {
	conflicts := map[ast.OnCreateConflict]Conflict{ast.CreateIgnore: KeepExisting, ast.CreateReplace: ReplaceExisting}
	return conflicts[base.OnConflict]
}

func (b *binder) drop(n *ast.DropStatement) Command {
	if n.DropType != ast.DropTable {
		b.refuse("DROP %s", n.DropType)
	}
	return b.dropTables(n)
}
