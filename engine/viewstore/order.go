package viewstore

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// A plain scan gives its rows in the order of its files, and so must a view that stands in for one. A segment has its
// rows in the order that its parts had when it was computed. This file keeps track of where that is still the table's.

// span is the first and the last part that some boxes have of a table.
type span struct{ first, last uint }

func spanOf(table int, boxes ...box) span {
	all := bitset.New(0)
	for _, b := range boxes {
		all.InPlaceUnion(b[table])
	}
	first, _ := all.NextSet(0)
	last, _ := all.PreviousSet(all.Len() - 1)
	return span{first, last}
}

// sortSegments puts them in the order of their first parts of a table.
func sortSegments(segments []segment, table int) {
	slices.SortStableFunc(segments, func(a, b segment) int {
		return cmp.Compare(spanOf(table, a.boxes...).first, spanOf(table, b.boxes...).first)
	})
}

// followInOrder reports whether the rows of some segments, and then of some boxes, are in the order of a table.
func followInOrder(table int, segments []segment, then ...box) bool {
	var spans []span
	for _, s := range segments {
		if s.shuffled {
			return false
		}
		spans = append(spans, spanOf(table, s.boxes...))
	}
	for _, b := range then {
		spans = append(spans, spanOf(table, b))
	}
	for i := 1; i < len(spans); i++ {
		if spans[i].first <= spans[i-1].last {
			return false
		}
	}
	return true
}

// areInOrder reports whether the parts that are left of a manifest's first table have kept their order.
func (p places) areInOrder() bool {
	isGone := func(position int) bool { return position < 0 }
	return slices.IsSorted(slices.DeleteFunc(slices.Clone(p.positions[0]), isGone))
}
