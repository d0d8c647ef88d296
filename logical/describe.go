package logical

import (
	"fmt"
	"strings"
)

// Plan returns a node and all below it, a line each, with inputs indented.
func (p Printer) Plan(n Node) string {
	var text strings.Builder
	p.For(n).tree(&text, n, "")
	return text.String()
}

func (p Printer) tree(text *strings.Builder, n Node, indent string) {
	fmt.Fprintf(text, "%s%s\n", indent, p.Node(n))
	for _, input := range n.Inputs() {
		p.tree(text, input, indent+"  ")
	}
	for _, plan := range subplansOf(n) {
		fmt.Fprintf(text, "%s  subquery\n", indent)
		p.tree(text, plan, indent+"    ")
	}
}

// subplansOf returns the plans of the subqueries in a node's expressions.
func subplansOf(n Node) (plans []Node) {
	for _, e := range ExprsOf(n) {
		Contains(e, func(e Expr) bool {
			if subquery, ok := e.(*Subquery); ok {
				plans = append(plans, subquery.Plan)
			}
			return false
		})
	}
	return plans
}

// clause returns " keyword text", or nothing for an empty text.
func clause(keyword, text string) string {
	if text == "" {
		return ""
	}
	return strings.TrimRight(" "+keyword, " ") + " " + text
}

// flag returns text if set, and otherwise nothing.
func flag(set bool, text string) string {
	if set {
		return text
	}
	return ""
}

// Node returns one line that says what a node does.
func (p Printer) Node(n Node) string {
	switch n := n.(type) {
	case *Scan:
		return p.scan(n)
	case *Values:
		rows := list(n.Rows[:min(len(n.Rows), maxPrintedValues)], ", ", p.row)
		more := flag(len(n.Rows) > maxPrintedValues, ", ...")
		return fmt.Sprintf("values [%s]", p.Columns(n.Columns)) + clause("", rows) + more
	case *Filter:
		return "filter " + p.Conjuncts(n.Conjuncts)
	case *Project:
		comma := flag(!n.Pass.IsEmpty() && len(n.Computed) > 0, ",")
		return "project" + clause("", p.Columns(n.Pass.List())) + comma + clause("", p.assignments(n.Computed))
	case *Join:
		return p.join(n)
	case *Aggregate:
		calls := list(n.Calls, ", ", func(c AggregateCall) string { return p.aggregate(c.Fn.Name, c) })
		return "aggregate" + clause("", calls) + clause("by", p.Columns(n.Keys.List()))
	case *Window:
		return "window " + list(n.Calls, ", ", p.window) + clause("partition by", p.Columns(n.PartitionBy.List())) +
			clause("order by", p.order(n.OrderBy)) + flag(n.MaxRank > 0, fmt.Sprintf(" up to rank %d", n.MaxRank))
	case *Sort:
		return "sort " + p.order(n.Keys) + flag(n.Limit != Unlimited, fmt.Sprintf(" top %d", n.Limit)) +
			flag(n.TopN, " as top-N") + flag(n.Cutoff != 0, fmt.Sprintf(" making cutoff%d", n.Cutoff))
	case *Limit:
		offset := fmt.Sprintf(" offset %d", n.Offset) + flag(n.OffsetInSource, " skipped by the source")
		return "limit" + flag(n.Count != Unlimited, fmt.Sprintf(" %d", n.Count)) + flag(n.Offset > 0, offset)
	case *Barrier:
		return "barrier " + n.View.String()
	case *Union:
		return fmt.Sprintf("union [%s] of %s", p.Columns(n.Columns), list(n.Branches, ", ", p.branch))
	case *Unnest:
		options := flag(n.Ordinal != 0, " with ordinal") + flag(n.KeepEmpty, " keeping empty")
		return "unnest " + p.assignments(n.Lists) + options
	case *With:
		return fmt.Sprintf("with $%d", n.ID)
	case *Ref:
		sources := flag(p.IDs, " from ["+p.Columns(n.Sources)+"]")
		return fmt.Sprintf("read $%d [%s]", n.ID, p.Columns(n.Columns)) + sources + p.uses(n.Uses)
	case *Recursive:
		name := fmt.Sprintf("recursive $%d%s", n.ID, flag(n.Distinct, " distinct"))
		return fmt.Sprintf("%s [%s] of %s, %s", name, p.Columns(n.Columns), p.branch(n.Seed), p.branch(n.Step))
	}
	return "?"
}

func (p Printer) scan(n *Scan) string {
	text := fmt.Sprintf("scan %s [%s]", n.Table.Name(), p.Columns(n.props.Output.List()))
	text += flag(!n.Share.IsWhole(), " share "+n.Share.String())
	text += clause("where", p.Conjuncts(n.Filters)) + p.uses(n.Uses)
	if n.Cutoff.ID != 0 {
		text += fmt.Sprintf(" within cutoff%d(%s)", n.Cutoff.ID, p.Column(n.Cutoff.Column))
	}
	return text
}

func (p Printer) join(n *Join) string {
	text := flag(n.IsDependent(), "dependent ") + n.Kind.String() + " join"
	if n.Kind == MarkJoin {
		text += " " + p.Column(n.Mark)
	}
	if n.Test != nil {
		text += " := any(" + p.Expr(n.Test) + ")"
	}
	text += clause("on", p.Conjuncts(n.On))
	if n.Nearest != nil {
		text += " nearest " + p.Expr(n.Nearest)
	}
	text += flag(n.BuildLeft, " building left") + flag(n.Band, " as band join")
	text += flag(n.Leading.Count > 0, fmt.Sprintf(" up to match %d by %s", n.Leading.Count, p.order(n.Leading.OrderBy)))
	return text + clause("making", list(n.Produces, ", ", p.runtimeFilter))
}

func (p Printer) runtimeFilter(f RuntimeFilter) string {
	text := fmt.Sprintf("f%d(%s%s)", f.ID, flag(f.Op != Equal, f.Op.String()+" "), list(f.Keys, ", ", p.Expr))
	return text + flag(f.MaxBuildRows > 0, " on standby")
}

func (p Printer) uses(uses []FilterUse) string {
	use := func(u FilterUse) string { return fmt.Sprintf("f%d(%s)", u.ID, p.Columns(u.Columns)) }
	return clause("using", list(uses, ", ", use))
}

func (p Printer) row(row []Expr) string { return "(" + list(row, ", ", p.Expr) + ")" }

func (p Printer) branch(b Branch) string { return "[" + p.Columns(b.Columns) + "]" }

func (p Printer) assignments(assignments []Assignment) string {
	return list(assignments, ", ", func(a Assignment) string { return p.defining(a.ID) + p.Expr(a.Expr) })
}

func (p Printer) defining(id ColumnID) string { return flag(p.IDs, p.Column(id)+" := ") }

func (p Printer) order(keys []SortKey) string {
	return list(keys, ", ", func(k SortKey) string {
		return p.Column(k.Column) + flag(k.Descending, " desc") + flag(k.NullsFirst, " nulls first")
	})
}

func (p Printer) aggregate(name string, c AggregateCall) string {
	arguments := flag(c.Distinct, "distinct ") + list(c.Args, ", ", p.Expr) + clause("order by", p.order(c.OrderBy))
	text := p.defining(c.ID) + name + "(" + arguments + ")"
	if c.Filter != nil {
		text += " filter (" + p.Expr(c.Filter) + ")"
	}
	return text
}

func (p Printer) window(c WindowCall) string {
	name := c.Kind.String()
	if c.Kind == OverFrame {
		name = c.Fn.Name
	}
	text := p.aggregate(name, c.AggregateCall) + flag(c.IgnoreNulls, " ignore nulls")
	if c.Frame == DefaultFrame || c.Frame == (Frame{}) {
		return text
	}
	bound := func(b FrameBound) string {
		kinds := [...]string{
			"unbounded preceding", " preceding", "current row", " following", "unbounded following",
			" reached", " passed",
		}
		return strings.TrimSpace(flag(b.Offset != nil, p.Expr(b.Offset)) + kinds[b.Kind])
	}
	unit := [...]string{"range", "rows", "groups"}[c.Frame.Unit]
	excluded := [...]string{"", "current row", "group", "ties"}[c.Frame.Exclude]
	text += fmt.Sprintf(" %s %s to %s", unit, bound(c.Frame.Start), bound(c.Frame.End))
	return text + clause("exclude", excluded)
}
