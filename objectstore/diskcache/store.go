package diskcache

import (
	"context"
	"slices"
	"time"

	"chevron/internal/memory"
	"chevron/objectstore"
)

// Endpointer is a remote store that says which service it talks to, since two services may have the same URLs and
// versions. Only such a store is cached.
type Endpointer interface {
	// Endpoint is the same after a restart, and holds no secret.
	Endpoint() string
}

// Around returns some schemes as ones whose stores read through the cache, or as they are if that is nil.
func (c *Cache) Around(schemes []objectstore.Scheme) []objectstore.Scheme {
	if c == nil {
		return schemes
	}
	schemes = slices.Clone(schemes)
	for i, scheme := range schemes {
		schemes[i].Open = c.opener(scheme.Open)
		if scheme.Vending != nil {
			schemes[i].Vending = vending{scheme.Vending, c}
		}
	}
	return schemes
}

type vending struct {
	objectstore.Vending
	cache *Cache
}

func (v vending) Opener(
	first objectstore.Properties, current func(context.Context) (objectstore.Properties, error),
) objectstore.Opener {
	return v.cache.opener(v.Vending.Opener(first, current))
}

func (c *Cache) opener(open objectstore.Opener) objectstore.Opener {
	return func(bucket, folder string) (objectstore.Store, error) {
		objects, err := open(bucket, folder)
		service, isKnown := objects.(Endpointer)
		if err != nil || !isKnown || !objects.Remote() {
			return objects, err
		}
		cached := &store{objects, c, service.Endpoint()}
		if writable, isWritable := objects.(objectstore.Writable); isWritable {
			return &writableStore{writable, cached}, nil
		}
		return cached, nil
	}
}

// store is a remote store, with one set of credentials, whose reads go through a cache.
type store struct {
	objectstore.Store
	cache    *Cache
	endpoint string
}

type writableStore struct {
	objectstore.Writable
	cached *store
}

func (s *writableStore) Read(ctx context.Context, info objectstore.Info, offset int64, buffer []byte) error {
	return s.cached.Read(ctx, info, offset, buffer)
}

// Read implements [objectstore.Store]. What the cache lacks takes one read of the remote store.
func (s *store) Read(ctx context.Context, info objectstore.Info, offset int64, buffer []byte) error {
	into := window{offset, buffer}
	if len(buffer) == 0 || info.Fresh || info.Version == "" || offset < 0 || into.span().to > info.Size {
		return s.Store.Read(ctx, info, offset, buffer)
	}
	o := object{s.endpoint, s.URL(info.Path), info.Version, info.Size}
	missing, err := s.cache.fill(ctx, o, into)
	if err != nil {
		return err
	}
	if missing.size() == 0 {
		s.cache.hits.Add(1)
		return s.requireGrant(ctx, info)
	}
	s.cache.misses.Add(1)
	return s.fetch(ctx, info, o, into.part(missing))
}

// fill reads what the entries have of a window, and returns a span outside which it has done so.
func (c *Cache) fill(ctx context.Context, o object, into window) (missing span, _ error) {
	spare := c.buffer(blockSize)
	if spare == nil {
		return into.span(), nil
	}
	defer memory.Free(c.account, spare)
	for part := range into.span().cutAt(entrySpan) {
		if err := ctx.Err(); err != nil {
			return span{}, err
		}
		if absent := readEntry(c.folder.root.Load(), o, into.part(part), spare); absent.size() > 0 {
			missing = missing.including(absent)
		}
	}
	return missing, nil
}

// buffer returns nil if no memory is to be had but at the expense of a query.
func (c *Cache) buffer(size int64) []byte {
	if !c.account.ReserveFromCaches(size) {
		return nil
	}
	c.account.Release(size)
	buffer, _ := memory.Alloc[byte](c.account, int(size)) // nil if a query has come in between
	return buffer
}

// fetch reads a window from the remote store, as whole blocks that the writer then gets.
func (s *store) fetch(ctx context.Context, info objectstore.Info, o object, into window) error {
	whole := o.blocksOf(into.span())
	blocks := window{from: whole.from}
	if whole.size() <= s.cache.writer.backlogLimit {
		blocks.bytes = s.cache.buffer(whole.size())
	}
	if blocks.bytes == nil {
		return s.readRemote(ctx, info, into)
	}
	if err := s.readRemote(ctx, info, blocks); err != nil {
		memory.Free(s.cache.account, blocks.bytes)
		return err
	}
	into.copyFrom(blocks)
	s.cache.writer.offer(fetched{o, blocks})
	return nil
}

// An entry may have been fetched with other credentials, or under a right that has since been taken away, and whoever
// may list an object need not be allowed to read it. So a store gets cached bytes only of an object that it has itself
// been granted a read of, within grantLife.
const grantLife = time.Minute

type grant struct {
	store         *store
	path, version string
}

func (s *store) readRemote(ctx context.Context, info objectstore.Info, into window) error {
	asked := time.Now()
	if err := s.Store.Read(ctx, info, into.from, into.bytes); err != nil {
		return err
	}
	const grantBytes = 192
	size := grantBytes + int64(len(info.Path)+len(info.Version))
	s.cache.granted.Replace(grant{s, info.Path, info.Version}, asked, size)
	return nil
}

// requireGrant fails as a read of the remote store would. To find out, it reads one byte.
func (s *store) requireGrant(ctx context.Context, info objectstore.Info) error {
	if at, ok := s.cache.granted.Get(grant{s, info.Path, info.Version}); ok && time.Since(at) < grantLife {
		return nil
	}
	return s.readRemote(ctx, info, window{bytes: make([]byte, 1)})
}
