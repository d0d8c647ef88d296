package numeric

import "chevron/vector"

// The innermost loops of arithmetic. They check nothing, and their slices are equally long.

type number interface{ int64 | float64 }

// loops holds an operator's loop for each shape of operands: vector or constant.
type loops[T number] struct {
	vectors       func(out, xs, ys []T)
	constantRight func(out, xs []T, y T)
	constantLeft  func(out, ys []T, x T)
}

func addLoops[T number]() loops[T] { return loops[T]{addVectors[T], addConstant[T], addConstant[T]} }

func subtractLoops[T number]() loops[T] {
	return loops[T]{subtractVectors[T], subtractConstant[T], subtractFromConstant[T]}
}

func multiplyLoops[T number]() loops[T] {
	return loops[T]{multiplyVectors[T], multiplyConstant[T], multiplyConstant[T]}
}

var divideLoops = loops[float64]{divideVectors, divideByConstant, divideConstant}

// run computes out from two operands, whose elements read returns.
func (l loops[T]) run(out []T, x, y *vector.Vector, read func(*vector.Vector) []T) {
	switch {
	case y.Form() == vector.Constant:
		l.constantRight(out, read(x), read(y.Base())[0])
	case x.Form() == vector.Constant:
		l.constantLeft(out, read(y), read(x.Base())[0])
	default:
		l.vectors(out, read(x), read(y))
	}
}

func int64s(v *vector.Vector) []int64 {
	values, _ := v.Int64s()
	return values
}

func addVectors[T number](out, xs, ys []T) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] + ys[i]
	}
}

func addConstant[T number](out, xs []T, y T) {
	for i, x := range xs[:len(out)] {
		out[i] = x + y
	}
}

func subtractVectors[T number](out, xs, ys []T) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] - ys[i]
	}
}

func subtractConstant[T number](out, xs []T, y T) {
	for i, x := range xs[:len(out)] {
		out[i] = x - y
	}
}

func subtractFromConstant[T number](out, ys []T, x T) {
	for i, y := range ys[:len(out)] {
		out[i] = x - y
	}
}

func multiplyVectors[T number](out, xs, ys []T) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] * ys[i]
	}
}

func multiplyConstant[T number](out, xs []T, y T) {
	for i, x := range xs[:len(out)] {
		out[i] = x * y
	}
}

func divideVectors(out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] / ys[i]
	}
}

func divideByConstant(out, xs []float64, y float64) {
	for i, x := range xs[:len(out)] {
		out[i] = x / y
	}
}

func divideConstant(out, ys []float64, x float64) {
	for i, y := range ys[:len(out)] {
		out[i] = x / y
	}
}
