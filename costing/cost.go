package costing

import (
	"math"

	"chevron/function"
	"chevron/logical"
	"chevron/types"
)

// What the executor takes for one row, in nanoseconds. `make calibrate` measures them.
const (
	RuntimeFilterCost = 0.4  // to test a row against a runtime filter
	ScanFilterCost    = 0.15 // for each operator of a filter that a scan runs on encoded values
	TextCost          = 3    // for each function of text or other costly one
	OperatorCost      = 0.5  // for each operator of any other expression
	FetchCost         = 1    // to decode a row, for each unit of width
	CopyCost          = 0.7  // to copy a row, for each unit of width
	buildCost         = 6    // to add an entry to a hash table
	PairCost          = 2    // for each pair that a join without keys tries
	SortCost          = 3    // for each halving of the rows

	// A look-up in a hash table takes between these, as the table fits the processor's caches or not.
	cachedLookupCost, uncachedLookupCost = 1.5, 10
	// cachedEntries is about where a hash table outgrows the processor's caches.
	cachedEntries = 300_000
)

// Cost is the time that a plan takes, in nanoseconds on one core.
type Cost struct {
	// Fixed is spent whatever runtime filters reach the plan. Variable shrinks with the rows that they let pass.
	Fixed, Variable float64
	// Scanned counts the rows that a runtime filter would have to test, sparse ones for more.
	Scanned float64
}

// Total returns the cost when no runtime filter helps.
func (c Cost) Total() float64 { return c.Fixed + c.Variable }

// Under returns the cost when runtime filters that reach the scans let a share of the rows pass.
func (c Cost) Under(passing float64) float64 {
	if passing >= UsefulPassing {
		return c.Total()
	}
	return c.Fixed + c.Scanned*RuntimeFilterCost + c.Variable*thinnedCost(passing)
}

// thinnedCost returns the share of the work that is left when a share of the rows is. Sparse rows are dearer to
// fetch: each costs up to three times as much as when all are read.
func thinnedCost(passing float64) float64 { return min(1, passing*(3-2*math.Sqrt(passing))) }

// Width returns the size of a row of some columns, where a number counts 1.
func (e *Estimator) Width(columns logical.ColSet) (width float64) {
	const nestedWidth, textWidth = 8, 4
	for id := range columns.All() {
		switch t := e.builder.TypeOf(id); {
		case t.IsNested():
			width += nestedWidth
		case t.Layout() == types.Bytes:
			width += textWidth
		default:
			width++
		}
	}
	return width
}

// LookupCost rises smoothly from the cached cost to the uncached one, and is halfway at cachedEntries.
func LookupCost(entries float64) float64 {
	return cachedLookupCost + (uncachedLookupCost-cachedLookupCost)*entries/(entries+cachedEntries)
}

// Side is an input of a join: its rows, and the width of what it passes on.
type Side struct{ Rows, Width float64 }

// CollectCost returns the cost of keeping the rows of a build side.
func CollectCost(build Side) float64 { return build.Rows * CopyCost * build.Width }

// IndexCost returns the cost of making collected rows one table, and indexing that.
func IndexCost(build Side) float64 {
	return build.Rows * (CopyCost*build.Width + buildCost + LookupCost(build.Rows))
}

// JoinCost returns the cost of a join itself. One that is not keyed tries every pair.
func JoinCost(probe, build Side, output float64, keyed bool) float64 {
	// Probe rows that match once pass as they are. Where they match more often, both sides are gathered.
	repeated := max(0, output-probe.Rows)
	lookup := LookupCost(build.Rows)
	building := CollectCost(build) + IndexCost(build)
	emitting := output * CopyCost * (1 + probe.Width/4 + build.Width)
	repeating := repeated * (lookup + CopyCost*probe.Width)
	cost := building + emitting + repeating
	if keyed {
		return cost + probe.Rows*lookup
	}
	return cost + probe.Rows*build.Rows*PairCost
}

// AggregateCost returns the cost of grouping rows by keys of some width, for so many calls.
func AggregateCost(rows, groups, keyWidth float64, calls int) float64 {
	lookup := LookupCost(groups) * (0.5 + keyWidth/2)
	perRow := lookup + float64(calls)*(OperatorCost+LookupCost(groups)/8)
	perGroup := buildCost + 2*CopyCost*(keyWidth+float64(calls))
	return rows*perRow + groups*perGroup
}

// ShareCost returns the cost of keeping rows of some width, and reading them so many times.
// Keeping a value is priced like a look-up, since it too gets dearer once the rows outgrow the caches.
func ShareCost(rows, width float64, readers int) float64 {
	return rows * width * (LookupCost(rows*width/8) + CopyCost*float64(readers)/2)
}

// expressionCost returns the cost of some expressions for one row, at a unit cost for each operator.
func expressionCost(unit float64, exprs ...logical.Expr) (cost float64) {
	for _, e := range exprs {
		logical.Contains(e, func(e logical.Expr) bool {
			switch e := e.(type) {
			case *logical.ColumnRef, *logical.Const:
			case *logical.Call:
				cost += unit
				if e.Fn.Traits.Has(function.Costly) || len(e.Args) > 0 && e.Args[0].Type().Layout() == types.Bytes {
					cost += TextCost
				}
			default:
				cost += unit
			}
			return false
		})
	}
	return cost
}

// Cost estimates the time that a plan takes, with the runtime filters that its own joins can make.
func (e *Estimator) Cost(n logical.Node) Cost {
	cost, known := e.costs[n]
	if !known {
		cost = e.cost(n)
		e.builder.AbortIfCanceled()
		e.costs[n] = cost
	}
	return cost
}

// scanCost assumes that the scan runs its most selective filters first, so that the i-th sees 1/i of the rows.
func (e *Estimator) scanCost(n *logical.Scan) (cost Cost) {
	all := atLeastOne(RowsScanned(n))
	estimate := e.Estimate(n)
	share := thinnedCost(estimate.Rows / all)
	cost.Scanned = all * max(share, 0.5)
	cost.Variable = all * share * e.Width(n.Props().Output) * FetchCost
	for i, filter := range n.Filters {
		each := expressionCost(ScanFilterCost, filter)
		// With few values, a function is computed once for each.
		if columns := logical.ColumnsOf(filter); columns.Len() == 1 && each > ScanFilterCost {
			if values := estimate.Column(columns.List()[0]).origins[0].values; values != nil {
				each = 2*ScanFilterCost + each*values.distinct/all
			}
		}
		cost.Variable += all * each / float64(i+1)
	}
	return cost
}

func (e *Estimator) cost(n logical.Node) (cost Cost) {
	for _, input := range n.Inputs() {
		below := e.Cost(input)
		cost = Cost{cost.Fixed + below.Fixed, cost.Variable + below.Variable, max(cost.Scanned, below.Scanned)}
	}
	switch n := n.(type) {
	case *logical.Scan:
		cost = e.scanCost(n)
	case *logical.Barrier:
		cost = e.barrierCost(n)
	case *logical.Ref:
		cost.Scanned = e.Rows(n)
		cost.Variable = e.Rows(n) * e.Width(n.Props().Output) * CopyCost / 2
	case *logical.Join:
		probe, build := n.Sides()
		probed := e.Rows(probe)
		if keys, _ := n.Keys(); len(keys) > 0 && logical.FiltersProbe(n.Kind, n.BuildLeft) {
			passing := e.MatchingShare(e.Estimate(probe), e.Estimate(build), n.On)
			if below := e.Cost(probe); passing < UsefulPassing {
				cost.Fixed += below.Scanned * RuntimeFilterCost
				cost.Variable -= below.Variable * (1 - thinnedCost(passing))
				probed *= passing
			}
		}
		cost.Variable += e.joinCost(n, probed, e.Rows(build), e.Rows(n))
	default:
		cost.Variable += e.ownCost(n, e.Rows)
	}
	return cost
}

func (e *Estimator) joinCost(n *logical.Join, probed, built, output float64) float64 {
	probe, build := n.Sides()
	keys, _ := n.Keys()
	probeSide, buildSide := Side{probed, e.Width(probe.Props().Output)}, Side{built, e.Width(build.Props().Output)}
	return JoinCost(probeSide, buildSide, output, len(keys) > 0)
}

// ownCost returns the cost of a node without that of its inputs, if nodes emit the given rows.
func (e *Estimator) ownCost(n logical.Node, rows func(logical.Node) float64) float64 {
	var inputRows float64
	for _, input := range n.Inputs() {
		inputRows += rows(input)
	}
	switch n := n.(type) {
	case *logical.Scan, *logical.Ref:
		return e.Cost(n).Under(rows(n) / max(e.Rows(n), 1))
	case *logical.Join:
		probe, build := n.Sides()
		return e.joinCost(n, rows(probe), rows(build), rows(n))
	case *logical.Aggregate:
		return AggregateCost(inputRows, rows(n), e.Width(n.Keys), len(n.Calls))
	case *logical.Sort, *logical.Window:
		return inputRows*SortCost*math.Log2(2+rows(n))/2 + rows(n)*e.Width(n.Props().Output)*3*CopyCost
	}
	return inputRows * expressionCost(OperatorCost, logical.ExprsOf(n)...)
}

// FinishedCost returns the cost of a plan whose runtime filters are placed. rows is its [Estimator.Profile].
func (e *Estimator) FinishedCost(root logical.Node, rows func(logical.Node) float64) (cost float64) {
	logical.Walk(root, func(n logical.Node) bool {
		cost += e.ownCost(n, rows)
		return true
	})
	return cost
}
