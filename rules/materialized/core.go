// Package materialized answers parts of a plan from the stored rows of materialized views.
package materialized

import (
	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
	"chevron/types"
)

// Core is the part of a view whose rows are stored. It is immutable, and holds no snapshot.
type Core struct {
	// Fingerprint is equal for two cores only if they have the same Columns and Tables, and make the same rows of them.
	Fingerprint string
	// Columns have distinct names. There is at least one.
	Columns []types.Field
	// Tables has what the core reads. A name may repeat.
	Tables []catalog.Name
	// Driver is the position of the [Core.Appendable] table that was the largest, or -1 if there is none.
	Driver int

	appendable int
}

var errNoCore = fault.New(fault.Unsupported, "materialized views are not supported")

// NewCore returns the core of a view's plan, whose expressions have been simplified as a query's will be.
func NewCore(*logical.Builder, *logical.Plan) (*Core, error) { return nil, errNoCore }

// Appendable reports whether the core's rows may be computed for some parts of a table at a time.
func (c *Core) Appendable(table int) bool { return table < c.appendable }

// Plan computes the rows to store for one or more boxes.
func (c *Core) Plan(*logical.Builder, ...Box) (*logical.Plan, error) { return nil, errNoCore }

// Merge returns stored rows, with those of one group made one.
func (c *Core) Merge(*logical.Builder, catalog.Table) (*logical.Plan, error) { return nil, errNoCore }
