package rules

import (
	"context"

	"chevron/fault"
	"chevron/logical"
	"chevron/rules/materialized"
)

// useMaterializedViews reads the stored rows of views in place of what they were computed from, where that saves work.
// Package materialized has the method. The views are those of the search in the query's context.
//
//	Aggregate(sum(x) by year(d), t)  =>  Aggregate(sum(s) by year(d), Union(stored rows, the same over new parts of t))
func useMaterializedViews(c *Context, root logical.Node) logical.Node {
	search := materialized.FromContext(c.query)
	if search == nil {
		return root
	}
	rewriter := materialized.NewRewriter(c.query, c.Builder, search, root)
	if rewriter == nil {
		return root
	}
	rewriter.IsFree = func(n logical.Node) bool { return aggregatesFromFacts(c, n) != n }
	simplified := withPlainExpressions(c, root)
	if rewritten := rewriter.Rewrite(simplified, c.Output); rewritten != simplified {
		return rewritten
	}
	return root
}

// withPlainExpressions gives the expressions of views and queries one form, by the rules that use no fact of a table.
func withPlainExpressions(c *Context, root logical.Node) logical.Node {
	return EachExpr(func(c *Context, e logical.Expr) logical.Expr {
		for _, rewrite := range []func(*Context, logical.Expr) logical.Expr{
			foldConstants, simplifyExpressions, unwrapComparisons, factorDisjunctions,
		} {
			if rewritten := rewrite(c, e); rewritten != e {
				return rewritten
			}
		}
		return e
	})(c, root)
}

// NewCore returns the part of a view's bound plan whose rows are to be stored.
func NewCore(ctx context.Context, b *logical.Builder, plan *logical.Plan) (_ *materialized.Core, err error) {
	defer fault.Catch(&err)
	defer b.Watch(ctx)()
	return materialized.NewCore(b, Simplified(ctx, b, plan))
}

// Simplified returns a bound plan with its expressions in the form that package materialized takes.
func Simplified(ctx context.Context, b *logical.Builder, plan *logical.Plan) *logical.Plan {
	simplified := *plan
	simplified.Root = withPlainExpressions(&Context{Builder: b, query: ctx}, plan.Root)
	return &simplified
}
