package aggregate

import (
	"cmp"
	"strings"

	"chevron/types"
	"chevron/vector"
)

// comparer returns the order of row i of a and row j of b, which are of one type.
func comparer(a, b *vector.Vector, descending, nullsFirst bool) func(i, j uint32) int {
	var compare func(i, j uint32) int
	if descending {
		reversed := ascending(b, a)
		compare = func(i, j uint32) int { return reversed(j, i) }
	} else {
		compare = ascending(a, b)
	}
	aNulls, bNulls := flagsIfAny(a.Nulls()), flagsIfAny(b.Nulls())
	if aNulls == nil && bNulls == nil {
		return compare
	}
	return func(i, j uint32) int {
		aNull, bNull := aNulls != nil && aNulls[i], bNulls != nil && bNulls[j]
		if aNull || bNull {
			return types.CompareBools(aNull != nullsFirst, bNull != nullsFirst)
		}
		return compare(i, j)
	}
}

// ascending is [comparer] for values that are not NULL.
func ascending(a, b *vector.Vector) func(i, j uint32) int {
	if a.HoldsInt64s() && b.HoldsInt64s() {
		xs, _ := a.Int64s()
		ys, _ := b.Int64s()
		return func(i, j uint32) int { return cmp.Compare(xs[i], ys[j]) }
	}
	switch a.Type().Layout() {
	case types.Float:
		xs, ys := vector.Values[float64](a), vector.Values[float64](b)
		return func(i, j uint32) int { return types.CompareFloats(xs[i], ys[j]) }
	case types.Bytes:
		xs, ys := vector.Values[string](a), vector.Values[string](b)
		return func(i, j uint32) int { return strings.Compare(xs[i], ys[j]) }
	}
	return func(i, j uint32) int { return vector.Compare(a, int(i), b, int(j)) }
}
