package iceberg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/twmb/avro"
)

// A manifest's Avro schema has a field for each partition, which readers find by its id. Avro allows only ASCII
// letters, digits and underscores in its name, and iceberg-go insists on that where other writers do not.
var notInAvroName = regexp.MustCompile(`^[0-9]|[^A-Za-z0-9_]`)

func avroNameOf(name string) string {
	return notInAvroName.ReplaceAllStringFunc(name, func(s string) string { return fmt.Sprintf("_x%X", s) })
}

// withAvroNames returns a spec for which iceberg-go can write manifests.
func withAvroNames(spec *iceberg.PartitionSpec) iceberg.PartitionSpec {
	var fields []iceberg.PartitionField
	for _, field := range spec.Fields() {
		fields = append(fields, iceberg.PartitionField{
			SourceIDs: field.SourceIDs, FieldID: field.FieldID,
			Name: avroNameOf(field.Name), Transform: field.Transform,
		})
	}
	return iceberg.NewPartitionSpecID(spec.ID(), fields...)
}

// An Avro file starts with its magic and a map, in which is its schema.
const avroMagic, avroSchemaKey = "Obj\x01", "avro.schema"

var (
	avroHeader   = avro.MustParse(`{"type": "map", "values": "bytes"}`)
	nameInSchema = regexp.MustCompile(`"name"\s*:\s*("(?:[^"\\]|\\.)*")`)
)

// renameFields returns a manifest that iceberg-go can read. One that is damaged stays as it is.
func renameFields(manifest []byte) []byte {
	var header map[string][]byte
	blocks, err := avroHeader.Decode(bytes.TrimPrefix(manifest, []byte(avroMagic)), &header)
	if err != nil || header[avroSchemaKey] == nil {
		return manifest
	}
	header[avroSchemaKey] = nameInSchema.ReplaceAllFunc(header[avroSchemaKey], func(member []byte) []byte {
		var name string
		if json.Unmarshal(nameInSchema.FindSubmatch(member)[1], &name) != nil {
			return member
		}
		return fmt.Appendf(nil, `"name":%q`, avroNameOf(name))
	})
	encoded, err := avroHeader.Encode(header)
	if err != nil {
		return manifest
	}
	return slices.Concat([]byte(avroMagic), encoded, blocks)
}
