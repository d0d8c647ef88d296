package sqlfront

import (
	"strings"
	"unicode/utf8"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
)

// bareFunctions has the functions that are called without brackets.
var bareFunctions = map[string]string{
	"current_date":      "current_date",
	"current_time":      "get_current_time",
	"current_timestamp": "now",
	"localtime":         "current_localtime",
	"localtimestamp":    "current_localtimestamp",
	"current_catalog":   "current_database",
	"current_schema":    "current_schema",
	"current_user":      "current_user",
	"current_role":      "current_user",
	"session_user":      "current_user",
	"user":              "current_user",
}

// name binds a dotted name.
func (b *binder) name(s *scope, path []string) logical.Expr {
	r, err := s.lookUp(path)
	var value logical.Expr
	switch {
	case !b.ok(err):
		return failed
	case r.row != nil:
		value = b.pack(relation{columns: r.row.columns}.names(), slice.Map(r.row.columns, b.ref))
	case r.expr != nil:
		if r.written != nil {
			defer b.moveTo(*r.written)()
			r.scope = r.scope.clone()
			r.scope.use = s
		}
		value = b.expr(r.scope, r.expr)
		isEarlierAlias := r.scope.block == s.block && r.scope.aliases < s.aliases
		if isEarlierAlias && s.clause.name != groupByClause.name && logical.IsVolatile(value) {
			return b.fail(fault.Invalid,
				"the alias %q cannot be used here, because its value differs each time; compute it in a subquery",
				path[0])
		}
	case r.found():
		value = b.ref(r.column)
	default:
		if function := bareFunctions[strings.ToLower(path[0])]; function != "" && len(path) == 1 {
			return b.call(function)
		}
		return b.unknownName(s, path)
	}
	for _, field := range r.fields {
		value = b.keyFor(s, b.field(value, field))
	}
	return value
}

func (b *binder) unknownName(s *scope, path []string) logical.Expr {
	b.noteUnknownName(path)
	last := len(path) - 1
	var columns, tables []string
	for ; s != nil; s = s.parent {
		if s.from == nil {
			continue
		}
		if last > 0 && s.from.table(path[:last]) != nil {
			table := s.from.table(path[:last])
			return b.noSuchColumn(table.name, path[last], relation{columns: table.columns}.names())
		}
		columns = append(columns, s.from.names()...)
		for i := range s.aliases {
			columns = append(columns, s.block.items[i].name)
		}
		tables = append(tables, slice.Map(s.from.tables, func(t *rangeVariable) string { return t.name })...)
	}
	switch {
	case last > 0:
		return b.noSuchTable(strings.Join(path[:last], "."), tables)
	case len(tables) == 1:
		return b.noSuchColumn(tables[0], path[0], columns)
	}
	return b.noSuchColumn("", path[0], columns)
}

// suggestQuotes adds a hint to the error about an unknown name, if the name is in the quotes that other dialects
// and editors put around text.
func (b *binder) suggestQuotes(e *ast.ColumnRefExpression) {
	text := b.statement.Text
	if fault.CodeOf(b.err) != fault.NotFound || fault.OffsetOf(b.err) >= 0 || hasSuggestion(b.err) {
		return
	}
	if len(e.ColumnNames) > 1 || e.Pos() < 0 || e.Pos() >= len(text) {
		return
	}
	const quotes = "\"‘’“”"
	if first, _ := utf8.DecodeRuneInString(text[e.Pos():]); strings.ContainsRune(quotes, first) {
		b.err = fault.New(fault.NotFound,
			"%w; text goes in straight single quotes, as in '%s'", b.err, strings.Trim(e.ColumnNames[0], quotes))
	}
}

func (b *binder) noSuchTable(name string, candidates []string) logical.Expr {
	return b.fail(fault.NotFound, "there is no table %q in FROM%s", name, fault.DidYouMean(name, candidates))
}

func (b *binder) noSuchColumn(table, name string, candidates []string) logical.Expr {
	if table == "" {
		return b.fail(fault.NotFound, "there is no column %q%s", name, fault.DidYouMean(name, candidates))
	}
	return b.fail(fault.NotFound, "table %q has no column %q%s", table, name, fault.DidYouMean(name, candidates))
}
