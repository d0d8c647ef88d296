package sqlfront

import (
	"maps"

	"chevron/catalog"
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
