package shell

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/filewriter"
	"chevron/vector"
)

// fileWriter writes a result as COPY would.
type fileWriter struct {
	*decoder
	rows *filewriter.Writer
}

// openFile returns a way to open writers of the format that formatIn gives for a result's time zone.
func openFile(formatIn func(*time.Location) filewriter.Format) func(*destination, *arrow.Schema) (writer, error) {
	return func(out *destination, schema *arrow.Schema) (writer, error) {
		d, err := newDecoder(schema)
		if err != nil {
			return nil, err
		}
		rows, err := filewriter.NewStream(out, formatIn(d.zone), filewriter.ColumnsOf(d.columns))
		if err != nil {
			return nil, err
		}
		return &fileWriter{d, rows}, nil
	}
}

func (w *fileWriter) Write(record arrow.RecordBatch) error {
	return w.decode(record, int(record.NumRows()), func(batch *vector.Batch) error {
		return w.rows.Write(context.Background(), nil, batch)
	})
}

func (w *fileWriter) Close() error {
	_, err := w.rows.Finish(context.Background())
	return err
}
