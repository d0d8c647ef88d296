package costed

import (
	"slices"

	"chevron/costing"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// maxInlinedNodes keeps definitions that each read the one before twice from doubling without end.
const maxInlinedNodes = 256

// InlineCheapPlans gives each reader of a shared plan a copy of its own, where making the
// rows again costs less than keeping them. That is so for little more than a scan, and where
// each reader wants only a small part, by a filter or a join. Filters are in place,
// and must be pushed down again afterwards.
//
//	With(d, ... Filter(p, Ref) ... Filter(q, Ref))  =>  ... Filter(p, d) ... Filter(q, d)
func InlineCheapPlans(b *logical.Builder, e *costing.Estimator, n logical.Node) logical.Node {
	with, ok := n.(*logical.With)
	if !ok {
		return b.MapInputs(n, func(input logical.Node) logical.Node { return InlineCheapPlans(b, e, input) })
	}
	definition, body := InlineCheapPlans(b, e, with.Definition), with.Body
	if !paysToInline(e, with.ID, definition, body) {
		return logical.WithInputs(n, definition, InlineCheapPlans(b, e, body))
	}
	var inline func(n logical.Node) logical.Node
	inline = func(n logical.Node) logical.Node {
		ref, ok := n.(*logical.Ref)
		if !ok || ref.ID != with.ID {
			return b.MapInputs(n, inline)
		}
		copied, fresh := b.Copy(definition)
		sources := slice.Map(ref.Sources, fresh.Column)
		b.NoteInlined(ref, sources)
		aliases := make([]logical.Assignment, len(ref.Columns))
		for i, id := range ref.Columns {
			aliases[i] = logical.Assignment{ID: id, Expr: b.Ref(sources[i])}
		}
		return logical.NewProject(copied, logical.ColSet{}, aliases)
	}
	return InlineCheapPlans(b, e, inline(body))
}

func paysToInline(e *costing.Estimator, id logical.SharedID, definition, body logical.Node) bool {
	nodes, repeatable := 0, true
	logical.Walk(definition, func(n logical.Node) bool {
		nodes++
		repeatable = repeatable && isRepeatable(n)
		return repeatable
	})
	if !repeatable {
		return false
	}
	r := &readers{estimator: e, id: id, definition: definition}
	r.find(body, nil)
	if r.isRecursive || nodes*len(r.shares) > maxInlinedNodes {
		return false
	}
	cost := e.Cost(definition)
	var apart float64
	for _, share := range r.shares {
		apart += cost.Under(share)
	}
	sharing := costing.ShareCost(e.Rows(definition), e.Width(definition.Props().Output), len(r.shares))
	return apart < cost.Total()+sharing
}

// readers is what the readers of a shared plan want of it.
type readers struct {
	estimator  *costing.Estimator
	id         logical.SharedID
	definition logical.Node
	// shares has, for each, the share of the rows that a copy of its own would have to make.
	shares      []float64
	isRecursive bool
}

// find visits n, which is an input of above if that is not nil.
func (r *readers) find(n, above logical.Node) {
	read, conjuncts := n, []logical.Expr(nil)
	if filter, ok := n.(*logical.Filter); ok {
		read, conjuncts = filter.Input, filter.Conjuncts
	}
	ref, ok := read.(*logical.Ref)
	if !ok || ref.ID != r.id {
		_, isRecursive := n.(*logical.Recursive)
		r.isRecursive = r.isRecursive || isRecursive
		for _, input := range n.Inputs() {
			r.find(input, n)
		}
		return
	}
	all := r.estimator.Estimate(ref)
	share := r.estimator.Filter(all, r.reaching(ref, conjuncts)).Rows / all.Rows
	if join, ok := above.(*logical.Join); ok {
		share *= r.matchingShare(join, n, ref)
	}
	r.shares = append(r.shares, share)
}

// matchingShare returns the share of a reader's rows that would pass a runtime filter from the other input of its join.
func (r *readers) matchingShare(join *logical.Join, input logical.Node, ref *logical.Ref) float64 {
	other, isRight := join.Right, input == join.Right
	if isRight {
		other = join.Left
	}
	// Of two readers, only one could filter the other.
	readsToo := false
	logical.Walk(other, func(n logical.Node) bool {
		ref, ok := n.(*logical.Ref)
		readsToo = readsToo || ok && ref.ID == r.id
		return !readsToo
	})
	on := r.reaching(ref, join.On)
	if readsToo || len(on) == 0 || join.IsDependent() || !logical.FiltersProbe(join.Kind, isRight) {
		return 1
	}
	return r.estimator.MatchingShare(r.estimator.Estimate(input), r.estimator.Estimate(other), on)
}

// reaching returns the conjuncts on columns that come straight from a scan. Only those save work in a copy.
func (r *readers) reaching(ref *logical.Ref, conjuncts []logical.Expr) []logical.Expr {
	return slice.Filter(conjuncts, func(conjunct logical.Expr) bool {
		var sources []logical.ColumnID
		for column := range logical.ColumnsOf(conjunct).Intersect(ref.Props().Output).All() {
			sources = append(sources, ref.Sources[slices.Index(ref.Columns, column)])
		}
		readsColumn := r.definition.Props().Output.Intersects(logical.SetOf(sources...))
		return readsColumn && logical.Reaches(r.definition, sources...)
	})
}

// isRepeatable reports whether a node makes the very same rows each time that it gets the same rows, in any order.
func isRepeatable(n logical.Node) bool {
	switch n := n.(type) {
	case *logical.Limit, *logical.Window, *logical.Recursive:
		return false
	case *logical.Sort:
		return n.Limit == logical.Unlimited
	case *logical.Join:
		if n.Nearest != nil {
			return false
		}
	case *logical.Aggregate:
		if slices.ContainsFunc(n.Calls, func(call logical.AggregateCall) bool {
			return call.Fn.Role == function.RoleOther || call.Fn.Result.Layout() == types.Float
		}) {
			return false
		}
	}
	return !logical.HasVolatile(n)
}
