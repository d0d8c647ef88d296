package sqlfront

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

func (b *binder) createTable(n *ast.CreateTableInfo) Command {
	name := b.createdName(n.Base())
	b.mayWrite(name)
	if len(n.Options) > 0 {
		b.refuse("the table option %q", n.Options[0].Name)
	}
	for _, constraint := range n.Constraints {
		b.refuseConstraint(constraint)
	}
	design := &catalog.TableDesign{}
	var rows relation
	if n.Query != nil {
		rows = b.asTable(b.query(nil, n.Query.Node), n.Name, n.QueryAliases)
		for _, c := range rows.columns {
			field := types.Field{Name: c.name, Type: b.TypeOf(c.id)}
			design.Columns = append(design.Columns, catalog.ColumnDesign{Field: field})
		}
	}
	for i := range n.Columns {
		defined := b.columnDesign(&n.Columns[i])
		if indexOfName(rows.names(), defined.Name) >= 0 {
			b.fail(fault.Invalid, "the table has two columns named %q", defined.Name)
		}
		design.Columns = append(design.Columns, defined)
		rows.columns = append(rows.columns, column{name: defined.Name, id: b.NewColumn(defined.Name, defined.Type)})
	}
	if n.Query == nil || b.statement.tokenOptions.withNoData {
		rows.node = logical.NewEmpty(logical.SetOf(rows.ids()...))
	}
	b.layOut(target{name: name, design: design}, b.statement.tokenOptions.layout)
	return &CreateTable{Name: name, Design: design, Plan: rows.plan(), OnConflict: conflictOf(n.Base())}
}

func (b *binder) columnDesign(definition *ast.ColumnDef) (design catalog.ColumnDesign) {
	defer b.blame(definition)
	design.Name = strings.Join(definition.Names, ".")
	switch {
	case len(definition.Names) > 1:
		b.refuse("adding a field to a struct")
	case definition.Generated != "" || definition.Type == nil:
		b.refuse("the generated column %q", design.Name)
	case cmp.Or(definition.Collation, definition.Compression) != "":
		b.refuse("COLLATE or USING COMPRESSION for the column %q", design.Name)
	default:
		design.Type = b.typeOf(definition.Type)
	}
	for _, constraint := range definition.Constraints {
		switch constraint := constraint.(type) {
		case *ast.NotNullConstraint:
			design.NotNull = !constraint.Null
		case *ast.DefaultConstraint:
			design.Default = b.defaultText(constraint)
			b.defaultOf(design)
		default:
			b.refuseConstraint(constraint)
		}
	}
	return design
}

func (b *binder) refuseConstraint(constraint ast.Constraint) {
	name := "this constraint"
	switch constraint := constraint.(type) {
	case *ast.UniqueConstraint:
		name = "UNIQUE"
		if constraint.IsPrimaryKey {
			name = "PRIMARY KEY"
		}
	case *ast.CheckConstraint:
		name = "CHECK"
	case *ast.ForeignKeyConstraint:
		name = "FOREIGN KEY"
	}
	b.fail(fault.Unsupported, "%s is not supported, because it would not be enforced; leave it out", name)
	b.blame(constraint)
}

// layOut gives a design the keys of PARTITIONED BY and SORTED BY.
func (b *binder) layOut(t target, layout tableLayout) {
	for _, term := range layout.partitionBy {
		key := b.partitionKey(t, term.Expression)
		if term.Type != ast.OrderDefault || term.NullOrder != ast.NullOrderDefault {
			b.fail(fault.Invalid, "the keys of PARTITIONED BY have no order; use SORTED BY")
		}
		if slices.Contains(t.design.PartitionBy, key) {
			b.fail(fault.Invalid, "PARTITIONED BY has %s twice", deparse(term.Expression))
		}
		t.design.PartitionBy = append(t.design.PartitionBy, key)
	}
	for _, term := range layout.sortBy {
		t.design.SortBy = append(t.design.SortBy, catalog.SortKey{
			Column:     b.keyColumn(t, term.Expression, "SORTED BY takes columns"),
			Descending: term.Type == ast.OrderDescending,
			NullsFirst: term.NullOrder == ast.NullsFirst,
		})
	}
}

const partitionUsage = "PARTITIONED BY takes a column, year(column), month(column), day(column), hour(column), " +
	"bucket(count, column) or truncate(width, column)"

func (b *binder) partitionKey(t target, e ast.Expr) (key catalog.PartitionKey) {
	call, isCall := e.(*ast.FunctionExpression)
	if !isCall {
		return catalog.PartitionKey{Column: b.keyColumn(t, e, partitionUsage)}
	}
	key.Transform = strings.ToLower(call.FunctionName)
	arguments := argumentExprs(call.Arguments)
	switch {
	case len(arguments) == 1 && slices.Contains([]string{"year", "month", "day", "hour"}, key.Transform):
		key.Column = b.keyColumn(t, arguments[0], partitionUsage)
	case len(arguments) == 2 && slices.Contains([]string{"bucket", "truncate"}, key.Transform):
		key.Column = b.keyColumn(t, arguments[1], partitionUsage)
		width := b.converted(b.constant(nil, arguments[0], "the first argument of "+key.Transform), types.Integer)
		if width.IsNull() || types.As[int64](width) < 1 {
			b.fail(fault.Invalid, "the first argument of %s must be at least 1", key.Transform)
			return key
		}
		key.Width = int(types.As[int64](width))
	default:
		b.fail(fault.Invalid, "%s, not %s", partitionUsage, deparse(e))
	}
	return key
}

// keyColumn returns the position of the column that an expression names.
func (b *binder) keyColumn(t target, e ast.Expr, usage string) int {
	defer b.blame(e)
	ref, ok := e.(*ast.ColumnRefExpression)
	if !ok || len(ref.ColumnNames) != 1 {
		b.fail(fault.Invalid, "%s, not %s", usage, deparse(e))
		return 0
	}
	return b.position(t, ref.ColumnNames[0])
}

func (b *binder) dropTables(n *ast.DropStatement) Command {
	return &DropTables{Names: slice.Map(n.Names, b.qualifiedName), IfExists: n.IfExists}
}

// createdName returns the name in a CREATE statement. That of a temporary object is in [TemporarySchema].
func (b *binder) createdName(n *ast.CreateInfoBase) catalog.Name {
	name := b.tableName(nil, n.Catalog, n.Schema, n.Name)
	if n.Temporary || strings.EqualFold(name.Schema, TemporarySchema) {
		if name.Schema != "" && indexOfName([]string{TemporarySchema, catalog.DefaultSchema}, name.Schema) < 0 {
			b.fail(fault.Invalid, "temporary objects are in the schema %q, not in %q", TemporarySchema, name.Schema)
		}
		name.Schema = TemporarySchema
	}
	return name
}

func (b *binder) qualifiedName(name ast.QualifiedName) catalog.Name {
	return b.tableName(name.Qualification, name.Catalog, name.Schema, name.Name)
}
