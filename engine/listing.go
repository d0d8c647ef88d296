package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/sqlfront"
	"chevron/types"
)

// TemporaryCatalog is where listings put temporary objects, as DuckDB does: temp.main.name.
const TemporaryCatalog = sqlfront.TemporarySchema

// TableKind is a table_type of the information schema.
type TableKind string

// The kinds of table.
const (
	BaseTable      TableKind = "BASE TABLE"
	TemporaryTable TableKind = "LOCAL TEMPORARY"
	View           TableKind = "VIEW"
	SystemTable    TableKind = "SYSTEM TABLE"
)

// TableInfo describes a table or a view.
type TableInfo struct {
	Catalog string
	catalog.Name
	Kind TableKind
	// The rest is set only by [Session.Describe]. Rows may be a guess.
	Columns []types.Field
	Rows    int64
	Comment string
	// SQL is a statement that creates a view. It is empty if the view names what the user may not see.
	SQL string
	// Designs has what more is known of each column. It is nil for a table that cannot be written.
	Designs []catalog.ColumnDesign
}

// lookUpName returns the name by which a statement finds the table.
func (t *TableInfo) lookUpName() catalog.Name {
	if t.Catalog == TemporaryCatalog {
		return catalog.Name{Schema: sqlfront.TemporarySchema, Table: t.Table}
	}
	return t.Name
}

// Tables lists the tables and views that the session sees, without opening any.
func (s *Session) Tables(ctx context.Context) ([]TableInfo, error) {
	v := s.newView()
	defer v.close()
	return v.tables(ctx)
}

// Describe returns the given tables with their columns. It leaves out any that
// is gone or cannot be read, so that one damaged file does not spoil a listing.
func (s *Session) Describe(ctx context.Context, tables []TableInfo) ([]TableInfo, error) {
	v := s.newView()
	defer v.close()
	return v.describe(ctx, tables)
}

// SystemTables lists the tables and views of the schema system. [Session.Tables] leaves them out, so that a listing of
// everything has only the user's own.
func SystemTables() []TableInfo {
	return slice.Map(systemNames(), func(table string) TableInfo {
		name := catalog.Name{Schema: systemSchema, Table: table}
		return TableInfo{Catalog: catalog.DefaultCatalog, Name: name, Kind: SystemTable}
	})
}

// Schemas lists the schemas of the lake that the session sees, and system.
func (s *Session) Schemas(ctx context.Context) ([]string, error) {
	v := s.newView()
	defer v.close()
	return v.listedSchemas(ctx)
}

func (v *view) listedSchemas(ctx context.Context) ([]string, error) {
	schemas, err := v.schemas(ctx)
	schemas = append(schemas, systemSchema)
	slices.Sort(schemas)
	return schemas, err
}

// tables lists those of the lake in order, with its views among them, and then the temporary ones.
func (v *view) tables(ctx context.Context) (tables []TableInfo, _ error) {
	names, err := v.lakeTables(ctx)
	if err != nil {
		return nil, err
	}
	views, err := v.definitionNames(ctx, catalog.ViewDefinition)
	if err != nil {
		return nil, err
	}
	folded := func(name catalog.Name) string { return strings.ToLower(name.Schema + "\x00" + name.Table) }
	isTable := map[string]bool{}
	for _, name := range names {
		isTable[folded(name)] = true
		tables = append(tables, TableInfo{Catalog: catalog.DefaultCatalog, Name: name, Kind: BaseTable})
	}
	for _, name := range views {
		if !isTable[folded(name)] {
			tables = append(tables, TableInfo{Catalog: catalog.DefaultCatalog, Name: name, Kind: View})
		}
	}
	slices.SortStableFunc(tables, func(a, b TableInfo) int { return a.Compare(b.Name) })
	for _, object := range v.objects.sorted(sqlfront.TableObject) {
		name := catalog.Name{Schema: catalog.DefaultSchema, Table: object.name}
		info := TableInfo{Catalog: TemporaryCatalog, Name: name, Kind: TemporaryTable}
		if object.view != nil {
			info.Kind = View
		}
		tables = append(tables, info)
	}
	return tables, nil
}

// sorted returns the objects whose keys are of a kind, by name.
func (s objectSet) sorted(kind sqlfront.ObjectKind) (objects []*temporary) {
	byName := func(a, b objectKey) int { return strings.Compare(a.name, b.name) }
	for _, key := range slices.SortedFunc(maps.Keys(s), byName) {
		if key.kind == kind {
			objects = append(objects, s[key])
		}
	}
	return objects
}

func (v *view) describe(ctx context.Context, tables []TableInfo) (described []TableInfo, _ error) {
	for i, info := range tables {
		v.openAhead(ctx, tables, i)
		switch err := v.complete(ctx, &info); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case fault.OutOfDescriptors(err):
			return nil, err
		case err == nil:
			described = append(described, info)
		case fault.CodeOf(err) != fault.NotFound:
			v.options.Logger.Warn("a table is left out of a listing", "table", info.lookUpName().String(), "error", err)
		}
	}
	return described, nil
}

// openedTogether is the most tables that a remote lake opens at once for one statement.
const openedTogether = 32

// openAhead comes before each entry of a listing is opened, so that a remote lake can open the next ones together.
func (v *view) openAhead(ctx context.Context, entries []TableInfo, next int) {
	if next%openedTogether != 0 {
		return
	}
	v.Expect(ctx, func() (names []catalog.Name) {
		for _, entry := range entries[next:min(next+openedTogether, len(entries))] {
			if entry.Kind == BaseTable {
				names = append(names, entry.Name)
			}
		}
		return names
	})
}

// complete sets what it takes opening a table, or binding a view, to know. A broken view gets all but its columns.
func (v *view) complete(ctx context.Context, info *TableInfo) error {
	v.isDescribing = info.Kind == SystemTable
	defer func() { v.isDescribing = false }()
	relation, err := v.Resolve(ctx, info.lookUpName())
	if err != nil {
		return err
	}
	if relation.Table != nil {
		info.Columns = relation.Table.Columns()
		info.Rows = relation.Table.Facts().Rows
		if designed, ok := relation.Table.(catalog.Designed); ok && designed.Design() != nil {
			info.Designs = designed.Design().Columns
			info.Comment = designed.Design().Comment
		}
		return nil
	}
	v.isDescribing = true
	info.Comment = relation.View.Comment
	info.Columns, err = v.environment(ctx).ColumnsOf(ctx, relation)
	for _, column := range info.Columns {
		comment := relation.View.ColumnComments[strings.ToLower(column.Name)]
		info.Designs = append(info.Designs, catalog.ColumnDesign{Field: column, Comment: comment})
	}
	h, isSaved := relation.View.Home().(*home)
	if !isSaved || v.user.hasRightsOf(h.header.maker()) || err == nil && !h.conceals {
		info.SQL = relation.View.SQL
		if isSaved && h.isMaterialized() {
			info.SQL = strings.Replace(info.SQL, "CREATE VIEW", "CREATE MATERIALIZED VIEW", 1)
		}
	}
	return err
}
