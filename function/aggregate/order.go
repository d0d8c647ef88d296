package aggregate

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"chevron/types"
	"chevron/vector"
)

func (k OrderKey) comparer(v *vector.Vector) func(i, j uint32) int {
	return vector.Comparer(v, v, k.Descending, k.NullsFirst)
}

// sortRanges returns, in *buffer, the rows of adjoining ranges with those of each range in the order of keys. Ties keep their order.
func sortRanges(buffer *[]uint32, ranges []vector.Range, keys []*vector.Vector, order []OrderKey) []uint32 {
	rows := (*buffer)[:0]
	for _, r := range ranges {
		for i := range r.Length {
			rows = append(rows, r.Offset+i)
		}
	}
	if *buffer = rows; len(order) == 0 {
		return rows
	}
	comparers := make([]func(i, j uint32) int, len(order))
	for i, key := range order {
		comparers[i] = key.comparer(keys[i])
	}
	compare := func(i, j uint32) int {
		for _, byKey := range comparers {
			if order := byKey(i, j); order != 0 {
				return order
			}
		}
		return cmp.Compare(i, j)
	}
	for _, r := range ranges {
		if part := rows[r.Offset:][:r.Length]; len(part) < minRowsForRadix {
			slices.SortFunc(part, compare)
		} else {
			sortByPrefix(part, keys[0], order[0], compare)
		}
	}
	return rows
}

const minRowsForRadix = 1 << 10

// sortByPrefix sorts adjoining rows by the 32 most telling bits of their first key, and only those that tie by compare.
func sortByPrefix(rows []uint32, key *vector.Vector, order OrderKey, compare func(i, j uint32) int) {
	const digitBits = 11
	words, spare := prefixes(rows, key, order), make([]int64, len(rows))
	for shift := 32; shift < 64; shift += digitBits {
		digit := func(word int64) uint64 { return uint64(word) >> shift % (1 << digitBits) }
		var starts [1<<digitBits + 1]uint32
		for _, word := range words {
			starts[digit(word)+1]++
		}
		for i := range 1 << digitBits {
			starts[i+1] += starts[i]
		}
		for _, word := range words {
			spare[starts[digit(word)]] = word
			starts[digit(word)]++
		}
		words, spare = spare, words
	}
	start := 0
	for i, word := range words {
		if rows[i] = uint32(word); i+1 == len(words) || words[i+1]>>32 != word>>32 {
			slices.SortFunc(rows[start:i+1], compare)
			start = i + 1
		}
	}
}

// prefixes returns each row under 32 bits that never fall as the rows go on in the order.
func prefixes(rows []uint32, key *vector.Vector, order OrderKey) []int64 {
	words, first := make([]int64, len(rows)), rows[0]
	switch values, ok := key.Int64s(); {
	case ok:
		copy(words, values[first:])
	case key.Type().Layout() == types.Float:
		for i, x := range vector.Values[float64](key)[first:][:len(rows)] {
			words[i] = types.FloatKey(x)
		}
	case key.Type().Layout() == types.Bytes:
		for i, text := range vector.Values[string](key)[first:][:len(rows)] {
			var head [8]byte
			copy(head[:], text)
			words[i] = int64(binary.BigEndian.Uint64(head[:]) >> 1)
		}
	}
	nulls := key.Nulls()
	if nulls != nil {
		nulls = nulls[first:]
	}
	bounds := vector.BoundsOf(words, nulls)
	shift := max(bits.Len64(bounds.Width())-32, 0)
	for i, word := range words {
		prefix := uint32(uint64(word-bounds.Min)>>shift) ^ -uint32(vector.Bit(order.Descending))
		if nulls != nil && nulls[i] {
			prefix = -uint32(vector.Bit(!order.NullsFirst))
		}
		words[i] = int64(prefix)<<32 | int64(rows[i])
	}
	return words
}
