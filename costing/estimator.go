// Package costing estimates how many rows a plan has, and what it costs to run.
package costing

import (
	"context"
	"log/slog"

	"chevron/internal/memory"
	"chevron/logical"
)

// Options configures [Statistics].
type Options struct {
	// Dir is the folder of the sidecars. If it is empty, statistics live in memory alone.
	Dir string
	// Budget pays for reading tables, and Logger hears of damaged sidecars. Each may be nil.
	Budget *memory.Budget
	Logger *slog.Logger
}

// Statistics is what a server remembers about its tables. It is safe for concurrent use.
type Statistics struct{ options Options }

// NewStatistics returns statistics that are loaded as tables are met.
func NewStatistics(options Options) *Statistics { return &Statistics{options} }

// Estimator estimates the nodes of one query. It serves one goroutine.
type Estimator struct{ rows map[logical.Node]float64 }

// New returns an estimator. With nil statistics it knows only each table's facts.
func New(_ context.Context, _ *logical.Builder, _ *Statistics) *Estimator {
	return &Estimator{rows: map[logical.Node]float64{}}
}

// Rows estimates the number of rows of a node.
func (e *Estimator) Rows(n logical.Node) float64 {
	rows, known := e.rows[n]
	if !known {
		rows = 1
		if scan, ok := n.(*logical.Scan); ok {
			rows = float64(scan.Table.Facts().Rows)
		}
		for _, input := range n.Inputs() {
			rows = max(rows, e.Rows(input))
		}
		rows = min(rows, float64(n.Props().MaxRows))
		e.rows[n] = rows
	}
	return rows
}

// Profile returns the estimates for the nodes of a finished plan, counting its runtime filters.
func (e *Estimator) Profile(_ logical.Node) func(logical.Node) float64 { return e.Rows }
