package parquetstore

import (
	"slices"
	"sync"

	"chevron/catalog"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/types"
	"chevron/vector"
)

// Parts are pruned in two steps: first runs of this many as a whole, and then each part of the runs that are left.
// The files of a partition mostly lie together, so a query for one looks at few others.
const runParts = 1024

// columnZones is what is known of a column without opening a file. It has an entry for each run of parts.
type columnZones struct {
	// ofRuns has bounds that hold for all parts of a run, or nil.
	ofRuns  []*footer.Zone
	ofParts []func() *scan.FileZones
}

func (t *Snapshot) zonesOf(column int) *columnZones {
	known := new(columnZones)
	for parts := range slices.Chunk(t.manifest.Parts, runParts) {
		known.ofRuns = append(known.ofRuns, scan.Enclose(t.zonesIn(parts, column)))
		known.ofParts = append(known.ofParts, sync.OnceValue(func() *scan.FileZones {
			return scan.NewFileZones(t.manifest.Columns[column].Type, t.zonesIn(parts, column))
		}))
	}
	return known
}

// zonesIn returns a zone or nil for each of some parts: the part's own, or else that of its block. Blocks are not
// used in a table with faulty parts, where it depends on partitions alone whether a query fails.
func (t *Snapshot) zonesIn(parts []*Part, column int) []*footer.Zone {
	zones := make([]*footer.Zone, len(parts))
	var lastBlock *block
	var blockZone *footer.Zone
	for i, part := range parts {
		if part.Zones != nil && part.Zones[column] != nil {
			zones[i] = part.Zones[column]
			continue
		}
		b := part.block.Load()
		if b == nil || t.faulty != nil {
			continue
		}
		if b != lastBlock {
			lastBlock, blockZone = b, b.summaries[column].Zone()
		}
		zones[i] = blockZone
	}
	return zones
}

// prune returns the positions of the parts that may have rows for a request, in order.
func (t *Snapshot) prune(request *catalog.ScanRequest) []uint32 {
	columnTypes := make([]types.Type, len(request.Columns))
	for i, column := range request.Columns {
		columnTypes[i] = column.Type(t)
	}
	parts := t.pruneByShare(t.candidates(request, columnTypes), request.Share)
	for _, filter := range request.Filters {
		isOnRowID := len(filter.Columns) == 1 && request.Columns[filter.Columns[0]].Index == catalog.RowID
		if isOnRowID && filter.Within != nil {
			parts = t.pruneByRowID(parts, filter.Within)
		}
		if len(filter.Columns) == 1 && request.Columns[filter.Columns[0]].Index == catalog.FileName {
			parts = t.pruneByFileName(parts, filter, request.BatchSize)
		}
		known := t.zonesFor(request, filter)
		if known == nil {
			continue
		}
		parts = pruneEachRun(parts, func(run int, inRun []uint32) []uint32 {
			fileZones := make([]*scan.FileZones, len(known))
			for i, column := range known {
				fileZones[i] = column.ofParts[run]()
			}
			return scan.Prune(inRun, filter, columnTypes, fileZones, request.BatchSize)
		})
		if t.manifest.Prune != nil && len(filter.Columns) == 1 {
			parts = t.manifest.Prune(parts, request.Columns[filter.Columns[0]].Index, filter)
		}
	}
	return parts
}

// zonesFor returns the zones of each column of a filter, or nil unless all are whole columns of the table.
func (t *Snapshot) zonesFor(request *catalog.ScanRequest, filter *catalog.Filter) (known []*columnZones) {
	for _, c := range filter.Columns {
		column := request.Columns[c]
		if column.Index < 0 || len(column.Path) > 0 {
			return nil
		}
		known = append(known, t.columnZones[column.Index]())
	}
	return known
}

// candidates returns the parts that a request names, or else those of the runs that its filters do not rule out.
func (t *Snapshot) candidates(request *catalog.ScanRequest, columnTypes []types.Type) (parts []uint32) {
	if request.Parts != nil {
		for _, part := range slices.Sorted(slices.Values(request.Parts)) {
			parts = append(parts, uint32(part))
		}
		return parts
	}
	total := len(t.manifest.Parts)
	runs := slices.Clone(vector.Sequence((total + runParts - 1) / runParts))
	for _, filter := range request.Filters {
		if known := t.zonesFor(request, filter); len(known) == 1 {
			runs = scan.PruneByZones(runs, filter, columnTypes, func() []*footer.Zone { return known[0].ofRuns })
		}
	}
	parts = make([]uint32, 0, min(total, len(runs)*runParts))
	for _, run := range runs {
		for part := run * runParts; part < min((run+1)*runParts, uint32(total)); part++ {
			parts = append(parts, part)
		}
	}
	return parts
}

// pruneEachRun passes the parts of each run to prune, by their positions in the run, and
// returns those that it keeps in the memory of parts.
func pruneEachRun(parts []uint32, prune func(run int, inRun []uint32) []uint32) []uint32 {
	kept := parts[:0]
	for len(parts) > 0 {
		run := parts[0] / runParts
		count, _ := slices.BinarySearch(parts, (run+1)*runParts)
		for i := range parts[:count] {
			parts[i] %= runParts
		}
		for _, part := range prune(int(run), parts[:count]) {
			kept = append(kept, run*runParts+part)
		}
		parts = parts[count:]
	}
	return kept
}
