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

// show binds SHOW, DESCRIBE and SUMMARIZE.
func (b *binder) show(s *scope, n *ast.ShowRef) relation {
	switch {
	case n.ShowType == ast.ShowTypeSummary && n.Query != nil:
		return b.summarize(b.query(s, n.Query))
	case n.ShowType == ast.ShowTypeShowFrom:
		if n.CatalogName == "" && isOwnCatalog(n.SchemaName) {
			return b.showTables(catalog.DefaultSchema)
		}
		return b.showTables(b.tableName(n.Qualification, n.CatalogName, n.SchemaName, "").Schema)
	case n.ShowType == ast.ShowTypeShow && n.SchemaName == "" && b.env.Setting != nil:
		if value, err := b.env.Setting(strings.ToLower(n.TableName)); err == nil {
			return b.listing([]types.Field{{Name: n.TableName, Type: value.Type}}, [][]types.Value{{value}})
		}
	}
	switch {
	case n.Query != nil:
		return b.describe(b.query(s, n.Query))
	case n.ShowType == ast.ShowTypeShow:
		table := &ast.BaseTableRef{
			CatalogName:   n.CatalogName,
			SchemaName:    n.SchemaName,
			Qualification: n.Qualification,
			TableName:     n.TableName,
		}
		r := b.from(s, table).relation
		if fault.CodeOf(b.err) == fault.NotFound {
			b.err = fault.New(fault.NotFound, "there is no setting or table %q", n.TableName)
		}
		return b.describe(r)
	}
	switch what := strings.Trim(n.TableName, `"`); what {
	case "tables":
		return b.showCurrentTables()
	case "__show_tables_expanded":
		return b.showAllTables()
	case "databases":
		return b.listing(textFields("database_name"), [][]types.Value{texts(catalog.DefaultCatalog)})
	case "schemas":
		return b.showSchemas()
	default:
		b.refuse("SHOW %s", strings.ToUpper(what))
		return emptyRelation()
	}
}

func (b *binder) currentSchema() string { return cmp.Or(b.env.Schema, catalog.DefaultSchema) }

// bareSchema is the schema in which a name with none is looked up.
func (b *binder) bareSchema() string {
	if b.env.Schema == b.env.DefaultSchema {
		return catalog.DefaultSchema
	}
	return b.currentSchema()
}

func textFields(names ...string) []types.Field {
	return slice.Map(names, func(name string) types.Field { return types.Field{Name: name, Type: types.Varchar} })
}

func texts(values ...string) []types.Value { return slice.Map(values, types.VarcharOf) }

// listing returns rows that are known while binding.
func (b *binder) listing(fields []types.Field, rows [][]types.Value) relation {
	r := relation{columns: slice.Map(fields, func(f types.Field) column {
		return column{name: f.Name, id: b.NewColumn(f.Name, f.Type)}
	})}
	literals := slice.Map(rows, func(row []types.Value) []logical.Expr { return slice.Map(row, literalOf) })
	r.node = logical.New(&logical.Values{Columns: r.ids(), Rows: literals})
	return r
}

func (b *binder) allTables() []catalog.Name {
	names, err := b.env.Catalog.List(b.ctx)
	b.ok(err)
	return slice.Map(names, func(name catalog.Name) catalog.Name {
		return catalog.Name{Schema: cmp.Or(name.Schema, catalog.DefaultSchema), Table: name.Table}
	})
}

// showCurrentTables lists the tables that need no schema before their names.
func (b *binder) showCurrentTables() relation {
	return b.listNames(slices.Concat(b.tablesIn(b.bareSchema()), b.tablesIn(TemporarySchema)))
}

func (b *binder) showTables(schema string) relation {
	names := b.tablesIn(schema)
	if len(names) == 0 && indexOfName(append(b.allSchemas(), b.currentSchema(), TemporarySchema), schema) < 0 {
		b.fail(fault.NotFound, "there is no schema %q", schema)
	}
	return b.listNames(names)
}

// tablesIn returns the names that are found under a schema.
func (b *binder) tablesIn(schema string) (names []string) {
	if strings.EqualFold(schema, SystemSchema) && b.env.SystemTables != nil {
		return b.env.SystemTables()
	}
	schemas := []string{schema}
	if strings.EqualFold(schema, catalog.DefaultSchema) {
		schemas = append(schemas, b.env.DefaultSchema)
	}
	for _, name := range b.allTables() {
		if indexOfName(schemas, name.Schema) >= 0 {
			names = append(names, name.Table)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (b *binder) listNames(names []string) relation {
	slices.Sort(names)
	return b.listing(textFields("name"), slice.Map(names, func(name string) []types.Value { return texts(name) }))
}

func (b *binder) allSchemas() []string {
	schemas := slice.Map(b.allTables(), func(name catalog.Name) string { return name.Schema })
	if b.env.Schemas != nil {
		others, err := b.env.Schemas(b.ctx)
		b.ok(err)
		schemas = append(schemas, others...)
	}
	schemas = append(schemas, catalog.DefaultSchema)
	slices.Sort(schemas)
	return slices.Compact(schemas)
}

func (b *binder) showSchemas() relation {
	fields := append(textFields("database_name", "schema_name"), types.Field{Name: "current", Type: types.Boolean})
	return b.listing(fields, slice.Map(b.allSchemas(), func(schema string) []types.Value {
		return append(texts(catalog.DefaultCatalog, schema), types.BoolOf(strings.EqualFold(schema, b.currentSchema())))
	}))
}

// showAllTables lists every table with its columns, which are NULL for one that cannot be opened.
func (b *binder) showAllTables() relation {
	list := types.List(types.Varchar)
	fields := append(textFields("database", "schema", "name"),
		types.Field{Name: "column_names", Type: list},
		types.Field{Name: "column_types", Type: list},
		types.Field{Name: "temporary", Type: types.Boolean})
	return b.listing(fields, slice.Map(b.allTables(), func(name catalog.Name) []types.Value {
		names := types.NullOf(list)
		typeNames := types.NullOf(list)
		if columns := b.listedColumns(name); columns != nil {
			names = types.NestedOf(list, slice.Map(columns, func(f types.Field) types.Value {
				return types.VarcharOf(f.Name)
			}))
			typeNames = types.NestedOf(list, slice.Map(columns, func(f types.Field) types.Value {
				return types.VarcharOf(TypeText(f.Type))
			}))
		}
		isTemporary := types.BoolOf(name.Schema == TemporarySchema)
		return append(texts(catalog.DefaultCatalog, name.Schema, name.Table), names, typeNames, isTemporary)
	}))
}

// listedColumns returns nil for a table that cannot be opened. Within a saved view it binds no other,
// since each of those may list all again.
func (b *binder) listedColumns(name catalog.Name) []types.Field {
	found, err := b.env.Catalog.Resolve(b.ctx, name)
	if err != nil || b.env.isSaved && found.View != nil {
		return nil
	}
	columns, err := b.env.ColumnsOf(b.ctx, found)
	if err != nil {
		return nil
	}
	return columns
}

func (b *binder) describe(r relation) relation {
	null := types.NullOf(types.Varchar)
	fields := textFields("column_name", "column_type", "null", "key", "default", "extra")
	return b.listing(fields, slice.Map(r.columns, func(c column) []types.Value {
		notNull, defaultText := declarationOf(r.node, c.id)
		nullable := "YES"
		if notNull {
			nullable = "NO"
		}
		return append(texts(c.name, TypeText(b.TypeOf(c.id)), nullable), null, defaultText, null)
	}))
}

// declarationOf returns the NOT NULL and the text of the default of a column that comes straight from a table.
func declarationOf(n logical.Node, id logical.ColumnID) (notNull bool, defaultText types.Value) {
	defaultText = types.NullOf(types.Varchar)
	switch n := n.(type) {
	case *logical.Project:
		return declarationOf(n.Input, id)
	case *logical.Scan:
		designed, ok := n.Table.(catalog.Designed)
		at := slices.IndexFunc(n.Columns, func(c logical.ScanColumn) bool { return c.ID == id })
		if !ok || at < 0 || !n.Columns[at].IsDeclared() || designed.Design() == nil {
			break
		}
		declared := designed.Design().Columns[n.Columns[at].Index]
		if declared.Default != "" {
			defaultText = types.VarcharOf(declared.Default)
		}
		notNull = declared.NotNull
	}
	return notNull, defaultText
}

// pragmaPrefix makes the name of a PRAGMA that of a table function.
const pragmaPrefix = "pragma_"

// pragma binds those that ask about tables.
func (b *binder) pragma(name string, arguments []ast.Expr) relation {
	switch {
	case name == "show_tables" && len(arguments) == 0:
		return b.showCurrentTables()
	case name == "table_info" && len(arguments) == 1:
		table := b.from(nil, b.tableNamedBy(nil, arguments[0]))
		position := int64(-1)
		fields := []types.Field{
			{Name: "cid", Type: types.Integer},
			{Name: "name", Type: types.Varchar},
			{Name: "type", Type: types.Varchar},
			{Name: "notnull", Type: types.Boolean},
			{Name: "dflt_value", Type: types.Varchar},
			{Name: "pk", Type: types.Boolean},
		}
		return b.listing(fields, slice.Map(table.columns, func(c column) []types.Value {
			position++
			notNull, defaultText := declarationOf(table.node, c.id)
			return []types.Value{
				types.ValueOf(types.Integer, position),
				types.VarcharOf(c.name),
				types.VarcharOf(b.TypeOf(c.id).String()),
				types.BoolOf(notNull),
				defaultText,
				types.BoolOf(false),
			}
		}))
	}
	b.fail(fault.Unsupported,
		"this PRAGMA %s is not supported; there are table_info(name), show_tables and name = value", name)
	return emptyRelation()
}
