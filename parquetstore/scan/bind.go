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
	// FieldID, if not zero, finds the column in a file that has ids. Otherwise it is found by one of Names, in any letter case.
	FieldID int32
	Names   []string
	// Default is the value where a file lacks the column. The zero value means NULL.
	Default types.Value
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
	hasIDs := slices.ContainsFunc(nodes, func(node *schema.Node) bool { return node.FieldID != 0 })
	byID, byName := map[int32]*schema.Node{}, make(map[string]*schema.Node, len(nodes))
	for _, node := range nodes {
		byID[node.FieldID], byName[strings.ToLower(node.Name)] = node, node
	}
	sources := make([]Source, len(targets))
	for i := range targets {
		target := &targets[i]
		var node *schema.Node
		if target.FieldID != 0 && hasIDs {
			node = byID[target.FieldID]
		} else {
			for j := 0; j < len(target.Names) && node == nil; j++ {
				node = byName[strings.ToLower(target.Names[j])]
			}
		}
		var err error
		if sources[i], err = bind(node, target, false); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// bind returns the source of a target in a node, which may be nil. The members of the entry of a map pair up by position.
func bind(node *schema.Node, target *Target, isEntry bool) (_ Source, err error) {
	switch {
	case node == nil && !target.Default.IsNull():
		return Source{Constant: target.Default}, nil
	case node == nil || node.Type == types.Null && target.Type != types.Null:
		return Source{Constant: types.NullOf(target.Type)}, nil
	case node.Type == target.Type && node.IsLeaf():
		return Source{Node: node}, nil
	case !Widens(node.Type, target.Type):
		return Source{}, fault.New(fault.Corrupt, "its column %q is %s, where the table has %s", node.Name, node.Type, target.Type)
	case node.IsLeaf():
		c, err := leafConversion(node.Type, target.Type)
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

// Widens reports whether what a file holds as one type can be a column of another. Of nested types it compares only the kinds.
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
	return Target{Field: types.Field{Name: name, Type: t}, Members: []Target{{Field: types.Field{Type: t.Element()}, Members: []Target{key, value}}}}
}
