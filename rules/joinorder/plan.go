package joinorder

import (
	"slices"

	"chevron/costing"
	"chevron/logical"
)

// minBuiltShare is the least share of a table that is costed as going into a build side. An estimate that is too low
// does most harm there, so of plans that seem about as cheap, this picks one that does not build on a large table.
// It adds at most a tenth to the cost of testing that table against a runtime filter.
const minBuiltShare = 1.0 / 200

// plan is a way to join some relations.
type plan struct {
	*result
	// probe and build are nil for a plan of one relation, which has leaf.
	probe, build *plan
	leaf         costing.Cost
	keyed        bool
	filters      []filter
	// cost is what the plan takes if no runtime filter comes from above.
	cost float64
}

// result is what all plans of the same relations have in common.
type result struct {
	relations set
	estimate  *costing.Estimate
	// width is that of the columns which are carried along.
	width float64
	// classes has those in which a runtime filter would thin the rows.
	classes set
	// tableRows is the size of the largest table whose share in the rows is an estimate.
	tableRows float64
}

// filter is a runtime filter on a class.
type filter struct {
	class int
	// passing is the share of the probe rows that it lets pass, and repeats how many build rows have each value.
	passing, repeats float64
}

// leaves returns a plan for each relation alone.
func (g *graph) leaves() []*plan {
	leaves := make([]*plan, len(g.relations))
	for i, r := range g.relations {
		p := &plan{
			result: &result{relations: only(i), estimate: g.estimator.Estimate(r.node)},
			leaf:   g.estimator.Cost(r.node),
		}
		carried := r.columns
		join := func(class int, id logical.ColumnID) {
			carried = carried.Minus(logical.SetOf(id))
			if class < maxRelations && logical.Reaches(r.node, id) {
				p.classes |= only(class)
			}
		}
		for k, c := range g.classes {
			for _, m := range c.members {
				if m.relation == i && r.join == nil {
					join(k, m.id)
				}
			}
		}
		for _, key := range r.keys {
			join(key.class, key.right)
		}
		p.width = g.estimator.Width(carried)
		if !g.estimator.Counts() {
			p.tableRows = tableRows(r.node)
		}
		p.cost = p.leaf.Total()
		leaves[i] = p
	}
	return leaves
}

// tableRows returns the rows of the table that a relation only filters, or zero if it does more.
func tableRows(n logical.Node) float64 {
	switch n := n.(type) {
	case *logical.Scan:
		return costing.RowsScanned(n)
	case *logical.Filter, *logical.Project:
		return tableRows(n.Inputs()[0])
	}
	return 0
}

// orient puts a dependent relation on the right, and reports whether two plans can be joined.
func (g *graph) orient(a, b *plan) (left, right *plan, ok bool) {
	if g.dependent(a.relations) != nil {
		a, b = b, a
	}
	dependent := g.dependent(b.relations)
	return a, b, dependent == nil || g.dependent(a.relations) == nil && dependent.requires.within(a.relations)
}

// combine describes the join of two oriented plans.
func (g *graph) combine(left, right *plan) *result {
	r := &result{
		relations: left.relations | right.relations,
		width:     left.width + right.width,
		classes:   left.classes | right.classes,
		tableRows: max(left.tableRows, right.tableRows),
	}
	on, after := g.conjuncts(left.relations, right.relations)
	if dependent := g.dependent(right.relations); dependent != nil {
		r.estimate = g.estimator.Joined(dependent.join, left.estimate, right.estimate)
		r.classes &= left.classes
	} else {
		r.estimate = g.estimator.Join(logical.InnerJoin, left.estimate, right.estimate, on, 0)
	}
	r.estimate = g.estimator.Filter(r.estimate, after)
	return r
}

// describe is combine, with the true number of rows where the estimator can count them.
func (g *graph) describe(left, right *plan) *result {
	r := g.combine(left, right)
	if g.estimator.Counts() {
		r.estimate = g.estimator.Estimate(g.build(&plan{result: r, probe: left, build: right}))
	}
	return r
}

// join returns the cheaper way round to join two oriented plans.
func (g *graph) join(left, right *plan, r *result) *plan {
	var keys []costing.Key
	var classes []int
	addKey := func(class int, l, r logical.ColumnID) {
		keys = append(keys, costing.Key{Left: left.estimate.Column(l), Right: right.estimate.Column(r)})
		classes = append(classes, class)
	}
	kind := logical.InnerJoin
	keyed, canBuildLeft := false, true
	if dependent := g.dependent(right.relations); dependent != nil {
		kind = dependent.join.Kind
		keyed = dependent.keyed
		canBuildLeft = dependent.join.CanBuildLeft()
		for _, key := range dependent.keys {
			addKey(key.class, key.left, key.right)
		}
	} else {
		for i, c := range g.classes {
			if c.relations.meets(left.relations) && c.relations.meets(right.relations) {
				addKey(i, c.in(left.relations), c.in(right.relations))
			}
		}
		isKey := func(c condition) bool { return c.isKey(left.relations, right.relations) }
		keyed = len(keys) > 0 || slices.ContainsFunc(g.conditions, isKey)
	}

	// Where the keys are the whole condition, the result says how well they match.
	isOpen := func(c condition) bool { return isDue(c, left.relations, right.relations) }
	matchOf := func(some ...costing.Key) costing.Match {
		if len(some) == len(keys) && kind == logical.InnerJoin && !slices.ContainsFunc(g.conditions, isOpen) {
			return r.estimate.MatchOf(left.estimate, right.estimate, some...)
		}
		return g.estimator.Match(left.estimate, right.estimate, some...)
	}
	straight := &plan{result: r, probe: left, build: right, keyed: keyed}
	turned := &plan{result: r, probe: right, build: left, keyed: keyed}
	for i, key := range keys {
		match := matchOf(keys[i : i+1]...)
		if logical.FiltersProbe(kind, false) {
			straight.addFilter(classes[i], match.Left, key.Right)
		}
		turned.addFilter(classes[i], match.Right, key.Left)
	}
	if len(keys) > 1 {
		match := matchOf(keys...)
		straight.tighten(classes, match.Left)
		turned.tighten(classes, match.Right)
	}
	if g.estimator.Counts() && (kind == logical.InnerJoin || kind == logical.SemiJoin) {
		// If the join has more rows than its keys suggest, so many more rows pass its filters.
		factor := r.estimate.Rows / g.combine(left, right).estimate.Rows
		straight.scalePassing(factor)
		turned.scalePassing(factor)
	}
	straight.cost = g.joinCost(straight, 0)
	turned.cost = g.joinCost(turned, 0)
	if canBuildLeft && turned.cost < straight.cost {
		return turned
	}
	return straight
}

func (p *plan) addFilter(class int, passing float64, built *costing.Column) {
	if class < maxRelations && p.probe.classes.meets(only(class)) {
		p.filters = append(p.filters, filter{class, passing, p.build.estimate.Rows / built.Distinct})
	}
}

func (p *plan) scalePassing(factor float64) {
	if len(p.filters) > 0 {
		p.filters[0].passing = min(1, p.filters[0].passing*factor)
	}
}

// tighten accounts for the filter on a whole composite key, which lets a share of the probe rows pass. If one relation
// has all the key's columns, the filters on those columns are made to pass that little together.
func (p *plan) tighten(classes []int, passing float64) {
	if len(p.filters) != len(classes) {
		return
	}
	const tinyShare = 1e-30 // stands in for zero as a divisor
	var key set
	for _, f := range p.filters {
		key |= only(f.class)
		passing /= max(f.passing, tinyShare)
	}
	if passing < 1 && p.probe.hasLeafIn(key) {
		p.filters[0].passing *= passing
	}
}

func (p *plan) hasLeafIn(classes set) bool {
	return classes.within(p.classes) && (p.probe == nil || p.probe.hasLeafIn(classes) || p.build.hasLeafIn(classes))
}

// share returns the share of rows that pass the runtime filters on some classes.
func (g *graph) share(classes set) float64 {
	share := 1.0
	for ; classes != 0; classes &= classes - 1 {
		share *= g.passing[classes.first()]
	}
	return share
}

// costUnder returns the cost of a plan under the runtime filters on some classes.
func (g *graph) costUnder(p *plan, filtered set) float64 {
	filtered &= p.classes
	switch {
	case filtered == 0:
		return p.cost
	case p.probe != nil:
		return g.joinCost(p, filtered)
	}
	return p.leaf.Under(g.share(filtered))
}

// joinCost returns the cost of a join and all below it, under the runtime filters from above on some classes.
// It adds the join's own filters to g.passing while it costs the probe side, and then takes them out again.
func (g *graph) joinCost(p *plan, filtered set) float64 {
	probe, build := p.probe, p.build
	built := costing.Side{Rows: build.estimate.Rows * g.share(filtered&build.classes), Width: build.width}
	built.Rows = max(built.Rows, build.tableRows*minBuiltShare)
	cost := g.costUnder(build, filtered)
	output := p.estimate.Rows * g.share(filtered&p.classes)

	// A filter from above on a class that only the build side has leaves it fewer keys, so its own filters drop more.
	thinned := g.share(filtered & build.classes &^ probe.classes)
	var buffer [4]float64
	saved := buffer[:0]
	for _, f := range p.filters {
		saved = append(saved, g.passing[f.class])
		if passing := f.passing * min(1, thinned*f.repeats); passing < costing.UsefulPassing {
			if !filtered.meets(only(f.class)) {
				g.passing[f.class] = 1
			}
			g.passing[f.class] *= passing
			filtered |= only(f.class)
		}
	}
	probed := costing.Side{Rows: probe.estimate.Rows * g.share(filtered&probe.classes), Width: probe.width}
	cost += g.costUnder(probe, filtered)
	for i, passing := range slices.Backward(saved) {
		g.passing[p.filters[i].class] = passing
	}
	return cost + costing.JoinCost(probed, built, output, p.keyed)
}
