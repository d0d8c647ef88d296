package lakehouse

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/function"
	"chevron/lakehouse/format"
	"chevron/lakehouse/iceberg"
	"chevron/objectstore"
	"chevron/objectstore/local"
)

// transaction implements [catalog.Transaction]. It finds where names belong, and leaves the tables to package iceberg.
type transaction struct {
	*definitionEditor
	tables *iceberg.Transaction
	// newTables has, as keys, the names that tables were created with or renamed to.
	newTables sync.Map
}

func (l *Lake) begin() catalog.Transaction {
	return &transaction{definitionEditor: l.newDefinitionEditor(), tables: iceberg.Begin(l.cleaner)}
}

func (t *transaction) View(mayRead func(catalog.Name) bool) catalog.View { return t.view(mayRead) }

func (t *transaction) view(mayRead func(catalog.Name) bool) *changedView {
	v := t.lake.View(mayRead)
	v.edits = t.definitionEditor
	return &changedView{v, t.tables}
}

// wholeView is for the transaction's own use. The engine has checked the user's rights.
func (t *transaction) wholeView() *changedView {
	return t.view(func(catalog.Name) bool { return true })
}

func (t *transaction) HasChanges() bool { return t.hasChanges() || t.tables.HasChanges() }

func (t *transaction) Rollback() {
	t.tables.Rollback()
	t.rollback()
}

func (t *transaction) CreateTable(
	ctx context.Context, name catalog.Name, design *catalog.TableDesign, replace bool, account *function.Account,
) (catalog.Write, error) {
	v := t.wholeView()
	if replace {
		if old, err := v.Open(ctx, name); err == nil {
			return t.tables.Replace(ctx, old, design, account)
		}
	}
	site, err := v.siteFor(ctx, name)
	if err != nil {
		return nil, err
	}
	t.newTables.Store(site.Name, nil)
	return t.tables.Create(ctx, site, design, account)
}

func (t *transaction) WriteTable(
	_ context.Context, table catalog.Table, account *function.Account,
) (catalog.Write, error) {
	return t.tables.Write(table, account)
}

func (t *transaction) Truncate(ctx context.Context, table catalog.Table) error {
	return t.tables.Truncate(ctx, table)
}

func (t *transaction) AlterTable(ctx context.Context, table catalog.Table, alteration catalog.Alteration) error {
	return t.tables.Alter(ctx, table, alteration)
}

func (t *transaction) RenameTable(ctx context.Context, table catalog.Table, to catalog.Name) error {
	if err := t.requireInRoot(table.Name()); err != nil {
		return err
	}
	siteFor := t.wholeView().siteFor
	if sameName(table.Name(), to) && table.Name().Table != to.Table {
		siteFor = t.wholeView().respelledSite
	}
	site, err := siteFor(ctx, to)
	if err != nil {
		return err
	}
	t.newTables.Store(site.Name, nil)
	return t.tables.Rename(ctx, table, site)
}

func (t *transaction) DropTable(ctx context.Context, name catalog.Name) error {
	table, err := t.wholeView().Open(ctx, name)
	if err != nil {
		return err
	}
	if err := t.requireInRoot(table.Name()); err != nil {
		return err
	}
	return t.tables.Drop(ctx, table)
}

func (t *transaction) requireInRoot(name catalog.Name) error {
	if t.lake.placeCalled(name) != nil {
		return fault.New(fault.Denied,
			"table %q cannot be dropped or renamed, since the server is started with it", name)
	}
	return nil
}

func (t *transaction) Compact(ctx context.Context, table catalog.Table, account *function.Account) (int64, error) {
	return t.tables.Compact(ctx, table, account)
}

func (t *transaction) Expire(ctx context.Context, table catalog.Table, keep time.Duration) (int64, error) {
	return t.tables.Expire(ctx, table, keep)
}

// changedView is the lake with the changes of a transaction. Paths and past versions give only what is committed.
type changedView struct {
	*View
	tables *iceberg.Transaction
}

// Tables implements [catalog.Catalog].
func (v *changedView) Tables(ctx context.Context) ([]catalog.Name, error) {
	names, err := v.View.Tables(ctx)
	present, absent := v.tables.Names()
	names = slices.DeleteFunc(names, func(name catalog.Name) bool { return slices.Contains(absent, name) })
	return slices.Compact(slices.SortedFunc(slices.Values(append(names, present...)), catalog.Name.Compare)), err
}

// Open implements [catalog.Catalog].
func (v *changedView) Open(ctx context.Context, name catalog.Name) (catalog.Table, error) {
	present, absent := v.tables.Names()
	changed := slices.Concat(present, absent)
	if len(changed) == 0 {
		return v.View.Open(ctx, name)
	}
	name.Schema = cmp.Or(name.Schema, catalog.DefaultSchema)
	p, err := v.placeOf(ctx, name)
	if err != nil {
		return nil, err
	}
	if p != nil {
		name.Schema = p.name.Schema
	}
	at := slices.Index(changed, name)
	if at < 0 {
		// Another table may have the very spelling, or the changed one may answer to another.
		committed, err := v.View.Open(ctx, name)
		if err == nil {
			at = slices.Index(changed, committed.Name())
		} else {
			at = slices.IndexFunc(changed, func(other catalog.Name) bool { return sameName(other, name) })
		}
		if at < 0 {
			return committed, err
		}
	}
	if at >= len(present) { // it may have been renamed to another letter case
		at = slices.IndexFunc(present, func(other catalog.Name) bool { return sameName(other, name) })
	}
	if at < 0 || !v.mayRead(changed[at]) {
		return nil, fault.New(fault.NotFound, "table %q does not exist", name)
	}
	return v.tables.Open(ctx, changed[at])
}

// siteFor returns where a new table of a name is to be. It fails if the name is taken.
func (v *changedView) siteFor(ctx context.Context, name catalog.Name) (site iceberg.Site, _ error) {
	name.Schema = cmp.Or(name.Schema, catalog.DefaultSchema)
	_, err := v.Open(ctx, name)
	hasNoData := errors.Is(err, catalog.ErrNoData)
	if err == nil {
		return site, fault.New(fault.AlreadyExists, "table %q already exists", name)
	} else if fault.CodeOf(err) != fault.NotFound && !hasNoData {
		return site, err
	}
	p, err := v.placeOf(ctx, name)
	switch {
	case err != nil:
		return site, err
	case p == nil && v.external != nil:
		return v.catalogSite(name), nil
	case p == nil || !p.isRoot():
		return site, fault.New(fault.NotFound, "table %q cannot be made: there is no schema %q", name, name.Schema)
	}
	// The folder of a dropped table is used again, so that no two differ only in letter case.
	root := objectstore.Info{Path: name.Table, Folder: true}
	if _, found, err := v.find(v.moment.In(ctx), p, name.Table); err == nil {
		root = found
	}
	if hasNoData {
		children, err := listFolder(ctx, p.objects, root.Path, func(string) bool { return true })
		isLeftOver := len(children) == 1 && children[0].Path == root.Path+"/"+fileset.IcebergMetadata
		if err != nil || !root.Folder || len(children) > 0 && !isLeftOver {
			return site, cmp.Or(err, fault.New(fault.AlreadyExists,
				"table %q cannot be made, since %q has other files; move them, or choose another name",
				name, root.Path))
		}
	}
	name = catalog.Name{Schema: p.name.Schema, Table: root.Path}
	return iceberg.Site{Table: v.tableAt(p, name, root, format.At{})}, nil
}

func (v *View) catalogSite(name catalog.Name) iceberg.Site {
	return iceberg.Site{Table: v.catalogTable(name, format.At{}), Catalog: v.external}
}

// respelledSite is [changedView.siteFor] for a table that has the name already, in another letter case.
func (v *changedView) respelledSite(ctx context.Context, name catalog.Name) (site iceberg.Site, _ error) {
	p, err := v.placeOf(ctx, name)
	if err != nil {
		return site, err
	} else if p == nil {
		return v.catalogSite(name), nil
	}
	_, err = p.objects.Stat(ctx, name.Table)
	if err == nil && !v.isVacant(ctx, p.objects, name.Table) {
		return site, fault.New(fault.AlreadyExists, "the table cannot be renamed to %q: that folder is taken, "+
			"or its file system ignores letter case; give it another name first", name.Table)
	}
	if err != nil && fault.CodeOf(err) != fault.NotFound {
		return site, err
	}
	root := objectstore.Info{Path: name.Table, Folder: true}
	return iceberg.Site{Table: v.tableAt(p, name, root, format.At{})}, nil
}

// withoutVacant drops the names of those folders that are empty, or whose tables are dropped or not yet committed.
func (v *View) withoutVacant(ctx context.Context, places []*place, names []catalog.Name) (kept []catalog.Name) {
	isVacant := make([]bool, len(names))
	for _, p := range places {
		// A cancel leaves names in, and is noticed by the next step.
		_ = objectstore.ForEach(v.moment.In(ctx), p.objects, len(names), func(ctx context.Context, i int) error {
			if name := names[i]; p.isRoot() && name.Schema == p.name.Schema && v.placeCalled(name) == nil {
				isVacant[i] = v.isVacant(ctx, p.objects, name.Table)
			}
			return nil
		})
	}
	for i, name := range names {
		if !isVacant[i] {
			kept = append(kept, name)
		}
	}
	return kept
}

func (l *Lake) isVacant(ctx context.Context, objects objectstore.Store, folder string) bool {
	if files, isLocal := objects.(*local.Store); isLocal && files.IsHollow(folder) {
		return true
	}
	return iceberg.IsVacant(ctx, &format.Table{
		Store: l.store, Objects: objects, Folder: folder, Registry: l.registry, Locate: l.locate,
	})
}
