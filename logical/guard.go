package logical

import (
	"math"
	"slices"

	"chevron/catalog"
	"chevron/function"
	"chevron/types"
)

// NeedsGuard reports whether e, over columns from n or below, may fail for a row that the plan keeps
// from it. That is [CanFail], but for arithmetic that the bounds of the tables keep from overflowing.
func NeedsGuard(e Expr, n Node) bool {
	return Contains(e, func(e Expr) bool {
		call, ok := e.(*Call)
		if !ok || !call.Fn.Traits.Has(function.CanFail) {
			return false
		}
		steps := maxBoundSteps
		return callMagnitude(call, n, &steps) >= magnitudeOf(call.Type())
	})
}

// AnyNeedsGuard is [NeedsGuard] for the expressions of a node.
func AnyNeedsGuard(n Node) bool {
	return slices.ContainsFunc(ExprsOf(n), func(e Expr) bool { return NeedsGuard(e, n) })
}

// maxBoundSteps keeps columns that are each defined by the last one twice from taking exponential time.
const maxBoundSteps = 512

func isExact(t types.Type) bool { return t.IsNumeric() && t.Layout() != types.Float }

func size(digits types.Int128, t types.Type) float64 {
	return math.Abs(digits.Float64()) / math.Pow10(int(t.Scale))
}

// magnitudeOf returns a number a little short of where a type overflows, whichever the sign.
func magnitudeOf(t types.Type) float64 {
	if !isExact(t) || t.IsUnsigned() {
		return 0
	}
	_, greatest := t.Range()
	return 0.9 * size(greatest, t)
}

// magnitude bounds the absolute value of an integer or decimal expression. It is infinite for any other.
func magnitude(e Expr, n Node, steps *int) float64 {
	t := e.Type()
	if !isExact(t) {
		return math.Inf(1)
	}
	least, greatest := t.Range()
	most := max(size(least, t), size(greatest, t))
	switch e := e.(type) {
	case *Const:
		if e.Value.IsNull() {
			return 0
		}
		return size(e.Value.Int128(), t)
	case *ColumnRef:
		return min(most, columnMagnitude(e, n, steps))
	case *Call:
		return min(most, callMagnitude(e, n, steps))
	case *Coalesce:
		return greatestMagnitude(e.Terms, n, steps)
	case *Case:
		return max(greatestMagnitude(e.Results, n, steps), magnitude(e.Else, n, steps))
	}
	return most
}

func greatestMagnitude(exprs []Expr, n Node, steps *int) (most float64) {
	for _, e := range exprs {
		most = max(most, magnitude(e, n, steps))
	}
	return most
}

func callMagnitude(call *Call, n Node, steps *int) float64 {
	if *steps--; *steps < 0 || slices.ContainsFunc(call.Args, func(arg Expr) bool { return !isExact(arg.Type()) }) {
		return math.Inf(1)
	}
	switch role := call.Fn.Role; {
	case role == function.RoleCast:
		return magnitude(call.Args[0], n, steps) + 1 // it may round up
	case len(call.Args) == 2 && (role == function.RoleAdd || role == function.RoleSubtract):
		return magnitude(call.Args[0], n, steps) + magnitude(call.Args[1], n, steps)
	case len(call.Args) == 2 && role == function.RoleMultiply:
		return magnitude(call.Args[0], n, steps) * magnitude(call.Args[1], n, steps)
	}
	return math.Inf(1)
}

func columnMagnitude(column *ColumnRef, n Node, steps *int) float64 {
	if *steps--; *steps < 0 {
		return math.Inf(1)
	}
	for _, input := range n.Inputs() {
		if input.Props().Output.Has(column.ID) {
			return columnMagnitude(column, input, steps)
		}
	}
	switch n := n.(type) {
	case *Scan:
		facts := n.Table.Facts().Columns
		for _, c := range n.Columns {
			if c.ID == column.ID && c.Index != catalog.RowID && c.Path == nil && facts != nil && !facts[c.Index].Min.IsNull() && !facts[c.Index].Max.IsNull() {
				return max(size(facts[c.Index].Min.Int128(), column.T), size(facts[c.Index].Max.Int128(), column.T))
			}
		}
	case *Project:
		if at := slices.IndexFunc(n.Computed, func(a Assignment) bool { return a.ID == column.ID }); at >= 0 {
			return magnitude(n.Computed[at].Expr, n.Input, steps)
		}
	case *Aggregate:
		if at := slices.IndexFunc(n.Calls, func(call AggregateCall) bool { return call.ID == column.ID }); at >= 0 {
			switch call, rows := n.Calls[at], float64(n.Input.Props().MaxRows)+1; call.Fn.Role {
			case function.RoleCountRows, function.RoleCount:
				return rows
			case function.RoleSum:
				return rows * magnitude(call.Args[0], n.Input, steps)
			}
		}
	case *Ref:
		if at := slices.Index(n.Columns, column.ID); at >= 0 && n.Like != nil {
			return columnMagnitude(&ColumnRef{n.Sources[at], column.T}, n.Like, steps)
		}
	case *Union:
		at, most := slices.Index(n.Columns, column.ID), 0.0
		for i := 0; i < len(n.Branches) && at >= 0; i++ {
			most = max(most, columnMagnitude(&ColumnRef{n.Branches[i].Columns[at], column.T}, n.Branches[i].Input, steps))
		}
		if at >= 0 {
			return most
		}
	}
	return math.Inf(1)
}
