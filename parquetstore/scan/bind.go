package scan

import (
	"slices"
	"strings"

	"chevron/fault"
	"chevron/parquetstore/schema"
	"chevron/types"
)

// Target is a column of a table, or a part of a nested one, and how to find it in a file.
type Target struct {
	types.Field
	// FieldID, if set, finds the column. Names then finds only a column that has no id.
	FieldID *int32
	// Names has what files call the column: in any letter case, unless MatchCase.
	Names     []string
	MatchCase bool
	// Default is the value where a file lacks the column. The zero value means NULL.
	Default types.Value
	// Ignored makes the column NULL whatever the file has. Lossless fails the read of a value that Type would round.
	Ignored, Lossless bool
	// StandIn, if set, is the type in which files hold the values, since their table format lacks Type.
	StandIn types.Type
	// Members has one for each of the type's Fields.
	Members []Target
}

// TargetsOf returns targets that are found by their own names.
func TargetsOf(fields []types.Field) []Target {
	targets := make([]Target, len(fields))
	for i, field := range fields {
		targets[i] = Target{Field: field, Names: []string{field.Name}, Members: TargetsOf(field.Type.Fields())}
	}
	return targets
}

// FieldsOf returns the names and types of targets.
func FieldsOf(targets []Target) []types.Field {
	fields := make([]types.Field, len(targets))
	for i := range targets {
		fields[i] = targets[i].Field
	}
	return fields
}

// Bind returns where each target comes from among some nodes: the columns of a file, or the members of a struct.
func Bind(nodes []*schema.Node, targets []Target) ([]Source, error) {
	index := indexNodes(nodes)
	sources := make([]Source, len(targets))
	for i := range targets {
		var err error
		sources[i], err = bind(index.find(&targets[i]), &targets[i], false)
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// nodeIndex finds the node of a target among siblings.
type nodeIndex struct {
	nodes       []*schema.Node
	byID        map[int32]*schema.Node
	byLowerName map[string]*schema.Node
}

func indexNodes(nodes []*schema.Node) nodeIndex {
	index := nodeIndex{nodes, map[int32]*schema.Node{}, make(map[string]*schema.Node, len(nodes))}
	for _, node := range nodes {
		index.byLowerName[strings.ToLower(node.Name)] = node
		if node.HasFieldID {
			index.byID[node.FieldID] = node
		}
	}
	return index
}

func (x nodeIndex) find(target *Target) *schema.Node {
	if target.FieldID != nil && x.byID[*target.FieldID] != nil {
		return x.byID[*target.FieldID]
	}
	for _, name := range target.Names {
		node := x.byLowerName[strings.ToLower(name)]
		if target.MatchCase && (node == nil || node.StoredName != name) {
			node = x.storedAs(name)
		}
		if node != nil && (target.FieldID == nil || !node.HasFieldID) {
			return node
		}
	}
	return nil
}

func (x nodeIndex) storedAs(name string) *schema.Node {
	for _, node := range x.nodes {
		if node.StoredName == name {
			return node
		}
	}
	return nil
}

// bind returns the source of a target in a node, which may be nil.
// The members of the entry of a map pair up by position.
func bind(node *schema.Node, target *Target, isEntry bool) (_ Source, err error) {
	switch {
	case node == nil && !target.Default.IsNull():
		return Source{Constant: target.Default}, nil
	case node == nil || target.Ignored || node.Type == types.Null && target.Type != types.Null:
		return Source{Constant: types.NullOf(target.Type)}, nil
	case node.Type == target.Type && node.IsLeaf():
		return Source{Node: node}, nil
	case target.Type == types.Variant && node.CanBeVariant():
		c, err := variantConversion(node)
		return Source{Node: node, conversion: c}, err
	case node.Type != target.StandIn && !Widens(node.Type, target.Type) && !differsByUUIDAnnotation(node, target.Type):
		return Source{}, fault.New(fault.Corrupt,
			"its column %q is %s, where the table has %s", node.Name, node.Type, target.Type)
	case node.IsLeaf():
		c, err := leafConversion(node.Type, target.Type)
		c.lossless = target.Lossless
		return Source{Node: node, conversion: c}, err
	}
	c := &conversion{to: target.Type, members: make([]Source, len(target.Members))}
	if target.Type.Kind == types.KindStruct && !isEntry {
		c.members, err = Bind(node.Children, target.Members)
	} else {
		for i := 0; i < len(c.members) && err == nil; i++ {
			c.members[i], err = bind(node.Children[i], &target.Members[i], target.Type.Kind == types.KindMap)
		}
	}
	unchanged := node.Type == target.Type
	for i, member := range c.members {
		c.positions = append(c.positions, slices.Index(node.Children, member.Node))
		unchanged = unchanged && c.positions[i] == i && member.conversion == nil
	}
	if unchanged {
		c = nil
	}
	return Source{Node: node, conversion: c}, err
}

// differsByUUIDAnnotation reports whether a leaf and a type are both 16 bytes, and only one calls them a UUID.
func differsByUUIDAnnotation(node *schema.Node, t types.Type) bool {
	const uuidSize = 16
	isBare := node.Type == types.Blob && node.Length == uuidSize
	return isBare && t == types.UUID || node.Type == types.UUID && t == types.Blob
}

// Widens reports whether what a file holds as one type can be a column of another.
// Of nested types it compares only the kinds.
func Widens(from, to types.Type) bool {
	isMoment := func(t types.Type) bool { return t.IsTimestamp() || t == types.Date }
	switch {
	case from.IsExact() && to.IsExact():
		return from.Scale <= to.Scale
	case from.IsNumeric():
		return to == types.Double || to == types.Real && from != types.Double
	case isMoment(from):
		return from == to || to.IsTimestamp()
	}
	return from.Kind == to.Kind || from.Layout() == types.Bytes && to.Layout() == types.Bytes
}

// ListTarget returns the target of a list.
func ListTarget(name string, element Target) Target {
	return Target{Field: types.Field{Name: name, Type: types.List(element.Type)}, Members: []Target{element}}
}

// MapTarget returns the target of a map.
func MapTarget(name string, key, value Target) Target {
	t := types.Map(key.Type, value.Type)
	entry := Target{Field: types.Field{Type: t.Element()}, Members: []Target{key, value}}
	return Target{Field: types.Field{Name: name, Type: t}, Members: []Target{entry}}
}
