// Package footer reads what a Parquet file says about itself: its schema, where its
// column chunks and pages lie, and what values they can hold.
package footer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unique"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"chevron/fault"
	"chevron/internal/idle"
	"chevron/internal/memory"
	"chevron/objectstore"
	"chevron/parquetstore/schema"
)

const (
	magic, encryptedMagic = "PAR1", "PARE"
	// A file ends with the length of its footer and the magic.
	trailerSize = 8
	// tailSize is read at once in the hope that it holds the whole footer.
	tailSize = 64 << 10
	// Where a second request costs more than spare bytes, the guess grows with the file.
	remoteTailShare, maxRemoteTail = 1024, 1 << 20
	// These are far above any real file. They keep a damaged footer from filling memory or overflowing a sum.
	maxFooterSize = 1 << 29
	maxFileRows   = 1 << 36
	maxChunkSize  = 1 << 36
	// Padding is the spare capacity of the buffers that [File.Read] returns, for decoders that read ahead.
	Padding = 64
)

// Identity stands for the content of a file.
type Identity = unique.Handle[string]

// File is one version of a Parquet file. It is immutable.
type File struct {
	objectstore.Info
	Identity  Identity
	Schema    *schema.Schema
	RowGroups []RowGroup
	Rows      int64
	// Declared is nil, unless the key-value metadata gave columns other types than Parquet's
	// schema does. It is then the same file with the latter, which is what table formats list.
	Declared *File
	// Text is nil unless the file is not Parquet at all; see [OfText].
	Text Text

	// leafTrusts has one for each leaf.
	leafTrusts []leafTrust
	objects    objectstore.Store
	cache      *Cache
}

// RowGroup is a run of rows, with a chunk for each leaf of the schema.
type RowGroup struct {
	FirstRow, Rows   int64
	UncompressedSize int64
	Chunks           []Chunk
	// Text is where the rows are in a [Text].
	Text Extent
}

// Chunk is the pages of one leaf in one row group.
type Chunk struct {
	Extent
	Codec format.CompressionCodec
	// Entries counts values and NULLs, and the empty lists above them.
	Entries          int64
	UncompressedSize int64
	Zone             Zone
	// Distinct is the writer's count of distinct values, or zero.
	Distinct int64

	offsetIndex, columnIndex Extent
	bloomOffset              int64
}

// Extent is a range of the bytes of a file.
type Extent struct{ Offset, Size int64 }

// End returns the offset after the last byte.
func (e Extent) End() int64 { return e.Offset + e.Size }

// Footprint estimates the memory that f takes.
func (f *File) Footprint() int64 {
	// These allow for the bounds of a chunk, the name of a leaf with the pointers to it, and the file's identity.
	const boundBytes, nameBytes, identityBytes = 48, 48, 384
	perLeaf := int(unsafe.Sizeof(schema.Node{})) + nameBytes + len(f.RowGroups)*(int(unsafe.Sizeof(Chunk{}))+boundBytes)
	size := int64(unsafe.Sizeof(*f)) + identityBytes + int64(len(f.Schema.Leaves)*perLeaf)
	if f.Declared != nil {
		size += f.Declared.Footprint()
	}
	return size
}

// Explain names the file in an error from reading it. An error with no code becomes one of damage.
func (f *File) Explain(err error) error {
	switch code := fault.CodeOf(err); code {
	case fault.Internal:
		return fault.New(fault.Corrupt, "file %q is damaged: %w", f.Path, err)
	case fault.Unsupported, fault.Exhausted, fault.Data:
		return fault.New(code, "file %q: %w", f.Path, err)
	}
	return err
}

// URL returns where the file is.
func (f *File) URL() string { return f.objects.URL(f.Path) }

// Verify fails with the code Changed if the file is seen to have changed.
func (f *File) Verify() error { return f.objects.Verify(f.Info) }

// Read returns bytes of the file, in memory of the account.
func (f *File) Read(ctx context.Context, account *memory.Account, extent Extent) ([]byte, error) {
	if !f.holds(extent) {
		return nil, fmt.Errorf("it refers to %d bytes at offset %d, and has only %d",
			extent.Size, extent.Offset, f.Size)
	}
	buffer, err := memory.Alloc[byte](account, int(extent.Size)+Padding)
	if err != nil {
		return nil, err
	}
	buffer = buffer[:extent.Size]
	if f.copyPrefetched(ctx, extent, buffer) {
		return buffer, nil
	}
	if !f.Remote() {
		return buffer, f.objects.Read(ctx, f.Info, extent.Offset, buffer)
	}
	if small := f.smallFiles(); small != nil {
		if content, isKept := small.Get(f.Identity); isKept {
			copy(buffer, content[extent.Offset:])
			return buffer, nil
		}
	}
	return buffer, idle.Wait(ctx, func(ctx context.Context) error {
		return f.objects.Read(ctx, f.Info, extent.Offset, buffer)
	})
}

func (f *File) holds(e Extent) bool {
	return e.Offset >= 0 && e.Size >= 0 && e.Size <= f.Size && e.Offset <= f.Size-e.Size
}

func (f *File) readFooter(ctx context.Context) error {
	encoded, err := f.footerBytes(ctx, nil)
	if err != nil {
		return err
	}
	var metadata fileMetadata
	if err := decodeFooter(encoded, &metadata); err != nil {
		return err
	}
	return f.describe(&metadata)
}

// footerBytes returns the footer in memory of Go's heap, for which it charges the account.
func (f *File) footerBytes(ctx context.Context, account *memory.Account) ([]byte, error) {
	last := func(size int64) ([]byte, error) {
		if err := account.Reserve(size); err != nil {
			return nil, err
		}
		return f.Read(ctx, nil, Extent{f.Size - size, size})
	}
	guess := int64(tailSize)
	if f.Remote() {
		guess = min(max(guess, f.Size/remoteTailShare), maxRemoteTail)
	}
	tail, err := last(min(f.Size, guess))
	if err != nil {
		return nil, err
	}
	switch ending := string(tail[max(0, len(tail)-len(magic)):]); {
	case ending == encryptedMagic:
		return nil, errEncrypted
	case ending != magic || len(tail) < len(magic)+trailerSize:
		return nil, fault.New(fault.Corrupt, "file %q %w", f.Path, ErrNotParquet)
	}
	if small := f.smallFiles(); small != nil && int64(len(tail)) == f.Size {
		small.Put(f.Identity, tail, int64(cap(tail)+len(f.Identity.Value())))
	}
	size := int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerSize:])) + trailerSize
	switch {
	case size > f.Size:
		return nil, errors.New("its footer is longer than the file")
	case size > maxFooterSize:
		return nil, fault.New(fault.Exhausted, "its footer is over the limit of %d MiB", maxFooterSize>>20)
	case size > int64(len(tail)):
		tail, err = last(size)
		if err != nil {
			return nil, err
		}
	}
	return tail[int64(len(tail))-size : len(tail)-trailerSize], nil
}

// describe sets the schema and the row groups.
func (f *File) describe(metadata *fileMetadata) (err error) {
	declared, w := *f, parseWriter(metadata.CreatedBy)
	f.Schema, err = metadata.declaredSchema(w)
	if err != nil {
		return err
	}
	before := schema.FieldsOf(f.Schema.Leaves)
	metadata.describeTypes(f.Schema, w)
	if !slices.Equal(before, schema.FieldsOf(f.Schema.Leaves)) {
		f.Schema.Retype()
		f.Declared = &declared
		declared.Identity = unique.Make(f.Identity.Value() + "\x00declared")
		declared.Schema, err = metadata.declaredSchema(w)
		if err == nil {
			err = declared.addRowGroups(metadata, w)
		}
	}
	if err != nil {
		return err
	}
	return f.addRowGroups(metadata, w)
}

// ErrNotParquet is the cause of the error for a file that lacks the closing magic.
var ErrNotParquet = errors.New(
	"does not end as a Parquet file does: it is cut short, still being written, or of another format")

var errEncrypted = fault.New(fault.Unsupported, "encrypted Parquet is not supported")

// addRowGroups counts the rows too, since some writers leave the file's own count at zero.
func (f *File) addRowGroups(metadata *fileMetadata, w writer) error {
	for _, leaf := range f.Schema.Leaves {
		f.leafTrusts = append(f.leafTrusts, metadata.leafTrustOf(w, leaf))
	}
	slack := int64(0)
	if w.omitsDictionaryHeader() {
		slack = maxDictionaryHeader
	}
	for _, group := range metadata.RowGroups {
		switch {
		case group.Rows == 0:
			continue
		case group.Rows < 0 || group.Rows > maxFileRows-f.Rows:
			return fmt.Errorf("a row group has %d rows", group.Rows)
		case len(group.Columns) != len(f.Schema.Leaves):
			return fmt.Errorf("a row group has %d columns, and the schema %d", len(group.Columns), len(f.Schema.Leaves))
		}
		chunks, size := make([]Chunk, len(group.Columns)), int64(0)
		for i, leaf := range f.Schema.Leaves {
			if err := f.describeChunk(&chunks[i], &group.Columns[i], leaf, group.Rows); err != nil {
				return fmt.Errorf("column %q: %w", leaf.Name, err)
			}
			chunks[i].Size = min(chunks[i].Size+slack, f.Size-chunks[i].Offset)
			size += chunks[i].UncompressedSize
			chunks[i].Zone = group.Columns[i].Column.Statistics.zone(leaf, group.Rows, f.leafTrusts[i])
		}
		f.RowGroups = append(f.RowGroups, RowGroup{
			FirstRow:         f.Rows,
			Rows:             group.Rows,
			UncompressedSize: size,
			Chunks:           chunks,
		})
		f.Rows += group.Rows
	}
	return nil
}

// maxDictionaryHeader is added to the size of a chunk whose writer left the header of its dictionary page out of that.
const maxDictionaryHeader = 100

func (f *File) describeChunk(chunk *Chunk, metadata *chunkMetadata, leaf *schema.Node, rows int64) error {
	column := &metadata.Column
	*chunk = Chunk{
		Extent: Extent{column.DataOffset, column.CompressedSize}, Codec: column.Codec, Entries: column.Entries,
		UncompressedSize: min(max(column.UncompressedSize, 0), maxChunkSize), Distinct: column.Statistics.Distinct,
		offsetIndex: Extent{metadata.OffsetIndexOffset, int64(metadata.OffsetIndexLength)},
		columnIndex: Extent{metadata.ColumnIndexOffset, int64(metadata.ColumnIndexLength)},
		bloomOffset: column.BloomOffset,
	}
	if column.DictionaryOffset > 0 && (column.DictionaryOffset < column.DataOffset || column.DataOffset == 0) {
		chunk.Offset = column.DictionaryOffset
	}
	switch {
	case metadata.Encryption.Valid:
		return errEncrypted
	case metadata.FilePath != "":
		return fault.New(fault.Unsupported, "its data is in another file, %q", metadata.FilePath)
	case !f.holds(chunk.Extent):
		return errors.New("a chunk lies outside the file")
	case column.Entries < rows || leaf.Repetition == 0 && column.Entries != rows:
		return fmt.Errorf("a chunk has %d values for %d rows", column.Entries, rows)
	}
	return nil
}
