package export

import (
	"slices"

	"chevron/internal/slice"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"chevron/catalog"
	"chevron/logical"
	"chevron/types"
)

// relation is a written node, with the column at each position.
type relation struct {
	rel     *pb.Rel
	columns []logical.ColumnID
}

func (r relation) scope(outer *scope) *scope { return &scope{r.columns, outer} }

func (x *exporter) relation(outer *scope, node logical.Node) relation {
	if !x.proceed() {
		return relation{}
	}
	switch n := node.(type) {
	case *logical.Scan:
		return x.scan(n)
	case *logical.Values:
		return x.values(outer, n)
	case *logical.Filter:
		r := x.relation(outer, n.Input)
		condition := x.expression(r.scope(outer), logical.Conjunction(n.Conjuncts...))
		r.rel = &pb.Rel{RelType: &pb.Rel_Filter{Filter: &pb.FilterRel{Input: r.rel, Condition: condition}}}
		return r
	case *logical.Project:
		columns := n.Pass.List()
		values := x.refs(columns)
		for _, computed := range n.Computed {
			columns = append(columns, computed.ID)
			values = append(values, computed.Expr)
		}
		if len(columns) == 0 {
			return x.relation(outer, n.Input)
		}
		return relation{x.selecting(outer, n.Input, values), columns}
	case *logical.Join:
		return x.join(outer, n)
	case *logical.Aggregate:
		return x.aggregate(outer, n)
	case *logical.Window:
		return x.window(outer, n)
	case *logical.Sort:
		r := x.relation(outer, n.Input)
		r.rel = &pb.Rel{RelType: &pb.Rel_Sort{Sort: &pb.SortRel{Input: r.rel, Sorts: x.sorts(r.scope(outer), n.Keys)}}}
		return x.fetch(r, 0, n.Limit)
	case *logical.Limit:
		return x.fetch(x.relation(outer, n.Input), n.Offset, n.Count)
	case *logical.Union:
		inputs := slice.Map(n.Branches, func(branch logical.Branch) *pb.Rel {
			return x.selecting(outer, branch.Input, x.refs(branch.Columns))
		})
		if len(inputs) == 1 {
			return relation{inputs[0], n.Columns}
		}
		union := &pb.SetRel{Op: pb.SetRel_SET_OP_UNION_ALL, Inputs: inputs}
		return relation{&pb.Rel{RelType: &pb.Rel_Set{Set: union}}, n.Columns}
	case *logical.With: // repeated at each use, since few engines read a reference
		x.shared[n.ID] = n.Definition
		return x.relation(outer, n.Body)
	case *logical.Ref:
		return relation{x.selecting(outer, x.shared[n.ID], x.refs(n.Sources)), n.Columns}
	case *logical.Recursive:
		x.refuse("a recursive query")
	case *logical.Unnest:
		x.refuse("UNNEST")
	default:
		x.refuse("the operator %T", node)
	}
	return relation{}
}

// selecting returns a relation of just the values, computed from the rows of a node.
func (x *exporter) selecting(outer *scope, input logical.Node, values []logical.Expr) *pb.Rel {
	r := x.relation(outer, input)
	if slices.EqualFunc(values, x.refs(r.columns), logical.Same) {
		return r.rel
	}
	return r.projected(x.expressions(r.scope(outer), values))
}

func (r relation) projected(values []*pb.Expression) *pb.Rel {
	emit := &pb.RelCommon_Emit{}
	for i := range values {
		emit.OutputMapping = append(emit.OutputMapping, int32(len(r.columns)+i))
	}
	common := &pb.RelCommon{EmitKind: &pb.RelCommon_Emit_{Emit: emit}}
	return &pb.Rel{RelType: &pb.Rel_Project{Project: &pb.ProjectRel{Common: common, Input: r.rel, Expressions: values}}}
}

func (x *exporter) schema(columns []logical.ColumnID) *pb.NamedStruct {
	schema := &pb.NamedStruct{Struct: &pb.Type_Struct{Nullability: pb.Type_NULLABILITY_REQUIRED}}
	for _, id := range columns {
		schema.Names = appendFieldNames(append(schema.Names, x.NameOf(id)), x.TypeOf(id))
		schema.Struct.Types = append(schema.Struct.Types, x.typeOf(x.TypeOf(id)))
	}
	return schema
}

func (x *exporter) scan(n *logical.Scan) relation {
	name := n.Table.Name()
	if !x.isNamed(n.Table) {
		x.refuse("a read of %s, which is not a table as its name finds it", name)
	}
	table := &pb.ReadRel_NamedTable{Names: []string{name.Schema, name.Table}}
	if name.Schema == "" || name.Schema == catalog.DefaultSchema {
		table.Names = table.Names[1:]
	}
	columns := slice.Map(n.Columns, func(column logical.ScanColumn) logical.ColumnID {
		switch column.Index {
		case catalog.RowID:
			x.refuse("the row numbers of %s", name)
		case catalog.FileName:
			x.refuse("the file names of %s", name)
		}
		return column.ID
	})
	read := &pb.ReadRel{BaseSchema: x.schema(columns), ReadType: &pb.ReadRel_NamedTable_{NamedTable: table}}
	return relation{&pb.Rel{RelType: &pb.Rel_Read{Read: read}}, columns}
}

func (x *exporter) values(outer *scope, n *logical.Values) relation {
	rows := slice.Map(n.Rows, func(row []logical.Expr) *pb.Expression_Nested_Struct {
		return &pb.Expression_Nested_Struct{Fields: x.expressions(&scope{outer: outer}, row)}
	})
	table := &pb.ReadRel_VirtualTable{Expressions: rows}
	read := &pb.ReadRel{BaseSchema: x.schema(n.Columns), ReadType: &pb.ReadRel_VirtualTable_{VirtualTable: table}}
	return relation{&pb.Rel{RelType: &pb.Rel_Read{Read: read}}, n.Columns}
}

func (x *exporter) fetch(r relation, offset, count int64) relation {
	if offset == 0 && count == logical.Unlimited {
		return r
	}
	fetch := &pb.FetchRel{
		Input:      r.rel,
		OffsetMode: &pb.FetchRel_OffsetExpr{OffsetExpr: x.constant(types.BigIntOf(offset))},
	}
	if count != logical.Unlimited {
		fetch.CountMode = &pb.FetchRel_CountExpr{CountExpr: x.constant(types.BigIntOf(count))}
	}
	return relation{&pb.Rel{RelType: &pb.Rel_Fetch{Fetch: fetch}}, r.columns}
}

func (x *exporter) sorts(s *scope, keys []logical.SortKey) []*pb.SortField {
	return slice.Map(keys, func(key logical.SortKey) *pb.SortField {
		direction := pb.SortField_SORT_DIRECTION_ASC_NULLS_LAST
		switch {
		case key.Descending && key.NullsFirst:
			direction = pb.SortField_SORT_DIRECTION_DESC_NULLS_FIRST
		case key.Descending:
			direction = pb.SortField_SORT_DIRECTION_DESC_NULLS_LAST
		case key.NullsFirst:
			direction = pb.SortField_SORT_DIRECTION_ASC_NULLS_FIRST
		}
		return &pb.SortField{Expr: x.column(s, key.Column), SortKind: &pb.SortField_Direction{Direction: direction}}
	})
}

var joinTypes = map[logical.JoinKind]pb.JoinRel_JoinType{
	logical.InnerJoin:  pb.JoinRel_JOIN_TYPE_INNER,
	logical.LeftJoin:   pb.JoinRel_JOIN_TYPE_LEFT,
	logical.FullJoin:   pb.JoinRel_JOIN_TYPE_OUTER,
	logical.SemiJoin:   pb.JoinRel_JOIN_TYPE_LEFT_SEMI,
	logical.AntiJoin:   pb.JoinRel_JOIN_TYPE_LEFT_ANTI,
	logical.SingleJoin: pb.JoinRel_JOIN_TYPE_LEFT_SINGLE,
}

func (x *exporter) join(outer *scope, n *logical.Join) relation {
	joinType, known := joinTypes[n.Kind]
	switch {
	case n.Nearest != nil:
		x.refuse("an ASOF join")
	case n.IsDependent():
		x.refuse("a lateral join")
	case !known:
		x.refuse("this %s join", n.Kind)
	}
	left, right := x.relation(outer, n.Left), x.relation(outer, n.Right)
	r := relation{columns: slices.Concat(left.columns, right.columns)}
	if n.Kind == logical.InnerJoin && len(n.On) == 0 {
		r.rel = &pb.Rel{RelType: &pb.Rel_Cross{Cross: &pb.CrossRel{Left: left.rel, Right: right.rel}}}
		return r
	}
	condition := x.expression(r.scope(outer), logical.Conjunction(n.On...))
	join := &pb.JoinRel{Left: left.rel, Right: right.rel, Type: joinType, Expression: condition}
	r.rel = &pb.Rel{RelType: &pb.Rel_Join{Join: join}}
	if !n.Kind.EmitsRight() {
		r.columns = left.columns
	}
	return r
}
