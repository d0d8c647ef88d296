package lakehouse_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"chevron/engine"
	"chevron/fault"
	"chevron/lakehouse"
)

var footerFunctions = []string{"parquet_metadata", "parquet_schema", "parquet_file_metadata", "parquet_kv_metadata"}

func TestFootersOfAFolderAreThoseOfItsData(t *testing.T) {
	l := newLake(t)
	l.write("t/k=1/a.parquet", "SELECT 1 AS v", "t/k=2/b.parquet", "SELECT range AS v FROM range(5)")
	l.writeText("t/_SUCCESS", "", "t/empty.parquet", "", "t/NOTES", "made by hand", "bad.parquet", "PAR1 and no more")
	l.want("SELECT file_name, num_rows FROM parquet_file_metadata('t')", "t/k=1/a.parquet 1; t/k=2/b.parquet 5")
	l.want("SELECT stats_max_value FROM parquet_metadata(['t/k=2/*', 't/k=1/a.parquet'])", "4; 1")
	l.want(fmt.Sprintf("SELECT file_name FROM parquet_file_metadata('%s/t/k=1')", l.folder), l.path("t/k=1/a.parquet"))
	l.want(`SELECT count(*) FROM t JOIN parquet_file_metadata('t') ON filename = file_name WHERE num_rows = 5`, "5")
	for _, function := range footerFunctions {
		l.refuse("FROM "+function+"('bad.parquet')", fault.Corrupt, "bad.parquet")
		l.refuse("FROM "+function+"('none/*')", fault.NotFound, "no file matches")
		l.refuse("FROM "+function+"('t', filename := true)", fault.Invalid, "no option")
		l.refuse("FROM "+function+"(NULL)", fault.Invalid, "takes a path")
	}
}

func TestDamagedFootersAreShownOrRefused(t *testing.T) {
	l := newLake(t)
	whole := l.encode("SELECT 1.5 AS d, 'x' AS s, [{'a': DATE '2020-01-01'}] AS l, MAP {1: 2.5::FLOAT} AS m")
	random := rand.New(rand.NewPCG(1, 2))
	const files, trailerSize = 200, 8
	for i := range files {
		damaged := slices.Clone(whole)
		damaged[random.IntN(len(damaged)-trailerSize)] = byte(random.Uint32())
		l.writeBytes(fmt.Sprint(i, ".parquet"), damaged)
	}
	for i := range files {
		for _, function := range footerFunctions {
			_, err := l.rows(fmt.Sprintf("FROM %s('%d.parquet')", function, i))
			if err != nil && fault.CodeOf(err) != fault.Corrupt {
				t.Errorf("%s of file %d: %v", function, i, err)
			}
		}
	}
}

func TestRemoteFootersKeepTheOrderOfTheirFiles(t *testing.T) {
	l := newCountedLake(t, true, smallLimit)
	const files = 70
	for i := range files {
		l.writer.write(fmt.Sprintf("t/%02d.parquet", i), fmt.Sprintf("FROM range(%d)", i+1))
	}
	l.upload()
	l.want("SELECT list(num_rows) = range(1, 71) FROM parquet_file_metadata('t')", "true")
	if read := l.readBy("SELECT count(*) FROM glob('t/*')", "70"); len(read) > 0 {
		t.Errorf("a listing reads %v", read)
	}
	if read := l.readBy("SELECT count(*) FROM (DESCRIBE FROM parquet_kv_metadata('t'))", "3"); len(read) > 0 {
		t.Errorf("binding reads %v", read)
	}
}

func TestLargeFootersAreShownWithinTheMemoryLimit(t *testing.T) {
	l := newCountedLake(t, false, smallLimit)
	wide := l.writer.encode(rowOf(1, 300))
	for i := range 40 {
		l.bucket.Put(fmt.Sprintf("b/t/%02d.parquet", i), wide)
	}
	l.want("SELECT count(*), count(DISTINCT (file_name, column_id)) FROM parquet_metadata('t')", "12040 12040")
}

func TestLookingInsideKeepsToTheGrants(t *testing.T) {
	folder, elsewhere := t.TempDir(), newLake(t)
	l := serve(t, folder, lakehouse.Config{
		Roots: []lakehouse.Root{{Location: folder}}, Writable: true,
		Private: []string{folder + "/users.json", folder + "/open/key.parquet"},
	})
	l.write("open/a.parquet", "SELECT 1 AS v", "secret/a.parquet", "SELECT 2 AS v", "secret2.parquet", "SELECT 3 AS v",
		"_chevron/open/s.parquet", "SELECT 4 AS v", "open/.hidden/a.parquet", "SELECT 5 AS v")
	l.writeText("users.json", "{}", "open/key.parquet", "a key", "server.key", "a key", "open/notes.csv", "a\n1\n")
	elsewhere.write("far.parquet", "SELECT 6 AS v")
	l.check(os.Symlink(l.path("secret/a.parquet"), l.path("open/link.parquet")))
	l.run("CREATE TABLE secret3 AS SELECT 7 AS v")

	l.want("FROM glob('*')", "secret2.parquet")
	l.want("FROM glob('**') WHERE file NOT LIKE 'secret%'", "open/a.parquet; open/link.parquet; open/notes.csv")
	l.want("FROM glob(['users.json', 'server.key', '_chevron/**', 'open', 'open/key.parquet'])", "")

	user := l.as(engine.Allow("open"))
	user.want("FROM glob('**')", "open/a.parquet; open/notes.csv")
	user.want("FROM glob(['secret/*', 'secret2.parquet', 'open/../secret/*', '{secret,none}/*', 'secret3/**'])", "")
	user.want("SELECT file_name FROM parquet_file_metadata('**/*.parquet')", "open/a.parquet")
	user.refuse(fmt.Sprintf("FROM glob('%s/*')", elsewhere.folder), fault.Denied, "outside")
	for _, function := range footerFunctions {
		for _, path := range []string{
			"secret", "secret/a.parquet", "secret2.parquet", "open/link.parquet", "secret3", "secret3/data/*", "absent",
			"_chevron/open/s.parquet", "open/key.parquet", "users.json",
		} {
			user.refuse(fmt.Sprintf("FROM %s('%s')", function, path), fault.NotFound, "no file matches")
		}
		l.refuse("FROM "+function+"('users.json')", fault.NotFound, "no file matches")
		l.refuse(fmt.Sprintf("FROM %s('%s')", function, elsewhere.path("far.parquet")), fault.Denied, "outside")
	}
	user.refuse("FROM iceberg_snapshots('secret3')", fault.NotFound, "no file matches")
	user.refuse("FROM table_history('secret3')", fault.NotFound, "there is no table")
	user.refuse("FROM table_history('./secret3')", fault.NotFound, "no file matches")
}

func TestFileNameIsAHiddenColumn(t *testing.T) {
	l := newWritableLake(t)
	l.write("t/a.parquet", "SELECT 1 AS v", "t/b.parquet", "FROM (VALUES (2), (3)) r(v)",
		"own.parquet", "SELECT 'mine' AS filename")
	l.writeText("c/x.csv", "v\n1\n", "c/y.csv", "v\n2\n")
	for sql, want := range map[string]string{
		"FROM t WHERE filename = 't/b.parquet'":                           "2; 3",
		"SELECT t FROM t WHERE main.t.FILENAME < 't/b'":                   "{'v': 1}",
		"SELECT filename, count(*) FROM t GROUP BY ALL ORDER BY filename": "t/a.parquet 1; t/b.parquet 2",
		"SELECT max(filename), count(DISTINCT filename) FROM t":           "t/b.parquet 2",
		"SELECT filename, * FROM c":                                       "c/x.csv 1; c/y.csv 2",
		"SELECT r.filename FROM read_csv('c/*.csv') r WHERE v = 2":        "c/y.csv",
		"SELECT DISTINCT filename FROM 't/b*.parquet'":                    "t/b.parquet",
		"SELECT filename = f FROM read_parquet('t/a*', filename = 'f')":   "true",
		"SELECT c.filename FROM t LEFT JOIN c USING (v) ORDER BY v":       "c/x.csv; c/y.csv; NULL",
		"FROM t WHERE v = 1 AND EXISTS (FROM own WHERE t.filename > 'a')": "1",
		"FROM t WHERE filename = 't/a.parquet' OR v = 3":                  "1; 3",
		"FROM t WHERE filename IN (FROM glob('t/a*'))":                    "1",
		"SELECT DISTINCT filename FROM t, own":                            "mine",
		"SELECT v + 1 AS filename FROM t WHERE filename = 2":              "2",
		"SELECT (SELECT max(own.filename || v) FROM t) FROM own":          "mine3",
	} {
		l.want(sql, want)
	}
	l.refuse("SELECT filename FROM t, c", fault.Invalid, "ambiguous", "t.filename")
	l.refuse("SELECT (SELECT max(filename || v) FROM t) FROM own", fault.Invalid, "ambiguous", "own.filename")
	l.refuse("SELECT filename FROM (FROM t)", fault.NotFound, "filename")
	l.refuse("SELECT filename FROM range(2)", fault.NotFound, "filename")
	l.refuse("SELECT filename, count(*) FROM t", fault.Invalid, "GROUP BY")
	l.refuse("EXPLAIN (FORMAT substrait) SELECT filename FROM t", fault.Unsupported, "file names")

	l.run("CREATE TABLE w (v BIGINT, origin VARCHAR)", "INSERT INTO w SELECT v, filename FROM c",
		"INSERT INTO w VALUES (3, 'typed')",
		"DELETE FROM w WHERE filename = (SELECT filename FROM w WHERE v = 3)")
	l.want("FROM w", "1 c/x.csv; 2 c/y.csv")
	l.want("SELECT filename IN (FROM glob('w/**')) FROM iceberg_scan('w')", "true; true")
	l.run(`MERGE INTO w USING t ON w.v = t.v WHEN MATCHED THEN UPDATE SET origin = w.filename[:2] || t.filename
		WHEN NOT MATCHED THEN INSERT VALUES (t.v, t.filename)`, "UPDATE w SET origin = filename[:2] WHERE v = 1")
	l.want("FROM w ORDER BY v", "1 w/; 2 w/t/b.parquet; 3 t/b.parquet")
	l.run("CREATE TEMP VIEW named AS SELECT filename AS f FROM t WHERE v = 1")
	l.want("SELECT f, filename.upper() FROM named, c WHERE v = 1", "t/a.parquet C/X.CSV")
}

func TestHistoryOfAnIcebergTable(t *testing.T) {
	l := newWritableLake(t)
	l.run("CREATE TABLE t AS SELECT 1 AS v", "INSERT INTO t VALUES (2), (3)", "DELETE FROM t WHERE v = 1")
	l.want(`SELECT parent_version = lag(version) OVER (), is_current, summary['total-records'] FROM table_history(t)`,
		"NULL false 1; true false 3; true true 2")
	l.want("SELECT operation FROM table_history('main.t') LIMIT 1", "append")
	versions := strings.Split(must(l.rows("SELECT version FROM table_history('./t')")), "; ")
	l.want("SELECT sum(v) FROM t AT (VERSION => "+versions[1]+")", "6")
	l.want(`SELECT sequence_number, timestamp_ms = committed_at, manifest_list LIKE '%.avro'
		FROM iceberg_snapshots('t') JOIN table_history(t) ON snapshot_id = version ORDER BY 1`,
		"1 true true; 2 true true; 3 true true")
	l.want("SELECT num_rows FROM parquet_file_metadata('t')", "2")
	l.want("SELECT sum(num_rows) FROM parquet_file_metadata('t/**')", "3")

	l.write("plain.parquet", "SELECT 1 AS v")
	l.run("CREATE TEMP TABLE scratch (v INT)")
	l.refuse("FROM table_history(plain)", fault.Invalid, "has no history")
	l.refuse("FROM table_history(scratch)", fault.Invalid, "has no history")
	l.refuse("FROM iceberg_snapshots('plain.parquet')", fault.Invalid, "Iceberg")
}

func TestHistoryOfADeltaTable(t *testing.T) {
	l := newLake(t)
	l.write("d/a b.parquet", "SELECT 1::BIGINT AS v", "d/c.parquet", "SELECT 2::BIGINT AS v")
	l.commit("d", 0, deltaHeader("", "v long"), addFile("a%20b.parquet"))
	l.commit("d", 1, addFile("c.parquet"), `{"commitInfo": {"operation": "WRITE",
		"operationParameters": {"mode": "Append"}, "operationMetrics": {"num_added_rows": 1}}}`)
	l.commit("d", 2, removeFile("c.parquet"), `{"commitInfo": 7}`)
	for version, day := range []int{1, 3, 2} {
		written := time.Date(2024, 1, day, 0, 0, 0, 0, time.UTC)
		l.check(os.Chtimes(l.path(fmt.Sprintf("d/_delta_log/%020d.json", version)), written, written))
	}
	l.want("SELECT * REPLACE (day(committed_at) AS committed_at) FROM table_history(d)",
		"0 NULL 1 NULL false {}; 1 0 3 WRITE false {mode=Append, num_added_rows=1}; 2 1 3 NULL true {}")
	l.want("SELECT filename FROM d AT (VERSION => 1)", "d/a b.parquet; d/c.parquet")
	l.want("SELECT file_name FROM parquet_file_metadata('d')", "d/a b.parquet")
	l.want("FROM glob('d/**')", "d/a b.parquet; d/c.parquet")
}
