package rules_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"chevron/catalog"
	"chevron/logical"
	"chevron/rules"
	"chevron/types"
)

var falseQueries = flag.Int("false-queries", 600, "how many queries TestFalseEstimates tries")

// generator makes random queries, and small tables that claim any size.
// So every costed rule fires, and every order of joins comes up.
type generator struct {
	*rand.Rand
	aliases int
}

func (r *generator) pick(choices ...string) string { return choices[r.IntN(len(choices))] }

func (r *generator) lake() lake {
	l := lake{}
	fields := []types.Field{
		{Name: "k", Type: types.BigInt}, {Name: "j", Type: types.BigInt}, {Name: "v", Type: types.Integer},
		{Name: "s", Type: types.Varchar}, {Name: "u", Type: types.Varchar}, {Name: "id", Type: types.BigInt},
	}
	for _, name := range []string{"p", "q", "r", "x"} {
		rows := make([][]types.Value, r.IntN(9))
		for i := range rows {
			for _, field := range fields {
				value := types.NullOf(field.Type)
				if x := r.Int64N(5); x < 4 && field.Type == types.Varchar {
					value = types.VarcharOf(fmt.Sprint(x))
				} else if x < 4 {
					value = types.ValueOf(field.Type, x)
				}
				rows[i] = append(rows[i], value)
			}
			rows[i][len(fields)-1] = types.BigIntOf(int64(i))
		}
		table := catalog.OfValues(catalog.Name{Table: name}, fields, rows)
		claimed := &misestimated{table, catalog.Facts{Rows: 1 << r.IntN(30)}}
		if name == "x" || r.IntN(3) == 0 {
			claimed.facts.Parts = []catalog.Part{{Path: name}}
		}
		for range fields {
			guess := catalog.ColumnFacts{Distinct: float64(int(1) << r.IntN(16))}
			claimed.facts.Columns = append(claimed.facts.Columns, guess)
		}
		l[name] = claimed
	}
	return l
}

// misestimated is a table whose guesses are false. It states no false fact.
type misestimated struct {
	catalog.Table
	facts catalog.Facts
}

func (c *misestimated) Facts() *catalog.Facts { return &c.facts }

func (r *generator) alias() string {
	r.aliases++
	return fmt.Sprint("t", r.aliases)
}

func (r *generator) number(aliases ...string) string {
	return r.pick(aliases...) + r.pick(".k", ".k", ".j")
}

func (r *generator) relation(shared ...string) string {
	table := r.pick("p", "q", "r")
	return r.pick(append(shared, table, table, table, table, table, table,
		"(FROM "+table+" WHERE v > 0)",
		"(SELECT k, j, count(*)::INTEGER AS v, min(s) AS s, max(u) AS u FROM "+table+" GROUP BY k, j)",
		"(SELECT k, j, rank() OVER (PARTITION BY k ORDER BY v)::INTEGER AS v, s, u FROM "+table+")",
		"(SELECT k, j, sum(v) OVER (PARTITION BY k)::INTEGER AS v, s, u FROM "+table+")",
		"(FROM "+table+" QUALIFY rank() OVER (PARTITION BY j ORDER BY v) <= 2)",
		"(FROM "+table+" UNION ALL FROM p)",
		"(FROM "+table+" ORDER BY ALL LIMIT 3)",
	)...)
}

func (r *generator) condition(left []string, right string) string {
	operators := []string{" = ", " = ", " = ", " = ", " = ", " < ", " IS NOT DISTINCT FROM ", " + 1 = "}
	condition := r.number(left...) + r.pick(operators...) + r.number(right)
	if r.IntN(6) == 0 {
		condition = "(" + condition + " OR " + r.number(left...) + " = " + r.number(right) + ")"
	}
	return condition + r.pick("", "", "",
		" AND "+r.number(left...)+" = "+r.number(right),
		" AND "+r.pick(left...)+".v <> "+right+".j",
		" AND "+r.pick(left...)+".v = "+right+".k")
}

// from returns FROM and WHERE clauses, and the aliases that they make visible.
func (r *generator) from(joins int, shared ...string) (string, []string) {
	visible := []string{r.alias()}
	sql := "FROM " + r.relation(shared...) + " " + visible[0]
	for range joins {
		kind, alias := r.pick("", "", "", "", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"), r.alias()
		sql += fmt.Sprintf(" %s JOIN %s %s ON %s", kind, r.relation(shared...), alias, r.condition(visible, alias))
		if kind != "SEMI" && kind != "ANTI" {
			visible = append(visible, alias)
		}
	}
	inner := r.alias()
	correlated := fmt.Sprintf("FROM %s %s JOIN q ON q.k = %[2]s.j WHERE %s",
		r.relation(shared...), inner, r.condition(visible, inner))
	number := func() string { return r.number(visible...) }
	where := r.pick("", "", "",
		" WHERE "+number()+" IS NULL",
		" WHERE "+number()+" = "+number(),
		" WHERE "+r.pick("", "NOT ", number()+" = 1 OR ")+"EXISTS ("+correlated+")",
		" WHERE "+number()+r.pick(" IN ", " NOT IN ")+"(SELECT q.j "+correlated+")",
		" WHERE (("+number()+", "+number()+") IN (SELECT q.j, q.k "+correlated+")) IS "+r.pick("NULL", "FALSE"),
		" WHERE ("+number()+" > ANY (SELECT q.j "+correlated+")) IS NOT TRUE",
		" WHERE "+number()+" >= (SELECT j FROM x y WHERE y.id = "+number()+")",
		" WHERE "+number()+" >= (SELECT "+r.pick("min", "count")+"(q.v) "+r.pick(correlated, "FROM q")+")")
	return sql + where, visible
}

func (r *generator) query() string {
	shared, visible := r.from(r.IntN(2))
	definition := fmt.Sprintf("(SELECT %s AS k, %s AS j, %[3]s.v, %[3]s.s, %[3]s.u %s)",
		r.number(visible...), r.number(visible...), r.pick(visible...), shared)
	from, visible := r.from(1+r.IntN(4), "w", definition)
	a, b := r.pick(visible...), r.pick(visible...)
	with := "WITH w AS " + definition + " "
	if r.IntN(4) == 0 {
		// Rows that tie have the same id, and so the same text.
		from = strings.Replace(from, "FROM ", "FROM x, ", 1)
		return with + fmt.Sprintf("SELECT x.*, %s.j %s ORDER BY x.id, %[1]s.j LIMIT 3", b, from)
	}
	calls := make([]string, 1+r.IntN(3))
	for i := range calls {
		calls[i] = strings.NewReplacer("$a", a, "$b", b).Replace(r.pick(
			"count(*)", "count($a.v)", "sum($a.v)", "sum(coalesce($a.v, 7))", "min($a.s)", "max($b.u)",
			"count(DISTINCT $b.j)", "bit_xor($a.v)", "avg($a.v)", "sum($a.v) FILTER ($a.j > 1)",
			"sum(CASE WHEN $b.v > 1 THEN $a.v END)",
			"count(CASE WHEN $b.v = 1 THEN $a.v WHEN $b.v = 2 THEN 1 ELSE 0 END)"))
	}
	keys := r.pick("", b+".s, ", b+".s, "+b+".u, ", b+".s, "+a+".j, ", "coalesce("+a+".j, "+b+".j), ")
	return with + "SELECT " + keys + strings.Join(calls, ", ") + " " + from + " GROUP BY ALL"
}

func TestFalseEstimates(t *testing.T) {
	t.Parallel()
	plain, _ := rules.Default().Without(rules.AllOptional)
	watched, fired := countFirings(rules.Default())
	for seed := range uint64(*falseQueries) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
			l, sql := r.lake(), r.query()
			want := answer(t, l, plain, sql)
			if got := answer(t, l, watched, sql); !slices.Equal(got, want) {
				t.Fatalf("%s\ngives %v, and without rules %v", sql, got, want)
			}
			// With thresholds shrunk, a query is planned again at every checkpoint.
			// Its second run repeats those changes.
			query, err := plan(t, l, watched, "SET shrink_thresholds = true; SET batch_size = 2; "+sql)
			if err != nil {
				t.Fatal(err)
			}
			for run := range 2 {
				if rows, err := rowsOf(t, query); err != nil || !slices.Equal(sortedLines(rows), want) {
					t.Fatalf("run %d: %s\ngives %v and %v, and without rules %v", run, sql, rows, err, want)
				}
			}
		})
	}
	for _, name := range append(costedRules, "join_window_totals", "choose_band_joins") {
		t.Log(name, fired[name])
		if fired[name] == 0 {
			t.Errorf("%s never fired", name)
		}
	}
}

func TestSampledJoinsChangeNoAnswer(t *testing.T) {
	t.Parallel()
	plain, _ := rules.Default().Without(rules.AllOptional)
	// The tables are too small for their skew to count.
	sampleAll := func(c *rules.Context, root logical.Node) logical.Node {
		c.Estimator.SampleJoins()
		return root
	}
	sampling, err := rules.Default().Replace("sample_skewed_joins",
		rules.Rule{Name: "sample_joins", Rewrite: sampleAll})
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(*falseQueries) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
			l, sql := r.lake(), r.query()
			for name, table := range l {
				// Only a table with parts is sampled, and only one of moderate size is searched.
				facts := table.Facts()
				facts.Parts, facts.Rows = []catalog.Part{{Path: name}}, 1<<r.IntN(12)
			}
			if got, want := answer(t, l, sampling, sql), answer(t, l, plain, sql); !slices.Equal(got, want) {
				t.Fatalf("%s\ngives %v, and without rules %v", sql, got, want)
			}
		})
	}
}
