package costing

import (
	"cmp"
	"slices"

	"chevron/internal/slice"
	"chevron/logical"
)

// UsefulPassing is the share of rows above which a runtime filter costs more than it saves.
const UsefulPassing = 0.8

// Filtering has the estimates of a plan that count its runtime filters.
type Filtering struct {
	*Estimator
	rows map[logical.Node]float64
	// used has the reductions of each scan and Ref, and open those that are open at each node.
	used, open map[logical.Node][]reduction
	made       map[logical.FilterID]madeFilter
}

// madeFilter is a runtime filter with its join, and the estimate of the build side that it summarises.
type madeFilter struct {
	logical.RuntimeFilter
	join  *logical.Join
	build *Estimate
}

// reduction is a use of a runtime filter. It is open at the nodes between its scan and its join, whose rows it reduces.
type reduction struct {
	logical.FilterUse
	join *logical.Join
	// passing is the share of rows that it leaves, and least that of the rows which match in all the join's keys.
	passing, least float64
}

// Filtering estimates a plan whose runtime filters are placed.
func (e *Estimator) Filtering(root logical.Node) *Filtering {
	f := &Filtering{
		Estimator: e,
		rows:      map[logical.Node]float64{},
		used:      map[logical.Node][]reduction{},
		open:      map[logical.Node][]reduction{},
		made:      map[logical.FilterID]madeFilter{},
	}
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
	rows := f.Estimator.Rows(n)
	if union, ok := n.(*logical.Union); ok {
		rows = 0
		for _, branch := range union.Branches {
			rows += f.Rows(branch.Input)
		}
	} else if len(f.open[n]) > 0 {
		rows = min(rows, f.reduced(n).Rows)
	}
	f.rows[n] = rows
	return rows
}

// Worthwhile returns those of a node's runtime filters that drop enough rows, the most selective first.
func (f *Filtering) Worthwhile(n logical.Node) []logical.FilterUse {
	open := slices.Clone(f.used[n])
	slices.SortStableFunc(open, func(a, b reduction) int { return cmp.Compare(a.passing, b.passing) })
	var uses []logical.FilterUse
	hasComposite := map[*logical.Join]bool{}
	for _, r := range open {
		// One column takes a tenth of the time to test that a composite key does. That repays a small filter which
		// the estimate says nothing for, if it spares the other even a few rows.
		const minTestedPerBuildRow = 32
		isSmall := f.Estimate(n).Rows > minTestedPerBuildRow*f.made[r.ID].build.Rows
		if hasComposite[r.join] && isSmall {
			uses = append(uses, r.FilterUse)
			continue
		}
		limit := UsefulPassing
		if len(r.Columns) > 1 {
			// A composite key is dear to test, and must do far better than its columns apart.
			singles := slice.Filter(open, func(other reduction) bool {
				return other.join == r.join && len(other.Columns) <= 1
			})
			limit = passingAll(singles) / 2
		}
		// Each build row is put into the filter, and dropping one probe row pays for about this many.
		const buildRowsPerDrop = 4
		dropped := f.Estimate(n).Rows * (1 - r.passing)
		if r.passing < limit && dropped > f.made[r.ID].build.Rows/buildRowsPerDrop {
			uses = append(uses, r.FilterUse)
			hasComposite[r.join] = hasComposite[r.join] || len(r.Columns) > 1
		}
	}
	return uses
}

// StandbyRows returns the most build rows with which a use that is not worthwhile would become so, or zero. An estimate
// that is too high then costs little, since the filter is there when the true size is known.
func (f *Filtering) StandbyRows(n logical.Node, use logical.FilterUse) int64 {
	// Filtering fewer rows than this saves some microseconds at most.
	const minTestedRows = 10_000
	filter, isMade := f.made[use.ID]
	if !isMade || len(use.Columns) > 1 {
		return 0
	}
	tested := f.Estimator.Rows(n)
	if scan, ok := n.(*logical.Scan); ok {
		tested = RowsScanned(scan)
	}
	if tested < minTestedRows {
		return 0
	}
	return int64(min(filter.build.Rows/2, tested))
}

// visit estimates n and all below it, and returns the reductions that are open above it.
func (f *Filtering) visit(n logical.Node) (open []reduction) {
	switch n := n.(type) {
	case *logical.Scan, *logical.Ref:
		f.used[n] = f.use(n)
		open = slices.Clone(f.used[n])
	case *logical.Join:
		open = f.visitJoin(n)
	case *logical.Barrier:
		f.visit(n.Input) // how much a filter drops below it must not show above
	default:
		for _, input := range n.Inputs() {
			open = append(open, f.visit(input)...)
		}
	}
	f.open[n] = slices.Clone(open)
	return open
}

func (f *Filtering) visitJoin(n *logical.Join) []reduction {
	probe, build := n.Sides()
	inBuild := f.visit(build)
	if len(n.Produces) > 0 {
		built := f.reduced(build)
		for _, filter := range n.Produces {
			if filter.IsMadeFrom(built.Rows) {
				f.made[filter.ID] = madeFilter{filter, n, built}
			}
		}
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

// use returns a reduction for each runtime filter of a scan or a Ref.
func (f *Filtering) use(n logical.Node) (open []reduction) {
	all := f.Estimate(n)
	// whole has, for each join, the conditions of all its filters together.
	whole := map[*logical.Join][]logical.Expr{}
	passing := func(id logical.FilterID, on []logical.Expr) float64 {
		return f.MatchingShare(all, f.made[id].build, on)
	}
	for _, use := range logical.UsesOf(n) {
		filter, ok := f.made[use.ID]
		if !ok {
			continue
		}
		on := make([]logical.Expr, len(use.Columns))
		for i, id := range use.Columns {
			on[i] = &logical.Compare{Op: filter.Op, Left: f.builder.Ref(id), Right: filter.Keys[i]}
		}
		open = append(open, reduction{FilterUse: use, join: filter.join, passing: passing(use.ID, on)})
		whole[filter.join] = append(whole[filter.join], on...)
	}
	for i, r := range open {
		if len(whole[r.join]) > 1 {
			open[i].least = min(r.passing, passing(r.ID, whole[r.join]))
		}
	}
	return open
}

// passingAll returns the share of rows that pass several filters. Those of different joins and columns are taken to
// be independent, and multiply. One on a whole composite key implies those on its columns.
func passingAll(open []reduction) float64 {
	total := 1.0
	for i, first := range open {
		if slices.ContainsFunc(open[:i], func(r reduction) bool { return r.join == first.join }) {
			continue
		}
		apart, together, least := 1.0, 1.0, 0.0
		for k, r := range open {
			isRepeat := func(earlier reduction) bool { return earlier.ID == r.ID }
			switch {
			case r.join != first.join || slices.ContainsFunc(open[:k], isRepeat):
			case len(r.Columns) > 1:
				together = min(together, r.passing)
			default:
				apart *= r.passing
				least = max(least, r.least)
			}
		}
		total *= min(max(apart, least), together)
	}
	return total
}

// walkFilters returns the share of the rows of a walk that pass the runtime filters of one join, and their walk.
// The walk may be nil.
func (f *Filtering) walkFilters(w *walk, open []reduction) (float64, *walk) {
	expected := passingAll(open)
	if w == nil {
		return expected, nil
	}
	// A filter on a whole composite key implies the others.
	open = slices.Clone(open)
	slices.SortStableFunc(open, func(a, b reduction) int { return cmp.Compare(len(b.Columns), len(a.Columns)) })
	share, after := 1.0, w
	var done []logical.FilterID
	for _, r := range open {
		filter := f.made[r.ID]
		if filter.Op != logical.Equal || slices.Contains(done, r.ID) {
			continue
		}
		keys := make([]Key, len(r.Columns))
		for i, id := range r.Columns {
			keys[i] = Key{&Column{id: id}, f.describe(filter.build, 0, filter.Keys[i])}
		}
		probe := &Estimate{Output: after.columns, walk: after}
		hop := f.semiHop(probe, filter.build, keys, forFilter)
		walked := f.walkSemiJoin(hop, nil, nil, func() float64 { return r.passing })
		if walked == nil {
			continue
		}
		share, after = share*walked.share, walked.matched(after)
		if len(r.Columns) > 1 {
			return share, after
		}
		done = append(done, r.ID)
	}
	if slices.ContainsFunc(open, func(r reduction) bool { return !slices.Contains(done, r.ID) }) {
		return min(share, expected), after
	}
	return share, after
}

// reduced returns the estimate of a node under its open runtime filters, which take values from the columns that
// they test.
func (f *Filtering) reduced(n logical.Node) *Estimate {
	whole, open := f.Estimate(n), f.open[n]
	if len(open) == 0 {
		return whole
	}
	share, walk := 1.0, whole.walk
	for i, first := range open {
		isOfJoin := func(r reduction) bool { return r.join == first.join }
		if !slices.ContainsFunc(open[:i], isOfJoin) {
			var passing float64
			passing, walk = f.walkFilters(walk, slice.Filter(open, isOfJoin))
			share *= passing
		}
	}
	rows := atLeastOne(whole.Rows * share)
	return &Estimate{Rows: rows, Output: whole.Output, walk: walk, derive: func(id logical.ColumnID) Column {
		c := *whole.Column(id)
		testsColumn := func(r reduction) bool {
			isTested := func(o *origin) bool { return o.id == r.Columns[0] }
			return len(r.Columns) == 1 && slices.ContainsFunc(c.origins, isTested)
		}
		own := passingAll(slice.Filter(open, testsColumn))
		c.Distinct = survivingDistinct(max(1, c.Distinct*own), whole.Rows*own, whole.Rows*share)
		return c
	}}
}
