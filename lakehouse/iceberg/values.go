package iceberg

import (
	"encoding/binary"
	"math"
	"math/big"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"chevron/fileset"
	"chevron/internal/civil"
	"chevron/types"
)

// hasComparableValues reports whether a manifest's bounds for a type are in our order.
// Writers disagree on that of UUIDs.
func hasComparableValues(t iceberg.Type) bool {
	switch t.(type) {
	case iceberg.NestedType, iceberg.UUIDType, iceberg.GeometryType, iceberg.GeographyType, iceberg.UnknownType,
		iceberg.VariantType:
		return false
	}
	return true
}

// boundValue reads a bound of a manifest, which may be of the type that the column had before it was promoted.
// It returns NULL if it cannot.
func boundValue(stored []byte, source iceberg.Type) types.Value {
	t, _ := primitiveType(source)
	var held any
	switch size := len(stored); {
	case stored == nil:
	case t.Layout() == types.Bytes || t.Kind == types.KindDecimal:
		held = stored
	case t == types.Boolean && size == 1:
		held = stored[0] != 0
	case t.Layout() == types.Float && size == 4:
		held = math.Float32frombits(binary.LittleEndian.Uint32(stored))
	case t.Layout() == types.Float && size == 8:
		held = math.Float64frombits(binary.LittleEndian.Uint64(stored))
	case t.IsTimestamp() && size == 4:
		held = iceberg.Date(binary.LittleEndian.Uint32(stored))
	case t.Layout() == types.Int && size == 4:
		held = int32(binary.LittleEndian.Uint32(stored))
	case !hasOurUnit(source) && size == 8:
		held = iceberg.TimestampNano(binary.LittleEndian.Uint64(stored))
	case t.Layout() == types.Int && size == 8:
		held = int64(binary.LittleEndian.Uint64(stored))
	}
	found, _ := valueOf(held, t)
	return found
}

// valueOf returns a Go value, from a manifest or from one of iceberg-go's transforms, as one of a type.
func valueOf(held any, t types.Type) (types.Value, bool) {
	const nanosPerMicro = 1000
	switch x := held.(type) {
	case nil:
		return types.NullOf(t), true
	case iceberg.Decimal:
		return decimalOf(x.Val.BigInt(), t)
	case *big.Rat:
		digits := new(big.Rat).Mul(x, new(big.Rat).SetInt(types.PowersOfTen[t.Scale].Big()))
		if !digits.IsInt() {
			return types.Value{}, false
		}
		return decimalOf(digits.Num(), t)
	case []byte:
		return valueOfBytes(string(x), t)
	case string:
		return valueOfBytes(x, t)
	case iceberg.Date:
		if t.IsTimestamp() {
			return midnightOf(int64(x), t)
		}
	case iceberg.TimestampNano:
		if t == types.TimestampTZ {
			return types.ValueOf(t, civil.FloorDiv(int64(x), nanosPerMicro)), true
		}
	}
	switch v := reflect.ValueOf(held); {
	case v.CanInt() && t.Layout() == types.Int && t.Kind != types.KindDecimal && t != types.Null:
		return types.ValueOf(t, v.Int()), true
	case v.CanFloat() && t.Layout() == types.Float:
		return types.ValueOf(t, v.Float()), true
	case v.Kind() == reflect.Bool && t == types.Boolean:
		return types.BoolOf(v.Bool()), true
	}
	return types.Value{}, false
}

func valueOfBytes(stored string, t types.Type) (types.Value, bool) {
	const uuidSize = 16
	switch {
	case t.Layout() == types.Bytes:
		return types.ValueOf(t, stored), true
	case t == types.UUID && len(stored) == uuidSize:
		return types.ValueOf(t, types.UUIDOf([uuidSize]byte([]byte(stored)))), true
	case t == types.UUID:
		return fileset.ParseValue(stored, t)
	case stored == "":
		return types.Value{}, false
	}
	// A decimal is in two's complement, with the most significant byte first.
	digits := new(big.Int).SetBytes([]byte(stored))
	if stored[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	return decimalOf(digits, t)
}

func decimalOf(digits *big.Int, t types.Type) (types.Value, bool) {
	if t.Kind != types.KindDecimal || digits.CmpAbs(types.PowersOfTen[t.Precision].Big()) >= 0 {
		return types.Value{}, false
	}
	x := decimal128.FromBigInt(digits)
	return types.IntegerOf(t, types.Int128{Lo: x.LowBits(), Hi: x.HighBits()}), true
}

// midnightOf returns a date as the timestamp to which its column has been promoted.
func midnightOf(days int64, t types.Type) (types.Value, bool) {
	ticksPerDay := secondsPerDay * t.TicksPerSecond()
	if limit := math.MaxInt64 / ticksPerDay; days < -limit || days > limit {
		return types.Value{}, false
	}
	return types.ValueOf(t, days*ticksPerDay), true
}

const secondsPerDay = 24 * 60 * 60

// literalOf returns a value that is not NULL as iceberg-go's transforms take it, or nil.
func literalOf(value types.Value) iceberg.Literal {
	switch value.Type.Kind {
	case types.KindInteger:
		return iceberg.Int32Literal(types.As[int64](value))
	case types.KindBigInt:
		return iceberg.Int64Literal(types.As[int64](value))
	case types.KindDate:
		return iceberg.DateLiteral(types.As[int64](value))
	case types.KindTime:
		return iceberg.TimeLiteral(types.As[int64](value))
	case types.KindTimestamp, types.KindTimestampTZ:
		return iceberg.TimestampLiteral(types.As[int64](value))
	case types.KindVarchar:
		return iceberg.StringLiteral(types.As[string](value))
	case types.KindBlob:
		return iceberg.BinaryLiteral(types.As[string](value))
	case types.KindUUID:
		return iceberg.UUIDLiteral(types.UUIDBytes(value.Int128()))
	case types.KindDecimal:
		digits := value.Int128()
		return iceberg.DecimalLiteral{Val: decimal128.New(digits.Hi, digits.Lo), Scale: int(value.Type.Scale)}
	}
	return nil
}
