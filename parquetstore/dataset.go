package parquetstore

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/internal/slice"
	"chevron/objectstore"
	"chevron/parquetstore/footer"
	"chevron/types"
)

// Dataset is Parquet files that are read as they lie, as one table.
type Dataset struct {
	Name    catalog.Name
	Objects objectstore.Store
	// Folder is that of the table. The folders between it and a file may name partitions.
	Folder string
	Files  []objectstore.Info
	DatasetOptions
	// isPast keeps the snapshot from taking the place of the present one in the cache.
	isPast bool
}

// At returns the dataset without the files that were written after a snapshot of it was pinned.
// Whether that leaves the snapshot's very files shows in the pin of the table that they make.
func (d Dataset) At(pin catalog.Pin) Dataset {
	d.Files = slice.Filter(d.Files, func(file objectstore.Info) bool { return file.Modified <= pin.Commit })
	d.isPast = true
	return d
}

// DatasetOptions says how files become a table. The zero value suits any lake.
type DatasetOptions struct {
	// FirstSchema takes the columns from the first file with rows. Later ones are opened only when a query reads them.
	FirstSchema bool
	fileset.PartitionOptions
	// BinaryAsString makes VARCHAR columns of BLOB ones.
	BinaryAsString bool
	// FileName and RowNumber, if not "", name columns with each row's file and its position there.
	FileName, RowNumber string
}

// OpenDataset returns the table of some files: the one from last time if they are as they were.
func (s *Store) OpenDataset(ctx context.Context, d Dataset) (*Snapshot, error) {
	if len(d.Files) == 0 {
		return nil, fault.New(fault.NotFound, "table %q %w", d.Name, catalog.ErrNoData)
	}
	key := fmt.Sprintf("%q %q %q %v", d.Objects.URL(d.Folder), d.Name.Schema, d.Name.Table, d.DatasetOptions)
	isCurrent := func(last *Snapshot) bool { return objectstore.SameFiles(last.index.listing, d.Files) }
	return s.remember(ctx, fmt.Sprint(key, d.isPast), isCurrent, func(previous *Snapshot) (*Snapshot, error) {
		b := &datasetBuilder{Dataset: d, store: s, previous: new(fileIndex), index: &fileIndex{listing: d.Files}}
		if previous != nil {
			b.previous = previous.index
		}
		manifest, err := b.build(ctx, key)
		if err != nil {
			return nil, err
		}
		return s.newSnapshot(manifest, b.index, nil), nil
	})
}

// datasetBuilder makes the index of a dataset. It reads only the files that the previous index does not have.
type datasetBuilder struct {
	Dataset
	store           *Store
	previous, index *fileIndex
	// example is the first file that has a say in the columns.
	example *fileRecord
	// partitions has the partition of each folder with files of the table.
	partitions map[string]*fileset.Partition
	// lastFolder is that of the last new record.
	lastFolder string
}

// build describes the table, which a key tells from all others.
func (b *datasetBuilder) build(ctx context.Context, key string) (Manifest, error) {
	missing := b.carryOver()
	account := b.store.Account("indexing the files of " + b.Name.String())
	defer account.Close()
	if err := account.Reserve(int64(len(missing)) * (recordBytes + partBytes)); err != nil {
		return Manifest{}, err
	}
	if err := b.readNewFiles(ctx, missing); err != nil {
		return Manifest{}, err
	}
	stretches, digest := b.index.sumUpRecords()
	columns, origins, err := b.mergeColumns(ctx, stretches)
	if err != nil {
		return Manifest{}, err
	}
	kept := slices.DeleteFunc(stretches, func(s stretch) bool { return !b.isInTable(s.first) })
	columns, err = b.addColumns(columns, kept)
	if err != nil {
		return Manifest{}, err
	}
	b.index.layout = b.previous.layout
	if b.index.layout == nil || !slices.Equal(b.index.layout.columns, columns) {
		b.index.layout = b.newLayout(columns)
		clear(b.index.parts)
	}
	b.index.layout.origins.Store(origins)
	parts, added := b.makeParts(kept)
	if err := b.makeBlocks(ctx, parts, added); err != nil {
		return Manifest{}, err
	}
	manifest := Manifest{
		Name: b.Name, Columns: b.index.layout.columns, Parts: parts, Objects: b.Objects, Bytes: b.index.footprint(kept),
		Reading: b.reading(),
	}
	if digest != "" {
		manifest.Version = objectstore.VersionOf(key + digest)
		newest := slices.MaxFunc(b.Files, func(x, y objectstore.Info) int { return cmp.Compare(x.Modified, y.Modified) })
		manifest.Pin = catalog.Pin{Digest: manifest.Version, Commit: newest.Modified}
	}
	return manifest, nil
}

func (d *Dataset) relative(file objectstore.Info) string {
	if file.Path == d.Folder {
		return path.Base(file.Path)
	}
	return strings.TrimPrefix(file.Path, d.Folder+"/")
}

// mergeColumns takes the files without rows last, so that they decide neither order nor spelling.
func (b *datasetBuilder) mergeColumns(ctx context.Context, all []stretch) ([]types.Field, *typeOrigins, error) {
	var withRows, withoutRows []stretch
	var damage error
	for _, s := range all {
		switch {
		case s.first.rows > 0:
			withRows = append(withRows, s)
		case s.first.hasColumns():
			withoutRows = append(withoutRows, s)
		case damage == nil:
			damage = s.first.damage
		}
	}
	var alike [][]*fileRecord
	schemaOf := func(s stretch) *fileSchema { return s.first.schema }
	for _, group := range groupBy(slices.Concat(withRows, withoutRows), schemaOf) {
		alike = append(alike, slices.Concat(slice.Map(group, b.index.recordsOf)...))
	}
	if len(alike) == 0 {
		return nil, nil, cmp.Or(damage, fault.New(fault.Corrupt,
			"table %q %w: %q and any others are empty or not Parquet", b.Name, catalog.ErrNoData, b.Files[0].Path))
	}
	b.example = alike[0][0]
	origins := &typeOrigins{example: b.example.info.Path, byColumn: map[string]typeOrigin{}}
	columns, err := (&merger{b.store, b.Objects, origins.byColumn}).columns(ctx, alike)
	return columns, origins, err
}

// isInTable reports whether a file has rows or may have, so that the folders of the
// others name no partitions. A table that has no rows at all keeps the files that have columns.
func (b *datasetBuilder) isInTable(file *fileRecord) bool {
	return !file.isRead() || file.rows > 0 || file.hasColumns() && b.example.rows == 0
}

// addColumns adds the columns that no file holds.
func (b *datasetBuilder) addColumns(columns []types.Field, files []stretch) ([]types.Field, error) {
	for i := range columns {
		if b.BinaryAsString && columns[i].Type == types.Blob {
			columns[i].Type = types.Varchar
		}
	}
	columns, err := b.addAskedColumns(columns)
	if err != nil {
		return nil, err
	}
	return b.AddPartitionColumns(b.Name, columns, b.findPartitions(files))
}

// addAskedColumns adds those for the position and the file of each row, if the options name them.
func (d *Dataset) addAskedColumns(columns []types.Field) ([]types.Field, error) {
	asked := []types.Field{{Name: d.RowNumber, Type: types.BigInt}, {Name: d.FileName, Type: types.Varchar}}
	for _, added := range asked {
		if added.Name == "" {
			continue
		}
		if slices.ContainsFunc(columns, func(c types.Field) bool { return strings.EqualFold(c.Name, added.Name) }) {
			return nil, fault.New(fault.Invalid, "a column %q cannot be added to %q, which has one", added.Name, d.Name)
		}
		columns = append(columns, added)
	}
	return columns, nil
}

// findPartitions returns the partitions of some files, each once, in the order in which they first appear.
func (b *datasetBuilder) findPartitions(files []stretch) (partitions []*fileset.Partition) {
	b.partitions = map[string]*fileset.Partition{}
	for _, s := range files {
		if folder := s.first.folder; b.partitions[folder] == nil {
			b.partitions[folder] = b.ParsePartition(folder)
			partitions = append(partitions, b.partitions[folder])
		}
	}
	return partitions
}

// makeParts returns the parts of some files, and those of them that are not carried over.
func (b *datasetBuilder) makeParts(files []stretch) (parts, added []*Part) {
	carried := b.index.parts
	b.index.parts = make([]*Part, len(carried))
	parts = make([]*Part, 0, len(carried))
	for _, s := range files {
		zones := sync.OnceValue(func() []*footer.Zone { return b.index.layout.zonesOf(b.partitions[s.first.folder]) })
		constants := sync.OnceValue(func() string { return describeConstants(b.index.layout.targets, zones()) })
		for position := s.from; position < s.to; position++ {
			file, part := b.index.records[position], carried[position]
			if part == nil || !s.first.isRead() && part.Rows != b.rowsOf(file) {
				described := catalog.Part{Path: b.relative(file.info), Version: file.info.Version, Rows: b.rowsOf(file)}
				part = b.index.layout.newPart(described, file, zones())
				if file.isLasting() {
					part.Content = contentOf(file.info, constants())
				}
				added = append(added, part)
			}
			b.index.parts[position] = part
			parts = append(parts, part)
		}
	}
	return parts, added
}

// rowsOf guesses by its size for a file whose footer has not been read.
func (b *datasetBuilder) rowsOf(file *fileRecord) int64 {
	if file.isRead() {
		return file.rows
	}
	return int64(float64(b.example.rows) * float64(file.info.Size) / float64(b.example.info.Size))
}
