package iceberg

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/apache/iceberg-go/catalog/rest"

	"chevron/catalog"
	"chevron/fault"
	"chevron/lakehouse/format"
	"chevron/lakehouse/metastore"
	"chevron/objectstore"
	"chevron/parquetstore"
)

// Catalog is a REST catalog, Glue or a SQL database. Each namespace is a schema, whose name has dots if it is nested.
type Catalog struct{ service service }

// service is a kind of catalog. A table that it does not have gives the code NotFound.
type service interface {
	tables(ctx context.Context) ([]catalog.Name, error)
	// open returns a table's latest state and the way to its files. It sets the Objects and the Folder of t.
	open(ctx context.Context, t *format.Table) (*files, *state, error)
	// stage is open for a new table, which does not exist until it is published.
	stage(ctx context.Context, t *format.Table, defined *definition) (*files, *state, error)
	// latest and publish are those of [home], for a table that exists and a draft that changes something.
	// Once publish has asked the catalog, it goes on even if the context ends, so that the outcome is known.
	latest(ctx context.Context, at *cataloged) (*state, error)
	publish(ctx context.Context, at *cataloged, d *draft) error
	close()
}

// Connect returns the catalog at a URI, whose tables lie in the stores of a registry. It must be closed.
// The properties are those of Iceberg's clients, such as warehouse, token and credential.
func Connect(
	ctx context.Context, uri string, properties map[string]string, registry *objectstore.Registry,
) (*Catalog, error) {
	store, err := metastore.Open(ctx, uri, properties)
	var connected service = pointerCatalog{store}
	if err == nil && store == nil {
		connected, err = connectREST(ctx, uri, properties, registry)
	}
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	return &Catalog{connected}, nil
}

// Close gives up the catalog's connections.
func (c *Catalog) Close() { c.service.close() }

func unavailable(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case fault.CodeOf(err) != fault.Internal && metastore.IsRefusal(err):
		return err
	case errors.Is(err, rest.ErrUnauthorized) || errors.Is(err, rest.ErrForbidden):
		return fault.New(fault.Denied, "the Iceberg catalog refuses the server: %w", err)
	}
	return fault.New(fault.Unavailable, "the Iceberg catalog cannot be read: %w", err)
}

// Tables lists the tables of every namespace.
func (c *Catalog) Tables(ctx context.Context) ([]catalog.Name, error) { return c.service.tables(ctx) }

// Open returns a snapshot of a table, whose Objects and Folder it sets, or fails with the code NotFound.
func (c *Catalog) Open(ctx context.Context, t *format.Table) (*parquetstore.Snapshot, error) {
	f, s, err := c.service.open(ctx, t)
	// Some catalogs take a name in the wrong letter case for a failure of their own.
	if code := fault.CodeOf(err); code == fault.NotFound || code == fault.Unavailable {
		t.Name, err = c.respell(ctx, t.Name)
		if err == nil {
			f, s, err = c.service.open(ctx, t)
		}
	}
	if err != nil {
		return nil, err
	}
	at := &cataloged{catalog: c.service, table: t, name: t.Name}
	return open(ctx, f, at, s.version, func() (*state, error) { return s, nil })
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
