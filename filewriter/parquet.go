package filewriter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/objectstore"
)

// Parquet is the [Format] of that name, with only what every reader knows: version 1 pages, plain or with a dictionary.
// Each column chunk has statistics and a page index.
type Parquet struct {
	// Compression is snappy if empty, or else zstd, gzip, lz4, brotli or uncompressed. Level is zero for the usual one.
	Compression string
	Level       int
	// RowGroupRows is zero for the usual length.
	RowGroupRows int
	// Metadata goes into the footer.
	Metadata map[string]string
}

const (
	// usualRowGroupRows is one stripe of our scan, and also DuckDB's choice.
	usualRowGroupRows = 122_880
	// maxRowGroupBytes is in memory, and makes about the 64 to 128 MiB that readers expect a row group to stay below.
	maxRowGroupBytes = 128 << 20
	// maxRowGroupRows is more than those bytes hold.
	maxRowGroupRows = 1 << 30

	magic = "PAR1"
	// createdBy has the version of this encoder. Raise it with each repair, so that readers can tell the files apart.
	createdBy   = application + "1.0.0 (build filewriter)"
	application = "chevron version "
)

// Wrote reports whether a file is a Parquet file of this package.
func Wrote(ctx context.Context, objects objectstore.Store, file objectstore.Info) (bool, error) {
	// Only three bytes for each column follow the writer's name in a footer.
	const tailBytes = 64 << 10
	tail := make([]byte, min(file.Size, tailBytes))
	err := objects.Read(ctx, file, file.Size-int64(len(tail)), tail)
	end := len(tail) - len(magic) - lengthSize
	if err != nil || end < 0 || !bytes.HasSuffix(tail, []byte(magic)) {
		return false, err
	}
	footer := tail[max(end-int(binary.LittleEndian.Uint32(tail[end:])), 0):end]
	return bytes.Contains(footer, []byte(application)), nil
}

func (p Parquet) layOut(columns []Column) (layout, error) {
	compression, err := compressionOf(cmp.Or(p.Compression, "snappy"), p.Level, false)
	if err != nil {
		return layout{}, err
	}
	schema, err := newParquetSchema(columns)
	newEncoder := func(account *memory.Account) encoder {
		return &parquetEncoder{schema: schema, metadata: p.Metadata, chunks: newChunkEncoder(account, compression)}
	}
	return layout{min(cmp.Or(p.RowGroupRows, usualRowGroupRows), maxRowGroupRows), maxRowGroupBytes, newEncoder}, err
}

type parquetEncoder struct {
	schema   *parquetSchema
	metadata map[string]string
	chunks   *chunkEncoder
	// content is the row group, and rowGroup its chunks, with offsets from its start.
	content  []byte
	rowGroup []chunk
}

func (e *parquetEncoder) encode(ctx context.Context, pieces []piece) error {
	e.content = e.content[:0]
	e.rowGroup = make([]chunk, len(e.schema.leaves))
	for i, leaf := range e.schema.leaves {
		var err error
		if e.rowGroup[i], err = e.chunks.encode(ctx, leaf, pieces, &e.content); err != nil {
			return err
		}
	}
	return nil
}

func beginParquet(file *openFile) error {
	if file.Size > 0 {
		return nil
	}
	return file.write([]byte(magic))
}

func (e *parquetEncoder) appendTo(file *openFile) error {
	if err := beginParquet(file); err != nil {
		return err
	}
	var footerBytes int64
	for i := range e.rowGroup {
		e.rowGroup[i].start += file.Size
		footerBytes += e.rowGroup[i].memoryBytes()
	}
	if err := file.account.Reserve(footerBytes); err != nil {
		return err
	}
	file.GroupOffsets = append(file.GroupOffsets, file.Size)
	file.rowGroups = append(file.rowGroups, e.rowGroup)
	return file.write(e.content)
}

func (e *parquetEncoder) finish(file *openFile) error {
	if err := beginParquet(file); err != nil {
		return err
	}
	footer := e.footerOf(file)
	// All column indexes come first and then all offset indexes, so that a reader fetches each kind at once.
	var tail []byte
	for _, appendIndex := range []func(*chunk, *format.ColumnChunk, []byte, int64) []byte{
		(*chunk).appendColumnIndex, (*chunk).appendOffsetIndex,
	} {
		for i, rowGroup := range file.rowGroups {
			for j := range rowGroup {
				tail = appendIndex(&rowGroup[j], &footer.RowGroups[i].Columns[j], tail, file.Size)
			}
		}
	}
	encoded := marshal(footer)
	if len(encoded) > math.MaxInt32 {
		return fault.New(fault.Exhausted, "the footer of a Parquet file would be over 2 GiB; write several files")
	}
	tail = binary.LittleEndian.AppendUint32(append(tail, encoded...), uint32(len(encoded)))
	for i, leaf := range e.schema.leaves {
		file.Leaves = append(file.Leaves, metricsOf(leaf, i, file.rowGroups))
	}
	return file.write(append(tail, magic...))
}

func (e *parquetEncoder) footerOf(file *openFile) *format.FileMetaData {
	footer := &format.FileMetaData{
		Version: 1, Schema: e.schema.elements, NumRows: file.Rows, CreatedBy: createdBy,
		RowGroups: make([]format.RowGroup, len(file.rowGroups)),
	}
	for _, key := range slices.Sorted(maps.Keys(e.metadata)) {
		footer.KeyValueMetadata = append(footer.KeyValueMetadata, format.KeyValue{Key: key, Value: e.metadata[key]})
	}
	for range e.schema.leaves {
		footer.ColumnOrders = append(footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	for i, chunks := range file.rowGroups {
		rowGroup := &footer.RowGroups[i]
		rowGroup.NumRows, rowGroup.FileOffset = chunks[0].rows, chunks[0].start
		rowGroup.Ordinal = int16(min(i, math.MaxInt16)) // only encrypted files need it
		for j := range chunks {
			rowGroup.Columns = append(rowGroup.Columns, format.ColumnChunk{MetaData: chunks[j].describe()})
			rowGroup.TotalByteSize += chunks[j].uncompressedSize
			rowGroup.TotalCompressedSize += chunks[j].size
		}
	}
	return footer
}

// marshal encodes one of the format's structures, which can fail only if its Go type is faulty.
func marshal(structure any) []byte {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
	if err != nil {
		panic(err)
	}
	return encoded
}
