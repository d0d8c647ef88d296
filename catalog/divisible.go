package catalog

// Divisible is a table that processes can share out, and whose scans keep to [ScanRequest.Share].
// Two snapshots with the same [Facts.Version] or [Facts.Pin] number and deal their rows alike.
type Divisible interface {
	Table
	// RowRanges returns, in order, the runs of rows that a scan would not rule out at once. It reads no rows.
	RowRanges(request *ScanRequest) []RowRange
}

// RowRange is a run of rows that is cheapest to read as a whole, such as a row group. Rows may be a guess.
type RowRange struct {
	FirstRowID, Rows int64
	// Step, if not zero, is the length of the pieces that it is decoded in.
	Step int64
}

// Cuts returns the rising row ids at which to cut ranges into up to the given number
// of slices, which are about equal and on average no smaller than leastRows.
//
// A cut falls inside a range, or a step of one, only if that is longer than a slice, and otherwise at its nearer end.
// Ranges of 100, 100 and 400 rows in four slices are cut at 200, 300 and 450.
func Cuts(ranges []RowRange, slices int, leastRows int64) (cuts []int64) {
	var total, before int64
	for _, r := range ranges {
		total += r.Rows
	}
	count := max(1, min(int64(slices), total/leastRows))
	share := total / count
	for i := int64(1); i < count; i++ {
		for before+ranges[0].Rows <= i*share {
			before += ranges[0].Rows
			ranges = ranges[1:]
		}
		r, offset := ranges[0], i*share-before
		if r.Rows <= share { // too small to be worth decoding in two places
			offset = (offset + r.Rows/2) / r.Rows * r.Rows
		} else if r.Step > 0 && r.Step <= share {
			offset = min((offset+r.Step/2)/r.Step*r.Step, r.Rows)
		}
		if cut := r.FirstRowID + offset; len(cuts) == 0 || cut > cuts[len(cuts)-1] {
			cuts = append(cuts, cut)
		}
	}
	return cuts
}
