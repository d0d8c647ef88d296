package costed

import (
	"slices"

	"chevron/costing"
	"chevron/function"
	"chevron/logical"
)

// PlaceRuntimeFilters lets each join tell the scans of its probe side which keys its build side has.
// It runs after the rules that move joins, since those do not keep a filter's uses below its join.
//
//	Join(a.k = b.k, Aggregate(by a.k, Scan a), b)
//	  =>  Join(a.k = b.k, making f(b.k), Aggregate(by a.k, Scan a using f(a.k)), b)
//
// Every filter is first carried as far as it can go. Those uses that are expected to drop little are then taken out,
// unless the build side may well be smaller than expected: then the filter stays on standby.
func PlaceRuntimeFilters(b *logical.Builder, e *costing.Estimator, root logical.Node) logical.Node {
	p := &placer{builder: b, used: map[logical.FilterID]int{}}
	placed := p.place(root, nil)
	if len(p.used) == 0 {
		return root
	}
	c := chooseFilters(e.Filtering(placed), placed)
	if len(c.maxBuildRows) == 0 {
		return root
	}
	return c.apply(b, placed)
}

type placer struct {
	builder *logical.Builder
	// last is the id of the newest filter, and used counts the scans that each has reached.
	last logical.FilterID
	used map[logical.FilterID]int
}

// carried is a runtime filter on its way down.
type carried struct {
	logical.FilterUse
	ordering bool
	// exposed says that an expression between here and the filter's join can raise an error. Rows that fail the
	// filter may then only be dropped whole. Dropping what they are made of, such as some rows of a group or the
	// match of a left row, would show that expression values that it would never have seen.
	exposed bool
}

func (p *placer) place(n logical.Node, filters []carried) logical.Node {
	switch n := n.(type) {
	case *logical.Scan, *logical.Ref:
		var uses []logical.FilterUse
		for _, f := range filters {
			uses = append(uses, f.FilterUse)
			p.used[f.ID]++
		}
		return logical.WithUses(n, uses)
	case *logical.Join:
		return p.placeInJoin(n, filters)
	}
	input := -1
	return p.builder.MapInputs(n, func(below logical.Node) logical.Node {
		input++
		return p.place(below, descend(n, input, filters))
	})
}

// descend returns the filters that go on into an input of n.
func descend(n logical.Node, input int, filters []carried) (below []carried) {
	if len(filters) == 0 {
		return nil
	}
	raises, changesRows := logical.AnyNeedsGuard(n), false
	switch n := n.(type) {
	case *logical.Barrier:
		if logical.MayFailOnDroppedRows(n.Input) {
			return nil
		}
	case *logical.Aggregate, *logical.Window:
		changesRows = true
	case *logical.Join:
		raises = raises || n.Kind == logical.SingleJoin
		changesRows = input == 1 && n.Kind != logical.InnerJoin && n.Kind != logical.SemiJoin
	}
	for _, f := range filters {
		f.Columns = logical.Descend(n, input, f.Columns)
		if f.Columns != nil && (!f.exposed || !changesRows) {
			f.exposed = f.exposed || raises
			below = append(below, f)
		}
	}
	return below
}

func (p *placer) placeInJoin(n *logical.Join, filters []carried) logical.Node {
	probe, build := 0, 1
	if n.BuildLeft {
		probe, build = 1, 0
	}
	inputs, intoBuild := n.Inputs(), descend(n, build, filters)
	before := make([]int, len(intoBuild))
	for i, f := range intoBuild {
		before[i] = p.used[f.ID]
	}
	inputs[build] = p.place(inputs[build], intoBuild)

	join := *n
	made := p.makeFilters(&join)
	// A filter that has thinned the build side is implied by the one that this makes on the same columns.
	inherited := slices.DeleteFunc(descend(n, probe, filters), func(f carried) bool {
		at := slices.IndexFunc(intoBuild, func(other carried) bool { return other.ID == f.ID })
		return at >= 0 && p.used[f.ID] > before[at] && slices.ContainsFunc(made, func(own carried) bool {
			return !own.ordering && slices.Equal(own.Columns, f.Columns)
		})
	})
	inputs[probe] = p.place(inputs[probe], append(made, inherited...))
	join.Left, join.Right = inputs[0], inputs[1]
	return logical.New(&join)
}

// makeFilters gives a join a filter for each key and one for all keys together.
// A join without keys gets one for each ordering.
func (p *placer) makeFilters(n *logical.Join) (made []carried) {
	n.Produces = nil
	if !logical.FiltersProbe(n.Kind, n.BuildLeft) || n.IsDependent() {
		return nil
	}
	probe, build := n.Sides()
	keys, _ := n.Keys()
	exposed := slices.ContainsFunc(keys, func(key *logical.Compare) bool { return logical.NeedsGuard(key, n) })
	add := func(op logical.CompareOp, columns []logical.ColumnID, keys []logical.Expr) {
		p.last++
		n.Produces = append(n.Produces, logical.RuntimeFilter{ID: p.last, Keys: keys, Op: op})
		made = append(made, carried{logical.FilterUse{ID: p.last, Columns: columns}, op != logical.Equal, exposed})
	}
	var allColumns []logical.ColumnID
	var allKeys []logical.Expr
	for _, conjunct := range n.KeysFirst() {
		c, ok := logical.Across(conjunct, probe.Props().Output, build.Props().Output)
		if !ok || c.Left.Type().IsNested() {
			continue
		}
		// A NULL fails a runtime filter, so a key on which NULLs match gets one only if a side has none.
		neverNull := logical.NeverNull(c.Left, probe.Props().NotNull) ||
			logical.NeverNull(c.Right, build.Props().NotNull)
		column, plain := c.Left.(*logical.ColumnRef)
		switch {
		case c.Op == logical.Equal || c.Op == logical.NotDistinct && neverNull:
			if id, key, ok := p.onColumn(c.Left, c.Right); ok {
				add(logical.Equal, []logical.ColumnID{id}, []logical.Expr{key})
				allColumns = append(allColumns, id)
				allKeys = append(allKeys, key)
			}
		case c.Op.IsOrdering() && plain && len(keys) == 0 && !logical.CanFail(c.Right):
			add(c.Op, []logical.ColumnID{column.ID}, []logical.Expr{c.Right})
		}
	}
	if len(allColumns) > 1 {
		add(logical.Equal, allColumns, allKeys)
	}
	return made
}

// onColumn restates `probed = key` as an equality of a column, undoing a cast between integers.
func (p *placer) onColumn(probed, key logical.Expr) (logical.ColumnID, logical.Expr, bool) {
	call, ok := probed.(*logical.Call)
	if ok && call.Fn.Role == function.RoleCast && call.Type().IsInteger() && call.Args[0].Type().IsInteger() {
		narrowed, err := p.builder.TryCast(key, call.Args[0].Type())
		if err != nil {
			return 0, nil, false
		}
		probed, key = call.Args[0], narrowed
	}
	column, ok := probed.(*logical.ColumnRef)
	if !ok {
		return 0, nil, false
	}
	return column.ID, key, true
}
