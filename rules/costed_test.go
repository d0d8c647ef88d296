package rules_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"chevron/catalog"
	"chevron/engine"
	"chevron/logical"
	"chevron/rules"
	"chevron/types"
	"chevron/vector"
)

// computedColumn gives a column's value in each row. A name that ends in "_text" makes it text.
type computedColumn struct {
	name  string
	value func(row int) int64
}

func rowNumber(name string) computedColumn {
	return computedColumn{name, func(row int) int64 { return int64(row) }}
}

// scattered is a column of so many equally frequent values, independent of any other.
func scattered(name string, values uint64) computedColumn {
	salt := int64(vector.HashInt(int64(values) + int64(len(name))<<32))
	return computedColumn{name, func(row int) int64 { return int64(vector.HashInt(int64(row)^salt) % values) }}
}

// addComputed adds a table that has parts, so that it is sampled as a lake's tables are.
func (l lake) addComputed(name string, rows int, columns ...computedColumn) {
	table := &catalog.Generated{
		TableName: catalog.Name{Table: name},
		Known: catalog.Facts{
			Rows: int64(rows), RowsExact: true, Version: name, Parts: []catalog.Part{{Path: name, Rows: int64(rows)}},
		},
		Fill: func(column int, out *vector.Vector, from, to int) error {
			out.Reset(to - from)
			for row := from; row < to; row++ {
				if x := columns[column].value(row); out.Type() == types.Varchar {
					vector.Values[string](out)[row-from] = strconv.FormatInt(x, 10)
				} else {
					vector.Values[int64](out)[row-from] = x
				}
			}
			return nil
		},
	}
	for _, column := range columns {
		field := types.Field{Name: column.name, Type: types.Varchar}
		facts := catalog.ColumnFacts{NullsExact: true}
		if !strings.HasSuffix(column.name, "_text") {
			bounds := vector.NoBounds
			for row := range rows {
				bounds = bounds.Union(vector.Bounds{Min: column.value(row), Max: column.value(row)})
			}
			field.Type = types.BigInt
			facts.Min, facts.Max = types.BigIntOf(bounds.Min), types.BigIntOf(bounds.Max)
		}
		table.Fields = append(table.Fields, field)
		table.Known.Columns = append(table.Known.Columns, facts)
	}
	l[name] = table
}

// newStar returns a lake that is large enough for costs to differ.
func newStar() lake {
	l := lake{}
	l.addComputed("sale", 140_000, rowNumber("id"), scattered("s_item", 2000), scattered("s_shop", 100),
		scattered("amount", 1000), scattered("note_text", 1<<20), scattered("memo_text", 1<<21))
	l.addComputed("item", 2000, rowNumber("i_id"), scattered("colour", 50), scattered("item_text", 500))
	l.addComputed("shop", 100, rowNumber("h_id"), scattered("h_land", 10), rowNumber("shop_text"))
	l.addComputed("land", 10, rowNumber("l_id"), rowNumber("land_text"))
	return l
}

var costedRules = []string{
	"inline_cheap_plans", "accumulate_joins", "order_joins", "split_disjunctive_joins", "share_subplans",
	"aggregate_early", "cascade_aggregates", "reduce_build_sides", "fetch_late", "runtime_filters",
}

// TestCostedRules is [TestRules] for the rules that weigh estimates, with the whole pipeline.
func TestCostedRules(t *testing.T) {
	t.Parallel()
	l := newStar()
	for _, name := range append(costedRules, "accumulate_distinct", "limit_join_matches") {
		t.Run(name, func(t *testing.T) {
			checkFile(t, l, rules.Default(), name, filepath.Join("testdata", "costed", name+".txt"))
		})
	}
}

// manyJoins has the conditions of a chain, a star, a clique and a chain of outer joins.
var manyJoins = map[string]string{
	"chain":  "JOIN item t[1] ON t[1].i_id = t[2].colour",
	"star":   "JOIN item t[1] ON t[1].i_id = t0.colour + [1]",
	"clique": "JOIN item t[1] ON t[1].i_id = t[2].i_id",
	"outer":  "LEFT JOIN item t[1] ON t[1].i_id = t[2].colour",
}

// More tables than one graph holds are still all joined by their keys.
func TestManyJoinsHaveNoCrossProduct(t *testing.T) {
	l := newStar()
	for shape, join := range manyJoins {
		joins := 0
		count := rules.Rule{Name: "count", Rewrite: func(_ *rules.Context, root logical.Node) logical.Node {
			logical.Walk(root, func(n logical.Node) bool {
				if join, ok := n.(*logical.Join); ok && len(join.On) == 0 {
					joins++
				}
				return true
			})
			return root
		}}
		sql := "SELECT count(t80.i_id) FROM item t0 " + repeated(80, join, " ")
		got := answer(t, l, append(rules.Default(), count), sql)
		if joins != 0 || got[0] != "[2000]" {
			t.Errorf("%s: %d cross products give %v", shape, joins, got)
		}
	}
}

func BenchmarkFiftyTables(b *testing.B) {
	for shape, join := range manyJoins {
		b.Run(shape, func(b *testing.B) {
			e := engine.New(newStar(), engine.Options{})
			defer e.Close()
			session := e.NewSession(engine.User{})
			defer session.Close()
			sql := "SELECT count(*) FROM item t0 " + repeated(49, join, " ")
			for b.Loop() {
				if _, err := session.Plan(b.Context(), sql); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
