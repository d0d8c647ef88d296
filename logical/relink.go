package logical

// Relink returns the plan with each Ref of a With like the definition as it now
// stands. It does not enter subqueries.
func Relink(root Node) Node {
	var definitions map[SharedID]Node
	var visit func(n Node) Node
	visit = func(n Node) Node {
		switch n := n.(type) {
		case *With:
			definition := visit(n.Definition)
			if definitions == nil {
				definitions = map[SharedID]Node{}
			}
			definitions[n.ID] = definition
			return WithInputs(n, definition, visit(n.Body))
		case *Ref:
			if definition := definitions[n.ID]; definition != nil && definition != n.Like {
				ref := *n
				ref.Like, ref.Outer = definition, definition.Props().Outer
				return New(&ref)
			}
		}
		return MapInputs(n, visit)
	}
	return visit(root)
}
