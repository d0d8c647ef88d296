package parquetstore

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/parquetstore/schema"
	"chevron/types"
)

// mismatch is a column of a file, or a part of a nested one, whose type does not widen to the table's.
type mismatch struct {
	name string
	node *schema.Node
	// path leads to the node in the file. column is the smallest that a scan can read and that includes it.
	path   []int
	column catalog.Column
}

// bindDespiteMismatches returns a file as a part of the table, with NULLs in place of its mismatches.
// Those that hold a value become conflicts. It changes targets, but not their members.
func (l *layout) bindDespiteMismatches(
	ctx context.Context, opened *footer.File, targets []scan.Target,
) (*scan.File, error) {
	var mismatches []mismatch
	for i, node := range opened.Schema.Columns {
		at, inTable := l.positions[strings.ToLower(node.Name)]
		if inTable && targets[at].Names != nil && targets[at].Type != node.Type {
			whole := mismatch{targets[at].Name, node, []int{i}, catalog.Column{Index: at}}
			mismatches = append(mismatches, ignoreMismatches(&targets[at], whole, false)...)
		}
	}
	file, err := BindFile(opened, targets)
	if err != nil {
		return nil, err
	}
	for _, m := range mismatches {
		holdsValue, err := l.store.holdsValue(ctx, opened, m.path)
		if err != nil {
			return nil, err
		}
		if holdsValue {
			file.Conflicts = append(file.Conflicts, scan.Conflict{Column: m.column, Err: l.explainConflict(opened, m)})
		}
	}
	return file, nil
}

// ignoreMismatches returns the mismatches at or under a candidate, and marks their targets.
func ignoreMismatches(target *scan.Target, candidate mismatch, inList bool) (mismatches []mismatch) {
	node := candidate.node
	if node.Type == target.Type || node.Type == types.Null || target.Type == types.Variant && node.CanBeVariant() {
		return nil
	}
	if !scan.Widens(node.Type, target.Type) {
		target.Ignored = true
		return []mismatch{candidate}
	}
	inList = inList || node.Type.Layout() == types.Repeated
	target.Members = slices.Clone(target.Members)
	for i, field := range node.Type.Fields() {
		at := target.Type.FieldIndex(field.Name)
		if at < 0 {
			continue
		}
		part := mismatch{
			name: columnName(candidate.name, target.Members[at].Name), node: node.Children[i],
			path: append(slices.Clip(candidate.path), i), column: candidate.column,
		}
		if !inList {
			part.column.Path = append(slices.Clip(part.column.Path), at)
		}
		mismatches = append(mismatches, ignoreMismatches(&target.Members[at], part, inList)...)
	}
	return mismatches
}

func (l *layout) explainConflict(file *footer.File, m mismatch) error {
	// With FirstSchema no files were compared.
	origins := l.origins.Load()
	other := cmp.Or(origins.byColumn[m.name], typeOrigin{origins.example, l.targets[m.column.Index].Type})
	return fault.New(fault.Invalid,
		"the files of table %q disagree: column %q is %s in %q but %s in %q; rewrite one, or do not read the column",
		l.table, m.name, other.typ, other.file, m.node.Type, file.Path)
}

// requireNoConflict fails if a scan would read a column that one of its files holds as a type that does not fit.
func requireNoConflict(files []*scan.File, request *catalog.ScanRequest) error {
	for _, file := range files {
		for _, conflict := range file.Conflicts {
			if reads(request, conflict.Column) {
				return conflict.Err
			}
		}
	}
	return nil
}

// reads reports whether a scan reads all or a part of a column.
func reads(request *catalog.ScanRequest, column catalog.Column) bool {
	return slices.ContainsFunc(request.Columns, func(read catalog.Column) bool {
		depth := min(len(read.Path), len(column.Path))
		return read.Index == column.Index && slices.Equal(read.Path[:depth], column.Path[:depth])
	})
}
