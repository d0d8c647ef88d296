package logical

import "slices"

// FilterID names a runtime filter.
type FilterID int32

// RuntimeFilter is a summary of a join's build side, such as a Bloom filter of its keys, which is made before the
// probe side starts. A scan or Ref within the probe side may use it to drop rows that cannot find a match.
// The technique is also known as sideways information passing.
type RuntimeFilter struct {
	ID FilterID
	// Keys are expressions over the build side.
	Keys []Expr
	// Op is Equal, or an ordering with one key: a row passes if `column Op key` could hold for some build row.
	Op CompareOp
	// MaxBuildRows, if not zero, makes it a standby filter. That is not expected to drop enough rows, and is made
	// only if the build side turns out to have no more than so many.
	MaxBuildRows int64
}

// IsMadeFrom reports whether a build side of so many rows makes the filter.
func (f RuntimeFilter) IsMadeFrom(buildRows float64) bool {
	return f.MaxBuildRows == 0 || buildRows <= float64(f.MaxBuildRows)
}

// FilterUse lets a scan drop the rows whose Columns, one of the same type for
// each key, fail a runtime filter. A NULL fails. Keeping such rows is never wrong.
type FilterUse struct {
	ID      FilterID
	Columns []ColumnID
}

// UsesOf returns the runtime filters that a scan or a Ref uses.
func UsesOf(n Node) []FilterUse {
	switch n := n.(type) {
	case *Scan:
		return n.Uses
	case *Ref:
		return n.Uses
	}
	return nil
}

// WithUses returns a scan or a Ref that uses the given runtime filters, and no others.
func WithUses(n Node, uses []FilterUse) Node {
	if len(uses)+len(UsesOf(n)) == 0 {
		return n
	}
	if scan, ok := n.(*Scan); ok {
		changed := *scan
		changed.Uses = uses
		return New(&changed)
	}
	changed := *n.(*Ref)
	changed.Uses = uses
	return New(&changed)
}

// LastFilter returns the greatest id of a runtime filter that a plan makes, or zero.
func LastFilter(root Node) (last FilterID) {
	Walk(root, func(n Node) bool {
		if join, ok := n.(*Join); ok {
			for _, filter := range join.Produces {
				last = max(last, filter.ID)
			}
		}
		return true
	})
	return last
}

// FiltersProbe reports whether a join has no use for the probe rows that match nothing, and so may make a filter.
func FiltersProbe(kind JoinKind, buildLeft bool) bool {
	return kind == InnerJoin || kind == SemiJoin || buildLeft && kind != FullJoin
}

// Descend follows a runtime filter on columns of n into one of its inputs. It returns the columns there by which
// rows may be dropped, or nil if dropping any could change a row of n that passes the filter.
func Descend(n Node, input int, columns []ColumnID) []ColumnID {
	if join, ok := n.(*Join); ok && join.Kind == FullJoin {
		return nil
	}
	passed := filterableColumns(n, input)
	below := slices.Clone(columns)
	for i, id := range columns {
		if passed.Has(id) {
			continue
		}
		below[i] = equalColumn(n, input, id)
		if !n.Inputs()[input].Props().Output.Has(below[i]) {
			return nil
		}
	}
	return below
}

// filterableColumns returns the columns on which a runtime filter may as well be applied to an input of n.
func filterableColumns(n Node, input int) ColSet {
	switch n := n.(type) {
	case *Filter, *Unnest, *Barrier:
		return n.Inputs()[0].Props().Output
	case *Project:
		return n.Pass
	case *Sort:
		if n.Limit == Unlimited {
			return n.Props().Output
		}
	case *Aggregate:
		return n.Keys // so whole groups go
	case *Window:
		return n.PartitionBy
	case *With:
		if n.Inputs()[input] == n.Body {
			return n.Props().Output
		}
	case *Join:
		// A left row that loses its match is padded with NULLs, which fail the filter as well.
		// But an ASOF join would find it another.
		if input == 0 || n.Nearest == nil {
			return n.Inputs()[input].Props().Output
		}
	}
	return ColSet{}
}

// equalColumn returns a column below n that has the value of one of n's, or zero.
func equalColumn(n Node, input int, id ColumnID) ColumnID {
	switch n := n.(type) {
	case *Project:
		for _, a := range n.Computed {
			if ref, ok := a.Expr.(*ColumnRef); ok && a.ID == id {
				return ref.ID
			}
		}
	case *Union:
		return n.Branches[input].Columns[slices.Index(n.Columns, id)]
	case *Join:
		return n.Counterpart(id)
	}
	return 0
}

// Reaches reports whether a runtime filter on columns of n finds a scan or a Ref to use it.
func Reaches(n Node, columns ...ColumnID) bool {
	switch n.(type) {
	case *Scan, *Ref:
		return true
	}
	for i, input := range n.Inputs() {
		if below := Descend(n, i, columns); below != nil && Reaches(input, below...) {
			return true
		}
	}
	return false
}
