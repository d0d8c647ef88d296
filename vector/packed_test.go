package vector_test

import (
	"testing"

	"chevron/types"
	"chevron/vector"
	"chevron/vector/vectortest"
)

func TestPackedRowsAreThoseOfTheTable(t *testing.T) {
	for seed := range uint64(1500) {
		g := vectortest.New(seed)
		columns := g.Columns(6)
		table := vector.NewTable(columns, nil)
		for range 1 + g.IntN(2) {
			batch, _ := g.Batch(columns, 1+g.IntN(40))
			if err := table.Append(batch); err != nil {
				t.Fatal(err)
			}
		}
		packed := vector.NewPacked(table)
		if packed.ArraysReplaced() == 0 {
			continue
		}
		if err := packed.Allocate(nil); err != nil {
			t.Fatal(err)
		}
		// The later rows come first, so a word that reached past its row would spoil one.
		middle := g.IntN(table.Rows)
		packed.Pack(middle, table.Rows)
		if middle > 0 {
			packed.Pack(0, middle)
		}

		rows, got, want := g.Rows(table.Rows, g.IntN(60)), table.NewBatch(), table.NewBatch()
		packed.Gather(got.Columns, rows)
		table.Gather(want, rows)
		for i, column := range want.Columns {
			values := make([]types.Value, len(rows))
			for row := range values {
				values[row] = column.Value(row)
			}
			expect(t, columns[i].String(), got.Columns[i], values)
		}
	}
}
