package filewriter_test

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"

	"chevron/fault"
	"chevron/filewriter"
	"chevron/types"
	"chevron/vector"
)

// numbered returns morsels of one length whose rows are their own numbers, with the key that keyOf gives unless nil.
func numbered(morselRows int, keyOf func(number int) int) func(morsel int) []*vector.Batch {
	return func(morsel int) (batches []*vector.Batch) {
		for from := 0; from < morselRows; from += vector.DefaultSize {
			first, n := morsel*morselRows+from, min(vector.DefaultSize, morselRows-from)
			batch := batchOf(integers(n, func(row int) int { return first + row }))
			if keyOf != nil {
				batch.Columns = append(batch.Columns, integers(n, func(row int) int { return keyOf(first + row) }))
			}
			batches = append(batches, batch)
		}
		return batches
	}
}

func TestRowGroupsAreFullAndInOrder(t *testing.T) {
	for _, morselRows := range []int{7, 9_000, 30_000} {
		const groupRows, rows = 20_000, 63_000
		b := newBucket(t, 1<<30)
		options := filewriter.Options{
			Format: filewriter.Parquet{RowGroupRows: groupRows}, Columns: columnsOf(types.BigInt), FileBytes: 100_000,
		}
		files := must(b.write(options, rows/morselRows, numbered(morselRows, nil)))
		total := rows / morselRows * morselRows
		expectValues(t, b.read(files...)[0], appendValues(nil, integers(total, func(row int) int { return row })))
		for _, file := range files {
			opened := must(parquet.OpenFile(bytes.NewReader(b.content(file)), file.Size))
			for i, rowGroup := range opened.Metadata().RowGroups {
				if rowGroup.NumRows != int64(min(groupRows, total)) || rowGroup.FileOffset != file.GroupOffsets[i] {
					t.Errorf("with %d rows to go, a row group has %d at %d", total, rowGroup.NumRows,
						rowGroup.FileOffset)
				}
				total -= int(rowGroup.NumRows)
			}
		}
		if len(files) != 2 || files[0].Size < options.FileBytes {
			t.Errorf("there are %d files, the first of %d bytes", len(files), files[0].Size)
		}
	}
}

func TestPartitions(t *testing.T) {
	for name, test := range map[string]struct {
		keyOf    func(number int) int
		limit    int64
		maxFiles int
	}{
		"few":                             {func(n int) int { return n % 3 }, 1 << 30, 3},
		"more than may be open":           {func(n int) int { return n % 300 }, 1 << 30, 300},
		"sorted, in too little memory":    {func(n int) int { return n / 2000 }, 6 << 20, 150},
		"scattered, in too little memory": {func(n int) int { return n % 150 }, 6 << 20, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			const morsels, morselRows = 30, 10_000
			b := newBucket(t, test.limit)
			options := filewriter.Options{
				Format: filewriter.Parquet{}, Columns: columnsOf(types.BigInt), Keys: []types.Type{types.BigInt},
			}
			files := must(b.write(options, morsels, numbered(morselRows, test.keyOf)))
			want := map[int64][]types.Value{}
			for n := range morsels * morselRows {
				key := int64(test.keyOf(n))
				want[key] = append(want[key], types.BigIntOf(int64(n)))
			}
			rows, total := b.read(files...)[0], 0
			for _, file := range files {
				key := types.As[int64](file.Key[0])
				expectValues(t, rows[total:][:file.Rows], want[key][:file.Rows])
				want[key] = want[key][file.Rows:]
				total += int(file.Rows)
			}
			if total != morsels*morselRows || len(files) > test.maxFiles {
				t.Errorf("%d files have %d rows", len(files), total)
			}
		})
	}
}

func TestNoRowsMakeNoFile(t *testing.T) {
	options := filewriter.Options{Format: filewriter.Parquet{}, Columns: columnsOf(types.BigInt)}
	if files := must(newBucket(t, 1<<30).write(options, 3, numbered(0, nil))); len(files) > 0 {
		t.Errorf("got %v", files)
	}
}

func TestFailureLeavesNothing(t *testing.T) {
	options := filewriter.Options{
		Format: filewriter.Parquet{RowGroupRows: 5000}, Columns: columnsOf(types.BigInt), FileBytes: 1,
	}
	expectEmpty := func(b *bucket) {
		t.Helper()
		if left := must(b.objects.List(t.Context(), "", func(string) bool { return true })); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
	}
	for _, failing := range []int64{1, 7, 20} {
		b, full := newBucket(t, 1<<30), errors.New("the disk is full")
		var writes atomic.Int64
		b.BeforeWrite = func(context.Context, string) error {
			if writes.Add(1) == failing {
				return full
			}
			return nil
		}
		if _, err := b.write(options, 10, numbered(10_000, nil)); !errors.Is(err, full) {
			t.Errorf("got %v", err)
		}
		expectEmpty(b)
	}
	failures := 0
	for limit := int64(16 << 10); limit < 4<<20; limit += limit / 2 {
		b := newBucket(t, limit)
		if _, err := b.write(options, 10, numbered(10_000, nil)); fault.CodeOf(err) == fault.Exhausted {
			failures++
			expectEmpty(b)
		} else if err != nil {
			t.Error(err)
		}
	}
	if failures == 0 {
		t.Error("no limit was too small, so memory is not charged")
	}
}

func TestCancelEndsAWaitForTheStore(t *testing.T) {
	b := newBucket(t, 1<<30)
	ctx, cancel := context.WithCancel(t.Context())
	b.BeforeWrite = func(ctx context.Context, _ string) error {
		cancel()
		<-ctx.Done()
		return ctx.Err()
	}
	path := func([]types.Value, int) string { return "a" }
	w := must(filewriter.New(b.objects, filewriter.Options{Format: filewriter.CSV{}, Path: path, KeepEmpty: true}))
	defer w.Discard()
	if _, err := w.Finish(ctx); fault.CodeOf(err) != fault.Canceled {
		t.Errorf("got %v", err)
	}
}
