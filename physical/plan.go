// Package physical lowers a logical plan to operators, and has the operators that stream.
//
// Lowering is a translation, node by node, and decides nothing about the plan: the rules have made every choice
// and left it in a field of a node. What lowering adds is the layout of batches:
//
//   - It turns column ids into positions in a batch.
//   - It passes down the columns that are needed above, so that no operator copies one that nobody reads.
//   - Operators take their keys and arguments as columns, so it puts a projection below one that has expressions.
//
// A plan that is running may give way to another when its estimates prove wrong; see [Replanner].
//
// Joins, aggregation, sorting and windows have packages of their own; package exec runs them all.
package physical

import (
	"context"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

// Plan is a query that is ready to run. Its batches have the logical plan's Output.
type Plan struct {
	// Profile is the root of the operators' counts, which add up over runs.
	Profile *exec.Profile
	root    exec.Operator
	scans   []*scan
	// course is nil until a run has set it, and never changes then.
	course atomic.Pointer[course]
}

// Lower turns a plan that the required rules have rewritten into operators.
// estimate gives a node's expected rows, for the profile and for the first size of an aggregate's table.
// It ends early if the context of [logical.Builder.Watch] does.
func Lower(builder *logical.Builder, plan *logical.Plan, estimate func(logical.Node) float64) (_ *Plan, err error) {
	defer fault.Catch(&err)
	l := newLowerer(builder, plan.Root, estimate)
	root := l.part(plan.Root, plan.Output)
	if l.err != nil {
		return nil, l.err
	}
	return &Plan{Profile: root.profile, root: root.operator, scans: l.scans}, nil
}

// Run pushes the result into out from many workers at once; [exec.Worker.InOrder] puts it in order.
// With a nil replanner, the plan runs as it is.
func (p *Plan) Run(ctx context.Context, options exec.Options, replanner Replanner, out exec.Sink) (err error) {
	defer fault.Recover(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	ctx, done := anticipate(ctx, p.scans, options)
	defer done()
	r := p.newReplanning(replanner)
	q := exec.NewQuery(context.WithValue(ctx, replanningKey{}, r), options)
	defer q.Close()
	if err := p.root.Run(q, out); err != nil {
		return err
	}
	p.remember(r)
	return nil
}

type lowerer struct {
	*logical.Builder
	estimate func(logical.Node) float64
	printer  func() logical.Printer
	scans    []*scan
	// ranges has the known bounds of the integer columns of scans.
	ranges map[logical.ColumnID]vector.Bounds
	// offsets has the rows that a scan or a sort leaves out for the OFFSET above it.
	offsets map[logical.Node]int64
	// tested has, for each runtime filter, the rows of the tables that use it.
	tested map[logical.FilterID]int64
	// shared has the columns that each With and Recursive keeps.
	shared map[logical.SharedID][]logical.ColumnID
	// current is the part of the plan that is being lowered, and repeats says that this is within a recursion.
	current *part
	repeats bool
	// kept has the profile of each result that earlier plans of a running query have finished.
	kept map[logical.SharedID]*exec.Profile
	// err is the first error. Lowering goes on after it, and its result is dropped.
	err error
}

func newLowerer(builder *logical.Builder, root logical.Node, estimate func(logical.Node) float64) *lowerer {
	return &lowerer{
		Builder:  builder,
		estimate: estimate,
		printer:  sync.OnceValue(func() logical.Printer { return logical.Printer{Builder: builder}.For(root) }),
		ranges:   map[logical.ColumnID]vector.Bounds{},
		offsets:  map[logical.Node]int64{},
		tested:   map[logical.FilterID]int64{},
		shared:   map[logical.SharedID][]logical.ColumnID{},
	}
}

// stream is a lowered node.
type stream struct {
	operator exec.Operator
	// columns has the id at each position of its batches, or 0 for a value that has none.
	columns []logical.ColumnID
	profile *exec.Profile
}

// lower returns a stream with at least the needed columns of n, which may name others too.
func (l *lowerer) lower(n logical.Node, needed logical.ColSet) stream {
	l.AbortIfCanceled()
	needed = needed.Intersect(n.Props().Output)
	switch n := n.(type) {
	case *logical.Scan:
		return l.scan(n, needed)
	case *logical.Values:
		return l.values(n)
	case *logical.Filter:
		return l.filter(n, needed)
	case *logical.Project:
		return l.project(n, needed)
	case *logical.Join:
		return l.join(n, needed)
	case *logical.Aggregate:
		return l.aggregate(n)
	case *logical.Window:
		return l.window(n, needed)
	case *logical.Sort:
		return l.sort(n, needed)
	case *logical.Limit:
		return l.limit(n, needed)
	case *logical.Barrier:
		return l.barrier(n, needed)
	case *logical.Union:
		return l.union(n, needed)
	case *logical.Unnest:
		return l.unnest(n, needed)
	case *logical.With:
		return l.with(n, needed)
	case *logical.Ref:
		return l.ref(n, needed)
	}
	return l.recursive(n.(*logical.Recursive))
}

func (l *lowerer) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// profiled returns the stream of an operator that stands for n in the profile.
func (l *lowerer) profiled(
	n logical.Node, kind string, operator exec.Operator, columns []logical.ColumnID, inputs ...stream,
) stream {
	l.AbortIfCanceled() // most of the work on a node follows that on its inputs
	profile := &exec.Profile{
		Kind:     kind,
		Estimate: func() float64 { return l.estimate(n) },
		Describe: func() string { return l.printer().Node(n) },
	}
	for _, input := range inputs {
		profile.Children = append(profile.Children, input.profile)
	}
	return stream{exec.Profiled(operator, profile), columns, profile}
}

func (l *lowerer) typesOf(columns []logical.ColumnID) []types.Type {
	return slice.Map(columns, l.TypeOf)
}

func (l *lowerer) refs(columns []logical.ColumnID) []logical.Expr {
	return slice.Map(columns, func(id logical.ColumnID) logical.Expr { return l.Ref(id) })
}

func positionsOf(columns, within []logical.ColumnID) []int {
	return slice.Map(columns, func(id logical.ColumnID) int { return slices.Index(within, id) })
}
