package simd

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

type number interface {
	uint8 | uint16 | uint32 | int32 | int64 | uint64
}

type lane interface{ number | [2]uint64 }

// portable has the kernels written in Go. Their tables are indexed by the logarithm of the bytes in a lane.
var portable = func() (k kernels) {
	addNumber[uint8](&k, 0)
	addNumber[uint16](&k, 1)
	addNumber[uint32](&k, 2)
	addNumber[uint64](&k, 3)
	addLane[[2]uint64](&k, 4)
	k.minMax[3] = minMaxGo[int64]
	k.minMax[signed32] = minMaxGo[int32]
	k.unionOfSums = unionOfSumsGo
	k.positions = positionsGo
	k.unpack = unpackGo
	k.unpackWide = unpackWideGo
	k.bigEndian = bigEndianGo
	k.placeKeys, k.findKeys, k.addKeys = placeKeysGo, findKeysGo, addKeysGo
	k.sumHalves = sumHalvesGo
	k.widen, k.narrow = convertFloatsGo[float64, float32], convertFloatsGo[float32, float64]
	addArithmetic(&k)
	k.prefetch = func(*byte, int, *uint32, int) {}
	k.prefetchTexts = func(*string, int) {}
	return k
}()

func addNumber[T number](k *kernels, shift int) {
	addLane[T](k, shift)
	k.keepRange[shift] = keepRangeGo[T]
	k.keepMembers[shift] = keepMembersGo[T]
	k.minMax[shift] = minMaxGo[T]
	k.convert[shift][0] = convertGo[T, uint8]
	k.convert[shift][1] = convertGo[T, uint16]
	k.convert[shift][2] = convertGo[T, uint32]
	k.convert[shift][3] = convertGo[T, uint64]
}

func addLane[T lane](k *kernels, shift int) {
	k.compress[shift] = compressGo[T]
	k.gather[shift] = gatherGo[T, uint32]
	k.lookUp[shift] = lookUpGo[T]
	k.spread[shift] = spreadGo[T]
}

// element returns the address of lane i without a bounds check.
func element[T lane](start *byte, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(start), i*int(unsafe.Sizeof(*new(T)))))
}

func lanesAt[T lane](start *byte, n int) []T { return unsafe.Slice(element[T](start, 0), n) }

func bit(flag bool) uint64 {
	if flag {
		return 1
	}
	return 0
}

// lowBits has the lowest bit of each byte.
const lowBits = 0x0101010101010101

// wordAt returns the eight bytes from start+i on, the first lowest, without a bounds check.
func wordAt(start *byte, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(start), i))[:])
}

// fourAt returns lanes i to i+3 without a bounds check. Go unrolls no loop, and in the short ones the counting would
// cost as much as the work, so they take four lanes in a round.
func fourAt[T lane | float64](lanes []T, i int) *[4]T {
	return (*[4]T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(lanes)), i*int(unsafe.Sizeof(lanes[0]))))
}

func gatherGo[T lane, I uint8 | uint32](dst, src *byte, n int, indexes *I) {
	out, in := lanesAt[T](dst, n), unsafe.Slice(indexes, n)
	for i := 0; i < n&^3; i += 4 {
		// Four loads before any store let their cache misses overlap.
		x, y := fourAt(in, i), fourAt(out, i)
		a, b := *element[T](src, int(x[0])), *element[T](src, int(x[1]))
		c, d := *element[T](src, int(x[2])), *element[T](src, int(x[3]))
		y[0], y[1], y[2], y[3] = a, b, c, d
	}
	for i := n &^ 3; i < n; i++ {
		out[i] = *element[T](src, int(in[i]))
	}
}

func lookUpGo[T lane](dst, table *byte, n int, indexes *byte, _ int) {
	gatherGo[T](dst, table, n, indexes)
}

// unpackGo sets out[i] to the width bits of in from bit i*width on. It spreads eight values over a word in three
// steps, each of which moves the upper half of every field:
//
//	........hgfedcba  =>  ....hgfe....dcba  =>  ..hg..fe..dc..ba  =>  .h.g.f.e.d.c.b.a
func unpackGo(dst, src *byte, n, width int) {
	out, in := unsafe.Slice(dst, n), unsafe.Slice(src, n/8*width+8)
	// The masks of the low four values of a word, the low two of each half, and the low one of each quarter.
	four := uint64(1)<<(4*width) - 1
	two := (uint64(1)<<(2*width) - 1) * (1<<32 + 1)
	one := (uint64(1)<<width - 1) * 0x0001_0001_0001_0001
	for {
		x := binary.LittleEndian.Uint64(in)
		x = x&four | x>>(4*width&63)&four<<32
		x = x&two | x>>(2*width&63)&two<<16
		x = x&one | x>>(width&63)&one<<8
		if len(out) <= 8 {
			copy(out, binary.LittleEndian.AppendUint64(make([]byte, 0, 8), x))
			return
		}
		binary.LittleEndian.PutUint64(out, x)
		out, in = out[8:], in[width:]
	}
}

func unpackWideGo(dst []uint32, src []byte, width int) {
	mask, in := uint64(1)<<width-1, &src[0]
	// Four values of up to 16 bits lie within a word, and the next four start 0 or 4 bits into a byte.
	i := 0
	for ; width <= 16 && i+8 <= len(dst); i += 8 {
		a, b := wordAt(in, i/8*width), wordAt(in, i/8*width+width/2)>>(4*width&7)
		low, high := fourAt(dst, i), fourAt(dst, i+4)
		low[0], high[0] = uint32(a&mask), uint32(b&mask)
		a, b = a>>(width&63), b>>(width&63)
		low[1], high[1] = uint32(a&mask), uint32(b&mask)
		a, b = a>>(width&63), b>>(width&63)
		low[2], high[2] = uint32(a&mask), uint32(b&mask)
		a, b = a>>(width&63), b>>(width&63)
		low[3], high[3] = uint32(a&mask), uint32(b&mask)
	}
	for position := uint(i * width); i < len(dst); i++ {
		dst[i] = uint32(wordAt(in, int(position/8)) >> (position % 8) & mask)
		position += uint(width)
	}
}

func bigEndianGo(dst *int64, src *byte, n, size int) {
	out := unsafe.Slice(dst, n)
	// A value is the top size bytes of a word. The shift drops the others and extends the sign.
	shift := (64 - 8*size) & 63
	inWords := max(n-7/size, 0) // the values from which a whole word can be read
	for i := range out[:inWords] {
		out[i] = int64(bits.ReverseBytes64(wordAt(src, i*size))) >> shift
	}
	for i := inWords; i < n; i++ {
		var word [8]byte
		copy(word[:], unsafe.Slice(element[uint8](src, i*size), size))
		out[i] = int64(binary.BigEndian.Uint64(word[:])) >> shift
	}
}

func convertGo[D, S number](dst, src *byte, n int, add int64) {
	out, in := lanesAt[D](dst, n), lanesAt[S](src, n)
	for i := 0; i < n&^3; i += 4 {
		x, y := fourAt(in, i), fourAt(out, i)
		y[0], y[1], y[2], y[3] = D(x[0])+D(add), D(x[1])+D(add), D(x[2])+D(add), D(x[3])+D(add)
	}
	for i := n &^ 3; i < n; i++ {
		out[i] = D(in[i]) + D(add)
	}
}

func minMaxGo[T number](values *byte, n int) (lo, hi int64) {
	lanes := lanesAt[T](values, n)
	lo, hi = int64(lanes[0]), int64(lanes[0])
	for i := 0; i < n&^3; i += 4 {
		x := fourAt(lanes, i)
		a, b, c, d := int64(x[0]), int64(x[1]), int64(x[2]), int64(x[3])
		lo, hi = min(lo, min(min(a, b), min(c, d))), max(hi, max(max(a, b), max(c, d)))
	}
	for _, x := range lanes[n&^3:] {
		lo, hi = min(lo, int64(x)), max(hi, int64(x))
	}
	return lo, hi
}

// unionOfSumsGo ORs together x and x+addend for all words x, which are whole groups.
func unionOfSumsGo(words *byte, n int, addend uint64) (union uint64) {
	for at := 0; at < 8*n; at += 32 {
		a, b, c, d := wordAt(words, at), wordAt(words, at+8), wordAt(words, at+16), wordAt(words, at+24)
		union |= (a | (a + addend)) | (b | (b + addend)) | (c | (c + addend)) | (d | (d + addend))
	}
	return union
}

func spreadGo[T lane](values *byte, count int, gaps []bool) {
	lanes, next := lanesAt[T](values, len(gaps)), count-1
	for i := len(gaps) - 1; i > next; i-- {
		lanes[i] = lanes[max(next, 0)]
		next -= int(bit(!gaps[i]))
	}
}
