package sqlfront

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"chevron/catalog"
	"chevron/fault"
	"chevron/types"
)

func TestCommands(t *testing.T) {
	for script, want := range map[string]Command{
		"SET Batch_Size = 1 + 2":                   &Set{"batch_size", types.ValueOf(types.Integer, int64(3))},
		"SET TIME ZONE 'Asia/Tokyo'":               &Set{"timezone", types.VarcharOf("Asia/Tokyo")},
		"SET disabled_rules TO none_":              &Set{"disabled_rules", types.VarcharOf("none_")},
		"SET x TO DEFAULT":                         &Reset{"x"},
		"RESET X":                                  &Reset{"x"},
		"USE chevron.sales":                        &Use{"sales"},
		"USE chevron":                              &Use{"main"},
		"ROLLBACK":                                 &Transaction{Rollback},
		"ANALYZE":                                  &Analyze{},
		"ANALYZE main.t":                           &Analyze{testTable},
		"CREATE STATISTICS ON B, a FROM t":         &CreateStatistics{testTable, []string{"b", "a"}},
		"create statistics both_ on (a, s) from t": &CreateStatistics{testTable, []string{"a", "s"}},
		"DROP VIEW IF EXISTS temp.main.v": &DropDefinitions{
			Kind: catalog.ViewDefinition, Names: []catalog.Name{{Schema: "temp", Table: "v"}}, IfExists: true,
		},
		"EXPLAIN (SELECT 1)":                           &Explain{Format: FormatText},
		"EXPLAIN ANALYZE FROM t":                       &Explain{Analyze: true, Format: FormatText},
		"EXPLAIN (ANALYZE false, RULES) FROM t":        &Explain{Rules: true, Format: FormatText},
		"EXPLAIN (analyze, FORMAT 'Substrait') FROM t": &Explain{Analyze: true, Format: FormatSubstrait},
	} {
		got := mustBind(t, newEnvironment(), script)
		if explain, ok := got.(*Explain); ok {
			if explain.SQL != script {
				t.Errorf("%s: the text is %q", script, explain.SQL)
			}
			explain.Plan, explain.SQL = nil, ""
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", script, got, want)
		}
	}
}

func TestErrorsPointAtTheirCause(t *testing.T) {
	for _, test := range []struct {
		script, at string
		code       fault.Code
		message    string
	}{
		{"SELECT 1; SELECT FROM WHERE", "WHERE", fault.Syntax, "syntax error"},
		{"SELECT 1; SELECT 'open", "'open", fault.Syntax, "unterminated"},
		{
			"SELECT 1;\nSELECT a + nme FROM (SELECT 1 a, 2 AS name) p",
			"nme",
			fault.NotFound,
			`table "p" has no column "nme"; did you mean "name"?`,
		},
		{"SELECT a FROM t, t u", "a FROM", fault.Invalid, "use t.a or u.a"},
		{"SELECT sum(b), b + 1 FROM t", "b + 1", fault.Invalid, "must be in GROUP BY"},
		{"FROM t WHERE sum(a) > 1", "sum", fault.Invalid, "cannot be used in WHERE"},
		{"SELECT a::intger FROM t", "intger", fault.NotFound, `did you mean "integer"?`},
		{"FROM t, missing", "missing", fault.NotFound, "no table"},
		{"WITH sales AS (FROM t) FROM sale", "", fault.NotFound, `did you mean "sales"?`},
		{"EXPLAIN (VERBOSE) FROM t", "VERBOSE", fault.Unsupported, "no option"},
		{"CREATE TEMP TABLE u (a INT) SORTED BY (a, zz DESC)", "zz", fault.NotFound, "no column"},
		{"CREATE TABLE u PARTITIONED BY (week(a)) AS FROM t", "", fault.Invalid, "bucket(count, column)"},
		{"CREATE STATISTICS ON a, zz FROM t", "zz", fault.NotFound, "no column"},
		{"INSERT INTO t VALUES (1)", "", fault.Denied, "read-only"},
		{"CREATE TABLE u (a INT PRIMARY KEY)", "PRIMARY", fault.Unsupported, "PRIMARY KEY is not supported"},
		{"ATTACH 'x'", "", fault.Unsupported, "ATTACH"},
		{"SELECT ?", "", fault.Invalid, "1 parameters"},
	} {
		_, err := bindLast(t, newEnvironment(), test.script)
		if err == nil || fault.CodeOf(err) != test.code || !strings.Contains(err.Error(), test.message) {
			t.Errorf("%s: got %v", test.script, err)
		} else if at := fault.OffsetOf(err); test.at != "" && at != strings.Index(test.script, test.at) {
			t.Errorf("%s: points at %d, not at %q", test.script, at, test.at)
		}
	}
}

func TestViewsAreBoundAtEachUse(t *testing.T) {
	env := newEnvironment()
	views := env.Catalog.(*testCatalog).views
	define := func(script string) {
		create := mustBind(t, env, script).(*CreateView)
		views[create.Name] = create.View
	}
	define("CREATE TEMP VIEW v(x) AS SELECT a, a, a FROM t")
	define("CREATE TEMP VIEW w AS FROM v")
	got := mustBind(t, env, "WITH v AS (SELECT 1) FROM w").(*Query).Plan.Names
	if !slices.Equal(got, []string{"x", "a", "a_1"}) {
		t.Errorf("got the columns %q", got)
	}
	define("CREATE OR REPLACE TEMP VIEW v AS FROM w")
	const script = "SELECT 1 FROM v"
	_, err := bindLast(t, env, script)
	if fault.CodeOf(err) != fault.Exhausted || fault.OffsetOf(err) != len(script)-1 || len(err.Error()) > 300 {
		t.Errorf("a view that uses itself: got %.400v at %d", err, fault.OffsetOf(err))
	}
}

func TestFilesAndVersionsReachTheCatalog(t *testing.T) {
	env := newEnvironment()
	mustBind(t, env, "SELECT sales.a FROM 'x/sales.parquet', parquet_scan(['a', 'b'], Union_By_Name = true), "+
		"t AT (VERSION => 1 + 2)")
	got := env.Catalog.(*testCatalog)
	paths := types.NestedOf(types.List(types.Varchar), []types.Value{types.VarcharOf("a"), types.VarcharOf("b")})
	calls := []catalog.Arguments{
		{Positional: []types.Value{types.VarcharOf("x/sales.parquet")}},
		{Positional: []types.Value{paths}, Named: map[string]types.Value{"union_by_name": types.BoolOf(true)}},
	}
	versions := []catalog.Version{{Value: types.BigIntOf(3)}}
	if !reflect.DeepEqual(got.calls, calls) || !reflect.DeepEqual(got.versions, versions) {
		t.Errorf("got %+v and %+v", got.calls, got.versions)
	}
}
