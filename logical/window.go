package logical

import "chevron/function"

// Window adds columns that are computed from the rows around each row.
type Window struct {
	derived
	Input       Node
	PartitionBy ColSet
	OrderBy     []SortKey
	Calls       []WindowCall
	// MaxRank, if not zero, says that the filter above passes no row of a greater rank: see [RankLimit].
	// The window may drop such rows, or give them any rank that is greater too.
	MaxRank int64
}

// Inputs implements [Node].
func (n *Window) Inputs() []Node { return []Node{n.Input} }

// WindowCall defines a column of a [Window].
type WindowCall struct {
	// AggregateCall has the column and the arguments. Its Fn is set only for [OverFrame].
	AggregateCall
	Kind        WindowKind
	IgnoreNulls bool
	Frame       Frame
}

// WindowKind is a window function.
type WindowKind uint8

// The window functions, with their arguments.
const (
	OverFrame   WindowKind = iota // an aggregate of the frame
	RowNumber                     // ()
	Rank                          // ()
	DenseRank                     // ()
	PercentRank                   // ()
	CumeDist                      // ()
	Ntile                         // (buckets BIGINT)
	Lag                           // (value, offset BIGINT, default)
	Lead                          // (value, offset BIGINT, default)
	FirstValue                    // (value)
	LastValue                     // (value)
	NthValue                      // (value, n BIGINT)
	Fill                          // (value, the window's one sort key)
	// AnyCompatible(sought BOOLEAN, values...) says of a row that is not sought whether its partition has a sought one
	// with the same values wherever neither is NULL. Only rules make it.
	AnyCompatible
)

var windowNames = [...]string{
	"", "row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile",
	"lag", "lead", "first_value", "last_value", "nth_value", "fill", "any_compatible",
}

func (k WindowKind) String() string { return windowNames[k] }

// IsRank reports whether the function is row_number, rank or dense_rank.
func (k WindowKind) IsRank() bool { return RowNumber <= k && k <= DenseRank }

// Frame is the part of a partition that a row's window function sees.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
	Exclude    FrameExclusion
}

// DefaultFrame runs from the start of the partition to the row's last peer.
var DefaultFrame = Frame{
	Unit: RangeFrame, Start: FrameBound{Kind: UnboundedPreceding}, End: FrameBound{Kind: CurrentRow},
}

// FrameUnit is what the bounds of a frame count.
type FrameUnit uint8

// The units.
const (
	RangeFrame FrameUnit = iota
	RowsFrame
	GroupsFrame
)

// FrameBound is one end of a frame.
type FrameBound struct {
	Kind BoundKind
	// Offset is set for Preceding and Following. For rows and groups it is a BIGINT distance. For a range it is
	// the value at which the frame ends: the one sort key plus or minus the distance, in the key's type.
	Offset Expr
}

// BoundKind says where a frame ends.
type BoundKind uint8

// The kinds of bound.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
	// AtValue and PastValue start a frame of rows at the first whose first sort key reaches, or passes, the value
	// Offset. Where that is NULL, the frame starts at any row of the partition. Only rules make them.
	AtValue
	PastValue
)

// IsValue reports whether the kind is AtValue or PastValue.
func (k BoundKind) IsValue() bool { return k >= AtValue }

// FrameExclusion says which rows around the current one a frame leaves out.
type FrameExclusion uint8

// The exclusions.
const (
	ExcludeNothing FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// sameAggregate reports whether two aggregates, which may be nil, compute the same thing from equal arguments.
func sameAggregate(a, b *function.Aggregate) bool {
	return a == b || a != nil && b != nil && a.Name == b.Name && a.Variant == b.Variant && a.Result == b.Result
}
