package aggregate

import (
	"context"
	"math"
	"slices"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

// finder computes quantiles, for one goroutine. Each is interpolated between two neighbouring values:
//
//	near*(1-weight) + far*weight
//
// The quantile 0.25 of 10, 20, 30, 40 lies at position 0.75, so near is 10, far is 20 and the weight is 0.75.
type finder struct {
	quantile
	near, far *vector.Vector
	weights   []float64

	keys                    []int64
	ranks                   []int
	rows, nearRows, farRows []uint32
	nearWide, farWide       []types.Int128
}

func (q quantile) newFinder(t types.Type) *finder {
	return &finder{quantile: q, near: vector.New(t), far: vector.New(t)}
}

// find writes to out each quantile of each range of values, which it may reorder.
// Those of an empty range are arbitrary.
// It gives up when ctx ends.
func (f *finder) find(ctx context.Context, ranges []vector.Range, values, out *vector.Vector) {
	n := len(ranges) * len(f.fractions)
	clear(vector.Sized(&f.weights, n))
	switch ints, ok := values.Int64s(); {
	case ok:
		near := f.near.ResetNarrow(n)
		far := f.far.ResetNarrow(n)
		pickRanked(ctx, f, ranges, ints, near, far, selectInt, slices.Min)
	case values.Type().Layout() == types.Float:
		f.pickFloats(ctx, ranges, vector.Values[float64](values), n)
	default:
		compare := vector.Comparer(values, values, false, false)
		rows := rowsOfRanges(&f.rows, ranges)
		pickRanked(ctx, f, ranges, rows, vector.Sized(&f.nearRows, n), vector.Sized(&f.farRows, n),
			func(ctx context.Context, rows []uint32, k int) { selectRow(ctx, rows, k, compare) },
			func(rows []uint32) uint32 { return slices.MinFunc(rows, compare) })
		f.gather(func(to *vector.Vector, rows []uint32) { to.Gather(values, rows) }, out)
	}
	f.interpolate(out)
}

// findByRank is find for values that are ranked already.
func (f *finder) findByRank(groups function.Ranked, out *vector.Vector) {
	each, n := len(f.fractions), len(groups.Counts)
	ranks := vector.Sized(&f.ranks, n)
	rows := vector.Sized(&f.rows, n)
	weights := vector.Sized(&f.weights, n*each)
	lower, upper := vector.Sized(&f.nearRows, n*each), vector.Sized(&f.farRows, n*each)
	if f.descending {
		lower, upper = upper, lower
	}
	for i, fraction := range f.fractions {
		between := false
		for group, count := range groups.Counts {
			ranks[group], weights[group*each+i] = f.locate(int(max(count, 1)), fraction)
			between = between || weights[group*each+i] > 0
		}
		groups.RowsAt(ranks, rows)
		for group, row := range rows {
			lower[group*each+i] = row
			ranks[group] += vector.Bit(weights[group*each+i] > 0)
		}
		if between {
			groups.RowsAt(ranks, rows)
		}
		for group, row := range rows {
			upper[group*each+i] = row
		}
	}
	f.gather(groups.Values.Gather, out)
	f.interpolate(out)
}

// gather fetches the values of nearRows and, if they are interpolated, those of farRows. They are charged as out is.
func (f *finder) gather(fetch func(to *vector.Vector, rows []uint32), out *vector.Vector) {
	f.near.ChargeLike(out)
	fetch(f.near, f.nearRows)
	if f.round != nil {
		fetch(f.far, f.farRows)
	}
}

// locate returns the rank among n values at which a quantile lies. With a weight above 0, the quantile lies between
// that rank and the next.
func (q quantile) locate(n int, fraction float64) (low int, weight float64) {
	whole, weight := math.Modf(q.position(float64(n), fraction))
	if q.descending {
		return n - 1 - int(whole) - vector.Bit(weight > 0), weight
	}
	return int(whole), weight
}

// pickRanked sets near, far and the weights, given how to select an element by rank and to find the least.
func pickRanked[T any](ctx context.Context, f *finder, ranges []vector.Range, all, near, far []T,
	selectRank func(context.Context, []T, int), least func([]T) T,
) {
	clear(near)
	clear(far)
	for group, r := range ranges {
		values, settled := all[r.Offset:][:r.Length], 0
		for i := 0; i < len(f.fractions) && len(values) > 0; i++ {
			low, weight := f.locate(len(values), f.fractions[i])
			at := group*len(f.fractions) + i
			// Nothing before the last rank selected is greater than what comes after it.
			if low >= settled {
				selectRank(ctx, values[settled:], low-settled)
			} else {
				selectRank(ctx, values[:settled], low)
			}
			if ctx.Err() != nil {
				return
			}
			settled = low
			near[at] = values[low]
			far[at] = values[low]
			f.weights[at] = weight
			if weight > 0 && f.descending {
				near[at] = least(values[low+1:])
			} else if weight > 0 {
				far[at] = least(values[low+1:])
			}
		}
	}
}

// pickFloats is [pickRanked] for floats, which it selects as the integers of [types.FloatKey].
func (f *finder) pickFloats(ctx context.Context, ranges []vector.Range, values []float64, n int) {
	keys := vector.Sized(&f.keys, len(values)+2*n)
	for from := 0; from < len(values) && ctx.Err() == nil; from += stepsPerCheck {
		for i, x := range values[from:min(from+stepsPerCheck, len(values))] {
			keys[from+i] = types.FloatKey(x)
		}
	}
	ends := keys[len(values):]
	pickRanked(ctx, f, ranges, keys, ends[:n], ends[n:], selectInt, slices.Min)
	for _, v := range []*vector.Vector{f.near, f.far} {
		v.Reset(n)
		results := vector.Values[float64](v)
		for i := range results {
			results[i] = types.FloatOfKey(ends[i])
		}
		ends = ends[n:]
	}
}
