package parquetstore

import (
	"context"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/semaphore"

	"chevron/catalog"
	"chevron/fileset"
	"chevron/internal/memory"
	"chevron/internal/slice"
	"chevron/objectstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/parquetstore/textfile"
	"chevron/types"
)

// FindText is [Catalog.Find] for the files that are [textfile.TableFiles].
func (c *Catalog) FindText(ctx context.Context, name string) (objectstore.Info, error) {
	return c.store.textTables.FindTable(ctx, c.objects, name)
}

// TextFiles is [fileset.Lister.DataFiles] for CSV and JSON. The caller leaves out the files without their suffixes.
func (s *Store) TextFiles(
	ctx context.Context, objects objectstore.Store, root objectstore.Info,
) ([]objectstore.Info, error) {
	return s.textLister.DataFiles(ctx, objects, root)
}

// OpenText returns the table of some CSV or JSON files: the one from last time if they are as they were.
// Of the dataset's options it heeds those for partitions, and the column for the file's name.
func (s *Store) OpenText(ctx context.Context, d Dataset, options textfile.Options) (*Snapshot, error) {
	key := fmt.Sprintf("%q %q %q %v %s",
		d.Objects.URL(d.Folder), d.Name.Schema, d.Name.Table, d.DatasetOptions, options.Key())
	version := objectstore.VersionOf(key, d.Files...)
	return s.Remember(ctx, key, version, func(*Snapshot) (*Snapshot, error) {
		account := s.Account("sampling the files of " + d.Name.String())
		defer account.Close()
		files, err := s.sampleFiles(ctx, account, d, &options)
		if err != nil {
			return nil, err
		}
		table, err := textfile.NewTable(ctx, account, d.Name, files)
		if err != nil {
			return nil, err
		}
		manifest, err := s.textManifest(d, table, files)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(files, func(f *textfile.File) bool { return f.Info().Fresh }) {
			manifest.Version = version
		}
		return s.NewSnapshot(manifest, nil), nil
	})
}

// textDataset is what a snapshot of text files was made of.
type textDataset struct {
	Dataset
	table *textfile.Table
	files []*textfile.File
}

// CanReread implements [catalog.Rereader].
func (t *Snapshot) CanReread(column int, as types.Type) bool {
	// The name of a folder may give a column its value in place of the file.
	isPartition := func(part *Part) bool { return part.Zones != nil && part.Zones[column] != nil }
	return t.manifest.text != nil && t.manifest.text.table.CanReread(column, as) &&
		!slices.ContainsFunc(t.manifest.Parts, isPartition)
}

// Reread implements [catalog.Rereader].
func (t *Snapshot) Reread(_ context.Context, readings []catalog.Reading) (catalog.Table, error) {
	text := t.manifest.text
	table, err := text.table.Reread(t.Name(), text.files, readings)
	if err != nil {
		return nil, err
	}
	manifest, err := t.store.textManifest(text.Dataset, table, text.files)
	if err != nil {
		return nil, err
	}
	extended := t.store.NewSnapshot(manifest, nil)
	extended.facts.Parts = nil // the statistics under its name lack the further columns
	return extended, nil
}

// sampleKey names the sample of a version of a file under some options.
type sampleKey struct{ url, path, version, options string }

func (s *Store) sampleFiles(
	ctx context.Context, account *memory.Account, d Dataset, options *textfile.Options,
) ([]*textfile.File, error) {
	files, described := make([]*textfile.File, len(d.Files)), options.Key()
	return files, objectstore.ForEach(ctx, d.Objects, len(files), func(ctx context.Context, i int) error {
		info := d.Files[i]
		key := sampleKey{d.Objects.URL(info.Path), info.Path, info.Version, described}
		if kept, ok := s.derived.Get(key); ok && !info.Fresh {
			files[i] = kept.(*textfile.File)
			return nil
		}
		if err := fileset.RequirePresent(info); err != nil {
			return err
		}
		if s.textSlots.Acquire(ctx, 1) != nil {
			return context.Cause(ctx)
		}
		defer s.textSlots.Release(1)
		file, err := textfile.Sample(ctx, account, d.Objects, info, options)
		if err != nil {
			return err
		}
		files[i] = file
		if !file.Info().Fresh {
			s.derived.Put(key, file, file.Footprint())
		}
		return account.Reserve(file.Footprint())
	})
}

func (s *Store) textManifest(d Dataset, table *textfile.Table, files []*textfile.File) (Manifest, error) {
	columns, err := d.addAskedColumns(table.Fields())
	if err != nil {
		return Manifest{}, err
	}
	fileName := len(columns) - 1
	paths := slice.Map(d.Files, d.relative)
	partitions := d.ParsePartitions(paths)
	columns, err = d.AddPartitionColumns(d.Name, columns, partitions)
	if err != nil {
		return Manifest{}, err
	}
	columns = slices.Concat(columns, table.RereadFields())
	manifest := Manifest{Name: d.Name, Columns: columns, Objects: d.Objects, text: &textDataset{d, table, files}}
	manifest.Reading = d.reading() + table.Signature()
	targets := scan.TargetsOf(columns)
	for i, file := range files {
		part := &Part{Part: catalog.Part{Path: paths[i], Version: file.Info().Version}}
		part.Rows, part.RowsExact = file.Rows()
		part.url = d.Objects.URL(file.Info().Path)
		if partitions[i].HasKeys() || d.FileName != "" {
			part.Zones = make([]*footer.Zone, len(columns))
		}
		for _, constant := range partitions[i].Values {
			part.Zones[constant.Column] = ConstantZone(constant.Value)
		}
		if d.FileName != "" {
			part.Zones[fileName] = fileNameZone(file.Info())
		}
		if !file.Info().Fresh {
			part.Content = contentOf(file.Info(), describeConstants(targets, part.Zones))
		}
		text := &textPart{store: s, objects: d.Objects, file: file, table: table, indexing: semaphore.NewWeighted(1)}
		part.Open = func(ctx context.Context) (*scan.File, error) {
			opened, err := text.open(ctx)
			if err != nil {
				return nil, err
			}
			return BindFile(opened, withConstants(targets, part.Zones))
		}
		manifest.Parts = append(manifest.Parts, part)
		manifest.Bytes += part.Footprint() + file.Footprint()
	}
	return manifest, nil
}

// textPart is a text file in one snapshot.
type textPart struct {
	store   *Store
	objects objectstore.Store
	file    *textfile.File
	table   *textfile.Table

	// indexing is held while groups is set or read. The part keeps those, since to find them is to read all the file.
	indexing  *semaphore.Weighted
	groups    []footer.TextGroup
	isIndexed bool
}

// textIndexKey names the row groups of a [textfile.Reader] by its identity.
type textIndexKey string

func (p *textPart) open(ctx context.Context) (*footer.File, error) {
	if p.indexing.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer p.indexing.Release(1)
	reader, info := p.table.NewReader(p.file, p.store.copies), p.file.Info()
	if !p.isIndexed {
		groups, err := Derive(p.store, textIndexKey(reader.Identity()), func() ([]footer.TextGroup, int64, error) {
			account := p.store.Account("indexing " + path.Base(info.Path))
			defer account.Close()
			groups, err := reader.Index(ctx, account, p.store.textSlots)
			const groupBytes = 32
			return groups, groupBytes * int64(len(groups)), err
		})
		if err != nil {
			return nil, err
		}
		p.groups, p.isIndexed = groups, true
	}
	return footer.OfText(p.objects, info, reader, p.groups), nil
}
