package rules_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"chevron/catalog"
	"chevron/logical"
	"chevron/rules"
)

// inequalities returns a condition between the tables a and b.
func (r *generator) inequalities(depth int) string {
	column := func() string { return r.pick("k", "j", "id") }
	ordering := func() string { return r.pick("<", "<=", ">", ">=") }
	switch choice := r.IntN(10); {
	case depth > 0 && choice < 6:
		return fmt.Sprintf("(%s %s %s)", r.inequalities(depth-1), r.pick("AND", "AND", "OR"), r.inequalities(depth-1))
	case choice == 6:
		return fmt.Sprintf("(b.%[1]s %[2]s a.%[1]s OR b.%[1]s = a.%[1]s AND b.v %[3]s a.v)",
			column(), r.pick("<", ">"), ordering())
	case choice == 7:
		return fmt.Sprintf("(b.%[1]s %[2]s a.k AND b.%[1]s %[3]s a.id)", column(), r.pick(">", ">="), r.pick("<", "<="))
	case choice == 8:
		return r.pick("a.v > 1", "b.v < 2", "b.j IS NULL", "a.s = b.s", "a.u <> b.u",
			"greatest(a.k, b.k) <= least(a.j, b.j)")
	}
	return fmt.Sprintf("b.%s %s a.%s", column(), r.pick(ordering(), ordering(), "=", "<>"), column())
}

func (r *generator) inequalityQuery() string {
	join := fmt.Sprintf("p a %s JOIN %s b ON %s", r.pick("", "LEFT"), r.pick("q", "x"), r.inequalities(2))
	if r.IntN(4) == 0 {
		return fmt.Sprintf("SELECT a.id, b.id FROM %s "+
			"QUALIFY row_number() OVER (PARTITION BY a.id ORDER BY b.%s %s, b.id) <= %d",
			join, r.pick("k", "j"), r.pick("", "DESC"), 1+r.IntN(2))
	}
	call := func() string {
		return r.pick("count(*)", "sum(b.v)", "sum(b.v::HUGEINT)", "max(b.s)",
			"count(DISTINCT b.v)", "sum(coalesce(b.v, 1))",
			"median(b.v)", "count(*) FILTER (b.k > 0)", "arg_max(b.s, b.id)", "any_value(b.v ORDER BY b.id DESC)")
	}
	return fmt.Sprintf("SELECT %s, %s, %s FROM %s GROUP BY 1",
		r.pick("a.id", "a.id", "a.v", "a.v IS NULL"), call(), call(), join)
}

// The rules that spare a join on inequalities its pairs fire only for large tables, so small ones claim to be that.
func TestInequalityJoins(t *testing.T) {
	t.Parallel()
	plain, _ := rules.Default().Without(rules.AllOptional)
	watched, fired := countFirings(rules.Default())
	for seed := range uint64(*falseQueries) {
		r := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		l, sql := r.lake(), r.inequalityQuery()
		for _, table := range l {
			facts := &table.(*misestimated).facts
			facts.Rows = 1 << 24
			facts.Columns = slices.Repeat([]catalog.ColumnFacts{{Distinct: 1 << 24}}, len(facts.Columns))
			facts.Columns[3].Distinct = 4
		}
		if got, want := answer(t, l, watched, sql), answer(t, l, plain, sql); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %s\ngives %v, and without rules %v", seed, sql, got, want)
		}
	}
	for _, name := range []string{"accumulate_joins", "accumulate_distinct", "limit_join_matches", "bound_joins"} {
		t.Log(name, fired[name])
		if fired[name] == 0 {
			t.Errorf("%s never fired", name)
		}
	}
}

// countFirings returns a pipeline that counts, by name, how often each rule changes a plan.
func countFirings(pipeline rules.Pipeline) (rules.Pipeline, map[string]int) {
	fired := map[string]int{}
	for i, rule := range pipeline {
		pipeline[i].Rewrite = func(c *rules.Context, root logical.Node) logical.Node {
			rewritten := rule.Rewrite(c, root)
			if rewritten != root {
				fired[rule.Name]++
			}
			return rewritten
		}
	}
	return pipeline, fired
}
