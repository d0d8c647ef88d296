package rules

import (
	"chevron/logical"
	"chevron/rules/unnest"
)

// Default returns the product's pipeline.
func Default() Pipeline {
	return Pipeline{
		{Name: "unnest", Required: true, Rewrite: unnestSubqueries},
	}
}

func unnestSubqueries(c *Context, root logical.Node) logical.Node {
	root, err := unnest.Plan(c.Builder, root)
	c.Fail(err)
	return root
}
