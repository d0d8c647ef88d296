// Package variant defines the functions of VARIANT values. Package cast converts them to and from other types.
package variant

import (
	"fmt"
	"strings"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/civil"
	"chevron/internal/variant"
	"chevron/types"
	"chevron/vector"
)

// Families lists the functions of this package.
var Families = []function.Family{{Title: "Variants", Definitions: []function.Definition{
	{
		Name:  "variant_extract",
		Usage: "variant_extract(variant, step, ...)",
		Summary: "The member that the steps lead to, or NULL. A step is an object's key or a position in an array. " +
			"Also written `variant.key` and `variant[step]`.",
		Bind: bindExtract,
	},
	{
		Name:      "variant_extract_string",
		Usage:     "variant_extract_string(variant, key)",
		Summary:   "An object's member as text: a string as it is, and an array or an object as JSON.",
		Overloads: describing(types.Varchar, writeText)[1:],
	},
	{
		Name:      "variant_exists",
		Usage:     "variant_exists(variant, key)",
		Summary:   "Whether an object has a key, even if its value is null.",
		Overloads: []function.Overload{function.Signature(types.Boolean, 0, exists, types.Variant, types.Varchar)},
	},
	{
		Name:      "variant_keys",
		Usage:     "variant_keys(variant [, key])",
		Summary:   "The list of the keys of an object, or of one of its members, in order.",
		Overloads: describing(types.List(types.Varchar), writeKeys),
	},
	{
		Name:      "variant_array_length",
		Usage:     "variant_array_length(variant [, key])",
		Summary:   "The number of an array's elements, and 0 for any other value.",
		Overloads: describing(types.UBigInt, writeLength),
	},
	{
		Name:      "variant_type",
		Usage:     "variant_type(variant [, key])",
		Summary:   "The type of what a variant holds, such as INT64, VARCHAR or OBJECT.",
		Overloads: describing(types.Varchar, writeType),
	},
	{
		Name:  "variant_typeof",
		Usage: "variant_typeof(variant)",
		Summary: "`variant_type` with an object's keys, an array's length or a decimal's digits. " +
			"NULL gives VARIANT_NULL.",
		Overloads: []function.Overload{
			function.Signature(types.Varchar, function.SeesNulls, describeTypes, types.Variant),
		},
	},
}}}

func bindExtract(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) < 2 || call.Args[0].Type != types.Variant && call.Args[0].Type != types.Null {
		return nil, nil
	}
	params := []types.Type{types.Variant}
	for _, step := range call.Args[1:] {
		t, found := function.Cheapest([]function.Arg{step}, types.Varchar, types.BigInt)
		if !found {
			return nil, nil
		}
		if step.Value != nil && !step.IsNull() && step.Type.IsInteger() && step.Value.Int128().Sign() <= 0 {
			return nil, fault.New(fault.Invalid,
				"positions in a VARIANT count from 1, so it has none at %s", step.Value)
		}
		params = append(params, t)
	}
	newKernel := func(*function.Site) function.Kernel { return new(extractor).extract }
	return &function.Scalar{Params: params, Result: types.Variant, Traits: function.MakesNulls, New: newKernel}, nil
}

type extractor struct {
	builder variant.Builder
	members []variant.Variant
}

func (e *extractor) extract(args []*vector.Vector, out *vector.Vector) (err error) {
	members, wholes := vector.Sized(&e.members, out.Len()), vector.VariantsOf(args[0])
	defer clear(members) // they point into the argument
	for row := range members {
		members[row] = wholes.At(row)
	}
	for _, step := range args[1:] {
		if step.Type() == types.Varchar {
			for row, key := range vector.Values[string](step) {
				members[row], _ = members[row].Field(key)
			}
			continue
		}
		for row, position := range vector.Values[int64](step) {
			members[row] = elementAt(members[row], position)
		}
	}
	results := vector.VariantsOf(out)
	for row := 0; row < len(members) && err == nil; row++ {
		err = results.SetMember(row, members[row], &e.builder)
	}
	return err
}

func elementAt(v variant.Variant, position int64) variant.Variant {
	if elements := v.Members(); v.Kind() == variant.Array && 1 <= position && position <= int64(elements.Count) {
		return elements.At(int(position - 1))
	}
	return variant.Variant{}
}

func exists(args []*vector.Vector, out *vector.Vector) error {
	variants, results := vector.VariantsOf(args[0]), vector.Values[bool](out)
	for row, key := range vector.Values[string](args[1]) {
		_, results[row] = variants.At(row).Field(key)
	}
	return nil
}

// writer sets a row of out to something about a variant.
type writer func(out *vector.Vector, row int, v variant.Variant, zone *civil.Zone) error

// describing returns the overloads for a variant, and for the member of one that has a key. No such member gives NULL.
func describing(result types.Type, write writer) []function.Overload {
	prepare := func(call *function.Call) (func(*function.Site) function.Kernel, error) {
		return func(*function.Site) function.Kernel {
			zone := civil.NewZone(call.Env.Zone)
			return func(args []*vector.Vector, out *vector.Vector) (err error) {
				variants := vector.VariantsOf(args[0])
				for row := 0; row < out.Len() && err == nil; row++ {
					v, found := variants.At(row), true
					if len(args) > 1 {
						v, found = v.Field(vector.Values[string](args[1])[row])
					}
					if found {
						err = write(out, row, v, zone)
					} else {
						out.SetNull(row)
					}
				}
				return err
			}
		}, nil
	}
	params := []types.Type{types.Variant, types.Varchar}
	return []function.Overload{
		{Params: params[:1], Result: result, Prepare: prepare},
		{Params: params, Result: result, Traits: function.MakesNulls, Prepare: prepare},
	}
}

func writeText(out *vector.Vector, row int, v variant.Variant, zone *civil.Zone) (err error) {
	texts := vector.Values[string](out)
	switch {
	case v.Kind() == variant.Null:
		out.SetNull(row)
	case v.Kind() == variant.String:
		texts[row] = v.Bytes()
	case v.IsContainer():
		texts[row], err = out.KeepDraft(types.AppendVariantJSON(out.Draft(), v, zone))
	default:
		texts[row], err = out.KeepDraft(types.AppendVariant(out.Draft(), v, zone))
	}
	return err
}

func countOf(v variant.Variant, kind variant.Kind) int {
	if v.Kind() != kind {
		return 0
	}
	return v.Members().Count
}

func writeKeys(out *vector.Vector, row int, v variant.Variant, _ *civil.Zone) error {
	members, count, elements := v.Members(), countOf(v, variant.Object), out.Child(0)
	first := elements.Len()
	elements.Resize(first + count)
	keys := vector.Values[string](elements)[first:]
	for i := range keys {
		keys[i] = members.Key(i)
	}
	vector.Values[vector.Range](out)[row] = vector.Range{Offset: uint32(first), Length: uint32(count)}
	return nil
}

func writeLength(out *vector.Vector, row int, v variant.Variant, _ *civil.Zone) error {
	vector.Values[types.Int128](out)[row] = types.Int128Of(int64(countOf(v, variant.Array)))
	return nil
}

// typeNames are DuckDB's.
var typeNames = [...]string{
	variant.Null: "VARIANT_NULL", variant.True: "BOOL_TRUE", variant.False: "BOOL_FALSE",
	variant.Int8: "INT8", variant.Int16: "INT16", variant.Int32: "INT32", variant.Int64: "INT64",
	variant.Float: "FLOAT", variant.Double: "DOUBLE",
	variant.Decimal4: "DECIMAL", variant.Decimal8: "DECIMAL", variant.Decimal16: "DECIMAL",
	variant.String: "VARCHAR", variant.Binary: "BLOB", variant.UUID: "UUID",
	variant.Date: "DATE", variant.Time: "TIME_MICROS",
	variant.Timestamp: "TIMESTAMP_MICROS", variant.TimestampNanos: "TIMESTAMP_NANOS",
	variant.TimestampTZ: "TIMESTAMP_MICROS_TZ", variant.TimestampTZNanos: "TIMESTAMP_NANOS_TZ",
	variant.Object: "OBJECT", variant.Array: "ARRAY",
}

func writeType(out *vector.Vector, row int, v variant.Variant, _ *civil.Zone) error {
	vector.Values[string](out)[row] = typeNames[v.Kind()]
	return nil
}

func describeTypes(args []*vector.Vector, out *vector.Vector) error {
	variants, results := vector.VariantsOf(args[0]), vector.Values[string](out)
	for row := range results {
		var v variant.Variant
		if !args[0].IsNull(row) {
			v = variants.At(row)
		}
		results[row] = describeType(v)
	}
	return nil
}

func describeType(v variant.Variant) string {
	name, members := typeNames[v.Kind()], v.Members()
	switch t := types.TypeOfVariant(v); {
	case v.Kind() == variant.Array:
		return fmt.Sprintf("%s(%d)", name, members.Count)
	case v.Kind() == variant.Object:
		keys := make([]string, members.Count)
		for i := range keys {
			keys[i] = members.Key(i)
		}
		return name + "(" + strings.Join(keys, ", ") + ")"
	case t.Kind == types.KindDecimal:
		// The encoding has no precision, so this is the digits that the value is written with.
		digits := max(len(types.VariantInteger(v).Abs().String()), min(int(t.Scale)+1, types.MaxPrecision))
		return fmt.Sprintf("%s(%d, %d)", name, digits, t.Scale)
	}
	return name
}
