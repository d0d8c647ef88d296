package iceberg

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
)

// cataloged is the home of a table in a REST catalog.
//
// Only the catalog knows where a new table's files belong, and gives the credentials for that. So a table is created
// under a provisional name, which listings leave out, and gets its own when all its rows are committed.
type cataloged struct {
	catalog *Catalog
	// name is what the catalog calls the table now.
	name catalog.Name
	// renamed, if set, is the name that the commit gives it. Only a transaction's own home has one.
	renamed *catalog.Name
}

var provisionalName = regexp.MustCompile(`_chevron_[0-9a-f]{12}$`)

func (c *cataloged) isProvisional() bool { return provisionalName.MatchString(c.name.Table) }

// isRenamed reports whether a table that others see is to get another name.
func (c *cataloged) isRenamed() bool { return c.renamed != nil && !c.isProvisional() }

func renamedAlone(name catalog.Name) error {
	return fault.New(fault.Unsupported,
		"one transaction cannot both rename %q and change it otherwise, since it is in the Iceberg catalog; commit first", name)
}

func identifierOf(name catalog.Name) table.Identifier {
	return append(strings.Split(name.Schema, "."), name.Table)
}

// latest implements [home].
func (c *cataloged) latest(ctx context.Context) (*state, error) {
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
	if d.metadata == nil {
		return c.explain(client.DropTable(ctx, identifier))
	}
	if len(d.updates) > 0 {
		if _, _, err := client.CommitTable(ctx, identifier, requirementsOf(d.base.metadata), d.updates); err != nil {
			return c.explain(err)
		}
	}
	if c.renamed == nil {
		return nil
	}
	_, err := client.RenameTable(ctx, identifier, identifierOf(*c.renamed))
	return c.explain(err)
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

// abandon implements [home].
func (c *cataloged) abandon(ctx context.Context) error {
	return c.catalog.client.DropTable(ctx, identifierOf(c.name))
}

// beginCataloged is [Transaction.beginCreation] in a catalog.
func (t *Transaction) beginCataloged(
	ctx context.Context, site Site, design *catalog.TableDesign, defined *definition,
) (*creation, error) {
	id := newFileID().String()
	at := &cataloged{catalog: site.Catalog, name: site.Name, renamed: &site.Name}
	at.name.Table += "_chevron_" + id[strings.LastIndexByte(id, '-')+1:]
	if err := t.requireJoinable(site.Name, at); err != nil {
		return nil, err
	}
	if !isSafe(identifierOf(at.name)) {
		return nil, at.explain(icecatalog.ErrNoSuchNamespace)
	}
	loaded, err := at.catalog.client.CreateTable(ctx, identifierOf(at.name), defined.schema,
		icecatalog.WithPartitionSpec(&defined.spec), icecatalog.WithSortOrder(defined.order),
		icecatalog.WithProperties(defined.properties))
	if err != nil {
		if err := at.explain(err); !isUnknownOutcome(err) && !errors.Is(err, errOvertaken) {
			return nil, err
		}
		return nil, unavailable(ctx, err)
	}
	f, err := at.catalog.filesOf(ctx, site.Table, loaded)
	var e *edit
	if err == nil {
		e, err = t.editAt(f, at)
	}
	if err != nil {
		_ = at.abandon(context.WithoutCancel(ctx)) // one that stays is not listed
		return nil, err
	}
	e.isCreating = true
	metadata := loaded.Metadata()
	return &creation{edit: e, metadata: metadata, define: func(_ context.Context, d *draft) error {
		if err := d.requireSameDesign(metadata); err != nil {
			return err
		}
		return d.setProperties(nil, propertiesOf(design, metadata.CurrentSchema()))
	}}, nil
}

// renameCataloged is called with the lock held.
func (t *Transaction) renameCataloged(ctx context.Context, e *edit, at *cataloged, from *source, to catalog.Name) error {
	if err := requireUsableName(to); err != nil {
		return err
	}
	if len(e.changes) > 0 && !at.isProvisional() {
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
