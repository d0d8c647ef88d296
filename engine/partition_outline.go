package engine

import (
	"slices"

	"chevron/catalog"
	"chevron/function"
	"chevron/logical"
	"chevron/types"
)

// outline is the parts of a bound plan, those of its subqueries included, in an order that the text decides.
// Partitions are defined on the bound plan because each replica optimises it in its own way.
type outline struct {
	root        logical.Node
	scans       []*logical.Scan
	definitions map[logical.SharedID]logical.Node
	readers     map[logical.SharedID]int
	// merged has the nodes at the top that each partition computes over its own share, for the caller to merge.
	merged []logical.Node
	// unrepeatable says that some other node may have other rows each time that it runs, or gives them an order.
	unrepeatable bool
}

// outlineOf describes a plan for a caller that merges partial results, or for one that does not.
func outlineOf(root logical.Node, merges bool) *outline {
	o := &outline{root: root, definitions: map[logical.SharedID]logical.Node{}, readers: map[logical.SharedID]int{}}
	if merges {
		o.merged = mergeable(root)
	}
	logical.Walk(root, o.visit)
	return o
}

// scansIn returns the scans of a plan and of its subqueries.
func scansIn(n logical.Node) []*logical.Scan { return outlineOf(n, false).scans }

// mergeable returns the topmost aggregate, limit, or limit and its sort, if only projections are above that.
func mergeable(n logical.Node) []logical.Node {
	switch n := n.(type) {
	case *logical.Project:
		return mergeable(n.Input)
	case *logical.With:
		return mergeable(n.Body)
	case *logical.Aggregate:
		return []logical.Node{n}
	case *logical.Limit:
		if n.Offset > 0 {
			return nil
		}
		if sort, ok := n.Input.(*logical.Sort); ok {
			return []logical.Node{n, sort}
		}
		return []logical.Node{n}
	}
	return nil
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
		repeatable = slices.Contains(o.merged, n)
	}
	for _, e := range logical.ExprsOf(n) {
		repeatable = repeatable && !logical.Contains(e, mayVary)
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

// mayVary reports whether e is a call that two replicas may answer differently. error() is volatile only so that it
// stays where it was written, and has no result that could differ.
func mayVary(e logical.Expr) bool {
	call, ok := e.(*logical.Call)
	return ok && call.Fn.Traits.Has(function.Volatile) && call.Fn.Result != types.Null
}

// divisible returns the scans s for which the plan over all of s is the union of the plan over each share of s,
// once the caller has merged that.
func (o *outline) divisible(n logical.Node) []*logical.Scan {
	switch n := n.(type) {
	case *logical.Scan:
		return []*logical.Scan{n}
	case *logical.Filter, *logical.Project, *logical.Unnest:
		return o.divisible(n.Inputs()[0])
	case *logical.With:
		return o.divisible(n.Body)
	case *logical.Ref:
		if o.readers[n.ID] == 1 {
			return o.divisible(o.definitions[n.ID])
		}
	case *logical.Join:
		if n.Kind == logical.InnerJoin {
			return append(o.divisible(n.Left), o.divisible(n.Right)...)
		}
		if n.Kind != logical.FullJoin {
			return o.divisible(n.Left)
		}
	}
	if slices.Contains(o.merged, n) {
		return o.divisible(n.Inputs()[0])
	}
	return nil
}

// driver returns the scan to cut, which is of the largest table that can be, or nil if the plan must stay whole.
func (o *outline) driver() (driver *logical.Scan) {
	isUnversioned := func(scan *logical.Scan) bool { return pinOf(scan.Table).Digest == "" }
	if o.unrepeatable || slices.ContainsFunc(o.scans, isUnversioned) {
		return nil
	}
	rows := func(scan *logical.Scan) int64 { return scan.Table.Facts().Rows }
	for _, scan := range o.divisible(o.root) {
		if _, ok := scan.Table.(catalog.Divisible); ok && (driver == nil || rows(scan) > rows(driver)) {
			driver = scan
		}
	}
	return driver
}

// withShare returns a plan in which a scan that is [outline.divisible] reads only a share.
func withShare(plan *logical.Plan, whole *logical.Scan, share catalog.Share) *logical.Plan {
	var replace func(logical.Node) logical.Node
	replace = func(n logical.Node) logical.Node {
		if n != whole {
			return logical.MapInputs(n, replace)
		}
		shared := *whole
		shared.Share = share
		return logical.New(&shared)
	}
	return &logical.Plan{Root: logical.Relink(replace(plan.Root)), Output: plan.Output, Names: plan.Names}
}
