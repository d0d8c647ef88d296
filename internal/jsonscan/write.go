package jsonscan

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// AppendString appends text in quotes. It escapes only what JSON demands, where the libraries also escape
// HTML and line separators.
func AppendString(dst []byte, text string) []byte {
	const hex = "0123456789ABCDEF"
	plain := PlainLength(text)
	dst = append(append(dst, '"'), text[:plain]...)
	for _, c := range []byte(text[plain:]) {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if short := strings.IndexByte(shortEscapes, c); short >= 0 {
			dst = append(dst, '\\', `"\bfnrt`[short])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(dst, '"')
}

// shortEscapes has the characters that JSON writes as a backslash and one more.
const shortEscapes = "\"\\\b\f\n\r\t"

// StringLength returns how many bytes [AppendString] appends for a text.
func StringLength(text string) int {
	length := len(`""`) + len(text)
	for _, c := range []byte(text[PlainLength(text):]) {
		switch {
		case c >= ' ' && c != '"' && c != '\\':
		case strings.IndexByte(shortEscapes, c) >= 0:
			length++
		default:
			length += len(`\u0000`) - 1
		}
	}
	return length
}

// AppendFloat appends a number as DuckDB writes it in JSON: always with a point or an
// exponent, or as NaN or Infinity.
func AppendFloat(dst []byte, x float64) []byte {
	start := len(dst)
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, "NaN"...)
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...)
	case size >= 1e21 || size < 1e-6 && x != 0:
		dst = strconv.AppendFloat(dst, x, 'e', -1, 64)
		e := start + bytes.IndexByte(dst[start:], 'e') + 1
		exponent, _ := strconv.Atoi(string(dst[e:]))
		return strconv.AppendInt(dst[:e], int64(exponent), 10)
	}
	dst = strconv.AppendFloat(dst, x, 'f', -1, 64)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		return append(dst, ".0"...)
	}
	return dst
}
