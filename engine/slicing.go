package engine

import (
	"slices"

	"chevron/catalog"
	"chevron/logical"
	"chevron/types"
)

// maxSmallRows is the size of the largest table that every slice of a query may read in full.
const maxSmallRows = 1_000_000

// outline is the parts of a bound plan, those of its subqueries included, in an order that the text decides.
// Slices are defined on the bound plan because each replica optimises it in its own way.
type outline struct {
	root        logical.Node
	scans       []*logical.Scan
	definitions map[logical.SharedID]logical.Node
	readers     map[logical.SharedID]int
	// unrepeatable says that some node may have other rows each time that it runs, or gives them an order.
	unrepeatable bool
}

func outlineOf(root logical.Node) *outline {
	o := &outline{root: root, definitions: map[logical.SharedID]logical.Node{}, readers: map[logical.SharedID]int{}}
	logical.Walk(root, o.visit)
	return o
}

func (o *outline) visit(n logical.Node) bool {
	repeatable := true
	switch n := n.(type) {
	case *logical.Scan:
		o.scans = append(o.scans, n)
	case *logical.With:
		o.definitions[n.ID] = n.Definition
	case *logical.Ref:
		o.readers[n.ID]++
	case *logical.Join:
		repeatable = n.Nearest == nil // which may choose among ties
	case *logical.Values, *logical.Filter, *logical.Project, *logical.Union, *logical.Unnest:
	default:
		repeatable = false
	}
	for _, e := range logical.ExprsOf(n) {
		repeatable = repeatable && !logical.IsVolatile(e)
		logical.Contains(e, func(e logical.Expr) bool {
			if subquery, ok := e.(*logical.Subquery); ok {
				logical.Walk(subquery.Plan, o.visit)
			}
			return false
		})
	}
	o.unrepeatable = o.unrepeatable || !repeatable
	return true
}

// sliceable returns the scans s for which the plan over all of s is the union of the plan over each slice of s.
func (o *outline) sliceable(n logical.Node) []*logical.Scan {
	switch n := n.(type) {
	case *logical.Scan:
		return []*logical.Scan{n}
	case *logical.Filter, *logical.Project, *logical.Unnest:
		return o.sliceable(n.Inputs()[0])
	case *logical.With:
		return o.sliceable(n.Body)
	case *logical.Ref:
		if o.readers[n.ID] == 1 {
			return o.sliceable(o.definitions[n.ID])
		}
	case *logical.Join:
		if n.Kind == logical.InnerJoin {
			return append(o.sliceable(n.Left), o.sliceable(n.Right)...)
		}
		if n.Kind != logical.FullJoin {
			return o.sliceable(n.Left)
		}
	}
	return nil
}

// driver returns the scan to slice, which is of the largest table, or nil if the plan must stay whole.
func (o *outline) driver() (driver *logical.Scan) {
	if o.unrepeatable {
		return nil
	}
	rows := func(scan *logical.Scan) int64 { return scan.Table.Facts().Rows }
	for _, scan := range o.sliceable(o.root) {
		if _, ok := scan.Table.(catalog.Divisible); ok && (driver == nil || rows(scan) > rows(driver)) {
			driver = scan
		}
	}
	if driver == nil || slices.ContainsFunc(o.scans, func(scan *logical.Scan) bool {
		return scan.Table.Facts().Version == "" || scan != driver && rows(scan) > min(rows(driver), maxSmallRows)
	}) {
		return nil
	}
	return driver
}

// tableSlice is the rows of one scan of an outline whose ids are in [From, To).
type tableSlice struct {
	Scan     int
	From, To int64
}

// restrict returns the plan over a slice.
// The limit is an ordinary filter, so no rule can take facts about the table for facts about the slice.
func (o *outline) restrict(b *logical.Builder, s tableSlice) logical.Node {
	whole := o.scans[s.Scan]
	numbered, id := *whole, b.NewColumn("row_id", types.BigInt)
	rowIDs := logical.ScanColumn{ID: id, Column: catalog.Column{Index: catalog.RowID}}
	numbered.Columns = append(slices.Clip(whole.Columns), rowIDs)
	bound := func(op logical.CompareOp, rowID int64) logical.Expr {
		return &logical.Compare{Op: op, Left: b.Ref(id), Right: &logical.Const{Value: types.BigIntOf(rowID)}}
	}
	bounds := []logical.Expr{bound(logical.GreaterEqual, s.From), bound(logical.Less, s.To)}
	within := logical.NewFilter(logical.New(&numbered), bounds)
	var replace func(logical.Node) logical.Node
	replace = func(n logical.Node) logical.Node {
		if n == whole {
			return logical.NewProject(within, whole.Props().Output, nil)
		}
		return logical.MapInputs(n, replace)
	}
	return replace(o.root)
}
