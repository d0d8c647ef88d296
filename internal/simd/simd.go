// Package simd holds the loops that are worth writing in vector instructions.
//
// Each has a portable kernel in Go and, on amd64, AVX2 and AVX-512 twins, of which
// the best that the processor runs is picked at start-up. A vector kernel takes whole
// groups of [Group] lanes and checks nothing. The exported function checks the
// lengths, and leaves the lanes after the last group to the portable kernel.
//
// A mask has a bit for each lane, 64 to a word, lowest first. Its bits past the last lane are zero.
package simd

import (
	"math"
	"math/bits"
	"unsafe"

	"chevron/internal/check"
)

// Group is the number of lanes that one word of a mask covers.
const Group = 64

// Words returns the length of a mask for n lanes.
func Words(n int) int { return (n + Group - 1) / Group }

// Count returns the number of bits set in a mask.
func Count(mask []uint64) int {
	n := 0
	for _, word := range mask {
		n += bits.OnesCount64(word)
	}
	return n
}

// Window returns the 64 bits of set from a position on. Positions wrap around, and those outside set are zero.
func Window(set []uint64, position uint64) uint64 {
	word := func(position uint64) uint64 {
		if position/64 < uint64(len(set)) {
			return set[position/64]
		}
		return 0
	}
	return word(position)>>(position%64) | word(position+64)<<(64-position%64)
}

// KeepRange clears the bit of each value that is not one of lo, lo+1, ... lo+span, in the wrapping arithmetic of its width.
func KeepRange(mask []uint64, values Array, lo, span uint64) {
	mask = mask[:Words(values.Len())]
	split(values.Len(), func(k *kernels, at, n int) {
		k.keepRange[values.shift](&mask[at/Group], values.at(at), n, lo, span)
	})
}

// KeepMembers clears the bit of each value for which set does not have the bit value+offset, which wraps at 64 bits.
func KeepMembers(mask []uint64, values Array, set []uint64, offset uint64) {
	mask = mask[:Words(values.Len())]
	if len(set) == 0 {
		clear(mask)
		return
	}
	split(values.Len(), func(k *kernels, at, n int) {
		k.keepMembers[values.shift](&mask[at/Group], values.at(at), n, set, offset)
	})
}

// Positions lists the set bits of a mask, plus first, in dst, which needs room for a [Group] more than there are.
func Positions(dst []uint32, mask []uint64, first uint32) []uint32 {
	if check.Enabled {
		check.That(len(dst) >= Count(mask)+Group, "no room for the positions of a mask")
	}
	if len(mask) == 0 {
		return dst[:0]
	}
	return dst[:active.positions(&dst[0], &mask[0], len(mask)*Group, first)]
}

// Compress copies the lanes of src whose bits are set to dst, which needs room for
// a [Group] more than there are, and returns them. dst may be src itself.
func Compress(dst, src Array, mask []uint64) Array {
	mask = mask[:Words(src.Len())]
	if check.Enabled {
		check.That(dst.shift == src.shift && dst.Len() >= min(src.Len(), Count(mask)+Group), "no room to compress into")
	}
	count := 0
	split(src.Len(), func(k *kernels, at, n int) {
		count += k.compress[src.shift](dst.at(count), src.at(at), n, &mask[at/Group])
	})
	return dst.Slice(0, count)
}

// Gather sets lane i of dst to lane indexes[i] of src. The caller vouches for the indexes.
func Gather(dst, src Array, indexes []uint32) {
	dst = dst.Slice(0, len(indexes))
	if check.Enabled {
		_, highest := MinMax(Of(indexes))
		check.That(dst.shift == src.shift && highest < int64(src.Len()), "lane %d of %d is gathered", highest, src.Len())
	}
	split(len(indexes), func(k *kernels, at, n int) {
		k.gather[src.shift](dst.at(at), src.start(), n, &indexes[at], src.Len())
	})
}

// Convert sets each lane of dst to that of src plus add, extended or cut to its own width.
func Convert(dst, src Array, add int64) {
	dst = dst.Slice(0, src.Len())
	split(src.Len(), func(k *kernels, at, n int) {
		k.convert[dst.shift][src.shift](dst.at(at), src.at(at), n, add)
	})
}

// MinMax returns the least and the greatest lane. If there is none, lo is above hi.
func MinMax(values Array) (lo, hi int64) { return minMax(values, int(values.shift)) }

// MinMaxInt32 is [MinMax] for signed lanes of 4 bytes.
func MinMaxInt32(values []int32) (lo, hi int64) { return minMax(Of(values), signed32) }

func minMax(values Array, kernel int) (lo, hi int64) {
	lo, hi = math.MaxInt64, math.MinInt64
	split(values.Len(), func(k *kernels, at, n int) {
		least, greatest := k.minMax[kernel](values.at(at), n)
		lo, hi = min(lo, least), max(hi, greatest)
	})
	return lo, hi
}

// Spread undoes a compression in place: it moves the first count lanes to the
// places that are not gaps. A gap gets the lane before or after it, or zero if count is.
func Spread(values Array, count int, gaps []bool) {
	if count == 0 {
		clear(values.bytes)
		return
	}
	active.spread[values.shift](values.start(), count, gaps[:values.Len()])
}

// split runs the active kernels over the whole groups of n lanes, and the portable ones over the rest.
func split(n int, run func(k *kernels, at, n int)) {
	whole := n &^ (Group - 1)
	if whole > 0 {
		run(&active, 0, whole)
	}
	if whole < n {
		run(&portable, whole, n-whole)
	}
}

// signed32 is the place of the kernel for int32 in a table that is otherwise indexed by the logarithm of the width.
const signed32 = 4

// kernels is the loops for one instruction set. n, a number of lanes, is never zero.
type kernels struct {
	keepRange   [4]func(mask *uint64, values unsafe.Pointer, n int, lo, span uint64)
	keepMembers [4]func(mask *uint64, values unsafe.Pointer, n int, set []uint64, offset uint64)
	positions   func(dst *uint32, mask *uint64, n int, first uint32) int
	compress    [5]func(dst, src unsafe.Pointer, n int, mask *uint64) int
	gather      [5]func(dst, src unsafe.Pointer, n int, indexes *uint32, size int)
	convert     [4][4]func(dst, src unsafe.Pointer, n int, add int64)
	minMax      [5]func(values unsafe.Pointer, n int) (lo, hi int64)
	spread      [5]func(values unsafe.Pointer, count int, gaps []bool)
}

var active = portable
