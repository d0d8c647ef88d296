package costing

import (
	"cmp"
	"math"
	"slices"

	"chevron/logical"
)

// Estimate describes the rows of a plan, which need not have been built.
type Estimate struct {
	Rows   float64
	Output logical.ColSet
	// derive works out a column of Output. Few are ever asked for, and some cost a read of the table.
	derive func(logical.ColumnID) Column
	known  []knownColumn
	// walk, if not nil, samples the rows.
	walk *walk
	// aggregation is nil unless the rows are the groups of an aggregate.
	aggregation *aggregation
}

type knownColumn struct {
	id     logical.ColumnID
	column *Column
}

// Column describes the values of a column among the rows of an [Estimate].
type Column struct {
	// Distinct counts the values, and Nulls is a share of the rows.
	Distinct, Nulls float64
	// id is that of the column, unless it is computed by expr.
	id   logical.ColumnID
	expr logical.Expr
	// class is an id that is shared by all the columns that joins have made equal.
	class logical.ColumnID
	// origins has one for each column of the class. The one that says most about the values is first.
	origins []*origin
	// determinant, if not nil, is a join key on which this column is functionally dependent.
	determinant *Column
}

// origin is where the values of a column come from. Filters on other columns and joins do not change it.
type origin struct {
	id logical.ColumnID
	// domain counts the values that a row might have had. Joins divide by it.
	domain float64
	// scan, if not nil, has the rows over which expr gives the values. index is its column in the table, or -1.
	scan   *sampledScan
	expr   logical.Expr
	index  int
	values *distribution

	// moments, if not nil, stands in for the moments of values.
	moments func() (moments, bool)
	// truth, if not zero, is the share of the rows in which a mark column is true.
	truth float64
	// extremeOf, if not zero, is the size of the groups of which these are the least or greatest values.
	extremeOf float64
}

// clearMargin is the ratio from which two estimated counts are taken to differ in truth.
const clearMargin = 1.2

// tellsMore reports whether o says more than other about the values that both have.
// A clearly smaller domain says more. Between similar domains, an origin under a filter does.
func (o *origin) tellsMore(other *origin) bool {
	differClearly := o.domain*clearMargin < other.domain || other.domain*clearMargin < o.domain
	if differClearly || o.isFiltered() == other.isFiltered() {
		return o.domain < other.domain
	}
	return o.isFiltered()
}

func (o *origin) isFiltered() bool { return o.scan != nil && o.scan.passing != nil }

// IsMeasured reports whether the column's number of values comes from statistics or a sample.
func (c *Column) IsMeasured() bool {
	return slices.ContainsFunc(c.origins, func(o *origin) bool {
		return o.values != nil && o.values.hasSample() && !o.values.isSpread
	})
}

// unknownColumn describes a column of which only the number of values is guessed.
func unknownColumn(id logical.ColumnID, distinct float64) Column {
	distinct = max(distinct, 1)
	return Column{Distinct: distinct, class: id, origins: []*origin{{id: id, domain: distinct, index: -1}}}
}

// Column describes a column. One that is not in the output is taken for a constant.
func (s *Estimate) Column(id logical.ColumnID) *Column {
	for _, known := range s.known {
		if known.id == id {
			return known.column
		}
	}
	var c Column
	if s.Output.Has(id) {
		c = s.derive(id)
	} else {
		c = unknownColumn(id, 1)
	}
	c.id, c.expr = id, nil
	// Rounding up keeps a few values from dwindling by fractions.
	c.Distinct = max(1, min(math.Ceil(c.Distinct-0.1), s.Rows))
	s.known = append(s.known, knownColumn{id, &c})
	return &c
}

// renamed returns the column as one that is equal to no other.
func (c Column) renamed(id logical.ColumnID) Column {
	c.class, c.origins = id, slices.Clone(c.origins)
	for i, o := range c.origins {
		c.origins[i] = new(*o)
		c.origins[i].id = id
	}
	return c
}

// in returns the origin of the column in a scan, or nil.
func (c *Column) in(scan *sampledScan) *origin {
	for _, o := range c.origins {
		if o.scan != nil && o.scan.node == scan.node {
			return o
		}
	}
	return nil
}

// survivingDistinct returns how many of some equally frequent values are left when only kept of their rows are,
// picked at random. A value goes if all its rows do (Expm1 and Log1p keep the precision for tiny shares):
//
//	distinct * (1 - (1 - kept/rows)^(rows/distinct))
func survivingDistinct(distinct, rows, kept float64) float64 {
	if kept >= rows {
		return distinct
	}
	return distinct * -math.Expm1(max(rows/distinct, 1)*math.Log1p(-kept/rows))
}

// thinned returns a column as it is when a share of the rows is left, picked without regard to it.
func (s *Estimate) thinned(id logical.ColumnID, share float64) Column {
	c := *s.Column(id)
	c.Distinct = survivingDistinct(c.Distinct, s.Rows, s.Rows*share)
	return c
}

// scaled returns the estimate of a share of the rows.
func (s *Estimate) scaled(share float64) *Estimate {
	derive := func(id logical.ColumnID) Column { return s.thinned(id, share) }
	return &Estimate{Rows: atLeastOne(s.Rows * share), Output: s.Output, derive: derive, walk: s.walk}
}

// maxRows keeps the products of many estimates finite.
const maxRows = 1e60

// atLeastOne clamps an estimate of rows. At zero, everything above it in the plan would seem free, and what a query
// asks for is usually there.
func atLeastOne(rows float64) float64 {
	if rows >= 1 {
		return min(rows, maxRows)
	}
	return 1
}

// groupsByColumns is [Estimate.Groups] from the counts of the columns alone.
func (s *Estimate) groupsByColumns(columns logical.ColSet) float64 {
	var described, determinants []*Column
	for id := range columns.All() {
		c := s.Column(id)
		described = append(described, c)
		determinants = append(determinants, cmp.Or(c.determinant, c))
	}
	groups := combinations(s.Rows, described)
	if len(described) == 1 || slices.Equal(described, determinants) {
		return groups
	}
	// A name adds no groups to the key that it follows from.
	followsFromKey := func(c *Column) bool {
		isItsKey := func(key *Column) bool { return key.determinant == nil && key.class == c.determinant.class }
		return c.determinant != nil && slices.ContainsFunc(described, isItsKey)
	}
	if keys := slices.DeleteFunc(slices.Clone(described), followsFromKey); len(keys) < len(described) {
		groups = min(groups, combinations(s.Rows, keys))
	}
	return min(groups, combinations(s.Rows, determinants))
}

// combinations counts the combinations of some columns among rows. Those of
// one table are counted together, and different tables taken to be independent.
func combinations(rows float64, columns []*Column) float64 {
	if len(columns) == 1 {
		return min(rows, columns[0].Distinct+math.Ceil(columns[0].Nulls))
	}
	var rest []*Column
	for _, c := range columns {
		if !slices.ContainsFunc(rest, func(other *Column) bool { return other.class == c.class }) {
			rest = append(rest, c)
		}
	}
	product, most := 1.0, 1.0
	for len(rest) > 0 {
		count := combinations(rows, rest[:1])
		if scan, shared := commonScan(rest); shared > 1 {
			var together []*Column
			rest = slices.DeleteFunc(rest, func(c *Column) bool {
				if c.in(scan) != nil {
					together = append(together, c)
				}
				return c.in(scan) != nil
			})
			count = scan.combinations(rows, together)
		} else {
			rest = rest[1:]
		}
		product = min(product*count, maxRows)
		most = max(most, count)
	}
	// Rows that are drawn at random from product combinations hit product * (1 - e^(-rows/product)) of them.
	return min(rows, max(most, -product*math.Expm1(-rows/product)))
}

// commonScan returns the scan that the most columns have an origin in, and how many have.
func commonScan(columns []*Column) (best *sampledScan, most int) {
	counted := make([]*logical.Scan, 0, 8)
	for _, c := range columns {
		for _, o := range c.origins {
			if o.scan == nil || slices.Contains(counted, o.scan.node) {
				continue
			}
			counted = append(counted, o.scan.node)
			shared := 0
			for _, other := range columns {
				if other.in(o.scan) != nil {
					shared++
				}
			}
			if shared > most {
				best, most = o.scan, shared
			}
		}
	}
	return best, most
}
