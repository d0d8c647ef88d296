package eval

import (
	"cmp"

	"chevron/internal/simd"
	"chevron/logical"
	"chevron/types"
	"chevron/vector"
)

type comparison struct {
	op          logical.CompareOp
	left, right node
	out         *vector.Vector
}

func (c *comparison) evaluate() (*vector.Vector, error) {
	left, err := c.left.evaluate()
	if err != nil {
		return nil, err
	}
	right, err := c.right.evaluate()
	if err != nil {
		return nil, err
	}
	c.out.Reset(left.Len())
	Compare(c.op, left, right, vector.Values[bool](c.out))
	if !c.op.SeesNulls() {
		c.out.AddNulls(left.Nulls())
		c.out.AddNulls(right.Nulls())
	}
	return c.out, nil
}

// Compare sets each result to `left op right` for its row. Unless op sees
// NULLs, the result of a row with a NULL is arbitrary.
func Compare(op logical.CompareOp, left, right *vector.Vector, results []bool) {
	// Every operator is = or <, with its operands swapped or its result negated.
	ordering := op.IsOrdering()
	negated := op == logical.NotEqual || op == logical.Distinct || op == logical.LessEqual || op == logical.GreaterEqual
	if op == logical.Greater || op == logical.LessEqual {
		left, right = right, left
	}
	compareValues(ordering, negated, left, right, results)
	if !op.SeesNulls() {
		return
	}
	leftNulls, rightNulls := left.Nulls(), right.Nulls()
	for i, null := range leftNulls {
		if null {
			results[i] = (rightNulls != nil && rightNulls[i]) != negated
		}
	}
	for i, null := range rightNulls {
		if null && (leftNulls == nil || !leftNulls[i]) {
			results[i] = negated
		}
	}
}

func compareValues(ordering, negated bool, left, right *vector.Vector, results []bool) {
	switch layout := left.Type().Layout(); {
	case left.HoldsInt64s() && right.HoldsInt64s():
		a, _ := left.Int64s()
		b, _ := right.Int64s()
		simd.Compare(results, a, b, ordering, negated)
	case layout == types.Bytes:
		compareOrdered(ordering, negated, vector.Values[string](left), vector.Values[string](right), results)
	case layout == types.Float:
		compareFloats(ordering, negated, vector.Values[float64](left), vector.Values[float64](right), results)
	case layout == types.Wide:
		b := vector.Values[types.Int128](right)
		for i, x := range vector.Values[types.Int128](left) {
			results[i] = (ordering && x.Less(b[i]) || !ordering && x == b[i]) != negated
		}
	default:
		for i := range results {
			order := vector.Compare(left, i, right, i)
			results[i] = (ordering && order < 0 || !ordering && order == 0) != negated
		}
	}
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
		if y != y {
			results[i] = ((a[i] != a[i]) != ordering) != negated
		}
	}
}
