package shell

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/vector"
)

// csvWriter writes NULL as nothing and an empty string in quotes, which encoding/csv cannot tell apart.
type csvWriter struct {
	*speller
	out *destination
	// guarded puts an apostrophe before text that a spreadsheet would run as a formula.
	guarded bool
	line    []byte
}

func newCSVWriter(out *destination, schema *arrow.Schema) (writer, error) {
	return (&csvWriter{out: out}).start(schema)
}

// newSpreadsheetWriter starts with the byte order mark by which Excel knows UTF-8.
func newSpreadsheetWriter(out *destination, schema *arrow.Schema) (writer, error) {
	return (&csvWriter{out: out, guarded: true, line: []byte("\uFEFF")}).start(schema)
}

func (w *csvWriter) start(schema *arrow.Schema) (_ writer, err error) {
	if w.speller, err = newSpeller(schema, asVarchar); err != nil {
		return nil, err
	}
	for _, column := range w.columns {
		w.appendField(column.Name, w.guarded)
		w.line = append(w.line, ',')
	}
	return w, w.endLine()
}

func (w *csvWriter) appendField(text string, guarded bool) {
	if guarded && text != "" && strings.Contains("=+-@\t\r\n", text[:1]) {
		text = "'" + text
	}
	quoted := text == ""
	for i := 0; i < len(text) && !quoted; i++ {
		quoted = needsQuotes[text[i]]
	}
	if quoted {
		w.line = append(append(append(w.line, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
	} else {
		w.line = append(w.line, text...)
	}
}

// needsQuotes has semicolons and tabs too, at which some spreadsheets split.
var needsQuotes = [256]bool{'"': true, ',': true, ';': true, '\t': true, '\r': true, '\n': true}

// endLine replaces the last comma.
func (w *csvWriter) endLine() error {
	w.line[len(w.line)-1] = '\n'
	_, err := w.out.Write(w.line)
	w.line = w.line[:0]
	return err
}

func (w *csvWriter) Write(record arrow.RecordBatch) error {
	return w.eachRow(record, int(record.NumRows()), func(columns []*vector.Vector, row int) error {
		for i, column := range columns {
			switch text := vector.Values[string](column)[row]; {
			case column.IsNull(row):
			case w.columns[i].Type.IsNumeric():
				w.line = append(w.line, text...)
			default:
				w.appendField(text, w.guarded)
			}
			w.line = append(w.line, ',')
		}
		return w.endLine()
	})
}

func (*csvWriter) Close() error { return nil }
