// Package schema gives the columns of a Parquet file their SQL types, and turns stored
// values into values of those types.
package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"chevron/fault"
	"chevron/types"
)

// MaxDepth limits nesting, and so levels, which then fit a byte.
const MaxDepth = 100

// ErrNoColumns is the error for a schema that is only a root.
var ErrNoColumns = fault.New(fault.Unsupported, "it has no columns")

// Schema is the columns of a file.
type Schema struct {
	Columns []*Node
	// Leaves has the nodes that hold values, in the order of the chunks of a row group.
	Leaves []*Node
}

// Node is a column, or a part of a nested one. Lists and maps have one child,
// their element, whichever of Parquet's spellings the file uses.
//
// A leaf is stored as a sequence of entries, each with a repetition and a definition level.
// An entry starts a slot, that is a value or a NULL, of a node above the leaf if
// its repetition is at most the node's Repetition and its definition at least the node's Slot.
//
// For example, in an optional list of optional integers the list has Repetition 0, Slot 0 and Defined 1, and its
// element has Repetition 1, Slot 2 and Defined 3. The rows [7, NULL], [] and NULL are stored as:
//
//	entry       7  NULL  []  NULL
//	repetition  0  1     0   0      the first, third and fourth start a slot of the list
//	definition  3  2     1   0      the first two are slots of the element
type Node struct {
	types.Field
	// StoredName is the writer's name for the node, which may differ from a sibling's only in letter case.
	StoredName string
	// ID tells the node from the others of its schema. FieldID is the writer's number for it, if HasFieldID.
	ID, FieldID int32
	HasFieldID  bool
	Children    []*Node
	// IsVariant says that the writer meant a struct to be a variant; see [Node.ColumnType].
	IsVariant bool
	// Defined is the least definition level at which the node is not NULL.
	Repetition, Slot, Defined uint8

	// The rest describes a leaf.

	// Leaf is the node's position in [Schema.Leaves].
	Leaf     int
	Physical format.Type
	// Length is the size of a stored value, or zero for a BOOLEAN or a BYTE_ARRAY.
	Length int
	// Unordered says that Parquet defines no order for the values, so that their bounds mean nothing.
	Unordered bool
	// InStruct says that the leaf is a member of a struct that can be NULL.
	InStruct bool
	// Dense says that the writer is known to have held the values themselves, and not codes of categories.
	Dense   bool
	storage storage
	// tick is the unit of a leaf that counts time.
	tick time.Duration
	// isInstant says that a timestamp is one of the kinds that Spark has counted in the Julian calendar.
	isInstant bool
	// julian is nil unless old values are in that calendar.
	julian *julianClock
	// scale is the number of decimals of a decimal that is too long to be anything but a DOUBLE.
	scale int
}

// Fields returns the names and types of the columns.
func (s *Schema) Fields() []types.Field {
	fields := FieldsOf(s.Columns)
	for i, column := range s.Columns {
		fields[i].Type = column.ColumnType()
	}
	return fields
}

// FieldsOf returns the names and types of nodes.
func FieldsOf(nodes []*Node) []types.Field {
	fields := make([]types.Field, len(nodes))
	for i, node := range nodes {
		fields[i] = node.Field
	}
	return fields
}

// IsLeaf reports whether n holds values itself.
func (n *Node) IsLeaf() bool { return len(n.Children) == 0 }

// Retype gives nested nodes the types that their leaves now have.
func (s *Schema) Retype() {
	for _, column := range s.Columns {
		column.retype()
	}
}

func (n *Node) retype() {
	for _, child := range n.Children {
		child.retype()
	}
	n.Type = n.Type.WithFields(FieldsOf(n.Children))
}

// element is a schema element with its children.
type element struct {
	*Element
	children []*element
}

// levels is where in the nesting an element lies; see [Node].
type levels struct{ repetition, slot, defined uint8 }

// inList returns the levels under a repeated element.
func (l levels) inList() levels { return levels{l.repetition + 1, l.defined + 1, l.defined + 1} }

// Parse reads the flattened tree of a footer.
func Parse(elements []Element) (*Schema, error) {
	root, rest, err := unflatten(elements, 0)
	switch {
	case err != nil:
		return nil, err
	case len(rest) > 0:
		return nil, errors.New("its schema has elements outside the root")
	case len(root.children) == 0 || root.hasNoLeaf():
		return nil, ErrNoColumns
	}
	var b builder
	b.Columns = b.members(root, levels{})
	return &b.Schema, b.err
}

func unflatten(elements []Element, depth int) (e *element, rest []Element, err error) {
	if len(elements) == 0 {
		return nil, nil, errors.New("its schema is cut short")
	}
	if depth > MaxDepth {
		return nil, nil, fault.New(fault.Exhausted, "its schema is nested more than %d deep", MaxDepth)
	}
	e, rest = &element{Element: &elements[0]}, elements[1:]
	for range e.NumChildren.V {
		var child *element
		child, rest, err = unflatten(rest, depth+1)
		if err != nil {
			return nil, nil, err
		}
		e.children = append(e.children, child)
	}
	return e, rest, nil
}

// hasNoLeaf reports whether e is a group with no leaf under it. A file holds nothing for it, not even its NULLs.
func (e *element) hasNoLeaf() bool {
	if len(e.children) == 0 {
		return !e.Type.Valid
	}
	return !slices.ContainsFunc(e.children, func(child *element) bool { return !child.hasNoLeaf() })
}

func (e *element) isRepeated() bool { return e.RepetitionType.V == format.Repeated }

func (e *element) is(converted deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == converted
}

type builder struct {
	Schema
	nodes int32
	err   error
}

func (b *builder) node(e *element, at levels, t types.Type, children ...*Node) *Node {
	b.nodes++
	name := strings.Clone(e.Name) // which would keep all the bytes that were read with the footer
	return &Node{
		Field: types.Field{Name: strings.ToValidUTF8(name, "\uFFFD"), Type: t}, ID: b.nodes, Children: children,
		StoredName: name, FieldID: e.FieldID.V, HasFieldID: e.FieldID.Valid && e.FieldID.V >= 0,
		Repetition: at.repetition, Slot: at.slot, Defined: at.defined,
	}
}

// Namer names the columns of a table or the members of a struct. It counts the uses of each name, in lower case.
type Namer map[string]int

// Distinct returns a name, with a number if an earlier one differs from it at most in letter case, as in DuckDB.
func (taken Namer) Distinct(name string) string {
	for key := strings.ToLower(name); taken[key] > 0; key = strings.ToLower(name) {
		name = fmt.Sprintf("%s_%d", name, taken[key])
		taken[key]++
	}
	taken[strings.ToLower(name)] = 1
	return name
}

// members returns the children of a group that hold anything.
func (b *builder) members(group *element, at levels) []*Node {
	nodes, names := make([]*Node, 0, len(group.children)), Namer{}
	for i, child := range group.children {
		if child.hasNoLeaf() {
			continue
		}
		node := b.field(child, at)
		if node.Name == "" {
			node.Name = fmt.Sprintf("C%d", i)
		}
		node.Name = names.Distinct(node.Name)
		nodes = append(nodes, node)
	}
	return nodes
}

// field returns the node of an element, with its repetition. A bare repeated element is a list that is never NULL.
func (b *builder) field(e *element, at levels) *Node {
	if e.isRepeated() {
		return b.list(e, at, b.value(e, at.inList()))
	}
	if e.RepetitionType.V == format.Optional {
		at.defined++
	}
	return b.value(e, at)
}

func (b *builder) list(e *element, at levels, item *Node) *Node {
	return b.node(e, at, types.List(item.Type), item)
}

// value returns the node of an element whose repetition is already counted in at.
func (b *builder) value(e *element, at levels) *Node {
	if len(e.children) == 0 {
		return b.leaf(e, at)
	}
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	isList = isList || e.is(deprecated.List)
	isMap = isMap || e.is(deprecated.Map) || e.is(deprecated.MapKeyValue)
	repeated := e.children[0]
	switch {
	case len(e.children) > 1 || !repeated.isRepeated() || !isList && !isMap:
		return b.record(e, at)
	case isMap && len(repeated.children) == 2 && !slices.ContainsFunc(repeated.children, (*element).hasNoLeaf):
		entry := b.record(repeated, at.inList())
		t := types.Map(entry.Children[0].Type, entry.Children[1].Type)
		entry.Type = t.Element()
		entry.Children[0].Name, entry.Children[1].Name = "key", "value"
		return b.node(e, at, t, entry)
	case len(repeated.children) == 1 && !repeated.children[0].isRepeated() &&
		repeated.Name != "array" && repeated.Name != e.Name+"_tuple":
		return b.list(e, at, b.field(repeated.children[0], at.inList()))
	}
	// In the older, two-level form the repeated element is itself the item.
	return b.list(e, at, b.value(repeated, at.inList()))
}

func (b *builder) record(e *element, at levels) *Node {
	members := b.members(e, at)
	node := b.node(e, at, types.Struct(FieldsOf(members)...), members...)
	_, isAnnotated := e.LogicalType.Value.(*format.VariantType)
	node.IsVariant = isAnnotated && node.CanBeVariant()
	return node
}

func (b *builder) leaf(e *element, at levels) *Node {
	node := b.node(e, at, types.Null)
	node.Leaf, node.Physical, node.Length = len(b.Leaves), e.Type.V, int(e.TypeLength.V)
	node.InStruct = at.defined > 1 || at.defined == 1 && e.RepetitionType.V == format.Required
	b.Leaves = append(b.Leaves, node)
	if err := node.resolveType(e.Element); err != nil && b.err == nil {
		b.err = fmt.Errorf("column %q %w", e.Name, err)
	}
	return node
}
