package text

import (
	"chevron/fault"
	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

var enumFunctions = []function.Definition{
	{
		Name: "enum_code", Usage: "enum_code(enum)", Summary: "The position of a value among the labels, from 0.",
		Bind: ofEnum(func(t types.Type) *function.Scalar {
			return &function.Scalar{
				Params: []types.Type{t}, Result: t.CodeType(), Traits: function.Increasing | function.Injective,
				New: function.Stateless(function.Map(func(code int64) int64 { return code })),
			}
		}),
	},
	{
		Name: "enum_first", Usage: "enum_first(enum)", Summary: "The first label of the type, also of a NULL.",
		Bind: ofEnum(func(t types.Type) *function.Scalar { return known(t, types.VarcharOf(t.Labels()[0])) }),
	},
	{
		Name: "enum_last", Usage: "enum_last(enum)", Summary: "The last label of the type, also of a NULL.",
		Bind: ofEnum(func(t types.Type) *function.Scalar {
			return known(t, types.VarcharOf(t.Labels()[len(t.Labels())-1]))
		}),
	},
	{
		Name: "enum_range", Usage: "enum_range(enum)", Summary: "The list of the labels of the type, also of a NULL.",
		Bind: ofEnum(func(t types.Type) *function.Scalar {
			labels := make([]types.Value, len(t.Labels()))
			for i, label := range t.Labels() {
				labels[i] = types.VarcharOf(label)
			}
			return known(t, types.NestedOf(types.List(varchar), labels))
		}),
	},
	{
		Name: "enum_range_boundary", Usage: "enum_range_boundary(first, last)",
		Summary: "The list of the labels from one value to another. A NULL stands for that end of the type.",
		Bind:    bindEnumBoundary,
	},
}

func ofEnum(bind func(types.Type) *function.Scalar) func(*function.Call) (*function.Scalar, error) {
	return func(call *function.Call) (*function.Scalar, error) {
		if len(call.Args) != 1 || call.Args[0].Type.Kind != types.KindEnum {
			return nil, nil
		}
		return bind(call.Args[0].Type), nil
	}
}

// known returns a function of a type whose result is known.
func known(param types.Type, result types.Value) *function.Scalar {
	return &function.Scalar{Params: []types.Type{param}, Result: result.Type, Value: &result}
}

func bindEnumBoundary(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) != 2 {
		return nil, nil
	}
	t, err := function.Common(call.Args...)
	if err != nil || t.Kind != types.KindEnum {
		return nil, fault.New(fault.Invalid, "enum_range_boundary takes two values of one ENUM, or one and NULL")
	}
	labels := t.Labels()
	kernel := func(args []*vector.Vector, out *vector.Vector) error {
		firsts, lasts := vector.Values[int64](args[0]), vector.Values[int64](args[1])
		ranges := vector.Values[vector.Range](out)
		for row := range ranges {
			from, to := firsts[row], lasts[row]+1
			if args[0].IsNull(row) {
				from = 0
			}
			if args[1].IsNull(row) {
				to = int64(len(labels))
			}
			ranges[row] = vector.Range{Offset: uint32(from), Length: uint32(max(to-from, 0))}
		}
		vector.Wrap(out.Child(0), labels, nil)
		return nil
	}
	return &function.Scalar{
		Params: []types.Type{t, t}, Result: types.List(varchar), Traits: function.SeesNulls,
		New: function.Stateless(kernel),
	}, nil
}
