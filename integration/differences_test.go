package integration

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// incomparableFunctions must only answer, since their values are each engine's own.
var incomparableFunctions = []string{
	"now", "today", "ago", "current_localtime", "current_localtimestamp", // the clock
	"current_database", "current_schemas", "current_user", "version", // the server
	"list_repeat", "json_nodes", // not in DuckDB
	"approx_count_distinct", "list_approx_count_distinct", "approx_quantile", "approx_top_k", // estimates
}

// unorderedFunctions give lists in no fixed order, which are sorted before they are compared.
var unorderedFunctions = []string{"list_distinct", "list_intersect"}

// differences are the faults of TestFunctions that are meant.
type differences []*regexp.Regexp

func readDifferences(t *testing.T) (known differences) {
	text, err := os.ReadFile("testdata/differences.txt")
	must(t, err)
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			known = append(known, regexp.MustCompile("(?s)"+line))
		}
	}
	return known
}

func (d differences) has(fault string) bool {
	return slices.ContainsFunc(d, func(pattern *regexp.Regexp) bool { return pattern.MatchString(fault) })
}
