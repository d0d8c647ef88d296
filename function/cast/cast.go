// Package cast converts values between types.
package cast

import (
	"chevron/fault"
	"chevron/function"
	"chevron/types"
)

// Bind returns the cast from one type to another. With try, a value that does not convert becomes NULL.
func Bind(_ *function.Env, from, to types.Type, _ bool) (*function.Scalar, error) {
	return nil, fault.New(fault.Unsupported, "cannot cast %s to %s", from, to)
}
