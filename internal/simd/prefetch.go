package simd

import "unsafe"

// CachedBytes is the size up to which an array is taken to be in the processor's cache.
const CachedBytes = 512 << 10

// Prefetch starts loading the elements at the given indexes of an array that is too large for
// the cache. The misses then overlap, which they do not in a loop that branches on or stores to them.
// The indexes need not be valid.
func Prefetch[T any](elements []T, indexes []uint32) {
	if width := int(unsafe.Sizeof(*new(T))); len(elements)*width > CachedBytes && len(indexes) > 0 {
		active.prefetch((*byte)(unsafe.Pointer(&elements[0])), width, &indexes[0], len(indexes))
	}
}

// PrefetchTexts starts loading both ends of each string.
func PrefetchTexts(texts []string) {
	if len(texts) > 0 {
		active.prefetchTexts(&texts[0], len(texts))
	}
}
