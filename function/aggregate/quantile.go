package aggregate

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"

	"chevron/fault"
	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

var quantiles = []function.Definition{
	{
		Name: "median", Usage: "median(x)", BindAggregate: bindMedian,
		Summary: "The middle value: between the middle two for numbers, times and intervals, and otherwise the lower.",
	},
	{
		Name:          "quantile_cont",
		Usage:         "quantile_cont(x, fraction or list)",
		BindAggregate: bindQuantile(continuous, 2, inMicros),
		Summary:       "The quantile, interpolated between values. A negative fraction counts from the top.",
	},
	{
		Name:          "quantile_disc",
		Aliases:       []string{"quantile"},
		Usage:         "quantile_disc(x, fraction or list)",
		BindAggregate: bindQuantile(discrete, 2, anyType),
		Summary:       "The first value at or past a fraction of the values. A negative fraction counts from the top.",
	},
	{
		Name:          "approx_quantile",
		Usage:         "approx_quantile(x, fraction or list)",
		BindAggregate: approximate(bindQuantile(centred, 2, measurable)),
		Summary: "The quantile, interpolated in the type of x. Past 262,144 values it is that of a " +
			"sample of at least about half as many.",
	},
	{
		Name:          "reservoir_quantile",
		Usage:         "reservoir_quantile(x, fraction or list[, size])",
		BindAggregate: approximate(bindQuantile(lower, 3, measurable)),
		Summary:       "The last value at or before a quantile. It samples as approx_quantile does, whatever the size.",
	},
	{
		Name:          "mad",
		Usage:         "mad(x)",
		Summary:       "The median of the distances from the median.",
		BindAggregate: bindDeviation,
	},
}

// placement says where a quantile lies among n sorted values, counting from 0, and how to round a point between two.
type placement struct {
	position func(n, fraction float64) float64
	round    func(float64) float64 // nil if the position is always whole
}

var (
	continuous = placement{func(n, fraction float64) float64 { return (n - 1) * fraction }, math.Trunc}
	discrete   = placement{firstReaching, nil}
	lower      = placement{func(n, fraction float64) float64 { return math.Floor((n - 1) * fraction) }, nil}
	// centred takes each value to stand in the middle of its share, as a t-digest does.
	centred = placement{
		func(n, fraction float64) float64 { return min(max(float64(n*fraction)-0.5, 0), n-1) }, math.RoundToEven,
	}
)

// firstReaching returns the first position whose cumulative share is at least the fraction.
func firstReaching(n, fraction float64) float64 {
	count := math.Ceil(n * fraction)
	if (count-1)/n >= fraction { // the product was rounded up past a whole number, as 100 * 0.55 is
		count--
	}
	return max(count, 1) - 1
}

// The functions below return the type in which a quantile of some type is computed, if it can be.

func anyType(t types.Type) (types.Type, bool) { return t, true }

func measurable(t types.Type) (types.Type, bool) {
	if t == types.Null {
		return types.Double, true
	}
	return t, t.IsNumeric() || t.IsTimestamp() || t == types.Date || t == types.Time
}

func interpolable(t types.Type) (types.Type, bool) {
	switch {
	case t.IsInteger():
		return types.Double, true
	case t == types.Date:
		return types.Timestamp, true
	case t == types.Duration:
		return t, true
	}
	return measurable(t)
}

func inMicros(t types.Type) (types.Type, bool) {
	if t.TicksPerSecond() != types.MicrosPerSecond {
		return types.Timestamp, true
	}
	return interpolable(t)
}

// quantile is a bound call.
type quantile struct {
	placement
	fractions  []float64
	descending bool
}

func median() quantile { return quantile{placement: continuous, fractions: []float64{0.5}} }

func bindMedian(call *function.Call) (*function.Aggregate, error) {
	t, err := valueType(call, 1, 1)
	q := median()
	t, ok := interpolable(t)
	if !ok {
		q.placement = discrete
	}
	return q.aggregate(t, t), err
}

func bindQuantile(p placement, mostArgs int, computedAs func(types.Type) (types.Type, bool)) binder {
	return func(call *function.Call) (*function.Aggregate, error) {
		t, err := valueType(call, 2, mostArgs)
		t, ok := computedAs(t)
		if err != nil || !ok {
			return nil, call.Mismatch()
		}
		result, asked := t, types.Double
		if call.Args[1].Type.Kind == types.KindList {
			result = types.List(t)
			asked = types.List(asked)
		}
		fractions, err := constant(call, 1, "fraction", asked)
		if err != nil {
			return nil, err
		}
		q := quantile{placement: p}
		if err := q.setFractions(call.Name, fractions); err != nil {
			return nil, err
		}
		return q.aggregate(result, paramsOf(call, t)...), nil
	}
}

func approximate(bind binder) binder {
	return func(call *function.Call) (*function.Aggregate, error) {
		fn, err := bind(call)
		if err != nil {
			return nil, err
		}
		return sampled(fn), nil
	}
}

func (q *quantile) setFractions(name string, given types.Value) error {
	values := given.Members()
	if given.IsNull() || !given.Type.IsNested() {
		values = []types.Value{given}
	}
	var ascending, descending, negativeZero bool
	for _, value := range values {
		if value.IsNull() || types.CompareFloats(math.Abs(types.As[float64](value)), 1) > 0 {
			return fault.New(fault.Invalid, "a fraction of %s must be from -1 to 1, not %s", name, value)
		}
		fraction := types.As[float64](value)
		ascending = ascending || fraction > 0
		descending = descending || fraction < 0
		negativeZero = negativeZero || fraction == 0 && math.Signbit(fraction)
		q.fractions = append(q.fractions, math.Abs(fraction))
	}
	q.descending = descending || negativeZero && !ascending
	if ascending && descending {
		return fault.New(fault.Invalid, "the fractions of %s must have the same sign, unlike %s", name, given)
	}
	return nil
}

func (q quantile) aggregate(result types.Type, params ...types.Type) *function.Aggregate {
	// slots returns where each quantile of each group goes: to out, or to the elements of its lists.
	slots := func(out *vector.Vector) (*vector.Vector, error) {
		if result == params[0] {
			return out, nil
		}
		lists := vector.Values[vector.Range](out)
		n := uint32(len(q.fractions))
		for i := range lists {
			lists[i] = vector.Range{Offset: uint32(i) * n, Length: n}
		}
		return out.Child(0), out.Claim(int64(len(lists)) * int64(n) * 8)
	}
	newSummarizer := func() function.Summarizer {
		finder := q.newFinder(params[0])
		return func(ctx context.Context, ranges []vector.Range, values, out *vector.Vector) error {
			out, err := slots(out)
			if err == nil {
				finder.find(ctx, ranges, values, out)
			}
			return err
		}
	}
	fn := summarizing(newSummarizer, result, params...)
	fn.NewSelector = func() function.Selector {
		finder := q.newFinder(params[0])
		return func(groups function.Ranked, out *vector.Vector) error {
			out, err := slots(out)
			if err == nil {
				finder.findByRank(groups, out)
			}
			return err
		}
	}
	fn.Variant = fmt.Sprint(q.fractions, q.descending)
	return fn
}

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

func (f *finder) interpolate(out *vector.Vector) {
	switch t := out.Type(); {
	case f.round == nil:
		out.Alias(f.near)
	case t == types.Duration:
		out.Reset(len(f.weights))
		far, results := vector.Values[types.Interval](f.far), vector.Values[types.Interval](out)
		for i, x := range vector.Values[types.Interval](f.near) {
			results[i] = betweenIntervals(x, far[i], f.weights[i])
		}
	case t.Layout() == types.Float:
		out.Reset(len(f.weights))
		far, results := vector.Values[float64](f.far), vector.Values[float64](out)
		for i, x := range vector.Values[float64](f.near) {
			if weight := f.weights[i]; x != far[i] {
				x = float64(x*(1-weight)) + float64(far[i]*weight)
			}
			results[i] = t.RoundFloat(x)
		}
	default:
		round := f.round
		far := f.far.Int128s(&f.farWide)
		if !t.IsNumeric() {
			round = math.Round
		}
		results := f.near.Int128s(&f.nearWide)
		for i, x := range results {
			results[i] = between(t, x, far[i], f.weights[i], round)
		}
		out.SetInt128s(results)
	}
}

// between returns the integer a weight of the way from x to y. It takes DuckDB's steps where
// doubles hold both exactly, since an error in the last bit can tip the rounding.
func between(t types.Type, x, y types.Int128, weight float64, round func(float64) float64) types.Int128 {
	near, far := x.Float64(), y.Float64()
	distance, fits := y.SubChecked(x)
	exact := max(math.Abs(near), math.Abs(far)) < types.MaxExactDouble
	origin, offset := x, float64(distance.Float64()*weight)
	switch {
	case weight == 0:
	case !fits, math.Abs(distance.Float64()) >= types.MaxExactDouble:
		return betweenDistant(x, y, weight, round)
	case exact && !t.IsNumeric():
		origin = types.Int128{}
		offset = float64(near*(1-weight)) + float64(far*weight)
	case exact && t.Layout() == types.Int:
		origin = types.Int128{}
		offset = near + offset
	}
	step, _ := types.Int128OfFloat(round(offset))
	return origin.Add(step)
}

// betweenDistant is [between] for integers whose distance a double does not hold.
func betweenDistant(x, y types.Int128, weight float64, round func(float64) float64) types.Int128 {
	offset := new(big.Rat).SetInt(new(big.Int).Sub(y.Big(), x.Big()))
	offset.Mul(offset, new(big.Rat).SetFloat64(weight))
	whole := new(big.Int).Quo(offset.Num(), offset.Denom())
	fraction, _ := offset.Sub(offset, new(big.Rat).SetInt(whole)).Float64()
	whole.Add(whole, big.NewInt(int64(round(fraction))))
	return function.Int128Of(whole.Add(whole, x.Big()))
}

// betweenIntervals returns the interval a weight of the way from x to y. One that lies between them has no months,
// unless its days would overflow.
func betweenIntervals(x, y types.Interval, weight float64) types.Interval {
	if weight == 0 {
		return x
	}
	micros := between(types.HugeInt, x.Length(), y.Length(), weight, math.Round)
	wideDays, rest := micros.QuoRem(types.Int128Of(types.MicrosPerDay))
	days, months := int64(wideDays.Lo), int64(0)
	if days != int64(int32(days)) {
		months = min(max(days/types.DaysPerMonth, math.MinInt32), math.MaxInt32)
	}
	return types.Interval{Months: int32(months), Days: int32(days - months*types.DaysPerMonth), Micros: int64(rest.Lo)}
}
