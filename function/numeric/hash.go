package numeric

import (
	"encoding/binary"
	"math"

	"chevron/function"
	"chevron/internal/civil"
	"chevron/types"
	"chevron/vector"
)

// The SQL function hash gives DuckDB's values, since users keep samples and buckets made
// from them. It is apart from the hashes of joins and groups, which are free to change.

const (
	hashOfNull     = 0xBF58476D1CE4E5B9
	hashMultiplier = 0xD6E8FEB86659FD93
)

func bindHash(call *function.Call) (*function.Scalar, error) {
	params, ok := valueTypes(call, 1)
	if !ok {
		return nil, nil
	}
	return &function.Scalar{
		Params: params,
		Result: types.UBigInt,
		Traits: function.SeesNulls,
		New:    function.Stateless(hashRows),
	}, nil
}

func hashRows(args []*vector.Vector, out *vector.Vector) error {
	hashers := make([]rowHasher, len(args))
	for i, arg := range args {
		hashers[i] = newRowHasher(arg)
	}
	results := vector.Values[types.Int128](out)
	for row := range results {
		h := runningHash{value: hashOfNull}
		for _, hasher := range hashers {
			h = hasher(h, row)
		}
		results[row] = types.Int128{Lo: h.value}
	}
	return nil
}

type runningHash struct {
	value   uint64
	started bool
}

func (h runningHash) with(next uint64) runningHash {
	if h.started {
		next ^= (h.value ^ h.value>>32) * hashMultiplier
	}
	return runningHash{next, true}
}

// rowHasher adds a row to a hash: its value, or each of its members in turn.
type rowHasher func(h runningHash, row int) runningHash

func newRowHasher(v *vector.Vector) rowHasher {
	var hasher rowHasher
	switch t := v.Type(); t.Layout() {
	case types.Bool:
		hasher = flatHasher(v, func(x bool) uint64 { return mix(uint64(vector.Bit(x))) })
	case types.Int:
		// DuckDB holds the small types in at most 32 bits, and hashes only those.
		kept := uint64(math.MaxUint64)
		if t.IsInteger() && widthOf(t) <= 32 || t == types.Date || t.Kind == types.KindDecimal && t.Precision <= 9 {
			kept = math.MaxUint32
		}
		hasher = flatHasher(v, func(x int64) uint64 { return mix(uint64(x) & kept) })
	case types.Wide:
		hasher = flatHasher(v, func(x types.Int128) uint64 { return mix(x.Lo) ^ mix(uint64(x.Hi)) })
	case types.Float:
		hasher = flatHasher(v, func(x float64) uint64 { return hashFloat(x, t) })
	case types.Bytes:
		hasher = flatHasher(v, hashText)
	case types.Span:
		hasher = flatHasher(v, hashInterval)
	default:
		hasher = nestedHasher(v)
	}
	nulls := v.Nulls()
	if nulls == nil {
		return hasher
	}
	return func(h runningHash, row int) runningHash {
		if !nulls[row] {
			return hasher(h, row)
		}
		// A NULL list counts as an empty one, and a NULL struct as one of NULLs.
		if t := v.Type(); t.Layout() != types.Repeated {
			for range max(len(t.Fields()), 1) {
				h = h.with(hashOfNull)
			}
		}
		return h
	}
}

func flatHasher[T types.Element](v *vector.Vector, hash func(T) uint64) rowHasher {
	values := vector.Values[T](v)
	return func(h runningHash, row int) runningHash { return h.with(hash(values[row])) }
}

func nestedHasher(v *vector.Vector) rowHasher {
	if v.Type() == types.Variant { // equal values may be encoded differently
		hashes := new(vector.Hasher).Hash([]*vector.Vector{v}, v.Len())
		return func(h runningHash, row int) runningHash { return h.with(hashes[row]) }
	}
	var members []rowHasher
	for _, child := range v.AppendChildren(nil) {
		members = append(members, newRowHasher(child))
	}
	if v.Type().Kind == types.KindStruct {
		return func(h runningHash, row int) runningHash {
			for _, member := range members {
				h = member(h, row)
			}
			return h
		}
	}
	ranges := vector.Values[vector.Range](v)
	return func(h runningHash, row int) runningHash {
		for i := range ranges[row].Length {
			h = members[0](h, int(ranges[row].Offset+i))
		}
		return h
	}
}

func mix(x uint64) uint64 {
	x = (x ^ x>>32) * hashMultiplier
	x = (x ^ x>>32) * hashMultiplier
	return x ^ x>>32
}

func hashFloat(x float64, t types.Type) uint64 {
	const quietNaN = 0x7FF8 << 48
	x += 0 // turns -0 into 0
	if math.IsNaN(x) {
		x = math.Float64frombits(quietNaN)
	}
	if t.Kind == types.KindFloat {
		return mix(uint64(math.Float32bits(float32(x))))
	}
	return mix(math.Float64bits(x))
}

func hashText(text string) uint64 {
	h := 0xE17A1465 ^ uint64(len(text))*0xC6A4A7935BD1E995
	for ; text != ""; text = text[min(8, len(text)):] {
		var word [8]byte
		copy(word[:], text)
		h = (h ^ binary.LittleEndian.Uint64(word[:])) * hashMultiplier
	}
	return mix(h)
}

func hashInterval(x types.Interval) uint64 {
	days, micros := x.Normalized()
	months := civil.FloorDiv(days, types.DaysPerMonth)
	days = civil.FloorMod(days, types.DaysPerMonth)
	return mix(uint64(months)) ^ mix(uint64(days)) ^ mix(uint64(micros))
}
