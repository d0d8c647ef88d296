// Package order sorts rows: the full sort, top-N, and the arrangement that windows and range joins start from.
//
// A sort key is read as a series of levels, each of which gives a row one
// unsigned word. A level packs as many fixed-width fields as their ranges allow,
// or has the next seven bytes of a string. Rows are radix-sorted by their first
// word, and each run of equal words then by its next, so no row is ever compared
// through a callback and a later key is read only where it breaks a tie. The sort is stable.
package order

import (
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
}

// NewSort returns a sort that emits all columns.
func NewSort(input exec.Operator, columns []types.Type, keys []Key) *Sort {
	s := &Sort{Input: input, Columns: columns, Keys: keys}
	for column := range columns {
		s.Output = append(s.Output, column)
	}
	return s
}

// Run implements [exec.Operator].
func (s *Sort) Run(q *exec.Query, out exec.Sink) error {
	account := q.Account.Open("a sort")
	defer account.Close()
	rows, err := exec.Collect(q, s.Input, s.Columns, account)
	if err != nil {
		return err
	}
	table, err := rows.Table(q)
	if err != nil {
		return err
	}
	sorted, err := Rows(q, table, s.Keys, account)
	if err != nil {
		return err
	}
	return s.emit(q, table, sorted, out)
}

func (s *Sort) emit(q *exec.Query, table *vector.Table, rows []uint32, out exec.Sink) error {
	output := table.Project(s.Output)
	batches := exec.NewLocal(q, output.NewBatch)
	return q.Ranges(len(rows), func(w *exec.Worker, from, to int) error {
		output.Gather(batches.Of(w), rows[from:to])
		return out(w, batches.Of(w))
	})
}
