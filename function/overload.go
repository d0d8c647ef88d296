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

// Cost returns the cost of passing the argument as a type, if that needs no explicit cast.
func (a Arg) Cost(to types.Type) (int, bool) {
	const literalDiscount = 90
	switch {
	case a.Lambda != nil:
		return 0, false
	case a.Type == to:
		return 0, true
	case a.Literal && a.Fits(to):
		return types.Preference(to.Kind) - literalDiscount, true
	}
	return types.Preference(to.Kind), types.Converts(a.Type, to)
}

// Fits reports whether a literal can be read as a type.
func (a Arg) Fits(t types.Type) bool {
	if a.Type == types.Varchar {
		return t != types.Null
	}
	if !a.Type.IsInteger() || !t.IsInteger() {
		return false
	}
	lo, hi := t.Range()
	return !a.Value.Int128().Less(lo) && !hi.Less(a.Value.Int128())
}

// Common returns the type in which the arguments meet. Literals give way to the rest.
func Common(args ...Arg) (types.Type, error) {
	common := types.Null
	for _, literals := range []bool{false, true} {
		for _, quoted := range []bool{false, true} {
			for _, arg := range args {
				if arg.Literal != literals || (arg.Literal && arg.Type == types.Varchar) != quoted || arg.Literal && arg.Fits(common) {
					continue
				}
				merged, ok := types.Common(common, arg.Type)
				if !ok {
					return common, fault.New(fault.Invalid, "cannot mix values of types %s and %s; add a cast", common, arg.Type)
				}
				common = merged
			}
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
