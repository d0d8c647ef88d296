package cast

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"chevron/function"
	"chevron/internal/jsonscan"
	"chevron/types"
	"chevron/vector"
)

// toJSON converts to JSON. Text must be JSON already, but text within a nested value becomes a string.
func (c conversion) toJSON() (method, error) {
	if c.from != types.Varchar {
		return c.encode()
	}
	validate := each(c, func(s string) (string, bool) { return s, jsonscan.Valid(s) })
	return stateless(function.CanFail|ordered, validate), nil
}

// encode writes any value as JSON.
func (c conversion) encode() (method, error) {
	// The most digits of a decimal that come back from a double unchanged.
	const doubleDigits = 15
	switch from := c.from; {
	case from == types.Variant:
		return c.fromVariant()
	case from.IsNested():
		return c.encodeNested()
	case from == types.JSON:
		return method{0, func() kernel { return formatEach(AppendJSON) }}, nil
	case from == types.Varchar:
		return method{0, func() kernel { return formatEach(jsonscan.AppendString) }}, nil
	case from.Layout() == types.Float:
		return method{0, func() kernel { return formatEach(jsonscan.AppendFloat) }}, nil
	case from.Kind == types.KindDecimal && from.Precision <= doubleDigits:
		return c.encodeThrough(types.Double)
	case from.Kind == types.KindDecimal:
		return method{0, func() kernel {
			var values []types.Int128
			return func(in, out *vector.Vector) error {
				digits := in.Int128s(&values)
				return writeTexts(in, out, func(dst []byte, row int) []byte {
					return types.AppendDecimal(dst, digits[row], int(from.Scale))
				})
			}
		}}, nil
	case from.IsInteger(), from == types.Boolean, from == types.Null:
		return c.format()
	}
	return c.encodeThrough(types.Varchar)
}

func (c conversion) encodeThrough(middle types.Type) (method, error) {
	first, err := c.between(c.from, middle).method()
	if err != nil {
		return method{}, err
	}
	second, err := c.between(middle, c.to).encode()
	return chain(first, middle, second), err
}

// chain returns the cast that is one and then another.
func chain(first method, middle types.Type, second method) method {
	return method{methods{first, second}.canFail(), func() kernel {
		halfway := vector.New(middle)
		convertFirst := first.new()
		convertSecond := second.new()
		return func(in, out *vector.Vector) error {
			if err := convertFirst.apply(in, halfway); err != nil {
				return err
			}
			return convertSecond.apply(halfway, out)
		}
	}}
}

func (c conversion) encodeNested() (method, error) {
	fields := membersOf(c.from)
	isMap := c.from.Kind == types.KindMap
	casts, err := methodsOf(len(fields), func(i int) (method, error) {
		if isMap && i == 0 {
			return c.between(fields[i].Type, c.to).encodeThrough(types.Varchar)
		}
		return c.between(fields[i].Type, c.to).encode()
	})
	brackets := "{}"
	if c.from.Kind == types.KindList || c.from.IsTuple() {
		brackets = "[]"
	}
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i] = string(append(jsonscan.AppendString(nil, field.Name), ':'))
	}
	return c.writeNested(casts, func(dst []byte, m *members, row int) []byte {
		dst = append(dst, brackets[0])
		for i := range m.count(row) {
			if isMap && i%2 == 1 {
				dst = append(dst, ':')
			} else if i > 0 {
				dst = append(dst, ',')
			}
			if !isMap && brackets == "{}" {
				dst = append(dst, keys[i]...)
			}
			text, null := m.text(row, i)
			if null {
				text = "null"
			}
			dst = append(dst, text...)
		}
		return append(dst, brackets[1])
	}), err
}

// AppendJSON appends a document in the one spelling of results: without space, with the fewest escapes, and with
// numbers as a cast writes them.
func AppendJSON(dst []byte, text string) []byte {
	for start := len(dst); text != ""; {
		length := 1
		switch c := text[0]; {
		case c == '"':
			length = jsonscan.QuotedLength(text)
			if token := text[:length]; strings.IndexByte(token, '\\') < 0 {
				dst = append(dst, token...)
			} else {
				dst = jsonscan.AppendString(dst, jsonscan.Unquote(token))
			}
		case c == '-' || c-'0' <= 9: // a minus or a digit
			dst, length = appendNumber(dst, text)
		case (c == ']' || c == '}') && len(dst) > start && dst[len(dst)-1] == ',':
			dst[len(dst)-1] = c
		case c > ' ':
			dst = append(dst, c)
		}
		text = text[length:]
	}
	return dst
}

// appendNumber appends the number that text starts with, and returns the bytes that it had there.
func appendNumber(dst []byte, text string) (_ []byte, length int) {
	integer := true
	for ; length < len(text); length++ {
		if c := text[length]; c-'0' <= 9 || c == '-' {
			continue
		} else if c != '.' && c != '+' && c|0x20 != 'e' { // c|0x20 is a letter's lower case
			break
		}
		integer = false
	}
	text = text[:length]
	if text == "-0" {
		text = "0"
	} else if !integer {
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return jsonscan.AppendFloat(dst, x), length
		}
	}
	return append(dst, text...), length
}

// fromJSON reads a JSON value as another type. Its null is NULL, and a string as VARCHAR loses its quotes.
func (c conversion) fromJSON() (m method, err error) {
	switch {
	case c.to == types.Variant:
		m = c.toVariant()
	case c.to.Size() > 0:
		m, err = c.toArray(conversion.fromJSON)
	case c.to.IsNested():
		m, err = c.assemble(notation{split: splitJSON, member: conversion.fromJSON, json: true})
	default:
		m = method{0, c.unwrapJSON}
		if c.to != types.Varchar && c.to != types.JSON {
			var parse method
			parse, err = c.between(types.Varchar, c.to).method()
			m = chain(m, types.Varchar, parse)
		}
	}
	m.traits |= function.MakesNulls
	return m, err
}

// unwrapJSON returns the kernel that turns a JSON value into the text that the target type is read from.
func (c conversion) unwrapJSON() kernel {
	return func(in, out *vector.Vector) error {
		values := vector.Values[string](in)
		return writeTexts(in, out, func(dst []byte, row int) []byte {
			if text := values[row]; c.to.IsNumeric() && isDigits(text) {
				return append(dst, text...)
			}
			value := gjson.Parse(values[row])
			fractional := value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE")
			switch {
			case value.Type == gjson.Null && !isJSONNull(values[row]): // NaN or an infinity
				return append(dst, types.TrimSpace(values[row])...)
			case value.Type == gjson.Null:
				out.SetNull(row)
			case value.Type == gjson.String && c.to != types.JSON:
				return append(dst, value.Str...)
			case value.IsBool() && c.to.IsNumeric(), value.Type == gjson.Number && c.to == types.Boolean:
				return append(dst, byte('0'+vector.Bit(value.Bool())))
			case fractional && c.to.Kind == types.KindDecimal:
				return append(dst, value.Raw...) // with more digits than a double has
			case fractional && c.to.IsInteger():
				return strconv.AppendFloat(dst, value.Num, 'f', 0, 64)
			case fractional && c.to.Layout() == types.Bytes:
				return jsonscan.AppendFloat(dst, value.Num)
			}
			return AppendJSON(dst, value.Raw)
		})
	}
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func isJSONNull(text string) bool { return types.TrimSpace(text) == "null" }

func splitJSON(parts []memberText, text string, t types.Type, scratch *vector.Vector) ([]memberText, bool) {
	keyed := t.Kind != types.KindList && !t.IsTuple()
	ok := jsonscan.Members(text, "[{"[vector.Bit(keyed)], func(key, member string) {
		parts = vector.Push(scratch, parts, memberText{})
		p := &parts[len(parts)-1] // filled in place, since copying it right after it is written stalls
		p.key = key
		p.text = member
		p.keyed = keyed
	})
	return parts, ok
}
