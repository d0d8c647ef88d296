package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
	"chevron/types"
)

func (b *binder) alterTable(n *ast.AlterStatement) Command {
	if n.Entity != ast.AlterEntityTable {
		b.refuse("ALTER %s", n.Entity)
	}
	if len(n.Actions) != 1 {
		b.refuse("ALTER TABLE with several actions")
	}
	name := b.qualifiedName(n.Name)
	if b.err != nil {
		return nil
	}
	t := b.target(name)
	if n.IfExists && fault.CodeOf(b.err) == fault.NotFound {
		b.err = nil
		return &AlterTable{}
	}
	if b.err != nil {
		return nil
	}
	if rename, ok := n.Actions[0].(*ast.RenameInfo); ok {
		b.mayWrite(catalog.Name{Schema: t.name.Schema, Table: rename.NewName})
		return &RenameTable{t.table, rename.NewName}
	}
	return &AlterTable{t.table, b.alteration(t, n.Actions[0])}
}

func (b *binder) alteration(t target, action ast.AlterInfo) catalog.Alteration {
	defer b.blame(action)
	switch n := action.(type) {
	case *ast.AddColumnInfo:
		return b.addColumn(t, n)
	case *ast.DropColumnInfo:
		return b.dropColumn(t, n)
	case *ast.RenameColumnInfo:
		change := b.changeColumn(t, n.Column)
		if other := indexOfName(t.names(), n.NewName); other >= 0 && other != change.Column {
			b.columnExists(t, n.NewName)
		}
		change.To.Name = n.NewName
		return change
	case *ast.SetDefaultInfo:
		change := b.changeColumn(t, n.Column)
		change.To.Default = ""
		if n.Expr != nil {
			change.To.Default = b.defaultText(n)
			b.defaultOf(change.To)
		}
		return change
	case *ast.SetNotNullInfo:
		change := b.changeColumn(t, n.Column)
		if !n.Drop {
			b.refuseRewrite("SET NOT NULL")
		}
		change.To.NotNull = false
		return change
	case *ast.AlterColumnTypeInfo:
		b.refuseRewrite("changing the type of a column")
	case *ast.AddConstraintInfo:
		b.refuseConstraint(n.Constraint)
	case *ast.GenericAlterInfo:
		b.refuseRewrite("ALTER TABLE ... " + strings.ReplaceAll(n.Kind, "_", " "))
	default:
		b.refuse("DROP CONSTRAINT")
	}
	return nil
}

func (b *binder) refuseRewrite(what string) {
	b.fail(fault.Unsupported, "%s is not supported; create the table anew, and insert the rows of this one", what)
}

func (b *binder) columnExists(t target, name string) {
	b.fail(fault.AlreadyExists, "table %q already has a column %q", t.name, name)
}

// changeColumn returns the change that leaves a column as it is.
func (b *binder) changeColumn(t target, path []string) catalog.ChangeColumn {
	if len(path) > 1 {
		b.refuse("changing a field of a struct")
	}
	position := b.position(t, path[0])
	return catalog.ChangeColumn{Column: position, To: t.design.Columns[position]}
}

func (b *binder) addColumn(t target, n *ast.AddColumnInfo) catalog.Alteration {
	column := b.columnDesign(&n.Column)
	if indexOfName(t.names(), column.Name) >= 0 {
		if n.IfNotExists {
			return nil
		}
		b.columnExists(t, column.Name)
	}
	value := b.defaultOf(column)
	if logical.IsVolatile(value) {
		b.fail(fault.Unsupported, "adding a column whose default differs for each row is not supported; "+
			"add it without one, and then use SET DEFAULT and UPDATE")
	}
	initial := b.valueOf(value, "the default")
	if column.NotNull && initial.IsNull() {
		b.fail(fault.Invalid, "the new column %q is NOT NULL, so it needs a DEFAULT for the rows that there are",
			column.Name)
	}
	return catalog.AddColumn{Column: column, Initial: initial}
}

func (b *binder) dropColumn(t target, n *ast.DropColumnInfo) catalog.Alteration {
	if n.IfExists && indexOfName(t.names(), n.Column[0]) < 0 {
		return nil
	}
	position := b.changeColumn(t, n.Column).Column
	partitions := slices.ContainsFunc(t.design.PartitionBy, func(k catalog.PartitionKey) bool {
		return k.Column == position
	})
	sorts := slices.ContainsFunc(t.design.SortBy, func(k catalog.SortKey) bool { return k.Column == position })
	switch {
	case len(t.design.Columns) == 1:
		b.fail(fault.Invalid, "cannot drop the only column of %q; drop the table", t.name)
	case partitions || sorts:
		b.refuseRewrite("dropping a column that the table is partitioned or sorted by")
	}
	return catalog.DropColumn{Column: position}
}

func (b *binder) commentOn(n *ast.CommentOnStatement) Command {
	if n.OnType != ast.CommentOnTable && n.OnType != ast.CommentOnColumn {
		b.refuse("COMMENT ON %s", n.OnType)
	}
	t := b.target(b.tableName(n.Qualification, n.Catalog, n.Schema, n.Name))
	var comment string
	if value := b.constant(nil, n.Value, "a comment"); !value.IsNull() {
		comment = types.As[string](value)
	}
	switch {
	case b.err != nil:
		return nil
	case n.OnType == ast.CommentOnTable:
		return &AlterTable{t.table, catalog.SetComment{Comment: comment}}
	}
	change := b.changeColumn(t, []string{n.Column})
	change.To.Comment = comment
	return &AlterTable{t.table, change}
}
