package lakehouse_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"chevron/fault"
	"chevron/objectstore/storetest"
)

// Each write of the commit is in turn the moment at which a query runs.
func TestAQuerySeesAllOfACommitOrNone(t *testing.T) {
	const query = "SELECT (FROM a), (FROM b), (FROM v), (FROM w)"
	var reader atomic.Pointer[lake]
	var queries sync.WaitGroup
	memory := &storetest.Memory{BeforeWrite: func(_ context.Context, path string) error {
		r := reader.Load()
		if r == nil {
			return nil
		}
		answered := make(chan struct{})
		queries.Go(func() {
			defer close(answered)
			if got, err := r.rows(query); err != nil || got != "0 0 0 0" && got != "1 1 1 1" {
				t.Errorf("before %s, got %s (%v)", path, got, err)
			}
		})
		select {
		case <-answered:
		case <-time.After(20 * time.Millisecond): // it waits for the commit
		}
		return nil
	}}
	memory.Put("bucket/lake/_ready", nil)
	l := serveMemory(t, memory)
	l.run("CREATE TABLE a AS SELECT 0 AS i", "CREATE TABLE b AS FROM a", "CREATE VIEW v AS SELECT 0",
		"CREATE VIEW w AS SELECT 0")
	l.run("BEGIN", "UPDATE a SET i = 1", "UPDATE b SET i = 1", "CREATE OR REPLACE VIEW v AS SELECT 1",
		"DROP VIEW w", "CREATE TABLE w AS SELECT 1 AS i")
	reader.Store(l.as(nil))
	l.run("COMMIT")
	reader.Store(nil)
	queries.Wait()
	l.want(query, "1 1 1 1")
}

func TestAQueryDoesNotSeeACommitBetweenTwoOfItsTables(t *testing.T) {
	var commit atomic.Pointer[func()]
	memory := &storetest.Memory{BeforeRead: func(_ context.Context, path string, _, _ int64) error {
		if strings.HasPrefix(path, "between") {
			if do := commit.Swap(nil); do != nil {
				(*do)()
			}
		}
		return nil
	}}
	memory.Put("bucket/lake/between.csv", []byte("n\n7\n"))
	l := serveMemory(t, memory)
	l.run("CREATE TABLE a AS SELECT 0 AS i", "CREATE TABLE b AS FROM a")
	writer := l.as(nil)
	commit.Store(new(func() { writer.run("BEGIN", "UPDATE a SET i = 1", "UPDATE b SET i = 1", "COMMIT") }))
	l.want(`FROM a, "between", b`, "0 7 0")
	l.want("FROM a, b", "1 1")
}

func TestATableAndAViewNeverGetOneName(t *testing.T) {
	l := newWritableLake(t)
	for i, other := range []*lake{l.as(nil), l.peer(), l.as(nil), l.peer()} {
		l.run("BEGIN", fmt.Sprintf("CREATE TABLE x%d AS SELECT 1 AS i", i))
		other.run("BEGIN", fmt.Sprintf("CREATE VIEW X%d AS SELECT 2", i))
		var tableErr, viewErr error
		var commits sync.WaitGroup
		commits.Go(func() { _, tableErr = l.rows("COMMIT") })
		commits.Go(func() { _, viewErr = other.rows("COMMIT") })
		commits.Wait()
		if (tableErr == nil) == (viewErr == nil) || fault.CodeOf(cmp.Or(tableErr, viewErr)) != fault.AlreadyExists {
			t.Errorf("the table gave %v, and the view %v", tableErr, viewErr)
		}
	}
}

func TestACopyDoesNotHideAViewThatIsMadeWhileItRuns(t *testing.T) {
	var isMade atomic.Bool
	memory := new(storetest.Memory)
	memory.BeforeWrite = func(context.Context, string) error {
		if !isMade.Swap(true) {
			memory.Put("bucket/lake/_views/x.sql", []byte("SELECT 2"))
		}
		return nil
	}
	memory.Put("bucket/lake/_ready", nil)
	l := serveMemory(t, memory)
	l.refuse("COPY (SELECT 1 AS i) TO 'x.csv'", fault.AlreadyExists, `a view named "x"`)
	l.want("FROM x", "2")
}
