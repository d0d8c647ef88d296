package scan

import (
	"cmp"

	"chevron/catalog"
	"chevron/internal/simd"
	"chevron/parquetstore/column"
	"chevron/types"
	"chevron/vector"
)

// About how many nanoseconds it takes to pass one value to a predicate, and to decode one.
const (
	numberCost = 1.0
	stringCost = 10.0
	decodeCost = 1.0
)

// filter is a filter as one reader applies it, with what that has taught about it.
type filter struct {
	*catalog.Filter
	hint      *hint // or nil
	predicate catalog.Predicate
	arguments *vector.Batch
	domain    domain

	// cost is the nanoseconds that a row took last time. Of seen rows, with older ones counting less, passed have.
	cost, seen, passed float64
	// An optional filter that passes nearly everything rests for some stripes, longer each time.
	resting, nextRest int
	// settled says that statistics have shown all rows of the current stripe to pass.
	settled bool
}

func newFilter(definition *catalog.Filter, columns []types.Type) *filter {
	f := &filter{Filter: definition, hint: newHint(definition, columns), seen: 2, passed: 1}
	var arguments []types.Type
	for _, c := range f.Columns {
		arguments = append(arguments, columns[c])
	}
	f.arguments = vector.NewBatch(arguments)
	if f.cost = f.predicateCost(); f.hint != nil && f.hint.decisive {
		f.cost /= 4
	}
	return f
}

func (f *filter) predicateCost() float64 {
	cost := 0.0
	for _, argument := range f.arguments.Columns {
		if argument.Type().Layout() == types.Bytes || argument.Type().IsNested() {
			cost += stringCost
		} else {
			cost += numberCost
		}
	}
	return cost
}

// compareFilters puts first the filter that removes a row for the least, and last, as they were, those that can fail.
func compareFilters(a, b *filter) int {
	if a.CanFail || b.CanFail {
		return types.CompareBools(a.CanFail, b.CanFail)
	}
	rank := func(f *filter) float64 { return f.cost / (1.001 - f.passed/f.seen) }
	return cmp.Compare(rank(a), rank(b))
}

// isIdle reports whether the filter is to be left out of the current stripe.
func (f *filter) isIdle() bool {
	if f.resting > 0 {
		f.resting--
		return true
	}
	return f.settled || f.Optional && f.Tightening != nil && f.Tightening() == nil
}

// record learns from an application that kept some of the rows.
func (f *filter) record(rows, kept int, cost float64) {
	const enoughRows, longestRest = 8 << 10, 64
	f.cost, f.seen, f.passed = cost, f.seen*0.9+float64(rows), f.passed*0.9+float64(kept)
	// Whoever asked for the filter is taken to spend a few nanoseconds on each row that it could have removed.
	const savedCost = 4
	if !f.Optional || f.seen < enoughRows {
		return
	}
	if removed := 1 - f.passed/f.seen; removed < 0.05 || removed*savedCost < min(cost, 1) {
		f.nextRest = min(2*f.nextRest+2, longestRest)
		f.resting = f.nextRest
	} else {
		f.nextRest = 0
	}
}

// apply narrows a selection, and returns the cost of a row. segments has the filter's columns.
func (f *filter) apply(selection *column.Selection, segments []column.Segment, batchSize int) (float64, error) {
	if len(f.Columns) == 1 {
		if integers, condition := f.asCondition(segments[f.Columns[0]], selection.Count(), batchSize); condition != nil {
			integers.Keep(selection, condition)
			return integers.Cost(condition), nil
		}
	}
	return f.predicateCost(), selection.Refine(batchSize, func(picks *column.Picks) ([]uint32, error) {
		for i, c := range f.Columns {
			segments[c].Gather(f.arguments.Columns[i], picks)
		}
		return f.test(picks.Count)
	})
}

// test runs the predicate on the arguments.
func (f *filter) test(rows int) ([]uint32, error) {
	if f.predicate == nil {
		f.predicate = f.New()
	}
	f.arguments.Rows = rows
	return f.predicate(f.arguments)
}

// domain is a set of values for each of which the predicate has been run: the entries of a base, or a range and NULL.
type domain struct {
	base   *vector.Vector
	bounds vector.Bounds
	tried  bool
	// passing is nil if the predicate failed for one of them, which need not be in any row.
	passing *column.Condition
}

// asCondition returns the filter as a condition on the integers of a segment, or nil
// if it is not one, or finding that out would be more work than testing the rows.
func (f *filter) asCondition(segment column.Segment, rows, batchSize int) (*column.Integers, *column.Condition) {
	const maxRange = 1 << 16
	d := &f.domain
	switch s := segment.(type) {
	case *column.Coded:
		if d.base != s.Base {
			if s.Base.Len() > rows {
				return nil, nil
			}
			*d = domain{base: s.Base}
			d.passing = f.tabulate(0, s.Base.Len(), batchSize, func(v *vector.Vector, from, to int) { v.Slice(s.Base, from, to) })
		}
		return s.Codes, d.passing
	case *column.Integers:
		if f.hint != nil && f.hint.decisive {
			return s, f.hint.integers
		}
		if bounds := s.Bounds(); !d.tried || d.bounds.Union(bounds) != d.bounds {
			if bounds.IsEmpty() || bounds.Width() >= uint64(min(maxRange, rows/4)) {
				return nil, nil
			}
			if both := d.bounds.Union(bounds); d.tried && both.Width() <= 2*bounds.Width() {
				bounds = both
			}
			*d = domain{bounds: bounds, tried: true, passing: f.tabulateRange(bounds, batchSize)}
		}
		return s, d.passing
	}
	return nil, nil
}

func (f *filter) tabulateRange(bounds vector.Bounds, batchSize int) *column.Condition {
	t := f.arguments.Columns[0].Type()
	f.arguments.Columns[0].SetConstant(types.NullOf(t), 1)
	nullPasses, err := f.test(1)
	if err != nil {
		return nil
	}
	nulls := len(nullPasses) > 0
	c := f.tabulate(bounds.Min, int(bounds.Width())+1, batchSize, func(v *vector.Vector, from, to int) {
		var values simd.Array
		if t.Layout() == types.Bool {
			v.Reset(to - from)
			values = simd.Of(vector.Values[bool](v))
		} else {
			values = simd.Of(v.ResetNarrow(to - from))
		}
		simd.Convert(values, simd.Of(vector.Sequence(to-from)), bounds.Min+int64(from))
	})
	if c != nil {
		c.Nulls = nulls
	}
	return c
}

// tabulate runs the predicate on n values, of which fill makes a vector, and returns
// the condition that first+i passes if value i did. It returns nil if the predicate fails.
func (f *filter) tabulate(first int64, n, batchSize int, fill func(v *vector.Vector, from, to int)) *column.Condition {
	c := &column.Condition{Within: vector.NoBounds, Members: &catalog.Bitmap{Min: first, Words: make([]uint64, simd.Words(n))}}
	for from := 0; from < n; from += batchSize {
		to := min(from+batchSize, n)
		fill(f.arguments.Columns[0], from, to)
		passed, err := f.test(to - from)
		if err != nil {
			return nil
		}
		for _, position := range passed {
			i := from + int(position)
			c.Members.Words[i/simd.Group] |= 1 << (i % simd.Group)
			c.Within = c.Within.Union(vector.Bounds{Min: first + int64(i), Max: first + int64(i)})
		}
	}
	if c.Within.IsEmpty() || uint64(simd.Count(c.Members.Words)) == c.Within.Width()+1 {
		c.Members = nil
	}
	return c
}
