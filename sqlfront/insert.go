package sqlfront

import (
	"context"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

func (b *binder) insert(n *ast.InsertStatement) Command {
	t := b.target(b.tableName(nil, n.Catalog, n.Schema, n.Table))
	if n.OnConflict != nil {
		b.fail(fault.Unsupported,
			"ON CONFLICT, OR REPLACE and OR IGNORE are not supported, as tables have no keys; use MERGE INTO")
	}
	if n.Overriding != "" {
		b.refuse("OVERRIDING")
	}
	if b.env.ParameterColumns != nil {
		return b.insertRow(t, n)
	}
	rows := b.changing(n, n.CTEs, n.Returning, func(s *scope) relation {
		if n.DefaultValues {
			return b.changes(logical.NewUnit(), b.row(t, nil, nil, nil))
		}
		source, positions := b.insertedRows(s, t, n)
		return b.changes(source.node, b.row(t, positions, slice.Map(source.columns, b.ref), nil))
	})
	return b.changeRows(&ChangeRows{Table: t.table, Design: t.design, Inserts: true}, rows, 0)
}

// insertedRows returns the source of an INSERT, and the position in the target of each of its columns.
func (b *binder) insertedRows(s *scope, t target, n *ast.InsertStatement) (relation, []int) {
	rows := plainValues(n.Query.Node)
	if n.ColumnOrder == ast.InsertByName {
		if rows != nil || len(n.Columns) > 0 {
			b.fail(fault.Invalid, "INSERT BY NAME takes its names from a SELECT, and has no list of columns")
		}
		source := b.query(s, n.Query.Node)
		return source, b.positions(t, source.names())
	}
	positions := b.positions(t, n.Columns)
	if rows == nil {
		return b.query(s, n.Query.Node), positions
	}
	return b.insertedValues(&scope{parent: s, clause: clause{name: "VALUES"}}, t, positions, rows), positions
}

// plainValues returns the rows of a query that is nothing but VALUES, or else nil.
func plainValues(query ast.QueryNode) [][]ast.Expr {
	n, ok := query.(*ast.SelectNode)
	if !ok || len(n.SelectList) != 1 || len(n.Children()) != 2 || len(n.Modifiers) > 0 || n.Sample != nil {
		return nil
	}
	// The star that the parser adds has no place in the text.
	if values, ok := n.FromTable.(*ast.ExpressionListRef); ok && values.Alias == implicitValuesAlias {
		if star, ok := n.SelectList[0].(*ast.StarExpression); ok && star.End() <= 0 {
			return values.Values
		}
	}
	return nil
}

// implicitValuesAlias is what the parser calls a VALUES that is a query of its own.
const implicitValuesAlias = "valueslist"

// insertedValues binds VALUES, once for each row of parameters. Each value is cast straight to its column's type,
// so those of one column need no type in common.
func (b *binder) insertedValues(s *scope, t target, positions []int, rows [][]ast.Expr) relation {
	var bound [][]logical.Expr
	// A batch has up to a million values. As expressions they would take far more memory, and be walked by every rule.
	var constants [][]types.Value
	isComputed := func(e logical.Expr) bool { return !isConstant(e) || logical.IsVolatile(e) }
	isConstantRow := func(row []logical.Expr) bool { return !slices.ContainsFunc(row, isComputed) }
	valueOf := func(e logical.Expr) types.Value { return b.valueOf(e, "a value") }
	first, steps := b.env.Parameters, b.steps
	for _, parameters := range append([][]types.Value{first}, b.env.MoreParameters...) {
		b.env.Parameters = parameters
		b.steps = steps
		for _, row := range rows {
			values := b.assigned(s, t, positions, row)
			if len(b.env.MoreParameters) > 0 && len(bound) == 0 && isConstantRow(values) {
				constants = append(constants, slice.Map(values, valueOf))
			} else {
				bound = append(bound, values)
			}
		}
	}
	b.env.Parameters = first
	if b.err != nil {
		return emptyRelation()
	}
	fields := slice.Map(positions, func(position int) types.Field { return t.design.Columns[position].Field })
	if len(bound) == 0 {
		return b.scan(catalog.OfValues(catalog.Name{Table: "parameters"}, fields, constants))
	}
	r := b.listing(fields, constants)
	r.node = logical.New(&logical.Values{Columns: r.ids(), Rows: append(r.node.(*logical.Values).Rows, bound...)})
	return r
}

// TakesMoreParameters reports whether the statement can be bound with [Environment.MoreParameters].
// That is an INSERT of VALUES that read no table, so that none could depend on those inserted before it.
func (s *Statement) TakesMoreParameters() bool {
	n, ok := s.tree.(*ast.InsertStatement)
	if !ok || n.Query == nil || plainValues(n.Query.Node) == nil {
		return false
	}
	hasSubquery := false
	walk(n, func(n ast.Node) bool {
		if _, ok := n.(*ast.SubqueryExpression); ok {
			hasSubquery = true
		}
		return !hasSubquery
	})
	return !hasSubquery
}

// BindByName returns a table's row as expressions over columns that arrive from outside, as INSERT BY NAME would.
func BindByName(
	ctx context.Context, env *Environment, name catalog.Name, design *catalog.TableDesign, arriving []logical.ColumnID,
) (row []logical.Expr, err error) {
	defer fault.Recover(&err)
	b := &binder{
		Builder: env.Builder, ctx: ctx, env: env, statement: &Statement{}, relations: map[catalog.Name]Relation{},
	}
	t := target{name: name, design: design}
	given := slice.Map(arriving, func(id logical.ColumnID) logical.Expr { return b.Ref(id) })
	positions := b.positions(t, slice.Map(arriving, b.NameOf))
	if !b.fits(t, positions, len(given)) {
		return nil, b.err
	}
	for i, position := range positions {
		given[i] = b.cast(given[i], variantsAsJSON(given[i].Type(), design.Columns[position].Type))
	}
	return b.row(t, positions, given, nil), b.err
}

// variantsAsJSON returns an arriving type with JSON in place of any text that goes into a VARIANT. Clients get a
// variant as JSON, so that is what they send back.
func variantsAsJSON(arriving, target types.Type) types.Type {
	if arriving == types.Varchar && target == types.Variant {
		return types.JSON
	}
	if len(arriving.Fields()) == 0 || len(target.Fields()) == 0 || target == types.Variant {
		return arriving
	}
	fields := slices.Clone(arriving.Fields())
	for i, field := range fields {
		hasItsName := func(f types.Field) bool { return strings.EqualFold(f.Name, field.Name) }
		if at := slices.IndexFunc(target.Fields(), hasItsName); at >= 0 {
			fields[i].Type = variantsAsJSON(field.Type, target.Fields()[at].Type)
		}
	}
	return arriving.WithFields(fields)
}
