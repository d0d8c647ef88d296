package iceberg

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math/bits"
	"path"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"chevron/filewriter"
	"chevron/function"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/types"
	"chevron/vector"
)

// deletion is the rows that one statement deletes from a snapshot.
type deletion struct {
	from    *source
	account *function.Account

	mu sync.Mutex
	// rows has a bit for each row of the data files that lose any, by their positions in the snapshot.
	rows map[int]rowSet
}

type rowSet []uint64

func (s rowSet) count() (rows int64) {
	for _, word := range s {
		rows += int64(bits.OnesCount64(word))
	}
	return rows
}

func (s rowSet) all() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(int64(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

func (s rowSet) overlaps(other rowSet) bool {
	for i := range min(len(s), len(other)) {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

// newDeletion charges an account that lasts until the commit, which may need the rows to look for conflicts.
func newDeletion(from *source, account *function.Account) *deletion {
	return &deletion{from: from, account: account, rows: map[int]rowSet{}}
}

func (d *deletion) mark(rowIDs []int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var rows rowSet
	var first, end int64
	for _, id := range rowIDs {
		if id < first || id >= end {
			position, row := d.from.snapshot.LocateRow(id)
			if position < 0 || row >= d.from.index.data[position].part.Rows {
				return fmt.Errorf("table %q has no row with the id %d", d.from.files.Name, id)
			}
			first = id - row
			end = first + d.from.index.data[position].part.Rows
			if d.rows[position] == nil {
				words := (end - first + 63) / 64
				if err := d.account.Reserve(8 * words); err != nil {
					return err
				}
				d.rows[position] = make(rowSet, words)
			}
			rows = d.rows[position]
		}
		rows[(id-first)/64] |= 1 << ((id - first) % 64)
	}
	return nil
}

// write removes each data file that loses all its rows, and adds a delete file for each of the others.
func (d *deletion) write(ctx context.Context, e *edit, id uuid.UUID, into *delta, made *output) error {
	var partly []int
	for _, position := range slices.Sorted(maps.Keys(d.rows)) {
		if file := d.from.index.data[position]; d.rows[position].count() == file.part.Rows {
			into.removed[file.url] = file.manifest.url
		} else {
			partly = append(partly, position)
		}
	}
	var mu sync.Mutex
	return objectstore.ForEach(ctx, e.objects, len(partly), func(ctx context.Context, i int) error {
		const group = 1 // the statement's data files are in group 0
		inStore := path.Join(e.files.Folder, dataName(d.from.metadata, id, group, i))
		written, err := d.writePositions(ctx, e, inStore, partly[i])
		mu.Lock()
		defer mu.Unlock()
		made.add(written)
		return err
	})
}

// positionID is the field id of the column of a position delete file that numbers the row.
const positionID = 2147483545

// writePositions writes the delete file of one data file. It returns what it has written also if it fails.
func (d *deletion) writePositions(ctx context.Context, e *edit, inStore string, position int) (*output, error) {
	made, data := new(output), d.from.index.data[position]
	writer, err := filewriter.New(e.objects, filewriter.Options{
		Format: filewriter.Parquet{},
		Columns: []filewriter.Column{
			{Field: positionColumns[0].Field, ID: filePathID, Required: true},
			{Field: positionColumns[1].Field, ID: positionID, Required: true},
		},
		Path:    func([]types.Value, int) string { return inStore },
		Account: d.account,
	})
	if err != nil {
		return made, err
	}
	defer writer.Discard()
	if err := emitPositions(ctx, writer, data.url, d.rows[position]); err != nil {
		return made, err
	}
	files, err := writer.Finish(ctx)
	if err != nil {
		return made, err
	}
	made.objects = append(made.objects, files[0].Info)
	partition, err := d.from.partitionOf(data)
	if err != nil {
		return made, err
	}
	entry, err := describeFile(d.from.metadata, *data.partition.spec.PartitionSpec, iceberg.EntryContentPosDeletes,
		partition, &files[0])
	if err != nil {
		return made, err
	}
	// Readers pair the two files by these bounds, so they must not be cut.
	whole := map[int][]byte{filePathID: []byte(data.url)}
	made.files = append(made.files, entry.LowerBoundValues(whole).UpperBoundValues(whole).Build())
	return made, nil
}

func emitPositions(ctx context.Context, writer *filewriter.Writer, url string, rows rowSet) error {
	batch := vector.NewBatch([]types.Type{types.Varchar, types.BigInt})
	numbers := make([]int64, 0, vector.DefaultSize)
	left := rows.count()
	for row := range rows.all() {
		numbers = append(numbers, row)
		left--
		if len(numbers) < cap(numbers) && left > 0 {
			continue
		}
		batch.Rows = len(numbers)
		batch.Columns[0].SetConstant(types.VarcharOf(url), batch.Rows)
		vector.Wrap(batch.Columns[1], numbers, nil)
		if err := writer.Write(ctx, nil, batch); err != nil {
			return err
		}
		numbers = numbers[:0]
	}
	return nil
}

// partitionOf returns the partition of a data file as iceberg-go holds it.
func (s *source) partitionOf(file *dataFile) (map[int]any, error) {
	spec, held := file.partition.spec.PartitionSpec, map[int]any{}
	for i, field := range spec.PartitionType(schemaWithSources(s.metadata, spec)).FieldList {
		t, _ := primitiveType(field.Type)
		value, ok := valueOf(file.partition.values[i], t)
		if !ok {
			return nil, s.files.Unsupported("a value of the partition %q that cannot be written again", field.Name)
		}
		held[field.ID] = heldValue(value)
	}
	return held, nil
}

// requireUndeleted fails if another writer has deleted any of the rows, or has moved them to other files.
// Two writers may delete different rows of one file.
func (d *deletion) requireUndeleted(ctx context.Context, current *draft) error {
	return current.eachChangedFile(ctx, d.from, slices.Collect(maps.Keys(d.rows)),
		func(position int, now *parquetstore.Part) error {
			opened, err := now.Open(ctx)
			if err == nil && opened.Deleted != nil && d.rows[position].overlaps(opened.Deleted.Words) {
				return conflict(current.files.Name, "changed the same rows")
			}
			return err
		})
}

// eachChangedFile passes to visit those of some files of a snapshot that have other deletes in the draft, as they are
// there. It fails if the draft lacks one of them.
func (d *draft) eachChangedFile(
	ctx context.Context, from *source, positions []int, visit func(position int, now *parquetstore.Part) error,
) error {
	if len(positions) == 0 || d.lineage == from.lineage {
		return nil
	}
	snapshot, err := d.openAfter(ctx, from)
	if err != nil {
		return err
	}
	index := snapshot.Carried().(*fileIndex)
	parts := make(map[string]*parquetstore.Part, len(index.data))
	for i, file := range index.data {
		parts[file.url] = index.parts[i]
	}
	for _, position := range positions {
		now := parts[from.index.data[position].url]
		if now == nil {
			return conflict(d.files.Name, "deleted or compacted the same rows")
		}
		if now.Version == from.index.parts[position].Version {
			continue
		}
		if err := visit(position, now); err != nil {
			return err
		}
	}
	return nil
}
