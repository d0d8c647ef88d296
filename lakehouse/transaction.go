package lakehouse

import (
	"context"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function"
)

// transaction implements [catalog.Transaction].
type transaction struct {
	*definitionEditor
	readOnlyTables
}

func (l *Lake) begin() catalog.Transaction {
	return &transaction{definitionEditor: l.newDefinitionEditor()}
}

func (t *transaction) View(mayRead func(catalog.Name) bool) catalog.View {
	v := t.lake.View(mayRead)
	v.edits = t.definitionEditor
	return v
}

func (t *transaction) HasChanges() bool { return t.hasChanges() }

func (t *transaction) Commit(ctx context.Context) error {
	return t.commit(ctx, func(context.Context) error { return nil })
}

func (t *transaction) Rollback() { t.rollback() }

// readOnlyTables is a [catalog.TableEditor] that refuses every change.
type readOnlyTables struct{}

var errReadOnlyTables = fault.New(fault.Unsupported, "changing a table of the lake is not supported")

func (readOnlyTables) CreateTable(
	context.Context, catalog.Name, *catalog.TableDesign, bool, *function.Account,
) (catalog.Write, error) {
	return nil, errReadOnlyTables
}

func (readOnlyTables) WriteTable(context.Context, catalog.Table, *function.Account) (catalog.Write, error) {
	return nil, errReadOnlyTables
}

func (readOnlyTables) Truncate(context.Context, catalog.Table) error { return errReadOnlyTables }

func (readOnlyTables) AlterTable(context.Context, catalog.Table, catalog.Alteration) error {
	return errReadOnlyTables
}

func (readOnlyTables) RenameTable(context.Context, catalog.Table, catalog.Name) error {
	return errReadOnlyTables
}

func (readOnlyTables) DropTable(context.Context, catalog.Name) error { return errReadOnlyTables }
