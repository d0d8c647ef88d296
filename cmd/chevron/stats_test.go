package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"chevron/flightsvc/auth"
)

// run returns what a command prints, and its error.
func run(args ...string) string {
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs(args)
	if err := root.Execute(); err != nil {
		out.WriteString(err.Error())
	}
	return out.String()
}

// step is a command without its location, and a pattern for what it prints.
type step struct{ command, want string }

func expectSteps(t *testing.T, location string, steps []step) {
	t.Helper()
	for _, step := range steps {
		words := strings.Fields(step.command)
		got := run(append([]string{words[0], location}, words[1:]...)...)
		if !regexp.MustCompile(step.want).MatchString(got) {
			t.Errorf("%s printed\n%s\nwhich does not match %s", step.command, got, step.want)
		}
	}
}

func newVisits(t *testing.T) string {
	type visit struct {
		ID   int64   `parquet:"id"`
		Page *string `parquet:"page"`
	}
	visits := make([]visit, 1000)
	for i := range visits {
		visits[i].ID = int64(i)
		if i%4 != 0 {
			visits[i].Page = new("home\x1b[2J")
		}
	}
	dir := t.TempDir()
	if err := parquet.WriteFile(filepath.Join(dir, "visits.parquet"), visits); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAnalyzeAndStats(t *testing.T) {
	expectSteps(t, newVisits(t), []step{
		{"stats visits", `visits: 1,000 rows, not analyzed`},
		{"analyze", `^visits: 1,000 rows, read 1 of 1 file in \S+\n$`},
		{"analyze VISITS", `read 0 of 1 file`},
		{"stats main.visits", `(?s)rows, analyzed.*1,000 distinct, likely a key\n  0 █{32} 999\n` +
			`.*1 distinct, 25% NULL\n +75.0% █{15} +home[^\x1b]*$`},
		{"stats visit", `there is no table "visit"; did you mean "visits"`},
	})
}

func TestAnalyzeAndStatsOfAServer(t *testing.T) {
	s := &served{T: t, dir: t.TempDir()}
	hash, err := auth.HashPassword("right")
	s.must(err)
	s.replace("users", fmt.Sprintf("ann: {password: %s, tables: [a, 'odd*']}", hash))
	s.replace("password", "right")
	s.start("--users=users", `--table=odd"name=`+filepath.Join(newVisits(t), "visits.parquet"))
	login := " --user=ann --password-file=" + filepath.Join(s.dir, "password")
	expectSteps(t, "grpc://"+s.address, []step{
		{"stats" + login, `^a: 1 row, not analyzed.*\n\nN  BIGINT  1 distinct\n.*\n\nodd"name: 1,000 rows, not`},
		{"analyze" + login, `^a: 1 row in \S+\nodd"name: 1,000 rows in \S+\n$`},
		{`stats ODD"name` + login, `(?s)rows, analyzed.*1,000 distinct, likely a key\n  0 █{32} 999\n`},
		{"analyze b" + login, `^there is no table "b"`},
		{"stats b" + login, `^there is no table "b"`},
		{"stats a", `Unauthenticated`},
	})
}
