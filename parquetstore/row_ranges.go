package parquetstore

import (
	"math"
	"slices"

	"chevron/catalog"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// RowRanges implements [catalog.Divisible]. A file that is not open is one range.
func (t *Snapshot) RowRanges(request *catalog.ScanRequest) (ranges []catalog.RowRange) {
	for _, position := range t.prune(request) {
		part := t.manifest.Parts[position]
		if file := t.ifOpen(position); file != nil {
			ranges = append(ranges, scan.RowRanges(t, file, request)...)
		} else {
			ranges = append(ranges, catalog.RowRange{FirstRowID: t.firstRowIDs[position], Rows: part.Rows})
		}
	}
	return ranges
}

// pruneByShare drops the parts that have no rows of a share, so that a partition opens only its own files.
func (t *Snapshot) pruneByShare(parts []uint32, share catalog.Share) []uint32 {
	if share.IsWhole() {
		return parts
	}
	deal := scan.NewDeal(t, share)
	return slices.DeleteFunc(parts, func(part uint32) bool {
		end := int64(math.MaxInt64)
		if int(part)+1 < len(t.firstRowIDs) {
			end = t.firstRowIDs[part+1]
		}
		return !deal.MayHave(&t.manifest.Parts[part].Part, t.firstRowIDs[part], end)
	})
}

// pruneByRowID drops the parts that lie outside a range of row ids.
func (t *Snapshot) pruneByRowID(parts []uint32, within *catalog.Range) []uint32 {
	return slices.DeleteFunc(parts, func(part uint32) bool {
		next := int(part) + 1
		return !within.Hi.IsNull() && t.firstRowIDs[part] > types.As[int64](within.Hi) ||
			!within.Lo.IsNull() && next < len(t.firstRowIDs) && t.firstRowIDs[next] <= types.As[int64](within.Lo)
	})
}
