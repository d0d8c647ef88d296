// Package iceberg reads and writes Apache Iceberg tables.
//
// iceberg-go reads and builds the metadata, writes manifests, talks to REST catalogs and applies transforms.
// The manifests are read here, each once for all the snapshots that list it, and each data file is paired with its
// deletes. Scans then prune by partitions and bounds.
//
// A statement writes its data files and delete files at once, under names that no snapshot lists, and leaves its
// [Transaction] a change: a function from one state of the table to the next. Applied to the latest state, the
// changes give a draft, whose manifests are in memory. That is what the transaction reads, and what it commits.
// If another writer commits first, they are applied again, and each says whether it conflicts.
//
//	write.go, rows.go, deletion.go   a statement's files
//	create.go, alter.go, rewrite.go  the other changes
//	edit.go, snapshot.go             drafts and their manifests
//	commit.go                        retries; folder.go, joint.go and cataloged.go publish
//	catalog.go                       the kinds of catalog, which are in rest.go and pointer.go
//	expire.go, cleaner.go            the deleting of files, by the names of names.go
package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/lakehouse/format"
	"chevron/objectstore"
	"chevron/parquetstore"
)

// OpenFolder returns a snapshot of the table in a folder, if the folder says which metadata file is current.
func OpenFolder(ctx context.Context, t *format.Table) (*parquetstore.Snapshot, error) {
	s, err := folder{t}.latest(ctx)
	if err != nil {
		return nil, err
	}
	return folder{t}.open(ctx, s)
}

func (f folder) open(ctx context.Context, s *state) (*parquetstore.Snapshot, error) {
	if s.metadata == nil {
		return nil, missing(f.Name)
	}
	return open(ctx, &files{Table: f.Table}, f, s.version, func() (*state, error) { return s, nil })
}

// OpenVersion returns a snapshot of a table as a metadata file in its folder has it, given by number or name.
func OpenVersion(ctx context.Context, t *format.Table, version string) (*parquetstore.Snapshot, error) {
	file, err := findVersion(ctx, t, version)
	if err != nil {
		return nil, err
	}
	return OpenFile(ctx, t, file)
}

// OpenFile returns a snapshot of a table as a metadata file has it.
func OpenFile(ctx context.Context, t *format.Table, file objectstore.Info) (*parquetstore.Snapshot, error) {
	load := func() (*state, error) { return readMetadata(ctx, t, file) }
	return open(ctx, &files{Table: t}, nil, objectstore.VersionOf("", file), load)
}

// open returns the snapshot from last time if its state is of the same version, and otherwise loads that.
func open(
	ctx context.Context, f *files, at home, version string, load func() (*state, error),
) (*parquetstore.Snapshot, error) {
	if f.At != (format.At{}) {
		at = nil
	}
	key := fmt.Sprintf("iceberg %q %q %t %t", f.Objects.URL(f.Folder), f.Name, f.At == format.At{}, at == nil)
	if version != "" {
		version = objectstore.VersionOf(fmt.Sprintln(key, f.At, f.hasGrant, version))
	}
	return f.Store.Remember(ctx, key, version, func(previous *parquetstore.Snapshot) (*parquetstore.Snapshot, error) {
		s, err := load()
		if err != nil {
			return nil, err
		}
		f.location = f.Registry.Clean(s.metadata.Location())
		return build(ctx, &origin{state: s, files: f, home: at}, key, version, previous)
	})
}

// build returns a snapshot of a state. previous is nil, or an earlier one.
func build(
	ctx context.Context, from *origin, key, version string, previous *parquetstore.Snapshot,
) (*parquetstore.Snapshot, error) {
	f, metadata := from.files, from.metadata
	loaded := table.New(nil, metadata, from.url, nil, nil)
	wanted, err := f.selectionOf(loaded)
	if err != nil {
		return nil, err
	}
	index, _ := previous.Carried().(*fileIndex)
	manifest, err := plan(ctx, from, loaded, wanted, index)
	if err != nil {
		return nil, explain(f.Table, err)
	}
	manifest.Version, manifest.Folder = version, f.Folder
	manifest.History = func(context.Context) ([]catalog.Commit, error) { return historyOf(metadata), nil }
	if key != "" { // a draft has no key
		manifest.Pin = f.pinOf(metadata, wanted)
	}
	if (f.At.Version != nil || f.At.Pin != nil) && version != "" {
		// Later commits replace the metadata file, but only a new schema or name mapping changes an old snapshot.
		manifest.Version = objectstore.VersionOf(fmt.Sprintln(key, manifest.Pin.Digest, metadata.CurrentSchema().ID))
	}
	if from.requireWritable() == nil {
		manifest.Design = designOf(metadata, manifest.Columns)
	}
	return f.Store.NewSnapshot(manifest, previous), nil
}

// scanOf returns a scan that knows the snapshot and the schema of the wanted state of a table.
func (f *files) scanOf(t *table.Table) (*table.Scan, error) {
	switch at := f.At; {
	case at.Version != nil && t.SnapshotByID(*at.Version) == nil:
		return nil, fault.New(fault.Invalid, "table %q has no snapshot with the id %d", f.Name, *at.Version)
	case at.Version != nil:
		return t.Scan(table.WithSnapshotID(*at.Version)), nil
	case at.Time != nil:
		snapshot := snapshotAt(t.Metadata(), *at.Time)
		if snapshot == nil {
			return nil, fault.New(fault.Invalid,
				"table %q has no snapshot as old as %s", f.Name, at.Time.UTC().Format(time.RFC3339))
		}
		return t.Scan(table.WithSnapshotID(snapshot.SnapshotID)), nil
	}
	scan, err := t.Scan().UseRef(cmp.Or(f.At.Reference, table.MainBranch))
	if err != nil {
		return nil, fault.New(fault.Invalid, "table %q has no branch or tag %q", f.Name, f.At.Reference)
	}
	return scan, nil
}

// snapshotAt returns the snapshot that was current at a time, or nil if there was none or it has expired.
// The order of the log decides, since two commits may share a millisecond and writers' clocks differ.
func snapshotAt(metadata table.Metadata, at time.Time) (snapshot *table.Snapshot) {
	for entry := range metadata.SnapshotLogs() {
		if entry.TimestampMs <= at.UnixMilli() {
			snapshot = metadata.SnapshotByID(entry.SnapshotID)
		}
	}
	return snapshot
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
	// hasGrant says that they are read with credentials from the table's catalog.
	hasGrant bool
	// staged has the manifests and lists that a transaction has not yet written, by URL.
	staged map[string][]byte
}

// relocate returns a URL of the metadata as the table's folder knows it.
func (f *files) relocate(url string) string {
	relative, isOwn := objectstore.Within(f.Registry.Clean(url), f.location)
	if !isOwn || f.location == "" {
		return url
	}
	return format.Relative(relative)
}
