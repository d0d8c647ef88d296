// Package builtin lists the functions that Chevron comes with.
package builtin

import (
	"slices"
	"sync"

	"chevron/function"
	"chevron/function/aggregate"
	"chevron/function/cast"
	"chevron/function/json"
	"chevron/function/nested"
	"chevron/function/numeric"
	"chevron/function/temporal"
	"chevron/function/text"
	"chevron/function/variant"
)

//go:generate go test -run TestReferenceIsCurrent -update

// Registry returns the built-in functions, with their families in the order of the reference.
var Registry = sync.OnceValue(func() *function.Registry {
	return function.NewRegistry(cast.Bind, slices.Concat(
		numeric.Families, text.Families, temporal.Families, nested.Families, json.Families, variant.Families,
		aggregate.Families,
	)...)
})
