package rules

import (
	"context"
	"slices"

	"chevron/costing"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
)

// Replan is the name of the rule that lets a query be planned again while it runs, once an estimate has proved wrong.
const Replan = "replan"

// resumed has the rules that run again then, in their order. Each is as right for a finished plan as for any other,
// and none gives a kept result a second reader.
var resumed = []string{
	"order_joins", "aggregate_early", "prune_columns", "runtime_filters",
	"expand_mark_tests", "choose_band_joins", "push_cutoffs",
}

// Resume chooses anew, by other estimates, how a finished plan is to join and filter. The plan may be a part of
// another, whose shared subplans and runtime filters it goes on using. Its new runtime filters are numbered from
// *lastFilter on, which is advanced.
func (p Pipeline) Resume(
	ctx context.Context, b *logical.Builder, estimator *costing.Estimator,
	root logical.Node, output []logical.ColumnID, lastFilter *logical.FilterID,
) (_ logical.Node, err error) {
	defer fault.Catch(&err)
	defer b.Watch(ctx)()
	// Finished work has kept only the columns that are needed, so the rules must see no others.
	again := Pipeline{{Name: "prune_columns", Rewrite: builtIn(pruneColumns)}}
	for _, name := range resumed {
		if p.Has(name) {
			rule, _ := p.Find(name)
			again = append(again, rule)
		}
	}
	r := &resumption{Builder: b, own: map[logical.FilterID]bool{}, defined: map[logical.SharedID]bool{}}
	plan := &logical.Plan{Root: r.undecided(root), Output: output, Names: make([]string, len(output))}
	plan, err = again.Run(ctx, b, estimator, plan, nil)
	if err != nil {
		return nil, err
	}
	r.offset = *lastFilter
	root = r.renumbered(plan.Root)
	*lastFilter = max(*lastFilter, logical.LastFilter(root))
	return root, nil
}

type resumption struct {
	*logical.Builder
	// own has the runtime filters that the plan makes, and defined its shared subplans.
	own     map[logical.FilterID]bool
	defined map[logical.SharedID]bool
	// inherited has the uses of all other filters.
	inherited []logical.FilterUse
	offset    logical.FilterID
}

// undecided returns a plan without those choices of the last rules that hold only while it keeps its shape.
func (r *resumption) undecided(n logical.Node) logical.Node {
	for _, use := range logical.UsesOf(n) {
		if !r.own[use.ID] {
			r.inherited = append(r.inherited, use)
		}
	}
	switch old := n.(type) {
	case *logical.Scan:
		scan := *old
		scan.Uses, scan.Cutoff = nil, logical.CutoffUse{}
		n = logical.New(&scan)
	case *logical.Ref:
		ref := *old
		ref.Uses, ref.Kept = nil, !r.defined[old.ID]
		n = logical.New(&ref)
	case *logical.Join:
		for _, filter := range old.Produces {
			r.own[filter.ID] = true
		}
		join := *old
		// A join that takes only the leading matches keeps its place, and finds them by its band.
		join.Produces, join.Band = nil, old.Leading.Count > 0
		n = logical.New(&join)
	case *logical.Sort:
		sort := *old
		sort.Cutoff = 0
		n = logical.New(&sort)
	case *logical.With:
		r.defined[old.ID] = true
	case *logical.Recursive:
		r.defined[old.ID] = true
	}
	return r.MapInputs(n, r.undecided)
}

// renumbered moves a plan's runtime filters past those of earlier plans, and gives it back the inherited ones.
func (r *resumption) renumbered(n logical.Node) logical.Node {
	switch n := r.MapInputs(n, r.renumbered).(type) {
	case *logical.Scan, *logical.Ref:
		uses := slices.Clone(logical.UsesOf(n))
		for i := range uses {
			uses[i].ID += r.offset
		}
		testsNode := func(use logical.FilterUse) bool {
			return logical.SetOf(use.Columns...).SubsetOf(logical.Defines(n))
		}
		return logical.WithUses(n, append(uses, slice.Filter(r.inherited, testsNode)...))
	case *logical.Join:
		join := *n
		join.Produces = slices.Clone(n.Produces)
		for i := range join.Produces {
			join.Produces[i].ID += r.offset
		}
		return logical.New(&join)
	default:
		return n
	}
}
