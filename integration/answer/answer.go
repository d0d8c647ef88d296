// Package answer holds query results in a form that can be compared, stored and
// printed. Both engines' results are read from Arrow by the same code, so
// neither side's client library decides what a value is.
//
// Floating-point numbers, at any depth, are equal within a relative 1e-9.
// Everything else is equal exactly.
package answer

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const (
	tolerance = 1e-9
	// floatMark stands for a floating-point number in a cell's shape. Text is
	// quoted when it holds control characters, so the mark is unambiguous.
	floatMark = "\x00"
	separator = " | "
	// shownRows bounds the rows of a result that an error message prints.
	shownRows = 12
)

// Column is a result column's name and SQL type.
type Column struct{ Name, Type string }

// Cell is a value: its text with the floating-point numbers lifted out.
type Cell struct {
	Shape  string
	Floats []float64
}

// Row is one row of a result.
type Row []Cell

// Result is a query's whole answer.
type Result struct {
	Columns []Column
	Rows    []Row
}

// Read drains a stream into a result.
func Read(stream array.RecordReader) (*Result, error) {
	result := &Result{}
	for _, field := range stream.Schema().Fields() {
		result.Columns = append(result.Columns, Column{field.Name, typeName(field.Type)})
	}
	for stream.Next() {
		result.Rows = append(result.Rows, RowsOf(stream.RecordBatch())...)
	}
	return result, stream.Err()
}

// Discard drains a stream without looking at its values, as a timed run does.
func Discard(stream array.RecordReader) error {
	for stream.Next() {
		continue
	}
	return stream.Err()
}

// RowsOf copies the rows out of a batch.
func RowsOf(batch arrow.RecordBatch) []Row {
	rows := make([]Row, batch.NumRows())
	for i := range rows {
		rows[i] = make(Row, batch.NumCols())
		for c, column := range batch.Columns() {
			var w cellWriter
			w.value(column, i, false)
			rows[i][c] = Cell{w.String(), w.floats}
		}
	}
	return rows
}

// Equal reports whether two cells hold the same value.
func (c Cell) Equal(other Cell) bool {
	return c.Shape == other.Shape && slices.EqualFunc(c.Floats, other.Floats, func(a, b float64) bool {
		return math.Abs(a-b) <= tolerance*max(math.Abs(a), math.Abs(b))
	})
}

// String prints floating-point numbers to 12 digits: more than the tolerance
// tells apart, and few enough to hide most differences in the order of summation.
func (c Cell) String() string {
	text := c.Shape
	for _, f := range c.Floats {
		text = strings.Replace(text, floatMark, strconv.FormatFloat(f, 'g', 12, 64), 1)
	}
	return text
}

// Equal reports whether two rows hold the same values.
func (r Row) Equal(other Row) bool { return slices.EqualFunc(r, other, Cell.Equal) }

func (r Row) String() string { return join(r, Cell.String) }

// Header prints the columns' names and types on one line.
func (r *Result) Header() string {
	return join(r.Columns, func(c Column) string { return quoteIfUnclear(c.Name, false) + " " + c.Type })
}

// Lines prints each row on a line.
func (r *Result) Lines() []string {
	lines := make([]string, len(r.Rows))
	for i, row := range r.Rows {
		lines[i] = row.String()
	}
	return lines
}

// String prints the header and the first rows.
func (r *Result) String() string {
	head := Result{Rows: r.Rows[:min(len(r.Rows), shownRows)]}
	lines := append([]string{r.Header()}, head.Lines()...)
	if len(r.Rows) > shownRows {
		lines = append(lines, fmt.Sprintf("... %d rows in all", len(r.Rows)))
	}
	return "  " + strings.Join(lines, "\n  ")
}

func join[T any](items []T, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return strings.Join(parts, separator)
}
