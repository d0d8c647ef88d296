package integration

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chevron/integration/server"
	"chevron/integration/sqlcases"
)

var (
	caseSources  = flag.String("source", "", "run only the SQL cases whose source path matches this regular expression")
	caseReport   = flag.String("report", "", "write every refusal and wrong answer of the SQL cases to this file")
	caseSettings server.Settings
)

func init() {
	flag.BoolVar(&caseSettings.TinyBatches, "tiny-batches", false, "run the SQL cases with batches of three rows")
	flag.BoolVar(&caseSettings.NoRules, "no-rules", false, "run the SQL cases without the optional rules")
}

// leastRightShare is the share of all SQL cases that must be answered right. The rest may be refused.
const leastRightShare = 0.92

func TestSQLCases(t *testing.T) {
	t.Parallel()
	cases, err := sqlcases.Load(conformance(t, "sql-cases/cases.jsonl"))
	must(t, err)
	sources, err := regexp.Compile(*caseSources)
	must(t, err)
	text, err := os.ReadFile("testdata/open-cases.txt")
	must(t, err)
	open := sqlcases.ParseOpenList(string(text))

	chevron := serve(t, t.TempDir())
	var report sqlcases.Report
	for _, c := range cases {
		if sources.MatchString(c.Source) {
			outcomes, err := c.Run(t.Context(), chevron, caseSettings, open)
			must(t, err)
			report = append(report, outcomes...)
		}
	}
	if *caseReport != "" {
		must(t, os.WriteFile(*caseReport, []byte(report.String()), 0o644))
	}
	t.Log(report.Summary())
	switch {
	case len(report) == 0:
		t.Errorf("no case has a source that matches %s", sources)
	case report.Count(sqlcases.Wrong)+report.Count(sqlcases.Broken) > 0:
		t.Error("some queries are wrong or broken; -report FILE lists them")
	case *caseSources == "" && report.RightShare() < leastRightShare:
		t.Errorf("fewer than %.0f%% are right; -report FILE lists the refusals", 100*leastRightShare)
	}
}

func TestLakeCases(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(conformance(t, "lake-cases/cases.json"))
	must(t, err)
	var cases []struct {
		Why, Query string
		Rows       [][]any
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	must(t, decoder.Decode(&cases))

	chevron := serve(t, conformance(t, "lake-cases/lake"))
	for _, c := range cases {
		t.Run(c.Why, func(t *testing.T) {
			var want []string
			for _, row := range c.Rows {
				cells := make([]string, len(row))
				for i, value := range row {
					if cells[i] = fmt.Sprint(value); value == nil {
						cells[i] = "NULL"
					}
				}
				want = append(want, strings.Join(cells, " | "))
			}
			for _, settings := range server.Sweep {
				got, err := chevron.Query(t.Context(), settings, c.Query)
				must(t, err)
				if !slices.Equal(got.Lines(), want) {
					t.Fatalf("%s\nwith %s: got %q, want %q", c.Query, settings, got.Lines(), want)
				}
			}
		})
	}
}
