package schema

import (
	"slices"

	"chevron/types"
)

// The members of a group that holds a variant, or a shredded part of one.
const (
	VariantMetadata = "metadata"
	VariantValue    = "value"
	VariantTyped    = "typed_value"
)

// Member returns the position of the child that has a stored name, or -1.
func (n *Node) Member(name string) int {
	return slices.IndexFunc(n.Children, func(child *Node) bool { return child.StoredName == name })
}

// CanBeVariant reports whether n is a group with the members of a variant. Not all writers annotate those.
func (n *Node) CanBeVariant() bool {
	metadata := n.Member(VariantMetadata)
	return n.Type.Kind == types.KindStruct && metadata >= 0 && n.Children[metadata].Type == types.Blob &&
		(n.Member(VariantValue) >= 0 || n.Member(VariantTyped) >= 0)
}

// ColumnType returns the type that a table has for the node. Its own has each variant as the struct that is stored.
func (n *Node) ColumnType() types.Type {
	if n.IsVariant {
		return types.Variant
	}
	fields, hasVariant := FieldsOf(n.Children), false
	for i, child := range n.Children {
		fields[i].Type = child.ColumnType()
		hasVariant = hasVariant || fields[i].Type != child.Type
	}
	if !hasVariant {
		return n.Type
	}
	return n.Type.WithFields(fields)
}
