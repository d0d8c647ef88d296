package shell

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"

	"chevron/vector"
)

const (
	// pageRows is how many rows are held to size the columns. A longer table is widened as it goes.
	pageRows = 10_000
	// minColumnWidth is what a column keeps when a table is squeezed into a terminal.
	minColumnWidth = 12
)

// tableWriter draws rows in a box.
type tableWriter struct {
	rowLimiter
	heading, page [][]string
	// widths has the width of each column that is shown. Columns that do not fit are left off the end.
	widths []int
}

func newTableWriter(out *destination, schema *arrow.Schema) (writer, error) {
	s, err := newTextCaster(schema)
	if err != nil {
		return nil, err
	}
	var names, typeNames []string
	for i, column := range s.columns {
		typeName, found := schema.Field(i).Metadata.GetValue(flightsql.TypeNameKey)
		if !found {
			typeName = column.Type.String()
		}
		names = append(names, Printable(column.Name))
		typeNames = append(typeNames, Printable(strings.ToLower(typeName)))
	}
	limiter := rowLimiter{textCaster: s, out: out}
	heading := [][]string{names, typeNames}
	return &tableWriter{rowLimiter: limiter, heading: heading, widths: make([]int, len(names))}, nil
}

// rowLimiter passes on as many rows as are to be shown, and counts the others.
type rowLimiter struct {
	*textCaster
	out            *destination
	shown, skipped int
}

func (w *rowLimiter) eachShown(record arrow.RecordBatch, visit func(columns []*vector.Vector, rows int) error) error {
	rows := int(record.NumRows())
	if w.out.maxRows > 0 {
		rows = min(rows, w.out.maxRows-w.shown)
	}
	w.shown += rows
	w.skipped += int(record.NumRows()) - rows
	return w.eachBatch(record, rows, visit)
}

func (w *rowLimiter) noteOnSkipped() string {
	if w.skipped == 0 {
		return ""
	}
	return humanize.Comma(int64(w.skipped)) + " more rows not shown; .maxrows 0 or --max-rows 0 shows all\n"
}

// cellOf returns a value of a column that has been cast to text. It dies with the batch.
func cellOf(column *vector.Vector, row int) string {
	if column.IsNull(row) {
		return "NULL"
	}
	return Printable(vector.Values[string](column)[row])
}

func (w *tableWriter) Write(record arrow.RecordBatch) error { return w.eachShown(record, w.addRows) }

func (w *tableWriter) addRows(columns []*vector.Vector, rows int) error {
	for row := range rows {
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = strings.Clone(cellOf(column, row))
		}
		w.page = append(w.page, cells)
	}
	if len(w.page) < pageRows {
		return nil
	}
	return w.drawPage()
}

func (w *tableWriter) drawPage() error {
	w.sizeColumns()
	var text strings.Builder
	if w.heading != nil {
		text.WriteString(w.rule("┌", "┬", "┐") + w.line(w.heading[0]) + w.line(w.heading[1]) + w.rule("├", "┼", "┤"))
	}
	for _, cells := range w.page {
		text.WriteString(w.line(cells))
	}
	w.heading = nil
	w.page = w.page[:0]
	_, err := w.out.WriteString(text.String())
	return err
}

// sizeColumns fits the columns to their cells. To fit a terminal it cuts the widest text, never a number, and leaves
// out the last columns.
func (w *tableWriter) sizeColumns() {
	for _, cells := range slices.Concat(w.heading, w.page) {
		for i, cell := range cells[:len(w.widths)] {
			w.widths[i] = max(w.widths[i], widthOf(cell))
		}
	}
	if w.out.width == 0 {
		return
	}
	// total is the width of the table if text is cut to limit. Each column adds two spaces and a border.
	total := func(limit int) int {
		sum := 1
		for i, width := range w.widths {
			if !w.columns[i].Type.IsNumeric() {
				width = min(width, limit)
			}
			sum += width + 3
		}
		return sum
	}
	for w.heading != nil && len(w.widths) > 1 && total(minColumnWidth) > w.out.width {
		w.widths = w.widths[:len(w.widths)-1]
	}
	limit := w.out.width
	for limit > minColumnWidth && total(limit) > w.out.width {
		limit--
	}
	for i := range w.widths {
		if !w.columns[i].Type.IsNumeric() {
			w.widths[i] = min(w.widths[i], limit)
		}
	}
}

func (w *tableWriter) rule(left, middle, right string) string {
	parts := make([]string, len(w.widths))
	for i, width := range w.widths {
		parts[i] = strings.Repeat("─", width+2)
	}
	return left + strings.Join(parts, middle) + right + "\n"
}

func (w *tableWriter) line(cells []string) string {
	parts := make([]string, len(w.widths))
	for i, cell := range cells[:len(parts)] {
		cell, width := cut(cell, w.widths[i])
		padding := strings.Repeat(" ", w.widths[i]-width)
		parts[i] = cell + padding
		if w.columns[i].Type.IsNumeric() {
			parts[i] = padding + cell
		}
	}
	return "│ " + strings.Join(parts, " │ ") + " │\n"
}

// widthOf returns the columns that a printable text takes on a terminal.
func widthOf(text string) int {
	if utf8.RuneCountInString(text) == len(text) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

// cut returns as much of a text as fits, and the width of that.
func cut(text string, room int) (string, int) {
	if width := widthOf(text); width <= room {
		return text, width
	}
	end, width := 0, 1 // the ellipsis takes one column
	clusters := uniseg.NewGraphemes(text)
	for clusters.Next() && width+clusters.Width() <= room {
		_, end = clusters.Positions()
		width += clusters.Width()
	}
	return text[:end] + "…", width
}

func (w *tableWriter) Close() error {
	if err := w.drawPage(); err != nil {
		return err
	}
	ending := w.rule("└", "┴", "┘")
	if hidden := len(w.columns) - len(w.widths); hidden > 0 {
		ending += fmt.Sprintf("%d of %d columns not shown, from %s on; select fewer, or use .format vertical\n",
			hidden, len(w.columns), Printable(w.columns[len(w.widths)].Name))
	}
	_, err := w.out.WriteString(ending + w.noteOnSkipped())
	return err
}
