package parquetstore

import (
	"slices"

	"chevron/catalog"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// rowIDsPerPart is more than any file has rows. It spaces the parts whose rows have not been counted.
const rowIDsPerPart = 1 << 36

func (t *Snapshot) gatherFacts(previous *Snapshot) {
	parts := t.manifest.Parts
	t.facts = catalog.Facts{RowsExact: true, Version: t.manifest.Version, Parts: make([]catalog.Part, len(parts))}
	t.facts.Pin = t.manifest.Pin
	t.firstRowIDs = make([]int64, len(parts))
	rowID, allRead := int64(0), true
	for i, part := range parts {
		t.facts.Parts[i] = part.Part
		t.facts.Rows += part.Rows
		t.facts.RowsExact = t.facts.RowsExact && part.RowsExact
		t.firstRowIDs[i] = rowID
		if part.isDamaged || part.conflicts != nil {
			t.faulty = append(t.faulty, uint32(i))
		}
		if !part.isRead {
			rowID += rowIDsPerPart
			allRead = false
			continue
		}
		rowID += part.Rows
		if part.isDoubted {
			t.doubted = append(t.doubted, i)
		}
	}
	if !allRead {
		t.sumUpZones(previous)
	}
	t.facts.Columns = t.columnFacts(func(b *block) []scan.Summary { return b.summaries })
}

// columnFacts goes by the footers if all have been read, and otherwise by the manifest.
func (t *Snapshot) columnFacts(summariesOf func(*block) []scan.Summary) []catalog.ColumnFacts {
	facts := make([]catalog.ColumnFacts, len(t.manifest.Columns))
	total := make([]scan.Summary, len(facts))
	if t.listed == nil && t.index != nil {
		for _, b := range t.index.blocks {
			mergeSummaries(total, summariesOf(b))
		}
	}
	for i, column := range t.manifest.Columns {
		if t.listed == nil {
			facts[i] = total[i].Facts()
			continue
		}
		var listed listedSummary
		for _, run := range t.listed {
			listed.merge(&run[i])
		}
		facts[i] = listed.facts(column.Type)
	}
	for _, position := range t.faulty {
		for _, conflict := range t.manifest.Parts[position].conflicts {
			// Knowing nothing of its values, a query has to scan the column, and so learns of the conflict.
			facts[conflict.Index] = catalog.ColumnFacts{Bytes: facts[conflict.Index].Bytes}
		}
	}
	return facts
}

// sumUpZones sets t.listed. It takes over the runs that a previous snapshot, which may be nil, has too.
func (t *Snapshot) sumUpZones(previous *Snapshot) {
	var oldRuns [][]*Part
	if previous != nil && previous.listed != nil {
		oldRuns = slices.Collect(slices.Chunk(previous.manifest.Parts, runParts))
	}
	for parts := range slices.Chunk(t.manifest.Parts, runParts) {
		if run := len(t.listed); run < len(oldRuns) && slices.Equal(oldRuns[run], parts) {
			t.listed = append(t.listed, previous.listed[run])
			continue
		}
		summaries := make([]listedSummary, len(t.manifest.Columns))
		for _, part := range parts {
			for column := range summaries {
				summaries[column].add(part, column)
			}
		}
		t.listed = append(t.listed, summaries)
	}
}

// listedSummary sums up the zones of some parts in a column.
// Deleted rows are among them, so a count of NULLs is exact only if it is zero.
type listedSummary struct {
	least, greatest         types.Value
	nulls                   int64
	mayHaveNulls, unbounded bool
}

func (s *listedSummary) add(part *Part, column int) {
	if part.Zones == nil || part.Zones[column] == nil {
		s.mayHaveNulls, s.unbounded = true, true
		return
	}
	z := part.Zones[column]
	s.mayHaveNulls = s.mayHaveNulls || z.Nulls != 0
	if z.AllNull() {
		s.nulls += part.Rows
		return
	}
	s.nulls += max(z.Nulls, 0)
	s.merge(&listedSummary{least: z.Min, greatest: z.Max, unbounded: z.Min.IsNull() || z.NaN})
}

func (s *listedSummary) merge(other *listedSummary) {
	s.nulls += other.nulls
	s.mayHaveNulls = s.mayHaveNulls || other.mayHaveNulls
	s.unbounded = s.unbounded || other.unbounded
	if other.least.Compare(s.least) < 0 {
		s.least = other.least
	}
	if !other.greatest.IsNull() && (s.greatest.IsNull() || other.greatest.Compare(s.greatest) > 0) {
		s.greatest = other.greatest
	}
}

func (s *listedSummary) facts(columnType types.Type) catalog.ColumnFacts {
	const numberBytes, otherBytes = 8, 24
	facts := catalog.ColumnFacts{Nulls: s.nulls, NullsExact: !s.mayHaveNulls, Bytes: numberBytes}
	if columnType.Layout() == types.Bytes || columnType.IsNested() {
		facts.Bytes = otherBytes
	}
	if !s.unbounded {
		facts.Min, facts.Max = s.least, s.greatest
	}
	return facts
}
