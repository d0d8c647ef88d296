// Package costing estimates how many rows a plan has, and what it costs to run.
// Estimates steer the choice between equivalent plans. They never decide an answer: whether a rewrite is right is
// for package logical to say.
//
// [Statistics] belongs to a server and outlives queries. An [Estimator] belongs to one query. It gives each node an
// [Estimate], which is a number of rows and a description of each column, and a [Cost] in nanoseconds.
// The share of rows that pass a condition is its selectivity.
//
// # What is known
//
// [Statistics] remembers a distribution for each column of each table: a sample of
// its rows, a distinct count, common values and a histogram. They come from the
// sidecars that [Statistics.Analyze] writes or, failing those, from a few morsels
// that are read when a column is first asked about. Without either, the table's
// facts give bounds and nothing more.
//
// # Filters
//
// A condition on one table is evaluated on its sample, by the evaluator that runs
// queries, so LIKE, expressions and correlated columns need no special case. Where too few
// sampled rows pass, the count is blended with what histograms and common values say.
//
// # Joins
//
// A column has a domain, the number of values that its rows are drawn from. Filters
// on other columns leave fewer rows and fewer distinct values, but the same domain:
//
//	                                 rows  distinct keys  domain
//	nation                             25             25      25
//	nation WHERE name = 'JAPAN'         1              1      25
//	supplier                       10,000             25      25
//
// One pair of rows in the larger domain matches, here 1 x 10,000 / 25 = 400. This
// carries a filter along any chain of keys, and gives the same result in any order.
// It is corrected for composite keys by the distinct counts of column groups, and
// for correlation by looking up one table's sample in the other's.
//
// # Skewed joins
//
// Where a few keys have most of the rows, it matters which keys a filter picks, and no
// domain tells that. [Estimator.SampleSkewedJoins] then has joins estimated by random
// walks (Li, Wu, Yi and Zhao 2016). Each sampled row of one table looks up its partners,
// the rows of the next table that have its key. It goes on with one of them, drawn at
// random, and its weight is multiplied by their number:
//
//	sampled item   its part   passes the filter   offers of the part   weight
//	           1          7                 yes                    4        4
//	           2          7                 yes                    4        4
//	           3          9                  no                    2        0
//	           4          5                 yes                    1        1
//
// The mean weight, 9/4, times the rows of items estimates the join. A frequent key is
// frequent in the sample too, so its filter counts for as much as it does in the query.
//
//	walk.go       a walk, and the weighted sample that it gives
//	series.go     the values of columns and expressions for the sampled rows
//	hop.go        a join as a step of a walk; semi_join.go has semi and anti joins
//	partners.go   drawing partners, for which reading.go scans the table
//	weights.go    from weights to estimates, also where few sampled rows are left
//	grouping.go   groups, and filters on aggregates, from the counts of key_counts.go
//	collisions.go joining two samples, where a table cannot be searched
//	cache.go      keeping all of that for later queries
//
// # Runtime filters
//
// [Estimator.Rows] ignores runtime filters, so that a subplan has one estimate
// wherever it stands. [Estimator.Filtering] counts them in a finished plan.
package costing

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bitset"

	"chevron/catalog"
	"chevron/function"
	"chevron/logical"
)

// The guesses for what no statistics describe.
const (
	listLength      = 4   // the elements of a list that is unnested
	recursiveRounds = 10  // the rounds of a recursive query
	recursiveRows   = 100 // the rows of each of those rounds
)

// Estimator estimates the nodes of one query. It serves one goroutine.
type Estimator struct {
	ctx        context.Context
	builder    *logical.Builder
	statistics *Statistics
	overrides  Overrides

	estimates    map[logical.Node]*Estimate
	costs        map[logical.Node]Cost
	tables       map[tableKey]knownTable
	expressions  map[fingerprint]*distribution
	shapes       map[logical.Expr]shape
	found        map[fingerprint]any
	links        map[fingerprint]*link
	equalities   map[[2]sampledValues]observedEquality
	restrictions map[[2]sampledValues]*bitset.BitSet
	// samplesJoins says that estimates have walks; see [Estimator.SampleSkewedJoins].
	samplesJoins bool
	// searched counts the values that were read in search of partners, and heldBytes the size of what is in found.
	searched, heldBytes int64
}

type knownTable struct {
	table catalog.Table
	known *tableStatistics
}

// New returns an estimator. With nil statistics it knows only each table's facts.
func New(ctx context.Context, builder *logical.Builder, statistics *Statistics) *Estimator {
	return &Estimator{
		ctx:          ctx,
		builder:      builder,
		statistics:   statistics,
		estimates:    map[logical.Node]*Estimate{},
		costs:        map[logical.Node]Cost{},
		tables:       map[tableKey]knownTable{},
		expressions:  map[fingerprint]*distribution{},
		shapes:       map[logical.Expr]shape{},
		found:        map[fingerprint]any{},
		links:        map[fingerprint]*link{},
		equalities:   map[[2]sampledValues]observedEquality{},
		restrictions: map[[2]sampledValues]*bitset.BitSet{},
	}
}

// Rows estimates the number of rows of a node.
func (e *Estimator) Rows(n logical.Node) float64 {
	return min(e.Estimate(n).Rows, float64(n.Props().MaxRows))
}

// Estimate describes the rows of a node. It has at least one.
func (e *Estimator) Estimate(n logical.Node) *Estimate {
	estimate := e.estimates[n]
	if estimate == nil {
		estimate = e.overridden(n, e.estimate(n))
		e.builder.AbortIfCanceled()
		props := n.Props()
		rows := atLeastOne(max(estimate.Rows, float64(props.MinRows)))
		if props.MaxRows != logical.Unbounded {
			rows = min(rows, max(1, float64(props.MaxRows)))
		}
		if _, isScan := n.(*logical.Scan); !isScan {
			estimate = new(*estimate)
			estimate.Rows, estimate.Output, estimate.known = rows, props.Output, nil
		}
		e.estimates[n] = estimate
	}
	return estimate
}

func (e *Estimator) estimate(n logical.Node) *Estimate {
	switch n := n.(type) {
	case *logical.Scan:
		return e.scan(n)
	case *logical.Filter:
		return e.Filter(e.Estimate(n.Input), n.Conjuncts)
	case *logical.Project:
		return e.project(n, e.Estimate(n.Input))
	case *logical.Join:
		return e.Joined(n, e.Estimate(n.Left), e.Estimate(n.Right))
	case *logical.Aggregate:
		return e.aggregate(n)
	case *logical.Window:
		return e.window(n)
	case *logical.Sort:
		return limited(e.Estimate(n.Input), 0, n.Limit)
	case *logical.Limit:
		return limited(e.Estimate(n.Input), n.Offset, n.Count)
	case *logical.Barrier:
		return barrier(n)
	case *logical.Union:
		return e.union(n.Columns, n.Branches)
	case *logical.Unnest:
		return extended(e.Estimate(n.Input), e.Rows(n.Input)*listLength)
	case *logical.With:
		return e.Estimate(n.Body)
	case *logical.Recursive:
		return extended(&Estimate{}, e.Rows(n.Seed.Input)+recursiveRounds*e.Rows(n.Step.Input))
	case *logical.Ref:
		if n.Like == nil {
			return extended(&Estimate{}, recursiveRows)
		}
		like := e.Estimate(n.Like)
		walk := like.walk.renamed(n.Columns, n.Sources)
		return &Estimate{Rows: like.Rows, walk: walk, derive: func(id logical.ColumnID) Column {
			return like.Column(n.Sources[slices.Index(n.Columns, id)]).renamed(id)
		}}
	}
	return extended(&Estimate{}, float64(n.Props().MaxRows))
}

// extended describes rows that have the columns of input and others of which nothing is known.
func extended(input *Estimate, rows float64) *Estimate {
	return &Estimate{Rows: rows, walk: input.walk, derive: func(id logical.ColumnID) Column {
		if input.Output.Has(id) {
			return *input.Column(id)
		}
		return unknownColumn(id, rows)
	}}
}

func limited(input *Estimate, offset, count int64) *Estimate {
	rows := max(input.Rows-float64(offset), 0)
	if count != logical.Unlimited {
		rows = min(rows, float64(count))
	}
	return input.scaled(rows / input.Rows)
}

func (e *Estimator) project(n *logical.Project, input *Estimate) *Estimate {
	projected := &Estimate{Rows: input.Rows, Output: n.Props().Output, walk: e.computing(input.walk, n.Computed)}
	projected.aggregation = input.aggregation.through(func(groups *Estimate) *Estimate { return e.project(n, groups) })
	projected.derive = func(id logical.ColumnID) Column {
		for _, a := range n.Computed {
			if a.ID == id {
				return *e.describe(input, id, a.Expr)
			}
		}
		return *input.Column(id)
	}
	return projected
}

// Joined estimates a join as if it had other inputs.
func (e *Estimator) Joined(n *logical.Join, left, right *Estimate) *Estimate {
	e.builder.AbortIfCanceled()
	kind, on := n.Kind, n.On
	if n.Test != nil {
		on = append(slices.Clip(on), logical.Conjuncts(n.Test)...)
	}
	if n.Nearest != nil {
		kind = logical.SingleJoin
	}
	return e.Join(kind, left, right, on, n.Mark)
}

func (e *Estimator) aggregate(n *logical.Aggregate) *Estimate {
	input := e.Estimate(n.Input)
	groups, keys, sampled := input.groups(n.Keys)
	if n.Input.Props().IsKey(n.Keys) {
		groups, sampled = input.Rows, nil
	}
	ofSize := func(size float64) *Estimate { return e.groupsOfSize(n, groups, size) }
	estimate := ofSize(input.Rows / groups)
	estimate.walk = input.grouped(n.Keys, keys, groups, sampled)
	estimate.aggregation = &aggregation{input, sampled, ofSize}
	return estimate
}

// groupsOfSize describes so many groups of an aggregate, if they have about so many rows each.
func (e *Estimator) groupsOfSize(n *logical.Aggregate, groups, size float64) *Estimate {
	input := e.Estimate(n.Input)
	return &Estimate{Rows: groups, Output: n.Props().Output, derive: func(id logical.ColumnID) Column {
		at := slices.IndexFunc(n.Calls, func(call logical.AggregateCall) bool { return call.ID == id })
		if at < 0 {
			c := *input.Column(id)
			if n.Keys.Len() == 1 {
				c.Distinct = groups
			}
			c.Nulls = min(c.Nulls, 1/c.Distinct)
			return c
		}
		call := n.Calls[at]
		c := unknownColumn(id, groups)
		spread := sync.OnceValues(func() (moments, bool) { return aggregated(input, call, size) })
		if call.Fn.Role == function.RoleMin || call.Fn.Role == function.RoleMax {
			argument := e.describe(input, id, call.Args[0])
			c = unknownColumn(id, min(groups, argument.Distinct))
			c.origins[0].domain = argument.Distinct
			c.origins[0].extremeOf = size
			return c
		}
		// Nearly all results lie within four standard deviations of the mean, where there are only so many integers.
		if call.Fn.Result.IsInteger() {
			if m, known := spread(); known {
				c = unknownColumn(id, min(groups, 1+8*math.Sqrt(m.variance)))
			}
		}
		c.origins[0].moments = spread
		return c
	}}
}

func (e *Estimator) window(n *logical.Window) *Estimate {
	input := e.Estimate(n.Input)
	return &Estimate{Rows: input.Rows, walk: input.walk, derive: func(id logical.ColumnID) Column {
		at := slices.IndexFunc(n.Calls, func(call logical.WindowCall) bool { return call.ID == id })
		if at < 0 {
			return *input.Column(id)
		}
		if !n.Calls[at].Kind.IsRank() {
			return unknownColumn(id, input.Rows)
		}
		size := input.Rows / input.Groups(n.PartitionBy)
		c := unknownColumn(id, size)
		c.origins[0].values = &distribution{distinct: size, lo: 1, hi: size + 1}
		return c
	}}
}

func (e *Estimator) union(columns []logical.ColumnID, branches []logical.Branch) *Estimate {
	// The largest branch is sampled for all.
	var rows, most float64
	var walk *walk
	for _, branch := range branches {
		rows += e.Rows(branch.Input)
		if e.Rows(branch.Input) > most {
			most = e.Rows(branch.Input)
			walk = e.Estimate(branch.Input).walk.repeated().renamed(columns, branch.Columns)
		}
	}
	return &Estimate{Rows: rows, walk: walk, derive: func(id logical.ColumnID) Column {
		at := slices.Index(columns, id)
		var widest *Column
		var sum, nulls float64
		for _, branch := range branches {
			input := e.Estimate(branch.Input)
			c := input.Column(branch.Columns[at])
			sum += c.Distinct
			nulls += c.Nulls * input.Rows / atLeastOne(rows)
			if widest == nil || c.Distinct > widest.Distinct {
				widest = c
			}
		}
		// Columns of tables are taken to share a domain, and anything else, such as constants, to differ.
		c := unknownColumn(id, sum)
		if widest != nil && widest.origins[0].scan != nil {
			c = widest.renamed(id)
			c.Distinct = max(c.Distinct, min(sum, c.origins[0].domain))
		}
		c.Nulls = min(nulls, 1)
		return c
	}}
}
