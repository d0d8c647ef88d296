package materialized

import (
	"chevron/function"
	"chevron/logical"
)

// state returns the state of one of the [mergeableParts] for the rows that a stored row stands for, or nil if it cannot
// be had. With k for what follows from the keys, and n for the stored number of rows:
//
//	f(x) FILTER (WHERE k)             =>  CASE WHEN k THEN f(x) END
//	sum(k), count(k), min(k)          =>  k * n, CASE WHEN k IS NOT NULL THEN n END, k
//	sum(CASE WHEN k THEN x ELSE y END)  =>  CASE WHEN k THEN sum(x) ELSE sum(y) END
//	sum(x::BIGINT), sum(x * k)        =>  sum(x), sum(x) * k
//
// Merging skips a state that is NULL.
func (r *compensation) state(call logical.AggregateCall) logical.Expr {
	if stored := r.stored(r.namer.state(call)); stored != nil {
		return stored
	}
	switch {
	case call.Filter != nil:
		return r.filteredState(call)
	case call.Fn.Role == function.RoleOther:
		return nil
	}
	// The count of rows is always stored, so the call has an argument.
	if key := r.key(call.Args[0]); key != nil {
		return r.stateOfKey(call.Fn, key)
	}
	if call.Fn.Role == function.RoleCount && logical.NeverNull(call.Args[0], r.root.Props().NotNull) {
		return r.storedCount()
	}
	switch arg := r.resolve(call.Args[0]).(type) {
	case *logical.Case:
		return r.stateOfCase(call.Fn, arg)
	case *logical.Call:
		return r.stateOfCall(call.Fn, arg)
	}
	return nil
}

// key is [compensation.value] for an expression that several states may repeat.
func (r *compensation) key(e logical.Expr) logical.Expr {
	if logical.HasSubquery(e) {
		return r.lookUp(e)
	}
	return r.value(e)
}

// stateOf is [compensation.state] for an aggregate like fn, of an argument that may have another type.
func (r *compensation) stateOf(fn *function.Aggregate, arg logical.Expr) logical.Expr {
	call, err := r.Aggregate(fn.Name, arg)
	if err != nil || call.Fn.Role != fn.Role {
		return nil
	}
	return r.state(call)
}

func (r *compensation) filteredState(call logical.AggregateCall) logical.Expr {
	var ofKeys, others []logical.Expr
	for _, conjunct := range logical.Conjuncts(call.Filter) {
		if e := r.key(conjunct); e != nil && (others == nil || !logical.CanFail(conjunct)) {
			ofKeys = append(ofKeys, e)
		} else {
			others = append(others, conjunct)
		}
	}
	if ofKeys == nil {
		return nil
	}
	call.Filter = nil
	if others != nil {
		call.Filter = logical.Conjunction(others...)
	}
	if state := r.state(call); state != nil {
		return where(logical.Conjunction(ofKeys...), state)
	}
	return nil
}

// where returns a value where a condition is true, and NULL elsewhere.
func where(condition, value logical.Expr) logical.Expr {
	return logical.NewIf(condition, value, logical.NullOf(value.Type()))
}

func (r *compensation) stateOfKey(fn *function.Aggregate, key logical.Expr) logical.Expr {
	switch fn.Role {
	case function.RoleCount:
		return where(logical.NewNotNull(key), r.storedCount())
	case function.RoleSum:
		return r.product(fn, r.cast(key, fn.Result), r.storedCount())
	}
	return key
}

func (r *compensation) product(sum *function.Aggregate, a, b logical.Expr) logical.Expr {
	return r.cast(r.built(r.Call("*", a, b)), sum.Result)
}

func (r *compensation) stateOfCase(fn *function.Aggregate, arg *logical.Case) logical.Expr {
	choice := &logical.Case{Else: r.stateOf(fn, arg.Else)}
	for i, condition := range arg.Conditions {
		key, state := r.key(condition), r.stateOf(fn, arg.Results[i])
		if key == nil || state == nil {
			return nil
		}
		choice.Conditions = append(choice.Conditions, key)
		choice.Results = append(choice.Results, state)
	}
	if choice.Else == nil {
		return nil
	}
	return choice
}

// stateOfCall sees through the calls that round nothing.
func (r *compensation) stateOfCall(fn *function.Aggregate, arg *logical.Call) logical.Expr {
	if !arg.Type().IsExact() {
		return nil
	}
	for i, operand := range arg.Args {
		if !operand.Type().IsExact() {
			return nil
		}
		switch {
		case arg.Fn.Role == function.RoleCast && operand.Type().Scale <= arg.Type().Scale:
			// A cast that can fail might do so for a total and for none of its values.
			if state := r.stateOf(fn, operand); state != nil && !arg.Fn.Traits.Has(function.CanFail) {
				return r.cast(state, fn.Result)
			}
		case arg.Fn.Role == function.RoleMultiply && fn.Role == function.RoleSum:
			factor := r.key(arg.Args[1-i])
			if factor == nil || !factor.Type().IsExact() {
				continue
			}
			if total := r.stateOf(fn, operand); total != nil {
				return r.product(fn, total, factor)
			}
		}
	}
	return nil
}
