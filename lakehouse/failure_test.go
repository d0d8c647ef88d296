package lakehouse_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"chevron/fault"
	"chevron/lakehouse"
	"chevron/objectstore"
	"chevron/objectstore/storetest"
)

func serveMemory(t *testing.T, memory *storetest.Memory) *lake {
	return serve(t, "", lakehouse.Config{
		Roots: []lakehouse.Root{{Location: "mem://bucket/lake"}}, Schemes: []objectstore.Scheme{memory.Scheme()},
		Writable: true,
	})
}

// contents returns all the tables of a lake with their rows.
func (l *lake) contents() (all string) {
	l.Helper()
	for name := range strings.SplitSeq(must(l.rows(listing)), "; ") {
		rows, err := l.rows("FROM " + name + " ORDER BY ALL")
		l.check(err)
		all += fmt.Sprintf("%s(%s) ", name, rows)
	}
	return all
}

// A store that fails from some write on leaves what a full disk or a killed process would. Each write is tried in turn.
func TestEveryWriteMayBeTheLast(t *testing.T) {
	for _, script := range []string{
		"CREATE TABLE c AS FROM a", "INSERT INTO a VALUES (5)", "UPDATE a SET i = 7 WHERE i = 1", "DROP TABLE a",
		"CREATE OR REPLACE TABLE a AS SELECT 'x' AS s", "ALTER TABLE a RENAME TO c", "OPTIMIZE a",
		"VACUUM a RETAIN '0 days'",
		"BEGIN; DELETE FROM a WHERE i = 0; INSERT INTO b VALUES (0); CREATE TABLE c AS SELECT 1 AS i; COMMIT",
		"BEGIN; DROP VIEW v; CREATE TABLE v AS FROM a; CREATE VIEW w AS FROM b; INSERT INTO b VALUES (0); COMMIT",
		"ALTER VIEW v RENAME TO w",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			var after string
			var trials sync.WaitGroup
			defer trials.Wait()
			writes := trialWithWrites(t, script, 1<<30, &after)
			for allowed := range writes {
				// Some wait for a transaction that never ends.
				trials.Go(func() {
					t.Run(fmt.Sprint(allowed), func(t *testing.T) { trialWithWrites(t, script, allowed, &after) })
				})
			}
		})
	}
}

// trialWithWrites returns how many writes a script has tried. The first trial sets what the lake has after it.
func trialWithWrites(t *testing.T, script string, allowed int64, after *string) int64 {
	var isLimited atomic.Bool
	var writes atomic.Int64
	memory := &storetest.Memory{BeforeWrite: func(context.Context, string) error {
		if isLimited.Load() && writes.Add(1) > allowed {
			return fault.New(fault.Exhausted, "no space is left")
		}
		return nil
	}}
	memory.Put("bucket/lake/_ready", nil)
	l := serveMemory(t, memory)
	l.run("CREATE TABLE a AS FROM range(3) r(i)", "UPDATE a SET i = 4 WHERE i = 2", "CREATE TABLE b AS SELECT 9 AS i",
		"CREATE VIEW v AS SELECT 6")
	before := l.contents()
	isLimited.Store(true)
	var failure error
	for sql := range strings.SplitSeq(script, "; ") {
		if _, failure = l.rows(sql); failure != nil {
			break
		}
	}
	l.session.Rollback()
	isLimited.Store(false)
	next := serveMemory(t, memory)
	got := next.contents()
	if *after == "" {
		*after = got
	}
	isRefused := fault.CodeOf(failure) == fault.Exhausted && got == before
	if !isRefused && (failure != nil || got != *after) {
		t.Fatalf("the script gave %v, and left %s", failure, got)
	}
	if failure != nil {
		next.run(strings.Split(script, "; ")...)
	}
	next.run("INSERT INTO b VALUES (8)", "DELETE FROM b WHERE i = 8")
	if got := l.contents(); got != *after {
		t.Errorf("the lake ends with %s, want %s", got, *after)
	}
	return writes.Load()
}
