package integration

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"chevron/integration/answer"
	"chevron/integration/dataset"
	"chevron/integration/server"
	"chevron/integration/workload"
)

var advisesTPCDS = flag.Bool("advise-tpcds", false, "run TestAdvisedViews on TPC-DS in place of TPC-H")

// TestAdvisedViews runs a suite, makes every view that is then advised, and checks the answers that use them.
func TestAdvisedViews(t *testing.T) {
	t.Parallel()
	const scale = 0.1
	suite := workload.TPCH
	if *advisesTPCDS {
		suite = workload.TPCDS
	}
	data, err := suite.Dataset(t.Context(), scale)
	must(t, err)
	t.Cleanup(func() { must(t, data.Close()) })
	source, err := data.Lake(t.Context(), dataset.Layout{})
	must(t, err)
	files, err := filepath.Glob(filepath.Join(source, "*.parquet"))
	must(t, err)
	chevron := serve(t, t.TempDir())
	chevron.Flags = append(chevron.Flags, "--writable")
	for _, file := range files {
		must(t, os.Symlink(file, filepath.Join(chevron.Lake, filepath.Base(file))))
	}
	queries, err := suite.Queries(t.Context(), scale)
	must(t, err)
	ask := func(statement string) *answer.Result {
		result, err := chevron.Query(t.Context(), server.Settings{}, statement)
		if err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
		return result
	}
	for _, query := range queries {
		ask(query.SQL)
	}
	advice, promised := ask("SELECT statement, queries FROM system.view_advice").Rows, 0
	for _, row := range advice {
		statement := row[0].Shape
		if unquoted, err := strconv.Unquote(statement); err == nil {
			statement = unquoted
		}
		count, err := strconv.Atoi(row[1].Shape)
		must(t, err)
		promised += count
		t.Log(statement)
		ask(statement)
	}
	served := 0
	for _, query := range queries {
		if strings.Contains(ask("EXPLAIN " + query.SQL).Rows[0][1].Shape, "Used ") {
			served++
			if err := data.Verify(t.Context(), query.SQL, ask(query.SQL)); err != nil {
				t.Errorf("%s: %v", query.Name, err)
			}
		}
	}
	t.Logf("%d views serve %d of %d queries", len(advice), served, len(queries))
	if served < promised || 3*served < len(queries) {
		t.Errorf("the advice was for %d queries", promised)
	}
}
