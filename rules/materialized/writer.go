package materialized

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"chevron/catalog"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// uniqueNames gives out names that differ in more than letter case.
type uniqueNames []string

// add returns a name as it is, or with a number if it is taken.
func (u *uniqueNames) add(name string) string {
	unique := name
	isTaken := func(other string) bool { return strings.EqualFold(other, unique) }
	for n := 2; slices.ContainsFunc(*u, isTaken); n++ {
		unique = fmt.Sprint(name, "_", n)
	}
	*u = append(*u, unique)
	return unique
}

// writer spells the expressions of a block in SQL, over the tables that the block scans in its product.
type writer struct {
	*block
	quote func(string) string
	// isTerse says to leave out the casts that the binder is likely to add.
	isTerse bool
	// scans are in the order of their names, and aliases has a name for each.
	scans   []*logical.Scan
	aliases []string
	// texts has the text of each of their columns, and own those columns and all that are computed from them alone.
	texts map[logical.ColumnID]string
	own   logical.ColSet
	// hasFailed says that something could not be spelled. parts counts what has been looked at.
	hasFailed bool
	parts     int
}

// maxWrittenParts is far more than anyone would read. Columns that use each other twice can make exponentially many.
const maxWrittenParts = 2000

func (k *block) newWriter(quote func(string) string, isTerse bool) *writer {
	w := &writer{block: k, quote: quote, isTerse: isTerse, texts: map[logical.ColumnID]string{}}
	namesakes := map[string]int{}
	for _, l := range slice.Filter(k.leaves, (*leaf).isScanInProduct) {
		w.scans = append(w.scans, l.node.(*logical.Scan))
		for _, field := range l.node.(*logical.Scan).Table.Columns() {
			namesakes[strings.ToLower(field.Name)]++
		}
	}
	slices.SortStableFunc(w.scans, func(a, b *logical.Scan) int {
		return cmp.Compare(a.Table.Name().String(), b.Table.Name().String())
	})
	var aliases uniqueNames
	for _, scan := range w.scans {
		alias := aliases.add(scan.Table.Name().Table)
		for _, c := range scan.Columns {
			if c.Index < 0 || c.Path != nil {
				continue
			}
			name := scan.Table.Columns()[c.Index].Name
			w.texts[c.ID], w.own = quote(name), w.own.With(c.ID)
			if namesakes[strings.ToLower(name)] > 1 {
				w.texts[c.ID] = quote(alias) + "." + quote(name)
			}
		}
	}
	w.aliases = aliases
	for _, a := range k.computed {
		if w.isOverScans(a.Expr) {
			w.own = w.own.With(a.ID)
		}
	}
	return w
}

func (w *writer) isOverScans(e logical.Expr) bool {
	return logical.ColumnsOf(e).SubsetOf(w.own) && !logical.HasSubquery(e)
}

func (w *writer) tableList() string {
	tables := make([]string, len(w.scans))
	for i, scan := range w.scans {
		name := scan.Table.Name()
		tables[i] = w.quote(name.Table)
		if name.Schema != "" && (name.Schema != catalog.DefaultSchema || name.Schema != w.Functions.Env.Schema) {
			tables[i] = w.quote(name.Schema) + "." + tables[i]
		}
		if w.aliases[i] != name.Table {
			tables[i] += " AS " + w.quote(w.aliases[i])
		}
	}
	return strings.Join(tables, ", ")
}

// nameOf returns the name of the first column in an expression, after that of its function if it has one.
func (w *writer) nameOf(e logical.Expr) string {
	e = w.resolve(e)
	if ref, ok := e.(*logical.ColumnRef); ok {
		return w.NameOf(ref.ID)
	}
	operands := slice.Filter(logical.Operands(e), func(e logical.Expr) bool { return !logical.ColumnsOf(e).IsEmpty() })
	if operands == nil {
		return "value"
	}
	if call, ok := e.(*logical.Call); ok && isNamed(call) && call.Fn.Role != function.RoleCast {
		return call.Fn.Name + "_" + w.nameOf(operands[0])
	}
	return w.nameOf(operands[0])
}

func isNamed(call *logical.Call) bool { return strings.ContainsFunc(call.Fn.Name, unicode.IsLetter) }

func (w *writer) list(exprs []logical.Expr) string {
	return strings.Join(slice.Map(exprs, func(e logical.Expr) string { return w.expr(w.bare(e)) }), ", ")
}

func (w *writer) joined(exprs []logical.Expr, separator string) string {
	return strings.Join(slice.Map(exprs, func(e logical.Expr) string { return w.operand(w.bare(e)) }), separator)
}

// conjunct spells an equality alike whichever way round it was written.
func (w *writer) conjunct(e logical.Expr) string {
	switch e := w.resolve(e).(type) {
	case *logical.Compare:
		if _, isConstant := e.Right.(*logical.Const); e.Op == logical.Equal && !isConstant {
			left, right := w.operand(w.bare(e.Left)), w.operand(w.bare(e.Right))
			return min(left, right) + " = " + max(left, right)
		}
	case *logical.Or:
		return w.operand(e)
	}
	return w.expr(e)
}

// bare returns an operand without its implicit cast, in a terse text.
func (w *writer) bare(e logical.Expr) logical.Expr {
	call, ok := w.resolve(e).(*logical.Call)
	if ok && w.isTerse && call.Fn.Role == function.RoleCast && types.Converts(call.Args[0].Type(), call.Type()) {
		return call.Args[0]
	}
	return e
}

// operand is [writer.expr] in parentheses, unless it needs none.
func (w *writer) operand(e logical.Expr) string {
	text := w.expr(e)
	switch e := w.resolve(e).(type) {
	case *logical.ColumnRef, *logical.Coalesce, *logical.Case, *logical.Try:
		return text
	case *logical.Const:
		if !strings.HasPrefix(text, "-") {
			return text
		}
	case *logical.Call:
		if isNamed(e) {
			return text
		}
	}
	return "(" + text + ")"
}

// spend counts a part of an expression, and reports whether the work may go on.
func (w *writer) spend() bool {
	w.parts++
	w.hasFailed = w.hasFailed || w.parts > maxWrittenParts
	return !w.hasFailed
}

func (w *writer) expr(e logical.Expr) string {
	if !w.spend() {
		return ""
	}
	switch e := w.resolve(e).(type) {
	case *logical.ColumnRef:
		return w.texts[e.ID]
	case *logical.Const:
		return w.constant(e.Value)
	case *logical.Call:
		return w.call(e)
	case *logical.Compare:
		return w.joined(logical.Operands(e), " "+e.Op.String()+" ")
	case *logical.And:
		return w.joined(e.Terms, " AND ")
	case *logical.Or:
		return w.joined(e.Terms, " OR ")
	case *logical.Not:
		return "NOT " + w.operand(e.Input)
	case *logical.IsNull:
		return w.operand(e.Input) + " IS NULL"
	case *logical.In:
		return w.operand(w.bare(e.Input)) + " IN (" + strings.Join(slice.Map(e.Values, w.constant), ", ") + ")"
	case *logical.Coalesce:
		return "coalesce(" + w.list(e.Terms) + ")"
	case *logical.Try:
		return "TRY(" + w.expr(e.Input) + ")"
	case *logical.Case:
		var arms strings.Builder
		for i, condition := range e.Conditions {
			fmt.Fprintf(&arms, "WHEN %s THEN %s ", w.expr(condition), w.expr(w.bare(e.Results[i])))
		}
		return "CASE " + arms.String() + "ELSE " + w.expr(w.bare(e.Else)) + " END"
	case *logical.Let:
		return w.expr(logical.Substitute(e.Body, map[logical.ColumnID]logical.Expr{e.Column: e.Value}))
	}
	w.hasFailed = true
	return ""
}

func (w *writer) call(e *logical.Call) string {
	switch {
	case e.Fn.Role == function.RoleCast:
		return w.operand(e.Args[0]) + "::" + e.Type().String()
	case e.Fn.Role == function.RoleTryCast:
		return "TRY_CAST(" + w.expr(e.Args[0]) + " AS " + e.Type().String() + ")"
	case e.Fn.Name == "~~":
		return w.joined(e.Args, " LIKE ")
	case isNamed(e):
		return e.Fn.Name + "(" + w.list(e.Args) + ")"
	case len(e.Args) == 1:
		return e.Fn.Name + w.operand(e.Args[0])
	}
	return w.joined(e.Args, " "+e.Fn.Name+" ")
}

func (w *writer) constant(v types.Value) string {
	text := v.String()
	switch t := v.Type; {
	case v.IsNull() && w.isTerse, t == types.Boolean && !v.IsNull():
		return text
	case v.IsNull():
		return "NULL::" + t.String()
	case w.isTerse && t.IsExact() && t.Scale > 0:
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	case w.isTerse && t.IsNumeric() && !strings.ContainsAny(text, "in"): // no inf or nan
		return text
	}
	text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if v.Type == types.Varchar {
		return text
	}
	return text + "::" + v.Type.String()
}
