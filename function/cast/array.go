package cast

import (
	"chevron/fault"
	"chevron/function"
	"chevron/vector"
)

// toArray converts to a list, and then checks the length of each value.
func (c conversion) toArray(toList func(conversion) (method, error)) (method, error) {
	list := c.to.Unsized()
	if c.from.Unsized() == list {
		return stateless(function.CanFail|function.Shallow, c.checkLengths), nil
	}
	first, err := toList(c.between(c.from, list))
	both := chain(first, list, stateless(function.CanFail, c.checkLengths))
	both.traits |= first.traits & function.MakesNulls
	return both, err
}

// checkLengths makes out, an array, show some lists without copying their elements.
func (c conversion) checkLengths(in, out *vector.Vector) error {
	out.Alias(in)
	size := uint32(c.to.Size())
	for row, r := range vector.Values[vector.Range](in) {
		switch {
		case r.Length == size || in.IsNull(row):
		case c.try:
			out.SetNull(row)
		default:
			return fault.New(fault.Data,
				"a list of %d elements cannot be cast to %s; use TRY_CAST to get NULL", r.Length, c.to)
		}
	}
	return nil
}
