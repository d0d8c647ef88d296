package shell

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/vector"
)

// verticalWriter gives each value a line of its own, which suits rows that are too wide for a table. It cuts nothing.
//
//	── row 1 ──
//	id   │ 7
//	name │ Ada
type verticalWriter struct {
	rowLimiter
	// labels has the name of each column, padded to one width.
	labels  []string
	written int
}

func newVerticalWriter(out *destination, schema *arrow.Schema) (writer, error) {
	s, err := newTextCaster(schema)
	if err != nil {
		return nil, err
	}
	w := &verticalWriter{rowLimiter: rowLimiter{textCaster: s, out: out}}
	widest := 0
	for _, column := range s.columns {
		widest = max(widest, widthOf(Printable(column.Name)))
	}
	for _, column := range s.columns {
		name := Printable(column.Name)
		w.labels = append(w.labels, name+strings.Repeat(" ", widest-widthOf(name)))
	}
	return w, nil
}

func (w *verticalWriter) Write(record arrow.RecordBatch) error {
	return w.eachShown(record, w.drawRows)
}

func (w *verticalWriter) drawRows(columns []*vector.Vector, rows int) error {
	for row := range rows {
		w.written++
		var text strings.Builder
		fmt.Fprintf(&text, "── row %d ──\n", w.written)
		for i, column := range columns {
			fmt.Fprintf(&text, "%s │ %s\n", w.labels[i], cellOf(column, row))
		}
		if _, err := w.out.WriteString(text.String()); err != nil {
			return err
		}
	}
	return nil
}

func (w *verticalWriter) Close() error {
	ending := w.noteOnSkipped()
	if w.written == 0 {
		ending = "no rows\n"
	}
	_, err := w.out.WriteString(ending)
	return err
}
