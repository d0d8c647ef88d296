// Package order sorts rows, all of them or the first few.
//
// A sort key is read as a series of levels, each of which gives a row one
// unsigned word. A level packs as many fixed-width fields as their ranges allow,
// or has the next seven bytes of a string. Rows are radix-sorted by their first
// word, and each run of equal words then by its next, so no row is ever compared
// through a callback and a later key is read only where it breaks a tie. In memory, the sort is stable.
//
// For ORDER BY year, month, city:
//
//	row  year  month  city      level 0 (year, month)   level 1 (city)
//	0    2025  3      'Oslo'    1 0010                  not read
//	1    2024  7      'Rome'    0 0110                  "Rome"
//	2    2024  7      'Lima'    0 0110                  "Lima"
//
// The first level puts rows 1 and 2 before row 0. They tie, so they become a bucket that the second level orders.
package order

import (
	"math"
	"slices"

	"chevron/internal/memory"
	"chevron/internal/slice"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

// Key is one column of an ordering.
type Key struct {
	Column                 int
	Descending, NullsFirst bool
}

// Sort emits its input in order.
type Sort struct {
	Input   exec.Operator
	Columns []types.Type
	Keys    []Key
	// Output has the columns to emit.
	Output []int
	// Only the rows from position Offset on are emitted and, if End is set, only those before that position.
	Offset int64
	End    *int64
}

// NewSort returns a sort that emits all columns.
func NewSort(input exec.Operator, columns []types.Type, keys []Key) *Sort {
	s := &Sort{Input: input, Columns: columns, Keys: keys}
	for column := range columns {
		s.Output = append(s.Output, column)
	}
	return s
}

const name = "a sort"

// footprint covers the collected rows, their table and the items that are sorted.
var footprint = exec.Footprint{Copies: 3, PerRow: 36}

// Run implements [exec.Operator].
func (s *Sort) Run(q *exec.Query, out exec.Sink) error {
	space := q.Workspace(name)
	defer space.Close()
	rows, err := exec.Collect(space, s.Input, s.Columns, footprint)
	if err != nil {
		return err
	}
	if !rows.Spilled() {
		table, sorted, err := s.sortKept(q, rows, s.end(), space.Account)
		if err != nil {
			return err
		}
		return s.emit(q, table, s.pastOffset(sorted), space.Account, out)
	}
	spilled := exec.OperatorFunc(func(q *exec.Query, out exec.Sink) error { return s.SortSpilled(q, space, rows, out) })
	if s.Offset == 0 && s.End == nil {
		return spilled.Run(q, out)
	}
	emitted := slice.Map(s.Output, func(column int) types.Type { return s.Columns[column] })
	limit := &exec.Limit{Input: spilled, Types: emitted, Offset: s.Offset, Count: max(int64(s.end())-s.Offset, 0)}
	return limit.Run(q, out)
}

// end returns the position before which rows are emitted.
func (s *Sort) end() int {
	if s.End == nil {
		return math.MaxInt
	}
	return int(*s.End)
}

func (s *Sort) pastOffset(sorted []uint32) []uint32 { return sorted[min(int(s.Offset), len(sorted)):] }

// sortKept returns kept rows as one table, and at most the first n of its order. The rows are then dead.
func (s *Sort) sortKept(
	q *exec.Query, rows exec.Rows, n int, account *memory.Account,
) (*vector.Table, []uint32, error) {
	table, err := rows.Table(q, account)
	if err != nil {
		return nil, nil, err
	}
	sorted, err := firstRows(q, table, s.Keys, n, account)
	return table, sorted, err
}

func (s *Sort) emit(q *exec.Query, table *vector.Table, rows []uint32, account *memory.Account, out exec.Sink) error {
	output := table.Project(s.Output)
	packer := q.NewPacker(output, account)
	batches := exec.NewLocal(q, output.NewBatch)
	size := q.BatchRows(output)
	return q.Ranges(len(rows), func(w *exec.Worker, from, to int) error {
		for part := range slices.Chunk(rows[from:to], size) {
			batch := batches.Of(w)
			batch.Rows = len(part)
			if packed := packer.For(w, part); packed != nil {
				packed.Gather(batch.Columns, part)
			} else {
				output.Gather(batch, part)
			}
			if err := out(w, batch); err != nil {
				return err
			}
		}
		return nil
	})
}
