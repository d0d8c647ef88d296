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

// lastCacheBytes is about a core's share of the processor's last cache.
const lastCacheBytes = 8 << 20

// PrefetchFromMemory is [Prefetch] for a loop without branches. Its misses overlap by themselves,
// as far as the caches' latency goes.
func PrefetchFromMemory[T any](elements []T, indexes []uint32) {
	if len(elements)*int(unsafe.Sizeof(*new(T))) > lastCacheBytes {
		Prefetch(elements, indexes)
	}
}

const lineBytes = 64

// PrefetchRows starts loading all of the given rows, which lie one after another from the start of a cache line.
func PrefetchRows(data []byte, rowBytes int, rows []uint32) {
	if len(rows) == 0 {
		return
	}
	for offset := 0; offset < rowBytes; offset += lineBytes {
		active.prefetch(&data[offset], rowBytes, &rows[0], len(rows))
	}
	if straddlesLines := lineBytes%rowBytes != 0 && rowBytes%lineBytes != 0; straddlesLines {
		active.prefetch(&data[rowBytes-1], rowBytes, &rows[0], len(rows))
	}
}

// PrefetchBytes starts loading up to 4 KiB of some bytes.
func PrefetchBytes(bytes []byte) {
	if lines := min((len(bytes)+lineBytes-1)/lineBytes, len(lineNumbers)); lines > 0 {
		active.prefetch(&bytes[0], lineBytes, &lineNumbers[0], lines)
	}
}

var lineNumbers = func() (numbers [64]uint32) {
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	return numbers
}()

// PrefetchTexts starts loading both ends of each string.
func PrefetchTexts(texts []string) {
	if len(texts) > 0 {
		active.prefetchTexts(&texts[0], len(texts))
	}
}
