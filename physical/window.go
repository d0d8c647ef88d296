package physical

import (
	"chevron/logical"
	"chevron/physical/order"
	"chevron/physical/window"
)

func (l *lowerer) window(n *logical.Window, needed logical.ColSet) stream {
	var wanted shape
	columns := needed.Intersect(n.Input.Props().Output).List()
	w := &window.Window{
		Pass: wanted.addAll(l.refs(columns)), PartitionBy: wanted.addAll(l.refs(n.PartitionBy.List())), OrderBy: l.orderKeys(&wanted, n.OrderBy),
	}
	for _, call := range n.Calls {
		if needed.Has(call.ID) {
			w.Calls, columns = append(w.Calls, l.windowCall(&wanted, call)), append(columns, call.ID)
		}
	}
	input := l.feed(n.Input, &wanted)
	w.Input, w.Columns = input.operator, wanted.types()
	if len(w.PartitionBy)+len(w.OrderBy) > 0 {
		var keys []order.Key
		for _, column := range w.PartitionBy {
			keys = append(keys, order.Key{Column: column})
		}
		w.Input = order.NewSort(w.Input, w.Columns, append(keys, w.OrderBy...))
	}
	return l.profiled(n, "window", w, columns, input)
}

func (l *lowerer) windowCall(wanted *shape, call logical.WindowCall) window.Call {
	lowered := window.Call{Kind: call.Kind, Type: l.TypeOf(call.ID), IgnoreNulls: call.IgnoreNulls, Frame: call.Frame, Start: -1, End: -1}
	if call.Kind == logical.OverFrame {
		lowered.Call = l.aggregateCall(wanted, call.AggregateCall)
	} else {
		lowered.Args = wanted.addAll(call.Args)
		if call.OrderBy != nil {
			lowered.OrderBy = l.orderKeys(wanted, call.OrderBy)
		}
	}
	if offset := call.Frame.Start.Offset; offset != nil {
		lowered.Start = wanted.add(offset)
	}
	if offset := call.Frame.End.Offset; offset != nil {
		lowered.End = wanted.add(offset)
	}
	return lowered
}
