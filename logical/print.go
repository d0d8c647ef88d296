package logical

import (
	"fmt"
	"strings"

	"chevron/function"
	"chevron/types"
)

// maxPrintedValues cuts a long IN list or VALUES list short, so that a node fits on a line.
const maxPrintedValues = 12

// Printer writes plans and expressions as text.
type Printer struct {
	*Builder
	// IDs adds its id to the name of each column, which tells equal names apart.
	IDs bool
	// qualifiers has the alias to write before each column whose name is ambiguous.
	qualifiers map[ColumnID]string
}

func list[T any](items []T, separator string, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, separator)
}

// Column returns the name of a column.
func (p Printer) Column(id ColumnID) string {
	if p.IDs {
		return fmt.Sprintf("%s#%d", p.NameOf(id), id)
	}
	if qualifier := p.qualifiers[id]; qualifier != "" {
		return qualifier + "." + p.NameOf(id)
	}
	return p.NameOf(id)
}

// Columns returns the names of columns.
func (p Printer) Columns(ids []ColumnID) string { return list(ids, ", ", p.Column) }

// Conjuncts returns conditions joined by AND.
func (p Printer) Conjuncts(conjuncts []Expr) string {
	return list(conjuncts, " AND ", func(e Expr) string {
		if _, ok := e.(*Or); ok && len(conjuncts) > 1 {
			return "(" + p.Expr(e) + ")"
		}
		return p.Expr(e)
	})
}

// Expr returns an expression much as SQL spells it.
func (p Printer) Expr(e Expr) string {
	switch e := e.(type) {
	case *ColumnRef:
		return p.Column(e.ID)
	case *Const:
		return literal(e.Value)
	case *Call:
		return p.call(e)
	case *Compare:
		return fmt.Sprintf("%s %s %s", p.operand(e.Left), e.Op, p.operand(e.Right))
	case *And:
		return p.Conjuncts(e.Terms)
	case *Or:
		return list(e.Terms, " OR ", p.Expr)
	case *Not:
		if test, ok := e.Input.(*IsNull); ok {
			return p.operand(test.Input) + " IS NOT NULL"
		}
		return "NOT " + p.operand(e.Input)
	case *IsNull:
		return p.operand(e.Input) + " IS NULL"
	case *In:
		values := list(e.Values[:min(len(e.Values), maxPrintedValues)], ", ", literal)
		if more := len(e.Values) - maxPrintedValues; more > 0 {
			values += fmt.Sprintf(" and %d more", more)
		}
		return fmt.Sprintf("%s IN (%s)", p.operand(e.Input), values)
	case *Case:
		var arms strings.Builder
		for i, condition := range e.Conditions {
			fmt.Fprintf(&arms, "WHEN %s THEN %s ", p.Expr(condition), p.Expr(e.Results[i]))
		}
		return fmt.Sprintf("CASE %sELSE %s END", arms.String(), p.Expr(e.Else))
	case *Coalesce:
		return "coalesce(" + list(e.Terms, ", ", p.Expr) + ")"
	case *Try:
		return "try(" + p.Expr(e.Input) + ")"
	case *Let:
		return fmt.Sprintf("(let %s = %s in %s)", p.Column(e.Column), p.Expr(e.Value), p.Expr(e.Body))
	case *Lambda:
		return fmt.Sprintf("lambda %s: %s", p.Columns(e.Params), p.Expr(e.Body))
	case *Subquery:
		return [...]string{"subquery", "exists", "any"}[e.Kind] + "(" + list(Operands(e), "", p.Expr) + ")"
	}
	return "?"
}

func isOperator(call *Call) bool {
	return len(call.Args) == 2 && !strings.ContainsAny(call.Fn.Name, "abcdefghijklmnopqrstuvwxyz")
}

func (p Printer) call(e *Call) string {
	switch {
	case e.Fn.Role == function.RoleCast:
		return p.operand(e.Args[0]) + "::" + e.Type().String()
	case e.Fn.Role == function.RoleTryCast:
		return fmt.Sprintf("try_cast(%s AS %s)", p.Expr(e.Args[0]), e.Type())
	case isOperator(e):
		return list(e.Args, " "+e.Fn.Name+" ", p.operand)
	}
	return e.Fn.Name + "(" + list(e.Args, ", ", p.Expr) + ")"
}

// operand is Expr in parentheses where they are needed.
func (p Printer) operand(e Expr) string {
	switch e := e.(type) {
	case *Compare, *And, *Or, *Not, *IsNull, *In:
	case *Call:
		if !isOperator(e) {
			return p.Expr(e)
		}
	default:
		return p.Expr(e)
	}
	return "(" + p.Expr(e) + ")"
}

func literal(v types.Value) string {
	if v.IsNull() || v.Type.IsNumeric() || v.Type.IsNested() || v.Type == types.Boolean {
		return v.String()
	}
	return "'" + strings.ReplaceAll(v.String(), "'", "''") + "'"
}
