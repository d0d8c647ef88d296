package viewstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"chevron/catalog"
	"chevron/fault"
	"chevron/types"
)

// Subject is a view over one snapshot of each of its tables.
type Subject struct {
	Name catalog.Name
	// Fingerprint is text that decides the rows, and Columns.
	Fingerprint string
	Columns     []types.Field
	// Aggregates says that merging can make fewer rows.
	Aggregates bool
	Sources    []Source
}

// Source is a table of a view.
type Source struct {
	Table      catalog.Table
	Identities []catalog.Identity
	Appendable bool
}

// NewSource fails with the code Unsupported for a table whose parts have no identities.
func NewSource(ctx context.Context, table catalog.Table, appendable bool) (Source, error) {
	identified, ok := table.(catalog.Identified)
	if !ok || table.Facts().Parts == nil {
		return Source{}, NotFiles(table.Name())
	}
	identities, err := identified.Identities(ctx)
	return Source{table, identities, appendable}, err
}

// NotFiles returns the error for a view of a table whose parts have no identities.
func NotFiles(table catalog.Name) error {
	return fault.New(fault.Unsupported, "it reads %q, which is not one set of the lake's files", table)
}

// IsSettled reports whether every part has an identity. A file that has just been written soon gets one.
func (s *Subject) IsSettled() bool {
	return !slices.ContainsFunc(s.Sources, func(source Source) bool {
		return slices.Contains(source.Identities, catalog.Identity{})
	})
}

// whole returns the box of all parts.
func (s *Subject) whole() box {
	whole := make(box, len(s.Sources))
	for table, source := range s.Sources {
		whole[table] = bitset.New(uint(len(source.Identities))).SetAll()
	}
	return whole
}

// cutOrder returns the appendable tables, the largest first. That one is the driver, which segments are cut along.
func (s *Subject) cutOrder() (tables []int) {
	for table, source := range s.Sources {
		if source.Appendable {
			tables = append(tables, table)
		}
	}
	rowsOf := func(table int) int64 { return s.Sources[table].Table.Facts().Rows }
	slices.SortStableFunc(tables, func(a, b int) int { return cmp.Compare(rowsOf(b), rowsOf(a)) })
	return tables
}

// weightOf is the rows of a part, and at least one, so that empty files can be shared out too.
func (s *Source) weightOf(part uint) float64 {
	return float64(max(s.Table.Facts().Parts[part].Rows, 1))
}

func (s *Source) weightOfAll(parts *bitset.BitSet) (weight float64) {
	for part := range parts.EachSet() {
		weight += s.weightOf(part)
	}
	return weight
}

// shareOf returns how much of the view's work some boxes stand for, from 0 to 1.
func (s *Subject) shareOf(boxes ...box) (total float64) {
	whole := s.whole()
	for _, b := range boxes {
		share := 1.0
		for _, table := range s.cutOrder() {
			share *= s.Sources[table].weightOfAll(b[table]) / s.Sources[table].weightOfAll(whole[table])
		}
		total += share
	}
	return total
}

// Box has for each table the positions of some parts in [catalog.Facts.Parts], or nil for all.
type Box = [][]int

func (b box) exported() Box {
	exported := make(Box, len(b))
	for table, parts := range b {
		if !parts.All() {
			exported[table] = positionsOf(parts)
		}
	}
	return exported
}

// partsOutside returns the parts of a table that are in none of some boxes.
func (s *Subject) partsOutside(table int, boxes []box) *bitset.BitSet {
	parts := s.whole()[table]
	for _, b := range boxes {
		parts.InPlaceDifference(b[table])
	}
	return parts
}
