package json

import (
	"fmt"

	"github.com/tidwall/gjson"

	"chevron/fault"
	"chevron/function"
	"chevron/function/cast"
	"chevron/internal/jsonscan"
	"chevron/types"
	"chevron/vector"
)

var buildingFunctions = []function.Definition{
	{
		Name:      "json",
		Usage:     "json(text)",
		Summary:   "The document, checked and without space.",
		Overloads: ofDocument(types.JSON, 0, rewriting(infallible(appendCanonical))),
	},
	{
		Name:    "to_json",
		Aliases: words("json_quote array_to_json row_to_json"),
		Usage:   "to_json(value)",
		Summary: "Any value as JSON, where text becomes a string.",
		Bind: func(call *function.Call) (*function.Scalar, error) {
			if len(call.Args) != 1 {
				return nil, nil
			}
			return composing(call, 0, "")
		},
	},
	{
		Name:    "json_array",
		Usage:   "json_array(value, ...)",
		Summary: "An array of the values.",
		Bind: func(call *function.Call) (*function.Scalar, error) {
			return composing(call, function.SeesNulls, "[]")
		},
	},
	{
		Name:    "json_object",
		Usage:   "json_object(key, value, ...)",
		Summary: "An object of the keys and values.",
		Bind:    bindObject,
	},
	{
		Name:      "json_pretty",
		Usage:     "json_pretty(json)",
		Summary:   "The document as indented text.",
		Overloads: ofDocument(types.Varchar, 0, rewriting(infallible(appendPretty))),
	},
}

func bindObject(call *function.Call) (*function.Scalar, error) {
	for i := 0; i < len(call.Args); i += 2 {
		if i+1 == len(call.Args) || call.Args[i].Type != types.Varchar {
			return nil, fault.New(fault.Invalid,
				"json_object takes pairs of a VARCHAR key and a value, and argument %d does not start one", i+1)
		}
	}
	return composing(call, function.SeesNulls|function.CanFail, "{}")
}

// composing binds a function that writes its arguments between brackets, which are "[]", "{}" or none.
// An argument that is not text arrives already cast to JSON.
func composing(call *function.Call, traits function.Trait, brackets string) (*function.Scalar, error) {
	params := make([]types.Type, len(call.Args))
	canonical := make([]bool, len(call.Args))
	for i, arg := range call.Args {
		params[i] = types.JSON
		canonical[i] = arg.Type != types.JSON
		if arg.Type == types.Varchar {
			params[i] = types.Varchar
		}
	}
	keyed := brackets == "{}"
	separators := ",," // what comes before an argument at an even and at an odd position
	if keyed {
		separators = ",:"
	}
	newKernel := func(*function.Site) function.Kernel {
		columns := make([]column, len(params))
		return func(args []*vector.Vector, out *vector.Vector) (err error) {
			for i, arg := range args {
				columns[i] = column{vector.Values[string](arg), arg.Nulls(), params[i] == types.Varchar, canonical[i]}
			}
			results := vector.Values[string](out)
			for row := 0; row < len(results) && err == nil; row++ {
				buffer := out.DraftOf(composedLength(columns, row))
				if brackets != "" {
					buffer = append(buffer, brackets[0])
				}
				for i := range columns {
					if keyed && i%2 == 0 && columns[i].isNull(row) {
						return fault.New(fault.Data, "a key of json_object cannot be NULL")
					}
					if i > 0 {
						buffer = append(buffer, separators[i%2])
					}
					buffer = columns[i].append(buffer, row)
				}
				if brackets != "" {
					buffer = append(buffer, brackets[1])
				}
				results[row], err = out.KeepDraft(buffer)
			}
			return err
		}
	}
	if brackets == "" && canonical[0] && params[0] == types.JSON {
		newKernel = function.Stateless(keepArgument)
	}
	return &function.Scalar{
		Variant: fmt.Sprint(canonical),
		Params:  params,
		Result:  types.JSON,
		Traits:  traits,
		New:     newKernel,
	}, nil
}

// keepArgument is the kernel of to_json where the cast of its argument has done all the work.
func keepArgument(args []*vector.Vector, out *vector.Vector) error {
	out.Alias(args[0])
	return nil
}

// column is an argument that holds JSON, or text to be quoted.
type column struct {
	texts  []string
	nulls  []bool
	quoted bool
	// canonical says that a cast wrote the JSON, so that it needs no respelling.
	canonical bool
}

// composedLength returns about how long the arguments of a row are together, with their quotes and separators.
func composedLength(columns []column, row int) int {
	const long = 16 << 10 // a shorter text that outgrows its draft leaves little garbage
	length := len("{}")
	for i := range columns {
		text := columns[i].texts[row]
		if columns[i].quoted && len(text) > long {
			length += jsonscan.StringLength(text) + len(",")
		} else {
			length += len(text) + len("null,")
		}
	}
	return length
}

func (c *column) isNull(row int) bool { return c.nulls != nil && c.nulls[row] }

func (c *column) append(dst []byte, row int) []byte {
	switch {
	case c.isNull(row):
		return append(dst, "null"...)
	case c.quoted:
		return jsonscan.AppendString(dst, c.texts[row])
	case c.canonical:
		return append(dst, c.texts[row]...)
	}
	return cast.AppendJSON(dst, c.texts[row])
}

func appendCanonical(_ work, dst []byte, v value) []byte { return appendValue(dst, v) }

func appendPretty(w work, dst []byte, v value) []byte { return appendIndented(w, dst, v, "\n") }

// appendIndented writes a value whose lines start with margin.
func appendIndented(w work, dst []byte, v value, margin string) []byte {
	if v.Type != gjson.JSON {
		return appendValue(dst, v)
	}
	inner, empty := margin+"    ", true
	dst = append(dst, v.Raw[0])
	w.members(v, func(key, member value) {
		dst = startMember(dst, value{})
		dst = w.out.AppendDraft(dst, inner)
		empty = false
		if key.Type == gjson.String {
			dst = append(jsonscan.AppendString(dst, key.Str), ": "...)
		}
		dst = appendIndented(w, dst, member, inner)
	})
	if !empty {
		dst = w.out.AppendDraft(dst, margin)
	}
	return append(dst, closingBracket(v))
}
