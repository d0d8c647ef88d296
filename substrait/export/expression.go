package export

import (
	"slices"

	"chevron/internal/slice"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"chevron/function"
	"chevron/logical"
	"chevron/types"
)

var comparisons = [...]struct {
	name       string
	overTheSet pb.Expression_Subquery_SetComparison_ComparisonOp
}{
	logical.Equal:        {"equal", pb.Expression_Subquery_SetComparison_COMPARISON_OP_EQ},
	logical.NotEqual:     {"not_equal", pb.Expression_Subquery_SetComparison_COMPARISON_OP_NE},
	logical.Less:         {"lt", pb.Expression_Subquery_SetComparison_COMPARISON_OP_LT},
	logical.LessEqual:    {"lte", pb.Expression_Subquery_SetComparison_COMPARISON_OP_LE},
	logical.Greater:      {"gt", pb.Expression_Subquery_SetComparison_COMPARISON_OP_GT},
	logical.GreaterEqual: {"gte", pb.Expression_Subquery_SetComparison_COMPARISON_OP_GE},
	logical.NotDistinct:  {name: "is_not_distinct_from"},
	logical.Distinct:     {name: "is_distinct_from"},
}

func (x *exporter) expressions(s *scope, list []logical.Expr) []*pb.Expression {
	return slice.Map(list, func(e logical.Expr) *pb.Expression { return x.expression(s, e) })
}

func (x *exporter) expression(s *scope, e logical.Expr) *pb.Expression {
	if !x.proceed() {
		return nil
	}
	standard := func(name string, args ...logical.Expr) *pb.Expression {
		return x.scalar(s, standardCall{name: name, args: args}, e.Type())
	}
	switch e := e.(type) {
	case *logical.ColumnRef:
		return x.column(s, e.ID)
	case *logical.Const:
		return x.constant(e.Value)
	case *logical.Call:
		return x.call(s, e)
	case *logical.Compare:
		return standard(comparisons[e.Op].name, e.Left, e.Right)
	case *logical.And:
		return standard("and", e.Terms...)
	case *logical.Or:
		return standard("or", e.Terms...)
	case *logical.Not:
		return standard("not", e.Input)
	case *logical.IsNull:
		return standard("is_null", e.Input)
	case *logical.Coalesce:
		return standard("coalesce", e.Terms...)
	case *logical.In:
		list := &pb.Expression_SingularOrList{Value: x.expression(s, e.Input), Options: slice.Map(e.Values, x.constant)}
		return &pb.Expression{RexType: &pb.Expression_SingularOrList_{SingularOrList: list}}
	case *logical.Case:
		choice := &pb.Expression_IfThen{Else: x.expression(s, e.Else)}
		for i, condition := range e.Conditions {
			choice.Ifs = append(choice.Ifs, &pb.Expression_IfThen_IfClause{
				If:   x.expression(s, condition),
				Then: x.expression(s, e.Results[i]),
			})
		}
		return &pb.Expression{RexType: &pb.Expression_IfThen_{IfThen: choice}}
	case *logical.Let: // repeated at each use, which is safe since no standard function is volatile
		x.lets[e.Column] = e.Value
		return x.expression(s, e.Body)
	case *logical.Subquery:
		return &pb.Expression{RexType: &pb.Expression_Subquery_{Subquery: x.subquery(s, e)}}
	case *logical.Try:
		x.refuse("TRY")
	default:
		x.refuse("the expression %s", logical.Printer{Builder: x.Builder}.Expr(e))
	}
	return nil
}

func fieldAt(position int) *pb.Expression_FieldReference {
	field := &pb.Expression_ReferenceSegment_StructField{Field: int32(position)}
	segment := &pb.Expression_ReferenceSegment_StructField_{StructField: field}
	return &pb.Expression_FieldReference{
		ReferenceType: &pb.Expression_FieldReference_DirectReference{
			DirectReference: &pb.Expression_ReferenceSegment{ReferenceType: segment},
		},
		RootType: &pb.Expression_FieldReference_RootReference_{
			RootReference: &pb.Expression_FieldReference_RootReference{},
		},
	}
}

func (x *exporter) column(s *scope, id logical.ColumnID) *pb.Expression {
	if value := x.lets[id]; value != nil {
		return x.expression(s, value)
	}
	for steps := uint32(0); s != nil; s, steps = s.outer, steps+1 {
		if position := s.position(id); position >= 0 {
			field := fieldAt(position)
			if steps > 0 {
				reference := &pb.Expression_FieldReference_OuterReference{StepsOut: steps}
				field.RootType = &pb.Expression_FieldReference_OuterReference_{OuterReference: reference}
			}
			return &pb.Expression{RexType: &pb.Expression_Selection{Selection: field}}
		}
	}
	x.refuse("this use of the column %s", x.NameOf(id))
	return nil
}

func (x *exporter) call(s *scope, e *logical.Call) *pb.Expression {
	switch {
	case e.Fn.Role == function.RoleCast || e.Fn.Role == function.RoleTryCast:
		return x.cast(s, e)
	case e.Fn.Role == function.RoleField:
		field := fieldAt(e.Fn.Field)
		field.RootType = &pb.Expression_FieldReference_Expression{Expression: x.expression(s, e.Args[0])}
		return &pb.Expression{RexType: &pb.Expression_Selection{Selection: field}}
	case e.Fn.Name == "row" || e.Fn.Name == "struct_pack":
		fields := &pb.Expression_Nested_Struct_{Struct: &pb.Expression_Nested_Struct{Fields: x.expressions(s, e.Args)}}
		return &pb.Expression{RexType: &pb.Expression_Nested_{Nested: &pb.Expression_Nested{NestedType: fields}}}
	case e.Fn.Name == "list_value":
		values := &pb.Expression_Nested_List_{List: &pb.Expression_Nested_List{Values: x.expressions(s, e.Args)}}
		return &pb.Expression{RexType: &pb.Expression_Nested_{Nested: &pb.Expression_Nested{NestedType: values}}}
	}
	return x.scalar(s, x.standardCallOf(e), e.Type())
}

func (x *exporter) cast(s *scope, e *logical.Call) *pb.Expression {
	from, to := e.Args[0].Type(), e.Type()
	if from.IsNested() && to.IsNested() && !slices.Equal(appendFieldNames(nil, from), appendFieldNames(nil, to)) {
		x.refuse("a cast that matches the fields of structs by name")
	}
	if to.HasArray() {
		x.refuse("a cast to %s, which checks the length of a list", to)
	}
	cast := &pb.Expression_Cast{
		Type:            x.typeOf(e.Type()),
		Input:           x.expression(s, e.Args[0]),
		FailureBehavior: pb.Expression_Cast_FAILURE_BEHAVIOR_THROW_EXCEPTION,
	}
	if e.Fn.Role == function.RoleTryCast {
		cast.FailureBehavior = pb.Expression_Cast_FAILURE_BEHAVIOR_RETURN_NULL
	}
	return &pb.Expression{RexType: &pb.Expression_Cast_{Cast: cast}}
}

func (x *exporter) castAll(args []logical.Expr, to types.Type) []logical.Expr {
	return slice.Map(args, func(arg logical.Expr) logical.Expr { return x.must(x.Cast(arg, to)) })
}

func (x *exporter) subquery(s *scope, e *logical.Subquery) *pb.Expression_Subquery {
	switch e.Kind {
	case logical.ScalarSubquery:
		scalar := &pb.Expression_Subquery_Scalar{Input: x.selecting(s, e.Plan, []logical.Expr{e.Value})}
		return &pb.Expression_Subquery{SubqueryType: &pb.Expression_Subquery_Scalar_{Scalar: scalar}}
	case logical.ExistsSubquery:
		exists := &pb.Expression_Subquery_SetPredicate{
			PredicateOp: pb.Expression_Subquery_SetPredicate_PREDICATE_OP_EXISTS,
			Tuples:      x.relation(s, e.Plan).rel,
		}
		return &pb.Expression_Subquery{SubqueryType: &pb.Expression_Subquery_SetPredicate_{SetPredicate: exists}}
	}
	var needles, row []logical.Expr
	var op logical.CompareOp
	tests := logical.Conjuncts(e.Value)
	for _, test := range tests {
		c, ok := test.(*logical.Compare)
		if !ok || c.Op.SeesNulls() || len(tests) > 1 && c.Op != logical.Equal ||
			logical.ColumnsOf(c.Left).Intersects(e.Plan.Props().Output) {
			x.refuse("this comparison of a row with a subquery")
			return nil
		}
		op = c.Op
		needles = append(needles, c.Left)
		row = append(row, c.Right)
	}
	haystack := x.selecting(s, e.Plan, row)
	if op == logical.Equal {
		in := &pb.Expression_Subquery_InPredicate{Needles: x.expressions(s, needles), Haystack: haystack}
		return &pb.Expression_Subquery{SubqueryType: &pb.Expression_Subquery_InPredicate_{InPredicate: in}}
	}
	comparison := &pb.Expression_Subquery_SetComparison{
		ReductionOp:  pb.Expression_Subquery_SetComparison_REDUCTION_OP_ANY,
		ComparisonOp: comparisons[op].overTheSet,
		Left:         x.expression(s, needles[0]),
		Right:        haystack,
	}
	return &pb.Expression_Subquery{SubqueryType: &pb.Expression_Subquery_SetComparison_{SetComparison: comparison}}
}
