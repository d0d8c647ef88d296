package physical

import (
	"slices"

	"chevron/function"
	"chevron/logical"
	"chevron/physical/order"
	"chevron/physical/window"
)

func (l *lowerer) window(n *logical.Window, needed logical.ColSet) stream {
	if joined := l.joinTotals(n, needed); joined != nil {
		return l.lower(joined, needed)
	}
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

// joinTotals spells a window of aggregates over whole partitions as a grouping and a join, which
// need no sort. It returns nil for any other window, and where the partitions are expected to be tiny.
//
//	Window(x, sum(v) partition by k)  =>  With(x, Ref JOIN Aggregate(Ref, sum(v) by k) ON k)
func (l *lowerer) joinTotals(n *logical.Window, needed logical.ColSet) logical.Node {
	const minRowsPerPartition = 8
	if n.PartitionBy.IsEmpty() || len(n.OrderBy) > 0 || slices.ContainsFunc(n.Calls, isNotTotal) ||
		l.estimate(logical.NewDistinct(n.Input, n.PartitionBy))*minRowsPerPartition > l.estimate(n.Input) {
		return nil
	}
	totals := &logical.Aggregate{Keys: n.PartitionBy}
	read := n.PartitionBy
	for _, call := range n.Calls {
		totals.Calls, read = append(totals.Calls, call.AggregateCall), read.Union(call.Columns())
	}
	passed := needed.Intersect(n.Input.Props().Output).Union(n.PartitionBy)
	shared, definition := l.NewShared(), logical.NewProject(n.Input, passed.Union(read), nil)
	reader := func(columns logical.ColSet) logical.Node {
		return logical.New(&logical.Ref{ID: shared, Columns: columns.List(), Sources: columns.List(), Like: definition})
	}
	totals.Input = reader(read)
	projection := l.Project(logical.New(totals))
	var on []logical.Expr
	for key := range n.PartitionBy.All() {
		on = append(on, &logical.Compare{Op: logical.NotDistinct, Left: l.Ref(key), Right: l.Ref(projection.Copy(key))})
	}
	join := logical.NewJoin(logical.InnerJoin, reader(passed), projection.Only(logical.Defines(totals)), on)
	return logical.New(&logical.With{ID: shared, Definition: definition, Body: join})
}

// isNotTotal reports whether a call of a window without an order is anything but an aggregate of its whole partition.
func isNotTotal(call logical.WindowCall) bool {
	reaches := func(bound logical.FrameBound, end logical.BoundKind) bool {
		return bound.Kind == end || bound.Kind == logical.CurrentRow && call.Frame.Unit != logical.RowsFrame
	}
	return call.Kind != logical.OverFrame || call.Frame.Exclude != logical.ExcludeNothing ||
		call.OrderBy == nil && call.Fn.Traits.Has(function.NeedsOrder) ||
		!reaches(call.Frame.Start, logical.UnboundedPreceding) || !reaches(call.Frame.End, logical.UnboundedFollowing)
}

func (l *lowerer) windowCall(wanted *shape, call logical.WindowCall) window.Call {
	lowered := window.Call{Kind: call.Kind, Type: l.TypeOf(call.ID), IgnoreNulls: call.IgnoreNulls, Frame: call.Frame, Start: -1, End: -1}
	if call.Kind == logical.OverFrame {
		if lowered.Call = l.aggregateCall(wanted, call.AggregateCall); lowered.Fn != call.Fn && call.OrderBy == nil {
			lowered.Plain = call.Fn
		}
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
