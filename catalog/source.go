package catalog

import (
	"context"
	"slices"
	"strings"

	"chevron/fault"
	"chevron/types"
)

// Source is all that an engine knows of where its tables come from. Only View is required.
// [SourceOf] makes a source of a plain [Catalog], and [Combine] makes one source of several.
type Source struct {
	// View returns the source as one statement sees it. It is called for every statement, so it must be cheap.
	// The engine itself hides the tables for which mayRead is false. A view needs mayRead only
	// if it has another way to their rows, such as a table function that takes a path.
	View func(mayRead func(Name) bool) View
	// Begin, if set, starts a transaction. It must be cheap, since many are never used.
	Begin func() Transaction
	// OpenDestination, if set, lets COPY write files.
	OpenDestination DestinationOpener
	// DefaultSchema, if set, is a schema whose tables the source also finds in main.
	DefaultSchema string
	// Preloadable lists the tables that are worth opening when a server starts, before any query needs them.
	Preloadable func(ctx context.Context) ([]Name, error)
	// CacheUsage reports on the source's cache.
	CacheUsage func() CacheUsage
	// Close is called once, when the engine closes.
	Close func()
}

// View is a [Source] as one statement sees it. It serves one goroutine.
type View interface {
	Catalog
	// OpenAt returns a past version of a table. The error for a table that has none is [NoHistory].
	OpenAt(ctx context.Context, name Name, at Version) (Table, error)
	// Expect lets a view whose tables are slow to open begin on several at once. It may do nothing.
	// names returns the tables that the statement will probably open.
	Expect(ctx context.Context, names func() []Name)
	// Functions returns the source's table functions. Every view of a source has the same names.
	Functions() TableFunctions
}

// Version picks a past version of a table.
type Version struct {
	// Value is a BIGINT, or with ByTime a TIMESTAMP WITH TIME ZONE. It is not NULL, unless Pin is set.
	Value  types.Value
	ByTime bool
	// Pin, if set, is a [Facts.Pin] that the table has had. The caller checks that the result has it too.
	Pin *Pin
}

// Pin names a snapshot of a table for any process that has the table at the same location.
type Pin struct {
	// Digest is equal for two snapshots only if they have the same columns, parts and rows.
	// Unlike [Facts.Version], it stays the same when the snapshot becomes a past one.
	Digest string
	// Commit and Schema tell the table's source where to find the snapshot.
	Commit int64 `json:",omitempty"`
	Schema int   `json:",omitempty"`
}

// NoHistory returns the error for a past version of a table that keeps none.
func NoHistory(name Name) error {
	return fault.New(fault.Invalid, "table %q has no history; only Iceberg and Delta Lake tables do", name)
}

// CacheUsage is what a cache holds now, and how often it has been of use since the start.
type CacheUsage struct{ Bytes, Hits, Misses int64 }

// SourceOf returns a source of the present tables of a catalog, which may be nil, and of some table functions.
// Every user may call those functions.
func SourceOf(tables Catalog, functions ...TableFunction) Source {
	if tables == nil {
		tables = OfTables()
	}
	view := &plainView{tables, functions}
	return Source{View: func(func(Name) bool) View { return view }}
}

// plainView is the same for every statement.
type plainView struct {
	Catalog
	functions TableFunctions
}

func (v *plainView) OpenAt(ctx context.Context, name Name, _ Version) (Table, error) {
	if _, err := v.Open(ctx, name); err != nil {
		return nil, err
	}
	return nil, NoHistory(name)
}

func (v *plainView) Expect(context.Context, func() []Name) {}

func (v *plainView) Functions() TableFunctions { return v.functions }

// OfTables returns a catalog that always has the given tables.
func OfTables(tables ...Table) Catalog { return fixedCatalog(tables) }

type fixedCatalog []Table

func (c fixedCatalog) Tables(context.Context) (names []Name, _ error) {
	for _, table := range c {
		names = append(names, table.Name().qualified())
	}
	slices.SortFunc(names, Name.Compare)
	return names, nil
}

func (c fixedCatalog) Open(_ context.Context, name Name) (Table, error) {
	for _, table := range c {
		if table.Name().folded() == name.folded() {
			return table, nil
		}
	}
	return nil, noTable(name)
}

func noTable(name Name) error { return fault.New(fault.NotFound, "table %q does not exist", name) }

// qualified spells out the default schema.
func (n Name) qualified() Name {
	if n.Schema == "" {
		n.Schema = DefaultSchema
	}
	return n
}

// folded is equal for all spellings of a name.
func (n Name) folded() Name {
	return Name{Schema: strings.ToLower(n.qualified().Schema), Table: strings.ToLower(n.Table)}
}

// Compare gives the order of listings: by schema, and then by table.
func (n Name) Compare(other Name) int {
	if n.Schema != other.Schema {
		return strings.Compare(n.Schema, other.Schema)
	}
	return strings.Compare(n.Table, other.Table)
}
