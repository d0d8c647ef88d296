package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"chevron/integration/dataset"
	"chevron/integration/oracle"
	"chevron/integration/server"
	"chevron/integration/workload"
)

// writesSuite times writing TPC-H's lineitem and single rows, and then TPC-H over tables that Chevron has written.
const writesSuite = "writes"

// writing is the suite's state. Both engines read the plain files of source, and write to folders under scratch.
type writing struct {
	options
	binary  server.Binary
	source  job
	scratch string
	db      *oracle.DB
}

func runWrites(ctx context.Context, o options, binary server.Binary, scale float64) (err error) {
	if binary == "" {
		return errors.New("the writes suite needs a mode of Chevron; add one to -modes")
	}
	o.suite = workload.TPCH
	source, data, err := prepare(ctx, o, binary, scale)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, data.Close()) }()
	// The data's disk is a real one, where the folder for temporary files may be memory.
	scratch, err := os.MkdirTemp(filepath.Dir(source.Lake), "writes-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	return oracle.With("", nil, func(db *oracle.DB) error {
		w := &writing{o, binary, source, scratch, db}
		if err := dataset.Load(ctx, db, source.Lake, "VIEW"); err != nil {
			return err
		}
		fmt.Printf("## Writes at scale %g\n\n", scale)
		if err := w.timeLineitem(ctx); err != nil {
			return err
		}
		inserts := func(client *server.Client, _ string) error { return timeInserts(ctx, client) }
		if err := w.withServer(ctx, nil, inserts); err != nil {
			return err
		}
		return w.timeQueries(ctx, data)
	})
}

// withServer serves a new, writable lake, with the source as the schema plain.
func (w *writing) withServer(ctx context.Context, flags []string, use func(c *server.Client, lake string) error) error {
	lake, err := os.MkdirTemp(w.scratch, "lake")
	if err != nil {
		return err
	}
	if w.MemoryLimit != "" {
		flags = append(flags, "--memory-limit", w.MemoryLimit)
	}
	process, err := w.binary.Serve("main="+lake, append(flags, "plain="+w.source.Lake, "--writable")...)
	if err != nil {
		return err
	}
	defer process.Stop()
	time.Sleep(settlingTime)
	client, err := process.Connect(ctx)
	if err != nil {
		return err
	}
	return errors.Join(use(client, lake), client.Close())
}

// written is the best time of a write, and the size of what it left.
type written struct {
	time  time.Duration
	bytes int64
}

// timeWrite calls write for each run, with the name of what to make in a folder, and checks and removes that.
func (w *writing) timeWrite(
	folder, suffix string, write func(name string) error, check func(path string) error,
) (written, error) {
	best := written{time: math.MaxInt64}
	for run := range w.Runs + 1 {
		name, start := fmt.Sprint("written", run, suffix), time.Now()
		err := write(name)
		took, path := time.Since(start), filepath.Join(folder, name)
		if run > 0 {
			best.time = min(best.time, took)
		} else if err == nil {
			best.bytes, err = sizeOf(path)
			err = errors.Join(err, check(path))
		}
		if err := errors.Join(err, os.RemoveAll(path)); err != nil {
			return best, err
		}
	}
	return best, nil
}

func sizeOf(root string) (bytes int64, _ error) {
	err := filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return err
	})
	return bytes, err
}

// checkLineitem has DuckDB compare the rows of a file, or of a folder of Parquet files, with the source's.
func (w *writing) checkLineitem(ctx context.Context, path string) error {
	if filepath.Ext(path) == "" {
		path += "/**/*.parquet"
	}
	const digest = "(SELECT (count(*), sum(hash(l_orderkey, l_linenumber::INT, l_extendedprice::DECIMAL(15, 2), " +
		"l_shipdate, l_shipmode, l_comment))) FROM %s)"
	query := fmt.Sprintf("SELECT "+digest+" = "+digest, "lineitem", oracle.Literal(path))
	isSame, err := oracle.Scalar[bool](ctx, w.db, query)
	if err == nil && !isSame {
		return fmt.Errorf("%s does not have the rows of lineitem", path)
	}
	return err
}

func (w *writing) timeLineitem(ctx context.Context) error {
	fmt.Println("| Writing lineitem | DuckDB's COPY, s | Chevron, s | Speed | With no cache, s | Speed | " +
		"DuckDB, MB | Chevron, MB |\n|---|--:|--:|--:|--:|--:|--:|--:|")
	check := func(path string) error { return w.checkLineitem(ctx, path) }
	for _, form := range []struct{ title, statement, suffix, duckdbSuffix string }{
		{"CREATE TABLE AS", "CREATE TABLE %s AS FROM plain.lineitem", "", ".parquet"},
		{"COPY to Parquet", "COPY plain.lineitem TO '%s'", ".parquet", ".parquet"},
		{"COPY to CSV", "COPY plain.lineitem TO '%s'", ".csv", ".csv"},
	} {
		progress("timing %s", form.title)
		theirs, err := w.timeWrite(w.scratch, form.duckdbSuffix, func(name string) error {
			return w.db.Exec(ctx, "COPY lineitem TO "+oracle.Literal(filepath.Join(w.scratch, name)))
		}, func(string) error { return nil })
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.2f |", form.title, theirs.time.Seconds())
		var ours written
		for _, flags := range [][]string{nil, {"--cache-size", "0"}} {
			err := w.withServer(ctx, flags, func(client *server.Client, lake string) (err error) {
				ours, err = w.timeWrite(lake, form.suffix, func(name string) error {
					_, err := client.Query(ctx, fmt.Sprintf(form.statement, name))
					return err
				}, check)
				return err
			})
			if err != nil {
				return fmt.Errorf("%s: %w", form.title, err)
			}
			fmt.Printf(" %.2f | %.1fx |", ours.time.Seconds(), theirs.time.Seconds()/ours.time.Seconds())
		}
		fmt.Printf(" %.0f | %.0f |\n", float64(theirs.bytes)/1e6, float64(ours.bytes)/1e6)
	}
	return nil
}

// timeInserts commits single rows, one right after another.
func timeInserts(ctx context.Context, client *server.Client) error {
	const inserts = 200
	if _, err := client.Query(ctx, "CREATE TABLE events (id BIGINT, kind VARCHAR, seen TIMESTAMP)"); err != nil {
		return err
	}
	times := make([]time.Duration, inserts)
	for i := range times {
		insert, start := fmt.Sprintf("INSERT INTO events VALUES (%d, 'click', '2024-01-01')", i), time.Now()
		if _, err := client.Query(ctx, insert); err != nil {
			return err
		}
		times[i] = time.Since(start)
	}
	if rows, err := client.Query(ctx, "SELECT DISTINCT id FROM events"); err != nil || len(rows.Rows) != inserts {
		return errors.Join(err, errors.New("not all inserted rows are there"))
	}
	slices.Sort(times)
	fmt.Printf("\nOf %d one-row INSERTs, the median took %.1f ms and the 95th percentile %.1f ms.\n\n",
		inserts, times[inserts/2].Seconds()*1000, times[inserts*95/100].Seconds()*1000)
	return nil
}

// timeQueries compares TPC-H over the source and over tables made from it.
func (w *writing) timeQueries(ctx context.Context, data *dataset.Dataset) error {
	tables, err := w.db.Strings(ctx, "SELECT table_name FROM information_schema.tables")
	if err != nil {
		return err
	}
	own := w.source
	err = w.withServer(ctx, nil, func(client *server.Client, lake string) error {
		own.Lake = lake
		for _, table := range tables {
			if _, err := client.Query(ctx, fmt.Sprintf("CREATE TABLE %s AS FROM plain.%[1]s", table)); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && w.layout.Analyzed {
		err = w.binary.Analyze(ctx, own.Lake)
	}
	if err != nil {
		return err
	}
	fmt.Println("| TPC-H, all queries | DuckDB's files, ms | Written tables, ms |\n|---|--:|--:|")
	for _, m := range []mode{warm, uncached} {
		progress("timing %s", m.title())
		fmt.Printf("| %s |", m.title())
		for _, j := range []job{w.source, own} {
			j.Mode = m
			measured, err := j.measure(ctx, &chevronEngine{binary: w.binary, job: j}, data.Verify)
			if err != nil {
				return err
			} else if len(measured.Faults) > 0 {
				return errors.New(measured.Faults[0])
			}
			var total time.Duration
			for _, took := range measured.Times {
				total += took
			}
			fmt.Printf(" %.0f |", total.Seconds()*1000)
		}
		fmt.Println()
	}
	return nil
}
