package catalog

import "context"

// DefinitionKind is a kind of [Definition], as a message names it.
type DefinitionKind string

// The kinds. Views share their names with tables.
const (
	ViewDefinition  DefinitionKind = "view"
	MacroDefinition DefinitionKind = "macro"
)

// Definition is a saved view or macro. A source keeps its text, and only the engine reads that.
type Definition struct {
	Kind DefinitionKind
	Name Name
	Text string
	// Version changes whenever the text does. It is empty if that cannot be told.
	Version string
}

// Definitions is a [View] of a source that also has saved views, macros and schemas.
type Definitions interface {
	// Schemas lists all schemas, also those that are empty, in order.
	Schemas(ctx context.Context) ([]string, error)
	// DefinitionNames lists the definitions of a kind, in order.
	DefinitionNames(ctx context.Context, kind DefinitionKind) ([]Name, error)
	// Definition returns one as it is now, or an error with the code NotFound.
	Definition(ctx context.Context, kind DefinitionKind, name Name) (*Definition, error)
}

// DefinitionEditor is the part of a [Transaction] that changes definitions and schemas.
type DefinitionEditor interface {
	// SaveDefinition adds a definition, or replaces the one that the transaction sees under its name.
	SaveDefinition(ctx context.Context, definition *Definition) error
	DropDefinition(ctx context.Context, kind DefinitionKind, name Name) error
	CreateSchema(ctx context.Context, schema string) error
	// DropSchema removes a schema in which the transaction sees nothing.
	DropSchema(ctx context.Context, schema string) error
}
