package slt

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chevron/integration/answer"
	"chevron/integration/dataset"
	"chevron/integration/oracle"
	"chevron/integration/server"
)

// Failure is a record that did not do what it says.
type Failure struct {
	Line int
	SQL  string
	Err  error
}

// Run checks a script against a server whose lake starts empty. It stops at a
// statement that fails, since what follows would mean nothing.
func (s Script) Run(ctx context.Context, db *oracle.DB, chevron *server.Supervisor) (failures []Failure) {
	run := runner{db: db, chevron: chevron}
	for _, r := range s {
		var err error
		switch r.kind {
		case "statement":
			err = run.statement(ctx, r)
		case "query":
			err = run.query(ctx, r)
		case "error":
			err = run.refusal(ctx, r)
		}
		if err != nil {
			failures = append(failures, Failure{r.line, r.sql, err})
			if r.kind == "statement" {
				break
			}
		}
	}
	return failures
}

type runner struct {
	db      *oracle.DB
	chevron *server.Supervisor
	tables  []string // those in the lake
}

// largeSpillPast is the bytes of some hundred rows, so a large query still spills, and splits its partitions again.
const largeSpillPast = 16 << 10

// sweep runs a record under each of its settings, until check objects to an outcome.
func (run *runner) sweep(ctx context.Context, r *record, check func(*answer.Result, error) error) error {
	sweep := server.Sweep
	if r.has("once") {
		sweep = sweep[:1]
	}
	for _, settings := range sweep {
		if r.has("large") && settings.SpillPast > 0 {
			settings.SpillPast = largeSpillPast
		}
		if err := check(run.chevron.Query(ctx, settings, r.sql)); err != nil {
			return fmt.Errorf("with %s: %w", settings, err)
		}
	}
	return nil
}

func (run *runner) statement(ctx context.Context, r *record) error {
	if !r.has("chevron") {
		if err := run.db.Exec(ctx, r.sql); err != nil {
			return fmt.Errorf("DuckDB: %w", err)
		}
	}
	if len(r.options) == 0 {
		return run.publish(ctx, r.sql)
	}
	return run.sweep(ctx, r, func(_ *answer.Result, err error) error { return err })
}

// publish brings the lake up to date with the tables that a statement may have changed.
func (run *runner) publish(ctx context.Context, statement string) error {
	tables, err := run.db.Tables(ctx)
	for _, table := range run.tables {
		if !slices.Contains(tables, table) {
			err = errors.Join(err, dataset.Remove(run.chevron.Lake, table))
		}
	}
	for _, table := range tables {
		if !slices.Contains(run.tables, table) || strings.Contains(strings.ToLower(statement), strings.ToLower(table)) {
			err = errors.Join(err, dataset.WriteTiny(ctx, run.db, table, run.chevron.Lake))
		}
	}
	run.tables = tables
	return err
}

func (run *runner) query(ctx context.Context, r *record) error {
	if len(r.expected) == 0 && !r.has("chevron") {
		return errors.New("the query has no expected answer; run with -update")
	}
	ordered, err := r.ordered(ctx, run.db)
	if err != nil {
		return err
	}
	expected := normalized(r.expected, ordered)
	return run.sweep(ctx, r, func(got *answer.Result, err error) error {
		switch {
		case err != nil:
			return err
		case r.has("matches"):
			return matchPatterns(got, r.expected)
		case slices.Equal(printed(got, ordered), expected):
			return nil
		case r.has("chevron"):
			return difference("Chevron", printed(got, ordered), expected)
		}
		// The text can differ and still be right: in the order of ties, or in a float's last digits.
		want, err := run.db.Query(ctx, r.sql)
		switch {
		case err != nil:
			return fmt.Errorf("DuckDB: %w", err)
		case !slices.Equal(printed(want, ordered), expected):
			return errors.Join(
				difference("Chevron", printed(got, ordered), expected),
				difference("DuckDB too", printed(want, ordered), expected),
			)
		case r.has("ordered") && !answer.Identical(got, want):
			return difference("Chevron", printed(got, ordered), expected)
		}
		return run.db.Verify(ctx, r.sql, got, want)
	})
}

func difference(engine string, got, expected []string) error {
	return fmt.Errorf("%s gives:\n%s\nexpected:\n%s", engine, strings.Join(got, "\n"), strings.Join(expected, "\n"))
}

// matchPatterns looks at the answer's text with quoting undone, so that a plan reads as it does to a user.
func matchPatterns(got *answer.Result, patterns []string) error {
	var text strings.Builder
	for _, row := range got.Rows {
		for _, cell := range row {
			plain, err := strconv.Unquote(cell.String())
			if err != nil {
				plain = cell.String()
			}
			text.WriteString(plain + "\n")
		}
	}
	for _, line := range patterns {
		pattern, forbidden := strings.CutPrefix(line, "!")
		found, err := regexp.MatchString(pattern, text.String())
		if err != nil {
			return err
		}
		if found == forbidden {
			return fmt.Errorf("the answer breaks %s:\n%s", line, text.String())
		}
	}
	return nil
}

func (run *runner) refusal(ctx context.Context, r *record) error {
	if !r.has("chevron") {
		if err := r.refusedByDuckDB(ctx, run.db); err != nil {
			return err
		}
	}
	return run.sweep(ctx, r, func(got *answer.Result, err error) error {
		if err == nil {
			return fmt.Errorf("expected an error, got:\n%s", got)
		}
		refusal, ok := server.Refusal(err)
		if !ok {
			return err
		}
		if slices.ContainsFunc(refusalCodes, r.has) && !r.has(refusal.Code().String()) {
			return fmt.Errorf("expected %v, got: %w", r.options, err)
		}
		for _, fragment := range r.expected {
			if !strings.Contains(refusal.Message(), fragment) {
				return fmt.Errorf("expected a message with %q, got: %w", fragment, err)
			}
		}
		return nil
	})
}

func (r *record) refusedByDuckDB(ctx context.Context, db *oracle.DB) error {
	if want, err := db.Query(ctx, r.sql); err == nil {
		return fmt.Errorf(
			"DuckDB does not refuse this; add the option \"chevron\" if the difference is meant:\n%s", want)
	}
	return nil
}
