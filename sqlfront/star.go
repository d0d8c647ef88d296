package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// maxColumns bounds a select list, which stars can double at each level.
const maxColumns = 1 << 15

// resolvedColumn is a node of the tree for a column that a star has picked.
type resolvedColumn struct {
	ast.ColumnRefExpression
	column column
}

func itemOf(c column) selectItem {
	return selectItem{expr: &resolvedColumn{column: c}, name: c.name}
}

// expansion is one of the copies that COLUMNS or PIVOT make of an expression. The tree is shared, not copied.
type expansion struct {
	ast.Expr
	star, filter ast.Expr
}

func (e *expansion) scope(s *scope) *scope {
	inner := s.withStar(e.star)
	inner.filter = e.filter
	return inner
}

func (s *scope) withStar(star ast.Expr) *scope {
	inner := s.clone()
	inner.star = star
	return inner
}

// columnName returns the name of an expression that is just a column or a field.
func (s *scope) columnName(e ast.Expr) (string, bool) {
	switch e := e.(type) {
	case *resolvedColumn:
		return e.column.name, true
	case *ast.StarExpression:
		return s.withStar(nil).columnName(s.star)
	case *ast.PositionalReferenceExpression:
		c, ok := s.columnAt(e.Index)
		return c.name, ok
	case *ast.ColumnRefExpression:
		written := e.ColumnNames[len(e.ColumnNames)-1]
		if r, _ := s.lookUp(e.ColumnNames); len(r.fields) == 0 && strings.EqualFold(r.column.name, written) {
			return r.column.name, true
		}
		return written, true
	}
	return "", false
}

// derivedName returns the name of a column that has no alias.
func (s *scope) derivedName(e ast.Expr) string {
	if ref, ok := e.(*ast.ColumnRefExpression); ok && len(ref.ColumnNames) == 1 {
		if r := s.argument(ref.ColumnNames); r.found() {
			return r.scope.derivedName(r.expr)
		}
	}
	if name, isColumn := s.columnName(e); isColumn {
		return name
	}
	return (&printer{limit: maxNameBytes, macroBody: s}).text(e)
}

// selectItems expands the stars of a select list and names its items.
func (b *binder) selectItems(s *scope, list []ast.Expr) (items []selectItem) {
	for _, e := range list {
		expanded := b.expandItem(s, e)
		for i := range expanded {
			item := &expanded[i]
			if alias := e.GetAlias(); alias != "" && !item.aliased {
				item.name = alias
				item.aliased = true
			} else if item.name == "" {
				item.name = s.derivedName(e)
			}
		}
		items = append(items, expanded...)
		if len(items) > maxColumns {
			b.fail(fault.Exhausted, "the select list has more than %d columns", maxColumns)
			return nil
		}
	}
	return items
}

func (b *binder) expandItem(s *scope, e ast.Expr) []selectItem {
	defer b.blame(e)
	if star, ok := e.(*ast.StarExpression); ok && !star.Columns {
		return b.expandStar(s, star)
	}
	if star := patternedStar(e); star != nil {
		return b.matching(b.expandStar(s, star), func(name string) logical.Expr {
			return b.condition(s.withStar(stringLiteral(name)), e)
		})
	}
	return b.expandColumns(s, e)
}

// expandStar returns the columns of * or name.*, after EXCLUDE, REPLACE and RENAME.
func (b *binder) expandStar(s *scope, star *ast.StarExpression) []selectItem {
	items := b.starItems(s, star)
	names := slice.Map(items, func(item selectItem) string { return item.name })
	originals := slices.Clone(items)
	change := func(path []string, apply func(*selectItem)) {
		last, found := len(path)-1, false
		for i, item := range originals {
			c, isColumn := item.expr.(*resolvedColumn)
			if !strings.EqualFold(item.name, path[last]) {
				continue
			}
			if last == 0 || isColumn && c.column.table != nil && c.column.table.isNamed(path[:last]) {
				apply(&items[i])
				found = true
			}
		}
		if !found && (last == 0 || !s.from.has(path)) {
			b.noSuchColumn("", strings.Join(path, "."), names)
		}
	}
	for _, entry := range star.ReplaceList {
		change([]string{entry.Key}, func(item *selectItem) { *item = selectItem{entry.Expr, entry.Key, true} })
	}
	for _, entry := range star.RenameList {
		change(entry.Key.Path, func(item *selectItem) {
			item.name = entry.Name
			item.aliased = true
		})
	}
	exclude := func(item *selectItem) { item.expr = nil }
	for _, name := range star.ExcludeList {
		change([]string{name}, exclude)
	}
	for _, name := range star.QualifiedExcludeList {
		change(name.Path, exclude)
	}
	return slices.DeleteFunc(items, func(item selectItem) bool { return item.expr == nil })
}

func (n *namespace) has(path []string) bool {
	r, _ := n.lookUp(path)
	return r.found()
}

// moveMerged returns the columns of FROM, with each column of USING moved to the first of its tables under whose
// name it is not excluded. For example, in SELECT * EXCLUDE (a.k) FROM a JOIN b USING (k), k is among b's columns.
func (n *namespace) moveMerged(excluded []ast.QualifiedColumnName) []column {
	columns := slices.Clone(n.columns)
	for _, name := range excluded {
		merged := columnsNamed(columns, name.Path[len(name.Path)-1])
		if len(merged) != 1 {
			continue
		}
		c := merged[0]
		owners := slices.DeleteFunc(slices.Clone(n.tables), func(t *rangeVariable) bool {
			return columnsNamed(t.columns, c.name) == nil
		})
		newOwner := slices.IndexFunc(owners, func(t *rangeVariable) bool {
			return !slices.ContainsFunc(excluded, func(e ast.QualifiedColumnName) bool {
				last := len(e.Path) - 1
				return last > 0 && strings.EqualFold(e.Path[last], c.name) && t.isNamed(e.Path[:last])
			})
		})
		if len(owners) < 2 {
			continue
		}
		at := slices.Index(columns, c)
		columns = slices.Delete(columns, at, at+1)
		if newOwner < 0 {
			continue
		}
		if newOwner > 0 {
			ownersColumn := columnsNamed(owners[newOwner].columns, c.name)[0]
			all := slices.Concat(slice.Map(n.tables, func(t *rangeVariable) []column { return t.columns })...)
			later := all[slices.Index(all, ownersColumn):]
			at = slices.IndexFunc(append(slices.Clip(columns), ownersColumn), func(c column) bool {
				return slices.Contains(later, c)
			})
		}
		c.table = owners[newOwner]
		columns = slices.Insert(columns, at, c)
	}
	return columns
}

// starItems returns the columns of FROM, those of one of its tables, or the fields of a struct.
func (b *binder) starItems(s *scope, star *ast.StarExpression) []selectItem {
	qualifier := star.RelationName
	if s.from == nil || qualifier == "" && len(s.from.tables) == 0 {
		b.fail(fault.Invalid, "* needs a FROM clause")
		return nil
	}
	if qualifier == "" {
		return slice.Map(s.from.moveMerged(star.QualifiedExcludeList), itemOf)
	}
	path := strings.Split(qualifier, ".")
	for level := s; level != nil; level = level.parent {
		for _, spelling := range [][]string{{qualifier}, path} {
			if level.from != nil && level.from.table(spelling) != nil {
				return slice.Map(level.from.table(spelling).columns, itemOf)
			}
		}
	}
	if r, _ := s.lookUp(path); !r.found() {
		b.noSuchTable(qualifier, slice.Map(s.from.tables, func(t *rangeVariable) string { return t.name }))
	}
	t := b.name(s, path).Type()
	if t.Kind != types.KindStruct {
		b.fail(fault.Invalid, "%s.* needs a table or a struct, not %s", qualifier, t)
		return nil
	}
	return slice.Map(t.Fields(), func(field types.Field) selectItem {
		return selectItem{
			expr: &ast.ColumnRefExpression{ColumnNames: append(slices.Clip(path), field.Name)},
			name: field.Name,
		}
	})
}
