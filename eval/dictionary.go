package eval

import (
	"chevron/logical"
	"chevron/vector"
)

// perEntry computes an expression of one column. Given a dictionary it computes
// the entries, and keeps the results for as long as the same frozen base comes.
type perEntry struct {
	scope  *scope
	expr   logical.Expr
	slot   int
	perRow node

	entryScope *scope
	entryRoot  node
	out        *vector.Vector

	base    *vector.Vector // the last frozen base
	seen    int            // rows that have come with it
	results *vector.Vector // for its entries, once computed
	failed  bool           // some entry raises an error
}

func (p *perEntry) evaluate() (*vector.Vector, error) {
	input := p.scope.columns[p.slot]
	if input.Form() != vector.Dictionary {
		return p.perRow.evaluate()
	}
	results := p.resultsFor(input)
	if results == nil {
		return p.perRow.evaluate()
	}
	p.out.SetDictionary(results, input.Codes())
	return p.out, nil
}

// resultsFor returns the result for each entry of a dictionary, or nil if rows are the better way.
func (p *perEntry) resultsFor(input *vector.Vector) *vector.Vector {
	base := input.Base()
	if !base.IsFrozen() {
		if 2*base.Len() > input.Len() {
			return nil
		}
		return p.compute(base)
	}
	if base != p.base {
		p.base, p.seen, p.results, p.failed = base, 0, nil, false
	}
	// Waiting until the rows have cost a part of what the entries would bounds the waste.
	if p.seen += input.Len(); p.results == nil && !p.failed && 4*p.seen >= base.Len() {
		if results := p.compute(base); results != nil {
			p.results = results.Clone().Freeze()
		}
		p.failed = p.results == nil
	}
	return p.results
}

// compute returns nil if any entry raises an error, since no row may use that entry.
func (p *perEntry) compute(base *vector.Vector) *vector.Vector {
	if p.entryRoot == nil {
		p.entryScope = newScope(p.scope.site, p.scope.inputs[p.slot:p.slot+1])
		p.entryScope.single = true
		p.entryRoot, p.out = p.entryScope.compile(p.expr), vector.New(p.expr.Type())
	}
	p.entryScope.enter(base.Len(), []*vector.Vector{base})
	results, err := p.entryRoot.evaluate()
	if err != nil {
		return nil
	}
	return results.Flat()
}
