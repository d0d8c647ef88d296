package iceberg

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/lakehouse/format"
	"chevron/objectstore"
)

// Each commit writes the whole list of snapshots anew, so a table that is created here keeps only the last ones.
// That deletes no data file.
const (
	maxSnapshotsProperty = "chevron.max-snapshots"
	defaultMaxSnapshots  = 100
)

// sweptProperty is the time, in Unix milliseconds, before which a data file that no snapshot lists counts as
// abandoned. It is committed before any is deleted, so a statement that is even older fails, and commits no such file.
const sweptProperty = "chevron.swept-until"

// abandonedAfter is the longest that a statement or a transaction may take while VACUUM is run.
const abandonedAfter = 24 * time.Hour

func sweptUntil(metadata table.Metadata) time.Time {
	millis, _ := strconv.ParseInt(metadata.Properties()[sweptProperty], 10, 64)
	return time.UnixMilli(millis)
}

// unpinned returns the snapshots that no branch or tag names, oldest first.
func unpinned(metadata table.Metadata) []table.Snapshot {
	pinned := map[int64]bool{currentSnapshotID(metadata): true}
	for _, ref := range metadata.Refs() {
		pinned[ref.SnapshotID] = true
	}
	snapshots := slices.DeleteFunc(slices.Clone(metadata.Snapshots()), func(s table.Snapshot) bool {
		return pinned[s.SnapshotID]
	})
	slices.SortStableFunc(snapshots, func(a, b table.Snapshot) int {
		return cmp.Compare(a.SequenceNumber, b.SequenceNumber)
	})
	return snapshots
}

// trimHistory forgets the oldest snapshots of a table that has more than it is to keep.
func (d *draft) trimHistory() error {
	limit := d.metadata.Properties().GetInt(maxSnapshotsProperty, 0)
	if limit <= 0 {
		return nil
	}
	snapshots := unpinned(d.metadata)
	return d.forget(snapshots[:max(0, len(snapshots)+1-limit)])
}

func (d *draft) forget(snapshots []table.Snapshot) error {
	if len(snapshots) == 0 {
		return nil
	}
	var ids []int64
	for _, snapshot := range snapshots {
		ids = append(ids, snapshot.SnapshotID)
	}
	return d.update(table.NewRemoveSnapshotsUpdate(ids, false))
}

// Expire forgets the snapshots that were replaced longer ago than keep, and returns how many there are.
// After the commit, it deletes those files of its own that no snapshot needs.
func (t *Transaction) Expire(ctx context.Context, vacuumed catalog.Table, keep time.Duration) (int64, error) {
	now := time.Now()
	var count int
	err := t.change(ctx, vacuumed, func(from *source) change {
		count = len(expiredAt(from.metadata, now.Add(-keep)))
		return func(ctx context.Context, d *draft) error {
			if err := d.requireSameTable(from.metadata); err != nil {
				return err
			}
			return d.expire(ctx, now, keep)
		}
	})
	return int64(count), err
}

// expiredAt returns the snapshots that are older than the one which was current at a time.
func expiredAt(metadata table.Metadata, at time.Time) []table.Snapshot {
	oldest := snapshotAt(metadata, at)
	return slices.DeleteFunc(unpinned(metadata), func(s table.Snapshot) bool {
		return oldest == nil || s.SequenceNumber >= oldest.SequenceNumber
	})
}

func (d *draft) expire(ctx context.Context, now time.Time, keep time.Duration) error {
	if !d.metadata.Properties().GetBool("gc.enabled", true) {
		return fault.New(fault.Denied, "table %q has gc.enabled set to false, so it keeps all its files", d.files.Name)
	}
	expired := expiredAt(d.metadata, now.Add(-keep))
	if err := d.forget(expired); err != nil {
		return err
	}
	until := max(now.Add(-max(keep, abandonedAfter)).UnixMilli(), sweptUntil(d.metadata).UnixMilli())
	if err := d.setProperties(nil, iceberg.Properties{sweptProperty: strconv.FormatInt(until, 10)}); err != nil {
		return err
	}
	s := &sweep{files: d.reader(), metadata: d.metadata, expired: expired}
	_, s.ownsFolder = d.home.(folder)
	d.cleanups = append(d.cleanups, s.run)
	if !s.ownsFolder { // not every catalog knows the update
		return nil
	}
	return d.forgetUnusedSpecs(ctx)
}

// forgetUnusedSpecs removes the partition specs that no snapshot has files of.
// Spark cannot write delete files while the table has one of a column that is gone.
func (d *draft) forgetUnusedSpecs(ctx context.Context) error {
	var unused []int
	for _, spec := range d.metadata.PartitionSpecs() {
		if spec.ID() != d.metadata.DefaultPartitionSpec() {
			unused = append(unused, spec.ID())
		}
	}
	for _, snapshot := range d.metadata.Snapshots() {
		if len(unused) == 0 {
			break
		}
		manifests, err := d.reader().manifestFilesOf(ctx, &snapshot)
		if err != nil {
			return err
		}
		for _, manifest := range manifests {
			unused = slices.DeleteFunc(unused, func(id int) bool { return id == int(manifest.PartitionSpecID()) })
		}
	}
	if len(unused) == 0 {
		return nil
	}
	return d.update(table.NewRemoveSpecUpdate(unused))
}

// sweep deletes the files that were written here and that a committed state of a table does not need.
// No later state can need them, except for those of writes that are under way.
type sweep struct {
	*files
	metadata table.Metadata
	expired  []table.Snapshot
	// ownsFolder says that files of other tables in the folder are left from failed attempts to create this one.
	ownsFolder bool
}

func (s *sweep) run(ctx context.Context) error {
	needed, listed := map[string]bool{}, map[string]bool{}
	if err := s.collect(ctx, s.metadata.Snapshots(), needed, nil); err != nil {
		return err
	}
	if err := s.collect(ctx, s.expired, listed, needed); err != nil {
		return err
	}
	tag, until := tagOf(s.metadata), sweptUntil(s.metadata)
	isObsolete := func(name string) bool {
		file, isOwn := parseOwnName(name)
		switch {
		case !isOwn || needed[name]:
			return false
		case file.sequence > 0: // no commit can have an old number any more
			return file.tag == tag && file.sequence <= s.metadata.LastSequenceNumber()
		}
		return listed[name] || file.begun.Before(until) && (file.tag == tag || s.ownsFolder)
	}
	return removeOwn(ctx, s.Table, isObsolete)
}

// collect adds the names of the files of some snapshots to a set. It passes over the manifests in known.
func (s *sweep) collect(ctx context.Context, snapshots []table.Snapshot, names, known map[string]bool) error {
	l := &layout{files: s.files, specs: map[int]*partitionSpec{}}
	for _, spec := range s.metadata.PartitionSpecs() {
		l.specs[spec.ID()] = &partitionSpec{PartitionSpec: &spec}
	}
	for _, snapshot := range snapshots {
		names[path.Base(snapshot.ManifestList)] = true
		manifests, err := s.manifestsOf(ctx, &snapshot)
		if err != nil {
			return err
		}
		for _, manifest := range manifests {
			name := path.Base(manifest.Path)
			if names[name] || known[name] {
				continue
			}
			names[name] = true
			err := l.eachLiveFile(ctx, s.files, manifest, func(file *listedFile) error {
				names[path.Base(file.Path)] = true
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// removeOwn deletes those data files and manifests in a table's folder whose names are picked.
func removeOwn(ctx context.Context, t *format.Table, isPicked func(name string) bool) error {
	for _, child := range []string{dataFolder, fileset.IcebergMetadata} {
		files, err := listIfThere(ctx, t.Objects, path.Join(t.Folder, child), isPicked)
		if err == nil {
			err = removeAll(ctx, t.Objects.(objectstore.Writable), files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// listIfThere is [objectstore.Store.List] for a folder that may not exist.
func listIfThere(
	ctx context.Context, objects objectstore.Store, folder string, wanted func(name string) bool,
) ([]objectstore.Info, error) {
	children, err := objects.List(objectstore.Unsettled(ctx), folder, wanted)
	if code := fault.CodeOf(err); code == fault.NotFound || code == fault.Changed {
		return nil, nil
	}
	return children, err
}
