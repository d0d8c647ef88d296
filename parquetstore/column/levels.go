package column

import (
	"bytes"
	"math"

	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/parquetstore/schema"
	"chevron/vector"
)

// levels is the levels of all the entries of a leaf in a stripe. They give the shape of every node above it.
type levels struct {
	// definition is nil if every entry is a value, as in a column of embeddings.
	repetition, definition []byte
	leafSlots              int
}

func (r *chunkReader) levels(account *memory.Account) (l *levels, err error) {
	entries, allAreValues := 0, true
	for i := range r.parts {
		entries += r.parts[i].to - r.parts[i].from
		allAreValues = allAreValues && r.parts[i].count == r.parts[i].to-r.parts[i].from
	}
	l = &levels{leafSlots: r.slots}
	if l.repetition, err = memory.Alloc[byte](account, entries); err == nil && !allAreValues {
		l.definition, err = memory.Alloc[byte](account, entries)
	}
	if err != nil {
		return nil, err
	}
	at := 0
	for _, p := range r.parts {
		end := at + p.to - p.from
		copyLevels(l.repetition[at:end], p.Repetition, p.from, 0)
		if !allAreValues {
			copyLevels(l.definition[at:end], p.Definition, p.from, r.leaf.Defined)
		}
		at = end
	}
	return l, nil
}

// copyLevels fills dst with the levels of a page from an entry on. A page that has none has one level throughout.
func copyLevels(dst, levels []byte, from int, only uint8) {
	switch {
	case levels != nil:
		copy(dst, levels[from:])
	case len(dst) > 0:
		dst[0] = only
		for done := 1; done < len(dst); done *= 2 {
			copy(dst[done:], dst[:done])
		}
	}
}

// starts returns, in *buffer, the mask of the entries that start a slot of a node.
func (l *levels) starts(buffer *[]uint64, node *schema.Node) []uint64 {
	var mask []uint64
	if l.definition == nil {
		mask = fillMask(vector.Sized(buffer, simd.Words(len(l.repetition))), len(l.repetition))
	} else {
		mask = definedFrom(buffer, l.definition, node.Slot)
	}
	if !node.IsLeaf() { // no entry repeats at a higher level than the leaf's
		simd.KeepRange(mask, simd.Of(l.repetition), 0, uint64(node.Repetition))
	}
	return mask
}

// definedFrom returns, in *buffer, the mask of the definition levels that are at least lowest.
func definedFrom(buffer *[]uint64, definition []byte, lowest uint8) []uint64 {
	mask := fillMask(vector.Sized(buffer, simd.Words(len(definition))), len(definition))
	simd.KeepRange(mask, simd.Of(definition), uint64(lowest), uint64(math.MaxUint8-lowest))
	return mask
}

// nulls returns which slots of a node are NULL, or nil if none is.
func (l *levels) nulls(account *memory.Account, node *schema.Node, starts []uint64) ([]bool, error) {
	if l.definition == nil {
		return nil, nil
	}
	buffer, err := memory.Alloc[byte](account, len(l.definition))
	if err != nil {
		return nil, err
	}
	slots := simd.Compress(simd.Of(buffer), simd.Of(l.definition), starts).Bytes()
	nulls := simd.As[bool](simd.Of(slots))
	flagNulls(nulls, slots, node)
	if bytes.IndexByte(slots, 1) < 0 {
		memory.Free(account, buffer)
		return nil, nil
	}
	return nulls, nil
}

// flagNulls sets a flag for each slot of a node from its definition level. The two may share their memory.
func flagNulls(nulls []bool, definition []byte, node *schema.Node) {
	isNull := make([]bool, schema.MaxDepth+1)
	vector.Fill(isNull[:node.Defined], true)
	simd.LookUp(simd.Of(nulls), simd.Of(isNull), definition)
}
