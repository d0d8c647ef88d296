package sqlfront

import (
	"maps"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/types"
)

// absentTypes are the types that DuckDB has and Chevron does not.
var absentTypes = []string{
	"uhugeint", "uint128", "bit", "bitstring", "varint", "bignum", "union", "geometry",
	"timetz", "time with time zone", "time_ns", "timestamptz_ns",
}

func (b *binder) typeOf(e ast.Expr) types.Type {
	n, ok := e.(*ast.TypeExpression)
	if !ok {
		b.fail(fault.Invalid, "%s is not a type", deparse(e))
		return types.Null
	}
	defer b.blame(n)
	name := strings.ToLower(n.TypeName)
	t, plain := types.ByName[name]
	switch {
	case n.Schema != "" && !isBuiltinSchema(n.Schema):
		b.fail(fault.NotFound, "there is no type %q in the schema %q", n.TypeName, n.Schema)
	case plain && len(n.Args) == 0:
		return t
	case plain:
		return b.modified(t, n)
	case name == "list" && len(n.Args) == 1:
		return types.List(b.typeOf(n.Args[0]))
	case name == "array" && len(n.Args) == 2:
		return types.Array(b.typeOf(n.Args[0]), b.arraySize(n.Args[1]))
	case name == "enum":
		return b.enumType(n.Args)
	case name == "variant" && len(n.Args) == 0:
		return types.Variant
	case name == "map" && len(n.Args) == 2:
		return types.Map(b.typeOf(n.Args[0]), b.typeOf(n.Args[1]))
	case (name == "struct" || name == "tuple") && len(n.Args) > 0:
		return b.structType(n.Args)
	case slices.Contains(absentTypes, name):
		b.refuse("the type %s", strings.ToUpper(name))
	default:
		b.fail(fault.NotFound,
			"there is no type %s%s", deparse(n), fault.DidYouMean(name, slices.Sorted(maps.Keys(types.ByName))))
	}
	return types.Null
}

func (b *binder) arraySize(e ast.Expr) int {
	size, ok := integerLiteral(e)
	if !ok || size < 1 || size > types.MaxArraySize {
		b.fail(fault.Invalid, "the size of an array must be a whole number from 1 to %d, not %s; a list has any size",
			types.MaxArraySize, deparse(e))
		return 0
	}
	return int(size)
}

func (b *binder) enumType(written []ast.Expr) types.Type {
	labels, seen := make([]string, len(written)), map[string]bool{}
	for i, e := range written {
		c, ok := e.(*ast.ConstantExpression)
		if !ok || c.Literal.Kind != ast.LiteralString {
			b.fail(fault.Invalid, "a label of an ENUM must be a string, unlike %s", deparse(e))
			return types.Null
		}
		labels[i] = c.Value.Str
		if seen[labels[i]] {
			b.fail(fault.Invalid, "the ENUM has the label %s twice", deparse(e))
		}
		seen[labels[i]] = true
	}
	if len(labels) == 0 {
		b.fail(fault.Invalid, "an ENUM needs labels, as in ENUM('low', 'high')")
		return types.Null
	}
	return types.Enum(labels)
}

func (b *binder) structType(members []ast.Expr) types.Type {
	seen := map[string]bool{}
	return types.Struct(slice.Map(members, func(member ast.Expr) types.Field {
		name := member.GetAlias()
		if name != "" && seen[strings.ToLower(name)] {
			b.fail(fault.Invalid, "the struct has two fields named %q", name)
		}
		seen[strings.ToLower(name)] = true
		return types.Field{Name: name, Type: b.typeOf(member)}
	})...)
}

// modified applies the numbers in DECIMAL(9, 2), FLOAT(53) or VARCHAR(10). Text has no length, as in DuckDB.
func (b *binder) modified(t types.Type, n *ast.TypeExpression) types.Type {
	const floatBits, doubleBits = 24, 53 // in the significands of a FLOAT and a DOUBLE
	numbers := slice.Map(n.Args, func(e ast.Expr) int64 {
		if number, ok := integerLiteral(e); ok {
			return number
		}
		return -1
	})
	first := numbers[0]
	switch {
	case slices.Min(numbers) < 0:
	case t.Kind == types.KindDecimal && len(numbers) <= 2:
		scale := append(numbers, 0)[1]
		if 1 <= first && first <= types.MaxPrecision && scale <= first {
			return types.Decimal(int(first), int(scale))
		}
		b.fail(fault.Invalid, "a DECIMAL has 1 to %d digits, and a scale of no more than that", types.MaxPrecision)
	case len(numbers) > 1:
	case t == types.Varchar, t == types.Duration, t == types.Real && 1 <= first && first <= floatBits:
		return t
	case t == types.Real && 1 <= first && first <= doubleBits:
		return types.Double
	}
	b.fail(fault.Invalid, "the type %s does not take these parameters", n.TypeName)
	return types.Null
}

func integerLiteral(e ast.Expr) (int64, bool) {
	c, ok := e.(*ast.ConstantExpression)
	if ok && c.Literal.Kind == ast.LiteralInteger && c.Value.Kind == ast.ValueInt64 {
		return c.Value.Int64, true
	}
	return 0, false
}

// TypeText returns a type as the catalog lists it, for clients that parse it.
// Unlike [types.Type.String], it quotes the keywords among a struct's fields.
func TypeText(t types.Type) string {
	switch {
	case t.Kind == types.KindList:
		brackets := strings.TrimPrefix(t.String(), t.Element().String())
		return TypeText(t.Element()) + brackets
	case t.Kind == types.KindMap:
		entry := t.Element().Fields()
		return "MAP(" + TypeText(entry[0].Type) + ", " + TypeText(entry[1].Type) + ")"
	case t.Kind == types.KindStruct && !t.IsTuple():
		members := slice.Map(t.Fields(), func(f types.Field) string {
			return quoteName(f.Name) + " " + TypeText(f.Type)
		})
		return "STRUCT(" + strings.Join(members, ", ") + ")"
	default:
		return t.String()
	}
}
