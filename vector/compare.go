package vector

import (
	"cmp"
	"slices"
	"strings"

	"chevron/internal/simd"
	"chevron/types"
)

// Compare orders row i of a and row j of b, which are of one type, as
// [types.Value.Compare] does. It is the general path, for nested types.
func Compare(a *Vector, i int, b *Vector, j int) int {
	if aNull, bNull := a.IsNull(i), b.IsNull(j); aNull || bNull {
		return types.CompareBools(aNull, bNull)
	}
	a, i = a.locate(i)
	b, j = b.locate(j)
	switch a.typ.Layout() {
	case types.Bool:
		return types.CompareBools(elements[bool](a)[i], elements[bool](b)[j])
	case types.Int, types.Wide:
		return a.int128(i).Compare(b.int128(j))
	case types.Float:
		return types.CompareFloats(a.floatAt(i), b.floatAt(j))
	case types.Bytes:
		return strings.Compare(elements[string](a)[i], elements[string](b)[j])
	case types.Span:
		return elements[types.Interval](a)[i].Compare(elements[types.Interval](b)[j])
	case types.Repeated:
		x, y := elements[Range](a)[i], elements[Range](b)[j]
		for k := range min(x.Length, y.Length) {
			if order := Compare(a.children[0], int(x.Offset+k), b.children[0], int(y.Offset+k)); order != 0 {
				return order
			}
		}
		return cmp.Compare(x.Length, y.Length)
	}
	if a.typ.Kind == types.KindVariant {
		return types.CompareVariants(a.variantAt(i), b.variantAt(j))
	}
	for k := range a.children {
		if order := Compare(a.children[k], i, b.children[k], j); order != 0 {
			return order
		}
	}
	return 0
}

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

// MatchRows sets each result to whether a row of left equals that of right, NULL being equal to NULL, or with negated
// to the opposite.
func MatchRows(negated bool, left, right *Vector, results []bool) {
	CompareRows(false, negated, left, right, results)
	leftNulls, rightNulls := left.Nulls(), right.Nulls()
	if leftNulls == nil {
		leftNulls, rightNulls = rightNulls, nil
	}
	for i, null := range leftNulls {
		a, b := Bit(null), Bit(rightNulls != nil && rightNulls[i])
		// (both are NULL || neither is NULL && the values are equal) != negated, without a branch.
		results[i] = (a&b|Bit(results[i] != negated)&^(a|b) != 0) != negated
	}
}

// CompareRows sets each result to whether a row of left equals that of right or, with ordering,
// is less; and with negated to the opposite. The result of a row with a NULL is arbitrary.
func CompareRows(ordering, negated bool, left, right *Vector, results []bool) {
	switch layout := left.Type().Layout(); {
	case left.HoldsInt64s() && right.HoldsInt64s():
		a, _ := left.Int64s()
		b, _ := right.Int64s()
		simd.Compare(results, a, b, ordering, negated)
	case !ordering && haveCommonCodes(left, right):
		compareOrdered(false, negated, left.codes, right.codes, results)
	case layout == types.Bytes && !ordering && right.form == Constant && elements[string](right.base)[0] == "":
		for i, s := range Values[string](left)[:len(results)] {
			results[i] = (s == "") != negated
		}
	case layout == types.Bytes && !ordering:
		simd.EqualTexts(results, Values[string](left), Values[string](right), negated)
	case layout == types.Bytes:
		left.prefetchEntries()
		right.prefetchEntries()
		compareOrdered(ordering, negated, Values[string](left), Values[string](right), results)
	case layout == types.Float:
		compareFloats(ordering, negated, Values[float64](left), Values[float64](right), results)
	case layout == types.Wide:
		b := Values[types.Int128](right)
		for i, x := range Values[types.Int128](left) {
			results[i] = (ordering && x.Less(b[i]) || !ordering && x == b[i]) != negated
		}
	default:
		for i := range results {
			order := Compare(left, i, right, i)
			results[i] = (ordering && order < 0 || !ordering && order == 0) != negated
		}
	}
}

// prefetchEntries starts loading the strings of a dictionary that is too large for the processor's cache.
func (v *Vector) prefetchEntries() {
	if v.form == Dictionary && v.base.IsFrozen() && v.base.Bytes() > simd.CachedBytes {
		simd.PrefetchTexts(Values[string](v))
	}
}

// haveCommonCodes reports whether two vectors are dictionaries whose rows are equal just where their codes are.
func haveCommonCodes(a, b *Vector) bool {
	return a.form == Dictionary && b.form == Dictionary && a.base == b.base && a.base.IsDistinct()
}

func compareOrdered[T cmp.Ordered](ordering, negated bool, a, b []T, results []bool) {
	a, b = a[:len(results)], b[:len(results)]
	if ordering {
		for i := range results {
			results[i] = (a[i] < b[i]) != negated
		}
		return
	}
	for i := range results {
		results[i] = (a[i] == b[i]) != negated
	}
}

// compareFloats has NaN equal to itself and above all else.
func compareFloats(ordering, negated bool, a, b []float64, results []bool) {
	compareOrdered(ordering, negated, a, b, results)
	for i, y := range b[:len(results)] {
		// y != y only for NaN. Then a[i] equals y if it is NaN too, and is less if it is not.
		if y != y {
			results[i] = ((a[i] != a[i]) != ordering) != negated
		}
	}
}
