// Package parquetstore serves folders of Parquet files as tables.
//
// This package takes snapshots of tables, whose files package fileset finds. A [Snapshot] is a list of parts, one for
// each file. Partition values or a table format's statistics rule parts out before their footers are looked at
// (prune.go), and a part holds no footer: those are in bounded caches, and are read again when they are needed
// (open.go). The snapshot of a plain table is made from an index of its files, which the next one updates (index.go).
// Under it, from the bottom up:
//
//	schema  SQL types for a file's columns, and their values from stored ones
//	footer  row groups, statistics, page indexes and Bloom filters
//	page    codecs and encodings
//	column  the narrow form in which columns are filtered and cached
//	scan    pruning, filtering and gathering over a list of files; its comment follows a scan from start to end
//
// CSV and JSON files enter the same scan and cache: package textfile finds their row groups and parses them (text.go).
//
// Every query looks at its folders afresh. All that is remembered of a file is keyed by
// its version, so nothing is ever invalidated: what is stale is no longer asked for.
package parquetstore

import (
	"math"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"chevron/fileset"
	"chevron/internal/cache"
	"chevron/internal/memory"
	"chevron/internal/spill"
	"chevron/objectstore"
	"chevron/objectstore/local"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/parquetstore/textfile"
)

// Options configures a [Store].
type Options struct {
	// Budget is what the caches are charged to. It must be set.
	Budget *memory.Budget
	// CacheSize is the most bytes of decoded columns to keep. Zero turns the cache off.
	CacheSize int64
	// Spill takes the text of large compressed CSV and JSON files, of which up to CopyBytes stays between queries.
	Spill     *spill.Space
	CopyBytes int64
}

// CacheStats counts the work of the column cache.
type CacheStats = cache.Stats

// Each kind of metadata is kept up to one part in so many of the memory limit.
const (
	footerShare    = 16
	openFileShare  = 8
	hadRowsShare   = 32
	smallFileShare = 64
	// A snapshot that is not kept has to be built by each query, so it may take most of the limit.
	snapshotShare = 2
	// heldShare is for the footers that one scan may hold from its start to its end.
	heldShare = 16
	// sparedShare is what the indexes, and the open files, keep when a query wants all memory. That helps it little,
	// and every other query would have to read its tables' footers again.
	sparedShare = 128
)

// textTaskShare is the memory limit for each task on text files, which takes about a quarter of that at most.
const textTaskShare = 48 << 20

// textBytes is ample for the version hints of thousands of tables.
const textBytes = 1 << 20

// Store holds what a server remembers of Parquet files: their lists, footers and decoded columns.
type Store struct {
	budget  *memory.Budget
	footers *footer.Cache
	// openFiles has the parts that were opened lately.
	openFiles *cache.Cache[openFileKey, *scan.File]
	// snapshots has the last snapshot of each table, by where it is and how it is read.
	snapshots *cache.Cache[string, *Snapshot]
	// building has a channel for each key of snapshots whose value is being built, which is closed at the end.
	building sync.Map
	texts    *cache.Cache[string, string]
	// lister is for Parquet. textLister lists the files of a text table, and textTables finds those that are tables.
	lister, textLister, textTables *fileset.Lister
	// hadRows has the URLs of the local data files that were seen with rows.
	hadRows *cache.Cache[string, struct{}]
	// derived has what table formats work out from their records.
	derived *cache.Cache[any, any]
	scanner scan.Scanner
	copies  *textfile.Copies
	// textSlots bounds the tasks that sample and index text files.
	textSlots *semaphore.Weighted
}

// New returns an empty store.
func New(options Options) *Store {
	budget, limit := options.Budget, options.Budget.Limit()
	s := &Store{budget: budget, texts: cache.New[string, string](textBytes, nil)}
	// When memory is short, the caches yield in the order in which they are made.
	var smallFiles *cache.Cache[footer.Identity, []byte]
	if options.CacheSize > 0 {
		smallFiles = cache.New[footer.Identity, []byte](limit/smallFileShare, budget.Open("small remote files"))
		s.scanner.Cache = scan.NewCache(options.CacheSize, budget.Open("the column cache"))
	}
	s.footers = footer.NewCache(limit/footerShare, budget.Open("the footers of files"))
	s.footers.SmallFiles = smallFiles
	s.derived = cache.New[any, any](limit/derivedShare, budget.Open("the records of table formats"))
	s.openFiles = cache.New[openFileKey, *scan.File](limit/openFileShare, budget.Open("the open files of tables"))
	s.openFiles.Reclaims = true
	s.hadRows = cache.New[string, struct{}](limit/hadRowsShare, budget.Open("the names of files with rows"))
	s.snapshots = cache.New[string, *Snapshot](limit/snapshotShare, budget.Open("the indexes of tables"))
	s.snapshots.Reclaims = true
	s.snapshots.Spared = limit / sparedShare
	s.openFiles.Spared = limit / sparedShare
	// A listing shares its memory with the snapshot that is made of it, which is charged for both.
	s.lister = fileset.NewLister(FileFormat, limit/derivedShare, s.derived)
	s.textLister = fileset.NewLister(textfile.Files, limit/derivedShare, s.derived)
	s.textTables = fileset.NewLister(textfile.TableFiles, limit/derivedShare, s.derived)
	s.copies = textfile.NewCopies(options.Spill, options.CopyBytes)
	// Twice the cores keeps them busy while some tasks wait for a read.
	s.textSlots = semaphore.NewWeighted(max(1, min(2*int64(runtime.GOMAXPROCS(0)), limit/textTaskShare)))
	return s
}

// Account returns an account for the work of a table format. It must be closed.
func (s *Store) Account(name string) *memory.Account { return s.budget.Open(name) }

// CacheStats reports on the column cache.
func (s *Store) CacheStats() CacheStats {
	if s.scanner.Cache == nil {
		return CacheStats{}
	}
	return s.scanner.Cache.Stats()
}

// MetadataBytes returns what is charged for the indexes of tables, the footers of files and the like.
func (s *Store) MetadataBytes() int64 {
	return s.footers.Bytes() + s.derived.Bytes() + s.openFiles.Bytes() + s.hadRows.Bytes() + s.snapshots.Bytes()
}

// Close gives the store's memory back to the budget.
func (s *Store) Close() {
	s.footers.Clear()
	s.copies.Close()
	s.openFiles.Shrink(math.MaxInt64)
	s.hadRows.Shrink(math.MaxInt64)
	s.snapshots.Shrink(math.MaxInt64)
	s.derived.Shrink(math.MaxInt64)
	if s.scanner.Cache != nil {
		s.scanner.Cache.Shrink(math.MaxInt64)
	}
}

// Folder returns the catalog of a local folder, which must exist.
func (s *Store) Folder(path string) (*Catalog, error) {
	objects, err := local.Open(path)
	if err != nil {
		return nil, err
	}
	return s.Catalog(objects), nil
}

// Catalog returns the catalog of the root of an object store.
func (s *Store) Catalog(objects objectstore.Store) *Catalog { return &Catalog{s, objects} }
