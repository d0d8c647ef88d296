package logical

import "slices"

// This file says when a node that wants only some first rows may let a node below it skip the others.
// The rules that arrange it and the validator both ask here.

// CutoffID names the cutoff of a top-N. Once a top-N holds Limit rows, the first key of the last of them is its
// cutoff: no row that sorts after it can be in the result. The cutoff tightens while the input runs.
type CutoffID int32

// CutoffUse lets a scan drop the rows whose Column sorts after a cutoff. The zero value is no use.
type CutoffUse struct {
	ID     CutoffID
	Column ColumnID
}

// StreamingScan returns the scan from which a column streams up to n, or nil. Dropping a row of that scan only
// drops rows of n that have its value in the column, so the scan may apply the cutoff of a top-N over n.
func StreamingScan(n Node, column ColumnID) *Scan {
	for n != nil && n.Props().Output.Has(column) {
		if scan, ok := n.(*Scan); ok {
			return scan
		}
		n = streamingInput(n)
	}
	return nil
}

// streamingInput returns the input whose rows n handles one by one, each without regard to the others, or nil.
func streamingInput(n Node) Node {
	switch n := n.(type) {
	case *Filter:
		return n.Input
	case *Project:
		return n.Input
	case *With:
		return n.Body
	case *Join:
		// Where the build side is kept by whether it has a match, each probe row may decide that.
		if n.Kind == InnerJoin || n.Kind != FullJoin && !n.BuildLeft {
			probe, _ := n.Sides()
			return probe
		}
	}
	return nil
}

// OffsetSource returns the sort, or the scan of a whole table, whose every row makes one row of n. Such a node
// knows the positions of its rows without producing them. It returns nil if there is none.
func OffsetSource(n Node) Node {
	switch n := n.(type) {
	case *Sort:
		return n
	case *Project:
		return OffsetSource(n.Input)
	case *Scan:
		if n.EmitsAll() {
			return n
		}
	}
	return nil
}

// RankLimit returns the window below a filter, and a rank above which the filter passes no row.
// It returns nil unless the window computes only ranks, which do not depend on the rows that come later.
func RankLimit(n *Filter) (*Window, int64) {
	input := n.Input
	if project, ok := input.(*Project); ok && len(project.Computed) == 0 {
		input = project.Input
	}
	window, ok := input.(*Window)
	if !ok {
		return nil, 0
	}
	var limiting ColSet
	for _, call := range window.Calls {
		if !call.Kind.IsRank() || call.OrderBy != nil {
			return nil, 0
		}
		// Any number of rows may come before one whose dense rank is 2.
		if call.Kind != DenseRank {
			limiting = limiting.With(call.ID)
		}
	}
	var limits []int64
	for _, conjunct := range n.Conjuncts {
		c, ok := conjunct.(*Compare)
		if !ok || c.Op != Equal && c.Op != Less && c.Op != LessEqual {
			continue
		}
		rank, isColumn := c.Left.(*ColumnRef)
		limit, isConstant := AsBigInt(c.Right)
		if isColumn && isConstant && limit > 0 && limiting.Has(rank.ID) {
			limits = append(limits, limit)
		}
	}
	if len(limits) == 0 {
		return nil, 0
	}
	return window, slices.Min(limits)
}
