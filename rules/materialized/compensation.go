package materialized

import (
	"slices"

	"chevron/logical"
	"chevron/types"
)

// compensation does to a core's stored rows all that the query's block does and the core does not. It goes through
// the block from the bottom up, so an expression sees no row that it would not have seen there.
type compensation struct {
	*match
	// scan reads the stored rows, and rows is the plan so far.
	scan *logical.Scan
	rows logical.Node
	// available has the block's columns that rows has. In a core that groups, those in blurred stand for
	// values that are equal and not identical: see [hasTwins].
	available, blurred logical.ColSet
	// err is the first error of the builder. It leaves the view unused.
	err error
}

// compensate returns the block's rows, as far as they come from the given ones, which have the core's columns.
func (m *match) compensate(stored *logical.Scan) (*compensation, *miss) {
	r := &compensation{match: m, scan: stored, rows: stored}
	var aliases []logical.Assignment
	for _, l := range m.matched {
		for id := range l.node.Props().Output.All() {
			if key := r.stored(m.namer.column(id)); key != nil {
				aliases = append(aliases, logical.Assignment{ID: id, Expr: key})
			}
		}
	}
	for i, field := range m.core.Columns[:m.core.keys] {
		if m.core.groups && hasTwins(field.Type) {
			r.blurred = r.blurred.With(stored.Columns[i].ID)
		}
	}
	r.extend(aliases)
	if m.core.groups && m.core.keys == 0 {
		// An aggregate without keys has a row even for no input, which must not join or make a group.
		r.filter(isPositive(r.storedCount()))
	}
	return r, r.replay(m.root)
}

func isPositive(count logical.Expr) logical.Expr {
	return &logical.Compare{Op: logical.Greater, Left: count, Right: &logical.Const{Value: types.BigIntOf(0)}}
}

func (r *compensation) storedColumn(position int) logical.Expr {
	return r.Ref(r.scan.Columns[position].ID)
}

// storedCount returns the number of the core's input rows that a stored row stands for.
func (r *compensation) storedCount() logical.Expr { return r.storedColumn(r.core.keys) }

// stored returns the stored column with a name, or nil.
func (r *compensation) stored(name digest) logical.Expr {
	if position := slices.Index(r.core.names, name); position >= 0 {
		return r.storedColumn(position)
	}
	return nil
}

func (r *compensation) extend(computed []logical.Assignment) {
	for _, a := range computed {
		r.available = r.available.With(a.ID)
		if hasTwins(a.Expr.Type()) && logical.ColumnsOf(a.Expr).Intersects(r.blurred) {
			r.blurred = r.blurred.With(a.ID)
		}
	}
	r.rows = logical.Extend(r.rows, computed...)
}

func (r *compensation) filter(conjuncts ...logical.Expr) {
	r.rows = logical.NewFilter(r.rows, conjuncts)
}

func (r *compensation) isMatched(n logical.Node) bool {
	return slices.ContainsFunc(r.matched, func(l *leaf) bool { return l.node == n })
}

func (r *compensation) hasMatched(n logical.Node) (found bool) {
	logical.Walk(n, func(n logical.Node) bool {
		found = found || r.isMatched(n)
		return !found
	})
	return found
}

// replay applies a part of the block that has some matched leaf.
func (r *compensation) replay(n logical.Node) *miss {
	r.AbortIfCanceled()
	if r.isMatched(n) {
		return nil
	}
	var other logical.Node
	for _, input := range n.Inputs() {
		if !r.hasMatched(input) {
			other = input
			continue
		}
		if miss := r.replay(input); miss != nil {
			return miss
		}
	}
	switch n := n.(type) {
	case *logical.Filter:
		conjuncts, miss := r.remaining(n.Conjuncts, r.implied)
		r.filter(conjuncts...)
		return miss
	case *logical.Project:
		var computed []logical.Assignment
		for _, a := range n.Computed {
			// One that cannot be had may be needed only within an expression that is stored.
			if e := r.value(a.Expr); e != nil {
				computed = append(computed, logical.Assignment{ID: a.ID, Expr: e})
			}
		}
		r.extend(computed)
	case *logical.Join:
		return r.join(n, other)
	}
	return nil
}

// join applies a join whose inputs have been applied, but for other, which has no matched leaf and may be nil.
func (r *compensation) join(n *logical.Join, other logical.Node) (miss *miss) {
	if other != nil {
		r.available = r.available.Union(other.Props().Output)
	}
	join := &logical.Join{Left: r.rows, Right: other}
	switch {
	case n.IsPlainInner():
		join.On, miss = r.remaining(n.On, r.implied)
	case other == n.Right:
		join.Kind = n.Kind
		join.On, miss = r.remaining(n.On, nil)
		if n.Nearest != nil && miss == nil {
			left := r.value(n.Nearest.Left)
			if left == nil {
				return r.lacks(n.Nearest)
			}
			join.Nearest = &logical.Compare{Op: n.Nearest.Op, Left: left, Right: n.Nearest.Right}
		}
	}
	if other == nil {
		r.filter(join.On...)
	} else {
		r.rows = logical.New(join)
	}
	return miss
}

// remaining restates the conjuncts that are not implied.
func (r *compensation) remaining(conjuncts []logical.Expr, implied map[logical.Expr]bool) ([]logical.Expr, *miss) {
	var restated []logical.Expr
	for _, conjunct := range conjuncts {
		if implied[conjunct] {
			continue
		}
		e := r.value(conjunct)
		if e == nil {
			return nil, r.lacks(conjunct)
		}
		restated = append(restated, logical.Conjuncts(e)...)
	}
	return restated, nil
}

// lacks returns the miss for an expression of which there is no [compensation.value].
func (r *compensation) lacks(e logical.Expr) *miss {
	what := "has"
	if r.core.groups {
		what = "groups by"
	}
	text := logical.Printer{Builder: r.Builder}.Expr(r.resolve(e))
	return missed(otherColumns, "%s does not follow from what it %s", text, what)
}

// value restates an expression of the block over the plan so far. It returns nil if that lacks something, or if the
// rows that one stored row stands for could differ in the expression.
func (r *compensation) value(e logical.Expr) logical.Expr { return r.restate(e, false) }

// restate is [compensation.value]. With exact, a value that is only equal to the expression's will not do.
func (r *compensation) restate(e logical.Expr, exact bool) logical.Expr {
	found := r.lookUp(e)
	if ref, ok := found.(*logical.ColumnRef); ok && exact && r.blurred.Has(ref.ID) {
		return nil
	}
	if found != nil {
		return found
	}
	switch e := e.(type) {
	case *logical.ColumnRef:
		return nil
	case *logical.Compare, *logical.In, *logical.IsNull:
		exact = false
	case *logical.Call, *logical.Let:
		exact = true
	case *logical.Subquery:
		if !e.Plan.Props().Outer.Intersect(r.columns).SubsetOf(r.available.Minus(r.blurred)) {
			return nil
		}
		exact = true
	}
	isComplete := true
	restated := logical.MapOperands(e, func(operand logical.Expr) logical.Expr {
		if isComplete {
			if e := r.restate(operand, exact); e != nil {
				return e
			}
		}
		isComplete = false
		return operand
	})
	if isComplete {
		return restated
	}
	return r.fromGrain(e)
}

// lookUp returns what stands for an expression as a whole, or nil.
func (r *compensation) lookUp(e logical.Expr) logical.Expr {
	switch e := e.(type) {
	case *logical.Const:
		return e
	case *logical.ColumnRef:
		if r.available.Has(e.ID) || !r.columns.Has(e.ID) {
			return e
		}
	}
	return r.stored(r.namer.expr(e))
}

func (r *compensation) fromGrain(e logical.Expr) logical.Expr {
	switch e := e.(type) {
	case *logical.Call:
		return r.rollUp(e, types.Interval{})
	case *logical.Compare:
		return r.compareGrain(e)
	case *logical.IsNull:
		if grains := r.grainsOver(e.Input); len(grains) > 0 {
			return &logical.IsNull{Input: r.storedColumn(grains[0].column)}
		}
	}
	return nil
}

// built returns an expression of the builder's, and notes its error.
func (r *compensation) built(e logical.Expr, err error) logical.Expr {
	if err != nil {
		r.err = err
		return logical.NullOf(types.Null)
	}
	return e
}

func (r *compensation) cast(e logical.Expr, to types.Type) logical.Expr {
	return r.built(r.Cast(e, to))
}
