package catalog

// Divisible is a table that processes can share out by [RowID]:
// two snapshots with the same [Facts.Version] number their rows alike.
type Divisible interface {
	Table
	// Spans returns, in order, the runs of rows that a scan would not rule out at once. It reads no rows.
	Spans(request *ScanRequest) []Span
}

// Span is a run of rows that is cheapest to read as a whole, such as a row group. Rows may be a guess.
type Span struct{ FirstRowID, Rows int64 }

// Cuts returns the rising row ids at which to cut spans into up to the given number
// of slices, which are about equal and on average no smaller than leastRows.
func Cuts(spans []Span, slices int, leastRows int64) (cuts []int64) {
	var total, before int64
	for _, span := range spans {
		total += span.Rows
	}
	count := max(1, min(int64(slices), total/leastRows))
	share := total / count
	for i := int64(1); i < count; i++ {
		for before+spans[0].Rows <= i*share {
			before, spans = before+spans[0].Rows, spans[1:]
		}
		span, offset := spans[0], i*share-before
		if span.Rows <= share { // too small to be worth decoding in two places
			offset = (offset + span.Rows/2) / span.Rows * span.Rows
		}
		if cut := span.FirstRowID + offset; len(cuts) == 0 || cut > cuts[len(cuts)-1] {
			cuts = append(cuts, cut)
		}
	}
	return cuts
}
