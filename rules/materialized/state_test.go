package materialized

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"testing"

	"chevron/function"
	"chevron/function/builtin"
	"chevron/logical"
	"chevron/types"
	"chevron/vector"
)

// TestLayoutOfStates fails when the bytes of a state change, or when another aggregate comes to be stored as bytes.
// In the first case layoutVersion must rise, or stored states would be misread.
func TestLayoutOfStates(t *testing.T) {
	const want = "1 8002348182f6d9d0"
	functions := &function.Resolver{Registry: builtin.Registry(), Env: &function.Env{}}
	values := func(of func(i int) types.Value) *vector.Vector {
		all := make([]types.Value, 64)
		for i := range all {
			all[i] = of(i)
		}
		return vector.Of(all[0].Type, all...)
	}
	xs := values(func(i int) types.Value { return types.DoubleOf(float64(i)) })
	ys := values(func(i int) types.Value { return types.DoubleOf(float64(5 - 3*i)) })
	argumentLists := [][]*vector.Vector{
		{xs}, {xs, ys},
		{values(func(i int) types.Value { return types.VarcharOf(fmt.Sprint(i % 9)) })},
		{values(func(i int) types.Value { return types.ValueOf(types.Timestamp, int64(i)) })},
		{values(func(int) types.Value { return types.ValueOf(types.Duration, types.Interval{Months: 1, Days: 2}) })},
	}
	layouts := sha256.New()
	for _, family := range functions.Families {
		for _, definition := range family.Definitions {
			for _, args := range argumentLists {
				if state := stateOf(t, functions, definition.Name, args); !state.IsNull() {
					_, _ = fmt.Fprintln(layouts, definition.Name, state) // a hash takes every write
				}
			}
		}
	}
	if got := fmt.Sprintf("%d %.8x", layoutVersion, layouts.Sum(nil)); got != want {
		t.Errorf("the version and the hash of the layouts are %q, and were %q", got, want)
	}
}

// stateOf returns NULL unless the name is that of an aggregate of just these types whose stored state is a BLOB.
func stateOf(t *testing.T, functions *function.Resolver, name string, args []*vector.Vector) types.Value {
	described := make([]function.Arg, len(args))
	for i, arg := range args {
		described[i].Type = arg.Type()
	}
	fn, err := functions.Aggregate(name, described...)
	if err != nil || fn.Params[0] != args[0].Type() || fn.State[0] != types.Blob ||
		mergeableParts(logical.AggregateCall{Fn: fn}) == nil {
		return types.Value{}
	}
	accumulator, state := fn.New(nil), vector.New(types.Blob)
	err = errors.Join(
		accumulator.Grow(1),
		accumulator.Update(make([]uint32, args[0].Len()), args),
		accumulator.Save(0, 1, []*vector.Vector{state}),
	)
	if err != nil {
		t.Fatal(err)
	}
	return state.Value(0)
}
