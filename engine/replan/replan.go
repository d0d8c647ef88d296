// Package replan plans the rest of a running query again, once an estimate has proved wrong.
//
// Package physical says when to ask, and which rows are finished; see [physical.Replanner]. Here each finished result
// becomes a leaf whose size is known. The rules then order the joins and place the runtime filters anew, and their
// plan is taken if it is expected to be clearly cheaper than going on. Swapping the sides of a join is one outcome.
//
// A finished result lacks the rows that runtime filters have dropped from it. The plan with that leaf is still one
// that gives the query's answer, since it is the plan that was running. So is whatever the rules make of it.
package replan

import (
	"context"

	"chevron/costing"
	"chevron/eval"
	"chevron/fault"
	"chevron/internal/threshold"
	"chevron/logical"
	"chevron/physical"
	"chevron/rules"
	"chevron/types"
)

// maxCostShare is the most that a new plan may cost of what is left of the old. Its estimates are no surer than
// those that have just failed, so a small gain is not worth the change.
const maxCostShare = 0.85

// minCostPerJoin is the least that must be left of a plan, in nanoseconds for each join and each worker, to look for
// another. Planning a join takes about half as long, and meanwhile all workers wait.
const minCostPerJoin = 200_000

// Origin is how a query was planned. It does not change, and serves all runs of the query.
type Origin struct {
	Builder    *logical.Builder
	Root       logical.Node
	Rules      rules.Pipeline
	Statistics *costing.Statistics
	Falsehood  costing.Falsehood
	// SamplesJoins says that the first plan was made with joins estimated on samples, as later ones then are.
	SamplesJoins bool
	// Thresholds, if shrunk, has every new plan taken.
	Thresholds threshold.Scale
}

// NewRun returns the replanner for one run of the query. It costs nothing until it is asked.
func (o *Origin) NewRun() physical.Replanner { return &run{origin: o} }

type run struct {
	origin *Origin
	// builder has the ids of all the run's plans, and lastFilter is the greatest of their runtime filters.
	builder    *logical.Builder
	lastFilter logical.FilterID
	seen       *costing.Observations
}

func (r *run) start(ctx context.Context) {
	r.builder = r.origin.Builder.Fork()
	r.builder.Evaluate = func(e logical.Expr) (types.Value, error) { return eval.ConstantWithin(ctx, e) }
	r.lastFilter = logical.LastFilter(r.origin.Root)
	r.seen = costing.NewObservations()
}

// newEstimator returns an estimator that knows all that has been seen so far.
func (r *run) newEstimator(ctx context.Context) *costing.Estimator {
	e := costing.New(ctx, r.builder, r.origin.Statistics)
	e.Override(costing.Overrides{Falsehood: r.origin.Falsehood, Seen: r.seen})
	if r.origin.SamplesJoins {
		e.SampleJoins()
	}
	return e
}

// Replan implements [physical.Replanner].
func (r *run) Replan(ctx context.Context, p *physical.Progress) (_ *physical.Revision, err error) {
	defer fault.Catch(&err)
	if r.builder == nil {
		r.start(ctx)
	}
	defer r.builder.Watch(ctx)()
	for _, finished := range p.Finished {
		r.seen.Finish(p.Root, finished.Node, float64(finished.Rows))
	}
	if p.Overrun != nil {
		r.seen.Overrun(r.newEstimator(ctx), p.Root, p.Overrun, p.OverrunRows)
	}
	e := r.newEstimator(ctx)
	rest, kept := withKept(r.builder, p)
	costLeft := costToGoOn(e, rest, p.Finished)
	goOn := &physical.Revision{Estimate: e.Profile(p.Root)}
	if costLeft < minCostPerJoin*float64(countJoins(rest)*p.Workers) && r.origin.Thresholds == threshold.Real {
		return goOn, nil
	}
	lastFilter := r.lastFilter
	root, err := r.origin.Rules.Resume(ctx, r.builder, e, rest, p.Output, &lastFilter)
	if err != nil {
		return nil, err
	}
	estimate := e.Filtering(root).Rows
	isCheaper := e.FinishedCost(root, estimate) < maxCostShare*costLeft
	if !isCheaper && r.origin.Thresholds == threshold.Real {
		return goOn, nil
	}
	r.lastFilter = lastFilter
	return &physical.Revision{Root: root, Estimate: estimate, Builder: r.builder, Kept: kept}, nil
}

// costToGoOn returns the cost of the running plan, less what it has spent on the finished rows.
func costToGoOn(e *costing.Estimator, rest logical.Node, finished []physical.Finished) float64 {
	cost := e.FinishedCost(rest, e.Profile(rest))
	for _, f := range finished {
		if _, isJoin := f.Holder.(*logical.Join); isJoin {
			side := costing.Side{Rows: float64(f.Rows), Width: e.Width(logical.ColumnsOf(f.Exprs...))}
			cost -= costing.CollectCost(side)
			if f.Indexed {
				cost -= costing.IndexCost(side)
			}
		}
	}
	return cost
}

func countJoins(root logical.Node) (joins int) {
	logical.Walk(root, func(n logical.Node) bool {
		if _, isJoin := n.(*logical.Join); isJoin {
			joins++
		}
		return true
	})
	return joins
}
