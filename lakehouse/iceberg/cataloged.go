package iceberg

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/lakehouse/format"
)

// cataloged is the home of a table in a catalog.
type cataloged struct {
	catalog service
	// table has the means to read its files.
	table *format.Table
	// name is what the catalog calls the table now.
	name catalog.Name
	// Only a transaction's own home has these.
	// staged is a table that the commit creates, and renamed the name that it gives.
	staged  *state
	renamed *catalog.Name
}

func (c *cataloged) isRenamed() bool { return c.renamed != nil }

// nextName returns what the catalog calls the table after the commit.
func (c *cataloged) nextName() catalog.Name { return *cmp.Or(c.renamed, &c.name) }

func noSchema(name catalog.Name) error {
	return fault.New(fault.NotFound, "table %q cannot be made: there is no schema %q", name, name.Schema)
}

func renamedAlone(name catalog.Name) error {
	return fault.New(fault.Unsupported, "one transaction cannot both rename %q and change it otherwise, "+
		"since it is in the Iceberg catalog; commit first", name)
}

// latest implements [home].
func (c *cataloged) latest(ctx context.Context) (*state, error) {
	if c.staged != nil {
		return c.staged, nil
	}
	s, err := c.catalog.latest(ctx, c)
	if fault.CodeOf(err) == fault.NotFound {
		return &state{}, nil
	}
	return s, err
}

// stateInCatalog returns the state of the metadata file at a URL that a catalog has given.
func stateInCatalog(metadata table.Metadata, url string) *state {
	s := stateOf(metadata, url)
	s.version = fmt.Sprintln(s.url, s.lineage, metadata.LastUpdatedMillis(), metadata.CurrentSchema().ID)
	return s
}

// publish implements [home].
func (c *cataloged) publish(ctx context.Context, d *draft) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	isNeverMade := c.staged != nil && d.metadata == nil
	isUnchanged := c.staged == nil && d.metadata != nil && c.renamed == nil && len(d.updates) == 0
	if isNeverMade || isUnchanged {
		return nil
	}
	if d.metadata != nil && !d.isWhereItSays() {
		return conflict(c.name, "moved it")
	}
	return c.catalog.publish(ctx, c, d)
}

// isWhereItSays reports whether the draft's files have been written in the folder that its metadata names.
func (d *draft) isWhereItSays() bool {
	f := d.files
	stated, err := f.Registry.Absolute(d.metadata.Location())
	return err == nil && stated == f.Registry.Clean(f.Objects.URL(f.Folder))
}

// beginCataloged is [Transaction.beginCreation] in a catalog.
func (t *Transaction) beginCataloged(
	ctx context.Context, site Site, design *catalog.TableDesign, defined *definition,
) (*creation, error) {
	at := &cataloged{catalog: site.Catalog.service, table: site.Table, name: site.Name, staged: new(state)}
	if err := t.requireJoinable(site.Name, at); err != nil {
		return nil, err
	}
	if !isSafe(identifierOf(at.name)) {
		return nil, noSchema(at.name)
	}
	f, staged, err := at.catalog.stage(ctx, site.Table, defined)
	if err != nil {
		return nil, err
	}
	at.staged = staged
	e, err := t.editAt(f, at)
	if err != nil {
		return nil, err
	}
	metadata := staged.metadata
	return &creation{edit: e, metadata: metadata, define: func(_ context.Context, d *draft) error {
		if err := d.requireSameDesign(metadata); err != nil {
			return err
		}
		return d.setProperties(nil, propertiesOf(design, metadata.CurrentSchema()))
	}}, nil
}

// renameCataloged is called with the lock held.
func (t *Transaction) renameCataloged(
	ctx context.Context, e *edit, at *cataloged, from *source, to catalog.Name,
) error {
	if err := requireUsableName(to); err != nil {
		return err
	}
	if len(e.changes) > 0 {
		return renamedAlone(e.name)
	}
	isThere := func(_ context.Context, d *draft) error { return d.requireSameTable(from.metadata) }
	if err := t.add(ctx, e, isThere, from); err != nil {
		return err
	}
	// The old home and table may be shared with a snapshot that others read.
	renamed := *e.files.Table
	renamed.Name = to
	e.name, e.files = to, &files{Table: &renamed, hasGrant: e.files.hasGrant}
	e.home = &cataloged{catalog: at.catalog, table: at.table, name: at.name, renamed: &to}
	e.draft.home, e.draft.files, e.draft.snapshot, e.draft.earlier = e.home, e.files, nil, nil
	return nil
}
