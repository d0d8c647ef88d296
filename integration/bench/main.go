// Command bench times Chevron through Flight SQL beside DuckDB, on the same
// files and cores, and checks each of Chevron's answers. It prints Markdown.
//
// A time is the best of some runs, from sending the SQL to holding the last
// Arrow batch. Each mode has a process of its own, and one runs at a time.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"chevron/integration/answer"
	"chevron/integration/dataset"
	"chevron/integration/server"
	"chevron/integration/workload"
)

type options struct {
	suite          workload.Suite
	special        specialSuite
	scales         []float64
	checkedScale   float64
	queries        *regexp.Regexp
	modes          []mode
	layout         dataset.Layout
	chart          string
	peers          bool
	otherConstants bool
	plans          bool
	regret         []string
	columns        *regexp.Regexp
	explain        *regexp.Regexp
	calibrate      bool
	modelWorkers   int
	soak           time.Duration
	soakWorkers    int
	soakHogs       bool
	limits
}

// specialSuite runs a suite that is not a list of queries for both engines.
type specialSuite func(ctx context.Context, o options, binary server.Binary, scale float64) error

var specialSuites = map[string]specialSuite{
	clientsSuite:   runClients,
	dashboardSuite: runDashboard,
	filesSuite:     runFiles,
	lakesSuite:     runLakes,
	limitsSuite:    runLimits,
	substraitSuite: runSubstrait,
	textSuite:      runText,
	writesSuite:    runWrites,
}

// limits are the options that hold for both engines alike.
type limits struct {
	Runs        int
	Clients     int
	MemoryLimit string
	Timeout     time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if slices.Equal(os.Args[1:], []string{peerCommand}) {
		err = servePeer(ctx)
	} else {
		err = run(ctx, parseFlags())
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() options {
	o := options{suite: workload.TPCH, scales: []float64{1}, queries: regexp.MustCompile(""), modes: allModes}
	const suiteUsage = "`name` of the suite: tpch (default), tpch-variants, tpcds, everyday, operators, skewed, " +
		"weblog, groupby, vectors, cliffs, oversized, clients, dashboard, lakes, files, text, writes, limits " +
		"or substrait"
	flag.Func("suite", suiteUsage, func(name string) (err error) {
		o.special = specialSuites[name]
		if o.special != nil {
			return nil
		}
		o.suite, err = workload.Find(name)
		return err
	})
	const scaleUsage = "scale `factors`, with commas (default 1); several add a table of growth"
	flag.Func("scale", scaleUsage, func(text string) (err error) {
		o.scales, err = parseList(text, parseScale)
		return err
	})
	flag.Float64Var(&o.checkedScale, "check-up-to", math.Inf(1),
		"check no answers above this `scale`, where DuckDB would take too long to give them")
	const queriesUsage = "run only the queries whose names match a regular `expression`"
	flag.Func("queries", queriesUsage, func(text string) (err error) {
		o.queries, err = regexp.Compile(text)
		return err
	})
	modesUsage := fmt.Sprintf("`names` from %v, with commas (default all)", allModes)
	flag.Func("modes", modesUsage, func(text string) (err error) {
		o.modes, err = parseList(text, findMode)
		return err
	})
	flag.BoolFunc("quick", "time Chevron alone, warm", func(string) error {
		o.modes = []mode{warm}
		return nil
	})
	flag.IntVar(&o.Runs, "runs", 3, "timed runs of each query, after one that is not timed")
	flag.IntVar(&o.Clients, "clients", 0, "also measure the throughput of this many clients at once")
	flag.StringVar(&o.MemoryLimit, "memory-limit", "", "memory `limit` of each engine, such as 4GB")
	flag.DurationVar(&o.Timeout, "timeout", 5*time.Minute, "how long one query may take")
	flag.BoolVar(&o.layout.Analyzed, "analyze", true, "run chevron analyze first")
	flag.BoolVar(&o.layout.Zstd, "zstd", false, "compress with Zstandard, not Snappy")
	flag.BoolVar(&o.layout.Shuffled, "shuffle", false, "shuffle the rows of each table")
	flag.StringVar((*string)(&o.layout.Writer), "writer", "",
		"write the files with arrow (arrow-go), pyarrow or tpchgen, not the suite's own writer")
	flag.BoolVar(&o.otherConstants, "other-constants", false,
		"give the queries of TPC-H other nations, brands, years and the like")
	flag.StringVar(&o.chart, "chart", "", "write an SVG chart of the last scale to this `file`")
	flag.BoolVar(&o.plans, "plans", false, "judge plans and estimates at the first scale, in place of timing a suite")
	const regretUsage = "measure only the regret of plans, for these `suites`, with commas, of which one may be jcch"
	flag.Func("regret", regretUsage, func(text string) error {
		o.regret = strings.Split(text, ",")
		return nil
	})
	const columnsUsage = "with -regret, time only the columns whose titles match a regular `expression`"
	flag.Func("columns", columnsUsage, func(text string) (err error) {
		o.columns, err = regexp.Compile(text)
		return err
	})
	const explainUsage = "with -regret, print the plans of the columns whose titles match a regular `expression`"
	flag.Func("explain", explainUsage, func(text string) (err error) {
		o.explain, err = regexp.Compile(text)
		return err
	})
	flag.BoolVar(&o.calibrate, "calibrate", false, "measure the constants of the cost model, in place of timing a suite")
	flag.IntVar(&o.modelWorkers, "model", 0,
		"in place of timing a suite, model its critical paths with this many `workers`")
	flag.BoolVar(&o.peers, "peers", false, "also time DataFusion, Polars and chDB, which it installs from PyPI")
	flag.DurationVar(&o.soak, "soak", 0,
		"in place of timing a suite, have -clients run it for this `time`, with cancels and dropped connections")
	flag.IntVar(&o.soakWorkers, "workers", 0, "with -soak, the server's GOMAXPROCS")
	flag.BoolVar(&o.soakHogs, "hogs", false,
		"with -soak, add statements that want all memory or time, stalled readers and temporary tables")
	flag.Parse()
	o.layout.Writer = cmp.Or(o.layout.Writer, o.suite.Writer)
	return o
}

func parseList[T any](text string, parse func(string) (T, error)) (items []T, err error) {
	for field := range strings.SplitSeq(text, ",") {
		item, err := parse(strings.TrimSpace(field))
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func parseScale(text string) (float64, error) {
	scale, err := strconv.ParseFloat(text, 64)
	if err != nil || scale <= 0 {
		return 0, errors.New("a scale is a number above 0")
	}
	return scale, nil
}

func run(ctx context.Context, o options) (err error) {
	isLeftOut := func(m mode) bool { return !slices.Contains(o.modes, m) }
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see -h", flag.Arg(0))
	case o.Runs < 1:
		return errors.New("-runs must be at least 1")
	case o.peers && slices.ContainsFunc([]mode{duckdbParquet, warm, uncached}, isLeftOut):
		return fmt.Errorf("peers are compared with the modes %s, %s and %s; add them to -modes",
			duckdbParquet, warm, uncached)
	case o.chart != "" && !slices.Contains(o.modes, duckdbParquet):
		return fmt.Errorf("the chart is drawn against the mode %s; add it to -modes", duckdbParquet)
	}

	if o.calibrate {
		return runCalibration(ctx, o.Runs)
	}
	if o.regret != nil {
		return runRegret(ctx, o, o.regret...)
	}
	var binary server.Binary
	if o.plans || o.soak > 0 || slices.ContainsFunc(o.modes, mode.isChevron) {
		binary, err = server.Build(ctx)
		if err != nil {
			return err
		}
	}
	if o.plans {
		return errors.Join(runPlans(ctx, binary, o.scales[0]), runRegret(ctx, o, regretSuites...))
	}
	if o.modelWorkers > 0 {
		return runModel(ctx, o, binary, o.scales[0])
	}
	if o.soak > 0 {
		return runSoak(ctx, o, binary, o.scales[0])
	}
	if o.special != nil {
		return o.special(ctx, o, binary, o.scales[0])
	}
	var reports []*report
	var faults []error
	for _, scale := range o.scales {
		r, err := runScale(ctx, o, binary, scale)
		if err != nil {
			return err
		}
		fmt.Print(r.markdown(), r.peerTable)
		reports = append(reports, r)
		faults = append(faults, r.faults()...)
	}
	for i := 1; i < len(reports); i++ {
		fmt.Print(growth(reports[i-1], reports[i]))
	}
	if o.chart != "" {
		faults = append(faults, os.WriteFile(o.chart, []byte(reports[len(reports)-1].svg()), 0o644))
	}
	return errors.Join(faults...)
}

// prepare returns the chosen queries and their lake, with no mode yet. The caller must close the dataset.
func prepare(ctx context.Context, o options, binary server.Binary, scale float64) (job, *dataset.Dataset, error) {
	queries, err := o.suite.Queries(ctx, scale)
	if err != nil {
		return job{}, nil, err
	}
	queries = slices.DeleteFunc(queries, func(q workload.Query) bool { return !o.queries.MatchString(q.Name) })
	if len(queries) == 0 {
		return job{}, nil, fmt.Errorf("no query of %s matches %s", o.suite, o.queries)
	}
	for i := 0; o.otherConstants && i < len(queries); i++ {
		queries[i].SQL = otherConstants.Replace(queries[i].SQL)
	}

	progress("preparing %s at scale %g", o.suite, scale)
	data, err := o.suite.Dataset(ctx, scale)
	if err != nil {
		return job{}, nil, err
	}
	lake, err := data.Lake(ctx, o.layout)
	if err == nil && o.layout.Analyzed && binary != "" {
		err = binary.Analyze(ctx, lake)
	}
	if err != nil {
		return job{}, nil, errors.Join(err, data.Close())
	}
	return job{Lake: lake, Queries: queries, Limits: o.limits}, data, nil
}

func runScale(ctx context.Context, o options, binary server.Binary, scale float64) (r *report, err error) {
	j, data, err := prepare(ctx, o, binary, scale)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, data.Close()) }()

	r = &report{options: o, scale: scale, queries: j.Queries, measured: map[mode]*measurement{}}
	verify := data.Verify
	if scale > o.checkedScale {
		progress("answers at this scale are not checked")
		verify = func(context.Context, string, *answer.Result) error { return nil }
	}
	for _, j.Mode = range o.modes {
		progress("timing %s", j.Mode.title())
		if j.Mode.isChevron() {
			r.measured[j.Mode], err = j.measure(ctx, &chevronEngine{binary: binary, job: j}, verify)
		} else {
			r.measured[j.Mode], err = measurePeer(ctx, j)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", j.Mode.title(), err)
		}
	}
	if o.peers {
		r.peerTable, err = r.comparePeers(ctx, j.Lake)
	}
	return r, err
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
