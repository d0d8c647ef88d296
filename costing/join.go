package costing

import (
	"math"
	"slices"
	"sync"

	"chevron/logical"
)

// minUnmatched keeps an anti join from being estimated as empty: one is written because some rows lack a match.
const minUnmatched = 0.02

// tinyShare stands in for a share of zero where that would be a divisor.
const tinyShare = 1e-30

// Key is a pair of columns that a join makes equal.
type Key struct{ Left, Right *Column }

// Match says how the rows of two inputs pair up.
type Match struct {
	// Pairs is the share of all pairs that match, and Left and Right that of each input's rows with a match.
	Pairs, Left, Right float64
}

// Match estimates a join on keys alone, for the sake of its runtime filters.
func (e *Estimator) Match(left, right *Estimate, keys ...Key) Match {
	return e.match(left, right, keys, e.walkJoin(left, right, keys, forFilter))
}

// MatchOf is [Estimator.Match] for the inputs and the keys of the inner join that s is the estimate of.
func (s *Estimate) MatchOf(left, right *Estimate, keys ...Key) Match {
	return matchOf(left, right, keys, s.Rows/(left.Rows*right.Rows))
}

func (e *Estimator) match(left, right *Estimate, keys []Key, walked walkedJoin) Match {
	pairs := walked.pairs
	switch {
	case walked.hop == nil:
		pairs = e.pairsWithoutHop(left, right, keys)
	case len(walked.keys) < len(keys):
		pairs *= e.pairsByDomains(left, right, keys) / e.pairsByDomains(walked.from, walked.to, walked.keys)
	}
	// A group has one extreme row, however large it is.
	for _, key := range keys {
		if len(keys) > 1 && key.Left.origins[0].extremeOf > 0 {
			pairs = min(pairs, 1/right.Rows)
		}
		if len(keys) > 1 && key.Right.origins[0].extremeOf > 0 {
			pairs = min(pairs, 1/left.Rows)
		}
	}
	return matchOf(left, right, keys, e.overriddenPairs(min(pairs, 1), keys))
}

// matchOf returns the match in which a share of the pairs agree.
func matchOf(left, right *Estimate, keys []Key, pairs float64) Match {
	pairs = min(pairs, 1)
	var leftBuffer, rightBuffer [4]*Column
	lefts, rights := leftBuffer[:0], rightBuffer[:0]
	for _, key := range keys {
		if len(keys) == 1 || key.groupSize() == 0 {
			lefts = append(lefts, key.Left)
			rights = append(rights, key.Right)
		}
	}
	return Match{
		Pairs: pairs,
		Left:  min(1, pairs*combinations(right.Rows, rights)),
		Right: min(1, pairs*combinations(left.Rows, lefts)),
	}
}

// groupSize returns the size of the groups of which a column of the key has the least or greatest values, or 0.
func (k Key) groupSize() float64 {
	return max(k.Left.origins[0].extremeOf, k.Right.origins[0].extremeOf)
}

// pairsByDomains returns the share of all pairs that agree in some keys, without a walk. It is above 0.
func (e *Estimator) pairsByDomains(left, right *Estimate, keys []Key) float64 {
	pairs := 1.0
	var leftBuffer, rightBuffer [4]*Column
	lefts, rights := leftBuffer[:0], rightBuffer[:0]
	for _, key := range keys {
		if size := key.groupSize(); size > 0 && len(keys) > 1 {
			// The other keys name a group, and this one picks its extreme row.
			pairs /= size
			continue
		}
		pairs *= e.equality(key, left.Rows, right.Rows)
		lefts = append(lefts, key.Left)
		rights = append(rights, key.Right)
	}
	if len(lefts) > 1 {
		pairs = min(1, pairs*e.dependence(lefts, rights))
	}
	return max(pairs, tinyShare)
}

// MatchingShare estimates the share of the left rows that have a match on some conjuncts.
func (e *Estimator) MatchingShare(left, right *Estimate, on []logical.Expr) float64 {
	keys, residual := e.keys(left, right, on)
	share, _, _ := e.semiJoin(left, right, keys, residual, forFilter)
	return atLeastOne(left.Rows*share) / left.Rows
}

// dependence returns how much likelier several keys are to match together than each apart would suggest.
// That is so where they make a composite key of one table, which another refers to.
func (e *Estimator) dependence(lefts, rights []*Column) float64 {
	leftScan, _ := commonScan(lefts)
	rightScan, _ := commonScan(rights)
	if leftScan == nil || rightScan == nil {
		return 1
	}
	var a, b []*origin
	apart, leftProduct, rightProduct := 1.0, 1.0, 1.0
	for i := range lefts {
		if l, r := lefts[i].in(leftScan), rights[i].in(rightScan); l != nil && r != nil {
			a = append(a, l)
			b = append(b, r)
			apart *= max(l.values.distinct, r.values.distinct)
			leftProduct *= l.values.distinct
			rightProduct *= r.values.distinct
		}
	}
	if len(a) < 2 {
		return 1
	}
	leftJoint, leftMeasured := leftScan.joint(a)
	rightJoint, rightMeasured := rightScan.joint(b)
	// Where the combinations were not counted, guess which table is referred to. It is the one with clearly more
	// values in its columns, or else the one with fewer combinations.
	const margin = 1.25
	joint := min(leftJoint, rightJoint)
	switch {
	case leftMeasured && rightMeasured:
		joint = max(leftJoint, rightJoint)
	case leftProduct > margin*rightProduct:
		joint = leftJoint
	case rightProduct > margin*leftProduct:
		joint = rightJoint
	}
	return max(apart/joint*e.referringShare(a, b, joint), min(apart/joint, 1))
}

// Join estimates a join of two inputs on some conjuncts. mark is the column that a mark join adds.
func (e *Estimator) Join(
	kind logical.JoinKind, left, right *Estimate, on []logical.Expr, mark logical.ColumnID,
) *Estimate {
	keys, residual := e.keys(left, right, on)
	if kind == logical.InnerJoin {
		if len(keys) == 0 {
			return e.product(left, right, residual)
		}
		if right.isProduct() {
			return e.joinInParts(left, right, on)
		}
		if left.isProduct() {
			return e.joinInParts(right, left, on)
		}
		pairs, _ := e.pairs(left, right, keys, forJoin)
		return e.Filter(pairs, residual)
	}
	share, walked, inner := e.semiJoin(left, right, keys, residual, forJoin)
	switch kind {
	case logical.SemiJoin:
		matching := left.scaled(share)
		matching.derive = func(id logical.ColumnID) Column {
			if len(residual) == 0 {
				return *inner().matched.Column(id)
			}
			c := left.thinned(id, share)
			c.Distinct = min(c.Distinct, inner().matched.Column(id).Distinct)
			return c
		}
		if walked != nil {
			matching.walk = walked.matched(left.walk)
		}
		return matching
	case logical.AntiJoin:
		if walked == nil {
			return left.scaled(max(1-share, minUnmatched))
		}
		share, walk := walked.unmatched(left.walk)
		lacking := left.scaled(share)
		lacking.walk = walk
		return lacking
	case logical.MarkJoin:
		derive := func(id logical.ColumnID) Column {
			if id != mark {
				return *left.Column(id)
			}
			c := unknownColumn(id, 2)
			c.origins[0].truth = min(max(share, 1e-9), 1-minUnmatched)
			return c
		}
		return &Estimate{Rows: left.Rows, Output: left.Output.With(mark), derive: derive, walk: left.walk}
	}
	return padded(kind, left, right, inner().matched, share, inner().right)
}

// semiJoin returns the share of the left rows that have a match, the walk that shows it, or nil, and the inner join.
func (e *Estimator) semiJoin(
	left, right *Estimate, keys []Key, residual []logical.Expr, p purpose,
) (float64, *walkedSemiJoin, func() innerJoin) {
	inner := sync.OnceValue(func() innerJoin { return e.innerJoin(left, right, keys, residual, p) })
	unseen := func(conjuncts []logical.Expr) float64 { return e.selectivity(inner().pairs, conjuncts) }
	expected := func() float64 { return inner().left }
	if walked := e.walkSemiJoin(e.semiHop(left, right, keys, p), residual, unseen, expected); walked != nil {
		return walked.share, walked, inner
	}
	return expected(), nil, inner
}

// innerJoin has the pairs that agree in a join's keys, and those that match. left and right are the shares of each
// input's rows that are among the latter.
type innerJoin struct {
	pairs, matched *Estimate
	left, right    float64
}

func (e *Estimator) innerJoin(left, right *Estimate, keys []Key, residual []logical.Expr, p purpose) innerJoin {
	pairs, match := e.pairs(left, right, keys, p)
	j := innerJoin{pairs, e.Filter(pairs, residual), match.Left, match.Right}
	// A sample of the right rows counts their keys better than the columns do, if a few keys have most of the rows.
	var columns logical.ColSet
	for _, key := range keys {
		if key.Right.expr == nil && key.groupSize() == 0 {
			columns = columns.With(key.Right.id)
		}
	}
	if len(keys) > 0 && columns.Len() == len(keys) && right.Rows > clearMargin*right.groupsByColumns(columns) {
		j.left = min(1, match.Pairs*right.Groups(columns))
	}
	if len(residual) > 0 {
		passing := j.matched.Rows / pairs.Rows
		j.left *= anyPasses(pairs.Rows/(left.Rows*max(j.left, tinyShare)), passing)
		j.right *= anyPasses(pairs.Rows/(right.Rows*max(j.right, tinyShare)), passing)
	}
	return j
}

// pairs estimates an inner join on keys alone.
func (e *Estimator) pairs(left, right *Estimate, keys []Key, p purpose) (*Estimate, Match) {
	walked := e.walkJoin(left, right, keys, p)
	match := e.match(left, right, keys, walked)
	pairs := &Estimate{
		Rows: atLeastOne(left.Rows * right.Rows * match.Pairs), Output: left.Output.Union(right.Output),
	}
	if walked.hop != nil && (left.isProduct() || right.isProduct()) {
		walked.hop = nil
	}
	pairs.walk = e.joinedWalk(left, right, walked)
	pairs.derive = func(id logical.ColumnID) Column {
		side, share := left, match.Left
		if !left.Output.Has(id) {
			side, share = right, match.Right
		}
		c := side.thinned(id, share)
		for _, key := range keys {
			if key.Left.class == c.class || key.Right.class == c.class {
				return merged(key, left, right, match, len(keys) == 1)
			}
		}
		if len(keys) != 1 {
			return c
		}
		own, other := keys[0].Left, keys[0].Right
		if side == right {
			own, other = other, own
		}
		if own.Distinct > keyShare*side.Rows {
			c.determinant = new(merged(keys[0], left, right, match, true))
		}
		if share < UsefulPassing && walked.hop == nil {
			c.origins = e.restricted(c.origins, own, other.origins[0])
		}
		return c
	}
	return pairs, match
}

// padded estimates an outer join from its matching pairs.
func padded(kind logical.JoinKind, left, right, matched *Estimate, leftShare, rightShare float64) *Estimate {
	unmatchedLeft := left.Rows * (1 - leftShare)
	var unmatchedRight float64
	if kind == logical.FullJoin {
		unmatchedRight = right.Rows * (1 - rightShare)
	}
	rows := max(left.Rows, matched.Rows+unmatchedLeft) + unmatchedRight
	walk := left.walk.repeated()
	if kind == logical.SingleJoin {
		rows, walk = left.Rows, left.walk
	}
	if walk == nil && rows == matched.Rows {
		walk = matched.walk
	}
	return &Estimate{Rows: rows, Output: matched.Output, walk: walk, derive: func(id logical.ColumnID) (c Column) {
		paddedShare := max(unmatchedLeft/rows, minUnmatched)
		switch {
		case left.Output.Has(id):
			c = *left.Column(id)
			paddedShare = unmatchedRight / rows
		case kind == logical.FullJoin:
			c = *right.Column(id)
		default:
			c = right.thinned(id, rightShare)
		}
		c.Nulls += (1 - c.Nulls) * paddedShare
		return c
	}}
}

// keys splits conjuncts into the equalities between two inputs, each once, and the rest.
func (e *Estimator) keys(left, right *Estimate, on []logical.Expr) (keys []Key, residual []logical.Expr) {
	for _, conjunct := range on {
		c, ok := conjunct.(*logical.Compare)
		ok = ok && (c.Op == logical.Equal || c.Op == logical.NotDistinct)
		if ok {
			c, ok = logical.Across(c, left.Output, right.Output)
		}
		if !ok {
			residual = append(residual, conjunct)
			continue
		}
		key := Key{e.describe(left, 0, c.Left), e.describe(right, 0, c.Right)}
		if c.Op == logical.NotDistinct {
			key.Left, key.Right = new(*key.Left), new(*key.Right)
			key.Left.Nulls, key.Right.Nulls = 0, 0
		}
		repeats := func(k Key) bool {
			haveClasses := k.Left.class != 0 && k.Right.class != 0
			return haveClasses && k.Left.class == key.Left.class && k.Right.class == key.Right.class
		}
		if !slices.ContainsFunc(keys, repeats) {
			keys = append(keys, key)
		}
	}
	return keys, residual
}

// anyPasses returns the chance that any of a row's matches, so many on average, passes a condition.
func anyPasses(matches, passing float64) float64 {
	// About one match is taken to be exactly one, as for a foreign key.
	const aboutOne = 1.1
	if matches < aboutOne {
		return passing
	}
	// If the number of matches varies by chance, that is 1 - e^(-matches*passing). For few matches this is too low,
	// since every row here has at least one, so it is kept near the chance for one.
	return max(passing*0.9, -math.Expm1(-matches*passing))
}

// merged describes the two columns of a key once they are equal.
func merged(key Key, left, right *Estimate, match Match, alone bool) Column {
	l, r := key.Left, key.Right
	leftDistinct := survivingDistinct(l.Distinct, left.Rows, left.Rows*match.Left)
	rightDistinct := survivingDistinct(r.Distinct, right.Rows, right.Rows*match.Right)
	distinct := min(leftDistinct, rightDistinct)
	if alone {
		distinct = min(distinct, max(l.Distinct*match.Left, r.Distinct*match.Right))
	}
	class := max(l.class, r.class)
	if r.origins[0].tellsMore(l.origins[0]) {
		l, r = r, l
	}
	// A long chain of joins on one key would make every later estimate slower.
	const maxOrigins = 6
	origins := slices.Concat(l.origins, r.origins)
	return Column{Distinct: distinct, class: class, origins: origins[:min(len(origins), maxOrigins)]}
}
