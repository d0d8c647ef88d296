package integration

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chevron/integration/slt"
)

var (
	update = flag.Bool("update", false,
		"rewrite the expected answers of .slt files from DuckDB, in place of checking them")
	longForm = flag.Bool("long", false,
		"run only the large queries of .slt files, and spill them a few bytes at a time")
)

// TestSQL has a subtest for each script, named by its path: -run TestSQL/basics/joins.
func TestSQL(t *testing.T) { runScripts(t, "testdata/sql") }

func runScripts(t *testing.T, dir string) {
	t.Parallel()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() {
			t.Run(entry.Name(), func(t *testing.T) { runScripts(t, path) })
		} else if name, ok := strings.CutSuffix(entry.Name(), ".slt"); ok {
			t.Run(name, func(t *testing.T) { runScript(t, path) })
		}
	}
}

func runScript(t *testing.T, path string) {
	t.Parallel()
	text, err := os.ReadFile(path)
	must(t, err)
	script, err := slt.Parse(string(text))
	must(t, err)

	var failures []slt.Failure
	if *update {
		failures = script.Update(t.Context(), openOracle(t))
		must(t, os.WriteFile(path, []byte(script.String()), 0o644))
	} else {
		if *longForm {
			script = script.LongForm()
		}
		failures = script.Run(t.Context(), openOracle(t), serve(t, t.TempDir()))
	}
	for _, failure := range failures {
		t.Errorf("%s:%d\n%s\n%v", path, failure.Line, failure.SQL, failure.Err)
	}
}
