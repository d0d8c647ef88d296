package lakehouse_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"

	"chevron/engine"
	"chevron/fault"
	"chevron/lakehouse"
	"chevron/vector"
)

func newWritableLake(t *testing.T) *lake { return serveWritable(t, t.TempDir()) }

func serveWritable(t *testing.T, folder string) *lake {
	return serve(t, folder, lakehouse.Config{Roots: []lakehouse.Root{{Location: folder}}, Writable: true})
}

// peer returns another server over the same folder.
func (l *lake) peer() *lake { return serveWritable(l.T, l.folder) }

func (l *lake) run(statements ...string) {
	l.Helper()
	for _, sql := range statements {
		l.client().Ask(sql)
	}
}

// filesLike returns the paths in the lake that match a pattern.
func (l *lake) filesLike(pattern string) []string { return must(fs.Glob(os.DirFS(l.folder), pattern)) }

func (l *lake) wantFiles(pattern string, count int) {
	l.Helper()
	if found := l.filesLike(pattern); len(found) != count {
		l.Errorf("got %v for %s, want %d", found, pattern, count)
	}
}

// awaitNoFiles is for files that are deleted in the background.
func (l *lake) awaitNoFiles(pattern string) {
	l.Helper()
	for deadline := time.Now().Add(time.Minute); len(l.filesLike(pattern)) > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	l.wantFiles(pattern, 0)
}

const listing = "SELECT table_name FROM information_schema.tables ORDER BY 1"

func TestEveryTypeComesBack(t *testing.T) {
	l := newWritableLake(t)
	values := map[string][]string{
		"TINYINT": {"-128", "127"}, "SMALLINT": {"-32768", "32767"}, "INTEGER": {"-2147483648", "7"},
		"BIGINT":   {"-9223372036854775808", "9223372036854775807"},
		"UTINYINT": {"0", "255"}, "USMALLINT": {"0", "65535"},
		"UINTEGER": {"0", "4294967295"}, "UBIGINT": {"0", "18446744073709551615"},
		"HUGEINT": {"-" + strings.Repeat("9", 38), strings.Repeat("9", 38)},
		"FLOAT":   {"-inf", "1.5", "nan"}, "DOUBLE": {"-0.0", "1e308", "nan"}, "BOOLEAN": {"false", "true"},
		"DECIMAL(4,2)": {"-99.99", "0.01"}, "DECIMAL(18,3)": {"-1.001", "5"}, "DECIMAL(38,10)": {"-1e27", "1e-10"},
		"VARCHAR": {"", "a/b=é", strings.Repeat("😀", 100)}, "BLOB": {"", `\x00\xFF`},
		"JSON": {`[1, 2]`, `{"a":null}`},
		"UUID": {"00000000-0000-0000-0000-000000000001", "ffffffff-0000-0000-0000-000000000000"},
		"DATE": {"-infinity", "1969-12-31", "infinity"}, "TIME": {"00:00:00.000001", "23:59:59"},
		"TIMESTAMP":    {"-infinity", "1969-12-31 23:59:59.999999", "infinity"},
		"TIMESTAMPTZ":  {"1900-01-01 00:00:00+02", "2030-01-01 00:00:00.5+00"},
		"TIMESTAMP_S":  {"-infinity", "1969-12-31 23:59:59", "2030-01-01", "infinity"},
		"TIMESTAMP_MS": {"1969-12-31 23:59:59.999", "2030-01-01"},
		"TIMESTAMP_NS": {"1969-12-31 23:59:59.999999999", "2030-01-01 00:00:00.000000001", "infinity"},
		"INTERVAL": {"-1 month 2 days -00:00:00.000001", "2 days", "10 days",
			"2000000000 hours", "178956970 years"},
	}
	for name, texts := range values {
		rows := fmt.Sprintf("SELECT unnest(['%s', NULL])::%s AS v", strings.Join(texts, "', '"), name)
		nested := fmt.Sprintf(
			"SELECT v, [v] AS l, {'m': v} AS s, CASE WHEN v IS NOT NULL THEN MAP {v: [{'x': v}]} END AS m FROM (%s)",
			rows)
		for _, layout := range []string{"", "PARTITIONED BY (v)"} {
			l.run("CREATE OR REPLACE TABLE t " + layout + " AS " + nested)
			queries := []string{
				"SELECT typeof(v), typeof(l), typeof(s), typeof(m), * FROM %s ORDER BY v",
				"SELECT min(v), max(v), count(v) FROM %s",
			}
			for _, text := range texts {
				queries = append(queries, fmt.Sprintf(
					"SELECT (SELECT count(*) FROM %%[1]s WHERE v = '%[1]s'::%[2]s), "+
						"count(*) FROM %%[1]s WHERE v > '%[1]s'::%[2]s",
					text, name))
			}
			for _, query := range queries {
				l.want(fmt.Sprintf(query, "t"), must(l.rows(fmt.Sprintf(query, "("+nested+")"))))
			}
		}
		// A delete file repeats the partition of its data file.
		l.run("CREATE OR REPLACE TABLE t PARTITIONED BY (v) AS SELECT v, n FROM ("+rows+"), range(2) r(n)",
			"DELETE FROM t WHERE n = 0", "OPTIMIZE t")
		l.want("SELECT v, n FROM t ORDER BY v", must(l.rows("SELECT v, 1 FROM ("+rows+") ORDER BY v")))
	}
	l.refuse("CREATE TABLE u AS SELECT 170141183460469231731687303715884105727::HUGEINT AS h",
		fault.Data, `"h"`, "DECIMAL(38")
	l.wantFiles("u", 0)
}

func TestPartitionsByTransforms(t *testing.T) {
	l := newWritableLake(t)
	const rows = `(SELECT i AS "1 é", 'text ' || i % 4 AS s,
		TIMESTAMP '1969-12-31' + to_hours(i) AS t FROM range(48) r(i))`
	for keys, files := range map[string]int{
		"day(t)": 2, "year(t)": 2, "month(t), s": 8, "hour(t)": 48, `bucket(3, "1 é")`: 3, `truncate(10, "1 é")`: 5,
		"truncate(4, s)": 1, "bucket(1, s), truncate(6, s)": 4,
	} {
		l.run("CREATE TABLE t PARTITIONED BY (" + keys + ") AS FROM " + rows)
		l.wantFiles("t/data/*", files)
		l.run(`DELETE FROM t WHERE "1 é" % 7 = 0`)
		for _, condition := range []string{
			"true", `"1 é" = 23`, "s = 'text 1'", "t = '1969-12-31 23:00:00'", "t >= '1970-01-01'",
		} {
			l.want("FROM t WHERE "+condition+" ORDER BY 1",
				must(l.rows("FROM "+rows+` WHERE "1 é" % 7 > 0 AND `+condition+" ORDER BY 1")))
		}
		l.run("DROP TABLE t")
	}
	l.refuse("CREATE TABLE t PARTITIONED BY (day(d)) AS SELECT 'infinity'::DATE AS d",
		fault.Data, "infinity has no day")
	l.wantFiles("*", 0)
}

func TestOnlyIcebergTablesAreWritten(t *testing.T) {
	l := newWritableLake(t)
	l.write("file.parquet", "SELECT 1 AS a", "folder/x.parquet", "SELECT 1 AS a")
	l.writeBytes("notes/read.me", []byte("mine"))
	for _, name := range []string{"file", "folder"} {
		for _, sql := range []string{
			"INSERT INTO %s VALUES (2)",
			"DROP TABLE %s", "CREATE OR REPLACE TABLE %s (a INT)", "OPTIMIZE %s", "VACUUM %s",
		} {
			l.refuse(fmt.Sprintf(sql, name), fault.Denied, "read-only")
		}
	}
	l.refuse("CREATE TABLE notes (a INT)", fault.AlreadyExists, "other files")
	for _, name := range []string{`"../x"`, "_hidden", `".git"`, `"a/b"`, `"k=1"`} {
		l.refuse("CREATE TABLE "+name+" (a INT)", fault.Invalid, "cannot be called")
	}
	l.wantFiles("*", 3)
	l.wantFiles("*/*", 2)
}

func TestATransactionIsSeenOnlyByItself(t *testing.T) {
	l := newWritableLake(t)
	other := l.peer()
	l.run("CREATE TABLE a AS FROM range(3) r(i)", "CREATE TABLE gone AS SELECT 1 AS i")
	changes := []string{
		"BEGIN", "CREATE TABLE b AS SELECT 7 AS i", "INSERT INTO B VALUES (8)", "DELETE FROM b WHERE i = 7",
		"UPDATE a SET i = 10 WHERE i = 0", "ALTER TABLE a ADD COLUMN s TEXT DEFAULT 'x'", "ALTER TABLE a RENAME TO c",
		"DROP TABLE gone",
	}
	before := l.filesLike("*/*/*.parquet")
	for _, end := range []string{"ROLLBACK", "COMMIT"} {
		l.run(changes...)
		l.want(listing, "b; c")
		l.want("FROM b, c ORDER BY ALL", "8 1 x; 8 2 x; 8 10 x")
		l.refuse("FROM a", fault.NotFound)
		other.want(listing, "a; gone")
		other.want("FROM a", "0; 1; 2")
		other.refuse("FROM b", fault.NotFound)
		other.refuse("FROM 'b/data/*.parquet'", fault.Unsupported)
		l.run(end)
		if after := l.filesLike("*/*/*.parquet"); end == "ROLLBACK" && !slices.Equal(after, before) {
			t.Errorf("a rollback left %v", after)
		}
	}
	other.want(listing, "b; c")
	other.want("FROM b, c ORDER BY ALL", "8 1 x; 8 2 x; 8 10 x")
	l.wantFiles("[a-z]*", 2)
	l.wantFiles("_transactions/*", 0)
}

func TestConflicts(t *testing.T) {
	const deleteOne, insert = "DELETE FROM t WHERE i = 1", "INSERT INTO t VALUES (9)"
	const merge = "MERGE INTO t USING (VALUES (9)) s(i) USING (i) WHEN NOT MATCHED THEN INSERT"
	const insertIfAbsent = "INSERT INTO t SELECT 9 WHERE NOT EXISTS (FROM t WHERE i = 9)"
	for _, c := range []struct{ mine, theirs, want string }{
		{insert, "INSERT INTO t VALUES (8)", "0; 1; 2; 3; 8; 9"},
		{insert, "TRUNCATE t", "9"},
		{insert, "OPTIMIZE t", "0; 1; 2; 3; 9"},
		{insert, "VACUUM t RETAIN '0 days'", "0; 1; 2; 3; 9"},
		{insert, "CREATE OR REPLACE TABLE t AS FROM t LIMIT 1", "0; 9"},
		{deleteOne, insert, "0; 2; 3; 9"},
		{deleteOne, "UPDATE t SET i = 5 WHERE i = 2", "0; 3; 5"},
		{"OPTIMIZE t", insert, "0; 1; 2; 3; 9"},
		{"ALTER TABLE t RENAME i TO j", insert, "0; 1; 2; 3; 9"},
		{merge, "INSERT INTO t VALUES (8), (10)", "0; 1; 2; 3; 8; 9; 10"},
		{merge, "OPTIMIZE t", "0; 1; 2; 3; 9"},
		{insertIfAbsent, "INSERT INTO t VALUES (8)", "0; 1; 2; 3; 8; 9"},
		{"DELETE FROM t WHERE i = 8", insert, "0; 1; 2; 3; 9"},
		{mine: merge, theirs: merge},
		{mine: merge, theirs: "UPDATE t SET i = 9 WHERE i = 1"},
		{mine: merge + " WHEN NOT MATCHED BY SOURCE THEN DELETE", theirs: "INSERT INTO t VALUES (8)"},
		{mine: insertIfAbsent, theirs: insert},
		{mine: "INSERT INTO t SELECT max(i) + 1 FROM t", theirs: insert},
		{mine: "DELETE FROM t WHERE i = 9", theirs: insert},
		{mine: deleteOne, theirs: "UPDATE t SET i = 5 WHERE i = 1"},
		{mine: "DELETE FROM t WHERE i < 3", theirs: "UPDATE t SET i = 5 WHERE i = 1"},
		{mine: "UPDATE t SET i = 5 WHERE i = 3", theirs: "DELETE FROM t WHERE i = 3"},
		{mine: deleteOne, theirs: "OPTIMIZE t"},
		{mine: "OPTIMIZE t", theirs: deleteOne},
		{mine: "TRUNCATE t", theirs: insert},
		{mine: "CREATE OR REPLACE TABLE t AS FROM t", theirs: insert},
		{mine: "ALTER TABLE t RENAME TO u", theirs: insert},
		{mine: "ALTER TABLE t ADD j INT DEFAULT 1", theirs: insert},
		{mine: insert, theirs: "ALTER TABLE t ADD j INT DEFAULT 1"},
		{mine: insert, theirs: "CREATE OR REPLACE TABLE t AS SELECT i::TEXT AS i FROM t"},
		{mine: deleteOne, theirs: "CREATE OR REPLACE TABLE t AS FROM t"},
		{mine: insert, theirs: "DROP TABLE t; CREATE TABLE t AS FROM range(2) r(i)"},
	} {
		t.Run(c.mine+" after "+c.theirs, func(t *testing.T) {
			l := newWritableLake(t)
			other := l.peer()
			l.run("CREATE TABLE t AS FROM range(3) r(i)", "INSERT INTO t VALUES (3)", "BEGIN", c.mine)
			other.run(strings.Split(c.theirs, "; ")...)
			if c.want == "" {
				c.want = must(other.rows("FROM t ORDER BY 1"))
				l.refuse("COMMIT", fault.Changed, "another writer")
			} else {
				l.run("COMMIT")
			}
			other.want("FROM t ORDER BY 1", c.want)
			other.want(listing, "t")
		})
	}
}

func TestTwoCreatorsOfOneName(t *testing.T) {
	l := newWritableLake(t)
	other := l.peer()
	l.run("BEGIN", "CREATE TABLE t AS SELECT 1 AS i")
	other.run("CREATE TABLE t AS SELECT 2 AS i")
	l.refuse("COMMIT", fault.AlreadyExists)
	l.want("FROM t", "2")
	l.wantFiles("t/data/*", 1)
}

func TestFoldersThatAKillLeavesAreNoTables(t *testing.T) {
	l := newWritableLake(t)
	l.path("a/x")
	l.path("b/metadata/x")
	l.want(listing, "")
	l.want("SHOW TABLES", "")
	l.run("DROP TABLE IF EXISTS a, b", "CREATE TABLE a AS SELECT 1 AS i", "CREATE TABLE b AS FROM a")
	l.want("FROM a, b", "1 1")
}

func TestDropSparesOthersFiles(t *testing.T) {
	l := newWritableLake(t)
	l.run("CREATE TABLE t AS SELECT 1 AS i")
	l.write("t/data/theirs.parquet", "SELECT 2 AS i")
	l.run("VACUUM t RETAIN '0 days'", "DROP TABLE t")
	if left := l.filesLike("t/data/*"); !slices.Equal(left, []string{"t/data/theirs.parquet"}) {
		t.Errorf("%v is left", left)
	}
	l.want(listing, "")
	l.refuse("FROM t", fault.NotFound)
	l.run("CREATE TABLE T AS SELECT 'new' AS s")
	l.peer().want("FROM t", "new")
	l.want(listing, "t")
}

func TestARunningQueryKeepsItsFiles(t *testing.T) {
	for _, statements := range []string{
		"DROP TABLE t", "ALTER TABLE t RENAME TO u", "TRUNCATE t; VACUUM t RETAIN '0 days'",
	} {
		l := newWritableLake(t)
		l.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT i % 50 AS p, i FROM range(200000) r(i)")
		rows := 0
		l.check(must(l.session.Plan(t.Context(), "FROM t")).Batches(t.Context(), func(batch *vector.Batch) error {
			if rows == 0 {
				l.as(nil).run(strings.Split(statements, "; ")...)
				l.wantFiles("t/data/*", 50)
			}
			rows += batch.Rows
			return nil
		}))
		l.awaitNoFiles("t/data/*")
		if rows != 200000 {
			t.Errorf("%s left the query %d rows", statements, rows)
		}
	}
}

func TestOptimizeAndVacuum(t *testing.T) {
	l := newWritableLake(t)
	l.run("CREATE TABLE t (p INT, i INT) PARTITIONED BY (p)")
	const commits = 130
	for i := range commits {
		l.run(fmt.Sprintf("INSERT INTO t VALUES (%d, %d)", i%2, i))
	}
	l.run("INSERT INTO t VALUES (2, 1000), (2, 1001), (3, 1002)", "DELETE FROM t WHERE i = 1001")
	const sums = "SELECT p, count(*), sum(i), list(i) = list(i ORDER BY i) FROM t GROUP BY p ORDER BY p"
	const want = "0 65 4160 true; 1 65 4225 true; 2 1 1000 true; 3 1 1002 true"
	l.peer().want(sums, want)
	before := time.Now().UTC().Format("2006-01-02 15:04:05.999Z07")
	time.Sleep(2 * time.Millisecond)
	l.want("OPTIMIZE t", fmt.Sprint(commits+1))
	l.want("OPTIMIZE t", "0")
	l.want("VACUUM t", "0")
	l.want("SELECT count(*) FROM t AT (TIMESTAMP => '"+before+"')", fmt.Sprint(commits+2))
	l.want("VACUUM main.t RETAIN INTERVAL 0 DAYS", "99")
	l.wantFiles("t/data/*", 4)
	l.wantFiles("t/metadata/snap-*", 1)
	l.peer().want(sums, want)
	l.run("CREATE OR REPLACE TABLE t AS SELECT 1 AS j", "VACUUM t RETAIN '0 days'", "INSERT INTO t VALUES (2)")
	l.wantFiles("t/data/*", 2)
	l.peer().want("FROM t", "1; 2")
	l.refuse("VACUUM t RETAIN INTERVAL '-1 day'", fault.Invalid, "RETAIN")
	l.refuse("VACUUM t RETAIN 3", fault.Invalid, "RETAIN")
	for _, sql := range []string{
		"VACUUM", "VACUUM t.", "OPTIMIZE t WHERE p = 1", "VACUUM FULL t", "VACUUM t RETAIN '1 day' WHERE p",
	} {
		l.refuse(sql, fault.Syntax)
	}
}

func TestAMovedTableIsWrittenWhereItIs(t *testing.T) {
	original := newWritableLake(t)
	original.run("CREATE TABLE t AS FROM range(3) r(i)")
	l := newWritableLake(t)
	l.check(os.CopyFS(filepath.Join(l.folder, "copy"), os.DirFS(filepath.Join(original.folder, "t"))))
	l.run("UPDATE copy SET i = 9 WHERE i = 1")
	l.peer().want("FROM copy", "0; 2; 9")
	l.run("OPTIMIZE copy", "VACUUM copy RETAIN '0 days'")
	l.peer().want("FROM copy", "0; 2; 9")
	l.run("DROP TABLE copy")
	original.peer().want("FROM t", "0; 1; 2")
}

func TestWritingOnAnotherWritersTable(t *testing.T) {
	l := newWritableLake(t)
	table := icebergTable{name: "t", fields: optionalField(1, "i", `"long"`), files: []icebergFile{
		{name: "rows.parquet", sql: "FROM range(4)", ids: []int{1}, sequence: 1},
		{name: "keys.parquet", sql: "SELECT 2::BIGINT", ids: []int{1}, sequence: 2, record: equalityDeletes(1)},
	}}
	mend := func(name, metadata string) {
		l.writeBytes(name+"/metadata/v2.metadata.json", []byte(strings.Replace(metadata, `"next-row-id": 0`,
			`"default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}]`, 1)))
	}
	metadata := l.writeIceberg(table)
	l.refuse("INSERT INTO t VALUES (2)", fault.Denied, "next-row-id")
	mend("t", metadata)
	l.refuse("INSERT INTO t VALUES (2)", fault.Unsupported, "list.avro")
	// This list has the usual schema, but no counts.
	var manifests []iceberg.ManifestFile
	for i, file := range table.files {
		manifests = append(manifests, iceberg.NewManifestFile(2, l.path("t/metadata/"+file.name+".avro"), 1, 0, 1).
			SequenceNum(file.sequence, file.sequence).Content(iceberg.ManifestContent(i)).Build())
	}
	var list bytes.Buffer
	l.check(iceberg.WriteManifestList(2, &list, 1, nil, new(int64(2)), 0, manifests))
	l.writeBytes("t/metadata/list.avro", list.Bytes())
	l.run("INSERT INTO t VALUES (2)", "DELETE FROM t WHERE i = 0")
	l.peer().want("FROM t", "1; 3; 2")
	l.run("ALTER TABLE t RENAME TO u")
	l.peer().want("FROM u", "1; 3; 2")
	l.wantFiles("t/data/*", 2)

	table.name, table.version = "newer", 3
	l.writeIceberg(table)
	l.refuse("DELETE FROM newer", fault.Denied, "version 3")
	mend("fixed", l.writeIceberg(icebergTable{name: "fixed", fields: optionalField(1, "f", `"fixed[3]"`)}))
	l.refuse("INSERT INTO fixed VALUES ('abc')", fault.Denied, `"f"`, "fixed[3]")
}

func TestOldMetadataFilesAreDeleted(t *testing.T) {
	l := newWritableLake(t)
	l.run("CREATE TABLE t AS SELECT 1 AS i")
	for version := 2; version < 200; version++ {
		l.run(fmt.Sprintf("COMMENT ON TABLE t IS '%d'", version))
		if version <= 50 {
			l.check(os.Chtimes(l.path(fmt.Sprintf("t/metadata/v%d.metadata.json", version-1)), time.Time{},
				time.Unix(0, 0)))
		}
	}
	l.run("INSERT INTO t VALUES (2)")
	l.awaitNoFiles("t/metadata/v49.*")
	l.wantFiles("t/metadata/v?.*", 0)
	l.wantFiles("t/metadata/v1??.*", 100)
	l.check(os.WriteFile(l.path("t/metadata/version-hint.text"), []byte("7"), 0o644))
	l.peer().want("FROM t", "1; 2")
}

func BenchmarkOneRowInsert(b *testing.B) {
	folder := b.TempDir()
	config := lakehouse.Config{Roots: []lakehouse.Root{{Location: folder}}, Writable: true}
	e := must(engine.OpenLake(b.Context(), config, engine.Options{}))
	defer e.Close()
	session := e.NewSession(engine.User{})
	defer session.Close()
	run := func(sql string) {
		if err := must(session.Plan(b.Context(), sql)).Execute(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	run("CREATE TABLE t (id BIGINT, note TEXT, day DATE)")
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		run(fmt.Sprintf("INSERT INTO t VALUES (%d, 'a note', '2025-01-31')", len(times)))
		times = append(times, time.Since(start))
	}
	last := slices.Sorted(slices.Values(times[len(times)*9/10:]))
	b.ReportMetric(last[len(last)/2].Seconds()*1000, "last-tenth-median-ms")
	b.ReportMetric(last[len(last)*99/100].Seconds()*1000, "last-tenth-p99-ms")
}

func TestOnlyTheLetterCaseOfANameChanges(t *testing.T) {
	l := newWritableLake(t)
	l.run("CREATE TABLE sales AS SELECT 1 AS i", "CREATE VIEW v AS FROM sales", "CREATE TEMP VIEW w AS FROM v",
		"BEGIN", "ALTER TABLE sales RENAME TO Sales", "ALTER VIEW v RENAME TO V", "ALTER VIEW w RENAME TO W",
		"INSERT INTO sales VALUES (2)")
	other := l.peer()
	other.want("FROM Sales, V", "1 1")
	l.run("COMMIT", "ALTER TABLE sales RENAME i TO I")
	l.want(listing, "Sales; V; W")
	l.want("SELECT column_name FROM (DESCRIBE sales)", "I")
	other.want("SELECT count(*) FROM sales, Sales s, v", "8")
	l.awaitNoFiles("sales")
	l.wantFiles("_views/*", 1)
}

func TestNamesThatCouldNotBeUsedAreRefused(t *testing.T) {
	l := newWritableLake(t)
	l.run("CREATE TABLE t AS SELECT {'b': 1} AS a, 2 AS c")
	for _, sql := range []string{
		`CREATE TABLE "x.csv" (i INT)`, `ALTER TABLE t RENAME TO "x.csv"`, `CREATE VIEW "x.csv" AS FROM t`,
	} {
		l.refuse(sql, fault.Invalid, `"x.csv" would be taken for a file`)
	}
	for _, sql := range []string{
		`CREATE TABLE u AS SELECT a, c AS "a.b" FROM t`, `ALTER TABLE t ADD "a.b" INT`,
		`ALTER TABLE t RENAME c TO "a.b"`,
	} {
		l.refuse(sql, fault.Invalid, `two fields called "a.b"`)
	}
	l.refuse("COPY t TO '_schemas/absent/t.csv'", fault.NotFound, "CREATE SCHEMA", "absent")
}

func TestAPartitionedCopyOfNoRowsIsATable(t *testing.T) {
	l := newWritableLake(t)
	l.run("COPY (SELECT 1 AS n, 7 AS k LIMIT 0) TO 't' (FORMAT parquet, PARTITION_BY k)")
	l.want("SELECT count(n), count(k) FROM t", "0 0")
	l.run("COPY (SELECT 1 AS n, 7 AS k) TO 't' (FORMAT parquet, PARTITION_BY k, APPEND)")
	l.want("SELECT n, k + 1 FROM t", "1 8")
}
