package engine

import (
	"context"
	"slices"

	"chevron/catalog"
	"chevron/eval"
	"chevron/fault"
	"chevron/logical"
	"chevron/types"
	"chevron/vector"
)

// listedTable is a system table whose rows describe the tables and views of a listing. Describing one means opening
// it, and tools ask about one table at a time. So the rows are made only once the statement's conditions have reached
// its scans, and only for the entries that pass them.
type listedTable struct {
	systemTable
	name   catalog.Name
	listed []TableInfo
	// filled is nil until [view.fillListedTables] has seen a plan that scans the table.
	filled catalog.Table
}

// listedColumns has the columns of a listed table that are known without opening anything.
var listedColumns = map[string]func(TableInfo) string{
	"catalog_name": func(t TableInfo) string { return t.Catalog },
	"schema_name":  func(t TableInfo) string { return t.Schema },
	"table_name":   func(t TableInfo) string { return t.Table },
	"table_type":   func(t TableInfo) string { return string(t.Kind) },
}

// Name implements [catalog.Table].
func (t *listedTable) Name() catalog.Name { return t.name }

// Columns implements [catalog.Table].
func (t *listedTable) Columns() []types.Field { return t.columns }

// Facts implements [catalog.Table].
func (t *listedTable) Facts() *catalog.Facts { return &catalog.Facts{Rows: int64(len(t.listed))} }

// Scan implements [catalog.Table].
func (t *listedTable) Scan(ctx context.Context, request *catalog.ScanRequest) (catalog.Scan, error) {
	if t.filled == nil {
		return nil, fault.New(fault.Internal, "the table %q is read before its plan is complete", t.name)
	}
	return t.filled.Scan(ctx, request)
}

// listedText returns the entry of [listedColumns] for a column, or nil.
func (t *listedTable) listedText(column logical.ScanColumn) func(TableInfo) string {
	if column.Index < 0 {
		return nil
	}
	return listedColumns[t.columns[column.Index].Name]
}

// readsDetails reports whether a scan reads more than the listing says.
func (t *listedTable) readsDetails(scan *logical.Scan) bool {
	return slices.ContainsFunc(scan.Columns, func(c logical.ScanColumn) bool { return t.listedText(c) == nil })
}

// fillListedTables gives each listed table in an optimized plan the rows that any of its scans may want.
func (v *view) fillListedTables(ctx context.Context, plan *logical.Plan) error {
	if !v.hasListedTables {
		return nil
	}
	defer v.actAs(nil)()
	scans := map[*listedTable][]*logical.Scan{}
	logical.Walk(plan.Root, func(n logical.Node) bool {
		if scan, ok := n.(*logical.Scan); ok {
			if table, ok := scan.Table.(*listedTable); ok {
				scans[table] = append(scans[table], scan)
			}
		}
		return true
	})
	for table := range scans {
		wanted, err := v.wantedEntries(ctx, table, scans[table])
		if err != nil {
			return err
		}
		rows, err := table.rowsOf(ctx, v, wanted, !slices.ContainsFunc(scans[table], table.readsDetails))
		if err != nil {
			return err
		}
		table.filled = catalog.OfValues(table.name, table.columns, rows)
	}
	return nil
}

// wantedEntries returns the entries of a table's listing that some scan does not rule out.
func (v *view) wantedEntries(ctx context.Context, t *listedTable, scans []*logical.Scan) ([]TableInfo, error) {
	account := v.budget.Open("a listing")
	defer account.Close()
	isWanted := make([]bool, len(t.listed))
	for _, scan := range scans {
		var inputs []logical.ColumnID
		var known logical.ColSet
		var texts []func(TableInfo) string
		for _, column := range scan.Columns {
			if text := t.listedText(column); text != nil {
				inputs = append(inputs, column.ID)
				known = known.With(column.ID)
				texts = append(texts, text)
			}
		}
		// A condition that can fail might do so on an entry that the others rule out.
		conditions := slices.DeleteFunc(slices.Clone(scan.Filters), func(e logical.Expr) bool {
			return logical.CanFail(e) || !logical.ColumnsOf(e).SubsetOf(known)
		})
		if len(conditions) == 0 {
			return t.listed, nil
		}
		passes := eval.CompileFilter(conditions, inputs).NewPredicate(ctx, account)
		for from := 0; from < len(t.listed); from += vector.DefaultSize {
			passed, err := passes(textBatch(t.listed[from:min(from+vector.DefaultSize, len(t.listed))], texts))
			if err != nil {
				return nil, err
			}
			for _, row := range passed {
				isWanted[from+int(row)] = true
			}
		}
	}
	var wanted []TableInfo
	for i, entry := range t.listed {
		if isWanted[i] {
			wanted = append(wanted, entry)
		}
	}
	return wanted, nil
}

// textBatch returns a row for each entry, with a column for each of some texts.
func textBatch(entries []TableInfo, texts []func(TableInfo) string) *vector.Batch {
	batch := &vector.Batch{Rows: len(entries)}
	for _, text := range texts {
		column := vector.New(types.Varchar)
		column.Reset(len(entries))
		for i, entry := range entries {
			column.Set(i, types.VarcharOf(text(entry)))
		}
		batch.Columns = append(batch.Columns, column)
	}
	return batch
}
