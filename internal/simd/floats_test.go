package simd

import (
	"slices"
	"testing"
)

func TestWidenAndNarrow(t *testing.T) {
	trials(t, func(t trial) {
		doubles, singles, want := make([]float64, t.n), make([]float32, t.n), make([]float64, t.n)
		for i := range doubles {
			doubles[i] = t.NormFloat64()
			want[i] = float64(float32(doubles[i]))
		}
		Narrow(singles, doubles)
		Widen(doubles, singles)
		if !slices.Equal(doubles, want) {
			t.Fatalf("got %v, want %v", doubles, want)
		}
	})
}

func TestSumTermsAddsInOrder(t *testing.T) {
	trials(t, func(t trial) {
		checkSumTerms[float32](t)
		checkSumTerms[float64](t)
	})
}

func checkSumTerms[T Float](t trial) {
	var a, b Vectors[T]
	var want [terms]Sums[T]
	length := t.n/4 + t.IntN(3)
	for k := range Pairs {
		add := func(sums *[Pairs]T, x, y T) { sums[k] = fma(x, y, sums[k]) }
		for range length {
			x, y := T(t.NormFloat64()), T(t.NormFloat64())
			a[k], b[k] = append(a[k], x), append(b[k], y)
			add(&want[Product].Terms, x, y)
			add(&want[SquaredDifference].Terms, x-y, x-y)
			add(&want[ProductAndSquares].Terms, x, y)
			add(&want[ProductAndSquares].SquaresA, x, x)
			add(&want[ProductAndSquares].SquaresB, y, y)
		}
	}
	for term := range terms {
		got := Sums[T]{Terms: [Pairs]T{1}}
		if SumTerms(&got, term, &a, &b); got != want[term] {
			t.Fatalf("term %d of %d elements: got %v, want %v", term, length, got, want[term])
		}
	}
}

func TestFMARoundsOnce(t *testing.T) {
	// The product, 1 + 2^-11 + 2^-24, lies halfway between two float32s. A double loses the addend that decides.
	const x, below = 1 + 0x1p-12, 1 + 0x1p-11
	for addend, want := range map[float32]float32{0x1p-80: below + 0x1p-23, 0: below, -0x1p-80: below} {
		if got := fma(x, x, addend); got != want {
			t.Errorf("with %g added, got %x, want %x", addend, got, want)
		}
	}
}
