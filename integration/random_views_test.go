package integration

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"google.golang.org/grpc/codes"

	"chevron/integration/answer"
	"chevron/integration/dataset"
	"chevron/integration/oracle"
	"chevron/integration/randomsql"
	"chevron/integration/server"
)

var lakeCount = flag.Uint64("lakes", 3, "how many lakes TestRandomMaterializedViews makes, from -seed on")

const (
	stepsPerLake = 150
	viewsPerLake = 3
)

// TestRandomMaterializedViews mixes random views and queries with changes of files and of Iceberg tables, and with
// kills during a refresh. Each answer must be that with the rule off, and the rule must fire for a third of them.
func TestRandomMaterializedViews(t *testing.T) {
	t.Parallel()
	var total viewCounts
	for seed := *firstSeed; seed < *firstSeed+*lakeCount; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			trial := &viewTrial{
				T: t, viewCounts: &total, db: openOracle(t), lake: t.TempDir(), files: map[string][]string{},
				random: rand.New(rand.NewPCG(seed, 1)), dashboard: randomsql.NewDashboard(seed),
			}
			trial.flags = []string{"--writable", "--refresh-interval", []string{"100ms", "0", "0", "0"}[seed%4]}
			// With shrunk thresholds, a refresh merges the segments of tiny views too.
			settings := []string{"SET shrink_thresholds = true", "RESET batch_size", "SET batch_size = 7"}
			trial.settings = []string{settings[seed%3]}
			trial.run()
		})
	}
	t.Logf("the rule fired for %d of %d queries (%.0f%%), for %d with a remainder; %d were also sent as Substrait",
		total.fired, total.queries, 100*float64(total.fired)/float64(total.queries), total.behind, total.plans)
	t.Logf("there were %d changes of tables, and %d kills, of which %d ended a refresh",
		total.changes, total.kills, total.interrupted)
	if !t.Failed() && (3*total.fired < total.queries || total.behind == 0) {
		t.Error("the rule fired too seldom for the run to show much")
	}
}

// TestRandomFromStoredRows is [TestRandom] where each query has been made a materialized view, as have the last few.
// That tries plans of any shape, which are matched as a whole.
func TestRandomFromStoredRows(t *testing.T) {
	t.Parallel()
	trial := &randomTrial{t: t, chevron: serve(t, t.TempDir())}
	trial.chevron.Flags = append(trial.chevron.Flags, "--writable", "--refresh-interval", "0")
	trial.write = func(table string) error {
		return dataset.WriteTiny(t.Context(), trial.db, table, trial.chevron.Lake)
	}
	var stored, fired int
	trial.prepare = func(query string) error {
		create := fmt.Sprintf("CREATE OR REPLACE MATERIALIZED VIEW v%d AS %s", stored%viewsPerLake, query)
		_, err := trial.chevron.Query(t.Context(), server.Settings{}, create)
		if refusal, ok := server.Refusal(err); ok && refusal.Code() == codes.Unimplemented {
			return nil
		}
		if err != nil {
			return err
		}
		stored++
		plan, err := trial.chevron.Query(t.Context(), server.Settings{}, "EXPLAIN "+query)
		if err == nil && strings.Contains(plan.Rows[0][1].Shape, "Used ") {
			fired++
		}
		return err
	}
	trial.run(*queryCount/5, true)
	t.Logf("%d queries were stored, and the rule fired for %d", stored, fired)
	if !t.Failed() && 3*fired < stored {
		t.Error("the rule fired too seldom for the run to show much")
	}
}

type viewCounts struct{ queries, fired, behind, plans, changes, kills, interrupted int }

// viewTrial runs the steps of one lake.
type viewTrial struct {
	*testing.T
	*viewCounts
	db        *oracle.DB
	random    *rand.Rand
	dashboard *randomsql.Dashboard
	lake      string
	// files has those of each table that is a folder of them. The others are Iceberg tables.
	files map[string][]string
	// settings are for both sessions, of which only on has the rule.
	settings, flags []string
	process         *server.Process
	on, off         *server.Client
	script          []string
}

func (v *viewTrial) pick(choices ...string) string { return choices[v.random.IntN(len(choices))] }

func (v *viewTrial) run() {
	v.start()
	v.setZone()
	for _, table := range randomsql.DashboardTables {
		if v.random.IntN(2) == 0 {
			v.execute("CREATE TABLE " + table + " AS " + v.dashboard.Rows(table))
		} else {
			must(v.T, os.Mkdir(filepath.Join(v.lake, table), 0o755))
			v.files[table] = []string{}
		}
		for range 3 {
			v.add(table)
		}
	}
	for i := range viewsPerLake {
		v.define(i)
	}
	for range stepsPerLake {
		switch chance := v.random.IntN(100); {
		case chance < 72:
			v.compare(v.dashboard.Query())
		case chance < 84:
			v.change(v.pick("sales", "sales", "sales", "carts", "shops"))
		case chance < 93:
			v.execute(v.refresh())
		case chance < 97:
			v.define(v.random.IntN(viewsPerLake))
		case chance < 98:
			v.setZone()
		default:
			v.killRefresh()
		}
	}
	v.stop()
}

func (v *viewTrial) start() {
	binary, err := binary()
	must(v.T, err)
	process, err := binary.Serve(v.lake, v.flags...)
	must(v.T, err)
	v.Cleanup(process.Stop)
	on, err := process.Connect(v.Context())
	must(v.T, err)
	off, err := process.Connect(v.Context())
	must(v.T, err)
	v.process, v.on, v.off = process, on, off
	v.query(v.off, "SET disabled_rules = 'use_materialized_views'")
	for _, setting := range v.settings {
		v.query(v.on, setting)
		v.query(v.off, setting)
	}
}

func (v *viewTrial) stop() {
	v.process.Stop()
	must(v.T, errors.Join(v.on.Close(), v.off.Close()))
	// The server answers without a view that fails it, which would hide a faulty plan.
	if log := v.process.Log(); strings.Contains(log, "failed with a materialized view") {
		v.Errorf("%s\n\n%s", strings.Join(v.script, ";\n"), log)
	}
}

func (v *viewTrial) check(statement string, err error) {
	v.Helper()
	if err != nil {
		v.Fatalf("%s;\n\n%s: %v", strings.Join(v.script, ";\n"), statement, err)
	}
}

func (v *viewTrial) query(client *server.Client, statement string) *answer.Result {
	v.Helper()
	result, err := client.Query(v.Context(), statement)
	v.check(statement, err)
	return result
}

func (v *viewTrial) execute(statement string) {
	v.query(v.on, statement)
	v.script = append(v.script, statement)
}

func (v *viewTrial) setZone() {
	setting := "SET TimeZone = '" + v.pick("UTC", "America/New_York") + "'"
	v.settings = append(v.settings, setting)
	v.execute(setting)
	v.query(v.off, setting)
}

func (v *viewTrial) define(number int) {
	name := fmt.Sprint("v", number)
	v.execute("CREATE OR REPLACE MATERIALIZED VIEW " + name + " AS " + v.dashboard.View(name))
}

func (v *viewTrial) refresh() string {
	return fmt.Sprint("REFRESH MATERIALIZED VIEW v", v.random.IntN(viewsPerLake))
}

func (v *viewTrial) add(table string) {
	if v.files[table] == nil {
		v.execute("INSERT INTO " + table + " " + v.dashboard.Rows(table))
		return
	}
	// The name may sort anywhere among the others.
	path := filepath.Join(v.lake, table, fmt.Sprintf("%08x.parquet", v.random.Uint32()))
	v.files[table] = append(v.files[table], path)
	v.write(table, path)
}

// write gives a file its name once it is whole, as a refresh may be reading the folder.
func (v *viewTrial) write(table, path string) {
	rows, draft := v.dashboard.Rows(table), filepath.Join(v.lake, ".draft")
	must(v.T, dataset.WriteWithDuckDB(v.Context(), v.db, rows, draft, compress.Codecs.Snappy))
	must(v.T, os.Rename(draft, path))
	v.script = append(v.script, fmt.Sprintf("COPY (%s) TO '%s/%s'", rows, table, filepath.Base(path)))
}

func (v *viewTrial) change(table string) {
	v.changes++
	files := v.files[table]
	switch chance := v.random.IntN(10); {
	case chance < 5:
		v.add(table)
	case files == nil:
		v.execute(v.dashboard.Change(table))
	case chance < 8 || len(files) == 1:
		v.write(table, v.pick(files...))
	default:
		must(v.T, os.Remove(files[0]))
		v.files[table] = files[1:]
		v.script = append(v.script, "-- removed "+table+"/"+filepath.Base(files[0]))
	}
}

// killRefresh times a refresh after a change, and kills the server at some point of the next.
func (v *viewTrial) killRefresh() {
	statement := v.refresh()
	v.change("sales")
	start := time.Now()
	v.execute(statement)
	delay := time.Duration(v.random.Float64() * float64(time.Since(start)))
	v.change("sales")
	time.AfterFunc(delay, v.process.Stop)
	if _, err := v.on.Query(v.Context(), statement); err != nil {
		v.interrupted++
	}
	v.kills++
	v.script = append(v.script, fmt.Sprintf("%s -- killed after %s", statement, delay))
	v.stop()
	v.start()
}

func (v *viewTrial) compare(query string) {
	want := v.query(v.off, query)
	got := v.query(v.on, query)
	plan := v.query(v.on, "EXPLAIN "+query).Rows[0][1].Shape
	same := func(got, want *answer.Result) error {
		return errors.Join(answer.SameColumns(got, want), answer.Match(got.Rows, answer.Unordered(want.Rows)))
	}
	v.check(query+"\n"+strings.ReplaceAll(plan, `\n`, "\n"), same(got, want))
	v.queries++
	if !strings.Contains(plan, "Used ") {
		return
	}
	v.fired++
	if strings.Contains(plan, "with what has changed") {
		v.behind++
	}
	if v.fired%4 > 0 {
		return
	}
	exported, err := v.off.Query(v.Context(), "EXPLAIN (FORMAT substrait) "+query)
	if _, isRefused := server.Refusal(err); isRefused { // Substrait lacks some of the functions
		return
	}
	v.check(query, err)
	text, err := strconv.Unquote(exported.Rows[0][1].Shape)
	v.check(query, err)
	v.plans++
	v.check("as Substrait, "+query, same(v.query(v.on.Substrait(), text), v.query(v.off.Substrait(), text)))
}
