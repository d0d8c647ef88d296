package sqlfront

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// patternedStar returns the star of `* LIKE pattern` and its kin, or nil.
func patternedStar(e ast.Expr) *ast.StarExpression {
	if not, ok := e.(*ast.OperatorExpression); ok && not.Type == ast.OperatorNot {
		e = not.Operands[0]
	}
	call, ok := e.(*ast.FunctionExpression)
	matchers := []string{
		"~~", "!~~", "~~*", "!~~*", "~~~", "like_escape", "ilike_escape", "regexp_full_match", "regexp_matches",
	}
	if ok && len(call.Arguments) > 1 && slices.Contains(matchers, call.FunctionName) {
		if star, ok := call.Arguments[0].Expr.(*ast.StarExpression); ok && !star.Columns {
			return star
		}
	}
	return nil
}

func (b *binder) matching(items []selectItem, test func(name string) logical.Expr) []selectItem {
	items = slices.DeleteFunc(items, func(item selectItem) bool {
		return !b.valueOf(test(item.name), "a pattern of column names").Identical(types.BoolOf(true))
	})
	if len(items) == 0 {
		b.fail(fault.NotFound, "no column matches the pattern")
	}
	return items
}

// columnsIn returns the COLUMNS(...) of an expression, apart from those of subqueries and those that are unpacked.
func (b *binder) columnsIn(e ast.Expr) (found *ast.StarExpression) {
	walk(e, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectStatement, *expansion:
			return false
		case *ast.OperatorExpression:
			return n.Type != ast.OperatorUnpack
		case *ast.StarExpression:
			if n.Columns && found != nil && deparse(found) != deparse(n) {
				b.fail(fault.Invalid, "one expression cannot have different COLUMNS(...)")
			}
			if n.Columns {
				found = n
			}
			return false
		}
		return true
	})
	return found
}

// expandColumns returns a copy of e for each column of its COLUMNS(...), or e alone and unnamed if it has none.
func (b *binder) expandColumns(s *scope, e ast.Expr) []selectItem {
	var star *ast.StarExpression
	if _, isName := e.(*ast.ColumnRefExpression); !isName && s.star == nil {
		star = b.columnsIn(e)
	}
	if star == nil {
		return []selectItem{{expr: e}}
	}
	items, pattern := b.pickColumns(s, star)
	for i := range items {
		item := &items[i]
		if e != ast.Expr(star) {
			item.expr = &expansion{Expr: e, star: item.expr}
		}
		if alias := e.GetAlias(); alias != "" {
			item.name = aliasFrom(alias, item.name, pattern)
			item.aliased = true
		}
	}
	return items
}

var groupReference = regexp.MustCompile(`\\[0-9\\]`)

// aliasFrom replaces \0 in an alias by the column's name, and \1 and so on by the groups that the pattern found in it.
func aliasFrom(alias, name string, pattern *regexp.Regexp) string {
	groups := []string{name}
	if pattern != nil {
		groups = append(groups, pattern.FindStringSubmatch(name)[1:]...)
	}
	return groupReference.ReplaceAllStringFunc(alias, func(reference string) string {
		if i := int(reference[1] - '0'); i < len(groups) {
			return groups[i]
		}
		return strings.Trim(reference[1:], "0123456789")
	})
}

// pickColumns returns those that COLUMNS(...) stands for, and its pattern if it has one.
func (b *binder) pickColumns(s *scope, star *ast.StarExpression) ([]selectItem, *regexp.Regexp) {
	defer b.blame(star)
	if star.Expr == nil {
		return b.expandStar(s, star), nil
	}
	if patternedStar(star.Expr) != nil {
		return b.expandItem(s, star.Expr), nil
	}
	// Within the argument, a star is the list of its columns' names.
	inner := &ast.StarExpression{}
	walk(star.Expr, func(n ast.Node) bool {
		if found, ok := n.(*ast.StarExpression); ok {
			inner = found
		}
		return true
	})
	items := b.expandStar(s, inner)
	names := slice.Map(items, func(item selectItem) string { return item.name })
	literals := slice.Map(names, func(name string) ast.Expr { return stringLiteral(name) })
	list := &ast.OperatorExpression{Type: ast.ArrayConstructor, Operands: literals}
	choice := b.constant(&scope{star: list}, star.Expr, "the argument of COLUMNS")
	switch {
	case choice.Type == types.Varchar && !choice.IsNull():
		pattern, err := regexp.Compile(choice.String())
		if err != nil {
			b.fail(fault.Invalid, "the pattern of COLUMNS is not valid: %w", err)
			return nil, nil
		}
		matches := func(name string) logical.Expr { return literalOf(types.BoolOf(pattern.MatchString(name))) }
		return b.matching(items, matches), pattern
	case choice.Type != types.List(types.Varchar) || len(choice.Members()) == 0:
		b.fail(fault.Invalid, "COLUMNS takes *, a pattern, or a list or a lambda that picks at least one name")
		return nil, nil
	}
	chosen := slice.Map(choice.Members(), types.Value.String)
	for _, name := range chosen {
		if indexOfName(names, name) < 0 {
			b.noSuchColumn("", name, names)
		}
	}
	return slices.DeleteFunc(items, func(item selectItem) bool { return indexOfName(chosen, item.name) < 0 }), nil
}

// unpack replaces each *COLUMNS(...) in a list of arguments by its columns.
func (b *binder) unpack(s *scope, list []ast.Expr) []ast.Expr {
	unpacked := make([]ast.Expr, 0, len(list))
	for _, e := range list {
		if op, ok := e.(*ast.OperatorExpression); ok && op.Type == ast.OperatorUnpack {
			for _, item := range b.expandColumns(s.withStar(nil), op.Operands[0]) {
				unpacked = append(unpacked, item.expr)
			}
		} else {
			unpacked = append(unpacked, e)
		}
	}
	return unpacked
}
