// Package sqlfront turns SQL text into commands over the logical algebra.
package sqlfront

import (
	"context"

	"chevron/fault"
	"chevron/internal/memory"
)

// Parser parses SQL and remembers recent statements. It is safe for concurrent use.
type Parser struct{ budget *memory.Budget }

// NewParser returns a parser whose large parses are charged to a budget, which may be nil.
func NewParser(budget *memory.Budget) *Parser { return &Parser{budget} }

// Parse returns the statements of a script, which may have none.
// The positions in its errors, and in those of binding, are bytes of the script.
func (p *Parser) Parse(context.Context, string) ([]*Statement, error) {
	return nil, fault.New(fault.Unsupported, "SQL is not supported")
}

// Statement is one parsed statement. It is immutable, and may be bound many times at once.
type Statement struct {
	// Text is the statement's part of the script.
	Text string
	// Parameters names the parameters in order: "1", "2"... for ? and $1, and "name" for $name.
	Parameters []string
}

// Bind resolves the statement's names and types.
func (s *Statement) Bind(context.Context, *Environment) (Command, error) {
	return nil, fault.New(fault.Unsupported, "SQL is not supported")
}
