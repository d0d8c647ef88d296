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
	SetAll(mask, len(flags))
	KeepRange(mask, Of(flags), bit(wanted), 0)
	return Positions(dst, mask, 0)
}

// SetAll makes mask that of n lanes that are all set.
func SetAll(mask []uint64, n int) {
	for i := range Words(n) {
		mask[i] = ^uint64(0) >> max(0, (i+1)*Group-n)
	}
}

// RoomForWhere returns the length of dst that [Where] needs for n flags.
func RoomForWhere(n int) int { return n + Group + 2*Words(n) }
