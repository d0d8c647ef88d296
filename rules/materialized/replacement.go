package materialized

import (
	"slices"

	"chevron/catalog"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// replacement is a plan with the rows of a block, or of an aggregate of one:
//
//	Project(results, Aggregate(keys, calls, Union(compensated stored rows, the block over each box)))
//
// The aggregate is there only if the query has one. If the core has one too, each box is aggregated on its own first.
type replacement struct {
	*compensation
	inputs  []input
	groups  bool
	keys    logical.ColSet
	calls   []logical.AggregateCall
	results []logical.Assignment
}

// input is a column of the union.
type input struct {
	id logical.ColumnID
	// stored computes it from the compensated rows. Over a box it is either value or the state of partial.
	stored, value logical.Expr
	partial       logical.AggregateCall
}

// replace returns the replacement of a node, which is the block's root or an aggregate of that.
func (r *compensation) replace(n logical.Node, wanted demand) (*replacement, *miss) {
	p := &replacement{compensation: r}
	aggregate, groups := n.(*logical.Aggregate)
	passed := wanted.columns
	if groups {
		p.groups, passed = true, aggregate.Keys
	}
	for id := range passed.All() {
		column := p.addValue(r.NameOf(id), r.Ref(id))
		if column == 0 {
			return nil, r.lacks(r.Ref(id))
		}
		p.keys = p.keys.With(column)
		p.results = append(p.results, logical.Assignment{ID: id, Expr: r.Ref(column)})
	}
	if groups {
		for _, call := range wanted.calls(aggregate) {
			result := p.result(call, aggregate.Keys)
			if result == nil {
				alone := &logical.Aggregate{Calls: []logical.AggregateCall{call}}
				text := logical.Printer{Builder: r.Builder}.Node(alone)
				return nil, missed(otherCalls, "the %s does not follow from what it has", text)
			}
			p.results = append(p.results, logical.Assignment{ID: call.ID, Expr: result})
			passed = passed.With(call.ID)
		}
	}
	// The nodes above may name columns that they have no use for.
	for id := range n.Props().Output.Minus(passed).All() {
		p.results = append(p.results, logical.Assignment{ID: id, Expr: logical.NullOf(r.TypeOf(id))})
	}
	if r.err != nil {
		return nil, missed(otherCalls, "%v", r.err)
	}
	return p, nil
}

// addValue returns a column of the union that has an expression of the block, or zero if there can be none.
func (p *replacement) addValue(name string, e logical.Expr) logical.ColumnID {
	if at := slices.IndexFunc(p.inputs, func(in input) bool { return logical.Same(in.value, e) }); at >= 0 {
		return p.inputs[at].id
	}
	// An aggregate makes one of values that are equal. Whatever else is above may tell them apart.
	stored := p.restate(e, !p.groups)
	if stored == nil {
		return 0
	}
	return p.add(name, input{stored: stored, value: e})
}

func (p *replacement) add(name string, in input) logical.ColumnID {
	in.id = p.NewColumn(name, in.stored.Type())
	p.inputs = append(p.inputs, in)
	return in.id
}

func (p *replacement) addCall(call logical.AggregateCall) logical.Expr {
	if at := slices.IndexFunc(p.calls, call.Same); at >= 0 {
		return p.Ref(p.calls[at].ID)
	}
	call.ID = p.NewColumn(whole(call.Fn).Name, call.Fn.Result)
	p.calls = append(p.calls, call)
	return p.Ref(call.ID)
}

// result returns that of one of the query's calls, from the columns of the new aggregate, or nil.
func (p *replacement) result(call logical.AggregateCall, keys logical.ColSet) logical.Expr {
	if !p.core.groups {
		return p.fromValues(call)
	}
	if result := p.fromStates(call); result != nil {
		return result
	}
	if result := p.fromResult(call, keys); result != nil {
		return result
	}
	// To such a call, a stored row is as good as all the rows that it stands for.
	if (call.Distinct || call.Fn.Traits.Has(function.IgnoresDuplicates)) && !takesRowsAsTheyCome(call) {
		return p.fromValues(call)
	}
	return nil
}

// fromValues makes the call itself, of arguments that follow from the stored columns.
func (p *replacement) fromValues(call logical.AggregateCall) logical.Expr {
	filter, isComplete := call.Filter, true
	column := func(e logical.Expr) logical.ColumnID {
		name := "argument"
		if ref, ok := e.(*logical.ColumnRef); ok {
			name = p.NameOf(ref.ID)
		}
		id := p.addValue(name, e)
		isComplete = isComplete && id != 0
		return id
	}
	if filter != nil {
		call.Filter = &logical.ColumnRef{ID: column(filter), T: types.Boolean}
	}
	call.Args = slice.Map(call.Args, func(arg logical.Expr) logical.Expr {
		if _, ok := arg.(*logical.Const); ok {
			return arg
		}
		if filter != nil && logical.CanFail(arg) {
			isComplete = isComplete && !logical.HasSubquery(filter)
			arg = where(filter, arg)
		}
		return &logical.ColumnRef{ID: column(arg), T: arg.Type()}
	})
	call.OrderBy = slice.Map(call.OrderBy, func(key logical.SortKey) logical.SortKey {
		key.Column = column(p.Ref(key.Column))
		return key
	})
	if len(call.OrderBy) == 0 {
		call.OrderBy = nil
	}
	if !isComplete {
		return nil
	}
	return p.addCall(call)
}

// fromStates merges the states of a call.
func (p *replacement) fromStates(call logical.AggregateCall) logical.Expr {
	parts := mergeableParts(call)
	states := slice.Map(parts, p.state)
	if parts == nil || slices.Contains(states, nil) {
		return nil
	}
	merged := func(i int, fn *function.Aggregate) logical.Expr {
		at := slices.IndexFunc(p.inputs, func(in input) bool { return in.partial.Same(parts[i]) })
		if at < 0 {
			at = len(p.inputs)
			p.add(parts[i].Fn.Name, input{stored: states[i], partial: parts[i]})
		}
		return p.addCall(logical.AggregateCall{Fn: fn.Final(), Args: []logical.Expr{p.Ref(p.inputs[at].id)}})
	}
	if len(parts) == 1 {
		return merged(0, call.Fn)
	}
	results := make([]logical.Expr, len(parts))
	for i, part := range parts {
		results[i] = merged(i, part.Fn)
	}
	if call.Fn.Whole != nil {
		return p.cast(p.built(p.Call("row", results...)), call.Fn.Result)
	}
	return &logical.Call{Fn: call.Fn.Combine, Args: results}
}

// fromResult takes a result that is stored as it is, such as a median. Each of the query's groups must be one of the
// core's. A core with such a result has no remainder.
func (p *replacement) fromResult(call logical.AggregateCall, keys logical.ColSet) logical.Expr {
	stored := p.stored(p.namer.result(call))
	if stored == nil || len(p.others()) > 0 {
		return nil
	}
	fixed := p.namer.columns(keys.List())
	for _, conjunct := range p.conjuncts {
		if c, ok := conjunct.(*logical.Compare); ok && c.Op == logical.Equal {
			if _, ok := c.Right.(*logical.Const); ok {
				fixed = append(fixed, p.namer.expr(c.Left))
			}
		}
	}
	if slices.ContainsFunc(p.core.names[:p.core.keys], func(key digest) bool { return !slices.Contains(fixed, key) }) {
		return nil
	}
	first, err := p.Aggregate("first", p.Ref(p.add(call.Fn.Name, input{stored: stored})))
	if err != nil {
		return p.built(nil, err)
	}
	result := p.addCall(first)
	if !keys.IsEmpty() || call.Fn.Empty.IsNull() {
		return result
	}
	rows, err := p.Aggregate("count_star")
	if err != nil {
		return p.built(nil, err)
	}
	return logical.NewIf(isPositive(p.addCall(rows)), result, &logical.Const{Value: call.Fn.Empty})
}

// storedBranch returns the branch of the union that reads the stored rows, with new ids.
func (p *replacement) storedBranch(rows catalog.Table) logical.Branch {
	projection := p.Project(logical.Replace(p.rows, p.scan, over(p.scan, rows)))
	columns := slice.Map(p.inputs, func(in input) logical.ColumnID {
		return projection.Add(p.NameOf(in.id), in.stored)
	})
	return p.copied(projection.Only(logical.SetOf(columns...)), columns)
}

// boxBranch returns the branch that computes the block over a box, with new ids.
func (p *replacement) boxBranch(box Box) logical.Branch {
	root := p.root
	for i, l := range p.matched[:p.core.appendable] {
		root = logical.Replace(root, l.node, over(l.node.(*logical.Scan), box[i]))
	}
	projection := p.Project(root)
	var values logical.ColSet
	var partials []logical.AggregateCall
	columns := slice.Map(p.inputs, func(in input) logical.ColumnID {
		if in.value == nil {
			partials = append(partials, partial(p.Builder, in.partial))
			return partials[len(partials)-1].ID
		}
		id := projection.Add(p.NameOf(in.id), in.value)
		values = values.With(id)
		return id
	})
	if !p.core.groups || !p.groups {
		return p.copied(projection.Only(values), columns)
	}
	grouped := logical.New(&logical.Aggregate{Input: projection.Extended(), Keys: values, Calls: partials})
	return p.copied(grouped, columns)
}

func (p *replacement) copied(n logical.Node, columns []logical.ColumnID) logical.Branch {
	n, fresh := p.Copy(enclose(n, p.withs))
	return logical.Branch{Input: n, Columns: slice.Map(columns, fresh.Column)}
}

// plan puts the branches together.
func (p *replacement) plan(branches []logical.Branch) (n logical.Node) {
	ids := slice.Map(p.inputs, func(in input) logical.ColumnID { return in.id })
	if len(branches) > 1 {
		n = logical.New(&logical.Union{Columns: ids, Branches: branches})
	} else {
		aliases := make([]logical.Assignment, len(ids))
		for i, id := range ids {
			aliases[i] = logical.Assignment{ID: id, Expr: p.Ref(branches[0].Columns[i])}
		}
		n = logical.NewProject(branches[0].Input, logical.ColSet{}, aliases)
	}
	if p.groups {
		n = logical.New(&logical.Aggregate{Input: n, Keys: p.keys, Calls: p.calls})
	}
	return logical.NewProject(n, logical.ColSet{}, p.results)
}
