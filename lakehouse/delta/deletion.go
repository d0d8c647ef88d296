package delta

import (
	"context"
	"encoding/ascii85"
	"encoding/binary"
	"fmt"
	"path"
	"strings"

	"github.com/apache/iceberg-go/table/dv"
	"github.com/google/uuid"

	"chevron/lakehouse/format"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
)

// deletionVector says where the positions of a file's deleted rows are.
type deletionVector struct {
	StorageType, PathOrInlineDv      string
	Offset, SizeInBytes, Cardinality int64
}

func (d *deletionVector) id() string {
	if d == nil {
		return ""
	}
	return fmt.Sprintf("%s%s@%d", d.StorageType, d.PathOrInlineDv, d.Offset)
}

const (
	// In a file a vector has its length before it and a checksum after it.
	frameSize = 8
	// encodedUUIDSize is the length of a UUID in Z85.
	encodedUUIDSize = 20
	magicSize       = 4
)

func (d *deletionVector) apply(ctx context.Context, table *format.Table, file *scan.File) error {
	var location string
	switch d.StorageType {
	case "i":
		return d.applyInline(table, file)
	case "p":
		location = unescape(d.PathOrInlineDv)
	case "u":
		split := max(len(d.PathOrInlineDv)-encodedUUIDSize, 0)
		id, err := uuid.FromBytes(decodeZ85(d.PathOrInlineDv[split:]))
		if err != nil {
			return table.Damaged("the deletion vector of %q has no proper name", file.Footer.Path)
		}
		location = path.Join(d.PathOrInlineDv[:split], "deletion_vector_"+id.String()+".bin")
	default:
		return table.Unsupported("deletion vectors of the storage type %q", d.StorageType)
	}
	// The first byte of the file is the version of its layout.
	return table.DeleteByVector(ctx, file, location, footer.Extent{Offset: max(d.Offset, 1), Size: d.SizeInBytes + frameSize}, d.Cardinality)
}

func (d *deletionVector) applyInline(table *format.Table, file *scan.File) error {
	stored := decodeZ85(d.PathOrInlineDv)
	if d.SizeInBytes < magicSize || d.SizeInBytes > int64(len(stored)) || binary.LittleEndian.Uint32(stored) != dv.DVMagicNumber {
		return table.Damaged("the deletion vector of %q cannot be read", file.Footer.Path)
	}
	positions, err := dv.DeserializeRoaringPositionBitmap(stored[magicSize:d.SizeInBytes])
	if err != nil {
		return table.Damaged("the deletion vector of %q: %w", file.Footer.Path, err)
	}
	return table.Delete(file, positions.Positions())
}

// decodeZ85 returns nil for text that is not Z85, which is Ascii85 with other digits.
func decodeZ85(text string) []byte {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	translated := []byte(text)
	for i, c := range translated {
		digit := strings.IndexByte(digits, c)
		if digit < 0 {
			return nil
		}
		translated[i] = '!' + byte(digit)
	}
	decoded := make([]byte, len(translated)+4)
	n, _, err := ascii85.Decode(decoded, translated, true)
	if err != nil {
		return nil
	}
	return decoded[:n]
}
