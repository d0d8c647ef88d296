package catalog

import (
	"context"

	"chevron/fault"
)

// DefinitionKind is a kind of [Definition], as a message names it.
type DefinitionKind string

// The kinds. Views share their names with tables. A schema's name has no Table, and its text is its comment.
const (
	ViewDefinition   DefinitionKind = "view"
	MacroDefinition  DefinitionKind = "macro"
	SchemaDefinition DefinitionKind = "schema"
)

// Definition is a saved view or macro. A source keeps its text, and only the engine reads that.
type Definition struct {
	Kind DefinitionKind
	// Name is as the source spells it.
	Name Name
	Text string
	// Unreadable, if set, says why there is no text. Such a definition can still be replaced or dropped.
	Unreadable error
}

// Definitions is a [View] of a source that also has saved views, macros and schemas.
type Definitions interface {
	// Schemas lists the schemas that exist also when they have no table, in order.
	Schemas(ctx context.Context) ([]string, error)
	// DefinitionNames lists the views or the macros, in order.
	DefinitionNames(ctx context.Context, kind DefinitionKind) ([]Name, error)
	// Definition returns one as it is now, or an error with the code NotFound.
	Definition(ctx context.Context, kind DefinitionKind, name Name) (*Definition, error)
}

// DefinitionEditor is the part of a [Transaction] that changes definitions and schemas.
// A call fails with the code Changed unless old is what the transaction sees, so that no other change is lost.
type DefinitionEditor interface {
	// SaveDefinition replaces a definition, or adds one if old is nil.
	SaveDefinition(ctx context.Context, definition, old *Definition) error
	DropDefinition(ctx context.Context, old *Definition) error
	CreateSchema(ctx context.Context, schema string) error
	// DropSchema removes one of [Definitions.Schemas] in which the transaction sees nothing.
	DropSchema(ctx context.Context, schema string) error
}

// NoDefinition returns the error for a definition that does not exist.
func NoDefinition(kind DefinitionKind, name Name) error {
	return fault.New(fault.NotFound, "there is no %s %q", kind, name)
}

// DefinitionsOf returns the definitions of a view, which may have none.
func DefinitionsOf(view View) Definitions {
	if definitions, ok := view.(Definitions); ok {
		return definitions
	}
	return &combinedView{}
}
