package column

import (
	"context"
	"errors"
	"math"
	"slices"

	"chevron/internal/memory"
	"chevron/parquetstore/schema"
	"chevron/types"
	"chevron/vector"
)

// levels is the levels of all the entries of a leaf in a stripe. They give the shape of every node above it.
type levels struct {
	repetition, definition []byte
	leafSlots              int
}

func (r *chunkReader) levels(account *memory.Account) (*levels, error) {
	entries := 0
	for i := range r.parts {
		entries += r.parts[i].to - r.parts[i].from
	}
	both, err := memory.AllocZeroed[byte](account, 2*entries)
	if err != nil {
		return nil, err
	}
	l, at := &levels{both[:entries], both[entries:], r.slots}, 0
	for _, p := range r.parts {
		if p.Repetition != nil {
			copy(l.repetition[at:], p.Repetition[p.from:p.to])
		}
		if definition := l.definition[at : at+p.to-p.from]; p.Definition != nil {
			copy(definition, p.Definition[p.from:])
		} else {
			vector.Fill(definition, r.leaf.Defined)
		}
		at += p.to - p.from
	}
	return l, nil
}

// starts reports whether an entry starts a slot of a node.
func (l *levels) starts(entry int, node *schema.Node) bool {
	return l.repetition[entry] <= node.Repetition && l.definition[entry] >= node.Slot
}

var errShape = errors.New("the levels of its parts do not agree")

// nested decodes a node, and returns the levels of its first leaf. slots is how many it must have, or negative if that is not known.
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
	nulls, count, err := l.nulls(d.kept, node)
	if err != nil {
		return nil, nil, err
	}
	if slots >= 0 && count != slots {
		return nil, nil, errShape
	}
	if node.Type.Layout() == types.Repeated {
		offsets, err := l.offsets(d.kept, node, count)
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

// nulls returns the number of slots of a node, and which are NULL, or nil if none is.
func (l *levels) nulls(account *memory.Account, node *schema.Node) (nulls []bool, slots int, err error) {
	if nulls, err = memory.Alloc[bool](account, len(l.definition)); err != nil {
		return nil, 0, err
	}
	for entry, level := range l.definition {
		nulls[slots] = level < node.Defined
		slots += vector.Bit(l.starts(entry, node))
	}
	if !slices.Contains(nulls[:slots], true) {
		memory.Free(account, nulls)
		return nil, slots, nil
	}
	return nulls[:slots], slots, nil
}

// offsets returns where the elements of each slot of a list start, and then where the last ends.
func (l *levels) offsets(account *memory.Account, node *schema.Node, slots int) ([]uint32, error) {
	if len(l.definition) > math.MaxUint32 {
		return nil, errShape
	}
	offsets, err := memory.Alloc[uint32](account, slots+1)
	if err != nil {
		return nil, err
	}
	slot, elements := 0, uint32(0)
	for entry := range l.definition {
		offsets[slot] = elements
		slot += vector.Bit(l.starts(entry, node))
		elements += uint32(vector.Bit(l.starts(entry, node.Children[0])))
	}
	if offsets[slots] = elements; offsets[0] != 0 {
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

func (s *list) Size() int64 { return int64(4*len(s.offsets)+len(s.nulls)) + s.elements.Size() }

func (s *list) Clone() Decoded {
	return &list{slices.Clone(s.offsets), slices.Clone(s.nulls), s.elements.Clone()}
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

func (s *record) Size() int64 {
	size := int64(len(s.nulls))
	for _, member := range s.members {
		size += member.Size()
	}
	return size
}

func (s *record) Clone() Decoded {
	c := &record{nulls: slices.Clone(s.nulls)}
	for _, member := range s.members {
		c.members = append(c.members, member.Clone())
	}
	return c
}
