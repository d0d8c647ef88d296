package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"chevron/fault"
	"chevron/fileset"
)

// delta is the files that one statement adds to a table and removes from it. It becomes a snapshot.
type delta struct {
	id        int64
	operation table.Operation
	added     []iceberg.DataFile
	// removed has, by the URL of each file that is removed, that of the manifest which last listed it.
	removed map[string]string
	// removesAll removes every file, which takes no reading.
	removesAll bool
	// begun is when the writing of the added files began.
	begun time.Time
}

func newDelta(operation table.Operation) *delta {
	return &delta{id: 1 + rand.Int64N(1<<62), operation: operation, removed: map[string]string{}}
}

func (d *delta) isEmpty() bool { return len(d.added)+len(d.removed) == 0 && !d.removesAll }

// manifestFilesOf returns the manifests of a snapshot, which may be nil, as iceberg-go writes them again.
func (f *files) manifestFilesOf(ctx context.Context, snapshot *table.Snapshot) ([]iceberg.ManifestFile, error) {
	if snapshot == nil {
		return nil, nil
	}
	content, err := f.readAvro(ctx, snapshot.ManifestList)
	if err != nil {
		return nil, err
	}
	manifests, err := iceberg.ReadManifestList(bytes.NewReader(content))
	if err != nil {
		return nil, fault.New(fault.Unsupported, "table %q has a manifest list that cannot be written again, %q: %w",
			f.Name, snapshot.ManifestList, err)
	}
	return manifests, nil
}

// addSnapshot makes a delta the draft's current snapshot.
func (d *draft) addSnapshot(ctx context.Context, change *delta) (err error) {
	if sweptUntil := sweptUntil(d.metadata); len(change.added) > 0 && change.begun.Before(sweptUntil) {
		return conflict(d.files.Name, "deleted its unfinished files with VACUUM")
	}
	parent := d.metadata.CurrentSnapshot()
	p := &producer{draft: d, delta: change, reading: d.reader(), counts: map[string]int64{}}
	var manifests []iceberg.ManifestFile
	if !change.removesAll {
		manifests, err = p.carryOver(ctx, parent)
		if err != nil {
			return err
		}
	}
	added, err := p.writeAdded()
	if err != nil {
		return err
	}
	snapshot := &table.Snapshot{
		SnapshotID: change.id, SequenceNumber: d.metadata.LastSequenceNumber() + 1,
		// A writer whose clock is ahead must not make time run backwards.
		TimestampMs: max(time.Now().UnixMilli(), d.metadata.LastUpdatedMillis()),
		Summary:     p.summary(parent), SchemaID: new(d.metadata.CurrentSchema().ID),
	}
	if parent != nil {
		snapshot.ParentSnapshotID = &parent.SnapshotID
	}
	var list bytes.Buffer
	err = iceberg.WriteManifestList(writtenFormatVersion, &list, change.id, snapshot.ParentSnapshotID,
		&snapshot.SequenceNumber, 0, append(added, manifests...))
	if err != nil {
		return err
	}
	snapshot.ManifestList = p.stage(listName(d.metadata), list.Bytes())
	d.manifests = slices.Concat(numbered(added, snapshot), numbered(manifests, snapshot))
	d.lineage = fmt.Sprint(d.lineage, " ", change.id)
	updates := []table.Update{table.NewAddSnapshotUpdate(snapshot), moveMain(d.metadata, change.id)}
	if err := d.update(updates...); err != nil {
		return err
	}
	return d.trimHistory()
}

// numbered returns manifests as a snapshot's list has them, where the new ones have got its sequence number.
func numbered(manifests []iceberg.ManifestFile, snapshot *table.Snapshot) []iceberg.ManifestFile {
	manifests = slices.Clone(manifests)
	for i, m := range manifests {
		if m.SequenceNum() >= 0 {
			continue
		}
		least := m.MinSequenceNum()
		if least < 0 {
			least = snapshot.SequenceNumber
		}
		listed := iceberg.NewManifestFile(m.Version(), m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID())
		manifests[i] = listed.
			SequenceNum(snapshot.SequenceNumber, least).Content(m.ManifestContent()).Partitions(m.Partitions()).
			AddedFiles(m.AddedDataFiles()).ExistingFiles(m.ExistingDataFiles()).DeletedFiles(m.DeletedDataFiles()).
			AddedRows(m.AddedRows()).ExistingRows(m.ExistingRows()).DeletedRows(m.DeletedRows()).Build()
	}
	return manifests
}

// moveMain points the main branch at a snapshot, and keeps its rules of retention.
func moveMain(metadata table.Metadata, id int64) table.Update {
	var main table.SnapshotRef
	for name, ref := range metadata.Refs() {
		if name == table.MainBranch {
			main = ref
		}
	}
	return table.NewSetSnapshotRefUpdate(table.MainBranch, id, table.BranchRef,
		*cmp.Or(main.MaxRefAgeMs, new(int64)), *cmp.Or(main.MaxSnapshotAgeMs, new(int64)),
		*cmp.Or(main.MinSnapshotsToKeep, new(int)))
}

// producer writes the manifests of one snapshot.
type producer struct {
	*draft
	*delta
	reading *files
	// counts has the figures of the summary that are about this snapshot alone.
	counts map[string]int64
}

func (p *producer) stage(name string, content []byte) (url string) {
	url = urlOf(p.metadata, path.Join(fileset.IcebergMetadata, name))
	p.staged[url] = content
	p.stagedBytes += int64(cap(content))
	return url
}

// carryOver returns the manifests of the parent, without the files that are removed.
func (p *producer) carryOver(
	ctx context.Context, parent *table.Snapshot,
) (manifests []iceberg.ManifestFile, err error) {
	manifests = slices.Clone(p.manifests)
	if manifests == nil {
		manifests, err = p.reading.manifestFilesOf(ctx, parent)
		if err != nil {
			return nil, err
		}
	}
	manifests = slices.DeleteFunc(manifests, func(m iceberg.ManifestFile) bool {
		// A list that gives no counts at all says nothing of the manifest.
		return m.DeletedDataFiles() > 0 && !m.HasAddedFiles() && !m.HasExistingFiles()
	})
	if len(p.removed) > 0 {
		return manifests, p.removeFrom(ctx, manifests)
	}
	return p.merge(ctx, manifests)
}

// removeFrom replaces the manifests that list removed files. It reads first those that listed them last.
func (p *producer) removeFrom(ctx context.Context, manifests []iceberg.ManifestFile) error {
	pending, likely := maps.Clone(p.removed), map[string]bool{}
	for _, manifest := range p.removed {
		likely[manifest] = true
	}
	for _, isLikely := range []bool{true, false} {
		for i, manifest := range manifests {
			if len(pending) == 0 || likely[manifest.FilePath()] != isLikely || manifest.SequenceNum() < 0 {
				continue
			}
			entries, err := p.reading.liveEntries(ctx, manifest)
			if err != nil {
				return err
			}
			before := len(pending)
			for _, entry := range entries {
				delete(pending, entry.DataFile().FilePath())
			}
			if len(pending) == before {
				continue
			}
			manifests[i], err = p.writeManifest(kindOf(manifest), entries)
			if err != nil {
				return err
			}
		}
	}
	if len(pending) > 0 {
		return conflict(p.reading.Name, "deleted or compacted the same rows")
	}
	return nil
}

// Each commit adds a manifest, and each query reads them all. So mergeFactor manifests of about one size become one,
// until they list maxMergedFiles. A file's entry is then written a few times in its life, and the manifests stay few.
const (
	mergeFactor    = 16
	maxMergedFiles = mergeFactor * mergeFactor * mergeFactor
)

// merge returns manifests in which those of one kind and size have become one, where they were many.
func (p *producer) merge(ctx context.Context, manifests []iceberg.ManifestFile) ([]iceberg.ManifestFile, error) {
	type tier struct {
		manifestKind
		size int32
	}
	tiers := map[tier][]iceberg.ManifestFile{}
	for _, manifest := range manifests {
		size, files := int32(1), manifest.AddedDataFiles()+manifest.ExistingDataFiles()
		if files >= maxMergedFiles || !isOwn(manifest.FilePath()) {
			continue
		}
		for size*mergeFactor <= files {
			size *= mergeFactor
		}
		key := tier{kindOf(manifest), size}
		tiers[key] = append(tiers[key], manifest)
	}
	for key, alike := range tiers {
		if len(alike) < mergeFactor {
			continue
		}
		var entries []iceberg.ManifestEntry
		for _, manifest := range alike {
			live, err := p.reading.liveEntries(ctx, manifest)
			if err != nil {
				return nil, err
			}
			entries = append(entries, live...)
		}
		merged, err := p.writeManifest(key.manifestKind, entries)
		if err != nil {
			return nil, err
		}
		manifests = slices.DeleteFunc(manifests, func(m iceberg.ManifestFile) bool { return slices.Contains(alike, m) })
		manifests = append(manifests, merged)
	}
	return manifests, nil
}

func (f *files) liveEntries(ctx context.Context, manifest iceberg.ManifestFile) ([]iceberg.ManifestEntry, error) {
	content, err := f.readAvro(ctx, manifest.FilePath())
	if err != nil {
		return nil, err
	}
	if !isOwn(manifest.FilePath()) {
		content = renameFields(content)
	}
	entries, err := iceberg.ReadManifest(manifest, bytes.NewReader(content), true)
	if err != nil {
		return nil, fault.New(fault.Unsupported, "table %q has a manifest that cannot be rewritten, %q: %w",
			f.Name, manifest.FilePath(), err)
	}
	if listed := int(manifest.AddedDataFiles() + manifest.ExistingDataFiles()); len(entries) < listed {
		return nil, f.Damaged("%q is cut short: it has %d of %d files", manifest.FilePath(), len(entries), listed)
	}
	return entries, context.Cause(ctx)
}

// manifestKind is what all the files of a manifest have in common.
type manifestKind struct {
	specID  int
	content iceberg.ManifestContent
}

func kindOf(manifest iceberg.ManifestFile) manifestKind {
	return manifestKind{int(manifest.PartitionSpecID()), manifest.ManifestContent()}
}

func (p *producer) writeAdded() (manifests []iceberg.ManifestFile, _ error) {
	byKind := map[manifestKind][]iceberg.ManifestEntry{}
	for _, file := range p.added {
		kind := manifestKind{int(file.SpecID()), iceberg.ManifestContentData}
		if file.ContentType() != iceberg.EntryContentData {
			kind.content = iceberg.ManifestContentDeletes
		}
		byKind[kind] = append(byKind[kind], iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &p.id, nil, nil, file))
	}
	for kind, entries := range byKind {
		manifest, err := p.writeManifest(kind, entries)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, manifest)
	}
	return manifests, nil
}

// writeManifest stages a manifest of entries, each as added, removed or kept by this snapshot.
func (p *producer) writeManifest(kind manifestKind, entries []iceberg.ManifestEntry) (iceberg.ManifestFile, error) {
	spec := p.metadata.PartitionSpecByID(kind.specID)
	if spec == nil {
		return nil, conflict(p.reading.Name, "changed its partitions")
	}
	var content bytes.Buffer
	writer, err := iceberg.NewManifestWriter(writtenFormatVersion, &content, withAvroNames(spec),
		schemaWithSources(p.metadata, spec), p.id, iceberg.WithManifestWriterContent(kind.content))
	for i := 0; i < len(entries) && err == nil; i++ {
		entry := entries[i]
		if _, isRemoved := p.removed[entry.DataFile().FilePath()]; isRemoved {
			p.count(entry.DataFile(), removedFigures)
			err = writer.Delete(entry)
		} else if entry.SnapshotID() == p.id {
			p.count(entry.DataFile(), addedFigures)
			err = writer.Add(entry)
		} else {
			err = writer.Existing(entry)
		}
	}
	if err == nil {
		err = writer.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("writing a manifest of table %q: %w", p.reading.Name, err)
	}
	url := p.stage(manifestName(p.metadata), content.Bytes())
	return writer.ToManifestFile(url, int64(content.Len()), iceberg.WithManifestFileContent(kind.content))
}

// schemaWithSources returns the latest schema that has all the columns which a spec partitions by.
func schemaWithSources(metadata table.Metadata, spec *iceberg.PartitionSpec) *iceberg.Schema {
	hasSources := func(schema *iceberg.Schema) bool {
		for _, field := range spec.Fields() {
			if _, ok := schema.FindFieldByID(field.SourceID()); !ok {
				return false
			}
		}
		return true
	}
	current := metadata.CurrentSchema()
	if hasSources(current) {
		return current
	}
	for _, schema := range slices.Backward(metadata.Schemas()) {
		if hasSources(schema) {
			return schema
		}
	}
	return current
}
