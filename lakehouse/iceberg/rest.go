package iceberg

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/lakehouse/format"
	"chevron/objectstore"
)

// restCatalog is a REST catalog, which reads and writes the metadata files itself. It implements [service].
type restCatalog struct {
	client   icecatalog.Catalog
	registry *objectstore.Registry
	// grants has a *grant for the location of each table that came with credentials.
	grants sync.Map
}

func connectREST(
	ctx context.Context, url string, properties map[string]string, registry *objectstore.Registry,
) (*restCatalog, error) {
	registerPropertyHolders(registry)
	// The client keeps its context, to renew its token.
	client, err := newClient(context.WithoutCancel(ctx), url, properties)
	return &restCatalog{client: client, registry: registry}, err
}

func (*restCatalog) close() {}

func (c *restCatalog) tables(ctx context.Context) (names []catalog.Name, _ error) {
	namespaces, err := c.namespaces(ctx, nil)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	for _, namespace := range namespaces {
		for identifier, err := range c.client.ListTables(ctx, namespace) {
			if err != nil {
				return nil, unavailable(ctx, err)
			}
			names = append(names, catalog.Name{
				Schema: strings.Join(namespace, "."),
				Table:  icecatalog.TableNameFromIdent(identifier),
			})
		}
	}
	return names, nil
}

// namespaces lists those at any depth under a parent.
// A catalog without nesting may refuse the question, or ignore the parent.
func (c *restCatalog) namespaces(ctx context.Context, parent table.Identifier) (all []table.Identifier, _ error) {
	children, err := c.client.ListNamespaces(ctx, parent)
	if len(parent) > 0 && (errors.Is(err, icecatalog.ErrNoSuchNamespace) || errors.Is(err, rest.ErrBadRequest)) {
		return nil, nil
	}
	for _, child := range children {
		if err == nil && len(child) > len(parent) && slices.Equal(child[:len(parent)], parent) {
			var below []table.Identifier
			below, err = c.namespaces(ctx, child)
			all = append(append(all, child), below...)
		}
	}
	return all, err
}

func (c *restCatalog) open(ctx context.Context, t *format.Table) (*files, *state, error) {
	loaded, err := c.load(ctx, t.Name)
	if err != nil {
		return nil, nil, err
	}
	f, err := c.filesOf(ctx, t, loaded)
	return f, stateOfLoaded(loaded), err
}

func (c *restCatalog) latest(ctx context.Context, at *cataloged) (*state, error) {
	loaded, err := c.load(ctx, at.name)
	if err != nil {
		return nil, err
	}
	return stateOfLoaded(loaded), nil
}

func stateOfLoaded(loaded *table.Table) *state {
	s := stateInCatalog(loaded.Metadata(), loaded.MetadataLocation())
	const snapshotBytes = 2048
	s.bytes = int64(len(s.metadata.Snapshots())) * snapshotBytes
	return s
}

// filesOf returns the way to the files of a table, whose Objects and Folder it sets.
func (c *restCatalog) filesOf(ctx context.Context, t *format.Table, loaded *table.Table) (*files, error) {
	granted, err := c.locatorFor(ctx, loaded)
	if err != nil {
		return nil, err
	}
	if granted != nil {
		t.Locate = granted
	}
	t.Objects, t.Folder, err = t.Locate(c.registry.Clean(loaded.Location()))
	return &files{Table: t, hasGrant: granted != nil}, err
}

func identifierOf(name catalog.Name) table.Identifier {
	return append(strings.Split(name.Schema, "."), name.Table)
}

// isSafe reports whether an identifier cannot steer a request to another of the catalog's paths.
func isSafe(identifier table.Identifier) bool {
	return !slices.ContainsFunc(identifier, func(level string) bool {
		return strings.Trim(level, ".") == "" || strings.ContainsAny(level, "/\x1f")
	})
}

func (c *restCatalog) load(ctx context.Context, name catalog.Name) (*table.Table, error) {
	identifier := identifierOf(name)
	if !isSafe(identifier) {
		return nil, missing(name)
	}
	loaded, err := c.client.LoadTable(ctx, identifier)
	switch {
	case errors.Is(err, icecatalog.ErrNoSuchTable), errors.Is(err, icecatalog.ErrNoSuchNamespace),
		errors.Is(err, rest.ErrBadRequest):
		return nil, missing(name)
	case err != nil:
		return nil, unavailable(ctx, err)
	}
	return loaded, nil
}
