package logical

import (
	"math"
	"slices"

	"chevron/catalog"
	"chevron/function"
)

// Barrier has the rows of a view whose reader may not see all that it reads. It keeps the reader's query from learning
// about the other rows:
//
//   - Nothing enters but conditions that are [IsLeakproof] and runtime filters, so no expression of the reader's can
//     fail on a hidden row.
//   - No fact or estimate leaves. Those would decide which of the reader's expressions run, and so which fail.
//   - No dictionary leaves, and an error from below loses its message.
type Barrier struct {
	derived
	Input Node
	View  catalog.Name
	// Size is the rows of the largest table below, to the nearest power of ten, and Entered counts the conditions that
	// have entered. They are all that estimates may go by.
	Size    float64
	Entered int
}

// NewBarrier returns the barrier of a view.
func NewBarrier(view catalog.Name, input Node) *Barrier {
	rows := 1.0
	Walk(input, func(n Node) bool {
		if scan, ok := n.(*Scan); ok {
			rows = max(rows, float64(scan.Table.Facts().Rows))
		}
		return true
	})
	return New(&Barrier{Input: input, View: view, Size: math.Pow(10, math.Round(math.Log10(rows)))})
}

// Inputs implements [Node].
func (n *Barrier) Inputs() []Node { return []Node{n.Input} }

func (n *Barrier) derive() Props {
	return Props{Output: n.Input.Props().Output, Outer: n.Input.Props().Outer, MaxRows: Unbounded}
}

func (n *Barrier) rebuild(m *mapper) Node {
	return keep(m, n, Barrier{Input: m.node(n.Input), View: n.View, Size: n.Size, Entered: n.Entered})
}

// IsLeakproof reports whether evaluating e tells nothing about a row but the result. Not to raise errors is too
// little: a function whose time or memory depends much on a value can be made to exceed a limit.
func IsLeakproof(e Expr) bool {
	return !Contains(e, func(e Expr) bool {
		switch e := e.(type) {
		case *ColumnRef, *Const, *Compare, *In, *IsNull, *Not, *And, *Or, *Coalesce:
			return false
		case *Call:
			plain := []function.Role{function.RoleCast, function.RoleField, function.RolePrefix, function.RoleLike}
			return e.Fn.Traits.Has(function.CanFail) || !slices.Contains(plain, e.Fn.Role)
		}
		return true
	})
}

// MayFailOnDroppedRows reports whether a plan may raise an error for a row that it does not return. A condition that
// entered such a plan could spare it that row, and so tell by the error's absence what the row holds.
func MayFailOnDroppedRows(n Node) bool {
	switch n := n.(type) {
	case *Project, *Aggregate, *Window, *Union, *Sort, *Barrier:
		if sort, ok := n.(*Sort); !ok || sort.Limit == Unlimited {
			return slices.ContainsFunc(ExprsOf(n), HasSubquery) || slices.ContainsFunc(n.Inputs(), MayFailOnDroppedRows)
		}
	}
	return mayFail(n)
}

func mayFail(n Node) bool {
	if join, ok := n.(*Join); ok && join.Kind == SingleJoin && len(join.On) > 0 {
		if once, _ := join.MatchesOnce(); !once {
			return true
		}
	}
	return AnyNeedsGuard(n) || slices.ContainsFunc(ExprsOf(n), HasSubquery) || slices.ContainsFunc(n.Inputs(), mayFail)
}

// MapBarriers returns n with f's result in place of each outermost barrier, also in subqueries.
func MapBarriers(n Node, f func(*Barrier) Node) Node {
	var m mapper
	m.onExpr = func(e Expr) Expr { return e.rebuild(&mapper{onNode: m.onNode, onExpr: m.onExpr}) }
	m.onNode = func(n Node) Node {
		if barrier, ok := n.(*Barrier); ok {
			return f(barrier)
		}
		return mapNode(n, m)
	}
	return Relink(m.onNode(n))
}
