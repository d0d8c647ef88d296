package logical

import (
	"slices"

	"chevron/internal/slice"
)

// JoinKind says which rows a join has.
type JoinKind uint8

// The kinds of join. A right join is a left join with its inputs swapped.
const (
	InnerJoin  JoinKind = iota // matching pairs
	LeftJoin                   // and each unmatched left row, padded with NULLs
	FullJoin                   // and each unmatched right row too
	SemiJoin                   // each left row that has a match
	AntiJoin                   // each left row that has none
	MarkJoin                   // each left row, with a BOOLEAN column Mark that says whether it has a match
	SingleJoin                 // a left join that fails if a left row has two matches
)

func (k JoinKind) String() string {
	return [...]string{"inner", "left", "full", "semi", "anti", "mark", "single"}[k]
}

// EmitsRight reports whether the right input's columns are in the output.
func (k JoinKind) EmitsRight() bool { return k != SemiJoin && k != AntiJoin && k != MarkJoin }

// Join pairs the rows of two inputs.
type Join struct {
	derived
	Kind        JoinKind
	Left, Right Node
	// On has the conjuncts that make a pair match.
	On []Expr

	// Mark is, for a mark join, the three-valued OR of Test over a left row's
	// matches, which is false for none. With no Test it says whether there is a match.
	Mark ColumnID
	Test Expr

	// Nearest makes an inner or left join an ASOF join. It orders an expression of
	// Left against one of Right; of the matches that satisfy it, only the closest counts.
	Nearest *Compare

	// BuildLeft says to hold Left in memory and stream Right, in place of the reverse.
	// It is for every kind but a single join, a mark join with a Test and an ASOF join.
	BuildLeft bool
	// Band says to sort the build side, so that a binary search for the [Join.BandConditions] finds the candidates
	// of a probe row. An ASOF join does that for Nearest unasked, and has no Band.
	Band bool
	// Leading is for an inner or left band join that builds Right.
	Leading Leading
	// Produces has the runtime filters that the join makes from its build side.
	Produces []RuntimeFilter
}

// Leading lets a join drop those matches of a left row that come after the first Count in an order, unless Count is 0.
type Leading struct {
	Count   int64
	OrderBy []SortKey
}

// FollowsFrom reports whether the order starts with the right operand of an inequality.
func (l Leading) FollowsFrom(c *Compare) bool {
	ref, ok := c.Right.(*ColumnRef)
	return ok && l.Count > 0 && ref.ID == l.OrderBy[0].Column
}

// NewJoin returns a join on the given conditions, split into conjuncts.
func NewJoin(kind JoinKind, left, right Node, conditions []Expr) *Join {
	return New(&Join{Kind: kind, Left: left, Right: right, On: flatten(conditions, Conjuncts)})
}

// Inputs implements [Node].
func (n *Join) Inputs() []Node { return []Node{n.Left, n.Right} }

// Sides returns the input that is streamed and the one that is held.
func (n *Join) Sides() (probe, build Node) {
	if n.BuildLeft {
		return n.Right, n.Left
	}
	return n.Left, n.Right
}

// IsPlainInner reports whether the join is an inner one, and not an ASOF join.
func (n *Join) IsPlainInner() bool { return n.Kind == InnerJoin && n.Nearest == nil }

// CanBuildLeft reports whether BuildLeft may be set.
func (n *Join) CanBuildLeft() bool {
	return n.Kind != SingleJoin && n.Test == nil && n.Nearest == nil && n.Leading.Count == 0
}

// IsDependent reports whether Right uses columns of Left, and so is evaluated for each of its rows.
func (n *Join) IsDependent() bool { return n.Right.Props().Outer.Intersects(n.Left.Props().Output) }

// Across returns e as a comparison of the left input, on its left, with the right input, if it is one.
func (n *Join) Across(e Expr) (*Compare, bool) {
	return Across(e, n.Left.Props().Output, n.Right.Props().Output)
}

// Across is [Join.Across] for inputs that have the given columns.
func Across(e Expr, left, right ColSet) (*Compare, bool) {
	c, ok := e.(*Compare)
	if !ok || IsVolatile(e) {
		return nil, false
	}
	within := func(columns, input ColSet) bool { return !columns.IsEmpty() && columns.SubsetOf(input) }
	a, b := ColumnsOf(c.Left), ColumnsOf(c.Right)
	switch {
	case within(a, left) && within(b, right):
		return c, true
	case within(b, left) && within(a, right):
		return &Compare{c.Op.Commuted(), c.Right, c.Left}, true
	}
	return nil, false
}

// Keys splits On into the equalities between the inputs, as [Join.Across] gives them, and the rest.
//
// A key is computed for all rows of its input. So one that can fail is NULL where an earlier conjunct rules a row out:
//
//	l.ok AND l.s::INT = r.k  =>  keys: CASE WHEN l.ok THEN l.s::INT END = r.k    rest: l.ok
func (n *Join) Keys() (keys []*Compare, residual []Expr) {
	for _, conjunct := range n.On {
		c, ok := n.Across(conjunct)
		if !ok || c.Op != Equal && c.Op != NotDistinct {
			residual = append(residual, conjunct)
			continue
		}
		if len(residual) > 0 && CanFail(c) {
			c = &Compare{c.Op, guardedBy(residual, c.Left, n.Left), guardedBy(residual, c.Right, n.Right)}
		}
		keys = append(keys, c)
	}
	return keys, residual
}

// KeysFirst returns the results of [Join.Keys] as one list of conjuncts, which means the same as On.
func (n *Join) KeysFirst() (conjuncts []Expr) {
	keys, residual := n.Keys()
	for _, key := range keys {
		conjuncts = append(conjuncts, key)
	}
	return append(conjuncts, residual...)
}

// guardedBy returns an expression over an input that is computed only for the rows that may pass some conjuncts.
func guardedBy(conjuncts []Expr, e Expr, input Node) Expr {
	guards := slice.Filter(conjuncts, func(c Expr) bool { return isSafeOver(c, input) })
	if len(guards) == 0 || !CanFail(e) {
		return e
	}
	return NewIf(Conjunction(guards...), e, NullOf(e.Type()))
}

// IsProbeCondition reports whether a conjunct of On can be tested once for each probe row, before any look-up.
func (n *Join) IsProbeCondition(conjunct Expr) bool {
	probe, _ := n.Sides()
	return isSafeOver(conjunct, probe)
}

// IsBuildCondition reports whether a conjunct of On can be tested once for each build row.
func (n *Join) IsBuildCondition(conjunct Expr) bool {
	_, build := n.Sides()
	return isSafeOver(conjunct, build)
}

func isSafeOver(e Expr, input Node) bool {
	return ColumnsOf(e).SubsetOf(input.Props().Output) && !CanFail(e) && !IsVolatile(e)
}

// BandConditions returns the inequalities between the inputs, as [Join.Across] gives them, that a band join may
// search by. It computes their operands for all rows of both inputs. So an inequality that can fail is among them
// only if no key and no earlier condition on pairs would have kept a row from it.
//
// The join sorts by the first, and expects the second to move with that.
func (n *Join) BandConditions() (inequalities []*Compare) {
	keys, residual := n.Keys()
	guarded := len(keys) > 0
	for _, conjunct := range residual {
		c, isAcross := n.Across(conjunct)
		switch {
		case isAcross && c.Op.IsOrdering() && (!guarded || !CanFail(c)):
			inequalities = append(inequalities, c)
		case !n.IsProbeCondition(conjunct):
			guarded = true
		}
	}
	bestPairFirst(inequalities)
	if at := slices.IndexFunc(inequalities, n.Leading.FollowsFrom); at > 0 {
		moveToFront(inequalities, at)
	}
	return inequalities
}

// bestPairFirst moves to the front the two inequalities that are likeliest to be the ends of one window or interval.
func bestPairFirst(inequalities []*Compare) {
	limitsAbove := func(c *Compare) bool { return c.Op == Less || c.Op == LessEqual }
	// The pairs among so many cost nothing to try.
	const maxTried = 8
	best, first, second := 0, 0, 0
	for j, d := range inequalities[:min(len(inequalities), maxTried)] {
		for i, c := range inequalities[:j] {
			likeness := 1
			if Same(c.Left, d.Left) || Same(c.Right, d.Right) {
				likeness = 2
			}
			if limitsAbove(c) != limitsAbove(d) && c.Left.Type() == d.Left.Type() && likeness > best {
				best, first, second = likeness, i, j
			}
		}
	}
	if best > 0 {
		moveToFront(inequalities, first)
		moveToFront(inequalities[1:], second-1)
	}
}

func moveToFront(all []*Compare, at int) {
	moved := all[at]
	copy(all[1:], all[:at])
	all[0] = moved
}

// Counterpart returns the column of the other input that a key makes equal to the given one, or zero.
func (n *Join) Counterpart(id ColumnID) ColumnID {
	keys, _ := n.Keys()
	for _, key := range keys {
		left, plainLeft := key.Left.(*ColumnRef)
		right, plainRight := key.Right.(*ColumnRef)
		switch {
		case !plainLeft || !plainRight:
		case left.ID == id:
			return right.ID
		case right.ID == id:
			return left.ID
		}
	}
	return 0
}

// StreamedInput returns the input of n that is in the same pipeline.
func StreamedInput(n Node) Node {
	switch n := n.(type) {
	case *Join:
		probe, _ := n.Sides()
		return probe
	case *With:
		return n.Body
	}
	return n.Inputs()[0]
}
