package engine

import (
	"math"

	"chevron/catalog"
	"chevron/logical"
	"chevron/types"
)

// ColumnStatistics estimates the values of a column of a result. What is unknown is nil.
type ColumnStatistics struct {
	Distinct *int64 `json:"distinct,omitempty"`
	Nulls    *int64 `json:"nulls,omitempty"`
	// Min and Max are text, and only for numbers, dates and timestamps.
	Min *string `json:"min,omitempty"`
	Max *string `json:"max,omitempty"`
	// Bytes is the average length of a value.
	Bytes float64 `json:"bytes"`
}

// describe sets the estimates of a split. They are the planner's, so none comes from behind a barrier.
func (p *pinned) describe(split *Split, c *choice, inDetail bool) {
	const offsetBytes = 4
	facts, rowBytes := p.columnFacts(), 0.0
	for i, column := range split.Columns {
		statistics := ColumnStatistics{Bytes: valueBytes(column.Type, facts[p.plan.Output[i]])}
		rowBytes += statistics.Bytes
		if column.Type.Layout() == types.Bytes {
			rowBytes += offsetBytes
		}
		if !inDetail {
			continue
		}
		if values := c.whole.estimator.Estimate(c.whole.Root).Column(c.whole.Output[i]); values.IsMeasured() {
			statistics.Distinct, statistics.Nulls = new(rounded(values.Distinct)), new(rounded(values.Nulls*c.rows))
		}
		statistics.setBounds(column.Type, facts[p.plan.Output[i]])
		split.Statistics = append(split.Statistics, statistics)
	}
	split.Rows, split.Bytes = rounded(c.rows), rounded(c.rows*rowBytes)
}

func (s *ColumnStatistics) setBounds(t types.Type, facts *catalog.ColumnFacts) {
	if facts == nil || !t.IsNumeric() && !t.IsTimestamp() && t != types.Date {
		return
	}
	if least, greatest := facts.LikelyBounds(); !least.IsNull() && !greatest.IsNull() {
		s.Min, s.Max = new(least.String()), new(greatest.String())
	}
}

// columnFacts has the facts of the columns that come straight from a table. A barrier passes on none as it is.
func (p *pinned) columnFacts() map[logical.ColumnID]*catalog.ColumnFacts {
	known := map[logical.ColumnID]*catalog.ColumnFacts{}
	for _, scan := range p.scans {
		facts := scan.Table.Facts().Columns
		for _, column := range scan.Columns {
			if facts != nil && column.IsDeclared() {
				known[column.ID] = &facts[column.Index]
			}
		}
	}
	return known
}

// valueBytes estimates the size of a value in Arrow. The facts may be nil.
func valueBytes(t types.Type, facts *catalog.ColumnFacts) float64 {
	const guessedBytes = 24
	switch {
	case t.Layout() == types.Bytes || t.IsNested():
		if facts == nil || facts.Bytes <= 0 {
			return guessedBytes
		}
		return math.Round(facts.Bytes*10) / 10
	case t.Kind == types.KindDecimal, t.Layout() == types.Wide, t.Layout() == types.Span:
		return 16
	}
	switch t.Kind {
	case types.KindBoolean, types.KindTinyInt, types.KindUTinyInt:
		return 1
	case types.KindSmallInt, types.KindUSmallInt:
		return 2
	case types.KindInteger, types.KindUInteger, types.KindFloat, types.KindDate:
		return 4
	}
	return 8
}

// rounded returns an estimate as a count. The product of many joins may be past any.
func rounded(estimate float64) int64 { return int64(math.Round(min(estimate, math.MaxInt64/2))) }
