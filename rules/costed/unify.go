package costed

import (
	"slices"

	"chevron/logical"
)

// unifier merges two subplans that have the same rows, and perhaps different columns of them.
type unifier struct {
	// Renaming gives each column of the second subplan its id in the merged one.
	logical.Renaming
}

func newUnifier() *unifier {
	return &unifier{logical.Renaming{Columns: map[logical.ColumnID]logical.ColumnID{}}}
}

// merge returns a subplan with the columns of both, or nil if their rows may differ.
func (u *unifier) merge(a, b logical.Node) logical.Node {
	_, projectsA := a.(*logical.Project)
	_, projectsB := b.(*logical.Project)
	switch {
	case logical.HasVolatile(a) || logical.HasVolatile(b):
		return nil
	case projectsA || projectsB:
		return u.mergeProjections(a, b)
	}
	switch a := a.(type) {
	case *logical.Scan:
		if b, ok := b.(*logical.Scan); ok && a.Table == b.Table && a.Share == b.Share {
			return u.mergeScans(a, b)
		}
	case *logical.Ref:
		if b, ok := b.(*logical.Ref); ok && a.ID == b.ID {
			return u.mergeRefs(a, b)
		}
	case *logical.Filter:
		if b, ok := b.(*logical.Filter); ok {
			if input := u.merge(a.Input, b.Input); input != nil && u.sameConjuncts(a.Conjuncts, b.Conjuncts) {
				return logical.WithInputs(a, input)
			}
		}
	case *logical.Join:
		if b, ok := b.(*logical.Join); ok {
			return u.mergeJoins(a, b)
		}
	case *logical.Aggregate:
		if b, ok := b.(*logical.Aggregate); ok {
			return u.mergeAggregates(a, b)
		}
	case *logical.Union:
		if b, ok := b.(*logical.Union); ok && len(a.Branches) == len(b.Branches) && len(a.Columns) == len(b.Columns) {
			return u.mergeUnions(a, b)
		}
	}
	return nil
}

func (u *unifier) mergeJoins(a, b *logical.Join) logical.Node {
	if a.Kind != b.Kind || a.Kind == logical.MarkJoin || a.Nearest != nil || b.Nearest != nil {
		return nil
	}
	left := u.merge(a.Left, b.Left)
	right := u.merge(a.Right, b.Right)
	if left == nil || right == nil || !u.sameConjuncts(a.On, b.On) {
		return nil
	}
	return logical.WithInputs(a, left, right)
}

// sameConjuncts ignores the order of the conjuncts, and of the operands of a comparison.
func (u *unifier) sameConjuncts(a, b []logical.Expr) bool {
	matched := make([]bool, len(a))
	for _, conjunct := range b {
		conjunct = u.Expr(conjunct)
		commuted := conjunct
		if c, ok := conjunct.(*logical.Compare); ok {
			commuted = &logical.Compare{Op: c.Op.Commuted(), Left: c.Right, Right: c.Left}
		}
		at := slices.IndexFunc(a, func(e logical.Expr) bool {
			return logical.Same(e, conjunct) || logical.Same(e, commuted)
		})
		if at < 0 {
			return false
		}
		matched[at] = true
	}
	return !slices.Contains(matched, false)
}

func (u *unifier) mergeScans(a, b *logical.Scan) logical.Node {
	merged := *a
	merged.Columns = slices.Clone(a.Columns)
	merged.Hidden = logical.ColSet{}
	for _, c := range b.Columns {
		isSame := func(own logical.ScanColumn) bool { return own.Index == c.Index && slices.Equal(own.Path, c.Path) }
		if at := slices.IndexFunc(a.Columns, isSame); at >= 0 {
			u.Columns[c.ID] = a.Columns[at].ID
		} else {
			merged.Columns = append(merged.Columns, c)
		}
	}
	if !u.sameConjuncts(a.Filters, b.Filters) {
		return nil
	}
	return logical.New(&merged)
}

func (u *unifier) mergeRefs(a, b *logical.Ref) logical.Node {
	merged := *a
	for i, source := range b.Sources {
		if at := slices.Index(a.Sources, source); at >= 0 {
			u.Columns[b.Columns[i]] = a.Columns[at]
		} else {
			merged.Columns = append(slices.Clip(merged.Columns), b.Columns[i])
			merged.Sources = append(slices.Clip(merged.Sources), source)
		}
	}
	return logical.New(&merged)
}

// mergeProjections merges two subplans of which at least one is a projection.
// The other, if it is none, counts as a projection of itself that computes nothing.
func (u *unifier) mergeProjections(a, b logical.Node) logical.Node {
	peel := func(n logical.Node) (logical.Node, []logical.Assignment) {
		if project, ok := n.(*logical.Project); ok {
			return project.Input, project.Computed
		}
		return n, nil
	}
	a, computed := peel(a)
	b, others := peel(b)
	input := u.merge(a, b)
	if input == nil {
		return nil
	}
	for _, other := range others {
		other.Expr = u.Expr(other.Expr)
		isSame := func(own logical.Assignment) bool { return logical.Same(own.Expr, other.Expr) }
		if at := slices.IndexFunc(computed, isSame); at >= 0 {
			u.Columns[other.ID] = computed[at].ID
		} else {
			computed = append(slices.Clip(computed), other)
		}
	}
	return logical.Extend(input, computed...)
}

func (u *unifier) mergeAggregates(a, b *logical.Aggregate) logical.Node {
	input := u.merge(a.Input, b.Input)
	if input == nil {
		return nil
	}
	renamed := u.Node(logical.WithInputs(b, logical.NewUnit())).(*logical.Aggregate)
	calls := a.Calls
	if renamed.Keys != a.Keys {
		return nil
	}
	for _, call := range renamed.Calls {
		if at := slices.IndexFunc(calls, call.Same); at >= 0 {
			u.Columns[call.ID] = calls[at].ID
		} else {
			calls = append(slices.Clip(calls), call)
		}
	}
	return logical.New(&logical.Aggregate{Input: input, Keys: a.Keys, Calls: calls})
}

func (u *unifier) mergeUnions(a, b *logical.Union) logical.Node {
	inputs := make([]logical.Node, len(a.Branches))
	isSame := func(own, other logical.ColumnID) bool { return own == u.Column(other) }
	for i, branch := range a.Branches {
		inputs[i] = u.merge(branch.Input, b.Branches[i].Input)
		if inputs[i] == nil || !slices.EqualFunc(branch.Columns, b.Branches[i].Columns, isSame) {
			return nil
		}
	}
	for i, id := range b.Columns {
		u.Columns[id] = a.Columns[i]
	}
	return logical.WithInputs(a, inputs...)
}
