package logical

import (
	"slices"

	"chevron/fault"
	"chevron/function"
	"chevron/types"
)

// Fold returns the value of e if it is the same for every row and can be computed.
func (b *Builder) Fold(e Expr) (types.Value, bool) {
	if c, ok := e.(*Const); ok {
		return c.Value, true
	}
	b.AbortIfCanceled()
	varies := Contains(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Subquery, *Param:
			return true
		case *Call:
			return e.Fn.Traits.Has(function.Volatile)
		}
		return false
	})
	if _, isLambda := e.(*Lambda); isLambda || varies || !ColumnsOf(e).IsEmpty() {
		return types.Value{}, false
	}
	value, err := b.Evaluate(e)
	return value, err == nil
}

// Cast returns e as another type. A constant is converted at once, if it converts.
func (b *Builder) Cast(e Expr, to types.Type) (Expr, error) { return b.cast(e, to, false) }

// TryCast is [Builder.Cast] that gives NULL for a value that does not convert.
func (b *Builder) TryCast(e Expr, to types.Type) (Expr, error) { return b.cast(e, to, true) }

func (b *Builder) cast(e Expr, to types.Type, try bool) (Expr, error) {
	switch e := e.(type) {
	case *Param:
		if *e.Inferred == types.Null {
			*e.Inferred = to
		}
		return NullOf(to), nil
	case *Const:
		if e.Value.IsNull() {
			return NullOf(to), nil
		}
		if e.Type() == to {
			return &Const{Value: e.Value}, nil
		}
	case *Lambda:
		body, err := b.cast(e.Body, to, try)
		return &Lambda{e.Params, body}, err
	}
	if e.Type() == to {
		return e, nil
	}
	fn, err := b.Functions.Cast(e.Type(), to, try)
	if err != nil {
		return nil, err
	}
	return b.folded(&Call{fn, []Expr{e}}), nil
}

// folded computes a call of constants now, so that the functions above it bind to a constant.
func (b *Builder) folded(call *Call) Expr {
	for _, arg := range call.Args {
		switch arg.(type) {
		case *Const, *Lambda:
		default:
			return call
		}
	}
	if value, ok := b.Fold(call); ok {
		return &Const{Value: value}
	}
	return call
}

// castAll casts each expression to its type.
func (b *Builder) castAll(exprs []Expr, to []types.Type) ([]Expr, error) {
	casts := make([]Expr, len(exprs))
	for i, e := range exprs {
		cast, err := b.Cast(e, to[i])
		if err != nil {
			return nil, err
		}
		casts[i] = cast
	}
	return casts, nil
}

// Describe returns expressions as arguments for the registry.
func Describe(exprs ...Expr) []function.Arg {
	args := make([]function.Arg, len(exprs))
	for i, e := range exprs {
		args[i].Type = e.Type()
		if c, ok := e.(*Const); ok {
			args[i].Value = &c.Value
			args[i].Literal = c.Literal
		}
	}
	return args
}

// Call returns a call of the scalar function or operator with a name.
func (b *Builder) Call(name string, args ...Expr) (Expr, error) {
	fn, err := b.Functions.Scalar(name, Describe(args...)...)
	if err != nil {
		return nil, err
	}
	return b.Apply(fn, args...)
}

// Apply returns a call of a function that is already bound. A call of constants becomes its value.
func (b *Builder) Apply(fn *function.Scalar, args ...Expr) (Expr, error) {
	if fn.Value != nil {
		return &Const{Value: *fn.Value}, nil
	}
	if fn.IsFirstArgument {
		return b.Cast(args[0], fn.Params[0])
	}
	args, err := b.castAll(args, fn.Params)
	if err != nil {
		return nil, err
	}
	return b.folded(&Call{fn, args}), nil
}

// Aggregate returns a call of the aggregate with a name, as a new column.
func (b *Builder) Aggregate(name string, args ...Expr) (AggregateCall, error) {
	fn, err := b.Functions.Aggregate(name, Describe(args...)...)
	if err != nil {
		return AggregateCall{}, err
	}
	args, err = b.castAll(args, fn.Params)
	return AggregateCall{ID: b.NewColumn(fn.Name, fn.Result), Fn: fn, Args: args}, err
}

// Unify casts expressions to their common type, as for the arms of a CASE.
func (b *Builder) Unify(exprs ...Expr) ([]Expr, error) { return b.Meet(types.Common, exprs...) }

// Meet casts expressions to the type that a rule, such as [types.Ordered], gives for them.
func (b *Builder) Meet(rule func(a, b types.Type) (types.Type, bool), exprs ...Expr) ([]Expr, error) {
	common, err := function.Meet(rule, Describe(exprs...)...)
	if err != nil {
		return nil, err
	}
	return b.castAll(exprs, slices.Repeat([]types.Type{common}, len(exprs)))
}

// Compare returns a comparison in the type where its operands meet.
func (b *Builder) Compare(op CompareOp, left, right Expr) (Expr, error) {
	rule := types.Equated
	if op.IsOrdering() {
		rule = types.Ordered
	}
	NoteComparison(left, right)
	operands, err := b.Meet(rule, left, right)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot compare %s with %s; add a cast", left.Type(), right.Type())
	}
	return &Compare{op, operands[0], operands[1]}, nil
}

// In returns `input IN (list)`.
func (b *Builder) In(input Expr, list ...Expr) (Expr, error) {
	NoteComparison(input, list...)
	operands, err := b.Meet(types.Equated, append([]Expr{input}, list...)...)
	if err != nil {
		return nil, err
	}
	return b.Once(operands[0], func(input Expr) (Expr, error) {
		var values []types.Value
		var terms []Expr
		for _, member := range operands[1:] {
			if c, ok := member.(*Const); ok {
				values = append(values, c.Value)
			} else {
				terms = append(terms, &Compare{Equal, input, member})
			}
		}
		if len(values) > 0 {
			terms = append(terms, NewIn(input, values))
		}
		return Disjunction(terms...), nil
	})
}

// NewIn returns `input IN (values)` for values of the input's type, which it sorts.
func NewIn(input Expr, values []types.Value) *In {
	slices.SortFunc(values, types.Value.Compare)
	return &In{input, slices.CompactFunc(values, func(a, b types.Value) bool { return a.Compare(b) == 0 })}
}

// Once lets body use a value many times. A small, deterministic value is simply
// repeated, which leaves it open to rules; any other is bound by a [Let].
func (b *Builder) Once(value Expr, body func(value Expr) (Expr, error)) (Expr, error) {
	// Up to this size, computing a value again costs little, and nested uses cannot blow the expression up.
	const maxRepeatedParts = 12
	parts := 0
	large := Contains(value, func(Expr) bool {
		parts++
		return parts > maxRepeatedParts
	})
	if !large && IsRepeatable(value) {
		return body(value)
	}
	id := b.NewColumn("let", value.Type())
	result, err := body(b.Ref(id))
	if err != nil {
		return nil, err
	}
	return &Let{id, value, result}, nil
}
