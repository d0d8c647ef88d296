package footer

import (
	"bytes"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"chevron/parquetstore/schema"
	"chevron/types"
)

// UnknownNulls is the [Zone.Nulls] of rows whose NULLs nobody counted.
const UnknownNulls = -1

// Zone is what is certain about a leaf in a run of rows.
type Zone struct {
	// Min and Max enclose the values other than NaN. Both are NULL if unknown.
	Min, Max    types.Value
	Rows, Nulls int64
	// Attained says that some row holds Min, and some row Max.
	Attained bool
	// NaN says that there may be one.
	NaN bool
}

// AllNull reports whether every row is known to be NULL.
func (z *Zone) AllNull() bool { return z.Nulls == z.Rows }

// ordersRightly reports whether the writer took the bounds of a leaf in the order of its SQL type.
func (m *fileMetadata) ordersRightly(leaf *schema.Node) bool {
	if leaf.Leaf >= len(m.Orders) {
		return leaf.SortsSigned()
	}
	switch m.Orders[leaf.Leaf].Value.(type) {
	case *format.TypeDefinedOrder:
		// Before it became part of Arrow, parquet-cpp compared the bytes of decimals wrongly.
		return leaf.SortsSigned() || leaf.Type.Kind != types.KindDecimal || !strings.HasPrefix(m.CreatedBy, "parquet-cpp version")
	case *format.IEEE754TotalOrder:
		return leaf.Type.Layout() == types.Float
	}
	return false
}

func (s *statistics) zone(leaf *schema.Node, rows int64, ordered bool) Zone {
	zone := Zone{Rows: rows, Nulls: UnknownNulls, NaN: leaf.Type.Layout() == types.Float && (!s.NaNs.Valid || s.NaNs.V != 0)}
	if leaf.Repetition > 0 {
		return zone
	}
	lo, hi := s.Min, s.Max
	if !lo.Valid || !hi.Valid {
		lo, hi, ordered = s.SignedMin, s.SignedMax, leaf.SortsSigned()
	}
	// A single value is its own bounds in any order.
	if lo.Valid && hi.Valid && (ordered || s.Min.Valid && bytes.Equal(lo.V, hi.V)) {
		if least, greatest := leaf.Bound(lo.V), leaf.Bound(hi.V); !greatest.IsNull() && least.Compare(greatest) <= 0 {
			zone.Min, zone.Max = least, greatest
			zone.Attained = isAttained(leaf, s.MinExact) && isAttained(leaf, s.MaxExact)
		}
	}
	switch nulls := s.Nulls.V; {
	case leaf.Defined == 0:
		zone.Nulls = 0
	case leaf.InStruct: // writers disagree on whether a NULL struct counts
	case s.Nulls.Valid && 0 <= nulls && (nulls < rows || nulls == rows && zone.Min.IsNull()):
		zone.Nulls = nulls
	}
	return zone
}

// isAttained knows that writers shorten strings, and give a zero either sign.
func isAttained(leaf *schema.Node, exact thrift.Null[bool]) bool {
	if exact.Valid {
		return exact.V && leaf.Type.Layout() != types.Float
	}
	return leaf.Type.Layout() != types.Float && leaf.Type.Layout() != types.Bytes
}
