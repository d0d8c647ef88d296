package lakehouse

import (
	"context"
	"slices"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/objectstore"
	"chevron/types"
)

// Source returns the lake as an engine takes it. Closing the source closes the lake.
func (l *Lake) Source() catalog.Source {
	var begin func() catalog.Transaction
	var openDestination catalog.DestinationOpener
	if l.writable {
		openDestination = l.openDestination
		begin = l.begin
	}
	return catalog.Source{
		OpenDestination: openDestination,
		Begin:           begin,
		View:            func(mayRead func(catalog.Name) bool) catalog.View { return l.View(mayRead) },
		DefaultSchema:   l.DefaultSchema(),
		Preloadable:     l.preloadable,
		CacheUsage:      l.cacheUsage,
		Close:           l.Close,
	}
}

// preloadable lists no table of a remote lake, where requests cost money and time, unless a disk cache has most of
// what they would fetch. The tables of a catalog take requests even so.
func (l *Lake) preloadable(ctx context.Context) ([]catalog.Name, error) {
	if l.external != nil || l.Remote() && !l.hasDiskCache {
		return nil, nil
	}
	v := l.View(func(catalog.Name) bool { return true })
	v.SetMoment(objectstore.RecentMoment()) // opening the lake has just listed it
	return v.Tables(ctx)
}

func (l *Lake) cacheUsage() catalog.CacheUsage {
	stats := l.store.CacheStats()
	return catalog.CacheUsage{Bytes: stats.Bytes + l.store.MetadataBytes(), Hits: stats.Hits, Misses: stats.Misses}
}

// Functions implements [catalog.View]. The options of each function are in [functions].
func (v *View) Functions() catalog.TableFunctions {
	registry := catalog.TableFunctions{
		{
			Name: "read_parquet", Aliases: []string{"parquet_scan"}, Usage: "read_parquet(paths, option := value, ...)",
			Summary: "The rows of the served Parquet files that a path, a pattern or a list of those names.",
		},
		{
			Name: "read_csv", Aliases: []string{"read_csv_auto"}, Usage: "read_csv(paths, option := value, ...)",
			Summary: "The rows of served CSV or TSV files, whose dialect and types are detected.",
		},
		{
			Name: "read_json", Aliases: []string{"read_json_auto", "read_ndjson", "read_ndjson_auto"},
			Usage:   "read_json(paths, option := value, ...)",
			Summary: "The rows of served JSON files, which have a record on each line or one array of records.",
		},
		{
			Name: "read_any", Usage: "read_any(path)",
			Summary: "The rows of what a path or a pattern names, in whichever format. FROM 'path' is short for it.",
		},
		{
			Name: "iceberg_scan", Usage: "iceberg_scan(path, option := value, ...)",
			Summary: "The rows of a served Iceberg table, now or at a past snapshot.",
		},
		{
			Name: "delta_scan", Usage: "delta_scan(path, option := value, ...)",
			Summary: "The rows of a served Delta Lake table, now or at a past version.",
		},
	}
	for i, function := range registry {
		registry[i].Bind = func(ctx context.Context, args catalog.Arguments) (catalog.Table, error) {
			paths := pathsOf(args)
			if paths == nil {
				return nil, fault.New(fault.Invalid,
					"%s takes a path or a list of paths, written out, and then named options", function.Name)
			}
			return v.OpenFiles(ctx, function.Name, paths, args.Named)
		}
	}
	return append(registry, v.inspectingFunctions()...)
}

// pathsOf returns nil unless a call has one positional argument, which is a path or a list of one or more.
func pathsOf(args catalog.Arguments) []string {
	if len(args.Positional) != 1 {
		return nil
	}
	return textsOf(args.Positional[0])
}

// textsOf returns nil unless a value is a string, or a list of one or more.
func textsOf(value types.Value) []string {
	switch {
	case value.IsNull():
	case value.Type == types.Varchar:
		return []string{value.String()}
	case value.Type == types.List(types.Varchar) && len(value.Members()) > 0 &&
		!slices.ContainsFunc(value.Members(), types.Value.IsNull):
		return slice.Map(value.Members(), types.Value.String)
	}
	return nil
}
