package engine_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"chevron/engine"
	"chevron/fault"
	"chevron/lakehouse"
	"chevron/objectstore"
	"chevron/objectstore/storetest"
)

// newCopyFixture serves the usual tables, writable.
func newCopyFixture(t *testing.T, user engine.User) fixture {
	t.Helper()
	return newDefiningFixture(t).as(user)
}

// entries returns all that is in the lake's folder, but for statistics.
func (f fixture) entries() (paths []string) {
	f.must(fs.WalkDir(os.DirFS(f.dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if !strings.HasPrefix(path, "_chevron") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestCopyWritesEachFormat(t *testing.T) {
	f := newCopyFixture(t, engine.User{})
	const rows = "(SELECT range AS n, 'x,' || range % 7 AS t FROM range(200000) ORDER BY n DESC)"
	for _, name := range []string{"a.parquet", "b.csv", "c.tsv.gz", "d.jsonl", "e.ndjson.zst", "out/deep/f.json"} {
		f.expect("COPY "+rows+" TO '"+name+"'", "200000")
		f.expect("SELECT count(*) FROM (SELECT *, row_number() OVER () AS place FROM '"+name+"') "+
			"WHERE n = 200000 - place AND t = 'x,' || n % 7", "200000")
	}
	f.expect("COPY (FROM a WHERE n < 0) TO '"+filepath.Join(f.dir, "none.parquet")+"'", "0")
	f.expect("SELECT column_name FROM (DESCRIBE none)", "n t")
	f.expect("CREATE SCHEMA s; COPY public TO '_schemas/s/p.parquet'; SELECT sum(n) FROM s.p", "6")
	f.expect("COPY main.public (n, n) TO 'public.csv'", "3")
	f.expectFile("public.csv", "n,n_1\n1,1\n2,2\n3,3\n")
}

func TestCopyOptions(t *testing.T) {
	f := newCopyFixture(t, engine.User{})
	f.ask("SET TimeZone = 'Asia/Tokyo'; CREATE TEMP TABLE t AS " +
		"SELECT DATE '2024-03-01' AS d, TIMESTAMPTZ '2024-03-01 00:00:00Z' AS z, NULL::INT AS n, '=1' AS s")
	for _, test := range []struct{ target, want string }{
		{`'a.csv'`, "d,z,n,s\n2024-03-01,2024-03-01 09:00:00+09,,=1\n"},
		{
			`'b.csv' (HEADER false, SEP '\t', NULL 'NA', NEW_LINE '\r\n')`,
			"2024-03-01\t2024-03-01 09:00:00+09\tNA\t=1\r\n",
		},
		{
			`'c.csv' (DATEFORMAT '%d.%m.%Y', TIMESTAMPFORMAT '%H', FORCE_QUOTE (d, s))`,
			"d,z,n,s\n\"01.03.2024\",09,,\"=1\"\n",
		},
		{
			`'d.csv' WITH CSV HEADER DELIMITER AS '|' QUOTE AS '''' FORCE QUOTE *`,
			"d|z|n|s\n'2024-03-01'|'2024-03-01 09:00:00+09'||'=1'\n",
		},
		{`'e.csv' (SPREADSHEET, OVERWRITE)`, "\uFEFFd,z,n,s\n2024-03-01,2024-03-01 09:00:00+09,,'=1\n"},
		{
			`'f.json' (FORMAT json, ARRAY true, TIMESTAMP_FORMAT '%H')`,
			`[{"d":"2024-03-01","z":"09","n":null,"s":"=1"}]` + "\n",
		},
	} {
		f.expect("COPY t TO "+test.target, "1")
		f.expectFile(strings.Split(test.target, "'")[1], test.want)
	}
	for target, message := range map[string]string{
		`'x.txt'`:                                   "end it in .csv or .tsv",
		`'x.csv' (FORMAT parquet)`:                  "end it in .parquet",
		`'x.csv' (COMPRESSION gzip)`:                "end it in .csv.gz or .tsv.gz",
		`'x.parquet.gz'`:                            "end it in .parquet",
		`'x.parquet' (COMPRESSION rar)`:             "not one of",
		`'x.parquet' (ROW_GROUP_SIZE 0)`:            "above 0",
		`'x.csv' (QUOTE '')`:                        "not empty",
		`'x.csv' (HEADER 'maybe')`:                  "true or false",
		`'x.csv' (SEP ';', DELIM ',')`:              "twice",
		`'x.csv' (APPEND)`:                          "for a folder",
		`'x' (FILE_SIZE_BYTES 'large')`:             "a size",
		`'x' (PARTITION_BY *)`:                      "WRITE_PARTITION_COLUMNS",
		`'x' (PARTITION_BY (d, D))`:                 "each column once",
		`'x' (PARTITION_BY d, FILE_EXTENSION 'sh')`: "does not tell",
		`''`: "empty",
	} {
		f.refuses("COPY t TO "+target, fault.Invalid, message)
	}
	f.refuses("COPY t TO 'x' (PARTITION_BY (dd))", fault.NotFound, `"dd"`)
	f.refuses("COPY t TO 'x.parquet' (HEADER)", fault.Unsupported, "no option HEADER")
	f.refuses("COPY t TO 'x.xlsx' (FORMAT xlsx)", fault.Unsupported, "xlsx")
	f.refuses("COPY t TO STDOUT", fault.Unsupported, "--format csv")
	f.refuses("COPY (SELECT 1 AS n, repeat('x', 300) AS k) TO 'long' (PARTITION_BY k)", fault.Invalid,
		`write "long/k=xx`)
	f.refuses("COPY t FROM 'a.csv'", fault.Unsupported, "INSERT INTO t")
}

func TestCSVLoadsBackUnchanged(t *testing.T) {
	f := newCopyFixture(t, engine.User{})
	f.ask(`CREATE TABLE t AS
		FROM (VALUES ('1.10', 123456789012345678.91, ''), ('1E5', 0.10, NULL)) v(code, amount, note)`)
	f.ask("COPY t TO 'saved.csv'; CREATE TABLE loaded AS FROM t WITH NO DATA")
	f.refuses("COPY loaded FROM 'saved.csv'", fault.Unsupported, "INSERT INTO loaded FROM 'path'")
	f.expect("INSERT INTO loaded FROM 'saved.csv'", "2")
	f.expect("SELECT count(*) FROM (FROM t INTERSECT FROM loaded)", "2")

	f.ask("COPY (SELECT 'a|b' AS x FROM range(2)) TO 'bars.csv'")
	f.expect("FROM bars", "a|b a|b")
}

func TestCopyPartitions(t *testing.T) {
	f := newCopyFixture(t, engine.User{})
	f.ask(`CREATE TEMP TABLE t AS SELECT range AS n, range % 2 AS "a/b",
		['../..', 'x=y z+%41', '', NULL, 'é.parquet', 'NULL', '.tmp', 'a.parquet.bak', 'a.csv~'][range % 9 + 1] AS k
		FROM range(70000)`)
	const differences = `SELECT count(*) FROM (
		(SELECT n, "a/b", k FROM %s EXCEPT ALL FROM t) UNION ALL (FROM t EXCEPT ALL SELECT n, "a/b", k FROM %s))`
	for _, format := range []string{"parquet", "csv", "json"} {
		f.expect(`COPY t TO 'by_`+format+`' (FORMAT `+format+`, PARTITION_BY ("a/b", k))`, "70000")
		f.expect(strings.ReplaceAll(differences, "%s", "by_"+format), "0")
	}
	const again = `COPY t TO 'by_parquet' (FORMAT parquet, PARTITION_BY ("a/b", k)`
	f.refuses(again+")", fault.AlreadyExists, "APPEND")
	f.refuses(again+", OVERWRITE)", fault.AlreadyExists, "never replaces")
	f.refuses(again+", OVERWRITE_OR_IGNORE)", fault.AlreadyExists, "data_0.parquet")
	f.expect(again+", APPEND)", "70000")
	f.expect("SELECT count(*) FROM by_parquet", "140000")

	f.expect("COPY t TO 'sized' (FORMAT parquet, FILE_SIZE_BYTES '1KB', ROW_GROUP_SIZE 30000, FILENAME_PATTERN 'p')",
		"70000")
	f.expect("SELECT count(*) FROM 'sized/p2.parquet'", "10000")
	f.refuses("COPY (SELECT 1 AS n, '__HIVE_DEFAULT_PARTITION__' AS k) TO 'x' (PARTITION_BY k)", fault.Data, "NULL")
}

func TestCopyChangesNothingElse(t *testing.T) {
	f := newCopyFixture(t, engine.User{})
	elsewhere := t.TempDir()
	for _, folder := range []string{"plain", "delta/_delta_log", "ice/metadata", "own"} {
		f.must(os.MkdirAll(filepath.Join(f.dir, folder), 0o700))
	}
	f.must(os.Link(filepath.Join(f.dir, "public.parquet"), filepath.Join(f.dir, "plain/part")))
	f.must(os.WriteFile(filepath.Join(f.dir, "ice/metadata/v1.metadata.json"), nil, 0o600))
	f.must(os.Symlink(elsewhere, filepath.Join(f.dir, "link")))
	f.must(os.Symlink(elsewhere, filepath.Join(f.dir, "own/k=1")))
	f.ask("COPY public TO 'landed.csv'; CREATE VIEW shared AS FROM public")
	before := f.entries()
	for code, targets := range map[fault.Code][]string{
		fault.Denied: {
			"'../x.csv'", "'" + elsewhere + "/x.csv'", "'link/x.csv'", "'link/new/x.csv'",
			"'own' (PARTITION_BY k, APPEND)",
			"'_chevron/x.csv'", "'_views/x.csv'", "'a/_macros/x.csv'", "'.x.csv'", "'.' (PARTITION_BY k, APPEND)",
			"'plain/x.parquet'", "'plain' (PARTITION_BY k, APPEND)", "'delta/x.parquet'", "'ice/data/x.parquet'",
			"'new/metadata/v1.metadata.json'", "'x' (PARTITION_BY k, FILENAME_PATTERN '_x')",
			"'new/metadata' (FORMAT json, PER_THREAD_OUTPUT, FILENAME_PATTERN 'v{i}.metadata', FILE_EXTENSION 'json')",
		},
		fault.AlreadyExists: {
			"'public.parquet'", "'public.parquet' (OVERWRITE)", "'PUBLIC.parquet'", "'public/x.parquet'",
			"'plain.parquet'",
			"'landed.csv'", "'landed.tsv'", "'landed.parquet'", "'landed.csv/x.csv'", "'shared.csv'",
			"'shared/x.parquet'",
		},
	} {
		for _, target := range targets {
			f.refuses("COPY (SELECT 1 AS n, 1 AS k) TO "+target, code, "")
		}
	}
	const failing = "COPY (SELECT range % 3 AS k, (range // 2500)::TINYINT AS n FROM range(400000)) TO "
	for _, target := range []string{
		"'new/x.csv'",
		"'new/x' (FORMAT parquet, PARTITION_BY k, ROW_GROUP_SIZE 10000, FILE_SIZE_BYTES 1)",
	} {
		f.refuses(failing+target, fault.Data, "TINYINT")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	endless, err := f.Plan(t.Context(), "COPY (FROM range(1000000000000)) TO 'new' (FILE_SIZE_BYTES '100KB')")
	f.must(err)
	if err := endless.Execute(ctx); fault.CodeOf(err) != fault.Timeout {
		t.Errorf("a COPY past its deadline gave %v", err)
	}
	f.ask("BEGIN")
	f.refuses("COPY public TO 'x.csv'", fault.Unsupported, "transaction")
	deadline := time.Now().Add(10 * time.Second)
	for !slices.Equal(f.entries(), before) && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond) // a canceled statement may end in the background
	}
	if outside, _ := os.ReadDir(elsewhere); !slices.Equal(f.entries(), before) || len(outside) > 0 {
		t.Errorf("the lake went from %v to %v, and %v is outside it", before, f.entries(), outside)
	}
}

func TestCopyKeepsAFolderToOneFormat(t *testing.T) {
	f := newCopyFixture(t, engine.User{})
	const copyRow = "COPY (SELECT 1 AS n, 1 AS k) TO "
	formats := []string{"parquet", "csv", "jsonl"}
	for _, first := range formats {
		table := "of_" + first
		f.ask(copyRow + "'" + table + "/notes.json'")
		f.ask(copyRow + "'" + table + "/k=1/a." + first + "'")
		for _, second := range formats {
			for _, target := range []string{
				"'" + table + "/k=1/b." + second + "'",
				"'" + table + "' (FORMAT " + second + ", PARTITION_BY k, APPEND)",
			} {
				if second == first {
					f.expect(copyRow+target, "1")
				} else {
					f.refuses(copyRow+target, fault.AlreadyExists, "only one format")
				}
			}
		}
		f.ask(copyRow + "'" + table + "/more_notes.json'")
		f.expect("SELECT sum(n) FROM "+table, "3")
	}
}

func TestCopyNeedsTheRightToWrite(t *testing.T) {
	newFixture(t, engine.User{}).refuses("COPY public TO 'x.csv'", fault.Denied, "--writable")
	newCopyFixture(t, engine.User{Tables: engine.Allow("*")}).refuses("COPY public TO 'x.csv'", fault.Denied, "may not")

	f := newCopyFixture(t, engine.User{Tables: engine.Allow("public", "out*"), Write: engine.Allow("out*")})
	for _, target := range []string{"out.csv", "out2/a.parquet", "out3.json"} {
		f.expect("COPY public TO '"+target+"'", "3")
		f.expect("SELECT sum(n) FROM '"+target+"'", "6")
	}
	// The answer is the same whether or not the table exists.
	for _, target := range []string{"public.csv", "private.parquet", "absent.parquet", "out/../x.csv", "x/out.csv"} {
		f.refuses("COPY public TO '"+target+"'", fault.Denied, "may not change")
	}
	f.refuses("COPY private TO 'out4.csv'", fault.NotFound, "private")
}

func TestCopyHappensOnce(t *testing.T) {
	f := newCopyFixture(t, engine.User{})
	query, err := f.Plan(t.Context(), "COPY public TO 'x' (PER_THREAD_OUTPUT, APPEND)")
	f.must(err)
	f.refuses("FROM x", fault.NotFound, "")
	for range 2 {
		_, err := lastColumn(t.Context(), query)
		f.must(err)
	}
	f.expect("SELECT count(*) FROM x", "3")

	var succeeded atomic.Int64
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			const sql = "COPY (SELECT range AS n, range % 5 AS k FROM range(1000)) TO 'y' (PARTITION_BY k)"
			if _, err := f.try(sql); err == nil {
				succeeded.Add(1)
			} else if fault.CodeOf(err) != fault.AlreadyExists {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if count := f.ask("SELECT count(*) FROM y"); count != "1000" || succeeded.Load() != 1 {
		t.Errorf("%d writers left %s rows", succeeded.Load(), count)
	}
}

func TestCopyToABucketTakesItsFilesBack(t *testing.T) {
	var writes atomic.Int64
	bucket := &storetest.Memory{Remote: true, BeforeWrite: func(_ context.Context, path string) error {
		if strings.HasSuffix(path, ".parquet") && writes.Add(1) == 3 {
			return fault.New(fault.Unavailable, "the store is down")
		}
		return nil
	}}
	config := lakehouse.Config{
		Roots: []lakehouse.Root{{Location: "mem://b/lake"}}, Schemes: []objectstore.Scheme{bucket.Scheme()},
		Writable: true,
	}
	f := fixture{T: t}.reopened(config)
	const copyRows = "COPY (SELECT range AS n, range % 5 AS k FROM range(1000)) " +
		"TO 'mem://b/lake/t' (FORMAT parquet, PARTITION_BY k)"
	f.refuses(copyRows, fault.Unavailable, "down")
	f.expect(copyRows, "1000")
	f.expect("SELECT sum(n) FROM t WHERE k = 0", "99500")
	f.refuses("COPY t TO 'mem://b/lake/../x.csv'", fault.Denied, "")
	f.refuses("COPY t TO 'mem://b/lake2/x.csv'", fault.Denied, "outside")
}
