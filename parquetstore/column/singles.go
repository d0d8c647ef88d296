package column

import (
	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/vector"
)

// singles is the elements of lists of FLOATs, as float32s. Embeddings are most of the bytes of their tables, so they
// take half the cache like this, and the functions that measure them read them in place.
type singles struct {
	values []float32
	nulls  []bool
}

func (b *leafBuilder) singles() (Decoded, error) {
	var table simd.Array
	if b.dictionary != nil {
		table = b.dictionary.Lanes
	}
	lanes, err := b.fill(simd.Of([]float32(nil)).Width(), table, func(dst simd.Array, p *part) {
		copyLanes(dst, p.lanes())
	})
	return &singles{simd.As[float32](lanes), b.nulls}, err
}

func (s *singles) Gather(out *vector.Vector, picks *Picks) {
	nulls := picks.nullsOf(s.nulls)
	if nulls == nil && picks.isRange() {
		out.WrapSingles(s.values[picks.from:picks.to])
		return
	}
	out.Reset(picks.Count)
	out.AddNulls(nulls) // now, since picking the values overwrites the picked flags
	simd.Widen(vector.Values[float64](out), simd.As[float32](picks.of(simd.Of(s.values))))
}

// gatherLists makes out the elements of some lists, which have so many in all and none that is NULL.
func (s *singles) gatherLists(out *vector.Vector, offsets, lists []uint32, total int) {
	values := out.ResetSingles(total)
	for _, list := range lists {
		values = values[copy(values, s.values[offsets[list]:offsets[list+1]]):]
	}
}

func (s *singles) Size() (inBlock, beside int64) {
	return memory.SizeInBlock(s.values) + memory.SizeInBlock(s.nulls), 0
}

func (s *singles) Clone(block *memory.Block) Decoded {
	return &singles{memory.Copy(block, s.values), memory.Copy(block, s.nulls)}
}
