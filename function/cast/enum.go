package cast

import (
	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

// fromEnum converts the labels.
func (c conversion) fromEnum() (method, error) {
	labels := stateless(function.Injective, func(in, out *vector.Vector) error {
		out.SetLabels(in)
		return nil
	})
	if c.to == types.Varchar {
		return labels, nil
	}
	parse, err := c.between(types.Varchar, c.to).method()
	return chain(labels, types.Varchar, parse), err
}
