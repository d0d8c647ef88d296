package lakehouse_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"chevron/fault"
	"chevron/objectstore/storetest"
)

// These tests change what a file gives to its table, in each way that leaves its name and its size as they were.
// A materialized view must not answer from the rows that it has.

const sumOfT = "SELECT sum(v) FROM t"

// materialize stores the sum of t, and checks that this and another server then read that alone.
func (l *lake) materialize(want string) {
	l.Helper()
	l.run("CREATE OR REPLACE MATERIALIZED VIEW total AS " + sumOfT)
	servers := []*lake{l}
	if l.folder != "" {
		servers = append(servers, l.peer())
	}
	for _, server := range servers {
		server.want("SELECT state FROM system.materialized_views", "current")
		if plan := must(server.rows("EXPLAIN " + sumOfT)); !strings.Contains(plan, "scan total") {
			l.Errorf("the view is not used:\n%s", plan)
		}
		// The third run takes a kept plan.
		for range 3 {
			server.want(sumOfT, want)
		}
	}
}

// wantChanged checks the sum before and after the view has caught up.
func (l *lake) wantChanged(want string) {
	l.Helper()
	l.want(sumOfT, want)
	l.materialize(want)
}

// hundred has the values from one number on, a hundred times each, so that reading a view pays.
func hundred(first, count int) string {
	return fmt.Sprintf("SELECT (%d + range %% %d)::INT AS v FROM range(%d)", first, count, 100*count)
}

func TestIdentitiesOfPlainFiles(t *testing.T) {
	t.Parallel()
	l := newWritableLake(t)
	l.write("t/a.parquet", hundred(1, 1), "t/b.parquet", hundred(2, 1))
	l.materialize("300")
	before := must(os.Stat(l.path("t/b.parquet")))
	for value := 3; value < 6; value++ { // each comes before the clock has moved far
		l.write("t/b.parquet", hundred(value, 1))
		l.check(os.Chtimes(l.path("t/b.parquet"), before.ModTime(), before.ModTime()))
		l.want(sumOfT, fmt.Sprint(100+100*value))
	}
	l.wantChanged("600")
	l.write("t/c.parquet", "SELECT 0.5::DOUBLE AS v")
	l.wantChanged("600.5")

	l.check(os.RemoveAll(l.path("t")))
	l.write("t/v=1/a.parquet", "FROM range(100)")
	l.wantChanged("100")
	l.check(os.Rename(l.path("t/v=1"), l.folder+"/t/v=2"))
	l.wantChanged("200")
}

func TestIdentitiesOfTextFiles(t *testing.T) {
	t.Parallel()
	l := newWritableLake(t)
	l.writeText("t/a.csv", "d\n"+strings.Repeat("01/02/2024\n", 100), "t/b.csv", "d\n03/13/2024\n")
	const months = "SELECT sum(month(d)) FROM t"
	l.run("CREATE MATERIALIZED VIEW months AS " + months)
	l.want(months, "103")
	l.peer().want("SELECT state FROM system.materialized_views", "current")
	// The other file decides how the first is read.
	l.writeText("t/b.csv", "d\n13/03/2024\n")
	l.want(months, "203")

	l.run("DROP VIEW months")
	l.check(os.RemoveAll(l.path("t")))
	l.writeText("t/a.jsonl", strings.Repeat("{\"v\": 1}\n", 100))
	l.materialize("100")
	l.writeText("t/b.jsonl", "{\"v\": 5}\n")
	l.want("SELECT state, files_behind FROM system.materialized_views", "behind 1")
	l.writeText("t/a.jsonl", strings.Repeat("{\"v\": 2}\n", 100))
	l.wantChanged("205")
}

func TestIdentitiesInDeltaLake(t *testing.T) {
	t.Parallel()
	l := newWritableLake(t)
	l.write("t/"+nativeFile, "SELECT range::INT AS v, 7 AS w FROM range(100)")
	add := func(more string) string { return fmt.Sprintf(`{"add": {"path": %q %s}}`, nativeFile, more) }
	const rows = `, "stats": "{\"numRecords\": 100}"`
	l.commit("t", 0, deltaHeader(`"deletionVectors", "columnMapping"`, "v integer"), add(rows))
	l.materialize("4950")

	// Each vector deletes two rows.
	const first = `, "deletionVector": {"storageType": "i", "sizeInBytes": 32, "cardinality": 2,
		"pathOrInlineDv": "wi5b=000010000kiXQKl0rr91000315c8Xg00093"}`
	const second = `, "deletionVector": {"storageType": "i", "sizeInBytes": 36, "cardinality": 2,
		"pathOrInlineDv": "^Bg9^0rr910000000000iXQKl0rr91000315c8Xg0rri4"}`
	remove := func(more string) string { return strings.Replace(add(more), "add", "remove", 1) }
	l.commit("t", 1, remove(""), add(rows+first))
	l.wantChanged("4947")
	l.commit("t", 2, remove(first), add(rows+second))
	l.wantChanged("4946")
	l.want("SELECT sum(v) FROM t AT (VERSION => 0)", "4950")

	mapped := `{"name": "v", "type": "integer", "metadata": {"delta.columnMapping.physicalName": "w"}}`
	l.commit("t", 3, deltaMetadata(mapped, `, "configuration": {"delta.columnMapping.mode": "name"}`))
	l.wantChanged("686")

	partitioned := deltaMetadata(integerField+`, {"name": "w", "type": "integer"}`, `, "partitionColumns": ["v"]`)
	for i, want := range []string{"100", "200"} {
		l.commit("t", 4+i, partitioned, remove(second), add(rows+fmt.Sprintf(`, "partitionValues": {"v": "%d"}`, i+1)))
		l.wantChanged(want)
	}
}

func TestIdentitiesOfImportedFiles(t *testing.T) {
	t.Parallel()
	l := newWritableLake(t)
	l.write("t/a.parquet", hundred(1, 1))
	l.commit("t", 0, deltaHeader("", "v integer"), `{"add": {"path": "a.parquet", "size": 4000}}`)
	l.materialize("100")
	l.write("t/a.parquet", hundred(2, 1))
	l.wantChanged("200")

	l.check(os.RemoveAll(l.path("t")))
	table := icebergTable{name: "t", fields: optionalField(1, "v", `"int"`)}
	table.files = []icebergFile{{name: "a.parquet", sql: hundred(3, 1), ids: []int{1}, sequence: 1}}
	l.writeIceberg(table)
	l.wantChanged("300")
	l.writeBytes("t/data/a.parquet", l.encode(hundred(4, 1), 1))
	l.wantChanged("400")
}

func TestIdentitiesInIceberg(t *testing.T) {
	t.Parallel()
	l := newWritableLake(t)
	l.run("CREATE TABLE t AS SELECT v, 7 AS w FROM (" + hundred(1, 2) + ")")
	l.materialize("300")
	l.run("COMMENT ON COLUMN t.v IS 'a value'")
	l.want("SELECT state FROM system.materialized_views", "current")
	l.run("DELETE FROM t WHERE v = 1")
	l.wantChanged("200")
	l.run("ALTER TABLE t RENAME v TO old", "ALTER TABLE t RENAME w TO v")
	l.wantChanged("700")
	l.run("ALTER TABLE t DROP v", "ALTER TABLE t ADD v INT")
	l.want(sumOfT, "NULL")
	l.run("DROP TABLE t", "CREATE TABLE t AS "+hundred(5, 1))
	l.wantChanged("500")
}

func TestIdentitiesWithEqualityDeletes(t *testing.T) {
	t.Parallel()
	l := newWritableLake(t)
	// The name of the data file stands for its content, so nothing but the deletes tells the states apart.
	const name = "00000-0-0a1b2c3d-0000-4000-8000-000000000000.parquet"
	table := icebergTable{name: "t", fields: optionalField(1, "v", `"int"`)}
	table.files = []icebergFile{{name: name, sql: hundred(1, 3), ids: []int{1}, sequence: 1}}
	l.writeIceberg(table)
	l.materialize("600")
	for deleted, want := range []string{"500", "300"} {
		table.files = append(table.files, icebergFile{
			name: fmt.Sprint("deletes", deleted), sql: fmt.Sprint("SELECT ", deleted+1, " AS v"), ids: []int{1},
			sequence: 2, record: equalityDeletes(1),
		})
		l.writeIceberg(table)
		l.wantChanged(want)
	}
	// A file that is as new as the deletes keeps its rows.
	table.files[0].sequence = 2
	l.writeIceberg(table)
	l.wantChanged("600")
}

func TestAMaterializedViewInABucket(t *testing.T) {
	t.Parallel()
	memory := &storetest.Memory{Remote: true}
	l := serveMemory(t, memory)
	memory.Put("bucket/lake/t/a.parquet", l.encode(hundred(1, 1)))
	memory.Put("bucket/lake/t/b.parquet", l.encode(hundred(2, 1)))
	l.materialize("300")
	serveMemory(t, memory).want("SELECT state, segments FROM system.materialized_views", "current 2")
	memory.Put("bucket/lake/t/b.parquet", l.encode(hundred(3, 1)))
	l.wantChanged("400")
	l.run("DROP MATERIALIZED VIEW total")
	l.refuse("FROM total", fault.NotFound)
	if _, err := memory.Store("bucket/lake").Stat(t.Context(), "_chevron"); fault.CodeOf(err) != fault.NotFound {
		t.Errorf("a dropped view has left files: %v", err)
	}
}
