package types

import (
	"strconv"

	"chevron/internal/civil"
	"chevron/internal/jsonscan"
	"chevron/internal/variant"
)

// Variant is the type of values that each have a type of their own. It is held as Parquet holds it, as a struct of the
// two parts of a [variant.Variant]. Those are well-formed and never NULL, and a variant's own null is SQL's NULL.
var Variant = Type{Kind: KindVariant, details: &details{
	name: "VARIANT", fields: []Field{{"metadata", Blob}, {"value", Blob}},
}}

// Variant unboxes a VARIANT that is not NULL.
func (v Value) Variant() variant.Variant {
	return variant.Variant{Metadata: As[string](v.Members()[0]), Value: As[string](v.Members()[1])}
}

var variantTypes = [...]Type{
	variant.Null: Null, variant.True: Boolean, variant.False: Boolean,
	variant.Int8: TinyInt, variant.Int16: SmallInt, variant.Int32: Integer, variant.Int64: BigInt,
	variant.Float: Real, variant.Double: Double, variant.Binary: Blob, variant.String: Varchar, variant.UUID: UUID,
	variant.Date: Date, variant.Time: Time, variant.Timestamp: Timestamp, variant.TimestampNanos: TimestampNS,
	variant.TimestampTZ: TimestampTZ, variant.TimestampTZNanos: TimestampTZ,
	variant.Object: Variant, variant.Array: Variant,
}

// TypeOfVariant returns the type of what a variant holds. That is VARIANT for an array or an object.
// A decimal has 38 digits.
func TypeOfVariant(v variant.Variant) Type {
	if kind := v.Kind(); kind < variant.Decimal4 || kind > variant.Decimal16 {
		return variantTypes[kind]
	}
	_, _, scale := v.Decimal()
	return Decimal(MaxPrecision, scale)
}

// VariantInteger returns the element for a variant whose type has the [Int] or the [Wide] layout.
func VariantInteger(v variant.Variant) Int128 {
	switch v.Kind() {
	case variant.Decimal4, variant.Decimal8, variant.Decimal16:
		hi, lo, _ := v.Decimal()
		return Int128{Lo: lo, Hi: hi}
	case variant.UUID:
		return UUIDOf([16]byte([]byte(v.Bytes())))
	case variant.TimestampTZNanos:
		return Int128Of(civil.FloorDiv(v.Int(), nanosPerMicro))
	default:
		return Int128Of(v.Int())
	}
}

// AppendVariant appends the text of a variant: that of the list, the struct or the other value that it holds.
func AppendVariant(dst []byte, v variant.Variant, zone *civil.Zone) []byte {
	switch t := TypeOfVariant(v); {
	case t == Null:
		return append(dst, "NULL"...)
	case t == Variant:
		return appendMembers(dst, v, ", ", func(dst []byte, key string) []byte {
			return append(appendQuoted(dst, key), ": "...)
		}, func(dst []byte, member variant.Variant) []byte { return appendVariantMember(dst, member, zone) })
	case t == Varchar:
		return append(dst, v.Bytes()...)
	case t == Blob:
		return AppendBlob(dst, v.Bytes())
	case t == Boolean:
		return strconv.AppendBool(dst, v.Kind() == variant.True)
	case t.Layout() == Float:
		return t.AppendFloat(dst, v.Float())
	case t.Layout() == Int:
		return t.AppendInt(dst, int64(VariantInteger(v).Lo), zone)
	case t == UUID:
		return t.AppendWide(dst, VariantInteger(v))
	default:
		return AppendDecimal(dst, VariantInteger(v), int(t.Scale))
	}
}

func appendVariantMember(dst []byte, v variant.Variant, zone *civil.Zone) []byte {
	start := len(dst)
	dst = AppendVariant(dst, v, zone)
	if v.IsContainer() || v.Kind() == variant.Null {
		return dst
	}
	if text := string(dst[start:]); needsQuotes(text) {
		return appendQuoted(dst[:start], text)
	}
	return dst
}

// AppendVariantJSON appends a variant as JSON. What JSON has no type for becomes a string of its text.
func AppendVariantJSON(dst []byte, v variant.Variant, zone *civil.Zone) []byte {
	switch t := TypeOfVariant(v); {
	case t == Null:
		return append(dst, "null"...)
	case t == Variant:
		return appendMembers(dst, v, ",", func(dst []byte, key string) []byte {
			return append(jsonscan.AppendString(dst, key), ':')
		}, func(dst []byte, member variant.Variant) []byte { return AppendVariantJSON(dst, member, zone) })
	case t == Varchar:
		return jsonscan.AppendString(dst, v.Bytes())
	case t.Layout() == Float:
		return jsonscan.AppendFloat(dst, v.Float())
	case t == Boolean || t.IsExact():
		return AppendVariant(dst, v, zone)
	default:
		start := len(dst)
		dst = AppendVariant(dst, v, zone)
		return jsonscan.AppendString(dst[:start], string(dst[start:]))
	}
}

func appendMembers(
	dst []byte, v variant.Variant, separator string,
	appendKey func([]byte, string) []byte, appendMember func([]byte, variant.Variant) []byte,
) []byte {
	brackets, members := "[]", v.Members()
	if v.Kind() == variant.Object {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i := range members.Count {
		if i > 0 {
			dst = append(dst, separator...)
		}
		if v.Kind() == variant.Object {
			dst = appendKey(dst, members.Key(i))
		}
		dst = appendMember(dst, members.At(i))
	}
	return append(dst, brackets[1])
}
