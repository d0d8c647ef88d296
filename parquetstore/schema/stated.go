package schema

import "chevron/types"

// This file serves those who show a footer as it is. Scans must not rely on it.

// Stated is [Node.Bound] also for a type without an order, whose bounds mean nothing.
func (n *Node) Stated(stored []byte) types.Value {
	ordered := *n
	ordered.Unordered = false
	return ordered.Bound(stored)
}

// ElementTypes returns the SQL type of each element of a footer's schema that holds values, other than the root.
func ElementTypes(elements []Element) map[*Element]types.Type {
	found := map[*Element]types.Type{}
	var visit func(parent *element)
	visit = func(parent *element) {
		for _, e := range parent.children {
			if e.hasNoLeaf() {
				continue
			}
			var b builder
			if node := b.field(e, levels{}); b.err == nil {
				found[e.Element] = node.Type
			}
			// The repeated element of a list or a map is only the means of spelling that.
			whole := found[parent.Element]
			if e.isRepeated() && !parent.isRepeated() && whole.Layout() == types.Repeated {
				found[e.Element] = whole
			}
			visit(e)
		}
	}
	if root, _, err := unflatten(elements, 0); err == nil {
		visit(root)
	}
	return found
}
