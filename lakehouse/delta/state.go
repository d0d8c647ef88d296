package delta

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"

	"chevron/catalog"
	"chevron/lakehouse/format"
	"chevron/parquetstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/object"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// state is what the actions so far have made of a table.
type state struct {
	*format.Table
	protocol *protocol
	metadata *metadata
	files    map[fileID]*add
}

// fileID is what an action adds or removes. A new deletion vector makes a file another.
type fileID struct{ path, deletionVector string }

func (a *add) id() fileID { return fileID{unescape(a.Path), a.DeletionVector.id()} }

// unescape returns the location that a path of the log, which is a URI, stands for.
func unescape(uri string) string {
	if location, err := url.PathUnescape(uri); err == nil {
		return location
	}
	return uri
}

func (s *state) replay(ctx context.Context, checkpoint, commits []object.Info) error {
	var sidecars []object.Info
	err := s.applyFiles(ctx, checkpoint, func(a action) error {
		if a.Remove = nil; a.Sidecar == nil {
			s.apply(a)
			return nil
		}
		sidecar, err := s.Find(ctx, path.Join(parquetstore.DeltaLog, "_sidecars", path.Base(unescape(a.Sidecar.Path))))
		sidecars = append(sidecars, sidecar.Info)
		return err
	})
	if err != nil {
		return err
	}
	return s.applyFiles(ctx, slices.Concat(sidecars, commits), func(a action) error {
		s.apply(a)
		return nil
	})
}

// applyFiles reads many files at a time, and passes on their actions in order.
func (s *state) applyFiles(ctx context.Context, files []object.Info, apply func(action) error) error {
	const filesAtOnce = 64
	for files := range slices.Chunk(files, filesAtOnce) {
		actions := make([][]action, len(files))
		err := object.ForEach(ctx, s.Objects, len(files), func(ctx context.Context, i int) (err error) {
			actions[i], err = readActions(ctx, s.Table, files[i])
			return err
		})
		for _, inFile := range actions {
			// The order within a commit means nothing, so a file that it both removes and adds is there.
			slices.SortStableFunc(inFile, func(a, b action) int { return types.CompareBools(a.Remove == nil, b.Remove == nil) })
			for i := 0; i < len(inFile) && err == nil; i++ {
				err = apply(inFile[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *state) apply(a action) {
	s.protocol, s.metadata = cmp.Or(a.Protocol, s.protocol), cmp.Or(a.MetaData, s.metadata)
	if a.Remove != nil {
		delete(s.files, a.Remove.id())
	}
	if a.Add != nil && a.Add.Path != "" {
		s.files[a.Add.id()] = a.Add
	}
}

const maxReaderVersion = 3

// readerFeatures has those that are implemented. A variant column is refused where there is one.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint", "vacuumProtocolCheck",
	"variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

func (s *state) checkProtocol() error {
	switch {
	case s.protocol == nil || s.metadata == nil:
		return s.Damaged("its log gives no protocol or no schema")
	case s.protocol.MinReaderVersion > maxReaderVersion:
		return s.Unsupported("version %d of the Delta Lake reader protocol", s.protocol.MinReaderVersion)
	case cmp.Or(s.metadata.Format.Provider, "parquet") != "parquet":
		return s.Unsupported("data files in the %s format", s.metadata.Format.Provider)
	}
	for _, feature := range s.protocol.ReaderFeatures {
		if !slices.Contains(readerFeatures, feature) {
			return s.Unsupported("the Delta Lake reader feature %q", feature)
		}
	}
	return nil
}

func (s *state) manifest() (parquetstore.Manifest, error) {
	if err := s.checkProtocol(); err != nil {
		return parquetstore.Manifest{}, err
	}
	schema, err := parseSchema(s.Table, s.metadata)
	if err != nil {
		return parquetstore.Manifest{}, err
	}
	ids := slices.SortedFunc(maps.Keys(s.files), func(a, b fileID) int { return cmp.Compare(a.path, b.path) })
	manifest := parquetstore.Manifest{Name: s.Name, Columns: scan.FieldsOf(schema.targets), Objects: s.Objects}
	for i, id := range ids {
		if i > 0 && id.path == ids[i-1].path {
			return parquetstore.Manifest{}, s.Damaged("its log adds %q twice", id.path)
		}
		part, err := newPart(s.Table, schema, id, s.files[id])
		if err != nil {
			return parquetstore.Manifest{}, err
		}
		manifest.Parts = append(manifest.Parts, part)
	}
	return manifest, nil
}

func newPart(table *format.Table, schema *schema, id fileID, file *add) (*parquetstore.Part, error) {
	part := &parquetstore.Part{
		Part:  catalog.Part{Path: id.path, Version: fmt.Sprint(file.Size, id.deletionVector)},
		Zones: make([]*footer.Zone, len(schema.targets)),
	}
	if part.Rows, part.RowsExact = schema.readStatistics(file.Stats, part.Zones); !part.RowsExact {
		const valueBytes = 4
		part.Rows = file.Size / int64(valueBytes*len(schema.targets))
	}
	deleted := file.DeletionVector
	if deleted != nil {
		part.Rows = max(part.Rows-deleted.Cardinality, 0)
	}
	for _, column := range schema.partitions {
		text := file.PartitionValues[schema.storedNames[column]]
		value, ok := parquetstore.ParseValue(text, schema.targets[column].Type)
		if text == "" {
			value = types.Value{}
		} else if !ok {
			return nil, table.Damaged("the partition value %q of %q is not a %s", text, id.path, schema.targets[column].Type)
		}
		part.Zones[column] = parquetstore.ConstantZone(value)
	}
	part.Open = func(ctx context.Context) (*scan.File, error) {
		targets := slices.Clone(schema.targets)
		for _, column := range schema.partitions {
			targets[column] = scan.Target{Field: targets[column].Field, Default: part.Zones[column].Min}
		}
		opened, err := table.OpenPart(ctx, id.path, targets)
		if err != nil || deleted == nil {
			return opened, err
		}
		return opened, deleted.apply(ctx, table, opened)
	}
	return part, nil
}
