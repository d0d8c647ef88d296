package rules

import (
	"context"

	"chevron/fault"
	"chevron/logical"
	"chevron/rules/materialized"
)

// NewCore returns the part of a view's bound plan whose rows are to be stored.
func NewCore(ctx context.Context, b *logical.Builder, plan *logical.Plan) (_ *materialized.Core, err error) {
	defer fault.Catch(&err)
	defer b.Watch(ctx)()
	return materialized.NewCore(b, plan)
}
