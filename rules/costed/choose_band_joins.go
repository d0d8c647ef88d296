package costed

import (
	"math"
	"slices"

	"chevron/costing"
	"chevron/internal/slice"
	"chevron/logical"
)

// minBandCandidates is how many build rows a probe row must be expected to find by its keys, for sorting the build
// side to cost less than testing each of them.
const minBandCandidates = 16

// ChooseBandJoins has a join sort its build side and search it by the inequalities of its condition. That always
// pays without keys, where the join would try every pair. Build sides must have been chosen.
//
//	Join(l, r, l.x >= r.lo AND l.x < r.hi)  =>  the same, as a band join
func ChooseBandJoins(b *logical.Builder, e *costing.Estimator, root logical.Node) logical.Node {
	rows := e.Profile(root)
	var visit func(n logical.Node) logical.Node
	visit = func(n logical.Node) logical.Node {
		rewritten := b.MapInputs(n, visit)
		if join, ok := n.(*logical.Join); !ok || !paysToSearch(e, join, rows) {
			return rewritten
		}
		band := *rewritten.(*logical.Join)
		band.Band = true
		return logical.New(&band)
	}
	return visit(root)
}

func paysToSearch(e *costing.Estimator, n *logical.Join, rows func(logical.Node) float64) bool {
	if n.Band || n.Nearest != nil || len(n.BandConditions()) == 0 {
		return false
	}
	keys, _ := n.Keys()
	return len(keys) == 0 || candidatesPerRow(e, n, rows) >= minBandCandidates
}

// candidatesPerRow estimates how many build rows a probe row finds by the keys of a join.
func candidatesPerRow(e *costing.Estimator, n *logical.Join, rows func(logical.Node) float64) float64 {
	keys, _ := n.Keys()
	on := slice.Map(keys, func(key *logical.Compare) logical.Expr { return key })
	candidates := rows(logical.NewJoin(logical.InnerJoin, n.Left, n.Right, on))
	probe, build := n.Sides()
	return max(candidates/max(rows(probe), 1), fearedCandidates(e, build, on))
}

// fearedCandidates returns how many rows of n are taken to agree in some keys of which nothing is known, as in
// a temporary table, and otherwise zero. Estimates take such keys to be unique. To sort in vain costs a small factor,
// but to try all pairs of a frequent key takes quadratic time.
func fearedCandidates(e *costing.Estimator, n logical.Node, keys []logical.Expr) float64 {
	columns, estimate := logical.ColumnsOf(keys...).Intersect(n.Props().Output), e.Estimate(n)
	isMeasured := func(id logical.ColumnID) bool { return estimate.Column(id).IsMeasured() }
	if columns.IsEmpty() || n.Props().IsKey(columns) || slices.ContainsFunc(columns.List(), isMeasured) {
		return 0
	}
	return math.Sqrt(estimate.Rows)
}
