package json

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"chevron/fault"
	"chevron/function"
	"chevron/function/cast"
	"chevron/internal/jsonscan"
	"chevron/types"
	"chevron/vector"
)

var structureFunctions = []function.Definition{
	{
		Name:    "json_structure",
		Usage:   "json_structure(json)",
		Summary: "The shape of a document, with the name of a type in place of each value.",
		Overloads: ofDocument(types.JSON, 0, rewriting(infallible(func(w work, dst []byte, v value) []byte {
			var s shape
			s.add(w, v)
			return s.append(dst)
		}))),
	},
	{
		Name:    "json_transform",
		Aliases: words("from_json"),
		Usage:   "json_transform(json, structure)",
		Summary: "The document as the type that a structure such as `{\"a\": [\"INTEGER\"]}` describes, " +
			"with NULL for what does not fit.",
		Bind: transformation{}.bind,
	},
	{
		Name:    "json_transform_strict",
		Aliases: words("from_json_strict"),
		Usage:   "json_transform_strict(json, structure)",
		Summary: "`json_transform` that fails for what does not fit.",
		Bind:    transformation{strict: true}.bind,
	},
	{
		Name:      "json_contains",
		Usage:     "json_contains(json, part)",
		Summary:   "Whether any value in the document has all that part has.",
		Overloads: ofDocument(types.Boolean, 0, containment, types.Varchar),
	},
}

// shape is the structure that some values have in common. For example, the shape of [{"a": 1}, {"a": 2.5}] is an
// ARRAY whose element is an OBJECT with the field "a" of the shape DOUBLE.
type shape struct {
	name    string // as [typeOf] gives it, "JSON" for a mixture, or "" for nothing but null
	element *shape
	keys    []string
	fields  map[string]*shape
}

func (s *shape) add(w work, v value) {
	numbers := []string{"UBIGINT", "BIGINT", "HUGEINT", "DOUBLE"}
	switch name := typeOf(v); {
	case name == "NULL", name == s.name:
	case s.name == "":
		s.name = name
		s.element = new(shape)
		s.fields = map[string]*shape{}
	case !slices.Contains(numbers, name) || !slices.Contains(numbers, s.name):
		s.name = "JSON"
	case name == "DOUBLE" || s.name == "DOUBLE":
		s.name = "DOUBLE"
	default:
		s.name = "HUGEINT"
	}
	w.members(v, func(key, member value) {
		switch s.name {
		case "ARRAY":
			s.element.add(w, member)
		case "OBJECT":
			if s.fields[key.Str] == nil {
				w.claim(1)
				s.keys = append(s.keys, key.Str)
				s.fields[key.Str] = new(shape)
			}
			s.fields[key.Str].add(w, member)
		}
	})
}

func (s *shape) append(dst []byte) []byte {
	switch {
	case s.name == "":
		return append(dst, `"NULL"`...)
	case s.name == "ARRAY":
		return append(s.element.append(append(dst, '[')), ']')
	case s.name != "OBJECT":
		return jsonscan.AppendString(dst, s.name)
	case len(s.keys) == 0:
		return append(dst, `"JSON"`...)
	}
	dst = append(dst, '{')
	for _, key := range s.keys {
		dst = s.fields[key].append(startMember(dst, keyOf(key)))
	}
	return append(dst, '}')
}

// transformation is a cast from JSON. The strict cast refuses other keys than those of its type, so they are
// dropped first.
type transformation struct{ strict bool }

func (t transformation) bind(call *function.Call) (*function.Scalar, error) {
	scalar, err := call.Choose(ofDocument(types.Null, function.MakesNulls, nil, types.Varchar))
	if err != nil {
		return nil, err
	}
	source, constant := call.Args[1].Text()
	if !constant {
		return nil, fault.New(fault.Invalid, "the structure given to %s must be a constant string", call.Name)
	}
	structure, err := parse(source)
	if err == nil {
		scalar.Result, err = describedType(structure)
	}
	if err != nil {
		return nil, err
	}
	conversion, err := cast.ReadJSON(call.Env, scalar.Result, !t.strict)
	if !t.strict && scalar.Result.IsNested() {
		scalar.New = func(site *function.Site) function.Kernel { return checkingAfter(conversion.New(site)) }
		return scalar, err
	}
	project := rewriting(func(_ work, dst []byte, v value) ([]byte, error) {
		if !t.strict {
			return append(dst, v.Raw...), nil
		}
		return appendKeysOf(dst, v, scalar.Result)
	})
	scalar.New = func(site *function.Site) function.Kernel {
		cut := project(site)
		convert := conversion.New(site)
		documents := []*vector.Vector{vector.New(types.JSON)}
		documents[0].ChargeTo(site.Account)
		return func(args []*vector.Vector, out *vector.Vector) error {
			documents[0].Reset(out.Len())
			if err := cut(args, documents[0]); err != nil {
				return err
			}
			return convert(documents, out)
		}
	}
	return scalar, err
}

// checkingAfter makes a TRY_CAST to a nested type fail for text that is not JSON. The cast gives only NULLs for such
// text, so only the rows in which everything is NULL need to be checked again.
func checkingAfter(convert function.Kernel) function.Kernel {
	documents := []*vector.Vector{vector.New(types.JSON)}
	var fields []*vector.Vector
	return func(args []*vector.Vector, out *vector.Vector) error {
		documents[0].Alias(args[0])
		if err := convert(documents, out); err != nil {
			return err
		}
		fields = append(fields[:0], out)
		if out.Type().Kind == types.KindStruct {
			fields = out.AppendChildren(fields[:0])
		}
		for row, text := range vector.Values[string](args[0]) {
			if slices.ContainsFunc(fields, func(field *vector.Vector) bool { return !field.IsNull(row) }) {
				continue
			}
			if _, err := parse(text); err != nil {
				return err
			}
		}
		return nil
	}
}

func describedType(structure value) (types.Type, error) {
	var fields []types.Field
	var entries []entry
	members(structure, func(key, member value) { entries = append(entries, entry{key, member}) })
	for _, e := range entries {
		t, err := describedType(e.member)
		if err != nil {
			return t, err
		}
		fields = append(fields, types.Field{Name: e.key.Str, Type: t})
	}
	switch t := types.Struct(fields...); {
	case structure.Type == gjson.String:
		if t, ok := namedType(strings.ToLower(structure.Str)); ok {
			return t, nil
		}
	case structure.IsArray() && len(fields) == 1:
		return types.List(fields[0].Type), nil
	case structure.IsObject() && hasDistinctNames(t):
		return t, nil
	}
	return types.Type{}, fault.New(fault.Invalid,
		"%.100s describes no type; give the name of one, an array of one structure, or an object with distinct keys",
		structure.Raw)
}

func hasDistinctNames(t types.Type) bool {
	for i, field := range t.Fields() {
		if field.Name == "" || t.FieldIndex(field.Name) != i {
			return false
		}
	}
	return len(t.Fields()) > 0
}

func namedType(name string) (types.Type, bool) {
	var precision, scale int
	if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &precision, &scale); err == nil && strings.HasSuffix(name, ")") {
		valid := 0 < precision && precision <= types.MaxPrecision && 0 <= scale && scale <= precision
		return types.Decimal(precision, scale), valid
	}
	t, ok := types.ByName[name]
	return t, ok
}

// appendKeysOf writes a value with only the keys that a type has. It fails if the value lacks one of those.
func appendKeysOf(dst []byte, v value, to types.Type) (_ []byte, err error) {
	switch {
	case to.Kind == types.KindList && v.IsArray():
		dst = append(dst, '[')
		v.ForEach(func(_, member value) bool {
			dst, err = appendKeysOf(startMember(dst, value{}), member, to.Element())
			return err == nil
		})
		return append(dst, ']'), err
	case to.Kind == types.KindStruct && v.Type != gjson.Null:
		dst = append(dst, '{')
		for _, field := range to.Fields() {
			member := lookUp(v, field.Name)
			if !member.Exists() {
				return nil, fault.New(fault.Data, "the object %.100s has no key %q", v.Raw, field.Name)
			}
			dst, err = appendKeysOf(startMember(dst, keyOf(field.Name)), member, field.Type)
			if err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	case to == types.Null:
		return append(dst, "null"...), nil
	}
	return appendValue(dst, v), nil
}

func containment(site *function.Site) function.Kernel {
	return func(args []*vector.Vector, out *vector.Vector) error {
		return function.Each2(func(_ function.Row, text, partText string) (bool, error) {
			document, err := parse(text)
			if err != nil {
				return false, err
			}
			part, err := parse(partText)
			if err != nil {
				return false, err
			}
			return contains(site.Context, document, part), site.Context.Err()
		})(args, out)
	}
}

// anyMember reports whether a member of an array or object passes a test.
func anyMember(v value, test func(key, member value) bool) (found bool) {
	if v.Type == gjson.JSON {
		v.ForEach(func(key, member value) bool {
			found = test(key, member)
			return !found
		})
	}
	return found
}

// contains reports whether v or a value within it covers part. It gives up when ctx ends.
func contains(ctx context.Context, v, part value) bool {
	return ctx.Err() != nil || covers(ctx, v, part) ||
		anyMember(v, func(_, member value) bool { return contains(ctx, member, part) })
}

// covers reports whether v has each key of part, or some element for each of its elements. It gives up when ctx ends.
func covers(ctx context.Context, v, part value) bool {
	switch {
	case !v.Exists() || v.Type != part.Type || v.Str != part.Str || v.Num != part.Num:
		return false
	case ctx.Err() != nil || typeOf(v) != typeOf(part): // the type of a number takes a pass over its digits
		return false
	case v.Type != gjson.JSON:
		// Large integers can round to one Num, so their digits are compared too.
		return typeOf(v) == "DOUBLE" || v.Type != gjson.Number || v.Raw == part.Raw
	}
	return !anyMember(part, func(key, wanted value) bool {
		switch {
		case ctx.Err() != nil:
			return true
		case v.IsObject():
			return !covers(ctx, lookUp(v, key.Str), wanted)
		}
		return !anyMember(v, func(_, member value) bool { return covers(ctx, member, wanted) })
	})
}
