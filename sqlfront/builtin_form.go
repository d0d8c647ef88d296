package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/logical"
	"chevron/types"
)

// formNames are the names that [binder.builtinForm] binds.
var formNames = []string{"if", "nullif", "~~", "~~*", "alias", "current_setting", "getvariable"}

// IsDialectFunction reports whether the dialect itself gives a call of a name a meaning, as a value or as a table.
func IsDialectFunction(name string) bool {
	name = strings.ToLower(name)
	isValue := slices.Contains(formNames, name) || isUnnest(name) || negations[name] != "" ||
		logical.WindowKindOf(name) != logical.OverFrame
	isTable := BuiltinTableFunctions().Find(name) != nil || strings.HasPrefix(name, pragmaPrefix)
	return isValue || isTable || builtinMacros[name] != nil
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
	case !slices.Contains(formNames, name):
		return nil
	case name == "if" && takes(3):
		return b.choice([]logical.Expr{b.condition(s, arguments[0])}, b.exprs(s, arguments[1:]))
	case name == "nullif" && takes(2):
		return b.once(b.expr(s, arguments[0]), func(value logical.Expr) logical.Expr {
			equal := b.compare(logical.Equal, value, b.expr(s, arguments[1]))
			return b.choice([]logical.Expr{equal}, []logical.Expr{logical.NullOf(types.Null), value})
		})
	case name == "~~" || name == "~~*":
		return b.call(name, b.collated(s, arguments...)...)
	case name == "alias" && takes(1):
		b.expr(s, arguments[0])
		return textOf(s.derivedName(arguments[0]))
	case name == "current_setting" && takes(1):
		return literalOf(b.setting(b.constant(s, arguments[0], "the name of a setting").String()))
	case name == "getvariable" && takes(1):
		return b.variable(b.constant(s, arguments[0], "the name of a variable").String())
	}
	return nil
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

// variable is NULL if it is not set.
func (b *binder) variable(name string) logical.Expr {
	if b.env.Variable == nil && b.env.isSaved {
		return b.fail(fault.Invalid,
			"a saved view cannot read a variable, which its reader sets; use a table macro with a parameter")
	}
	if b.env.Variable == nil {
		return logical.NullOf(types.Null)
	}
	return coercibleOf(b.env.Variable(name))
}
