package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// prefetchAll needs no vectors, so the AVX2 kernels serve both instruction sets.
func prefetchAll(t *target) {
	if t.is512() {
		return
	}
	each := func(cursor string, step uint8, address func(item Mem) Mem) {
		items, n := argument(cursor), argument("n")
		Label("item")
		PREFETCHT0(address(at(items, 0)))
		ADDQ(U8(step), items)
		DECQ(n)
		JNZ(LabelRef("item"))
	}
	t.kernel("prefetch", "func(start *byte, width int, indexes *uint32, n int)", func() {
		start, width, offset := argument("start"), argument("width"), GP64()
		each("indexes", 4, func(index Mem) Mem {
			MOVL(index, offset.As32())
			IMULQ(width, offset)
			return Mem{Base: start, Index: offset, Scale: 1}
		})
	})
	t.kernel("prefetchTexts", "func(texts *string, n int)", func() {
		first, length := GP64(), GP64()
		each("texts", 16, func(text Mem) Mem {
			MOVQ(text, first)
			MOVQ(text.Offset(8), length)
			PREFETCHT0(at(first, 0))
			return Mem{Base: first, Index: length, Scale: 1, Disp: -1}
		})
	})
}
