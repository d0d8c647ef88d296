package costing

import (
	"math"
	"slices"

	"chevron/logical"
)

// Observations is what a running query has found out about its rows. It outlives the query's plans, so it goes by
// what those have in common: finished nodes, conjuncts and column ids.
type Observations struct {
	finished map[logical.Node]float64
	subsets  []*subset
	// leastShares has, under the first conjunct of a filter, a share of the rows that is known to pass it.
	leastShares map[logical.Expr]float64
	// misjudged has the keys that match more often than the statistics say.
	misjudged []misjudgedKey
}

// subset says that a runtime filter has left some columns of finished results only with values of its key. Joining
// them to that key, or to each other, drops nothing more, which the estimate of a join would otherwise expect.
type subset struct {
	build  logical.Node
	key    logical.ColumnID
	tested logical.ColSet
}

func (s *subset) values(e *Estimator) float64 { return e.Estimate(s.build).Column(s.key).Distinct }

type misjudgedKey struct {
	columns [2]logical.ColumnID
	factor  float64
}

// NewObservations returns those of a query that has not started.
func NewObservations() *Observations {
	return &Observations{finished: map[logical.Node]float64{}, leastShares: map[logical.Expr]float64{}}
}

// Finish records that a node of a plan has ended with so many rows.
func (o *Observations) Finish(root, n logical.Node, rows float64) {
	if _, isKnown := o.finished[n]; isKnown {
		return
	}
	o.finished[n] = rows
	o.eachFilterAbove(root, n, func(id logical.FilterID, build logical.Node, key logical.ColumnID) {
		var tested logical.ColSet
		for column := range n.Props().Output.All() {
			if isTested(n, column, id) {
				tested = tested.With(column)
			}
		}
		if tested.IsEmpty() {
			return
		}
		at := slices.IndexFunc(o.subsets, func(s *subset) bool { return s.key == key })
		if at < 0 {
			o.subsets = append(o.subsets, &subset{build: build, key: key})
			at = len(o.subsets) - 1
		}
		o.subsets[at].tested = o.subsets[at].tested.Union(tested)
	})
}

// eachFilterAbove visits the runtime filters on one column's values that joins outside of n make.
func (o *Observations) eachFilterAbove(
	root, n logical.Node, visit func(id logical.FilterID, build logical.Node, key logical.ColumnID),
) {
	logical.Walk(root, func(other logical.Node) bool {
		if join, ok := other.(*logical.Join); ok && other != n {
			_, build := join.Sides()
			for _, filter := range join.Produces {
				key, isColumn := filter.Keys[0].(*logical.ColumnRef)
				if isColumn && len(filter.Keys) == 1 && filter.Op == logical.Equal &&
					filter.IsMadeFrom(o.finished[build]) {
					visit(filter.ID, build, key.ID)
				}
			}
		}
		return other != n
	})
}

// isTested reports whether a column of n has its values from one that a runtime filter tests.
func isTested(n logical.Node, column logical.ColumnID, id logical.FilterID) bool {
	for i, input := range n.Inputs() {
		if below := logical.Descend(n, i, []logical.ColumnID{column}); below != nil && isTested(input, below[0], id) {
			return true
		}
	}
	testsColumn := func(use logical.FilterUse) bool { return use.ID == id && use.Columns[0] == column }
	return slices.ContainsFunc(logical.UsesOf(n), testsColumn)
}

// narrowed returns the estimate of a finished result, with no more values in a column than its filters let pass.
func (o *Observations) narrowed(e *Estimator, finished *Estimate) *Estimate {
	// A later result may be thinned in turn by this one's filter on the same column.
	asking := false
	return finished.with(finished.Rows, func(id logical.ColumnID) Column {
		c := *finished.Column(id)
		for _, s := range o.subsets {
			if s.tested.Has(id) && !asking {
				asking = true
				c.Distinct = min(c.Distinct, s.values(e))
				asking = false
			}
		}
		return c
	})
}

// Overrun records that the last pipeline of a node is on course for far more rows than e expects.
//
// One count does not tell which estimate is at fault. The filters of the pipeline take as much of the blame as they
// can, which is until all rows pass, and the keys of its joins and runtime filters share the rest. Either way a large
// result is then expected wherever the same tables are joined.
func (o *Observations) Overrun(e *Estimator, root, n logical.Node, rows float64) {
	factor := rows / atLeastOne(e.Filtering(root).Rows(n))
	if factor <= 1 {
		return
	}
	blameFilter := func(conjuncts []logical.Expr, input, output float64) {
		if len(conjuncts) > 0 {
			share := output / atLeastOne(input)
			o.leastShares[conjuncts[0]] = min(1, share*factor)
			factor = max(1, share*factor)
		}
	}
	var keys [][2]logical.ColumnID
	source := n
	for ; len(source.Inputs()) > 0; source = logical.StreamedInput(source) {
		switch source := source.(type) {
		case *logical.Filter:
			blameFilter(source.Conjuncts, e.Estimate(source.Input).Rows, e.Estimate(source).Rows)
		case *logical.Join:
			if key, ok := firstPlainKey(source); ok && !source.KeepsLeft() {
				keys = append(keys, key)
			}
		}
	}
	if scan, ok := source.(*logical.Scan); ok {
		blameFilter(scan.Filters, RowsScanned(scan), e.Estimate(scan).Rows)
	}
	o.eachFilterAbove(root, n, func(id logical.FilterID, _ logical.Node, key logical.ColumnID) {
		for _, use := range logical.UsesOf(source) {
			if use.ID == id {
				keys = append(keys, [2]logical.ColumnID{use.Columns[0], key})
			}
		}
	})
	for _, key := range keys {
		o.misjudged = append(o.misjudged, misjudgedKey{key, math.Pow(factor, 1/float64(len(keys)))})
	}
}

func firstPlainKey(n *logical.Join) (columns [2]logical.ColumnID, ok bool) {
	keys, _ := n.Keys()
	for _, key := range keys {
		left, plainLeft := key.Left.(*logical.ColumnRef)
		right, plainRight := key.Right.(*logical.ColumnRef)
		if plainLeft && plainRight {
			return [2]logical.ColumnID{left.ID, right.ID}, true
		}
	}
	return columns, false
}

// pairs corrects the estimated share of pairs that agree in some keys.
func (o *Observations) pairs(e *Estimator, estimated float64, keys []Key) float64 {
	pairs := estimated
	for _, key := range keys {
		for _, m := range o.misjudged {
			a, b := logical.SetOf(m.columns[0]), logical.SetOf(m.columns[1])
			if key.Left.isAmong(a) && key.Right.isAmong(b) || key.Left.isAmong(b) && key.Right.isAmong(a) {
				pairs *= m.factor
			}
		}
		values := math.Inf(1)
		for _, s := range o.subsets {
			if within := s.tested.With(s.key); key.Left.isAmong(within) && key.Right.isAmong(within) {
				values = min(values, s.values(e))
			}
		}
		switch {
		case math.IsInf(values, 1):
		case len(keys) == 1:
			pairs = 1 / values
		default:
			pairs *= max(1, max(key.Left.origins[0].domain, key.Right.origins[0].domain)/values)
		}
	}
	return pairs
}

// isAmong reports whether the column is one of some, or has been made equal to one.
func (c *Column) isAmong(columns logical.ColSet) bool {
	return slices.ContainsFunc(c.origins, func(o *origin) bool { return columns.Has(o.id) })
}
