package viewstore

import (
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// box has a set of parts of each table, by their positions in a snapshot.
// The sets of one table have one length, and are not changed once they are in a box.
type box []*bitset.BitSet

// with returns the box with other parts of one table.
func (b box) with(table int, parts *bitset.BitSet) box {
	changed := slices.Clone(b)
	changed[table] = parts
	return changed
}

// equalExcept reports whether two boxes have the same parts of all tables but one.
func (b box) equalExcept(table int, other box) bool {
	for i := range b {
		if i != table && !b[i].Equal(other[i]) {
			return false
		}
	}
	return true
}

// positionsOf returns the members of a set in order. The result is not nil.
func positionsOf(parts *bitset.BitSet) []int {
	positions := make([]int, 0, parts.Count())
	for position := range parts.EachSet() {
		positions = append(positions, int(position))
	}
	return positions
}

func (b box) listed() listedBox {
	listed := make(listedBox, len(b))
	for table, parts := range b {
		ends := []int{}
		for _, position := range positionsOf(parts) {
			if last := len(ends) - 1; last > 0 && ends[last] == position {
				ends[last]++
			} else {
				ends = append(ends, position, position+1)
			}
		}
		listed[table] = ends
	}
	return listed
}

// division cuts a box into what lies inside some others and what lies outside them, each as few disjoint boxes.
type division struct {
	inside, outside []box
	// overlaps says that some combination of parts is in more than one of the others.
	overlaps bool
}

// divide cuts along some tables, in their order. All the boxes must be alike in the other tables.
//
// It groups the parts of the first table by the boxes that have them, and cuts each group along the next tables.
// Pieces that differ only in the first table then become one. So when k tables have grown, k boxes lie outside.
func divide(whole box, boxes []box, tables []int) (d division) {
	switch {
	case slices.ContainsFunc(tables, func(table int) bool { return whole[table].None() }):
		return d
	case len(boxes) == 0:
		return division{outside: []box{whole}}
	case len(tables) == 0:
		return division{inside: []box{whole}, overlaps: len(boxes) > 1}
	}
	table := tables[0]
	for _, g := range groupParts(whole[table], boxes, table) {
		rest := divide(whole.with(table, g.parts), g.boxes, tables[1:])
		d.inside = unite(d.inside, rest.inside, table)
		d.outside = unite(d.outside, rest.outside, table)
		d.overlaps = d.overlaps || rest.overlaps
	}
	return d
}

// partGroup is some parts of a table that are in the same boxes.
type partGroup struct {
	parts *bitset.BitSet
	boxes []box
}

func groupParts(parts *bitset.BitSet, boxes []box, table int) []partGroup {
	groups := []partGroup{{parts: parts}}
	for _, b := range boxes {
		for i, g := range groups {
			shared := g.parts.IntersectionCardinality(b[table])
			if shared == 0 {
				continue
			}
			if shared < g.parts.Count() {
				groups = append(groups, partGroup{g.parts.Difference(b[table]), g.boxes})
				groups[i].parts = g.parts.Intersection(b[table])
			}
			groups[i].boxes = append(slices.Clip(g.boxes), b)
		}
	}
	return groups
}

// unite adds boxes to a list. One that differs from a listed one only in a table is joined to that.
func unite(boxes, added []box, table int) []box {
	for _, b := range added {
		if i := slices.IndexFunc(boxes, func(listed box) bool { return listed.equalExcept(table, b) }); i >= 0 {
			boxes[i] = b.with(table, b[table].Union(boxes[i][table]))
		} else {
			boxes = append(boxes, b)
		}
	}
	return boxes
}
