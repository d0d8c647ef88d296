package costed

import (
	"github.com/zeebo/xxh3"

	"chevron/costing"
	"chevron/logical"
	"chevron/vector"
)

// maxSharings bounds the time to plan, since each sharing is followed by a new search of the whole plan.
const maxSharings = 32

// ShareSubplans is common subplan elimination. It computes once what a plan computes in several places, where
// keeping the rows costs less than making them again. Joins are in order already, so the order in which they were
// written does not matter.
//
//	... x ... x ...  =>  With(x, ... Ref ... Ref ...)
//
// Each place has its own runtime filters, which a shared subplan would have to do without.
func ShareSubplans(b *logical.Builder, e *costing.Estimator, root logical.Node) logical.Node {
	if !branches(root) {
		return root
	}
	refused := map[logical.Node]bool{}
	for range maxSharings {
		s := &sharer{
			builder: b, estimator: e, root: root, refused: refused,
			alike:    map[uint64][]logical.Node{},
			shapes:   map[logical.Node]uint64{},
			meanings: map[logical.ColumnID]uint64{},
		}
		s.index(root)
		shared := s.shareFirst()
		if shared == nil {
			break
		}
		root = shared
	}
	return root
}

// branches reports whether any node has two inputs.
func branches(n logical.Node) bool {
	inputs := n.Inputs()
	return len(inputs) > 1 || len(inputs) == 1 && branches(inputs[0])
}

type sharer struct {
	builder   *logical.Builder
	estimator *costing.Estimator
	root      logical.Node
	// refused has the nodes that were tried before, and are not to be tried again.
	refused map[logical.Node]bool
	// shapes has a hash of each node that is the same for all that might merge, and alike the nodes with each.
	shapes map[logical.Node]uint64
	alike  map[uint64][]logical.Node
	// meanings has a hash of what a column holds, where that is told easily.
	meanings map[logical.ColumnID]uint64
	// passing has the share of each node's rows that runtime filters would leave.
	passing map[logical.Node]float64
}

// index returns the shape of n, and reports whether a [unifier] could merge it with anything.
func (s *sharer) index(n logical.Node) (shape uint64, merges bool) {
	if _, isHidden := n.(*logical.Barrier); isHidden {
		return 0, false // what is shared would move out of it
	}
	merges = !logical.HasVolatile(n)
	for _, input := range n.Inputs() {
		below, mergesBelow := s.index(input)
		shape = vector.CombineHashes(shape, below)
		merges = merges && mergesBelow
		if project, ok := n.(*logical.Project); ok {
			for _, a := range project.Computed {
				s.meanings[a.ID] = s.hash(a.Expr)
			}
			return below, merges
		}
	}
	switch n := n.(type) {
	case *logical.Ref:
		for i, id := range n.Columns {
			s.meanings[id] = uint64(n.Sources[i])
		}
		return uint64(n.ID), true
	case *logical.Scan:
		for _, c := range n.Columns {
			s.meanings[c.ID] = uint64(c.Index)
		}
		shape = xxh3.HashString(n.Table.Name().Table) + s.hash(n.Filters...)
	case *logical.Filter:
		shape += s.hash(n.Conjuncts...)
	case *logical.Join:
		shape += s.hash(n.On...)
		merges = merges && n.Kind != logical.MarkJoin && n.Nearest == nil
	case *logical.Aggregate:
		for key := range n.Keys.All() {
			shape += s.hash(s.builder.Ref(key))
		}
	case *logical.Union:
	default:
		return 0, false
	}
	if merges && !s.refused[n] && n.Props().Outer.IsEmpty() {
		s.shapes[n] = shape
		s.alike[shape] = append(s.alike[shape], n)
	}
	return shape, merges
}

// hash does not depend on the order of the expressions, or on the ids of their columns.
func (s *sharer) hash(exprs ...logical.Expr) (sum uint64) {
	for _, e := range exprs {
		sum += vector.HashInt(int64(logical.Hash(e, func(id logical.ColumnID) uint64 { return s.meanings[id] })))
	}
	return sum
}

// shareFirst returns the plan with the topmost subplan shared that is worth it, or nil.
func (s *sharer) shareFirst() (shared logical.Node) {
	logical.Walk(s.root, func(n logical.Node) bool {
		if shape, ok := s.shapes[n]; ok && shared == nil && len(s.alike[shape]) > 1 && !s.refused[n] {
			shared = s.share(n, s.alike[shape])
		}
		return shared == nil
	})
	return shared
}

// share merges first with those of the alike nodes that have its rows. It returns the plan in which they all read
// one definition, or nil if that does not pay.
func (s *sharer) share(first logical.Node, alike []logical.Node) logical.Node {
	merged := first
	places := map[logical.Node]*unifier{first: newUnifier()}
	ordered := []logical.Node{first}
	s.refused[first] = true
	for _, other := range alike {
		if s.refused[other] {
			continue
		}
		u := newUnifier()
		if both := u.merge(merged, other); both != nil {
			merged = both
			places[other] = u
			ordered = append(ordered, other)
			s.refused[other] = true
		}
	}
	if len(ordered) < 2 || !s.pays(ordered) {
		return nil
	}

	definition, fresh := s.builder.Copy(merged)
	id := s.builder.NewShared()
	// The With goes to the top, out of other rules' way, unless it reads another and must stay within that.
	reads := false
	logical.Walk(definition, func(n logical.Node) bool {
		_, isRef := n.(*logical.Ref)
		reads = reads || isRef
		return !reads
	})
	// replace returns n with its places read from the definition, and how many they are.
	var replace func(n logical.Node) (logical.Node, int)
	replace = func(n logical.Node) (logical.Node, int) {
		if u := places[n]; u != nil {
			ref := &logical.Ref{ID: id, Columns: n.Props().Output.List(), Like: definition}
			for _, column := range ref.Columns {
				ref.Sources = append(ref.Sources, fresh.Column(u.Column(column)))
			}
			return logical.New(ref), 1
		}
		found := 0
		mayHoldWith := reads || n == s.root
		n = s.builder.MapInputs(n, func(input logical.Node) logical.Node {
			input, count := replace(input)
			found += count
			return input
		})
		if found == len(places) && mayHoldWith {
			return logical.New(&logical.With{ID: id, Definition: definition, Body: n}), 0
		}
		return n, found
	}
	shared, _ := replace(s.root)
	return shared
}

func (s *sharer) pays(places []logical.Node) bool {
	e, cost := s.estimator, s.estimator.Cost(places[0])
	// Such rows take little longer to make again than to read, and a runtime filter may spare a place nearly all.
	if multipliesRows(e, places[0]) {
		return false
	}
	// The keys of its joins are seldom wanted afterwards.
	kept := places[0].Props().Output
	logical.Walk(places[0], func(n logical.Node) bool {
		join, ok := n.(*logical.Join)
		if ok {
			kept = kept.Minus(logical.ColumnsOf(join.On...))
		}
		return ok
	})
	once := cost.Total() + costing.ShareCost(e.Rows(places[0]), 1+e.Width(kept), len(places)) + minSaving
	if once > cost.Total()*float64(len(places)) {
		return false
	}
	if s.passing == nil {
		s.passing = passingShares(s.builder, e, s.root)
	}
	var apart float64
	for _, place := range places {
		apart += cost.Under(s.passing[place])
	}
	return once < apart
}

// multipliesRows reports whether a plan has far more rows than its sources together, as a many-to-many join does.
func multipliesRows(e *costing.Estimator, plan logical.Node) bool {
	const minFactor = 2
	var read float64
	logical.Walk(plan, func(n logical.Node) bool {
		if len(n.Inputs()) == 0 {
			read += e.Rows(n)
		}
		return true
	})
	return e.Rows(plan) > minFactor*read
}

// passingShares returns the share of each node's rows that would be left once runtime filters are placed.
func passingShares(b *logical.Builder, e *costing.Estimator, root logical.Node) map[logical.Node]float64 {
	placed := PlaceRuntimeFilters(b, e, root)
	filtering, shares := e.Filtering(placed), map[logical.Node]float64{}
	// placed has the shape of root, so the two are walked in step.
	var visit func(n, placed logical.Node)
	visit = func(n, placed logical.Node) {
		shares[n] = min(1, filtering.Rows(placed)/e.Estimate(placed).Rows)
		for i, input := range n.Inputs() {
			visit(input, placed.Inputs()[i])
		}
	}
	visit(root, placed)
	return shares
}
