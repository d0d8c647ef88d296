package nested

import (
	"math"
	"slices"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

var distanceFunctions = []function.Definition{
	{
		Name:    "list_distance",
		Aliases: words("<-> array_distance"),
		Usage:   "list_distance(a, b)",
		Summary: "The Euclidean distance between two vectors, which are lists or arrays.",
		Bind:    euclidean.bind,
	},
	{
		Name:    "list_inner_product",
		Aliases: words("list_dot_product array_inner_product array_dot_product"),
		Usage:   "list_inner_product(a, b)",
		Summary: "The sum of the products of the elements.",
		Bind:    innerProduct.bind,
	},
	{
		Name:    "list_negative_inner_product",
		Aliases: words("list_negative_dot_product array_negative_inner_product array_negative_dot_product"),
		Usage:   "list_negative_inner_product(a, b)",
		Summary: "The inner product, negated.",
		Bind:    negativeInnerProduct.bind,
	},
	{
		Name:    "list_cosine_similarity",
		Aliases: words("array_cosine_similarity"),
		Usage:   "list_cosine_similarity(a, b)",
		Summary: "The cosine of the angle between two vectors.",
		Bind:    cosineSimilarity.bind,
	},
	{
		Name:    "list_cosine_distance",
		Aliases: words("<=> array_cosine_distance"),
		Usage:   "list_cosine_distance(a, b)",
		Summary: "One minus the cosine similarity.",
		Bind:    cosineDistance.bind,
	},
	{
		Name:      "array_cross_product",
		Usage:     "array_cross_product(a, b)",
		Summary:   "The cross product of two vectors of three elements.",
		Overloads: []function.Overload{crossing[float64](types.Double), crossing[float32](types.Real)},
	},
}

// measure is a number that two vectors have. It is worked out in the precision of their elements.
type measure uint8

const (
	euclidean measure = iota
	innerProduct
	negativeInnerProduct
	cosineSimilarity
	cosineDistance
)

func (m measure) isOfAngle() bool { return m >= cosineSimilarity }

func (m measure) bind(call *function.Call) (*function.Scalar, error) {
	traits := function.CanFail | function.ChargesItself
	if m.isOfAngle() {
		traits |= function.MakesNulls // for empty vectors
	}
	doubles, singles := types.List(types.Double), types.List(types.Real)
	scalar, err := call.Choose([]function.Overload{
		function.Stateful(types.Double, traits, measuring[float64](m), doubles, doubles),
		function.Stateful(types.Real, traits, measuring[float32](m), singles, singles),
	})
	if err != nil {
		return nil, err
	}
	a, b := call.Args[0].Type, call.Args[1].Type
	if a.Size() > 0 && b.Size() > 0 && a.Size() != b.Size() {
		return nil, fault.New(fault.Invalid, "vectors must be equally long, and these are %s and %s", a, b)
	}
	return scalar, nil
}

// operand is one side of the pairs of vectors that are measured together.
type operand[T simd.Float] struct {
	lists
	// own has all elements if they are held as T. Otherwise wide has them, and each vector is narrowed into a buffer.
	own          []T
	wide         []float64
	buffers      [simd.Pairs][]float32
	nullElements []bool

	vectors simd.Vectors[T]
	// shown has the ranges that vectors has. Those of a constant stay.
	shown [simd.Pairs]vector.Range
}

func (o *operand[T]) load(v *vector.Vector) {
	o.lists = listsOf(v)
	o.nullElements = o.elements.Nulls()
	o.shown, o.vectors = [simd.Pairs]vector.Range{}, simd.Vectors[T]{}
	var isOwn bool
	if o.own, isOwn = any(o.elements.Singles()).([]T); !isOwn || o.own == nil {
		o.wide = vector.Values[float64](o.elements)
		o.own, _ = any(o.wide).([]T)
	}
}

// show makes the vectors those of rows [from, to). The last is repeated if they are too few.
func (o *operand[T]) show(from, to int, out *vector.Vector) error {
	for k := range simd.Pairs {
		r := o.ranges[min(from+k, to-1)]
		if r == o.shown[k] {
			continue
		}
		o.shown[k] = r
		start, end := r.Offset, r.Offset+r.Length
		switch {
		case o.nullElements != nil && slices.Contains(o.nullElements[start:end], true):
			return errNullInVector
		case o.own != nil:
			o.vectors[k] = o.own[start:end]
		case from+k >= to:
			o.vectors[k], o.shown[k] = o.vectors[k-1], vector.Range{Length: math.MaxUint32} // its buffer is another's
		default:
			o.buffers[k] = vector.Grow(out, o.buffers[k], int(r.Length))
			simd.Narrow(o.buffers[k], o.wide[start:end])
			o.vectors[k] = simd.As[T](simd.Of(o.buffers[k]))
		}
	}
	return nil
}

var errNullInVector = fault.New(fault.Data, "a vector to be measured cannot contain NULL")

// measurer is the kernel of a measure.
type measurer[T simd.Float] struct {
	measure
	a, b operand[T]
	sums simd.Sums[T]
}

func measuring[T simd.Float](m measure) func(*function.Site) function.Kernel {
	return func(*function.Site) function.Kernel { return (&measurer[T]{measure: m}).run }
}

func (m *measurer[T]) run(args []*vector.Vector, out *vector.Vector) error {
	m.a.load(args[0])
	m.b.load(args[1])
	for row, r := range m.a.ranges {
		if other := m.b.ranges[row]; r.Length != other.Length {
			return fault.New(fault.Data,
				"vectors must be equally long, and these have %d and %d elements", r.Length, other.Length)
		}
	}
	results := vector.Values[float64](out)
	for from, to := 0, 0; from < len(results); from = to {
		length := m.a.ranges[from].Length
		for to < min(from+simd.Pairs, len(results)) && m.a.ranges[to].Length == length {
			to++
		}
		if err := m.measureRows(from, to, out); err != nil {
			return err
		}
		for k := range to - from {
			results[from+k] = float64(m.result(k))
			if length == 0 && m.isOfAngle() {
				out.SetNull(from + k)
			}
		}
	}
	return nil
}

// measureRows works out the sums for a few rows whose vectors have one length.
func (m *measurer[T]) measureRows(from, to int, out *vector.Vector) error {
	if err := m.a.show(from, to, out); err != nil {
		return err
	}
	if err := m.b.show(from, to, out); err != nil {
		return err
	}
	term := simd.Product
	if m.isOfAngle() {
		term = simd.ProductAndSquares
	} else if m.measure == euclidean {
		term = simd.SquaredDifference
	}
	simd.SumTerms(&m.sums, term, &m.a.vectors, &m.b.vectors)
	return nil
}

func (m *measurer[T]) result(k int) T {
	sum := m.sums.Terms[k]
	switch m.measure {
	case euclidean:
		return T(math.Sqrt(float64(sum)))
	case innerProduct:
		return sum
	case negativeInnerProduct:
		return -sum
	default:
	}
	squares := m.sums.SquaresA[k] * m.sums.SquaresB[k]
	cosine := sum / T(math.Sqrt(float64(squares)))
	// Below this, a float32 has lost digits. Doubles so small are rare enough to share the limit.
	const smallestNormal = 0x1p-126
	if !isFinite(float64(sum)) || !isFinite(float64(squares)) || squares < smallestNormal {
		cosine = T(scaledCosine(m.a.vectors[k], m.b.vectors[k]))
	}
	cosine = max(-1, min(cosine, 1))
	if m.measure == cosineDistance {
		return 1 - cosine
	}
	return cosine
}

// scaledCosine is for vectors whose squares are out of range. It divides each by its largest element, which keeps the
// angle. A vector of zeros, or with an infinity, gives NaN.
func scaledCosine[T simd.Float](a, b []T) float64 {
	var largestA, largestB, product, squaresA, squaresB float64
	for i := range a {
		largestA, largestB = max(largestA, math.Abs(float64(a[i]))), max(largestB, math.Abs(float64(b[i])))
	}
	if !(largestA > 0 && largestB > 0 && isFinite(largestA) && isFinite(largestB)) {
		return math.NaN()
	}
	for i := range a {
		x, y := float64(a[i])/largestA, float64(b[i])/largestB
		product, squaresA, squaresB = product+float64(x*y), squaresA+float64(x*x), squaresB+float64(y*y)
	}
	return product / math.Sqrt(squaresA*squaresB)
}

func crossing[T simd.Float](element types.Type) function.Overload {
	const size = 3
	t := types.Array(element, size)
	return function.Signature(t, function.CanFail, func(args []*vector.Vector, out *vector.Vector) error {
		out.Child(0).Reset(size * out.Len())
		ranges, products := vector.Values[vector.Range](out), vector.Values[float64](out.Child(0))
		for row := range ranges {
			var pair [2][]float64
			for k, arg := range args {
				l := listsOf(arg)
				from, to := l.at(row)
				if nulls := l.elements.Nulls(); nulls != nil && slices.Contains(nulls[from:to], true) {
					return errNullInVector
				}
				pair[k] = vector.Values[float64](l.elements)[from:to]
			}
			a, b := pair[0], pair[1]
			ranges[row] = vector.Range{Offset: uint32(size * row), Length: size}
			for i := range size {
				j, k := (i+1)%size, (i+2)%size
				products[size*row+i] = float64(T(a[j]*b[k]) - T(a[k]*b[j]))
			}
		}
		return nil
	}, t, t)
}
