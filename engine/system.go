package engine

import (
	"cmp"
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

func textValues(texts ...string) []types.Value {
	values := make([]types.Value, len(texts))
	for i, text := range texts {
		values[i] = types.VarcharOf(text)
	}
	return values
}

// optionalTexts is [textValues] with NULL for an empty text.
func optionalTexts(texts ...string) []types.Value {
	values := textValues(texts...)
	for i, text := range texts {
		if text == "" {
			values[i] = types.NullOf(types.Varchar)
		}
	}
	return values
}

func schemaRows(ctx context.Context, v *view) (rows [][]types.Value, _ error) {
	schemas, err := v.listedSchemas(ctx)
	for _, schema := range schemas {
		comment, _ := schemaComment(ctx, v.stored, schema) // one that cannot be read does not spoil the listing
		rows = append(rows, optionalTexts(catalog.DefaultCatalog, schema, comment))
	}
	return append(rows, optionalTexts(TemporaryCatalog, catalog.DefaultSchema, "")), err
}

func catalogRows(_ context.Context, v *view) ([][]types.Value, error) {
	return [][]types.Value{
		{types.VarcharOf(catalog.DefaultCatalog), types.BoolOf(v.mayWriteAny(v.user))},
		{types.VarcharOf(TemporaryCatalog), types.BoolOf(true)},
	}, nil
}

// tableRows has a row also for a table that cannot be read.
func tableRows(ctx context.Context, v *view, tables []TableInfo, onlyListed bool) (rows [][]types.Value, _ error) {
	for i, t := range tables {
		if !onlyListed {
			v.openAhead(ctx, tables, i)
			if v.complete(ctx, &t) != nil && ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
		isWritable := t.Kind != View && t.Designs != nil && v.mayChangeTable(t.lookUpName()) == nil
		row := optionalTexts(t.Catalog, t.Schema, t.Table, string(t.Kind), t.SQL, t.Comment)
		rows = append(rows, append(row, types.BoolOf(isWritable)))
	}
	return rows, nil
}

func columnRows(ctx context.Context, v *view, tables []TableInfo, _ bool) (rows [][]types.Value, _ error) {
	tables, err := v.describe(ctx, tables)
	for _, t := range tables {
		for i, column := range t.Columns {
			var design catalog.ColumnDesign
			if t.Designs != nil {
				design = t.Designs[i]
			}
			isNullable := "YES"
			if design.NotNull {
				isNullable = "NO"
			}
			rows = append(rows, slices.Concat(
				textValues(t.Catalog, t.Schema, t.Table, column.Name, sqlfront.TypeText(column.Type)),
				[]types.Value{types.BigIntOf(int64(i + 1))}, numericFacts(column.Type),
				[]types.Value{types.BigIntOf(t.Rows)},
				optionalTexts(isNullable, design.Default, design.Comment, t.Comment),
			))
		}
	}
	return rows, err
}

// macroRows lists the saved macros, of which a broken one has only its name, and then the temporary ones.
func macroRows(ctx context.Context, v *view) (rows [][]types.Value, _ error) {
	add := func(catalogName string, name catalog.Name, macro *sqlfront.Macro) {
		details := []string{"", "", ""}
		if macro != nil {
			details = []string{"macro", macro.SQL, macro.Comment}
			if macro.IsTable() {
				details[0] = "table_macro"
			}
		}
		rows = append(rows, optionalTexts(append([]string{catalogName, name.Schema, name.Table}, details...)...))
	}
	names, err := v.definitionNames(ctx, catalog.MacroDefinition)
	for _, name := range names {
		macro, _ := v.savedMacro(ctx, name)
		add(catalog.DefaultCatalog, name, macro)
	}
	for _, object := range v.objects.sorted(sqlfront.MacroObject) {
		add(TemporaryCatalog, catalog.Name{Schema: catalog.DefaultSchema, Table: object.name}, object.macro)
	}
	return rows, cmp.Or(err, ctx.Err())
}

var binaryPrecisions = map[types.Type]int64{
	types.TinyInt: 8, types.SmallInt: 16, types.Integer: 32, types.BigInt: 64, types.HugeInt: 128,
	types.Real: 24, types.Double: 53,
}

// numericFacts returns the precision of a type, the radix of that, and the scale.
func numericFacts(t types.Type) []types.Value {
	if t.Kind == types.KindDecimal {
		return []types.Value{types.BigIntOf(int64(t.Precision)), types.BigIntOf(10), types.BigIntOf(int64(t.Scale))}
	}
	if bits, ok := binaryPrecisions[t]; ok {
		return []types.Value{types.BigIntOf(bits), types.BigIntOf(2), types.BigIntOf(0)}
	}
	return slices.Repeat([]types.Value{types.NullOf(types.BigInt)}, 3)
}

func settingRows(_ context.Context, v *view) (rows [][]types.Value, _ error) {
	for _, setting := range knownSettings {
		value, scope := setting.get(v.Engine, &v.settings), "LOCAL"
		if setting.set == nil {
			scope = "GLOBAL"
		}
		rows = append(rows, textValues(setting.name, value.String(), setting.description, value.Type.String(), scope))
	}
	return rows, nil
}

func functionRows(_ context.Context, v *view) (rows [][]types.Value, _ error) {
	add := func(name string, aliases []string, details ...string) {
		own := []types.Value{types.VarcharOf(name), types.NullOf(types.Varchar)}
		rows = append(rows, slices.Concat(own, textValues(details...)))
		for _, alias := range aliases {
			rows = append(rows, slices.Concat(textValues(alias, name), textValues(details...)))
		}
	}
	for _, family := range v.options.Functions.Families {
		for _, f := range family.Definitions {
			kind := "scalar"
			if f.BindAggregate != nil {
				kind = "aggregate"
			}
			add(f.Name, f.Aliases, kind, family.Title, f.Usage, f.Summary)
		}
	}
	for _, f := range slices.Concat(sqlfront.BuiltinTableFunctions(), v.TableFunctions()) {
		add(f.Name, f.Aliases, "table", "Tables", f.Usage, f.Summary)
	}
	return rows, nil
}

func ruleRows(_ context.Context, v *view) (rows [][]types.Value, _ error) {
	enabled := v.settings.rules.Names()
	for _, name := range v.options.Rules.Names() {
		rule, err := v.options.Rules.Find(name)
		if err != nil {
			return nil, err
		}
		rows = append(rows, []types.Value{
			types.VarcharOf(name), types.BoolOf(rule.Required), types.BoolOf(slices.Contains(enabled, name)),
		})
	}
	return rows, nil
}
