package costed

import (
	"slices"

	"chevron/catalog"
	"chevron/costing"
	"chevron/logical"
	"chevron/types"
)

// A second scan pays only if all of these are reached.
const (
	minLateWidth  = 8       // the width of the columns that wait: two texts, or eight numbers
	minLateShrink = 100     // the rows that are sorted, for each that is kept
	minLateValues = 1 << 20 // the values that need not be read, which must outweigh starting a scan and a join
)

// rowsPerScatteredRow is about how many rows are decoded or loaded along with one that a filter has picked.
const rowsPerScatteredRow = 16

// FetchLate is late materialization. It picks the first rows of an order by the few columns that decide it, and then
// reads the others for those rows alone. A runtime filter on the row ids makes the second scan skip the rest.
//
//	Sort(Scan(key, wide), top n)  =>  Sort(Join(id = id', Scan(id', wide), Sort(Scan(key, id), top n)))
func FetchLate(b *logical.Builder, e *costing.Estimator, n logical.Node) logical.Node {
	n = b.MapInputs(n, func(input logical.Node) logical.Node { return FetchLate(b, e, input) })
	sort, ok := n.(*logical.Sort)
	if !ok || sort.Limit == logical.Unlimited || e.Rows(sort.Input) < minLateShrink*float64(sort.Limit) {
		return n
	}
	rows := e.Rows(sort.Input)
	var fetches []*logical.Join
	// narrow returns a node without those idle columns that can wait, and with the row ids to find them by.
	// A column is idle if no node up to the sort reads it.
	var narrow func(n logical.Node, idle logical.ColSet) logical.Node
	narrow = func(n logical.Node, idle logical.ColSet) logical.Node {
		idle = idle.Intersect(n.Props().Output)
		if scan, ok := n.(*logical.Scan); ok {
			width := e.Width(idle)
			touched := min(min(rows, e.Rows(n))*rowsPerScatteredRow, costing.RowsScanned(scan))
			if width < minLateWidth || touched*width < minLateValues || scan.Table.Facts().Parts == nil {
				return n
			}
			first, fetch := splitScan(b, scan, idle)
			fetches = append(fetches, fetch)
			return first
		}
		idle = idle.Minus(logical.ColumnsOf(logical.ExprsOf(n)...))
		switch n := n.(type) {
		case *logical.Filter:
			return logical.WithInputs(n, narrow(n.Input, idle))
		case *logical.Project:
			input := narrow(n.Input, idle)
			added := input.Props().Output.Minus(n.Input.Props().Output)
			if input != n.Input {
				return logical.NewProject(input, n.Pass.Intersect(input.Props().Output).Union(added), n.Computed)
			}
		case *logical.Join:
			if n.Kind == logical.InnerJoin {
				return logical.WithInputs(n, narrow(n.Left, idle), narrow(n.Right, idle))
			}
			if n.Kind != logical.FullJoin {
				return logical.WithInputs(n, narrow(n.Left, idle), n.Right)
			}
		}
		return n
	}
	picked := logical.WithInputs(n, narrow(sort.Input, n.Props().Output.Minus(logical.SortColumns(sort.Keys))))
	if len(fetches) == 0 {
		return n
	}
	for _, fetch := range fetches {
		picked = logical.NewJoin(logical.InnerJoin, fetch.Left, picked, fetch.On)
	}
	return logical.New(&logical.Sort{Input: picked, Keys: sort.Keys, Limit: logical.Unlimited})
}

// splitScan returns a scan without some columns, and the left input and the condition of a join that adds them.
func splitScan(b *logical.Builder, scan *logical.Scan, late logical.ColSet) (logical.Node, *logical.Join) {
	rowID := func() logical.ScanColumn {
		return logical.ScanColumn{ID: b.NewColumn("row_id", types.BigInt), Column: catalog.Column{Index: catalog.RowID}}
	}
	second := &logical.Scan{Table: scan.Table, Share: scan.Share, Columns: []logical.ScanColumn{rowID()}}
	first := *scan
	first.Columns = []logical.ScanColumn{rowID()}
	// A column that a filter reads is read by both scans, by the first under another id.
	filtered := logical.ColumnsOf(scan.Filters...)
	renaming := logical.Renaming{Columns: map[logical.ColumnID]logical.ColumnID{}}
	for _, c := range scan.Columns {
		if late.Has(c.ID) {
			second.Columns = append(second.Columns, c)
			if !filtered.Has(c.ID) {
				continue
			}
			renaming.Columns[c.ID] = b.NewColumnLike(c.ID)
			c.ID = renaming.Columns[c.ID]
			first.Hidden = first.Hidden.With(c.ID)
		}
		first.Columns = append(first.Columns, c)
	}
	first.Filters = slices.Clone(scan.Filters)
	for i, filter := range first.Filters {
		first.Filters[i] = renaming.Expr(filter)
	}
	on := &logical.Compare{Op: logical.Equal, Left: b.Ref(second.Columns[0].ID), Right: b.Ref(first.Columns[0].ID)}
	return logical.New(&first), &logical.Join{Left: logical.New(second), On: []logical.Expr{on}}
}
