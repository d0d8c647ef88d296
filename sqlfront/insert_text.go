package sqlfront

import (
	"slices"

	"chevron/catalog"
	"chevron/logical"
	"chevron/types"
)

// readForTarget has the columns that an INSERT takes as they are from a [catalog.Retyper] read for the types of their
// target. A detour through a detected type would change values, such as the text 1.10 to 1.1.
// A column that the query also computes with, filters or sorts by keeps its type, on which the meaning of that depends.
func (b *binder) readForTarget(source relation, t target, positions []int) relation {
	if b.err != nil || len(positions) != len(source.columns) {
		return source
	}
	scan, used := scanBelow(source.node)
	if scan == nil {
		return source
	}
	retyper, ok := scan.Table.(catalog.Retyper)
	if !ok {
		return source
	}
	targets := map[logical.ColumnID]types.Type{}
	for i, c := range source.columns {
		to := t.design.Columns[positions[i]].Type
		if earlier, isRepeated := targets[c.id]; isRepeated && earlier != to {
			used = used.With(c.id)
		}
		targets[c.id] = to
	}
	wanted := map[int]types.Type{}
	for _, c := range scan.Columns {
		if to, isInserted := targets[c.ID]; isInserted && c.IsDeclared() && !used.Has(c.ID) {
			wanted[c.Index] = to
		}
	}
	table, err := retyper.Retyped(b.ctx, wanted)
	if !b.ok(err) || table == nil {
		return source
	}

	renaming := logical.Renaming{Columns: map[logical.ColumnID]logical.ColumnID{}}
	for _, c := range scan.Columns {
		if retyped := c.Type(table); retyped != b.TypeOf(c.ID) {
			renaming.Columns[c.ID] = b.NewColumn(b.NameOf(c.ID), retyped)
		}
	}
	retyped := logical.New(&logical.Scan{Table: table, Columns: scan.Columns})
	source.node = renaming.Node(logical.Replace(source.node, scan, retyped))
	source.columns = slices.Clone(source.columns)
	for i, c := range source.columns {
		source.columns[i].id = renaming.Column(c.id)
	}
	return source
}

// scanBelow returns the scan whose rows a plan only extends, filters, sorts or limits, or else nil.
// used has the columns that it looks at on the way.
func scanBelow(n logical.Node) (_ *logical.Scan, used logical.ColSet) {
	for ; ; n = n.Inputs()[0] {
		switch n := n.(type) {
		case *logical.Scan:
			return n, used
		case *logical.Sort:
			used = used.Union(logical.SortColumns(n.Keys))
		case *logical.Project, *logical.Filter, *logical.Limit:
			used = used.Union(logical.ColumnsOf(logical.ExprsOf(n)...))
		default:
			return nil, used
		}
	}
}
