package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/engine"
	"chevron/fault"
)

func TestATemporaryTableReadsTheSameFromDisk(t *testing.T) {
	const rows = `(SELECT range AS i, if(range % 7 > 0, 'text ' || range, NULL) AS s, range::HUGEINT << 70 AS h,
		range::DECIMAL(38, 2) AS d, range % 3 = 0 AS b, range / 3 AS x, 'same' AS c, NULL AS nothing,
		if(range % 5 > 0, [range::VARCHAR, NULL, 'z'][:range % 4], NULL) AS l,
		if(range % 9 > 0, {'n': range, 'l': [[range]]}, NULL) AS r, to_days(range::INT) AS v FROM range(50001))`
	for _, quota := range []int64{0, 2 << 20} {
		user := engine.User{Quota: engine.Quota{Memory: &quota}}
		f := newFixtureWith(t, user, engine.Options{MemoryLimit: 128 << 20, SpillDir: t.TempDir(), Workers: 2})
		f.expect("CREATE TEMP TABLE t AS FROM "+rows, "50001")
		f.expect(fmt.Sprintf("SELECT temporary_disk_bytes > 0 AND temporary_memory_bytes < %d FROM system.sessions",
			quota+100_000), "true")
		for _, columns := range []string{"u::VARCHAR", "r.n", "s"} {
			query := "SELECT " + columns + " FROM %s u WHERE i %% 11 < 9"
			if f.ask(fmt.Sprintf(query, "t")) != f.ask(fmt.Sprintf(query, rows)) {
				t.Errorf("with a quota of %d, %s differs", quota, columns)
			}
		}
		f.ask("DROP TABLE t")
		f.expectRecovered()
	}
}

func TestAppendsOnDiskRollBack(t *testing.T) {
	f := newFixture(t, engine.User{Quota: engine.Quota{Memory: new(int64(0))}})
	field := arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int64}
	for range 600 { // more than the limit of tables on disk
		f.must(f.ingest(engine.IngestCreateOrAppend, field, `[{"n": 1}, {"n": 2}]`))
	}
	f.must(f.ingest(engine.IngestAppend, field, `[]`))
	f.Begin()
	f.must(f.ingest(engine.IngestAppend, field, `[{"n": 200}]`))
	f.expect("SELECT sum(n) FROM t", "2000")
	f.Rollback()
	f.expect("SELECT sum(n) FROM t", "1800")
	f.must(f.ingest(engine.IngestAppend, field, `[{"n": 7}]`))
	f.expect("SELECT sum(n) FROM t", "1807")
	f.ask("CREATE TEMP TABLE empty AS FROM t LIMIT 0")
	f.expect("FROM empty", "")
	f.ask("DROP TABLE t; DROP TABLE empty")
	f.expectRecovered()
}

func TestTemporaryTablesGetAFairShare(t *testing.T) {
	const limit = 64 << 20
	options := engine.Options{MemoryLimit: limit, SpillLimit: 400e6, SpillDir: t.TempDir(), Workers: 2}
	admin := newFixtureWith(t, engine.User{Name: "admin", Admin: true}, options)
	ann, bob := admin.as(engine.User{Name: "ann"}), admin.as(engine.User{Name: "bob"})
	ann.ask("CREATE TEMP TABLE t AS FROM range(10000000)")
	ann.expect("SELECT sum(range) FROM t", "49999995000000")
	ann.ask("CREATE TEMP VIEW v AS FROM t")
	annAgain := admin.as(engine.User{Name: "ann"})
	annAgain.refuses("CREATE TEMP TABLE t AS FROM range(10000000)", fault.Exhausted, "100 MB of disk")
	bob.ask("CREATE TEMP TABLE t AS FROM range(500000)")
	ann.ask("CREATE TEMP TABLE small AS SELECT 1") // though bob has made her share less than she holds
	admin.expect(`SELECT concat_ws(':', user_name, temporary_memory_bytes >> 20, temporary_disk_bytes > 0)
		FROM system.sessions WHERE temporary_objects > 0`, "ann:16:true bob:4:false")

	bob.SetUser(engine.User{Name: "bob", Quota: engine.Quota{Memory: new(int64(0)), Disk: new(int64(1e6))}})
	bob.refuses("CREATE TEMP TABLE u AS FROM range(500000)", fault.Exhausted, "temporary_disk")
	bob.refuses("SET VARIABLE v = repeat('x', 1000000)", fault.Exhausted, "temporary_memory")
	ann.Close()
	bob.Close()
	admin.expectRecovered()
}

func TestSessionsAreSeenAndEndedByTheirUserOrAnAdmin(t *testing.T) {
	admin := newFixture(t, engine.User{Name: "admin", Admin: true})
	ann, bob := admin.as(engine.User{Name: "ann"}), admin.as(engine.User{Name: "bob"})
	annAgain := admin.as(engine.User{Name: "ann"})
	admin.expect("SELECT user_name FROM system.sessions", "admin ann bob ann")
	ann.expect("SELECT is_current FROM system.sessions", "true false")
	ann.expect("BEGIN; SELECT in_transaction FROM system.sessions", "true false")
	ann.expect("ROLLBACK; SELECT in_transaction FROM system.sessions", "false false")
	ann.refuses("FROM sessions", fault.NotFound, "no table")
	end := func(f fixture) string { return fmt.Sprintf("CALL end_session(%d)", f.ID()) }
	ann.refuses(end(bob), fault.NotFound, "there is no session")
	ann.refuses(end(ann), fault.Invalid, "is this one")
	ann.refuses("CALL end_session()", fault.Invalid, "session_id from system.sessions")
	ann.ask(end(annAgain))
	annAgain.refuses("SELECT 1", fault.Canceled, "end_session")

	bob.ask("CREATE TEMP TABLE t AS FROM range(100000)")
	running := make(chan error)
	go func() {
		_, err := bob.try(endless)
		running <- err
	}()
	admin.await(endless, engine.Running)
	admin.expect("SELECT active_queries FROM system.sessions WHERE user_name = 'bob'", "1")
	admin.ask(end(bob))
	if err := <-running; fault.CodeOf(err) != fault.Canceled || !strings.Contains(err.Error(), "end_session") {
		t.Errorf("the running query got %v", err)
	}
	admin.expect("SELECT user_name FROM system.sessions", "admin ann")
	admin.expectRecovered()
}
