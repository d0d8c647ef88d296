package simd

import (
	"math"
	"slices"
	"unsafe"
)

// Operator is an operation on pairs of int64s, which wraps, or of float64s.
type Operator uint8

// The operators.
const (
	AddInts Operator = iota
	SubtractInts
	MultiplyInts
	AddFloats
	SubtractFloats
	MultiplyFloats
	DivideFloats
	operators
)

type quadword interface{ int64 | float64 }

// Operand is one side of [Combine]. It serves one goroutine.
type Operand[T quadword] struct {
	lanes    []T
	constant bool
	repeated [Group]T
}

// Set makes o the given lanes.
func (o *Operand[T]) Set(lanes []T) {
	o.lanes = lanes
	o.constant = false
}

// Repeat makes o one value in every lane.
func (o *Operand[T]) Repeat(value T) {
	o.constant = true
	for i := range o.repeated {
		o.repeated[i] = value
	}
}

// group returns the address of lane at, of total lanes, and the bytes from one group to the next. For a constant that
// is zero, so that a kernel reads the same group again.
func (o *Operand[T]) group(at, total int) (*byte, int) {
	if o.constant {
		return Of(o.repeated[:]).at(0), 0
	}
	return Of(o.lanes[:total]).at(at), 8 * Group
}

// Combine sets each lane of dst to that of x op y.
func Combine[T quadword](op Operator, dst []T, x, y *Operand[T]) {
	split(len(dst), func(k *kernels, at, n int) {
		xs, xStep := x.group(at, len(dst))
		ys, yStep := y.group(at, len(dst))
		k.combine[op](Of(dst).at(at), xs, ys, n, xStep, yStep)
	})
}

// MaxSmallInteger is the greatest absolute value that [ToFloats] takes.
const MaxSmallInteger = 1<<51 - 1

// Doubles near shifter are one apart. So adding a small integer to its bits gives the bits of their sum.
const shifter = 0x1.8p52

var shifters = slices.Repeat([]float64{shifter}, Group)

// ToFloats sets dst[i] = float64(values[i]) for small integers. AVX2 has no instruction for that.
func ToFloats(dst []float64, values []int64) {
	Convert(Of(dst), Of(values[:len(dst)]), int64(math.Float64bits(shifter)))
	split(len(dst), func(k *kernels, at, n int) {
		lanes := Of(dst).at(at)
		k.combine[SubtractFloats](lanes, lanes, Of(shifters).at(0), n, 8*Group, 0)
	})
}

// Pack sets dst[i] = (values[i] - zero) << shift. With keep, it ORs that into dst[i] instead.
func Pack(dst []uint64, values []int64, zero int64, shift uint, keep bool) {
	values = values[:len(dst)]
	split(len(dst), func(k *kernels, at, n int) {
		k.pack(&dst[at], &values[at], n, zero, uint64(shift%64), -bit(keep))
	})
}

// Compare sets each flag to xs[i] < ys[i] if ordering and otherwise to xs[i] == ys[i], or to the opposite.
func Compare(flags []bool, xs, ys []int64, ordering, opposite bool) {
	xs, ys = xs[:len(flags)], ys[:len(flags)]
	split(len(flags), func(k *kernels, at, n int) {
		k.compare[bit(ordering)](&flags[at], &xs[at], &ys[at], n, -bit(opposite))
	})
}

func addArithmetic(k *kernels) {
	k.combine = [operators]func(dst, x, y *byte, n, xStep, yStep int){
		combineGo(add[int64]), combineGo(subtract[int64]), combineGo(multiply[int64]),
		combineGo(add[float64]), combineGo(subtract[float64]), combineGo(multiply[float64]), combineGo(divide),
	}
	k.compare = [2]func(flags *bool, x, y *int64, n int, flip uint64){equalGo, lessGo}
	k.pack = packGo
	k.join = joinGo
	k.equalTexts = equalTextsGo
	k.screen = screenGo
}

func combineGo[T quadword](loop func(dst, xs, ys []T)) func(dst, x, y *byte, n, xStep, yStep int) {
	lanes := func(start *byte, offset, n int) []T {
		return unsafe.Slice((*T)(unsafe.Add(unsafe.Pointer(start), offset)), n)
	}
	return func(dst, x, y *byte, n, xStep, yStep int) {
		for group := range Words(n) {
			size := min(Group, n-group*Group)
			loop(lanes(dst, 8*Group*group, size), lanes(x, xStep*group, size), lanes(y, yStep*group, size))
		}
	}
}

func add[T quadword](dst, xs, ys []T) {
	for i := 0; i < len(dst)&^3; i += 4 {
		z, x, y := fourAt(dst, i), fourAt(xs, i), fourAt(ys, i)
		z[0], z[1], z[2], z[3] = x[0]+y[0], x[1]+y[1], x[2]+y[2], x[3]+y[3]
	}
	for i := len(dst) &^ 3; i < len(dst); i++ {
		dst[i] = xs[i] + ys[i]
	}
}

func subtract[T quadword](dst, xs, ys []T) {
	for i := 0; i < len(dst)&^3; i += 4 {
		z, x, y := fourAt(dst, i), fourAt(xs, i), fourAt(ys, i)
		z[0], z[1], z[2], z[3] = x[0]-y[0], x[1]-y[1], x[2]-y[2], x[3]-y[3]
	}
	for i := len(dst) &^ 3; i < len(dst); i++ {
		dst[i] = xs[i] - ys[i]
	}
}

func multiply[T quadword](dst, xs, ys []T) {
	for i := 0; i < len(dst)&^3; i += 4 {
		z, x, y := fourAt(dst, i), fourAt(xs, i), fourAt(ys, i)
		z[0], z[1], z[2], z[3] = x[0]*y[0], x[1]*y[1], x[2]*y[2], x[3]*y[3]
	}
	for i := len(dst) &^ 3; i < len(dst); i++ {
		dst[i] = xs[i] * ys[i]
	}
}

func divide(dst, xs, ys []float64) {
	for i := range dst {
		dst[i] = xs[i] / ys[i]
	}
}

func packGo(dst *uint64, values *int64, n int, zero int64, shift, keep uint64) {
	// A multiplication shifts as fast, and on any register.
	packed, in, factor := unsafe.Slice(dst, n), unsafe.Slice(values, n), uint64(1)<<shift
	for i := 0; i < n&^3; i += 4 {
		x, y := fourAt(in, i), fourAt(packed, i)
		y[0], y[1] = y[0]&keep|uint64(x[0]-zero)*factor, y[1]&keep|uint64(x[1]-zero)*factor
		y[2], y[3] = y[2]&keep|uint64(x[2]-zero)*factor, y[3]&keep|uint64(x[3]-zero)*factor
	}
	for i := n &^ 3; i < n; i++ {
		packed[i] = packed[i]&keep | uint64(in[i]-zero)*factor
	}
}

func equalGo(flags *bool, x, y *int64, n int, flip uint64) {
	results, ys := unsafe.Slice(flags, n), unsafe.Slice(y, n)
	for i, x := range unsafe.Slice(x, n) {
		results[i] = (x == ys[i]) != (flip != 0)
	}
}

func lessGo(flags *bool, x, y *int64, n int, flip uint64) {
	results, ys := unsafe.Slice(flags, n), unsafe.Slice(y, n)
	for i, x := range unsafe.Slice(x, n) {
		results[i] = (x < ys[i]) != (flip != 0)
	}
}
