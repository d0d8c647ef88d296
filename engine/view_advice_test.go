package engine_test

import (
	"strings"
	"testing"

	"chevron/engine"
)

// newAdvisedFixture has 20,000 visits over 50 days, and the table of their pages. Some names need quotes.
func newAdvisedFixture(t *testing.T) fixture {
	f := newDefiningFixture(t)
	f.ask(`CREATE TABLE visits AS
		SELECT i AS id, (i % 5)::INTEGER AS page, ['web', 'app'][i % 2 + 1] AS "from",
			(i % 7 * 1.5)::DECIMAL(9, 2) AS spent,
			TIMESTAMP '2024-01-01' + to_seconds(i * 216) AS seen, if(i % 2 = 0, '1', 'none') AS "odd ""code"""
		FROM range(20000) AS numbers(i)`)
	f.ask("CREATE TABLE pages AS SELECT i AS page, 'it''s ' || i % 2 AS title FROM range(5) AS numbers(i)")
	return f
}

// advice returns the statements that are advised, in the order of their texts.
func (f fixture) advice() string {
	return f.ask("SELECT coalesce(string_agg(statement, ';\n' ORDER BY statement), '') FROM system.view_advice")
}

func TestAdviceServesItsQueries(t *testing.T) {
	t.Parallel()
	f := newAdvisedFixture(t)
	queries := []string{
		"SELECT month(seen), sum(spent * (1 - page)) FROM visits WHERE seen >= '2024-01-10' GROUP BY ALL ORDER BY ALL",
		`SELECT avg(spent) FROM visits WHERE "from" = 'web' AND seen < '2024-02-01'`,
		`SELECT avg(spent) FROM visits WHERE "from" = 'app' AND seen < '2024-02-03'`,
		`SELECT title, count(*) FILTER (WHERE title <> 'it''s 1') FROM pages p JOIN visits v ON v.page = p.page
			WHERE spent > 2.5 GROUP BY ROLLUP (title) ORDER BY ALL`,
		// Without its condition, the view would fail.
		`SELECT sum("odd ""code"""::INTEGER) FROM visits WHERE "from" = 'web'`,
	}
	var answers []string
	for _, query := range queries {
		answers = append(answers, f.ask(query))
	}
	f.ask(queries[0])
	for _, useless := range []string{
		"SELECT count(*) FROM (SELECT id, sum(spent) FROM visits GROUP BY id)", "SELECT median(id) FROM visits",
		"SELECT sum(spent * random()) FROM visits", "SELECT count(*) FROM visits",
		"SELECT sum(range) FROM range(99999)",
		"SELECT sum(spent) FROM visits WHERE seen < now()::TIMESTAMP", "FROM system.view_advice",
	} {
		f.ask(useless)
	}
	want := `CREATE MATERIALIZED VIEW visits_by_from_seen_day AS SELECT "from", seen::DATE AS seen_day, ` +
		`avg(spent) AS avg_spent, count(*) AS row_count, sum(spent * (1 - page)) AS sum_spent FROM visits GROUP BY ALL;
CREATE MATERIALIZED VIEW visits_by_title AS SELECT title, count(*) AS row_count, ` +
		`count(*) FILTER (WHERE title <> 'it''s 1') AS count_title ` +
		`FROM pages, visits WHERE pages.page = visits.page AND spent > 2.5 GROUP BY ALL;
CREATE MATERIALIZED VIEW visits_totals AS SELECT count(*) AS row_count, ` +
		`sum("odd ""code"""::INTEGER) AS "sum_odd ""code""" FROM visits WHERE "from" = 'web'`
	got := f.advice()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	f.expect("SELECT sum(queries) FROM system.view_advice WHERE saved_ms > 0 AND estimated_rows <= 2000", "6")
	f.ask(got)
	for i, query := range queries {
		f.expect(query, answers[i])
		if plan := f.ask("EXPLAIN " + query); !strings.Contains(plan, "Used the materialized view") {
			t.Errorf("%s has the plan\n%s", query, plan)
		}
	}
	if left := f.advice(); left != "" {
		t.Errorf("with the views there is still the advice %s", left)
	}
}

func TestAdviceKeepsToGrants(t *testing.T) {
	t.Parallel()
	f := newAdvisedFixture(t)
	f.ask("CREATE VIEW web AS SELECT page, spent FROM visits WHERE \"from\" = 'web'")
	admin := f.as(engine.User{Name: "admin", Admin: true})
	ann := f.as(engine.User{Name: "ann", Tables: engine.Allow("visits")})
	bob := f.as(engine.User{Name: "bob", Tables: engine.Allow("web")})
	overseer := f.as(engine.User{Name: "overseer", Admin: true, Tables: engine.Allow("pages")})
	bob.ask("SELECT page, sum(spent) FROM web GROUP BY page")
	if advice := ann.advice(); advice != "" {
		t.Errorf("ann learns of another's query: %s", advice)
	}
	ann.ask("SELECT max(id) FROM visits WHERE page = 1")
	for name, user := range map[string]fixture{"bob": bob, "overseer": overseer} {
		if advice := user.advice(); advice != "" {
			t.Errorf("%s learns of a hidden table: %s", name, advice)
		}
	}
	ann.expect("SELECT sum(queries) FROM system.view_advice", "1")
	admin.expect("SELECT sum(queries) FROM system.view_advice", "2")
}

func TestExplainTellsOfViews(t *testing.T) {
	t.Parallel()
	f := newAdvisedFixture(t)
	f.ask(`CREATE MATERIALIZED VIEW by_page AS SELECT page, id % 2 AS by_parity, sum(spent) FROM visits GROUP BY ALL;
		CREATE MATERIALIZED VIEW by_day AS SELECT seen::DATE, sum(spent) FROM visits GROUP BY ALL`)
	const query = "SELECT sum(spent) FROM visits WHERE page > 1"
	plan := strings.Join(strings.Fields(f.ask("EXPLAIN (ANALYZE, FORMAT json) "+query)), "")
	for _, want := range []string{
		`"table":"by_page"`,
		`"materialized_views":[{"name":"by_page","used":true},{"name":"by_day","used":false,"reason":"itdoesnotkeep`,
	} {
		if !strings.Contains(plan, want) {
			t.Errorf("the plan lacks %s: %s", want, plan)
		}
	}

	substrait, err := f.PlanSubstrait(f.Context(), []byte(f.ask("EXPLAIN (FORMAT substrait) "+query)), engine.Explain)
	f.must(err)
	plan, err = lastColumn(f.Context(), substrait)
	if err != nil || !strings.Contains(plan, "Used the materialized view by_page.") {
		t.Errorf("as Substrait, the plan is %s (%v)", plan, err)
	}

	ann := f.as(engine.User{Name: "ann", Tables: engine.Allow("visits")})
	if plan := ann.ask("EXPLAIN (RULES) " + query); strings.Contains(plan, "by_") {
		t.Errorf("ann learns of a hidden view: %s", plan)
	}
}
