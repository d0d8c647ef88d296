package iceberg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
)

// cataloged is the home of a table in a REST catalog.
type cataloged struct {
	catalog *Catalog
	// name is what the catalog calls the table now.
	name catalog.Name
	// Only a transaction's own home has these.
	// staged is a table that the commit creates, and renamed the name that it gives.
	staged  *state
	renamed *catalog.Name
}

func (c *cataloged) isRenamed() bool { return c.renamed != nil }

func renamedAlone(name catalog.Name) error {
	return fault.New(fault.Unsupported, "one transaction cannot both rename %q and change it otherwise, "+
		"since it is in the Iceberg catalog; commit first", name)
}

func identifierOf(name catalog.Name) table.Identifier {
	return append(strings.Split(name.Schema, "."), name.Table)
}

// latest implements [home].
func (c *cataloged) latest(ctx context.Context) (*state, error) {
	if c.staged != nil {
		return c.staged, nil
	}
	loaded, err := c.catalog.load(ctx, c.name)
	if fault.CodeOf(err) == fault.NotFound {
		return &state{}, nil
	} else if err != nil {
		return nil, err
	}
	return stateOfLoaded(loaded), nil
}

func stateOfLoaded(loaded *table.Table) *state {
	metadata := loaded.Metadata()
	s := stateOf(metadata, loaded.MetadataLocation())
	const snapshotBytes = 2048
	s.bytes = int64(len(metadata.Snapshots())) * snapshotBytes
	s.version = fmt.Sprintln(s.url, s.lineage, metadata.LastUpdatedMillis(), metadata.CurrentSchema().ID)
	return s
}

// publish implements [home].
func (c *cataloged) publish(ctx context.Context, d *draft) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	// From here on, giving up would leave the outcome unknown.
	ctx = context.WithoutCancel(ctx)
	client, identifier := c.catalog.client, identifierOf(c.name)
	var err error
	switch {
	case c.staged != nil && d.metadata != nil:
		updates := append(creationOf(c.staged.metadata), d.updates...)
		_, _, err = client.CommitTable(ctx, identifier, []table.Requirement{table.AssertCreate()}, updates)
		if errors.Is(err, rest.ErrCommitFailed) {
			return taken(c.name)
		}
	case c.staged != nil:
	case d.metadata == nil:
		err = client.DropTable(ctx, identifier)
	case c.renamed != nil:
		_, err = client.RenameTable(ctx, identifier, identifierOf(*c.renamed))
		if errors.Is(err, icecatalog.ErrNoSuchTable) { // also the answer of a catalog that has no such request
			return fault.New(fault.Unsupported, "the Iceberg catalog does not rename %q: %w", c.name, err)
		}
	case len(d.updates) > 0:
		_, _, err = client.CommitTable(ctx, identifier, requirementsOf(d.base.metadata), d.updates)
	}
	return c.explain(err)
}

// creationOf returns the updates that lead from nothing to a staged table.
func creationOf(staged table.Metadata) []table.Update {
	return []table.Update{
		table.NewAssignUUIDUpdate(staged.TableUUID()), table.NewUpgradeFormatVersionUpdate(staged.Version()),
		table.NewAddSchemaUpdate(staged.CurrentSchema()), table.NewSetCurrentSchemaUpdate(lastAdded),
		table.NewAddPartitionSpecUpdate(new(staged.PartitionSpec()), true), table.NewSetDefaultSpecUpdate(lastAdded),
		table.NewAddSortOrderUpdate(new(staged.SortOrder())), table.NewSetDefaultSortOrderUpdate(lastAdded),
		table.NewSetLocationUpdate(staged.Location()), table.NewSetPropertiesUpdate(staged.Properties()),
	}
}

// requirementsOf returns what makes a catalog refuse a commit whose base is not its latest state.
func requirementsOf(base table.Metadata) []table.Requirement {
	var current *int64
	if snapshot := base.CurrentSnapshot(); snapshot != nil {
		current = &snapshot.SnapshotID
	}
	return []table.Requirement{
		table.AssertTableUUID(base.TableUUID()), table.AssertRefSnapshotID(table.MainBranch, current),
		table.AssertCurrentSchemaID(base.CurrentSchema().ID), table.AssertLastAssignedFieldID(base.LastColumnID()),
		table.AssertDefaultSpecID(base.DefaultPartitionSpec()),
	}
}

// explain returns the error for a catalog's answer to a change.
func (c *cataloged) explain(err error) error {
	name := c.name
	if c.renamed != nil {
		name = *c.renamed
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, rest.ErrCommitFailed):
		return errOvertaken
	case errors.Is(err, icecatalog.ErrTableAlreadyExists):
		return taken(name)
	case errors.Is(err, icecatalog.ErrNoSuchNamespace):
		return fault.New(fault.NotFound, "table %q cannot be made: there is no schema %q", name, name.Schema)
	case errors.Is(err, icecatalog.ErrNoSuchTable):
		return conflict(name, "dropped or renamed it")
	case errors.Is(err, rest.ErrUnauthorized), errors.Is(err, rest.ErrForbidden):
		return fault.New(fault.Denied, "the Iceberg catalog does not let the server change %q: %w", name, err)
	case errors.Is(err, rest.ErrBadRequest), errors.Is(err, rest.ErrEndpointNotSupported):
		return fault.New(fault.Invalid, "the Iceberg catalog refuses the change to %q: %w", name, err)
	}
	return unknownOutcome(name, err)
}

// beginCataloged is [Transaction.beginCreation] in a catalog.
func (t *Transaction) beginCataloged(
	ctx context.Context, site Site, design *catalog.TableDesign, defined *definition,
) (*creation, error) {
	at := &cataloged{catalog: site.Catalog, name: site.Name, staged: new(state)}
	if err := t.requireJoinable(site.Name, at); err != nil {
		return nil, err
	}
	if !isSafe(identifierOf(at.name)) {
		return nil, at.explain(icecatalog.ErrNoSuchNamespace)
	}
	loaded, err := at.catalog.stage(ctx, identifierOf(at.name), defined)
	if err != nil {
		if err := at.explain(err); !isUnknownOutcome(err) && !errors.Is(err, errOvertaken) {
			return nil, err
		}
		return nil, unavailable(ctx, err)
	}
	at.staged = stateOfLoaded(loaded)
	f, err := at.catalog.filesOf(ctx, site.Table, loaded)
	if err != nil {
		return nil, err
	}
	e, err := t.editAt(f, at)
	if err != nil {
		return nil, err
	}
	metadata := loaded.Metadata()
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
	e.home = &cataloged{catalog: at.catalog, name: at.name, renamed: &to}
	e.draft.home, e.draft.files, e.draft.snapshot, e.draft.earlier = e.home, e.files, nil, nil
	return nil
}
