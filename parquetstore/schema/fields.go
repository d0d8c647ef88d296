package schema

import (
	"slices"

	"chevron/types"
)

// Of returns the schema of a file in another format. Its nodes have names, types and numbers, and no levels.
func Of(fields []types.Field) *Schema {
	var b builder
	b.Columns = b.ofFields(fields)
	return &b.Schema
}

func (b *builder) ofFields(fields []types.Field) (nodes []*Node) {
	for _, field := range fields {
		b.nodes++
		node := &Node{Field: field, StoredName: field.Name, ID: b.nodes}
		node.Children = b.ofFields(field.Type.Fields())
		if node.IsLeaf() {
			node.Leaf = len(b.Leaves)
			b.Leaves = append(b.Leaves, node)
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// PathTo returns the position of a node's column among some, and then that of each part on the way down to the node.
// It returns nil if the node is not among or under them.
func PathTo(nodes []*Node, node *Node) []int {
	if at := slices.Index(nodes, node); at >= 0 {
		return []int{at}
	}
	for i, parent := range nodes {
		if below := PathTo(parent.Children, node); below != nil {
			return append([]int{i}, below...)
		}
	}
	return nil
}
