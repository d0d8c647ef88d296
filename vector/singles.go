package vector

import (
	"unsafe"

	"chevron/internal/simd"
)

// The elements of lists of FLOATs, such as embeddings, come from a scan as float32s. A vector shows them so until
// somebody asks for its [Values]: it is then widened, once. The kernels that measure vectors never ask for that.

// WrapSingles makes v a flat FLOAT vector over the caller's values, none of which is NULL.
func (v *Vector) WrapSingles(values []float32) {
	v.reset(0, false)
	if len(values) > 0 {
		v.length, v.singles, v.data = len(values), values, nil
	}
}

// ResetSingles is [Vector.WrapSingles] for n values in v's own memory, which it returns for writing.
func (v *Vector) ResetSingles(n int) []float32 {
	v.own.singles = Grow(v, v.own.singles, n)
	v.WrapSingles(v.own.singles)
	return v.own.singles
}

// Singles returns the rows of a FLOAT vector if it holds them as float32s, and otherwise nil.
func (v *Vector) Singles() []float32 { return v.singles }

// widenSingles makes v hold float64s.
func (v *Vector) widenSingles() {
	v.own.words = Grow(v, v.own.words, v.length)
	v.data = unsafe.Pointer(unsafe.SliceData(v.own.words))
	simd.Widen(elements[float64](v), v.singles)
	v.singles = nil
}

// floatAt returns a row of a flat vector with the Float layout.
func (v *Vector) floatAt(row int) float64 {
	if v.singles != nil {
		return float64(v.singles[row])
	}
	return elements[float64](v)[row]
}

// pickSingles sets dst[i] to singles[rows[i]].
func pickSingles(dst []float64, singles []float32, rows []uint32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = float64(singles[row])
	}
}
