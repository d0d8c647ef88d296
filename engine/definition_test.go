package engine_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"chevron/engine"
	"chevron/fault"
	"chevron/lakehouse"
	"chevron/objectstore"
	"chevron/objectstore/storetest"
	"chevron/rules"
)

// reopened returns a session of another engine over the fixture's folder, or over the roots of a config.
func (f fixture) reopened(config lakehouse.Config, moreRules ...rules.Rule) fixture {
	f.Helper()
	if config.Roots == nil {
		config.Roots = []lakehouse.Root{{Location: f.dir}}
	}
	options := engine.Options{Logger: slog.New(slog.DiscardHandler), StatsDir: f.TempDir()}
	if moreRules != nil {
		options.Rules = append(rules.Default(), moreRules...)
	}
	opened, err := engine.OpenLake(f.Context(), config, options)
	f.must(err)
	f.Cleanup(opened.Close)
	f.engine = opened
	return f.as(engine.User{})
}

// newDefiningFixture is [newFixture] over a writable lake.
func newDefiningFixture(t *testing.T) fixture {
	t.Helper()
	return newFixture(t, engine.User{}).reopened(lakehouse.Config{Writable: true})
}

// putFile saves a file in the lake, as a person would.
func (f fixture) putFile(path, content string) {
	f.Helper()
	path = filepath.Join(f.dir, path)
	f.must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.must(os.WriteFile(path, []byte(content), 0o600))
}

func (f fixture) expectFile(path, want string) {
	f.Helper()
	content, err := os.ReadFile(filepath.Join(f.dir, path))
	f.must(err)
	if string(content) != want {
		f.Errorf("%s holds %q, want %q", path, content, want)
	}
}

func TestASavedViewIsAFileThatEveryServerHas(t *testing.T) {
	f := newDefiningFixture(t)
	reader := f.reopened(lakehouse.Config{})
	f.ask("CREATE VIEW big AS\n  SELECT n -- as written\n  FROM public WHERE n > 1;")
	f.expectFile("_views/big.sql", "SELECT n -- as written\n  FROM public WHERE n > 1\n")
	reader.expect("FROM BIG", "2 3")
	reader.expect("SELECT main.big.n FROM chevron.main.big", "2 3")
	reader.refuses("CREATE VIEW other AS SELECT 1", fault.Denied, "--writable")
	reader.refuses("DROP VIEW big", fault.Denied, "--writable")

	f.refuses("CREATE VIEW Big AS SELECT 1", fault.AlreadyExists, `a view named "big"`)
	f.ask("CREATE VIEW IF NOT EXISTS big AS SELECT 1")
	reader.expect("FROM big", "2 3")
	f.ask("CREATE OR REPLACE VIEW BIG AS SELECT 7")
	f.expectFile("_views/big.sql", "SELECT 7\n")
	f.ask("COMMENT ON VIEW big IS 'Two\nlines'")
	f.expectFile("_views/big.sql", `-- chevron: {"comment":"Two\nlines"}`+"\nSELECT 7\n")
	f.ask("ALTER VIEW big RENAME TO seven")
	reader.expect("SELECT comment FROM duckdb_views() WHERE view_name = 'seven'", "Two\nlines")
	reader.refuses("FROM big", fault.NotFound, `no table "big"`)
	f.refuses("DROP VIEW seven, big", fault.NotFound, `no view "big"`)
	reader.expect("FROM seven", "7")
	f.ask("DROP VIEW IF EXISTS seven, big, seven")
	reader.refuses("FROM seven", fault.NotFound, "seven")
}

func TestTheFormsOfCreateViewKeepTheirMeaning(t *testing.T) {
	f := newDefiningFixture(t)
	for _, c := range [][3]string{
		{`VIEW v("order", "a b") AS SELECT n, -n FROM public ORDER BY n DESC -- last`, `SELECT "order" || "a b" FROM v`,
			"3-3 2-2 1-1"},
		{"RECURSIVE VIEW v(i) AS SELECT 1 UNION ALL SELECT i + 1 FROM v WHERE i < 3", "FROM v", "1 2 3"},
		{"VIEW v AS (SELECT 1) UNION ALL (SELECT 2)", "FROM v", "1 2"},
		{"VIEW v AS WITH public AS (SELECT 9) FROM public", "FROM v", "9"},
		{"VIEW v AS SELECT 'a;\r\nb'", "FROM v", "a;\r\nb"},
		{"VIEW v AS SELECT '\n-- chevron: {\"rights\": []}\n' AS s, n FROM public", "FROM v", "1 2 3"},
		{`VIEW "as" AS VALUES (4)`, `FROM "as"`, "4"},
		{`VIEW "Größe 1.sql" AS VALUES (5)`, `FROM "größe 1.sql"`, "5"},
	} {
		f.ask("CREATE OR REPLACE " + c[0])
		f.expect(c[1], c[2])
	}
	for _, name := range []string{"../public", "a/b", ".hidden", `a\b`, "v ", strings.Repeat("v", 300)} {
		f.refuses(`CREATE VIEW "`+name+`" AS SELECT 1`, fault.Invalid, "also that of a file")
		f.refuses(`CREATE SCHEMA "`+name+`"`, fault.Invalid, "also that of a file")
	}
	f.refuses("CREATE OR REPLACE VIEW public AS SELECT 1", fault.AlreadyExists, `a table named "public"`)
	f.refuses("CREATE VIEW broken AS SELECT 1", fault.AlreadyExists, `a table named "broken"`)
	f.refuses("ALTER VIEW v RENAME TO public", fault.AlreadyExists, `a table named "public"`)
	f.refuses("DROP VIEW public", fault.Invalid, "is a table")
	f.refuses("CREATE VIEW w AS SELECT m FROM public", fault.NotFound, `no column "m"`)
	f.refuses("CREATE VIEW nowhere.w AS SELECT 1", fault.NotFound, `no schema "nowhere"`)
	f.refuses("CREATE VIEW system.w AS SELECT 1", fault.Invalid, "server's own")
	f.refuses("CREATE VIEW w AS SELECT getvariable('x')", fault.Invalid, "cannot read a variable")
	f.refuses("FROM v AT (VERSION => 1)", fault.Invalid, "no history")
	f.ask("CREATE TEMP TABLE scratch AS SELECT 1")
	f.refuses("CREATE VIEW w AS FROM scratch", fault.NotFound, "is temporary")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	f := newFixture(t, engine.User{})
	const query = "SELECT 'é\n' || n\nFROM public WHERE n = 2\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(query)
	f.must(err)
	for _, content := range []string{
		query, "\ufeff" + query, strings.ReplaceAll(query, "\n", "\r\n"), wide, query + ";;\n\n",
		"\ufeff-- Ann's view; keep\r\n/* ; */\r\n" + strings.ReplaceAll(query, "\n", "\r\n") + "; -- end",
		"CREATE OR REPLACE VIEW other(x) AS " + query + ";",
	} {
		f.putFile("_views/v.sql", content)
		f.expect("FROM v", "é\n2")
	}
	f.putFile("_views/Upper.SQL", "SELECT twice(4)")
	f.putFile("_views/.v.sql.swp", "\x00")
	f.putFile("_views/README.md", "notes")
	f.putFile("_macros/twice.sql", "\ufeff-- doubles\r\ncreate or replace function double(x) as\r\n2 * x;\r\n")
	f.expect("FROM upper", "8")
	f.expect("SHOW TABLES", "Upper broken private public v")
}

func TestABrokenDefinitionFailsOnlyItsOwnQueries(t *testing.T) {
	f := newDefiningFixture(t)
	f.ask("CREATE VIEW good AS FROM public")
	for content, message := range map[string]string{
		"SELECT 1\nFROM WHERE":             "line 2 of its file",
		"":                                 "one statement, and has 0",
		"SELECT 1; DROP VIEW good":         "one statement, and has 2",
		"DROP VIEW good":                   "must hold a query",
		"SELECT ?":                         "parameters",
		"FROM gone":                        `no table "gone"`,
		"FROM bad":                         "bad uses bad",
		"SELECT '\xe9'":                    "save it as UTF-8",
		"-- chevron: {\"x\": 1}\nSELECT 1": "cannot be read",
		strings.Repeat(" ", 2<<20):         "over the limit",
	} {
		f.putFile("_views/bad.sql", content)
		if _, err := f.try("FROM bad"); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%.40q gives %v, want %q", content, err, message)
		}
		f.putFile("_macros/bad.sql", content)
		if _, err := f.try("SELECT bad()"); err == nil || !strings.Contains(err.Error(), `in the macro "bad"`) {
			t.Errorf("%.40q as a macro gives %v", content, err)
		}
		f.expect("SELECT view_name || column_count FROM duckdb_views() ORDER BY 1", "bad0 good1")
		f.expect("SELECT name FROM (SHOW ALL TABLES) WHERE column_names IS NULL", "bad broken")
		f.expect("SELECT macro_name FROM system.macros", "bad")
		f.ask("DROP VIEW bad; DROP MACRO bad")
	}
}

func TestCyclesAreRefused(t *testing.T) {
	f := newDefiningFixture(t)
	f.ask("CREATE VIEW a AS SELECT 1 AS n; CREATE VIEW b AS FROM a; CREATE MACRO rows_of_b() AS TABLE FROM b")
	f.refuses("CREATE OR REPLACE VIEW a AS FROM b", fault.Invalid, "a uses b uses a")
	f.refuses("CREATE OR REPLACE VIEW a AS FROM rows_of_b()", fault.Invalid, "a uses rows_of_b uses b uses a")
	f.refuses("CREATE VIEW c AS FROM c", fault.Invalid, "c uses c")
	f.ask("CREATE MACRO f(x) AS x + 1; CREATE MACRO g(x) AS f(f(x))")
	f.refuses("CREATE OR REPLACE MACRO f(x) AS x.field + g(x)", fault.Invalid, "f uses g uses f")
	f.expect("SELECT g(g(n)) FROM b", "5")
	// A view that lists the views describes itself too.
	f.ask("CREATE VIEW listing AS FROM information_schema.columns; CREATE VIEW shown AS FROM (SHOW ALL TABLES)")
	f.expect("SELECT count(*) FROM listing WHERE table_name = 'shown'", "6")
	f.expect("SELECT count(*) FROM shown WHERE name = 'listing'", "1")
}

func TestSavedMacros(t *testing.T) {
	f := newDefiningFixture(t)
	reader := f.reopened(lakehouse.Config{})
	f.ask("CREATE OR REPLACE FUNCTION scaled(x, factor := 2) AS x * factor")
	f.expectFile("_macros/scaled.sql", "CREATE MACRO scaled(x, factor := 2) AS x * factor\n")
	f.ask("CREATE MACRO over(k) AS TABLE WITH t AS (FROM public) SELECT scaled(n) FROM t WHERE n > k")
	reader.expect("SELECT n.scaled(factor := 10) FROM public", "10 20 30")
	reader.expect("WITH public AS (SELECT 9 AS n) FROM over(1)", "4 6")
	reader.ask("CREATE TEMP TABLE public AS SELECT 0 AS n; CREATE TEMP MACRO scaled(x) AS -1")
	reader.expect("FROM over((SELECT max(n) FROM public) - scaled(0))", "4 6")
	reader.expect("SELECT scaled(1) + main.scaled(5)", "9")

	f.refuses("CREATE MACRO lower(x) AS x", fault.Invalid, "built-in function")
	f.refuses("CREATE MACRO duckdb_views() AS TABLE SELECT 1", fault.Invalid, "built-in function")
	f.refuses("CREATE MACRO m(x) AS (SELECT x FROM gone)", fault.NotFound, `no table "gone"`)
	f.refuses("CREATE MACRO m(x) AS lowr(x)", fault.NotFound, "lowr")
	f.putFile("_macros/upper.sql", "CREATE MACRO upper(x) AS 'taken over'")
	f.expect("SELECT upper('a')", "A")

	f.ask("COMMENT ON MACRO scaled IS 'Times a factor'; ALTER MACRO scaled RENAME TO times")
	f.expectFile("_macros/times.sql",
		`-- chevron: {"comment":"Times a factor"}`+"\nCREATE MACRO times(x, factor := 2) AS x * factor\n")
	f.expect("SELECT comment FROM duckdb_functions() WHERE function_name = 'times'", "Times a factor")
	f.refuses("FROM over(1)", fault.NotFound, `in the macro "over"`)
	f.ask("DROP MACRO TABLE over; DROP FUNCTION times")
	f.refuses("SELECT times(1)", fault.NotFound, "times")
}

func TestTemporaryViewsAreRenamedAndCommented(t *testing.T) {
	f := newFixture(t, engine.User{})
	f.ask("CREATE TEMP VIEW v AS FROM public; COMMENT ON VIEW v IS 'mine'; ALTER VIEW v RENAME TO w")
	f.expect("SELECT view_name || comment || \"temporary\" FROM duckdb_views()", "wminetrue")
	f.expect("FROM w", "1 2 3")
}

func TestSchemas(t *testing.T) {
	f := newDefiningFixture(t)
	reader := f.reopened(lakehouse.Config{})
	f.ask("CREATE SCHEMA Sales; CREATE SCHEMA IF NOT EXISTS sales; COMMENT ON SCHEMA sales IS 'Money'")
	f.refuses("CREATE SCHEMA SALES", fault.AlreadyExists, "exists")
	f.refuses("CREATE SCHEMA temp", fault.Invalid, "server's own")
	f.refuses("DROP SCHEMA main", fault.Invalid, "default schema")
	reader.expect("SELECT schema_name FROM (SHOW SCHEMAS)", "Sales main system")
	reader.expect("SHOW TABLES FROM sales", "")

	f.ask("CREATE MACRO one() AS 1; CREATE MACRO sales.two() AS one() + 1")
	f.ask("CREATE VIEW sales.v AS SELECT n * two() FROM public; CREATE MACRO sales.all_of() AS TABLE FROM v")
	f.expectFile("_schemas/Sales/_views/v.sql",
		`-- chevron: {"tables":{"public":"main"}}`+"\nSELECT n * two() FROM public\n")
	reader.ask("USE sales")
	reader.expect("SELECT one() + two() + sales.two() + chevron.sales.two()", "7")
	// A table that comes later does not change what the view means.
	f.writeNumbers("_schemas/Sales/public", 1, 50)
	reader.expect("SELECT n FROM public", "50")
	reader.expect("SHOW TABLES", "public v")
	f.expect("FROM sales.all_of()", "2 4 6")

	f.refuses("DROP SCHEMA sales", fault.Invalid, "CASCADE")
	f.refuses("DROP SCHEMA sales CASCADE", fault.Denied, "read-only table")
	f.must(os.Remove(filepath.Join(f.dir, "_schemas/Sales/public.parquet")))
	f.ask("ALTER SCHEMA sales RENAME TO money")
	f.expect("SELECT schema_name || comment FROM duckdb_schemas() WHERE NOT internal", "moneyMoney")
	f.expect("FROM money.all_of()", "2 4 6")
	f.ask("DROP SCHEMA money CASCADE; DROP SCHEMA IF EXISTS money")
	f.refuses("FROM money.v", fault.NotFound, "money.v")
	if left, _ := os.ReadDir(filepath.Join(f.dir, "_schemas")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}

	f.putFile("_schemas/by_hand/_views/v.sql", "FROM main.public")
	reader.expect("FROM by_hand.v", "1 2 3")
}

func TestDefinitionsBesideSeveralFolders(t *testing.T) {
	f := newFixture(t, engine.User{})
	roots := []lakehouse.Root{{Schema: "first", Location: f.dir}, {Schema: "second", Location: t.TempDir()}}
	f = f.reopened(lakehouse.Config{Roots: roots, Writable: true})
	f.ask("CREATE VIEW v AS FROM public; CREATE VIEW second.w AS FROM v")
	f.expect("SELECT table_schema || '.' || table_name FROM information_schema.views", "first.v second.w")
	f.as(engine.User{Tables: engine.Allow("v", "second.w")}).expect("SELECT count(*) FROM main.v, first.v, second.w",
		"27")
	f.refuses("BEGIN; DROP SCHEMA second CASCADE", fault.Denied, "configuration")
	f.expect("FROM second.w", "1 2 3")
}

func TestDefinitionsInABucket(t *testing.T) {
	bucket := &storetest.Memory{Remote: true}
	bucket.Put("b/lake/_views/Answer.sql", []byte("SELECT s.half(84)"))
	bucket.Put("b/lake/_schemas/s/_macros/half.sql", []byte("CREATE MACRO half(x) AS x // 2"))
	config := lakehouse.Config{
		Roots: []lakehouse.Root{{Location: "mem://b/lake"}}, Schemes: []objectstore.Scheme{bucket.Scheme()},
	}
	reader := fixture{T: t}.reopened(config)
	reader.expect("FROM answer", "42")
	config.Writable = true
	writer := reader.reopened(config)
	writer.ask("CREATE SCHEMA empty; CREATE OR REPLACE MACRO s.half(x) AS x // 4")
	reader.expect("FROM answer", "21")
	writer.ask("DROP SCHEMA s CASCADE")
	reader.expect("SELECT schema_name FROM (SHOW SCHEMAS)", "empty main system")
}

func TestDefinitionsWaitForCommit(t *testing.T) {
	f := newDefiningFixture(t)
	other := f.as(engine.User{})
	const everything = "SELECT schema_name FROM (SHOW SCHEMAS) " +
		"UNION ALL SELECT view_name FROM duckdb_views() ORDER BY 1"
	const changes = "BEGIN; CREATE SCHEMA s; CREATE VIEW s.v AS FROM public; DROP VIEW old; CREATE VIEW w AS FROM s.v"
	f.ask("CREATE VIEW old AS SELECT 1")
	f.ask(changes)
	f.expect(everything, "main s system v w")
	other.expect(everything, "main old system")
	f.ask("ROLLBACK")
	f.expect(everything, "main old system")

	f.ask(changes)
	other.ask("CREATE OR REPLACE VIEW old AS SELECT 2")
	f.refuses("COMMIT", fault.Changed, "somebody else")
	f.expect(everything, "main old system")
	f.expect("FROM old", "2")
	f.ask(changes + "; COMMIT")
	other.expect(everything, "main s system v w")
}

func TestOneOfSeveralCreatorsWins(t *testing.T) {
	f := newDefiningFixture(t)
	second := f.reopened(lakehouse.Config{Writable: true})
	var creators sync.WaitGroup
	errs := make([]error, 8)
	for i := range errs {
		session := []fixture{f, second}[i%2].as(engine.User{})
		creators.Go(func() { _, errs[i] = session.try(fmt.Sprint("CREATE VIEW v AS SELECT ", i)) })
	}
	creators.Wait()
	var winners []string
	for i, err := range errs {
		if code := fault.CodeOf(err); err == nil {
			winners = append(winners, fmt.Sprint(i))
		} else if code != fault.AlreadyExists {
			t.Error(err)
		}
	}
	f.expect("FROM v", strings.Join(winners, " and "))
}

func TestCreatorsWhoAgreeAllSucceed(t *testing.T) {
	f := newDefiningFixture(t)
	var creators sync.WaitGroup
	for i := range 6 {
		session := f.as(engine.User{})
		creators.Go(func() {
			_, err := session.try(fmt.Sprint("CREATE SCHEMA IF NOT EXISTS s; ",
				"CREATE OR REPLACE VIEW s.v AS SELECT ", i, " >= 0"))
			if err != nil {
				t.Error(err)
			}
		})
	}
	creators.Wait()
	f.expect("FROM s.v", "true")
}

func TestKeptPlansAndPreparedStatementsFollowDefinitions(t *testing.T) {
	f := newDefiningFixture(t)
	f.ask("CREATE MACRO m(x) AS x; CREATE VIEW inside AS SELECT m(n) AS n FROM public; CREATE VIEW v AS FROM inside")
	const sql = "SELECT sum(n) FROM v"
	prepared, err := f.Prepare(t.Context(), sql)
	f.must(err)
	before := "6"
	for _, change := range []struct {
		make   func()
		answer string
	}{
		{func() { f.ask("CREATE OR REPLACE MACRO m(x) AS 2 * x") }, "12"},
		{func() { f.putFile("_macros/m.sql", "CREATE MACRO m(x) AS 3 * x\n") }, "18"},
		{func() { f.putFile("_views/inside.sql", "SELECT 5 AS n") }, "5"},
		{func() { f.writeNumbers("inside", 1, 70) }, "70"},
	} {
		f.keepPlan(sql, before)
		change.make()
		query, err := prepared.Plan(t.Context())
		f.must(err)
		if answer, err := lastColumn(t.Context(), query); answer != change.answer {
			t.Errorf("got %s, %v; want %s", answer, err, change.answer)
		}
		before = change.answer
	}
}

func TestViewsAreListedAndDescribed(t *testing.T) {
	f := newDefiningFixture(t)
	f.ask("CREATE VIEW v AS SELECT n, 'x' AS s FROM public; COMMENT ON VIEW v IS 'note'")
	f.expect("SELECT table_type || TABLE_COMMENT FROM information_schema.tables WHERE table_name = 'v'", "VIEWnote")
	f.expect("SELECT data_type FROM information_schema.columns WHERE table_name = 'v'", "BIGINT VARCHAR")
	f.ask("COMMENT ON COLUMN v.S IS 'a letter'; COMMENT ON COLUMN main.v.n IS 'gone'; COMMENT ON COLUMN v.n IS NULL")
	f.refuses("COMMENT ON COLUMN v.m IS 'x'", fault.NotFound, `no column "m"`)
	f.expect("SELECT comment FROM duckdb_columns() WHERE table_name = 'v'", "NULL a letter")
	f.expect("SELECT view_definition FROM information_schema.views", "CREATE VIEW v AS SELECT n, 'x' AS s FROM public")
	f.expect("SELECT \"temporary\" FROM duckdb_views()", "false")
	f.expect("SELECT column_name FROM (DESCRIBE v)", "n s")
	f.expect("SELECT column_names FROM (SHOW ALL TABLES) WHERE name = 'v'", "[n, s]")
	f.expect("SELECT count(*) FROM duckdb_tables() WHERE table_name = 'v'", "0")
	unmatched, err := f.engine.UnmatchedPatterns(t.Context(), []engine.User{{Tables: engine.Allow("v")}})
	if len(unmatched) > 0 || err != nil {
		t.Errorf("got %v, %v", unmatched, err)
	}
}

func TestTablesInASchema(t *testing.T) {
	f := newDefiningFixture(t)
	reader := f.reopened(lakehouse.Config{})
	f.ask("BEGIN; CREATE SCHEMA s; CREATE TABLE s.t AS FROM public; CREATE VIEW s.v AS SELECT sum(n) FROM t")
	f.expect("FROM s.v", "6")
	reader.expect("SELECT schema_name FROM (SHOW SCHEMAS)", "main system")
	f.ask("COMMIT; INSERT INTO s.t VALUES (4); COMMENT ON TABLE s.t IS 'four'; ANALYZE s.t")
	reader.expect("FROM s.v", "10")
	reader.expect("SELECT comment FROM duckdb_tables() WHERE schema_name = 's'", "four")
	f.refuses("CREATE TABLE s.v AS SELECT 1", fault.AlreadyExists, "a view named")
	f.refuses("ALTER TABLE s.t RENAME TO v", fault.AlreadyExists, "a view named")
	f.refuses("INSERT INTO s.v VALUES (1)", fault.Invalid, "it is a view")

	f.ask("ALTER SCHEMA s RENAME TO r; INSERT INTO r.t VALUES (5)")
	reader.expect("FROM r.v", "15")
	reader.expect("SELECT schema_name FROM (SHOW SCHEMAS)", "main r system")
	f.ask("BEGIN; DROP SCHEMA r CASCADE; ROLLBACK")
	reader.expect("FROM r.v", "15")
	f.ask("DROP SCHEMA r CASCADE")
	reader.expect("SELECT schema_name FROM (SHOW SCHEMAS)", "main system")
	f.ask("CREATE SCHEMA r; CREATE TABLE r.t AS SELECT 'new'")
	reader.expect("FROM r.t", "new")

	f.putFile("_schemas/landed/people.csv", "name\nann\n")
	reader.expect("FROM landed.people", "ann")
}

// Whoever could write a definition's file could give it any rights.
func TestNoPathLeadsToADefinition(t *testing.T) {
	f := newDefiningFixture(t)
	f.ask("CREATE VIEW v AS SELECT 1; CREATE SCHEMA s")
	for _, sql := range []string{
		"COPY (SELECT 'FROM private') TO '_views/w.sql' (FORMAT csv, HEADER false)",
		"COPY (SELECT 'FROM private') TO 'x/../_views/w.sql' (FORMAT csv, HEADER false)",
		"COPY (SELECT 'FROM private') TO '_schemas/s/_views/w.sql' (FORMAT csv, HEADER false)",
		`CREATE TABLE _views AS SELECT 1`, `CREATE TABLE s._macros AS SELECT 1`,
		"FROM read_csv('_views/v.sql')", "FROM read_csv('_views/*')",
	} {
		if answer, err := f.try(sql); err == nil {
			t.Errorf("%s gives %s", sql, answer)
		}
	}
}

func TestACommitHidesNoViewBehindATable(t *testing.T) {
	const table, view = "CREATE TABLE x AS SELECT 'table'", "CREATE VIEW X AS SELECT 'view'"
	for _, test := range []struct{ waiting, overtaking, want string }{
		{table, view, "view"},
		{"CREATE TABLE y AS SELECT 'table'; ALTER TABLE y RENAME TO x", view, "view"},
		{view, table, "table"},
		{view, "COPY (SELECT 'file' AS a) TO 'x.csv'", "file"},
	} {
		f := newDefiningFixture(t)
		f.ask("BEGIN; " + test.waiting)
		f.as(engine.User{}).ask(test.overtaking)
		f.refuses("COMMIT", fault.AlreadyExists, "in the meantime")
		f.expect("FROM x", test.want)
	}
}
