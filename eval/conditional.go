package eval

import (
	"slices"

	"chevron/fault"
	"chevron/logical"
	"chevron/types"
	"chevron/vector"
)

// undecided tracks the rows that have no result yet.
type undecided struct{ open, taken []uint32 }

func (u *undecided) start(rows int) { copy(vector.Sized(&u.open, rows), vector.Sequence(rows)) }

// take removes and returns the open rows at the given positions, which rise.
func (u *undecided) take(positions []uint32) []uint32 {
	taken := vector.Sized(&u.taken, len(positions))
	vector.Pick(taken, u.open, positions)
	const gone = ^uint32(0)
	for _, at := range positions {
		u.open[at] = gone
	}
	n := 0
	for _, row := range u.open {
		u.open[n] = row
		n += vector.Bit(row != gone)
	}
	u.open = u.open[:n]
	return taken
}

// choice is CASE.
type choice struct {
	scope               *scope
	conditions, results []*branch // results ends with ELSE
	undecided
	merger
	// labels has the results if they are all constants. The output is then a dictionary.
	labels *vector.Vector
}

func newChoice(s *scope, e *logical.Case) *choice {
	c := &choice{scope: s, conditions: s.branches(e.Conditions), merger: newMerger(e.Type())}
	results := append(slices.Clip(e.Results), e.Else)
	var labels []types.Value
	for _, result := range results {
		if label, ok := result.(*logical.Const); ok {
			labels = append(labels, label.Value)
		}
	}
	if len(labels) == len(results) {
		c.labels = vector.Of(e.Type(), labels...)
		c.labels.Narrow()
		c.labels.Freeze()
	} else {
		c.results = s.branches(results)
	}
	return c
}

func (c *choice) evaluate() (*vector.Vector, error) {
	c.undecided.start(c.scope.rows)
	c.merger.start(c.scope.rows)
	for arm := 0; len(c.open) > 0; arm++ {
		rows := c.open
		if arm < len(c.conditions) {
			positions, err := c.conditions[arm].where(c.open)
			if err != nil {
				return nil, err
			}
			rows = c.take(positions)
		} else {
			c.open = c.open[:0]
		}
		if err := c.settle(arm, rows); err != nil {
			return nil, err
		}
	}
	if c.labels != nil {
		c.out.SetDictionary(c.labels, c.places)
		return c.out, nil
	}
	return c.finish(), nil
}

func (c *choice) settle(arm int, rows []uint32) error {
	if c.labels != nil || len(rows) == 0 {
		for _, row := range rows {
			c.places[row] = uint32(arm)
		}
		return nil
	}
	result, err := c.results[arm].over(rows)
	if err == nil {
		c.add(rows, result, vector.Sequence(len(rows)))
	}
	return err
}

type coalescence struct {
	scope *scope
	terms []*branch
	undecided
	merger
	present []uint32
}

func (c *coalescence) evaluate() (*vector.Vector, error) {
	c.undecided.start(c.scope.rows)
	c.merger.start(c.scope.rows)
	for i := 0; len(c.open) > 0; i++ {
		term, err := c.terms[i].over(c.open)
		if err != nil {
			return nil, err
		}
		positions := vector.Sequence(term.Len())
		if term.MayHaveNulls() && i < len(c.terms)-1 {
			positions = vector.Where(&c.present, term.Nulls(), false)
		}
		c.add(c.take(positions), term, positions)
	}
	return c.finish(), nil
}

// attempt is TRY. It finds the rows that fail by halving.
type attempt struct {
	scope *scope
	input *branch
	merger
	null *vector.Vector
}

func (a *attempt) evaluate() (*vector.Vector, error) {
	a.start(a.scope.rows)
	if err := a.try(vector.Sequence(a.scope.rows)); err != nil {
		return nil, err
	}
	return a.finish(), nil
}

func (a *attempt) try(rows []uint32) error {
	result, err := a.input.over(rows)
	switch code := fault.CodeOf(err); {
	case err == nil && len(rows) < a.scope.rows:
		result = result.Clone()
	case err == nil:
	case code != fault.Data && code != fault.Invalid:
		return err
	case len(rows) > 1:
		if err := a.try(rows[:len(rows)/2]); err != nil {
			return err
		}
		return a.try(rows[len(rows)/2:])
	default:
		if a.null == nil {
			a.null = vector.Of(a.out.Type(), types.NullOf(a.out.Type()))
		}
		result = a.null
	}
	a.add(rows, result, vector.Sequence(len(rows)))
	return nil
}

// binding is Let.
type binding struct {
	scope *scope
	value node
	body  *branch
}

func (b *binding) evaluate() (*vector.Vector, error) {
	value, err := b.value.evaluate()
	if err != nil {
		return nil, err
	}
	return b.body.over(vector.Sequence(b.scope.rows), value)
}
