package iceberg

import (
	"slices"

	"github.com/apache/iceberg-go"

	"chevron/parquetstore/scan"
	"chevron/types"
)

// identities has the values that a data file's partition gives to fields, by field id, as [fromAvro] returns them.
// Files that were brought over from Hive lack those fields.
type identities map[int32]any

func identitiesOf(file *listedFile) (found identities) {
	for position, held := range file.partition {
		field := file.spec.Field(position)
		if _, isIdentity := field.Transform.(iceberg.IdentityTransform); isIdentity && len(field.SourceIDs) == 1 {
			if found == nil {
				found = identities{}
			}
			found[int32(field.SourceIDs[0])] = held
		}
	}
	return found
}

// of returns the value of a field, if the partition has one.
func (values identities) of(field scan.Target) (types.Value, bool) {
	if field.FieldID == nil {
		return types.Value{}, false
	}
	held, ok := values[*field.FieldID]
	if !ok {
		return types.Value{}, false
	}
	if field.StandIn == (types.Type{}) {
		return valueOf(held, field.Type)
	}
	stored, ok := valueOf(held, field.StandIn)
	if !ok || stored.IsNull() {
		return types.NullOf(field.Type), ok
	}
	declared := declaredValue(stored, field.Type)
	return declared, !declared.IsNull()
}

// asDefaults returns columns that have the values where a file lacks them, also inside structs.
func (values identities) asDefaults(columns []scan.Target) []scan.Target {
	if len(values) == 0 {
		return columns
	}
	columns = slices.Clone(columns)
	for i := range columns {
		if value, ok := values.of(columns[i]); ok {
			columns[i].Default = value
		} else if columns[i].Type.Kind == types.KindStruct {
			columns[i].Members = values.asDefaults(columns[i].Members)
		}
	}
	return columns
}
