package function

import (
	"strings"

	"chevron/fault"
	"chevron/types"
)

// Choose binds the overload that the arguments reach by the cheapest implicit casts.
func (c *Call) Choose(overloads []Overload) (*Scalar, error) {
	var best *Overload
	bestCost := 0
	for i := range overloads {
		if cost, ok := overloads[i].cost(c.Args); ok && (best == nil || cost < bestCost) {
			best, bestCost = &overloads[i], cost
		}
	}
	if best == nil {
		return nil, c.Mismatch()
	}
	scalar := &Scalar{Result: best.Result, Traits: best.Traits, Role: best.Role, New: Stateless(best.Kernel)}
	for i := range c.Args {
		scalar.Params = append(scalar.Params, best.param(i))
	}
	var err error
	if best.Prepare != nil {
		scalar.New, err = best.Prepare(c)
	}
	return scalar, err
}

func (o *Overload) param(i int) types.Type { return o.Params[min(i, len(o.Params)-1)] }

func (o *Overload) cost(args []Arg) (total int, ok bool) {
	if len(args) < len(o.Params) || len(args) > len(o.Params) && !o.Variadic {
		return 0, false
	}
	for i, arg := range args {
		cost, ok := arg.Cost(o.param(i))
		if !ok {
			return 0, false
		}
		total += cost
	}
	return total, true
}

// AnyDecimal stands, for [Arg.Cost] and [Cheapest], for whichever decimal type holds the argument.
var AnyDecimal = types.Type{Kind: types.KindDecimal}

// Cheapest returns the candidate that all arguments reach by the cheapest implicit casts.
func Cheapest(args []Arg, candidates ...types.Type) (best types.Type, found bool) {
	bestCost := 0
	for _, candidate := range candidates {
		overload := Overload{Params: []types.Type{candidate}, Variadic: true}
		if cost, ok := overload.cost(args); ok && (!found || cost < bestCost) {
			best = candidate
			bestCost = cost
			found = true
		}
	}
	return best, found
}

// Cost returns the cost of passing the argument as a type, if that needs no explicit cast.
func (a Arg) Cost(to types.Type) (int, bool) {
	const literalDiscount = 90 // makes reading a literal as a type cheaper than casting another value to it
	switch {
	case a.Lambda != nil:
		return 0, false
	case a.Type == to, to == AnyDecimal && a.Type.Kind == types.KindDecimal:
		return 0, true
	case a.Type.Kind == types.KindList && to.Kind == types.KindList && a.Type.Element() == to.Element():
		return 1, types.Converts(a.Type, to) // between a list and an array
	case a.Type == types.Variant && to == types.JSON:
		return types.Preference(types.KindVarchar) - 1, true // its text is not a document
	case a.Literal && a.Fits(to):
		return types.Preference(to.Kind) - literalDiscount, true
	}
	return types.Preference(to.Kind), types.Converts(a.Type, to)
}

// Fits reports whether a literal can be read as a type.
func (a Arg) Fits(t types.Type) bool {
	switch {
	case a.Type == types.Varchar:
		return t != types.Null && t != AnyDecimal && t.Kind != types.KindEnum
	case !a.Type.IsInteger():
		return false
	case t.IsInteger():
		return a.Value.Int128().Within(t.Range())
	}
	return t.Layout() == types.Float
}

// Common returns the type to which all arguments can be cast, as the arms of a CASE are.
// A literal takes the type of the other arguments if it fits that.
func Common(args ...Arg) (types.Type, error) { return Meet(types.Common, args...) }

// Meet is [Common] by another rule for two types, such as [types.Ordered] or [types.Equated].
func Meet(rule func(a, b types.Type) (types.Type, bool), args ...Arg) (types.Type, error) {
	// Arguments are taken in three passes, from those whose type is fixed to those that fit the most types.
	const (
		nonLiterals = iota
		integerLiterals
		textLiterals
		passes
	)
	passOf := func(arg Arg) int {
		switch {
		case !arg.Literal:
			return nonLiterals
		case arg.Type != types.Varchar:
			return integerLiterals
		}
		return textLiterals
	}
	common := types.Null
	for pass := range passes {
		for _, arg := range args {
			if passOf(arg) != pass || arg.Literal && arg.Fits(common) {
				continue
			}
			merged, ok := rule(common, arg.Type)
			if !ok {
				return common, fault.New(fault.Invalid,
					"cannot mix values of types %s and %s; add a cast", common, arg.Type)
			}
			common = merged
		}
	}
	return common, nil
}

// Mismatch returns the error for a call whose arguments the function does not take.
func (c *Call) Mismatch() error {
	given := make([]string, len(c.Args))
	for i, arg := range c.Args {
		given[i] = arg.Type.String()
		if arg.Lambda != nil {
			given[i] = "lambda"
		}
	}
	return fault.New(fault.Invalid, "%s does not take (%s); use it as %s, with casts if need be",
		c.Name, strings.Join(given, ", "), c.byName[c.Name].Usage)
}
