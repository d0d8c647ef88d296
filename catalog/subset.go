package catalog

import (
	"context"
	"encoding/binary"
	"encoding/hex"

	"chevron/internal/slice"
	"chevron/types"
)

// Subset is some parts of a snapshot, as a table. Its rows keep their ids.
type Subset struct {
	whole Table
	parts []int
	facts Facts
}

// Restrict returns the parts of a table that are at some rising positions of [Facts.Parts]. Nil stands for all.
func Restrict(table Table, parts []int) Table {
	all := table.Facts()
	if parts == nil || len(parts) == len(all.Parts) {
		return table
	}
	s := &Subset{whole: table, parts: parts}
	s.facts = Facts{RowsExact: all.RowsExact, Parts: make([]Part, len(parts))}
	described := []byte(all.Version)
	for i, position := range parts {
		s.facts.Parts[i] = all.Parts[position]
		s.facts.Rows += all.Parts[position].Rows
		described = binary.AppendUvarint(described, uint64(position))
	}
	if all.Version != "" {
		digest := IdentityOf(described)
		s.facts.Version = hex.EncodeToString(digest[:])
	}
	share := float64(s.facts.Rows) / float64(max(all.Rows, 1))
	for _, column := range all.Columns {
		// The bounds still enclose every value, but the rows that have them may be in other parts.
		column.Attained = false
		column.NullsExact = column.NullsExact && column.Nulls == 0
		column.Nulls = int64(float64(column.Nulls) * share)
		column.Distinct = min(column.Distinct, float64(s.facts.Rows))
		s.facts.Columns = append(s.facts.Columns, column)
	}
	return s
}

// Whole returns the table that the parts are of.
func (s *Subset) Whole() Table { return s.whole }

// Name implements [Table].
func (s *Subset) Name() Name { return s.whole.Name() }

// Columns implements [Table].
func (s *Subset) Columns() []types.Field { return s.whole.Columns() }

// Facts implements [Table].
func (s *Subset) Facts() *Facts { return &s.facts }

// Scan implements [Table].
func (s *Subset) Scan(ctx context.Context, request *ScanRequest) (Scan, error) {
	return s.whole.Scan(ctx, s.narrowed(request))
}

// IsSlowToStart implements [Anticipator].
func (s *Subset) IsSlowToStart() bool {
	whole, ok := s.whole.(Anticipator)
	return ok && whole.IsSlowToStart()
}

// Anticipate implements [Anticipator].
func (s *Subset) Anticipate(ctx context.Context, request *ScanRequest) (context.Context, func()) {
	if whole, ok := s.whole.(Anticipator); ok {
		return whole.Anticipate(ctx, s.narrowed(request))
	}
	return ctx, func() {}
}

// narrowed returns a request of the subset as one of the whole table.
func (s *Subset) narrowed(request *ScanRequest) *ScanRequest {
	narrowed := *request
	narrowed.Parts = s.parts
	if request.Parts != nil {
		narrowed.Parts = slice.Map(request.Parts, func(position int) int { return s.parts[position] })
	}
	return &narrowed
}
