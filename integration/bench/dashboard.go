package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chevron/costing"
	"chevron/integration/answer"
	"chevron/integration/dataset"
	"chevron/integration/oracle"
	"chevron/integration/server"
	"chevron/integration/workload"
)

// dashboardSuite times queries with and without materialized views, also after their tables have grown, and then
// planning beside many views. It is the only suite that has a view.
const dashboardSuite = "dashboard"

// growingTables has the tables that get new rows, each with its key.
var growingTables = map[string]string{"lineitem": "l_orderkey", "orders": "o_orderkey"}

func runDashboard(ctx context.Context, o options, binary server.Binary, scale float64) error {
	if binary == "" {
		return errors.New("the dashboard suite needs a mode of Chevron; add one to -modes")
	}
	if o.queries.String() != planningPart {
		if err := timeDashboard(ctx, o, binary, scale); err != nil {
			return err
		}
	}
	if o.queries.MatchString(planningPart) {
		return timePlanning(ctx)
	}
	return nil
}

// dashboard has two sessions of one server, which does not refresh by itself.
type dashboard struct {
	options
	source           job
	lake             string
	viewing, ruleOff *server.Client
}

func timeDashboard(ctx context.Context, o options, binary server.Binary, scale float64) (err error) {
	o.suite = workload.Dashboard
	source, data, err := prepare(ctx, o, binary, scale)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, data.Close()) }()
	d := &dashboard{options: o, source: source}
	if d.lake, err = linkLake(source.Lake); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(d.lake)) }()
	flags := []string{"--writable", "--refresh-interval", "0"}
	if o.MemoryLimit != "" {
		flags = append(flags, "--memory-limit", o.MemoryLimit)
	}
	process, err := binary.Serve(d.lake, flags...)
	if err != nil {
		return err
	}
	defer process.Stop()
	for _, client := range []**server.Client{&d.viewing, &d.ruleOff} {
		if *client, err = process.Connect(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, (*client).Close()) }()
	}
	if _, err := d.ruleOff.Query(ctx, "SET disabled_rules = 'use_materialized_views'"); err != nil {
		return err
	}
	fmt.Printf("## Dashboard at scale %g\n\n", scale)
	return d.run(ctx)
}

// linkLake returns a new lake with the files and the statistics of another, in which the growing tables are folders.
func linkLake(source string) (lake string, err error) {
	if lake, err = os.MkdirTemp("", "chevron-dashboard-"); err != nil {
		return "", err
	}
	files, err := filepath.Glob(dataset.TableFile(source, "*"))
	for _, file := range files {
		folder, table := lake, strings.TrimSuffix(filepath.Base(file), ".parquet")
		if growingTables[table] != "" {
			folder = filepath.Join(lake, table)
		}
		err = errors.Join(err, os.MkdirAll(folder, 0o700), os.Symlink(file, dataset.TableFile(folder, table)))
	}
	if sidecars := filepath.Join(source, costing.SidecarFolder); err == nil {
		if _, absence := os.Stat(sidecars); absence == nil {
			err = os.CopyFS(filepath.Join(lake, costing.SidecarFolder), os.DirFS(sidecars))
		}
	}
	return lake, err
}

// timing is the best time of each query, and its answer.
type timing struct {
	times   []time.Duration
	answers []*answer.Result
	// first has the times of the first runs, which plan and fill the cache.
	first []time.Duration
}

func (d *dashboard) run(ctx context.Context) error {
	views, err := workload.DashboardViews()
	if err != nil {
		return err
	}
	progress("timing the queries without views")
	plain, err := d.time(ctx, d.ruleOff, d.Runs, nil)
	if err != nil {
		return err
	}
	progress("building the views")
	// The queries have filled the cache, so a build is as fast as it gets.
	builds, err := d.timeEach(ctx, views, func(view workload.Query) string {
		return "CREATE MATERIALIZED VIEW " + view.Name + " AS " + view.SQL
	})
	if err != nil {
		return err
	}
	time.Sleep(settlingTime)
	current, err := d.time(ctx, d.viewing, d.Runs, plain)
	if err != nil {
		return err
	}
	progress("adding 1%% more rows")
	if err := d.grow(ctx); err != nil {
		return err
	}
	behind, err := d.time(ctx, d.viewing, d.Runs, nil)
	if err != nil {
		return err
	}
	refreshes, err := d.timeEach(ctx, views, func(view workload.Query) string {
		return "REFRESH MATERIALIZED VIEW " + view.Name
	})
	if err != nil {
		return err
	}
	time.Sleep(settlingTime)
	refreshed, err := d.time(ctx, d.viewing, d.Runs, behind)
	if err != nil {
		return err
	}
	progress("checking the answers without views")
	if _, err := d.time(ctx, d.ruleOff, 0, behind); err != nil {
		return err
	}
	d.printQueries(plain.times, current.times, behind.first, behind.times, refreshed.times)
	return d.printViews(ctx, views, builds, refreshes)
}

// time runs each query once, and then so many times more. The answers must be those of want, unless that is nil.
func (d *dashboard) time(ctx context.Context, client *server.Client, runs int, want *timing) (*timing, error) {
	t := new(timing)
	for i, query := range d.source.Queries {
		best := time.Duration(math.MaxInt64)
		for run := range runs + 1 {
			start := time.Now()
			got, err := client.Query(ctx, query.SQL)
			took := time.Since(start)
			if err == nil && want != nil {
				same := want.answers[i]
				err = errors.Join(answer.SameColumns(got, same), answer.Match(got.Rows, answer.Unordered(same.Rows)))
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", query.Name, err)
			}
			if run == 0 {
				t.first, t.answers = append(t.first, took), append(t.answers, got)
			} else {
				best = min(best, took)
			}
		}
		t.times = append(t.times, best)
	}
	return t, nil
}

// timeEach runs a statement about each view once.
func (d *dashboard) timeEach(
	ctx context.Context, views []workload.Query, statement func(workload.Query) string,
) (times []time.Duration, _ error) {
	for _, view := range views {
		start := time.Now()
		if _, err := d.viewing.Query(ctx, statement(view)); err != nil {
			return nil, fmt.Errorf("%s: %w", view.Name, err)
		}
		times = append(times, time.Since(start))
	}
	return times, nil
}

// grow adds a file to each growing table: the first hundredth of the orders again, under new and higher keys.
// Their dates are spread over all years, so no query can skip the file.
func (d *dashboard) grow(ctx context.Context) error {
	defer time.Sleep(settlingTime)
	return oracle.With("", nil, func(db *oracle.DB) error {
		fileOf := func(table string) string { return oracle.Literal(dataset.TableFile(d.source.Lake, table)) }
		last, err := oracle.Scalar[int64](ctx, db, "SELECT max(o_orderkey)::BIGINT FROM "+fileOf("orders"))
		for table, key := range growingTables {
			added := oracle.Literal(dataset.TableFile(filepath.Join(d.lake, table), "recent"))
			err = errors.Join(err, db.Exec(ctx, fmt.Sprintf(
				"COPY (SELECT * REPLACE (%[1]s + %[2]d AS %[1]s) FROM %[3]s WHERE %[1]s <= %[2]d / 100) TO %[4]s",
				key, last, fileOf(table), added)))
		}
		return err
	})
}

func (d *dashboard) printQueries(plain []time.Duration, others ...[]time.Duration) {
	fmt.Println("| Query, ms | No views | Views | 1% more rows, first run | 1% more rows | Refreshed |\n" +
		"|---|--:|--:|--:|--:|--:|")
	printRow := func(title, format string, cell func(times []time.Duration) float64) {
		fmt.Printf("| %s |", title)
		for _, times := range slices.Concat([][]time.Duration{plain}, others) {
			fmt.Printf(" "+format+" |", cell(times))
		}
		fmt.Println()
	}
	for i, query := range d.source.Queries {
		printRow(query.Name, "%.1f", func(times []time.Duration) float64 { return times[i].Seconds() * 1000 })
	}
	printRow("**Mean**", "%.1f", func(times []time.Duration) float64 {
		return totalTime(times).Seconds() * 1000 / float64(len(times))
	})
	printRow("**Speed, of the means**", "%.1fx", func(times []time.Duration) float64 {
		return totalTime(plain).Seconds() / totalTime(times).Seconds()
	})
	printRow("**Speed, geometric mean**", "%.1fx", func(times []time.Duration) float64 {
		logs := 0.0
		for i, took := range times {
			logs += math.Log(plain[i].Seconds() / took.Seconds())
		}
		return math.Exp(logs / float64(len(times)))
	})
}

func totalTime(times []time.Duration) (total time.Duration) {
	for _, took := range times {
		total += took
	}
	return total
}

func (d *dashboard) printViews(ctx context.Context, views []workload.Query, builds, refreshes []time.Duration) error {
	fmt.Println("\n| View | Build, ms | Refresh, ms | Share | Stored rows | Bytes | Uses |\n" +
		"|---|--:|--:|--:|--:|--:|--:|")
	printRow := func(title, condition string, build, refresh time.Duration) error {
		listed, err := d.viewing.Query(ctx, "SELECT concat_ws(' | ', sum(stored_rows), sum(stored_bytes), sum(uses)) "+
			"FROM system.materialized_views WHERE "+condition)
		if err == nil {
			fmt.Printf("| %s | %d | %d | %.1f%% | %s |\n", title, build.Milliseconds(), refresh.Milliseconds(),
				100*refresh.Seconds()/build.Seconds(), strings.Trim(listed.Rows[0][0].String(), `"`))
		}
		return err
	}
	for i, view := range views {
		if err := printRow(view.Name, "view_name = "+oracle.Literal(view.Name), builds[i], refreshes[i]); err != nil {
			return err
		}
	}
	defer fmt.Println()
	return printRow("**All**", "true", totalTime(builds), totalTime(refreshes))
}
