package sqlfront

import (
	"chevron/catalog"
	"chevron/logical"
	"chevron/types"
)

// Command is what a bound statement asks for: a pointer to one of the types of this package that have the method.
type Command interface{ command() }

// CommandWithInput is a [Command] that takes the rows of a query.
type CommandWithInput interface {
	Command
	Input() *logical.Plan
}

// Input implements [CommandWithInput].
func (c *SetVariable) Input() *logical.Plan { return c.Plan }

// Query asks for rows. SHOW, DESCRIBE and SUMMARIZE are queries too.
type Query struct{ Plan *logical.Plan }

// Explain asks how a query runs.
type Explain struct {
	Plan *logical.Plan
	// Analyze runs the query, and Rules shows the plan after each rule that changed it.
	Analyze, Rules bool
	Format         ExplainFormat
	// SQL is the text of the statement, if it has one.
	SQL string
}

// ExplainFormat is the form of the answer to EXPLAIN.
type ExplainFormat string

// The formats of EXPLAIN.
const (
	FormatText      ExplainFormat = "text"
	FormatJSON      ExplainFormat = "json"
	FormatHTML      ExplainFormat = "html"
	FormatSubstrait ExplainFormat = "substrait"
)

// Set changes a setting of the session. Its Name is in lower case.
type Set struct {
	Name  string
	Value types.Value
}

// Reset gives a setting its default. Its Name is in lower case.
type Reset struct{ Name string }

// Use makes a schema, which may not exist, the current one.
type Use struct{ Schema string }

// Conflict says what CREATE does if the name is taken.
type Conflict uint8

// The ways to meet a name that is taken.
const (
	FailIfExists    Conflict = iota
	KeepExisting             // IF NOT EXISTS
	ReplaceExisting          // OR REPLACE
)

// SetVariable gives a variable the one value of a plan.
type SetVariable struct {
	Name string
	Plan *logical.Plan
}

// ObjectKind is a kind of temporary object, as a message names it.
type ObjectKind string

// The kinds. Tables and views share their names.
const (
	TableObject    ObjectKind = "table"
	ViewObject     ObjectKind = "view"
	MacroObject    ObjectKind = "macro"
	VariableObject ObjectKind = "variable"
)

// ResetVariable removes a variable, if it is set.
type ResetVariable struct{ Name string }

// Analyze gathers the statistics of a table, or of all tables if Table is nil.
type Analyze struct{ Table catalog.Table }

// CreateStatistics declares columns of a table whose combined distinct count is wanted.
type CreateStatistics struct {
	Table catalog.Table
	// Columns has two or more names, as the table spells them.
	Columns []string
}

// CancelQuery is CALL cancel_query(id).
type CancelQuery struct{ ID int64 }

// EndSession is CALL end_session(id).
type EndSession struct{ ID int64 }

// Transaction is BEGIN, COMMIT or ROLLBACK.
type Transaction struct{ Step TransactionStep }

// TransactionStep is a kind of [Transaction].
type TransactionStep uint8

// The steps.
const (
	Begin TransactionStep = iota
	BeginReadOnly
	Commit
	Rollback
)

func (*Query) command()            {}
func (*Explain) command()          {}
func (*Set) command()              {}
func (*Reset) command()            {}
func (*Use) command()              {}
func (*SetVariable) command()      {}
func (*ResetVariable) command()    {}
func (*Analyze) command()          {}
func (*CreateStatistics) command() {}
func (*CancelQuery) command()      {}
func (*EndSession) command()       {}
func (*Transaction) command()      {}
