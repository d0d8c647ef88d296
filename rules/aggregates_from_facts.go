package rules

import (
	"chevron/catalog"
	"chevron/function"
	"chevron/logical"
	"chevron/types"
)

// aggregatesFromFacts answers COUNT, MIN and MAX of a whole table without reading it, where its facts are exact.
//
//	Aggregate(count(*), min(x), Scan(t))  =>  Values(rows of t, least x)
func aggregatesFromFacts(_ *Context, n logical.Node) logical.Node {
	aggregate, ok := n.(*logical.Aggregate)
	if !ok || !aggregate.Keys.IsEmpty() {
		return n
	}
	scan, ok := aggregate.Input.(*logical.Scan)
	if !ok || !scan.EmitsAll() {
		return n
	}
	facts := columnFacts(scan)
	values := &logical.Values{Rows: make([][]logical.Expr, 1)}
	for _, call := range aggregate.Calls {
		var column *catalog.ColumnFacts
		if len(call.Args) == 1 {
			if ref, ok := call.Args[0].(*logical.ColumnRef); ok {
				column = facts[ref.ID]
			}
		}
		value := knownResult(call.Fn.Role, scan.Table.Facts(), column)
		if value.IsNull() || value.Type != call.Fn.Result || call.Filter != nil || call.Distinct {
			return n
		}
		values.Columns = append(values.Columns, call.ID)
		values.Rows[0] = append(values.Rows[0], constant(value))
	}
	return logical.New(values)
}

// knownResult returns an aggregate of a table's rows or of a column, which may be nil. It is NULL if unknown.
func knownResult(role function.AggregateRole, table *catalog.Facts, column *catalog.ColumnFacts) types.Value {
	switch {
	case role == function.RoleCountRows && table.RowsExact:
		return types.BigIntOf(table.Rows)
	case column == nil:
	case role == function.RoleCount && table.RowsExact && column.NullsExact:
		return types.BigIntOf(table.Rows - column.Nulls)
	case role == function.RoleMin && column.Attained:
		return column.Min
	case role == function.RoleMax && column.Attained:
		return column.Max
	}
	return types.Value{}
}
