package sqlfront

import (
	"context"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/logical"
	"chevron/types"
)

// Environment is what the names and the parameters of a statement stand for.
type Environment struct {
	Builder *logical.Builder
	Catalog Catalog
	// Schema is the current schema.
	Schema string
	// DefaultSchema, if set, is a schema whose tables are also found in main.
	DefaultSchema string
	// Schemas lists the schemas, also those that have no table. It may be nil.
	Schemas func(ctx context.Context) ([]string, error)
	// SystemTables lists those of [SystemSchema]. It may be nil.
	SystemTables func() []string
	// Setting returns the value of a setting, for current_setting and SHOW. It may be nil.
	Setting func(name string) (types.Value, error)
	// Macro and Variable find those of the session, by a name in any letter case. Each may be nil.
	// If there is none with the name, they give nil and NULL.
	Macro    func(name string) *Macro
	Variable func(name string) types.Value
	// SavedMacro finds one of the lake, or gives nil. A name with no Schema was written bare. It may be nil.
	SavedMacro func(ctx context.Context, name catalog.Name) (*Macro, error)
	// Run returns the rows of a plan made with Builder. A PIVOT without IN finds its columns with it. It may be nil.
	Run func(ctx context.Context, plan *logical.Plan) ([][]types.Value, error)
	// MayWrite refuses a change to a table. It may be nil, since whoever carries out a command checks that too.
	MayWrite func(name catalog.Name) error
	// DesignOf returns the design of a table that may be changed, or why it may not. If it is nil, none may.
	DesignOf func(table catalog.Table) (*catalog.TableDesign, error)
	// StatisticsOf returns the rows of table_statistics. It may be nil.
	StatisticsOf func(table catalog.Table) catalog.Table

	// Parameters has a value for each of [Statement.Parameters], unless Inferred is set.
	Parameters []types.Value
	// MoreParameters has further rows of them; see [Statement.TakesMoreParameters].
	MoreParameters [][]types.Value
	// ParameterColumns, if not nil, has a column in place of each value; see [Statement.InsertsParameters].
	ParameterColumns []logical.ColumnID
	// Inferred, if not nil, prepares the statement. It has a zero element for each parameter, which binding
	// sets to the type that the parameter's use suggests, if any. The plan is then only good for its schema.
	Inferred []types.Type
	// OnParameter, if not nil, is given each use of a parameter while the statement is prepared.
	OnParameter func(index int, use *logical.Param)

	// isSaved marks the environment of a saved view or macro.
	isSaved bool
}

// Catalog is the tables, views and table functions that a session sees.
type Catalog interface {
	// Resolve finds a table or a view, or fails with the code NotFound. A name with no Schema
	// was written bare: it is a temporary object, or else in the current schema.
	// Binding asks once for each name, so a statement sees one snapshot of a table.
	Resolve(ctx context.Context, name catalog.Name) (Relation, error)
	// List returns the names of all tables and views, in order. Temporary ones are in [TemporarySchema].
	List(ctx context.Context) ([]catalog.Name, error)
	// ResolveAt serves `name AT (VERSION => 3)` and `name AT (TIMESTAMP => ...)`.
	ResolveAt(ctx context.Context, name catalog.Name, at catalog.Version) (catalog.Table, error)
	// Expect comes before binding, so that tables which are slow to open can be opened together.
	// names returns those that will probably be resolved.
	Expect(ctx context.Context, names func() []catalog.Name)
	// TableFunctions returns those that there are besides [BuiltinTableFunctions], and Call binds a call of one.
	TableFunctions() catalog.TableFunctions
	Call(ctx context.Context, function *catalog.TableFunction, args catalog.Arguments) (catalog.Table, error)
}

// TemporarySchema holds a session's temporary tables and views.
const TemporarySchema = "temp"

// SystemSchema holds tables about the server, which can also be called as functions without arguments.
const SystemSchema = "system"

// Relation is either a table or a view.
type Relation struct {
	Table catalog.Table
	View  *View
}

// View is a named query. It is immutable, and is bound anew for each use.
type View struct {
	// SQL is a statement that creates it. Columns are those that a temporary one had when it was created.
	SQL     string
	Columns []types.Field
	Comments

	query   ast.QueryNode
	aliases []string

	// Only a saved view has a home, and then either the statement in its file or the fault in that.
	home      Home
	statement *Statement
	broken    error
}

// Home returns nil unless the view is saved.
func (v *View) Home() Home { return v.home }
