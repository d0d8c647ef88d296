package sqlfront

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/logical"
)

// InsertRow is an INSERT that was bound with [Environment.ParameterColumns].
type InsertRow struct {
	Table  catalog.Table
	Design *catalog.TableDesign
	// Row has an expression over the parameters' columns for each column of the table.
	Row []logical.Expr
}

func (*InsertRow) command() {}

// InsertsParameters reports whether the statement is an INSERT of one row of parameters, constants and casts of those.
// What it does with a value depends only on the value's type, so it can be bound once for a column of them.
func (s *Statement) InsertsParameters() bool {
	n, ok := s.tree.(*ast.InsertStatement)
	if !ok || n.Query == nil || len(s.Parameters) == 0 || n.ColumnOrder == ast.InsertByName {
		return false
	}
	if len(n.CTEs.Entries) > 0 || len(n.Returning) > 0 {
		return false
	}
	rows := plainValues(n.Query.Node)
	return len(rows) == 1 && !slices.ContainsFunc(rows[0], isComputedValue)
}

func isComputedValue(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.ParameterExpression, *ast.ConstantExpression, *ast.DefaultExpression:
		return false
	case *ast.CastExpression:
		return isComputedValue(e.Child)
	}
	return true
}

func (b *binder) insertRow(t target, n *ast.InsertStatement) Command {
	positions := b.positions(t, n.Columns)
	given := b.assigned(&scope{clause: clause{name: "VALUES"}}, t, positions, plainValues(n.Query.Node)[0])
	return &InsertRow{Table: t.table, Design: t.design, Row: b.row(t, positions, given, nil)}
}
