package engine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"

	"chevron/catalog"
	"chevron/engine"
	"chevron/engine/enginetest"
	"chevron/fault"
)

// fixture is a session over the tables public and private, of the numbers 1 to 3, and the damaged table broken.
type fixture struct {
	*testing.T
	*engine.Session
	engine *engine.Engine
	dir    string
}

func newFixture(t *testing.T, user engine.User) fixture {
	t.Helper()
	return newFixtureWith(t, user, engine.Options{})
}

func newFixtureWith(t *testing.T, user engine.User, options engine.Options) fixture {
	t.Helper()
	f, dir := fixture{T: t}, t.TempDir()
	type row struct {
		N int64 `parquet:"n"`
	}
	for _, name := range []string{"public", "private"} {
		f.must(parquet.WriteFile(filepath.Join(dir, name+".parquet"), []row{{1}, {2}, {3}}))
	}
	f.must(os.WriteFile(filepath.Join(dir, "broken.parquet"), []byte("PAR1 and no more"), 0o600))
	var err error
	f.dir = dir
	f.engine, err = engine.Open(dir, options)
	f.must(err)
	f.Session = f.engine.NewSession(user)
	t.Cleanup(func() {
		f.Close()
		f.engine.Close()
	})
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// lastValues gives the values of the last column, separated by spaces.
var (
	lastValues = enginetest.Format{OnlyLastColumn: true, BetweenRows: " "}
	lastColumn = lastValues.Text
)

func (f fixture) client() enginetest.Client {
	return enginetest.Client{Test: f.T, Session: f.Session, Format: lastValues}
}

func (f fixture) try(sql string) (string, error) { return f.client().Try(sql) }

func (f fixture) ask(sql string) string {
	f.Helper()
	return f.client().Ask(sql)
}

func (f fixture) expect(sql, want string) {
	f.Helper()
	f.client().Expect(sql, want)
}

func (f fixture) refuses(sql string, code fault.Code, message string) {
	f.Helper()
	f.client().Refuses(sql, code, message)
}

func (f fixture) ingest(mode engine.IngestMode, field arrow.Field, rows string) error {
	schema := arrow.NewSchema([]arrow.Field{field}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	f.must(err)
	records, err := array.NewRecordReader(schema, []arrow.RecordBatch{record})
	f.must(err)
	_, err = f.Ingest(f.Context(), catalog.Name{Schema: "temp", Table: "t"}, mode, records)
	return err
}

func TestAllowList(t *testing.T) {
	f := newFixture(t, engine.User{Name: "bob", Tables: engine.Allow("PUB*")})
	f.expect("SELECT sum(n) FROM main.Public", "6")
	f.expect("SHOW TABLES", "public")
	f.expect("SELECT table_name FROM information_schema.columns", "public")
	f.refuses("FROM private", fault.NotFound, "there is no table \"private\"\n")
	f.refuses("FROM privat", fault.NotFound, "there is no table \"privat\"\n")
	f.refuses("FROM broken", fault.NotFound, "there is no table \"broken\"\n")
	f.refuses("FROM publik", fault.NotFound, `did you mean "public"?`)
	newFixture(t, engine.User{Tables: engine.Allow()}).expect("SHOW TABLES", "")
}

func TestADamagedTableSpoilsNoListing(t *testing.T) {
	f := newFixture(t, engine.User{})
	f.expect("SELECT table_name FROM information_schema.tables", "broken private public")
	f.expect("SELECT table_name FROM duckdb_columns()", "private public")
	f.refuses("FROM broken", fault.Corrupt, "broken.parquet")
}

func TestEverySystemViewRuns(t *testing.T) {
	f := newFixture(t, engine.User{Tables: engine.Allow("p*")})
	f.ask("CREATE TEMP VIEW v AS SELECT 1; CREATE TEMP TABLE tables AS SELECT 2")
	source, err := os.ReadFile("system.sql")
	f.must(err)
	for _, match := range regexp.MustCompile(`CREATE VIEW (\S+)`).FindAllStringSubmatch(string(source), -1) {
		f.ask("FROM " + match[1])
	}
	f.expect("SELECT table_catalog || '.' || table_name || ':' || table_type "+
		"FROM information_schema.tables WHERE table_type <> 'BASE TABLE'",
		"temp.tables:LOCAL TEMPORARY temp.v:VIEW")
}

func TestTemporaryObjects(t *testing.T) {
	f := newFixture(t, engine.User{})
	f.expect("CREATE TEMP TABLE public AS SELECT n * 10 AS n FROM public", "3")
	f.expect("CREATE TEMP VIEW v AS SELECT max(n) FROM public; FROM v", "30")
	f.expect("SELECT max(n) FROM main.public", "3")
	f.expect("CREATE OR REPLACE TEMP TABLE Public AS SELECT n + 1 AS n FROM public; FROM v", "31")
	f.expect("CREATE TEMP TABLE IF NOT EXISTS public AS SELECT 0 AS n; FROM v", "31")
	f.refuses("CREATE TEMP TABLE v AS SELECT 1", fault.AlreadyExists, "view")
	f.refuses("DROP TABLE v", fault.Invalid, "use DROP VIEW")
	f.refuses("DROP TABLE main.public", fault.Denied, "read-only")
	f.expect("BEGIN; DROP TABLE public; FROM v", "3")
	f.expect("ROLLBACK; DROP TABLE IF EXISTS absent; FROM v", "31")
}

func TestPrepareHasNoEffect(t *testing.T) {
	f := newFixture(t, engine.User{})
	for _, sql := range []string{"CREATE TEMP TABLE t AS SELECT 1", "CREATE TEMP TABLE t AS SELECT 1; FROM t"} {
		statement, err := f.Prepare(t.Context(), sql)
		f.must(err)
		if statement.Columns != nil {
			t.Errorf("%s has columns", sql)
		}
		f.refuses("FROM t", fault.NotFound, "no table")
	}
}

func TestADroppedTableLastsUntilItsReaderEnds(t *testing.T) {
	f := newFixture(t, engine.User{})
	before := f.engine.Budget().Used()
	query, err := f.Plan(t.Context(), "CREATE TEMP TABLE t AS FROM range(300000); FROM t")
	f.must(err)
	next := int64(0)
	f.must(query.Run(t.Context(), func(record arrow.RecordBatch) error {
		_, err := f.try("DROP TABLE IF EXISTS t")
		for _, n := range record.Column(0).(*array.Int64).Values() {
			if n != next {
				return fmt.Errorf("row %d is %d", next, n)
			}
			next++
		}
		return err
	}))
	if used := f.engine.Budget().Used(); next != 300000 || used != before {
		t.Errorf("read %d rows, and %d bytes are still reserved", next, used-before)
	}
	if _, err := lastColumn(t.Context(), query); fault.CodeOf(err) != fault.Changed {
		t.Errorf("running it again: %v", err)
	}
}

func TestAppendsAreCastAndAtomic(t *testing.T) {
	f := newFixture(t, engine.User{})
	text := arrow.Field{Name: "N", Type: arrow.BinaryTypes.String}
	narrow := arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int8}
	f.must(f.ingest(engine.IngestCreateOrAppend, narrow, `[{"n": 1}, {"n": 2}]`))
	for _, rows := range []string{`[]`, `[{"N": "3"}]`, `[{"N": null}, {"N": "5"}]`} {
		f.must(f.ingest(engine.IngestAppend, text, rows))
	}
	if err := f.ingest(engine.IngestAppend, text, `[{"N": "6"}, {"N": "six"}]`); fault.CodeOf(err) != fault.Data {
		t.Errorf("appending a word: %v", err)
	}
	for _, size := range []int{1, 2, 3, 2048} {
		f.expect(fmt.Sprintf("SET batch_size = %d; FROM t", size), "1 2 3 NULL 5")
	}
	f.Close()
	if f.engine.Budget().Used() != 0 {
		t.Errorf("%d bytes outlive the session", f.engine.Budget().Used())
	}
}

func TestSettings(t *testing.T) {
	f := newFixture(t, engine.User{})
	f.expect("SET timezone = 'asia/tokyo'; SELECT current_setting('TimeZone')", "Asia/Tokyo")
	f.refuses("SET TimeZone = 'Mars'", fault.Invalid, "Mars")
	f.expect("SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00')", "9")
	f.expect("RESET TimeZone; SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00')", "0")
	f.refuses("SET batch_size = 0", fault.Invalid, "from 1 to")
	f.refuses("SET bach_size = 1", fault.NotFound, `did you mean "batch_size"?`)
	f.refuses("SET memory_limit = '1TB'", fault.Denied, "whole server")
	f.refuses("USE absent", fault.NotFound, "no schema")
	f.expect("SET disabled_rules = 'all'; SELECT bool_and(enabled = required) FROM system.rules", "true")
}

func TestErrorsShowTheirPlace(t *testing.T) {
	f := newFixture(t, engine.User{})
	f.refuses("SELECT 1;\r\nSELECT '世',\tabsent\r\n", fault.NotFound,
		"LINE 2: SELECT '世', absent\n                     ^")
	f.refuses("SELECT '"+strings.Repeat("é", 200)+"', absent", fault.NotFound,
		"LINE 1: ..."+strings.Repeat("é", 29)+"', absent\n")
}

func TestExplain(t *testing.T) {
	f := newFixture(t, engine.User{})
	const query = " SELECT a.n FROM public a JOIN private b ON a.n = b.n WHERE b.n > 1 AND a.n::VARCHAR <> '<script>'"
	type node struct {
		Kind, Table string
		Actual      int `json:"actual_rows"`
		Read        int `json:"rows_read"`
		Children    []node
	}
	var join node
	f.must(json.Unmarshal([]byte(f.ask("EXPLAIN (ANALYZE, FORMAT json)"+query)), &join))
	for join.Kind != "join" {
		join = join.Children[0]
	}
	build := join.Children[1]
	if join.Actual != 2 || build.Kind != "scan" || build.Table == "" || build.Actual != 2 || build.Read != 3 {
		t.Errorf("the join is %+v", join)
	}
	for options, pattern := range map[string]string{
		"":                       `^Estimate  Operator\n(.*\n)*.*join.*\n +\d+  │└scan .*\n +\d+  scan `,
		"ANALYZE":                `^Estimate  Actual +Time  Operator\n(.*\n)* +\d+ +2 +\d+\.\d ms  inner join`,
		"(RULES)":                `^As written\n(?s:.*)After push_filters (?s:.*)\n\* +scan private \S+ where`,
		"(ANALYZE, FORMAT html)": `^<!DOCTYPE html>(?s:.*)&lt;script&gt;`,
	} {
		if got := f.ask("EXPLAIN " + options + query); !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("EXPLAIN %s does not match %s:\n%s", options, pattern, got)
		}
	}
}

func TestMacrosAndVariablesBelongToTheSession(t *testing.T) {
	s := newShop(t)
	s.expect("SET VARIABLE gone = 1; BEGIN; RESET VARIABLE gone; SET VARIABLE kept = 2; "+
		"CREATE TEMP MACRO undone() AS 3; ROLLBACK; "+
		"SELECT [getvariable('gone'), getvariable('kept')]", "[NULL, 2]")
	s.value("CREATE TEMP MACRO undone() AS 4")
	s.expect("SELECT list(name) FROM (SHOW TABLES)", "[customers, orders]")
	for _, sql := range []string{"SELECT undone() FROM orders", "FROM orders WHERE id > getvariable('kept')"} {
		statement, err := s.session.Prepare(t.Context(), sql)
		if err != nil {
			t.Fatal(err)
		}
		if split, err := statement.Split(t.Context(), engine.SplitOptions{Most: 2}); split != nil || err != nil {
			t.Errorf("%s is given to other servers: %v", sql, err)
		}
	}
	s.session.Close()
	s.engine.Close()
	if s.engine.Budget().Used() != 0 {
		t.Errorf("%d bytes are still held", s.engine.Budget().Used())
	}
}
