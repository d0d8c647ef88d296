package nested

import (
	"math"
	"slices"
	"time"

	"chevron/fault"
	"chevron/function"
	"chevron/function/temporal"
	"chevron/internal/civil"
	"chevron/types"
	"chevron/vector"
)

var binningFunctions = []function.Definition{{
	Name:  "equi_width_bins",
	Usage: "equi_width_bins(min, max, count, nice)",
	Summary: "The upper bounds of count bins of one width over numbers or timestamps. " +
		"With nice, the bounds are round and their count is approximate.",
	Bind: bindBins,
}}

// maxBins is DuckDB's limit.
const maxBins = 1_000_000

// binning is a request for the bins over values from least to greatest, which differ.
type binning[T int64 | float64] struct {
	least, greatest T
	count           int
	nice            bool
}

// bindBins works out the bounds as BIGINTs, DOUBLEs or TIMESTAMPs, and casts them to the type of max.
func bindBins(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) != 4 {
		return nil, nil
	}
	working, found := function.Cheapest(call.Args[:2], types.BigInt, types.Double, types.Timestamp)
	element := call.Args[1].Type
	switch {
	case !found:
		return bindUnbinnable(call)
	case element == types.Null, element == types.Varchar, element.Kind == types.KindDecimal:
		element = working
	}
	toResult, err := call.Cast(types.List(working), types.List(element), false)
	if err != nil {
		return nil, err
	}
	compute := binKernel(integerBins)
	switch working {
	case types.Double:
		compute = binKernel(floatBins)
	case types.Timestamp:
		compute = binKernel(timestampBins)
	}
	newKernel := func(site *function.Site) function.Kernel {
		bounds, convert := vector.New(types.List(working)), toResult.New(site)
		return func(args []*vector.Vector, out *vector.Vector) error {
			bounds.ChargeLike(out)
			bounds.Reset(out.Len())
			if err := compute(args, bounds); err != nil {
				return err
			}
			return convert([]*vector.Vector{bounds}, out)
		}
	}
	return call.Choose([]function.Overload{function.Stateful(
		types.List(element), function.CanFail, newKernel, working, working, types.BigInt, types.Boolean)})
}

// bindUnbinnable fails only once there is a value, so that a CASE may choose another way for text.
func bindUnbinnable(call *function.Call) (*function.Scalar, error) {
	least, greatest := call.Args[0].Type, call.Args[1].Type
	refuse := function.Stateless(func([]*vector.Vector, *vector.Vector) error {
		return fault.New(fault.Invalid, "equi_width_bins takes numbers or timestamps, not %s and %s", least, greatest)
	})
	return bound(types.List(greatest), function.CanFail, refuse, least, greatest, types.BigInt, types.Boolean)
}

// binKernel takes a function that appends the bounds, from the top down.
func binKernel[T int64 | float64](descend func([]T, binning[T]) ([]T, error)) function.Kernel {
	return func(args []*vector.Vector, out *vector.Vector) (err error) {
		leasts, greatests := vector.Values[T](args[0]), vector.Values[T](args[1])
		counts, nice := vector.Values[int64](args[2]), vector.Values[bool](args[3])
		var bounds []T
		for row, count := range counts {
			b := binning[T]{leasts[row], greatests[row], int(count), nice[row]}
			switch {
			case b.greatest < b.least:
				return fault.New(fault.Data, "the max of equi_width_bins is below its min")
			case count < 1 || count > maxBins:
				return fault.New(fault.Data, "equi_width_bins makes 1 to %d bins, not %d", maxBins, count)
			}
			if err := claim(out, 2*count); err != nil {
				return err
			}
			bounds = bounds[:0]
			if b.least != b.greatest {
				if bounds, err = descend(bounds, b); err != nil {
					return err
				}
			}
			if len(bounds) == 0 {
				bounds = append(bounds, b.greatest)
			}
			bounds[0] = max(bounds[0], b.greatest)
			slices.Reverse(bounds)
			elements := out.Child(0)
			at := elements.Len()
			elements.Resize(at + len(bounds))
			copy(vector.Values[T](elements)[at:], bounds)
			vector.Values[vector.Range](out)[row] = vector.Range{Offset: uint32(at), Length: uint32(len(bounds))}
		}
		return nil
	}
}

// limit returns the most bins to make. A step that is made round may be half as long.
func (b binning[T]) limit() int { return b.count << vector.Bit(b.nice) }

// roundUnits returns the two multiples of a power of ten to which a step may be rounded, given whether the step is
// at least twice and three times that power.
func roundUnits(isDouble, isTriple bool) (even, odd int64) {
	even, odd = 2, 1
	if isTriple {
		even = 10
	}
	if isDouble {
		odd = 5
	}
	return even, odd
}

// integerBins counts in thousandths, so that the fractions of a step add up.
func integerBins(bounds []int64, b binning[int64]) ([]int64, error) {
	const parts = 1000
	one := types.Int128Of(1)
	bottom, top := types.MulWide(b.least, parts), types.MulWide(b.greatest, parts)
	step, _ := top.Sub(bottom).QuoRem(types.Int128Of(int64(b.count)))
	if step.Less(one) {
		step = one
	}
	if b.nice {
		round := roundIntegerStep(step)
		if roundTop := truncateTo(top.Add(round).Sub(one), round); round.Sign() > 0 && roundTop != bottom {
			top, step = roundTop, round
		}
	}
	for ; bottom.Less(top) && len(bounds) < b.limit(); top = top.Sub(step) {
		whole, _ := top.QuoRem(types.Int128Of(parts))
		next, fits := whole.Int64()
		if !fits {
			next = math.MaxInt64
		}
		if len(bounds) == 0 || next != bounds[len(bounds)-1] {
			bounds = append(bounds, next)
		}
	}
	return bounds, nil
}

// truncateTo rounds x towards zero, to a multiple of unit. A unit of zero leaves it as it is.
func truncateTo(x, unit types.Int128) types.Int128 {
	if unit.Sign() == 0 {
		return x
	}
	_, excess := x.QuoRem(unit)
	return x.Sub(excess)
}

func roundIntegerStep(step types.Int128) types.Int128 {
	var power types.Int128 // the greatest that is below step
	for i := 0; types.PowersOfTen[i].Less(step); i++ {
		power = types.PowersOfTen[i]
	}
	times := func(n int64) types.Int128 {
		product, _ := power.MulChecked(types.Int128Of(n)) // a step has at most 23 digits
		return product
	}
	nearest := func(n int64) types.Int128 { return truncateTo(step.Add(times(n).ShiftRight(1)), times(n)) }
	even, odd := roundUnits(!step.Less(times(2)), !step.Less(times(3)))
	if step.Sub(nearest(even)).Abs().Less(step.Sub(nearest(odd)).Abs()) {
		return nearest(even)
	}
	return nearest(odd)
}

var errInfiniteBins = fault.New(fault.Data, "the min and max of equi_width_bins must be finite")

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func floatBins(bounds []float64, b binning[float64]) ([]float64, error) {
	if !isFinite(b.least) || !isFinite(b.greatest) {
		return nil, errInfiniteBins
	}
	count := float64(b.count)
	top, step := b.greatest, (b.greatest-b.least)/count
	if !isFinite(step) {
		step = min(b.greatest/count-b.least/count, math.MaxFloat64)
	}
	power := powerOfTenBelow(step)
	scale := 10 / power // nice bounds are rounded to a tenth of the power, which undoes the errors of subtracting
	if b.nice {
		step = roundFloatStep(step, power)
		top = toMultiple(top, step, math.Ceil)
	}
	if top-step >= top || b.nice && !isFinite(scale) {
		return append(bounds, top), nil
	}
	for ; top > b.least && len(bounds) < b.limit(); top -= step {
		next := top
		if b.nice {
			next = math.Round(top*scale) / scale
		}
		if next <= b.least || top-step == top {
			break
		}
		if len(bounds) == 0 || next != bounds[len(bounds)-1] {
			bounds = append(bounds, next)
		}
	}
	return bounds, nil
}

// powerOfTenBelow reaches the power by repeated steps, since DuckDB's bounds have the rounding errors of those.
func powerOfTenBelow(x float64) float64 {
	power := 1.0
	for power < x {
		power *= 10
	}
	if x >= 1 {
		return power / 10
	}
	for power > x {
		power /= 10
	}
	return power
}

func toMultiple(x, unit float64, round func(float64) float64) float64 {
	if multiple := round(x/unit) * unit; isFinite(multiple) {
		return multiple
	}
	return x
}

func roundFloatStep(step, power float64) float64 {
	even, odd := roundUnits(step >= 2*power, step >= 3*power)
	toEven, toOdd := toMultiple(step, power*float64(even), math.Round), toMultiple(step, power*float64(odd), math.Round)
	if math.Abs(step-toEven) < math.Abs(step-toOdd) {
		return toEven
	}
	return toOdd
}

func timestampBins(bounds []int64, b binning[int64]) ([]int64, error) {
	if !types.Timestamp.IsFinite(b.least) || !types.Timestamp.IsFinite(b.greatest) {
		return nil, errInfiniteBins
	}
	if !b.nice {
		return integerBins(bounds, b)
	}
	step := roundInterval(calendarStep(b))
	top := roundTimestampUp(b.greatest, step)
	if step.Months <= 0 && step.Days <= 0 && step.Micros <= 0 {
		step = types.Interval{Micros: 1}
	}
	back := types.Interval{Months: -step.Months, Days: -step.Days, Micros: -step.Micros}
	for inRange := true; inRange && top >= b.least && len(bounds) < b.count; {
		bounds = append(bounds, top)
		top, inRange = temporal.Shift(top, back)
	}
	return bounds, nil
}

// calendarStep divides the differences in months, days and time of day each by the count.
// A fraction of one unit is carried to the next.
func calendarStep(b binning[int64]) types.Interval {
	const daysPerMonth = 30
	fields := func(at int64) [3]int64 {
		year, month, day := civil.Date(civil.FloorDiv(at, types.MicrosPerDay))
		return [3]int64{12*year + month, day, civil.FloorMod(at, types.MicrosPerDay)}
	}
	from, to := fields(b.least), fields(b.greatest)
	var step [3]float64
	carried := 0.0
	for i, nextUnits := range [3]float64{daysPerMonth, types.MicrosPerDay, 0} {
		step[i] = float64(to[i]-from[i])/float64(b.count) + carried
		_, fraction := math.Modf(max(step[i], 0))
		carried = float64(fraction * nextUnits)
	}
	return types.Interval{Months: int32(step[0]), Days: int32(step[1]), Micros: int64(step[2])}
}

// roundTimes has the unit to which a step of at least some length is rounded, longest first.
var roundTimes = []struct{ least, unit time.Duration }{
	{6 * time.Hour, time.Hour}, {time.Hour, 15 * time.Minute}, {10 * time.Minute, time.Minute},
	{time.Minute, 15 * time.Second}, {10 * time.Second, time.Second},
}

// roundInterval drops what is small beside the largest field: days beside half a year, and hours beside five days.
func roundInterval(step types.Interval) types.Interval {
	switch {
	case step.Months >= 6:
		return types.Interval{Months: step.Months}
	case step.Months > 0 || step.Days >= 5:
		return types.Interval{Months: step.Months, Days: step.Days}
	}
	for _, round := range roundTimes {
		if unit := round.unit.Microseconds(); step.Days > 0 || step.Micros >= round.least.Microseconds() {
			step.Micros = (step.Micros + unit/2) / unit * unit
			break
		}
	}
	return step
}

// roundTimestampUp goes to the start of a month, day, hour, minute or second: the larger the step, the coarser.
func roundTimestampUp(at int64, step types.Interval) int64 {
	unit := int64(1)
	for _, candidate := range []time.Duration{time.Second, time.Minute, time.Hour} {
		if step.Micros >= candidate.Microseconds() {
			unit = candidate.Microseconds()
		}
	}
	if step.Months > 0 || step.Days > 0 {
		unit = types.MicrosPerDay
	}
	units := -civil.FloorDiv(-at, unit)
	if year, month, day := civil.Date(units); step.Months >= 12 && day > 1 {
		units += civil.MonthLength(year, month) - day + 1
	}
	if rounded, fits := types.MulInt64(units, unit); fits && types.Timestamp.IsFinite(rounded) {
		return rounded
	}
	return at
}
