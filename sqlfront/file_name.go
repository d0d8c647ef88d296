package sqlfront

import (
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
	"chevron/types"
)

// fileNameColumn is the hidden column of a table of files. No star includes it, and anything else with its name
// in the same query, such as a column or an alias, comes first.
const fileNameColumn = "filename"

func isFileName(name string) bool { return strings.EqualFold(name, fileNameColumn) }

// findingFileNames runs bind, and runs it again with the hidden columns if it failed for lack of one.
// So the plans of all other queries are free of them.
func (b *binder) findingFileNames(bind func()) {
	hadError := b.err != nil
	bind()
	if hadError || b.err == nil || !b.lacksFileName {
		return
	}
	b.err, b.lacksFileName = nil, false
	b.hasFileNames = true
	bind()
	b.hasFileNames = false
}

// noteUnknownName is told of each dotted name that means nothing.
func (b *binder) noteUnknownName(path []string) {
	if b.err == nil && !b.hasFileNames && slices.ContainsFunc(path, isFileName) {
		b.lacksFileName = true
	}
}

// addFileName gives a table of FROM its hidden column, if it is a scan of files.
func (b *binder) addFileName(from *namespace) {
	scan, isScan := from.node.(*logical.Scan)
	if !isScan {
		return
	}
	table := from.tables[0]
	_, table.isFiled = scan.Table.(catalog.Filed)
	if !table.isFiled || !b.hasFileNames {
		return
	}
	id := b.NewColumn(fileNameColumn, types.Varchar)
	names := logical.ScanColumn{ID: id, Column: catalog.Column{Index: catalog.FileName}}
	from.node = logical.New(&logical.Scan{Table: scan.Table, Columns: append(slices.Clip(scan.Columns), names)})
	table.hidden = []column{{name: fileNameColumn, id: id, table: table}}
	b.NoteAlias(table.name, []logical.ColumnID{id})
}

// visible returns the columns that a bare name can mean, the hidden ones among them.
func (n *namespace) visible() logical.ColSet {
	ids := n.ids()
	for _, table := range n.tables {
		ids = append(ids, relation{columns: table.hidden}.ids()...)
	}
	return logical.SetOf(ids...)
}

// refuseOuterFileName fails for a bare filename that was found in an outer scope, past a table of files. Either may be
// meant, and the wrong guess is silent: with the outer column, filename IN (SELECT filename FROM t) is always true.
func (s *scope) refuseOuterFileName(path []string, outer *scope, found referent) error {
	if len(path) > 1 || !isFileName(path[0]) {
		return nil
	}
	for ; s != outer; s = s.parent {
		if s.from == nil {
			continue
		}
		i := slices.IndexFunc(s.from.tables, func(t *rangeVariable) bool { return t.isFiled })
		if i < 0 {
			continue
		}
		otherwise := "give that of the outer query another name"
		if table := found.column.table; table != nil {
			otherwise = table.name + ".filename for the column of the outer query"
		}
		return fault.New(fault.Invalid,
			"the column name %q is ambiguous; use %s.filename for the path of a row's file, or %s",
			path[0], s.from.tables[i].name, otherwise)
	}
	return nil
}

// lookUpHidden finds a dotted name among the hidden columns of the tables in scope.
func (s *scope) lookUpHidden(path []string) (referent, error) {
	last := len(path) - 1
	for ; s != nil; s = s.parent {
		if s.from == nil {
			continue
		}
		var matches []column
		for _, table := range s.from.tables {
			if table.hidden != nil && (last == 0 || table.isNamed(path[:last])) {
				matches = append(matches, columnsNamed(table.hidden, path[last])...)
			}
		}
		if len(matches) > 1 {
			return referent{}, ambiguous(path[last], matches)
		}
		if len(matches) == 1 {
			return referent{column: matches[0]}, nil
		}
	}
	return referent{}, nil
}
