package numeric

import (
	"math"

	"chevron/function"
	"chevron/types"
)

// Outside its domain each function gives NaN or an infinity, as IEEE 754 has it.
var mathematics = []function.Definition{
	{
		Name: "pi", Usage: "pi()", Summary: "The number π.",
		Bind: constantFunction(func(*function.Call) types.Value { return types.DoubleOf(math.Pi) }),
	},
	{
		Name: "pow", Aliases: []string{"power", "**", "^"}, Usage: "pow(x, y), x ** y or x ^ y", Summary: "x to the power of y.",
		Overloads: []function.Overload{onDoubles(power)},
	},
	ofDouble("sqrt", "The square root.", math.Sqrt),
	ofDouble("cbrt", "The cube root.", math.Cbrt),
	ofDouble("exp", "e to the power of x.", math.Exp),
	ofDouble("ln", "The natural logarithm.", ln),
	ofDouble("log2", "The logarithm to base 2.", math.Log2),
	ofDouble("log10", "The logarithm to base 10.", log10),
	{
		Name: "log", Usage: "log([base,] x)", Summary: "The logarithm to a base, by default 10.",
		Overloads: []function.Overload{onDouble(log10), onDoubles(func(base, x float64) float64 { return log10(x) / log10(base) })},
	},
	ofDouble("gamma", "The gamma function, which is (x-1)! for whole x.", math.Gamma),
	ofDouble("lgamma", "The natural logarithm of the size of gamma(x).", func(x float64) float64 {
		if math.IsInf(x, -1) {
			return -x
		}
		logarithm, _ := math.Lgamma(x)
		return logarithm
	}),
	ofDouble("sin", "The sine of an angle in radians.", math.Sin),
	ofDouble("cos", "The cosine.", math.Cos),
	ofDouble("tan", "The tangent.", math.Tan),
	ofDouble("cot", "The cotangent.", func(x float64) float64 { return 1 / math.Tan(x) }),
	ofDouble("asin", "The inverse sine.", math.Asin),
	ofDouble("acos", "The inverse cosine.", math.Acos),
	ofDouble("atan", "The inverse tangent.", math.Atan),
	{Name: "atan2", Usage: "atan2(y, x)", Summary: "The angle of the point (x, y).", Overloads: []function.Overload{onDoubles(math.Atan2)}},
	ofDouble("sinh", "The hyperbolic sine.", math.Sinh),
	ofDouble("cosh", "The hyperbolic cosine.", math.Cosh),
	ofDouble("tanh", "The hyperbolic tangent.", math.Tanh),
	ofDouble("asinh", "The inverse hyperbolic sine.", math.Asinh),
	ofDouble("acosh", "The inverse hyperbolic cosine.", math.Acosh),
	ofDouble("atanh", "The inverse hyperbolic tangent.", math.Atanh),
	ofDouble("degrees", "Radians in degrees.", func(x float64) float64 { return x * (180 / math.Pi) }),
	ofDouble("radians", "Degrees in radians.", func(x float64) float64 { return x * (math.Pi / 180) }),
	{
		Name: "nextafter", Usage: "nextafter(x, y)", Summary: "The next float after x in the direction of y.",
		Overloads: []function.Overload{onDoubles(math.Nextafter), function.Signature(types.Real, 0, function.Map2(func(x, y float64) float64 {
			return float64(math.Nextafter32(float32(x), float32(y)))
		}), types.Real, types.Real)},
	},
	{
		Name: "isnan", Usage: "isnan(x)", Summary: "Whether a float is NaN.",
		Overloads: []function.Overload{function.Signature(types.Boolean, 0, function.Map(math.IsNaN), types.Double)},
	},
	{
		Name: "isinf", Usage: "isinf(x)", Summary: "Whether a float, date or timestamp is infinite.",
		Overloads: finiteness(false, func(x float64) bool { return math.IsInf(x, 0) }),
	},
	{
		Name: "isfinite", Usage: "isfinite(x)", Summary: "Whether a float, date or timestamp is neither infinite nor NaN.",
		Overloads: finiteness(true, func(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }),
	},
}

func ofDouble(name, summary string, f func(float64) float64) function.Definition {
	return function.Definition{Name: name, Usage: name + "(x)", Summary: summary, Overloads: []function.Overload{onDouble(f)}}
}

func onDouble(f func(float64) float64) function.Overload {
	return function.Signature(types.Double, 0, function.Map(f), types.Double)
}

func onDoubles(f func(x, y float64) float64) function.Overload {
	return function.Signature(types.Double, 0, function.Map2(f), types.Double, types.Double)
}

func finiteness(finite bool, test func(float64) bool) []function.Overload {
	overloads := []function.Overload{function.Signature(types.Boolean, 0, function.Map(test), types.Double)}
	for _, t := range []types.Type{types.Date, types.Timestamp, types.TimestampTZ} {
		overloads = append(overloads, function.Signature(types.Boolean, 0, function.Map(func(x int64) bool { return t.IsFinite(x) == finite }), t))
	}
	return overloads
}

func power(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case x == 10 && y == math.Trunc(y) && math.Abs(y) <= 31:
		return math.Pow10(int(y))
	case 0x1p-30 < x && x < 0x1p30 && 0 < y && y < 32 && y != 0.5:
		// No step can leave the range of doubles, which is what math.Pow spends its time on.
		whole, result := int(y+0.5), 1.0
		if fraction := y - float64(whole); fraction != 0 {
			result = math.Exp(fraction * math.Log(x))
		}
		for ; whole > 0; whole, x = whole>>1, x*x {
			if whole&1 == 1 {
				result *= x
			}
		}
		return result
	}
	return math.Pow(x, y)
}

// ln scales a subnormal number first, which [math.Log] gets wrong on amd64.
func ln(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}

// log10 is exact for powers of ten, which [math.Log10] is not.
func log10(x float64) float64 {
	logarithm := ln(x) * math.Log10E
	if whole := math.RoundToEven(logarithm); math.Abs(logarithm-whole) < 1e-12 && math.Abs(x/math.Pow10(int(whole))-1) < 0x1p-51 {
		return whole
	}
	return logarithm
}
