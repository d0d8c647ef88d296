// Package diskcache keeps what was read from remote stores in a local folder, across restarts.
//
// It lies between a store and its readers (store.go). An object is cut into blocks, and a file of the folder, an entry,
// has those blocks of one stretch of one version that were fetched, each with a checksum (entry.go). Nothing is ever
// invalidated: a version that is gone is no longer asked for, and its entries are evicted in time (space.go).
//
// Readers take no lock and never wait for a write. One goroutine writes what they have fetched (writer.go), under a
// lock that other processes with the same folder take too. Nothing is synced, and whatever is missing, cut short or
// damaged is fetched again. So a crash, a full disk or a deleted folder costs only time.
package diskcache

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"chevron/fault"
	"chevron/internal/cache"
	"chevron/internal/memory"
)

// MinSize is the least size of a cache. It holds a few whole entries.
const MinSize = 32 << 20

// Options configures a [Cache]. All fields must be set.
type Options struct {
	// Dir is made if need be. The cache keeps its files in a sub-folder, and touches nothing else.
	Dir string
	// Size is the most bytes that those files take.
	Size int64
	// Budget is charged for what is on its way to the disk.
	Budget *memory.Budget
	Logger *slog.Logger
}

// Stats is what a cache holds, as of its last write, and how many reads it has and has not served whole.
type Stats struct{ Bytes, Hits, Misses int64 }

// Cache is a folder of cached bytes. It is safe for concurrent use.
type Cache struct {
	folder  *folder
	account *memory.Account
	writer  *writer
	// granted has the time at which a store last let an object be read.
	granted      *cache.Cache[grant, time.Time]
	hits, misses atomic.Int64
	closing      sync.Once
}

// Open returns the cache in a folder, which other processes of the same user may be using. It must be closed.
func Open(options Options) (*Cache, error) {
	if options.Size < MinSize {
		return nil, fault.New(fault.Invalid, "the disk cache has a size of %d bytes, but needs at least %d MiB",
			options.Size, MinSize>>20)
	}
	f := &folder{dir: options.Dir}
	if err := f.open(); err != nil {
		return nil, fault.New(fault.Invalid, "the disk cache cannot be in %q: %w", options.Dir, err)
	}
	const grantShare = 256 // of the memory limit: under 4 GB, some 50,000 objects
	c := &Cache{
		folder: f, account: options.Budget.Open("the disk cache"),
		granted: cache.New[grant, time.Time](options.Budget.Limit()/grantShare, options.Budget.Open("the disk cache")),
	}
	c.writer = startWriter(f, c.account, options)
	return c, nil
}

// Path returns the sub-folder that has the cache's files.
func (c *Cache) Path() string { return c.folder.path() }

// Stats returns the counts so far, which are zero for a nil cache.
func (c *Cache) Stats() Stats {
	if c == nil {
		return Stats{}
	}
	return Stats{Bytes: c.writer.space.used.Load(), Hits: c.hits.Load(), Misses: c.misses.Load()}
}

// Close writes what has been fetched, and gives the cache's memory back. No read may be running.
// It does nothing to a nil cache.
func (c *Cache) Close() {
	if c == nil {
		return
	}
	c.closing.Do(func() {
		c.writer.close()
		c.folder.close()
		c.granted.Shrink(c.granted.Limit())
		c.account.Close()
	})
}
