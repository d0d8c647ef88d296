package materialized

import (
	"slices"

	"chevron/internal/slice"
	"chevron/logical"
)

// match pairs the leaves of a core with some of a query's block, such that the core has all rows that the block needs.
type match struct {
	*block
	core *Core
	// matched has the block's leaf for each of the core's. namer names the block's columns as the core does.
	matched []*leaf
	namer   *namer
	// conditions starts with one for each of the block's conjuncts.
	conditions []condition
	// implied has the conjuncts that every stored row meets.
	implied map[logical.Expr]bool
}

// maxPairings bounds the ways that are tried to pair the leaves of a self-join. Five copies of a table have so many.
const maxPairings = 120

// pairings returns the ways to give each leaf of a core its own leaf of the block, of the same kind.
func (k *block) pairings(core *Core) (all [][]*leaf) {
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

func (k *block) newMatch(core *Core, matched []*leaf) (*match, *miss) {
	m := &match{block: k, core: core, matched: matched, namer: k.nameLeaves(matched), implied: map[logical.Expr]bool{}}
	equal := k.equalColumns(m.namer)
	for name, class := range core.equal {
		if own, ok := equal[name]; !ok || own != equal[class] {
			return nil, missed(otherJoins, "it joins its tables on other conditions")
		}
	}
	for _, conjunct := range k.conjuncts {
		if a, b, ok := k.equated(conjunct); ok {
			class, ok := core.equal[m.namer.column(a)]
			m.implied[conjunct] = ok && class == core.equal[m.namer.column(b)]
		}
	}
	k.nameComputed(m.namer, core.equal)
	if !slices.Equal(slice.Map(matched, m.namer.attachment), core.attachments) {
		return nil, missed(otherJoins, "it joins its tables on other conditions")
	}
	m.conditions = append(slice.Map(k.conjuncts, m.namer.condition), k.keysAreNotNull(m.namer)...)
	for _, c := range core.conditions {
		k.AbortIfCanceled()
		if !c.followsFrom(m.conditions) {
			return nil, missed(otherRows, "the query needs rows that its conditions leave out")
		}
	}
	for i, conjunct := range k.conjuncts {
		k.AbortIfCanceled()
		m.implied[conjunct] = m.implied[conjunct] || m.conditions[i].followsFrom(core.conditions)
	}
	return m, nil
}

// others returns the leaves of the block that the core lacks.
func (m *match) others() []*leaf {
	return slice.Filter(m.leaves, func(l *leaf) bool { return !slices.Contains(m.matched, l) })
}
