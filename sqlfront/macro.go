package sqlfront

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/parser"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
)

// Macro is a function that stands for an expression or a query. It is immutable, and is bound anew for each use.
type Macro struct {
	// SQL is the statement that created it.
	SQL string
	Comments

	definition *ast.MacroFunction
	// home is nil unless the macro is saved.
	home Home
}

// IsTable reports whether the macro gives a table, and not a value.
func (m *Macro) IsTable() bool { return m.definition.Query != nil }

//go:embed macros.sql
var macrosSQL string

// builtinMacros parses each of macros.sql when it is first used.
var builtinMacros = func() map[string]func() (*Macro, error) {
	macros := map[string]func() (*Macro, error){}
	const start = "\nCREATE MACRO "
	for _, text := range strings.Split(macrosSQL, start)[1:] {
		name, _, _ := strings.Cut(text, "(")
		macros[name] = sync.OnceValues(func() (*Macro, error) {
			tree, err := parser.ParseStatement(context.Background(), start+text)
			if err != nil {
				return nil, err
			}
			return &Macro{definition: tree.(*ast.CreateStatement).Info.(*ast.CreateMacroInfo).Macros[0]}, nil
		})
	}
	return macros
}()

// BuiltinMacros returns the names of the macros that every session has, in order.
func BuiltinMacros() []string { return slices.Sorted(maps.Keys(builtinMacros)) }

func (b *binder) newMacro(n *ast.CreateMacroInfo) *Macro {
	if len(n.Macros) != 1 || len(b.statement.Parameters) > 0 {
		b.refuse("a macro with several definitions, or with ? or $ parameters,")
		return nil
	}
	return &Macro{SQL: b.statement.Text, definition: n.Macros[0]}
}

// findMacro returns the session's macro with a name, or else the built-in one, or nil.
// ofTable says whether it must give a table or a value.
func (b *binder) findMacro(name string, ofTable bool) (m *Macro) {
	fits := func() bool { return m != nil && ofTable == m.IsTable() }
	if b.env.Macro != nil {
		m = b.env.Macro(name)
	}
	if builtin := builtinMacros[name]; builtin != nil && !fits() {
		var err error
		m, err = builtin()
		b.ok(err)
	}
	if !fits() {
		return nil
	}
	return m
}

func (b *binder) expandValue(s *scope, name string, m *Macro, arguments []ast.FunctionArgument) logical.Expr {
	inner := s.clone()
	inner.locals = nil
	inner.arguments = b.macroArguments(s, name, m, arguments)
	inner.hidesCommonTables = inner.hidesCommonTables || m.home != nil
	defer b.blameMacro(m)
	defer b.goHome(m.home)()
	return b.expr(inner, m.definition.Expr)
}

func (b *binder) expandTable(s *scope, name string, m *Macro, arguments []ast.FunctionArgument) relation {
	inner := &scope{arguments: b.macroArguments(s, name, m, arguments), parent: s, hidesCommonTables: m.home != nil}
	defer b.blameMacro(m)
	defer b.goHome(m.home)()
	return b.query(inner, m.definition.Query.Node)
}

// macroArguments gives each parameter, by its name in lower case, its argument or its default.
func (b *binder) macroArguments(s *scope, name string, m *Macro, arguments []ast.FunctionArgument) map[string]referent {
	parameters := m.definition.Parameters
	names := slice.Map(parameters, func(p ast.MacroParameter) string { return p.Name })
	given := make([]ast.Expr, len(parameters))
	referents := map[string]referent{}
	misuse := func() {
		b.fail(fault.Invalid, "these are not the arguments of %s(%s)", name, strings.Join(names, ", "))
	}
	for i, argument := range arguments {
		if isNamed(argument) {
			i = indexOfName(names, argument.Name)
		}
		if i < 0 || i >= len(given) || given[i] != nil {
			misuse()
			return referents
		}
		given[i] = argument.Expr
	}
	for i, parameter := range parameters {
		e := cmp.Or(given[i], parameter.Default)
		if e == nil {
			misuse()
		} else if parameter.Type != nil {
			e = &ast.CastExpression{Child: e, CastType: parameter.Type}
		}
		argument := referent{expr: e, scope: s}
		// A default is part of the macro's own text.
		if given[i] != nil {
			argument.written = new(b.whereabouts())
		}
		referents[strings.ToLower(parameter.Name)] = argument
	}
	return referents
}

// argument finds a dotted name among the parameters of the macro whose body this is.
// They hide columns, but not a lambda's parameters.
func (s *scope) argument(path []string) (r referent) {
	for ; s != nil && s.local(path[0]) < 0; s = s.parent {
		if s.arguments != nil {
			r = s.arguments[strings.ToLower(path[0])]
			r.fields = path[1:]
			break
		}
	}
	return r
}
