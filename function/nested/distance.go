package nested

import (
	"math"
	"slices"

	"chevron/fault"
	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

var distanceFunctions = []function.Definition{
	{
		Name: "list_distance", Aliases: words("<-> array_distance"), Usage: "list_distance(a, b)", Summary: "The Euclidean distance between two vectors.",
		Overloads: measuring(0, euclidean[float64], euclidean[float32]),
	},
	{
		Name: "list_inner_product", Aliases: words("list_dot_product array_inner_product array_dot_product"), Usage: "list_inner_product(a, b)",
		Summary: "The sum of the products of the elements.", Overloads: measuring(0, dot[float64], dot[float32]),
	},
	{
		Name: "list_negative_inner_product", Aliases: words("list_negative_dot_product array_negative_inner_product array_negative_dot_product"),
		Usage: "list_negative_inner_product(a, b)", Summary: "The inner product, negated.", Overloads: measuring(0, negativeDot[float64], negativeDot[float32]),
	},
	{
		Name: "list_cosine_similarity", Aliases: words("array_cosine_similarity"), Usage: "list_cosine_similarity(a, b)",
		Summary: "The cosine of the angle between two vectors.", Overloads: measuring(function.MakesNulls, cosine[float64], cosine[float32]),
	},
	{
		Name: "list_cosine_distance", Aliases: words("<=> array_cosine_distance"), Usage: "list_cosine_distance(a, b)",
		Summary: "One minus the cosine similarity.", Overloads: measuring(function.MakesNulls, cosineDistance[float64], cosineDistance[float32]),
	},
}

// precision is the type in which a measure is worked out.
type precision interface{ float32 | float64 }

func euclidean[P precision](a, b []float64) P {
	var sum P
	for i := range a {
		difference := P(a[i]) - P(b[i])
		sum += difference * difference
	}
	return P(math.Sqrt(float64(sum)))
}

func dot[P precision](a, b []float64) (sum P) {
	for i := range a {
		sum += P(a[i]) * P(b[i])
	}
	return sum
}

func negativeDot[P precision](a, b []float64) P { return -dot[P](a, b) }

func cosine[P precision](a, b []float64) P {
	return max(-1, min(dot[P](a, b)/P(math.Sqrt(float64(dot[P](a, a)*dot[P](b, b)))), 1))
}

func cosineDistance[P precision](a, b []float64) P { return 1 - cosine[P](a, b) }

// measuring returns the overloads of a measure of two vectors. One that makes NULLs does so for empty vectors.
func measuring(traits function.Trait, double func(a, b []float64) float64, single func(a, b []float64) float32) []function.Overload {
	doubles, singles := types.List(types.Double), types.List(types.Real)
	return []function.Overload{
		function.Signature(types.Double, traits|function.CanFail, measure(traits, double), doubles, doubles),
		function.Signature(types.Real, traits|function.CanFail, measure(traits, single), singles, singles),
	}
}

func measure[P precision](traits function.Trait, of func(a, b []float64) P) function.Kernel {
	return func(args []*vector.Vector, out *vector.Vector) error {
		var sides [2]struct {
			lists
			values       []float64
			nullElements []bool
		}
		for k := range sides {
			side := &sides[k]
			side.lists = listsOf(args[k])
			side.values, side.nullElements = vector.Values[float64](side.elements), side.elements.Nulls()
		}
		results := vector.Values[float64](out)
		for i := range results {
			var pair [2][]float64
			for k := range sides {
				from, to := sides[k].at(i)
				if nulls := sides[k].nullElements; nulls != nil && slices.Contains(nulls[from:to], true) {
					return fault.New(fault.Data, "a vector to be measured cannot contain NULL")
				}
				pair[k] = sides[k].values[from:to]
			}
			if len(pair[0]) != len(pair[1]) {
				return fault.New(fault.Data, "vectors must be equally long, and these have %d and %d elements", len(pair[0]), len(pair[1]))
			}
			if results[i] = float64(of(pair[0], pair[1])); len(pair[0]) == 0 && traits.Has(function.MakesNulls) {
				out.SetNull(i)
			}
		}
		return nil
	}
}
