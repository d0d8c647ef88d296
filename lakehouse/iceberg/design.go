package iceberg

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/types"
)

const commentProperty = "comment"

// defaultProperty names the property with a column's default in SQL, for which format 2 has no place.
func defaultProperty(id int) string { return fmt.Sprint("chevron.default.", id) }

// isColumnProperty reports whether a property is about a field.
func isColumnProperty(key string) bool {
	return strings.HasPrefix(key, "chevron.type.") || strings.HasPrefix(key, "chevron.default.")
}

// designOf returns the design of a table that can be written, whose columns are given as queries see them.
func designOf(metadata table.Metadata, columns []types.Field) *catalog.TableDesign {
	properties, fields := metadata.Properties(), metadata.CurrentSchema().Fields()
	design := &catalog.TableDesign{Comment: properties[commentProperty]}
	for i, field := range fields {
		design.Columns = append(design.Columns, catalog.ColumnDesign{
			Field: columns[i], NotNull: field.Required,
			Default: properties[defaultProperty(field.ID)], Comment: field.Doc,
		})
	}
	spec := metadata.PartitionSpec()
	for _, field := range spec.Fields() {
		key := catalog.PartitionKey{Column: positionOf(fields, field.SourceID())}
		switch transform := field.Transform.(type) {
		case iceberg.VoidTransform:
			continue
		case iceberg.BucketTransform:
			key.Transform, key.Width = "bucket", transform.NumBuckets
		case iceberg.TruncateTransform:
			key.Transform, key.Width = "truncate", transform.Width
		case iceberg.TimeTransform:
			key.Transform = transform.String()
		}
		design.PartitionBy = append(design.PartitionBy, key)
	}
	for _, field := range metadata.SortOrder().Fields() {
		column := positionOf(fields, field.SourceID())
		if _, isIdentity := field.Transform.(iceberg.IdentityTransform); !isIdentity || column < 0 {
			break
		}
		design.SortBy = append(design.SortBy, catalog.SortKey{
			Column:     column,
			Descending: field.Direction == table.SortDESC, NullsFirst: field.NullOrder == table.NullsFirst,
		})
	}
	return design
}

func positionOf(fields []iceberg.NestedField, id int) int {
	return slices.IndexFunc(fields, func(field iceberg.NestedField) bool { return field.ID == id })
}

// whyNotWritten returns what keeps data files from being written for a table, or "".
func whyNotWritten(metadata table.Metadata) string {
	fields := metadata.CurrentSchema().Fields()
	if field := unwrittenField(fields); field != nil {
		return fmt.Sprintf("its column %q has the type %s, which is not written", field.Name, field.Type)
	}
	spec := metadata.PartitionSpec()
	for _, field := range spec.Fields() {
		_, isVoid := field.Transform.(iceberg.VoidTransform)
		_, isUnknown := field.Transform.(iceberg.UnknownTransform)
		if isUnknown || !isVoid && positionOf(fields, field.SourceID()) < 0 {
			return fmt.Sprintf("its partition %q is of a nested column or has an unknown transform", field.Name)
		}
	}
	return ""
}

func unwrittenField(fields []iceberg.NestedField) *iceberg.NestedField {
	for i, field := range fields {
		nested, isNested := field.Type.(iceberg.NestedType)
		if isNested && len(nested.Fields()) > 0 {
			if member := unwrittenField(nested.Fields()); member != nil {
				return member
			}
		} else if t, known := primitiveType(field.Type); !known || !field.Type.Equals(icebergPrimitive(t)) {
			return &fields[i]
		}
	}
	return nil
}

// icebergPrimitive returns Iceberg's type for a stored type that is not nested, or nil.
func icebergPrimitive(t types.Type) iceberg.Type {
	if t.Kind == types.KindDecimal {
		return iceberg.DecimalTypeOf(int(t.Precision), int(t.Scale))
	}
	return writtenPrimitives[t]
}

var writtenPrimitives = map[types.Type]iceberg.Type{
	types.Boolean: iceberg.BooleanType{}, types.Integer: iceberg.Int32Type{}, types.BigInt: iceberg.Int64Type{},
	types.Real: iceberg.Float32Type{}, types.Double: iceberg.Float64Type{},
	types.Varchar: iceberg.StringType{}, types.Blob: iceberg.BinaryType{}, types.UUID: iceberg.UUIDType{},
	types.Date: iceberg.DateType{}, types.Time: iceberg.TimeType{},
	types.Timestamp: iceberg.TimestampType{}, types.TimestampTZ: iceberg.TimestampTzType{},
}

// fieldMaker gives new fields their ids.
type fieldMaker struct{ lastID int }

func (m *fieldMaker) nextID() int {
	m.lastID++
	return m.lastID
}

func (m *fieldMaker) column(column catalog.ColumnDesign) (iceberg.NestedField, error) {
	field := iceberg.NestedField{ID: m.nextID(), Name: column.Name, Required: column.NotNull, Doc: column.Comment}
	var ok bool
	field.Type, ok = m.typeOf(storedType(column.Type))
	if !ok || column.Name == "" {
		return field, fault.New(fault.Unsupported,
			"the column %q of type %s cannot be stored: it and each member of a struct needs a name",
			column.Name, column.Type)
	}
	return field, nil
}

func (m *fieldMaker) typeOf(stored types.Type) (_ iceberg.Type, ok bool) {
	switch stored.Kind {
	case types.KindList:
		list := &iceberg.ListType{ElementID: m.nextID()}
		list.Element, ok = m.typeOf(stored.Element())
		return list, ok
	case types.KindMap:
		entry, made := stored.Element().Fields(), &iceberg.MapType{KeyID: m.nextID(), ValueID: m.nextID()}
		if made.KeyType, ok = m.typeOf(entry[0].Type); ok {
			made.ValueType, ok = m.typeOf(entry[1].Type)
		}
		return made, ok
	case types.KindStruct:
		made := &iceberg.StructType{}
		for _, member := range stored.Fields() {
			field, err := m.column(catalog.ColumnDesign{Field: member})
			if err != nil {
				return nil, false
			}
			made.FieldList = append(made.FieldList, field)
		}
		return made, len(made.FieldList) > 0
	}
	return icebergPrimitive(stored), true
}

// membersOf returns the fields of a type in the order of [iceberg.NestedType.Fields].
func membersOf(t types.Type) []types.Field {
	if t.Kind == types.KindMap {
		return t.Element().Fields()
	}
	return t.Fields()
}

// describeColumn adds the properties that say of a column what its field does not.
func describeColumn(properties iceberg.Properties, column catalog.ColumnDesign, field iceberg.NestedField) {
	if column.Default != "" {
		properties[defaultProperty(field.ID)] = column.Default
	}
	if declared := declaration(column.Type); declared != "" {
		properties[typeProperty(field.ID)] = declared
	}
	if nested, ok := field.Type.(iceberg.NestedType); ok {
		for i, member := range nested.Fields() {
			describeColumn(properties, catalog.ColumnDesign{Field: membersOf(column.Type)[i]}, member)
		}
	}
}

// propertiesOf returns the properties of a table that has a design. Its schema has the ids that it will keep.
func propertiesOf(design *catalog.TableDesign, schema *iceberg.Schema) iceberg.Properties {
	properties := iceberg.Properties{}
	if design.Comment != "" {
		properties[commentProperty] = design.Comment
	}
	for i, field := range schema.Fields() {
		describeColumn(properties, design.Columns[i], field)
	}
	return properties
}

// definition is a design in Iceberg's terms.
type definition struct {
	schema *iceberg.Schema
	spec   iceberg.PartitionSpec
	order  table.SortOrder
	// properties lacks those of [propertiesOf].
	properties iceberg.Properties
}

// define returns the definition of a design, whose field ids follow lastID or are kept.
func define(design *catalog.TableDesign, lastID int, keptIDs map[types.Field]int) (*definition, error) {
	maker := &fieldMaker{lastID}
	var fields []iceberg.NestedField
	for _, column := range design.Columns {
		field, err := maker.column(column)
		if err != nil {
			return nil, err
		}
		field.ID = cmp.Or(keptIDs[column.Field], field.ID)
		fields = append(fields, field)
	}
	if err := requireDistinctPaths("", fields, map[string]bool{}); err != nil {
		return nil, err
	}
	d := &definition{schema: iceberg.NewSchema(0, fields...), properties: iceberg.Properties{
		table.PropertyFormatVersion: strconv.Itoa(writtenFormatVersion),
		maxSnapshotsProperty:        strconv.Itoa(defaultMaxSnapshots),
		// Few engines read that log, and each commit writes it anew.
		table.MetadataPreviousVersionsMaxKey: "10",
	}}
	var err error
	d.spec, err = specOf(design, d.schema)
	if err != nil {
		return nil, err
	}
	d.order, err = orderOf(design, fields)
	return d, err
}

// requireDistinctPaths refuses what Iceberg cannot tell apart, since it knows a field by its dotted name.
func requireDistinctPaths(prefix string, fields []iceberg.NestedField, seen map[string]bool) error {
	for _, field := range fields {
		path := prefix + field.Name
		if seen[path] {
			return fault.New(fault.Invalid, "the table would have two fields called %q, one with a dot in its "+
				"name and one as a member of another; rename one of them", path)
		}
		seen[path] = true
		if nested, ok := field.Type.(iceberg.NestedType); ok {
			if err := requireDistinctPaths(path+".", nested.Fields(), seen); err != nil {
				return err
			}
		}
	}
	return nil
}

func specOf(design *catalog.TableDesign, schema *iceberg.Schema) (iceberg.PartitionSpec, error) {
	var options []iceberg.PartitionOption
	for _, key := range design.PartitionBy {
		field, column := schema.Field(key.Column), design.Columns[key.Column]
		name, spelled := field.Name, "identity"
		if key.Transform != "" {
			name, spelled = field.Name+"_"+key.Transform, key.Transform
			for slices.ContainsFunc(design.Columns, func(c catalog.ColumnDesign) bool { return c.Name == name }) {
				name += "_"
			}
		}
		if key.Transform == "bucket" || key.Transform == "truncate" {
			spelled = fmt.Sprintf("%s[%d]", key.Transform, key.Width)
		}
		transform, err := iceberg.ParseTransform(spelled)
		if err != nil || column.Type.IsNested() || !transform.CanTransform(field.Type) {
			return iceberg.PartitionSpec{}, fault.New(fault.Invalid,
				"a table cannot be partitioned by the %s of %q, which is stored as %s",
				spelled, column.Name, storedType(column.Type))
		}
		options = append(options, iceberg.AddPartitionFieldBySourceID(field.ID, name, transform, schema, nil))
	}
	spec, err := iceberg.NewPartitionSpecOpts(options...)
	if err != nil {
		return spec, fault.New(fault.Invalid, "a table cannot be partitioned so: %w", err)
	}
	return spec, nil
}

func orderOf(design *catalog.TableDesign, fields []iceberg.NestedField) (table.SortOrder, error) {
	if len(design.SortBy) == 0 {
		return table.UnsortedSortOrder, nil
	}
	var keys []table.SortField
	for _, key := range design.SortBy {
		if column := design.Columns[key.Column]; column.Type.IsNested() {
			return table.SortOrder{}, fault.New(fault.Invalid,
				"a table cannot be sorted by %q, which has the nested type %s", column.Name, column.Type)
		}
		if column := design.Columns[key.Column]; column.Type.Kind == types.KindEnum {
			return table.SortOrder{}, fault.New(fault.Invalid,
				"a table cannot be sorted by the ENUM %q, since Iceberg would order it by its labels", column.Name)
		}
		field := table.SortField{
			SourceIDs: []int{fields[key.Column].ID}, Transform: iceberg.IdentityTransform{},
			Direction: table.SortASC, NullOrder: table.NullsLast,
		}
		if key.Descending {
			field.Direction = table.SortDESC
		}
		if key.NullsFirst {
			field.NullOrder = table.NullsFirst
		}
		keys = append(keys, field)
	}
	return table.NewSortOrder(table.InitialSortOrderID, keys)
}
