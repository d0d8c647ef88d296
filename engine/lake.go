package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"chevron/catalog"
	"chevron/engine/viewstore"
	"chevron/fault"
	"chevron/lakehouse"
	"chevron/objectstore/diskcache"
	"chevron/parquetstore"
)

// Open returns an engine whose tables are the Parquet files and the sub-folders of dir, which may be in a bucket,
// and those of any other sources, as for [OpenLake].
func Open(dir string, options Options, others ...catalog.Source) (*Engine, error) {
	config := lakehouse.Config{Roots: []lakehouse.Root{{Location: dir}}}
	return OpenLake(context.Background(), config, options, others...)
}

// OpenLake returns an engine over several folders, single tables and an Iceberg catalog.
// Other sources are served beside the lake, and their tables hide those of the lake that have the same names.
// The engine closes the sources, also if it fails to open.
func OpenLake(
	ctx context.Context, config lakehouse.Config, options Options, others ...catalog.Source,
) (*Engine, error) {
	e := newEngine(options)
	store := parquetstore.New(parquetstore.Options{
		// Three quarters of the disk stay free for queries to spill.
		Budget: e.budget, CacheSize: options.CacheSize, Spill: e.spill, CopyBytes: e.options.SpillLimit / 4,
	})
	config.RunningQueries = e.runningQueries
	lake, err := e.openLake(ctx, store, config)
	if err != nil {
		e.source = catalog.Combine(others...)
		store.Close()
		e.Close()
		return nil, err
	}
	e.hasRemoteLake = lake.Remote()
	if objects := lake.DefaultObjects(); objects != nil {
		e.materialized = newMaterializedViews(viewstore.New(objects, store), e.budget)
	}
	source := lake.Source()
	source.Close = sync.OnceFunc(func() {
		lake.Close()
		store.Close()
	})
	return e.serve(append(slices.Clone(others), source))
}

func (e *Engine) openLake(
	ctx context.Context, store *parquetstore.Store, config lakehouse.Config,
) (_ *lakehouse.Lake, err error) {
	var schemas []string
	for _, root := range config.Roots {
		schemas = append(schemas, root.Schema)
	}
	for _, table := range config.Tables {
		schemas = append(schemas, table.Name.Schema)
	}
	if i := slices.IndexFunc(schemas, isReservedSchema); i >= 0 {
		return nil, fault.New(fault.Invalid, "the schema name %q is reserved; give another, as NAME=PATH", schemas[i])
	}
	if dir := e.options.DiskCacheDir; dir != "" {
		size := cmp.Or(e.options.DiskCacheSize, DefaultDiskCacheSize)
		e.diskCache, err = diskcache.Open(diskcache.Options{
			Dir: dir, Size: size, Budget: e.budget, Logger: e.options.Logger,
		})
		if err != nil {
			return nil, err
		}
		config.DiskCache = e.diskCache
	}
	return lakehouse.Open(ctx, store, config)
}
