package column

import (
	"context"
	"errors"
	"math"
	"math/bits"

	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/parquetstore/schema"
	"chevron/types"
	"chevron/vector"
)

var errShape = errors.New("the levels of its parts do not agree")

// nested decodes a node, and returns the levels of its first leaf.
// slots is how many it must have, or negative if that is not known.
func (d *Decoder) nested(ctx context.Context, stripe *Stripe, node *schema.Node, slots int) (Decoded, *levels, error) {
	if node.IsLeaf() {
		segment, l, err := d.decodeLeaf(ctx, stripe, node, nil, true)
		if err == nil && slots >= 0 && l.leafSlots != slots {
			err = errShape
		}
		return segment, l, err
	}
	first, l, err := d.nested(ctx, stripe, node.Children[0], -1)
	if err != nil {
		return nil, nil, err
	}
	starts := l.starts(&d.starts[0], node)
	count := simd.Count(starts)
	if slots >= 0 && count != slots {
		return nil, nil, errShape
	}
	nulls, err := l.nulls(d.kept, node, starts)
	if err != nil {
		return nil, nil, err
	}
	if node.Type.Layout() == types.Repeated {
		offsets, err := listOffsets(d.kept, starts, l.starts(&d.starts[1], node.Children[0]))
		return &list{offsets, nulls, first}, l, err
	}
	s := &record{nulls, []Decoded{first}}
	for _, child := range node.Children[1:] {
		member, _, err := d.nested(ctx, stripe, child, count)
		if err != nil {
			return nil, nil, err
		}
		s.members = append(s.members, member)
	}
	return s, l, nil
}

// listOffsets returns where the elements of each list start, and then where the last ends,
// given the masks of the entries that start a list and that start an element.
func listOffsets(account *memory.Account, lists, elements []uint64) ([]uint32, error) {
	offsets, err := memory.Alloc[uint32](account, simd.Count(lists)+1)
	if err != nil {
		return nil, err
	}
	slot, before := 0, 0
	for i, word := range lists {
		// For each set bit of the word, lowest first: the offset is the number of elements that start below that bit.
		for ; word != 0; word &= word - 1 {
			offsets[slot] = uint32(before + bits.OnesCount64(elements[i]&(word&-word-1)))
			slot++
		}
		before += bits.OnesCount64(elements[i])
	}
	offsets[slot] = uint32(before)
	if offsets[0] != 0 || before > math.MaxUint32 {
		return nil, errShape
	}
	return offsets, nil
}

// list is a column of lists or maps.
type list struct {
	offsets  []uint32
	nulls    []bool
	elements Decoded
}

func (s *list) Gather(out *vector.Vector, picks *Picks) {
	out.Reset(picks.Count)
	out.AddNulls(picks.nullsOf(s.nulls))
	ranges, total := vector.Values[vector.Range](out), uint32(0)
	rows := picks.list()
	for i, row := range rows {
		ranges[i] = vector.Range{Offset: total, Length: s.offsets[row+1] - s.offsets[row]}
		total += ranges[i].Length
	}
	if floats, ok := s.elements.(*singles); ok && floats.nulls == nil && !picks.isRange() {
		floats.gatherLists(out.Child(0), s.offsets, rows, int(total))
		return
	}
	if picks.elements == nil {
		picks.elements = new(Picks)
	}
	if picks.isRange() {
		picks.elements.setRange(int(s.offsets[picks.from]), int(s.offsets[picks.to]))
	} else {
		elements := vector.Sized(&picks.elementRows, int(total))[:0]
		for _, row := range rows {
			for element := s.offsets[row]; element < s.offsets[row+1]; element++ {
				elements = append(elements, element)
			}
		}
		picks.elements.setRows(elements)
	}
	s.elements.Gather(out.Child(0), picks.elements)
}

func (s *list) Size() (inBlock, beside int64) {
	inBlock, beside = s.elements.Size()
	return inBlock + memory.SizeInBlock(s.offsets) + memory.SizeInBlock(s.nulls), beside
}

func (s *list) Clone(block *memory.Block) Decoded {
	return &list{memory.Copy(block, s.offsets), memory.Copy(block, s.nulls), s.elements.Clone(block)}
}

// record is a column of structs.
type record struct {
	nulls   []bool
	members []Decoded
}

func (s *record) Gather(out *vector.Vector, picks *Picks) {
	out.Reset(picks.Count)
	out.AddNulls(picks.nullsOf(s.nulls))
	for i, member := range s.members {
		member.Gather(out.Child(i), picks)
	}
}

func (s *record) Size() (inBlock, beside int64) {
	for _, member := range s.members {
		in, out := member.Size()
		inBlock += in
		beside += out
	}
	return inBlock + memory.SizeInBlock(s.nulls), beside
}

func (s *record) Clone(block *memory.Block) Decoded {
	c := &record{nulls: memory.Copy(block, s.nulls)}
	for _, member := range s.members {
		c.members = append(c.members, member.Clone(block))
	}
	return c
}
