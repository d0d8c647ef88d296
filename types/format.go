package types

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"chevron/internal/civil"
)

// String returns v as a cast to VARCHAR does in UTC, and "NULL" for NULL.
func (v Value) String() string { return v.Text(nil) }

// Text is [Value.String] in a time zone. nil is UTC.
func (v Value) Text(zone *civil.Zone) string {
	switch x := v.data.(type) {
	case bool:
		return strconv.FormatBool(x)
	case int64:
		return string(v.Type.AppendInt(nil, x, zone))
	case Int128:
		return string(v.Type.AppendWide(nil, x))
	case float64:
		return string(v.Type.AppendFloat(nil, x))
	case Interval:
		return string(AppendInterval(nil, x))
	case string:
		if v.Type == Blob {
			return string(AppendBlob(nil, x))
		}
		return x
	case []Value:
		if v.Type.Kind == KindVariant {
			return string(AppendVariant(nil, v.Variant(), zone))
		}
		if v.Type.Kind == KindMap {
			x = nil
			for _, entry := range v.Members() {
				x = append(x, entry.Members()...)
			}
		}
		member := func(i int) (string, bool) { return x[i].Text(zone), x[i].IsNull() }
		return string(v.Type.AppendNested(nil, len(x), member))
	}
	return "NULL"
}

// AppendInt appends the text of a value of a type with the [Int] layout. Only TIMESTAMPTZ uses the zone.
func (t Type) AppendInt(dst []byte, x int64, zone *civil.Zone) []byte {
	switch {
	case t.Kind == KindDecimal:
		return t.AppendWide(dst, Int128Of(x))
	case t.Kind == KindEnum:
		return append(dst, t.Label(x)...)
	case t.Kind == KindDate:
		return AppendDate(dst, x)
	case t.Kind == KindTime:
		return AppendTime(dst, x)
	case t.IsTimestamp():
		return AppendTimestamp(dst, t, x, zone)
	}
	return strconv.AppendInt(dst, x, 10)
}

// AppendWide appends the text of an integer, a decimal or a UUID.
func (t Type) AppendWide(dst []byte, x Int128) []byte {
	if t.Kind == KindUUID {
		return appendUUID(dst, UUIDBytes(x))
	}
	start := len(dst)
	dst = AppendDecimal(dst, x, int(t.Scale))
	// A decimal with no room for whole digits shows none. Its zero is at start, or one further for a negative x.
	if zero := start + int(-(x.Hi >> 63)); t.Scale > 0 && t.Scale == t.Precision && dst[zero] == '0' {
		return slices.Delete(dst, zero, zero+1)
	}
	return dst
}

// AppendDecimal appends x / 10^scale with scale digits after the point.
func AppendDecimal(dst []byte, x Int128, scale int) []byte {
	if x.Hi < 0 {
		dst = append(dst, '-')
	}
	var buffer [MaxPrecision + 2]byte
	var digits []byte
	x = x.Abs()
	if x.Hi == 0 {
		digits = strconv.AppendUint(buffer[:0], x.Lo, 10)
	} else {
		// 10^19 is the greatest power of ten in a word.
		front, back := bits.Div64(uint64(x.Hi), x.Lo, 1e19)
		digits = appendPadded(strconv.AppendUint(buffer[:0], front, 10), back, 19)
	}
	whole := len(digits) - scale
	switch {
	case scale == 0:
		return append(dst, digits...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	return append(append(append(dst, "0."...), zeros[:-whole]...), digits...)
}

const zeros = "00000000000000000000000000000000000000"

// appendPadded appends x with at least the given number of digits.
func appendPadded(dst []byte, x uint64, width int) []byte {
	for ; width > 1 && x < PowersOfTen[width-1].Lo; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, x, 10)
}

// AppendFloat appends the shortest text that reads back as a FLOAT or DOUBLE.
func (t Type) AppendFloat(dst []byte, x float64) []byte {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		if math.Signbit(x) {
			dst = append(dst, '-')
		}
		if math.IsNaN(x) {
			return append(dst, "nan"...)
		}
		return append(dst, "inf"...)
	}
	size, smallest := 64, 1e-4
	if t.Kind == KindFloat {
		size = 32
		smallest = float64(float32(1e-4))
	}
	// As in DuckDB, numbers from 1e-4 up to 1e16 are written without an exponent.
	if magnitude := math.Abs(x); magnitude >= 1e16 || magnitude < smallest && x != 0 {
		return strconv.AppendFloat(dst, x, 'e', -1, size)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, x, 'f', -1, size)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		return append(dst, ".0"...)
	}
	return dst
}

// AppendBlob appends bytes, those that are not plain ASCII as \xHH.
func AppendBlob(dst []byte, blob string) []byte {
	const digits = "0123456789ABCDEF"
	for _, c := range []byte(blob) {
		if c < ' ' || c > '~' || c == '\\' || c == '\'' || c == '"' {
			dst = append(dst, '\\', 'x', digits[c>>4], digits[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// appendUUID is [uuid.UUID.String] without its allocation.
func appendUUID(dst []byte, id uuid.UUID) []byte {
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}

// UUIDOf returns the element that stands for the bytes of a UUID.
func UUIDOf(id [16]byte) Int128 {
	return Int128{Lo: binary.BigEndian.Uint64(id[8:]), Hi: int64(binary.BigEndian.Uint64(id[:])) ^ math.MinInt64}
}

// UUIDBytes is the inverse of [UUIDOf].
func UUIDBytes(x Int128) (id uuid.UUID) {
	binary.BigEndian.PutUint64(id[:], uint64(x.Hi^math.MinInt64))
	binary.BigEndian.PutUint64(id[8:], x.Lo)
	return id
}

// AppendNested appends a list, struct or map, given the text of its n members.
// The members of a map are its keys and values in turn.
func (t Type) AppendNested(dst []byte, n int, member func(i int) (text string, null bool)) []byte {
	brackets, fields := "{}", t.Fields()
	switch {
	case t.Kind == KindList:
		brackets = "[]"
	case t.Kind == KindMap:
		fields = t.Element().Fields()
	case t.IsTuple():
		brackets = "()"
	}
	dst = append(dst, brackets[0])
	for i := range n {
		field := fields[i%len(fields)]
		switch {
		case t.Kind == KindMap && i%2 == 1:
			dst = append(dst, '=')
		case i > 0:
			dst = append(dst, ", "...)
		}
		if t.Kind == KindStruct && field.Name != "" {
			dst = append(appendQuoted(dst, field.Name), ": "...)
		}
		switch text, null := member(i); {
		case null:
			dst = append(dst, "NULL"...)
		case isBracketed(field.Type, text), t.Kind == KindList && field.Type == JSON, !needsQuotes(text):
			dst = append(dst, text...)
		default:
			dst = appendQuoted(dst, text)
		}
	}
	if n == 1 && t.IsTuple() {
		dst = append(dst, ',')
	}
	return append(dst, brackets[1])
}

// isBracketed reports whether the text of a value is that of a list, a struct or a map.
func isBracketed(t Type, text string) bool {
	if t.Kind == KindVariant {
		return strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")
	}
	return t.IsNested()
}

var punctuation = [256]bool{'"': true, '\'': true, '(': true, ')': true, ',': true, ':': true, '=': true,
	'[': true, ']': true, '{': true, '}': true, '\\': true}

// needsQuotes reports whether a member of a nested value would be misread if written bare.
func needsQuotes(text string) bool {
	for i := range len(text) {
		if punctuation[text[i]] {
			return true
		}
	}
	return text == "" || len(TrimSpace(text)) < len(text) || strings.EqualFold(text, "null")
}

func appendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '\'')
	for _, c := range []byte(text) {
		if c == '\'' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '\'')
}
