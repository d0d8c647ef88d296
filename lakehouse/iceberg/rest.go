package iceberg

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/lakehouse/format"
	"chevron/objectstore"
	"chevron/parquetstore"
)

// Catalog is a REST catalog. Each namespace is a schema, whose name has dots if it is nested.
type Catalog struct {
	client   icecatalog.Catalog
	registry *objectstore.Registry
	// grants has a *grant for the location of each table that came with credentials.
	grants sync.Map
}

// Connect returns the catalog at a URL, whose tables lie in the stores of a registry.
// The properties are those of Iceberg's REST client, such as warehouse, token and credential.
func Connect(
	ctx context.Context, url string, properties map[string]string, registry *objectstore.Registry,
) (*Catalog, error) {
	registerPropertyHolders(registry)
	// The client keeps its context, to renew its token.
	client, err := newClient(context.WithoutCancel(ctx), url, properties)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	return &Catalog{client: client, registry: registry}, nil
}

func unavailable(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, rest.ErrUnauthorized) || errors.Is(err, rest.ErrForbidden):
		return fault.New(fault.Denied, "the Iceberg catalog refuses the server: %w", err)
	}
	return fault.New(fault.Unavailable, "the Iceberg catalog cannot be read: %w", err)
}

// Tables lists the tables of every namespace.
func (c *Catalog) Tables(ctx context.Context) (names []catalog.Name, _ error) {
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
func (c *Catalog) namespaces(ctx context.Context, parent table.Identifier) (all []table.Identifier, _ error) {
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

// Open returns a snapshot of a table, whose Objects and Folder it sets, or fails with the code NotFound.
func (c *Catalog) Open(ctx context.Context, t *format.Table) (*parquetstore.Snapshot, error) {
	loaded, err := c.load(ctx, t.Name)
	// Some catalogs take a name in the wrong letter case for a failure of their own.
	if code := fault.CodeOf(err); code == fault.NotFound || code == fault.Unavailable {
		t.Name, err = c.respell(ctx, t.Name)
		if err == nil {
			loaded, err = c.load(ctx, t.Name)
		}
	}
	if err != nil {
		return nil, err
	}
	f, err := c.filesOf(ctx, t, loaded)
	if err != nil {
		return nil, err
	}
	s := stateOfLoaded(loaded)
	return open(ctx, f, &cataloged{catalog: c, name: t.Name}, s.version, func() (*state, error) { return s, nil })
}

// filesOf returns the way to the files of a table, whose Objects and Folder it sets.
func (c *Catalog) filesOf(ctx context.Context, t *format.Table, loaded *table.Table) (*files, error) {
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

// isSafe reports whether an identifier cannot steer a request to another of the catalog's paths.
func isSafe(identifier table.Identifier) bool {
	return !slices.ContainsFunc(identifier, func(level string) bool {
		return strings.Trim(level, ".") == "" || strings.ContainsAny(level, "/\x1f")
	})
}

func (c *Catalog) load(ctx context.Context, name catalog.Name) (*table.Table, error) {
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

// respell returns the name of the table that a name means in another letter case.
func (c *Catalog) respell(ctx context.Context, name catalog.Name) (catalog.Name, error) {
	names, err := c.Tables(ctx)
	for _, other := range names {
		if strings.EqualFold(other.Schema, name.Schema) && strings.EqualFold(other.Table, name.Table) {
			return other, nil
		}
	}
	return name, cmp.Or(err, missing(name))
}

func missing(name catalog.Name) error {
	return fault.New(fault.NotFound, "table %q does not exist", name)
}
