package aggregate

import (
	"math"
	"math/big"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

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
