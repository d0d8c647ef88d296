package filewriter

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"chevron/fault"
	"chevron/parquetstore/schema"
	"chevron/types"
)

type parquetSchema struct {
	elements []format.SchemaElement
	leaves   []*leaf
}

// leaf is a column of a Parquet file: a column or a member that is not nested.
type leaf struct {
	// column is the position of the column that it is in, and steps the way from there, down to the leaf itself.
	column int
	steps  []step
	path   []string
	// These are the highest definition and repetition level.
	maxDefinition, maxRepetition uint8

	id       int
	typ      types.Type
	physical format.Type
	// size is the bytes of a stored value, or zero for a BOOLEAN or a BYTE_ARRAY.
	size int
}

// step is a vector on the way to a leaf.
type step struct {
	required bool
	// child is the field of a struct that the way takes.
	child int
}

func (l *leaf) name() string { return strings.Join(l.path, ".") }

// under returns the way to a node of the schema that is under l.
func (l leaf) under(name string, repetition format.FieldRepetitionType) leaf {
	l.path = append(slices.Clone(l.path), name)
	if repetition != format.Required {
		l.maxDefinition++
	}
	if repetition == format.Repeated {
		l.maxRepetition++
	}
	return l
}

func (l leaf) through(s step) leaf {
	l.steps = append(slices.Clone(l.steps), s)
	return l
}

func newParquetSchema(columns []Column) (*parquetSchema, error) {
	if len(columns) == 0 {
		return nil, fault.New(fault.Invalid, "a Parquet file needs at least one column")
	}
	s := new(parquetSchema)
	s.elements = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}}
	names := schema.Namer{}
	for i, column := range columns {
		column.Name = names.Distinct(column.Name)
		if err := s.add(column, leaf{column: i}); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// member returns the ith of a column's children, as a field.
func (c *Column) member(i int, name string, t types.Type) Column {
	var member Column
	if i < len(c.Children) {
		member = c.Children[i]
	}
	member.Field = types.Field{Name: name, Type: t}
	return member
}

// add appends the elements of a column or a member, given the way to its parent.
func (s *parquetSchema) add(c Column, at leaf) error {
	repetition := format.Optional
	if c.Required {
		repetition = format.Required
	}
	at = at.under(c.Name, repetition)
	element := format.SchemaElement{Name: c.Name, FieldID: int32(c.ID), RepetitionType: thrift.New(repetition)}
	switch {
	case len(at.path) >= math.MaxUint8:
		return fault.New(fault.Unsupported, "column %q is nested too deeply for Parquet; cast it to JSON", at.path[0])
	case c.Type.Kind == types.KindStruct:
		return s.addStruct(c, at, element)
	case c.Type == types.Variant:
		element.LogicalType.Value = &format.VariantType{SpecificationVersion: 1}
		c.Children = []Column{{Required: true}, {Required: true}}
		return s.addStruct(c, at, element)
	case c.Type.Kind == types.KindEnum:
		c.Type = types.Varchar
	case c.Type.IsNested():
		return s.addRepeated(c, at.through(step{required: c.Required}), element)
	}
	at = at.through(step{required: c.Required})
	at.id, at.typ = c.ID, c.Type
	at.describe(&element)
	s.elements = append(s.elements, element)
	s.leaves = append(s.leaves, &at)
	return nil
}

func (s *parquetSchema) addStruct(c Column, at leaf, element format.SchemaElement) error {
	fields := c.Type.Fields()
	if len(fields) == 0 {
		return fault.New(fault.Unsupported,
			"Parquet cannot hold %q, a struct without fields; cast it to JSON", at.name())
	}
	element.NumChildren.Set(int32(len(fields)))
	s.elements = append(s.elements, element)
	for i, field := range fields {
		member := c.member(i, cmp.Or(field.Name, "element"+strconv.Itoa(i+1)), field.Type)
		if err := s.add(member, at.through(step{c.Required, i})); err != nil {
			return err
		}
	}
	return nil
}

// addRepeated adds a list or a map in the three levels that the format prescribes.
func (s *parquetSchema) addRepeated(c Column, at leaf, element format.SchemaElement) error {
	element.NumChildren.Set(1)
	addGroup := func(name string, members int32) {
		s.elements = append(s.elements, element, format.SchemaElement{
			Name: name, RepetitionType: thrift.New(format.Repeated), NumChildren: thrift.New(members),
		})
		at = at.under(name, format.Repeated)
	}
	if c.Type.Kind == types.KindList {
		annotate(&element, &format.ListType{}, deprecated.List)
		addGroup("list", 1)
		return s.add(c.member(0, "element", c.Type.Element()), at)
	}
	annotate(&element, &format.MapType{}, deprecated.Map)
	addGroup("key_value", 2)
	entry := c.Type.Element().Fields()
	key, value := c.member(0, "key", entry[0].Type), c.member(1, "value", entry[1].Type)
	key.Required = true
	if err := s.add(key, at.through(step{required: true, child: 0})); err != nil {
		return err
	}
	return s.add(value, at.through(step{required: true, child: 1}))
}

// annotate gives an element a logical type, and the converted type that older readers know it by.
func annotate(e *format.SchemaElement, logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	e.LogicalType.Value = logical
	e.ConvertedType.Set(converted)
}

// describe chooses the physical type of a leaf, and completes its element.
func (l *leaf) describe(e *format.SchemaElement) {
	l.physical, l.size = physicalTypeOf(l.typ)
	e.Type.Set(l.physical)
	if l.physical == format.FixedLenByteArray {
		e.TypeLength.Set(int32(l.size))
	}
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch t := l.typ; t.Kind {
	case types.KindNull:
		e.LogicalType.Value = &format.NullType{}
	case types.KindTinyInt, types.KindSmallInt:
		// The kinds of 1, 2, 4 and 8 bytes follow each other, and so do the converted types.
		n := t.Kind - types.KindTinyInt
		annotate(e, &format.IntType{BitWidth: 8 << n, IsSigned: true}, deprecated.Int8+deprecated.ConvertedType(n))
	case types.KindUTinyInt, types.KindUSmallInt, types.KindUInteger, types.KindUBigInt:
		n := t.Kind - types.KindUTinyInt
		annotate(e, &format.IntType{BitWidth: 8 << n}, deprecated.Uint8+deprecated.ConvertedType(n))
	case types.KindDecimal, types.KindHugeInt:
		e.Precision.Set(int32(cmp.Or(t.Precision, types.MaxPrecision)))
		e.Scale.Set(int32(t.Scale))
		annotate(e, &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}, deprecated.Decimal)
	case types.KindVarchar:
		annotate(e, &format.StringType{}, deprecated.UTF8)
	case types.KindJSON:
		annotate(e, &format.JsonType{}, deprecated.Json)
	case types.KindUUID:
		e.LogicalType.Value = &format.UUIDType{}
	case types.KindDate:
		annotate(e, &format.DateType{}, deprecated.Date)
	case types.KindTime:
		e.LogicalType.Value = &format.TimeType{Unit: micros}
	case types.KindTimestampS, types.KindTimestampMS:
		e.LogicalType.Value = &format.TimestampType{Unit: format.TimeUnit{Value: &format.MilliSeconds{}}}
	case types.KindTimestamp:
		e.LogicalType.Value = &format.TimestampType{Unit: micros}
	case types.KindTimestampNS:
		e.LogicalType.Value = &format.TimestampType{Unit: format.TimeUnit{Value: &format.NanoSeconds{}}}
	case types.KindTimestampTZ:
		annotate(e, &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}, deprecated.TimestampMicros)
	case types.KindInterval:
		e.ConvertedType.Set(deprecated.Interval)
	default: // the physical type says all
	}
}

func physicalTypeOf(t types.Type) (_ format.Type, size int) {
	const maxInt32Precision = 9
	switch t.Kind {
	case types.KindBoolean:
		return format.Boolean, 0
	case types.KindNull, types.KindTinyInt, types.KindSmallInt, types.KindInteger, types.KindDate,
		types.KindUTinyInt, types.KindUSmallInt, types.KindUInteger:
		return format.Int32, 4
	case types.KindFloat:
		return format.Float, 4
	case types.KindDouble:
		return format.Double, 8
	case types.KindVarchar, types.KindJSON, types.KindBlob:
		return format.ByteArray, 0
	case types.KindHugeInt, types.KindUUID:
		return format.FixedLenByteArray, 16
	case types.KindInterval:
		return format.FixedLenByteArray, 12
	case types.KindDecimal:
		if t.Precision <= maxInt32Precision {
			return format.Int32, 4
		} else if t.Precision > types.MaxIntPrecision {
			// Iceberg asks for the fewest bytes that hold the digits and a sign.
			return format.FixedLenByteArray, int(math.Ceil((float64(t.Precision)*math.Log2(10) + 1) / 8))
		}
	default:
	}
	return format.Int64, 8
}
