package schema

import (
	"math"

	"chevron/types"
)

// This file serves those who show a footer as it is. Scans must not rely on it.

// Stated is [Node.Bound] also for a bound that means nothing: a NaN, or one of a type without an order.
func (n *Node) Stated(stored []byte) types.Value {
	ordered := *n
	ordered.Unordered = false
	value := ordered.Bound(stored)
	if value.IsNull() && n.Type.Layout() == types.Float && len(stored) > 0 && len(stored) == n.Length {
		return types.ValueOf(n.Type, math.NaN())
	}
	return value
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
			if whole := found[parent.Element]; e.isRepeated() && !parent.isRepeated() && whole.Layout() == types.Repeated {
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
