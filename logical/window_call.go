package logical

import (
	"slices"

	"chevron/fault"
	"chevron/types"
)

// WindowKindOf returns the window function with a name, and [OverFrame] for any other name.
func WindowKindOf(name string) WindowKind {
	return WindowKind(max(0, slices.Index(windowNames[:AnyCompatible], name)))
}

// WindowCall returns a call of a window function other than [OverFrame], as a new column with the default frame.
func (b *Builder) WindowCall(kind WindowKind, args ...Expr) (WindowCall, error) {
	var params []types.Type
	result, required := types.BigInt, 0
	switch kind {
	case PercentRank, CumeDist:
		result = types.Double
	case Ntile:
		params = []types.Type{types.BigInt}
		required = 1
	case Fill:
		for _, arg := range args {
			t := arg.Type()
			if !t.IsNumeric() && !t.IsTimestamp() && t != types.Date && t != types.Time {
				return WindowCall{}, fault.New(fault.Invalid,
					"fill takes numbers, dates and times as its value and in its ORDER BY, not %s", t)
			}
			params = append(params, t)
		}
		if len(args) != 2 {
			return WindowCall{}, fault.New(fault.Invalid, "fill takes one value, and one expression in its ORDER BY")
		}
		result = params[0]
	case Lag, Lead, FirstValue, LastValue, NthValue:
		if len(args) > 0 {
			result = args[0].Type()
		}
		params = []types.Type{result}
		required = 1
		switch kind {
		case NthValue:
			params = append(params, types.BigInt)
			required = 2
		case Lag, Lead:
			params = append(params, types.BigInt, result)
		}
	}
	if len(args) < required || len(args) > len(params) {
		return WindowCall{}, fault.New(fault.Invalid,
			"the window function %s does not take %d arguments", kind, len(args))
	}
	if kind == Lag || kind == Lead {
		defaults := []Expr{nil, &Const{Value: types.BigIntOf(1)}, NullOf(result)}
		args = slices.Concat(args, defaults[len(args):])
	}
	args, err := b.castAll(args, params)
	call := AggregateCall{ID: b.NewColumn(kind.String(), result), Args: args}
	return WindowCall{AggregateCall: call, Kind: kind, Frame: DefaultFrame}, err
}

// NumberRows adds a column that counts the rows of each partition from 1.
func (b *Builder) NumberRows(input Node, partitionBy ColSet, orderBy []SortKey) (Node, ColumnID) {
	id := b.NewColumn(RowNumber.String(), types.BigInt)
	call := WindowCall{AggregateCall: AggregateCall{ID: id}, Kind: RowNumber, Frame: DefaultFrame}
	return New(&Window{Input: input, PartitionBy: partitionBy, OrderBy: orderBy, Calls: []WindowCall{call}}), id
}

// ResolveRange turns the distances in a RANGE frame's bounds into the values at
// which it ends. It returns the sort key, cast to the type that those need.
func (b *Builder) ResolveRange(frame *Frame, key Expr, descending bool) (Expr, error) {
	// A time plus a distance would wrap around at midnight, so it becomes a timestamp.
	if key.Type() == types.Time {
		timestamp, err := b.Call("+", &Const{Value: types.ValueOf(types.Date, int64(0))}, key)
		if err != nil {
			return nil, err
		}
		key = timestamp
	}
	operands := []Expr{key}
	var bounds []*FrameBound
	for _, bound := range []*FrameBound{&frame.Start, &frame.End} {
		if bound.Offset == nil {
			continue
		}
		if c, ok := bound.Offset.(*Const); ok && isNegative(c.Value) {
			return nil, fault.New(fault.Invalid, "the distance in a RANGE frame cannot be negative")
		}
		operator := "+"
		if (bound.Kind == Preceding) != descending {
			operator = "-"
		}
		end, err := b.Call(operator, key, bound.Offset)
		if err != nil {
			return nil, err
		}
		operands = append(operands, end)
		bounds = append(bounds, bound)
	}
	operands, err := b.Meet(types.Ordered, operands...)
	if err != nil {
		return nil, err
	}
	for i, bound := range bounds {
		bound.Offset = operands[i+1]
	}
	return operands[0], nil
}

func isNegative(v types.Value) bool {
	switch {
	case v.IsNull():
		return false
	case v.Type == types.Duration:
		return types.As[types.Interval](v).Compare(types.Interval{}) < 0
	case v.Type.Layout() == types.Float:
		return types.As[float64](v) < 0
	}
	return v.Type.IsNumeric() && v.Int128().Less(types.Int128{})
}
