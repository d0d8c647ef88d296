package aggregate

import (
	"encoding/binary"

	"chevron/internal/simd"
	"chevron/vector"
)

// bestText finds the best string of each batch of an aggregation that has a single group.
type bestText struct {
	// seen marks the entries of a frozen base that earlier rows had, and that so can never be better.
	base *vector.Vector
	seen []uint64

	mask   []uint64
	rows   []uint32
	unseen *vector.Vector
}

// find returns the first row with the best key, or false if no row can be better than earlier ones. No key is NULL.
func (b *bestText) find(key *vector.Vector, wanted direction) (row uint32, ok bool) {
	rows := vector.Sequence(key.Len())
	if key.Form() == vector.Dictionary && key.Base().IsFrozen() {
		rows = b.unseenRows(key)
		b.unseen.Gather(key, rows)
		key = b.unseen
	}
	if len(rows) == 0 {
		return 0, false
	}
	return rows[bestString(vector.Values[string](key), wanted)], true
}

func (b *bestText) unseenRows(key *vector.Vector) []uint32 {
	if b.base != key.Base() {
		b.base = key.Base()
		b.unseen = vector.New(key.Type())
		clear(vector.Sized(&b.seen, simd.Words(b.base.Len())))
	}
	codes := key.Codes()
	mask := vector.Sized(&b.mask, simd.Words(len(codes)))
	simd.SetAll(mask, len(codes))
	simd.KeepMembers(mask, simd.Of(codes), b.seen, 0)
	for i := range mask {
		mask[i] = ^mask[i]
	}
	rows, n := simd.Positions(vector.Sized(&b.rows, (len(mask)+1)*simd.Group), mask, 0), 0
	for _, row := range rows {
		if int(row) >= len(codes) {
			break
		}
		// An entry may come twice in one batch.
		word, bit := &b.seen[codes[row]/simd.Group], uint64(1)<<(codes[row]%simd.Group)
		rows[n] = row
		n += vector.Bit(*word&bit == 0)
		*word |= bit
	}
	return rows[:n]
}

// bestString returns the position of the first best of some strings. Their first four bytes rule out most, and their
// first eight most of the rest.
func bestString(texts []string, wanted direction) (best int) {
	// With this, a lesser prefix is a better one.
	flip := -uint64(vector.Bit(wanted == greatest))
	bestPrefix := prefixOf(texts[0]) ^ flip
	for i, s := range texts {
		if len(s) >= 4 && binary.BigEndian.Uint32(vector.AsBytes(s))^uint32(flip) > uint32(bestPrefix>>32) {
			continue
		}
		prefix := prefixOf(s) ^ flip
		if prefix <= bestPrefix && (wanted == least && s < texts[best] || wanted == greatest && s > texts[best]) {
			best, bestPrefix = i, prefix
		}
	}
	return best
}

// prefixOf returns a number that never falls as strings rise: their first eight bytes, padded with zeros.
func prefixOf(s string) uint64 {
	// They are read as parts that may overlap, which is several times as fast as copying, and seldom branches.
	switch text, n := vector.AsBytes(s), min(len(s), 8); {
	case n >= 4:
		return uint64(binary.BigEndian.Uint32(text))<<32 | uint64(binary.BigEndian.Uint32(text[n-4:]))<<((64-8*n)&63)
	case n > 0:
		return uint64(text[0])<<56 | uint64(text[n/2])<<(56-8*(n/2)) | uint64(text[n-1])<<(64-8*n)
	}
	return 0
}
