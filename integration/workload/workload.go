// Package workload defines the suites that are tested and timed: how each
// one's tables are generated, and its queries.
package workload

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"chevron/integration/dataset"
	"chevron/integration/oracle"
)

//go:embed queries tables
var files embed.FS

// Query is a named query.
type Query struct{ Name, SQL string }

// Suite is a workload. Its tables are made by tables/NAME.sql, in which $scale
// stands for the scale factor.
type Suite struct {
	Name string
	// Writer writes the suite's files, unless another is asked for.
	Writer dataset.Writer
	// standard is DuckDB's table function that lists the queries of a TPC suite.
	// Other suites keep theirs in queries/NAME.sql.
	standard string
	// tablesOf, if set, is the suite whose tables this one uses.
	tablesOf string
}

// mainTableRows is the size of the largest table of [Everyday] and of [Operators] at scale 1.
const mainTableRows = 10_000_000

// The suites.
var (
	TPCH      = Suite{Name: "tpch", standard: "tpch_queries"}
	TPCDS     = Suite{Name: "tpcds", standard: "tpcds_queries"}
	Everyday  = Suite{Name: "everyday"}
	Operators = Suite{Name: "operators"}
	Skewed    = Suite{Name: "skewed"}
	// Weblog has long text in pyarrow's files, whose dictionaries overflow part-way.
	Weblog  = Suite{Name: "weblog", Writer: dataset.Pyarrow}
	GroupBy = Suite{Name: "groupby"}
	// Vectors has searches among embeddings.
	Vectors = Suite{Name: "vectors"}
	// Cliffs has queries over an event log that take quadratic time unless they are planned with care.
	Cliffs = Suite{Name: "cliffs"}
	// TPCHVariants has TPC-H queries as people write them by hand, with explicit joins and other constants.
	TPCHVariants = Suite{Name: "tpch-variants", tablesOf: "tpch"}
	Oversized    = Suite{Name: "oversized", tablesOf: "tpch"}
	// Dashboard has aggregates that [DashboardViews] can answer.
	Dashboard = Suite{Name: "dashboard", tablesOf: "tpch"}
)

// DashboardViews returns the names and the queries of some materialized views.
func DashboardViews() ([]Query, error) { return readQueries("dashboard-views") }

// Find returns the suite of a name.
func Find(name string) (Suite, error) {
	suites := []Suite{
		TPCH, TPCHVariants, TPCDS, Everyday, Operators, Skewed, Weblog, GroupBy, Vectors, Cliffs, Oversized,
	}
	i := slices.IndexFunc(suites, func(s Suite) bool { return s.Name == name })
	if i < 0 {
		return Suite{}, fmt.Errorf("there is no suite %q; choose from %v", name, suites)
	}
	return suites[i], nil
}

func (s Suite) String() string { return s.Name }

// Dataset returns the suite's tables at a scale, generating them on first use.
func (s Suite) Dataset(ctx context.Context, scale float64) (*dataset.Dataset, error) {
	name := cmp.Or(s.tablesOf, s.Name)
	script, err := files.ReadFile("tables/" + name + ".sql")
	if err != nil {
		return nil, err
	}
	factor := strconv.FormatFloat(scale, 'f', -1, 64)
	return dataset.Open(ctx, name+"-sf"+factor, strings.ReplaceAll(string(script), "$scale", factor))
}

// Queries returns the suite's queries for a scale. In their text, $all_but_ten
// stands for the OFFSET that leaves the last ten rows of the main table.
func (s Suite) Queries(ctx context.Context, scale float64) (queries []Query, err error) {
	if s.standard == "" {
		queries, err = readQueries(s.Name)
		offset := strconv.Itoa(max(int(scale*mainTableRows)-10, 0))
		for i := range queries {
			queries[i].SQL = strings.ReplaceAll(queries[i].SQL, "$all_but_ten", offset)
		}
		return queries, err
	}
	err = oracle.With("", nil, func(db *oracle.DB) error {
		texts, err := db.Strings(ctx, "SELECT query FROM "+s.standard+"() ORDER BY query_nr")
		for i, text := range texts {
			queries = append(queries, Query{fmt.Sprintf("q%02d", i+1), text})
		}
		return err
	})
	return queries, err
}

// readQueries reads a file in which each query follows a line "-- name: NAME".
func readQueries(name string) ([]Query, error) {
	text, err := files.ReadFile("queries/" + name + ".sql")
	if err != nil {
		return nil, err
	}
	var queries []Query
	for _, section := range strings.Split(string(text), "-- name: ")[1:] {
		name, sql, _ := strings.Cut(section, "\n")
		queries = append(queries, Query{name, strings.TrimSpace(sql)})
	}
	return queries, nil
}
