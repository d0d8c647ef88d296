package sqlfront

import (
	"cmp"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/internal/slice"
	"chevron/types"
)

// definitionKinds has the words by which DROP, ALTER and COMMENT ON name each kind.
var definitionKinds = map[string]catalog.DefinitionKind{
	"VIEW":        catalog.ViewDefinition,
	"MACRO":       catalog.MacroDefinition,
	"MACRO_TABLE": catalog.MacroDefinition,
	"FUNCTION":    catalog.MacroDefinition,
	"SCHEMA":      catalog.SchemaDefinition,
}

// changeDefinition binds a statement about a view, a macro or a schema, if it is one.
func (b *binder) changeDefinition(tree ast.Stmt) (_ Command, isDefinition bool) {
	switch n := tree.(type) {
	case *ast.CreateStatement:
		command := b.createDefinition(n.Info)
		return command, command != nil
	case *ast.DropStatement:
		options := b.statement.tokenOptions
		if options.refreshes {
			return &RefreshView{b.qualifiedName(n.Names[0])}, true
		}
		if kind := definitionKinds[string(n.DropType)]; kind != "" {
			names := slice.Map(n.Names, func(name ast.QualifiedName) catalog.Name {
				return b.definitionName(kind, name)
			})
			return &DropDefinitions{
				Kind: kind, Names: names, IfExists: n.IfExists, Cascade: n.Cascade, Materialized: options.materialized,
			}, true
		}
	case *ast.AlterStatement:
		if kind := definitionKinds[string(n.Entity)]; kind != "" {
			return b.renameDefinition(cmp.Or(b.statement.tokenOptions.altered, kind), n), true
		}
	case *ast.CommentOnStatement:
		command := b.commentOnDefinition(n)
		return command, command != nil
	}
	return nil, false
}

// commentOnDefinition returns nil for a comment on anything else.
func (b *binder) commentOnDefinition(n *ast.CommentOnStatement) Command {
	name := ast.QualifiedName{Qualification: n.Qualification, Catalog: n.Catalog, Schema: n.Schema, Name: n.Name}
	command := &CommentOnDefinition{Kind: definitionKinds[string(n.OnType)]}
	if n.OnType == ast.CommentOnColumn {
		if found := b.resolve(b.qualifiedName(name)); found.View != nil {
			command.Kind = catalog.ViewDefinition
			command.Column = strings.ToLower(n.Column)
			names := slice.Map(b.columnsOf(found), func(f types.Field) string { return f.Name })
			if indexOfName(names, n.Column) < 0 {
				b.noSuchColumn(n.Name, n.Column, names)
			}
		}
	}
	if command.Kind == "" {
		return nil
	}
	command.Name = b.definitionName(command.Kind, name)
	if value := b.constant(nil, n.Value, "a comment"); !value.IsNull() {
		command.Comment = value.String()
	}
	return command
}

func (b *binder) definitionName(kind catalog.DefinitionKind, name ast.QualifiedName) catalog.Name {
	if kind != catalog.SchemaDefinition {
		return b.qualifiedName(name)
	}
	parts := slice.Filter([]string{name.Catalog, name.Schema, name.Name}, func(part string) bool { return part != "" })
	if len(parts) == 2 && isOwnCatalog(parts[0]) {
		parts = parts[1:]
	}
	if len(parts) > 1 {
		b.refuse("a schema inside a schema or in another catalog, as in %s,", strings.Join(parts, "."))
	}
	return catalog.Name{Schema: strings.Join(parts, ".")}
}

// createDefinition returns nil for CREATE of anything else.
func (b *binder) createDefinition(info ast.CreateInfo) Command {
	base := info.Base()
	name := ast.QualifiedName{Catalog: base.Catalog, Schema: base.Schema, Name: base.Name}
	options := b.statement.tokenOptions
	save := func(kind catalog.DefinitionKind, text string) Command {
		definition := catalog.Definition{Kind: kind, Name: b.definitionName(kind, name), Text: text}
		return &SaveDefinition{
			Definition: definition, OnConflict: conflictOf(base),
			Materialized: options.materialized, WithNoData: options.withNoData,
		}
	}
	switch n := info.(type) {
	case *ast.CreateViewInfo:
		// Every saved view is what SECURE asks for.
		if len(n.Options) > 0 || len(b.statement.Parameters) > 0 {
			b.refuse("a view with options or parameters")
		}
		if b.createdName(base).Schema != TemporarySchema {
			end := cmp.Or(options.dataClauseStart, len(b.statement.Text))
			return save(catalog.ViewDefinition, savedQuery(b.statement.Text[:end], n))
		}
		if options.materialized {
			b.refuse("a temporary materialized view")
		}
		view := viewOf(n)
		view.SQL = b.statement.Text
		view.Columns = b.fieldsOf(b.view(view))
		return &CreateView{Name: base.Name, View: view, OnConflict: conflictOf(base)}
	case *ast.CreateMacroInfo:
		macro := b.newMacro(n)
		if b.createdName(base).Schema != TemporarySchema {
			return save(catalog.MacroDefinition, savedMacro(b.statement.Text, base.Name))
		}
		return &CreateMacro{Name: base.Name, Macro: macro, OnConflict: conflictOf(base)}
	case *ast.CreateSchemaInfo:
		if base.Temporary || len(n.Options) > 0 {
			b.refuse("a schema that is temporary or has options")
		}
		schema := b.definitionName(catalog.SchemaDefinition, name).Schema
		return &CreateSchema{Schema: schema, OnConflict: conflictOf(base)}
	}
	return nil
}

func (b *binder) renameDefinition(kind catalog.DefinitionKind, n *ast.AlterStatement) Command {
	if len(n.Actions) == 1 {
		if rename, ok := n.Actions[0].(*ast.RenameInfo); ok {
			return &RenameDefinition{
				Kind: kind, Name: b.definitionName(kind, n.Name), To: rename.NewName, IfExists: n.IfExists,
			}
		}
	}
	b.refuse("altering a %s other than by RENAME TO", kind)
	return nil
}

func viewOf(n *ast.CreateViewInfo) *View {
	if n.Recursive {
		return &View{query: recursiveView(n)}
	}
	return &View{query: n.Query.Node, aliases: n.Aliases}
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
