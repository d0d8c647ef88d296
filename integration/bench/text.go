package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chevron/integration/answer"
	"chevron/integration/dataset"
	"chevron/integration/oracle"
	"chevron/integration/server"
	"chevron/integration/workload"
)

// textSuite times TPC-H's lineitem as text. The pattern for queries picks among the suffixes.
const textSuite = "text"

// textFormats has the suffix of each file, and how DuckDB writes it.
var textFormats = []struct{ suffix, options string }{
	{"csv", "FORMAT csv"},
	{"csv.zst", "FORMAT csv, COMPRESSION zstd"},
	{"jsonl", "FORMAT json"},
}

// textQueries read four, seven and all sixteen columns. The first two are Q6 and Q1 of TPC-H.
var textQueries = []workload.Query{
	{Name: "Q6", SQL: `SELECT sum(l_extendedprice * l_discount) AS revenue FROM lineitem
		WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
		AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24`},
	{Name: "Q1", SQL: `SELECT l_returnflag, l_linestatus, sum(l_quantity) AS quantity, sum(l_extendedprice) AS base,
		sum(l_extendedprice * (1 - l_discount)) AS discounted,
		sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge, avg(l_quantity) AS mean_quantity,
		avg(l_extendedprice) AS mean_price, avg(l_discount) AS mean_discount, count(*) AS n
		FROM lineitem WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL ORDER BY ALL`},
	{Name: "max of each column", SQL: "SELECT max(COLUMNS(*)) FROM lineitem"},
}

func runText(ctx context.Context, o options, binary server.Binary, scale float64) (err error) {
	data, err := workload.TPCH.Dataset(ctx, scale)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, data.Close()) }()
	lake, err := data.Lake(ctx, o.layout)
	if err != nil {
		return err
	}
	fmt.Printf("## lineitem as text, at scale %g\n\n", scale)
	fmt.Println("| File | Query | DuckDB, ms | First read, ms | Speedup | Warm, ms | Speedup |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|")
	for _, format := range textFormats {
		if !o.queries.MatchString(format.suffix) {
			continue
		}
		err := oracle.With("", nil, func(db *oracle.DB) (err error) {
			folder, err := os.MkdirTemp("", "chevron-text-")
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
			file := filepath.Join(folder, "lineitem."+format.suffix)
			progress("writing %s", filepath.Base(file))
			write := fmt.Sprintf("COPY (FROM %s) TO %s (%s)",
				oracle.Literal(dataset.TableFile(lake, "lineitem")), oracle.Literal(file), format.options)
			if err := db.Exec(ctx, write); err != nil {
				return err
			}
			return timeText(ctx, o, binary, db, file)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", format.suffix, err)
		}
	}
	return nil
}

// timeText prints the rows of one file. Both engines read it by its path, and detect its dialect and types.
func timeText(ctx context.Context, o options, binary server.Binary, db *oracle.DB, file string) error {
	j := job{Lake: filepath.Dir(file), Queries: slices.Clone(textQueries), Limits: o.limits}
	for i, query := range j.Queries {
		j.Queries[i].SQL = strings.Replace(query.SQL, "FROM lineitem", "FROM "+oracle.Literal(file), 1)
	}
	answers := map[string]*answer.Result{}
	verify := func(ctx context.Context, query string, got *answer.Result) (err error) {
		if answers[query] == nil {
			answers[query], err = db.Query(ctx, query)
		}
		if err != nil {
			return err
		}
		return db.Verify(ctx, query, got, answers[query])
	}
	milliseconds := map[mode][]float64{}
	for _, j.Mode = range []mode{duckdbParquet, firstTouch, warm} {
		milliseconds[j.Mode] = make([]float64, len(j.Queries))
		if !slices.Contains(o.modes, j.Mode) {
			continue
		}
		var m *measurement
		var err error
		if j.Mode.isChevron() {
			m, err = j.measure(ctx, &chevronEngine{binary: binary, job: j}, verify)
		} else {
			m, err = measurePeer(ctx, j)
		}
		if err != nil {
			return err
		}
		if m.Faults != nil {
			return errors.New(strings.Join(m.Faults, "\n"))
		}
		for i, t := range m.Times {
			milliseconds[j.Mode][i] = t.Seconds() * 1000
		}
	}
	for i, query := range j.Queries {
		duckdb, first, again := milliseconds[duckdbParquet][i], milliseconds[firstTouch][i], milliseconds[warm][i]
		fmt.Printf("| %s | %s | %s | %s | %s | %s | %s |\n", filepath.Base(file), query.Name, known("%.0f", duckdb),
			known("%.0f", first), known("%.1fx", duckdb/first), known("%.1f", again), known("%.0fx", duckdb/again))
	}
	return nil
}
