package catalog

import (
	"context"
	"time"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

// Transaction is changes to a [Source] that nobody else sees before Commit. It is safe for concurrent use.
//
// Each call that changes something happens whole or not at all, so a failed statement leaves the transaction as it was.
// The engine checks a user's rights, and what IF EXISTS and OR REPLACE ask for.
type Transaction interface {
	TableEditor
	TableMaintainer
	DefinitionEditor
	// View is [Source.View] with the changes so far.
	View(mayRead func(Name) bool) View
	// HasChanges reports whether there is anything to commit.
	HasChanges() bool
	// Commit makes the changes durable and then visible, and ends the transaction. Rows that were only added go on top
	// of what others have committed since. If another commit conflicts, it fails with the code Changed and has no effect.
	Commit(ctx context.Context) error
	// Rollback drops the changes. It does nothing after Commit, so it can be deferred.
	Rollback()
}

// TableEditor is the part of a [Transaction] that changes tables.
// A table that cannot be written, such as a folder of plain Parquet, gives an error with the code Denied.
type TableEditor interface {
	// CreateTable begins a table, which exists once the write is finished.
	// With replace it then takes the place of one with the same name.
	CreateTable(ctx context.Context, name Name, design *TableDesign, replace bool, account *function.Account) (Write, error)
	// WriteTable begins a change to the rows of a snapshot.
	WriteTable(ctx context.Context, table Table, account *function.Account) (Write, error)
	// Truncate removes all rows of a snapshot, without reading them.
	Truncate(ctx context.Context, table Table) error
	AlterTable(ctx context.Context, table Table, alteration Alteration) error
	RenameTable(ctx context.Context, table Table, to Name) error
	DropTable(ctx context.Context, name Name) error
}

// TableMaintainer is the part of a [Transaction] that changes how rows are stored, and not the rows.
type TableMaintainer interface {
	// Compact merges small files, and drops deleted rows from theirs. It returns how many files it has replaced.
	Compact(ctx context.Context, table Table, account *function.Account) (int64, error)
	// Expire forgets the versions that were replaced longer ago than keep, and returns how many there are.
	// After the commit, the files that no version needs are deleted.
	Expire(ctx context.Context, table Table, keep time.Duration) (int64, error)
}

// TableDesign is what a new table is made from.
type TableDesign struct {
	Columns []ColumnDesign
	// PartitionBy gives rows separate files, and SortBy orders the rows that one statement writes.
	PartitionBy []PartitionKey
	SortBy      []SortKey
	Comment     string
}

// ColumnDesign is a column of a table that can be written.
type ColumnDesign struct {
	types.Field
	NotNull bool
	// Default is an expression in SQL, or empty for NULL.
	Default string
	Comment string
}

// PartitionKey is a column, or a function of one, whose values have separate files.
type PartitionKey struct {
	Column int
	// Transform is empty for the column itself, or else year, month, day, hour, bucket or truncate.
	Transform string
	// Width is the number of buckets, or the width to truncate to.
	Width int
}

// SortKey is a column that rows are ordered by.
type SortKey struct {
	Column                 int
	Descending, NullsFirst bool
}

// Designed is a [Table] that can be written, and so has a design.
type Designed interface {
	// Design returns nil for a table that is read-only. The caller must not change it.
	Design() *TableDesign
}

// Write is one statement's change to the rows of a table. An update deletes a row and inserts another.
// The engine has cast the rows to the table's columns, checked NOT NULL, and sorted them as the design asks.
type Write interface {
	// Insert adds rows, which it does not keep. Workers call it at once, and the table has the rows in the order
	// of their morsels. The worker is nil for a sole caller, whose rows come in order.
	Insert(ctx context.Context, worker Worker, rows *vector.Batch) error
	// Delete removes rows of the snapshot by [RowID]. Workers call it at once, and no row is named twice.
	Delete(ctx context.Context, rowIDs []int64) error
	// Watch says that the statement has read the table. The commit then fails with the code Changed if find reports
	// a row that others have added since the snapshot. The account that Watch returns lasts as long as find is needed.
	Watch(find PhantomFinder) *function.Account
	// Finish makes the write a part of its transaction.
	Finish(ctx context.Context) error
	// Discard drops what was written. It does nothing after Finish, so it can be deferred.
	Discard()
}

// PhantomFinder reports whether some parts of a later snapshot have a row that a statement would have read.
type PhantomFinder func(ctx context.Context, later Table, parts []int) (bool, error)

// Alteration is a change to the design of a table: one of the types below.
type Alteration interface{ alteration() }

// AddColumn adds a last column, which has the value Initial in the rows that there are.
type AddColumn struct {
	Column  ColumnDesign
	Initial types.Value
}

// DropColumn removes the column at a position.
type DropColumn struct{ Column int }

// ChangeColumn gives the column at a position another name, default or comment, or allows NULLs in it.
type ChangeColumn struct {
	Column int
	To     ColumnDesign
}

// SetComment gives the table a comment, or none.
type SetComment struct{ Comment string }

func (AddColumn) alteration()    {}
func (DropColumn) alteration()   {}
func (ChangeColumn) alteration() {}
func (SetComment) alteration()   {}
