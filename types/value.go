package types

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Element is the Go type of one value of a flat [Layout].
type Element interface {
	bool | int64 | Int128 | float64 | string | Interval
}

// Value is one boxed value: a constant of a plan, a bound or a parameter.
// Rows never travel as Values. The zero Value is a bare NULL.
type Value struct {
	Type Type
	// data is nil for NULL, the layout's Element, or []Value for a nested type.
	data any
}

// NullOf returns the NULL of a type.
func NullOf(t Type) Value { return Value{Type: t} }

// ValueOf boxes x, which must be the element of t's layout.
func ValueOf[T Element](t Type, x T) Value { return Value{t, x} }

// NestedOf returns a list or map of the given elements, or a struct of the given fields.
func NestedOf(t Type, members []Value) Value { return Value{t, members} }

// IntegerOf boxes x as a type with the [Int] or [Wide] layout, which x must fit.
func IntegerOf(t Type, x Int128) Value {
	if t.Layout() == Wide {
		return Value{t, x}
	}
	return Value{t, int64(x.Lo)}
}

// BoolOf returns a BOOLEAN.
func BoolOf(x bool) Value { return Value{Boolean, x} }

// BigIntOf returns a BIGINT.
func BigIntOf(x int64) Value { return Value{BigInt, x} }

// DoubleOf returns a DOUBLE.
func DoubleOf(x float64) Value { return Value{Double, x} }

// VarcharOf returns a VARCHAR.
func VarcharOf(x string) Value { return Value{Varchar, x} }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.data == nil }

// As unboxes a value that is not NULL.
func As[T Element](v Value) T { return v.data.(T) }

// Int128 unboxes a value with the [Int] or [Wide] layout.
func (v Value) Int128() Int128 {
	if small, ok := v.data.(int64); ok {
		return Int128Of(small)
	}
	return As[Int128](v)
}

// Members returns the elements of a list or map, or the fields of a struct.
func (v Value) Members() []Value {
	members, _ := v.data.([]Value)
	return members
}

// Compare orders two values of one type as ORDER BY does: NULL last, NaN before it.
func (v Value) Compare(w Value) int {
	if v.IsNull() || w.IsNull() {
		return CompareBools(v.IsNull(), w.IsNull())
	}
	if v.Type.Kind == KindVariant {
		return CompareVariants(v.Variant(), w.Variant())
	}
	switch x := v.data.(type) {
	case bool:
		return CompareBools(x, As[bool](w))
	case int64:
		return cmp.Compare(x, As[int64](w))
	case Int128:
		return x.Compare(As[Int128](w))
	case float64:
		return CompareFloats(x, As[float64](w))
	case string:
		return strings.Compare(x, As[string](w))
	case Interval:
		return x.Compare(As[Interval](w))
	}
	return slices.CompareFunc(v.Members(), w.Members(), Value.Compare)
}

// Identical reports whether v can stand for w anywhere. It tells apart values
// that only compare equal, such as 0.0 and -0.0, or 1 month and 30 days.
func (v Value) Identical(w Value) bool {
	if v.Type != w.Type || v.IsNull() != w.IsNull() {
		return false
	}
	switch x := v.data.(type) {
	case float64:
		return math.Float64bits(x) == math.Float64bits(As[float64](w))
	case []Value:
		return slices.EqualFunc(x, w.Members(), Value.Identical)
	}
	return v.data == w.data
}

// CompareBools orders false before true.
func CompareBools(x, y bool) int {
	switch {
	case x == y:
		return 0
	case y:
		return -1
	}
	return 1
}

// CompareFloats orders NaN, which equals itself, above every other value.
func CompareFloats(x, y float64) int { return cmp.Compare(-y, -x) }

// FloatKey maps a float to an integer with the order and equality of [CompareFloats].
func FloatKey(x float64) int64 {
	if math.IsNaN(x) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(x + 0)) // adding zero turns -0 into 0
	// The bits of a negative float rise as it falls, so: if bits < 0 { bits ^= math.MaxInt64 }
	return bits ^ int64(uint64(bits>>63)>>1)
}

// FloatOfKey is the inverse of [FloatKey].
func FloatOfKey(key int64) float64 {
	// if key < 0 { key ^= math.MaxInt64 }
	return math.Float64frombits(uint64(key ^ int64(uint64(key>>63)>>1)))
}

// RoundFloat returns x as a FLOAT or a DOUBLE holds it.
func (t Type) RoundFloat(x float64) float64 {
	if t.Kind == KindFloat {
		return float64(float32(x))
	}
	return x
}
