package costed

import (
	"slices"

	"chevron/costing"
	"chevron/function"
	"chevron/logical"
	"chevron/types"
)

// minGain is the share of an aggregate's cost, all below it included, that a rewrite must be expected to save.
const minGain = 0.03

// AggregateEarly is eager aggregation: it groups rows before a join. The join then sees a row for each group, and the
// grouping sees the join's key in place of the wide columns that it leads to. Joins are in order already.
//
//	Aggregate(by r.name; sum(x.v), Join(x.k = r.k, x, r))
//	  =>  Aggregate(by r.name; sum(s), Join(x.k = r.k, Aggregate(by x.k; s := sum(x.v), x), r))
//
// Where r decides what counts, as in sum(CASE WHEN r.day = 1 THEN x.v END), it decides between partial sums.
// The join may come from anywhere in the tree of joins below. It needs no key: a
// partial result that it repeats is counted as often as each of its rows would have been.
func AggregateEarly(b *logical.Builder, e *costing.Estimator, n logical.Node) logical.Node {
	further := func(input logical.Node) logical.Node { return AggregateEarly(b, e, input) }
	rewrite := func(n *logical.Aggregate) logical.Node {
		if best := bestSplit(b, e, n); best != nil {
			if rewritten, err := best.apply(b, further); err == nil {
				return rewritten
			}
		}
		return nil
	}
	switch n := n.(type) {
	case *logical.Aggregate:
		if rewritten := rewrite(n); rewritten != nil {
			return rewritten
		}
	case *logical.Join:
		if distinct := distinctRight(b, e, n); distinct != nil {
			if rewritten := rewrite(distinct); rewritten != nil {
				return logical.WithInputs(n, further(n.Left), rewritten)
			}
		}
	}
	return b.MapInputs(n, further)
}

// distinctRight returns the distinct right rows of a join that only asks whether there is a match, since those
// serve it as well. It returns nil if there is no join below to group before.
func distinctRight(b *logical.Builder, e *costing.Estimator, n *logical.Join) *logical.Aggregate {
	_, rightIsJoin := n.Right.(*logical.Join)
	used := logical.ColumnsOf(logical.ExprsOf(n)...).Intersect(n.Right.Props().Output)
	if !rightIsJoin || n.Kind.EmitsRight() || logical.HasVolatile(n) || !groupsExactly(b, used) {
		return nil
	}
	// Grouping is needless where the join's own runtime filters leave no more than this share of the right rows.
	const fewPassing = 0.25
	if n.BuildLeft {
		matching := e.Join(logical.SemiJoin, e.Estimate(n.Right), e.Estimate(n.Left), n.On, 0)
		if matching.Rows <= e.Rows(n.Right)*fewPassing {
			return nil
		}
	}
	return logical.New(&logical.Aggregate{Input: n.Right, Keys: used})
}

// postponement is a join that can wait until after all the others of a tree, so that an aggregate fits below it.
// In (x JOIN r) JOIN s, the join with r can wait if s does not need r: r is the waiting input, and x JOIN s the rest.
type postponement struct {
	join *logical.Join
	// side is the input of the join that waits with it, and rest the tree without the two.
	side int
	rest logical.Node
	// deep says that the join is not the top one of the tree.
	deep bool
}

func (p postponement) waiting() logical.Node { return p.join.Inputs()[p.side] }

// padsRest reports whether the join keeps the waiting rows that match none of the rest.
func (p postponement) padsRest() bool { return p.join.Kind == logical.LeftJoin && p.side == 0 }

// postponements lists the joins of a tree that can wait.
func postponements(n logical.Node) (found []postponement) {
	join, ok := n.(*logical.Join)
	if !ok || join.Kind == logical.FullJoin || join.Kind == logical.SingleJoin || join.Nearest != nil {
		return nil
	}
	if join.IsDependent() || logical.HasVolatile(n) || logical.AnyNeedsGuard(n) {
		return nil
	}
	if join.Kind.EmitsRight() {
		found = []postponement{{join: join, side: 0, rest: join.Right}, {join: join, side: 1, rest: join.Left}}
	}
	used := logical.ColumnsOf(logical.ExprsOf(n)...)
	for i, input := range n.Inputs() {
		if i == 1 && join.Kind != logical.InnerJoin {
			break
		}
		for _, p := range postponements(input) {
			// A column of the waiting side can be done without if it equals one that stays.
			substitutes := logical.Renaming{Columns: map[logical.ColumnID]logical.ColumnID{}}
			possible := !p.padsRest()
			for id := range used.Intersect(p.waiting().Props().Output).All() {
				equal := p.join.Counterpart(id)
				substitutes.Columns[id] = equal
				possible = possible && p.join.Kind == logical.InnerJoin && p.rest.Props().Output.Has(equal)
			}
			if possible {
				inputs := n.Inputs()
				inputs[i] = p.rest
				p.rest = logical.MapExprs(logical.WithInputs(n, inputs...), substitutes.Expr)
				p.deep = true
				found = append(found, p)
			}
		}
	}
	return found
}

// split is a way to do part of an aggregate before a join.
type split struct {
	postponement
	aggregate *logical.Aggregate
	// early is the rest, with those computed columns of the aggregate's input that need nothing else.
	// late has the other computed columns, and keys those by which the early aggregate groups.
	early logical.Node
	late  []logical.Assignment
	keys  logical.ColSet
	// Each call of the aggregate is in one list. partial has those that read only the rest, and choosing those that
	// pass [split.choosesLater]; both are split in two. whole has those that read only waiting columns and ignore
	// repeated rows, which stay as they are.
	partial, choosing, whole []logical.AggregateCall
	// passing is the share of the rest that the runtime filters of the waiting input leave.
	passing float64
	// buildsRest says that the grouped rest is the build side of the join.
	buildsRest bool
}

// bestSplit returns the split of an aggregate that saves the most, or nil if none saves enough.
func bestSplit(b *logical.Builder, e *costing.Estimator, n *logical.Aggregate) (best *split) {
	tree := n.Input
	var computed []logical.Assignment
	if project, ok := tree.(*logical.Project); ok {
		tree, computed = project.Input, project.Computed
	}
	if _, ok := tree.(*logical.Join); !ok {
		return nil
	}
	most := max(minGain*e.Cost(n).Total(), minSaving)
	for _, p := range postponements(tree) {
		if s := newSplit(b, n, computed, p); s != nil {
			if gain := s.gain(e); gain > most {
				best, most = s, gain
			}
		}
	}
	return best
}

// newSplit returns the split that lets a join wait, or nil if that would change the result.
func newSplit(b *logical.Builder, n *logical.Aggregate, computed []logical.Assignment, p postponement) *split {
	s := &split{postponement: p, aggregate: n}
	needed := n.Keys.Union(logical.ColumnsOf(p.join.On...))
	var early []logical.Assignment
	for _, a := range computed {
		used := logical.ColumnsOf(a.Expr)
		// Padding makes an early column NULL, which is right only if the expression is NULL for a padded row too.
		survivesPadding := !p.padsRest() || !logical.StrictIn(a.Expr).IsEmpty()
		switch {
		case logical.IsVolatile(a.Expr):
			return nil
		case used.SubsetOf(p.rest.Props().Output) && !logical.NeedsGuard(a.Expr, p.rest) && survivesPadding:
			early = append(early, a)
		default:
			s.late = append(s.late, a)
			needed = needed.Union(used)
		}
	}
	s.early = logical.Extend(p.rest, early...)
	available := s.early.Props().Output
	for _, call := range n.Calls {
		switch used := call.Columns(); {
		case slices.ContainsFunc(call.Args, logical.IsVolatile), call.Filter != nil && logical.IsVolatile(call.Filter):
			return nil
		case used.SubsetOf(available) && s.canSplit(call):
			s.partial = append(s.partial, call)
		case s.choosesLater(call):
			s.choosing = append(s.choosing, call)
		case !used.Intersects(available) && (call.Distinct || call.Fn.Traits.Has(function.IgnoresDuplicates)):
			s.whole = append(s.whole, call)
		default:
			return nil
		}
	}
	s.keys = needed.Intersect(available)
	if !groupsExactly(b, s.keys) {
		return nil
	}
	return s
}

// groupsExactly reports whether there are keys, and grouping by them loses nothing.
// Grouping by a float does lose: 0.0 and -0.0 make one group, although a later expression can tell them apart.
func groupsExactly(b *logical.Builder, keys logical.ColSet) bool {
	for id := range keys.All() {
		if t := b.TypeOf(id); t.Layout() == types.Float || t.Layout() == types.Span || t.IsNested() {
			return false
		}
	}
	return !keys.IsEmpty()
}

// choosesLater reports whether a call's argument is a CASE in which waiting columns choose among values of the rest.
// Each of those values can be aggregated first, and the choice made between the results.
func (s *split) choosesLater(call logical.AggregateCall) bool {
	if len(call.Args) != 1 || call.Filter != nil || !logical.Regroups(call) || s.padsRest() {
		return false
	}
	choice, ok := call.Args[0].(*logical.Case)
	available := s.early.Props().Output
	if !ok || logical.ColumnsOf(choice.Conditions...).Intersects(available) {
		return false
	}
	return !slices.ContainsFunc(outcomes(choice), func(outcome logical.Expr) bool {
		return !logical.ColumnsOf(outcome).SubsetOf(available) || logical.NeedsGuard(outcome, s.early)
	})
}

func outcomes(choice *logical.Case) []logical.Expr {
	return append(slices.Clip(choice.Results), choice.Else)
}

func (s *split) canSplit(call logical.AggregateCall) bool {
	guarded := func(e logical.Expr) bool { return e != nil && logical.NeedsGuard(e, s.early) }
	if call.Distinct || call.OrderBy != nil || slices.ContainsFunc(call.Args, guarded) || guarded(call.Filter) {
		return false
	}
	// A padded row has no partial result, so the call must be one that it adds nothing to.
	if s.padsRest() {
		ignoresPadding := len(call.Args) > 0 && call.Fn.Traits.Has(function.IgnoresNulls) &&
			!logical.StrictIn(call.Args[0]).IsEmpty()
		if !ignoresPadding {
			return false
		}
	}
	hasPartialState := len(call.Fn.State) > 0 && !call.Fn.Traits.Has(function.NeedsOrder|function.Holistic)
	return logical.Regroups(call) || hasPartialState
}

// gain returns the cost that the split saves, and picks the side that its join builds on.
func (s *split) gain(e *costing.Estimator) float64 {
	const (
		minShrink  = 2 // a grouping that does not even halve its rows is not worth its hash table
		choiceCost = 4 // a CASE takes about as long as so many calls
	)
	rest, waiting := e.Estimate(s.early), e.Estimate(s.waiting())
	rows, calls := e.Rows(s.aggregate.Input), len(s.aggregate.Calls)
	groups := rest.Groups(s.keys)
	if rest.Rows < minShrink*groups {
		return 0
	}
	// As the build side, the waiting input still reduces the rest by runtime filters. As the probe side it cannot.
	passing := 1.0
	matching := e.MatchingShare(rest, waiting, s.join.On)
	_, built := s.join.Sides()
	s.buildsRest = built != s.waiting()
	if s.buildsRest && s.deep && matching < costing.UsefulPassing {
		return 0
	}
	if matching >= costing.UsefulPassing {
		s.buildsRest = groups < waiting.Rows && !s.keepsStandby(e)
	}
	if !s.buildsRest && (s.join.Kind == logical.InnerJoin || s.padsRest()) {
		passing = matching
	}

	s.passing = passing
	keys, _ := s.join.Keys()
	joinCost := func(restRows, output float64, buildsRest bool) float64 {
		probe := costing.Side{Rows: restRows, Width: float64(calls + s.keys.Len())}
		build := costing.Side{Rows: waiting.Rows, Width: e.Width(waiting.Output.Intersect(s.aggregate.Keys))}
		if buildsRest {
			probe, build = build, probe
		}
		return costing.JoinCost(probe, build, output, len(keys) > 0)
	}
	finalCost := func(rows float64) float64 {
		work := calls + choiceCost*len(s.choosing)
		return costing.AggregateCost(rows, e.Rows(s.aggregate), e.Width(s.aggregate.Keys), work)
	}
	joined := rows * groups / rest.Rows
	restRows := min(rest.Rows*passing, e.Rows(s.join.Inputs()[1-s.side]))
	before := joinCost(restRows, rows, built != s.waiting()) + finalCost(rows)
	earlyCost := costing.AggregateCost(rest.Rows*passing, groups*passing, e.Width(s.keys), calls)
	after := earlyCost + joinCost(groups*passing, joined, s.buildsRest) + finalCost(joined)
	return before - after
}

// keepsStandby reports whether the waiting input is a filtered table that is small beside those of the rest. To build
// on it costs little, and saves most of the work if fewer of its rows pass than expected.
func (s *split) keepsStandby(e *costing.Estimator) bool {
	const smallShare = 16
	scan, isScan := s.waiting().(*logical.Scan)
	return isScan && len(scan.Filters) > 0 && smallShare*e.Rows(scan) < e.Cost(s.early).Scanned
}

// apply returns the rewritten aggregate. further is applied to both inputs of its join.
func (s *split) apply(b *logical.Builder, further func(logical.Node) logical.Node) (logical.Node, error) {
	var partials []logical.AggregateCall
	var results []logical.Assignment
	finals := slices.Clone(s.whole)
	for _, call := range s.partial {
		partial, final := call, logical.AggregateCall{ID: call.ID}
		// A count is not summed, as the cast back to its type would keep runtime filters out of the aggregates below.
		if logical.Regroups(call) && call.Fn.Empty.IsNull() {
			var result []logical.Assignment
			var err error
			partial, final, result, err = b.Regroup(call)
			if err != nil {
				return nil, err
			}
			results = append(results, result...)
		} else {
			partial.Fn, final.Fn = call.Fn.Partial(), call.Fn.Final()
			partial.ID = b.NewColumn(b.NameOf(call.ID), partial.Fn.Result)
			final.Args = []logical.Expr{b.Ref(partial.ID)}
		}
		partials = append(partials, partial)
		finals = append(finals, final)
	}
	for _, call := range s.choosing {
		partial, final, result, err := b.Regroup(call)
		if err != nil {
			return nil, err
		}
		choice := call.Args[0].(*logical.Case)
		chosen := outcomes(choice)
		for i, outcome := range chosen {
			if c, ok := outcome.(*logical.Const); ok && c.Value.IsNull() {
				chosen[i] = logical.NullOf(call.Fn.Result)
				continue
			}
			each := logical.AggregateCall{Fn: call.Fn, Args: []logical.Expr{outcome}}
			at := slices.IndexFunc(partials, each.Same)
			if at < 0 {
				each.ID = b.NewColumn(b.NameOf(call.ID), call.Fn.Result)
				at = len(partials)
				partials = append(partials, each)
			}
			chosen[i] = b.Ref(partials[at].ID)
		}
		last := len(chosen) - 1
		final.Args = []logical.Expr{logical.Substitute(final.Args[0], map[logical.ColumnID]logical.Expr{
			partial.ID: &logical.Case{Conditions: choice.Conditions, Results: chosen[:last], Else: chosen[last]},
		})}
		finals = append(finals, final)
		results = append(results, result...)
	}
	inputs := make([]logical.Node, 2)
	inputs[s.side] = further(s.waiting())
	inputs[1-s.side] = logical.New(&logical.Aggregate{Input: s.early, Keys: s.keys, Calls: partials})
	// Where runtime filters will drop most rows, do not split the new aggregate again: its estimates count them all.
	if s.passing < costing.UsefulPassing/2 {
		inputs[1-s.side] = b.MapInputs(inputs[1-s.side], further)
	} else {
		inputs[1-s.side] = further(inputs[1-s.side])
	}
	join := logical.New(&logical.Join{
		Kind: s.join.Kind, Left: inputs[0], Right: inputs[1], On: s.join.On, BuildLeft: s.buildsRest == (s.side == 1),
	})
	input := logical.Extend(join, s.late...)
	final := logical.New(&logical.Aggregate{Input: input, Keys: s.aggregate.Keys, Calls: finals})
	return logical.Extend(final, results...), nil
}
