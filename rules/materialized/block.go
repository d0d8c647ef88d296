package materialized

import (
	"fmt"
	"slices"

	"chevron/logical"
)

// block is a tree of filters, projections and joins, seen as
//
//	Filter(conjuncts, the product of some leaves, with the other leaves attached to it)
//
// An attached leaf is the right input of a left, semi, anti or ASOF join. What it does to a row depends on that row
// alone, so it commutes with the filters and the other joins.
type block struct {
	*source
	// root is the tree, with the shared subplans that it reads copied into it. withs were taken out of it.
	root  logical.Node
	withs []*logical.With

	leaves    []*leaf
	conjuncts []logical.Expr
	// computed has the columns of the projections, each after those that it uses, and definitions the same by id.
	computed    []logical.Assignment
	definitions map[logical.ColumnID]logical.Expr
	// columns has those of the leaves and the computed ones.
	columns logical.ColSet

	keepsSorts bool
	copies     int
}

// leaf is an input of a block: a scan, or a plan that is compared as a whole.
type leaf struct {
	node logical.Node
	// join is the one that attaches the leaf, or nil.
	join *logical.Join
	// kind is equal for leaves that have the same rows and are joined in the same way. local has named it, and its
	// columns.
	kind  digest
	local *namer
}

func (l *leaf) isScanInProduct() bool {
	_, ok := l.node.(*logical.Scan)
	return ok && l.join == nil
}

// maxCopies bounds the shared subplans that are copied into one block, which may read each other many times over.
const maxCopies = 32

func (s *source) newBlock(root logical.Node, keepsSorts bool) *block {
	k := &block{source: s, definitions: map[logical.ColumnID]logical.Expr{}, keepsSorts: keepsSorts}
	k.root = k.add(root)
	for _, l := range k.leaves {
		l.local = s.newNamer()
		l.kind = l.local.plan(l.node, digest{})
		if l.join != nil {
			l.kind = digestOf("attached by "+l.join.Kind.String(), l.kind)
		} else if !l.isScanInProduct() {
			// A window has the rows of the scan below it, but cannot be computed a box at a time.
			l.kind = digestOf("as a whole", l.kind)
		}
		k.columns = k.columns.Union(l.node.Props().Output)
	}
	return k
}

// isInner reports whether a node belongs to the block of its parent, and is no leaf of that.
func isInner(n logical.Node, keepsSorts bool) bool {
	switch n := n.(type) {
	case *logical.Filter, *logical.Project:
		return !isVolatile(n)
	case *logical.Join:
		kinds := []logical.JoinKind{logical.InnerJoin, logical.LeftJoin, logical.SemiJoin, logical.AntiJoin}
		return slices.Contains(kinds, n.Kind) && !n.IsDependent() && !isVolatile(n)
	case *logical.Sort:
		return !keepsSorts && n.Limit == logical.Unlimited
	}
	return false
}

// add takes in the tree below n, and returns that as [block.root] has it.
func (k *block) add(n logical.Node) logical.Node {
	k.AbortIfCanceled()
	switch n := n.(type) {
	case *logical.With:
		k.withs = append(k.withs, n)
		return k.add(n.Body)
	case *logical.Ref:
		if copied := k.inlined(n); copied != nil {
			return k.add(copied)
		}
	}
	if !isInner(n, k.keepsSorts) {
		k.leaves = append(k.leaves, &leaf{node: n})
		return n
	}
	first := k.add(n.Inputs()[0])
	switch n := n.(type) {
	case *logical.Sort:
		return first
	case *logical.Filter:
		k.conjuncts = append(k.conjuncts, n.Conjuncts...)
	case *logical.Project:
		k.computed = append(k.computed, n.Computed...)
		for _, a := range n.Computed {
			k.definitions[a.ID] = a.Expr
			k.columns = k.columns.With(a.ID)
		}
	case *logical.Join:
		if !n.IsPlainInner() {
			k.leaves = append(k.leaves, &leaf{node: n.Right, join: n})
			return logical.WithInputs(n, first, n.Right)
		}
		second := k.add(n.Right)
		k.conjuncts = append(k.conjuncts, n.On...)
		return logical.WithInputs(n, first, second)
	}
	return logical.WithInputs(n, first)
}

// inlined returns a copy of the subplan that a Ref reads, with the Ref's columns, or nil if it must stay shared.
func (k *block) inlined(ref *logical.Ref) logical.Node {
	definition := k.shared[ref.ID]
	if definition == nil || k.copies == maxCopies {
		return nil
	}
	trial := k.newNamer()
	trial.plan(definition, digest{})
	if trial.refusal != "" || trial.isArbitrary {
		return nil
	}
	k.copies++
	copied, fresh := k.Copy(definition)
	k.index(copied)
	aliases := make([]logical.Assignment, len(ref.Columns))
	for i, id := range ref.Columns {
		aliases[i] = logical.Assignment{ID: id, Expr: k.Ref(fresh.Column(ref.Sources[i]))}
	}
	return logical.NewProject(copied, logical.ColSet{}, aliases)
}

// enclose puts a plan within those of some Withs that it reads. They are listed from the outermost.
func enclose(n logical.Node, withs []*logical.With) logical.Node {
	for _, with := range slices.Backward(withs) {
		isReader := func(n logical.Node) bool {
			ref, ok := n.(*logical.Ref)
			return ok && ref.ID == with.ID
		}
		if anyNode(n, isReader) {
			n = with.Around(n)
		}
	}
	return n
}

// resolve returns what a computed column stands for, and any other expression as it is.
func (k *block) resolve(e logical.Expr) logical.Expr {
	for {
		ref, ok := e.(*logical.ColumnRef)
		if !ok || k.definitions[ref.ID] == nil {
			return e
		}
		e = k.definitions[ref.ID]
	}
}

// equated returns the two columns that a conjunct makes identical, if they are of leaves that are not attached.
func (k *block) equated(conjunct logical.Expr) (a, b logical.ColumnID, ok bool) {
	c, ok := conjunct.(*logical.Compare)
	if !ok || c.Op != logical.Equal || hasTwins(c.Left.Type()) {
		return 0, 0, false
	}
	column := func(e logical.Expr) logical.ColumnID {
		if ref, ok := k.resolve(e).(*logical.ColumnRef); ok {
			for _, l := range k.leaves {
				if l.join == nil && l.node.Props().Output.Has(ref.ID) {
					return ref.ID
				}
			}
		}
		return 0
	}
	a, b = column(c.Left), column(c.Right)
	return a, b, a != 0 && b != 0
}

// classes has an entry for each column that some conjunct equates. Columns are equal if their entries are.
type classes map[digest]digest

// equalColumns returns the classes of the block's columns, given the names that those of the leaves have. A class is
// known by its least name, which does not depend on the order of the conjuncts.
func (k *block) equalColumns(m *namer) classes {
	equal := classes{}
	class := func(id logical.ColumnID) digest {
		name := m.column(id)
		if _, ok := equal[name]; !ok {
			equal[name] = name
		}
		return equal[name]
	}
	for _, conjunct := range k.conjuncts {
		k.AbortIfCanceled()
		a, b, ok := k.equated(conjunct)
		if !ok {
			continue
		}
		kept, joined := class(a), class(b)
		if slices.Compare(joined[:], kept[:]) < 0 {
			kept, joined = joined, kept
		}
		for name, old := range equal {
			if old == joined {
				equal[name] = kept
			}
		}
	}
	return equal
}

// nameLeaves returns a namer that knows the columns of some leaves, each by the position of its leaf in the list.
func (k *block) nameLeaves(leaves []*leaf) *namer {
	m := k.newNamer()
	for i, l := range leaves {
		label := fmt.Sprint("leaf ", i)
		for id := range l.node.Props().Output.All() {
			m.names[id] = digestOf(label, l.local.column(id))
		}
	}
	return m
}

// nameComputed gives equal columns one name, and then names the computed ones.
func (k *block) nameComputed(m *namer, equal classes) {
	for id, name := range m.names {
		if class, ok := equal[name]; ok {
			m.names[id] = class
		}
	}
	for _, a := range k.computed {
		m.names[a.ID] = m.expr(a.Expr)
	}
}
