package iceberg

import (
	"context"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"chevron/parquetstore/scan"
	"chevron/parquetstore/schema"
	"chevron/types"
)

// binder turns fields into targets.
type binder struct {
	*files
	metadataURL string
	properties  iceberg.Properties
	// names has what each field is called in files that were written without ids.
	// It is empty if the table does not say.
	names map[int][]string
}

func newBinder(f *files, loaded *table.Table) *binder {
	b := &binder{
		files: f, metadataURL: loaded.MetadataLocation(), properties: loaded.Properties(), names: map[int][]string{},
	}
	b.addNames(loaded.Metadata().NameMapping())
	return b
}

func (b *binder) addNames(mapping []iceberg.MappedField) {
	for _, field := range mapping {
		if field.FieldID != nil {
			b.names[*field.FieldID] = append(b.names[*field.FieldID], field.Names...)
		}
		b.addNames(field.Fields)
	}
}

func (b *binder) hasMapping() bool { return len(b.names) > 0 }

// targets returns those of sibling fields. Iceberg's names are case-sensitive and ours are not, so some get a number.
func (b *binder) targets(ctx context.Context, fields []iceberg.NestedField) ([]scan.Target, error) {
	targets, names, clash := make([]scan.Target, len(fields)), schema.Namer{}, false
	for i, field := range fields {
		target, err := b.target(ctx, field)
		if err != nil {
			return nil, err
		}
		target.Name = names.Distinct(field.Name)
		targets[i] = target
		clash = clash || target.Name != field.Name
	}
	for i := range targets {
		targets[i].MatchCase = targets[i].MatchCase || clash
	}
	return targets, nil
}

func (b *binder) target(ctx context.Context, field iceberg.NestedField) (target scan.Target, err error) {
	var members []scan.Target
	if nested, ok := field.Type.(iceberg.NestedType); ok {
		members, err = b.targets(ctx, nested.Fields())
		if err != nil {
			return target, err
		}
	}
	switch field.Type.(type) {
	case *iceberg.ListType:
		target = scan.ListTarget(field.Name, members[0])
	case *iceberg.MapType:
		target = scan.MapTarget(field.Name, members[0], members[1])
	case *iceberg.StructType:
		if len(members) == 0 { // no file can hold anything of it
			return scan.Target{Field: types.Field{Name: field.Name, Type: types.Null}}, nil
		}
		target.Field = types.Field{Name: field.Name, Type: types.Struct(scan.FieldsOf(members)...)}
		target.Members = members
	default:
		var known bool
		target.Type, known = primitiveType(field.Type)
		if !known {
			return target, b.Unsupported("the type %s for %q", field.Type, field.Name)
		}
		target.Name = field.Name
	}
	if declared := declaredType(b.properties, field.ID, target.Type); declared != target.Type {
		target.Type, target.StandIn = declared, target.Type
	}
	target.FieldID, target.Names = new(int32(field.ID)), []string{field.Name}
	if b.hasMapping() {
		target.Names, target.MatchCase = b.names[field.ID], true
	}
	target.Default, err = b.initialDefault(ctx, field, target)
	return target, err
}

func primitiveType(t iceberg.Type) (types.Type, bool) {
	switch t := t.(type) {
	case iceberg.DecimalType:
		return types.Decimal(t.Precision(), t.Scale()), t.Scale() <= t.Precision()
	case iceberg.FixedType, iceberg.GeometryType, iceberg.GeographyType:
		return types.Blob, true
	}
	found, ok := primitives[t.Type()]
	return found, ok
}

var primitives = map[string]types.Type{
	"boolean": types.Boolean, "int": types.Integer, "long": types.BigInt, "float": types.Real,
	"double": types.Double, "string": types.Varchar, "binary": types.Blob, "uuid": types.UUID, "unknown": types.Null,
	"date": types.Date, "time": types.Time, "timestamp": types.Timestamp, "timestamptz": types.TimestampTZ,
	"timestamp_ns": types.TimestampNS, "timestamptz_ns": types.TimestampTZ, "variant": types.Variant,
}

// hasOurUnit is false for the one type that we hold less finely than a file does.
func hasOurUnit(t iceberg.Type) bool { return !t.Equals(iceberg.TimestampTzNsType{}) }
