package costing

import (
	"math"

	"chevron/logical"
)

// barrier estimates without a look at the rows below. Were the join order above to depend on them, a reader could
// ask the statistics about hidden values, and read the answer from which of two errors comes first.
func barrier(n *logical.Barrier) *Estimate {
	const passing = 0.2 // of the rows, for each condition: between the usual guesses for an equality and a range
	return extended(&Estimate{}, atLeastOne(n.Size*math.Pow(passing, float64(n.Entered))))
}

// barrierCost is that of scanning a table of the barrier's size.
func (e *Estimator) barrierCost(n *logical.Barrier) Cost {
	return Cost{Variable: e.Rows(n) * e.Width(n.Props().Output) * FetchCost, Scanned: n.Size}
}
