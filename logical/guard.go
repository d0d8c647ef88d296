package logical

import (
	"math"
	"slices"

	"chevron/function"
	"chevron/types"
)

// NeedsGuard reports whether e, over columns from n or below, may fail for a row that the plan keeps from it, so
// that a rule must not move it past the filter or join that guards it.
//
// It is a sharper [CanFail]. Any sum may overflow, but price * quantity cannot where the table's exact bounds say
// that both are below a million. So each expression gets a magnitude, a bound on its absolute value, to compare
// with the range of its type. An infinite magnitude means that nothing is known.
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

// maxBoundSteps limits the calls and columns that one bound looks at. Without it, a chain of columns that each use
// the one before twice would take exponential time.
const maxBoundSteps = 512

func isExact(t types.Type) bool { return t.IsNumeric() && t.Layout() != types.Float }

// isMoment reports whether a type is of points in time. Their magnitude is in days from 1970.
func isMoment(t types.Type) bool {
	return t == types.Date || t == types.Timestamp || t == types.TimestampTZ
}

// maxSafeDays reaches a little past the year 9999. All arithmetic on points in time works that far, in any time zone.
const maxSafeDays = 3e6

// size returns the absolute value of the number that has some digits at the scale of a type.
func size(digits types.Int128, t types.Type) float64 {
	if isMoment(t) && t != types.Date {
		return math.Abs(digits.Float64()) / types.MicrosPerDay
	}
	return math.Abs(digits.Float64()) / math.Pow10(int(t.Scale))
}

// magnitudeOf returns a number a little short of where a type overflows, whichever the sign.
func magnitudeOf(t types.Type) float64 {
	if isMoment(t) {
		return maxSafeDays
	}
	if !isExact(t) || t.IsUnsigned() {
		return 0
	}
	_, greatest := t.Range()
	// The margin covers the rounding of magnitudes, which are floats.
	const margin = 0.9
	return margin * size(greatest, t)
}

// magnitude bounds the absolute value of an integer, a decimal or a point in time. It is infinite for any other.
func magnitude(e Expr, n Node, steps *int) float64 {
	t := e.Type()
	most := math.Inf(1)
	switch {
	case isExact(t):
		least, greatest := t.Range()
		most = max(size(least, t), size(greatest, t))
	case !isMoment(t):
		return most
	}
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
	*steps--
	if *steps >= 0 && isMoment(call.Type()) {
		return momentMagnitude(call, n, steps)
	}
	if *steps < 0 || slices.ContainsFunc(call.Args, func(arg Expr) bool { return !isExact(arg.Type()) }) {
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

// momentMagnitude bounds a point in time that is another one, cast or moved by days or by a constant interval.
func momentMagnitude(call *Call, n Node, steps *int) float64 {
	moves := len(call.Args) == 2 && (call.Fn.Name == "+" || call.Fn.Name == "-")
	if !moves && call.Fn.Role != function.RoleCast || !isMoment(call.Args[0].Type()) {
		return math.Inf(1)
	}
	// Rounding to a day and changing the time zone each move it by less than a day.
	days := magnitude(call.Args[0], n, steps) + 2
	if !moves {
		return days
	}
	if by, ok := call.Args[1].(*Const); ok && by.Type() == types.Duration && !by.Value.IsNull() {
		const longestMonth = 31
		i := types.As[types.Interval](by.Value)
		return days + math.Abs(float64(i.Months))*longestMonth + math.Abs(float64(i.Days)) +
			math.Abs(float64(i.Micros))/types.MicrosPerDay
	}
	return days + magnitude(call.Args[1], n, steps)
}

// columnMagnitude finds the node that defines a column, at or below n, and bounds the column there.
func columnMagnitude(column *ColumnRef, n Node, steps *int) float64 {
	*steps--
	if _, isHidden := n.(*Barrier); isHidden || *steps < 0 {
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
			if c.ID != column.ID || !c.IsDeclared() || facts == nil {
				continue
			}
			if known := &facts[c.Index]; !known.Min.IsNull() && !known.Max.IsNull() {
				return max(size(known.Min.Int128(), column.T), size(known.Max.Int128(), column.T))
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
		if at := slices.Index(n.Columns, column.ID); at >= 0 {
			var most float64
			for _, branch := range n.Branches {
				most = max(most, columnMagnitude(&ColumnRef{branch.Columns[at], column.T}, branch.Input, steps))
			}
			return most
		}
	}
	return math.Inf(1)
}
