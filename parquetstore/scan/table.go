// Package scan reads a table that is a list of Parquet files.
//
// # Terms
//
//   - A zone is what is known of a column in a run of rows: its least and greatest value, and its NULLs. Files, row
//     groups and pages have zones.
//   - A stripe is a row group, or up to about 128,000 rows of a long one. It is the unit of decoding and caching.
//   - A segment is one column of one stripe, decoded into a narrow form; see package column.
//   - A morsel is the work that a worker takes at a time: one stripe, several small ones, or a part of a cached one.
//   - A hint is what a filter says of itself beyond its predicate, such as a range or a list of values (hint.go).
//
// # A scan from start to end
//
// Take SELECT name FROM t WHERE day = '2024-05-01' AND price > 10.
//
// The caller has already dropped the files that partition values rule out (prune.go), and has matched the columns of
// the rest with the table's (bind.go). [Scanner.Plan] drops the row groups whose zones rule out a hint, cuts the others
// into stripes, and makes morsels of those (morsels.go). Each worker has a reader (reader.go), which takes each stripe
// of its morsels through three steps. They narrow one selection of the stripe's rows:
//
//  1. Pruning: Bloom filters, the page index or the cache's block bounds drop runs of rows that cannot have that day.
//  2. Filtering: each filter in turn, the cheapest for what it removes first, fetches its columns and narrows the
//     selection (filter.go). If no row has the day, price and name are never fetched.
//  3. Gathering: name is fetched, and the rows that are left become batches. A column that the file holds as another
//     type than the table's is converted only now (convert.go).
//
// To fetch a column is to find its segment in the cache (cache.go) or to decode it: all of it if the cache will keep
// it, and otherwise only the pages with selected rows. The bytes of remote files are asked for ahead of the readers
// (prefetch.go). Where the files are too many for their footers to be held at once, each morsel opens and plans its
// own (deferred.go).
//
// A column of text that a scan examines, and finds in the cache, first gets one dictionary for all its stripes
// (dictionary.go). A filter then tests each entry once for all readers (verdicts.go).
package scan

import (
	"context"
	"slices"
	"sync/atomic"

	"chevron/catalog"
	"chevron/internal/slice"
	"chevron/parquetstore/column"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/schema"
	"chevron/types"
)

// File is a Parquet file as a part of a table.
type File struct {
	Footer *footer.File
	// Columns says where each column of the table comes from.
	Columns []Source
	// Deleted, if set, has the positions of the file's rows that are not in the table.
	Deleted *catalog.Bitmap
	// FirstRowID is the [catalog.RowID] of the file's first row.
	FirstRowID int64
	// Name is its [catalog.FileName].
	Name string
	// Part is what the table lists it as. Only the scan of a share needs that.
	Part *catalog.Part
	// Conflicts has the columns that must not be scanned.
	Conflicts []Conflict
	// A deferred scan leaves row groups out of the footer: groupsOmitted in all, and groupsBefore at its start.
	groupsOmitted, groupsBefore int
}

// Conflict is a column whose values in a file do not fit the table's type.
type Conflict struct {
	catalog.Column
	Err error
}

// Source is a node of a file's schema, or if Node is nil a value for every row. [Bind] finds them.
type Source struct {
	Node     *schema.Node
	Constant types.Value
	// RowNumber says that the column has the position of each row in the file, in place of a constant.
	RowNumber bool
	// conversion is nil if the node is of the column's type.
	conversion *conversion
}

// source returns where a column, which is not the row id, comes from.
func (f *File) source(c catalog.Column) Source {
	if c.Index == catalog.FileName {
		return Source{Constant: types.VarcharOf(f.Name)}
	}
	s := f.Columns[c.Index]
	for _, member := range c.Path {
		switch {
		case s.conversion != nil:
			s = s.conversion.member(s.Node, member)
		case s.Node != nil:
			s.Node = s.Node.Children[member]
		case s.Constant.IsNull():
			s.Constant = types.NullOf(s.Constant.Type.Fields()[member].Type)
		default:
			s.Constant = s.Constant.Members()[member]
		}
	}
	return s
}

// counter reports whether a column numbers the rows, and what it has for the first of the file.
func (f *File) counter(c catalog.Column) (first int64, counts bool) {
	if c.Index == catalog.RowID {
		return f.FirstRowID, true
	}
	return 0, c.Index != catalog.FileName && f.Columns[c.Index].RowNumber
}

// zone returns what is certain about a column in a row group. It may use spare for that.
func (f *File) zone(c catalog.Column, group *footer.RowGroup, spare *footer.Zone) *footer.Zone {
	if first, counts := f.counter(c); counts {
		first += group.FirstRow
		last := first + group.Rows - 1
		*spare = footer.Zone{Min: types.BigIntOf(first), Max: types.BigIntOf(last), Rows: group.Rows, Attained: true}
		return spare
	}
	switch s := f.source(c); {
	case s.Node == nil && s.Constant.IsNull():
		*spare = footer.Zone{Rows: group.Rows, Nulls: group.Rows}
	case s.Node == nil:
		*spare = footer.Zone{Min: s.Constant, Max: s.Constant, Rows: group.Rows, Attained: true}
	case s.Node.IsLeaf() && s.conversion != nil:
		*spare = s.conversion.zone(group.Chunks[s.Node.Leaf].Zone)
	case s.Node.IsLeaf():
		return &group.Chunks[s.Node.Leaf].Zone
	default:
		*spare = footer.Zone{Rows: group.Rows, Nulls: footer.UnknownNulls}
	}
	return spare
}

// Scanner is what the scans of a server share.
type Scanner struct {
	// Cache is nil if there is none.
	Cache *Cache
	bases column.Bases
	// unifying says that a scan is making a column's dictionary.
	unifying atomic.Bool
}

// plan is a scan that has been cut into morsels. Its readers share it, and do not change it.
type plan struct {
	scanner *Scanner
	request *catalog.ScanRequest
	types   []types.Type // of the request's columns
	deal    Deal
	// stripes has those to read, in order. One that several morsels share is there once for each.
	stripes []column.Stripe
	// files has the file of each stripe, and ranges which of its rows to read.
	files  []*File
	ranges []rowRange
	// starts has the first stripe of each morsel, and then their number.
	starts []int
	shared *sharedByFilters
}

// Plan plans a read of the given files of a table. It does not look at [catalog.ScanRequest.Parts].
func (s *Scanner) Plan(
	ctx context.Context, table catalog.Table, files []*File, request *catalog.ScanRequest,
) (catalog.CountedScan, error) {
	p := &plan{scanner: s, request: request, deal: NewDeal(table, request.Share)}
	var hints []*hint
	p.types, hints = hintsOf(table, request)
	p.addFiles(files, hints)
	p.shared = &sharedByFilters{batchSize: request.BatchSize, rows: p.rows()}
	if err := p.unifyColumns(); err != nil {
		return nil, err
	}
	return p.withPrefetch(ctx, hints), ctx.Err()
}

// addFiles cuts the row groups that hints do not rule out into the morsels of an empty plan.
func (p *plan) addFiles(files []*File, hints []*hint) {
	request := p.request
	var spare footer.Zone
	// Looking through a bitmap for each row group is slow, and readers do it anyway, in parallel.
	// Only the bytes of a remote file are asked for before a reader has looked.
	quickHints := slice.Map(hints, (*hint).withoutMembers)
	for _, file := range files {
		fileHints := quickHints
		if file.Footer.Remote() {
			fileHints = hints
		}
		p.stripes = slices.Grow(p.stripes, len(file.Footer.RowGroups))
		kept := 0
		for i := range file.Footer.RowGroups {
			if group := &file.Footer.RowGroups[i]; file.mayMatch(group, request, fileHints, &spare) {
				maxRows := p.stripeRows(file, group)
				p.stripes = column.AppendStripes(p.stripes, file.Footer, group, maxRows, request.Account)
				if p.keepShare(file, i) {
					kept++
				}
			}
		}
		request.Tally.PlanFile(file.FirstRowID, kept, len(file.Footer.RowGroups)-kept)
		for len(p.files) < len(p.stripes) {
			p.files = append(p.files, file)
		}
	}
	p.cutMorsels()
}

// stripeRows returns the most rows for a stripe of a row group, or 0 for the stripes that the cache has. Stripes that
// are only passed through are kept so short that text is still in the processor's cache when it is used.
func (p *plan) stripeRows(file *File, group *footer.RowGroup) int64 {
	const stripeBytes = 1 << 20
	// Replicas deal out the same stripes, whether or not each has a cache.
	if p.scanner.Cache != nil || file.Footer.Remote() || p.request.Share.Replicas > 1 {
		return 0
	}
	widest := int64(1)
	for _, c := range p.request.Columns {
		if c.Index == catalog.RowID {
			continue
		}
		if node := file.source(c).Node; node != nil && node.IsLeaf() {
			widest = max(widest, group.Chunks[node.Leaf].UncompressedSize/group.Rows)
		}
	}
	return max(stripeBytes/widest, 1)
}

// rows returns the number of rows in all morsels, deleted ones included.
func (p *plan) rows() (total int) {
	for _, r := range p.ranges {
		total += r.len()
	}
	return total
}

func (p *plan) Morsels() int { return len(p.starts) - 1 }

// RowsIn implements [catalog.CountedScan].
// Remote files are fetched ahead in order, so their morsels cannot be left out.
func (p *plan) RowsIn(morsel int) (rows int64, known bool) {
	for i := p.starts[morsel]; i < p.starts[morsel+1]; i++ {
		if p.files[i].Deleted != nil || p.files[i].Footer.Remote() {
			return 0, false
		}
		rows += int64(p.ranges[i].len())
	}
	return rows, len(p.request.Filters) == 0
}

// hintsOf returns the types of a request's columns, and what its filters say about their values.
func hintsOf(table catalog.Table, request *catalog.ScanRequest) (columns []types.Type, hints []*hint) {
	for _, c := range request.Columns {
		columns = append(columns, c.Type(table))
	}
	for _, filter := range request.Filters {
		if h := newHint(filter, columns); h != nil {
			hints = append(hints, h)
		}
	}
	return columns, hints
}

// mayMatch reports whether the statistics of a row group allow a row of it to pass.
func (f *File) mayMatch(group *footer.RowGroup, request *catalog.ScanRequest, hints []*hint, spare *footer.Zone) bool {
	for _, h := range hints {
		if h.judge(f.zone(request.Columns[h.column], group, spare)) == column.None {
			return false
		}
	}
	return true
}

// RowRanges returns the row groups of a table's file that [Scanner.Plan] would keep.
func RowRanges(table catalog.Table, file *File, request *catalog.ScanRequest) (ranges []catalog.RowRange) {
	_, hints := hintsOf(table, request)
	var spare footer.Zone
	for i := range file.Footer.RowGroups {
		if group := &file.Footer.RowGroups[i]; file.mayMatch(group, request, hints, &spare) {
			step := column.AppendStripes(nil, file.Footer, group, 0, request.Account)[0].To
			first := file.FirstRowID + group.FirstRow
			ranges = append(ranges, catalog.RowRange{FirstRowID: first, Rows: group.Rows, Step: step})
		}
	}
	return ranges
}
