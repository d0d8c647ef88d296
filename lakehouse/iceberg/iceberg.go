// Package iceberg reads Apache Iceberg tables.
//
// iceberg-go reads the metadata and the manifests, and pairs each data file with its deletes. That is
// done once for a snapshot. Scans then prune by the partitions and bounds that it found, and read with our reader.
package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"chevron/fault"
	"chevron/lakehouse/format"
	"chevron/parquetstore"
	"chevron/parquetstore/object"
)

// OpenFolder returns a snapshot of the table whose folder has a version hint.
func OpenFolder(ctx context.Context, t *format.Table) (*parquetstore.Snapshot, error) {
	hint, err := t.Objects.Stat(ctx, path.Join(t.Folder, parquetstore.IcebergMetadata, parquetstore.IcebergHint))
	if fault.CodeOf(err) == fault.NotFound {
		return nil, fault.New(fault.Invalid, "table %q is in the Iceberg format and has no %s, so only its catalog knows which metadata file is current; "+
			"use --iceberg-catalog, or name the file with --table or iceberg_scan", t.Name, parquetstore.IcebergHint)
	} else if err != nil {
		return nil, err
	}
	version, err := t.Store.ReadSmall(ctx, t.Objects, hint)
	if err != nil {
		return nil, err
	}
	version = strings.TrimSpace(strings.TrimPrefix(version, "\uFEFF"))
	file, err := findVersion(ctx, t, version)
	if fault.CodeOf(err) == fault.NotFound {
		return nil, t.Damaged("its %s says %.80q, and there is no such metadata file", parquetstore.IcebergHint, version)
	}
	// Where versions are numbers, a commit is made by creating the next file. The hint follows, and may lag.
	for number, notNumber := strconv.Atoi(version); notNumber == nil && err == nil; number++ {
		var next object.Info
		if next, err = findVersion(ctx, t, strconv.Itoa(number+1)); fault.CodeOf(err) == fault.NotFound {
			return OpenFile(ctx, t, file)
		}
		file = next
	}
	if err != nil {
		return nil, err
	}
	return OpenFile(ctx, t, file)
}

// OpenVersion returns a snapshot of a table as one of the metadata files in its folder has it, given by number or name.
func OpenVersion(ctx context.Context, t *format.Table, version string) (*parquetstore.Snapshot, error) {
	file, err := findVersion(ctx, t, version)
	if err != nil {
		return nil, err
	}
	return OpenFile(ctx, t, file)
}

func findVersion(ctx context.Context, t *format.Table, version string) (object.Info, error) {
	names := []string{version + ".metadata.json", version + ".gz.metadata.json"}
	if _, err := strconv.Atoi(version); err == nil {
		names = []string{"v" + names[0], "v" + names[1]}
	} else if parquetstore.IsIcebergMetadata(version) {
		names = []string{version}
	}
	for _, name := range names {
		file, err := t.Objects.Stat(ctx, path.Join(t.Folder, parquetstore.IcebergMetadata, path.Base(name)))
		if fault.CodeOf(err) != fault.NotFound {
			return file, err
		}
	}
	return object.Info{}, fault.New(fault.NotFound, "table %q has no metadata file of version %q", t.Name, version)
}

// OpenFile returns a snapshot of a table as a metadata file has it.
func OpenFile(ctx context.Context, t *format.Table, file object.Info) (*parquetstore.Snapshot, error) {
	return open(ctx, t, func(key string) string { return parquetstore.VersionOf(key, file) }, func() (table.Metadata, error) {
		loaded, err := table.NewFromLocation(ctx, nil, t.Objects.URL(file.Path), (&files{Table: t}).in, nil)
		if err != nil {
			return nil, explain(t, fmt.Errorf("%q: %w", file.Path, err))
		}
		return loaded.Metadata(), nil
	})
}

// open returns the snapshot from last time if its metadata is of the same version, and otherwise loads that.
func open(ctx context.Context, t *format.Table, versionOf func(key string) string, load func() (table.Metadata, error)) (*parquetstore.Snapshot, error) {
	key := fmt.Sprintf("iceberg %q %q %t", t.Objects.URL(t.Folder), t.Name, t.At == format.At{})
	version := versionOf(key + t.At.String())
	return t.Store.Remember(key, version, func() (*parquetstore.Snapshot, error) {
		metadata, err := load()
		if err != nil {
			return nil, err
		}
		f := &files{Table: t, location: format.CleanURL(metadata.Location())}
		scan, err := f.scanOf(table.New(nil, metadata, "", f.in, nil))
		if err != nil {
			return nil, err
		}
		manifest, err := plan(ctx, f, metadata, scan)
		if err != nil {
			return nil, explain(t, err)
		}
		manifest.Version = version
		if t.At.Version != nil && version != "" {
			// Later commits replace the metadata file, but only a new schema or name mapping changes what an old snapshot holds.
			manifest.Version = parquetstore.VersionOf(fmt.Sprintln(key, metadata.TableUUID(), metadata.SnapshotByID(*t.At.Version).ManifestList,
				metadata.CurrentSchema().ID, metadata.Properties()[table.DefaultNameMappingKey]))
		}
		return t.Store.NewSnapshot(manifest), nil
	})
}

// scanOf returns the scan of the wanted state of a table.
func (f *files) scanOf(t *table.Table) (*table.Scan, error) {
	const manifestsAtOnce = 32
	options := []table.ScanOption{table.WithMaxConcurrency(manifestsAtOnce)}
	switch at := f.At; {
	case at.Version != nil && t.SnapshotByID(*at.Version) == nil:
		return nil, fault.New(fault.Invalid, "table %q has no snapshot with the id %d", f.Name, *at.Version)
	case at.Version != nil:
		options = append(options, table.WithSnapshotID(*at.Version))
	case at.Time != nil && t.SnapshotAsOf(at.Time.UnixMilli(), true) == nil:
		return nil, fault.New(fault.Invalid, "table %q has no snapshot as old as %s", f.Name, at.Time.UTC().Format(time.RFC3339))
	case at.Time != nil:
		options = append(options, table.WithSnapshotAsOf(at.Time.UnixMilli()))
	}
	scan, err := t.Scan(options...).UseRef(cmp.Or(f.At.Reference, table.MainBranch))
	if err != nil {
		return nil, fault.New(fault.Invalid, "table %q has no branch or tag %q", f.Name, f.At.Reference)
	}
	return scan, nil
}

// explain takes any error that iceberg-go has of its own for damage.
func explain(t *format.Table, err error) error {
	if fault.CodeOf(err) == fault.Internal {
		return t.Damaged("%w", err)
	}
	return err
}

// files finds the files of a table, also after it has been copied or moved.
type files struct {
	*format.Table
	// location is where the metadata says that the table is.
	location string
}

// place returns a URL of the metadata as the table's folder knows it.
func (f *files) place(url string) string {
	if relative, isOwn := format.Within(format.CleanURL(url), f.location); isOwn && f.location != "" {
		return relative
	}
	return url
}

// in returns the storage through which iceberg-go reads.
func (f *files) in(ctx context.Context) (iceio.IO, error) { return storage{ctx, f}, nil }

type storage struct {
	ctx   context.Context
	files *files
}

func (s storage) Open(url string) (iceio.File, error) {
	content, err := s.files.Read(s.ctx, s.files.place(url))
	return wholeFile{bytes.NewReader(content)}, err
}

func (storage) Remove(string) error { return errors.ErrUnsupported }

type wholeFile struct{ *bytes.Reader }

func (wholeFile) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
func (wholeFile) Close() error               { return nil }
