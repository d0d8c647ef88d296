package costing

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"chevron/internal/slice"
	"chevron/logical"
	"chevron/statsfile"
	"chevron/types"
	"chevron/vector"
)

// maxComputed is how many expressions of a query get a distribution, each of which takes a sort of the sample.
const maxComputed = 8

// sampledScan is the rows that a scan emits, as far as its table's sample shows them.
type sampledScan struct {
	*Estimator
	node  *logical.Scan
	known *tableStatistics
	// passing has the sampled rows that pass the filters. It is nil for all.
	passing *bitset.BitSet
	// resolve gives the series of the columns in the table's sample.
	resolve resolver
}

// whole describes a scan before its filters.
func (e *Estimator) whole(n *logical.Scan) *sampledScan {
	key := keyOf(n.Table)
	if e.tables[key].table != n.Table {
		e.tables[key] = knownTable{n.Table, e.statistics.ofTable(n.Table)}
	}
	s := &sampledScan{Estimator: e, node: n, known: e.tables[key].known}
	s.resolve = s.resolver(nil)
	return s
}

// narrowed returns the scan with other passing rows.
func (s *sampledScan) narrowed(passing *bitset.BitSet) *sampledScan {
	return &sampledScan{s.Estimator, s.node, s.known, passing, s.resolve}
}

// RowsScanned estimates the rows of a scan before its filters.
func RowsScanned(n *logical.Scan) float64 { return float64(n.Table.Facts().Rows) * n.Share.Fraction() }

// scan takes a share of a table for a random sample of it.
func (e *Estimator) scan(n *logical.Scan) *Estimate {
	if n.Share.IsWhole() {
		return e.unsharedScan(n)
	}
	return e.unsharedScan(n).scaled(n.Share.Fraction())
}

func (e *Estimator) unsharedScan(n *logical.Scan) *Estimate {
	whole := e.whole(n)
	columns := n.Props().Output.Union(n.Hidden)
	all := &Estimate{Rows: atLeastOne(whole.tableRows()), Output: columns, derive: whole.column}
	all.walk = whole.walk()
	if len(n.Filters) == 0 {
		return all
	}
	filtered := e.Filter(all, n.Filters)
	part := whole.narrowed(whole.passingAll(n.Filters))
	derive := func(id logical.ColumnID) Column {
		c := filtered.Column(id).renamed(id)
		o := c.origins[0]
		if o.scan != nil {
			o.scan = part
		}
		if count, sure := o.values.distinctAmong(part.passing); sure {
			c.Distinct = count
		}
		return c
	}
	return &Estimate{Rows: filtered.Rows, Output: all.Output, walk: filtered.walk, derive: derive}
}

func (s *sampledScan) tableRows() float64 { return float64(s.node.Table.Facts().Rows) }

// indexOf returns the position of a column in the table, or -1 if it is not a whole column of it.
func (s *sampledScan) indexOf(id logical.ColumnID) int {
	for _, c := range s.node.Columns {
		if c.ID == id && c.IsDeclared() {
			return c.Index
		}
	}
	return -1
}

func (s *sampledScan) distribution(index int) *distribution {
	return s.statistics.column(s.ctx, s.known, s.node.Table, index)
}

func (s *sampledScan) column(id logical.ColumnID) Column {
	index := s.indexOf(id)
	if index < 0 {
		return unknownColumn(id, s.tableRows())
	}
	values := s.distribution(index)
	o := &origin{id: id, domain: values.distinct, scan: s, expr: s.builder.Ref(id), index: index, values: values}
	return Column{Distinct: values.distinct, Nulls: values.nulls, class: id, origins: []*origin{o}}
}

// isKey reports whether the table is likely to have no combination of the columns at some positions twice.
func (s *sampledScan) isKey(indexes ...int) bool {
	// Counts that were extrapolated from a few morsels are further off than a sketch's.
	const nearlyAll = 0.8
	if len(indexes) == 1 {
		d := s.distribution(indexes[0])
		return d.distinct >= nearlyAll*s.tableRows()*(1-d.nulls)
	}
	origins := make([]*origin, len(indexes))
	for i, index := range indexes {
		origins[i] = &origin{index: index, values: s.distribution(index)}
	}
	combinations, _ := s.joint(origins)
	return combinations >= nearlyAll*s.tableRows()
}

// completeSample returns the samples of the columns at some positions if they have every row, and otherwise nil.
func (s *sampledScan) completeSample(indexes []int) (samples []*vector.Vector) {
	for _, index := range indexes {
		d := s.distribution(index)
		if !d.hasSample() || !d.complete {
			return nil
		}
		samples = append(samples, d.Sample)
	}
	return samples
}

// joint counts the combinations of some origins in the whole table, and reports whether that was measured.
func (s *sampledScan) joint(origins []*origin) (float64, bool) {
	var groups []*statsfile.Group
	if s.known != nil && s.known.basis() != nil {
		groups = s.known.basis().Groups
	}
	least := 1.0
	for _, o := range origins {
		least *= o.values.distinct
	}
	for _, group := range groups {
		// Columns outside the group are taken to be independent of it.
		count := s.known.basis().grown(group.Distinct, s.tableRows())
		members := 0
		for _, o := range origins {
			if slices.Contains(group.Columns, o.index) {
				members++
			} else {
				count *= o.values.distinct
			}
		}
		switch {
		case members == len(group.Columns) && members == len(origins):
			return max(count, 1), true
		case members == len(group.Columns):
			least = min(least, count)
		}
	}
	return atLeastOne(min(least, s.tableRows())), false
}

// combinations counts the combinations, among rows, of columns that all have an origin in the scan.
func (s *sampledScan) combinations(rows float64, columns []*Column) float64 {
	var origins []*origin
	// product and most are an upper and a lower bound. left is the least share of its values that a column has left.
	product, most, left := 1.0, 1.0, 1.0
	for _, c := range columns {
		o := c.in(s)
		origins = append(origins, o)
		product *= c.Distinct + min(c.Nulls*rows, 1)
		most = max(most, c.Distinct)
		left = min(left, c.Distinct/o.values.distinct)
	}
	joint, measured := s.joint(origins)
	if !measured && joint > 2*most {
		keys := slice.Map(origins, func(o *origin) *series { return s.seriesOf(o.expr, s.resolve) })
		least := slices.Max(slice.Map(origins, func(o *origin) float64 { return o.values.distinct }))
		joint = min(joint, max(least, s.sampledCombinations(keys...)))
	}
	return max(most, min(product, survivingDistinct(max(joint*left, most), s.tableRows()*left, rows)))
}

// sampledCombinations estimates from the sample how many combinations of some series the table has.
func (s *sampledScan) sampledCombinations(keys ...*series) float64 {
	if slices.Contains(keys, nil) {
		return s.tableRows()
	}
	c := s.keyCounts(s, nil, keys)
	if c == nil {
		return s.tableRows()
	}
	share := float64(len(c.times)) / s.tableRows()
	if !s.isUniform() && c.once > c.observations/4 {
		// Neighbouring rows repeat each other more than the table does, and a sample of morsels is full of them.
		return c.seen + c.once*max(0, 1-share)/share
	}
	return c.seen + c.unseen(c.twice, share)
}

// isUniform reports whether the sample was drawn from all of the table.
func (s *sampledScan) isUniform() bool { return s.known.basis() != nil || s.tableRows() <= wantedRows }

// anchorIndex returns the position of the column by which the rows were sampled, or -1.
func (s *sampledScan) anchorIndex() int {
	if b := s.known.basis(); b != nil && b.Stride > 1 {
		return b.Anchor
	}
	return -1
}

// passingOne returns the sampled rows for which a condition is true, or nil if that cannot be told.
func (s *sampledScan) passingOne(condition logical.Expr) *bitset.BitSet {
	return s.rowsWhere(s.seriesOf(condition, s.resolve))
}

// passingAll returns the sampled rows that pass those of the conditions that can be evaluated, or nil if none can.
func (s *sampledScan) passingAll(conditions []logical.Expr) (rows *bitset.BitSet) {
	for _, condition := range conditions {
		rows = intersection(rows, s.passingOne(condition))
	}
	return rows
}

// computed returns the distribution of an expression over the scan's columns, or nil if it cannot be sampled.
// The columns have so many combinations, which bounds its values.
func (s *sampledScan) computed(e logical.Expr, combinations float64) *distribution {
	series := s.seriesOf(e, s.resolve)
	if series == nil || e.Type().IsNested() || e.Type() == types.Null {
		return nil
	}
	key := ofDistribution.with(series.id)
	if d, known := s.expressions[key]; known || len(s.expressions) == maxComputed {
		return d
	}
	s.expressions[key] = cached(s.Estimator, key, func() (*distribution, error) {
		results := s.values(series)
		if results == nil {
			return nil, errNoSample
		}
		results = results.Clone()
		column, rows := statsfile.Describe(results), float64(results.Len())
		d := &distribution{distinct: max(column.Distinct, 1), nulls: float64(column.Nulls) / rows, lo: 1}
		if rows < s.tableRows() {
			d.distinct = max(d.distinct, min(combinations, s.sampledCombinations(series)))
		}
		return s.statistics.sampled(d, column, rows >= s.tableRows()), nil
	})
	return s.expressions[key]
}
