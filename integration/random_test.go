package integration

import (
	"context"
	"flag"
	"fmt"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"chevron/integration/answer"
	"chevron/integration/dataset"
	"chevron/integration/oracle"
	"chevron/integration/randomsql"
	"chevron/integration/server"
)

var (
	firstSeed   = flag.Uint64("seed", 1, "the seed of the first random query; each query takes the next")
	queryCount  = flag.Uint64("count", 300, "how many random queries to run")
	takeTurns   = flag.Bool("take-turns", false, "run each random query under one combination of settings, and not all")
	maxFailures = flag.Int("max-failures", 5, "stop after reducing this many failing random queries")
)

const referenceTimeout = 5 * time.Second

func TestRandom(t *testing.T) {
	t.Parallel()
	trial := &randomTrial{t: t, chevron: serve(t, t.TempDir())}
	trial.write = func(table string) error {
		return dataset.WriteTiny(t.Context(), trial.db, table, trial.chevron.Lake)
	}
	trial.run(*queryCount, *takeTurns)
}

// run tries some queries, each under all combinations of settings or under the next one in turn.
func (r *randomTrial) run(count uint64, takeTurns bool) {
	t := r.t
	r.openOracle()
	t.Cleanup(func() { must(t, r.db.Close()) })

	var run, judged, withRows, failures int
	for seed := *firstSeed; seed < *firstSeed+count && failures < *maxFailures; seed++ {
		c := randomsql.Generate(seed)
		run++
		want := r.reference(c)
		if want == nil {
			continue
		}
		judged++
		withRows += min(len(want.Rows), 1)
		sweep := server.Sweep
		if takeTurns {
			sweep = sweep[seed%uint64(len(sweep)):][:1]
		}
		for _, settings := range sweep {
			if fault := r.check(c, settings, want); fault != nil {
				fault = r.reduce(c, settings, fault)
				t.Errorf("seed %d, with %s: %v\n\n%s", seed, settings, fault, c.Script())
				failures++
				break
			}
		}
	}
	t.Logf("of %d queries, DuckDB answered %d, %d of them with rows", run, judged, withRows)
	if run >= 100 && withRows < run/3 {
		t.Error("too few queries have rows for the run to show much")
	}
}

// randomTrial runs random cases on both engines.
type randomTrial struct {
	t       *testing.T
	chevron *server.Supervisor
	db      *oracle.DB
	loaded  map[string]string // by table, the SQL that made it
	// write gives Chevron a table that DuckDB has.
	write func(table string) error
	// prepare, if set, comes before each run of a query.
	prepare func(query string) error
}

func (r *randomTrial) openOracle() {
	var err error
	r.db, err = oracle.Open("", "threads=1", "memory_limit=500MB", "max_temp_directory_size=0B")
	must(r.t, err)
	r.loaded = map[string]string{}
}

// reference loads a case's tables and returns DuckDB's answer, or nil if it has none.
func (r *randomTrial) reference(c *randomsql.Case) *answer.Result {
	ctx := r.t.Context()
	if r.db.Exec(ctx, "PRAGMA enable_optimizer") != nil {
		// An internal error has made DuckDB give up the database.
		must(r.t, r.db.Close())
		r.openOracle()
	}
	for _, table := range c.Tables {
		if sql := table.SQL(); r.loaded[table.Name] != sql {
			must(r.t, r.db.Exec(ctx, sql))
			must(r.t, r.write(table.Name))
			r.loaded[table.Name] = sql
		}
	}
	// For a few queries DuckDB's plan explodes.
	ctx, cancel := context.WithTimeout(ctx, referenceTimeout)
	defer cancel()
	want, err := r.db.Query(ctx, c.SQL())
	if err != nil {
		return nil
	}
	return want
}

// check returns what is wrong with Chevron's answer. DuckDB's optimizer has
// faults of its own, so the answer that DuckDB gives without it is right too.
func (r *randomTrial) check(c *randomsql.Case, settings server.Settings, want *answer.Result) error {
	ctx := r.t.Context()
	if r.prepare != nil {
		if err := r.prepare(c.SQL()); err != nil {
			return err
		}
	}
	got, err := r.chevron.Query(ctx, settings, c.SQL())
	if err != nil {
		return err
	}
	fault := r.db.Verify(ctx, c.SQL(), got, want)
	if fault == nil || r.db.Exec(ctx, "PRAGMA disable_optimizer") != nil {
		return fault
	}
	if plain, err := r.db.Query(ctx, c.SQL()); err == nil && r.db.Verify(ctx, c.SQL(), got, plain) == nil {
		r.t.Logf("DuckDB agrees only with its optimizer off: %s", c.SQL())
		return nil
	}
	return fault
}

// reduce shrinks a case while it fails with the same status code, and returns its last fault.
func (r *randomTrial) reduce(c *randomsql.Case, settings server.Settings, fault error) error {
	if status.Code(fault) == codes.DeadlineExceeded {
		return fmt.Errorf("not reduced, as each step would wait as long: %w", fault)
	}
	c.Reduce(func() bool {
		want := r.reference(c)
		if want == nil {
			return false
		}
		err := r.check(c, settings, want)
		if err == nil || status.Code(err) != status.Code(fault) {
			return false
		}
		fault = err
		return true
	})
	return fault
}
