package column

import (
	"sort"

	"chevron/internal/check"
	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/vector"
)

// singles is the elements of lists of FLOATs, as float32s. Embeddings are most of the bytes of their tables, so they
// take half the cache like this, and the functions that measure them read them in place.
type singles struct {
	// runs has the values, and ends where each run ends. There are several only if they still lie in their pages.
	runs  [][]float32
	ends  []int
	nulls []bool
}

const singleWidth = 4

func (b *leafBuilder) singles() (Decoded, error) {
	var table simd.Array
	if b.dictionary != nil {
		table = b.dictionary.Lanes
	}
	if b.isTransient && b.nulls == nil {
		return b.singlesInPages(table)
	}
	lanes, err := b.fill(singleWidth, table, func(dst simd.Array, p *part) { copyLanes(dst, p.lanes()) })
	return &singles{[][]float32{simd.As[float32](lanes)}, []int{b.slots}, b.nulls}, err
}

// singlesInPages spares values that are read once a pass through memory.
func (b *leafBuilder) singlesInPages(table simd.Array) (_ Decoded, err error) {
	b.borrowed = true
	s := &singles{}
	for i := 0; i < len(b.parts) && err == nil; i++ {
		var lanes simd.Array
		switch p := &b.parts[i]; {
		case p.count == 0:
			continue
		case p.isDirect():
			lanes = p.lanes()
		default:
			if lanes, err = allocLanes(b.kept, p.count, singleWidth); err == nil {
				err = b.lookUp(lanes, table, p)
			}
		}
		s.runs, s.ends = append(s.runs, simd.As[float32](lanes)), append(s.ends, b.parts[i].at+lanes.Len())
	}
	return s, err
}

// from returns the values from one that exists to the end of its run.
func (s *singles) from(at int) []float32 {
	i := sort.SearchInts(s.ends, at+1)
	return s.runs[i][len(s.runs[i])-(s.ends[i]-at):]
}

// read fills dst with the values from one on.
func (s *singles) read(dst []float32, at int) {
	for done := 0; done < len(dst); {
		done += copy(dst[done:], s.from(at+done))
	}
}

func (s *singles) Gather(out *vector.Vector, picks *Picks) {
	switch {
	case picks.Count == 0:
		out.Reset(0)
	case !picks.isRange():
		values := out.ResetSingles(picks.Count)
		for i, row := range picks.list() {
			values[i] = s.from(int(row))[0]
		}
	case len(s.from(picks.from)) >= picks.Count:
		out.WrapSingles(s.from(picks.from)[:picks.Count])
	default:
		s.read(out.ResetSingles(picks.Count), picks.from)
	}
	if nulls := picks.nullsOf(s.nulls); nulls != nil {
		out.Flat().AddNulls(nulls) // which widens it, as float32s are never NULL
	}
}

// gatherLists makes out the elements of some lists, which have so many in all and none that is NULL.
func (s *singles) gatherLists(out *vector.Vector, offsets, lists []uint32, total int) {
	values := out.ResetSingles(total)
	for _, list := range lists {
		length := offsets[list+1] - offsets[list]
		s.read(values[:length], int(offsets[list]))
		values = values[length:]
	}
}

func (s *singles) Size() (inBlock, beside int64) {
	for _, run := range s.runs {
		inBlock += memory.SizeInBlock(run)
	}
	return inBlock + memory.SizeInBlock(s.nulls), 0
}

func (s *singles) Clone(block *memory.Block) Decoded {
	check.That(len(s.runs) == 1, "a transient segment is cloned")
	return &singles{[][]float32{memory.Copy(block, s.runs[0])}, s.ends, memory.Copy(block, s.nulls)}
}
