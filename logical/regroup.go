package logical

import "chevron/function"

// Regroups reports whether [Builder.Regroup] can split a call.
func Regroups(call AggregateCall) bool {
	return call.Fn.Role != function.RoleOther && !call.Distinct && call.OrderBy == nil
}

// Regroup splits a call into a partial one for finer groups and a total of its results.
// Either total defines the call's column, or result is the one assignment, above total, that does.
func (b *Builder) Regroup(call AggregateCall) (partial, total AggregateCall, result []Assignment, err error) {
	partial = call
	partial.ID = b.NewColumn(b.NameOf(call.ID), call.Fn.Result)
	if call.Fn.Role == function.RoleMin || call.Fn.Role == function.RoleMax {
		return partial, AggregateCall{ID: call.ID, Fn: call.Fn, Args: []Expr{b.Ref(partial.ID)}}, nil, nil
	}
	if total, err = b.Aggregate("sum", b.Ref(partial.ID)); err != nil {
		return partial, total, nil, err
	}
	if total.Fn.Result == call.Fn.Result && call.Fn.Empty.IsNull() {
		total.ID = call.ID
		return partial, total, nil, nil
	}
	value, err := b.Cast(b.Ref(total.ID), call.Fn.Result)
	if err == nil && !call.Fn.Empty.IsNull() {
		value = &Coalesce{[]Expr{value, &Const{Value: call.Fn.Empty}}}
	}
	return partial, total, []Assignment{{call.ID, value}}, err
}
