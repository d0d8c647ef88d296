// Package catalog is what the engine knows of storage: tables, and scans of them.
//
// An engine has one [Source], of which each statement takes a [View]. A view opens a [Table],
// by its name or through a [TableFunction]. A table plans a [Scan], whose morsels each worker reads with a [Reader].
package catalog

import (
	"context"
	"errors"

	"chevron/types"
)

// The names of the one catalog, and of the schema that bare names are looked up in.
const (
	DefaultCatalog = "chevron"
	DefaultSchema  = "main"
)

// Name is the name of a table. Names are matched without regard to letter case.
type Name struct{ Schema, Table string }

func (n Name) String() string {
	if n.Schema == "" || n.Schema == DefaultSchema {
		return n.Table
	}
	return n.Schema + "." + n.Table
}

// ErrNoData is the cause of the error for a table that has no file with columns, such as a folder of notes.
var ErrNoData = errors.New("has no data files")

// Catalog is a changing set of tables. It is safe for concurrent use.
type Catalog interface {
	// Tables lists the tables that there are now, in order.
	Tables(ctx context.Context) ([]Name, error)
	// Open returns a table as it is now, or an error with the code NotFound.
	Open(ctx context.Context, name Name) (Table, error)
}

// Table is a snapshot of a table. It is immutable, safe for concurrent use and
// holds nothing that needs closing. A scan of data that has changed since fails.
type Table interface {
	// Name returns the name as the catalog spells it.
	Name() Name
	Columns() []types.Field
	// Facts returns what is known without reading rows. The caller must not change it.
	Facts() *Facts
	// Scan plans a read, leaving out whatever the filters rule out.
	Scan(ctx context.Context, request *ScanRequest) (Scan, error)
}

// Anticipator is a [Table] that can fetch data for a scan before that starts.
type Anticipator interface {
	// IsSlowToStart reports whether that is worth while.
	IsSlowToStart() bool
	// Anticipate expects a scan with at least the filters of a request. Scans under
	// the context that it returns use what it has fetched, and must end before stop is called.
	Anticipate(ctx context.Context, request *ScanRequest) (_ context.Context, stop func())
}

// Rereader is a [Table] whose values may be text, for which it has detected types.
type Rereader interface {
	// CanReread reports whether the text of a column can be read as another type than the detected one.
	CanReread(column int, as types.Type) bool
	// Reread returns the same snapshot with one more column, at the end, for each reading.
	Reread(ctx context.Context, readings []Reading) (Table, error)
}

// Reading is the text of a column as some type. If that and the column's are nested, they have the same members.
type Reading struct {
	Column int
	As     types.Type
}

// Stored is a [Table] whose rows are in files.
type Stored interface {
	// LocalFiles returns the absolute paths of those files, or nil if any is not on this machine.
	LocalFiles(ctx context.Context) ([]string, error)
}

// Filed is a [Table] whose parts are files, and whose scans take the column [FileName].
type Filed interface {
	// PathOf returns the value of that column for a position in [Facts.Parts].
	PathOf(part int) string
}

// Facts is what is certain about a snapshot, and so may decide an answer.
type Facts struct {
	// Rows is the number of rows if RowsExact, and otherwise a guess.
	Rows      int64
	RowsExact bool
	// Columns is nil, or has an entry for each column.
	Columns []ColumnFacts
	// Parts lists the pieces, such as files, that make up the table. It is nil
	// for a table of which nothing should be remembered.
	Parts []Part
	// Version is equal for two snapshots only if they hold the same rows. It is empty if that cannot be told.
	Version string
	// Pin is zero unless the snapshot can be opened again after the table has changed.
	Pin Pin
}

// ColumnFacts is what is certain about a column.
type ColumnFacts struct {
	// Nulls is the number of NULLs if NullsExact.
	Nulls      int64
	NullsExact bool
	// Min and Max enclose every value, NaN included. Each is NULL if unknown.
	Min, Max types.Value
	// Attained says that some row holds Min, and some row Max.
	Attained bool
	// Bytes guesses the size of a value, and Distinct, if not zero, how many differ.
	Bytes, Distinct float64
	// ClaimedMin and ClaimedMax are NULL, or stand in for unknown bounds in estimates. They may be wrong.
	ClaimedMin, ClaimedMax types.Value
}

// LikelyBounds returns the bounds, or else those that are claimed.
func (c *ColumnFacts) LikelyBounds() (least, greatest types.Value) {
	if c.ClaimedMin.IsNull() {
		return c.Min, c.Max
	}
	return c.ClaimedMin, c.ClaimedMax
}

// Part is a piece of a table that is added or replaced as a whole.
type Part struct {
	// Path is relative to the table. Version changes whenever the content does.
	Path, Version string
	Rows          int64
}
