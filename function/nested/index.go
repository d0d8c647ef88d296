package nested

import (
	"math"

	"chevron/fault"
	"chevron/function"
	"chevron/function/text"
	"chevron/types"
	"chevron/vector"
)

var indexingFunctions = []function.Definition{
	{
		Name:    "array_length",
		Usage:   "array_length(list [, 1])",
		Summary: "The number of elements.",
		Bind: func(call *function.Call) (*function.Scalar, error) {
			if len(call.Args) == 2 {
				newKernel := function.Stateless(lengthOfDimension)
				return ofList(always(types.BigInt), function.CanFail, newKernel, 0, types.BigInt)(call)
			}
			return ofList(always(types.BigInt), function.Shallow, function.Stateless(length), 0)(call)
		},
	},
	{
		Name:    "list_extract",
		Aliases: words("list_element array_extract"),
		Usage:   "list[index]",
		Summary: "An element, counted from 1 or from -1 for the last; " +
			"also a character, a field, a map's value or a JSON member.",
		Bind: bindExtract,
	},
	{
		Name:    "list_slice",
		Aliases: words("array_slice"),
		Usage:   "list[first:last:step]",
		Summary: "The elements, characters or bytes from first to last, which are both included and may be left out.",
		Bind:    bindSlice,
	},
	{
		Name:    "array_pop_back",
		Usage:   "array_pop_back(list)",
		Summary: "The list without its last element.",
		Bind:    fixedSlice(slice{1, -2, 1}),
	},
	{
		Name:    "array_pop_front",
		Usage:   "array_pop_front(list)",
		Summary: "The list without its first element.",
		Bind:    fixedSlice(slice{2, -1, 1}),
	},
	{
		Name:    "list_reverse",
		Aliases: words("array_reverse"),
		Usage:   "list_reverse(list)",
		Summary: "The elements in reverse order.",
		Bind:    fixedSlice(slice{1, -1, -1}),
	},
	{
		Name:    "list_select",
		Aliases: words("array_select"),
		Usage:   "list_select(list, indexes)",
		Summary: "The elements at some positions.",
		Bind:    ofList(sameType, function.CanFail, picking(selectElements), 0, types.List(types.BigInt)),
	},
	{
		Name:    "list_where",
		Aliases: words("array_where"),
		Usage:   "list_where(list, mask)",
		Summary: "The elements at which a list of booleans is true.",
		Bind:    ofList(sameType, function.CanFail, picking(selectElements), 0, types.List(types.Boolean)),
	},
}

func length(args []*vector.Vector, out *vector.Vector) error {
	ranges := vector.Values[vector.Range](args[0])
	results := out.ResetNarrow(len(ranges))
	for i, r := range ranges {
		results[i] = int64(r.Length)
	}
	return nil
}

func lengthOfDimension(args []*vector.Vector, out *vector.Vector) error {
	for _, dimension := range vector.Values[int64](args[1]) {
		if dimension != 1 {
			return fault.New(fault.Unsupported,
				"array_length has no dimension %d, since nested lists need not be equally long", dimension)
		}
	}
	return length(args, out)
}

// position turns a SQL index, which counts from 1 or back from -1, into an offset among count elements.
// It also reports whether that is in range.
func position(index, count int64) (int64, bool) {
	if index < 0 {
		return index + count, index+count >= 0
	}
	return index - 1, 0 < index && index <= count
}

func bindExtract(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) != 2 {
		return nil, nil
	}
	switch call.Args[0].Type.Kind {
	case types.KindStruct:
		return call.Scalar("struct_extract", call.Args...)
	case types.KindMap:
		return call.Scalar("map_extract_value", call.Args...)
	case types.KindVariant:
		return call.Scalar("variant_extract", call.Args...)
	case types.KindJSON:
		return call.Scalar("json_extract", call.Args...)
	case types.KindVarchar:
		return call.Choose([]function.Overload{
			function.Signature(types.Varchar, 0, function.Map2(character), types.Varchar, types.BigInt),
		})
	}
	return ofList(types.Type.Element, function.MakesNulls|function.Shallow, picking(extract), 0, types.BigInt)(call)
}

func character(s string, index int64) string {
	if at, ok := position(index, int64(text.Length(s))); ok {
		return text.Between(s, int(at), int(at)+1)
	}
	return ""
}

func extract(p *picker, args []*vector.Vector, out *vector.Vector) error {
	l := listsOf(args[0])
	indexes := vector.Values[int64](args[1])
	for i, r := range l.ranges {
		if at, ok := position(indexes[i], int64(r.Length)); ok {
			p.add(r.Offset + uint32(at))
		} else {
			p.add(absent)
		}
	}
	p.gather(out, l.elements)
	return nil
}

// slice selects the elements between two SQL indexes, both included. A negative step takes them from the high end.
type slice struct{ low, high, step int64 }

// within returns the offsets [from, to) that s covers among count elements.
func (s slice) within(count int64) (from, to int64) {
	from = max(s.low, 1) - 1
	to = s.high
	if s.low < 0 {
		from = max(count+s.low, 0)
	}
	if s.high < 0 {
		to = count + s.high + 1
	}
	from = min(from, count)
	return from, max(from, min(to, count))
}

func (s slice) pick(p *picker, r vector.Range) {
	from, to := s.within(int64(r.Length))
	at, step := from, max(-math.MaxUint32, min(s.step, math.MaxUint32))
	if step < 0 {
		at = to - 1
	}
	for ; from <= at && at < to; at += step {
		p.add(r.Offset + uint32(at))
	}
}

// sliceArgs holds the bounds of a call. One that was left out is given as a list, and is nil here.
type sliceArgs struct{ firsts, lasts, steps []int64 }

func sliceArgsOf(args []*vector.Vector) sliceArgs {
	var columns [3][]int64
	for i, arg := range args[1:] {
		columns[i], _ = arg.Int64s()
	}
	return sliceArgs{columns[0], columns[1], columns[2]}
}

func (a sliceArgs) at(row int) slice {
	s := slice{low: 1, high: -1, step: 1}
	lows, highs := a.firsts, a.lasts
	if a.steps != nil {
		s.step = a.steps[row]
		if s.step < 0 {
			lows, highs = highs, lows
		}
	}
	if lows != nil {
		s.low = lows[row]
	}
	if highs != nil {
		s.high = highs[row]
	}
	return s
}

func bindSlice(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) != 3 && len(call.Args) != 4 {
		return nil, nil
	}
	t, stepped := call.Args[0].Type.Unsized(), len(call.Args) == 4
	params := []types.Type{t, types.BigInt, types.BigInt, types.BigInt}[:len(call.Args)]
	for i := 1; i < 3; i++ {
		if bound := call.Args[i]; bound.Type.Kind == types.KindList {
			if bound.Value == nil || bound.IsNull() || len(bound.Value.Members()) > 0 {
				return nil, nil
			}
			params[i] = bound.Type
		}
	}
	switch {
	case t == types.Null:
		return alwaysNull(call, t)
	case t.Kind == types.KindList && stepped:
		return bound(t, function.CanFail, picking(sliceWithSteps), params...)
	case t.Kind == types.KindList:
		return bound(t, function.Shallow, function.Stateless(sliceLists), params...)
	case t != types.Varchar && t != types.Blob:
		return nil, nil
	case stepped:
		return nil, fault.New(fault.Unsupported,
			"a slice of a string cannot have a step; slice string_split(text, '') instead")
	}
	return bound(t, function.ChargesItself, function.Stateless(sliceStrings), params...)
}

func sliceLists(args []*vector.Vector, out *vector.Vector) error {
	shareRanges(out, args[0], args[0].Child(0))
	bounds := sliceArgsOf(args)
	ranges := vector.Values[vector.Range](out)
	for i, r := range ranges {
		from, to := bounds.at(i).within(int64(r.Length))
		ranges[i] = vector.Range{Offset: r.Offset + uint32(from), Length: uint32(to - from)}
	}
	return nil
}

func sliceWithSteps(p *picker, args []*vector.Vector, out *vector.Vector) error {
	l := listsOf(args[0])
	bounds := sliceArgsOf(args)
	return p.fill(out, l.elements, func(row int) error {
		s := bounds.at(row)
		if s.step == 0 {
			return fault.New(fault.Data, "the step of a slice cannot be zero")
		}
		s.pick(p, l.ranges[row])
		return nil
	})
}

func sliceStrings(args []*vector.Vector, out *vector.Vector) error {
	bounds := sliceArgsOf(args)
	results := vector.Values[string](out)
	bytes := out.Type() == types.Blob
	for i, s := range vector.Values[string](args[0]) {
		count := len(s)
		if !bytes {
			count = text.Length(s)
		}
		if from, to := bounds.at(i).within(int64(count)); count == len(s) {
			results[i] = s[from:to]
		} else {
			results[i] = text.Between(s, int(from), int(to))
		}
	}
	return nil
}

func fixedSlice(s slice) func(*function.Call) (*function.Scalar, error) {
	return ofList(sameType, 0, picking(func(p *picker, args []*vector.Vector, out *vector.Vector) error {
		l := listsOf(args[0])
		return p.fill(out, l.elements, func(row int) error {
			s.pick(p, l.ranges[row])
			return nil
		})
	}), 0)
}

// selectElements picks by a list of indexes or of flags. What lies outside the list is NULL.
func selectElements(p *picker, args []*vector.Vector, out *vector.Vector) error {
	l := listsOf(args[0])
	selectors := listsOf(args[1])
	indexes, byIndex := selectors.elements.Int64s()
	nulls := selectors.elements.Nulls()
	var flags []bool
	if !byIndex {
		flags = vector.Values[bool](selectors.elements)
	}
	return p.fill(out, l.elements, func(row int) error {
		first, end := selectors.at(row)
		for k := first; k < end; k++ {
			index := int64(k-first) + 1
			if byIndex {
				index = indexes[k]
			}
			switch r := l.ranges[row]; {
			case isNull(nulls, k):
				return fault.New(fault.Data, "the list that selects elements cannot contain NULL")
			case !byIndex && !flags[k]:
			case 0 < index && index <= int64(r.Length):
				p.add(r.Offset + uint32(index-1))
			default:
				p.add(absent)
			}
		}
		return nil
	})
}
