package integration

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"chevron/integration/calls"
	"chevron/integration/sweep"
)

// These bound processor time, and allow for a checked build. The benchmark's suite limits has the real bound.
const (
	maxLate = 500 * time.Millisecond
	maxBusy = 5 * time.Second
)

func limitedServer(t *testing.T, timeout time.Duration) *sweep.Runner {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the server's usage is read from /proc")
	}
	binary, err := binary()
	must(t, err)
	runner := &sweep.Runner{Binary: binary, Lake: t.TempDir(), Timeout: timeout}
	t.Cleanup(func() { must(t, runner.Close()) })
	return runner
}

func runWithinLimits(t *testing.T, runner *sweep.Runner, sql string) codes.Code {
	t.Helper()
	outcome, err := runner.Run(t.Context(), sql)
	report := fmt.Sprintf("%s, %d MB, %s late, %s busy: %.400s",
		outcome.Code, outcome.Resident/1_000_000, outcome.Late, outcome.Busy, sql)
	switch {
	case err != nil:
		t.Errorf("%.400s: %v", sql, err)
	case outcome.Resident > sweep.MaxResident || outcome.Late > maxLate || outcome.Busy > maxBusy:
		t.Error(report)
	case testing.Verbose():
		t.Log(report)
	}
	return outcome.Code
}

// TestLimitsOfFunctions runs a seeded part of the sweep of functions, casts and window aggregates over huge values.
func TestLimitsOfFunctions(t *testing.T) {
	const functions, statements = 40, 30
	runner := limitedServer(t, 200*time.Millisecond)
	random := rand.New(rand.NewPCG(*firstSeed, 0))
	generator := calls.New(calls.Options{Seed: *firstSeed, Breadth: 1, Huge: true})
	names := generator.Functions()
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	cases := sweep.Cases(generator, names[:functions])
	random.Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	for _, c := range cases[:statements] {
		runWithinLimits(t, runner, c.SQL)
	}
}

// TestLimitsOfMemory makes values that are many times the size of their arguments.
func TestLimitsOfMemory(t *testing.T) {
	t.Parallel()
	runner := limitedServer(t, 10*time.Minute)
	for _, call := range []string{
		"('[' || repeat('1,', n) || '1]')::INT[]",
		"regexp_extract_all(repeat('ab', n), '.')",
		"string_split(repeat('ab', n), '')",
		"regexp_replace(repeat('a', n), 'a', repeat('b', 1000), 'g')",
		`json_normalize('{' || repeat('"a":1,', n // 4) || '"b":1}')`,
		"json_pretty(repeat('[', 900) || repeat('1,', n // 10) || '1' || repeat(']', 900))",
	} {
		sql := fmt.Sprintf("SELECT hash(%s) FROM range(20000000, 20000001) t(n)", call)
		if code := runWithinLimits(t, runner, sql); code != codes.ResourceExhausted {
			t.Errorf("%s ends in %s, want ResourceExhausted", call, code)
		}
	}
}

// TestLimitsOfTime runs statements that would take minutes, most of them over a single value.
func TestLimitsOfTime(t *testing.T) {
	runner := limitedServer(t, 300*time.Millisecond)
	for _, call := range []string{
		"repeat('a', n) LIKE '%' || repeat('a_', 250) || 'b%'",
		"repeat('a', n) || 'b' ILIKE '%' || repeat('a_', 250) || 'b_%'",
		"repeat('a', n) GLOB '*' || repeat('[a-c]', 250) || '[d]*'",
		"regexp_extract(repeat('a', n) || 'b', '(a|aa){500}b')",
		"regexp_replace(repeat('a', n), 'a*b|a', '', 'g')",
		"trim(repeat('é', n), repeat('ü', 100000) || 'é')",
		"levenshtein(repeat('a', n), repeat('b', n))",
		"jaro_similarity(repeat('a', n), repeat('b', n))",
	} {
		sql := fmt.Sprintf("SELECT max(hash(%s)) FROM (SELECT 5000000 + i %% 2 AS n FROM range(20) t(i))", call)
		runWithinLimits(t, runner, sql)
	}
}

// TestLimitsOfPlanning plans long chains of WITH queries, each of which reads the one before.
func TestLimitsOfPlanning(t *testing.T) {
	const length = 1000
	runner := limitedServer(t, time.Second)
	for _, link := range []string{
		"SELECT a + 1 AS a, b FROM previous WHERE b <> a",
		"SELECT x.a, y.b FROM previous x JOIN previous y ON x.a = y.a",
		"SELECT x.a, y.b FROM previous x JOIN c0 y ON x.a = y.a",
		"SELECT a, b FROM previous x WHERE EXISTS (FROM c0 y WHERE y.a = x.b + 1)",
	} {
		chain := []string{"WITH c0 AS (SELECT i AS a, i AS b FROM range(10) t(i))"}
		for i := range length {
			body := strings.ReplaceAll(link, "previous", fmt.Sprintf("c%d", i))
			chain = append(chain, fmt.Sprintf("c%d AS (%s)", i+1, body))
		}
		runWithinLimits(t, runner, fmt.Sprintf("%s FROM c%d", strings.Join(chain, ", "), length))
	}
}
