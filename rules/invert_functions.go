package rules

import (
	"chevron/catalog"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// invertFunctions restates a condition on a monotonic function of a table's column, one that never falls as the
// column rises, as a range of the column. It needs no inverse: it finds the ends by bisection
// between the column's least and greatest values.
//
//	year(day) = 1995  =>  day >= '1995-01-01' AND day < '1996-01-01'
func invertFunctions(c *Context, root logical.Node) logical.Node {
	var facts map[logical.ColumnID]*catalog.ColumnFacts
	invert := func(e logical.Expr) logical.Expr {
		f, values, op := asMonotonicComparison(e)
		if f.column == nil {
			return e
		}
		if facts == nil {
			facts = columnFacts(root)
		}
		if known := facts[f.column.ID]; known != nil && !known.Min.IsNull() && !known.Max.IsNull() {
			f.Context = c
			f.lo, f.hi = types.As[int64](known.Min), types.As[int64](known.Max)
			if inverted := f.invert(op, values); !f.failed {
				return inverted
			}
		}
		return e
	}
	invertAll := func(e logical.Expr) logical.Expr { return logical.Transform(e, invert) }
	return EachNode(func(_ *Context, n logical.Node) logical.Node {
		return withConjuncts(n, slice.Map(conjunctsOf(n), invertAll))
	})(c, root)
}

// columnFacts returns what is known of each column that is scanned whole. It holds wherever the column is used.
func columnFacts(root logical.Node) map[logical.ColumnID]*catalog.ColumnFacts {
	facts := map[logical.ColumnID]*catalog.ColumnFacts{}
	logical.Walk(root, func(n logical.Node) bool {
		if scan, ok := n.(*logical.Scan); ok {
			known := scan.Table.Facts().Columns
			for _, column := range scan.Columns {
				if known != nil && column.IsDeclared() {
					facts[column.ID] = &known[column.Index]
				}
			}
		}
		return true
	})
	return facts
}

// monotonic is an expression that never falls as its one column rises from lo to hi.
type monotonic struct {
	*Context
	expr   logical.Expr
	column *logical.ColumnRef
	lo, hi int64
	// failed says that the expression has no value somewhere, or that no one range will do.
	failed bool
}

// maxInvertedValues bounds the bisections for an IN list.
const maxInvertedValues = 8

// asMonotonicComparison takes apart `f(column) op value`, or `f(column) IN (values)` with the op Equal.
// For anything else the result has no column.
func asMonotonicComparison(e logical.Expr) (f monotonic, values []types.Value, op logical.CompareOp) {
	if c, value, ok := withConstant(e); ok && c.Op.IsOrdering() {
		f.expr, values, op = c.Left, []types.Value{value}, c.Op
	} else {
		f.expr, values = asInList(e)
		if len(values) == 0 || len(values) > maxInvertedValues || values[len(values)-1].IsNull() {
			return monotonic{}, nil, 0
		}
	}
	if _, ok := f.expr.(*logical.Call); ok {
		f.column = risesWith(f.expr)
	}
	return f, values, op
}

// risesWith returns the integer-like column with which e rises, or nil.
func risesWith(e logical.Expr) *logical.ColumnRef {
	switch e := e.(type) {
	case *logical.ColumnRef:
		if e.T.Layout() == types.Int {
			return e
		}
	case *logical.Call:
		if args := varying(e.Args); len(args) == 1 && e.Fn.Traits.Has(function.Increasing) {
			return risesWith(args[0])
		}
	}
	return nil
}

func (f *monotonic) invert(op logical.CompareOp, values []types.Value) logical.Expr {
	switch op {
	case logical.Greater, logical.GreaterEqual:
		return f.bound(true, values[0], op == logical.Greater)
	case logical.Less, logical.LessEqual:
		return f.bound(false, values[0], op == logical.LessEqual)
	}
	// A list is one range only if the inputs of each value end where those of the next begin.
	for i, value := range values[1:] {
		end, anyAbove := f.first(values[i], true)
		start, anyFrom := f.first(value, false)
		f.failed = f.failed || end != start || anyAbove != anyFrom
	}
	return logical.Conjunction(f.bound(true, values[0], false), f.bound(false, values[len(values)-1], true))
}

// bound returns `column >= x` if from is set and otherwise `column < x`, where x is what [monotonic.first] finds.
func (f *monotonic) bound(from bool, value types.Value, beyond bool) logical.Expr {
	at, found := f.first(value, beyond)
	op := logical.GreaterEqual
	if !found {
		op = logical.Greater
	}
	if !from {
		op = op.Negated()
	}
	return compare(op, f.column, types.ValueOf(f.column.T, at))
}

// first returns the least input whose result is at least a value or, with beyond, greater than it.
// If there is none it returns hi.
func (f *monotonic) first(value types.Value, beyond bool) (at int64, found bool) {
	reaches := func(x int64) bool {
		input := constant(types.ValueOf(f.column.T, x))
		result, ok := f.Fold(logical.Substitute(f.expr, map[logical.ColumnID]logical.Expr{f.column.ID: input}))
		f.failed = f.failed || !ok || result.IsNull()
		if f.failed {
			return false
		}
		order := result.Compare(value)
		return order > 0 || order == 0 && !beyond
	}
	lo, hi := f.lo, f.hi
	atLo, atHi := reaches(lo), reaches(hi)
	if atLo {
		return lo, true
	}
	if !atHi {
		return hi, false
	}
	// middle is (lo + hi) / 2. The distance between them is taken as unsigned, which cannot overflow.
	for uint64(hi-lo) > 1 && !f.failed {
		if middle := lo + int64(uint64(hi-lo)/2); reaches(middle) {
			hi = middle
		} else {
			lo = middle
		}
	}
	return hi, true
}
