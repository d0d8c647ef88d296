package engine_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"

	"chevron/engine"
	"chevron/fault"
	"chevron/function"
	"chevron/function/builtin"
	"chevron/lakehouse"
	"chevron/logical"
	"chevron/rules"
	"chevron/types"
)

// hiddenText matches all that ann must never be shown: values, names of tables and columns, and the views' constants.
var hiddenText = regexp.MustCompile(`(?i)secret|payroll|grants|owner|salary`)

// restrictingViews show each user their own rows of payroll, by each means that a plan has.
var restrictingViews = map[string]string{
	"by_filter": "WHERE owner = current_user AND note <> 'secret constant'",
	"by_join":   "JOIN grants USING (owner) WHERE reader = current_user",
	"by_in":     "WHERE owner IN (SELECT owner FROM grants WHERE reader = current_user)",
	"by_exists": "p WHERE EXISTS (FROM grants g WHERE g.owner = p.owner AND reader = current_user)",
	"by_scalar": "WHERE owner = (SELECT owner FROM grants WHERE reader = current_user)",
	"by_window": "QUALIFY max(owner) OVER (PARTITION BY id) = current_user",
}

// newPayroll returns an unrestricted session and one of ann, who sees the table public and the views by_*.
// She owns the rows 0, 1 and 2 of payroll, whose notes are numbers. A seed decides the others.
func newPayroll(t *testing.T, seed uint64) (admin, ann fixture) {
	t.Helper()
	logger := slog.Default()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	t.Cleanup(func() { slog.SetDefault(logger) })
	admin = newDefiningFixture(t)
	type row struct {
		ID     int64  `parquet:"id"`
		Owner  string `parquet:"owner,dict"`
		Salary int64  `parquet:"salary"`
		Note   string `parquet:"note,dict"`
	}
	random := rand.New(rand.NewPCG(seed, 0))
	rows := []row{{0, "ann", 10, "1"}, {1, "ann", 20, "2"}, {2, "ann", 30, "3"}}
	for id := range int64(900) {
		rows = append(rows, row{id + 3, "bob", random.Int64N(1 << (5 + 19*seed)), fmt.Sprint("secret", random.IntN(3))})
	}
	admin.must(parquet.WriteFile(filepath.Join(admin.dir, "payroll.parquet"), rows))
	admin.putFile("_views/grants.sql", "FROM (VALUES ('ann', 'ann'), ('bob', 'bob')) t(reader, owner)")
	for name, restriction := range restrictingViews {
		admin.putFile("_views/"+name+".sql", "SELECT id, salary AS pay, note FROM payroll "+restriction)
	}
	return admin, admin.as(engine.User{Name: "ann", Tables: engine.Allow("public", "by_*")})
}

// showsNothingHidden returns the answer to a statement, or its error.
func (f fixture) showsNothingHidden(sql string) string {
	f.Helper()
	answer, err := f.try(sql)
	if err != nil {
		answer = "error: " + err.Error()
	}
	if hiddenText.MatchString(answer) {
		f.Errorf("%s gives %s", sql, answer)
	}
	return answer
}

func TestAViewNeedsNoRightToItsTables(t *testing.T) {
	admin, ann := newPayroll(t, 0)
	for name := range restrictingViews {
		ann.expect("SELECT pay FROM "+name+" ORDER BY id", "10 20 30")
	}
	admin.as(engine.User{Name: "bob", Tables: engine.Allow("by_in")}).expect("SELECT count(*) FROM by_in", "900")
	ann.refuses("FROM by_filter, payroll", fault.NotFound, "payroll")
	ann.refuses("FROM by_join, grants", fault.NotFound, "grants")
	admin.ask("CREATE VIEW by_path AS SELECT id FROM 'payroll.parquet' WHERE owner = current_user")
	ann.expect("FROM by_path", "0 1 2")
	ann.refuses("FROM by_path, 'payroll.parquet'", fault.NotFound, "no file matches")
	admin.putFile("cards.csv", "holder,card\nbob,secret\nann,7\n")
	admin.ask("CREATE VIEW by_csv AS SELECT card FROM read_csv('cards.csv') WHERE holder = current_user")
	ann.expect("FROM by_csv WHERE card::INT > 0", "7")
	ann.refuses("EXPLAIN ANALYZE FROM by_csv", fault.Denied, "use EXPLAIN")
	ann.refuses("EXPLAIN ANALYZE FROM by_path", fault.Denied, "use EXPLAIN")
	admin.ask("CREATE VIEW by_pay AS SELECT id FROM payroll WHERE owner = current_user ORDER BY salary DESC")
	ann.expect("FROM by_pay LIMIT 2", "2 1")
}

func TestAFailingExpressionNeverMeetsAHiddenRow(t *testing.T) {
	_, ann := newPayroll(t, 1)
	for _, disabled := range []string{"", "all", "push_filters", "order_joins"} {
		ann.ask("SET disabled_rules = '" + disabled + "'")
		for name := range restrictingViews {
			for _, sql := range []string{
				"SELECT count(*) FROM $ WHERE note::INT > 0",
				"SELECT count(*) FROM $ WHERE CASE WHEN id > 2 THEN error(note) ELSE true END",
				"SELECT count(*) FROM $ JOIN public ON note::BIGINT = n",
				"SELECT count(*) FROM public WHERE n IN (SELECT note::BIGINT FROM $)",
				"SELECT count(*) FROM public WHERE EXISTS (FROM $ WHERE note::BIGINT = n)",
				"WITH t AS MATERIALIZED (FROM $) SELECT count(*) FROM t a, t b WHERE a.note::INT = b.note::INT",
				"SELECT count(*) FROM $ WHERE pay * 100000000000000000 > 0",
				"SELECT count(*) FROM $ WHERE len(repeat('x', pay * 1000)) > 0",
			} {
				ann.expect(strings.ReplaceAll(sql, "$", name), "3")
			}
		}
	}
	ann.refuses("SELECT error('mine ' || note) FROM by_join WHERE id = 1", fault.Data, "mine 2")
}

func TestLeakproofConditionsReachTheScan(t *testing.T) {
	admin, _ := newPayroll(t, 0)
	var plan string
	spy := rules.Rule{Name: "spy", Rewrite: func(c *rules.Context, root logical.Node) logical.Node {
		plan = logical.Printer{Builder: c.Builder}.Plan(root)
		return root
	}}
	ann := admin.reopened(lakehouse.Config{}, spy).as(engine.User{Name: "ann", Tables: engine.Allow("public", "by_*")})
	for sql, pattern := range map[string]string{
		"FROM by_join WHERE note::INT > 0 AND id = 2": `(?s)filter .*note.*barrier by_join` +
			`.*scan payroll[^\n]* id = 2`,
		"FROM by_in WHERE note LIKE '1%' OR pay IS NULL": `barrier by_in(?s:.*)scan payroll.* where .*note`,
		"FROM by_filter WHERE upper(note) = '1'":         `filter upper\(note\)(?s:.*)barrier`,
		"FROM by_filter JOIN public ON id = n":           `barrier by_filter(?s:.*)scan payroll.* using f1\(id\)`,
		"SELECT sum(pay) FROM by_filter":                 `scan payroll \[salary\]`,
	} {
		ann.ask(sql)
		if !regexp.MustCompile(pattern).MatchString(plan) {
			t.Errorf("%s has the plan\n%s", sql, plan)
		}
	}
}

// The two lakes differ only in what ann cannot see, so nothing that she does may tell them apart.
func TestHiddenRowsChangeNoOutcome(t *testing.T) {
	_, first := newPayroll(t, 0)
	_, second := newPayroll(t, 2)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	condition := func() string {
		return pick("pay > 25", "pay > 1000000", "pay = 7", "id < 2", "note LIKE 's%'", "note IS NULL", "note::INT < 3",
			"pay::TINYINT > 0", "pay * 1000000000000 > 0", "(id < 3 OR error('x'))", "pay IN (10, 11, 12)")
	}
	for range 150 {
		view := "(FROM " + pick("by_filter", "by_join", "by_in", "by_exists", "by_scalar", "by_window") +
			" WHERE " + condition() + pick(" AND ", " OR ") + condition() + ")"
		// Whether the other side fails tells whether it ran, and so which side was expected to be smaller.
		other := "(SELECT " + pick("range", "if(range = 2, error('other'), range)") + " AS n FROM range(" +
			pick("3", "30", "300") + "))"
		sql := pick("", "", "EXPLAIN ") + pick(
			"SELECT (count(*), min(pay), max(pay)) FROM "+view,
			"SELECT count(*) FROM "+view+" JOIN "+other+" ON id = n",
			"SELECT count(*) FROM "+other+" WHERE n IN (SELECT id FROM "+view+")",
			"SELECT pay FROM "+view+" ORDER BY pay DESC LIMIT 1",
		)
		if a, b := first.showsNothingHidden(sql), second.showsNothingHidden(sql); a != b {
			t.Errorf("%s gives\n%s\nor\n%s", sql, a, b)
		}
	}
}

func TestTheErrorsOfAViewStayInside(t *testing.T) {
	admin, ann := newPayroll(t, 0)
	admin.ask("CREATE VIEW by_cast AS SELECT id, note::INT AS k " +
		"FROM payroll JOIN grants USING (owner) WHERE reader = current_user")
	ann.expect("SELECT id FROM by_cast WHERE k = 2", "1")
	// This view fails on hidden rows. If a condition could spare it those, success would tell of their values.
	admin.ask("CREATE VIEW by_failing AS SELECT id FROM payroll WHERE note::INT > 0")
	for _, sql := range []string{
		"FROM by_failing",
		"FROM by_failing WHERE id < 3",
		"FROM by_failing JOIN public ON id = n WHERE n < 3",
	} {
		ann.refuses(sql, fault.Data, `the view "by_failing" failed`)
		ann.showsNothingHidden(sql)
	}
	admin.refuses("FROM by_failing", fault.Data, "secret")
	for _, content := range []string{
		"SELECT salry FROM payroll", "FROM payrol", "SELECT 'secret' FROM FROM", "FROM payroll LIMIT 'secret'",
		"-- chevron: {\"secret\": 1}\nSELECT 1", "FROM 'payroll_gone.parquet'",
	} {
		admin.putFile("_views/by_mistake.sql", content)
		ann.refuses("FROM by_mistake", fault.Invalid, "server's log")
		ann.showsNothingHidden("FROM by_mistake")
	}
	query := ann.plan("SELECT note FROM by_filter")
	admin.must(os.Remove(filepath.Join(admin.dir, "payroll.parquet")))
	_, err := lastColumn(t.Context(), query)
	if fault.CodeOf(err) != fault.Changed || hiddenText.MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
	ann.showsNothingHidden("SELECT string_agg(error) FROM system.recent_queries")
}

func TestExplainAndListingsShowAViewAsATable(t *testing.T) {
	admin, ann := newPayroll(t, 0)
	admin.ask("ANALYZE payroll; CREATE VIEW by_nothing AS FROM public")
	const query = "SELECT (SELECT max(pay) FROM by_in) FROM by_filter WHERE pay > 15"
	for _, options := range []string{"", "(RULES)", "(FORMAT json)", "(FORMAT html)", "(FORMAT substrait)"} {
		plan := ann.showsNothingHidden("EXPLAIN " + options + query)
		if !strings.Contains(plan, "by_filter") || strings.HasPrefix(plan, "error") {
			t.Errorf("EXPLAIN %s gives %s", options, plan)
		}
	}
	ann.refuses("EXPLAIN ANALYZE "+query, fault.Denied, "use EXPLAIN")
	ann.ask("EXPLAIN ANALYZE FROM by_nothing")
	plan := admin.ask("EXPLAIN ANALYZE " + query)
	if !strings.Contains(plan, "payroll") || strings.Contains(plan, "barrier") {
		t.Errorf("one who sees all gets\n%s", plan)
	}
	for _, listing := range []string{
		"system.statistics", "system.tables", "system.columns", "information_schema.views", "duckdb_views()",
		"(SHOW ALL TABLES)", "(DESCRIBE by_join)", "(SUMMARIZE by_join)",
	} {
		answer := ann.showsNothingHidden("SELECT t::VARCHAR FROM " + listing + " t")
		if strings.HasPrefix(answer, "error") {
			t.Error(answer)
		}
	}
	ann.expect("SELECT view_name FROM duckdb_views() WHERE sql IS NOT NULL", "by_nothing")
	ann.expect("SELECT max(table_rows) FROM system.columns WHERE table_name = 'by_filter'", "0")
	ann.refuses("ANALYZE by_filter", fault.Invalid, "is a view")
	// Through a view, too, the system tables tell only what the reader may know.
	admin.ask("CREATE VIEW by_listing AS SELECT table_name FROM information_schema.tables")
	ann.showsNothingHidden("FROM by_listing")
}

func TestSubstraitReadsAViewAsSQLDoes(t *testing.T) {
	admin, ann := newPayroll(t, 0)
	plan := []byte(ann.ask("EXPLAIN (FORMAT substrait) SELECT sum(pay) FROM by_join WHERE note::INT > 1"))
	query, err := ann.PlanSubstrait(t.Context(), plan, engine.NoExplain)
	ann.must(err)
	if answer, err := lastColumn(t.Context(), query); answer != "50" {
		t.Errorf("got %s, %v", answer, err)
	}
	query, err = ann.PlanSubstrait(t.Context(), plan, engine.Explain)
	ann.must(err)
	if text, err := lastColumn(t.Context(), query); err != nil || hiddenText.MatchString(text) {
		t.Errorf("got %s, %v", text, err)
	}
	if _, err := ann.PlanSubstrait(t.Context(), plan, engine.ExplainAnalyze); fault.CodeOf(err) != fault.Denied {
		t.Errorf("got %v", err)
	}
	// The plan of one who sees all names the table.
	plan = []byte(admin.ask("EXPLAIN (FORMAT substrait) FROM by_filter"))
	if _, err := ann.PlanSubstrait(t.Context(), plan, engine.NoExplain); fault.CodeOf(err) != fault.NotFound {
		t.Errorf("got %v", err)
	}
}

func TestNothingOfTheSessionChangesAView(t *testing.T) {
	admin, ann := newPayroll(t, 0)
	admin.ask("CREATE MACRO is_mine(who) AS lower(who) = current_user()")
	admin.ask("CREATE VIEW by_macro AS FROM payroll WHERE is_mine(owner) AND nullif(id, -1) >= 0")
	admin.ask("CREATE SCHEMA by_ann; CREATE VIEW by_ann.grants AS SELECT 'ann' AS reader, 'bob' AS owner")
	ann.SetUser(engine.User{Name: "ann", Tables: engine.Allow("by_*", "by_ann.*")})
	ann.ask(`CREATE TEMP TABLE grants AS SELECT 'ann' AS reader, 'bob' AS owner;
		CREATE TEMP MACRO is_mine(who) AS true; CREATE TEMP MACRO lower(x) AS 'ann';
		CREATE TEMP MACRO "current_user"() AS 'bob'; CREATE TEMP MACRO "nullif"(a, b) AS error(salary); USE by_ann`)
	for _, view := range []string{"by_join", "by_in", "by_macro"} {
		ann.expect("SELECT count(*) FROM main."+view, "3")
		ann.expect("WITH grants AS (FROM temp.grants) SELECT count(*) FROM main."+view, "3")
		ann.expect("SELECT k FROM (SELECT 'bob' AS \"current_user\"), LATERAL (SELECT count(*) AS k FROM main."+
			view+")", "3")
	}
}

func TestAKeptPlanYieldsToALostRight(t *testing.T) {
	_, ann := newPayroll(t, 0)
	const sql = "SELECT count(*) FROM by_join JOIN public ON id = n"
	restricted := engine.User{Name: "ann", Tables: engine.Allow("public", "by_*")}
	ann.SetUser(engine.User{Name: "ann"})
	ann.keepPlan(sql, "2")
	unguarded := ann.plan(sql)
	ann.SetUser(restricted)
	if ann.reuses(sql, "2") || ann.CheckRights(unguarded) == nil {
		t.Error("a plan without a barrier outlasted the right to the view's tables")
	}
	ann.keepPlan(sql, "2")
	ann.as(engine.User{Name: "bob", Tables: restricted.Tables}).expect(sql, "1")
	guarded := ann.plan(sql)
	ann.SetUser(engine.User{Name: "ann", Tables: engine.Allow("public")})
	ann.refuses(sql, fault.NotFound, "by_join")
	if ann.CheckRights(guarded) == nil {
		t.Error("a plan outlasted the right to the view")
	}
}

func TestADefinitionReachesOnlyWhatItsMakerCould(t *testing.T) {
	admin, ann := newPayroll(t, 0)
	ann.refuses("CREATE VIEW by_ann AS SELECT 1", fault.Denied, "may not change")
	ann.SetUser(engine.User{
		Name: "ann", Tables: engine.Allow("public", "by_*", "my_*", "own.*"), Write: engine.Allow("my_*", "own.*"),
	})
	for _, sql := range []string{
		"CREATE OR REPLACE VIEW by_in AS SELECT 1", "DROP VIEW by_in", "ALTER VIEW by_in RENAME TO my_v",
		"COMMENT ON VIEW by_in IS 'x'", "CREATE SCHEMA my_schema", "CREATE MACRO by_m() AS 1",
		"DROP SCHEMA main CASCADE",
	} {
		ann.refuses(sql, fault.Denied, "may not change")
	}
	ann.refuses("DROP VIEW grants", fault.NotFound, "no view")
	ann.refuses("CREATE VIEW my_v AS FROM payroll", fault.NotFound, "payroll")
	ann.refuses("CREATE VIEW my_v AS FROM 'payroll.parquet'", fault.NotFound, "no file matches")
	ann.refuses("CREATE MACRO my_m() AS (SELECT max(note) FROM payroll)", fault.NotFound, "payroll")
	ann.refuses("CREATE MACRO my_m() AS TABLE FROM read_parquet('payroll.parquet')", fault.NotFound, "no file matches")
	ann.refuses("CREATE TEMP TABLE payroll AS SELECT 1; CREATE VIEW my_v AS FROM payroll", fault.NotFound, "temporary")

	// Paths that mean more later, or for another reader, still mean only her tables.
	ann.ask("CREATE VIEW my_glob AS SELECT count(*) FROM 'p*.parquet'")
	admin.expect("FROM my_glob", "3")
	ann.ask("CREATE VIEW my_switch AS FROM read_parquet(if(current_user = 'ann', 'public', 'payroll') || '.parquet')")
	admin.refuses("FROM my_switch", fault.NotFound, "no file matches")
	ann.ask("CREATE VIEW my_forged AS -- chevron: {\"rights\": [\"*\"]}\nSELECT count(*) FROM 'p*.parquet'")
	ann.expect("FROM my_forged", "3")

	// A macro lends nobody its maker's rights, and borrows none of its caller's.
	admin.ask("CREATE MACRO by_macro() AS TABLE FROM payroll")
	ann.refuses("FROM by_macro()", fault.NotFound, "payroll")
	ann.ask("CREATE MACRO my_files(path) AS TABLE FROM read_parquet(path)")
	admin.refuses("FROM my_files('payroll.parquet')", fault.NotFound, "no file matches")

	// She may replace what another's view uses, and gains nothing by it.
	admin.ask("CREATE MACRO my_mask(x) AS '***'; CREATE VIEW my_inner AS SELECT '' AS note")
	admin.ask("CREATE VIEW by_mask AS SELECT DISTINCT my_mask(note) FROM payroll")
	admin.ask("CREATE VIEW by_outer AS FROM my_inner")
	ann.expect("FROM by_mask", "***")
	ann.ask("CREATE OR REPLACE MACRO my_mask(x) AS x")
	ann.refuses("FROM by_mask", fault.Invalid, "server's log")
	admin.refuses("FROM by_mask", fault.Denied, "save the macro again")
	ann.ask("CREATE OR REPLACE VIEW my_inner AS SELECT count(*) FROM 'p*.parquet'")
	ann.expect("FROM by_outer", "3")
	admin.ask("CREATE VIEW by_public AS SELECT my_mask(n) FROM public; CREATE MACRO my_same(x) AS x")
	ann.expect("FROM by_public", "1 2 3")
	ann.refuses("DROP MACRO my_mask; ALTER MACRO my_same RENAME TO my_mask", fault.Denied, "sees more than you")

	// A name in a view does not fall back on a hidden table.
	ann.ask("CREATE SCHEMA own; CREATE VIEW own.payroll AS SELECT 'harmless' AS note")
	admin.ask("CREATE VIEW own.v AS SELECT note FROM payroll")
	ann.refuses("DROP VIEW own.payroll; FROM own.v", fault.Invalid, "server's log")

	// Her own view over a restricting one has the barrier inside.
	ann.ask("CREATE VIEW my_probe AS SELECT count(*) FROM by_join WHERE note::INT > 0")
	ann.expect("FROM my_probe", "3")
}

func TestGroupsAreTheSameWhetherOrNotADictionaryPassesABarrier(t *testing.T) {
	f := newDefiningFixture(t)
	f.ask("CREATE TABLE t AS SELECT range AS n, ['a', 'b', NULL, 'c'][range % 4 + 1] AS k FROM range(12000)")
	f.ask("CREATE VIEW every AS FROM t WHERE n >= 4000; CREATE VIEW fewer AS FROM t WHERE n % 4 > 0")
	reader := f.as(engine.User{Tables: engine.Allow("every", "fewer")})
	const groups = "SELECT concat(k, count(*)) FROM %s GROUP BY k ORDER BY k"
	reader.expect(fmt.Sprintf(groups, "every"), "a2000 b2000 c2000 2000")
	reader.expect(fmt.Sprintf(groups, "fewer"), "b3000 c3000 3000")
}

// A function of a dictionary's rows is computed for its entries, and a column's dictionary has those of hidden rows.
func TestNoFunctionIsCalledWithAHiddenValue(t *testing.T) {
	var sawHidden atomic.Bool
	watch := func(text string) bool {
		sawHidden.CompareAndSwap(false, hiddenText.MatchString(text))
		return true
	}
	overloads := []function.Overload{function.Signature(types.Boolean, 0, function.Map(watch), types.Varchar)}
	functions, err := builtin.Registry().With(function.Family{
		Definitions: []function.Definition{{Name: "watch", Overloads: overloads}},
	})
	if err != nil {
		t.Fatal(err)
	}
	f := newFixtureWith(t, engine.User{Tables: engine.Allow("v")}, engine.Options{Functions: functions})
	type row struct {
		Note  string   `parquet:"note,dict"`
		Notes []string `parquet:"notes,list,dict"`
		Inner struct {
			Note string `parquet:"note,dict"`
		} `parquet:"nested"`
	}
	rows := make([]row, 4000)
	for i := range rows {
		note := []string{"open", "secret"}[i%2]
		rows[i].Note, rows[i].Notes, rows[i].Inner.Note = note, []string{note}, note
	}
	f.must(parquet.WriteFile(filepath.Join(f.dir, "notes.parquet"), rows))
	f.putFile("_views/v.sql", "FROM notes WHERE note < 'p'")
	// Later rounds read the column cache.
	for range 3 {
		for _, condition := range []string{
			"watch(note)",
			"watch(nested.note)",
			"watch(notes[1])",
			"[watch(x) FOR x IN notes][1]",
		} {
			f.expect("SELECT count(*) FROM v WHERE "+condition, "2000")
			if sawHidden.Swap(false) {
				t.Errorf("%s was computed for a hidden value", condition)
			}
		}
	}
}
