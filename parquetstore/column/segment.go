// Package column decodes columns into the form in which they are filtered and cached.
//
// The unit is a [Segment]: one column over one [Stripe], a run of rows of a row group.
//
//	Integers  the distance of each value from the least, in 1, 2 or 4 bytes; or int64s
//	Coded     Integers that pick entries of a frozen vector, for a small dictionary
//	text      the PLAIN encoding as the pages have it, and where each row's string starts
//	plain     floats, intervals and integers of 128 bits, as a vector holds them
//	singles   the FLOATs of lists, as float32s
//	list, record   offsets and NULL flags over the segments of their children
//
// For example, the BIGINTs 1003, 1000, 1200 are Integers with the base 1000 and the one-byte lanes 3, 0, 200. (A lane
// is one element of a [simd.Array].) The filter x < 1100 then becomes lane < 100, which tests many rows at a time.
//
// Filters narrow a [Selection] without widening anything, and only the rows that
// are left become vectors. A segment is decoded into pooled memory; the cache keeps
// a copy in a block that its readers hold, so that eviction never pulls one from under them.
package column

import (
	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

// Segment is the values of a column in a stripe. It is immutable.
type Segment interface {
	// Gather makes out the picked rows. It may leave out pointing into the segment.
	Gather(out *vector.Vector, picks *Picks)
}

// Decoded is a segment that was read from a file.
type Decoded interface {
	Segment
	// Size returns the bytes that a clone takes in its block, and beside it.
	Size() (inBlock, beside int64)
	// Clone returns a copy that lives as long as the block. Every row must have been wanted.
	Clone(block *memory.Block) Decoded
}

// Coded is a column with few distinct values. NULL, if there is one, is an entry of Base.
type Coded struct {
	Codes *Integers
	Base  *vector.Vector
}

// Gather implements [Segment]. Only strings are worth passing on as a dictionary.
func (s *Coded) Gather(out *vector.Vector, picks *Picks) {
	codes := picks.of(s.Codes.lanes)
	if out.Type().Layout() == types.Bytes {
		simd.Convert(simd.Of(out.ResetDictionary(s.Base, picks.Count)), codes, 0)
		return
	}
	wide := vector.Sized(&picks.positions, picks.Count)
	simd.Convert(simd.Of(wide), codes, 0)
	out.Gather(s.Base, wide)
}

// Size implements [Decoded].
func (s *Coded) Size() (inBlock, beside int64) {
	inBlock, beside = s.Codes.Size()
	return inBlock, beside + s.Base.Bytes()
}

// Clone implements [Decoded].
func (s *Coded) Clone(block *memory.Block) Decoded { return &Coded{s.Codes.clone(block), s.Base} }

type plain[T float64 | types.Int128 | types.Interval] struct {
	values []T
	nulls  []bool
}

func (s *plain[T]) Gather(out *vector.Vector, picks *Picks) {
	if picks.isRange() {
		vector.Wrap(out, s.values[picks.from:picks.to], picks.nullsOf(s.nulls))
		return
	}
	out.Reset(picks.Count)
	picks.copy(simd.Of(vector.Values[T](out)), simd.Of(s.values))
	out.AddNulls(picks.nullsOf(s.nulls))
}

func (s *plain[T]) Size() (inBlock, beside int64) {
	return memory.SizeInBlock(s.values) + memory.SizeInBlock(s.nulls), 0
}

func (s *plain[T]) Clone(block *memory.Block) Decoded {
	return &plain[T]{memory.Copy(block, s.values), memory.Copy(block, s.nulls)}
}

// Constant is a column with one value in every row.
type Constant struct{ Value types.Value }

// Gather implements [Segment].
func (s Constant) Gather(out *vector.Vector, picks *Picks) { out.SetConstant(s.Value, picks.Count) }

// Counter is a column that numbers the rows, starting from First.
type Counter struct{ First int64 }

// Gather implements [Segment].
func (s Counter) Gather(out *vector.Vector, picks *Picks) {
	simd.Convert(simd.Of(out.ResetNarrow(picks.Count)), simd.Of(picks.list()), s.First)
	out.SetBounds(vector.Bounds{Min: s.First + int64(picks.from), Max: s.First + int64(picks.to) - 1})
}
