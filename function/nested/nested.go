// Package nested defines the functions of lists, structs and maps.
//
// Few of them look at values. Most only work out which elements of their
// arguments make up each result, and then gather those in one step, so that one
// kernel serves every element type. A map is a list of entries, and shares them.
package nested

import (
	"slices"
	"strings"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

// Families lists the functions of this package.
var Families = []function.Family{
	{Title: "Lists", Definitions: slices.Concat(
		buildingFunctions, seriesFunctions, indexingFunctions, searchingFunctions, setFunctions, sortingFunctions,
		lambdaFunctions, distanceFunctions, binningFunctions,
	)},
	{Title: "Aggregates of lists", Definitions: aggregatingFunctions()},
	{Title: "Structs", Definitions: slices.Concat(structFunctions, retypingFunctions)},
	{Title: "Maps", Definitions: mapFunctions},
}

var words = strings.Fields

// bound returns a scalar with a kernel for each goroutine.
func bound(
	result types.Type,
	traits function.Trait,
	newKernel func(*function.Site) function.Kernel,
	params ...types.Type,
) (*function.Scalar, error) {
	return &function.Scalar{Params: params, Result: result, Traits: traits, New: newKernel}, nil
}

// listArg returns the type of argument i, if that is a list or a bare NULL and the call has least to most arguments.
// An array is taken as a list, since a function may change its length.
func listArg(call *function.Call, i, least, most int) (types.Type, bool) {
	if len(call.Args) < least || len(call.Args) > most || call.Args[i].Lambda != nil {
		return types.Type{}, false
	}
	t := call.Args[i].Type
	if t == types.Null {
		return types.List(t), true
	}
	return t.Unsized(), t.Kind == types.KindList
}

// commonList returns the list type to which all arguments can be cast.
func commonList(call *function.Call) (types.Type, error) {
	lists := make([]function.Arg, len(call.Args))
	for i := range lists {
		var ok bool
		lists[i].Type, ok = listArg(call, i, 1, len(lists))
		if !ok {
			return types.Type{}, call.Mismatch()
		}
	}
	return function.Common(lists...)
}

// commonElement returns the type to which both a list's elements and an argument can be cast.
func commonElement(element types.Type, arg function.Arg) (types.Type, error) {
	return function.Common(function.Arg{Type: element}, arg)
}

// ofList binds a function of a list and of further arguments of the types in rest, of which the last optional ones
// may be left out. result gives the function's type from that of the list.
func ofList(
	result func(list types.Type) types.Type,
	traits function.Trait,
	newKernel func(*function.Site) function.Kernel,
	optional int,
	rest ...types.Type,
) func(*function.Call) (*function.Scalar, error) {
	return func(call *function.Call) (*function.Scalar, error) {
		list, ok := listArg(call, 0, 1+len(rest)-optional, 1+len(rest))
		if !ok {
			return nil, nil
		}
		params := append([]types.Type{list}, rest[:len(call.Args)-1]...)
		return call.Choose([]function.Overload{function.Stateful(result(list), traits, newKernel, params...)})
	}
}

func sameType(t types.Type) types.Type { return t }

func always(t types.Type) func(types.Type) types.Type {
	return func(types.Type) types.Type { return t }
}

// lists is a vector of lists or maps, taken apart for reading.
type lists struct {
	ranges   []vector.Range
	nulls    []bool
	elements *vector.Vector
}

func listsOf(v *vector.Vector) lists {
	return lists{vector.Values[vector.Range](v), v.Nulls(), v.Child(0)}
}

// at returns where a row's elements are. A NULL has none.
func (l lists) at(row int) (from, to uint32) {
	if isNull(l.nulls, row) {
		return 0, 0
	}
	r := l.ranges[row]
	return r.Offset, r.Offset + r.Length
}

func isNull[I int | uint32](nulls []bool, row I) bool { return nulls != nil && nulls[row] }

// shareRanges makes out lists that have the offsets and lengths of a list or map, and other elements.
func shareRanges(out, list, elements *vector.Vector) {
	copy(vector.Values[vector.Range](out), vector.Values[vector.Range](list))
	out.Child(0).Alias(elements)
}
