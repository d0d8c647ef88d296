package delta

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"chevron/lakehouse/format"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// schema is the columns of a table, and how its files and its log name them.
type schema struct {
	table *format.Table
	// mapping is "name", "id", or anything else for none.
	mapping string
	targets []scan.Target
	// storedNames has the name of each column in partition values and statistics.
	storedNames []string
	// widened says of each column that older files, and their statistics, may be of another type.
	widened    []bool
	partitions []int
}

// dataType is a type as the log spells it: by name, or as an object if it is nested.
type dataType struct {
	Type                            string
	Fields                          []field
	ElementType, KeyType, ValueType *dataType
	// SQLType is what a user-defined type is stored as.
	SQLType *dataType
}

func (t *dataType) UnmarshalJSON(text []byte) error {
	if len(text) > 0 && text[0] == '"' {
		return json.Unmarshal(text, &t.Type)
	}
	type object dataType
	return json.Unmarshal(text, (*object)(t))
}

type field struct {
	Name     string
	Type     dataType
	Metadata struct {
		ID           *int32          `json:"delta.columnMapping.id"`
		PhysicalName string          `json:"delta.columnMapping.physicalName"`
		TypeChanges  json.RawMessage `json:"delta.typeChanges"`
	}
}

var primitives = map[string]types.Type{
	"boolean": types.Boolean,
	"byte":    types.TinyInt, "short": types.SmallInt, "integer": types.Integer, "long": types.BigInt,
	"float": types.Real, "double": types.Double, "string": types.Varchar, "binary": types.Blob, "void": types.Null,
	"date": types.Date, "timestamp": types.TimestampTZ, "timestamp_ntz": types.Timestamp, "variant": types.Variant,
	"null": types.Null, "decimal": types.Decimal(10, 0), // as Spark once spelled them
}

// boundedString matches the types of strings that have a length, which is for writers to enforce.
var boundedString = regexp.MustCompile(`^(var)?char\(\d+\)$`)

func parseSchema(table *format.Table, m *metadata, p *protocol) (*schema, error) {
	var root dataType
	if err := json.Unmarshal([]byte(m.SchemaString), &root); err != nil || root.Type != "struct" {
		return nil, table.Damaged("its schema cannot be read")
	}
	if len(root.Fields) == 0 {
		return nil, table.Unsupported("a schema with no columns")
	}
	s := &schema{table: table}
	if p.mapsColumns() {
		s.mapping = strings.ToLower(m.Configuration["delta.columnMapping.mode"])
	}
	whole, err := s.target("", &root)
	if err != nil {
		return nil, err
	}
	s.targets = whole.Members
	for i, target := range s.targets {
		s.storedNames = append(s.storedNames, target.Names[0])
		s.widened = append(s.widened, root.Fields[i].Metadata.TypeChanges != nil)
	}
	for _, name := range m.PartitionColumns {
		column := whole.Type.FieldIndex(name)
		if column < 0 || s.targets[column].Type.IsNested() {
			return nil, table.Damaged("it cannot be partitioned by %q", name)
		}
		s.partitions = append(s.partitions, column)
	}
	return s, nil
}

func (s *schema) target(name string, t *dataType) (target scan.Target, err error) {
	member := func(name string, t *dataType) scan.Target {
		found, failure := s.target(name, t)
		err = cmp.Or(err, failure)
		return found
	}
	target.Name = name
	switch primitive, isPrimitive := primitives[t.Type]; {
	case isPrimitive:
		target.Type = primitive
	case boundedString.MatchString(t.Type):
		target.Type = types.Varchar
	case t.Type == "udt" && t.SQLType != nil:
		return s.target(name, t.SQLType)
	case t.Type == "struct" && len(t.Fields) > 0:
		for _, f := range t.Fields {
			m := member(f.Name, &f.Type)
			m.Names = []string{f.Name}
			if s.mapping == "name" || s.mapping == "id" {
				m.Names[0] = cmp.Or(f.Metadata.PhysicalName, f.Name)
			}
			if s.mapping == "id" {
				m.FieldID = f.Metadata.ID
			}
			target.Members = append(target.Members, m)
		}
		target.Type = types.Struct(scan.FieldsOf(target.Members)...)
	case t.Type == "array" && t.ElementType != nil:
		target = scan.ListTarget(name, member(name, t.ElementType))
	case t.Type == "map" && t.KeyType != nil && t.ValueType != nil:
		target = scan.MapTarget(name, member(name, t.KeyType), member(name, t.ValueType))
	default:
		var isDecimal bool
		target.Type, isDecimal = format.DecimalType(t.Type)
		if !isDecimal {
			return target, s.table.Unsupported("the type %q for %q", t.Type, name)
		}
	}
	return target, err
}
