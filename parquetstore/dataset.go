package parquetstore

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/object"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// Dataset is Parquet files that are read as they lie, as one table.
type Dataset struct {
	Name    catalog.Name
	Objects object.Store
	// Folder is that of the table. The folders between it and a file may name partitions.
	Folder string
	Files  []object.Info
	DatasetOptions
}

// DatasetOptions says how files become a table. The zero value suits any lake.
type DatasetOptions struct {
	// FirstSchema takes the columns from the first file, so that no other is opened unless a query reads it.
	FirstSchema bool
	// NoPartitions makes no columns of KEY=VALUE folders, and TextPartitions makes VARCHAR columns.
	NoPartitions, TextPartitions bool
	// PartitionTypes overrides the types of partition columns, by lower-case name.
	PartitionTypes map[string]types.Type
	// BinaryAsString makes VARCHAR columns of BLOB ones.
	BinaryAsString bool
	// FileName and RowNumber, if not "", name columns with each row's file and its position there.
	FileName, RowNumber string
}

// OpenDataset returns the table of some files: the one from last time if they are as they were.
func (s *Store) OpenDataset(ctx context.Context, d Dataset) (*Snapshot, error) {
	if len(d.Files) == 0 {
		return nil, fault.New(fault.NotFound, "table %q has no data files", d.Name)
	}
	key := fmt.Sprintf("%q %q %q %v", d.Objects.URL(d.Folder), d.Name.Schema, d.Name.Table, d.DatasetOptions)
	return s.remember(key, func(last *Snapshot) bool { return slices.Equal(last.listing, d.Files) }, func() (*Snapshot, error) {
		manifest, err := (&datasetBuilder{Dataset: d, store: s}).build(ctx)
		if err != nil {
			return nil, err
		}
		manifest.Version = VersionOf(key, d.Files...)
		t := s.NewSnapshot(manifest)
		t.listing = d.Files
		return t, nil
	})
}

type datasetBuilder struct {
	Dataset
	store   *Store
	targets []scan.Target
	// partitions has the partition of each file, and keys the column of each of their keys.
	partitions []*partition
	keys       map[string]int
	// fileName and rowNumber are the positions of those columns, or -1.
	fileName, rowNumber int
}

func (b *datasetBuilder) build(ctx context.Context) (Manifest, error) {
	if _, err := KeepFiles(b.Files, func(object.Info) bool { return true }); err != nil {
		return Manifest{}, err
	}
	b.partitions = b.findPartitions()
	footers, err := b.readFooters(ctx)
	if err != nil {
		return Manifest{}, err
	}
	columns, err := mergeColumns(footers)
	if err != nil {
		return Manifest{}, fault.New(fault.Invalid, "the files of table %q disagree: %w", b.Name, err)
	}
	if columns, err = b.addColumns(columns); err != nil {
		return Manifest{}, err
	}
	b.targets = scan.TargetsOf(columns)
	manifest := Manifest{Name: b.Name, Columns: columns, Objects: b.Objects}
	example := footers[slices.IndexFunc(footers, func(f *footer.File) bool { return f != nil })]
	for i, info := range b.Files {
		part := &Part{Part: catalog.Part{Path: b.relative(info), Version: info.Version}, Zones: b.zones(i)}
		part.Open = func(ctx context.Context) (*scan.File, error) {
			opened, err := b.store.footers.Open(ctx, b.Objects, info)
			if err != nil {
				return nil, err
			}
			return b.bind(opened, part.Zones)
		}
		if footers[i] == nil {
			part.Rows = int64(float64(example.Rows) * float64(info.Size) / float64(example.Size))
		} else {
			file, err := b.bind(footers[i], part.Zones)
			if err != nil {
				return Manifest{}, err
			}
			part.Rows, part.RowsExact = file.Rows(), true
			part.file.Store(file)
		}
		manifest.Parts = append(manifest.Parts, part)
	}
	return manifest, nil
}

func (b *datasetBuilder) relative(file object.Info) string {
	if file.Path == b.Folder {
		return path.Base(file.Path)
	}
	return strings.TrimPrefix(file.Path, b.Folder+"/")
}

// readFooters returns the footers that the columns come from, and nil for the other files.
// A damaged file in a partition fails only the queries that read that partition.
func (b *datasetBuilder) readFooters(ctx context.Context) ([]*footer.File, error) {
	footers, damage := make([]*footer.File, len(b.Files)), make([]error, len(b.Files))
	count := len(b.Files)
	if b.FirstSchema {
		count = 1
	}
	err := object.ForEach(ctx, b.Objects, count, func(ctx context.Context, i int) (err error) {
		footers[i], err = b.store.footers.Open(ctx, b.Objects, b.Files[i])
		if fault.CodeOf(err) == fault.Corrupt && len(b.partitions[i].values) > 0 {
			damage[i], err = err, nil
		}
		return err
	})
	if err == nil && !slices.ContainsFunc(footers, func(f *footer.File) bool { return f != nil }) {
		err = damage[0]
	}
	return footers, err
}

// addColumns adds the columns that no file holds.
func (b *datasetBuilder) addColumns(columns []types.Field) ([]types.Field, error) {
	position := func(name string) int {
		return slices.IndexFunc(columns, func(column types.Field) bool { return strings.EqualFold(column.Name, name) })
	}
	for i := range columns {
		if b.BinaryAsString && columns[i].Type == types.Blob {
			columns[i].Type = types.Varchar
		}
	}
	var err error
	add := func(name string, t types.Type) int {
		if name == "" {
			return -1
		}
		if position(name) >= 0 {
			err = fault.New(fault.Invalid, "a column %q cannot be added to %q, which has one", name, b.Name)
		}
		columns = append(columns, types.Field{Name: name, Type: t})
		return len(columns) - 1
	}
	b.rowNumber, b.fileName, b.keys = add(b.RowNumber, types.BigInt), add(b.FileName, types.Varchar), map[string]int{}
	keys := partitionKeys(b.partitions)
	for name := range b.PartitionTypes {
		if keys[name] == nil {
			return nil, fault.New(fault.NotFound, "%q has no partition column %q", b.Name, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		key, at := keys[name], position(name)
		if at < 0 {
			at = add(key.name, types.Null)
		}
		b.keys[name] = at
		if typeErr := b.typePartitions(key, &columns[at]); typeErr != nil {
			return nil, typeErr
		}
		key.fill(columns[at].Type)
	}
	for _, p := range b.partitions {
		p.outline(keys, b.keys, len(columns))
	}
	return columns, err
}

// typePartitions settles the type of a partition column. If files hold the column too, theirs comes first.
func (b *datasetBuilder) typePartitions(key *partitionKey, column *types.Field) error {
	given, isGiven := b.PartitionTypes[strings.ToLower(key.name)]
	switch {
	case isGiven:
		if text, ok := key.allAre(given); !ok {
			return fault.New(fault.Data, "the partition %s=%s of %q is not a %s", key.name, text, b.Name, given)
		}
		column.Type = given
	case b.TextPartitions:
		column.Type = types.Varchar
	default:
		if _, ok := key.allAre(column.Type); !ok || column.Type == types.Null {
			column.Type = key.inferType()
		}
	}
	return nil
}

// zones returns the constant columns of a file.
func (b *datasetBuilder) zones(file int) []*footer.Zone {
	zones := b.partitions[file].zones
	if b.fileName >= 0 {
		zones = append(make([]*footer.Zone, 0, len(b.targets)), zones...)[:len(b.targets)]
		zones[b.fileName] = ConstantZone(types.VarcharOf(strings.ToValidUTF8(b.Files[file].Path, "\uFFFD")))
	}
	return zones
}

func (b *datasetBuilder) bind(opened *footer.File, constants []*footer.Zone) (*scan.File, error) {
	targets := b.targets
	if constants != nil || b.rowNumber >= 0 {
		targets = slices.Clone(targets)
	}
	for i, z := range constants {
		if z != nil {
			targets[i].Names, targets[i].Default = nil, z.Min
		}
	}
	if b.rowNumber >= 0 {
		targets[b.rowNumber].Names = nil
	}
	file, err := BindFile(opened, targets)
	if err == nil && b.rowNumber >= 0 {
		file.Columns[b.rowNumber].RowNumber = true
	}
	return file, err
}
