package logical

import "slices"

func mapNode(n Node, m mapper) Node {
	if rebuilt := n.rebuild(&m); m.changed {
		return New(rebuilt)
	}
	return n
}

// MapInputs returns n with each input replaced by f's result, and n itself if none changed.
func MapInputs(n Node, f func(Node) Node) Node {
	inputs := inputsIn(new([2]Node), n)
	changed := false
	for i, input := range inputs {
		inputs[i] = f(input)
		changed = changed || inputs[i] != input
	}
	if !changed {
		return n
	}
	return WithInputs(n, slices.Clone(inputs)...)
}

// inputsIn is [Node.Inputs] in a buffer. It spares the walks, which every rule makes, an allocation for each of the
// common nodes.
func inputsIn(buffer *[2]Node, n Node) []Node {
	switch n := n.(type) {
	case *Join:
		return append(buffer[:0], n.Inputs()...)
	case *Filter:
		return append(buffer[:0], n.Inputs()...)
	case *Project:
		return append(buffer[:0], n.Inputs()...)
	case *Aggregate:
		return append(buffer[:0], n.Inputs()...)
	case *Sort:
		return append(buffer[:0], n.Inputs()...)
	}
	return n.Inputs()
}

// WithInputs returns n over other inputs.
func WithInputs(n Node, inputs ...Node) Node {
	return mapNode(n, mapper{onNode: func(Node) Node {
		next := inputs[0]
		inputs = inputs[1:]
		return next
	}})
}

// MapExprs returns n with each of its own expressions replaced by f's result, and n itself if none changed.
func MapExprs(n Node, f func(Expr) Expr) Node { return mapNode(n, mapper{onExpr: f}) }

// ExprsOf returns a node's own expressions.
func ExprsOf(n Node) (exprs []Expr) {
	n.rebuild(&mapper{onExpr: func(e Expr) Expr {
		exprs = append(exprs, e)
		return e
	}})
	return exprs
}

// Walk visits n and, where visit returns true, the nodes below. It does not enter subqueries.
func Walk(n Node, visit func(Node) bool) {
	if visit(n) {
		for _, input := range inputsIn(new([2]Node), n) {
			Walk(input, visit)
		}
	}
}

// MapOperands returns e with each operand replaced by f's result, and e itself if none changed.
func MapOperands(e Expr, f func(Expr) Expr) Expr {
	switch e.(type) {
	case *ColumnRef, *Const:
		return e
	}
	return e.rebuild(&mapper{onExpr: f})
}

// Operands returns the expressions directly below e. The caller must not change them.
func Operands(e Expr) []Expr { return operandsIn(new([2]Expr), e) }

// operandsIn is [Operands] with a buffer, so that the common expressions need no allocation.
func operandsIn(buffer *[2]Expr, e Expr) []Expr {
	switch e := e.(type) {
	case *ColumnRef, *Const:
		return nil
	case *Call:
		return e.Args
	case *Compare:
		return append(buffer[:0], e.Left, e.Right)
	case *Not:
		return append(buffer[:0], e.Input)
	case *IsNull:
		return append(buffer[:0], e.Input)
	case *In:
		return append(buffer[:0], e.Input)
	case *And:
		return e.Terms
	case *Or:
		return e.Terms
	case *Coalesce:
		return e.Terms
	}
	return collectOperands(e)
}

func collectOperands(e Expr) (operands []Expr) {
	MapOperands(e, func(operand Expr) Expr {
		operands = append(operands, operand)
		return operand
	})
	return operands
}

// Transform applies f to every part of e, operands first. It does not enter the plans of subqueries.
func Transform(e Expr, f func(Expr) Expr) Expr {
	return f(MapOperands(e, func(operand Expr) Expr { return Transform(operand, f) }))
}

// Contains reports whether any part of e satisfies test. It does not enter the plans of subqueries.
func Contains(e Expr, test func(Expr) bool) bool {
	if test(e) {
		return true
	}
	for _, operand := range Operands(e) {
		if Contains(operand, test) {
			return true
		}
	}
	return false
}

// Substitute replaces columns by expressions in e, which has no subquery.
func Substitute(e Expr, replacements map[ColumnID]Expr) Expr {
	return Transform(e, func(e Expr) Expr {
		if ref, ok := e.(*ColumnRef); ok && replacements[ref.ID] != nil {
			return replacements[ref.ID]
		}
		return e
	})
}

// Mentions returns the columns that n itself names: those that it reads, passes on by name or defines.
func Mentions(n Node) ColSet {
	var named []ColumnID
	n.rebuild(&mapper{onColumn: func(id ColumnID) ColumnID {
		named = append(named, id)
		return id
	}})
	return ColumnsOf(ExprsOf(n)...).With(named...)
}

// Defines returns the columns that n itself produces.
func Defines(n Node) ColSet {
	defined := n.Props().Output
	if scan, ok := n.(*Scan); ok {
		return defined.Union(scan.Hidden)
	}
	for _, input := range n.Inputs() {
		defined = defined.Minus(input.Props().Output)
	}
	return defined
}

// Replace returns n with another node in the place of one that is n or below it.
func Replace(n, old, replacement Node) Node {
	if n == old {
		return replacement
	}
	return MapInputs(n, func(input Node) Node { return Replace(input, old, replacement) })
}
