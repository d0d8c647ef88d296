package rules

import (
	"unicode/utf8"

	"chevron/function"
	"chevron/logical"
	"chevron/types"
)

// prefixRanges restates a scan's test for a prefix as a range, by which it can prune.
//
//	name LIKE 'for%'  =>  name >= 'for' AND name < 'fos'
func prefixRanges(_ *Context, n logical.Node) logical.Node {
	scan, ok := n.(*logical.Scan)
	if !ok {
		return n
	}
	return withConjuncts(n, mapped(scan.Filters, func(e logical.Expr) logical.Expr {
		call, ok := e.(*logical.Call)
		if !ok || call.Fn.Role != function.RolePrefix {
			return e
		}
		column, isColumn := call.Args[0].(*logical.ColumnRef)
		prefix, isConstant := call.Args[1].(*logical.Const)
		if !isColumn || !isConstant || column.T != types.Varchar || prefix.Value.IsNull() {
			return e
		}
		// Text is ordered by its bytes, which for UTF-8 is by its code points.
		text := types.As[string](prefix.Value)
		last, size := utf8.DecodeLastRuneInString(text)
		if last == utf8.RuneError || !utf8.ValidRune(last+1) {
			return e
		}
		next := types.VarcharOf(text[:len(text)-size] + string(last+1))
		return logical.Conjunction(compare(logical.GreaterEqual, column, prefix.Value), compare(logical.Less, column, next))
	}))
}
