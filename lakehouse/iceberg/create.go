package iceberg

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function"
	"chevron/lakehouse/format"
	"chevron/types"
)

// Site is where a new table is to be: in its Folder or, if Catalog is set, where that puts it.
type Site struct {
	*format.Table
	Catalog *Catalog
}

// creation is a table that a statement has begun to make, or to make anew.
type creation struct {
	*edit
	// define gives a draft the table's design, after which it has the metadata.
	define   change
	metadata table.Metadata
}

// beginCreation is called with the lock held.
func (t *Transaction) beginCreation(
	ctx context.Context, site Site, design *catalog.TableDesign, defined *definition,
) (*creation, error) {
	if err := requireUsableName(site.Name); err != nil {
		return nil, err
	}
	if site.Catalog != nil {
		return t.beginCataloged(ctx, site, design, defined)
	}
	if err := t.requireJoinable(site.Name, folder{site.Table}); err != nil {
		return nil, err
	}
	e, err := t.editAt(&files{Table: site.Table}, folder{site.Table})
	if err != nil {
		return nil, err
	}
	metadata, err := table.NewMetadata(defined.schema, &defined.spec, defined.order, e.url(), defined.properties)
	if err == nil { // the fields have got new ids
		described := table.NewSetPropertiesUpdate(propertiesOf(design, metadata.CurrentSchema()))
		metadata, err = table.UpdateTableMetadata(metadata, []table.Update{described}, "")
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "table %q cannot be created so: %w", site.Name, err)
	}
	e.isCreating = true
	return &creation{edit: e, metadata: metadata, define: func(_ context.Context, d *draft) error {
		if d.metadata != nil {
			return taken(site.Name)
		}
		d.metadata, d.lineage, d.manifests, d.flaw = metadata, lineageOf(metadata), nil, nil
		return nil
	}}, nil
}

func taken(name catalog.Name) error {
	return fault.New(fault.AlreadyExists, "table %q already exists", name)
}

// Create begins a table, which exists once the write is finished.
func (t *Transaction) Create(
	ctx context.Context, site Site, design *catalog.TableDesign, account *function.Account,
) (catalog.Write, error) {
	defined, err := define(design, 0, nil)
	if err != nil {
		return nil, err
	}
	var made *creation
	err = t.locked(func() (err error) {
		made, err = t.beginCreation(ctx, site, design, defined)
		return err
	})
	if err != nil {
		return nil, err
	}
	return t.fill(made, design, newDelta(table.OpAppend), account)
}

// Replace begins a table that takes the place of another, and keeps its history.
func (t *Transaction) Replace(
	ctx context.Context, old catalog.Table, design *catalog.TableDesign, account *function.Account,
) (catalog.Write, error) {
	made := new(creation)
	err := t.locked(func() error {
		e, from, err := t.editOf(old)
		if err != nil {
			return err
		}
		made.edit = e
		made.define = func(_ context.Context, d *draft) error {
			// The new rows may have been computed from the old ones.
			if err := d.requireSameRows(from.state); err != nil {
				return err
			}
			return d.redefine(design, from)
		}
		redefined, err := e.with(ctx, made.define, nil)
		if err == nil {
			made.metadata = redefined.metadata
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	replacement := newDelta(table.OpOverwrite)
	replacement.removesAll = true
	return t.fill(made, design, replacement, account)
}

// redefine gives the draft of a snapshot another design. A plain column keeps its id if it keeps its name and type,
// so that the metadata of a table which is often replaced does not grow.
func (d *draft) redefine(design *catalog.TableDesign, from *source) error {
	lastID := from.metadata.LastColumnID()
	if d.metadata.LastColumnID() != lastID {
		return conflict(d.files.Name, "changed its columns")
	}
	keptIDs, removed := map[types.Field]int{}, []string{commentProperty, table.DefaultNameMappingKey}
	for i, column := range from.snapshot.Columns() {
		id := from.index.fields[i].ID
		removed = append(removed, defaultProperty(id))
		if !column.Type.IsNested() {
			keptIDs[column] = id
		}
	}
	defined, err := define(design, lastID, keptIDs)
	if err != nil {
		return err
	}
	// The types of the old columns stay among the properties, for the snapshots that have those.
	err = d.update(
		table.NewAddSchemaUpdate(defined.schema), table.NewSetCurrentSchemaUpdate(lastAdded),
		table.NewAddPartitionSpecUpdate(withFieldIDs(&defined.spec, d.metadata), false),
		table.NewSetDefaultSpecUpdate(lastAdded),
		table.NewAddSortOrderUpdate(&defined.order), table.NewSetDefaultSortOrderUpdate(lastAdded),
	)
	if err != nil {
		return err
	}
	return d.setProperties(removed, propertiesOf(design, defined.schema))
}

// withFieldIDs returns a spec in which each field has the id that the table has given it before, or else a new one.
func withFieldIDs(spec *iceberg.PartitionSpec, metadata table.Metadata) *iceberg.PartitionSpec {
	lastID := iceberg.PartitionDataIDStart - 1
	if last := metadata.LastPartitionSpecID(); last != nil {
		lastID = max(lastID, *last)
	}
	var fields []iceberg.PartitionField
	for i, field := range spec.Fields() {
		field.FieldID = lastID + 1 + i
		for _, earlier := range metadata.PartitionSpecs() {
			for _, known := range earlier.FieldsBySourceID(field.SourceID()) {
				if known.Transform.Equals(field.Transform) {
					field.FieldID = known.FieldID
				}
			}
		}
		fields = append(fields, field)
	}
	return new(iceberg.NewPartitionSpec(fields...))
}

// setProperties removes some properties and then sets others.
func (d *draft) setProperties(removed []string, set iceberg.Properties) error {
	present := d.metadata.Properties()
	removed = slices.DeleteFunc(removed, func(key string) bool { return present[key] == "" || set[key] != "" })
	var updates []table.Update
	if len(removed) > 0 {
		updates = append(updates, table.NewRemovePropertiesUpdate(removed))
	}
	if len(set) > 0 {
		updates = append(updates, table.NewSetPropertiesUpdate(set))
	}
	return d.update(updates...)
}

// fill returns the write of a new table's rows, which become a delta.
func (t *Transaction) fill(
	made *creation, design *catalog.TableDesign, rows *delta, account *function.Account,
) (catalog.Write, error) {
	w, err := t.newWrite(made.edit, made.metadata, columnsOf(design), account)
	if err != nil {
		return nil, err
	}
	w.delta, w.precondition, w.isNeededIfEmpty = rows, made.define, true
	return w, nil
}

// Drop removes a table. In a folder, its files follow once no running query needs them.
func (t *Transaction) Drop(ctx context.Context, dropped catalog.Table) error {
	return t.change(ctx, dropped, dropping)
}

func dropping(from *source) change {
	return func(_ context.Context, d *draft) error {
		if err := d.requireSameTable(from.metadata); err != nil {
			return err
		}
		if f, inFolder := d.home.(folder); inFolder {
			tag := tagOf(d.metadata)
			d.cleanups = append(d.cleanups, func(ctx context.Context) error { return f.purge(ctx, tag) })
		}
		d.metadata, d.lineage, d.manifests, d.updates = nil, "", nil, nil
		d.staged, d.stagedBytes = map[string][]byte{}, 0
		return nil
	}
}

// Rename gives a table another name, which must be free.
//
// Iceberg's records spell out where each file is, and other engines go by that. So a table in a folder is
// written anew in another folder, without its history.
func (t *Transaction) Rename(ctx context.Context, renamed catalog.Table, site Site) error {
	var old *edit
	var from *source
	var made *creation
	err := t.locked(func() (err error) {
		old, from, err = t.editOf(renamed)
		if err != nil {
			return err
		}
		c, isCataloged := old.home.(*cataloged)
		switch {
		case isCataloged != (site.Catalog != nil):
			return fault.New(fault.Unsupported, "table %q cannot be moved between a folder and the Iceberg catalog; "+
				"use CREATE TABLE ... AS", old.name)
		case isCataloged:
			return t.renameCataloged(ctx, old, c, from, site.Name)
		}
		made, err = t.beginCreation(ctx, site, from.snapshot.Design(), definitionOf(from.metadata))
		return err
	})
	if err != nil || made == nil {
		return err
	}
	copied := newDelta(table.OpAppend)
	rewritten, err := rewrite(ctx, made.edit, made.metadata, from, from.allFiles(), nil, old.account)
	if err != nil {
		return err
	}
	return t.keep(made.edit, rewritten, copied, func() error {
		changes, draft := made.changes, made.draft
		err := t.add(ctx, made.edit, then(made.define, addingUnlessEmpty(copied)), nil)
		if err != nil {
			return err
		}
		if err := t.add(ctx, old, then(sameRowsAs(from), dropping(from)), from); err != nil {
			made.changes, made.draft = changes, draft
			return err
		}
		return nil
	})
}

// definitionOf returns that of a copy of a table.
func definitionOf(metadata table.Metadata) *definition {
	d := &definition{schema: metadata.CurrentSchema(), order: metadata.SortOrder(), properties: iceberg.Properties{}}
	var fields []iceberg.PartitionField
	spec := metadata.PartitionSpec()
	for _, field := range spec.Fields() {
		if _, isVoid := field.Transform.(iceberg.VoidTransform); !isVoid {
			fields = append(fields, field)
		}
	}
	d.spec = iceberg.NewPartitionSpec(fields...)
	maps.Copy(d.properties, metadata.Properties())
	maps.DeleteFunc(d.properties, func(key, _ string) bool {
		return isColumnProperty(key) || key == table.DefaultNameMappingKey
	})
	return d
}

// then returns the change that is one and then another.
func then(first, second change) change {
	return func(ctx context.Context, d *draft) error {
		if err := d.apply(ctx, first); err != nil {
			return err
		}
		return second(ctx, d)
	}
}

// addingUnlessEmpty returns the change that adds a snapshot, if the delta has anything for one.
func addingUnlessEmpty(files *delta) change {
	return func(ctx context.Context, d *draft) error {
		if files.isEmpty() {
			return nil
		}
		return d.addSnapshot(ctx, files)
	}
}
