// Package lakehouse joins folders, buckets, single tables and an Iceberg catalog into the
// one catalog that a server has.
//
// It tells plain datasets from tables in the Delta Lake and Iceberg formats, which its sub-packages turn into
// snapshots for parquetstore to scan, and it keeps the paths that queries name within what is served.
package lakehouse

import (
	"cmp"
	"context"
	"iter"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/lakehouse/iceberg"
	"chevron/objectstore"
	"chevron/objectstore/azure"
	"chevron/objectstore/diskcache"
	"chevron/objectstore/gcs"
	"chevron/objectstore/local"
	"chevron/objectstore/s3"
	"chevron/parquetstore"
	"chevron/parquetstore/textfile"
)

// Config says what a lake is made of. A location is a local path or SCHEME://BUCKET/PREFIX.
type Config struct {
	// Roots has folders of tables, each a schema. A name without a schema is
	// looked for in the default one, and in the first root if none is called that.
	Roots []Root
	// Tables has single tables, which hide others of the same name.
	Tables []Table
	// IcebergCatalog is the URL of a REST catalog or of a SQL database, or "glue".
	// Its namespaces are the schemas that no root is.
	IcebergCatalog    string
	IcebergProperties map[string]string
	// FirstSchema takes the columns of a plain dataset from its first file, rather than from all.
	FirstSchema bool
	// Writable lets statements create and change tables, views and files in the roots and the catalog.
	Writable bool
	// Private has the paths of local files that are never read as data, such as the server's keys and users.
	Private []string
	// RunningQueries, if set, keeps the files of dropped tables and expired snapshots until no query needs them.
	RunningQueries iceberg.RunningQueries
	S3             s3.Options
	GCS            gcs.Options
	Azure          azure.Options
	// DiskCache, if set, keeps what is read from remote stores. It must not be in a folder that is served.
	DiskCache *diskcache.Cache
	// Schemes has further kinds of storage. One that has the name of a built-in scheme replaces that.
	Schemes []objectstore.Scheme
}

// schemes is the one list of the kinds of storage that a lake can be in.
func (c *Config) schemes() []objectstore.Scheme {
	return append(slices.Clone(c.Schemes), local.Scheme(), s3.Scheme(c.S3), gcs.Scheme(c.GCS), azure.Scheme(c.Azure))
}

// Root is a folder in which each NAME.parquet, NAME.csv, NAME.jsonl and sub-folder is a table.
// One that is itself a table, or is a file, is served as that.
type Root struct{ Schema, Location string }

// Table is a Parquet file, a folder in any format, or an Iceberg metadata file.
type Table struct {
	Name     catalog.Name
	Location string
}

// Lake is what a server serves. It is safe for concurrent use.
type Lake struct {
	store    *parquetstore.Store
	registry *objectstore.Registry
	// places has the single tables, and then the roots.
	places []*place
	// external is nil unless the lake has an Iceberg catalog.
	external     *iceberg.Catalog
	firstSchema  bool
	writable     bool
	hasDiskCache bool
	cleaner      *iceberg.Cleaner
	texts        definitionTexts
	private      []string
	commits      *jointCommits
	// naming has the locks of [Lake.lockNames].
	naming [nameLocks]chan struct{}
}

// place is a location that is served: a root, or a single table.
type place struct {
	// name has no Table for a root.
	name    catalog.Name
	objects objectstore.Store
	// file is the one file that is served, or "" for all.
	file string
	// urls has where objects is: as it was given and, if that differs, with symbolic links followed.
	urls []string
}

func (p *place) isRoot() bool { return p.name.Table == "" }

// Open returns a lake, once it has seen that its parts can be reached. It must be closed.
func Open(ctx context.Context, store *parquetstore.Store, config Config) (l *Lake, err error) {
	l = &Lake{store: store, firstSchema: config.FirstSchema, hasDiskCache: config.DiskCache != nil}
	l.registry = objectstore.NewRegistry(config.DiskCache.Around(config.schemes())...)
	l.writable, l.cleaner = config.Writable, iceberg.NewCleaner(config.RunningQueries)
	l.texts = newDefinitionTexts()
	l.private = config.Private
	l.commits = newJointCommits()
	for i := range l.naming {
		l.naming[i] = make(chan struct{}, 1)
	}
	for _, table := range config.Tables {
		if table.Name.Table == "" {
			return nil, fault.New(fault.Invalid, "the table at %q has no name", table.Location)
		}
		if err := l.add(ctx, table.Name, table.Location); err != nil {
			return nil, err
		}
	}
	for _, root := range config.Roots {
		name, err := l.nameOf(ctx, root)
		if err == nil {
			err = l.add(ctx, name, root.Location)
		}
		if err != nil {
			return nil, err
		}
	}
	if l.hasDiskCache {
		if err := l.requireUnserved(config.DiskCache.Path()); err != nil {
			return nil, err
		}
	}
	if config.IcebergCatalog != "" {
		l.external, err = iceberg.Connect(ctx, config.IcebergCatalog, config.IcebergProperties, l.registry)
		if err != nil {
			return nil, err
		}
	}
	if l.writable {
		l.recoverCommits(ctx, true)
	}
	return l, nil
}

// requireUnserved refuses a disk cache that statements could read or write by its path, whatever their rights.
func (l *Lake) requireUnserved(cacheFolder string) error {
	absolute, err := filepath.Abs(cacheFolder)
	if err != nil {
		return err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return err
	}
	for p := range l.served(l.registry.Clean(resolved)) {
		return fault.New(fault.Invalid, "the disk cache is in %q, which is served; put it elsewhere", p.urls[0])
	}
	return nil
}

// Close deletes the obsolete files that are left, and stops watching folders.
func (l *Lake) Close() {
	l.cleaner.Close()
	if l.external != nil {
		l.external.Close()
	}
	l.registry.Close()
}

func sameName(a, b catalog.Name) bool {
	return strings.EqualFold(a.Schema, b.Schema) && strings.EqualFold(a.Table, b.Table)
}

func (l *Lake) add(ctx context.Context, name catalog.Name, location string) error {
	name.Schema = cmp.Or(name.Schema, catalog.DefaultSchema)
	if slices.ContainsFunc(l.places, func(p *place) bool { return sameName(p.name, name) }) {
		return fault.New(fault.Invalid, "two locations are called %q; give %q another name, as NAME=PATH",
			cmp.Or(name.Table, name.Schema), location)
	}
	url, err := l.registry.Absolute(location)
	if err != nil {
		return err
	}
	p := &place{name: name}
	if !p.isRoot() {
		url, p.file, err = l.splitFile(ctx, url)
		if err != nil {
			return err
		}
	}
	p.objects, err = l.registry.Folder(url)
	if err != nil {
		return err
	}
	resolved, err := p.objects.RealURL("")
	if err != nil {
		return err
	}
	p.urls = slices.Compact([]string{url, l.registry.Clean(resolved)})
	if p.file == "" { // the right to read one file need not cover listing its folder
		if err := p.objects.Check(ctx); err != nil {
			return err
		}
	}
	l.places = append(l.places, p)
	return nil
}

// nameOf returns the schema of a root and, if it is one table, the name of that.
func (l *Lake) nameOf(ctx context.Context, root Root) (catalog.Name, error) {
	name := catalog.Name{Schema: root.Schema}
	url, err := l.registry.Absolute(root.Location)
	if err != nil {
		return name, err
	}
	folder, file, err := l.splitFile(ctx, url)
	if err != nil {
		folder = url // opening it says what is wrong
	}
	if file == "" {
		objects, err := l.registry.Folder(folder)
		if err != nil {
			return name, err
		}
		if is, err := isOneTable(new(objectstore.Moment).In(ctx), objects); !is {
			return name, err
		}
	} else if fileset.IsIcebergMetadata(file) {
		url = folder
	}
	base := path.Base(filepath.ToSlash(url))
	name.Table = parquetstore.FileFormat.TableName(objectstore.Info{Path: base, Folder: true})
	if textfile.FormatOf(file) != "" && !fileset.IsIcebergMetadata(file) {
		name.Table = textfile.Files.TableName(objectstore.Info{Path: base})
	}
	if name.Schema == base {
		name.Schema = ""
	}
	return name, nil
}

// isOneTable reports whether a store is a table in some format, or has only partitions or the
// parts that Spark and Dask write.
func isOneTable(ctx context.Context, objects objectstore.Store) (bool, error) {
	if kind, err := fileset.TableFormatOf(ctx, objects, ""); err != nil || kind != fileset.Plain {
		return err == nil, err
	}
	children, err := objects.List(ctx, "", parquetstore.FileFormat.IsData)
	return len(children) > 0 && !slices.ContainsFunc(children, func(child objectstore.Info) bool {
		return child.Folder && !strings.Contains(child.Path, "=") || !child.Folder && !partName.MatchString(child.Path)
	}), err
}

var partName = regexp.MustCompile(`^part[-.][0-9]`)

// splitFile returns the folder of a single table, and the path in it of the file that url names, if it names one.
func (l *Lake) splitFile(ctx context.Context, url string) (folder, file string, _ error) {
	objects, inStore, err := l.registry.Locate(url)
	if err != nil {
		return "", "", err
	}
	switch info, err := objects.Stat(ctx, inStore); {
	case info.Folder || fault.CodeOf(err) == fault.Denied: // the rights to a prefix may not cover its own name
		return url, "", nil
	case fault.CodeOf(err) == fault.NotFound:
		return "", "", fault.New(fault.NotFound, "there is no file or folder %q", url)
	case err != nil:
		return "", "", err
	}
	folder = folderOfFile(inStore)
	return l.registry.Clean(objects.URL(folder)), strings.TrimPrefix(inStore[len(folder):], "/"), nil
}

// folderOfFile returns the folder of the table that a Parquet file or an Iceberg metadata file is.
func folderOfFile(file string) string {
	if folder := parentOf(file); !fileset.IsIcebergMetadata(file) || path.Base(folder) != fileset.IcebergMetadata {
		return folder
	}
	return parentOf(parentOf(file))
}

// parentOf returns the folder of a path of a store, which is "" at the top.
func parentOf(file string) string { return path.Dir("/" + file)[1:] }

// served yields each place that serves a clean URL, with its path there.
func (l *Lake) served(url string) iter.Seq2[*place, string] {
	return func(yield func(*place, string) bool) {
		for _, p := range l.places {
			for _, root := range p.urls {
				path, ok := objectstore.Within(url, root)
				if ok && (p.file == "" || path == p.file) && !yield(p, path) {
					return
				}
			}
		}
	}
}

// locate finds a file that a table of a served folder refers to.
func (l *Lake) locate(url string) (objectstore.Store, string, error) {
	for p, path := range l.served(url) {
		return p.objects, path, nil
	}
	return nil, "", outside(url)
}

func outside(location string) error {
	return fault.New(fault.Denied, "%q is outside the folders that are served", location)
}
