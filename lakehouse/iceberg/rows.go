package iceberg

import (
	"context"
	"fmt"
	"path"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"chevron/catalog"
	"chevron/fault"
	"chevron/filewriter"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/objectstore"
	"chevron/types"
	"chevron/vector"
)

// rowWriter writes rows as the data files of a table.
type rowWriter struct {
	id       uuid.UUID
	metadata table.Metadata
	spec     iceberg.PartitionSpec
	columns  []types.Field
	keys     []partitionKey
	// stored has the types of the columns as the files hold them, and then those of the keys.
	stored []types.Type
	files  *filewriter.Writer
	// preparers has a *preparer for the index of each worker.
	preparers sync.Map
	account   *function.Account
}

// partitionKey is a field of the spec that is not void.
type partitionKey struct {
	partitionField
	id int
}

// targetFileBytes returns the size at which a data file is full.
func targetFileBytes(metadata table.Metadata) int64 {
	return int64(metadata.Properties().GetInt(table.WriteTargetFileSizeBytesKey, table.WriteTargetFileSizeBytesDefault))
}

// newRowWriter returns a writer of the given columns.
// Of writers with one id, that of the lower group has the earlier rows.
func newRowWriter(
	e *edit, metadata table.Metadata, columns []types.Field, id uuid.UUID, group int,
	account *function.Account,
) (w *rowWriter, err error) {
	w = &rowWriter{id: id, metadata: metadata, spec: metadata.PartitionSpec(), columns: columns, account: account}
	fields := metadata.CurrentSchema().Fields()
	options := filewriter.Options{Format: filewriter.Parquet{}, FileBytes: targetFileBytes(metadata), Account: account}
	for i, field := range fields {
		column := writtenColumn(field)
		column.Field = types.Field{Name: field.Name, Type: storedType(columns[i].Type)}
		options.Columns, w.stored = append(options.Columns, column), append(w.stored, column.Type)
	}
	for position, field := range w.spec.Fields() {
		if _, isVoid := field.Transform.(iceberg.VoidTransform); isVoid {
			continue
		}
		column := positionOf(fields, field.SourceID())
		result, _ := primitiveType(field.Transform.ResultType(fields[column].Type))
		w.keys = append(w.keys, partitionKey{partitionField{position, column, field.Transform, result}, field.FieldID})
		options.Keys, w.stored = append(options.Keys, result), append(w.stored, result)
	}
	var mu sync.Mutex
	begun := 0
	options.Path = func([]types.Value, int) string {
		mu.Lock()
		defer mu.Unlock()
		begun++
		return path.Join(e.files.Folder, dataName(metadata, id, group, begun-1))
	}
	objects := e.objects
	if e.isCreating {
		objects = vacantFolder{objects, e.home.(folder)}
	}
	w.files, err = filewriter.New(objects, options)
	return w, err
}

// vacantFolder keeps the data files of a table that is not yet committed from being read as plain Parquet.
type vacantFolder struct {
	objectstore.Writable
	folder folder
}

func (v vacantFolder) Create(ctx context.Context, path string) (objectstore.Upload, error) {
	upload, err := v.Writable.Create(ctx, path)
	return vacantUpload{upload, v.folder}, err
}

type vacantUpload struct {
	objectstore.Upload
	folder folder
}

func (u vacantUpload) Publish(ctx context.Context) (objectstore.Info, error) {
	if err := u.folder.markVacant(ctx); err != nil {
		return objectstore.Info{}, err
	}
	file, err := u.Upload.Publish(ctx)
	if err == nil {
		// The cleaning up after a dropped table may have come in between. The commit reports a failure.
		_ = u.folder.markVacant(ctx)
	}
	return file, err
}

func writtenColumn(field iceberg.NestedField) filewriter.Column {
	column := filewriter.Column{ID: field.ID, Required: field.Required}
	if nested, ok := field.Type.(iceberg.NestedType); ok {
		column.Children = slice.Map(nested.Fields(), writtenColumn)
	}
	return column
}

// preparer makes the batches that are written, for one goroutine.
type preparer struct {
	storers []*storer
	batch   *vector.Batch
}

func (w *rowWriter) preparerOf(worker catalog.Worker) (*preparer, error) {
	index := 0
	if worker != nil {
		index = worker.Index()
	}
	if known, ok := w.preparers.Load(index); ok {
		return known.(*preparer), nil
	}
	p := &preparer{batch: vector.NewBatch(w.stored).ChargeTo(w.account)}
	for i, column := range w.columns {
		s, err := newStorer(column.Type, w.stored[i])
		if err != nil {
			return nil, err
		}
		p.storers = append(p.storers, s)
	}
	w.preparers.Store(index, p)
	return p, nil
}

func (w *rowWriter) write(ctx context.Context, worker catalog.Worker, rows *vector.Batch) error {
	p, err := w.preparerOf(worker)
	if err != nil {
		return err
	}
	p.batch.Rows = rows.Rows
	for i, s := range p.storers {
		if err := s.store(rows.Columns[i], p.batch.Columns[i]); err != nil {
			return fault.New(fault.Data, "the column %q cannot be written: %w", w.columns[i].Name, err)
		}
	}
	for i, key := range w.keys {
		if err := key.compute(p.batch.Columns[key.column], p.batch.Columns[len(w.columns)+i]); err != nil {
			return fault.New(fault.Data, "the column %q cannot be partitioned: %w", w.columns[key.column].Name, err)
		}
	}
	return w.files.Write(ctx, worker, p.batch)
}

// compute sets the partition of each stored value.
func (k *partitionKey) compute(values, keys *vector.Vector) error {
	if _, isIdentity := k.transform.(iceberg.IdentityTransform); isIdentity {
		keys.Alias(values)
		return nil
	}
	_, isTime := k.transform.(iceberg.TimeTransform)
	keys.Reset(values.Len())
	var last, key types.Value
	for row := range values.Len() {
		value := values.Value(row)
		if value.IsNull() {
			keys.SetNull(row)
			continue
		}
		if last.IsNull() || value.Compare(last) != 0 {
			last, key = value, k.transformed(value)
		}
		if key.IsNull() || isTime && !isNearEpoch(value) {
			return fmt.Errorf("%s has no %s", value, k.transform)
		}
		keys.Set(row, key)
	}
	return nil
}

// finish returns the files, also if it fails.
func (w *rowWriter) finish(ctx context.Context) (*output, error) {
	made := &output{id: w.id}
	files, err := w.files.Finish(ctx)
	for _, file := range files {
		made.objects = append(made.objects, file.Info)
	}
	for i := 0; i < len(files) && err == nil; i++ {
		partition := map[int]any{}
		for j, key := range w.keys {
			partition[key.id] = heldValue(files[i].Key[j])
		}
		var described *iceberg.DataFileBuilder
		described, err = describeFile(w.metadata, w.spec, iceberg.EntryContentData, partition, &files[i])
		if err == nil {
			made.files = append(made.files, described.Build())
		}
	}
	return made, err
}

func (w *rowWriter) discard() { w.files.Discard() }

// describeFile returns a file's entry in a manifest, with the figures that were gathered while it was written.
func describeFile(
	metadata table.Metadata, spec iceberg.PartitionSpec, content iceberg.ManifestEntryContent, partition map[int]any,
	file *filewriter.File,
) (*iceberg.DataFileBuilder, error) {
	url := urlOf(metadata, path.Join(dataFolder, path.Base(file.Path)))
	entry, err := iceberg.NewDataFileBuilder(spec, content, url, iceberg.ParquetFile, partition, nil, nil,
		file.Rows, file.Size)
	if err != nil {
		return nil, err
	}
	sizes, values, nulls, nans := map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int]int64{}
	lower, upper := map[int][]byte{}, map[int][]byte{}
	for _, leaf := range file.Leaves {
		sizes[leaf.ID] = leaf.Bytes
		if leaf.Repeated {
			continue
		}
		values[leaf.ID], nulls[leaf.ID] = leaf.Values, leaf.Nulls
		if leaf.NaNs > 0 || leaf.Lower.Type.Layout() == types.Float {
			nans[leaf.ID] = leaf.NaNs
		}
		// Engines disagree on the order of UUIDs.
		if leaf.Lower.IsNull() || leaf.Upper.IsNull() || leaf.Lower.Type == types.UUID {
			continue
		}
		if lower[leaf.ID], err = boundOf(leaf.Lower); err != nil {
			return nil, err
		}
		if upper[leaf.ID], err = boundOf(leaf.Upper); err != nil {
			return nil, err
		}
	}
	return entry.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls).NaNValueCounts(nans).
		LowerBoundValues(lower).UpperBoundValues(upper).SplitOffsets(file.GroupOffsets), nil
}

func boundOf(value types.Value) ([]byte, error) { return anyLiteralOf(value).MarshalBinary() }

// anyLiteralOf is [literalOf] also for the stored types that no transform takes.
func anyLiteralOf(value types.Value) iceberg.Literal {
	switch value.Type {
	case types.Boolean:
		return iceberg.BoolLiteral(types.As[bool](value))
	case types.Real:
		return iceberg.Float32Literal(types.As[float64](value))
	case types.Double:
		return iceberg.Float64Literal(types.As[float64](value))
	}
	return literalOf(value)
}

// heldValue returns a value of a stored type as iceberg-go holds it in a partition.
func heldValue(value types.Value) any {
	if value.IsNull() {
		return nil
	}
	return anyLiteralOf(value).Any()
}
