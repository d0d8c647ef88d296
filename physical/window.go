package physical

import (
	"chevron/logical"
	"chevron/physical/window"
)

func (l *lowerer) window(n *logical.Window, needed logical.ColSet) stream {
	var wanted projectionList
	columns := needed.Intersect(n.Input.Props().Output).List()
	w := &window.Window{
		Pass:        wanted.addAll(l.refs(columns)),
		PartitionBy: wanted.addAll(l.refs(n.PartitionBy.List())),
		OrderBy:     l.orderKeys(&wanted, n.OrderBy),
		Leading:     int(n.MaxRank),
	}
	for _, call := range n.Calls {
		if needed.Has(call.ID) {
			w.Calls = append(w.Calls, l.windowCall(&wanted, call))
			columns = append(columns, call.ID)
		}
	}
	input := l.feed(n.Input, &wanted)
	w.Input, w.Columns = input.operator, wanted.types()
	return l.profiled(n, "window", w, columns, input)
}

func (l *lowerer) windowCall(wanted *projectionList, call logical.WindowCall) window.Call {
	none := window.Operand{Column: -1, Fixed: 1}
	lowered := window.Call{
		Kind: call.Kind, Type: l.TypeOf(call.ID), IgnoreNulls: call.IgnoreNulls, Frame: call.Frame, N: none,
	}
	operand := func(e logical.Expr, mayBeFixed bool) window.Operand {
		if e == nil {
			return none
		}
		if number, ok := logical.AsBigInt(e); ok && mayBeFixed {
			return window.Operand{Column: -1, Fixed: number}
		}
		return window.Operand{Column: wanted.add(e)}
	}
	countsRows := call.Frame.Unit != logical.RangeFrame
	lowered.Start = operand(call.Frame.Start.Offset, countsRows && !call.Frame.Start.Kind.IsValue())
	lowered.End = operand(call.Frame.End.Offset, countsRows)
	if call.OrderBy != nil {
		lowered.OrderBy = l.orderKeys(wanted, call.OrderBy)
	}
	if call.Kind == logical.OverFrame {
		lowered.Call = l.aggregateCall(wanted, call.AggregateCall)
		lowered.Plain, lowered.Distinct = call.Fn, dropsDuplicates(call.AggregateCall)
		return lowered
	}
	for i, arg := range call.Args {
		if i == 1 && call.Kind != logical.AnyCompatible && call.Kind != logical.Fill || call.Kind == logical.Ntile {
			lowered.N = operand(arg, true)
		} else {
			lowered.Args = append(lowered.Args, wanted.add(arg))
		}
	}
	lowered.Filter = -1
	return lowered
}
