package costing

import (
	"slices"

	"chevron/internal/slice"
	"chevron/logical"
	"chevron/vector"
)

// pairsWithoutHop returns the share of all pairs that agree in some keys, where no hop shows enough. It is above 0.
//
// It joins the two samples, which shows the frequent values of keys that are in neither root, or in tables too large
// to search. Rare values seldom meet in that way, and are left to the domains.
func (e *Estimator) pairsWithoutHop(left, right *Estimate, keys []Key) float64 {
	expected := e.pairsByDomains(left, right, keys)
	a, b := left.walk.own(), right.walk.own()
	if a == nil || b == nil {
		return expected
	}
	var seen []Key
	var lefts, rights []*series
	for _, key := range keys {
		if l, r := e.columnSeries(key.Left, a), e.columnSeries(key.Right, b); l != nil && r != nil {
			seen = append(seen, key)
			lefts = append(lefts, l)
			rights = append(rights, r)
		}
	}
	if len(seen) == 0 {
		return expected
	}
	rest := 1.0
	if len(seen) < len(keys) {
		rest = expected / e.pairsByDomains(left, right, seen)
	}
	if slices.EqualFunc(lefts, rights, func(l, r *series) bool { return l.id == r.id }) {
		if len(seen) == 1 {
			return expected
		}
		// These are two readings of the same keys, so the one with more of them has those of the other.
		var leftColumns, rightColumns logical.ColSet
		for _, key := range seen {
			leftColumns, rightColumns = leftColumns.With(key.Left.id), rightColumns.With(key.Right.id)
		}
		return rest / max(left.Groups(leftColumns), right.Groups(rightColumns))
	}
	if !left.walk.isPlainSample(lefts) || !right.walk.isPlainSample(rights) {
		return expected
	}
	// Samples seldom meet in several keys at once, but each key alone may correct the expectation.
	expected /= rest
	for i := 0; len(seen) > 1 && i < len(seen); i++ {
		if lefts[i].id != rights[i].id {
			alone := e.pairsByDomains(left, right, seen[i:i+1])
			expected *= e.collisions(lefts[i:i+1], a, rights[i:i+1], b).share(alone) / alone
		}
	}
	return max(rest*e.collisions(lefts, a, rights, b).share(expected), tinyShare)
}

// isPlainSample reports whether the walk's own sample has some keys about as often as its rows do, and independently
// of any other table's sample.
func (w *walk) isPlainSample(keys []*series) bool {
	isAnchor := func(key *series) bool { return key.isOwnColumn() && key.index == w.root.anchorIndex() }
	return w.root.isUniform() && !slices.ContainsFunc(keys, isAnchor)
}

// referringShare tests the guess that the composite key of one table refers to that of another, which has so many
// combinations. Two tables of facts may both have a customer and an item, and yet share few pairs of them.
// It returns how much of the guess the two samples bear out, which is 1 unless they clearly refute it.
func (e *Estimator) referringShare(lefts, rights []*origin, combinations float64) float64 {
	expected, id := 1/combinations, ofReference
	for i, l := range lefts {
		r := rights[i]
		if !l.hasPlainSample() || !r.hasPlainSample() || l.values.Type != r.values.Type {
			return 1
		}
		expected *= (1 - l.values.nulls) * (1 - r.values.nulls)
		id = id.with(l.values.serial, r.values.serial)
	}
	leftRows, rightRows := lefts[0].values.Sample.Len(), rights[0].values.Sample.Len()
	if expected*float64(leftRows)*float64(rightRows) < ampleObservations {
		return 1
	}
	seen := cached(e, id, func() (*collisions, error) {
		sampleOf := func(o *origin) *vector.Vector { return o.values.Sample }
		left, right := slice.Map(lefts, sampleOf), slice.Map(rights, sampleOf)
		hasOtherRows := func(rows int) func(*vector.Vector) bool {
			return func(v *vector.Vector) bool { return v.Len() != rows }
		}
		if slices.ContainsFunc(left, hasOtherRows(leftRows)) || slices.ContainsFunc(right, hasOtherRows(rightRows)) {
			return nil, errNoSample
		}
		ones := slices.Repeat([]float64{1}, max(leftRows, rightRows))
		return collide(left, ones[:leftRows], right, ones[:rightRows]), nil
	})
	// Rows that are sampled together make the count vary by more than its square root.
	const refutingShare = 0.25
	if share := seen.share(expected) / expected; share < refutingShare {
		return share
	}
	return 1
}

// hasPlainSample is [walk.isPlainSample] for a column of a table.
func (o *origin) hasPlainSample() bool {
	return o.index >= 0 && o.values.hasSample() && o.scan.isUniform() && o.index != o.scan.anchorIndex()
}

// collisions is the outcome of joining two samples.
type collisions struct {
	// pairs is the share of the pairs that agree, by their weights.
	pairs float64
	// matched counts the rows that have a match, in the sample that has fewer such. Only those are independent
	// observations. tried counts all pairs, and least the rows of the smaller sample.
	matched, tried, least float64
}

// share returns the share of all pairs that agree, where another was expected. The collisions may be nil.
func (c *collisions) share(expected float64) float64 {
	switch {
	case c == nil || c.least < ampleObservations:
		return expected
	case c.matched >= ampleObservations:
		return c.pairs
	}
	unit := 1 / c.tried
	if c.matched > 0 {
		unit = c.pairs / c.matched
	}
	return posteriorMean(c.matched, expected/unit) * unit
}

// collisions joins two samples on some keys. It returns nil if the values cannot be had.
func (e *Estimator) collisions(lefts []*series, a *joinSample, rights []*series, b *joinSample) *collisions {
	id := ofCollisions.with(a.id(), b.id())
	for i := range lefts {
		id = id.with(lefts[i].id, rights[i].id)
	}
	return cached(e, id, func() (*collisions, error) {
		left, right := e.valuesAt(lefts, a.passing), e.valuesAt(rights, b.passing)
		if left == nil || right == nil {
			return nil, errNoSample
		}
		return collide(left, a.weights(left[0].Len()), right, b.weights(right[0].Len())), nil
	})
}

func collide(left []*vector.Vector, leftWeights []float64, right []*vector.Vector, rightWeights []float64) *collisions {
	type side struct{ rows, weight float64 }
	numbers := newNumbering(len(leftWeights))
	byKey := make([][2]side, len(leftWeights))
	var leftTotal, rightTotal float64
	for row, hash := range hashesOf(left...) {
		leftTotal += leftWeights[row]
		if !hasNull(left, row) {
			s := &byKey[numbers.add(hash)][0]
			*s = side{s.rows + 1, s.weight + leftWeights[row]}
		}
	}
	for row, hash := range hashesOf(right...) {
		rightTotal += rightWeights[row]
		if key := numbers.find(hash); key >= 0 {
			s := &byKey[key][1]
			*s = side{s.rows + 1, s.weight + rightWeights[row]}
		}
	}
	var pairs, leftMatched, rightMatched float64
	for _, sides := range byKey {
		pairs += sides[0].weight * sides[1].weight
		leftMatched += sides[0].rows * min(sides[1].rows, 1)
		rightMatched += sides[1].rows
	}
	leftRows, rightRows := float64(len(leftWeights)), float64(len(rightWeights))
	return &collisions{
		pairs: pairs / max(leftTotal*rightTotal, tinyShare), matched: min(leftMatched, rightMatched),
		tried: leftRows * rightRows, least: min(leftRows, rightRows),
	}
}

func hasNull(columns []*vector.Vector, row int) bool {
	return slices.ContainsFunc(columns, func(column *vector.Vector) bool { return column.IsNull(row) })
}
