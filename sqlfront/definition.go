package sqlfront

import (
	"github.com/sqlc-dev/darkwing/ast"

	"chevron/types"
)

// DefinitionCommand is a [Command] about views, macros or schemas.
type DefinitionCommand interface {
	Command
	definition()
}

// CreateView defines a temporary view.
type CreateView struct {
	Name       string
	View       *View
	OnConflict Conflict
}

// CreateMacro defines a temporary macro.
type CreateMacro struct {
	Name       string
	Macro      *Macro
	OnConflict Conflict
}

func (*CreateView) command()     {}
func (*CreateView) definition()  {}
func (*CreateMacro) command()    {}
func (*CreateMacro) definition() {}

// changeDefinition binds a statement that creates a view, a macro or a schema, if it is one.
func (b *binder) changeDefinition(tree ast.Stmt) (_ Command, isDefinition bool) {
	create, ok := tree.(*ast.CreateStatement)
	if !ok {
		return nil, false
	}
	base := create.Info.Base()
	switch n := create.Info.(type) {
	case *ast.CreateViewInfo:
		b.checkTemporary(base, "VIEW")
		return &CreateView{base.Name, b.newView(n), conflictOf(base)}, true
	case *ast.CreateMacroInfo:
		b.checkTemporary(base, "MACRO")
		return &CreateMacro{base.Name, b.newMacro(n), conflictOf(base)}, true
	}
	return nil, false
}

func (b *binder) newView(n *ast.CreateViewInfo) *View {
	if n.Secure || len(n.Options) > 0 || len(b.statement.Parameters) > 0 {
		b.refuse("a view with SECURE, options or parameters")
	}
	view := &View{SQL: b.statement.Text, query: n.Query.Node, aliases: n.Aliases}
	if n.Recursive {
		view.query = recursiveView(n)
		view.aliases = nil
	}
	for _, c := range b.view(view).columns {
		view.Columns = append(view.Columns, types.Field{Name: c.name, Type: b.TypeOf(c.id)})
	}
	return view
}

// recursiveView returns WITH RECURSIVE name AS (query) FROM name.
func recursiveView(n *ast.CreateViewInfo) ast.QueryNode {
	definition := n.Query.Node
	union, ok := definition.(*ast.SetOperationNode)
	if ok && union.SetOpType == ast.SetOpUnion && len(union.Inputs) == 2 && len(union.Children()) == 2 {
		definition = &ast.RecursiveCTENode{
			CTEName:  n.Name,
			UnionAll: union.SetOpAll,
			Left:     union.Inputs[0],
			Right:    union.Inputs[1],
			Aliases:  n.Aliases,
		}
	}
	query := &ast.SelectNode{
		SelectList: []ast.Expr{&ast.StarExpression{}},
		FromTable:  &ast.BaseTableRef{TableName: n.Name},
	}
	cte := &ast.CommonTableExpr{Aliases: n.Aliases, Query: definition}
	query.CTEs.Entries = []ast.CTEMapEntry{{Name: n.Name, CTE: cte}}
	return query
}
