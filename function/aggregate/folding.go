package aggregate

import (
	"context"
	"unsafe"

	"chevron/function"
	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

// fold describes an aggregate whose state is a struct without pointers, zero for no rows. It skips rows with any NULL.
type fold[S any, R types.Element] struct {
	update func(states []S, groups []uint32, args []*vector.Vector)
	merge  func(state, later *S)
	// result reports false for NULL.
	result func(state *S) (R, bool)
}

// aggregate returns the aggregate that f describes.
// Its saved state is the struct's bytes. Materialized views store those, and a test of theirs pins the layouts.
func (f fold[S, R]) aggregate(
	result types.Type, traits function.AggregateTrait, params ...types.Type,
) *function.Aggregate {
	return &function.Aggregate{
		Params: params, Result: result, Traits: traits | function.IgnoresNulls, State: []types.Type{types.Blob},
		New: func(account *memory.Account) function.Accumulator { return &folding[S, R]{fold: f, account: account} },
	}
}

// folding is the accumulator of a [fold].
type folding[S any, R types.Element] struct {
	fold[S, R]
	account *memory.Account
	states  []S
	later   S
	present function.Present
}

func (f *folding[S, R]) Grow(n int) error { return memory.Extend(f.account, &f.states, n) }

func (f *folding[S, R]) Clear() { f.states = f.states[:0] }

func (f *folding[S, R]) Update(groups []uint32, args []*vector.Vector) error {
	groups, args = f.present.Rows(groups, args, args)
	simd.Prefetch(f.states, groups)
	f.update(f.states, groups, args)
	return nil
}

func bytesOf[S any](state *S) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(state)), unsafe.Sizeof(*state))
}

func (f *folding[S, R]) Save(from, to int, state []*vector.Vector) error {
	state[0].Reset(to - from)
	saved := vector.Values[string](state[0])
	for i := range saved {
		saved[i] = vector.AsString(bytesOf(&f.states[from+i]))
	}
	return nil
}

func (f *folding[S, R]) Merge(groups []uint32, state []*vector.Vector) error {
	simd.Prefetch(f.states, groups)
	for i, saved := range vector.Values[string](state[0]) {
		copy(bytesOf(&f.later), saved)
		f.merge(&f.states[groups[i]], &f.later)
	}
	return nil
}

func (f *folding[S, R]) Finish(_ context.Context, from, to int, out *vector.Vector) error {
	out.Reset(to - from)
	results := vector.Values[R](out)
	for i := range results {
		var ok bool
		results[i], ok = f.result(&f.states[from+i])
		if !ok {
			out.SetNull(i)
		}
	}
	return nil
}
