package simd

import (
	"math/bits"
	"unsafe"
)

type number interface {
	uint8 | uint16 | uint32 | int32 | int64 | uint64
}

type lane interface{ number | [2]uint64 }

var portable = func() (k kernels) {
	addNumber[uint8](&k, 0)
	addNumber[uint16](&k, 1)
	addNumber[uint32](&k, 2)
	addNumber[uint64](&k, 3)
	addLane[[2]uint64](&k, 4)
	k.minMax[3], k.minMax[signed32] = minMaxGo[int64], minMaxGo[int32]
	k.positions = positionsGo
	return k
}()

func addNumber[T number](k *kernels, shift int) {
	addLane[T](k, shift)
	k.keepRange[shift], k.keepMembers[shift], k.minMax[shift] = keepRangeGo[T], keepMembersGo[T], minMaxGo[T]
	k.convert[shift][0], k.convert[shift][1] = convertGo[T, uint8], convertGo[T, uint16]
	k.convert[shift][2], k.convert[shift][3] = convertGo[T, uint32], convertGo[T, uint64]
}

func addLane[T lane](k *kernels, shift int) {
	k.compress[shift], k.gather[shift], k.spread[shift] = compressGo[T], gatherGo[T], spreadGo[T]
}

// element returns the address of lane i without a bounds check.
func element[T lane](start unsafe.Pointer, i int) *T {
	return (*T)(unsafe.Add(start, i*int(unsafe.Sizeof(*new(T)))))
}

func bit(flag bool) uint64 {
	if flag {
		return 1
	}
	return 0
}

func keepRangeGo[T number](mask *uint64, values unsafe.Pointer, n int, lo, span uint64) {
	words, lanes := unsafe.Slice(mask, Words(n)), unsafe.Slice((*T)(values), n)
	for w := range words {
		if words[w] == 0 {
			continue
		}
		group, passed := lanes[w*Group:min(n, (w+1)*Group)], uint64(0)
		for i := len(group) - 1; i >= 0; i-- {
			passed += passed + bit(group[i]-T(lo) <= T(span))
		}
		words[w] &= passed
	}
}

func keepMembersGo[T number](mask *uint64, values unsafe.Pointer, n int, set []uint64, offset uint64) {
	words, lanes := unsafe.Slice(mask, Words(n)), unsafe.Slice((*T)(values), n)
	for w := range words {
		if words[w] == 0 {
			continue
		}
		group, passed := lanes[w*Group:min(n, (w+1)*Group)], uint64(0)
		for i := len(group) - 1; i >= 0; i-- {
			position := uint64(group[i]) + offset
			inside := bit(position/64 < uint64(len(set)))
			passed += passed + set[position/64&-inside]>>(position%64)&inside
		}
		words[w] &= passed
	}
}

func positionsGo(dst *uint32, mask *uint64, n int, first uint32) int {
	count := 0
	for _, word := range unsafe.Slice(mask, Words(n)) {
		for ; word != 0; word &= word - 1 {
			*element[uint32](unsafe.Pointer(dst), count) = first + uint32(bits.TrailingZeros64(word))
			count++
		}
		first += Group
	}
	return count
}

func compressGo[T lane](dst, src unsafe.Pointer, n int, mask *uint64) int {
	count := 0
	for w, word := range unsafe.Slice(mask, Words(n)) {
		group := unsafe.Pointer(element[T](src, w*Group))
		if ^word == 0 {
			count += copy(unsafe.Slice(element[T](dst, count), Group), unsafe.Slice((*T)(group), Group))
			continue
		}
		for ; word != 0; word &= word - 1 {
			*element[T](dst, count) = *element[T](group, bits.TrailingZeros64(word))
			count++
		}
	}
	return count
}

func gatherGo[T lane](dst, src unsafe.Pointer, n int, indexes *uint32, _ int) {
	out := unsafe.Slice((*T)(dst), n)
	for i, index := range unsafe.Slice(indexes, n) {
		out[i] = *element[T](src, int(index))
	}
}

func convertGo[D, S number](dst, src unsafe.Pointer, n int, add int64) {
	out := unsafe.Slice((*D)(dst), n)
	for i, x := range unsafe.Slice((*S)(src), n) {
		out[i] = D(x) + D(add)
	}
}

func minMaxGo[T number](values unsafe.Pointer, n int) (lo, hi int64) {
	lo = int64(*(*T)(values))
	hi = lo
	for _, x := range unsafe.Slice((*T)(values), n) {
		lo, hi = min(lo, int64(x)), max(hi, int64(x))
	}
	return lo, hi
}

func spreadGo[T lane](values unsafe.Pointer, count int, gaps []bool) {
	lanes, next := unsafe.Slice((*T)(values), len(gaps)), count-1
	for i := len(gaps) - 1; i > next; i-- {
		lanes[i] = lanes[max(next, 0)]
		next -= int(bit(!gaps[i]))
	}
}
