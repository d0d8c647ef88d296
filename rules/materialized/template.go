package materialized

import (
	"maps"
	"slices"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// template is the plan of a core, apart from any builder and any snapshot.
type template struct {
	root    logical.Node
	output  []logical.ColumnID
	columns map[logical.ColumnID]types.Field
	shared  []logical.SharedID
}

// slot stands for one of [Core.Tables] in a template.
type slot struct {
	catalog.Table
	position int
}

// newTemplate takes the position of each scan's table from positionOf, which is called in a fixed order.
func newTemplate(
	b *logical.Builder, root logical.Node, output []logical.ColumnID, positionOf func(*logical.Scan) int,
) template {
	t := template{output: output, columns: map[logical.ColumnID]types.Field{}}
	define := func(ids ...logical.ColumnID) {
		for _, id := range ids {
			t.columns[id] = types.Field{Name: b.NameOf(id), Type: b.TypeOf(id)}
		}
	}
	defineBound := func(e logical.Expr) bool {
		switch e := e.(type) {
		case *logical.Let:
			define(e.Column)
		case *logical.Lambda:
			define(e.Params...)
		}
		return false
	}
	t.root = mapAll(root, func(n logical.Node) logical.Node {
		define(logical.Defines(n).List()...)
		for _, e := range logical.ExprsOf(n) {
			logical.Contains(e, defineBound)
		}
		switch n := n.(type) {
		case *logical.Scan:
			return over(n, &slot{catalog.OfValues(n.Table.Name(), n.Table.Columns(), nil), positionOf(n)})
		case *logical.Ref:
			ref := *n
			ref.Like = nil
			return logical.New(&ref)
		case *logical.With:
			t.shared = append(t.shared, n.ID)
		case *logical.Recursive:
			t.shared = append(t.shared, n.ID)
		}
		return n
	})
	return t
}

// over returns a scan of another table, which has the same columns.
func over(scan *logical.Scan, table catalog.Table) logical.Node {
	copied := *scan
	copied.Table = table
	return logical.New(&copied)
}

// instance returns the plan over a box, with new ids.
func (t *template) instance(b *logical.Builder, box Box) (_ logical.Branch, err error) {
	fresh := logical.Renaming{
		Columns: map[logical.ColumnID]logical.ColumnID{}, Shared: map[logical.SharedID]logical.SharedID{},
	}
	for _, id := range slices.Sorted(maps.Keys(t.columns)) {
		fresh.Columns[id] = b.NewColumn(t.columns[id].Name, t.columns[id].Type)
	}
	for _, id := range t.shared {
		fresh.Shared[id] = b.NewShared()
	}
	root := mapAll(fresh.Node(t.root), func(n logical.Node) logical.Node {
		scan, ok := n.(*logical.Scan)
		if !ok {
			return n
		}
		table := box[scan.Table.(*slot).position]
		if !slices.Equal(table.Columns(), scan.Table.Columns()) {
			err = fault.New(fault.Changed,
				"the columns of %q changed while the view was being computed; try again", table.Name())
			return n
		}
		return over(scan, table)
	})
	return logical.Branch{Input: logical.Relink(root), Columns: slice.Map(t.output, fresh.Column)}, err
}

// Plan computes the rows to store for one or more boxes.
func (c *Core) Plan(b *logical.Builder, boxes ...Box) (*logical.Plan, error) {
	branches := make([]logical.Branch, len(boxes))
	for i, box := range boxes {
		var err error
		if branches[i], err = c.template.instance(b, box); err != nil {
			return nil, err
		}
	}
	if len(branches) == 1 {
		return c.planOf(b, branches[0]), nil
	}
	return c.planOf(b, c.merged(b, b.Union(true, branches...))), nil
}

// Merge returns stored rows, with those of one group made one.
func (c *Core) Merge(b *logical.Builder, rows catalog.Table) (*logical.Plan, error) {
	if err := c.checkColumns(rows); err != nil {
		return nil, err
	}
	scan := b.Scan(rows)
	return c.planOf(b, c.merged(b, logical.Branch{Input: scan, Columns: scan.Props().Output.List()})), nil
}

func (c *Core) checkColumns(rows catalog.Table) error {
	if !slices.EqualFunc(rows.Columns(), c.Columns, func(a, b types.Field) bool { return a.Type == b.Type }) {
		return fault.New(fault.Internal, "its stored rows do not have the columns of its query")
	}
	return nil
}

func (c *Core) merged(b *logical.Builder, rows logical.Branch) logical.Branch {
	if !c.Aggregates() {
		return rows
	}
	columns := slices.Clone(rows.Columns[:c.keys])
	merging := &logical.Aggregate{Input: rows.Input, Keys: logical.SetOf(columns...)}
	for i, fn := range c.mergers {
		state := rows.Columns[c.keys+i]
		call := logical.AggregateCall{ID: b.NewColumnLike(state), Fn: fn, Args: []logical.Expr{b.Ref(state)}}
		merging.Calls = append(merging.Calls, call)
		columns = append(columns, call.ID)
	}
	return logical.Branch{Input: logical.New(merging), Columns: columns}
}

// planOf sorts groups by their first date or timestamp, so that a query for a range of time reads few of them.
func (c *Core) planOf(b *logical.Builder, rows logical.Branch) *logical.Plan {
	isTime := func(id logical.ColumnID) bool { return b.TypeOf(id) == types.Date || b.TypeOf(id).IsTimestamp() }
	if at := slices.IndexFunc(rows.Columns[:c.keys], isTime); c.groups && at >= 0 {
		keys := []logical.SortKey{{Column: rows.Columns[at]}}
		rows.Input = logical.New(&logical.Sort{Input: rows.Input, Keys: keys, Limit: logical.Unlimited})
	}
	names := slice.Map(c.Columns, func(f types.Field) string { return f.Name })
	return &logical.Plan{Root: rows.Input, Output: rows.Columns, Names: names}
}
