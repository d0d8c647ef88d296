package vector

import (
	"slices"

	"chevron/internal/check"
	"chevron/internal/simd"
	"chevron/types"
)

// From one row in minCompressedShare, passing over all rows with vector instructions is faster than picking some.
const minCompressedShare = 4

// Subset copies the same rows, in their order and each once, out of the columns of a batch.
type Subset struct {
	rows []uint32
	// mask has a bit for each row of the batch. It is empty where the rows are few.
	mask  []uint64
	flags []bool
}

// Set chooses some rising rows, of so many in all. They must not change while s is used.
func (s *Subset) Set(rows []uint32, all int) {
	s.rows, s.mask = rows, s.mask[:0]
	if minCompressedShare*len(rows) < all || len(rows) == 0 {
		return
	}
	flags := Sized(&s.flags, all)
	clear(flags)
	for _, row := range rows {
		flags[row] = true
	}
	simd.SetAll(Sized(&s.mask, simd.Words(all)), all)
	simd.KeepRange(s.mask, simd.Of(flags), 1, 0)
	if check.Enabled {
		check.That(slices.IsSorted(rows) && simd.Count(s.mask) == len(rows), "the rows of a subset do not rise")
	}
}

// Gather makes out the chosen rows of src, as [Vector.Gather] does.
func (s *Subset) Gather(out, src *Vector) {
	isNumber := src.typ.Layout() == types.Int || src.typ.Layout() == types.Float || src.narrow
	switch {
	case len(s.mask) > 0 && src.form == Dictionary:
		simd.Compress(simd.Of(out.ResetDictionary(src.base, src.length)), simd.Of(src.codes), s.mask)
		out.SetDictionary(src.base, out.codes[:len(s.rows)])
	case len(s.mask) > 0 && src.form == Flat && isNumber && src.singles == nil:
		// Compressing needs room for more than the rows that it keeps.
		out.reset(src.length, src.narrow)
		simd.Compress(simd.Of(elements[int64](out)), simd.Of(elements[int64](src)), s.mask)
		if src.nulls != nil {
			simd.Compress(simd.Of(out.WritableNulls()), simd.Of(src.nulls), s.mask)
		}
		out.Resize(len(s.rows))
		out.bounds, out.bounded = src.bounds, src.bounded
	default:
		out.Gather(src, s.rows)
	}
}
