package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"chevron/internal/memory"
	"chevron/internal/slice"
	"chevron/lakehouse/format"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
)

// layout is all that decides what an entry of a manifest means.
type layout struct {
	*files
	// description is equal for two layouts that are.
	description string
	fields      []iceberg.NestedField
	columns     []scan.Target
	hasMapping  bool
	// specs has the partition specs, by id.
	specs map[int]*partitionSpec
}

// fileIndex is the files of a snapshot. The next snapshot reads only the manifests that are not in it.
type fileIndex struct {
	*layout
	manifests []*manifestContent
	// data has the data files of all manifests, oldest first.
	data []*dataFile
	// parts has those files with their deletes.
	parts  []*parquetstore.Part
	origin *origin
}

// manifestContent is the files of a manifest that have not been deleted.
type manifestContent struct {
	url string
	// key is zero if the manifest was too fresh to be told by its version.
	key      manifestKey
	data     []*dataFile
	deleting []*deleteFile
	// bytes estimates its memory.
	bytes int64
}

// manifestKey names a version of a manifest, with what its entries inherit from a manifest list.
type manifestKey struct {
	url, version string
	specID       int
	sequence     int64
}

// planner makes parts of the data files of a snapshot.
type planner struct {
	fileIndex
	// current finds files for this statement, where the layout may be that of an earlier one.
	current *files
	deletes *deletes
	// account is charged for the manifests that are read.
	account *memory.Account
	// derivedBytes estimates the memory of the parts that are made for this snapshot alone.
	derivedBytes int64
}

// plan describes a snapshot. previous is nil, or the index of an earlier one.
func plan(
	ctx context.Context, from *origin, loaded *table.Table, wanted selection, previous *fileIndex,
) (parquetstore.Manifest, error) {
	f := from.files
	b := newBinder(f, loaded)
	l, err := newLayout(ctx, b, loaded.Metadata(), wanted.schema)
	if err != nil {
		return parquetstore.Manifest{}, err
	}
	if previous == nil || previous.description != l.description {
		previous = &fileIndex{layout: l}
	}
	p := &planner{
		fileIndex: fileIndex{layout: previous.layout, origin: from},
		current:   f,
		deletes:   &deletes{files: f, binder: b, schemas: loaded.Metadata().Schemas()},
		account:   f.Store.Account("reading the manifests of " + f.Name.String()),
	}
	defer p.account.Close()
	if err := p.readManifests(ctx, wanted.snapshot, previous); err != nil {
		return parquetstore.Manifest{}, err
	}
	p.orderDataFiles(previous)
	p.parts, err = p.makeParts(ctx)
	if err != nil {
		return parquetstore.Manifest{}, err
	}
	index := new(p.fileIndex)
	manifest := parquetstore.Manifest{
		Name: f.Name, Columns: scan.FieldsOf(p.columns), Parts: p.parts, Objects: f.Objects,
		Prune: index.prune, Carried: index, Bytes: p.derivedBytes + from.bytes,
		Reading: loaded.Metadata().TableUUID().String() + parquetstore.DescribeTargets(p.columns),
	}
	for _, content := range p.manifests {
		manifest.Bytes += content.bytes
	}
	return manifest, nil
}

func newLayout(ctx context.Context, b *binder, metadata table.Metadata, schema *iceberg.Schema) (l *layout, err error) {
	l = &layout{files: b.files, fields: schema.Fields(), hasMapping: b.hasMapping(), specs: map[int]*partitionSpec{}}
	l.columns, err = b.targets(ctx, l.fields)
	if err != nil {
		return nil, err
	}
	specs := metadata.PartitionSpecs()
	for i := range specs {
		l.specs[specs[i].ID()] = l.newPartitionSpec(&specs[i])
	}
	description, err := json.Marshal([]any{
		metadata.TableUUID(), l.location, l.hasGrant, schema, specs, b.properties[table.DefaultNameMappingKey],
		fmt.Sprint(scan.FieldsOf(l.columns)), l.Name,
	})
	l.description = string(description)
	return l, err
}

// readManifests finds the content of a snapshot's manifests, which it takes from the previous index where it can.
func (p *planner) readManifests(ctx context.Context, snapshot *table.Snapshot, previous *fileIndex) error {
	listed, err := p.current.manifestsOf(ctx, snapshot)
	if err != nil {
		return err
	}
	known := map[manifestKey]*manifestContent{}
	for _, content := range previous.manifests {
		known[content.key] = content
	}
	delete(known, manifestKey{})
	p.manifests = make([]*manifestContent, len(listed))
	err = objectstore.ForEach(ctx, p.current.Objects, len(listed), func(ctx context.Context, i int) error {
		key, err := p.keyOf(ctx, listed[i])
		if err != nil {
			return err
		}
		p.manifests[i] = known[key]
		if p.manifests[i] == nil {
			p.manifests[i] = &manifestContent{url: listed[i].Path, key: key}
			return p.readManifest(ctx, listed[i], p.manifests[i])
		}
		return nil
	})
	if err != nil {
		return err
	}
	live := 0
	for _, content := range p.manifests {
		live += len(content.data) + len(content.deleting)
	}
	return p.checkTotals(snapshot, live)
}

func (p *planner) keyOf(ctx context.Context, listed listedManifest) (manifestKey, error) {
	key := manifestKey{url: listed.Path, specID: -1, sequence: listed.Sequence}
	if !isOwn(listed.Path) {
		file, err := p.current.Find(ctx, p.relocate(listed.Path))
		if err != nil || file.Fresh {
			return manifestKey{}, err
		}
		key.version = file.Version
	}
	if listed.SpecID != nil {
		key.specID = *listed.SpecID
	}
	return key, nil
}

// readManifest fills in the content of a manifest. Its entries are held one at a time.
func (p *planner) readManifest(ctx context.Context, listed listedManifest, content *manifestContent) error {
	partitions := map[string]*partition{}
	return p.eachLiveFile(ctx, p.current, listed, func(entry *listedFile) error {
		key := entry.partitionKey()
		size := int64(len(entry.Path))
		if partitions[key] == nil {
			partitions[key] = p.newPartition(entry, key)
			size += partitions[key].footprint()
		}
		if entry.Content != iceberg.EntryContentData {
			content.deleting = append(content.deleting, p.newDeleteFile(entry, key))
			content.bytes += size + deleteFileBytes
			return p.account.Reserve(size + deleteFileBytes)
		}
		data, err := p.newDataFile(entry, content, partitions[key])
		if err != nil {
			return err
		}
		size += int64(unsafe.Sizeof(*data)) + parquetstore.ZonesFootprint(data.listedZones) + data.part.Footprint()
		content.data = append(content.data, data)
		content.bytes += size
		return p.account.Reserve(size)
	})
}

// orderDataFiles sets p.data. A commit that only appends leaves the previous order as it is.
func (p *planner) orderDataFiles(previous *fileIndex) {
	// surplus counts how much more often each manifest is listed than before.
	surplus := map[*manifestContent]int{}
	for _, content := range p.manifests {
		surplus[content]++
	}
	for _, content := range previous.manifests {
		surplus[content]--
	}
	var added []*dataFile
	for _, content := range p.manifests {
		if surplus[content] != 0 {
			added = append(added, content.data...)
		}
	}
	slices.SortFunc(added, compareAges)
	kept := append(make([]*dataFile, 0, len(previous.data)+len(added)), previous.data...)
	if slices.ContainsFunc(previous.manifests, func(content *manifestContent) bool { return surplus[content] != 0 }) {
		kept = slices.DeleteFunc(kept, func(file *dataFile) bool { return surplus[file.manifest] != 0 })
	}
	p.data = append(kept, added...)
	if len(kept) > 0 && len(added) > 0 && compareAges(kept[len(kept)-1], added[0]) > 0 {
		slices.SortFunc(p.data, compareAges)
	}
}

func compareAges(a, b *dataFile) int {
	return cmp.Or(cmp.Compare(a.sequence, b.sequence), strings.Compare(a.url, b.url))
}

// makeParts returns the data files as they are with the deletes of this snapshot.
func (p *planner) makeParts(ctx context.Context) ([]*parquetstore.Part, error) {
	deleting := slice.Map(p.manifests, func(content *manifestContent) []*deleteFile { return content.deleting })
	index, err := p.indexDeletes(slices.Concat(deleting...))
	if err != nil {
		return nil, err
	}
	trusted, err := p.zonesOfImported(ctx)
	if err != nil {
		return nil, err
	}
	parts := make([]*parquetstore.Part, len(p.data))
	for i, file := range p.data {
		parts[i] = file.part
		if index == nil && trusted == nil {
			continue
		}
		zones := file.part.Zones
		ofFooter, isImported := trusted[file.part.Path]
		if isImported {
			zones = file.zonesWith(ofFooter)
		}
		deleted := index.find(file, zones)
		if !isImported && deleted.isEmpty() {
			continue
		}
		parts[i], err = p.partWith(file, zones, deleted)
		if err != nil {
			return nil, err
		}
		p.derivedBytes += parts[i].Footprint() + 8*int64(len(deleted.positions)+len(deleted.keys))
	}
	return parts, nil
}

// zonesOfImported is [format.Table.ZonesOfImported], but returns nil if there are none, or too many to be read.
func (p *planner) zonesOfImported(ctx context.Context) (map[string][]*footer.Zone, error) {
	var locations []string
	for i := 0; p.hasMapping && i < len(p.data) && len(locations) <= format.MaxEagerFooters; i++ {
		if p.data[i].listedZones != nil {
			locations = append(locations, p.data[i].part.Path)
		}
	}
	if len(locations) == 0 || len(locations) > format.MaxEagerFooters {
		return nil, nil
	}
	return p.current.ZonesOfImported(ctx, locations, p.columns)
}
