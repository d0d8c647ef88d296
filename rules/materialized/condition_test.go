package materialized

import (
	"math/rand/v2"
	"testing"

	"chevron/eval"
	"chevron/function"
	"chevron/function/builtin"
	"chevron/logical"
	"chevron/types"
)

// TestImplies compares [implies] with the evaluator, at more values than a random test has constants.
func TestImplies(t *testing.T) {
	const constants = 6
	b := eval.NewBuilder(builtin.Registry(), &function.Env{})
	random := rand.New(rand.NewPCG(1, 0))
	for _, kind := range []types.Type{types.BigInt, types.Double} {
		// valueAt gives the constants at even positions, and what lies between them, if anything does, at odd ones.
		valueAt := func(position int) types.Value {
			switch {
			case position == 2*constants:
				return types.NullOf(kind)
			case kind == types.Double:
				return types.DoubleOf(float64(position) / 2)
			}
			return types.BigIntOf(int64(position+3) / 2)
		}
		constant := func() types.Value { return valueAt(2 * random.IntN(constants+1)) }
		x := b.Ref(b.NewColumn("x", kind))
		var test func(depth int) logical.Expr
		test = func(depth int) logical.Expr {
			switch choice := random.IntN(4 + 3*depth); {
			case choice == 0:
				return &logical.IsNull{Input: x}
			case choice == 1:
				return logical.NewIn(x, []types.Value{constant(), constant(), valueAt(2)})
			case choice < 4:
				op := logical.CompareOp(random.IntN(int(logical.Distinct) + 1))
				return &logical.Compare{Op: op, Left: x, Right: &logical.Const{Value: constant()}}
			case choice%3 == 0:
				return &logical.Not{Input: test(depth - 1)}
			case choice%3 == 1:
				return logical.Conjunction(test(depth-1), test(depth-1))
			}
			return logical.Disjunction(test(depth-1), test(depth-1))
		}
		holds := func(e logical.Expr, at types.Value) bool {
			e = logical.Substitute(e, map[logical.ColumnID]logical.Expr{x.ID: &logical.Const{Value: at}})
			value, err := b.Evaluate(e)
			if err != nil {
				t.Fatal(err)
			}
			return value.Identical(types.BoolOf(true))
		}
		for range 500 {
			premise, conclusion, want := test(2), test(2), true
			for position := -2; position <= 2*constants; position++ {
				want = want && (!holds(premise, valueAt(position)) || holds(conclusion, valueAt(position)))
			}
			if printer := (logical.Printer{Builder: b}); implies(premise, conclusion) != want {
				t.Errorf("%s implies %s: got %t", printer.Expr(premise), printer.Expr(conclusion), !want)
			}
		}
	}
}
