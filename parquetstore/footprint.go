package parquetstore

import (
	"unsafe"

	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
)

// These estimate the memory of what a snapshot holds, for the budget.
const (
	// partBytes is for a part, the function that opens it and its entries in a snapshot's lists.
	partBytes = 288
	// zoneBytes is for a zone with its bounds.
	zoneBytes = 120
	// recordBytes is for a file of a plain dataset: its record, its place in a listing, and its store's watch on it.
	recordBytes = 512
	// columnBytes is for the name, the target and the facts of a table's column, and fieldBytes for a file's.
	columnBytes, fieldBytes = 512, 64
	summaryBytes            = int64(unsafe.Sizeof(scan.Summary{})) + 32 // with its bounds
)

// ZonesFootprint estimates the memory of some zones, any of which may be nil.
func ZonesFootprint(zones []*footer.Zone) int64 {
	size := 8 * int64(len(zones))
	for _, z := range zones {
		if z != nil {
			size += zoneBytes
		}
	}
	return size
}

// Footprint estimates the memory of a part that is not open.
func (p *Part) Footprint() int64 { return partBytes + int64(len(p.Path)) + ZonesFootprint(p.Zones) }

// footprint estimates the memory that the snapshot takes, which includes no footers.
func (t *Snapshot) footprint() int64 {
	return t.manifest.Bytes + int64(len(t.manifest.Columns))*(columnBytes+int64(len(t.listed))*summaryBytes)
}

// footprint estimates the memory of the index, given the stretches that have parts.
func (x *fileIndex) footprint(inTable []stretch) int64 {
	size := int64(len(x.records))*recordBytes + int64(len(x.blocks)*len(x.layout.columns))*summaryBytes
	for _, s := range inTable {
		parts, zones := int64(s.to-s.from), ZonesFootprint(x.parts[s.from].Zones)
		if x.layout.fileName >= 0 {
			zones *= parts // otherwise the files of a partition share them
		}
		size += parts*(partBytes+int64(len(s.first.info.Path))) + zones
	}
	for _, position := range x.unsettled {
		size += x.records[position].footerBytes
	}
	for _, schema := range x.schemas {
		size += int64(len(schema.fields)) * fieldBytes
	}
	return size
}
