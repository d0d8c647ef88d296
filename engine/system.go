package engine

import (
	"context"
	_ "embed"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"chevron/catalog"
	"chevron/sqlfront"
	"chevron/types"
)

// The schemas in which the engine describes itself.
const (
	systemSchema      = sqlfront.SystemSchema
	informationSchema = "information_schema"
)

// sessionsTable is the one system table that needs its schema. Many a user's own table has that name.
const sessionsTable = "sessions"

// mayMeanSystemTable reports whether a name with no schema is looked up among the system tables too.
func mayMeanSystemTable(bare string) bool { return !strings.EqualFold(bare, sessionsTable) }

// systemTable is a table of the system schema, computed for each statement that names it.
type systemTable struct {
	columns []types.Field
	rows    func(ctx context.Context, v *view) ([][]types.Value, error)
	// rowsOf stands in for rows in a [listedTable]. With onlyListed, nothing but the [listedColumns] is read.
	rowsOf func(ctx context.Context, v *view, entries []TableInfo, onlyListed bool) ([][]types.Value, error)
}

// writableColumn says whether the session's user may change something.
var writableColumn = types.Field{Name: "is_writable", Type: types.Boolean}

// systemTables is the list of the system tables. Views of them are in system.sql.
func systemTables() map[string]systemTable {
	return map[string]systemTable{
		"catalogs": {columns: append(textColumns("catalog_name"), writableColumn), rows: catalogRows},
		"schemas":  {columns: textColumns("catalog_name", "schema_name", "comment"), rows: schemaRows},
		"tables": {
			columns: append(
				textColumns("catalog_name", "schema_name", "table_name", "table_type", "sql", "comment"),
				writableColumn,
			),
			rowsOf: tableRows,
		},
		"columns": {columns: slices.Concat(
			textColumns("catalog_name", "schema_name", "table_name", "column_name", "data_type"),
			bigIntColumns("ordinal_position", "numeric_precision", "numeric_precision_radix", "numeric_scale"),
			bigIntColumns("table_rows"),
			textColumns("is_nullable", "column_default", "column_comment", "table_comment"),
		), rowsOf: columnRows},
		"macros": {
			columns: textColumns("catalog_name", "schema_name", "macro_name", "macro_type", "sql", "comment"),
			rows:    macroRows,
		},
		"materialized_views": {columns: materializedViewColumns, rows: materializedViewRows},
		"settings": {
			columns: textColumns("name", "value", "description", "input_type", "scope"), rows: settingRows,
		},
		"functions": {
			columns: textColumns("function_name", "alias_of", "function_type", "family", "usage", "description"),
			rows:    functionRows,
		},
		"running_queries":   {columns: queryColumns, rows: runningQueryRows},
		"recent_queries":    {columns: queryColumns, rows: recentQueryRows},
		sessionsTable:       {columns: sessionColumns, rows: sessionRows},
		"view_advice":       {columns: adviceColumns, rows: viewAdviceRows},
		"statistics":        {columns: statisticsColumns, rows: statisticsRows},
		"pg_timezone_names": {columns: timeZoneColumns, rows: timeZoneRows},
		"rules": {columns: []types.Field{
			{Name: "rule_name", Type: types.Varchar},
			{Name: "required", Type: types.Boolean},
			{Name: "enabled", Type: types.Boolean},
		}, rows: ruleRows},
	}
}

// systemNames returns the names of the tables and views of the system schema, in order.
func systemNames() []string {
	names := slices.Collect(maps.Keys(systemTables()))
	for name := range systemViews() {
		if bare, isOwn := strings.CutPrefix(name, systemSchema+"."); isOwn {
			names = append(names, bare)
		}
	}
	slices.Sort(names)
	return names
}

//go:embed system.sql
var systemSQL string

// systemViews has the query of each view in system.sql, by qualified name.
var systemViews = sync.OnceValue(func() map[string]string {
	queries := map[string]string{}
	for _, match := range regexp.MustCompile(`(?s)CREATE VIEW (\S+) AS(.*?);\n`).FindAllStringSubmatch(systemSQL, -1) {
		queries[match[1]] = match[2]
	}
	return queries
})

// resolveSystem finds a table or a view of the engine's own, by a name in lower case.
// Also within a saved view it tells only what the session's user may know.
func (v *view) resolveSystem(ctx context.Context, name catalog.Name) (relation sqlfront.Relation, err error) {
	defer v.actAs(nil)()
	relation, found := v.resolved[name]
	if !found || v.isDescribing {
		relation, err = v.makeSystem(ctx, name)
	}
	if err == nil && !v.isDescribing {
		v.resolved[name] = relation
	}
	return relation, err
}

func (v *view) makeSystem(ctx context.Context, name catalog.Name) (sqlfront.Relation, error) {
	if table, found := systemTables()[name.Table]; found && name.Schema == systemSchema {
		// The rows would describe the view that is being described, and only the columns are needed.
		if v.isDescribing {
			return sqlfront.Relation{Table: catalog.OfValues(name, table.columns, nil)}, nil
		}
		v.access.isIndirect = true
		v.monitors = v.monitors || slices.Contains(monitoringTables, name.Table)
		if table.rowsOf != nil {
			v.hasListedTables = true
			listed, err := v.tables(ctx)
			return sqlfront.Relation{Table: &listedTable{systemTable: table, name: name, listed: listed}}, err
		}
		rows, err := table.rows(ctx, v)
		return sqlfront.Relation{Table: catalog.OfValues(name, table.columns, rows)}, err
	}
	query, found := systemViews()[name.String()]
	if !found {
		return sqlfront.Relation{}, errNoTable
	}
	statements, err := v.parser.Parse(ctx, "CREATE TEMP VIEW "+name.Table+" AS"+query)
	if err != nil {
		return sqlfront.Relation{}, err
	}
	command, err := statements[0].Bind(ctx, v.environment(ctx))
	if err != nil {
		return sqlfront.Relation{}, err
	}
	return sqlfront.Relation{View: command.(*sqlfront.CreateView).View}, nil
}

func columnsOf(t types.Type, names []string) []types.Field {
	columns := make([]types.Field, len(names))
	for i, name := range names {
		columns[i] = types.Field{Name: name, Type: t}
	}
	return columns
}

func textColumns(names ...string) []types.Field   { return columnsOf(types.Varchar, names) }
func bigIntColumns(names ...string) []types.Field { return columnsOf(types.BigInt, names) }
