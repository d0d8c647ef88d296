package iceberg

import (
	"context"
	"errors"

	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"chevron/fault"
	"chevron/lakehouse/format"
)

func (c *restCatalog) stage(ctx context.Context, t *format.Table, defined *definition) (*files, *state, error) {
	loaded, err := c.stageTable(ctx, identifierOf(t.Name), defined)
	if err != nil {
		if err := explainREST(&cataloged{name: t.Name}, err); !isUnknownOutcome(err) && !errors.Is(err, errOvertaken) {
			return nil, nil, err
		}
		return nil, nil, unavailable(ctx, err)
	}
	f, err := c.filesOf(ctx, t, loaded)
	return f, stateOfLoaded(loaded), err
}

func (c *restCatalog) publish(ctx context.Context, at *cataloged, d *draft) error {
	ctx = context.WithoutCancel(ctx)
	client, identifier := c.client, identifierOf(at.name)
	var err error
	switch {
	case at.staged != nil:
		updates := append(creationOf(at.staged.metadata), d.updates...)
		_, _, err = client.CommitTable(ctx, identifier, []table.Requirement{table.AssertCreate()}, updates)
		if errors.Is(err, rest.ErrCommitFailed) {
			return taken(at.name)
		}
	case d.metadata == nil:
		err = client.DropTable(ctx, identifier)
	case at.renamed != nil:
		_, err = client.RenameTable(ctx, identifier, identifierOf(*at.renamed))
		if errors.Is(err, icecatalog.ErrNoSuchTable) { // also the answer of a catalog that has no such request
			return fault.New(fault.Unsupported, "the Iceberg catalog does not rename %q: %w", at.name, err)
		}
	default:
		_, _, err = client.CommitTable(ctx, identifier, requirementsOf(d.base.metadata), d.updates)
	}
	return explainREST(at, err)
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

// explainREST returns the error for a catalog's answer to a change.
func explainREST(at *cataloged, err error) error {
	switch name := at.nextName(); {
	case err == nil:
		return nil
	case errors.Is(err, rest.ErrCommitFailed):
		return errOvertaken
	case errors.Is(err, icecatalog.ErrTableAlreadyExists):
		return taken(name)
	case errors.Is(err, icecatalog.ErrNoSuchNamespace):
		return noSchema(name)
	case errors.Is(err, icecatalog.ErrNoSuchTable):
		return conflict(name, "dropped or renamed it")
	case errors.Is(err, rest.ErrUnauthorized), errors.Is(err, rest.ErrForbidden):
		return fault.New(fault.Denied, "the Iceberg catalog does not let the server change %q: %w", name, err)
	case errors.Is(err, rest.ErrBadRequest), errors.Is(err, rest.ErrEndpointNotSupported):
		return fault.New(fault.Invalid, "the Iceberg catalog refuses the change to %q: %w", name, err)
	default:
		return unknownOutcome(name, err)
	}
}
