package function

import (
	"context"
	"fmt"

	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

// Partial returns the first half of a: an aggregate of the same arguments whose
// result is a's state, as a struct unless that is one column. For any split of a
// group's rows, [Aggregate.Final] of the partial results is a's result.
func (a *Aggregate) Partial() *Aggregate {
	if a.Role != RoleOther {
		return a // its state is its result
	}
	partial := &Aggregate{
		Name: "partial_" + a.Name, Variant: a.Variant, Params: a.Params, Result: a.stateType(), State: a.State,
		Traits: a.Traits &^ NullOnlyIfEmpty, Whole: a,
		New: func(account *memory.Account) Accumulator {
			return &partialAccumulator{Accumulator: a.New(account), columns: len(a.State)}
		},
	}
	empty := partial.New(nil)
	out := vector.New(partial.Result)
	if err := empty.Grow(1); err == nil && empty.Finish(context.Background(), 0, 1, out) == nil {
		partial.Empty = out.Value(0)
	}
	return partial
}

// Final returns the second half of a, which takes results of [Aggregate.Partial] and skips NULL ones.
func (a *Aggregate) Final() *Aggregate {
	final := &Aggregate{
		Name: "final_" + a.Name, Variant: fmt.Sprint(a.Variant, a.Params), Params: []types.Type{a.stateType()},
		Result: a.Result, Empty: a.Empty, State: a.State,
		Traits:       a.Traits&(NeedsOrder|Holistic) | IgnoresNulls,
		PassesOneRow: a.Role != RoleOther,
		New: func(account *memory.Account) Accumulator {
			return &finalAccumulator{Accumulator: a.New(account), columns: len(a.State)}
		},
	}
	if a.Role == RoleSum || a.Role == RoleMin || a.Role == RoleMax {
		final.Name = a.Name
		final.Variant = a.Variant
		final.Role = a.Role
		final.Traits = a.Traits
	}
	return final
}

func (a *Aggregate) stateType() types.Type {
	if len(a.State) == 1 {
		return a.State[0]
	}
	fields := make([]types.Field, len(a.State))
	for i, t := range a.State {
		fields[i].Type = t
	}
	return types.Struct(fields...)
}

type partialAccumulator struct {
	Accumulator
	columns int
	state   []*vector.Vector
}

func (p *partialAccumulator) Finish(_ context.Context, from, to int, out *vector.Vector) error {
	p.state = append(p.state[:0], out)
	if p.columns > 1 {
		out.Reset(to - from)
		p.state = out.AppendChildren(p.state[:0])
	}
	return p.Save(from, to, p.state)
}

type finalAccumulator struct {
	Accumulator
	columns int
	present Present
	state   []*vector.Vector
}

func (f *finalAccumulator) Update(groups []uint32, args []*vector.Vector) error {
	groups, args = f.present.Rows(groups, args, args)
	if f.columns > 1 {
		f.state = args[0].AppendChildren(f.state[:0])
		args = f.state
	}
	return f.Merge(groups, args)
}
