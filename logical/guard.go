package logical

import "chevron/function"

// NeedsGuard reports whether e fails for values of the kind that a query keeps
// from it on purpose, such as text that is no number. An overflow is not one.
func NeedsGuard(e Expr) bool {
	return Contains(e, func(e Expr) bool {
		call, ok := e.(*Call)
		if !ok || !call.Fn.Traits.Has(function.CanFail) {
			return false
		}
		switch call.Fn.Role {
		case function.RoleAdd, function.RoleSubtract, function.RoleMultiply:
			return false
		case function.RoleCast:
			return !call.Fn.Traits.Has(function.Injective)
		}
		return true
	})
}
