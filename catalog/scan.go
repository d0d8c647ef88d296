package catalog

import (
	"context"

	"chevron/function"
	"chevron/internal/threshold"
	"chevron/types"
	"chevron/vector"
)

// RowID is the [Column.Index] of a BIGINT that numbers the rows of a snapshot, rising in scan order.
const RowID = -1

// FileName is the [Column.Index] of a VARCHAR with the path of each row's file. Only a table that is [Filed] has it.
const FileName = -2

// Column is a column to read.
type Column struct {
	// Index is its position in [Table.Columns], [RowID] or [FileName].
	Index int
	// Path picks a member of a struct, a member of that, and so on. It is NULL where any struct on the way is.
	Path []int
}

// IsDeclared reports whether the column is the whole of one in [Table.Columns], which facts and statistics are about.
func (c Column) IsDeclared() bool { return c.Index >= 0 && c.Path == nil }

// Type returns the type of the column in a table.
func (c Column) Type(table Table) types.Type {
	switch c.Index {
	case RowID:
		return types.BigInt
	case FileName:
		return types.Varchar
	}
	t := table.Columns()[c.Index].Type
	for _, member := range c.Path {
		t = t.Fields()[member].Type
	}
	return t
}

// MaxDimensionRows is the size up to which a table is likely to have each of its rows joined to many others.
// Work on its values is then repeated, even if they all differ.
const MaxDimensionRows = 1 << 17

// ScanRequest says what to read.
type ScanRequest struct {
	// Columns has the Emit columns to return, then those that only filters need.
	Columns []Column
	Emit    int
	// Filters must all pass for a row to be returned.
	Filters []*Filter
	// Parts, if not nil, limits the scan to these positions in [Facts.Parts].
	Parts []int
	// Share limits the scan of a [Divisible] table.
	Share Share
	// Transient says that the data is not likely to be wanted again, so caches should not keep it.
	Transient bool
	// BatchSize is the most rows in a batch.
	BatchSize int
	Division  Division
	// Examined has the positions of the columns whose values the query is expected to test, group or compare in many
	// rows. A source may reorganize what it has cached of them, with tasks that it passes to Parallel before
	// [Table.Scan] returns.
	Examined []int
	Parallel func(tasks int, task func(i int) error) error
	// Thresholds is for tests of the engine, which have tiny tables take the paths of large ones.
	Thresholds threshold.Scale
	// Account is charged with the memory that the scan holds.
	Account *function.Account
	// Tally, if not nil, is told what the scan touches of its files.
	Tally *Tally
}

// Scan is a planned read, cut into morsels that are numbered in table order.
type Scan interface {
	Morsels() int
	// NewReader returns a reader for one goroutine.
	NewReader() Reader
}

// CountedScan is a scan that may know the size of a morsel without reading it, so that an OFFSET need not.
type CountedScan interface {
	Scan
	RowsIn(morsel int) (rows int64, known bool)
}

// Reader reads morsels of a scan, in any order.
type Reader interface {
	// Read passes the rows of a morsel to emit, in order and never as an empty batch.
	// It stops at emit's first error and returns that. rowsRead is how many rows were left after pruning.
	Read(ctx context.Context, morsel int, emit func(*vector.Batch) error) (rowsRead int64, err error)
	Close()
}
