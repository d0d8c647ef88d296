package schema

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"chevron/internal/simd"
	"chevron/types"
)

// Bound returns the value of a bound as statistics store it, or NULL if it is malformed or NaN.
func (n *Node) Bound(stored []byte) types.Value {
	switch {
	case stored == nil || n.Unordered:
		return types.NullOf(n.Type)
	case n.Type.Layout() == types.Bytes:
		return types.ValueOf(n.Type, string(stored))
	case len(stored) == 0 || n.Length > 0 && len(stored) != n.Length:
		return types.NullOf(n.Type)
	case n.Physical == format.ByteArray:
		stored = append(binary.LittleEndian.AppendUint32(nil, uint32(len(stored))), stored...)
	}
	values, err := n.Decode(nil, stored, 1)
	if err != nil {
		return types.NullOf(n.Type)
	}
	switch lanes := values.Lanes; {
	case n.Type.Layout() == types.Bool:
		return types.BoolOf(simd.As[int32](lanes)[0] != 0)
	case n.Type.Layout() == types.Float:
		if x := firstFloat(lanes); !math.IsNaN(x) {
			return types.ValueOf(n.Type, x)
		}
		return types.NullOf(n.Type)
	case n.Type.Layout() == types.Span:
		return types.ValueOf(n.Type, simd.As[types.Interval](lanes)[0])
	case lanes.Width() > 8:
		return types.IntegerOf(n.Type, simd.As[types.Int128](lanes)[0])
	}
	x, _ := MinMax(values.Lanes)
	// Converted timestamps change places, as around a leap day that only the Julian calendar has.
	if n.CheckRange(x, x) != nil || n.Type.IsTimestamp() && n.mayBeConverted(x) {
		return types.NullOf(n.Type)
	}
	return types.IntegerOf(n.Type, types.Int128Of(x))
}

// SortsSigned reports whether the leaf's order is the signed order of its physical type,
// which is all that old writers knew.
func (n *Node) SortsSigned() bool {
	return n.Physical != format.ByteArray && n.Physical != format.FixedLenByteArray && !n.Type.IsUnsigned()
}

// Stored returns the bytes that a Bloom filter hashes for a value that is not NULL.
// It returns false if equal values can be stored in several ways.
func (n *Node) Stored(value types.Value) ([]byte, bool) {
	switch layout := n.Type.Layout(); {
	case layout == types.Bytes:
		return []byte(types.As[string](value)), true
	case layout == types.Float:
		x := types.As[float64](value)
		if n.storage == single {
			return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(x))), x != 0 && !math.IsNaN(x)
		}
		// A zero and a NaN each have several encodings.
		hasOneForm := x != 0 && !math.IsNaN(x) && n.storage == asStored
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(x)), hasOneForm
	case n.julian != nil && n.mayBeConverted(types.As[int64](value)):
		return nil, false
	case n.storage == asStored || n.storage == unsigned:
		return binary.LittleEndian.AppendUint64(nil, value.Int128().Lo)[:n.Length], true
	case n.storage == uuid || n.storage == bigEndian && 0 < n.Length && n.Length <= 16:
		x := value.Int128()
		if n.storage == uuid {
			x.Hi ^= math.MinInt64
		}
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(x.Hi)), x.Lo)[16-n.Length:], true
	}
	return nil, false
}

func firstFloat(lanes simd.Array) float64 {
	if lanes.Width() == 4 {
		return float64(simd.As[float32](lanes)[0])
	}
	return simd.As[float64](lanes)[0]
}
