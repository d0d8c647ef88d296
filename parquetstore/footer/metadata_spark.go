package footer

import (
	"encoding/json"
	"strings"
	"time"

	"chevron/parquetstore/schema"
	"chevron/types"
)

const sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"

// describeCalendar marks the leaves whose old dates and times are in the Julian calendar, as Spark decides that.
func (m *fileMetadata) describeCalendar(s *schema.Schema, w writer) {
	release, hasRelease := m.lookUp("org.apache.spark.version")
	_, hasSchema := m.lookUp(sparkSchemaKey)
	// Spark has stated its version since 2.4, when it wrote with parquet-mr 1.10.
	isBySpark := hasRelease || hasSchema && w.is("parquet-mr", version{1, 11})
	isJulian := func(key string, gregorianSince version) bool {
		_, isAskedFor := m.lookUp(key)
		return isAskedFor || isBySpark && versionOf(strings.Split(release, ".")).isBefore(gregorianSince)
	}
	timestamps := isJulian("org.apache.spark.legacyDateTime", version{3})
	int96 := isJulian("org.apache.spark.legacyINT96", version{3, 1})
	hiveIsProleptic, _ := m.lookUp("writer.date.proleptic")
	zone, _ := m.lookUp("org.apache.spark.timeZone")
	s.UseJulianCalendar(schema.JulianColumns{
		Dates: timestamps || hiveIsProleptic == "false", Timestamps: timestamps, Int96: int96, Zone: zone,
	})
}

// describeBySpark finds the intervals in a Spark schema, which Parquet holds as bare integers, and the variants,
// which Spark 4.0 writes as bare structs.
func describeBySpark(s *schema.Schema, text string) {
	var root any
	hasEither := strings.Contains(text, `"interval `) || strings.Contains(text, `"variant"`)
	if hasEither && json.Unmarshal([]byte(text), &root) == nil {
		describeSparkMembers(s.Columns, root)
	}
}

// member returns a member of a JSON object, or nil.
func member(value any, name string) any {
	object, _ := value.(map[string]any)
	return object[name]
}

func describeSparkMembers(nodes []*schema.Node, record any) {
	members := siblingsOf(nodes)
	fields, _ := member(record, "fields").([]any)
	for _, field := range fields {
		name, _ := member(field, "name").(string)
		if node := members.take(name); node != nil {
			describeSparkType(node, member(field, "type"))
		}
	}
}

func describeSparkType(node *schema.Node, t any) {
	name, _ := t.(string)
	switch unit, isInterval := strings.CutPrefix(name, "interval "); {
	case name == "variant":
		node.IsVariant = node.CanBeVariant()
	case node.Type.Kind == types.KindStruct:
		describeSparkMembers(node.Children, t)
	case node.Type.Kind == types.KindList:
		describeSparkType(node.Children[0], member(t, "elementType"))
	case node.Type.Kind == types.KindMap:
		describeSparkType(node.Children[0].Children[0], member(t, "keyType"))
		describeSparkType(node.Children[0].Children[1], member(t, "valueType"))
	case !isInterval || !node.IsBareInteger():
	case strings.HasPrefix(unit, "year") || strings.HasPrefix(unit, "month"):
		node.CountMonths()
	default:
		node.Count(time.Microsecond, types.Duration)
	}
}
