package schema

import (
	"encoding/binary"
	"unsafe"

	"chevron/internal/check"
)

// In the PLAIN encoding each string follows its length, so a walk learns where one starts only once it has loaded the
// length before. That leaves the processor waiting. The faster walks here do not wait, and check what they assume.

// findStarts sets where each string starts. It returns where the last ends, which is past the bytes if they are too
// few, and a number that has every bit of any of the lengths.
func findStarts(starts []uint32, plain []byte) (end int, lengthBits uint32) {
	if end, length := stepEvenly(starts, plain); end > 0 {
		return end, length
	}
	w := stringWalk{plain: plain, starts: starts}
	if len(starts) >= lanes*laneStrings {
		w.stepInLanes()
	}
	w.stepUntil(len(plain))
	if len(w.starts) > 0 {
		return len(plain) + PrefixSize, 0
	}
	return w.end, w.lengthBits
}

// stepEvenly finds strings of one length that fill the bytes, as codes and hashes do. For any others it returns 0.
func stepEvenly(starts []uint32, plain []byte) (end int, length uint32) {
	if len(starts) == 0 {
		return 0, 0
	}
	length = binary.LittleEndian.Uint32(plain)
	step := PrefixSize + int(length)
	if len(starts)*step != len(plain) {
		return 0, 0
	}
	for i := range starts {
		if binary.LittleEndian.Uint32(plain[end:end+PrefixSize]) != length {
			return 0, 0
		}
		starts[i] = uint32(end)
		end += step
	}
	return end, length
}

// stringWalk has found the strings up to end. starts has the places for those that are left.
type stringWalk struct {
	plain      []byte
	starts     []uint32
	end        int
	lengthBits uint32
}

// stepUntil finds, one after another, the strings that start before a position.
func (w *stringWalk) stepUntil(position int) {
	plain, starts, end, lengthBits := w.plain, w.starts, w.end, w.lengthBits
	position = min(position, len(plain)-PrefixSize+1)
	found := 0
	for ; found < len(starts) && end < position; found++ {
		length := binary.LittleEndian.Uint32(plain[end : end+PrefixSize])
		starts[found] = uint32(end)
		lengthBits |= length
		end += PrefixSize + int(length)
	}
	w.starts, w.end, w.lengthBits = starts[found:], end, lengthBits
}

const (
	// lanes is how many walks go side by side: about as many as the cycles that one waits.
	lanes = 4
	// laneStrings is how many strings a lane is meant to have, and maxLaneStrings how many it finds at most.
	laneStrings, maxLaneStrings = 192, 256
	// maxGuessedBytes is how far a guess looks for the start of a string.
	maxGuessedBytes = 512
)

// stepInLanes guesses where some strings further on start, and walks from all those places at once. The strings of a
// lane count only if the true walk arrives just where the lane began. It stops near the end, or at a wrong guess.
func (w *stringWalk) stepInLanes() {
	var found [lanes][maxLaneStrings]uint32
	laneBytes := laneStrings * (len(w.plain) / len(w.starts))
	for len(w.starts) > 0 && w.end+lanes*laneBytes+maxGuessedBytes+2*PrefixSize <= len(w.plain) {
		first := [lanes + 1]int{0: w.end, lanes: w.end + lanes*laneBytes}
		for lane := 1; lane < lanes; lane++ {
			first[lane] = guessStart(w.plain, w.end+lane*laneBytes)
		}
		count, ends, lengthBits := stepSideBySide(&found, w.plain, &first)
		for lane := range lanes {
			if w.end != first[lane] || len(w.starts) < count {
				return
			}
			w.starts = w.starts[copy(w.starts, found[lane][:count]):]
			w.end = ends[lane]
			w.lengthBits |= lengthBits
			w.stepUntil(first[lane+1])
		}
	}
}

// guessStart returns the first place from a position on that looks like the length of a short string and its first
// letter: a byte that is not zero, three that are, and one that is not.
func guessStart(plain []byte, position int) int {
	for at := position; at < position+maxGuessedBytes; at++ {
		if length := binary.LittleEndian.Uint32(plain[at:]); length-1 < 255 && plain[at+PrefixSize] != 0 {
			return at
		}
	}
	return position
}

// stepSideBySide finds the same count of strings in each lane, until one of them reaches the next.
func stepSideBySide(
	found *[lanes][maxLaneStrings]uint32, plain []byte, first *[lanes + 1]int,
) (count int, ends [lanes]int, lengthBits uint32) {
	a, b, c, d := first[0], first[1], first[2], first[3]
	for ; count < maxLaneStrings && a < first[1] && b < first[2] && c < first[3] && d < first[4]; count++ {
		found[0][count], found[1][count], found[2][count], found[3][count] = uint32(a), uint32(b), uint32(c), uint32(d)
		lengthA, lengthB := lengthAt(plain, a), lengthAt(plain, b)
		lengthC, lengthD := lengthAt(plain, c), lengthAt(plain, d)
		lengthBits |= lengthA | lengthB | lengthC | lengthD
		a += PrefixSize + int(lengthA)
		b += PrefixSize + int(lengthB)
		c += PrefixSize + int(lengthC)
		d += PrefixSize + int(lengthD)
	}
	return count, [lanes]int{a, b, c, d}, lengthBits
}

// lengthAt does not check its position, which would take as long as all the rest of a step.
func lengthAt(plain []byte, position int) uint32 {
	check.That(position+PrefixSize <= len(plain), "a length lies past the end of its page")
	prefix := (*[PrefixSize]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(plain)), position))
	return binary.LittleEndian.Uint32(prefix[:])
}
