package integration

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	"chevron/integration/answer"
	"chevron/integration/oracle"
	"chevron/integration/randomsql"
	"chevron/integration/server"
)

var sequenceCount = flag.Uint64("sequences", 14, "how many random sequences of changes to run on each kind of table")

const sequenceLength = 25

// TestChanges runs random statements that change a table on both engines, and compares the table after each.
func TestChanges(t *testing.T) {
	t.Parallel()
	for kind, temporary := range map[string]bool{"temporary": true, "lake": false} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			chevron := serve(t, t.TempDir())
			chevron.Flags = append(chevron.Flags, "--writable")
			var compared, failures int
			for seed := *firstSeed; seed < *firstSeed+*sequenceCount && failures < *maxFailures; seed++ {
				settings := server.Sweep[seed%uint64(len(server.Sweep))]
				trial := changesTrial{T: t, chevron: chevron, settings: settings}
				err := oracle.With("", []string{"threads=1"}, func(db *oracle.DB) error {
					trial.db = db
					return trial.run(randomsql.Changes(seed, temporary, sequenceLength))
				})
				if err != nil {
					t.Errorf("seed %d, with %s: %v\n\n%s", seed, settings, err, strings.Join(trial.script, ";\n"))
					failures++
				}
				compared += trial.withRows
			}
			t.Logf("%d statements left rows to compare", compared)
			if failures == 0 && compared < int(*sequenceCount)*sequenceLength/2 {
				t.Error("too few statements left rows for the run to show much")
			}
		})
	}
}

// changesTrial runs one sequence.
type changesTrial struct {
	*testing.T
	chevron  *server.Supervisor
	settings server.Settings
	db       *oracle.DB
	script   []string
	withRows int
}

func (c *changesTrial) query(statement string) (*answer.Result, error) {
	return c.chevron.Query(c.Context(), c.settings, statement)
}

func (c *changesTrial) run(tables []randomsql.Table, steps []randomsql.Step) error {
	_, err := c.query("ROLLBACK") // an earlier sequence may have ended early
	must(c.T, err)
	for _, table := range tables {
		statements := strings.Replace(table.SQL(), "TABLE", "TEMP TABLE", 1)
		_, err := c.query(statements)
		must(c.T, errors.Join(err, c.db.Exec(c.Context(), statements)))
	}
	for _, step := range steps {
		c.script = append(c.script, step.SQL)
		want, refusal := c.db.Query(c.Context(), step.DuckDB)
		breaksNotNull := refusal != nil && step.MayFail && strings.Contains(refusal.Error(), "NOT NULL")
		if refusal != nil && !breaksNotNull {
			// Its transactions take fewer mixtures of statements.
			c.Logf("DuckDB ends a sequence after %d statements: %.150v", len(c.script), refusal)
			return nil
		}
		got, err := c.query(step.SQL)
		switch {
		case breaksNotNull && (err == nil || !strings.Contains(err.Error(), "NOT NULL")):
			return fmt.Errorf("got %w, want %w", err, refusal)
		case breaksNotNull:
		case err != nil:
			return err
		case step.Counts && !answer.Identical(got, want):
			return fmt.Errorf("got %s, want %s", got, want)
		}
		if err := c.compare(step.Table); err != nil {
			return err
		}
	}
	return nil
}

func (c *changesTrial) compare(table string) error {
	if table == "" {
		return nil
	}
	want, err := c.db.Query(c.Context(), "FROM "+table)
	must(c.T, err)
	got, err := c.query("FROM " + table)
	if err != nil {
		return err
	}
	c.withRows += min(len(want.Rows), 1)
	return errors.Join(answer.SameColumns(got, want), answer.Match(got.Rows, answer.Unordered(want.Rows)))
}
