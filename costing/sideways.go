package costing

import (
	"cmp"
	"slices"

	"chevron/logical"
)

// UsefulPassing is the share of rows above which a runtime filter costs more than it saves.
const UsefulPassing = 0.8

// FiltersProbe reports whether a join has no use for the probe rows that match nothing.
func FiltersProbe(kind logical.JoinKind, buildLeft bool) bool {
	return kind == logical.InnerJoin || kind == logical.SemiJoin || buildLeft && kind != logical.FullJoin
}

// Descend follows a runtime filter on columns of n into one of its inputs. It returns
// the columns there by which rows may be dropped, or nil if that could change a row that passes.
func Descend(n logical.Node, input int, columns []logical.ColumnID) []logical.ColumnID {
	var allowed logical.ColSet
	var source func(logical.ColumnID) logical.ColumnID
	switch n := n.(type) {
	case *logical.Filter, *logical.Unnest:
		allowed = n.Inputs()[0].Props().Output
	case *logical.Sort:
		if n.Limit == logical.Unlimited {
			allowed = n.Props().Output
		}
	case *logical.Aggregate:
		allowed = n.Keys
	case *logical.Window:
		allowed = n.PartitionBy
	case *logical.With:
		if n.Inputs()[input] == n.Body {
			allowed = n.Props().Output
		}
	case *logical.Project:
		allowed, source = n.Pass, func(id logical.ColumnID) logical.ColumnID {
			for _, a := range n.Computed {
				if ref, ok := a.Expr.(*logical.ColumnRef); ok && a.ID == id {
					return ref.ID
				}
			}
			return 0
		}
	case *logical.Union:
		source = func(id logical.ColumnID) logical.ColumnID {
			return n.Branches[input].Columns[slices.Index(n.Columns, id)]
		}
	case *logical.Join:
		// A row that loses its match is padded with NULLs, which fail the filter as well.
		// But an ASOF join would find it another.
		if n.Kind == logical.FullJoin {
			return nil
		}
		if input == 0 || n.Nearest == nil {
			allowed = n.Inputs()[input].Props().Output
		}
		source = func(id logical.ColumnID) logical.ColumnID { return Counterpart(n, id) }
	}
	below := make([]logical.ColumnID, len(columns))
	for i, id := range columns {
		if !allowed.Has(id) {
			if source == nil {
				return nil
			}
			if id = source(id); !n.Inputs()[input].Props().Output.Has(id) {
				return nil
			}
		}
		below[i] = id
	}
	return below
}

// Counterpart returns the column of a join's other input that a key makes equal to the given one, or zero.
func Counterpart(n *logical.Join, id logical.ColumnID) logical.ColumnID {
	keys, _ := n.Keys()
	for _, key := range keys {
		left, plainLeft := key.Left.(*logical.ColumnRef)
		right, plainRight := key.Right.(*logical.ColumnRef)
		switch {
		case !plainLeft || !plainRight:
		case left.ID == id:
			return right.ID
		case right.ID == id:
			return left.ID
		}
	}
	return 0
}

// Reaches reports whether a runtime filter on columns of n finds a scan or a Ref to use it.
func Reaches(n logical.Node, columns ...logical.ColumnID) bool {
	switch n.(type) {
	case *logical.Scan, *logical.Ref:
		return true
	}
	for i, input := range n.Inputs() {
		if below := Descend(n, i, columns); below != nil && Reaches(input, below...) {
			return true
		}
	}
	return false
}

// Filtering has the estimates of a plan that count its runtime filters.
type Filtering struct {
	*Estimator
	rows map[logical.Node]float64
	used map[logical.Node][]reduction
	made map[logical.FilterID]madeFilter
}

type madeFilter struct {
	logical.RuntimeFilter
	join  *logical.Join
	build *Estimate
}

// reduction is a runtime filter that is used below a node and made above it.
type reduction struct {
	logical.FilterUse
	join *logical.Join
	// passing is the share of rows that it leaves, and least that of the rows which match in all the join's keys.
	passing, least float64
}

// Filtering estimates a plan whose runtime filters are placed.
func (e *Estimator) Filtering(root logical.Node) *Filtering {
	f := &Filtering{e, map[logical.Node]float64{}, map[logical.Node][]reduction{}, map[logical.FilterID]madeFilter{}}
	f.visit(root)
	return f
}

// Profile returns the estimates for the nodes of a finished plan, counting its runtime filters.
func (e *Estimator) Profile(root logical.Node) func(logical.Node) float64 {
	var f *Filtering
	return func(n logical.Node) float64 {
		if f == nil {
			f = e.Filtering(root)
		}
		return f.Rows(n)
	}
}

// Rows estimates the rows that a node emits.
func (f *Filtering) Rows(n logical.Node) float64 {
	if rows, ok := f.rows[n]; ok {
		return rows
	}
	return f.Estimator.Rows(n)
}

// UsesOf returns the runtime filters that a scan or a Ref uses.
func UsesOf(n logical.Node) []logical.FilterUse {
	switch n := n.(type) {
	case *logical.Scan:
		return n.Uses
	case *logical.Ref:
		return n.Uses
	}
	return nil
}

// Worthwhile returns those of a node's runtime filters that drop enough rows, the sharpest first.
func (f *Filtering) Worthwhile(n logical.Node) []logical.FilterUse {
	open := slices.Clone(f.used[n])
	slices.SortStableFunc(open, func(a, b reduction) int { return cmp.Compare(a.passing, b.passing) })
	var uses []logical.FilterUse
	for _, r := range open {
		limit := UsefulPassing
		if len(r.Columns) > 1 {
			// A composite key is dear to test, and must do far better than its columns apart.
			limit = passingAll(slices.DeleteFunc(slices.Clone(open), func(other reduction) bool { return other.join != r.join || len(other.Columns) > 1 })) / 2
		}
		// Each row of the build side is put into the filter.
		if dropped := f.Estimate(n).Rows * (1 - r.passing); r.passing < limit && dropped > f.made[r.ID].build.Rows/4 {
			uses = append(uses, r.FilterUse)
		}
	}
	return uses
}

func (f *Filtering) visit(n logical.Node) (open []reduction) {
	switch n := n.(type) {
	case *logical.Scan, *logical.Ref:
		f.used[n] = f.use(n)
		open = slices.Clone(f.used[n])
	case *logical.Join:
		open = f.visitJoin(n)
	default:
		for _, input := range n.Inputs() {
			open = append(open, f.visit(input)...)
		}
	}
	rows := f.Estimator.Rows(n)
	if len(open) > 0 {
		rows = min(rows, atLeastOne(rows*passingAll(open)))
	}
	if union, ok := n.(*logical.Union); ok {
		rows = 0
		for _, branch := range union.Branches {
			rows += f.rows[branch.Input]
		}
	}
	f.rows[n] = rows
	return open
}

func (f *Filtering) visitJoin(n *logical.Join) []reduction {
	probe, build := n.Sides()
	inBuild := f.visit(build)
	for _, filter := range n.Produces {
		f.made[filter.ID] = madeFilter{filter, n, reduced(f.Estimate(build), inBuild)}
	}
	inProbe := slices.DeleteFunc(f.visit(probe), func(r reduction) bool { return r.join == n })
	switch {
	case n.Kind == logical.InnerJoin || n.Kind == logical.SemiJoin:
		return append(inBuild, inProbe...)
	case n.BuildLeft:
		return inBuild
	}
	return inProbe
}

func (f *Filtering) use(n logical.Node) (open []reduction) {
	all, whole := f.Estimate(n), map[*logical.Join][]logical.Expr{}
	passing := func(id logical.FilterID, on []logical.Expr) float64 {
		return f.Join(logical.SemiJoin, all, f.made[id].build, on, 0).Rows / all.Rows
	}
	for _, use := range UsesOf(n) {
		filter, ok := f.made[use.ID]
		if !ok {
			continue
		}
		on := make([]logical.Expr, len(use.Columns))
		for i, id := range use.Columns {
			on[i] = &logical.Compare{Op: filter.Op, Left: f.builder.Ref(id), Right: filter.Keys[i]}
		}
		open, whole[filter.join] = append(open, reduction{use, filter.join, passing(use.ID, on), 0}), append(whole[filter.join], on...)
	}
	for i, r := range open {
		if len(whole[r.join]) > 1 {
			open[i].least = min(r.passing, passing(r.ID, whole[r.join]))
		}
	}
	return open
}

// passingAll multiplies the filters of different joins and columns. One on a whole composite key implies those on its columns.
func passingAll(open []reduction) float64 {
	total := 1.0
	for i, first := range open {
		if slices.ContainsFunc(open[:i], func(r reduction) bool { return r.join == first.join }) {
			continue
		}
		apart, together, least := 1.0, 1.0, 0.0
		for k, r := range open {
			switch {
			case r.join != first.join || slices.ContainsFunc(open[:k], func(earlier reduction) bool { return earlier.ID == r.ID }):
			case len(r.Columns) > 1:
				together = min(together, r.passing)
			default:
				apart, least = apart*r.passing, max(least, r.least)
			}
		}
		total *= min(max(apart, least), together)
	}
	return total
}

// reduced returns an estimate under runtime filters, which take values from the columns that they test.
func reduced(whole *Estimate, open []reduction) *Estimate {
	if len(open) == 0 {
		return whole
	}
	share := passingAll(open)
	return &Estimate{Rows: atLeastOne(whole.Rows * share), Output: whole.Output, derive: func(id logical.ColumnID) Column {
		c := *whole.Column(id)
		own := passingAll(slices.DeleteFunc(slices.Clone(open), func(r reduction) bool {
			return len(r.Columns) > 1 || !slices.ContainsFunc(c.origins, func(o *origin) bool { return o.id == r.Columns[0] })
		}))
		c.Distinct = thin(max(1, c.Distinct*own), whole.Rows*own, whole.Rows*share)
		return c
	}}
}
