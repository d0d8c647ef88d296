package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// convertFloats has no form for AVX-512, since memory bounds it.
func convertFloats(t *target) {
	if t.is512() {
		return
	}
	t.kernel("widen", "func(dst *float64, src *float32, n int)", func() {
		dst, src := argument("dst"), argument("src")
		eachGroup(func() {
			t.eachVector(func(offset int) {
				v := YMM()
				VCVTPS2PD(at(src, offset/2), v)
				t.move(v, at(dst, offset))
			})
		}, cursor{dst, 8 * group}, cursor{src, 4 * group})
	})
	t.kernel("narrow", "func(dst *float32, src *float64, n int)", func() {
		dst, src := argument("dst"), argument("src")
		eachGroup(func() {
			t.eachVector(func(offset int) {
				v := XMM()
				VCVTPD2PSY(at(src, offset), v)
				VMOVUPS(v, at(dst, offset/2))
			})
		}, cursor{dst, 4 * group}, cursor{src, 8 * group})
	})
}

// floatForms has the instructions for one width of floats.
type floatForms struct {
	bytes                 int
	subtract, multiplyAdd func(...Op)
}

// These follow simd.Term.
const (
	product = iota
	squaredDifference
	productAndSquares
	terms
)

const (
	// pairs is simd.Pairs, and sliceBytes the size of a slice's header, which starts with its address.
	pairs      = 8
	sliceBytes = 24
	// halfBytes is what a step takes of each vector: half a register.
	halfBytes = 16
)

// sumTerms transposes a few elements of each vector, so that a register has the same element of all. Adding those in
// turn keeps the order of each sum. The additions wait for each other, so AVX-512 would gain nothing.
func sumTerms(t *target) {
	if t.is512() {
		return
	}
	for term := range terms {
		for i, forms := range []floatForms{{4, VSUBPS, VFMADD231PS}, {8, VSUBPD, VFMADD231PD}} {
			t.kernel(fmt.Sprintf("sumTerms[%d][%d]", term, i), "func(sums, a, b *byte, size int)", func() {
				sumTermsLoop(t, forms, term)
			})
		}
	}
}

func sumTermsLoop(t *target, forms floatForms, term int) {
	sums, a, b, size := argument("sums"), argument("a"), argument("b"), argument("size")
	lanes := t.size / forms.bytes
	blocks := pairs / lanes
	totals := make([]reg.VecVirtual, blocks)
	if term == productAndSquares {
		totals = make([]reg.VecVirtual, 3*blocks)
	}
	for i := range totals {
		totals[i] = t.load(at(sums, i*t.size))
	}
	// The vectors of a scan lie end to end, so those of the next call follow the last of a.
	offset, next := zero(), duplicate(size)
	ADDQ(at(a, (pairs-1)*sliceBytes), next)
	Label("step")
	for line := 0; line < pairs*halfBytes; line += 64 {
		PREFETCHT0(Mem{Base: next, Index: offset, Scale: pairs, Disp: line})
	}
	for block := range blocks {
		xs, ys := loadColumns(a, offset, block*lanes, lanes), loadColumns(b, offset, block*lanes, lanes)
		for i, x := range xs {
			y := ys[i]
			switch term {
			case squaredDifference:
				forms.subtract(y, x, x)
				y = x
			case productAndSquares:
				forms.multiplyAdd(x, x, totals[blocks+block])
				forms.multiplyAdd(y, y, totals[2*blocks+block])
			}
			forms.multiplyAdd(x, y, totals[block])
		}
	}
	ADDQ(U8(halfBytes), offset)
	CMPQ(offset, size)
	JB(LabelRef("step"))
	for i, total := range totals {
		t.move(total, at(sums, i*t.size))
	}
}

// loadColumns returns a register for each of the next elements of some vectors: 4 of 8 vectors of float32s, or 2 of
// 4 vectors of float64s. It loads two vectors into the halves of each register, and then transposes within the halves.
func loadColumns(vectors, offset reg.GPVirtual, first, lanes int) []reg.VecVirtual {
	elements := func(vector int) Mem {
		start := GP64()
		MOVQ(at(vectors, (first+vector)*sliceBytes), start)
		return Mem{Base: start, Index: offset, Scale: 1}
	}
	rows := make([]reg.VecVirtual, lanes/2)
	for i := range rows {
		rows[i] = YMM()
		VBROADCASTF128(elements(i), rows[i])
		VINSERTF128(U8(1), elements(i+len(rows)), rows[i], rows[i])
	}
	interleave := func(low, high func(...Op), x, y reg.VecVirtual) (lows, highs reg.VecVirtual) {
		lows, highs = YMM(), YMM()
		low(y, x, lows)
		high(y, x, highs)
		return lows, highs
	}
	if lanes == pairs {
		lows, highs := interleave(VUNPCKLPS, VUNPCKHPS, rows[0], rows[1])
		moreLows, moreHighs := interleave(VUNPCKLPS, VUNPCKHPS, rows[2], rows[3])
		rows = []reg.VecVirtual{lows, moreLows, highs, moreHighs}
	}
	for i := 0; i < len(rows); i += 2 {
		rows[i], rows[i+1] = interleave(VUNPCKLPD, VUNPCKHPD, rows[i], rows[i+1])
	}
	return rows
}
