package column

import (
	"encoding/binary"
	"math"

	"chevron/internal/simd"
	"chevron/parquetstore/schema"
	"chevron/vector"
)

const (
	// Four slots for each entry make nearly every look-up end at its first.
	numberingBits = 12
	// nullNumber stands for NULL among the numbers of entries.
	nullNumber = maxSharedEntries
)

// numbering makes the dictionary that a text file lacks, for a column of strings or floats with few distinct values.
// It gives up where a dictionary could no longer be shared among stripes.
type numbering struct {
	// slots is a hash table with linear probing, which has one more than the number of an entry, or zero.
	slots [1 << numberingBits]uint16
	keys  []numberingKey
	// text and starts have the entries of strings, as [schema.Values] does.
	text   []byte
	starts []uint32
}

// numberingKey is the bits of a float, or the length and both ends of a string. Up to 16 bytes, that is all of it.
type numberingKey struct {
	front, back uint64
	length      int
}

func keyOfString(s string) numberingKey {
	switch b, n := vector.AsBytes(s), len(s); {
	case n >= 8:
		return numberingKey{binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:]), n}
	case n >= 4:
		return numberingKey{uint64(binary.LittleEndian.Uint32(b)), uint64(binary.LittleEndian.Uint32(b[n-4:])), n}
	case n > 0:
		return numberingKey{uint64(b[0]) | uint64(b[n/2])<<8, uint64(b[n-1]), n}
	}
	return numberingKey{}
}

func (k numberingKey) slot() uint64 {
	const odd, otherOdd = 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93 // both with well mixed bits
	return ((k.front^k.front>>32)*odd + k.back*otherOdd) >> (64 - numberingBits)
}

// maxProbes gives up on strings that differ only in their middles, which all have one key.
const maxProbes = 16

func (n *numbering) entry(number int) string {
	return vector.AsString(n.text[n.starts[number]+schema.PrefixSize : n.starts[number+1]])
}

// find returns the number of a value, which it adds if need be, or -1 if there are too many. s is "" for a float.
func (n *numbering) find(key numberingKey, s string) int {
	for slot, probes := key.slot(), 0; probes < maxProbes; slot, probes = slot+1, probes+1 {
		number := int(n.slots[slot%uint64(len(n.slots))]) - 1
		if number >= 0 && n.keys[number] == key && (len(s) <= 16 || n.entry(number) == s) {
			return number
		}
		if number >= 0 {
			continue
		}
		if len(n.keys) == maxSharedEntries || len(n.text)+schema.PrefixSize+len(s) > maxSharedBytes {
			break
		}
		if n.starts == nil {
			n.starts = []uint32{0}
		}
		n.text = append(binary.LittleEndian.AppendUint32(n.text, uint32(len(s))), s...)
		n.keys, n.starts = append(n.keys, key), append(n.starts, uint32(len(n.text)))
		n.slots[slot%uint64(len(n.slots))] = uint16(len(n.keys))
		return len(n.keys) - 1
	}
	return -1
}

// first is [numbering.find] for a key that is all of its value and is in its first slot. It gives -1 for any other.
func (n *numbering) first(key numberingKey) int {
	number := int(n.slots[key.slot()]) - 1
	if uint(number) < uint(len(n.keys)) && n.keys[number] == key {
		return number
	}
	return -1
}

// numberStrings sets a number for each value, and reports whether there were few enough. nulls may be nil.
func (n *numbering) numberStrings(numbers []uint32, values []string, nulls []bool) bool {
	for i, s := range values[:len(numbers)] {
		if nulls != nil && nulls[i] {
			numbers[i] = nullNumber
			continue
		}
		key := keyOfString(s)
		number := n.first(key)
		if number < 0 || len(s) > 16 {
			number = n.find(key, s)
		}
		if number < 0 {
			return false
		}
		numbers[i] = uint32(number)
	}
	return true
}

// numberFloats is [numbering.numberStrings] for floats.
func (n *numbering) numberFloats(numbers []uint32, values []float64, nulls []bool) bool {
	for i, x := range values[:len(numbers)] {
		if nulls != nil && nulls[i] {
			numbers[i] = nullNumber
			continue
		}
		key := numberingKey{front: math.Float64bits(x)}
		number := n.first(key)
		if number < 0 {
			number = n.find(key, "")
		}
		if number < 0 {
			return false
		}
		numbers[i] = uint32(number)
	}
	return true
}

// dictionary returns the entries, both as strings and as floats.
func (n *numbering) dictionary() *dictionary {
	floats := make([]float64, len(n.keys))
	for i, key := range n.keys {
		floats[i] = math.Float64frombits(key.front)
	}
	return &dictionary{Values: schema.Values{Lanes: simd.Of(floats), Text: n.text, Starts: n.starts}}
}
