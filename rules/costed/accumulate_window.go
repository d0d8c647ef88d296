package costed

import (
	"slices"

	"chevron/logical"
	"chevron/types"
)

var wholePartition = logical.Frame{
	Start: logical.FrameBound{Kind: logical.UnboundedPreceding},
	End:   logical.FrameBound{Kind: logical.UnboundedFollowing},
}

// interleaving is the union of the two inputs of an accumulation, while its columns are added.
type interleaving struct {
	*accumulation
	*logical.Stack
	// isCounted is the column that says which input a row is from.
	isCounted logical.ColumnID
}

// orderBy returns the order in which an asking row comes just after the counted rows that it matches by a
// lexicographic inequality, whose first operands are not NULL.
func (u *interleaving) orderBy(terms ...*logical.Compare) (keys []logical.SortKey) {
	for i, c := range terms {
		if i > 0 {
			// Among ties, an asking row with a NULL matches none, and a counted row with one is matched by none.
			place := func(e logical.Expr, ifNull int64) logical.Expr {
				return logical.NewIf(&logical.IsNull{Input: e}, bigInt(ifNull), bigInt(0))
			}
			keys = append(keys, logical.SortKey{Column: u.Add("null", place(c.Left, -1), place(c.Right, 1))})
		}
		keys = append(keys, logical.SortKey{Column: u.Add("position", c.Left, c.Right), Descending: !looksBack(c)})
	}
	return append(keys, logical.SortKey{Column: u.isCounted, Descending: takesTies(terms[len(terms)-1])})
}

// frameOf returns the rows that an asking row matches, once they are in order.
func (u *interleaving) frameOf(m matchCase) logical.Frame {
	if m.order == nil {
		return wholePartition
	}
	frame := logical.DefaultFrame
	frame.Unit = logical.RowsFrame
	if m.start != nil {
		frame.Start = logical.FrameBound{Kind: logical.PastValue, Offset: u.Ref(u.Add("start", m.start.Left, nil))}
		if takesTies(m.start) {
			frame.Start.Kind = logical.AtValue
		}
	}
	return frame
}

// ofCounted restates a call over the counted rows of the union.
func (u *interleaving) ofCounted(call logical.AggregateCall) logical.AggregateCall {
	filter := u.isCounted
	if call.Filter != nil {
		filter = u.Add("filter", nil, call.Filter)
		call.Filter = nil
	}
	call = mapCall(call, func(arg logical.Expr) logical.Expr {
		if _, ok := arg.(*logical.Const); ok {
			return arg
		}
		return u.Ref(u.Add("argument", nil, arg))
	})
	call.Filter = u.Ref(filter)
	call.OrderBy = mapOrder(call.OrderBy, func(id logical.ColumnID) logical.ColumnID {
		return u.Add("order", nil, u.Ref(id))
	})
	return call
}

// runningTotals returns the keys and the partial results of the asking rows that have matches in one case.
func (a *accumulation) runningTotals(m matchCase, readAsking, readCounted reader) logical.Branch {
	asking, askingIDs := readAsking()
	counted, countedIDs := readCounted()
	u := &interleaving{accumulation: a, Stack: a.NewStack(askingIDs, countedIDs)}
	var columns []logical.ColumnID
	for _, key := range a.keys {
		columns = append(columns, u.Add(a.NameOf(key.ID), key.Expr, nil))
	}
	u.isCounted = u.Add("counted", logical.False, logical.True)
	window := &logical.Window{}
	for _, key := range m.keys {
		window.PartitionBy = window.PartitionBy.With(u.Add("key", key.Left, key.Right))
	}
	var crossOrder []logical.SortKey
	if m.order != nil {
		window.OrderBy = u.orderBy(m.order...)
	}
	if m.cross != nil {
		crossOrder = u.orderBy(m.cross)
	}
	frame := u.frameOf(m)
	for _, call := range a.calls {
		partial := u.ofCounted(a.partialOf(call))
		window.Calls = append(window.Calls, logical.WindowCall{AggregateCall: partial, Frame: frame})
		columns = append(columns, partial.ID)
	}
	matches := u.ofCounted(a.aggregateCall("count_star"))
	window.Calls = append(window.Calls, logical.WindowCall{AggregateCall: matches, Frame: frame})

	askingFilter, countedFilter := m.filters()
	window.Input = u.Of(filtered(asking, askingIDs, askingFilter), filtered(counted, countedIDs, countedFilter))
	if crossOrder != nil {
		u.cutIntoBlocks(window, crossOrder)
	}
	return logical.Branch{Columns: columns, Input: logical.NewFilter(logical.New(window), []logical.Expr{
		&logical.Not{Input: a.Ref(u.isCounted)},
		&logical.Compare{Op: logical.Greater, Left: a.Ref(matches.ID), Right: bigInt(0)},
	})}
}

// filtered returns the rows that meet some conditions, leaving out the tests for NULLs that there cannot be.
func filtered(input logical.Node, ids logical.Renaming, conditions []logical.Expr) logical.Node {
	var needed []logical.Expr
	for _, e := range conditions {
		e = ids.Expr(e)
		if not, ok := e.(*logical.Not); ok {
			if test, ok := not.Input.(*logical.IsNull); ok && logical.NeverNull(test.Input, input.Props().NotNull) {
				continue
			}
		}
		if !slices.ContainsFunc(needed, func(other logical.Expr) bool { return logical.Same(e, other) }) {
			needed = append(needed, e)
		}
	}
	return logical.NewFilter(input, needed)
}

// rankBits covers the rows of any window.
const rankBits = 32

// cutIntoBlocks makes a second inequality a part of a window's partitions. The rows are numbered in the given order,
// so that a counted row c must have a lower number than an asking row a. Then there is exactly one bit, the highest in
// which they differ, at which
//
//	a >> bit  =  (c >> bit) + 1,  and that is odd.
//
// So each row is repeated for every bit at which its side of this is odd, and that side names its block.
func (u *interleaving) cutIntoBlocks(window *logical.Window, order []logical.SortKey) {
	numbered, number := u.NumberRows(window.Input, window.PartitionBy, order)
	size, ranking := u.aggregateCall("count_star"), *numbered.(*logical.Window)
	ranking.Calls = append(slices.Clip(ranking.Calls), logical.WindowCall{AggregateCall: size, Frame: wholePartition})

	bits := make([]types.Value, rankBits)
	for i := range bits {
		bits[i] = types.BigIntOf(int64(i))
	}
	bit := logical.Assignment{
		ID:   u.NewColumn("bit", types.BigInt),
		Expr: &logical.Const{Value: types.NestedOf(types.List(types.BigInt), bits)},
	}
	repeated := logical.New(&logical.Unnest{Input: logical.New(&ranking), Lists: []logical.Assignment{bit}})
	shifted := func(id logical.ColumnID) logical.Expr { return u.call(">>", u.Ref(id), u.Ref(bit.ID)) }
	block := u.Assign("block", u.call("+", shifted(number), logical.NewIf(u.Ref(u.isCounted), bigInt(1), bigInt(0))))
	window.Input = logical.NewFilter(logical.Extend(repeated, block), []logical.Expr{
		&logical.Compare{Op: logical.Greater, Left: shifted(size.ID), Right: bigInt(0)},
		&logical.Compare{Op: logical.Equal, Left: u.call("&", u.Ref(block.ID), bigInt(1)), Right: bigInt(1)},
	})
	window.PartitionBy = window.PartitionBy.With(bit.ID).With(block.ID)
}
