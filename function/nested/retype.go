package nested

import (
	"slices"

	"chevron/fault"
	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

var retypingFunctions = []function.Definition{
	{
		Name:    "replace_type",
		Usage:   "replace_type(value, NULL::old, NULL::new)",
		Summary: "The value with every part of one type cast to another.",
		Bind:    bindReplaceType,
	},
	{
		Name:  "remap_struct",
		Usage: "remap_struct(value, NULL::target, mapping, defaults)",
		Summary: "The value as the target type. For each of its fields, " +
			"mapping has the old name or a row of that and a mapping, or defaults a value.",
		Bind: bindRemap,
	},
}

// parts returns the fields of a struct, the `list` of a list, or the `key` and `value` of a map.
func parts(t types.Type) []types.Field {
	switch t.Kind {
	case types.KindList:
		return []types.Field{{Name: "list", Type: t.Element()}}
	case types.KindMap:
		t = t.Element()
	}
	return slices.Clone(t.Fields())
}

// withParts is the inverse of [parts].
func withParts(t types.Type, parts []types.Field) types.Type {
	if t.Kind == types.KindMap {
		return types.Map(parts[keyField].Type, parts[valueField].Type)
	}
	return t.WithFields(parts)
}

// part returns the vector of one of the [parts].
func part(v *vector.Vector, i int) *vector.Vector {
	if v.Type().Kind == types.KindMap {
		v = v.Child(0)
	}
	return v.Child(i)
}

func replaced(t, old, replacement types.Type) types.Type {
	if t == old {
		return replacement
	}
	if !t.IsNested() {
		return t
	}
	all := parts(t)
	for i := range all {
		all[i].Type = replaced(all[i].Type, old, replacement)
	}
	return withParts(t, all)
}

// bindReplaceType leaves the work to the cast of the first argument.
func bindReplaceType(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) != 3 {
		return nil, nil
	}
	old, replacement := call.Args[1].Type, call.Args[2].Type
	result := replaced(call.Args[0].Type, old, replacement)
	keepFirst := function.Stateless(func(args []*vector.Vector, out *vector.Vector) error {
		out.Alias(args[0])
		return nil
	})
	return bound(result, function.SeesNulls|function.MakesNulls, keepFirst, result, old, replacement)
}

// remapping says where a part of the target comes from.
type remapping struct {
	source   int // a part of the source, or -1 for the fallback
	fallback types.Value
	parts    []remapping // nil if the source's part is taken whole
}

func bindRemap(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) != 4 || call.Args[2].Value == nil || call.Args[3].Value == nil {
		return nil, nil
	}
	target := call.Args[1].Type
	if call.Args[0].Type == types.Null {
		return alwaysNull(call, target)
	}
	plan, source, err := planRemap(call.Args[0].Type, target, *call.Args[2].Value, *call.Args[3].Value)
	if err != nil {
		return nil, err
	}
	newKernel := function.Stateless(func(args []*vector.Vector, out *vector.Vector) error {
		remap(out, args[0], plan)
		return nil
	})
	params := []types.Type{source, target, call.Args[2].Type, call.Args[3].Type}
	return bound(target, function.SeesNulls|function.MakesNulls, newKernel, params...)
}

// memberNamed returns a field of a constant struct, or NULL.
func memberNamed(v types.Value, name string) (member types.Value, found bool) {
	if at := v.Type.FieldIndex(name); at >= 0 && !v.IsNull() && v.Type.Kind == types.KindStruct {
		return v.Members()[at], true
	}
	return member, false
}

// planRemap returns the remapping of each part of the target, and the type to cast the source to, so that no
// part needs a cast.
func planRemap(source, target types.Type, mapping, defaults types.Value) (plan []remapping, _ types.Type, err error) {
	if source.Kind != target.Kind || source.Size() != target.Size() || !source.IsNested() || source == types.Variant {
		return nil, source, fault.New(fault.Invalid, "cannot remap %s to %s", source, target)
	}
	sources := parts(source)
	taken := map[int]bool{}
	for _, field := range parts(target) {
		var inner types.Value
		name, mapped := memberNamed(mapping, field.Name)
		if pair := name.Members(); len(pair) == 2 {
			name = pair[0]
			inner = pair[1]
		}
		fallback, defaulted := memberNamed(defaults, field.Name)
		r := remapping{source: types.Struct(sources...).FieldIndex(name.String()), fallback: fallback}
		switch {
		case !mapped && defaulted && fallback.Type == field.Type:
			r.source = -1
		case !mapped || r.source < 0 || taken[r.source]:
			return nil, source, fault.New(fault.Invalid,
				"%q needs a field of %s to itself, or a default of type %s", field.Name, source, field.Type)
		case inner.IsNull():
			sources[r.source].Type = field.Type
		default:
			r.parts, sources[r.source].Type, err = planRemap(sources[r.source].Type, field.Type, inner, fallback)
			if err != nil {
				return nil, source, err
			}
		}
		plan = append(plan, r)
		taken[r.source] = true
	}
	return plan, withParts(source, sources), nil
}

func remap(out, in *vector.Vector, plan []remapping) {
	rows := in.Len()
	out.Reset(rows)
	out.AddNulls(in.Nulls())
	if out.Type().Layout() == types.Repeated {
		copy(vector.Values[vector.Range](out), vector.Values[vector.Range](in))
		rows = in.Child(0).Len()
		out.Child(0).Reset(rows)
	}
	for i, r := range plan {
		switch {
		case r.source < 0:
			part(out, i).SetConstant(r.fallback, rows)
		case r.parts == nil:
			part(out, i).Alias(part(in, r.source))
		default:
			remap(part(out, i), part(in, r.source), r.parts)
		}
	}
}
