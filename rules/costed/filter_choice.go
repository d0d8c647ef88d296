package costed

import (
	"chevron/costing"
	"chevron/logical"
)

// filterChoice says which of the runtime filters that have been placed are to stay.
type filterChoice struct {
	uses map[logical.Node][]logical.FilterUse
	// maxBuildRows has the [logical.RuntimeFilter.MaxBuildRows] of each filter that stays.
	maxBuildRows map[logical.FilterID]int64
}

func chooseFilters(filtering *costing.Filtering, root logical.Node) *filterChoice {
	c := &filterChoice{uses: map[logical.Node][]logical.FilterUse{}, maxBuildRows: map[logical.FilterID]int64{}}
	logical.Walk(root, func(n logical.Node) bool {
		if len(logical.UsesOf(n)) > 0 {
			c.uses[n] = filtering.Worthwhile(n)
			for _, use := range c.uses[n] {
				c.maxBuildRows[use.ID] = 0
			}
		}
		return true
	})
	c.addStandbys(filtering, root, map[logical.FilterID]bool{})
	return c
}

// addStandbys adds the standby filters of n and of all below it. It reports whether n's size is in doubt, which that of
// a whole table is not. doubted has the filters from above whose build sides are.
func (c *filterChoice) addStandbys(
	filtering *costing.Filtering, n logical.Node, doubted map[logical.FilterID]bool,
) bool {
	for _, use := range logical.UsesOf(n) {
		rows := filtering.StandbyRows(n, use)
		if doubted[use.ID] && rows > 0 {
			c.uses[n] = append(c.uses[n], use)
			c.maxBuildRows[use.ID] = max(c.maxBuildRows[use.ID], rows)
		}
	}
	switch n := n.(type) {
	case *logical.Scan:
		return len(n.Filters) > 0 || len(c.uses[n]) > 0
	case *logical.Project:
		return c.addStandbys(filtering, n.Input, doubted)
	case *logical.Join:
		probe, build := n.Sides()
		isDoubted := c.addStandbys(filtering, build, doubted)
		for _, filter := range n.Produces {
			_, isChosen := c.maxBuildRows[filter.ID]
			doubted[filter.ID] = isDoubted && !isChosen
		}
		c.addStandbys(filtering, probe, doubted)
	default:
		for _, input := range n.Inputs() {
			c.addStandbys(filtering, input, doubted)
		}
	}
	return true
}

// apply returns the plan with only the chosen filters.
func (c *filterChoice) apply(b *logical.Builder, n logical.Node) logical.Node {
	if len(logical.UsesOf(n)) > 0 {
		return logical.WithUses(n, c.uses[n])
	}
	n = b.MapInputs(n, func(input logical.Node) logical.Node { return c.apply(b, input) })
	join, ok := n.(*logical.Join)
	if !ok || len(join.Produces) == 0 {
		return n
	}
	chosen := *join
	chosen.Produces = nil
	for _, filter := range join.Produces {
		if rows, stays := c.maxBuildRows[filter.ID]; stays {
			filter.MaxBuildRows = rows
			chosen.Produces = append(chosen.Produces, filter)
		}
	}
	return logical.New(&chosen)
}
