package nested

import (
	"math"
	"slices"

	"chevron/fault"
	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

var buildingFunctions = []function.Definition{
	{
		Name:    "list_value",
		Aliases: words("list_pack unpivot_list"),
		Usage:   "list_value(value, ...)",
		Summary: "The list `[value, ...]`.",
		Bind:    bindListValue,
	},
	{
		Name:    "array_value",
		Usage:   "array_value(value, ...)",
		Summary: "The array of the values, whose type has their number as its size.",
		Bind:    bindArrayValue,
	},
	{
		Name:    "list_concat",
		Aliases: words("list_cat array_concat array_cat"),
		Usage:   "list_concat(list, ...)",
		Summary: "The lists joined, of which a NULL counts as empty.",
		Bind:    bindConcat,
	},
	{
		Name:    "list_append",
		Aliases: words("array_append array_push_back"),
		Usage:   "list_append(list, value)",
		Summary: "The list with a value at its end.",
		Bind:    extending(0, false),
	},
	{
		Name:    "list_prepend",
		Aliases: words("array_prepend"),
		Usage:   "list_prepend(value, list)",
		Summary: "The list with a value at its start.",
		Bind:    extending(1, true),
	},
	{
		Name:    "array_push_front",
		Usage:   "array_push_front(list, value)",
		Summary: "The list with a value at its start.",
		Bind:    extending(0, true),
	},
	{
		Name:    "list_repeat",
		Usage:   "list_repeat(list, count)",
		Summary: "The list, so many times over.",
		Bind:    ofList(sameType, function.CanFail, picking(repeat), 0, types.BigInt),
	},
	{
		Name:    "list_resize",
		Aliases: words("array_resize"),
		Usage:   "list_resize(list, length [, fill])",
		Summary: "The list, cut or filled to a length.",
		Bind:    bindResize,
	},
	{
		Name:    "list_zip",
		Aliases: words("array_zip"),
		Usage:   "list_zip(list, ... [, truncate])",
		Summary: "A list of rows of the lists' elements, as long as the longest list or, with truncate, the shortest.",
		Bind:    bindZip,
	},
	{
		Name:    "flatten",
		Usage:   "flatten(lists)",
		Summary: "The lists in a list, joined.",
		Bind:    bindFlatten,
	},
}

func bindListValue(call *function.Call) (*function.Scalar, error) {
	element, err := function.Common(call.Args...)
	if err != nil {
		return nil, err
	}
	params := slices.Repeat([]types.Type{element}, len(call.Args))
	return bound(types.List(element), function.SeesNulls, packList, params...)
}

func bindArrayValue(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) == 0 || len(call.Args) > types.MaxArraySize {
		return nil, nil
	}
	scalar, err := bindListValue(call)
	if err == nil {
		scalar.Result = types.Array(scalar.Result.Element(), len(call.Args))
	}
	return scalar, err
}

// packList appends its arguments to one vector, in which row i of argument k is at k*rows + i, and picks from that.
func packList(*function.Site) function.Kernel {
	var all *vector.Vector
	var p picker
	return func(args []*vector.Vector, out *vector.Vector) error {
		if all == nil {
			all = vector.New(out.Type().Element())
		}
		all.Reset(0)
		for _, arg := range args {
			if err := out.ClaimElements(arg); err != nil {
				return err
			}
			all.AppendRange(arg, 0, arg.Len())
		}
		rows := out.Len()
		return p.fill(out, all, func(row int) error {
			for k := range args {
				p.add(uint32(k*rows + row))
			}
			return nil
		})
	}
}

func bindConcat(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) == 0 {
		return nil, nil
	}
	list, err := commonList(call)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(call.Args, func(arg function.Arg) bool { return arg.Type != types.Null }) {
		return alwaysNull(call, types.Null)
	}
	return bound(list, function.SeesNulls, concatenate, slices.Repeat([]types.Type{list}, len(call.Args))...)
}

// alwaysNull binds a call that a bare NULL among its arguments makes NULL.
func alwaysNull(call *function.Call, result types.Type) (*function.Scalar, error) {
	params := make([]types.Type, len(call.Args))
	for i, arg := range call.Args {
		params[i] = arg.Type
	}
	return bound(result, function.MakesNulls, function.Stateless(func(_ []*vector.Vector, out *vector.Vector) error {
		out.SetConstant(types.NullOf(result), out.Len())
		return nil
	}), params...)
}

func concatenate(*function.Site) function.Kernel {
	var all flatLists
	var p picker
	return func(args []*vector.Vector, out *vector.Vector) error {
		if err := all.load(out, args...); err != nil {
			return err
		}
		return p.fill(out, all.elements, func(row int) error {
			for k := range args {
				p.addRange(all.at(k, row))
			}
			return nil
		})
	}
}

// pickWithValue picks the elements of one result: from the row's list, which is at [from, to), and from the row's
// further value, which is at single.
type pickWithValue func(p *picker, args []*vector.Vector, row function.Row, from, to, single uint32) error

// withValue returns the kernels of a function that picks from the elements of a list and from one more value.
// list and value are the positions of those arguments. A value that the call leaves out is NULL.
func withValue(list, value int, pick pickWithValue) func(*function.Site) function.Kernel {
	return func(*function.Site) function.Kernel {
		var own flatLists
		var all *vector.Vector
		var p picker
		return func(args []*vector.Vector, out *vector.Vector) error {
			if err := own.load(out, args[list]); err != nil {
				return err
			}
			if all == nil {
				all = vector.New(own.elements.Type())
			}
			all.Reset(0)
			all.AppendRange(own.elements, 0, own.elements.Len())
			if value < len(args) {
				all.AppendRange(args[value], 0, out.Len())
			} else {
				all.AppendNulls(out.Len())
			}
			return p.fill(out, all, func(row int) error {
				from, to := own.at(0, row)
				return pick(&p, args, function.Row{Out: out, Index: row}, from, to, uint32(own.elements.Len()+row))
			})
		}
	}
}

// extending binds a function of a list, at some place among its two arguments, and of a value to add to it.
func extending(place int, atStart bool) func(*function.Call) (*function.Scalar, error) {
	pick := func(p *picker, _ []*vector.Vector, _ function.Row, from, to, single uint32) error {
		if atStart {
			p.add(single)
			p.addRange(from, to)
		} else {
			p.addRange(from, to)
			p.add(single)
		}
		return nil
	}
	newKernel := withValue(place, 1-place, pick)
	return func(call *function.Call) (*function.Scalar, error) {
		list, ok := listArg(call, place, 2, 2)
		if !ok {
			return nil, nil
		}
		element, err := commonElement(list.Element(), call.Args[1-place])
		params := []types.Type{element, element}
		params[place] = types.List(element)
		if err != nil {
			return nil, err
		}
		return bound(params[place], function.SeesNulls, newKernel, params...)
	}
}

func bindResize(call *function.Call) (*function.Scalar, error) {
	list, ok := listArg(call, 0, 2, 3)
	if !ok {
		return nil, nil
	}
	if len(call.Args) == 3 && list.Element() == types.Null {
		list = types.List(call.Args[2].Type)
	}
	params := []types.Type{list, types.BigInt, list.Element()}[:len(call.Args)]
	return bound(list, function.SeesNulls|function.MakesNulls|function.CanFail, withValue(0, 2, resize), params...)
}

func resize(p *picker, args []*vector.Vector, row function.Row, from, to, fill uint32) error {
	length := vector.Values[int64](args[1])[row.Index]
	switch {
	case args[0].IsNull(row.Index):
		row.SetNull()
		return nil
	case args[1].IsNull(row.Index):
		return nil
	case length < 0:
		return fault.New(fault.Data, "cannot resize a list to %d elements", length)
	}
	if err := claim(row.Out, length); err != nil {
		return err
	}
	p.addRange(from, min(to, from+uint32(length)))
	for range length - int64(to-from) {
		p.add(fill)
	}
	return nil
}

func repeat(p *picker, args []*vector.Vector, out *vector.Vector) error {
	l := listsOf(args[0])
	counts := vector.Values[int64](args[1])
	return p.fill(out, l.elements, func(row int) error {
		from, to := l.at(row)
		count := min(counts[row], math.MaxInt32)
		if from == to || count <= 0 {
			return nil
		}
		if err := claim(out, count*int64(to-from)); err != nil {
			return err
		}
		for range count {
			p.addRange(from, to)
		}
		return nil
	})
}

func bindZip(call *function.Call) (*function.Scalar, error) {
	var fields []types.Field
	var params []types.Type
	for i, arg := range call.Args {
		list, ok := listArg(call, i, 1, len(call.Args))
		switch {
		case ok:
			fields = append(fields, types.Field{Type: list.Element()})
			params = append(params, list)
		case arg.Type == types.Boolean && i == len(call.Args)-1:
			params = append(params, types.Boolean)
		default:
			return nil, nil
		}
	}
	if len(fields) == 0 {
		return nil, nil
	}
	return bound(types.List(types.Struct(fields...)), function.SeesNulls, picking(zip), params...)
}

func zip(p *picker, args []*vector.Vector, out *vector.Vector) error {
	zipped := out.Child(0)
	sources := make([]lists, len(zipped.Type().Fields()))
	for k := range sources {
		sources[k] = listsOf(args[k])
	}
	ranges := vector.Values[vector.Range](out)
	total := uint32(0)
	for i := range ranges {
		shortest, length := uint32(math.MaxUint32), uint32(0)
		for _, source := range sources {
			from, to := source.at(i)
			shortest = min(shortest, to-from)
			length = max(length, to-from)
		}
		if flag := args[len(args)-1]; len(args) > len(sources) && !flag.IsNull(i) && vector.Values[bool](flag)[i] {
			length = shortest
		}
		if err := claim(out, int64(length)*int64(len(sources))); err != nil {
			return err
		}
		ranges[i] = vector.Range{Offset: total, Length: length}
		total += length
	}
	zipped.Reset(int(total))
	for k, source := range sources {
		for i, r := range ranges {
			from, to := source.at(i)
			p.addRange(from, min(to, from+r.Length))
			for range int(r.Length) - int(to-from) {
				p.add(absent)
			}
		}
		p.gather(zipped.Child(k), source.elements)
	}
	return nil
}

func bindFlatten(call *function.Call) (*function.Scalar, error) {
	outer, ok := listArg(call, 0, 1, 1)
	if ok && outer.Element() == types.Null {
		outer = types.List(outer)
	}
	if !ok || outer.Element().Kind != types.KindList {
		return nil, nil
	}
	return bound(outer.Element().Unsized(), 0, picking(flatten), outer)
}

func flatten(p *picker, args []*vector.Vector, out *vector.Vector) error {
	outer := listsOf(args[0])
	inner := listsOf(outer.elements)
	return p.fill(out, inner.elements, func(row int) error {
		for k, end := outer.at(row); k < end; k++ {
			from, to := inner.at(int(k))
			if err := claim(out, int64(to-from)); err != nil {
				return err
			}
			p.addRange(from, to)
		}
		return nil
	})
}
