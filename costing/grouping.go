package costing

import (
	"math"
	"slices"

	"chevron/internal/slice"
	"chevron/logical"
	"chevron/vector"
)

// grouping says how the rows of a walk are grouped. In the walk's own sample, the rows of a group share a weight of 1.
type grouping struct {
	// keys has the series that they are grouped by, in the root's own sample. It is nil once the groups are repeated.
	keys []fingerprint
	// having, if not nil, returns the share of the groups of a size that are kept. havingID names that function.
	having   func(size float64) float64
	havingID fingerprint
}

// isPickedBy reports whether values for some series pick one row at most. The grouping may be nil, here and below.
func (g *grouping) isPickedBy(series []fingerprint) bool {
	isOpen := func(key fingerprint) bool { return !slices.Contains(series, key) }
	return g == nil || g.keys != nil && !slices.ContainsFunc(g.keys, isOpen)
}

func (g *grouping) isFiltered() bool { return g != nil && g.having != nil }

func (g *grouping) id() fingerprint {
	if g == nil {
		return 0
	}
	return ofMatches.with(g.havingID)
}

// passing returns the share of the groups of a size that are kept.
func (g *grouping) passing(size float64) float64 {
	if !g.isFiltered() {
		return 1
	}
	return g.having(size)
}

// repeated returns the walk of a plan that may have each of this one's rows several times. The walk may be nil.
func (w *walk) repeated() *walk {
	if w == nil || w.grouping == nil && w.product == nil {
		return w
	}
	next := w.then(w.columns, w.rows, func(t *joinSample) *joinSample { return t })
	if w.grouping != nil {
		next.grouping = &grouping{having: w.grouping.having, havingID: w.grouping.havingID}
	}
	return next
}

// Groups estimates how many combinations of values some columns have.
func (s *Estimate) Groups(columns logical.ColSet) float64 {
	groups, _, _ := s.groups(columns)
	return groups
}

// groups is [Estimate.Groups], with the series of the columns if all have one, and what their sample shows, or nil.
func (s *Estimate) groups(columns logical.ColSet) (float64, []*series, *sampledGroups) {
	expected := s.groupsByColumns(columns)
	own := s.walk.own()
	if own == nil || columns.IsEmpty() || !columns.SubsetOf(s.walk.columns) {
		return expected, nil, nil
	}
	var keys []*series
	most := 1.0
	for id := range columns.All() {
		key := own.resolve(id)
		if key == nil {
			return expected, nil, nil
		}
		if !slices.ContainsFunc(keys, func(other *series) bool { return other.id == key.id }) {
			keys = append(keys, key)
			most = min(most*(s.Column(id).origins[0].domain+math.Ceil(s.Column(id).Nulls)), maxRows)
		}
	}
	among := func(share float64) float64 { return s.scaled(share).groupsByColumns(columns) }
	sampled := s.walk.sampledGroups(keys, among, min(most, s.walk.rows))
	switch {
	case sampled == nil:
		return expected, keys, nil
	case own.passing == nil && len(keys) == 1 && keys[0].isOwnColumn() && s.Rows == s.walk.rows:
		sampled.unseen = max(0, expected-sampled.seen) // all rows were counted
		return expected, keys, sampled
	case s.hasUnseenSteps():
		// It is not known whether those took whole groups, or some rows of each.
		return min(expected, sampled.count()), keys, sampled
	}
	return min(sampled.count(), s.Rows), keys, sampled
}

// hasUnseenSteps reports whether the estimate has clearly fewer rows than its walk leaves.
func (s *Estimate) hasUnseenSteps() bool { return s.Rows*clearMargin < s.walk.rows }

// grouped returns the walk of so many groups by some columns, which have the series keys. It may return nil.
// sampled may be nil.
func (s *Estimate) grouped(columns logical.ColSet, keys []*series, groups float64, sampled *sampledGroups) *walk {
	if keys == nil || s.hasUnseenSteps() || s.walk.grouping.isFiltered() {
		return nil
	}
	w := s.walk.resolving(columns, func(id logical.ColumnID, before resolver) *series { return before(id) })
	if sampled != nil {
		w = w.reweighted(func(_ *joinSample) rowWeights {
			weights := sampled.weights(s.walk.own(), func(int32) float64 { return 1 })
			return rowWeights{passing: s.walk.own().passing, factors: [][]float32{weights}, isDrawn: sampled.unseen > 0}
		})
	}
	w.rows = groups
	w.grouping = &grouping{keys: slice.Map(keys, func(key *series) fingerprint { return key.id })}
	return w
}

// weights returns a weight for each row of the sample that was counted: the groups that the row stands for, times
// the share of them that is kept, which depends on how often the group was seen.
func (g *sampledGroups) weights(of *joinSample, kept func(times int32) float64) []float32 {
	rows := vector.Sequence(len(g.times))
	weights := make([]float32, len(g.times))
	if of.passing != nil {
		rows, weights = listOf(of.passing), make([]float32, of.passing.Len())
	}
	for i, row := range rows {
		weight := kept(g.times[i])
		if g.times[i] == 1 {
			weight *= 1 + g.unseen/g.once
		}
		weights[row] = g.shares[i] * float32(weight)
	}
	return weights
}

// aggregation is what the estimate of an aggregate keeps, for conditions on its results.
type aggregation struct {
	input *Estimate
	// sampled may be nil.
	sampled *sampledGroups
	// ofSize describes the groups that have about so many rows.
	ofSize func(size float64) *Estimate
}

// through returns the aggregation after a step that keeps each group as it is. The aggregation may be nil.
func (a *aggregation) through(step func(groups *Estimate) *Estimate) *aggregation {
	if a == nil {
		return nil
	}
	return &aggregation{a.input, a.sampled, func(size float64) *Estimate { return step(a.ofSize(size)) }}
}

// having returns the share of an aggregate's groups that pass some conjuncts, and the walk of those groups.
//
// Sums and counts grow with a group's size. Where sizes are uneven, the large groups pass a condition that the mean
// one is far from, and those are also the ones that make a later join large.
func (e *Estimator) having(groups *Estimate, conjuncts []logical.Expr) (float64, *walk) {
	a, w := groups.aggregation, groups.walk
	sampled := a.sampled
	if sampled == nil || w == nil || !sampled.isUneven(sampled.count()) {
		return e.selectivity(groups, conjuncts), w
	}
	// Sizes are rounded to so many steps for each doubling, and each step is worked out once.
	const steps = 4
	byStep := map[float64]float64{}
	passing := func(size float64) float64 {
		step := math.Round(steps * math.Log2(size))
		share, known := byStep[step]
		if !known {
			share = e.selectivity(a.ofSize(math.Exp2(step/steps)), conjuncts)
			byStep[step] = share
		}
		return share
	}
	having := &grouping{keys: w.grouping.keys, having: passing}
	// An observation is more than one row if the rows were sampled by an anchor, or joined to many.
	rowsPerObservation := max(1, a.input.Rows*min(sampled.share, 1)/sampled.observations)
	byTimes := map[int32]float64{}
	kept := 0.0
	for _, times := range sampled.frequencies() {
		size := max(1, rowsPerObservation*sampled.size(times, sampled.unseen, sampled.share))
		byTimes[times] = passing(size)
		kept += byTimes[times] * (sampled.keys[times] + sampled.unseen*float64(vector.Bit(times == 1)))
		having.havingID = having.havingID.with(fingerprint(math.Float64bits(byTimes[times])))
	}
	share := kept / sampled.count()
	next := w.reweighted(func(t *joinSample) rowWeights {
		weights := sampled.weights(a.input.walk.own(), func(times int32) float64 { return byTimes[times] })
		return rowWeights{passing: t.passing, factors: [][]float32{weights}, isDrawn: true}
	})
	next.rows, next.grouping = w.rows*share, having
	return share, next
}
