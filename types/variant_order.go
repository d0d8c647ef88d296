package types

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"

	"chevron/internal/variant"
)

// VariantClass is a set of kinds whose values compare with each other. Variants are ordered by class first.
type VariantClass uint8

// The classes, in DuckDB's order. Unlike there, floats are in one class with the other numbers.
const (
	VariantBooleans VariantClass = iota
	VariantNumbers
	VariantStrings
	VariantBlobs
	VariantUUIDs
	VariantTimestamps
	VariantInstants
	VariantTimes
	VariantArrays
	VariantObjects
	VariantNulls
)

var variantClasses = [...]VariantClass{
	variant.True: VariantBooleans, variant.False: VariantBooleans,
	variant.Int8: VariantNumbers, variant.Int16: VariantNumbers, variant.Int32: VariantNumbers,
	variant.Int64: VariantNumbers, variant.Float: VariantNumbers, variant.Double: VariantNumbers,
	variant.Decimal4: VariantNumbers, variant.Decimal8: VariantNumbers, variant.Decimal16: VariantNumbers,
	variant.String: VariantStrings, variant.Binary: VariantBlobs, variant.UUID: VariantUUIDs,
	variant.Date: VariantTimestamps, variant.Timestamp: VariantTimestamps, variant.TimestampNanos: VariantTimestamps,
	variant.TimestampTZ: VariantInstants, variant.TimestampTZNanos: VariantInstants, variant.Time: VariantTimes,
	variant.Array: VariantArrays, variant.Object: VariantObjects, variant.Null: VariantNulls,
}

// ClassOfVariant returns the class of a variant.
func ClassOfVariant(v variant.Variant) VariantClass { return variantClasses[v.Kind()] }

// CompareVariants orders two variants by their values, however those are encoded: 1, 1.0 and 1e0 are equal.
func CompareVariants(a, b variant.Variant) int {
	class := ClassOfVariant(a)
	if order := cmp.Compare(class, ClassOfVariant(b)); order != 0 {
		return order
	}
	switch class {
	case VariantBooleans:
		return CompareBools(a.Kind() == variant.True, b.Kind() == variant.True)
	case VariantNumbers:
		return compareVariantNumbers(a, b)
	case VariantStrings, VariantBlobs, VariantUUIDs:
		return strings.Compare(a.Bytes(), b.Bytes())
	case VariantTimestamps, VariantInstants, VariantTimes:
		return VariantNanos(a).Compare(VariantNanos(b))
	default:
		return compareVariantMembers(a, b)
	}
}

func compareVariantMembers(a, b variant.Variant) int {
	x, y := a.Members(), b.Members()
	for i := range min(x.Count, y.Count) {
		if a.Kind() == variant.Object && x.Key(i) != y.Key(i) {
			return strings.Compare(x.Key(i), y.Key(i))
		}
		if order := CompareVariants(x.At(i), y.At(i)); order != 0 {
			return order
		}
	}
	return cmp.Compare(x.Count, y.Count)
}

// VariantNanos returns a date, a time or a timestamp in nanoseconds.
func VariantNanos(v variant.Variant) Int128 {
	switch v.Kind() {
	case variant.Date:
		return MulWide(v.Int(), nanosPerMicro*MicrosPerDay)
	case variant.TimestampNanos, variant.TimestampTZNanos:
		return Int128Of(v.Int())
	default:
		return MulWide(v.Int(), nanosPerMicro)
	}
}

// VariantDouble returns the double that is nearest to a number. Equal numbers have the same.
func VariantDouble(v variant.Variant) float64 {
	switch t := TypeOfVariant(v); t.Layout() {
	case Float:
		return v.Float()
	case Int:
		return float64(v.Int())
	default:
		return NearestDouble(VariantInteger(v), int(t.Scale), 1)
	}
}

// compareVariantNumbers takes a double for the shortest decimal that reads back as it. So the 19.99 of a JSON document
// equals that of a query, and yet two integers that round to one double do not both equal it.
func compareVariantNumbers(a, b variant.Variant) int {
	s, t := TypeOfVariant(a), TypeOfVariant(b)
	if s.IsExact() && t.IsExact() && s.Scale == t.Scale {
		return VariantInteger(a).Compare(VariantInteger(b))
	}
	if order := CompareFloats(VariantDouble(a), VariantDouble(b)); order != 0 || isShort(a) && isShort(b) {
		return order
	}
	return exactValue(a).Cmp(exactValue(b))
}

// isShort reports whether a number is the shortest decimal of its double, as any of up to 15 digits is.
func isShort(v variant.Variant) bool {
	const doubleDigits = 15
	return !TypeOfVariant(v).IsExact() || VariantInteger(v).Abs().Less(PowersOfTen[doubleDigits])
}

func exactValue(v variant.Variant) *big.Rat {
	if t := TypeOfVariant(v); t.IsExact() {
		return new(big.Rat).SetFrac(VariantInteger(v).Big(), PowersOfTen[t.Scale].Big())
	}
	value, _ := new(big.Rat).SetString(strconv.FormatFloat(v.Float(), 'e', -1, 64))
	return value
}
