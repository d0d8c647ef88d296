package lakehouse_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/big"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table/dv"

	"chevron/fault"
)

const avroDate = `{"type": "int", "logicalType": "date"}`

var (
	idField = optionalField(1, "id", `"long"`)
	oneRow  = []icebergFile{{name: "a", sql: "SELECT 1::BIGINT AS id", ids: []int{1}}}
)

func TestIcebergFindsColumns(t *testing.T) {
	l := newLake(t)
	l.writeIceberg(icebergTable{
		name: "zero", fields: optionalField(0, "renamed", `"int"`) + "," + optionalField(1, "v", `"int"`),
		files: []icebergFile{{name: "a", sql: "SELECT 7 AS v", ids: []int{0}}},
	})
	l.want("FROM zero", "7 NULL")

	twoCases := optionalField(1, "k", `"int"`) + "," + optionalField(2, "K", `"int"`)
	files := []icebergFile{{name: "a", sql: `SELECT 2 AS "K"`}, {name: "b", sql: `SELECT 1 AS k`}}
	mapping := `[{"field-id": 1, "names": ["k"]}, {"field-id": 2, "names": ["K"]}]`
	l.writeIceberg(icebergTable{name: "mapped", fields: twoCases, files: files, mapping: mapping})
	l.writeIceberg(icebergTable{name: "unmapped", fields: twoCases, files: files})
	l.want("SELECT k, K_1 FROM mapped", "NULL 2; 1 NULL")
	l.want("SELECT k, K_1 FROM unmapped", "NULL 2; 1 NULL")

	l.writeIceberg(icebergTable{
		name: "mixed", fields: twoCases + "," + optionalField(3, "e", `{"type": "struct", "fields": []}`),
		mapping: mapping,
		files:   []icebergFile{{name: "a", sql: `SELECT 1 AS old, 2 AS "K"`, ids: []int{1}}},
	})
	l.want("FROM mixed", "1 2 NULL")
}

func TestIcebergUUIDWithoutAnnotation(t *testing.T) {
	l := newLake(t)
	l.writeIceberg(icebergTable{
		name: "t", fields: optionalField(1, "u", `"uuid"`), files: []icebergFile{{name: "a", sql: "FROM range(2)"}},
	})
	l.writeBareUUIDs("t/data/a", [16]byte{15: 5}, [16]byte{0: 0xF0})
	l.want("FROM t ORDER BY u", "00000000-0000-0000-0000-000000000005; f0000000-0000-0000-0000-000000000000")
	l.want("SELECT count(*) FROM t WHERE u = 'f0000000-0000-0000-0000-000000000000'", "1")
}

func TestIcebergInitialDefaults(t *testing.T) {
	l := newLake(t)
	point := `{"type": "struct", "fields": [` + fieldWithDefault(3, "x", `"long"`, "9007199254740993") + "," +
		optionalField(4, "y", `"string"`) + `]}`
	list := `{"type": "list", "element-id": 5, "element-required": false, "element": %s}`
	for i, c := range []struct{ kind, stored, want string }{
		{`"long"`, "-9223372036854775807", "-9223372036854775807"},
		{`"double"`, "1e300", "1e+300"},
		{`"boolean"`, "false", "false"},
		{`"decimal(9, 2)"`, `"-14.20"`, "-14.20"},
		{`"fixed[2]"`, `"00FF"`, `\x00\xFF`},
		{`"string"`, `""`, ""},
		{`"time"`, `"22:31:08.123456"`, "22:31:08.123456"},
		{`"timestamp_ns"`, `"1969-12-31T23:59:59.999999999"`, "1969-12-31 23:59:59.999999999"},
		{`"timestamptz_ns"`, `"1969-12-31T23:59:59.999999999+00:00"`, "1969-12-31 23:59:59.999999+00"},
		{point, `{}`, "{'x': 9007199254740993, 'y': NULL}"},
		{point, `{"3": null, "4": "a"}`, "{'x': NULL, 'y': a}"},
		{point, `null`, "NULL"},
		{fmt.Sprintf(list, `"long"`), `[9007199254740993, null]`, "[9007199254740993, NULL]"},
		{fmt.Sprintf(list, point), `[]`, "[]"},
		{fmt.Sprintf(list, point), `[{"3": 1}]`, "[{'x': 1, 'y': NULL}]"},
		{
			`{"type": "map", "key-id": 3, "key": "string", "value-id": 4, "value": "int", "value-required": false}`,
			`{"keys": ["a", "b"], "values": [1, null]}`, "{a=1, b=NULL}",
		},
	} {
		name := fmt.Sprint("t", i)
		fields := idField + "," + fieldWithDefault(2, "c", c.kind, c.stored)
		l.writeIceberg(icebergTable{name: name, version: 3, fields: fields, files: oneRow})
		l.want("SELECT c FROM "+name, c.want)
		if c.want != "NULL" {
			l.want(fmt.Sprintf("SELECT id FROM %s WHERE c IS NOT NULL AND c = (SELECT c FROM %[1]s)", name), "1")
		}
	}
}

func TestIcebergPartitionsGiveMissingColumns(t *testing.T) {
	l := newLake(t)
	for i, c := range []struct {
		kind, stored string
		value        any
		want         string
	}{
		{"long", `"int"`, 7, "7"},
		{"double", `"float"`, float32(0.5), "0.5"},
		{"string", `"string"`, nil, "NULL"},
		{"binary", `"bytes"`, []byte("a"), "a"},
		{"fixed[2]", `{"type": "fixed", "name": "f", "size": 2}`, []byte("ab"), "ab"},
		{"date", avroDate, -1, "1969-12-31"},
		{"timestamp", avroDate, -1, "1969-12-31 00:00:00"},
		{"time", `{"type": "long", "logicalType": "time-micros"}`, 1, "00:00:00.000001"},
		{"timestamp", `{"type": "long", "logicalType": "local-timestamp-micros"}`, -1, "1969-12-31 23:59:59.999999"},
		{"timestamp_ns", `{"type": "long", "logicalType": "timestamp-nanos"}`, -1, "1969-12-31 23:59:59.999999999"},
		{"timestamptz_ns", `{"type": "long", "logicalType": "timestamp-nanos"}`, -1, "1969-12-31 23:59:59.999999+00"},
		{
			"decimal(20, 2)",
			`{"type": "fixed", "name": "f", "size": 4, "logicalType": "decimal", "precision": 9, "scale": 2}`,
			big.NewRat(-3, 2), "-1.50",
		},
		{
			"uuid", `{"type": "fixed", "name": "f", "size": 16, "logicalType": "uuid"}`,
			[16]byte{0: 0xF0}, "f0000000-0000-0000-0000-000000000000",
		},
	} {
		name := fmt.Sprint("t", i)
		l.writeIceberg(icebergTable{
			name: name, version: 3, fields: idField + "," + optionalField(2, "c", quoted(c.kind)),
			spec: partitionField(2, "identity"), partition: avroPartition(c.stored),
			files: []icebergFile{{name: "a", sql: "SELECT 1 AS id", partition: map[string]any{"p": c.value}}},
		})
		l.want("SELECT c FROM "+name, c.want)
	}

	members := optionalField(2, "x", `"int"`) + "," + optionalField(3, "année", `"int"`)
	l.writeIceberg(icebergTable{
		name: "nested", fields: optionalField(1, "s", `{"type": "struct", "fields": [`+members+`]}`),
		spec: partitionField(3, "identity"), partition: `{"name": "s.année", "type": "int"}`,
		files: []icebergFile{{name: "a", sql: "SELECT {'x': 1} AS s", partition: map[string]any{"s.année": 2024}}},
	})
	l.want("SELECT s.x FROM nested WHERE s.année = 2024", "1")
}

func TestIcebergPruningLosesNoRow(t *testing.T) {
	l := newLake(t)
	const lastMicro = "TIMESTAMPTZ '1969-12-31 23:59:59.999999+00'"
	bounds := func(both []byte) map[string]any { return withBounds(map[string]any{}, both, both) }
	partial := bounds(littleEndian[int64](1))
	partial["value_counts"] = []any{map[string]any{"key": 1, "value": 7}}
	for i, c := range []struct {
		kind, value, transform, stored string
		partition                      any
		record                         map[string]any
	}{
		{"timestamptz_ns", lastMicro, "day", `"int"`, -1, bounds(littleEndian[int64](-1))},
		{"timestamptz", lastMicro, "hour", `"int"`, -1, nil},
		{"timestamptz", lastMicro, "month", `"int"`, 0, nil},
		{"timestamp", "DATE '1969-12-31'", "day", avroDate, -1, bounds(littleEndian[int32](-1))},
		{"long", "-1", "truncate[10]", `"int"`, -10, bounds(littleEndian[int32](-1))},
		{"string", "'éèa'", "truncate[2]", `"string"`, "éè", nil},
		{"binary", `'\xC3\xA9a'::BLOB`, "truncate[1]", `"bytes"`, []byte{0xC3}, nil},
		{"long", "34", "bucket[100]", `"int"`, 79, partial},
		{"string", "'😀😀'", "bucket[1000]", `"int"`, 0, nil},
		{"long", "34", "unheard_of", `"int"`, 0, nil},
		{"long", "34", "void", `"int"`, nil, nil},
	} {
		name := fmt.Sprint("t", i)
		file := icebergFile{
			name: "a", sql: "SELECT " + c.value + " AS c",
			partition: map[string]any{"p": c.partition}, record: c.record,
		}
		l.writeIceberg(icebergTable{
			name: name, version: 3, fields: optionalField(1, "c", quoted(c.kind)),
			spec: partitionField(1, c.transform), partition: avroPartition(c.stored), files: []icebergFile{file},
		})
		l.want(fmt.Sprintf("SELECT count(*) FROM %s WHERE c = %s", name, c.value), "1")
	}

	l.writeIceberg(icebergTable{
		name: "imported", fields: idField, mapping: `[{"field-id": 1, "names": ["id"]}]`,
		files: []icebergFile{
			{name: "export", sql: "SELECT 5 AS id UNION ALL SELECT NULL", record: bounds(littleEndian[int64](1))},
		},
	})
	l.want("SELECT count(*) FROM imported WHERE id = 5", "1")
	l.want("SELECT count(*) FROM imported WHERE id IS NULL", "1")
}

func TestIcebergPairsDeletesWithRows(t *testing.T) {
	l := newLake(t)
	in := func(p int) map[string]any { return map[string]any{"p": p} }
	ids := func(name string, partition map[string]any, sequence int64, list string, record map[string]any) icebergFile {
		return icebergFile{name, "SELECT unnest(" + list + ") AS id", []int{1}, partition, sequence, record}
	}
	beforePromotion := withBounds(map[string]any{}, littleEndian[int32](1), littleEndian[int32](3))
	deletesOnly := func(id int64) map[string]any {
		return withBounds(equalityDeletes(1), littleEndian(id), littleEndian(id))
	}
	position := func(name string, partition map[string]any, sequence int64, data string, row int) icebergFile {
		sql := fmt.Sprintf("SELECT '%s' AS file_path, %d::BIGINT AS pos", l.path("t/data/"+data), row)
		return icebergFile{name, sql, nil, partition, sequence, map[string]any{"content": 1}}
	}
	l.writeIceberg(icebergTable{
		name: "t", fields: idField + "," + optionalField(2, "p", `"int"`),
		spec: partitionField(2, "identity"), partition: avroPartition(`"int"`),
		files: []icebergFile{
			ids("a", in(1), 2, "[1, 2, 3, 4, 5, 6, NULL]", nil),
			ids("b", in(2), 2, "[1, 2, 3]", beforePromotion),
			ids("same_commit", in(1), 2, "[1]", equalityDeletes(1)),
			ids("one_partition", in(1), 3, "[2, NULL]", equalityDeletes(1)),
			ids("global", nil, 3, "[3]", deletesOnly(3)),
			ids("disjoint", in(2), 3, "[9]", deletesOnly(9)),
			position("own_commit", in(1), 2, "a", 3),
			position("older", in(1), 1, "a", 4),
		},
	})
	l.check(os.Remove(l.path("t/data/disjoint")))
	l.want("SELECT p, list(id ORDER BY id) FROM t GROUP BY p ORDER BY p", "1 [1, 5, 6]; 2 [1, 2]")

	// Writers disagree on the order of UUIDs, so their bounds must not keep a delete from its row.
	low, high := make([]byte, 16), bytes.Repeat([]byte{0xFF}, 16)
	l.writeIceberg(icebergTable{name: "uuids", fields: optionalField(1, "u", `"uuid"`), files: []icebergFile{
		{name: "rows", sql: "SELECT 1", sequence: 1, record: withBounds(map[string]any{}, low, low)},
		{name: "keys", sql: "SELECT 1", sequence: 2, record: withBounds(equalityDeletes(1), high, high)},
	}})
	for _, name := range []string{"rows", "keys"} {
		l.writeBareUUIDs("uuids/data/"+name, [16]byte{0: 0xF0})
	}
	l.want("SELECT count(*) FROM uuids", "0")

	instant := optionalField(1, "at", `"timestamptz_ns"`)
	l.writeIceberg(icebergTable{name: "nanos", version: 3, fields: instant, files: []icebergFile{
		{name: "rows", sql: `SELECT now() AS "at"`, sequence: 1},
		{name: "keys", sql: `SELECT now() AS "at"`, sequence: 2, record: equalityDeletes(1)},
	}})
	l.refuse("FROM nanos", fault.Unsupported, "timestamptz_ns")
}

func TestIcebergVectorReplacesPositionDeletes(t *testing.T) {
	l := newLake(t)
	deleted := dv.NewRoaringPositionBitmap()
	deleted.Set(1)
	vector, data := must(dv.SerializeDV(deleted)), l.path("t/data/a")
	l.writeIceberg(icebergTable{name: "t", version: 3, fields: idField, files: []icebergFile{
		{name: "a", sql: "FROM range(3) t(id)", sequence: 1},
		{name: "b", sql: "FROM range(10, 12) t(id)", sequence: 1},
		{
			name: "positions", sequence: 2, record: map[string]any{"content": 1},
			sql: fmt.Sprintf("FROM (VALUES ('%s', 0), ('%s', 0)) t(file_path, pos)", data, l.path("t/data/b")),
		},
		{name: "vector", sql: "SELECT 1", sequence: 3, record: map[string]any{
			"content": 1, "file_format": "puffin", "referenced_data_file": data,
			"content_offset": 4, "content_size_in_bytes": len(vector),
		}},
	}})
	l.writeBytes("t/data/vector", append([]byte("PFA1"), vector...))
	l.want("SELECT list(id ORDER BY id) FROM t", "[0, 2, 11]")
}

func TestIcebergSnapshotWithoutManifestList(t *testing.T) {
	l := newLake(t)
	l.writeIceberg(icebergTable{
		name: "t", version: 1, fields: idField + "," + optionalField(2, "p", `"int"`),
		spec: partitionField(2, "identity"), partition: `{"name": "p", "type": "int"}`,
		files: append([]icebergFile{{name: "b", sql: "SELECT 2 AS id", partition: map[string]any{"p": 7}}}, oneRow...),
	})
	l.want("FROM t", "1 NULL; 2 7")
}

func TestIcebergLocationsWithTwoSlashes(t *testing.T) {
	l := newLake(t)
	locations := []string{"s3://b/t/", "s3a://b/t//", "other://b/t/", "file:///moved//t/", "hdfs://host/t"}
	for i, location := range locations {
		name := fmt.Sprint("t", i)
		l.writeIceberg(icebergTable{name: name, location: location, fields: idField, files: oneRow})
		l.want("FROM "+name, "1")
	}
}

func TestIcebergFindsItsCurrentMetadata(t *testing.T) {
	l := newLake(t)
	metadata := l.writeIceberg(icebergTable{name: "t", fields: idField, files: oneRow})
	// Each version is told by the name of its column.
	write := func(file, column string) {
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		must(writer.Write([]byte(strings.Replace(metadata, `"name": "id"`, `"name": `+quoted(column), 1))))
		l.check(writer.Close())
		l.writeBytes("t/metadata/"+file, compressed.Bytes())
	}
	const hint = "t/metadata/version-hint.text"
	write("v2.gz.metadata.json", "second")
	write("v3.metadata.json.gz", "third")
	for _, text := range []string{"1", "v2", "v1.metadata.json\n", "", "0"} {
		l.writeBytes(hint, []byte(text))
		l.want("SELECT third FROM t", "1")
	}
	l.writeBytes(hint, []byte("4"))
	l.refuse("FROM t", fault.Corrupt, "no such metadata file")
	l.check(os.Remove(l.path(hint)))
	l.want("SELECT third FROM t", "1")

	write("00004-a.gz.metadata.json", "fourth")
	l.refuse("FROM t", fault.Invalid, "which metadata file is current")
	l.want("SELECT fourth FROM iceberg_scan('t', version = '4')", "1")
	write("00004-b.gz.metadata.json", "failed")
	l.refuse("FROM iceberg_scan('t', version = '4')", fault.NotFound, "no metadata file")

	l.writeIceberg(icebergTable{name: "future", version: 4, fields: idField})
	l.refuse("FROM future", fault.Unsupported, "version 4")
}

func TestIcebergCommitsInOneMillisecond(t *testing.T) {
	l := newLake(t)
	metadata := l.writeIceberg(icebergTable{name: "t", version: 1, fields: idField, files: oneRow})
	l.writeBytes("t/metadata/v2.metadata.json", []byte(strings.Replace(metadata, `"snapshots": [`, `
		"snapshot-log": [{"snapshot-id": 5, "timestamp-ms": 1}, {"snapshot-id": 1, "timestamp-ms": 1}],
		"snapshots": [{"snapshot-id": 5, "timestamp-ms": 1, "manifests": []}, `, 1)))
	l.want("SELECT count(*) FROM t AT (VERSION => 5)", "0")
	l.want("SELECT count(*) FROM t AT (TIMESTAMP => TIMESTAMPTZ '1970-01-01 00:00:00.001+00')", "1")
}

func TestIcebergRefusesAvroThatIsCutBetweenBlocks(t *testing.T) {
	l := newLake(t)
	for table, cut := range map[string]string{"manifest": "a.avro", "list": "list.avro"} {
		files := []icebergFile{{name: "a", sql: "SELECT 1 AS id", ids: []int{1}}}
		metadata := l.writeIceberg(icebergTable{name: table, fields: idField, files: files})
		if table == "list" {
			const summary = `"summary": {"operation": "append", "total-data-files": "1"}, `
			metadata = strings.Replace(metadata, `"manifest-list"`, summary+`"manifest-list"`, 1)
			l.writeBytes(table+"/metadata/v1.metadata.json", []byte(metadata))
		}
		// The header and each block end with the same marker.
		const markerBytes = 16
		content := must(os.ReadFile(l.path(table + "/metadata/" + cut)))
		headerBytes := bytes.Index(content, content[len(content)-markerBytes:]) + markerBytes
		l.writeBytes(table+"/metadata/"+cut, content[:headerBytes])
		l.refuse("SELECT count(*) FROM "+table, fault.Corrupt, cut, "cut short")
	}
}
