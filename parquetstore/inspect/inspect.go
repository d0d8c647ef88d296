// Package inspect shows the footers of Parquet files as tables, with the columns that DuckDB gives them.
//
// It reports what a writer wrote, right or wrong. Package footer is the opposite: it keeps only what scans need and
// can trust. So the footers are read anew here, while the table is scanned, and are not cached.
package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"chevron/catalog"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/objectstore"
	"chevron/parquetstore/footer"
	"chevron/types"
	"chevron/vector"
)

// Files is the Parquet files to show.
type Files struct {
	// Name is that of the table, and Objects is where most of the files are.
	Name    catalog.Name
	Objects objectstore.Store
	// Names has what the column file_name calls each file.
	Names []string
	// Read returns the footer of a file, in memory of the account. It is nil for a file that is to be passed over.
	Read func(ctx context.Context, account *function.Account, file int) (*footer.Encoded, error)
}

// file is one file with its footer decoded.
type file struct {
	fileMetadata
	name             string
	size, footerSize int64
}

// column is a column of a table whose rows are values of R.
type column[R any] struct {
	name string
	typ  types.Type
	// value may return the zero value for NULL.
	value func(row *R) types.Value
}

const (
	// pieceFiles is how many footers a worker reads at once. That hides round trips, and lets small ones fill a batch.
	pieceFiles = 32
	// flushBytes is the size of the footers from which their rows are passed on, before any more are decoded.
	flushBytes = 256 << 10
	// decodedShare bounds the memory of a decoded footer and its rows, as a multiple of its size in the file.
	decodedShare = 24
)

// tableOf returns the rows that rowsOf finds in each file. rowsPerFile is a guess for the planner.
func tableOf[R any](files Files, rowsPerFile int, columns []column[R], rowsOf func(*file) []R) catalog.Table {
	table := &catalog.Piecewise{
		TableName: files.Name,
		Known:     catalog.Facts{Rows: int64(rowsPerFile * len(files.Names))},
		Pieces:    (len(files.Names) + pieceFiles - 1) / pieceFiles,
	}
	for _, c := range columns {
		table.Fields = append(table.Fields, types.Field{Name: c.name, Type: c.typ})
	}
	table.Load = func(
		ctx context.Context, account *function.Account, piece int, emit func(*catalog.Generated) error,
	) error {
		return files.decodePiece(ctx, account, piece, func(decoded []*file) error {
			return emit(generatedOf(columns, slices.Concat(slice.Map(decoded, rowsOf)...)))
		})
	}
	return table
}

func generatedOf[R any](columns []column[R], rows []R) *catalog.Generated {
	return &catalog.Generated{
		Known: catalog.Facts{Rows: int64(len(rows)), RowsExact: true},
		Fill: func(column int, out *vector.Vector, from, to int) error {
			out.Reset(to - from)
			for i := range to - from {
				out.Set(i, columns[column].value(&rows[from+i]))
			}
			return nil
		},
	}
}

// decodePiece passes the files of a piece to use, some at a time.
func (f *Files) decodePiece(ctx context.Context, account *function.Account, piece int, use func([]*file) error) error {
	first := piece * pieceFiles
	footers := make([]*footer.Encoded, min(pieceFiles, len(f.Names)-first))
	err := objectstore.ForEach(ctx, f.Objects, len(footers), func(ctx context.Context, i int) (err error) {
		footers[i], err = f.Read(ctx, account, first+i)
		return err
	})
	if err != nil {
		return err
	}
	var pending []*file
	var pendingBytes int64
	for i, encoded := range footers {
		if encoded == nil {
			continue
		}
		decoded := &file{name: f.Names[first+i], size: encoded.FileSize, footerSize: int64(len(encoded.Bytes))}
		if err := account.Reserve(decodedShare * decoded.footerSize); err != nil {
			return err
		}
		if err := encoded.Decode(&decoded.fileMetadata); err != nil {
			return err
		}
		pending = append(pending, decoded)
		pendingBytes += decoded.footerSize
		if pendingBytes < flushBytes {
			continue
		}
		if err := use(pending); err != nil {
			return err
		}
		account.Release(decodedShare * pendingBytes)
		pending, pendingBytes = nil, 0
	}
	return use(pending)
}

var null types.Value

func text(s string) types.Value { return types.VarcharOf(strings.ToValidUTF8(s, "\uFFFD")) }

func blob(s string) types.Value { return types.ValueOf(types.Blob, s) }

func integer[T ~int | ~int32 | ~int64](n T) types.Value { return types.BigIntOf(int64(n)) }

// optional returns NULL for a field that the writer left out.
func optional[T any](field thrift.Null[T], value func(T) types.Value) types.Value {
	if !field.Valid {
		return null
	}
	return value(field.V)
}

// listOf returns a list or a map with a member for each item.
func listOf[T any](t types.Type, items []T, member func(T) types.Value) types.Value {
	members := make([]types.Value, len(items))
	for i, item := range items {
		members[i] = member(item)
	}
	return types.NestedOf(t, members)
}

// enumeration is the names that Parquet's specification gives to the numbers from zero.
type enumeration []string

// nameOf spells out a number that a later version of the format may have added.
func (e enumeration) nameOf(number int32) string {
	if number < 0 || int(number) >= len(e) || e[number] == "" {
		return fmt.Sprint(number)
	}
	return e[number]
}

func (e enumeration) value(number int32) types.Value { return types.VarcharOf(e.nameOf(number)) }
