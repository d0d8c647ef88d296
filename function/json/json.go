// Package json defines the functions of JSON documents.
//
// No tree is built. A document is checked once and then walked where it lies,
// so a member is a substring of it. Results are spelled one way: without
// space, with the fewest escapes, and with numbers as a cast would write them.
package json

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"chevron/fault"
	"chevron/function"
	"chevron/function/cast"
	"chevron/types"
	"chevron/vector"
)

// Families lists the functions of this package.
var Families = []function.Family{
	{Title: "JSON", Definitions: slices.Concat(extractingFunctions, buildingFunctions, editingFunctions, structureFunctions)},
}

var words = strings.Fields

// value is a document or a member of one. The zero value is none at all.
type value = gjson.Result

// maxDepth bounds the nesting of a document, since walks recurse and rescan each level.
const maxDepth = 1000

// parse checks a document. One of the type JSON is known to be well formed, and may hold the NaN that a cast writes.
func parse(text string, t types.Type) (v value, err error) {
	err = parseInto(&v, text, t)
	return v, err
}

// parseInto is parse for a loop over rows, where copying values costs as much as reading them.
func parseInto(v *value, text string, t types.Type) error {
	if tooDeep(text) {
		return fault.New(fault.Exhausted, "a JSON document is nested more than %d deep", maxDepth)
	}
	if text = types.TrimSpace(text); text != "" && (text[0] == '{' || text[0] == '[') {
		v.Type, v.Raw, v.Index = gjson.JSON, text, 0
	} else {
		*v = gjson.Parse(text)
	}
	if v.Type == gjson.Null && v.Raw == "" || t != types.JSON && !gjson.Valid(text) {
		return fault.New(fault.Data, "%.100q is not JSON; json_valid() tells which text is", text)
	}
	return nil
}

func tooDeep(text string) bool {
	if len(text) <= maxDepth || strings.Count(text, "[")+strings.Count(text, "{") <= maxDepth {
		return false
	}
	for at, depth := 0, 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at += quotedLength(text[at:]) - 1
		case ']', '}':
			depth--
		case '[', '{':
			if depth++; depth > maxDepth {
				return true
			}
		}
	}
	return false
}

// quotedLength returns the bytes of the string that text starts with, quotes included.
func quotedLength(text string) int {
	for at := 1; at < len(text); at++ {
		if text[at] == '"' {
			return at + 1
		}
		at += vector.Bit(text[at] == '\\')
	}
	return len(text)
}

// numberLength returns the bytes of the number that text starts with, and whether it is an integer.
func numberLength(text string) (length int, integer bool) {
	for integer = true; length < len(text); length++ {
		if c := text[length]; c == '.' || c == '+' || c|0x20 == 'e' {
			integer = false
		} else if c != '-' && c-'0' > 9 {
			break
		}
	}
	return length, integer
}

func isInteger(number string) bool {
	length, integer := numberLength(number)
	return integer && length == len(number)
}

// appendValue writes a value in the one spelling of results.
func appendValue(dst []byte, v value) []byte {
	for text := v.Raw; text != ""; {
		length := 1
		switch c := text[0]; {
		case c == '"':
			length = quotedLength(text)
			if token := text[:length]; strings.IndexByte(token, '\\') < 0 {
				dst = append(dst, token...)
			} else {
				dst = cast.AppendJSONString(dst, gjson.Parse(token).Str)
			}
		case c == '-' || '0' <= c && c <= '9':
			length, _ = numberLength(text)
			dst = appendNumber(dst, text[:length])
		case c > ' ':
			dst = append(dst, c)
		}
		text = text[length:]
	}
	return dst
}

func appendNumber(dst []byte, number string) []byte {
	if number == "-0" {
		return append(dst, '0')
	}
	if !isInteger(number) {
		if x, err := strconv.ParseFloat(number, 64); err == nil {
			return cast.AppendJSONFloat(dst, x)
		}
	}
	return append(dst, number...)
}

// lookUp returns the first member of an object that has a key.
func lookUp(object value, key string) (found value) {
	if object.IsObject() {
		object.ForEach(func(name, member value) bool {
			if name.Str == key {
				found = member
			}
			return !found.Exists()
		})
	}
	return found
}

// members calls visit for each member of an array or an object, and for nothing else.
func members(v value, visit func(key, member value)) {
	if v.Type == gjson.JSON {
		v.ForEach(func(key, member value) bool {
			visit(key, member)
			return true
		})
	}
}

func arrayLength(v value) (length int) {
	if v.IsArray() {
		members(v, func(_, _ value) { length++ })
	}
	return length
}

// next starts a member of the array or object that dst ends in. key is the member's key, if it has one.
func next(dst []byte, key value) []byte {
	if last := dst[len(dst)-1]; last != '[' && last != '{' {
		dst = append(dst, ',')
	}
	if key.Type == gjson.String {
		return append(cast.AppendJSONString(dst, key.Str), ':')
	}
	return dst
}

func keyOf(name string) value { return value{Type: gjson.String, Str: name} }

// closer returns the bracket that ends an array or an object.
func closer(v value) byte { return v.Raw[0] + ']' - '[' }

// ofDocument returns an overload for a first argument of each type that holds documents.
func ofDocument(result types.Type, traits function.Trait, newKernel func(*function.Site) function.Kernel, rest ...types.Type) (overloads []function.Overload) {
	for _, t := range []types.Type{types.Varchar, types.JSON} {
		overloads = append(overloads, function.Stateful(result, traits|function.CanFail|function.Costly, newKernel, append([]types.Type{t}, rest...)...))
	}
	return overloads
}

// rewriting returns the kernels of a function that writes text for a document.
func rewriting(write func(dst []byte, document value) ([]byte, error)) func(*function.Site) function.Kernel {
	return func(*function.Site) function.Kernel {
		var buffer []byte
		return func(args []*vector.Vector, out *vector.Vector) error {
			results := vector.Values[string](out)
			for i, text := range vector.Values[string](args[0]) {
				document, err := parse(text, args[0].Type())
				if err == nil {
					buffer, err = write(buffer[:0], document)
				}
				if err == nil {
					results[i], err = out.KeepClaimed(buffer)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}
	}
}

func infallible(write func([]byte, value) []byte) func([]byte, value) ([]byte, error) {
	return func(dst []byte, v value) ([]byte, error) { return write(dst, v), nil }
}
