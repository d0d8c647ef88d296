package sqlfront

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// target is the table that a statement changes.
type target struct {
	name   catalog.Name
	table  catalog.Table
	design *catalog.TableDesign
}

func (t target) names() []string {
	return slice.Map(t.design.Columns, func(c catalog.ColumnDesign) string { return c.Name })
}

func (b *binder) mayWrite(name catalog.Name) {
	if b.env.MayWrite != nil && b.err == nil {
		b.ok(b.env.MayWrite(name))
	}
}

// target resolves the name of a table that is to be changed. After an error it has no columns.
func (b *binder) target(name catalog.Name) target {
	none := target{name: name, design: &catalog.TableDesign{}}
	if name.Schema == "" && isPath(name.Table) {
		b.fail(fault.Denied,
			"cannot change %q: a file is read-only; name a table, with its schema if it is called so", name.Table)
	}
	table := b.resolve(name).Table
	if table == nil {
		b.fail(fault.Invalid, "cannot change %q: it is a view; name its table", name)
		return none
	}
	if b.env.DesignOf == nil {
		b.fail(fault.Denied, "cannot change %q: it is read-only", name)
		return none
	}
	design, err := b.env.DesignOf(table)
	if !b.ok(err) {
		return none
	}
	return target{table.Name(), table, design}
}

// targetRows is a target as the first table of a FROM clause.
type targetRows struct {
	target
	from  *namespace
	rowID logical.ColumnID
}

func (b *binder) scanTarget(ref ast.TableRef) targetRows {
	n := ref.(*ast.BaseTableRef) // the grammar has nothing else there
	defer b.blame(n)
	t := b.target(b.tableName(n.Qualification, n.CatalogName, n.SchemaName, n.TableName))
	rows := b.scan(t.table)
	rowID := b.NewColumn("row_id", types.BigInt)
	if scan, ok := rows.node.(*logical.Scan); ok {
		numbers := logical.ScanColumn{ID: rowID, Column: catalog.Column{Index: catalog.RowID}}
		rows.node = logical.New(&logical.Scan{Table: t.table, Columns: append(slices.Clip(scan.Columns), numbers)})
	}
	from := b.named(rows, cmp.Or(n.Alias, n.TableName), nil)
	if n.Alias == "" {
		from.tables[0].schema = t.name.Schema
	}
	b.addFileName(from)
	return targetRows{t, from, rowID}
}

// position returns that of the target's column with a name, or 0 after an error.
func (b *binder) position(t target, name string) int {
	position := indexOfName(t.names(), name)
	if position < 0 {
		b.noSuchColumn(t.name.String(), name, t.names())
	}
	return max(position, 0)
}

// positions returns those of the named columns, or of all columns if there are no names.
func (b *binder) positions(t target, names []string) (positions []int) {
	if len(names) == 0 {
		names = t.names()
	}
	for _, name := range names {
		position := b.position(t, name)
		if slices.Contains(positions, position) {
			b.fail(fault.Invalid, "the column %q is given two values", name)
		}
		positions = append(positions, position)
	}
	return positions
}

// value binds what is assigned to a column, which may be DEFAULT.
func (b *binder) value(s *scope, e ast.Expr, to catalog.ColumnDesign) logical.Expr {
	if _, isDefault := e.(*ast.DefaultExpression); isDefault {
		return b.defaultOf(to)
	}
	defer b.blame(e)
	return b.stored(b.expr(s, e), to)
}

// stored casts a value to the type of a column.
func (b *binder) stored(value logical.Expr, to catalog.ColumnDesign) logical.Expr {
	if b.err != nil {
		return failed
	}
	if param, ok := value.(*logical.Param); ok {
		param.CastTo = to.Type
	}
	cast, err := b.Cast(value, to.Type)
	if err != nil {
		return b.fail(fault.CodeOf(err), "the column %q: %w", to.Name, err)
	}
	return cast
}

// row returns a value for each column of a target. The given ones go to some positions, and the other columns have
// their old values or, if old is nil, their defaults.
func (b *binder) row(t target, positions []int, given []logical.Expr, old []column) []logical.Expr {
	row := make([]logical.Expr, len(t.design.Columns))
	if !b.fits(t, positions, len(given)) {
		return slices.Repeat([]logical.Expr{failed}, len(row))
	}
	for i, position := range positions {
		row[position] = b.stored(given[i], t.design.Columns[position])
	}
	for i, column := range t.design.Columns {
		switch {
		case row[i] != nil:
		case old != nil:
			row[i] = b.ref(old[i])
		default:
			row[i] = b.defaultOf(column)
		}
	}
	return row
}

// fits reports whether there are as many values as positions, and no error so far.
func (b *binder) fits(t target, positions []int, values int) bool {
	if values != len(positions) {
		b.fail(fault.Invalid, "%d values are given for %d columns of %q; list the columns, or match them BY NAME",
			values, len(positions), t.name)
	}
	return b.err == nil
}

// assigned binds the values for some positions of a target.
func (b *binder) assigned(s *scope, t target, positions []int, list []ast.Expr) (values []logical.Expr) {
	if !b.fits(t, positions, len(list)) {
		return nil
	}
	for i, e := range list {
		values = append(values, b.value(s, e, t.design.Columns[positions[i]]))
	}
	return values
}

// changes returns the relation that has the given values for each row of a node.
func (b *binder) changes(node logical.Node, values []logical.Expr) relation {
	if b.err != nil {
		return emptyRelation()
	}
	projection := b.Project(node)
	columns := slice.Map(values, func(e logical.Expr) column {
		return column{name: "new", id: projection.Add("new", e)}
	})
	return relation{node: projection.Extended(), columns: columns}
}

// changing binds a statement that changes rows, within its WITH clause.
func (b *binder) changing(n ast.Stmt, with ast.CTEMap, returning []ast.Expr, bind func(*scope) relation) relation {
	if len(returning) > 0 {
		b.fail(fault.Unsupported, "RETURNING is not supported; query the table afterwards")
	}
	s, tables := b.declareCommonTables(nil, n, with.Entries)
	r := bind(s)
	if b.err != nil {
		return emptyRelation()
	}
	return withCommonTables(r, tables)
}
