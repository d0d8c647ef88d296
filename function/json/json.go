// Package json defines the functions of JSON documents.
//
// No tree is built. Package jsonscan checks a document once, and the functions then read its text in place, so a
// member is a substring of the document. Results have one canonical spelling: without space, with the fewest
// escapes, and with numbers as a cast would write them.
package json

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"chevron/fault"
	"chevron/function"
	"chevron/function/cast"
	"chevron/internal/jsonscan"
	"chevron/types"
	"chevron/vector"
)

// Families lists the functions of this package.
var Families = []function.Family{{
	Title: "JSON",
	Definitions: slices.Concat(
		extractingFunctions, buildingFunctions, editingFunctions, structureFunctions, nodeFunctions,
	),
}}

var words = strings.Fields

// value is a document or a member of one. The zero value is none at all.
type value = gjson.Result

// parse checks a document.
func parse(text string) (v value, err error) {
	raw, err := jsonscan.Find(text, nil, false)
	setValue(&v, raw)
	if v.Type == gjson.Number {
		v.Num, _ = strconv.ParseFloat(raw, 64) // one that is out of range is infinite
	}
	return v, refusal(text, err)
}

// refusal restates an error of package jsonscan for users.
func refusal(text string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jsonscan.ErrTooDeep):
		return fault.New(fault.Exhausted, "a JSON document is nested more than %d deep", jsonscan.MaxDepth)
	}
	return fault.New(fault.Data, "%.100q is not JSON; json_valid() tells which text is", text)
}

func valueOf(raw string) (v value) {
	setValue(&v, raw)
	return v
}

// setValue makes v the value that has some text, or none for "". It leaves out Num, which is slow to find.
func setValue(v *value, raw string) {
	v.Raw = raw
	v.Str = ""
	switch {
	case raw == "" || raw == "null":
		v.Type = gjson.Null
	case raw[0] == '"':
		v.Type = gjson.String
		v.Str = jsonscan.Unquote(raw)
	case raw[0] == '{' || raw[0] == '[':
		v.Type = gjson.JSON
	case raw[0] == 't':
		v.Type = gjson.True
	case raw[0] == 'f':
		v.Type = gjson.False
	default:
		v.Type = gjson.Number
	}
}

func isInteger(number string) bool {
	for i := range len(number) {
		if number[i]-'0' > 9 && number[i] != '-' {
			return false
		}
	}
	return true
}

// appendValue writes a value in the canonical spelling.
func appendValue(dst []byte, v value) []byte { return cast.AppendJSON(dst, v.Raw) }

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

// arrayLength ends with the query of the kernel whose result is out, unless that is nil.
func arrayLength(out *vector.Vector, v value) (length int) {
	if v.IsArray() {
		members(v, func(_, _ value) {
			out.Poll(length)
			length++
		})
	}
	return length
}

// startMember starts a member of the array or object that dst ends in. key is the member's key, if it has one.
func startMember(dst []byte, key value) []byte {
	if last := dst[len(dst)-1]; last != '[' && last != '{' {
		dst = append(dst, ',')
	}
	if key.Type == gjson.String {
		return append(jsonscan.AppendString(dst, key.Str), ':')
	}
	return dst
}

func keyOf(name string) value { return value{Type: gjson.String, Str: name} }

// closingBracket returns the bracket that ends an array or an object. In ASCII, '}' is as far from '{' as ']'
// is from '['.
func closingBracket(v value) byte { return v.Raw[0] + ']' - '[' }

// ofDocument returns an overload for a first argument of each type that holds documents.
func ofDocument(
	result types.Type,
	traits function.Trait,
	newKernel func(*function.Site) function.Kernel,
	rest ...types.Type,
) (overloads []function.Overload) {
	traits |= function.CanFail | function.Costly
	for _, t := range []types.Type{types.Varchar, types.JSON} {
		params := append([]types.Type{t}, rest...)
		overloads = append(overloads, function.Stateful(result, traits, newKernel, params...))
	}
	return overloads
}

// rewriting returns the kernels of a function that writes text for a document.
func rewriting(write func(w work, dst []byte, document value) ([]byte, error)) func(*function.Site) function.Kernel {
	return func(site *function.Site) function.Kernel {
		return func(args []*vector.Vector, out *vector.Vector) error {
			var written []byte
			results := vector.Values[string](out)
			for i, text := range vector.Values[string](args[0]) {
				document, err := parse(text)
				if err == nil {
					written, err = write(work{site, out}, out.DraftOf(len(text)), document)
				}
				if err == nil {
					results[i], err = out.KeepDraft(written)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}
	}
}

func infallible(write func(work, []byte, value) []byte) func(work, []byte, value) ([]byte, error) {
	return func(w work, dst []byte, v value) ([]byte, error) { return write(w, dst, v), nil }
}
