package materialized

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/function/temporal"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// Proposal is a view that might serve an aggregate, as SQL. Only [Saving] shows that it does.
type Proposal struct {
	// From has the tables and the conditions. Proposals that agree in it can be merged.
	From        string
	Keys, Calls []Item
	// Largest is the largest of the tables.
	Largest catalog.Table
}

// Item is an expression of a select list, with a name for it.
type Item struct{ SQL, Name string }

// Merge returns a proposal with the keys and the calls of both.
func (p Proposal) Merge(other Proposal) Proposal {
	p.Keys, p.Calls = withItems(p.Keys, other.Keys...), withItems(p.Calls, other.Calls...)
	return p
}

// withItems keeps a list sorted, so that equal proposals have equal texts.
func withItems(items []Item, added ...Item) []Item {
	items = slices.Concat(items, added)
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(a.SQL, b.SQL) })
	return slices.CompactFunc(items, func(a, b Item) bool { return a.SQL == b.SQL })
}

// Query returns the text of the view. quote makes an identifier of a name.
func (p Proposal) Query(quote func(string) string) string {
	var names uniqueNames
	list := slice.Map(slices.Concat(p.Keys, p.Calls), func(item Item) string {
		name := quote(names.add(item.Name))
		if item.SQL == name || strings.HasSuffix(item.SQL, "."+name) {
			return item.SQL
		}
		return item.SQL + " AS " + name
	})
	query := "SELECT " + strings.Join(list, ", ") + " " + p.From
	if len(p.Keys) > 0 {
		query += " GROUP BY ALL"
	}
	return query
}

// Propose returns, for each aggregate of a plan with simplified expressions, the views that might serve it. The most
// useful comes first. With varies, the plan's constants are not those of the next statement with its text.
func Propose(b *logical.Builder, plan *logical.Plan, quote func(string) string, varies bool) (all [][]Proposal) {
	s := newSource(b, plan.Root)
	walkAll(plan.Root, func(n logical.Node) {
		aggregate, ok := n.(*logical.Aggregate)
		if !ok || isVolatile(n) {
			return
		}
		k := s.newBlock(aggregate.Input, false)
		var choices []Proposal
		for _, isGeneral := range []bool{true, false} {
			// The binder mostly puts back the casts that it had added, so a text without them is tried first.
			for _, isTerse := range []bool{true, false} {
				p := &proposer{writer: k.newWriter(quote, isTerse), isGeneral: isGeneral}
				if (isGeneral || !varies) && p.propose(aggregate) {
					choices = append(choices, p.Proposal)
				}
			}
		}
		if choices != nil {
			all = append(all, choices)
		}
	})
	return all
}

// proposer makes a view of the tables that a block joins by inner joins.
type proposer struct {
	*writer
	Proposal
	// isGeneral says to serve other constants too, by grouping by what the query compares with one.
	isGeneral bool
	where     []Item
	// dropsConjunct says that the view has rows that the query does not, and mayFail that it computes what can fail.
	dropsConjunct, mayFail bool
}

func (p *proposer) propose(aggregate *logical.Aggregate) bool {
	if len(p.scans) == 0 {
		return false
	}
	for _, conjunct := range p.conjuncts {
		p.addConjunct(conjunct)
	}
	for _, l := range p.leaves {
		if l.join != nil {
			p.addKeys(logical.ExprsOf(l.join)...)
		}
	}
	for id := range aggregate.Keys.All() {
		p.addKeys(p.Ref(id))
	}
	p.Calls = []Item{{"count(*)", "row_count"}}
	for _, call := range aggregate.Calls {
		p.addCall(simplest(call))
	}
	p.From = "FROM " + p.tableList()
	if p.where != nil {
		// A conjunct that can fail must stay behind those that guard it.
		if !p.mayFail {
			p.where = withItems(p.where)
		}
		p.From += " WHERE " + strings.Join(slice.Map(p.where, func(item Item) string { return item.SQL }), " AND ")
	}
	p.Largest = slices.MaxFunc(p.scans, func(a, b *logical.Scan) int {
		return cmp.Compare(rowsOf(a.Table), rowsOf(b.Table))
	}).Table
	return !p.hasFailed && (!p.mayFail || !p.dropsConjunct && len(p.scans) == len(p.leaves))
}

func (p *proposer) addConjunct(conjunct logical.Expr) {
	if !p.isOverScans(conjunct) {
		p.dropsConjunct = true
		p.addKeys(conjunct)
		return
	}
	// Dates, codes and names are what dashboards vary, and have few values. Amounts have many.
	var operands []logical.Expr
	isTest := eachComparison(conjunct, func(e logical.Expr, _ []types.Value) { operands = append(operands, e) })
	isAmount := func(e logical.Expr) bool { return e.Type().IsNumeric() && !e.Type().IsInteger() }
	if p.isGeneral && isTest && !slices.ContainsFunc(operands, isAmount) {
		p.dropsConjunct = true
		p.addKeys(operands...)
		return
	}
	p.noteFailures(conjunct)
	p.where = append(p.where, Item{SQL: p.conjunct(conjunct)})
}

// addKeys groups by the largest parts of some expressions that are of the view's tables alone.
func (p *proposer) addKeys(exprs ...logical.Expr) {
	for _, e := range exprs {
		e = p.resolve(e)
		switch {
		case logical.ColumnsOf(e).IsEmpty() || !p.spend():
		case p.isOverScans(e):
			p.addKey(e)
		default:
			p.addKeys(logical.Operands(e)...)
			if subquery, ok := e.(*logical.Subquery); ok {
				for id := range subquery.Plan.Props().Outer.All() {
					p.addKeys(p.Ref(id))
				}
			}
		}
	}
}

func (p *proposer) addKey(e logical.Expr) {
	if p.isGeneral {
		// A view by day serves every coarser unit.
		for call, ok := e.(*logical.Call); ok; call, ok = e.(*logical.Call) {
			r, _, ok := p.resolution(call)
			if !ok || r.InUTC || !temporal.Nests(types.Interval{Days: 1}, r.Unit) {
				break
			}
			e = p.resolve(call.Args[r.Argument])
		}
		if _, isColumn := e.(*logical.ColumnRef); isColumn && e.Type().IsTimestamp() {
			p.Keys = withItems(p.Keys, Item{p.operand(e) + "::DATE", p.nameOf(e) + "_day"})
			return
		}
	}
	p.noteFailures(e)
	p.Keys = withItems(p.Keys, Item{p.expr(e), p.nameOf(e)})
}

func (p *proposer) addCall(call logical.AggregateCall) {
	operands := call.Args
	if call.Filter != nil {
		operands = append(slices.Clip(operands), call.Filter)
	}
	isForeign := func(e logical.Expr) bool { return !p.isOverScans(e) }
	if mergeableParts(call) == nil || slices.ContainsFunc(operands, isForeign) {
		p.addKeys(operands...)
		return
	}
	if len(operands) == 0 {
		return
	}
	name := whole(call.Fn).Name
	item := Item{fmt.Sprintf("%s(%s)", name, p.list(call.Args)), name + "_" + p.nameOf(operands[0])}
	if len(call.Args) == 0 {
		item = Item{"count(*)", "count_" + p.nameOf(call.Filter)}
	}
	if call.Filter != nil {
		item.SQL += " FILTER (WHERE " + p.expr(call.Filter) + ")"
	}
	p.noteFailures(operands...)
	p.Calls = withItems(p.Calls, item)
}

// noteFailures looks for calls that the query's conditions may be keeping from a bad row. Those of the calendar fail
// only at the ends of time.
func (p *proposer) noteFailures(exprs ...logical.Expr) {
	for _, e := range exprs {
		if !p.spend() {
			return
		}
		e = p.resolve(e)
		if call, ok := e.(*logical.Call); ok {
			if r, _, ok := p.resolution(call); ok {
				p.noteFailures(call.Args[r.Argument])
				continue
			}
		}
		p.mayFail = p.mayFail || logical.NeedsGuard(e, p.root)
		for id := range logical.ColumnsOf(e).All() {
			if definition := p.definitions[id]; definition != nil {
				p.noteFailures(definition)
			}
		}
	}
}
