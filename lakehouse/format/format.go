// Package format has what the readers of table formats share: where a table is, which state of it
// is wanted, and its deleted rows.
package format

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table/dv"

	"chevron/catalog"
	"chevron/fault"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// Table is a table to be opened.
type Table struct {
	Name  catalog.Name
	Store *parquetstore.Store
	// Objects holds the table, in Folder.
	Objects objectstore.Store
	Folder  string
	// Registry spells the locations in the table's records, and Locate finds those outside the folder.
	Registry *objectstore.Registry
	Locate   objectstore.Locator
	At       At
}

// At picks a state of a table. At most one field is set, and the zero value is the present.
type At struct {
	// Version is a version of a Delta Lake table, or the id of an Iceberg snapshot.
	Version *int64
	Time    *time.Time
	// Reference is an Iceberg branch or tag.
	Reference string
	// Pin is that of a snapshot which the table has had. Plain files take it too.
	Pin *catalog.Pin
}

func (a At) String() string {
	switch {
	case a.Version != nil:
		return fmt.Sprint("version ", *a.Version)
	case a.Pin != nil:
		return fmt.Sprint("pin ", *a.Pin)
	case a.Time != nil:
		return fmt.Sprint("time ", a.Time.UnixMicro())
	}
	return "reference " + a.Reference
}

// DecimalType reads the name of a decimal type, such as decimal(10, 2).
func DecimalType(name string) (types.Type, bool) {
	var precision, scale int
	_, err := fmt.Sscanf(strings.ToLower(strings.ReplaceAll(name, " ", "")), "decimal(%d,%d)", &precision, &scale)
	if err != nil || scale < 0 || precision < max(scale, 1) || precision > types.MaxPrecision {
		return types.Type{}, false
	}
	return types.Decimal(precision, scale), true
}

// Read returns the content of the file at a location.
func (t *Table) Read(ctx context.Context, location string) ([]byte, error) {
	file, err := t.Find(ctx, location)
	if err != nil {
		return nil, err
	}
	return objectstore.ReadAll(ctx, file.Objects, file.Info)
}

// Footer opens the Parquet file at a location.
func (t *Table) Footer(ctx context.Context, location string) (*footer.File, error) {
	file, err := t.Find(ctx, location)
	if err != nil {
		return nil, err
	}
	return t.Store.Footer(ctx, file.Objects, file.Info)
}

// OpenPart opens the Parquet file at a location as a part of a table with the given columns.
func (t *Table) OpenPart(ctx context.Context, location string, columns []scan.Target) (*scan.File, error) {
	opened, err := t.Footer(ctx, location)
	if err != nil {
		return nil, err
	}
	return parquetstore.BindFile(opened, columns)
}

// Damaged returns an error about the table's own records.
func (t *Table) Damaged(format string, args ...any) error {
	return fault.New(fault.Corrupt, "table %q is damaged: "+format, append([]any{t.Name}, args...)...)
}

// Unsupported returns the error for something that the table uses.
func (t *Table) Unsupported(format string, args ...any) error {
	return fault.New(fault.Unsupported, "table %q uses "+format+", which is not supported",
		append([]any{t.Name}, args...)...)
}

// Delete takes the rows at some positions of a file out of its table.
func (t *Table) Delete(file *scan.File, positions iter.Seq[uint64]) error {
	for position := range positions {
		if position >= uint64(file.Footer.Rows) {
			return t.Damaged("it deletes row %d of %q, which has %d", position, file.Footer.Path, file.Footer.Rows)
		}
		if file.Deleted == nil {
			file.Deleted = &catalog.Bitmap{Words: make([]uint64, (file.Footer.Rows+63)/64)}
		}
		file.Deleted.Words[position/64] |= 1 << (position % 64)
	}
	return nil
}

// DeleteByVector is [Table.Delete] for a deletion vector in a file, which both formats frame
// alike: with its length and a checksum.
func (t *Table) DeleteByVector(
	ctx context.Context, file *scan.File, location string, extent footer.Extent, count int64,
) error {
	holder, err := t.Find(ctx, location)
	if err != nil {
		return err
	}
	if extent.Offset < 0 || extent.Size < 0 || extent.Size > holder.Size-extent.Offset {
		return t.Damaged("a deletion vector lies outside %q", holder.Path)
	}
	framed := make([]byte, extent.Size)
	if err := holder.Objects.Read(ctx, holder.Info, extent.Offset, framed); err != nil {
		return err
	}
	positions, err := dv.DeserializeDV(framed, count)
	if err != nil {
		return t.Damaged("%q: %w", holder.Path, err)
	}
	return t.Delete(file, positions.Positions())
}
