package shell

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/vector"
)

func isPlan(schema *arrow.Schema) bool {
	return schema.NumFields() == 2 && schema.Field(1).Name == "explain_value"
}

// planWriter writes the answer to EXPLAIN as it is, be that text, JSON or HTML.
type planWriter struct {
	*textCaster
	out *destination
}

func newPlanWriter(out *destination, schema *arrow.Schema) (writer, error) {
	s, err := newTextCaster(schema)
	return planWriter{s, out}, err
}

func (w planWriter) Write(record arrow.RecordBatch) error {
	return w.eachBatch(record, int(record.NumRows()), func(columns []*vector.Vector, rows int) (err error) {
		for row := 0; row < rows && err == nil; row++ {
			_, err = fmt.Fprintln(w.out, printableLines(strings.TrimSuffix(columns[1].Value(row).String(), "\n")))
		}
		return err
	})
}

func (planWriter) Close() error { return nil }
