package iceberg

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/table/dv"

	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/types"
	"chevron/vector"
)

// deletes turns the delete files of a snapshot into the deleted positions of each data file, when that is
// first opened. Scans then pay the same for all three kinds: one mask. Each delete file is read once.
type deletes struct {
	*files
	binder  *binder
	schemas []*iceberg.Schema
	// positions has, for a delete file, the rows of each data file. keys has the values that one deletes.
	positions memo[map[string]*dv.RoaringPositionBitmap]
	keys      memo[map[string]struct{}]
}

// memo keeps what was read from each file. A failure, which may be that of one query, is not kept.
type memo[T any] struct{ entries sync.Map }

func (m *memo[T]) get(url string, read func() (T, error)) (_ T, err error) {
	type entry struct {
		sync.Mutex
		value T
		known bool
	}
	found, _ := m.entries.LoadOrStore(url, new(entry))
	e := found.(*entry)
	e.Lock()
	defer e.Unlock()
	if !e.known {
		e.value, err = read()
		e.known = err == nil
	}
	return e.value, err
}

// apply marks the deleted rows of a data file. identities has the values of its partition columns, by field id.
func (d *deletes) apply(ctx context.Context, file *scan.File, url string, task table.FileScanTask, identities map[int32]types.Value) error {
	for _, vector := range task.DeletionVectorFiles {
		offset, size := vector.ContentOffset(), vector.ContentSizeInBytes()
		if offset == nil || size == nil {
			return d.Damaged("a deletion vector has no place in %q", vector.FilePath())
		}
		if err := d.DeleteByVector(ctx, file, d.place(vector.FilePath()), footer.Extent{Offset: *offset, Size: *size}, vector.Count()); err != nil {
			return err
		}
	}
	for _, listed := range task.DeleteFiles {
		byFile, err := d.positions.get(listed.FilePath(), func() (map[string]*dv.RoaringPositionBitmap, error) { return d.readPositions(ctx, listed) })
		if err == nil && byFile[url] != nil {
			err = d.Delete(file, byFile[url].Positions())
		}
		if err != nil {
			return err
		}
	}
	byColumns := map[string][]iceberg.DataFile{}
	for _, listed := range task.EqualityDeleteFiles {
		columns := fmt.Sprint(listed.EqualityFieldIDs())
		byColumns[columns] = append(byColumns[columns], listed)
	}
	for _, alike := range byColumns {
		if err := d.applyKeys(ctx, file, alike, identities); err != nil {
			return err
		}
	}
	return nil
}

// read passes some columns of a delete file, which must have them, to emit.
func (d *deletes) read(ctx context.Context, listed iceberg.DataFile, columns []scan.Target, emit func(*vector.Batch) error) error {
	file, err := d.OpenPart(ctx, d.place(listed.FilePath()), columns)
	if err != nil {
		return err
	}
	if missing := slices.IndexFunc(file.Columns, func(s scan.Source) bool { return s.Node == nil }); missing >= 0 {
		return d.Damaged("the delete file %q lacks the column %q", file.Footer.Path, columns[missing].Name)
	}
	return d.Store.ReadFile(ctx, file.Footer, columns, emit)
}

var positionColumns = scan.TargetsOf([]types.Field{{Name: "file_path", Type: types.Varchar}, {Name: "pos", Type: types.BigInt}})

func (d *deletes) readPositions(ctx context.Context, listed iceberg.DataFile) (map[string]*dv.RoaringPositionBitmap, error) {
	byFile := map[string]*dv.RoaringPositionBitmap{}
	return byFile, d.read(ctx, listed, positionColumns, func(batch *vector.Batch) error {
		urls, positions := vector.Values[string](batch.Columns[0]), vector.Values[int64](batch.Columns[1])
		var rows *dv.RoaringPositionBitmap
		for i, url := range urls {
			if batch.Columns[0].IsNull(i) || batch.Columns[1].IsNull(i) || positions[i] < 0 {
				return d.Damaged("the delete file %q has a row that names none", listed.FilePath())
			}
			if i == 0 || url != urls[i-1] {
				if rows = byFile[url]; rows == nil {
					rows = dv.NewRoaringPositionBitmap()
					byFile[strings.Clone(url)] = rows
				}
			}
			rows.Set(uint64(positions[i]))
		}
		return nil
	})
}

// applyKeys deletes the rows that equal a row of any of some delete files, which compare the same columns.
func (d *deletes) applyKeys(ctx context.Context, file *scan.File, listed []iceberg.DataFile, identities map[int32]types.Value) error {
	columns, err := d.keyColumns(listed[0].EqualityFieldIDs())
	if err != nil {
		return err
	}
	var encoder keyEncoder
	sets := make([]map[string]struct{}, len(listed))
	for i, deleteFile := range listed {
		sets[i], err = d.keys.get(deleteFile.FilePath(), func() (map[string]struct{}, error) {
			keys := map[string]struct{}{}
			return keys, d.read(ctx, deleteFile, columns, func(batch *vector.Batch) error {
				for _, key := range encoder.encode(batch) {
					keys[string(key)] = struct{}{}
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	// Streaming writers leave many small files, and a row should cost one look-up.
	deleted := sets[0]
	if len(sets) > 1 {
		deleted = map[string]struct{}{}
		for _, keys := range sets {
			maps.Copy(deleted, keys)
		}
	}
	var first uint64
	var positions []uint64
	return d.Store.ReadFile(ctx, file.Footer, withDefaults(columns, identities), func(batch *vector.Batch) error {
		positions = positions[:0]
		for i, key := range encoder.encode(batch) {
			if _, isDeleted := deleted[string(key)]; isDeleted {
				positions = append(positions, first+uint64(i))
			}
		}
		first += uint64(batch.Rows)
		return d.Delete(file, slices.Values(positions))
	})
}

// keyColumns returns the columns that hold some fields, each cut down to one of them. They count even if they have been dropped since.
func (d *deletes) keyColumns(ids []int) (columns []scan.Target, _ error) {
	for _, id := range ids {
		var found *iceberg.NestedField
		for i := len(d.schemas) - 1; i >= 0 && found == nil; i-- {
			found = narrow(d.schemas[i].Fields(), id)
		}
		if found == nil {
			return nil, d.Damaged("it deletes rows by field %d, which no schema has as a plain value", id)
		}
		column, err := d.binder.target(*found)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	if len(columns) == 0 {
		return nil, d.Damaged("an equality delete file names no columns")
	}
	return columns, nil
}

// narrow returns the field that has an id, or the struct that holds it with no other members.
func narrow(fields []iceberg.NestedField, id int) *iceberg.NestedField {
	for _, field := range fields {
		if record, isStruct := field.Type.(*iceberg.StructType); isStruct {
			if member := narrow(record.Fields(), id); member != nil {
				field.Type = &iceberg.StructType{FieldList: []iceberg.NestedField{*member}}
				return &field
			}
		} else if _, isNested := field.Type.(iceberg.NestedType); field.ID == id && !isNested {
			return &field
		}
	}
	return nil
}

// keyEncoder gives rows bytes that are equal if the rows are, NULL being equal to NULL.
type keyEncoder struct{ keys [][]byte }

// encode returns the key of each row of a batch of [deletes.keyColumns]. They live until the next call.
func (e *keyEncoder) encode(batch *vector.Batch) [][]byte {
	keys := vector.Sized(&e.keys, batch.Rows)
	for i := range keys {
		keys[i] = keys[i][:0]
	}
	for _, column := range batch.Columns {
		for column.Type().IsNested() {
			member := vector.New(column.Type().Fields()[0].Type)
			member.Member(column, 0)
			column = member
		}
		switch column.Type().Layout() {
		case types.Bool:
			appendKeys(keys, column, func(key []byte, x bool) []byte { return append(key, byte(vector.Bit(x))) })
		case types.Int:
			appendKeys(keys, column, binary.AppendVarint)
		case types.Float:
			appendKeys(keys, column, func(key []byte, x float64) []byte { return binary.AppendVarint(key, types.FloatKey(x)) })
		case types.Wide:
			appendKeys(keys, column, func(key []byte, x types.Int128) []byte {
				return binary.AppendUvarint(binary.AppendVarint(key, x.Hi), x.Lo)
			})
		default:
			appendKeys(keys, column, func(key []byte, x string) []byte { return append(binary.AppendUvarint(key, uint64(len(x))), x...) })
		}
	}
	return keys
}

func appendKeys[T types.Element](keys [][]byte, column *vector.Vector, appendValue func([]byte, T) []byte) {
	nulls := column.Nulls()
	for i, x := range vector.Values[T](column) {
		if nulls != nil && nulls[i] {
			keys[i] = append(keys[i], 0)
		} else {
			keys[i] = appendValue(append(keys[i], 1), x)
		}
	}
}
