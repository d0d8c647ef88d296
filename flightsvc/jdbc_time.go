package flightsvc

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"chevron/types"
)

// JDBC's getters shift every Arrow timestamp and time by the JVM's offset from UTC, which no server can know.
// From text they give the right value or throw. So these types travel as text, unless the client vouches for its zone.

// jvmZoneHeader is the URL property jvmTimeZone, since JDBC sends the properties that it does not know as headers.
const jvmZoneHeader = "jvmtimezone"

func (d driver) needsTimesAsText(ctx context.Context) bool {
	return d == jdbcDriver && !strings.EqualFold(header(ctx, jvmZoneHeader), "UTC")
}

func isTime(t types.Type) bool { return t.IsTimestamp() || t == types.Time }

// hasTimes reports whether a column is a time, or has one at any depth.
func hasTimes(column types.Field) bool {
	return isTime(column.Type) || slices.ContainsFunc(column.Type.Fields(), hasTimes)
}

// textForTimes returns a type with VARCHAR in place of each time, at any depth.
func textForTimes(t types.Type) types.Type {
	if isTime(t) {
		return types.Varchar
	}
	fields := slices.Clone(t.Fields())
	for i := range fields {
		fields[i].Type = textForTimes(fields[i].Type)
	}
	return t.WithFields(fields)
}

// announced returns columns with the types in which the caller gets them.
func (c caller) announced(columns []types.Field) []types.Field {
	if !c.timesAsText {
		return columns
	}
	columns = slices.Clone(columns)
	for i, column := range columns {
		if hasTimes(column) {
			columns[i].Type = textForTimes(column.Type)
		}
	}
	return columns
}

// withTimesAsText returns a record, which must be released, of a schema in which each time of some columns is text.
func withTimesAsText(record arrow.RecordBatch, columns []types.Field, schema *arrow.Schema) arrow.RecordBatch {
	arrays := slices.Clone(record.Columns())
	for i, column := range columns {
		if hasTimes(column) {
			arrays[i] = replaceTimes(arrays[i], column.Type, schema.Field(i).Type)
			defer arrays[i].Release()
		}
	}
	return array.NewRecordBatch(schema, arrays, record.NumRows())
}

// replaceTimes returns the values of a type that has times as an array of the target type, which must be released.
func replaceTimes(values arrow.Array, t types.Type, target arrow.DataType) arrow.Array {
	if isTime(t) {
		return timeTexts(values, t)
	}
	data := values.Data()
	children := slices.Clone(data.Children())
	for i, field := range t.Fields() {
		if !hasTimes(field) {
			continue
		}
		child := array.MakeFromData(children[i])
		replaced := replaceTimes(child, field.Type, target.(arrow.NestedType).Fields()[i].Type)
		child.Release()
		defer replaced.Release()
		children[i] = replaced.Data()
	}
	rebuilt := array.NewData(target, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
	defer rebuilt.Release()
	return array.MakeFromData(rebuilt)
}

// timeTexts spells times as a cast to VARCHAR does in UTC.
func timeTexts(times arrow.Array, t types.Type) arrow.Array {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	defer builder.Release()
	builder.Reserve(times.Len())
	var text []byte
	ticksPerMillisecond := max(1, t.TicksPerSecond()/1000)
	for row, ticks := range arrow.GetValues[int64](times.Data(), 1) {
		if times.IsNull(row) {
			builder.AppendNull()
			continue
		}
		text = t.AppendInt(text[:0], ticks, nil)
		// getTimestamp would cut such a value to milliseconds. With ISO 8601's T it throws instead.
		if t.IsTimestamp() && t != types.TimestampTZ && t.IsFinite(ticks) && ticks%ticksPerMillisecond != 0 {
			text[bytes.LastIndexByte(text, ' ')] = 'T'
		}
		builder.BinaryBuilder.Append(text)
	}
	return builder.NewArray()
}
