package simd

import "unsafe"

// Where lists the flags that have the wanted value in dst, which has the length that [RoomForWhere] gives.
func Where(dst []uint32, flags []bool, wanted bool) []uint32 {
	// The mask, a bit to a flag, is kept past the last position that can be written.
	words := Words(len(flags))
	if words == 0 {
		return dst[:0]
	}
	mask := unsafe.Slice((*uint64)(unsafe.Pointer(&dst[len(flags)+Group:][:2*words][0])), words)
	for i := range mask {
		mask[i] = ^uint64(0)
	}
	mask[words-1] >>= -len(flags) & (Group - 1)
	KeepRange(mask, Of(flags), bit(wanted), 0)
	return Positions(dst, mask, 0)
}

// RoomForWhere returns the length of dst that [Where] needs for n flags.
func RoomForWhere(n int) int { return n + Group + 2*Words(n) }
