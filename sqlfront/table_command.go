package sqlfront

import (
	"chevron/catalog"
	"chevron/logical"
)

// TableCommand is a [Command] that creates, changes or drops tables.
type TableCommand interface {
	Command
	tableCommand()
}

// CreateTable defines a table. The Schema of its name is [TemporarySchema], the one that was written, or empty.
type CreateTable struct {
	Name   catalog.Name
	Design *catalog.TableDesign
	// Plan has the first rows, in the columns of the design.
	Plan       *logical.Plan
	OnConflict Conflict
}

// ChangeRows is INSERT, DELETE, UPDATE or MERGE. Each row of its plan is one change, and the columns are, in order:
//
//	if Inserts   the row to insert, cast to the columns of the table
//	if Deletes   the [catalog.RowID] of the row to delete, or NULL for none
//	if Merges    whether to insert the row, and then a value for each of [TableRead.Keys]
//
// Only the plan of a MERGE may name a row twice, which is an error.
type ChangeRows struct {
	Table                    catalog.Table
	Design                   *catalog.TableDesign
	Plan                     *logical.Plan
	Inserts, Deletes, Merges bool
	// Reads has what the plan looks for in the table itself.
	Reads []TableRead
}

// Truncate removes all rows of a table. Its plan counts them.
type Truncate struct {
	Table catalog.Table
	Plan  *logical.Plan
}

// AlterTable changes the design of a table. It has no Alteration if IF EXISTS or IF NOT EXISTS leaves nothing to do.
type AlterTable struct {
	Table      catalog.Table
	Alteration catalog.Alteration
}

// RenameTable gives a table another name in its schema.
type RenameTable struct {
	Table catalog.Table
	To    string
}

// DropTables removes tables. A name has no Schema unless one was written.
type DropTables struct {
	Names    []catalog.Name
	IfExists bool
}

// Input implements [CommandWithInput].
func (c *CreateTable) Input() *logical.Plan { return c.Plan }

// Input implements [CommandWithInput].
func (c *ChangeRows) Input() *logical.Plan { return c.Plan }

// Input implements [CommandWithInput].
func (c *Truncate) Input() *logical.Plan { return c.Plan }

func (*CreateTable) command()      {}
func (*CreateTable) tableCommand() {}
func (*ChangeRows) command()       {}
func (*ChangeRows) tableCommand()  {}
func (*Truncate) command()         {}
func (*Truncate) tableCommand()    {}
func (*AlterTable) command()       {}
func (*AlterTable) tableCommand()  {}
func (*RenameTable) command()      {}
func (*RenameTable) tableCommand() {}
func (*DropTables) command()       {}
func (*DropTables) tableCommand()  {}
