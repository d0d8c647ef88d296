package shell

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/internal/civil"
	"chevron/types"
	"chevron/vector"
	"chevron/vector/arrowconv"
)

// decoder turns records back into batches.
type decoder struct {
	columns []types.Field
	zone    *time.Location
	batch   vector.Batch
}

func newDecoder(schema *arrow.Schema) (*decoder, error) {
	columns, err := arrowconv.SQLFields(schema.Fields())
	if err != nil {
		return nil, err
	}
	d := &decoder{columns: columns, zone: time.UTC}
	for _, column := range columns {
		d.batch.Columns = append(d.batch.Columns, vector.New(column.Type))
	}
	if name := zoneOf(schema.Fields()); name != "" {
		d.zone, err = civil.LoadLocation(name)
	}
	return d, err
}

// zoneOf returns the session's time zone, which labels every zoned timestamp.
func zoneOf(fields []arrow.Field) string {
	for _, field := range fields {
		zone := ""
		switch t := field.Type.(type) {
		case *arrow.TimestampType:
			zone = t.TimeZone
		case arrow.NestedType:
			zone = zoneOf(t.Fields())
		}
		if zone != "" {
			return zone
		}
	}
	return ""
}

// decode passes the first rows of a record to visit, some at a time.
func (d *decoder) decode(record arrow.RecordBatch, rows int, visit func(*vector.Batch) error) error {
	for from := 0; from < rows; from += d.batch.Rows {
		d.batch.Rows = min(vector.DefaultSize, rows-from)
		for i, column := range d.batch.Columns {
			if err := arrowconv.Decode(column, record.Column(i), from, from+d.batch.Rows); err != nil {
				return err
			}
		}
		if err := visit(&d.batch); err != nil {
			return err
		}
	}
	return nil
}
