package rules

import "chevron/logical"

// inlineSharedPlans puts a definition in the place of its only reader, and drops one that has none.
// A reader in the step of a recursion counts as many.
//
//	With(d, ... Ref ...)  =>  ... d ...
func inlineSharedPlans(c *Context, root logical.Node) logical.Node {
	// depth counts the recursive steps around a node. depths has that of each With.
	readers, depths := map[logical.SharedID]int{}, map[logical.SharedID]int{}
	var count func(n logical.Node, depth int)
	count = func(n logical.Node, depth int) {
		switch n := n.(type) {
		case *logical.Ref:
			readers[n.ID] += 1 + depth - depths[n.ID]
		case *logical.With:
			depths[n.ID] = depth
			count(n.Body, depth)
			if readers[n.ID] > 0 {
				count(n.Definition, depth)
			}
		case *logical.Recursive:
			count(n.Seed.Input, depth)
			count(n.Step.Input, depth+1)
		default:
			for _, input := range n.Inputs() {
				count(input, depth)
			}
		}
	}
	count(root, 0)
	if len(depths) == 0 {
		return root
	}

	inlined := map[logical.SharedID]logical.Node{}
	var visit func(n logical.Node) logical.Node
	visit = func(n logical.Node) logical.Node {
		switch n := n.(type) {
		case *logical.With:
			if readers[n.ID] <= 1 {
				inlined[n.ID] = n.Definition
				return visit(n.Body)
			}
		case *logical.Ref:
			if definition := inlined[n.ID]; definition != nil {
				c.NoteInlined(n, n.Sources)
				return c.aliased(visit(definition), n.Columns, n.Sources)
			}
		}
		return c.MapInputs(n, visit)
	}
	return visit(root)
}
