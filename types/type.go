// Package types defines the SQL types, which are DuckDB's, and their values.
//
// Many types share one [Layout], so that a kernel is written once for all of them:
//
//	Layout    Go element  Types
//	Bool      bool        BOOLEAN
//	Int       int64       integers up to BIGINT and UINTEGER, DECIMAL to 18 digits, dates and times, ENUM
//	Wide      Int128      UBIGINT, HUGEINT, DECIMAL over 18 digits, UUID
//	Float     float64     DOUBLE, and FLOAT, whose values are rounded to float32
//	Bytes     string      VARCHAR, JSON, BLOB
//	Span      Interval    INTERVAL
//	Repeated  (children)  LIST, an array as a list whose type has a size, and MAP as a list of key-value structs
//	Record    (children)  STRUCT, and VARIANT as a struct of its two encoded parts
//
// A decimal is its digits as an integer. DATE counts days and a TIMESTAMP its
// unit from 1970-01-01; TIME counts microseconds from midnight. A UUID is its
// 128 bits with the top one flipped, so that signed order is text order.
package types

import (
	"fmt"
	"math"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds.
const (
	KindNull Kind = iota // the type of a bare NULL
	KindBoolean
	KindTinyInt
	KindSmallInt
	KindInteger
	KindBigInt
	KindHugeInt
	KindUTinyInt
	KindUSmallInt
	KindUInteger
	KindUBigInt
	KindFloat
	KindDouble
	KindDecimal
	KindVarchar
	KindJSON
	KindBlob
	KindUUID
	KindDate
	KindTime
	KindTimestampS
	KindTimestampMS
	KindTimestamp // microseconds
	KindTimestampNS
	KindTimestampTZ // microseconds, UTC
	KindInterval
	KindList
	KindMap
	KindStruct
	KindEnum
	KindVariant
)

// Layout is how the values of a type are held in memory.
type Layout uint8

// The layouts; see the package comment.
const (
	Int Layout = iota
	Bool
	Wide
	Float
	Bytes
	Span
	Repeated
	Record
)

var kinds = [...]struct {
	name   string
	layout Layout
}{
	KindNull:        {`"NULL"`, Int},
	KindBoolean:     {"BOOLEAN", Bool},
	KindTinyInt:     {"TINYINT", Int},
	KindSmallInt:    {"SMALLINT", Int},
	KindInteger:     {"INTEGER", Int},
	KindBigInt:      {"BIGINT", Int},
	KindHugeInt:     {"HUGEINT", Wide},
	KindUTinyInt:    {"UTINYINT", Int},
	KindUSmallInt:   {"USMALLINT", Int},
	KindUInteger:    {"UINTEGER", Int},
	KindUBigInt:     {"UBIGINT", Wide},
	KindFloat:       {"FLOAT", Float},
	KindDouble:      {"DOUBLE", Float},
	KindDecimal:     {"DECIMAL", Int},
	KindVarchar:     {"VARCHAR", Bytes},
	KindJSON:        {"JSON", Bytes},
	KindBlob:        {"BLOB", Bytes},
	KindUUID:        {"UUID", Wide},
	KindDate:        {"DATE", Int},
	KindTime:        {"TIME", Int},
	KindTimestampS:  {"TIMESTAMP_S", Int},
	KindTimestampMS: {"TIMESTAMP_MS", Int},
	KindTimestamp:   {"TIMESTAMP", Int},
	KindTimestampNS: {"TIMESTAMP_NS", Int},
	KindTimestampTZ: {"TIMESTAMP WITH TIME ZONE", Int},
	KindInterval:    {"INTERVAL", Span},
	KindList:        {"LIST", Repeated},
	KindMap:         {"MAP", Repeated},
	KindStruct:      {"STRUCT", Record},
	KindEnum:        {"ENUM", Int},
	KindVariant:     {"VARIANT", Record},
}

func (k Kind) String() string { return kinds[k].name }

// Type is a SQL type. Equal types are ==, nested ones too.
type Type struct {
	Kind Kind
	// Precision and Scale are zero unless Kind is KindDecimal.
	Precision, Scale uint8
	details          *details
}

// The types without parameters.
var (
	Null        = Type{Kind: KindNull}
	Boolean     = Type{Kind: KindBoolean}
	TinyInt     = Type{Kind: KindTinyInt}
	SmallInt    = Type{Kind: KindSmallInt}
	Integer     = Type{Kind: KindInteger}
	BigInt      = Type{Kind: KindBigInt}
	HugeInt     = Type{Kind: KindHugeInt}
	UTinyInt    = Type{Kind: KindUTinyInt}
	USmallInt   = Type{Kind: KindUSmallInt}
	UInteger    = Type{Kind: KindUInteger}
	UBigInt     = Type{Kind: KindUBigInt}
	Real        = Type{Kind: KindFloat}
	Double      = Type{Kind: KindDouble}
	Varchar     = Type{Kind: KindVarchar}
	JSON        = Type{Kind: KindJSON}
	Blob        = Type{Kind: KindBlob}
	UUID        = Type{Kind: KindUUID}
	Date        = Type{Kind: KindDate}
	Time        = Type{Kind: KindTime}
	TimestampS  = Type{Kind: KindTimestampS}
	TimestampMS = Type{Kind: KindTimestampMS}
	Timestamp   = Type{Kind: KindTimestamp}
	TimestampNS = Type{Kind: KindTimestampNS}
	TimestampTZ = Type{Kind: KindTimestampTZ}
	Duration    = Type{Kind: KindInterval}
)

// The most digits of any decimal, and of one with the [Int] layout.
const (
	MaxPrecision    = 38
	MaxIntPrecision = 18
)

// Decimal returns DECIMAL(precision, scale). The caller has checked the range.
func Decimal(precision, scale int) Type {
	return Type{Kind: KindDecimal, Precision: uint8(precision), Scale: uint8(scale)}
}

// Layout returns how values of t are held.
func (t Type) Layout() Layout {
	if t.Precision > MaxIntPrecision {
		return Wide
	}
	return kinds[t.Kind].layout
}

// IsInteger reports whether t is a signed or unsigned integer type.
func (t Type) IsInteger() bool { return KindTinyInt <= t.Kind && t.Kind <= KindUBigInt }

// IsUnsigned reports whether t is an unsigned integer type.
func (t Type) IsUnsigned() bool { return KindUTinyInt <= t.Kind && t.Kind <= KindUBigInt }

// IsNumeric reports whether t is an integer, floating-point or decimal type.
func (t Type) IsNumeric() bool { return KindTinyInt <= t.Kind && t.Kind <= KindDecimal }

// IsExact reports whether t is an integer or decimal type.
func (t Type) IsExact() bool { return t.IsInteger() || t.Kind == KindDecimal }

// IsTimestamp reports whether t is a timestamp of any unit, with or without a zone.
func (t Type) IsTimestamp() bool { return KindTimestampS <= t.Kind && t.Kind <= KindTimestampTZ }

// IsNested reports whether t is a list, a map, a struct or a variant.
func (t Type) IsNested() bool { return t.details != nil && t.Kind != KindEnum }

// Range returns the least and the greatest value of an integer or decimal
// type, and the range of the layout for any other [Int] or [Wide] type.
func (t Type) Range() (lo, hi Int128) {
	signed := func(bits uint) (Int128, Int128) { return Int128Of(-1 << (bits - 1)), Int128Of(1<<(bits-1) - 1) }
	unsigned := func(bits uint) (Int128, Int128) { return Int128{}, Int128{Lo: math.MaxUint64 >> (64 - bits)} }
	switch t.Kind {
	case KindTinyInt, KindSmallInt, KindInteger:
		return signed(8 << (t.Kind - KindTinyInt))
	case KindUTinyInt, KindUSmallInt, KindUInteger, KindUBigInt:
		return unsigned(8 << (t.Kind - KindUTinyInt))
	case KindHugeInt, KindUUID:
		return MinInt128, MaxInt128
	case KindDecimal:
		hi = PowersOfTen[t.Precision].Sub(Int128Of(1))
		return hi.Neg(), hi
	}
	return signed(64)
}

// String spells t as DuckDB does.
func (t Type) String() string {
	switch {
	case t.details != nil:
		return t.details.name
	case t.Kind == KindDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	}
	return t.Kind.String()
}
