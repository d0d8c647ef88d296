package substrait

import (
	"slices"

	"chevron/internal/slice"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"chevron/logical"
	"chevron/types"
)

// windowFunction is a window function in an expression or in a window relation.
type windowFunction interface {
	aggregation
	GetBoundsType() pb.Expression_WindowFunction_BoundsType
	GetLowerBound() *pb.Expression_WindowFunction_Bound
	GetUpperBound() *pb.Expression_WindowFunction_Bound
}

func (im *importer) windowRelation(outer *scope, rel *pb.ConsistentPartitionWindowRel) relation {
	r := im.relation(outer, rel.GetInput())
	s := r.scope(outer)
	s.windowed = r.node
	functions := rel.GetWindowFunctions()
	values := slice.Map(functions, func(f *pb.ConsistentPartitionWindowRel_WindowRelFunction) logical.Expr {
		return im.window(s, f, rel.GetPartitionExpressions(), rel.GetSorts())
	})
	return im.extend(r, s.windowed, values)
}

// window puts a window function over the scope's input, and returns its value.
func (im *importer) window(
	s *scope,
	f windowFunction,
	partitions []*pb.Expression,
	sorts []*pb.SortField,
) logical.Expr {
	if s.windowed == nil {
		return im.refuse("window function outside a projection")
	}
	inner := &scope{columns: s.columns, outer: s.outer}
	call, value := im.windowCall(im.newCall(inner, f), f)
	keys, terms := im.expressions(inner, partitions), im.sortTerms(inner, sorts)
	call.Frame = im.frame(f, terms)
	if im.err != nil {
		return failed
	}
	projection := im.Project(s.windowed)
	partitionBy := slice.Map(keys, func(key logical.Expr) logical.ColumnID { return projection.Add("partition", key) })
	window := &logical.Window{
		PartitionBy: logical.SetOf(partitionBy...),
		OrderBy:     sortKeys(projection, terms),
		Input:       projection.Extended(),
		Calls:       []logical.WindowCall{call},
	}
	// Calls with the same partitions and order share one operator, unless one reads the result of another.
	below, ok := window.Input.(*logical.Window)
	sameWindow := ok && below.PartitionBy == window.PartitionBy && slices.Equal(below.OrderBy, window.OrderBy)
	if sameWindow && !window.Calls[0].Columns().Intersects(logical.Defines(below)) {
		window.Input = below.Input
		window.Calls = slices.Concat(below.Calls, window.Calls)
	}
	s.windowed = logical.New(window)
	return value
}

func (im *importer) windowCall(c *call, f windowFunction) (logical.WindowCall, logical.Expr) {
	kind := logical.WindowKindOf(c.name)
	if kind == logical.OverFrame {
		m := im.measure(c, f)
		return logical.WindowCall{AggregateCall: m.call}, m.value
	}
	if f.GetInvocation() == pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT {
		im.invalid("%s takes no DISTINCT", c.name)
	}
	if kind == logical.Fill {
		im.refuse("the window function %s", kind)
	}
	if kind == logical.NthValue {
		c.option("on_domain_error", "NULL")
	}
	call, err := im.WindowCall(kind, c.args...)
	if !im.ok(err) {
		return call, failed
	}
	return call, c.finish(im.Ref(call.ID))
}

// frame counts rows unless it says otherwise. For a range it casts the one sort term as its bounds need.
func (im *importer) frame(f windowFunction, terms []sortTerm) logical.Frame {
	frame := logical.Frame{
		Unit:  logical.RowsFrame,
		Start: frameBound(f.GetLowerBound(), logical.UnboundedPreceding),
		End:   frameBound(f.GetUpperBound(), logical.UnboundedFollowing),
	}
	if f.GetBoundsType() != pb.Expression_WindowFunction_BOUNDS_TYPE_RANGE {
		return frame
	}
	frame.Unit = logical.RangeFrame
	switch {
	case frame.Start.Offset == nil && frame.End.Offset == nil:
	case len(terms) != 1 || !terms[0].value.Type().IsNumeric() || !logical.IsRepeatable(terms[0].value):
		im.refuse("range frame with a distance over anything but one number to sort by")
	default:
		terms[0].value = im.must(im.ResolveRange(&frame, terms[0].value, terms[0].descending))
	}
	return frame
}

// frameBound takes a negative distance for one in the other direction.
func frameBound(bound *pb.Expression_WindowFunction_Bound, unbounded logical.BoundKind) logical.FrameBound {
	ahead := bound.GetFollowing().GetOffset() - bound.GetPreceding().GetOffset()
	switch {
	case bound.GetKind() == nil || bound.GetUnbounded() != nil:
		return logical.FrameBound{Kind: unbounded}
	case ahead < 0:
		return logical.FrameBound{Kind: logical.Preceding, Offset: constant(types.BigInt, -ahead)}
	case ahead > 0:
		return logical.FrameBound{Kind: logical.Following, Offset: constant(types.BigInt, ahead)}
	}
	return logical.FrameBound{Kind: logical.CurrentRow}
}
