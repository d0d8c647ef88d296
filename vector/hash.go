package vector

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"chevron/types"
)

// Values that compare equal hash alike, whatever the form of their vector and
// in every process: sidecars store sketches of these hashes.

const (
	nullHash   = 0xBF58476D1CE4E5B9
	multiplier = 0x9E3779B97F4A7C15
)

// HashInt returns the hash of an integer. All of its bits are well mixed: each multiplication spreads the low bits
// upwards, and each shift folds the high half back down.
func HashInt(x int64) uint64 {
	h := (uint64(x) ^ uint64(x)>>32 + 1) * multiplier
	h = (h ^ h>>32) * 0xD6E8FEB86659FD93
	return h ^ h>>32
}

// CombineHashes returns the hash of a tuple from that of its front and that of its last member.
func CombineHashes(front, last uint64) uint64 { return bits.RotateLeft64(front*multiplier, 31) + last }

// Hasher hashes rows of one or more columns. The zero value is ready.
type Hasher struct{ hashes, column []uint64 }

// Hash returns a hash for each of n rows, which lives until the next call.
func (h *Hasher) Hash(columns []*Vector, n int) []uint64 {
	hashes := Sized(&h.hashes, n)
	if len(columns) == 0 {
		clear(hashes)
		return hashes
	}
	columns[0].hash(hashes)
	for _, v := range columns[1:] {
		column := Sized(&h.column, n)
		v.hash(column)
		for i, last := range column {
			hashes[i] = CombineHashes(hashes[i], last)
		}
	}
	return hashes
}

func (v *Vector) hash(hashes []uint64) {
	switch {
	case v.form == Constant:
		Fill(hashes, v.base.hashRow(0))
		return
	case v.form == Dictionary && v.base.IsFrozen() && !v.HoldsInt64s():
		Pick(hashes, v.base.entryHashes(), v.codes)
		return
	case v.HoldsInt64s():
		values, _ := v.Int64s()
		for i, x := range values {
			hashes[i] = HashInt(x)
		}
	case v.typ.Layout() == types.Bytes:
		for i, s := range Values[string](v) {
			hashes[i] = xxh3.HashString(s)
		}
	case v.typ.Layout() == types.Float:
		for i, x := range Values[float64](v) {
			hashes[i] = HashInt(types.FloatKey(x))
		}
	case v.typ.Layout() == types.Bool:
		for i, x := range Values[bool](v) {
			hashes[i] = HashInt(int64(Bit(x)))
		}
	default:
		for i := range hashes {
			hashes[i] = v.hashRow(i)
		}
		return
	}
	for i, null := range v.Nulls() {
		if null {
			hashes[i] = nullHash
		}
	}
}

func (v *Vector) entryHashes() []uint64 {
	if known := v.frozen.hashes.Load(); known != nil {
		return *known
	}
	hashes := make([]uint64, v.length)
	v.hash(hashes)
	v.frozen.hashes.Store(&hashes)
	return hashes
}

func (v *Vector) hashRow(row int) uint64 {
	v, row = v.locate(row)
	if v.nulls != nil && v.nulls[row] {
		return nullHash
	}
	switch v.typ.Layout() {
	case types.Bool:
		return HashInt(int64(Bit(elements[bool](v)[row])))
	case types.Int, types.Wide:
		x := v.int128(row)
		if small, fits := x.Int64(); fits {
			return HashInt(small)
		}
		return CombineHashes(HashInt(x.Hi), HashInt(int64(x.Lo)))
	case types.Float:
		return HashInt(types.FloatKey(v.floatAt(row)))
	case types.Bytes:
		return xxh3.HashString(elements[string](v)[row])
	case types.Span:
		days, micros := elements[types.Interval](v)[row].Normalized()
		return CombineHashes(HashInt(days), HashInt(micros))
	case types.Repeated:
		r := elements[Range](v)[row]
		hash := HashInt(int64(r.Length))
		for i := range r.Length {
			hash = CombineHashes(hash, v.children[0].hashRow(int(r.Offset+i)))
		}
		return hash
	}
	if v.typ.Kind == types.KindVariant {
		return hashVariant(v.variantAt(row))
	}
	hash := uint64(multiplier)
	for _, child := range v.children {
		hash = CombineHashes(hash, child.hashRow(row))
	}
	return hash
}
