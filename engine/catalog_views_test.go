package engine_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"chevron/catalog"
	"chevron/engine"
)

// openLog is a catalog that notes the tables that are opened.
type openLog struct {
	catalog.Catalog
	opened []string
}

func (l *openLog) Open(ctx context.Context, name catalog.Name) (catalog.Table, error) {
	table, err := l.Catalog.Open(ctx, name)
	if err == nil {
		l.opened = append(l.opened, name.Table)
	}
	return table, err
}

func TestACatalogQueryOpensOnlyTheTablesThatItAsksAbout(t *testing.T) {
	log := &openLog{Catalog: catalog.OfTables(oneValue("s", "a", 1), oneValue("s", "b", 2), oneValue("t", "c", 3))}
	f := newFixtureBeside(t, engine.User{Tables: engine.Allow("s.*", "t.*")}, catalog.SourceOf(log))
	const names = "SELECT table_name FROM information_schema.columns WHERE "
	tests := []struct{ sql, rows, opened string }{
		{names + "table_name = 'a'", "a", "a"},
		{names + "lower(table_schema) = 's' AND lower(table_catalog) = 'chevron'", "a b", "a b"},
		{names + "upper(table_name) IN ('A', 'C') AND data_type = 'BIGINT'", "a c", "a c"},
		{names + "table_name = 'absent'", "", ""},
		{names + "table_name = 'a' OR column_name = 'n'", "a b c", "a b c"},
		{names + "column_name = 'absent' AND table_name::INT = 1 AND table_schema = 'absent'", "", ""},
		{names + "table_name = 'a' UNION ALL " + names + "table_name = 'c' ORDER BY 1", "a c", "a c"},
		{names + "table_name IN (" + names + "table_schema = 't')", "c", "a b c"},
		{"SELECT table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE'", "a b c", ""},
		{"SELECT TABLE_COMMENT FROM information_schema.tables WHERE table_name = 'b'", "NULL", "b"},
		{"SELECT column_count FROM duckdb_tables() WHERE schema_name = 't'", "1", "c"},
		{"PIVOT (" + names + "table_schema = 's') ON table_name", "1", "a b"},
	}
	for _, test := range tests {
		log.opened = nil
		f.expect(test.sql, test.rows)
		slices.Sort(log.opened)
		if opened := strings.Join(log.opened, " "); opened != test.opened {
			t.Errorf("%s: opened %q, want %q", test.sql, opened, test.opened)
		}
	}
	f.ask("SET disabled_rules = 'push_filters, prune_columns'")
	for _, test := range tests {
		f.expect(test.sql, test.rows)
	}
}

// The queries have the forms that Metabase's drivers for DuckDB, Flight SQL and GizmoSQL send to learn of tables.
func TestCatalogViewsKeepToTheGrants(t *testing.T) {
	admin := newDefiningFixture(t)
	admin.ask(`CREATE SCHEMA shop; CREATE SCHEMA hr; CREATE TABLE hr.pay (wage INT);
		CREATE TABLE shop.Items (id BIGINT NOT NULL, price DECIMAL(9, 2)); CREATE TABLE shop.costs (cost INT);
		COMMENT ON TABLE shop.Items IS 'for sale'; COMMENT ON COLUMN shop.Items.price IS 'net';
		CREATE VIEW shop.cheap AS SELECT cost FROM shop.costs`)
	f := admin.as(engine.User{Tables: engine.Allow("shop.items", "shop.cheap", "public")})
	f.expect(`SELECT concat_ws(':', table_schema, table_name, table_comment) FROM information_schema."tables"
		WHERE table_catalog NOT LIKE '__ducklake%' AND table_schema NOT IN ('information_schema', 'pg_catalog')
		AND LOWER(table_catalog) = LOWER('Chevron') ORDER BY 1`, "main:public shop:Items:for sale shop:cheap")
	f.expect(`SELECT concat_ws(':', column_name, ordinal_position, UPPER(data_type), column_comment,
			CASE WHEN is_nullable = 'NO' THEN TRUE ELSE FALSE END)
		FROM "information_schema"."columns"
		WHERE 1 >= 1 AND LOWER(table_schema) IN ('shop', 'hr') AND LOWER(table_name) IN ('items', 'costs', 'pay')
		ORDER BY table_schema, table_name, ordinal_position`, "id:1:BIGINT:true price:2:DECIMAL(9,2):net:false")
	f.expect("SELECT * FROM system.information_schema.columns WHERE table_name = 'pay'", "")
	f.expect(`SELECT column_type FROM (DESCRIBE SELECT * FROM chevron.shop."cheap")`, "INTEGER")
	f.expect("SELECT schema_name FROM information_schema.schemata WHERE catalog_name = 'chevron'", "main shop system")
	for _, view := range []string{"constraint_table_usage", "constraint_column_usage", "check_constraints"} {
		f.expect("FROM information_schema."+view, "")
	}
}

func TestCatalogViewsSayWhatMayBeWritten(t *testing.T) {
	const insertable = "SELECT table_name FROM information_schema.tables WHERE is_insertable_into = 'YES'"
	const readOnly = "SELECT database_name FROM duckdb_databases() WHERE readonly"
	admin := newDefiningFixture(t)
	admin.ask("CREATE TABLE a (n INT); CREATE TABLE b (n INT); CREATE VIEW v AS FROM a; CREATE TEMP TABLE t (n INT)")
	admin.expect(insertable, "a b t")
	admin.expect(readOnly, "")
	admin.as(engine.User{Tables: engine.Allow("*"), Write: engine.Allow("b")}).expect(insertable, "b")
	reader := admin.as(engine.User{Tables: engine.Allow("*")})
	reader.expect(insertable, "")
	reader.expect(readOnly, "chevron")
}
