package flightsvc

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"chevron/engine"
	"chevron/types"
	"chevron/vector/arrowconv"
)

// ownTypeKey has the type that a column has in SQL, where the driver is shown a wider one.
const ownTypeKey = "chevron.type"

func serializeSchema(schema *arrow.Schema) []byte {
	return flight.SerializeSchema(schema, arrowmemory.DefaultAllocator)
}

func (c caller) currentMapping() arrowconv.Mapping { return c.mapping(c.Zone().String()) }

// describe returns the schema of some columns with Flight SQL's metadata, from which
// alone JDBC takes precision and scale. more is further keys and values for every column.
func describe(mapping arrowconv.Mapping, columns []types.Field, more ...string) *arrow.Schema {
	fields := mapping.Schema(columns).Fields()
	for i, column := range columns {
		t := mapping.Shown(column.Type)
		keys, values := []string{flightsql.TypeNameKey}, []string{t.String()}
		if t != column.Type {
			keys, values = append(keys, ownTypeKey), append(values, column.Type.String())
		}
		if precision, scale := sizeOf(t); precision > 0 {
			keys = append(keys, flightsql.PrecisionKey, flightsql.ScaleKey)
			values = append(values, strconv.Itoa(precision), strconv.Itoa(scale))
		}
		if t.Layout() == types.Bytes {
			keys = append(keys, flightsql.IsCaseSensitiveKey)
			values = append(values, "1")
		}
		for j := 0; j < len(more); j += 2 {
			keys = append(keys, more[j])
			values = append(values, more[j+1])
		}
		fields[i].Metadata = arrow.NewMetadata(keys, values)
	}
	return arrow.NewSchema(fields, nil)
}

// describe returns the schema that the caller is told for some columns.
func (c caller) describe(columns []types.Field, more ...string) *arrow.Schema {
	return describe(c.currentMapping(), c.announced(columns), more...)
}

func (c caller) describeTable(table engine.TableInfo) *arrow.Schema {
	return c.describe(table.Columns,
		flightsql.CatalogNameKey, table.Catalog,
		flightsql.SchemaNameKey, table.Schema,
		flightsql.TableNameKey, table.Table,
		flightsql.IsAutoIncrementKey, "0", flightsql.IsReadOnlyKey, "1", flightsql.IsSearchableKey, "1")
}
