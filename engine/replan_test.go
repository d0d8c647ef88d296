package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"chevron/engine"
	"chevron/logical"
	"chevron/rules"
	"chevron/types"
)

// newReplanFixture has 600,000 sales, and the 50,000 products and 150,000 buyers that they name.
// Any rules take the place of the default ones.
func newReplanFixture(t *testing.T, pipeline ...rules.Rule) fixture {
	f := newFixtureWith(t, engine.User{}, engine.Options{Workers: 2, Rules: pipeline})
	type sale struct {
		Product int64 `parquet:"product"`
		Buyer   int64 `parquet:"buyer"`
		Amount  int64 `parquet:"amount"`
	}
	type member struct {
		ID   int64  `parquet:"id"`
		Kind int64  `parquet:"kind"`
		Name string `parquet:"name"`
	}
	newMember := func(i int64) member { return member{i, chance(i, 1, 500), fmt.Sprint("name ", i)} }
	writeRows(t, filepath.Join(f.dir, "sales.parquet"), 0, 600_000, func(i int64) sale {
		return sale{chance(i, 2, 50_000), chance(i, 3, 150_000), chance(i, 4, 100)}
	})
	writeRows(t, filepath.Join(f.dir, "products.parquet"), 0, 50_000, newMember)
	writeRows(t, filepath.Join(f.dir, "buyers.parquet"), 0, 150_000, newMember)
	return f
}

type analyzedNode struct {
	Kind, Table string
	Rows        int `json:"actual_rows"`
	Replans     []struct{ Discarded bool }
	Children    []analyzedNode
}

func (f fixture) analyze(sql string) (root analyzedNode) {
	f.Helper()
	f.must(json.Unmarshal([]byte(f.ask("EXPLAIN (ANALYZE, FORMAT json) "+sql)), &root))
	return root
}

func (n analyzedNode) all() []analyzedNode {
	nodes := []analyzedNode{n}
	for _, child := range n.Children {
		nodes = append(nodes, child.all()...)
	}
	return nodes
}

// scanned returns the table of each scan, sorted.
func (n analyzedNode) scanned() string {
	var tables []string
	for _, node := range n.all() {
		if node.Kind == "scan" {
			tables = append(tables, node.Table)
		}
	}
	slices.Sort(tables)
	return strings.Join(tables, " ")
}

const (
	fewProducts = `SELECT sum(amount + b.kind) || min(p.name) FROM sales JOIN products p ON product = p.id
		JOIN buyers b ON buyer = b.id WHERE p.kind < 3`
	mostSales = "SELECT sum(amount) || min(name) FROM sales JOIN products ON product = id WHERE amount > 5"

	salesOfFewProducts = "SELECT sum(amount) FROM sales JOIN products ON product = id WHERE kind = 7"
)

func TestAWrongEstimateChangesThePlan(t *testing.T) {
	f := newReplanFixture(t)
	for _, c := range []struct {
		name, falsehood, sql, scanned string
		discards                      bool
	}{
		{"a small build side", "high", fewProducts, "buyers products sales", false},
		{"a large build side", "low", mostSales, "products sales", true},
		{
			"a computed key", "high", strings.Replace(fewProducts, "p.id", "p.id + 1", 1),
			"buyers products sales", false,
		},
		{
			"a later branch of a union", "high", "SELECT 'first' UNION ALL " + fewProducts,
			"buyers products sales", false,
		},
		{
			"a shared subplan", "high",
			`WITH p AS MATERIALIZED (FROM products WHERE kind = 7 AND random() < 2)
			SELECT sum(amount + b.kind) FROM sales JOIN p ON product = p.id JOIN buyers b ON buyer = b.id
			WHERE amount < (SELECT max(id) FROM p)`,
			"buyers products sales", false,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := f
			f.T = t
			f.ask("SET false_estimates = '" + c.falsehood + "'; SET disabled_rules = 'replan'")
			want := f.ask(c.sql)
			if fixed := f.analyze(c.sql); len(fixed.Replans) > 0 {
				t.Error("it was planned again with the rule off")
			}
			f.ask("RESET disabled_rules")
			f.expect(c.sql, want)
			root := f.analyze(c.sql)
			if len(root.Replans) == 0 || root.Replans[0].Discarded != c.discards || root.scanned() != c.scanned {
				t.Errorf("the plan is not as expected:\n%s", f.ask("EXPLAIN ANALYZE "+c.sql))
			}
			if text := f.ask("EXPLAIN ANALYZE " + c.sql); !strings.Contains(text, "Planned again") {
				t.Errorf("the text does not tell of it:\n%s", text)
			}
		})
	}
}

func TestAPlanStaysWhereAnotherCannotPay(t *testing.T) {
	f := newReplanFixture(t)
	for _, c := range []struct{ falsehood, sql string }{
		{"none", fewProducts},
		{"none", mostSales},
		{"high", "SELECT count(*) FROM products p JOIN buyers b USING (id) WHERE b.kind = 7"},
		{"high", salesOfFewProducts},
	} {
		f.ask("SET false_estimates = '" + c.falsehood + "'")
		if len(f.analyze(c.sql).Replans) > 0 {
			t.Errorf("it was planned again:\n%s", f.ask("EXPLAIN ANALYZE "+c.sql))
		}
	}
}

func TestAStandbyFilterIsMadeOnlyFromASmallerBuildSide(t *testing.T) {
	f := newReplanFixture(t)
	f.ask("SET disabled_rules = 'replan, aggregate_early'")
	for _, c := range []struct {
		falsehood, sql string
		isMade         bool
	}{
		{"high", salesOfFewProducts, true},
		{"none", strings.Replace(salesOfFewProducts, "kind = 7", "kind > 7", 1), false},
	} {
		f.ask("RESET false_estimates")
		want := f.ask(c.sql)
		f.ask("SET false_estimates = '" + c.falsehood + "'")
		f.expect(c.sql, want)
		nodes := f.analyze(c.sql).all()
		sales := nodes[slices.IndexFunc(nodes, func(n analyzedNode) bool { return n.Table == "sales" })]
		text := f.ask("EXPLAIN ANALYZE " + c.sql)
		if !strings.Contains(text, "on standby") || sales.Rows < 600_000 != c.isMade {
			t.Errorf("the filter should be on standby, and made: %t\n%s", c.isMade, text)
		}
	}
}

func TestVolatileRowsAreNeverDiscarded(t *testing.T) {
	f := newReplanFixture(t)
	f.ask("SET false_estimates = 'low'")
	sql := `SELECT sum(r), min(name) FROM (SELECT product, random() AS r FROM sales WHERE amount > 5)
		JOIN products ON product = id`
	root := f.analyze(sql)
	builtOnSales := slices.ContainsFunc(root.all(), func(n analyzedNode) bool {
		return (n.Kind == "join" || n.Kind == "read") && len(n.Children) > 0 &&
			n.Children[len(n.Children)-1].scanned() == "sales"
	})
	isDiscarded := func(r struct{ Discarded bool }) bool { return r.Discarded }
	if !builtOnSales || slices.ContainsFunc(root.Replans, isDiscarded) {
		t.Errorf("the sales were not collected whole:\n%s", f.ask("EXPLAIN ANALYZE "+sql))
	}
}

func TestKeptRowsMayBeOnDiskAndAreFreed(t *testing.T) {
	f := newReplanFixture(t)
	want := f.ask(fewProducts)
	f.ask("SET false_estimates = 'high'; SET operator_memory = 1000")
	root := f.analyze(fewProducts)
	if len(root.Replans) == 0 {
		t.Fatalf("it was not planned again:\n%s", f.ask("EXPLAIN ANALYZE "+fewProducts))
	}
	query, err := f.Plan(t.Context(), fewProducts)
	f.must(err)
	before := f.heldBytes()
	f.expectAtOnce(query, want)
	if after := f.heldBytes(); after > before {
		t.Errorf("%d bytes are still held", after-before)
	}
}

// heldBytes returns what the engine holds in memory and on disk, apart from its caches.
func (f fixture) heldBytes() int64 {
	usage := f.engine.Usage()
	return usage.MemoryBytes - usage.CacheBytes + usage.SpillBytes
}

// expectAtOnce runs a query in several goroutines, each of which runs it twice.
func (f fixture) expectAtOnce(query *engine.Query, want string) {
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			for range 2 {
				if got, err := lastColumn(f.Context(), query); got != want || err != nil {
					f.Errorf("got %q and %v, want %q", got, err, want)
				}
			}
		})
	}
	runs.Wait()
}

func TestAKeptPlanIsPlannedAgainInManySessionsAtOnce(t *testing.T) {
	f := newReplanFixture(t)
	for falsehood, sql := range map[string]string{"high": fewProducts, "low": mostSales} {
		f.ask("RESET false_estimates")
		want := f.ask(sql)
		f.keepPlan(sql, want)
		set := "SET false_estimates = '" + falsehood + "'"
		f.ask(set)
		if f.reuses(sql, want) {
			t.Errorf("the plan outlasted %s", set)
		}
		// The plan is kept before it has ever run.
		_, err := f.Plan(t.Context(), sql)
		f.must(err)
		before := f.engine.Usage().ReusedPlans
		var sessions sync.WaitGroup
		for range 3 {
			other := f.as(engine.User{})
			other.ask(set)
			query, err := other.Plan(t.Context(), sql)
			f.must(err)
			sessions.Go(func() { other.expectAtOnce(query, want) })
		}
		sessions.Wait()
		if f.engine.Usage().ReusedPlans != before+3 {
			t.Error("the sessions did not share a plan")
		}
	}
}

// beforeOrdering returns the default rules, with a call before each ordering of joins.
func beforeOrdering(call func()) rules.Pipeline {
	pipeline := rules.Default()
	at := slices.IndexFunc(pipeline, func(rule rules.Rule) bool { return rule.Name == "order_joins" })
	order := pipeline[at].Rewrite
	pipeline[at].Rewrite = func(c *rules.Context, root logical.Node) logical.Node {
		call()
		return order(c, root)
	}
	return pipeline
}

func TestOnlyTheFirstRunOfAPlanPlansAgain(t *testing.T) {
	var orderings atomic.Int64
	f := newReplanFixture(t, beforeOrdering(func() { orderings.Add(1) })...)
	for falsehood, sql := range map[string]string{"high": fewProducts, "low": mostSales} {
		f.ask("SET false_estimates = '" + falsehood + "'")
		query, err := f.Plan(t.Context(), sql)
		f.must(err)
		orderings.Store(0)
		want, err := lastColumn(t.Context(), query)
		f.must(err)
		first := orderings.Swap(0)
		f.expectAtOnce(query, want)
		if first == 0 || orderings.Load() > 0 {
			t.Errorf("%s: the first run planned %d times, and later ones %d", sql, first, orderings.Load())
		}
	}
}

func TestPlanningAgainCanBeCanceled(t *testing.T) {
	interrupt := func() {}
	f := newReplanFixture(t, beforeOrdering(func() { interrupt() })...)
	for falsehood, sql := range map[string]string{"high": fewProducts, "low": mostSales} {
		f.ask("SET false_estimates = '" + falsehood + "'")
		want := f.ask(sql)
		query, err := f.Plan(t.Context(), sql)
		f.must(err)
		before := f.heldBytes()
		ctx, cancel := context.WithCancel(t.Context())
		interrupt = cancel
		if err := query.Discard(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", sql, err)
		}
		if after := f.heldBytes(); after > before {
			t.Errorf("%s: %d bytes are still held", sql, after-before)
		}
		f.expectAtOnce(query, want)
	}
}

func TestPartitionsWithParametersArePlannedAgain(t *testing.T) {
	var orderings atomic.Int64
	f := newReplanFixture(t, beforeOrdering(func() { orderings.Add(1) })...)
	const sql = `SELECT amount || b.name FROM sales JOIN products p ON product = p.id
		LEFT JOIN buyers b ON buyer = b.id WHERE p.kind = `
	sorted := func(answer string) []string { return slices.Sorted(strings.FieldsSeq(answer)) }
	want := sorted(f.ask(sql + "7"))
	f.ask("SET false_estimates = 'high'; SET shrink_thresholds = true")
	statement, err := f.Prepare(t.Context(), sql+"?")
	f.must(err)
	split, err := statement.Split(t.Context(), engine.SplitOptions{Most: 3}, types.BigIntOf(7))
	f.must(err)
	var answers []string
	for _, partition := range split.Partitions {
		query, err := f.PlanPartition(t.Context(), partition)
		f.must(err)
		orderings.Store(0)
		answer, err := lastColumn(t.Context(), query)
		f.must(err)
		answers = append(answers, answer)
		if orderings.Load() == 0 {
			t.Error("a partition was not planned again")
		}
	}
	if got := sorted(strings.Join(answers, " ")); len(answers) != 3 || !slices.Equal(got, want) {
		t.Errorf("%d partitions have %d words, want %d", len(answers), len(got), len(want))
	}
}
