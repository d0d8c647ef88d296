package costed

import (
	"slices"

	"chevron/internal/slice"
	"chevron/logical"
)

// matchCase is one way in which the rows of an [accumulation] match, and that one sort can serve.
// Its comparisons have the asking input on their left.
type matchCase struct {
	// asking and counted are conditions on one input.
	asking, counted []logical.Expr
	keys            []*logical.Compare
	// order has at most one inequality, or else the terms of a lexicographic one, of which all but the last are strict.
	order []*logical.Compare
	// start, if set, limits the counted operand of the first of those from the other side.
	start *logical.Compare
	// cross, if set, is an inequality on other operands.
	cross *logical.Compare
}

// orderings is the set of the ways in which two values that are not NULL may compare.
type orderings uint8

const (
	isLess orderings = 1 << iota
	isEqual
	isGreater
)

var opsByOrderings = []logical.CompareOp{
	isLess: logical.Less, isEqual: logical.Equal, isGreater: logical.Greater, isLess | isGreater: logical.NotEqual,
	isLess | isEqual: logical.LessEqual, isGreater | isEqual: logical.GreaterEqual,
}

func orderingsOf(op logical.CompareOp) orderings {
	return orderings(1 + slices.Index(opsByOrderings[1:], op))
}

func looksBack(c *logical.Compare) bool { return orderingsOf(c.Op)&isGreater != 0 }

func takesTies(c *logical.Compare) bool { return orderingsOf(c.Op)&isEqual != 0 }

// conjunctions is the ways in which a condition can hold, no two of which hold together.
type conjunctions [][]logical.Expr

// caseFinder takes the condition of a join apart.
type caseFinder struct {
	asking, counted logical.Node
	// failed says that the condition has another form, or too many cases.
	failed bool
}

// matchCases returns cases of which a matching pair is in exactly one, or nil.
func matchCases(asking, counted logical.Node, on []logical.Expr) (cases []matchCase) {
	f := &caseFinder{asking: asking, counted: counted}
	var order []*logical.Compare
	if at := slices.IndexFunc(on, func(e logical.Expr) bool { return len(f.lexicographic(e)) > 1 }); at >= 0 {
		order, on = f.lexicographic(on[at]), slices.Concat(on[:at], on[at+1:])
	}
	for _, conjuncts := range f.when(logical.Conjunction(on...), true) {
		cases = append(cases, f.asCase(conjuncts, order))
	}
	if f.failed {
		return nil
	}
	return cases
}

func (f *caseFinder) across(e logical.Expr) (*logical.Compare, bool) {
	return logical.Across(e, f.asking.Props().Output, f.counted.Props().Output)
}

func isOver(e logical.Expr, input logical.Node) bool {
	return logical.ColumnsOf(e).SubsetOf(input.Props().Output)
}

func sameOperands(a, b *logical.Compare) bool {
	return logical.Same(a.Left, b.Left) && logical.Same(a.Right, b.Right)
}

// lexicographic returns the terms of `x < y OR x = y AND rest`, where rest is an inequality or has this form again.
func (f *caseFinder) lexicographic(e logical.Expr) []*logical.Compare {
	if c, ok := f.across(e); ok && c.Op.IsOrdering() {
		return []*logical.Compare{c}
	}
	terms := logical.Disjuncts(e)
	for i := 0; i < 2 && len(terms) == 2; i++ {
		first, ok := f.across(terms[i])
		tie := logical.Conjuncts(terms[1-i])
		if !ok || first.Op != logical.Less && first.Op != logical.Greater || len(tie) != 2 {
			continue
		}
		for k := range tie {
			if equal, ok := f.across(tie[k]); ok && equal.Op == logical.Equal && sameOperands(first, equal) {
				if rest := f.lexicographic(tie[1-k]); rest != nil {
					return append([]*logical.Compare{first}, rest...)
				}
			}
		}
	}
	return nil
}

// when returns the ways in which e is true, or else is false or NULL.
func (f *caseFinder) when(e logical.Expr, isTrue bool) conjunctions {
	if isOver(e, f.asking) || isOver(e, f.counted) {
		if !isTrue {
			e = &logical.Compare{Op: logical.Distinct, Left: e, Right: logical.True}
		}
		return conjunctions{{e}}
	}
	switch e := e.(type) {
	case *logical.And:
		return f.whenTerms(e.Terms, isTrue, !isTrue)
	case *logical.Or:
		return f.whenTerms(e.Terms, isTrue, isTrue)
	}
	c, ok := f.across(e)
	switch {
	case ok && c.Op == logical.NotDistinct && isTrue:
		return conjunctions{{c}}
	case !ok || c.Op.SeesNulls():
		f.failed = true
		return nil
	case isTrue:
		return comparing(c, orderingsOf(c.Op))
	}
	ways := comparing(c, orderingsOf(c.Op.Negated()))
	if !logical.NeverNull(c.Left, f.asking.Props().NotNull) {
		ways = append(ways, []logical.Expr{&logical.IsNull{Input: c.Left}})
	}
	if !logical.NeverNull(c.Right, f.counted.Props().NotNull) {
		ways = append(ways, []logical.Expr{logical.NewNotNull(c.Left), &logical.IsNull{Input: c.Right}})
	}
	return ways
}

// comparing returns the ways in which the operands of c have one of some orderings, with no <> among them.
func comparing(c *logical.Compare, wanted orderings) conjunctions {
	if wanted == isLess|isGreater {
		return append(comparing(c, isLess), comparing(c, isGreater)...)
	}
	return conjunctions{{&logical.Compare{Op: opsByOrderings[wanted], Left: c.Left, Right: c.Right}}}
}

// whenTerms returns the ways in which all terms are as isTrue says or, if oneIsEnough, in which any is.
func (f *caseFinder) whenTerms(terms []logical.Expr, isTrue, oneIsEnough bool) (ways conjunctions) {
	earlier := conjunctions{nil}
	for i, term := range terms {
		if !oneIsEnough {
			earlier = f.both(earlier, f.when(term, isTrue))
			continue
		}
		ways = append(ways, f.both(earlier, f.when(term, isTrue))...)
		if i+1 < len(terms) {
			earlier = f.both(earlier, f.when(term, !isTrue))
		}
	}
	if !oneIsEnough {
		return earlier
	}
	return ways
}

func (f *caseFinder) both(a, b conjunctions) (ways conjunctions) {
	for _, first := range a {
		for _, second := range b {
			if merged, ok := f.merge(first, second); ok {
				ways = append(ways, merged)
			}
		}
	}
	if f.failed || len(ways) > maxAlternatives {
		f.failed = true
		return nil
	}
	return ways
}

// merge joins two lists of conjuncts, with one comparison for each pair of operands. It reports whether they can hold.
func (f *caseFinder) merge(first, second []logical.Expr) ([]logical.Expr, bool) {
	merged := slices.Clone(first)
	for _, e := range second {
		c, ok := f.across(e)
		at := slices.IndexFunc(merged, func(other logical.Expr) bool {
			d, isAcross := f.across(other)
			return ok && isAcross && !c.Op.SeesNulls() && !d.Op.SeesNulls() && sameOperands(c, d)
		})
		if at < 0 {
			merged = append(merged, e)
			continue
		}
		common := orderingsOf(c.Op) & orderingsOf(merged[at].(*logical.Compare).Op)
		if common == 0 {
			return nil, false
		}
		merged[at] = comparing(c, common)[0][0]
	}
	return merged, true
}

// asCase sorts some conjuncts by their use. order is a lexicographic inequality that goes with them, or nil.
func (f *caseFinder) asCase(conjuncts []logical.Expr, order []*logical.Compare) matchCase {
	m := matchCase{order: order}
	var inequalities []*logical.Compare
	for _, e := range conjuncts {
		switch c, isAcross := f.across(e); {
		case isOver(e, f.asking):
			m.asking = append(m.asking, e)
		case !isAcross:
			m.counted = append(m.counted, e)
		case c.Op.IsOrdering():
			inequalities = append(inequalities, c)
		default:
			m.keys = append(m.keys, c)
		}
	}
	encloses := func(c, d *logical.Compare) bool {
		return looksBack(c) != looksBack(d) && logical.Same(c.Right, d.Right)
	}
	if m.order == nil && len(inequalities) > 0 {
		at := max(0, slices.IndexFunc(inequalities, func(c *logical.Compare) bool {
			return slices.ContainsFunc(inequalities, func(d *logical.Compare) bool { return encloses(c, d) })
		}))
		m.order = []*logical.Compare{inequalities[at]}
		inequalities = slices.Delete(inequalities, at, at+1)
	}
	for _, c := range inequalities {
		switch {
		case m.start == nil && encloses(m.order[0], c):
			m.start = c
		case m.cross == nil:
			m.cross = c
		default:
			f.failed = true
		}
	}
	return m
}

// band returns the two inequalities of a case if they are the ends of a window or of an interval, and otherwise nil.
func (m *matchCase) band() []*logical.Compare {
	switch {
	case m.start != nil:
		return []*logical.Compare{m.order[0], m.start}
	case m.cross != nil && looksBack(m.cross) != looksBack(m.order[0]) && m.cross.Left.Type() == m.order[0].Left.Type():
		return []*logical.Compare{m.order[0], m.cross}
	}
	return nil
}

// filters returns the conditions that a row of each input must meet to have a match.
func (m *matchCase) filters() (asking, counted []logical.Expr) {
	asking, counted = slices.Clone(m.asking), slices.Clone(m.counted)
	comparisons := slices.Concat(m.keys, m.order[:min(len(m.order), 1)], []*logical.Compare{m.start, m.cross})
	rejectsNulls := func(c *logical.Compare) bool { return c != nil && !c.Op.SeesNulls() }
	for _, c := range slice.Filter(comparisons, rejectsNulls) {
		asking = append(asking, logical.NewNotNull(c.Left))
		counted = append(counted, logical.NewNotNull(c.Right))
	}
	return asking, counted
}
