package delta

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"chevron/catalog"
	"chevron/fileset"
	"chevron/lakehouse/format"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// state is what the actions so far have made of a table.
type state struct {
	*format.Table
	paths    paths
	protocol *protocol
	metadata *metadata
	files    map[fileID]*add
}

// fileID is what an action adds or removes. A new deletion vector makes a file another.
type fileID struct{ path, deletionVector string }

func (s *state) idOf(file *add) fileID {
	return fileID{s.paths.canonical(file.Path), file.DeletionVector.id(s.paths)}
}

// replay returns the state that the files of a segment make.
func replay(ctx context.Context, table *format.Table, files segment) (*state, error) {
	s := &state{Table: table, paths: pathsOf(table), files: map[fileID]*add{}}
	var sidecars []objectstore.Info
	err := s.applyFiles(ctx, files.checkpoint, func(a action) error {
		if a.Sidecar == nil {
			a.Remove = nil
			s.apply(a)
			return nil
		}
		sidecar, err := s.Find(ctx, path.Join(fileset.DeltaLog, "_sidecars", path.Base(unescape(a.Sidecar.Path))))
		sidecars = append(sidecars, sidecar.Info)
		return err
	})
	apply := func(a action) error {
		s.apply(a)
		return nil
	}
	if err == nil {
		err = s.applyFiles(ctx, sidecars, apply)
	}
	if err != nil {
		return nil, inCheckpoint(err)
	}
	return s, s.applyFiles(ctx, files.commits, apply)
}

// filesAtOnce bounds the files of the log whose actions are held at one time.
const filesAtOnce = 64

// applyFiles reads many files at a time, and passes on their actions in order.
func (s *state) applyFiles(ctx context.Context, files []objectstore.Info, apply func(action) error) error {
	for files := range slices.Chunk(files, filesAtOnce) {
		actions := make([][]action, len(files))
		err := objectstore.ForEach(ctx, s.Objects, len(files), func(ctx context.Context, i int) (err error) {
			actions[i], err = readActions(ctx, s.Table, files[i], stateFields)
			return err
		})
		for _, inFile := range actions {
			// The order within a commit means nothing, so a file that it both removes and adds is there.
			slices.SortStableFunc(inFile, func(a, b action) int {
				return types.CompareBools(a.Remove == nil, b.Remove == nil)
			})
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
	s.protocol = cmp.Or(a.Protocol, s.protocol)
	s.metadata = cmp.Or(a.MetaData, s.metadata)
	if a.Remove != nil {
		delete(s.files, s.idOf(a.Remove))
	}
	if a.Add != nil && a.Add.Path != "" {
		s.files[s.idOf(a.Add)] = a.Add
	}
}

const maxReaderVersion = 3

// readerFeatures has those that are implemented.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview",
	"v2Checkpoint", "vacuumProtocolCheck",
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

// mapsColumns reports whether the protocol has column mapping, without which the table's setting for it is void.
func (p *protocol) mapsColumns() bool {
	return p.MinReaderVersion == 2 || slices.Contains(p.ReaderFeatures, "columnMapping")
}

const uuidPattern = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`

// nativeName matches how Spark and delta-rs name a data file, or how Trino does, after its query.
// A UUID alone tells nothing, since pyarrow and Polars put one in the names of plain files.
var nativeName = regexp.MustCompile(
	`^part-\d{5,}-` + uuidPattern + `[-.]c\d{3}|^\d{8}_\d{6}_\d{5}_\w{5}[-_]` + uuidPattern)

func (s *state) manifest(ctx context.Context) (parquetstore.Manifest, error) {
	if err := s.checkProtocol(); err != nil {
		return parquetstore.Manifest{}, err
	}
	schema, err := parseSchema(s.Table, s.metadata, s.protocol)
	if err != nil {
		return parquetstore.Manifest{}, err
	}
	ids := slices.SortedFunc(maps.Keys(s.files), func(a, b fileID) int { return cmp.Compare(a.path, b.path) })
	var imported []string
	for i, id := range ids {
		if i > 0 && id.path == ids[i-1].path {
			return parquetstore.Manifest{}, s.Damaged("its log adds %q twice", id.path)
		}
		if s.files[id].Stats != "" && !nativeName.MatchString(path.Base(id.path)) {
			imported = append(imported, id.path)
		}
	}
	trusted, err := s.ZonesOfImported(ctx, imported, schema.targets)
	if err != nil {
		return parquetstore.Manifest{}, err
	}
	manifest := parquetstore.Manifest{Name: s.Name, Columns: scan.FieldsOf(schema.targets), Objects: s.Objects}
	manifest.Reading = fmt.Sprintf("%q %s", s.metadata.PartitionColumns, parquetstore.DescribeTargets(schema.targets))
	for _, id := range ids {
		part, err := s.part(schema, id, trusted[id.path])
		if err != nil {
			return parquetstore.Manifest{}, err
		}
		manifest.Parts = append(manifest.Parts, part)
		manifest.Bytes += part.Footprint()
	}
	return manifest, nil
}

// part returns a file as a part. The trusted zones, if there are any, replace those of its statistics.
func (s *state) part(schema *schema, id fileID, trusted []*footer.Zone) (*parquetstore.Part, error) {
	file := s.files[id]
	part := &parquetstore.Part{
		Part:  catalog.Part{Path: id.path, Version: fmt.Sprint(file.Size, id.deletionVector)},
		Zones: make([]*footer.Zone, len(schema.targets)),
	}
	part.Rows, part.RowsExact = schema.readStatistics(file.Stats, part.Zones)
	if !part.RowsExact {
		const valueBytes = 4 // a guess at a compressed value
		part.Rows = file.Size / int64(valueBytes*len(schema.targets))
	}
	copy(part.Zones, trusted)
	deleted := file.DeletionVector
	if deleted != nil {
		part.Rows = max(part.Rows-deleted.Cardinality, 0)
	}
	content := fmt.Appendf(nil, "%q %d %d %q", id.path, file.Size, part.Rows, id.deletionVector)
	if deleted != nil {
		content = fmt.Appendf(content, " %d %d", deleted.SizeInBytes, deleted.Cardinality)
	}
	for _, column := range schema.partitions {
		text, t := partitionText(file.PartitionValues, schema.storedNames[column]), schema.targets[column].Type
		value, ok := partitionValue(text, t)
		if !ok {
			return nil, s.Damaged("the partition value %q of %q is not a %s", text, id.path, t)
		}
		part.Zones[column] = parquetstore.ConstantZone(value)
		content = fmt.Appendf(content, " %q", text)
	}
	part.Content = catalog.IdentityOf(content)
	if !nativeName.MatchString(path.Base(id.path)) {
		part.Locate = s.Locator(id.path)
	}
	table, paths := s.Table, s.paths // the part outlives the state
	part.Open = func(ctx context.Context) (*scan.File, error) {
		targets := slices.Clone(schema.targets)
		for _, column := range schema.partitions {
			targets[column] = scan.Target{Field: targets[column].Field, Default: part.Zones[column].Min}
		}
		opened, err := table.OpenPart(ctx, id.path, targets)
		if err != nil || deleted == nil {
			return opened, err
		}
		return opened, deleted.apply(ctx, table, paths, opened)
	}
	return part, nil
}
