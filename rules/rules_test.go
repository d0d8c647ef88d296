package rules_test

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chevron/logical"
	"chevron/rules"
)

var update = flag.Bool("update", false, "write the plans in testdata")

const divider = "\n----\n"

func pathOf(rule string) string { return filepath.Join("testdata", rule+".txt") }

// testedRules returns the rules that have a file in testdata itself, and those that a plan cannot run without.
func testedRules(t testing.TB) rules.Pipeline {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if _, err := rules.Default().Find(strings.TrimSuffix(filepath.Base(file), ".txt")); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	return slices.DeleteFunc(rules.Default(), func(rule rules.Rule) bool {
		return !rule.Required && !slices.Contains(files, pathOf(rule.Name))
	})
}

// executionRules are the last of the pipeline, which say how nodes are to run.
var executionRules = []string{
	"join_window_totals", "expand_mark_tests", "bound_joins", "choose_band_joins",
	"limit_window_ranks", "choose_top_n", "push_cutoffs", "push_offsets",
}

// TestRules runs testdata/RULE.txt for each rule. Blank lines separate its cases:
//
//	# An optional comment.
//	fires
//	SELECT ...
//	----
//	the plan, which -update writes
//
// A case that starts with "idle" in place of "fires" asserts that the rule does
// nothing. The plan is that of [testedRules], up to the [executionRules].
// The answer must be the same with the rule off and with all off.
func TestRules(t *testing.T) {
	l := newLake(t)
	tested := testedRules(t)
	for _, name := range tested.Names() {
		if !slices.Contains(executionRules, name) {
			t.Run(name, func(t *testing.T) { checkFile(t, l, tested, name, pathOf(name)) })
		}
	}
}

// TestExecutionRules is [TestRules] for the [executionRules], with the whole pipeline and the plan that runs.
func TestExecutionRules(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	maps.Copy(l, newStar())
	for _, name := range executionRules {
		t.Run(name, func(t *testing.T) {
			checkFile(t, l, rules.Default(), name, filepath.Join("testdata", "execution", name+".txt"))
		})
	}
}

func checkFile(t *testing.T, l lake, tested rules.Pipeline, name, path string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	cases := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	expectations := map[bool]bool{}
	for i, text := range cases {
		head, want, _ := strings.Cut(text, divider)
		head = strings.TrimSuffix(head, strings.TrimSuffix(divider, "\n"))
		isComment := func(line string) bool { return strings.HasPrefix(line, "#") }
		lines := slices.DeleteFunc(strings.Split(head, "\n"), isComment)
		fires, sql := lines[0] == "fires", strings.Join(lines[1:], "\n")
		got := checkCase(t, l, tested, name, sql, fires)
		cases[i] = head + divider + got
		expectations[fires] = true
		if got != want && !*update {
			t.Errorf("%s\nhas the plan\n%s\nin place of\n%s", sql, got, want)
		}
	}
	if len(expectations) < 2 {
		t.Error("a rule needs a case where it fires and one where it is idle")
	}
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// checkCase checks the firing of a rule and the answers, and returns the plan.
func checkCase(t *testing.T, l lake, pipeline rules.Pipeline, name, sql string, fires bool) (printed string) {
	rule, _ := pipeline.Find(name)
	fired := false
	rewrite := rule.Rewrite
	rule.Rewrite = func(c *rules.Context, root logical.Node) logical.Node {
		rewritten := rewrite(c, root)
		fired = fired || rewritten != root
		return rewritten
	}
	watched, _ := pipeline.Replace(name, rule)

	printer := rules.Rule{Name: "print", Rewrite: func(c *rules.Context, root logical.Node) logical.Node {
		printed = logical.Printer{Builder: c.Builder}.Plan(root)
		return root
	}}
	printAt := len(watched)
	if !slices.Contains(executionRules, name) {
		printAt = slices.IndexFunc(watched, func(r rules.Rule) bool { return slices.Contains(executionRules, r.Name) })
	}
	got := answer(t, l, slices.Insert(watched, printAt, printer), sql)
	if fired != fires {
		t.Errorf("%s: the rule fired: %t", sql, fired)
	}
	offs := []string{name, rules.AllOptional}
	if len(pipeline) < len(rules.Default()) {
		offs = append(offs, "")
	}
	for _, off := range offs {
		if fewer, err := rules.Default().Without(off); err == nil {
			if other := answer(t, l, fewer, sql); !slices.Equal(got, other) {
				t.Errorf("%s\ngives %v, and without %q %v", sql, got, off, other)
			}
		}
	}
	return strings.TrimSpace(printed)
}
