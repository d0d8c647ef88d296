package engine_test

import (
	"path/filepath"
	"testing"

	"chevron/engine"
	"chevron/lakehouse"
)

func TestWrittenTablesAreAnalyzed(t *testing.T) {
	f := newDefiningFixture(t)
	const analyzed = "SELECT table_name || ':' || table_rows FROM system.statistics WHERE analyzed"
	f.ask("CREATE TABLE small AS FROM range(100); CREATE TABLE t AS FROM range(20000)")
	f.eventually(analyzed, "t:20000")
	f.ask("BEGIN; INSERT INTO t FROM range(10000); INSERT INTO t FROM range(10000); COMMIT")
	f.eventually(analyzed, "t:40000")
	f.ask("ALTER TABLE t RENAME TO u; INSERT INTO small VALUES (1)")
	f.eventually(analyzed, "u:40000")
}

func TestTheSidecarsOfADroppedTableAreDeleted(t *testing.T) {
	f := newFixture(t, engine.User{})
	sidecars := t.TempDir()
	run := func(sql string) (files []string) {
		config := lakehouse.Config{Roots: []lakehouse.Root{{Location: f.dir}}, Writable: true}
		e, err := engine.OpenLake(t.Context(), config, engine.Options{StatsDir: sidecars})
		f.must(err)
		f.engine = e
		f.as(engine.User{}).ask(sql)
		e.Close()
		files, err = filepath.Glob(filepath.Join(sidecars, "main", "t", "*"))
		f.must(err)
		return files
	}
	if files := run("CREATE TABLE t AS FROM range(3); ANALYZE t"); files == nil {
		t.Fatal("the table has no sidecars")
	}
	if files := run("DROP TABLE t"); files != nil {
		t.Errorf("%v are left", files)
	}
}
