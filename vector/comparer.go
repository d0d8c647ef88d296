package vector

import (
	"cmp"
	"slices"
	"strings"

	"chevron/types"
)

// Comparer returns the order of row i of a and row j of b, which are of one type.
func Comparer(a, b *Vector, descending, nullsFirst bool) func(i, j uint32) int {
	var compare func(i, j uint32) int
	if descending {
		reversed := ascending(b, a)
		compare = func(i, j uint32) int { return reversed(j, i) }
	} else {
		compare = ascending(a, b)
	}
	aNulls, bNulls := a.Nulls(), b.Nulls()
	if !slices.Contains(aNulls, true) && !slices.Contains(bNulls, true) {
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

// ascending is [Comparer] for values that are not NULL.
func ascending(a, b *Vector) func(i, j uint32) int {
	if a.HoldsInt64s() && b.HoldsInt64s() {
		xs, _ := a.Int64s()
		ys, _ := b.Int64s()
		return func(i, j uint32) int { return cmp.Compare(xs[i], ys[j]) }
	}
	switch a.Type().Layout() {
	case types.Wide:
		xs, ys := Values[types.Int128](a), Values[types.Int128](b)
		return func(i, j uint32) int { return xs[i].Compare(ys[j]) }
	case types.Float:
		xs, ys := Values[float64](a), Values[float64](b)
		return func(i, j uint32) int { return types.CompareFloats(xs[i], ys[j]) }
	case types.Bytes:
		xs, ys := Values[string](a), Values[string](b)
		return func(i, j uint32) int { return strings.Compare(xs[i], ys[j]) }
	}
	return func(i, j uint32) int { return Compare(a, int(i), b, int(j)) }
}
