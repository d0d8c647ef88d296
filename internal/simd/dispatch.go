package simd

// split runs the active kernels over the whole groups of n lanes, and the portable ones over the rest.
func split(n int, run func(k *kernels, at, n int)) {
	whole := n &^ (Group - 1) // n - n%Group
	if whole > 0 {
		run(&active, 0, whole)
	}
	if whole < n {
		run(&portable, whole, n-whole)
	}
}

// signed32 is the place of the kernel for int32 in a table that is otherwise indexed by the logarithm of the width.
const signed32 = 4

// kernels is the loops for one instruction set. n, a number of lanes, is never zero. An array of kernels is indexed by
// the logarithm of the bytes in a lane, unless it is one of operators or methods.
type kernels struct {
	keepRange   [4]func(mask *uint64, values *byte, n int, lo, span uint64)
	keepMembers [4]func(mask *uint64, values *byte, n int, set []uint64, lo, span, first uint64)
	positions   func(dst *uint32, mask *uint64, n int, first uint32) int
	compress    [5]func(dst, src *byte, n int, mask *uint64) int
	gather      [5]func(dst, src *byte, n int, indexes *uint32)
	lookUp      [5]func(dst, table *byte, n int, indexes *byte, tableBytes int)
	unpack      func(dst, src *byte, n, width int)
	unpackWide  func(dst []uint32, src []byte, width int)
	bigEndian   func(dst *int64, src *byte, n, size int)
	convert     [4][4]func(dst, src *byte, n int, add int64)
	minMax      [5]func(values *byte, n int) (lo, hi int64)
	unionOfSums func(words *byte, n int, addend uint64) uint64
	spread      [5]func(values *byte, count int, gaps []bool)

	// spreadTail has no portable version. It does what spread does for the lanes from start to end, a multiple of
	// eight that follow some value, and returns how many values are left for the lanes before them.
	spreadTail [5]func(values *byte, count int, gaps *bool, start, end int) int

	// keepShortMembers has no portable version; see [kernels.keepInShortSet].
	keepShortMembers func(mask *uint64, values *byte, n int, set []uint64, lo, span, first uint64)

	// These have no portable versions; see [DecodeSnappy].
	parseSnappy func(tags *uint16, src *byte, n int) (count, near, consumed, produced int)
	copySnappy  [2]func(dst *byte, at int, src *byte, tags *uint16, count int) bool

	combine    [operators]func(dst, x, y *byte, n, xStep, yStep int)
	compare    [2]func(flags *bool, x, y *int64, n int, flip uint64)
	pack       func(dst *uint64, values *int64, n int, zero int64, shift, keep uint64)
	join       func(dst *byte, texts *string, n int, skip *bool, skipStep int)
	equalTexts func(flags *bool, x, y *string, n int, opposite bool)
	screen     func(flags *bool, texts *string, n int, probes uint64, middle, last int, fold uint64)

	placeKeys func(places *uint32, words, tails *uint64, n int, factors *[3]uint32, shift uint64)
	findKeys  func(table *byte, size int, words, tails *uint64, places *uint32, n int, numbers, missed *uint32) int
	addKeys   func(
		table *byte, size int, words, tails *uint64, places, rows *uint32, n int, numbers, newRows *uint32, next uint64,
	) int

	sumHalves func(values *int64, n int) (wrapped, highs uint64)

	widen  func(dst *float64, src *float32, n int)
	narrow func(dst *float32, src *float64, n int)
	// sumTerms is for float32s and for float64s, and has no portable version. It adds to some [Sums] the terms of
	// the first size bytes, a multiple of 16, of two [Vectors].
	sumTerms [terms][2]func(sums, a, b *byte, size int)

	// checkUTF8 has no portable version; see [IsUTF8].
	checkUTF8 func(text *byte, n int) uint32

	// sumFourGroups has no portable version. maskedGroups is the most groups for which it beats adding to each row's
	// total.
	sumFourGroups func(groups *uint32, values *int64, n, valueStep int, first uint64) [4]int64
	maskedGroups  int

	// Go has no way to prefetch, so the portable versions of these do nothing.
	prefetch      func(start *byte, width int, indexes *uint32, n int)
	prefetchTexts func(texts *string, n int)
}

// instructionSet is the kernels for one kind of processor. Where it has none of its own, it has those of a lesser kind.
type instructionSet struct {
	name string
	kernels
}

// available has the instruction sets that this processor runs, the best last.
var (
	available = appendVectorSets([]instructionSet{{"portable", portable}})
	active    = available[len(available)-1].kernels
)
