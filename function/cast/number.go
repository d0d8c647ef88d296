package cast

import (
	"math"

	"chevron/function"
	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

// number converts among booleans, integers, decimals and floats.
func (c conversion) number() method {
	fromFloat := c.from.Layout() == types.Float
	toFloat := c.to.Layout() == types.Float
	switch {
	case c.from == types.Boolean:
		return c.fromBoolean()
	case c.to == types.Boolean && fromFloat:
		return stateless(0, each(c, func(x float64) (bool, bool) { return x != 0, true }))
	case c.to == types.Boolean:
		return method{0, exactToBoolean}
	case c.from == types.Real && toFloat:
		return stateless(ordered, alias)
	case fromFloat && toFloat:
		return stateless(function.CanFail|function.Increasing, each(c, func(x float64) (float64, bool) {
			rounded := float64(float32(x))
			return rounded, math.IsInf(rounded, 0) == math.IsInf(x, 0)
		}))
	case fromFloat:
		return method{function.CanFail | function.Increasing, c.floatToExact}
	case toFloat:
		return c.exactToFloat()
	}
	return c.rescale()
}

func (c conversion) fromBoolean() method {
	rest := c.between(types.TinyInt, c.to).number()
	traits := ordered
	if c.to.Kind == types.KindDecimal && c.to.WholeDigits() == 0 {
		traits |= function.CanFail
	}
	return method{traits, func() kernel {
		bits := vector.New(types.TinyInt)
		convert := rest.new()
		return func(in, out *vector.Vector) error {
			values := bits.ResetNarrow(in.Len())
			for i, flag := range vector.Values[bool](in) {
				values[i] = int64(vector.Bit(flag))
			}
			bits.AddNulls(in.Nulls())
			return convert(bits, out)
		}
	}}
}

func exactToBoolean() kernel {
	var buffer []types.Int128
	return func(in, out *vector.Vector) error {
		flags := vector.Values[bool](out)
		for i, x := range in.Int128s(&buffer) {
			flags[i] = x != types.Int128{}
		}
		return nil
	}
}

// exactWriter finishes a cast to an integer or decimal type that goes through Int128.
type exactWriter struct {
	conversion
	lo, hi   types.Int128
	values   []types.Int128
	rejected []int
}

func (c conversion) newExactWriter() *exactWriter {
	w := &exactWriter{conversion: c}
	w.lo, w.hi = c.to.Range()
	return w
}

func (w *exactWriter) set(row int, x types.Int128, ok bool) {
	if !ok || !x.Within(w.lo, w.hi) {
		x = types.Int128{}
		w.rejected = append(w.rejected, row)
	}
	w.values[row] = x
}

func (w *exactWriter) start(out *vector.Vector) {
	w.values = vector.Grow(out, w.values[:0], out.Len())
	w.rejected = w.rejected[:0]
}

func (w *exactWriter) finish(in, out *vector.Vector) error {
	out.SetInt128s(w.values)
	for _, row := range w.rejected {
		if err := w.reject(in, out, row); err != nil {
			return err
		}
	}
	return nil
}

// rescale converts among integers and decimals. It rounds halves away from zero.
func (c conversion) rescale() method {
	shift := int(c.to.Scale) - int(c.from.Scale)
	factor := types.PowersOfTen[max(shift, -shift)]
	scale := func(x types.Int128) (types.Int128, bool) {
		if shift < 0 {
			return x.DivRound(factor), true
		}
		return x.MulChecked(factor)
	}
	traits := function.Increasing
	if shift >= 0 {
		traits = ordered
	}
	fromLo, fromHi := c.from.Range()
	for _, end := range []types.Int128{fromLo, fromHi} {
		if x, ok := scale(end); !ok || !x.Within(c.to.Range()) {
			traits |= function.CanFail
		}
	}
	if shift == 0 && !traits.Has(function.CanFail) {
		return stateless(traits, alias)
	}
	return method{traits, func() kernel {
		w := c.newExactWriter()
		return func(in, out *vector.Vector) error {
			if small, ok := factor.Int64(); ok && rescaleNarrow(in, out, small, shift < 0) {
				return nil
			}
			w.start(out)
			for i, x := range in.Int128s(&w.values) {
				scaled, ok := scale(x)
				w.set(i, scaled, ok)
			}
			return w.finish(in, out)
		}
	}}
}

// rescaleNarrow multiplies or divides by factor, if the bounds of in prove that the results fit out and int64.
func rescaleNarrow(in, out *vector.Vector, factor int64, divide bool) bool {
	values, ok := in.Int64s()
	if !ok {
		return false
	}
	bounds := in.Enclosing()
	if divide {
		bounds = vector.Bounds{
			Min: types.DivRoundInt64(bounds.Min, factor),
			Max: types.DivRoundInt64(bounds.Max, factor),
		}
	} else {
		lo, loFits := types.MulInt64(bounds.Min, factor)
		hi, hiFits := types.MulInt64(bounds.Max, factor)
		bounds = vector.Bounds{Min: lo, Max: hi}
		ok = loFits && hiFits
	}
	switch {
	case !ok || !bounds.Fits(out.Type()):
		return false
	case factor == 1:
		out.Alias(in)
		return true
	}
	results := out.ResetNarrow(len(values))[:len(values)]
	if divide {
		for i, x := range values {
			results[i] = types.DivRoundInt64(x, factor)
		}
	} else {
		for i, x := range values {
			results[i] = x * factor
		}
	}
	out.SetBounds(bounds)
	return true
}

// floatToExact rounds halves to even for an integer, and away from zero for a decimal.
func (c conversion) floatToExact() kernel {
	w := c.newExactWriter()
	factor := math.Pow10(int(c.to.Scale))
	// The double that stands for 10^38 is a little less, and must not pass for a number of 38 digits.
	limit := math.Inf(1)
	if c.to.Kind == types.KindDecimal {
		limit = math.Pow10(int(c.to.Precision))
	}
	var wholes []float64
	return func(in, out *vector.Vector) error {
		values := vector.Values[float64](in)
		vector.Sized(&wholes, len(values))
		if c.to.Kind == types.KindDecimal {
			for i, x := range values {
				wholes[i] = math.Round(x * factor)
			}
		} else {
			for i, x := range values {
				wholes[i] = math.RoundToEven(x)
			}
		}
		// small stays 1 while every value fits int64.
		results := out.ResetNarrow(len(values))
		small := 1
		for i, x := range wholes {
			results[i] = int64(x)
			small &= vector.Bit(math.Abs(x) < 0x1p63)
		}
		if small == 1 && out.Enclosing().Fits(c.to) {
			return nil
		}
		w.start(out)
		for i, x := range wholes {
			whole, ok := types.Int128OfFloat(x)
			w.set(i, whole, ok && math.Abs(x) < limit)
		}
		return w.finish(in, out)
	}
}

// exactToFloat gives the nearest FLOAT or DOUBLE.
func (c conversion) exactToFloat() method {
	// Distinct decimals of up to this many digits stay distinct as floats.
	convert, digits := doubles.convert, 15
	if c.to == types.Real {
		convert = floats.convert
		digits = 6
	}
	traits := function.Increasing
	if int(c.from.AsDecimal().Precision) <= digits {
		traits = ordered
	}
	return method{traits, func() kernel {
		var buffer []types.Int128
		var dividends, divisor simd.Operand[float64]
		scale := int(c.from.Scale)
		divisor.Repeat(math.Pow10(scale))
		return func(in, out *vector.Vector) error {
			results := vector.Values[float64](out)
			values, narrow := in.Int64s()
			isSmall := narrow && scale <= doubles.maxScale && in.Enclosing().Magnitude() <= simd.MaxSmallInteger
			if c.to == types.Real || !isSmall {
				convert(in, results, &buffer)
				return nil
			}
			simd.ToFloats(results, values)
			if scale > 0 {
				dividends.Set(results)
				simd.Combine(simd.DivideFloats, results, &dividends, &divisor)
			}
			return nil
		}
	}}
}

// floatFormat converts integers and decimals to F. Up to maxDigits and maxScale, both the digits and the power of ten
// are exact in F, so one division gives the nearest value. All other numbers go through nearest, which is slower.
type floatFormat[F float32 | float64] struct {
	maxDigits uint64
	maxScale  int
	nearest   func(digits types.Int128, scale int) F
}

var (
	floats  = floatFormat[float32]{types.MaxExactFloat, types.MaxExactFloatScale, types.NearestFloat}
	doubles = floatFormat[float64]{
		types.MaxExactDouble, types.MaxExactDoubleScale,
		func(digits types.Int128, scale int) float64 { return types.NearestDouble(digits, scale, 1) },
	}
)

func (f floatFormat[F]) convert(in *vector.Vector, results []float64, buffer *[]types.Int128) {
	scale := int(in.Type().Scale)
	divisor := F(math.Pow10(scale))
	values, narrow := in.Int64s()
	switch {
	case narrow && scale == 0:
		for i, x := range values {
			results[i] = float64(F(x))
		}
	case narrow && scale <= f.maxScale && in.Enclosing().Magnitude() <= f.maxDigits:
		for i, x := range values {
			results[i] = float64(F(x) / divisor)
		}
	default:
		for i, x := range in.Int128s(buffer) {
			if size := x.Abs(); scale <= f.maxScale && size.Hi == 0 && size.Lo <= f.maxDigits {
				results[i] = float64(F(int64(x.Lo)) / divisor)
			} else {
				results[i] = float64(f.nearest(x, scale))
			}
		}
	}
}
