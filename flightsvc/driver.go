package flightsvc

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"chevron/engine"
	"chevron/types"
	"chevron/vector/arrowconv"
)

// driver is a kind of client. What is done differently for one is in this file, and in those named for JDBC.
type driver uint8

const (
	otherDriver driver = iota
	adbcDriver
	jdbcDriver
	// goDriver is arrow-go's client, alone or under database/sql; the two look alike.
	goDriver
	// sparkDriver is the connector in clients/spark.
	sparkDriver
)

func driverOf(ctx context.Context) driver {
	switch userAgent := header(ctx, "user-agent"); {
	case strings.Contains(userAgent, "ADBC"):
		return adbcDriver
	case strings.HasPrefix(userAgent, "chevron-spark"):
		return sparkDriver
	case strings.Contains(userAgent, "grpc-java"):
		return jdbcDriver
	case strings.HasPrefix(userAgent, "grpc-go"):
		return goDriver
	}
	return otherDriver
}

// mapping is how the driver gets types in a time zone. JDBC would read an unsigned
// integer as a signed one of the same width, and fails in getObject on a timestamp with a zone.
// It reads no dictionary either. Spark has no unsigned integers and no dictionaries.
func (d driver) mapping(zone string) arrowconv.Mapping {
	if d == jdbcDriver {
		return arrowconv.Mapping{Signed: true, Plain: true}
	}
	return arrowconv.Mapping{Zone: zone, Signed: d == sparkDriver, Plain: d == sparkDriver}
}

// tableType is the name that tools filter by: TABLE in JDBC and ODBC, and table in ADBC.
func (d driver) tableType(kind engine.TableKind) string {
	name := strings.TrimPrefix(string(kind), "BASE ")
	if d == adbcDriver {
		return strings.ToLower(name)
	}
	return name
}

// hasTransactions is false for JDBC, whose commit and rollback send nothing.
func (d driver) hasTransactions() bool { return d != jdbcDriver }

// keepsFailedTransaction is true of ADBC, which begins no other after a commit has failed.
// Its application still expects the next statements to wait for a commit.
func (d driver) keepsFailedTransaction() bool { return d == adbcDriver }

// adoptsTokens is true of ADBC, which sends the authorization header of any response from then on.
func (d driver) adoptsTokens() bool { return d == adbcDriver }

// hidesEarlyErrors is true of arrow-go's client, which is also inside ADBC.
// If an upload is refused while it is still sending, it reports "EOF".
func (d driver) hidesEarlyErrors() bool { return d == adbcDriver || d == goDriver }

// parameterSchema returns the encoded schema by which the driver is to send parameters, or nil to leave that to it.
//
// JDBC writes a time or a timestamp as milliseconds whatever the unit that is declared. database/sql
// fails unless each declared type is that of the Go value, so it is told only of types that Go values have.
func (d driver) parameterSchema(mapping arrowconv.Mapping, parameters []types.Field) []byte {
	mapping.Plain = true
	fields := describe(mapping, parameters).Fields()
	for i, field := range fields {
		switch id := field.Type.ID(); {
		case d == jdbcDriver && parameters[i].Type == types.TimestampTZ:
			fields[i].Type = arrow.FixedWidthTypes.Timestamp_ms
		case d == jdbcDriver && id == arrow.TIMESTAMP:
			fields[i].Type = &arrow.TimestampType{Unit: arrow.Millisecond}
		case d == jdbcDriver && id == arrow.TIME64:
			fields[i].Type = arrow.FixedWidthTypes.Time32ms
		case d != goDriver, id == arrow.BOOL, id == arrow.STRING, id == arrow.FLOAT64:
		case arrow.IsInteger(id):
			fields[i].Type = arrow.PrimitiveTypes.Int64
		default:
			return nil
		}
	}
	return serializeSchema(arrow.NewSchema(fields, nil))
}

// sendsPlainColumns reports whether parameters mean what their columns' types say. Each value of a union has a type
// of its own, JDBC's numbers must be restored, and database/sql has a form of its own for times.
func (d driver) sendsPlainColumns(schema *arrow.Schema) bool {
	isUnion := func(field arrow.Field) bool { return arrow.IsUnion(field.Type.ID()) }
	return d != jdbcDriver && d != goDriver && !slices.ContainsFunc(schema.Fields(), isUnion)
}

// parameterValue reads a parameter. database/sql sends a time.Time as a time of day that counts from 1970.
func (d driver) parameterValue(column arrow.Array, row int, inferred types.Type) (types.Value, error) {
	times, ok := column.(*array.Time64)
	if ok && d == goDriver && inferred != types.Time &&
		arrow.TypeEqual(times.DataType(), arrow.FixedWidthTypes.Time64ns) && times.IsValid(row) {
		return types.ValueOf(types.TimestampTZ, time.Unix(0, int64(times.Value(row))).UnixMicro()), nil
	}
	return arrowconv.Value(column, row)
}
