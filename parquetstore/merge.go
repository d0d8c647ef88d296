package parquetstore

import (
	"fmt"
	"slices"
	"strings"

	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/parquetstore/schema"
	"chevron/types"
)

// mergeColumns returns the columns of all the files that are not nil: matched by name, in the order
// and spelling in which they first appear, each with a type that holds the values of every file.
func mergeColumns(files []*footer.File) (columns []types.Field, _ error) {
	var last []*schema.Node
	for i, file := range files {
		if file == nil || slices.EqualFunc(file.Schema.Columns, last, func(a, b *schema.Node) bool { return a.Field == b.Field }) {
			continue
		}
		var conflict *types.Field
		if columns, conflict = mergeFields(columns, file.Schema.Fields()); conflict != nil {
			return nil, explainConflict(*conflict, file, files[:i])
		}
		last = file.Schema.Columns
	}
	return columns, nil
}

// mergeFields returns the merger of two lists, or a field of the second that does not fit the first.
func mergeFields(fields, others []types.Field) (merged []types.Field, conflict *types.Field) {
	merged = slices.Clone(fields)
	positions := make(map[string]int, len(fields))
	for i, field := range fields {
		positions[strings.ToLower(field.Name)] = i
	}
	for _, other := range others {
		i, ok := positions[strings.ToLower(other.Name)]
		if !ok {
			merged = append(merged, other)
		} else if merged[i].Type, ok = mergeTypes(merged[i].Type, other.Type); !ok {
			return nil, &other
		}
	}
	return merged, nil
}

func mergeTypes(a, b types.Type) (types.Type, bool) {
	switch {
	case a == b || b == types.Null:
		return a, true
	case a == types.Null:
		return b, true
	case a.Kind == types.KindStruct && b.Kind == a.Kind:
		fields, conflict := mergeFields(a.Fields(), b.Fields())
		return types.Struct(fields...), conflict == nil
	case a.Kind == types.KindList && b.Kind == a.Kind:
		element, ok := mergeTypes(a.Element(), b.Element())
		return types.List(element), ok
	case a.Kind == types.KindMap && b.Kind == a.Kind:
		entry, ok := mergeTypes(a.Element(), b.Element())
		if !ok {
			return a, false
		}
		return types.Map(entry.Fields()[0].Type, entry.Fields()[1].Type), true
	case a.IsNested() || b.IsNested():
		return a, false
	case a.Layout() == types.Bytes && b.Layout() == types.Bytes:
		if a == types.Blob || b == types.Blob {
			return types.Blob, true
		}
		return types.Varchar, true
	case a == types.TimestampTZ || b == types.TimestampTZ:
		return types.TimestampTZ, scan.Widens(a, types.TimestampTZ) && scan.Widens(b, types.TimestampTZ)
	}
	t, ok := types.Ordered(a, b)
	if t == types.Real && (a.IsExact() || b.IsExact()) {
		t = types.Double // a FLOAT could round the other file's values
	}
	return t, ok && scan.Widens(a, t) && scan.Widens(b, t)
}

// explainConflict names a file among the earlier ones with which a column of a file does not merge.
func explainConflict(column types.Field, file *footer.File, earlier []*footer.File) error {
	for _, other := range earlier {
		if other == nil {
			continue
		}
		for _, node := range other.Schema.Columns {
			if _, ok := mergeTypes(node.Type, column.Type); !ok && strings.EqualFold(node.Name, column.Name) {
				return fmt.Errorf("column %q is %s in %q but %s in %q; rewrite one of them", column.Name, node.Type, other.Path, column.Type, file.Path)
			}
		}
	}
	return fmt.Errorf("column %q is %s in %q, which does not fit the files before it", column.Name, column.Type, file.Path)
}
