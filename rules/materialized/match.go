package materialized

import (
	"maps"
	"slices"

	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
)

// pairing gives each leaf of a core a partner in a query's block, which joins them at least as the core does.
// It holds for all cores with the same [Core.joins], so the many views of one table share the work.
type pairing struct {
	*block
	// matched has the block's leaf for each of the core's. namer names the block's columns as the core does.
	matched []*leaf
	namer   *namer
	// conditions starts with one for each of the block's conjuncts.
	conditions []condition
	// joinedOn has those of the conjuncts that the core's equalities imply.
	joinedOn map[logical.Expr]bool
	// toTell has columns of the matched leaves by which the query tells rows apart, and toRead those it aggregates.
	toTell, toRead []logical.ColumnID
}

// match is a pairing with a core that has all rows that the block needs.
type match struct {
	*pairing
	core *Core
	// implied has the conjuncts that every stored row meets.
	implied map[logical.Expr]bool
}

// maxPairings bounds the ways that are tried to pair the leaves of a self-join. Five copies of a table have so many.
const maxPairings = 120

// partners returns the ways to give each leaf of a core its own leaf of the block, of the same kind.
func (k *block) partners(core *Core) (all [][]*leaf) {
	// With too few leaves of a kind, the search below would try every order of the others before it gave up.
	spare := map[digest]int{}
	for _, l := range k.leaves {
		spare[l.kind]++
	}
	for _, kind := range core.leaves {
		spare[kind]--
		if spare[kind] < 0 {
			return nil
		}
	}
	var extend func(chosen []*leaf)
	extend = func(chosen []*leaf) {
		if len(chosen) == len(core.leaves) {
			all = append(all, chosen)
			return
		}
		for _, l := range k.leaves {
			if l.kind == core.leaves[len(chosen)] && !slices.Contains(chosen, l) && len(all) < maxPairings {
				extend(append(slices.Clip(chosen), l))
			}
		}
	}
	extend(nil)
	return all
}

// newPairing returns nil if the block joins the leaves otherwise. n is the block's root, or an aggregate of that.
func (k *block) newPairing(core *Core, matched []*leaf, n logical.Node, wanted demand) *pairing {
	p := &pairing{block: k, matched: matched, namer: k.nameLeaves(matched), joinedOn: map[logical.Expr]bool{}}
	equal := k.equalColumns(p.namer)
	for name, class := range core.equal {
		if own, ok := equal[name]; !ok || own != equal[class] {
			return nil
		}
	}
	for _, conjunct := range k.conjuncts {
		if a, b, ok := k.equated(conjunct); ok {
			class, ok := core.equal[p.namer.column(a)]
			p.joinedOn[conjunct] = ok && class == core.equal[p.namer.column(b)]
		}
	}
	k.nameComputed(p.namer, core.equal)
	if !slices.Equal(slice.Map(matched, p.namer.attachment), core.attachments) {
		return nil
	}
	p.conditions = append(slice.Map(k.conjuncts, p.namer.condition), k.keysAreNotNull(p.namer)...)
	p.findNeeds(n, wanted)
	return p
}

// findNeeds sets toTell and toRead. They leave out whatever a core might serve without reading it.
func (p *pairing) findNeeds(n logical.Node, wanted demand) {
	told, read := wanted.columns, logical.ColSet{}
	if aggregate, ok := n.(*logical.Aggregate); ok {
		told = aggregate.Keys
		for _, call := range wanted.calls(aggregate) {
			if call.Fn.Role != function.RoleCount {
				read = read.Union(call.Columns())
			}
		}
	}
	for i, conjunct := range p.conjuncts {
		if p.conditions[i].alternatives == nil {
			told = told.Union(logical.ColumnsOf(conjunct))
		}
	}
	p.toTell, p.toRead = p.sourcesOf(told, p.matched), p.sourcesOf(read, p.matched)
}

// sourcesOf returns the columns of some leaves from which columns of the block are computed.
func (k *block) sourcesOf(columns logical.ColSet, leaves []*leaf) (sources []logical.ColumnID) {
	for _, a := range slices.Backward(k.computed) {
		if columns.Has(a.ID) {
			columns = columns.Union(logical.ColumnsOf(a.Expr))
		}
	}
	for _, l := range leaves {
		sources = append(sources, columns.Intersect(l.node.Props().Output).List()...)
	}
	return sources
}

var missedRows = missed(otherRows, "the query needs rows that its conditions leave out")

func (p *pairing) newMatch(core *Core) (*match, *miss) {
	p.AbortIfCanceled()
	p.namer.nodes = 0 // the limit is for one match
	for _, c := range core.conditions {
		if !c.followsFrom(p.conditions) {
			return nil, missedRows
		}
	}
	// Most views fail here, before anything is built for them.
	for _, id := range p.toTell {
		if !core.tells[p.namer.column(id)] {
			return nil, missed(otherColumns, "it does not keep the column %s", p.NameOf(id))
		}
	}
	for _, id := range p.toRead {
		if name := p.namer.column(id); !core.reads[name] && !core.tells[name] {
			return nil, missed(otherColumns, "it has no aggregate of the column %s", p.NameOf(id))
		}
	}
	m := &match{pairing: p, core: core, implied: maps.Clone(p.joinedOn)}
	for i, conjunct := range p.conjuncts {
		p.AbortIfCanceled()
		m.implied[conjunct] = m.implied[conjunct] || p.conditions[i].followsFrom(core.conditions)
	}
	return m, nil
}

// others returns the leaves of the block that the core lacks.
func (p *pairing) others() []*leaf {
	return slice.Filter(p.leaves, func(l *leaf) bool { return !slices.Contains(p.matched, l) })
}
