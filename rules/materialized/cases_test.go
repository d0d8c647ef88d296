package materialized_test

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chevron/engine"
	"chevron/lakehouse"
	"chevron/logical"
	"chevron/physical/exectest"
	"chevron/rules"
	"chevron/types"
	"chevron/vector"
)

var update = flag.Bool("update", false, "write the plans and the reasons in testdata")

const (
	ruleName = "use_materialized_views"
	divider  = "\n----\n"
)

// rowsOf has a query for each table, which makes its rows for some numbers i. The sales are five hours apart, from
// 2023-10-01, and every column but id has NULLs.
var rowsOf = map[string]string{
	"sales": `SELECT i AS id, nullif(i % 5, 4)::INTEGER AS shop, nullif(i % 7, 6)::INTEGER AS item,
		(['web', 'phone', 'till'])[i % 4] AS channel, nullif(i % 11, 10)::INTEGER AS quantity,
		(nullif(i % 13, 12) * 1.25)::DECIMAL(9, 2) AS price, ([0.5, 0.0, '-0.0'::DOUBLE, 2.0])[i % 5] AS weight,
		CASE WHEN i % 17 = 0 THEN 'none' ELSE (i % 3)::VARCHAR END AS code,
		TIMESTAMP '2023-10-01' + to_hours(nullif(i, 7) // 3 * 5) AS sold,
		sold::DATE AS day, sold::TIMESTAMPTZ AS instant`,
	"shops": `SELECT (i % 4)::INTEGER AS shop, (['north', 'south'])[i % 3] AS region, (i + 1)::INTEGER AS rate`,
	"items": `SELECT (i % 6)::INTEGER AS item, (['food', 'tools'])[i % 2 + 1] AS kind`,
}

// growth has the rows that each table starts with, and those that it has in the end.
var growth = map[string][2]int{"sales": {3000, 3100}, "shops": {3, 5}, "items": {5, 7}}

// lake is a session over the tables of [rowsOf].
type lake struct {
	*testing.T
	session *engine.Session
	// plan is that of the last statement, from before its joins were ordered.
	plan string
}

// failing is a log that must stay empty. The engine answers without a view that fails it, and says so only there.
type failing struct{ *testing.T }

func (f failing) Write(line []byte) (int, error) {
	f.Errorf("the engine logs %s", line)
	return len(line), nil
}

func newLake(t *testing.T) *lake {
	l := &lake{T: t}
	pipeline, err := rules.Default().Before("sample_skewed_joins", rules.Rule{
		Name: "print",
		Rewrite: func(c *rules.Context, root logical.Node) logical.Node {
			l.plan = logical.Printer{Builder: c.Builder}.Plan(root)
			return root
		},
	})
	l.must(err)
	config := lakehouse.Config{Roots: []lakehouse.Root{{Location: t.TempDir()}}, Writable: true}
	options := engine.Options{Rules: pipeline, Logger: slog.New(slog.NewTextHandler(failing{t}, nil))}
	e, err := engine.OpenLake(t.Context(), config, options)
	l.must(err)
	t.Cleanup(e.Close)
	l.session = e.NewSession(engine.User{})
	t.Cleanup(l.session.Close)
	for table, query := range rowsOf {
		l.run(fmt.Sprintf("CREATE TABLE %s AS %s FROM range(%d) AS numbers(i)", table, query, growth[table][0]))
	}
	return l
}

func (l *lake) grow() {
	for table, query := range rowsOf {
		from, to := growth[table][0], growth[table][1]
		l.run(fmt.Sprintf("INSERT INTO %s %s FROM range(%d, %d) AS numbers(i)", table, query, from, to))
	}
}

func (l *lake) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// try returns the columns of a result and then each row, as text. Doubles are rounded, as their sums depend on order.
func (l *lake) try(sql string) (lines []string, _ error) {
	query, err := l.session.Plan(l.Context(), sql)
	if err != nil {
		return nil, err
	}
	err = query.Batches(l.Context(), func(batch *vector.Batch) error {
		for _, row := range (exectest.Source{batch}).Rows() {
			var cells []string
			for _, value := range row {
				text := value.String()
				if value.Type == types.Double && !value.IsNull() {
					text = fmt.Sprintf("%.9g", types.As[float64](value)+0)
				}
				cells = append(cells, text)
			}
			lines = append(lines, strings.Join(cells, " | "))
		}
		return nil
	})
	return append([]string{fmt.Sprint(query.Columns)}, lines...), err
}

func (l *lake) run(sql string) []string {
	l.Helper()
	lines, err := l.try(sql)
	if err != nil {
		l.Fatalf("%s: %v", sql, err)
	}
	return lines
}

// TestCases runs the files of testdata. Blank lines separate their cases, whose first line says what is expected:
//
//	run           The statements are carried out.
//	fires         A view is used, and one is still used after every table has grown.
//	fires fresh   A view is used. After that it may not be.
//	idle          No view is used.
//	refused       The statement fails.
//
// What follows a line of ---- is written by -update: the reasons that EXPLAIN gives if the rule is idle, the error, or
// the plan after the growth. Only cases that have such a line get a plan. Each answer must be that with the rule off,
// in the same order if the case ends in "in order".
func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range files {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			checkFile(newLake(t), path)
		})
	}
}

type testCase struct {
	head, expectation, sql, want string
	hasText, inOrder             bool
}

func parseCase(text string) (c testCase) {
	c.head, c.want, c.hasText = strings.Cut(text+"\n", divider)
	c.head, c.want = strings.TrimSpace(c.head), strings.TrimSpace(c.want)
	isComment := func(line string) bool { return strings.HasPrefix(line, "#") }
	lines := slices.DeleteFunc(strings.Split(c.head, "\n"), isComment)
	c.expectation, c.inOrder = strings.CutSuffix(lines[0], " in order")
	c.sql = strings.Join(lines[1:], "\n")
	return c
}

func checkFile(l *lake, path string) {
	text, err := os.ReadFile(path)
	l.must(err)
	cases := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	for _, hasGrown := range []bool{false, true} {
		if hasGrown {
			l.run("RESET TimeZone")
			l.grow()
		}
		for i, text := range cases {
			c := parseCase(text)
			got := l.check(c, hasGrown)
			if got == "" {
				continue
			}
			cases[i] = c.head + divider + got
			if got != c.want && !*update {
				l.Errorf("%s\ngives\n%s\nin place of\n%s", c.sql, got, c.want)
			}
		}
	}
	if *update {
		l.must(os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o644))
	}
}

// check returns the text of a case, if it has one at this time.
func (l *lake) check(c testCase, hasGrown bool) string {
	switch c.expectation {
	case "run":
		if !hasGrown || strings.HasPrefix(c.sql, "SET") {
			l.run(c.sql)
		}
		return ""
	case "refused":
		_, err := l.try(c.sql)
		return fmt.Sprint(err)
	}
	l.compare(c)
	var used, reasons []string
	for line := range strings.Lines(l.run("EXPLAIN " + c.sql)[1]) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "Used ") {
			used = append(used, line)
		} else if strings.HasPrefix(line, "Did not use ") {
			reasons = append(reasons, line)
		}
	}
	mayDiffer := c.expectation == "fires fresh" && hasGrown
	if (c.expectation == "idle") != (used == nil) && !mayDiffer {
		l.Errorf("%s\n%s, but with growth %t: %q %q", c.sql, c.expectation, hasGrown, used, reasons)
	}
	switch {
	case c.expectation == "idle" && !hasGrown:
		return strings.Join(reasons, "\n")
	case c.expectation != "idle" && c.hasText && hasGrown:
		return strings.TrimSpace(l.plan)
	}
	return ""
}

func (l *lake) compare(c testCase) {
	got, err := l.try(c.sql)
	l.run("SET disabled_rules = '" + ruleName + "'")
	want := l.run(c.sql)
	l.run("RESET disabled_rules")
	if !c.inOrder {
		slices.Sort(got)
		slices.Sort(want)
	}
	if err != nil || !slices.Equal(got, want) {
		l.Errorf("%s\ngives %.600s (%v), and with the rule off\n%.600s", c.sql, fmt.Sprint(got), err, fmt.Sprint(want))
	}
}
