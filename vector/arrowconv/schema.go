// Package arrowconv converts between vectors and Arrow, which appears only at the edge of the engine.
//
// Types go out as DuckDB exports them, in the forms that every driver reads:
// no views, 32-bit offsets and only 128-bit decimals.
//
//	SQL                    Arrow
//	HUGEINT                decimal128(38, 0)
//	VARCHAR, JSON, UUID    utf8
//	VARIANT                utf8, as JSON
//	ENUM                   a dictionary of utf8
//	an array               fixed_size_list
//	TIME                   time64[us]
//	TIMESTAMPTZ            timestamp[us] in the session's zone
//	INTERVAL               month_day_nano_interval
//	the others             the type of the same name and width
//
// A value that its Arrow type cannot hold, such as a HUGEINT of 39 digits, fails the result.
//
// On the way in, any Arrow form of a value that SQL has is accepted, and checked:
// arrays come from clients.
package arrowconv

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/fault"
	"chevron/internal/civil"
	"chevron/types"
)

// Mapping says how SQL types become Arrow types.
type Mapping struct {
	// Zone labels TIMESTAMPTZ columns. If it is empty they look like TIMESTAMP columns, in UTC.
	Zone string
	// Signed widens unsigned integers to signed types, for drivers that would wrap them.
	Signed bool
	// Plain gives enums as text and arrays as lists, for drivers that read no dictionary or fixed_size_list.
	Plain bool
}

var plainTypes = map[types.Kind]arrow.DataType{
	types.KindNull:        arrow.Null,
	types.KindBoolean:     arrow.FixedWidthTypes.Boolean,
	types.KindTinyInt:     arrow.PrimitiveTypes.Int8,
	types.KindSmallInt:    arrow.PrimitiveTypes.Int16,
	types.KindInteger:     arrow.PrimitiveTypes.Int32,
	types.KindBigInt:      arrow.PrimitiveTypes.Int64,
	types.KindHugeInt:     &arrow.Decimal128Type{Precision: types.MaxPrecision},
	types.KindUTinyInt:    arrow.PrimitiveTypes.Uint8,
	types.KindUSmallInt:   arrow.PrimitiveTypes.Uint16,
	types.KindUInteger:    arrow.PrimitiveTypes.Uint32,
	types.KindUBigInt:     arrow.PrimitiveTypes.Uint64,
	types.KindFloat:       arrow.PrimitiveTypes.Float32,
	types.KindDouble:      arrow.PrimitiveTypes.Float64,
	types.KindVarchar:     arrow.BinaryTypes.String,
	types.KindJSON:        arrow.BinaryTypes.String,
	types.KindVariant:     arrow.BinaryTypes.String,
	types.KindBlob:        arrow.BinaryTypes.Binary,
	types.KindUUID:        arrow.BinaryTypes.String,
	types.KindDate:        arrow.FixedWidthTypes.Date32,
	types.KindTime:        arrow.FixedWidthTypes.Time64us,
	types.KindTimestampS:  &arrow.TimestampType{Unit: arrow.Second},
	types.KindTimestampMS: &arrow.TimestampType{Unit: arrow.Millisecond},
	types.KindTimestamp:   &arrow.TimestampType{Unit: arrow.Microsecond},
	types.KindTimestampNS: &arrow.TimestampType{Unit: arrow.Nanosecond},
	types.KindInterval:    arrow.FixedWidthTypes.MonthDayNanoInterval,
}

var signedTypes = map[types.Kind]types.Type{
	types.KindUTinyInt:  types.SmallInt,
	types.KindUSmallInt: types.Integer,
	types.KindUInteger:  types.BigInt,
	types.KindUBigInt:   types.Decimal(20, 0),
}

// Shown returns the SQL type that a column of type t looks like to the reader.
func (m Mapping) Shown(t types.Type) types.Type {
	if m.Signed && t.IsUnsigned() {
		return signedTypes[t.Kind]
	}
	return t
}

// Type returns the Arrow type of t.
func (m Mapping) Type(t types.Type) arrow.DataType {
	t = m.Shown(t)
	switch t.Kind {
	case types.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case types.KindTimestampTZ:
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: civil.StandardName(m.Zone)}
	case types.KindEnum:
		if m.Plain {
			return arrow.BinaryTypes.String
		}
		return &arrow.DictionaryType{IndexType: plainTypes[t.CodeType().Kind], ValueType: arrow.BinaryTypes.String}
	case types.KindList:
		if t.Size() > 0 && !m.Plain {
			return arrow.FixedSizeListOf(int32(t.Size()), m.Type(t.Element()))
		}
		return arrow.ListOf(m.Type(t.Element()))
	case types.KindMap:
		entry := t.Element().Fields()
		return arrow.MapOf(m.Type(entry[0].Type), m.Type(entry[1].Type))
	case types.KindStruct:
		members := m.fields(t.Fields())
		for i := range members {
			members[i].Name = cmp.Or(members[i].Name, fmt.Sprintf("element%d", i+1))
		}
		return arrow.StructOf(members...)
	}
	return plainTypes[t.Kind]
}

// Schema returns the Arrow schema of some columns. All are nullable, so that it
// does not depend on the plan or on the values of parameters.
func (m Mapping) Schema(columns []types.Field) *arrow.Schema {
	return arrow.NewSchema(m.fields(columns), nil)
}

func (m Mapping) fields(columns []types.Field) []arrow.Field {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: column.Name, Type: m.Type(column.Type), Nullable: true}
	}
	return fields
}

var plainSQLTypes = map[arrow.Type]types.Type{
	arrow.NULL: types.Null, arrow.BOOL: types.Boolean,
	arrow.INT8: types.TinyInt, arrow.INT16: types.SmallInt, arrow.INT32: types.Integer, arrow.INT64: types.BigInt,
	arrow.UINT8: types.UTinyInt, arrow.UINT16: types.USmallInt,
	arrow.UINT32: types.UInteger, arrow.UINT64: types.UBigInt,
	arrow.FLOAT16: types.Real, arrow.FLOAT32: types.Real, arrow.FLOAT64: types.Double,
	arrow.STRING: types.Varchar, arrow.LARGE_STRING: types.Varchar, arrow.STRING_VIEW: types.Varchar,
	arrow.BINARY: types.Blob, arrow.LARGE_BINARY: types.Blob,
	arrow.BINARY_VIEW: types.Blob, arrow.FIXED_SIZE_BINARY: types.Blob,
	arrow.DATE32: types.Date, arrow.DATE64: types.Date, arrow.TIME32: types.Time, arrow.TIME64: types.Time,
	arrow.DURATION: types.Duration, arrow.INTERVAL_MONTHS: types.Duration,
	arrow.INTERVAL_DAY_TIME: types.Duration, arrow.INTERVAL_MONTH_DAY_NANO: types.Duration,
}

var timestampTypes = [...]types.Type{
	arrow.Second: types.TimestampS, arrow.Millisecond: types.TimestampMS,
	arrow.Microsecond: types.Timestamp, arrow.Nanosecond: types.TimestampNS,
}

// SQLType returns the type that [Decode] gives an Arrow type.
func SQLType(from arrow.DataType) (types.Type, error) {
	switch from := from.(type) {
	case arrow.ExtensionType:
		if from.ExtensionName() == "arrow.uuid" {
			return types.UUID, nil
		}
		return SQLType(from.StorageType())
	case *arrow.DictionaryType:
		return SQLType(from.ValueType)
	case *arrow.RunEndEncodedType:
		return SQLType(from.Encoded())
	case arrow.DecimalType:
		precision, scale := int(from.GetPrecision()), int(from.GetScale())
		if 0 <= scale && scale <= precision && 0 < precision && precision <= types.MaxPrecision {
			return types.Decimal(precision, scale), nil
		}
	case *arrow.TimestampType:
		if from.TimeZone != "" {
			return types.TimestampTZ, nil
		}
		return timestampTypes[from.Unit], nil
	case *arrow.MapType:
		entry, err := SQLFields([]arrow.Field{from.KeyField(), from.ItemField()})
		if err != nil {
			return types.Null, err
		}
		return types.Map(entry[0].Type, entry[1].Type), nil
	case arrow.ListLikeType:
		element, err := SQLType(from.Elem())
		if fixed, ok := from.(*arrow.FixedSizeListType); ok && 0 < fixed.Len() && fixed.Len() <= types.MaxArraySize {
			return types.Array(element, int(fixed.Len())), err
		}
		return types.List(element), err
	case *arrow.StructType:
		if from.NumFields() > 0 {
			members, err := SQLFields(from.Fields())
			return types.Struct(members...), err
		}
	}
	if t, ok := plainSQLTypes[from.ID()]; ok {
		return t, nil
	}
	return types.Null, fault.New(fault.Unsupported,
		"the Arrow type %s has no SQL type; cast it before sending it", from)
}

// SQLFields returns the columns that some Arrow fields become.
func SQLFields(fields []arrow.Field) ([]types.Field, error) {
	columns := make([]types.Field, len(fields))
	for i, field := range fields {
		t, err := SQLType(field.Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		columns[i] = types.Field{Name: field.Name, Type: t}
	}
	return columns, nil
}
