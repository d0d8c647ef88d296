package simd

import "unsafe"

// Where lists the positions of the flags that have the wanted value in dst, which has the length that [RoomForWhere]
// gives.
func Where(dst []uint32, flags []bool, wanted bool) []uint32 {
	return WhereEqual(dst, Of(flags), bit(wanted))
}

// WhereEqual is [Where] for lanes of any width.
func WhereEqual(dst []uint32, lanes Array, wanted uint64) []uint32 {
	// The mask, a bit to a lane, is kept past the last position that can be written.
	words := Words(lanes.Len())
	if words == 0 {
		return dst[:0]
	}
	mask := unsafe.Slice((*uint64)(unsafe.Pointer(&dst[lanes.Len()+Group:][:2*words][0])), words)
	SetAll(mask, lanes.Len())
	KeepRange(mask, lanes, wanted, 0)
	return Positions(dst, mask, 0)
}

// SetAll sets the bits of the first n lanes of a mask, and clears the rest of their last word.
func SetAll(mask []uint64, n int) {
	whole := mask[:n/Group]
	if len(whole) > 0 {
		whole[0] = ^uint64(0)
	}
	// Doubling by copies fills a long mask with vector instructions.
	for filled := 1; filled < len(whole); filled *= 2 {
		copy(whole[filled:], whole[:filled])
	}
	if rest := n % Group; rest > 0 {
		mask[len(whole)] = 1<<rest - 1
	}
}

// RoomForWhere returns the length of dst that [Where] needs for n flags.
func RoomForWhere(n int) int { return n + Group + 2*Words(n) }

// MergeFlags computes, eight flags at a time:
//
//	dst[i] = (keep && dst[i]) || (flags[i] != flip && !unless[i])
//
// A flag may be arbitrary where unless is set.
func MergeFlags(dst []bool, keep bool, flags []bool, flip bool, unless []bool) {
	words := len(dst) / 8
	wordsOf := func(s []bool) []uint64 { return As[uint64](Over(Of(s).Bytes()[:8*words], 8)) }
	mergeFlags(wordsOf(dst), wordsOf(flags), wordsOf(unless), -bit(keep), -bit(flip), lowBits)
	tailOf := func(s []bool) []byte { return Of(s).Bytes()[8*words:] }
	mergeFlags(tailOf(dst), tailOf(flags), tailOf(unless), byte(-bit(keep)), byte(-bit(flip)), 1)
}

// mergeFlags takes keep and flip as masks of all ones or all zeros. ones has the low bit of each byte.
func mergeFlags[T byte | uint64](dst, flags, unless []T, keep, flip, ones T) {
	flags, unless = flags[:len(dst)], unless[:len(dst)]
	for i := range dst {
		dst[i] = (dst[i]&keep | (flags[i]^flip)&^unless[i]) & ones
	}
}
