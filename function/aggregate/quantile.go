package aggregate

import (
	"context"
	"fmt"
	"math"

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
