package fileset

import (
	"context"
	"slices"
	"strings"
	"unsafe"

	"chevron/internal/cache"
	"chevron/internal/slice"
	"chevron/objectstore"
)

// Lister lists the data files of tables in one file format. It is safe for concurrent use.
type Lister struct {
	format *FileFormat
	// listings has the last listing of each folder, by its URL.
	listings *cache.Cache[string, *listing]
	// rareNames has the results of [Lister.rarelyNamedTables].
	rareNames *cache.Cache[rootVersion, map[string]string]
	// records has the parsed files of sinks' logs, among whatever else its owner keeps there.
	records *cache.Cache[any, any]
}

// listing is a walk of a folder, and those of its files that are committed.
type listing struct {
	walked, committed      []objectstore.Info
	hasSinks, hasFreshFile bool
}

// NewLister returns a lister that remembers up to listingBytes of listings, and keeps parsed logs in records.
func NewLister(format *FileFormat, listingBytes int64, records *cache.Cache[any, any]) *Lister {
	return &Lister{
		format:    format,
		listings:  cache.New[string, *listing](listingBytes, nil),
		rareNames: cache.New[rootVersion, map[string]string](listingBytes, nil),
		records:   records,
	}
}

// DataFiles returns the files of a plain table that is a file or a folder, in order. The caller must not change them.
// The signs of table formats are among them, so that [FileFormat.KeepFiles] refuses.
func (l *Lister) DataFiles(
	ctx context.Context, objects objectstore.Store, root objectstore.Info,
) ([]objectstore.Info, error) {
	if !root.Folder {
		return []objectstore.Info{root}, nil
	}
	sink, inSink, err := sinkAbove(ctx, objects, root.Path)
	if err != nil {
		return nil, err
	}
	if !inSink {
		return l.committedFiles(ctx, objects, root.Path)
	}
	files, err := l.committedFiles(ctx, objects, sink)
	isOutside := func(file objectstore.Info) bool { return !strings.HasPrefix(file.Path, root.Path+"/") }
	return slices.DeleteFunc(slices.Clone(files), isOutside), err
}

// committedFiles walks a folder. Where that is a sink or holds some, it keeps only what their logs list.
func (l *Lister) committedFiles(
	ctx context.Context, objects objectstore.Store, folder string,
) ([]objectstore.Info, error) {
	walked, err := objects.Walk(ctx, folder, l.format)
	if err != nil {
		return nil, err
	}
	url := objects.URL(folder)
	last, isKnown := l.listings.Get(url)
	if isKnown && objectstore.SameFiles(last.walked, walked) && !last.hasFreshFile {
		return last.committed, nil
	}
	unseen := walked
	if isKnown && !last.hasSinks {
		from, to := slice.Changed(last.walked, walked)
		unseen = walked[from:to]
	}
	sinks, err := l.readSinks(ctx, objects, folder, unseen)
	if err != nil {
		return nil, err
	}
	committed := keepCommitted(walked, sinks)
	if slices.ContainsFunc(committed, func(file objectstore.Info) bool { return file.Lost }) {
		// A batch may have been committed between the listing of its files' folder and that of the log.
		again, err := objects.Walk(ctx, folder, l.format)
		if err != nil {
			return nil, err
		}
		committed = keepCommitted(again, sinks)
	}
	hasFreshFile := slices.ContainsFunc(walked, func(file objectstore.Info) bool { return file.Fresh })
	const fileBytes = 2*int64(unsafe.Sizeof(objectstore.Info{})) + 128 // in both lists, with its path and version
	l.listings.Replace(url, &listing{walked, committed, len(sinks) > 0, hasFreshFile}, int64(len(walked))*fileBytes)
	return committed, nil
}

// Selects implements [objectstore.Selector]. It picks what can be data, or can say which files are.
func (f *FileFormat) Selects(name string, isFolder bool) bool {
	if isFolder {
		return MayHoldData(name) || name == sinkLog || markedFormat(name) != Plain
	}
	return f.IsData(name) || markedFormat(name) != Plain || isLogEntry(name)
}
