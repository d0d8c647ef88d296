package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"chevron/internal/civil"
	"chevron/objectstore"
)

// These mirror the Avro records of the specification, as far as a reader needs them. iceberg-go's own readers
// refuse legal manifests: those with names outside ASCII, and those with the retired fields of format 1.

// listedManifest is a row of a manifest list.
type listedManifest struct {
	Path string `avro:"manifest_path"`
	// Length is the size of the manifest in bytes. It and the counts are 0 if they are not given.
	Length   int64 `avro:"manifest_length"`
	Added    int   `avro:"added_files_count"`
	Existing int   `avro:"existing_files_count"`
	Deleted  int   `avro:"deleted_files_count"`
	// Older writers give the counts these names.
	AddedData    int `avro:"added_data_files_count"`
	ExistingData int `avro:"existing_data_files_count"`
	DeletedData  int `avro:"deleted_data_files_count"`
	// SpecID is nil if there is no list.
	SpecID   *int  `avro:"partition_spec_id"`
	Sequence int64 `avro:"sequence_number"`
}

type manifestEntry struct {
	Status   iceberg.ManifestEntryStatus `avro:"status"`
	Sequence *int64                      `avro:"sequence_number"`
	File     listedFile                  `avro:"data_file"`
}

// listedFile is a data file, a delete file or a deletion vector.
type listedFile struct {
	Content      iceberg.ManifestEntryContent `avro:"content"`
	Path         string                       `avro:"file_path"`
	Format       string                       `avro:"file_format"`
	RawPartition map[string]any               `avro:"partition"`
	Rows         int64                        `avro:"record_count"`
	Size         int64                        `avro:"file_size_in_bytes"`
	Values       metrics[int64]               `avro:"value_counts"`
	Nulls        metrics[int64]               `avro:"null_value_counts"`
	NaNs         metrics[int64]               `avro:"nan_value_counts"`
	Lower        metrics[[]byte]              `avro:"lower_bounds"`
	Upper        metrics[[]byte]              `avro:"upper_bounds"`
	EqualityIDs  []int                        `avro:"equality_ids"`
	// Referenced, if not empty, is the one data file whose rows are deleted.
	Referenced    string `avro:"referenced_data_file"`
	ContentOffset *int64 `avro:"content_offset"`
	ContentSize   *int64 `avro:"content_size_in_bytes"`

	spec *partitionSpec
	// partition has a value for each field of the spec, in a form that [valueOf] takes.
	partition []any
	// sequence is the data sequence number, which orders deletes and rows.
	sequence int64
}

// metrics has a figure for some of a file's fields.
type metrics[T any] []struct {
	ID    int `avro:"key"`
	Value T   `avro:"value"`
}

func (m metrics[T]) byID() map[int]T {
	figures := make(map[int]T, len(m))
	for _, figure := range m {
		figures[figure.ID] = figure.Value
	}
	return figures
}

func (f *listedFile) hasFormat(wanted iceberg.FileFormat) bool {
	return strings.EqualFold(f.Format, string(wanted))
}

// checkTotals fails if a snapshot, which may be nil, has fewer live files than its summary counts.
// Avro has no end marker, so nothing else shows that a manifest list was cut between two blocks.
func (f *files) checkTotals(snapshot *table.Snapshot, live int) error {
	if snapshot == nil || snapshot.Summary == nil {
		return nil
	}
	total := 0
	for _, key := range []string{"total-data-files", "total-delete-files"} {
		count, _ := strconv.Atoi(snapshot.Summary.Properties[key]) // a total that is not given asks for no files
		total += count
	}
	if live < total {
		return f.Damaged("its snapshot %d has %d files, but its manifests list %d; %q may be cut short",
			snapshot.SnapshotID, total, live, snapshot.ManifestList)
	}
	return nil
}

func (f *files) manifestsOf(ctx context.Context, snapshot *table.Snapshot) ([]listedManifest, error) {
	switch {
	case snapshot == nil:
		return nil, nil
	case snapshot.ManifestList != "":
		return f.readManifestList(ctx, snapshot.ManifestList)
	case snapshot.ManifestLocations == nil:
		return nil, f.Damaged("its snapshot %d names no manifests", snapshot.SnapshotID)
	}
	// In format 1 a snapshot may name its manifests itself.
	manifests := make([]listedManifest, len(snapshot.ManifestLocations))
	for i, url := range snapshot.ManifestLocations {
		manifests[i].Path = url
	}
	return manifests, nil
}

func (f *files) readManifestList(ctx context.Context, url string) (manifests []listedManifest, _ error) {
	reader, _, err := f.openAvro(ctx, url)
	if err != nil {
		return nil, err
	}
	defer reader.Close() //nolint:errcheck // it only frees the codec
	err = eachRecord(ctx, f, reader, url, func(listed *listedManifest) error {
		manifests = append(manifests, *listed)
		return nil
	})
	return manifests, err
}

// isCutShort reports whether a manifest has lost whole blocks, which Avro does not show.
// Its size alone does not tell, since a tool that rewrites the paths in a manifest may leave the old length listed.
func (m listedManifest) isCutShort(size int64, entries int) bool {
	counted := m.Added + m.Existing + m.Deleted + m.AddedData + m.ExistingData + m.DeletedData
	return size < m.Length && (counted == 0 || entries < counted)
}

// eachLiveFile passes the files of a manifest that have not been deleted to visit.
func (l *layout) eachLiveFile(
	ctx context.Context, f *files, listed listedManifest, visit func(*listedFile) error,
) error {
	reader, size, err := f.openAvro(ctx, listed.Path)
	if err != nil {
		return err
	}
	defer reader.Close()                                                      //nolint:errcheck // it only frees the codec
	specID, _ := strconv.Atoi(string(reader.Metadata()["partition-spec-id"])) // the first spec, if it is not given
	if listed.SpecID != nil {
		specID = *listed.SpecID
	}
	spec := l.specs[specID]
	if spec == nil {
		return l.Damaged("%q has the partition spec %d, which its metadata lacks", listed.Path, specID)
	}
	stored := partitionLayout(reader.Schema(), spec.PartitionSpec)
	entries := 0
	err = eachRecord(ctx, l.files, reader, listed.Path, func(entry *manifestEntry) error {
		entries++
		file := &entry.File
		switch {
		case entry.Status == iceberg.EntryStatusDELETED:
			return nil
		case entry.Status != iceberg.EntryStatusADDED && entry.Status != iceberg.EntryStatusEXISTING || file.Path == "":
			return l.Damaged("%q has an entry that cannot be read", listed.Path)
		case entry.Sequence != nil:
			file.sequence = *entry.Sequence
		case entry.Status == iceberg.EntryStatusADDED:
			file.sequence = listed.Sequence
		}
		file.spec, file.partition = spec, make([]any, len(stored))
		for j, field := range stored {
			file.partition[j] = absent{}
			if field != nil {
				file.partition[j] = fromAvro(file.RawPartition[field.Name], &field.Type)
			}
		}
		file.RawPartition = nil
		return visit(file)
	})
	if err == nil && listed.isCutShort(size, entries) {
		return l.Damaged("%q is cut short: it has %d of %d bytes", listed.Path, size, listed.Length)
	}
	return err
}

// absent is the value of a partition field that a manifest does not have.
type absent struct{}

// partitionLayout returns the field of a manifest's partitions for each field of a spec, or nil if there is none.
// Early tables have no ids in the one or the other, and go by position.
func partitionLayout(entry *avro.Schema, spec *iceberg.PartitionSpec) []*avro.SchemaField {
	stored := memberOf(memberOf(entry.Root(), "data_file"), "partition").Fields
	layout := make([]*avro.SchemaField, spec.NumFields())
	for i := range layout {
		for j := range stored {
			if fmt.Sprint(stored[j].Props["field-id"]) == strconv.Itoa(spec.Field(i).FieldID) {
				layout[i] = &stored[j]
			}
		}
	}
	if slices.Contains(layout, nil) && len(stored) == len(layout) {
		for i := range layout {
			layout[i] = &stored[i]
		}
	}
	return layout
}

// memberOf returns the type of a field of a record. It is empty if there is no such field.
func memberOf(record *avro.SchemaNode, name string) *avro.SchemaNode {
	for i := range record.Fields {
		if record.Fields[i].Name == name {
			return withoutNull(&record.Fields[i].Type)
		}
	}
	return new(avro.SchemaNode)
}

func withoutNull(t *avro.SchemaNode) *avro.SchemaNode {
	for i := range t.Branches {
		if t.Branches[i].Type != "null" {
			return &t.Branches[i]
		}
	}
	return t
}

// fromAvro returns a decoded value in the unit in which it is stored, and so that it prints alike once it is promoted.
func fromAvro(decoded any, t *avro.SchemaNode) any {
	t = withoutNull(t)
	switch x := decoded.(type) {
	case time.Time:
		if t.LogicalType == "date" {
			return iceberg.Date(civil.FloorDiv(x.Unix(), secondsPerDay))
		}
		if strings.HasSuffix(t.LogicalType, "nanos") {
			return iceberg.TimestampNano(x.UnixNano())
		}
		return x.UnixMicro()
	case time.Duration:
		return x.Microseconds()
	case float32:
		return float64(x)
	case [16]byte:
		return string(x[:])
	case []byte:
		return string(x)
	}
	return decoded
}

// readAvro returns the content of a manifest or a list.
func (f *files) readAvro(ctx context.Context, url string) ([]byte, error) {
	if content, isStaged := f.staged[url]; isStaged {
		return content, nil
	}
	if isOwn(url) {
		ctx = objectstore.Unsettled(ctx)
	}
	return f.Read(ctx, f.relocate(url))
}

// openAvro returns a reader of a manifest or a list, which must be closed, and the size of the file.
func (f *files) openAvro(ctx context.Context, url string) (*ocf.Reader, int64, error) {
	content, err := f.readAvro(ctx, url)
	if err != nil {
		return nil, 0, err
	}
	const encryptedMagic = "AGS1"
	if bytes.HasPrefix(content, []byte(encryptedMagic)) {
		return nil, 0, f.Unsupported("encryption")
	}
	reader, err := ocf.NewReader(bytes.NewReader(content),
		ocf.WithSchemaOpts(avro.WithLaxNames(nil)), ocf.WithDecodeOpts(avro.SkipUnknown()))
	if err != nil {
		return nil, 0, f.Damaged("%q cannot be read: %w", url, err)
	}
	return reader, int64(len(content)), nil
}

// eachRecord passes the records of a file to visit, which may keep them.
func eachRecord[T any](ctx context.Context, f *files, reader *ocf.Reader, url string, visit func(*T) error) error {
	for ctx.Err() == nil {
		record := new(T)
		switch err := reader.Decode(record); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return f.Damaged("%q cannot be read: %w", url, err)
		}
		if err := visit(record); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
