package inspect

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"chevron/catalog"
	"chevron/parquetstore/schema"
	"chevron/types"
)

// Elements is parquet_schema: a row for each element of a schema, each before its children.
func Elements(files Files) catalog.Table {
	const usualElements = 16
	return tableOf(files, usualElements, elementColumns, elementsOf)
}

type element struct {
	*schema.Element
	file *file
	id   int
	// sqlType is NULL for the root, and for what holds no values.
	sqlType types.Value
}

func elementsOf(f *file) []element {
	elements := make([]element, len(f.Schema))
	sqlTypes := schema.ElementTypes(f.Schema)
	for i := range elements {
		elements[i] = element{&f.Schema[i], f, i, null}
		if t, found := sqlTypes[&f.Schema[i]]; found {
			elements[i].sqlType = text(t.String())
		}
	}
	return elements
}

var elementColumns = []column[element]{
	{"file_name", types.Varchar, func(e *element) types.Value { return text(e.file.name) }},
	{"name", types.Varchar, func(e *element) types.Value { return text(e.Name) }},
	{"type", types.Varchar, func(e *element) types.Value { return named(physicalTypes, e.Type) }},
	{"type_length", types.Varchar, func(e *element) types.Value { return named(nil, e.TypeLength) }},
	{"repetition_type", types.Varchar, func(e *element) types.Value { return named(repetitions, e.RepetitionType) }},
	{"num_children", types.BigInt, func(e *element) types.Value { return optional(e.NumChildren, integer) }},
	{"converted_type", types.Varchar, func(e *element) types.Value {
		return named(convertedTypes, e.ConvertedType)
	}},
	{"scale", types.BigInt, func(e *element) types.Value { return optional(e.Scale, integer) }},
	{"precision", types.BigInt, func(e *element) types.Value { return optional(e.Precision, integer) }},
	{"field_id", types.BigInt, func(e *element) types.Value { return optional(e.FieldID, integer) }},
	{"logical_type", types.Varchar, func(e *element) types.Value { return logicalTypeOf(e.LogicalType.Value) }},
	{"duckdb_type", types.Varchar, func(e *element) types.Value { return e.sqlType }},
	{"column_id", types.BigInt, func(e *element) types.Value { return integer(e.id) }},
}

func named[T ~int32](names enumeration, field thrift.Null[T]) types.Value {
	return optional(field, func(number T) types.Value { return names.value(int32(number)) })
}

// absent is how Thrift's C++ library prints a field that is not set. DuckDB shows structures as that does.
const absent = "<null>"

func logicalTypeOf(annotation format.LogicalTypeValue) types.Value {
	var fields string
	const timeFields = "isAdjustedToUTC=%d, unit=%s"
	switch t := annotation.(type) {
	case nil:
		return null
	case *format.DecimalType:
		fields = fmt.Sprintf("scale=%d, precision=%d", t.Scale, t.Precision)
	case *format.IntType:
		fields = fmt.Sprintf("bitWidth=%d, isSigned=%d", t.BitWidth, bit(t.IsSigned))
	case *format.TimeType:
		fields = fmt.Sprintf(timeFields, bit(t.IsAdjustedToUTC), unitOf(t.Unit))
	case *format.TimestampType:
		fields = fmt.Sprintf(timeFields, bit(t.IsAdjustedToUTC), unitOf(t.Unit))
	case *format.VariantType:
		fields = fmt.Sprintf("specification_version=%d", t.SpecificationVersion)
	case *format.GeometryType:
		fields = "crs=" + cmp.Or(t.CRS, absent)
	case *format.GeographyType:
		fields = fmt.Sprintf("crs=%s, algorithm=%s", cmp.Or(t.CRS, absent), t.Algorithm)
	}
	return text(structureName(annotation) + "(" + fields + ")")
}

// structureName returns the name in Parquet's specification, which parquet-go gives its types too.
func structureName(structure any) string { return reflect.TypeOf(structure).Elem().Name() }

func unitOf(unit format.TimeUnit) string {
	members := []string{"MILLIS", "MICROS", "NANOS"}
	for i, member := range members {
		members[i] = member + "=" + absent
		if unit.Value != nil && int(unit.Value.FieldID()) == i+1 {
			members[i] = member + "=" + structureName(unit.Value) + "()"
		}
	}
	return "TimeUnit(" + strings.Join(members, ", ") + ")"
}

func bit(flag bool) int {
	if flag {
		return 1
	}
	return 0
}
