package engine_test

import (
	"testing"

	"chevron/engine"
	"chevron/fault"
)

func TestSystemIsListedAsASchema(t *testing.T) {
	f := newDefiningFixture(t).as(engine.User{Name: "ann", Tables: engine.Allow("public")})
	f.expect("SELECT schema_name FROM information_schema.schemata WHERE catalog_name = 'chevron'", "main system")
	f.expect("FROM (SHOW TABLES FROM system) WHERE name IN ('rules', 'duckdb_views', 'views')", "duckdb_views rules")
	f.expect("SELECT table_name FROM information_schema.tables", "public")

	described, err := f.Describe(t.Context(), engine.SystemTables())
	f.must(err)
	if len(described) != len(engine.SystemTables()) {
		t.Errorf("only %d system tables are described", len(described))
	}
	for _, table := range described {
		if len(table.Columns) == 0 {
			t.Errorf("%s has no columns", table.Name)
		}
		f.ask("FROM " + table.String())
	}

	admin := f.as(engine.User{})
	admin.ask("USE system")
	admin.expect("SELECT count(*) FROM (SHOW TABLES) WHERE name = 'sessions'", "1")
	admin.expect("SELECT count(*) > 0 FROM sessions", "true")
	admin.refuses("CREATE TABLE t (n INT)", fault.Denied, "system")
	admin.refuses("CREATE VIEW v AS SELECT 1", fault.Invalid, "system")
}
