package function

import (
	"context"

	"chevron/types"
	"chevron/vector"
)

// Aggregate is a function of a group of rows, bound to its argument types. It is immutable.
type Aggregate struct {
	// Name, Variant, Params and Result identify it as they do a [Scalar].
	Name, Variant string
	Params        []types.Type
	Result        types.Type
	Traits        AggregateTrait
	Role          AggregateRole
	// Empty is the result for no rows, if that is not NULL.
	Empty types.Value
	// State has the types of the columns that [Accumulator.Save] writes.
	State []types.Type
	// StateName, if set, is common to aggregates that have the same state for the same rows, as the variances do.
	StateName string
	// Whole is set for a result of [Aggregate.Partial] that is not the aggregate itself.
	Whole *Aggregate
	// Parts and Combine, if set, compute the same result from simpler aggregates
	// of the same arguments, which other calls may share: avg from sum and count.
	Parts   []*Aggregate
	Combine *Scalar
	// Unbounded, if set, is a slower form of a sum whose states can overflow. Only its results can.
	Unbounded *Aggregate
	// NewSelector is set if the result depends only on the values at a few ranks of each group, as a median does.
	// It returns a selector for one goroutine. Unless the function is [Sampled], its state is a list of structs, each
	// with one of the group's values.
	NewSelector func() Selector
	// NewSummarizer is set if the result can be computed from all of a group's values, in any order.
	// It returns a summarizer for one goroutine.
	NewSummarizer func() Summarizer
	// Best is set if a few rows of a group decide the result.
	Best *BestRows
	// MostFrequent says that the result is the most frequent value other than NULL, and of several the first to come.
	MostFrequent bool
	// ListsFrequent, if not 0, says that the result is a list of so many values, each chosen in that way from the rest.
	ListsFrequent int
	// Entropy says that the result is the entropy, in bits, of the values other than NULL.
	Entropy bool
	// MergesRepeats says that the state of a [Holistic] aggregate grows only with the distinct rows of its arguments.
	MergesRepeats bool
	// PassesOneRow says that the result for one row is its argument, or Empty if that is NULL.
	PassesOneRow bool
	// New returns an accumulator with no groups, for one goroutine.
	New func(account *Account) Accumulator
}

// BestRows says that an aggregate has the same result for its first Count rows, in some order, as for all.
type BestRows struct {
	Count int
	// Key is the argument by which rows are ordered, with NULLs last and ties as they came. If it is -1, they are
	// ordered only by when they came.
	Key        int
	Descending bool
	// Required lists the arguments in which a NULL rules a row out.
	Required []int
}

// Summarizer writes to out, which has been Reset, the result for each range of values. The values are flat and have
// no NULLs, and it may reorder them. The result of an empty range is arbitrary, and so are all once ctx has ended.
type Summarizer func(ctx context.Context, ranges []vector.Range, values, out *vector.Vector) error

// Selector writes to out, which has been Reset, the result for each of some groups.
// The result of a group with no values is arbitrary.
type Selector func(groups Ranked, out *vector.Vector) error

// Ranked is groups whose values, other than NULL, can be had by their rank.
type Ranked struct {
	// Counts has the number of values in each group.
	Counts []int64
	// RowsAt sets, for each group, the row of Values that has the given rank in it, from 0 for the least.
	// For a rank that the group does not have, it sets any row.
	RowsAt func(ranks []int, rows []uint32)
	Values *vector.Store
}

// Accumulator holds the running state of one aggregate for each of many groups,
// in columns. Vectors come in any form and with their NULLs, and are not kept.
type Accumulator interface {
	// Grow adds groups, which have seen no rows, until there are n.
	Grow(n int) error
	// Update adds row i of args to group groups[i].
	Update(groups []uint32, args []*vector.Vector) error
	// Save writes the state of groups [from, to). The vectors die at the next call.
	Save(from, to int, state []*vector.Vector) error
	// Merge adds to group groups[i] the rows behind row i of a saved state, as later rows.
	Merge(groups []uint32, state []*vector.Vector) error
	// Finish writes the results of groups [from, to), which may be updated further.
	// out dies at the next call. Work that grows with the rows of a group stops when ctx ends.
	Finish(ctx context.Context, from, to int, out *vector.Vector) error
	// Clear drops all groups.
	Clear()
}

// AggregateTrait is a set of properties of an aggregate.
type AggregateTrait uint8

// The aggregate traits.
const (
	// IgnoresNulls marks an aggregate that skips rows whose first argument is NULL.
	IgnoresNulls AggregateTrait = 1 << iota
	// IgnoresDuplicates marks an aggregate that repeated rows do not change.
	IgnoresDuplicates
	// NeedsOrder marks an aggregate whose result depends on the order of rows.
	NeedsOrder
	// Holistic marks an aggregate whose state grows with its rows.
	Holistic
	// NullOnlyIfEmpty marks an aggregate that has a value once it has taken in a row.
	NullOnlyIfEmpty
	// Sampled marks an aggregate that computes its result for a large group from some of the rows.
	Sampled
	// KeepsRows marks a holistic aggregate whose state has all its rows, so that merging states makes them no smaller.
	KeepsRows
	// ResultCanFail marks a holistic aggregate whose result is an error for some values.
	ResultCanFail
)

// Has reports whether t has any of the given traits.
func (t AggregateTrait) Has(traits AggregateTrait) bool { return t&traits != 0 }

// AggregateRole names the few aggregates whose algebra rules know.
type AggregateRole uint8

// The aggregate roles.
const (
	RoleOther AggregateRole = iota
	RoleCountRows
	RoleCount
	RoleSum
	RoleMin
	RoleMax
)
