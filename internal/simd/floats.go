package simd

import (
	"math"
	"unsafe"
)

// Widen sets dst[i] to src[i].
func Widen(dst []float64, src []float32) {
	dst = dst[:len(src)]
	split(len(src), func(k *kernels, at, n int) { k.widen(&dst[at], &src[at], n) })
}

// Narrow sets dst[i] to the float32 that is nearest to src[i].
func Narrow(dst []float32, src []float64) {
	dst = dst[:len(src)]
	split(len(src), func(k *kernels, at, n int) { k.narrow(&dst[at], &src[at], n) })
}

func convertFloatsGo[To, From Float](dst *To, src *From, n int) {
	converted := unsafe.Slice(dst, n)
	for i, x := range unsafe.Slice(src, n) {
		converted[i] = To(x)
	}
}

// Float is a type in which a sum is worked out.
type Float interface{ float32 | float64 }

// Term is what two elements add to a sum.
type Term uint8

// The terms.
const (
	Product Term = iota
	SquaredDifference
	// ProductAndSquares is the product, and for two more sums the square of each element.
	ProductAndSquares
	terms
)

// Pairs is the number of pairs of vectors that [SumTerms] takes at a time.
const Pairs = 8

// Vectors is one side of the pairs. All are equally long.
type Vectors[T Float] [Pairs][]T

// Sums has those of each pair.
type Sums[T Float] struct{ Terms, SquaresA, SquaresB [Pairs]T }

// SumTerms sets the sums of each pair of vectors. For [Product]:
//
//	for i := range a[k] { sums.Terms[k] = fma(a[k][i], b[k][i], sums.Terms[k]) }
//
// It rounds just so and adds in just that order, so the sums are the same on any processor, and are DuckDB's to the
// last bit. The lanes of an instruction are therefore the pairs, and not the elements of one.
func SumTerms[T Float](sums *Sums[T], term Term, a, b *Vectors[T]) {
	const step = 4 // a kernel takes a multiple of this many elements
	length, width := len(a[0]), int(unsafe.Sizeof(sums.Terms[0]))
	for k := range Pairs {
		_, _ = a[k][:length], b[k][:length] // the kernel checks no bounds
	}
	*sums = Sums[T]{}
	done := 0
	if kernel := active.sumTerms[term][width/8]; kernel != nil && length >= step {
		done = length &^ (step - 1)
		kernel((*byte)(unsafe.Pointer(sums)), (*byte)(unsafe.Pointer(a)), (*byte)(unsafe.Pointer(b)), done*width)
	}
	for i := done; i < length; i++ {
		for k := range Pairs {
			x, y := a[k][i], b[k][i]
			switch term {
			case SquaredDifference:
				x, y = x-y, x-y
			case ProductAndSquares:
				sums.SquaresA[k], sums.SquaresB[k] = fma(x, x, sums.SquaresA[k]), fma(y, y, sums.SquaresB[k])
			default:
			}
			sums.Terms[k] = fma(x, y, sums.Terms[k])
		}
	}
}

// fma returns x*y + z, rounded once.
func fma[T Float](x, y, z T) T {
	sum := math.FMA(float64(x), float64(y), float64(z))
	// Rounding again to a float32 goes wrong only from a double that lies halfway between two, where the exact sum
	// does not. Such a double has no bits set among its last 28.
	const lowBits = 1<<28 - 1
	if unsafe.Sizeof(x) == 8 || math.Float64bits(sum)&lowBits != 0 {
		return T(sum)
	}
	// The product of two float32s is exact, and Knuth's two-sum gives what the addition lost.
	product := float64(x) * float64(y)
	fromZ := sum - product
	if lost := (product - (sum - fromZ)) + (float64(z) - fromZ); lost > 0 || lost < 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return T(sum)
}
