package logical

import (
	"chevron/function"
	"chevron/types"
)

// Expr is a scalar expression. It is immutable, and its operands have exactly
// the types that it needs: [Builder] adds the casts.
type Expr interface {
	Type() types.Type
	// rebuild returns the expression with its parts mapped, and itself if none changed.
	rebuild(m *mapper) Expr
}

// ColumnRef is the value of a column of the input or, in a subquery, of an enclosing row.
type ColumnRef struct {
	ID ColumnID
	T  types.Type
}

// Const is a constant.
type Const struct {
	Value types.Value
	// Literal marks a quoted string or an integer as the user typed it, which takes the type of what it meets.
	Literal bool
}

// Param stands for a parameter while a statement is prepared. It is a bare NULL
// that notes the first type it is cast to. A plan that runs has the values in its place.
type Param struct {
	Inferred *types.Type
	// ComparedWith has the other operands, if this is one of a comparison.
	// CastTo is set by a cast in the text, or by the column of a table that takes the value.
	ComparedWith []Expr
	CastTo       types.Type
}

// NoteComparison tells each parameter among the operands of a comparison of those that are none.
func NoteComparison(input Expr, others ...Expr) {
	for _, other := range others {
		left, leftIsParam := input.(*Param)
		right, rightIsParam := other.(*Param)
		switch {
		case leftIsParam && !rightIsParam:
			left.ComparedWith = append(left.ComparedWith, other)
		case rightIsParam && !leftIsParam:
			right.ComparedWith = append(right.ComparedWith, input)
		}
	}
}

// Call applies a scalar function. Casts and arithmetic are calls too.
type Call struct {
	Fn   *function.Scalar
	Args []Expr
}

// Compare compares two values of one type.
type Compare struct {
	Op          CompareOp
	Left, Right Expr
}

// And is true if all of its two or more terms are. Make it with [Conjunction].
type And struct{ Terms []Expr }

// Or is true if any of its two or more terms is. Make it with [Disjunction].
type Or struct{ Terms []Expr }

// Not negates a BOOLEAN.
type Not struct{ Input Expr }

// IsNull tests for NULL.
type IsNull struct{ Input Expr }

// In is `Input IN (Values)`. The values are of the input's type, sorted and distinct; the last may be NULL.
type In struct {
	Input  Expr
	Values []types.Value
}

// Case is Results[i] for the first of Conditions that is true, and otherwise Else.
// An operand raises no error for a row that does not reach it.
type Case struct {
	Conditions, Results []Expr
	Else                Expr
}

// Coalesce is the first of its terms that is not NULL. Later ones raise no error for that row.
type Coalesce struct{ Terms []Expr }

// Try is NULL where Input raises an error about a value.
type Try struct{ Input Expr }

// Let computes Value once, as a column that only Body sees.
type Let struct {
	Column      ColumnID
	Value, Body Expr
}

// Lambda is an argument of a function that calls it. Its type is that of its body.
type Lambda struct {
	Params []ColumnID
	Body   Expr
}

// Subquery is a plan used as a value. Front ends write it; unnesting turns it into a join.
type Subquery struct {
	Kind SubqueryKind
	Plan Node
	// Value is computed from a row of Plan. For [ScalarSubquery] it is a column. For
	// [AnySubquery] it is a BOOLEAN that also uses the enclosing row. [ExistsSubquery] has none.
	Value Expr
}

// SubqueryKind says how the rows of a subquery make a value.
type SubqueryKind uint8

// The kinds of subquery.
const (
	ScalarSubquery SubqueryKind = iota // Value of the one row, NULL for none, an error for more
	ExistsSubquery                     // whether there is a row
	AnySubquery                        // the three-valued OR of Value over all rows
)

// CompareOp is a comparison operator.
type CompareOp uint8

// The comparisons. The last two treat NULL as a value; the others give NULL for it.
const (
	Equal CompareOp = iota
	NotEqual
	Less
	LessEqual
	Greater
	GreaterEqual
	NotDistinct
	Distinct
)

var comparisons = [...]struct {
	text              string
	commuted, negated CompareOp
}{
	Equal:        {"=", Equal, NotEqual},
	NotEqual:     {"<>", NotEqual, Equal},
	Less:         {"<", Greater, GreaterEqual},
	LessEqual:    {"<=", GreaterEqual, Greater},
	Greater:      {">", Less, LessEqual},
	GreaterEqual: {">=", LessEqual, Less},
	NotDistinct:  {"IS NOT DISTINCT FROM", NotDistinct, Distinct},
	Distinct:     {"IS DISTINCT FROM", Distinct, NotDistinct},
}

func (op CompareOp) String() string { return comparisons[op].text }

// Commuted returns the operator for swapped operands.
func (op CompareOp) Commuted() CompareOp { return comparisons[op].commuted }

// Negated returns the operator that is true where op is false.
func (op CompareOp) Negated() CompareOp { return comparisons[op].negated }

// SeesNulls reports whether op treats NULL as a value.
func (op CompareOp) SeesNulls() bool { return op >= NotDistinct }

// Holds reports whether op is true of two values, given the sign of their comparison.
func (op CompareOp) Holds(order int) bool {
	return [...]bool{
		Equal: order == 0, NotEqual: order != 0, Less: order < 0, LessEqual: order <= 0,
		Greater: order > 0, GreaterEqual: order >= 0, NotDistinct: order == 0, Distinct: order != 0,
	}[op]
}

// IsOrdering reports whether op is <, <=, > or >=.
func (op CompareOp) IsOrdering() bool { return Less <= op && op <= GreaterEqual }

// The BOOLEAN constants.
var (
	True  = &Const{Value: types.BoolOf(true)}
	False = &Const{Value: types.BoolOf(false)}
)

// Type implements [Expr].
func (e *ColumnRef) Type() types.Type { return e.T }

// Type implements [Expr].
func (e *Const) Type() types.Type { return e.Value.Type }

// Type implements [Expr].
func (e *Param) Type() types.Type { return types.Null }

// Type implements [Expr].
func (e *Call) Type() types.Type { return e.Fn.Result }

// Type implements [Expr].
func (e *Compare) Type() types.Type { return types.Boolean }

// Type implements [Expr].
func (e *And) Type() types.Type { return types.Boolean }

// Type implements [Expr].
func (e *Or) Type() types.Type { return types.Boolean }

// Type implements [Expr].
func (e *Not) Type() types.Type { return types.Boolean }

// Type implements [Expr].
func (e *IsNull) Type() types.Type { return types.Boolean }

// Type implements [Expr].
func (e *In) Type() types.Type { return types.Boolean }

// Type implements [Expr].
func (e *Case) Type() types.Type { return e.Else.Type() }

// Type implements [Expr].
func (e *Coalesce) Type() types.Type { return e.Terms[0].Type() }

// Type implements [Expr].
func (e *Try) Type() types.Type { return e.Input.Type() }

// Type implements [Expr].
func (e *Let) Type() types.Type { return e.Body.Type() }

// Type implements [Expr].
func (e *Lambda) Type() types.Type { return e.Body.Type() }

// Type implements [Expr].
func (e *Subquery) Type() types.Type {
	if e.Kind == ScalarSubquery {
		return e.Value.Type()
	}
	return types.Boolean
}

// NewNotNull returns `e IS NOT NULL`.
func NewNotNull(e Expr) Expr { return &Not{&IsNull{e}} }

// Conjuncts returns the terms that must all be true for e to be.
func Conjuncts(e Expr) []Expr {
	if and, ok := e.(*And); ok {
		return and.Terms
	}
	return []Expr{e}
}

// Disjuncts returns the terms of which one must be true for e to be.
func Disjuncts(e Expr) []Expr {
	if or, ok := e.(*Or); ok {
		return or.Terms
	}
	return []Expr{e}
}

// Conjunction returns the AND of any number of terms, with none nested in it.
func Conjunction(terms ...Expr) Expr {
	terms = flatten(terms, Conjuncts)
	switch len(terms) {
	case 0:
		return True
	case 1:
		return terms[0]
	}
	return &And{terms}
}

// Disjunction returns the OR of any number of terms, with none nested in it.
func Disjunction(terms ...Expr) Expr {
	terms = flatten(terms, Disjuncts)
	switch len(terms) {
	case 0:
		return False
	case 1:
		return terms[0]
	}
	return &Or{terms}
}

func flatten(terms []Expr, split func(Expr) []Expr) []Expr {
	flat := make([]Expr, 0, len(terms))
	for _, term := range terms {
		flat = append(flat, split(term)...)
	}
	return flat
}

// NewIf returns `CASE WHEN condition THEN then ELSE otherwise END`.
func NewIf(condition, then, otherwise Expr) Expr {
	return &Case{Conditions: []Expr{condition}, Results: []Expr{then}, Else: otherwise}
}

// AsBigInt returns the value of e if it is a BIGINT constant other than NULL.
func AsBigInt(e Expr) (int64, bool) {
	if c, ok := e.(*Const); ok && c.Value.Type == types.BigInt && !c.Value.IsNull() {
		return types.As[int64](c.Value), true
	}
	return 0, false
}
