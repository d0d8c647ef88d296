package scan

import (
	"chevron/catalog"
	"chevron/parquetstore/column"
	"chevron/parquetstore/footer"
	"chevron/types"
	"chevron/vector"
)

// Outline is what is known of one column in each file of a table without opening any.
type Outline struct {
	// Zones is nil if nothing is, and has nil for a file of which nothing is.
	Zones []*footer.Zone
	// Constants, if not nil, has the one value that the column takes in each file.
	Constants *vector.Vector
}

// Prune drops from a list of files, given by position, those in which no row passes a filter.
// It returns the rest in the same memory. outlines has an entry for each column of the filter.
func Prune(files []uint32, filter *catalog.Filter, columns []types.Type, outlines []*Outline, batchSize int) []uint32 {
	if passed, ok := pruneByPredicate(files, filter, outlines, batchSize); ok {
		return append(files[:0], passed...)
	}
	h := newHint(filter, columns)
	if h == nil || outlines[0].Zones == nil {
		return files
	}
	kept := files[:0]
	for _, file := range files {
		if z := outlines[0].Zones[file]; z == nil || h.judge(z) != column.None {
			kept = append(kept, file)
		}
	}
	return kept
}

// pruneByPredicate applies a filter of any form whose columns are all constant in each file.
// A failure decides nothing, since it may be for a file whose rows another filter removes.
func pruneByPredicate(files []uint32, filter *catalog.Filter, outlines []*Outline, batchSize int) (passed []uint32, ok bool) {
	arguments := new(vector.Batch)
	for _, outline := range outlines {
		if outline.Constants == nil {
			return nil, false
		}
		arguments.Columns = append(arguments.Columns, vector.New(outline.Constants.Type()))
	}
	if len(outlines) == 0 || filter.Tightening != nil {
		return nil, false
	}
	predicate := filter.New()
	for ; len(files) > 0; files = files[arguments.Rows:] {
		arguments.Rows = min(batchSize, len(files))
		for i, outline := range outlines {
			arguments.Columns[i].Gather(outline.Constants, files[:arguments.Rows])
		}
		rows, err := predicate(arguments)
		if err != nil {
			return nil, false
		}
		for _, row := range rows {
			passed = append(passed, files[row])
		}
	}
	return passed, true
}
