// Package parquetstore serves folders of Parquet files as tables.
package parquetstore

import (
	"context"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/memory"
)

// Options configures a [Store].
type Options struct {
	// Budget is what the column cache is charged to. It must be set.
	Budget *memory.Budget
	// CacheSize is the most bytes of decoded columns to keep. Zero turns the cache off.
	CacheSize int64
}

// CacheStats counts the work of the column cache.
type CacheStats struct{ Bytes, Hits, Misses, Evictions int64 }

// Store holds what a server remembers of Parquet files: footers and decoded columns.
type Store struct{}

// New returns an empty store.
func New(Options) *Store { return &Store{} }

// CacheStats reports on the column cache.
func (s *Store) CacheStats() CacheStats { return CacheStats{} }

// Close gives the store's memory back to the budget.
func (s *Store) Close() {}

// Catalog is the tables of a folder. It implements [catalog.Catalog].
type Catalog struct{}

// Folder returns the catalog of a local folder, which must exist.
func (s *Store) Folder(string) (*Catalog, error) { return &Catalog{}, nil }

// Tables implements [catalog.Catalog].
func (c *Catalog) Tables(context.Context) ([]catalog.Name, error) { return nil, nil }

// Open implements [catalog.Catalog].
func (c *Catalog) Open(_ context.Context, name catalog.Name) (catalog.Table, error) {
	return nil, fault.New(fault.NotFound, "table %q does not exist", name)
}
