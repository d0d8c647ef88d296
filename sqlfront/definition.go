package sqlfront

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/lexer"
	"github.com/sqlc-dev/darkwing/token"

	"chevron/catalog"
	"chevron/internal/slice"
	"chevron/types"
)

// DefinitionCommand is a [Command] about views, macros or schemas. A name in one has no Schema unless
// one was written, and that of a schema has no Table.
type DefinitionCommand interface {
	Command
	definition()
}

type definitionCommand struct{}

func (*definitionCommand) command()    {}
func (*definitionCommand) definition() {}

// CreateView defines a temporary view.
type CreateView struct {
	definitionCommand
	Name       string
	View       *View
	OnConflict Conflict
}

// CreateMacro defines a temporary macro.
type CreateMacro struct {
	definitionCommand
	Name       string
	Macro      *Macro
	OnConflict Conflict
}

// SaveDefinition defines a view or a macro of the lake. Its text is what [Parser.ParseView] or [Parser.ParseMacro]
// takes. That is not bound yet, since its names mean what they do in its [Home].
type SaveDefinition struct {
	definitionCommand
	Definition   catalog.Definition
	OnConflict   Conflict
	Materialized bool
	// WithNoData leaves the rows of a materialized view to its first refresh.
	WithNoData bool
}

// CreateSchema adds a schema to the lake.
type CreateSchema struct {
	definitionCommand
	Schema     string
	OnConflict Conflict
}

// DropDefinitions removes views, macros or schemas. Cascade says to drop all that is in a schema too.
type DropDefinitions struct {
	definitionCommand
	Kind              catalog.DefinitionKind
	Names             []catalog.Name
	IfExists, Cascade bool
	// Materialized says that the views must be so.
	Materialized bool
}

// RenameDefinition gives a view, a macro or a schema another name.
type RenameDefinition struct {
	definitionCommand
	Kind     catalog.DefinitionKind
	Name     catalog.Name
	To       string
	IfExists bool
}

// CommentOnDefinition gives a view, a macro or a schema a comment, or none.
type CommentOnDefinition struct {
	definitionCommand
	Kind catalog.DefinitionKind
	Name catalog.Name
	// Column, if set, is that of a view which gets the comment, in lower case.
	Column  string
	Comment string
}

// Comments has what COMMENT ON has said about a view or a macro.
type Comments struct {
	Comment string `json:"comment,omitempty"`
	// ColumnComments is keyed by names in lower case.
	ColumnComments map[string]string `json:"column_comments,omitempty"`
}

// With returns the comments after a command.
func (c Comments) With(command *CommentOnDefinition) Comments {
	if command.Column == "" {
		c.Comment = command.Comment
		return c
	}
	columns := map[string]string{}
	maps.Copy(columns, c.ColumnComments)
	columns[command.Column] = command.Comment
	maps.DeleteFunc(columns, func(_, comment string) bool { return comment == "" })
	c.ColumnComments = columns
	return c
}

// CommentBytes returns the length of their texts.
func (c Comments) CommentBytes() int {
	bytes := len(c.Comment)
	for _, comment := range c.ColumnComments {
		bytes += len(comment)
	}
	return bytes
}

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

// readAlter reads ALTER MACRO, which the parser does not know, as ALTER VIEW.
func (x *tokenOptions) readAlter(text string, tokens []token.Token) string {
	if !startsWith(tokens[1:], "MACRO") && !startsWith(tokens[1:], "FUNCTION") {
		return text
	}
	x.altered = catalog.MacroDefinition
	start, length := tokens[1].Span.Start, len(tokens[1].Text)
	return text[:start] + "VIEW" + strings.Repeat(" ", length-len("VIEW")) + text[start+length:]
}

func viewOf(n *ast.CreateViewInfo) *View {
	if n.Recursive {
		return &View{query: recursiveView(n)}
	}
	return &View{query: n.Query.Node, aliases: n.Aliases}
}

// savedQuery returns a query that means what a CREATE VIEW statement does. Its own query stays as it was written.
func savedQuery(statement string, n *ast.CreateViewInfo) string {
	query := textAfter(statement, "AS")
	name := quoteName(n.Name)
	header := name
	if len(n.Aliases) > 0 {
		header += "(" + strings.Join(slice.Map(n.Aliases, quoteName), ", ") + ")"
	}
	switch {
	case n.Recursive:
		return "WITH RECURSIVE " + header + " AS (\n" + query + "\n)\nSELECT * FROM " + name
	case len(n.Aliases) > 0:
		return "SELECT * FROM (\n" + query + "\n) AS " + header
	}
	return query
}

// savedMacro returns a CREATE MACRO statement with another name, and without OR REPLACE or the like.
func savedMacro(statement, name string) string {
	return "CREATE MACRO " + quoteName(name) + "(" + textAfter(statement, "(")
}

// Renamed returns the statement that defines the macro under another name.
func (m *Macro) Renamed(name string) string { return savedMacro(m.SQL, name) }

// textAfter returns what follows the first use of a word or a bracket in a statement that has been parsed.
func textAfter(statement, first string) string {
	tokens, _ := lexer.Tokenize(statement)
	at := slices.IndexFunc(tokens, func(t token.Token) bool { return strings.EqualFold(t.Text, first) })
	return strings.TrimSpace(statement[tokens[at].Span.Start+len(first):])
}

func quotedName(name catalog.Name) string {
	if name.String() == name.Table {
		return quoteName(name.Table)
	}
	return QualifiedName(name)
}

// QualifiedName spells the name of a table, with its schema, for a statement.
func QualifiedName(name catalog.Name) string {
	return quoteName(name.Schema) + "." + quoteName(name.Table)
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
