package engine_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"chevron/engine"
	"chevron/fault"
	"chevron/lakehouse"
)

const (
	createTotals = "CREATE MATERIALIZED VIEW totals AS SELECT shop, kind, sum(price) AS total FROM sales GROUP BY ALL"
	askTotals    = "SELECT sum(price) FROM sales GROUP BY shop ORDER BY shop"
	failsOnSales = "SELECT sum(CASE WHEN id < 1000 THEN id ELSE ('x' || id)::INT END) FROM sales"
	salesPerFile = 1000
)

// newSalesFixture has the Iceberg table sales, with so many files of 21 groups each.
func newSalesFixture(t *testing.T, files int) fixture {
	t.Helper()
	f := newDefiningFixture(t)
	f.ask("CREATE TABLE sales (id BIGINT, shop BIGINT, kind BIGINT, price BIGINT)")
	for file := range files {
		f.addSales(file)
	}
	return f
}

func (f fixture) addSales(file int) {
	f.Helper()
	f.ask(fmt.Sprintf("INSERT INTO sales SELECT range, range %% 3, range %% 7, range %% 101 FROM range(%d, %d)",
		file*salesPerFile, (file+1)*salesPerFile))
}

func (f fixture) withoutViews() fixture {
	f.Helper()
	plain := f.as(engine.User{})
	plain.ask("SET disabled_rules = 'use_materialized_views'")
	return plain
}

// expectScans checks the answer to a query against that with the rule off, and which tables it scans.
func (f fixture) expectScans(sql, tables string) {
	f.Helper()
	f.expect(sql, f.withoutViews().ask(sql))
	if got := f.analyze(sql).scanned(); got != tables {
		f.Errorf("%s scans %q, want %q", sql, got, tables)
	}
}

func (f fixture) expectListed(columns, want string) {
	f.Helper()
	f.expect("SELECT concat_ws(' ', "+columns+") FROM system.materialized_views", want)
}

func (f fixture) storedFiles(pattern string) []string {
	files, err := filepath.Glob(filepath.Join(f.dir, "_chevron/materialized.v1", pattern))
	f.must(err)
	return files
}

func (f fixture) eventually(sql, want string) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); f.ask(sql) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("%s: got %q, want %q", sql, f.ask(sql), want)
		}
	}
}

func TestAMaterializedViewFollowsItsTable(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 4)
	replica := f.reopened(lakehouse.Config{})
	replica.expectScans(askTotals, "sales")
	f.ask(createTotals)
	const status = "state, stored_rows, segments, files_behind, rows_behind, fraction_behind"
	f.expectListed(status, "current 84 4 0 0 0.0")
	f.expectScans(askTotals, "totals")
	f.expectScans("SELECT total FROM totals ORDER BY shop, kind", "totals")
	replica.expectScans(askTotals, "totals")
	replica.expectListed("incremental, uses, last_use > last_refresh", "true 2 true")

	f.addSales(4)
	f.expectListed(status, "behind 84 4 1 1000 0.2")
	replica.expectScans(askTotals, "sales totals")
	f.expect("REFRESH MATERIALIZED VIEW totals", "21")
	f.expect("REFRESH MATERIALIZED VIEW main.totals", "0")
	replica.expectScans(askTotals, "totals")

	f.ask("DELETE FROM sales WHERE id = 1500")
	f.expectListed("state, files_behind", "behind 1")
	replica.expectScans(askTotals, "sales totals")
	f.expect("REFRESH MATERIALIZED VIEW totals", "21")
	f.expectScans(askTotals, "totals")

	f.ask("TRUNCATE sales")
	f.expect(askTotals, "")
	f.expect("REFRESH MATERIALIZED VIEW totals", "0")
	f.expectListed("state, stored_rows", "current 0")

	f.ask("DROP MATERIALIZED VIEW totals")
	f.expectListed("view_name", "")
	if left := append(f.storedFiles("*.json"), f.storedFiles("rows/*")...); left != nil {
		t.Errorf("a dropped view has left %v", left)
	}
}

func TestStatementsAboutMaterializedViews(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 2)
	f.ask(createTotals)
	f.expectFile("_views/totals.sql",
		"-- chevron: {\"materialized\":{}}\nSELECT shop, kind, sum(price) AS total FROM sales GROUP BY ALL\n")
	f.expect("SELECT sql FROM duckdb_views() WHERE view_name = 'totals'", createTotals)
	f.refuses(createTotals, fault.AlreadyExists, "exists")
	f.ask("CREATE MATERIALIZED VIEW IF NOT EXISTS totals AS SELECT count(*) FROM sales")
	f.ask("COMMENT ON MATERIALIZED VIEW totals IS 'by shop'")
	f.ask("ALTER MATERIALIZED VIEW totals RENAME TO takings")
	f.expectScans(askTotals, "takings")

	f.refuses("CREATE OR REPLACE MATERIALIZED VIEW takings AS "+failsOnSales, fault.Data, "x")
	f.expectScans(askTotals, "takings")
	if files := f.storedFiles("rows/*/*"); len(files) != 2 {
		t.Errorf("a build that failed half-way has left a file among %v", files)
	}
	f.ask("CREATE OR REPLACE MATERIALIZED VIEW takings(k, n) AS SELECT kind, max(id) FROM sales GROUP BY kind")
	f.expectScans(askTotals, "sales")
	f.expectScans("SELECT n FROM takings ORDER BY k", "takings")

	f.ask("CREATE OR REPLACE VIEW takings AS FROM sales")
	f.refuses("REFRESH MATERIALIZED VIEW takings", fault.Invalid, "is a plain view")
	f.refuses("DROP MATERIALIZED VIEW takings", fault.Invalid, "is a plain view")
	f.refuses("REFRESH MATERIALIZED VIEW sales", fault.Invalid, "is a table")
	f.refuses("REFRESH MATERIALIZED VIEW nothing", fault.NotFound, "nothing")
	f.ask("DROP MATERIALIZED VIEW IF EXISTS nothing")
	for _, rest := range []string{"", "totals", "MATERIALIZED VIEW", "MATERIALIZED VIEW a, b", "MATERIALIZED VIEW a."} {
		f.refuses("REFRESH "+rest, fault.Syntax, "write it as REFRESH MATERIALIZED VIEW name")
	}
	f.refuses("CREATE TEMP MATERIALIZED VIEW v AS FROM sales", fault.Unsupported, "temporary materialized view")
	for query, cause := range map[string]string{
		"SELECT count(*) FROM sales WHERE random() < 0.5":                   "random",
		"SELECT count(*) FROM sales WHERE id < epoch(now())":                "the clock",
		"SELECT count(*) FROM sales WHERE id < length(current_user)":        "current_user",
		"SELECT count(*) FROM sales JOIN range(3) ON id = range":            "not one set of the lake's files",
		"SELECT count(*) FROM sales, system.settings WHERE name = id::TEXT": "not one set of the lake's files",
		"SELECT count(*) FROM sales GROUP BY filename":                      "cannot be materialized",
		"SELECT 1": "reads no table",
	} {
		f.refuses("CREATE MATERIALIZED VIEW v AS "+query, fault.Unsupported, cause)
	}
	f.expectListed("view_name", "")
	if left := f.storedFiles("*.json"); left != nil {
		t.Errorf("with no materialized view, there are %v", left)
	}
	f.reopened(lakehouse.Config{}).refuses(createTotals, fault.Denied, "--writable")
}

func TestAViewWithNoDataGetsItsRowsFromARefresh(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 2)
	f.ask(createTotals + " -- by shop\nWITH NO DATA")
	f.expectListed("state, rows_behind", "behind 2000")
	f.expectScans(askTotals, "sales")
	f.expect("SELECT count(*) FROM totals", "21")
	f.refuses("REFRESH MATERIALIZED VIEW totals WITH NO DATA", fault.Unsupported, "WITH NO DATA")
	f.expect("REFRESH MATERIALIZED VIEW totals WITH DATA", "42")
	f.expectScans(askTotals, "totals")

	const kinds = "SELECT kind, max(id) FROM sales GROUP BY kind"
	f.ask("CREATE OR REPLACE MATERIALIZED VIEW totals AS " + kinds + " with no data")
	f.expectScans(kinds+" ORDER BY kind", "sales")
	f.ask("CREATE OR REPLACE MATERIALIZED VIEW totals AS " + kinds + " WITH DATA;")
	f.expectFile("_views/totals.sql", "-- chevron: {\"materialized\":{}}\n"+kinds+"\n")
	f.expectScans(kinds+" ORDER BY kind", "totals")

	f.refuses("CREATE MATERIALIZED VIEW v AS SELECT 1 WITH NO DATA", fault.Unsupported, "reads no table")
	f.refuses("CREATE MATERIALIZED VIEW WITH DATA", fault.Syntax, "")
}

func TestMaterializedViewsInTransactions(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 3)
	other := f.as(engine.User{})
	f.ask("BEGIN")
	f.addSales(3)
	f.ask(createTotals)
	f.expect(askTotals, f.ask("SELECT sum(price + 0 * id) FROM sales GROUP BY shop ORDER BY shop"))
	other.expectScans(askTotals, "sales")
	f.ask("ROLLBACK")
	f.expectScans(askTotals, "sales")

	f.ask(createTotals)
	f.ask("BEGIN; DELETE FROM sales WHERE id < 10; REFRESH MATERIALIZED VIEW totals")
	other.expectScans(askTotals, "sales totals")
	f.ask("DROP MATERIALIZED VIEW totals; ROLLBACK; REFRESH MATERIALIZED VIEW totals")
	f.expectScans(askTotals, "totals")
	f.ask("CREATE SCHEMA reports; CREATE MATERIALIZED VIEW reports.last AS SELECT max(id) FROM sales")
	f.ask("BEGIN; DROP SCHEMA reports CASCADE; DROP MATERIALIZED VIEW totals;" + createTotals + "; COMMIT")
	f.expectScans(askTotals, "totals")
	if manifests, folders := f.storedFiles("*.json"), f.storedFiles("rows/*"); len(manifests)+len(folders) != 2 {
		t.Errorf("one view has %v and %v", manifests, folders)
	}
	f.ask("BEGIN TRANSACTION READ ONLY")
	f.refuses("REFRESH MATERIALIZED VIEW totals", fault.Denied, "READ ONLY")
}

func TestAJoinStaysIncrementalWhileBothTablesGrow(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 0)
	f.ask("CREATE TABLE receipts (sale BIGINT, paid BOOLEAN); SET shrink_thresholds = true")
	const query = "SELECT sum(price) FROM sales JOIN receipts ON id = sale GROUP BY paid ORDER BY paid"
	f.ask("CREATE MATERIALIZED VIEW paid AS " +
		"SELECT paid, shop, sum(price) FROM sales, receipts WHERE id = sale GROUP BY ALL")
	for file := range 7 {
		f.addSales(file)
		// Every third time, some receipts come late.
		first := file*salesPerFile - file%3/2*100
		f.ask(fmt.Sprintf("INSERT INTO receipts SELECT range, range %% 5 = 0 FROM range(%d, %d)", first, first+500))
		f.expect(query, f.withoutViews().ask(query))
		if file > 0 {
			f.expectListed("files_behind, rows_behind", "2 1500")
		}
		f.ask("REFRESH MATERIALIZED VIEW paid")
		f.expectScans(query, "paid")
	}
	f.expectListed("segments", "2")
	f.ask("DELETE FROM receipts WHERE sale = 6100")
	f.expect(query, f.withoutViews().ask(query))
}

func TestAViewThatDoesNotMergeServesOnlyUnchangedTables(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 2)
	const query = "SELECT median(price) FROM sales GROUP BY shop ORDER BY shop"
	f.ask("CREATE MATERIALIZED VIEW middles AS " + query)
	f.expectScans(query, "middles")
	f.addSales(2)
	f.expectScans(query, "sales")
	f.expectListed("incremental, state, fraction_behind", "false behind 1.0")
	f.expect("REFRESH MATERIALIZED VIEW middles", "3")
	f.expectScans(query, "middles")
}

func TestStoredRowsKeepTheOrderOfTheirTable(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 5)
	f.ask("SET shrink_thresholds = true; CREATE MATERIALIZED VIEW dear AS SELECT id FROM sales WHERE price = 100")
	f.expectScans("FROM dear", "dear")
	f.addSales(5)
	f.expectScans("FROM dear", "dear sales")
	f.ask("DELETE FROM sales WHERE id = 100")
	f.expect("FROM dear", f.withoutViews().ask("FROM dear"))
	f.ask("REFRESH MATERIALIZED VIEW dear")
	f.expectScans("FROM dear", "dear")
}

func TestStoredRowsKeepEveryType(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 1)
	values := []string{
		"true", "(-128)::TINYINT", "255::UTINYINT", "4294967295::UINTEGER", "18446744073709551615::UBIGINT",
		"(-1e37)::HUGEINT", "1.5::DECIMAL(4, 1)", "'-1e35'::DECIMAL(38, 2)", "'nan'::DOUBLE", "'-0.0'::DOUBLE",
		"0.1::FLOAT", "'añ'", "'\\x00\\xFF'::BLOB", "'{\"a\": 1}'::JSON", "'infinity'::DATE", "TIME '24:00:00'",
		"'-infinity'::TIMESTAMP", "'2024-01-02 03:04:05'::TIMESTAMP_S", "'2024-01-02 03:04:05.678'::TIMESTAMP_MS",
		"'2024-01-02 03:04:05.123456789'::TIMESTAMP_NS", "'2024-01-02 03:04:05+01'::TIMESTAMPTZ",
		"INTERVAL '-1 month 45 days -100000:00:00.000001'", "'ffffffff-0000-4000-8000-000000000001'::UUID", "NULL",
		"[INTERVAL '-1 day', NULL]", "{'a b': 1::HUGEINT, 'c': [NULL::UUID]}", "row(1, INTERVAL '1 us')",
		"MAP {'k': INTERVAL '-2 years'}", "[[1::TINYINT], []]", "'b'::ENUM('z', 'b')", "['z'::ENUM('z', 'b')]",
		"[1, NULL, 3]::INT[3]", "{'a': [1.50, 2]}::VARIANT",
	}
	var columns, texts []string
	for i, value := range values {
		columns = append(columns, fmt.Sprintf("CASE WHEN id = 0 THEN %s END AS v%d", value, i))
		texts = append(texts, fmt.Sprintf("typeof(v%d), v%[1]d::VARCHAR", i))
	}
	f.ask("CREATE MATERIALIZED VIEW kinds AS SELECT id, " + strings.Join(columns, ", ") + " FROM sales WHERE id < 2")
	f.expectScans("SELECT concat_ws('|', "+strings.Join(texts, ", ")+") FROM kinds ORDER BY id", "kinds")
}

func TestStoredEnumsKeepTheOrderOfTheirLabels(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 1)
	const level = "ENUM('low', 'mid', 'high')"
	f.ask("CREATE MATERIALIZED VIEW levels AS " +
		"SELECT id, ['low', 'mid', 'high'][id + 1]::" + level + " AS level FROM sales WHERE id < 3")
	const query = "SELECT level::TEXT FROM levels WHERE level > 'low'::" + level + " ORDER BY levels.level"
	f.expectScans(query, "levels")
	f.expect(query, "mid high")
	f.expect("SELECT min(level) || max(level) FROM levels", "lowhigh")
}

func TestRowsThatDependOnATimeZoneServeOnlyThatZone(t *testing.T) {
	t.Parallel()
	f := newDefiningFixture(t)
	f.ask("CREATE TABLE hits AS SELECT to_timestamp(range * 300) AS seen FROM range(1000)")
	const query = "SELECT count(*) FROM hits GROUP BY seen::DATE ORDER BY seen::DATE"
	tokyo := f.as(engine.User{})
	tokyo.ask("SET TimeZone = 'Asia/Tokyo'; CREATE MATERIALIZED VIEW daily AS " + query)
	f.ask("INSERT INTO hits VALUES (to_timestamp(80000)); REFRESH MATERIALIZED VIEW daily")
	f.expectScans(query, "hits")
	tokyo.expect(query, "180 289 288 244")
	if got := tokyo.analyze(query).scanned(); got != "daily" {
		t.Errorf("in its own zone, the query scans %q", got)
	}
}

func TestDamageToStoredRowsChangesNoAnswer(t *testing.T) {
	t.Parallel()
	flip := func(path string) error {
		content, err := os.ReadFile(path)
		content[len(content)/3] ^= 1
		return errors.Join(err, os.WriteFile(path, content, 0o600))
	}
	for name, damage := range map[string]struct {
		pattern string
		apply   func(path string) error
		scans   string
	}{
		"a flipped bit":      {"rows/*/*", flip, "sales totals"},
		"a missing file":     {"rows/*/*", os.Remove, "sales totals"},
		"a cut file":         {"rows/*/*", func(path string) error { return os.Truncate(path, 20) }, "sales totals"},
		"a missing folder":   {"rows", os.RemoveAll, "sales"},
		"nothing left":       {".", os.RemoveAll, "sales"},
		"a damaged manifest": {"*.json", flip, "sales"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newSalesFixture(t, 3)
			f.ask(createTotals)
			want := f.withoutViews().ask(askTotals)
			f.keepPlan(askTotals, want)
			planned := f.plan(askTotals)
			f.must(damage.apply(f.storedFiles(damage.pattern)[0]))
			if got, err := lastColumn(t.Context(), planned); got != want || err != nil {
				t.Errorf("a query that was planned before gave %q, %v; want %q", got, err, want)
			}
			f.expect(askTotals, want)
			f.reopened(lakehouse.Config{}).expectScans(askTotals, damage.scans)
			f.ask("REFRESH MATERIALIZED VIEW totals")
			f.expectListed("state", "current")
			f.expectScans(askTotals, "totals")
		})
	}
}

func TestKeptPlansFollowMaterializedViews(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 3)
	replica := f.reopened(lakehouse.Config{})
	usesOfKeptPlan := func() string {
		const uses = "SELECT coalesce(sum(uses), 0) FROM system.materialized_views"
		replica.keepPlan(askTotals, f.withoutViews().ask(askTotals))
		before := replica.ask(uses)
		replica.ask(askTotals)
		return replica.ask("SELECT (" + uses + ") - " + before)
	}
	for _, step := range [][2]string{
		{"SELECT 1", "0"},
		{createTotals, "1"},
		{"UPDATE sales SET price = price + 1", "0"},
		{"REFRESH MATERIALIZED VIEW totals", "1"},
		{"BEGIN; CREATE OR REPLACE VIEW totals AS SELECT 1; COMMIT", "0"},
	} {
		f.ask(step[0])
		if got := usesOfKeptPlan(); got != step[1] {
			t.Errorf("after %s, a kept plan uses %s views, want %s", step[0], got, step[1])
		}
	}
	replica.expectScans(askTotals, "sales")

	f.ask("DROP VIEW totals;" + createTotals)
	replica.expectScans(askTotals, "totals")
	f.must(os.Remove(filepath.Join(f.dir, "_views/totals.sql")))
	if plan := replica.ask("EXPLAIN " + askTotals); strings.Contains(plan, "totals") {
		t.Errorf("a plan names a view whose file is gone:\n%s", plan)
	}
}

func TestMaterializedViewsShowNothingHidden(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 2)
	f.ask(createTotals)

	clerk := f.as(engine.User{Name: "clerk", Tables: engine.Allow("sales")})
	clerk.expectScans(askTotals, "(stored rows)")
	clerk.expectListed("view_name", "")
	if plan := clerk.ask("EXPLAIN " + askTotals); strings.Contains(plan, "totals") {
		t.Errorf("a plan names a hidden view:\n%s", plan)
	}

	mine := engine.Allow("totals", "mine")
	reader := f.as(engine.User{Name: "reader", Tables: mine, Write: mine})
	before := f.ask("SELECT uses FROM system.materialized_views")
	reader.expect("SELECT sum(total) FROM totals", f.withoutViews().ask("SELECT sum(price) FROM sales"))
	f.expectListed("uses - "+before, "1")
	reader.expectListed("*COLUMNS(*)", "main totals")
	reader.refuses("REFRESH MATERIALIZED VIEW totals", fault.Denied, "sees more than you")
	reader.refuses("CREATE MATERIALIZED VIEW mine AS FROM totals", fault.Unsupported, "may not see")
	clerk.refuses("REFRESH MATERIALIZED VIEW totals", fault.NotFound, "no view")
	f.refuses("FROM '"+f.storedFiles("rows/*/*")[0]+"'", fault.NotFound, "")
}

func TestStoredRowsAreAsPrivateAsTheirFiles(t *testing.T) {
	t.Parallel()
	f := newDefiningFixture(t)
	// From the third file on, each refresh also reads what is stored.
	f.ask("SET shrink_thresholds = true")
	for file := range 3 {
		f.putFile(fmt.Sprint("secrets/", file, ".csv"), "n\n1\n2\n")
		f.ask("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT sum(n) FROM secrets")
	}
	f.expectListed("state, segments", "current 2")
	folder, err := os.Stat(f.storedFiles("rows/*")[0])
	f.must(err)
	if folder.Mode().Perm() != 0o700 {
		t.Errorf("the rows of a private file are in a folder with the mode %v", folder.Mode())
	}
}

func TestAWritableEngineCatchesUp(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 2)
	f.ask("CREATE MATERIALIZED VIEW gone AS SELECT max(id) FROM sales")
	f.must(os.Remove(filepath.Join(f.dir, "_views/gone.sql")))
	f.putFile("_chevron/materialized.v1/rows/KILLED/half.parquet", "PAR1")
	longAgo := time.Now().Add(-time.Hour)
	for _, pattern := range []string{"*.json", "rows/*/*", "rows/*"} {
		for _, path := range f.storedFiles(pattern) {
			f.must(os.Chtimes(path, longAgo, longAgo))
		}
	}
	const header = "-- chevron: {\"materialized\": {}}\n"
	f.putFile("_views/totals.sql", header+strings.SplitN(createTotals, " AS ", 2)[1])
	f.putFile("_views/failing.sql", header+failsOnSales)
	f.putFile("_views/lottery.sql", header+"SELECT count(*) FROM sales WHERE random() < 2")

	stop := f.engine.CatchUp(t.Context(), time.Millisecond)
	defer stop()
	const states = "SELECT concat_ws(':', state, stored_rows, error IS NOT NULL) FROM system.materialized_views"
	f.eventually(states, "behind:true unusable:true current:42:false")
	f.addSales(2)
	f.eventually(states, "behind:true unusable:true current:63:false")
	stop()
	f.expect("FROM lottery", "3000")
	f.expectScans(askTotals, "totals")
	f.expect("SELECT count(*) BETWEEN 1 AND 6 FROM system.recent_queries WHERE sql LIKE 'REFRESH%failing'", "true")
	if manifests, rows := f.storedFiles("*.json"), f.storedFiles("rows/*/*"); len(manifests) != 1 || len(rows) != 3 {
		t.Errorf("besides one view of three segments, something is left of %v and %v", manifests, rows)
	}
}

func TestServersRefreshOneViewAtOnce(t *testing.T) {
	t.Parallel()
	f := newSalesFixture(t, 1)
	f.ask(createTotals)
	const check = "SELECT (SELECT sum(total) FROM totals) = (SELECT sum(price + 0 * id) FROM sales)"
	var servers sync.WaitGroup
	for server := range 3 {
		own := f.reopened(lakehouse.Config{Writable: true})
		own.ask("SET shrink_thresholds = true")
		servers.Go(func() {
			for round := range 4 {
				insert := fmt.Sprintf("INSERT INTO sales VALUES (0, %d, %d, 5);", server, round)
				if got, err := own.try(insert + "REFRESH MATERIALIZED VIEW totals;" + check); got != "true" {
					t.Errorf("server %d got %q, %v", server, got, err)
				}
			}
		})
	}
	servers.Wait()
	f.ask("REFRESH MATERIALIZED VIEW totals")
	f.expectScans(askTotals, "totals")
}
