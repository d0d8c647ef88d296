package substrait

import (
	"chevron/internal/slice"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"chevron/logical"
	"chevron/types"
)

// maxTypeDepth bounds the recursion over nested types.
const maxTypeDepth = 100

// optionalType is [importer.typeOf], with [types.Null] for a type that is left out.
func (im *importer) optionalType(t *pb.Type) types.Type {
	if t.GetKind() == nil {
		return types.Null
	}
	return im.typeOf(t, 0)
}

// typeOf converts a type. Nullability and the lengths of strings do not count, and the fields of a struct have no
// names.
func (im *importer) typeOf(t *pb.Type, depth int) types.Type {
	if depth > maxTypeDepth {
		im.invalid("a type is nested more than %d deep", maxTypeDepth)
		return types.Null
	}
	plain := im.plainType(t, depth)
	if im.err != nil {
		return types.Null
	}
	kind := t.ProtoReflect().Get(setOneof(t)).Message().Interface()
	if variationOf, ok := kind.(interface{ GetTypeVariationReference() uint32 }); ok {
		return im.variationOf(plain, variationOf.GetTypeVariationReference())
	}
	return plain
}

func (im *importer) plainType(t *pb.Type, depth int) types.Type {
	switch kind := t.GetKind().(type) {
	case *pb.Type_Bool:
		return types.Boolean
	case *pb.Type_I8_:
		return types.TinyInt
	case *pb.Type_I16_:
		return types.SmallInt
	case *pb.Type_I32_:
		return types.Integer
	case *pb.Type_I64_:
		return types.BigInt
	case *pb.Type_Fp32:
		return types.Real
	case *pb.Type_Fp64:
		return types.Double
	case *pb.Type_Decimal_:
		return im.decimalType(kind.Decimal.GetPrecision(), kind.Decimal.GetScale())
	case *pb.Type_String_, *pb.Type_Varchar, *pb.Type_FixedChar_:
		return types.Varchar
	case *pb.Type_Binary_, *pb.Type_FixedBinary_:
		return types.Blob
	case *pb.Type_Uuid:
		return types.UUID
	case *pb.Type_Date_:
		return types.Date
	case *pb.Type_Time_, *pb.Type_PrecisionTime_:
		return types.Time
	case *pb.Type_Timestamp_:
		return types.Timestamp
	case *pb.Type_PrecisionTimestamp_:
		return timestampType(kind.PrecisionTimestamp.GetPrecision())
	case *pb.Type_TimestampTz, *pb.Type_PrecisionTimestampTz:
		return types.TimestampTZ
	case *pb.Type_IntervalYear_, *pb.Type_IntervalDay_, *pb.Type_IntervalCompound_:
		return types.Duration
	case *pb.Type_List_:
		return types.List(im.typeOf(kind.List.GetType(), depth+1))
	case *pb.Type_Map_:
		return types.Map(im.typeOf(kind.Map.GetKey(), depth+1), im.typeOf(kind.Map.GetValue(), depth+1))
	case *pb.Type_Struct_:
		if len(kind.Struct.GetTypes()) == 0 {
			im.refuse("struct with no fields")
		}
		field := func(t *pb.Type) types.Field { return types.Field{Type: im.typeOf(t, depth+1)} }
		return types.Struct(slice.Map(kind.Struct.GetTypes(), field)...)
	}
	im.refuseKind("type", t)
	return types.Null
}

func (im *importer) decimalType(precision, scale int32) types.Type {
	if precision < 1 || precision > types.MaxPrecision || scale < 0 || scale > precision {
		im.invalid("there is no type decimal<%d,%d>", precision, scale)
		return types.Decimal(types.MaxPrecision, 0)
	}
	return types.Decimal(int(precision), int(scale))
}

func timestampType(digits int32) types.Type {
	switch {
	case digits == 0:
		return types.TimestampS
	case digits <= 3:
		return types.TimestampMS
	case digits <= 6:
		return types.Timestamp
	}
	return types.TimestampNS
}

var unsigned = map[types.Type]types.Type{
	types.TinyInt:  types.UTinyInt,
	types.SmallInt: types.USmallInt,
	types.Integer:  types.UInteger,
	types.BigInt:   types.UBigInt,
}

// variationOf returns the type that a type variation of t stands for. Variation 0 is the type itself.
func (im *importer) variationOf(t types.Type, variation uint32) types.Type {
	switch {
	case variation == 0:
	case im.producer.arrowVariations && t.IsInteger() && variation == 1:
		return unsigned[t]
	case im.producer.arrowVariations &&
		(t.Layout() == types.Bytes || t.Layout() == types.Repeated || t == types.Duration):
		// Arrow's large and view types hold the same values.
	default:
		im.refuse("type variation %d of %s", variation, t)
	}
	return t
}

// noteStatedType notes the exact type that the plan states for a value, if that holds all that the value's own does.
func (im *importer) noteStatedType(value logical.Expr, stated types.Type) logical.Expr {
	if own := value.Type(); own != stated && own.IsExact() && stated.IsExact() && types.Converts(own, stated) &&
		stated.Scale >= own.Scale && stated.WholeDigits() >= own.WholeDigits() {
		im.statedTypes[value] = stated
	}
	return value
}

// nameList gives the names of columns and fields in turn. A nil list has only empty ones.
type nameList struct {
	names []string
	taken int
}

func (l *nameList) next() string {
	if l == nil {
		return ""
	}
	l.taken++
	if l.taken > len(l.names) {
		return ""
	}
	return l.names[l.taken-1]
}

// withFieldNames names the fields of all structs in a type, depth first.
func withFieldNames(t types.Type, names *nameList) types.Type {
	switch t.Kind {
	case types.KindList:
		return types.Array(withFieldNames(t.Element(), names), t.Size())
	case types.KindMap:
		entry := t.Element().Fields()
		return types.Map(withFieldNames(entry[0].Type, names), withFieldNames(entry[1].Type, names))
	case types.KindStruct:
		return types.Struct(slice.Map(t.Fields(), func(field types.Field) types.Field {
			return types.Field{Name: names.next(), Type: withFieldNames(field.Type, names)}
		})...)
	}
	return t
}

// keepingFieldNames returns own in place of a stated type that only lacks its names.
func keepingFieldNames(stated, own types.Type) types.Type {
	if own.IsNested() && stated == withFieldNames(own, nil) {
		return own
	}
	return stated
}
