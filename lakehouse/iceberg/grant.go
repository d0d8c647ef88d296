package iceberg

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/semaphore"

	"chevron/fault"
	"chevron/objectstore"
)

// propertyHolder carries what a catalog says about a table's storage. iceberg-go shows that
// only to the maker of a file system, so this poses as one. No file is read through it.
type propertyHolder struct {
	iceio.IO
	properties objectstore.Properties
}

// registering guards iceberg-go's list of file systems, which is global and takes each scheme only once.
var registering sync.Mutex

// registerPropertyHolders makes iceberg-go hand over the properties of tables whose schemes can use credentials.
func registerPropertyHolders(registry *objectstore.Registry) {
	registering.Lock()
	defer registering.Unlock()
	hold := func(_ context.Context, _ *url.URL, properties map[string]string) (iceio.IO, error) {
		return propertyHolder{properties: properties}, nil
	}
	for _, scheme := range registry.Schemes() {
		for _, name := range append([]string{scheme.Name}, scheme.Aliases...) {
			if scheme.Vending != nil && !slices.Contains(iceio.GetRegisteredSchemes(), name) {
				iceio.Register(name, hold)
			}
		}
	}
}

// lease is the credentials that came with one loading of a table.
type lease struct {
	table            table.Identifier
	scheme           *objectstore.Scheme
	properties       objectstore.Properties
	expires, renewAt time.Time
}

// usualLeaseLife is assumed of credentials whose expiry the catalog does not state.
const usualLeaseLife = time.Hour

// leaseOf returns the credentials that came with a table, or nil if none did.
func (c *restCatalog) leaseOf(ctx context.Context, loaded *table.Table) (*lease, error) {
	scheme := c.registry.SchemeOf(loaded.MetadataLocation())
	if scheme == nil || scheme.Vending == nil {
		return nil, nil
	}
	files, err := loaded.FS(ctx)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	holder, _ := files.(propertyHolder)
	if !scheme.Vending.HasCredentials(holder.properties) {
		return nil, nil
	}
	expires := scheme.Vending.Expiry(holder.properties)
	if expires.IsZero() {
		expires = time.Now().Add(usualLeaseLife)
	}
	given := lease{table: loaded.Identifier(), scheme: scheme, properties: holder.properties, expires: expires}
	return given.untilHalfway(), nil
}

// untilHalfway returns the lease, due for renewal when half of the time that it has left is over.
func (l lease) untilHalfway() *lease {
	l.renewAt = time.Now().Add(time.Until(l.expires) / 2)
	return &l
}

// grant is the credentials that the catalog last gave for a table. A snapshot that is remembered reads with the newest.
// They are renewed by loading the table again, since iceberg-go's own way needs an endpoint that a catalog may lack.
type grant struct {
	catalog  *restCatalog
	latest   atomic.Pointer[lease]
	renewing *semaphore.Weighted
	locate   objectstore.Locator
}

// credentials returns those for a request, after renewing them if that is due.
func (g *grant) credentials(ctx context.Context) (objectstore.Properties, error) {
	held := g.latest.Load()
	if time.Now().Before(held.renewAt) {
		return held.properties, nil
	}
	if err := g.renewing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer g.renewing.Release(1)
	if newer := g.latest.Load(); newer != held {
		return newer.properties, nil
	}
	renewed, err := g.renew(ctx, held)
	if err != nil {
		if time.Now().After(held.expires) {
			return nil, err
		}
		renewed = held.untilHalfway()
	}
	g.latest.CompareAndSwap(held, renewed)
	return renewed.properties, nil
}

func (g *grant) renew(ctx context.Context, held *lease) (*lease, error) {
	loaded, err := g.catalog.client.LoadTable(ctx, held.table)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	renewed, err := g.catalog.leaseOf(ctx, loaded)
	if renewed == nil {
		refusal := fault.New(fault.Denied, "the Iceberg catalog no longer gives credentials for the table")
		return nil, cmp.Or(err, refusal)
	}
	return renewed, nil
}

// locatorFor returns the way to a table's files with the credentials that came with it, or nil if none did.
func (c *restCatalog) locatorFor(ctx context.Context, loaded *table.Table) (objectstore.Locator, error) {
	given, err := c.leaseOf(ctx, loaded)
	if given == nil {
		return nil, err
	}
	fresh := &grant{catalog: c, renewing: semaphore.NewWeighted(1)}
	open := given.scheme.Vending.Opener(given.properties, fresh.credentials)
	fresh.locate = c.registry.LocatorWith(given.scheme, open)
	known, _ := c.grants.LoadOrStore(loaded.Location(), fresh)
	g := known.(*grant)
	g.latest.Store(given)
	return g.locate, nil
}
