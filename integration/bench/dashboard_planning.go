package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	library "chevron/engine"
	"chevron/integration/dataset"
	"chevron/integration/workload"
	"chevron/lakehouse"
	"chevron/rules"
)

// planningPart is the name by which -queries picks the last part of the dashboard suite.
const planningPart = "planning"

const (
	// Planning takes no longer for larger tables, but building the views would.
	planningScale = 0.05
	planningViews = 200
	planningRuns  = 101
)

// timePlanning plans TPC-H within this process, by turns over a lake without views and over one with many.
func timePlanning(ctx context.Context) (err error) {
	data, err := workload.TPCH.Dataset(ctx, planningScale)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, data.Close()) }()
	source, err := data.Lake(ctx, dataset.Layout{})
	if err != nil {
		return err
	}
	queries, err := workload.TPCH.Queries(ctx, planningScale)
	if err != nil {
		return err
	}
	return withLinkedLake(ctx, source, func(without *library.Session) error {
		return withLinkedLake(ctx, source, func(with *library.Session) error {
			progress("building %d views", planningViews)
			if err := createManyViews(ctx, with); err != nil {
				return err
			}
			time.Sleep(settlingTime)
			return printPlanning(ctx, queries, without, with)
		})
	})
}

func withLinkedLake(ctx context.Context, source string, use func(*library.Session) error) (err error) {
	lake, err := linkLake(source)
	defer func() { err = errors.Join(err, os.RemoveAll(lake)) }()
	if err != nil {
		return err
	}
	config := lakehouse.Config{Roots: []lakehouse.Root{{Location: lake}}, Writable: true}
	// An engine that is given its rules keeps no plans.
	e, err := library.OpenLake(ctx, config, library.Options{Rules: rules.Default(), CacheSize: 256 << 20})
	if err != nil {
		return err
	}
	defer e.Close()
	session := e.NewSession(library.User{})
	defer session.Close()
	return use(session)
}

// createManyViews makes views of lineitem, of orders and of their join, which differ in their filters and keys.
func createManyViews(ctx context.Context, session *library.Session) error {
	forms := []string{
		"SELECT l_shipmode, sum(l_tax) FROM lineitem WHERE l_partkey %% 200 = %d GROUP BY ALL",
		"SELECT l_shipdate, l_linenumber, max(l_discount) FROM lineitem WHERE l_suppkey < %d GROUP BY ALL",
		"SELECT o_clerk, avg(o_totalprice) FROM orders WHERE o_custkey < %d GROUP BY ALL",
		"SELECT o_orderstatus, count(*) FROM orders JOIN lineitem ON o_orderkey = l_orderkey " +
			"WHERE l_suppkey = %d GROUP BY ALL",
	}
	for i := range planningViews {
		statement := fmt.Sprint("CREATE MATERIALIZED VIEW v", i, " AS ") + fmt.Sprintf(forms[i%len(forms)], i)
		query, err := session.Plan(ctx, statement)
		if err == nil {
			err = query.Execute(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func printPlanning(ctx context.Context, queries []workload.Query, without, with *library.Session) error {
	var others, same []string
	for _, query := range queries {
		if strings.Contains(query.SQL, "lineitem") || strings.Contains(query.SQL, "orders") {
			same = append(same, query.SQL)
		} else {
			others = append(others, query.SQL)
		}
	}
	fmt.Printf("| Planning, mean µs | No views | %d views | Longer by |\n|---|--:|--:|--:|\n", planningViews)
	for _, group := range []struct {
		title   string
		queries []string
	}{
		{"A look-up in another table", []string{"SELECT p_name FROM part WHERE p_partkey = 7"}},
		{fmt.Sprint("The ", len(others), " queries of TPC-H over other tables"), others},
		{fmt.Sprint("The ", len(same), " over the tables of the views, which none answers"), same},
	} {
		var totals [2]time.Duration
		for _, sql := range group.queries {
			medians, err := medianPlanning(ctx, sql, without, with)
			if err != nil {
				return err
			}
			totals[0] += medians[0]
			totals[1] += medians[1]
		}
		count := int64(len(group.queries))
		fmt.Printf("| %s | %d | %d | %.1f%% |\n", group.title, totals[0].Microseconds()/count,
			totals[1].Microseconds()/count, 100*(totals[1].Seconds()/totals[0].Seconds()-1))
	}
	return nil
}

// medianPlanning returns the time in each session. The text is parsed only once.
func medianPlanning(ctx context.Context, sql string, sessions ...*library.Session) (medians []time.Duration, _ error) {
	times := make([][]time.Duration, len(sessions))
	for range planningRuns {
		for i, session := range sessions {
			start := time.Now()
			if _, err := session.Plan(ctx, sql); err != nil {
				return nil, err
			}
			times[i] = append(times[i], time.Since(start))
		}
	}
	for _, ofSession := range times {
		slices.Sort(ofSession)
		medians = append(medians, ofSession[planningRuns/2])
	}
	return medians, nil
}
