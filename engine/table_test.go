package engine_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/engine"
	"chevron/fault"
	"chevron/types"
	"chevron/vector"
)

// onEachKindOfTable runs a test with the words that create a table of each kind.
func onEachKindOfTable(t *testing.T, test func(f fixture, create string)) {
	t.Helper()
	t.Run("lake", func(t *testing.T) { test(newDefiningFixture(t), "CREATE TABLE ") })
	t.Run("temporary", func(t *testing.T) {
		test(newFixtureWith(t, engine.User{}, engine.Options{Workers: 4}), "CREATE TEMP TABLE ")
	})
	t.Run("temporary on disk", func(t *testing.T) {
		user := engine.User{Quota: engine.Quota{Memory: new(int64(0))}}
		test(newFixtureWith(t, user, engine.Options{Workers: 4, SpillDir: t.TempDir()}), "CREATE TEMP TABLE ")
	})
}

func TestStatementsCountTheirRows(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.expect(create+"t AS SELECT range AS k, 'old' AS v FROM range(5)", "5")
		f.expect("INSERT INTO t VALUES (5, 'new'), ('6', 7)", "2")
		f.expect("UPDATE t SET v = v || '!' WHERE k >= 4", "3")
		f.expect("UPDATE t SET v = 'joined' FROM (VALUES (0), (0), (9)) s(k) WHERE t.k = s.k", "1")
		f.expect("DELETE FROM t USING public, private WHERE k = public.n AND k < 3", "2")
		f.expect(`MERGE INTO t USING (VALUES (3, 'merged'), (4, NULL), (5, 'skip'), (8, 'added')) s(k, v) USING (k)
			WHEN MATCHED AND s.v IS NULL THEN DELETE WHEN MATCHED AND s.v = 'skip' THEN DO NOTHING
			WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT
			WHEN NOT MATCHED BY SOURCE AND k = 0 THEN UPDATE SET v = DEFAULT`, "4")
		f.expect("SELECT concat(k, v) FROM t ORDER BY k", "0 3merged 5new! 67! 8added")
		f.expect("TRUNCATE t", "5")
		f.expect("DELETE FROM t", "0")
	})
}

func TestAFailedStatementChangesNothing(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (k INT NOT NULL, v TINYINT); INSERT INTO t SELECT range, 1 FROM range(100000)")
		f.refuses("INSERT INTO t SELECT nullif(range, 99999), 1 FROM range(100000)", fault.Data, `"k" of`)
		f.refuses("INSERT INTO t (v) VALUES (1)", fault.Data, "NOT NULL")
		f.refuses("UPDATE t SET v = k // 700", fault.Data, "TINYINT")
		f.refuses("UPDATE t SET k = NULL WHERE k = 5", fault.Data, "NOT NULL")
		f.refuses("MERGE INTO t USING (VALUES (1), (1)) s(k) USING (k) WHEN MATCHED THEN DELETE", fault.Data, "twice")
		f.refuses("MERGE INTO t USING public ON k = n WHEN MATCHED AND n = 3 THEN ERROR 'at ' || n "+
			"WHEN MATCHED THEN DELETE", fault.Data, "at 3")
		f.refuses("DROP TABLE t, missing", fault.NotFound, "missing")
		f.expect("SELECT concat_ws(' ', count(*), sum(k), sum(v)) FROM t", "100000 4999950000 100000")
	})
}

func TestWhatIsNotEnforcedIsRefused(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (k INT, v INT) SORTED BY (k); CREATE TEMP VIEW w AS FROM t")
		for sql, message := range map[string]string{
			create + "u (k INT UNIQUE)":                      "UNIQUE",
			create + "u (k INT, PRIMARY KEY (k))":            "PRIMARY KEY",
			create + "u (k INT CHECK (k > 0))":               "CHECK",
			create + "u (k INT REFERENCES t (k))":            "FOREIGN KEY",
			create + "u (k INT, l AS (k + 1))":               "generated",
			create + "u (k INT DEFAULT (SELECT 1))":          "subquery",
			create + "u (k INT) WITH (format = 'csv')":       "format",
			"ALTER TABLE t ADD COLUMN l INT UNIQUE":          "UNIQUE",
			"ALTER TABLE t ADD PRIMARY KEY (k)":              "PRIMARY KEY",
			"ALTER TABLE t ADD r DOUBLE DEFAULT random()":    "differs for each row",
			"ALTER TABLE t ALTER v SET NOT NULL":             "SET NOT NULL",
			"ALTER TABLE t ALTER v TYPE TEXT":                "type of a column",
			"ALTER TABLE t DROP k":                           "sorted by",
			"INSERT OR REPLACE INTO t VALUES (1, 2)":         "MERGE INTO",
			"DELETE FROM t RETURNING k":                      "RETURNING",
			"WITH d AS (DELETE FROM t RETURNING k) SELECT 1": "WITH clause",
		} {
			f.refuses(sql, fault.Unsupported, message)
		}
		for sql, message := range map[string]string{
			"INSERT INTO t VALUES (1)":           "1 values are given for 2 columns",
			"INSERT INTO t (k, K) VALUES (1, 2)": "two values",
			"UPDATE t SET k = sum(v)":            "SET",
			"DELETE FROM w":                      "view",
			"DROP TABLE w":                       "DROP VIEW",
			"ALTER TABLE t ADD n INT NOT NULL":   "needs a DEFAULT",
			create + "u (k INT DEFAULT ?)":       "parameters",
			"MERGE INTO t USING public ON k = n WHEN NOT MATCHED THEN DELETE": "BY SOURCE",
		} {
			f.refuses(sql, fault.Invalid, message)
		}
		f.refuses("INSERT INTO t BY NAME SELECT 1 AS kk", fault.NotFound, `no column "kk"`)
		f.refuses("ALTER TABLE t RENAME v TO K", fault.AlreadyExists, "already has")
		f.refuses("INSERT INTO public VALUES (1)", fault.Denied, "read-only")
		f.refuses("DELETE FROM system.sessions", fault.Denied, "read-only")
	})
}

func TestAnArrayColumnKeepsItsSize(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (a FLOAT[2], s STRUCT(b TINYINT[1][2])); INSERT INTO t VALUES ([1, 2], {'b': [[3], NULL]})")
		f.refuses("INSERT INTO t (a) VALUES ([1, 2, 3])", fault.Data, "FLOAT[2]")
		f.ask("INSERT INTO t (a) VALUES (NULL); UPDATE t SET a = list_reverse(a)")
		f.expect("SELECT typeof(a) || a::TEXT || typeof(s.b) || s.b::TEXT FROM t WHERE a <-> [2, 1] = 0",
			"FLOAT[2][2.0, 1.0]TINYINT[1][2][[3], NULL]")
	})
}

func TestAnEnumColumnKeepsItsOrder(t *testing.T) {
	const level = `ENUM('low', 'it''s "mid"', 'high')`
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (e " + level + ", l " + level + "[])")
		f.ask(`INSERT INTO t VALUES ('high', ['low']), ('low', NULL), (NULL, []); INSERT INTO t (e) VALUES ('high')`)
		f.refuses("INSERT INTO t (e) VALUES ('none')", fault.Data, "'none'")
		f.expect("SELECT concat_ws(' ', min(e), max(e), count(e), max(l[1]), typeof(min(e))) FROM t",
			"low high 3 low "+level)
		// The bounds of the labels in a file say nothing about their positions.
		f.expect("SELECT count(*) FROM t WHERE e > 'low'::"+level, "2")
		f.expect("DELETE FROM t WHERE e < 'high'::"+level, "1")
	})
	f := newDefiningFixture(t)
	f.ask("CREATE TABLE p (e " + level + ", n INT) PARTITIONED BY (e); INSERT INTO p VALUES ('low', 1), ('high', 2)")
	f.expect("SELECT n FROM p WHERE e > 'low'::"+level, "2")
	f.refuses("CREATE TABLE s (e "+level+") SORTED BY (e)", fault.Invalid, "by its labels")
}

func TestAVariantColumnKeepsItsTypes(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (k INT, v VARIANT, l VARIANT[])")
		f.ask("INSERT INTO t VALUES (1, {'day': DATE '2020-01-02'}, [1.50]), (2, 'text', NULL), (3, NULL, [NULL])")
		f.ask("UPDATE t SET v = v.day WHERE k = 1")
		f.expect("SELECT concat_ws(':', variant_typeof(v), v, l[1]) FROM t ORDER BY k",
			"DATE:2020-01-02:1.50 VARCHAR:text VARIANT_NULL")
	})
}

func TestRowsAreWrittenInOrder(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		const outOfOrder = "SELECT count(*) FROM (SELECT k %s lag(k) OVER () AS wrong FROM %s) WHERE wrong"
		f.ask(create + "plain AS SELECT range AS k FROM range(300000) WHERE range % 3 > 0")
		f.expect(fmt.Sprintf(outOfOrder, "<", "plain"), "0")
		f.ask(create + "ordered SORTED BY (k DESC) AS FROM plain")
		f.expect(fmt.Sprintf(outOfOrder, ">", "ordered"), "0")
		f.ask("TRUNCATE ordered; INSERT INTO ordered FROM plain")
		f.expect("FROM ordered LIMIT 2", "299999 299998")
	})
}

func TestDefaultsAreComputedForEachRow(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (k INT, id UUID DEFAULT uuid() /* random */ NOT NULL, s TEXT DEFAULT 'it''s; ' || 1.50)")
		f.ask("INSERT INTO t (k) FROM range(100); INSERT INTO t DEFAULT VALUES")
		f.ask("INSERT INTO t VALUES (1, DEFAULT, DEFAULT), (2, DEFAULT, DEFAULT)")
		f.expect("SELECT count(DISTINCT id) || min(s) || max(s) FROM t", "103it's; 1.50it's; 1.50")
		f.ask(`ALTER TABLE t ALTER s SET DEFAULT 'x' -- a note`)
		f.ask("UPDATE t SET s = DEFAULT; ALTER TABLE t ALTER s DROP DEFAULT; INSERT INTO t (k) VALUES (0)")
		f.expect("SELECT count(s) || min(s) FROM t", "103x")
	})
}

func TestTheDesignIsListed(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (k INT NOT NULL, s TEXT DEFAULT 'x')")
		f.ask("COMMENT ON TABLE t IS 'all'; COMMENT ON COLUMN t.s IS 'one'")
		f.expect(`SELECT concat("null", "default") FROM (DESCRIBE t)`, "NO YES'x'")
		f.expect(`SELECT concat("notnull", dflt_value) FROM pragma_table_info('t')`, "true false'x'")
		f.expect("SELECT concat(is_nullable, column_default, comment) FROM duckdb_columns() WHERE table_name = 't'",
			"false true'x'one")
		f.expect("SELECT comment FROM duckdb_tables() WHERE table_name = 't'", "all")
	})
}

func TestAWriteHappensOnceAndOnlyWhenRun(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (k INT)")
		statement, err := f.Prepare(f.Context(), "INSERT INTO t VALUES (?)")
		f.must(err)
		query, err := statement.Plan(f.Context(), types.BigIntOf(7))
		f.must(err)
		f.expect("FROM t", "")
		for range 2 {
			if count, err := lastColumn(f.Context(), query); err != nil || count != "1" {
				f.Errorf("got %q, %v", count, err)
			}
		}
		f.expect("FROM t", "7")
	})
}

func TestABatchIsOneChange(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (k TINYINT)")
		batch := func(sql string, values ...int64) (int64, error) {
			statement, err := f.Prepare(f.Context(), sql)
			f.must(err)
			var rows [][]types.Value
			for _, value := range values {
				rows = append(rows, []types.Value{types.BigIntOf(value)})
			}
			query, err := statement.PlanBatch(f.Context(), rows)
			if err != nil {
				return 0, err
			}
			return query.Update(f.Context())
		}
		for _, test := range []struct {
			sql   string
			count int64
			rows  string
		}{
			{"INSERT INTO t VALUES (?)", 2, "1 2"},
			{"INSERT INTO t VALUES (? + (SELECT max(k) FROM t))", 2, "1 2 3 5"},
			{"UPDATE t SET k = k + ?", 8, "4 5 6 8"},
		} {
			if _, err := batch(test.sql, 1, 200); fault.CodeOf(err) != fault.Data {
				f.Errorf("%s with a value that is too large: got %v", test.sql, err)
			}
			if count, err := batch(test.sql); err != nil || count != 0 {
				f.Errorf("%s with no rows: got %d, %v", test.sql, count, err)
			}
			if count, err := batch(test.sql, 1, 2); err != nil || count != test.count {
				f.Errorf("%s: got %d, %v", test.sql, count, err)
			}
			f.expect("FROM t ORDER BY k", test.rows)
		}
	})
}

func TestRollbackUndoesEveryStatement(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t AS SELECT n FROM public")
		f.ask("BEGIN; INSERT INTO t VALUES (4); DELETE FROM t WHERE n = 1; UPDATE t SET n = n * 10")
		f.ask("ALTER TABLE t ADD m INT DEFAULT 1; ALTER TABLE t RENAME TO u; " + create + "t AS SELECT 0")
		f.expect("SELECT n + m FROM u ORDER BY n", "21 31 41")
		f.ask("DROP TABLE t; ROLLBACK")
		f.expect("FROM t", "1 2 3")
		f.refuses("FROM u", fault.NotFound, "no table")
		f.refuses("BEGIN READ ONLY; DELETE FROM t", fault.Denied, "READ ONLY")
		f.expect("COMMIT; DELETE FROM t", "3")
	})
}

func TestAFailedScriptEndsOnlyItsOwnTransaction(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (n INT)")
		const failing = "INSERT INTO t VALUES (1); INSERT INTO t VALUES ('x'); COMMIT"
		f.refuses("BEGIN; "+failing, fault.Data, "'x'")
		f.expect("COMMIT; FROM t", "")
		f.Begin()
		f.refuses(failing, fault.Data, "'x'")
		f.expect("COMMIT; FROM t", "1")
	})
}

func TestConcurrentUpdatesAllCount(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t AS SELECT 0 AS n")
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for range 5 {
					if _, err := f.try("UPDATE t SET n = n + 1"); err != nil {
						f.Error(err)
					}
				}
			})
		}
		writers.Wait()
		f.expect("FROM t", "20")
	})
}

func TestConcurrentMergesInsertEachKeyOnce(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (k VARCHAR, n INT)")
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for key := range 5 {
					_, err := f.try(fmt.Sprintf("MERGE INTO t USING (SELECT 'key %d' AS k, 1 AS n) s ON t.k = s.k "+
						"WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT", key))
					if err != nil {
						f.Error(err)
					}
				}
			})
		}
		writers.Wait()
		f.expect("FROM t", "4 4 4 4 4")
	})
}

func TestIngestFollowsTheDesign(t *testing.T) {
	f := newFixture(t, engine.User{})
	field := arrow.Field{Name: "N", Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	f.ask("CREATE TEMP TABLE t (s TEXT DEFAULT 'x', n INT NOT NULL) SORTED BY (n)")
	f.must(f.ingest(engine.IngestAppend, field, `[{"N": 2}, {"N": 1}]`))
	if err := f.ingest(engine.IngestAppend, field, `[{"N": 3}, {"N": null}]`); fault.CodeOf(err) != fault.Data {
		t.Errorf("a NULL got %v", err)
	}
	f.expect("SELECT s || n FROM t", "x1 x2")
	f.must(f.ingest(engine.IngestReplaceExisting, field, `[{"N": null}]`))
	f.expect("SELECT count(*) - count(n) FROM t", "1")
	f.ask("DROP TABLE t")
	if err := f.ingest(engine.IngestReplaceExisting, field, `[]`); fault.CodeOf(err) != fault.NotFound {
		t.Errorf("replacing a table that must exist got %v", err)
	}
}

func TestIngestTakesVariantsAsClientsGetThem(t *testing.T) {
	f := newFixture(t, engine.User{})
	f.ask("CREATE TEMP TABLE t (v VARIANT, l VARIANT[])")
	one := arrow.Field{Name: "v", Type: arrow.BinaryTypes.String, Nullable: true}
	list := arrow.Field{Name: "l", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true}
	f.must(f.ingest(engine.IngestAppend, one, `[{"v": "{\"a\": 1}"}, {"v": "\"x\""}]`))
	f.must(f.ingest(engine.IngestAppend, list, `[{"l": ["[2]"]}]`))
	if err := f.ingest(engine.IngestAppend, one, `[{"v": "x"}]`); fault.CodeOf(err) != fault.Data {
		t.Errorf("text that is no JSON got %v", err)
	}
	f.expect("SELECT coalesce(v, l[1])::JSON::VARCHAR FROM t", `{"a":1} "x" [2]`)
}

func TestDeletedRowsGiveTheirMemoryBack(t *testing.T) {
	f := newFixture(t, engine.User{})
	f.ask("CREATE TEMP TABLE t AS SELECT range AS k, 0 AS v FROM range(100000)")
	before := f.TemporaryBytes()
	for i := range 120 { // first with holes, and then past the point of copying
		f.expect(fmt.Sprintf("UPDATE t SET v = v + 1 WHERE k IN (%d, 99999)", i*7), "2")
	}
	f.expect("SELECT concat_ws(' ', count(*), sum(k), sum(v), max(v)) FROM t", "100000 4999950000 240 120")
	if after := f.TemporaryBytes(); after > 2*before {
		t.Errorf("the table has grown from %d to %d bytes", before, after)
	}
	f.ask("DELETE FROM t WHERE k > 100")
	if after := f.TemporaryBytes(); after > before/10 {
		t.Errorf("101 rows take %d bytes", after)
	}
	f.ask("DROP TABLE t")
	f.expectRecovered()
}

func TestARunningQueryKeepsItsSnapshot(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t AS FROM range(500000)")
		var rows int
		f.must(f.plan("FROM t").Batches(f.Context(), func(batch *vector.Batch) error {
			if rows == 0 {
				f.ask("DELETE FROM t WHERE range % 2 = 0; INSERT INTO t VALUES (1); TRUNCATE t")
				f.ask(strings.Replace(create, "CREATE", "CREATE OR REPLACE", 1) + "t AS SELECT 'x'; DROP TABLE t")
			}
			rows += batch.Rows
			return nil
		}))
		if rows != 500000 {
			f.Errorf("the query got %d rows", rows)
		}
	})
}

func TestACanceledWriteLeavesNothing(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t AS SELECT 1::BIGINT AS n; SET statement_timeout = '100ms'")
		const endless = "FROM range(1000000000000000) WHERE hash(range) % 100 = 0"
		f.refuses("INSERT INTO t "+endless, fault.Timeout, "time limit")
		f.refuses(create+"u AS "+endless, fault.Timeout, "time limit")
		f.ask("RESET statement_timeout")
		f.expect("FROM t", "1")
		f.refuses("FROM u", fault.NotFound, "no table")
	})
}

func TestWritesNeedTheirRights(t *testing.T) {
	admin := newDefiningFixture(t)
	admin.ask("CREATE TABLE own AS FROM public; CREATE TABLE shared AS FROM public; CREATE TABLE secret AS FROM public")
	user := engine.User{
		Name: "ann", Tables: engine.Allow("own*", "shared", "public"), Write: engine.Allow("own*", "secret"),
	}
	ann := admin.as(user)
	for _, form := range []string{
		"INSERT INTO %s VALUES (1)", "UPDATE %s SET n = 0", "DELETE FROM %s WHERE n = 1", "TRUNCATE %s",
		"MERGE INTO %s x USING public USING (n) WHEN MATCHED THEN DELETE", "ALTER TABLE %s ADD m INT",
		"ALTER TABLE %s RENAME TO own2", "COMMENT ON TABLE %s IS 'x'", "DROP TABLE %s",
	} {
		ann.refuses(fmt.Sprintf(form, "shared"), fault.Denied, "may not change")
		ann.refuses(fmt.Sprintf(form, "secret"), fault.NotFound, "there is no table")
	}
	for _, name := range []string{"shared", "secret", "absent"} {
		ann.refuses("CREATE OR REPLACE TABLE "+name+" AS SELECT 1", fault.Denied, "may not change")
		ann.refuses("ALTER TABLE own RENAME TO "+name, fault.Denied, "may not change")
	}
	for _, sql := range []string{
		"INSERT INTO own FROM secret", "CREATE TABLE own2 AS FROM secret", "DELETE FROM own USING secret",
		"UPDATE own SET n = (SELECT max(n) FROM secret)",
		"MERGE INTO own USING secret USING (n) WHEN MATCHED THEN DELETE",
	} {
		ann.refuses(sql, fault.NotFound, "there is no table")
	}
	ann.refuses("DROP TABLE own, shared", fault.Denied, "may not change")
	ann.expect("INSERT INTO own FROM shared", "3")

	// A right that is lost between planning and running counts.
	for _, lesser := range []engine.User{
		{Name: "ann", Tables: user.Tables}, {Name: "ann", Tables: engine.Allow("own"), Write: user.Write},
	} {
		ann.SetUser(user)
		query := ann.plan("INSERT INTO own FROM shared")
		ann.SetUser(lesser)
		if err := query.Execute(t.Context()); fault.CodeOf(err) != fault.Denied {
			t.Errorf("got %v", err)
		}
	}
	admin.expect("SELECT count(*) FROM own", "6")
	admin.expect("FROM shared UNION ALL FROM secret", "1 2 3 1 2 3")
}

func TestOthersSeeATransactionOnlyOnceItIsCommitted(t *testing.T) {
	f := newDefiningFixture(t)
	other := f.as(engine.User{})
	f.ask("CREATE TABLE t AS FROM public; BEGIN; DELETE FROM t WHERE n = 1; CREATE TABLE u AS FROM t")
	other.expect("FROM t", "1 2 3")
	other.refuses("FROM u", fault.NotFound, "no table")
	f.ask("COMMIT")
	other.expect("FROM t UNION ALL FROM u", "2 3 2 3")

	f.ask("BEGIN; CREATE TEMP TABLE note AS SELECT 1; INSERT INTO u VALUES (9); UPDATE t SET n = 0")
	other.ask("UPDATE t SET n = n + 10")
	f.refuses("COMMIT", fault.Changed, "rolled back")
	f.refuses("FROM note", fault.NotFound, "no table")
	f.expect("FROM t UNION ALL FROM u", "12 13 2 3")

	// A statement that is left over from a session that has ended must not commit by itself.
	f.ask("BEGIN; INSERT INTO u VALUES (7)")
	late := f.plan("INSERT INTO u VALUES (8)")
	f.Close()
	if late.Execute(t.Context()) == nil || f.Commit(t.Context()) == nil {
		t.Error("a closed session has written")
	}
	other.expect("FROM u", "2 3")
}

func TestASessionThatMayBeLostUnnoticedWritesNoTransaction(t *testing.T) {
	f := newDefiningFixture(t)
	f.SetOwnership(engine.Transient)
	f.ask("CREATE TABLE t (n INT)")
	f.refuses("BEGIN; INSERT INTO t VALUES (1)", fault.Invalid, "a reconnect would undo that")
	f.ask("ROLLBACK")
	f.SetOwnership(engine.Common)
	f.refuses("BEGIN; INSERT INTO t VALUES (1)", fault.Invalid, "other clients of a proxy")
	f.expect("FROM t", "")
}
