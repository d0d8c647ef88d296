package materialized

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"chevron/catalog"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// Rewriter replaces parts of one plan.
type Rewriter struct {
	// IsFree, if set, reports whether a node needs no rows to be read, so that no view could be quicker.
	IsFree func(logical.Node) bool

	*source
	ctx    context.Context
	search *Search
	views  []View
	// nearest has how near each view came.
	nearest map[View]*miss
}

// NewRewriter returns the rewriter of a plan, or nil if no view reads only tables that the plan does.
func NewRewriter(ctx context.Context, b *logical.Builder, search *Search, root logical.Node) *Rewriter {
	s := newSource(b, root)
	views := search.Views.Over(ctx, s.tableNames)
	if len(views) == 0 {
		return nil
	}
	return &Rewriter{source: s, ctx: ctx, search: search, views: views, nearest: map[View]*miss{}}
}

// Rewrite returns the plan with stored rows wherever they save work, and adds to the outcomes of the search.
// The plan is that of [NewRewriter], with its expressions simplified.
func (w *Rewriter) Rewrite(root logical.Node, output logical.ColSet) logical.Node {
	w.index(root)
	root = w.visit(root, demand{columns: output, order: true}, true)
	for _, view := range w.views {
		w.note(view, missedTables)
	}
	views := slices.SortedFunc(maps.Keys(w.nearest), func(a, b View) int {
		byName := cmp.Compare(a.Name().String(), b.Name().String())
		return cmp.Or(cmp.Compare(w.nearest[b].stage, w.nearest[a].stage), byName)
	})
	for _, view := range views {
		nearest := w.nearest[view]
		outcome := Outcome{View: view, Reason: nearest.reason(), IsBehind: nearest.stage == usedBehind}
		if zone := view.Core().zoneName; nearest.stage < notStored && zone != "" && zone != w.zone().String() {
			outcome.Reason += "; its rows are for the time zone " + zone
		}
		w.search.Outcomes = append(w.search.Outcomes, outcome)
	}
	return root
}

var (
	missedTables = missed(otherTables, "no part of the query reads its tables as it does")
	missedFacts  = missed(otherTables, "the answer is known without reading any rows")
	missedGroups = missed(otherJoins, "it has groups, and the query needs their rows")
	missedJoins  = missed(otherJoins, "it joins its tables on other conditions")
)

func (w *Rewriter) note(view View, outcome *miss) {
	if outcome.stage < used && !w.search.Explains {
		return
	}
	if old := w.nearest[view]; old == nil || old.stage < outcome.stage {
		w.nearest[view] = outcome
	}
}

// visit rewrites n and all below it. isRoot says that n is not within a block that has been tried.
func (w *Rewriter) visit(n logical.Node, wanted demand, isRoot bool) logical.Node {
	if w.IsFree != nil && w.IsFree(n) {
		for _, view := range w.views {
			w.note(view, missedFacts)
		}
		return n
	}
	_, isWith := n.(*logical.With)
	_, isAggregate := n.(*logical.Aggregate)
	groups := isAggregate && !isVolatile(n)
	if groups || isRoot && !isWith && !isAggregate {
		if replaced := w.replaceBest(n, wanted); replaced != nil {
			return replaced
		}
	}
	isTried := groups || isInner(n, wanted.order)
	replaced := w.MapInputs(n, func(input logical.Node) logical.Node {
		isOwnRoot := !isTried
		switch n := n.(type) {
		case *logical.With:
			isOwnRoot = isRoot || input == n.Definition
		case *logical.Join:
			isOwnRoot = isOwnRoot || !n.IsPlainInner() && input == n.Right
		}
		return w.visit(input, wanted.below(n, input), isOwnRoot)
	})
	return mapSubqueries(replaced, func(subquery *logical.Subquery) logical.Node {
		columns := logical.ColumnsOf(subquery.Value).Intersect(subquery.Plan.Props().Output)
		isSet := subquery.Kind != logical.ScalarSubquery && !isVolatile(n)
		return w.visit(subquery.Plan, demand{columns: columns, isSet: isSet}, true)
	})
}

// candidate is one view's replacement of a node.
type candidate struct {
	*replacement
	view     View
	branches []logical.Branch
	time     float64
}

// replaceBest returns the cheapest replacement of a block, or of an aggregate with its block. It returns nil if none
// is cheaper than the node itself.
func (w *Rewriter) replaceBest(n logical.Node, wanted demand) logical.Node {
	input, below := n, wanted
	aggregate, groups := n.(*logical.Aggregate)
	if groups {
		input, below = aggregate.Input, wanted.below(n, aggregate.Input)
	}
	k := w.newBlock(input, below.order)
	candidates := w.candidates(k, n, wanted)
	if len(candidates) == 0 {
		return nil
	}
	original := k.root
	if groups {
		original = logical.WithInputs(n, k.root)
	}
	best := slices.MinFunc(candidates, func(a, b *candidate) int { return cmp.Compare(a.time, b.time) })
	reason := "another view is cheaper to read"
	if best.time >= w.workOf(enclose(original, k.withs), nil) {
		best, reason = nil, "the tables are as cheap to read"
	}
	for _, c := range candidates {
		w.note(c.view, missed(costlier, "%s", reason))
	}
	if best == nil {
		return nil
	}
	w.note(best.view, &miss{stage: used})
	if len(best.branches) > 1 {
		w.note(best.view, &miss{stage: usedBehind})
	}
	// Other views may serve the leaves that this one left.
	stored := &best.branches[0]
	w.index(stored.Input)
	stored.Input = w.visit(stored.Input, demand{columns: logical.SetOf(stored.Columns...), order: below.order}, true)
	return best.plan(best.branches)
}

// candidates returns each view's replacement of n, if it has one.
func (w *Rewriter) candidates(k *block, n logical.Node, wanted demand) (candidates []*candidate) {
	byJoins := map[digest][]*pairing{}
	for _, view := range w.views {
		core := view.Core()
		pairings, found := byJoins[core.joins]
		if !found {
			for _, matched := range k.partners(core) {
				pairings = append(pairings, k.newPairing(core, matched, n, wanted))
			}
			byJoins[core.joins] = pairings
		}
		for _, paired := range pairings {
			c, miss := w.try(view, paired, n, wanted)
			if miss == nil {
				candidates = append(candidates, c)
				break
			}
			w.note(view, miss)
		}
	}
	return candidates
}

func (w *Rewriter) try(view View, paired *pairing, n logical.Node, wanted demand) (*candidate, *miss) {
	if paired == nil {
		return nil, missedJoins
	}
	core := view.Core()
	p, miss := paired.replacement(view, n, wanted)
	if miss != nil {
		return nil, miss
	}
	tables := slice.Map(core.Tables, func(name catalog.Name) catalog.Table { return w.tables[name] })
	coverage, err := view.Coverage(w.ctx, tables)
	if err == nil && coverage.Rows != nil {
		err = core.checkColumns(coverage.Rows)
	}
	switch {
	case err != nil:
		return nil, missed(notStored, "%v", err)
	case coverage.Rows == nil || len(coverage.Remainder) > 0 && core.appendable == 0:
		return nil, missed(notStored, "its rows are not stored yet")
	case p.keepsSorts && p.isPlainScan() && !coverage.KeepsOrder:
		return nil, missed(notStored, "its rows are not in the order of the table's, and the query sorts by nothing")
	case len(coverage.Remainder) > 0 && !p.isRepeatable():
		return nil, missed(notStored, "it is behind, and a part of the query may differ each time that it is computed")
	}
	c := &candidate{replacement: p, view: view, branches: []logical.Branch{p.storedBranch(coverage.Rows)}}
	wholes := map[catalog.Table]catalog.Table{}
	for _, box := range coverage.Remainder {
		c.branches = append(c.branches, p.boxBranch(box))
		for i, table := range box {
			wholes[table] = tables[i]
		}
	}
	c.time = w.workOf(p.plan(c.branches), wholes)
	return c, nil
}

// replacement finds out how a view would give the rows of n, which is the block's root or an aggregate of that.
func (p *pairing) replacement(view View, n logical.Node, wanted demand) (*replacement, *miss) {
	core := view.Core()
	if _, groups := n.(*logical.Aggregate); core.groups && !groups && !wanted.isSet {
		return nil, missedGroups
	}
	m, miss := p.newMatch(core)
	if miss != nil {
		return nil, miss
	}
	columns := core.Columns
	if !view.IsVisible() {
		// EXPLAIN shows the names, which may quote the view.
		columns = slice.Map(columns, func(f types.Field) types.Field {
			return types.Field{Name: "stored", Type: f.Type}
		})
	}
	// The stored rows are looked for only once they are known to serve.
	r, miss := m.compensate(p.Scan(catalog.OfValues(catalog.Name{}, columns, nil)))
	if miss != nil {
		return nil, miss
	}
	return r.replace(n, wanted)
}

// isPlainScan reports whether the rows are those of one table, in its order.
func (m *match) isPlainScan() bool {
	return !m.core.groups && len(m.leaves) == 1 && len(m.core.Tables) == 1 && m.core.appendable == 1
}

// isRepeatable reports whether what the core lacks is sure to be the same in each branch of the union.
func (p *replacement) isRepeatable() bool {
	all := p.newNamer()
	all.plan(p.root, digest{})
	for _, in := range p.inputs {
		all.expr(in.stored)
	}
	return all.refusal == "" && !all.isArbitrary
}
