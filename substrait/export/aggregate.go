package export

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"chevron/logical"
	"chevron/types"
)

func (x *exporter) aggregate(outer *scope, n *logical.Aggregate) relation {
	input := x.relation(outer, n.Input)
	s := input.scope(outer)
	columns := n.Keys.List()
	grouping := &pb.AggregateRel_Grouping{}
	rel := &pb.AggregateRel{
		Input:               input.rel,
		GroupingExpressions: x.expressions(s, x.refs(columns)),
		Groupings:           []*pb.AggregateRel_Grouping{grouping},
	}
	for i := range columns {
		grouping.ExpressionReferences = append(grouping.ExpressionReferences, uint32(i))
	}
	calls := n.Calls
	if len(columns) == 0 && len(calls) == 0 { // one row, which Substrait has only for a measure
		count, err := x.Aggregate("count_star")
		x.must(nil, err)
		calls = []logical.AggregateCall{count}
	}
	for _, call := range calls {
		measure := &pb.AggregateRel_Measure{Measure: x.measure(s, call)}
		if call.Filter != nil {
			measure.Filter = x.expression(s, call.Filter)
		}
		rel.Measures = append(rel.Measures, measure)
		columns = append(columns, call.ID)
	}
	return relation{&pb.Rel{RelType: &pb.Rel_Aggregate{Aggregate: rel}}, columns}
}

// standardAggregates has the standard name of each aggregate that has one, and any option that it needs.
var standardAggregates = map[string]standardCall{
	"count_star":            {name: "count"},
	"count":                 {name: "count"},
	"sum":                   {name: "sum"},
	"avg":                   {name: "avg"},
	"min":                   {name: "min"},
	"max":                   {name: "max"},
	"bool_and":              {name: "bool_and"},
	"bool_or":               {name: "bool_or"},
	"product":               {name: "product"},
	"corr":                  {name: "corr"},
	"mode":                  {name: "mode"},
	"approx_count_distinct": {name: "approx_count_distinct"},
	"string_agg":            {name: "string_agg"},
	"median":                {name: "median", enums: []string{"EXACT"}},
	"any_value":             {name: "any_value", option: "ignore_nulls:TRUE"},
	"stddev_samp":           {name: "std_dev", enums: []string{"SAMPLE"}},
	"stddev_pop":            {name: "std_dev", enums: []string{"POPULATION"}},
	"var_samp":              {name: "variance", enums: []string{"SAMPLE"}},
	"var_pop":               {name: "variance", enums: []string{"POPULATION"}},
}

func (x *exporter) measure(s *scope, call logical.AggregateCall) *pb.AggregateFunction {
	f, known := standardAggregates[call.Fn.Name]
	if !known {
		x.refuse("the aggregate %s", call.Fn.Name)
	}
	f.args = call.Args
	switch f.name {
	case "avg", "median": // whose standard result has the type of its argument
		if call.Fn.Result == types.Double {
			f.args = x.castAll(f.args, types.Double)
		}
	case "sum": // whose standard result for integers is an i64
		if call.Fn.Result == types.HugeInt {
			f.args = x.castAll(f.args, wholeDecimal)
		}
	case "string_agg":
		if len(f.args) == 1 {
			f.args = []logical.Expr{f.args[0], &logical.Const{Value: types.VarcharOf(",")}}
		}
	}
	written := &pb.AggregateFunction{
		OutputType: x.typeOf(call.Fn.Result),
		Phase:      pb.AggregationPhase_AGGREGATION_PHASE_INITIAL_TO_RESULT,
		Sorts:      x.sorts(s, call.OrderBy),
		Invocation: pb.AggregateFunction_AGGREGATION_INVOCATION_ALL,
	}
	if call.Distinct {
		written.Invocation = pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT
	}
	written.FunctionReference, written.Arguments, written.Options = x.invoke(s, f)
	return written
}

func (x *exporter) window(outer *scope, n *logical.Window) relation {
	input := x.relation(outer, n.Input)
	s, columns := input.scope(outer), slices.Clone(input.columns)
	values := x.expressions(s, x.refs(columns))
	for _, call := range n.Calls {
		written := x.windowCall(s, call)
		written.Partitions = x.expressions(s, x.refs(n.PartitionBy.List()))
		written.Sorts = x.sorts(s, n.OrderBy)
		columns = append(columns, call.ID)
		values = append(values, &pb.Expression{RexType: &pb.Expression_WindowFunction_{WindowFunction: written}})
	}
	return relation{input.projected(values), columns}
}

func (x *exporter) windowCall(s *scope, call logical.WindowCall) *pb.Expression_WindowFunction {
	frame := call.Frame
	switch {
	case call.IgnoreNulls || call.Filter != nil || len(call.OrderBy) > 0:
		x.refuse("a window function with IGNORE NULLS, FILTER or an order of its own")
	case frame.Unit == logical.GroupsFrame || frame.Exclude != logical.ExcludeNothing:
		x.refuse("a window frame with GROUPS or EXCLUDE")
	}
	written := &pb.Expression_WindowFunction{
		OutputType: x.typeOf(x.TypeOf(call.ID)),
		Phase:      pb.AggregationPhase_AGGREGATION_PHASE_INITIAL_TO_RESULT,
		BoundsType: pb.Expression_WindowFunction_BOUNDS_TYPE_RANGE,
		LowerBound: x.bound(frame.Start),
		UpperBound: x.bound(frame.End),
		Invocation: pb.AggregateFunction_AGGREGATION_INVOCATION_ALL,
	}
	if frame.Unit == logical.RowsFrame {
		written.BoundsType = pb.Expression_WindowFunction_BOUNDS_TYPE_ROWS
	}
	if call.Kind == logical.OverFrame {
		m := x.measure(s, call.AggregateCall)
		written.FunctionReference = m.FunctionReference
		written.Arguments = m.Arguments
		written.Options = m.Options
		written.Invocation = m.Invocation
		return written
	}
	if call.Kind == logical.Fill {
		x.refuse("the window function %s", call.Kind)
	}
	f := standardCall{name: call.Kind.String(), args: call.Args}
	written.FunctionReference, written.Arguments, _ = x.invoke(s, f)
	return written
}

func (x *exporter) bound(bound logical.FrameBound) *pb.Expression_WindowFunction_Bound {
	written := &pb.Expression_WindowFunction_Bound{}
	switch distance := x.distance(bound.Offset); {
	case bound.Kind == logical.UnboundedPreceding || bound.Kind == logical.UnboundedFollowing:
		end := &pb.Expression_WindowFunction_Bound_Unbounded{}
		written.Kind = &pb.Expression_WindowFunction_Bound_Unbounded_{Unbounded: end}
	case distance == 0:
		end := &pb.Expression_WindowFunction_Bound_CurrentRow{}
		written.Kind = &pb.Expression_WindowFunction_Bound_CurrentRow_{CurrentRow: end}
	case bound.Kind == logical.Preceding:
		end := &pb.Expression_WindowFunction_Bound_Preceding{Offset: distance}
		written.Kind = &pb.Expression_WindowFunction_Bound_Preceding_{Preceding: end}
	default:
		end := &pb.Expression_WindowFunction_Bound_Following{Offset: distance}
		written.Kind = &pb.Expression_WindowFunction_Bound_Following_{Following: end}
	}
	return written
}

// distance returns how far a bound reaches. That of a range is the sort key plus or minus the distance.
func (x *exporter) distance(offset logical.Expr) int64 {
	if offset == nil {
		return 0
	}
	if end, ok := offset.(*logical.Call); ok && len(end.Args) == 2 && (end.Fn.Name == "+" || end.Fn.Name == "-") {
		offset = end.Args[1]
	}
	if c, ok := offset.(*logical.Const); ok && c.Type().IsInteger() && !c.Value.IsNull() {
		if distance, fits := c.Value.Int128().Int64(); fits && distance >= 0 {
			return distance
		}
	}
	x.refuse("a window frame whose distance is not a constant integer")
	return 0
}
