// Package aggregate defines the aggregates.
//
// A few kinds of accumulator serve them all:
//
//	counter, exactSum, extreme   plain columns with loops of their own, for the hottest aggregates
//	folding                      a small struct to a group: moments, flags, sketches
//	champion                     one row of any types to a group: first, arg_min, min of text
//	collector                    all rows, or the distinct ones, arranged by group at the end
//	composite                    other aggregates, and a function of their results: avg
package aggregate

import (
	"chevron/fault"
	"chevron/function"
	"chevron/types"
)

// Families lists the functions of this package.
var Families = []function.Family{
	{Title: "General aggregates", Definitions: general},
}

var general = []function.Definition{
	{Name: "count_star", Usage: "count(*)", Summary: "The number of rows.", BindAggregate: bindCountRows},
	{Name: "count", Usage: "count(x)", Summary: "The number of values that are not NULL.", BindAggregate: bindCount},
	{Name: "sum", Usage: "sum(x)", Summary: "The total, which is exact for integers and decimals.", BindAggregate: bindSum},
	{
		Name: "avg", Aliases: []string{"mean"}, Usage: "avg(x)", BindAggregate: bindAverage,
		Summary: "The mean of numbers, intervals, dates or times.",
	},
	{Name: "min", Usage: "min(x[, n])", Summary: "The least value, or a list of the n least.", BindAggregate: bindExtreme(least)},
	{Name: "max", Usage: "max(x[, n])", Summary: "The greatest value, or a list of the n greatest.", BindAggregate: bindExtreme(greatest)},
}

// ofValues is the traits of most aggregates: they skip NULLs, and any other value gives them a result.
const ofValues = function.IgnoresNulls | function.NullOnlyIfEmpty

// valueType returns the type of the first argument, if there are from fewest to most and none is a lambda.
func valueType(call *function.Call, fewest, most int) (types.Type, error) {
	if len(call.Args) < fewest || len(call.Args) > most {
		return types.Type{}, call.Mismatch()
	}
	for _, arg := range call.Args {
		if arg.Lambda != nil {
			return types.Type{}, call.Mismatch()
		}
	}
	return call.Args[0].Type, nil
}

// takes reports whether the call's arguments convert unasked to the given types.
func takes(call *function.Call, params ...types.Type) bool {
	if len(call.Args) != len(params) {
		return false
	}
	for i, arg := range call.Args {
		if _, ok := arg.Cost(params[i]); !ok {
			return false
		}
	}
	return true
}

func errOverflow(t types.Type) error {
	return fault.New(fault.Data, "overflow: a sum is out of range for %s; cast the values to DOUBLE first", t)
}
