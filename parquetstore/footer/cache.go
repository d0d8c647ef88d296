package footer

import (
	"context"
	"math"
	"strconv"
	"sync/atomic"
	"unique"

	"chevron/internal/cache"
	"chevron/internal/memory"
	"chevron/objectstore"
	"chevron/parquetstore/schema"
)

// Cache remembers footers, page indexes and Bloom filters.
type Cache struct {
	// SmallFiles, if set before any use, keeps all bytes of each remote file that the request for its footer has
	// covered, so that the file takes no other. It is apart from the footers, which it would crowd out.
	SmallFiles *cache.Cache[Identity, []byte]

	entries *cache.Cache[cacheKey, any]
	// freshFiles numbers the readings of fresh files, so that no two share an identity.
	freshFiles atomic.Int64
}

// cacheKey names a structure by its file and offset. The footer counts as being at offset zero.
type cacheKey struct {
	file   Identity
	offset int64
	kind   uint8
}

const (
	footerKind = iota
	pagesKind
	walkedKind
	zonesKind
	bloomKind
)

// NewCache returns a cache of at most limit bytes, which are charged to the account.
func NewCache(limit int64, account *memory.Account) *Cache {
	entries := cache.New[cacheKey, any](limit, account)
	entries.Reclaims = true
	return &Cache{entries: entries}
}

// Bytes returns the size of what the cache holds.
func (c *Cache) Bytes() int64 {
	if c.SmallFiles == nil {
		return c.entries.Bytes()
	}
	return c.entries.Bytes() + c.SmallFiles.Bytes()
}

// Clear gives the cache's memory back.
func (c *Cache) Clear() {
	c.entries.Shrink(math.MaxInt64)
	if c.SmallFiles != nil {
		c.SmallFiles.Shrink(math.MaxInt64)
	}
}

// smallFiles returns nil if the content of the file cannot be kept.
func (f *File) smallFiles() *cache.Cache[Identity, []byte] {
	if f.cache == nil || f.Fresh || !f.Remote() {
		return nil
	}
	return f.cache.SmallFiles
}

func remembered[T any](c *Cache, key cacheKey, compute func() (T, int64, error)) (T, error) {
	found, err := c.entries.Load(key, func() (any, int64, error) { return compute() })
	value, _ := found.(T)
	return value, err
}

// Open returns the footer of a version of a file. It is the gate to all of the file's content,
// so it waits until writers have finished that version. A file that one still has open counts as fresh.
func (c *Cache) Open(ctx context.Context, objects objectstore.Store, info objectstore.Info) (*File, error) {
	return c.open(ctx, objects, info, objects.AwaitWriters)
}

// Reopen is [Cache.Open] for a version that it has found to be complete and not fresh, which needs no second wait.
func (c *Cache) Reopen(ctx context.Context, objects objectstore.Store, info objectstore.Info) (*File, error) {
	noWriters := func(context.Context, objectstore.Info, func() error) (objectstore.Writers, error) {
		return objectstore.NoWriters, nil
	}
	return c.open(ctx, objects, info, noWriters)
}

func (c *Cache) open(
	ctx context.Context, objects objectstore.Store, info objectstore.Info,
	awaitWriters func(context.Context, objectstore.Info, func() error) (objectstore.Writers, error),
) (*File, error) {
	name := objects.URL(info.Path) + "\x00" + info.Version
	key := cacheKey{file: unique.Make(name), kind: footerKind}
	if !info.Fresh {
		if found, ok := c.entries.Get(key); ok {
			return found.(*File), nil
		}
	}
	read := func() (*File, error) {
		f := &File{Info: info, Identity: key.file, objects: objects, cache: c}
		if info.Fresh {
			f.Identity = unique.Make(name + "\x00" + strconv.FormatInt(c.freshFiles.Add(1), 10))
		}
		if err := f.readFooter(ctx); err != nil {
			return nil, f.Explain(err)
		}
		return f, nil
	}
	writers, err := awaitWriters(ctx, info, func() error {
		_, err := read()
		return err
	})
	if err != nil {
		return nil, err
	}
	info.Fresh = info.Fresh || writers == objectstore.SomeWriters
	f, err := read()
	if err == nil && !f.Fresh {
		c.entries.Put(key, f, f.Footprint())
	}
	return f, err
}

// Empty returns a footer with no columns and no rows, for a file that holds no data.
func (c *Cache) Empty(objects objectstore.Store, info objectstore.Info) *File {
	return &File{Info: info, Identity: unique.Make(""), Schema: new(schema.Schema), objects: objects, cache: c}
}
