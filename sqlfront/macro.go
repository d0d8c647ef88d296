package sqlfront

import (
	"context"
	"strings"
	"sync"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/parser"

	"chevron/fault"
	"chevron/logical"
	"chevron/types"
)

// macro is a function that stands for other SQL.
type macro struct {
	params []string
	body   func() (ast.Expr, error)
}

func newMacro(params, body string) *macro {
	return &macro{strings.Fields(params), sync.OnceValues(func() (ast.Expr, error) { return parser.ParseExpr(context.Background(), body) })}
}

// macros has the functions that no kernel can be, because they unnest or aggregate.
var macros = map[string]*macro{
	"generate_subscripts": newMacro("list dimension", "unnest(generate_series(1, array_length(list, dimension)))"),
	"json_group_array":    newMacro("value", "to_json(list(value))"),
	"json_group_object": newMacro("name value", `('{' || string_agg(
		to_json(coalesce(name::VARCHAR, error('a key of json_group_object is NULL'))) || ':' || coalesce(to_json(value), 'null'), ',') || '}')::JSON`),
	"regexp_split_to_table": newMacro("text pattern", "unnest(string_split_regex(text, pattern))"),
}

// builtinForm binds a call that is not one of the registry's, and returns nil for any other.
func (b *binder) builtinForm(s *scope, name string, arguments []ast.Expr) logical.Expr {
	takes := func(count int) bool {
		if len(arguments) != count {
			b.fail(fault.Invalid, "%s takes %d arguments, not %d", name, count, len(arguments))
		}
		return b.err == nil
	}
	switch {
	case name == "if" && takes(3):
		return b.choice([]logical.Expr{b.condition(s, arguments[0])}, b.exprs(s, arguments[1:]))
	case name == "nullif" && takes(2):
		return b.once(b.expr(s, arguments[0]), func(value logical.Expr) logical.Expr {
			equal := b.compare(logical.Equal, value, b.expr(s, arguments[1]))
			return b.choice([]logical.Expr{equal}, []logical.Expr{logical.NullOf(types.Null), value})
		})
	case name == "~~" || name == "~~*":
		return b.call(name, b.collated(s, arguments...)...)
	case name == "cast_to_type" && takes(2):
		return b.cast(b.expr(s, arguments[0]), b.expr(s, arguments[1]).Type())
	case name == "can_cast_implicitly" && takes(2):
		return literalOf(types.BoolOf(types.Converts(b.expr(s, arguments[0]).Type(), b.expr(s, arguments[1]).Type())))
	case name == "alias" && takes(1):
		b.expr(s, arguments[0])
		return textOf(s.derivedName(arguments[0]))
	case name == "current_setting" && takes(1):
		return literalOf(b.setting(b.constant(s, arguments[0], "the name of a setting").String()))
	case macros[name] != nil && takes(len(macros[name].params)):
		return b.expand(s, macros[name], arguments)
	}
	return nil
}

func (b *binder) expand(s *scope, m *macro, arguments []ast.Expr) logical.Expr {
	body, err := m.body()
	if !b.ok(err) {
		return failed
	}
	defer b.forgetPosition()
	inner := s.clone()
	inner.locals, inner.arguments = nil, map[string]referent{}
	for i, param := range m.params {
		inner.arguments[param] = referent{expr: arguments[i], scope: s}
	}
	return b.expr(inner, body)
}

func (b *binder) setting(name string) types.Value {
	if b.env.Setting == nil {
		b.fail(fault.NotFound, "there is no setting %q", name)
		return types.Value{}
	}
	value, err := b.env.Setting(strings.ToLower(name))
	b.ok(err)
	return value
}
