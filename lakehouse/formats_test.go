package lakehouse_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"chevron/fault"
	"chevron/lakehouse"
)

// These tests write logs by hand, for what no writer will produce on request.
// integration/lakes has tables from real ones.

func (l *lake) commit(table string, version int, actions ...string) {
	l.writeBytes(fmt.Sprintf("%s/_delta_log/%020d.json", table, version), []byte(strings.Join(actions, "\n")))
}

func deltaHeader(features string, columns ...string) string {
	var fields []string
	for _, column := range columns {
		name, kind, _ := strings.Cut(column, " ")
		fields = append(fields, fmt.Sprintf(`{"name": %q, "type": %q}`, name, kind))
	}
	schema := must(json.Marshal(`{"type": "struct", "fields": [` + strings.Join(fields, ",") + `]}`))
	protocol := fmt.Sprintf(`{"protocol": {"minReaderVersion": 3, "readerFeatures": [%s]}}`, features)
	return fmt.Sprintf(`%s {"metaData": {"schemaString": %s}}`, protocol, schema)
}

func TestATableFormatIsNeverReadAsPlainFiles(t *testing.T) {
	l := newLake(t)
	for _, table := range []string{"delta", "db/delta", "iceberg/data", "db2/iceberg/data", "hudi"} {
		l.write(table+"/kept.parquet", "SELECT 1 AS v", table+"/removed.parquet", "SELECT 2 AS v")
	}
	for _, table := range []string{"delta", "db/delta"} {
		l.commit(table, 0, deltaHeader("", "v integer"), `{"add": {"path": "kept.parquet"}}`)
	}
	l.writeBytes("iceberg/metadata/00001-a.metadata.json", []byte("{}"))
	l.writeBytes("db2/iceberg/metadata/00001-a.metadata.json", []byte("{}"))
	l.writeBytes("hudi/.hoodie/hoodie.properties", nil)
	l.want("FROM delta, 'delta/', delta_scan('db/delta')", "1 1 1")
	for _, from := range []string{
		"db", "db2", "hudi", "'delta/*.parquet'", "'delta/removed.parquet'", "'*/removed.parquet'", "'db/**'",
		"'iceberg/data/*'", "'db2/*/data/*'",
	} {
		l.refuse("FROM "+from, fault.Unsupported, "format")
	}
	l.refuse("FROM iceberg", fault.Invalid, "which metadata file is current")
	l.refuse("FROM iceberg_scan('iceberg/metadata/00001-a.metadata.json')", fault.Corrupt, "00001-a.metadata.json")
	alone := serve(t, l.folder, lakehouse.Config{Roots: []lakehouse.Root{{Location: l.path("iceberg")}}})
	alone.refuse("FROM iceberg", fault.Invalid, "which metadata file is current")
}

func TestDeltaLogsThatAreRefused(t *testing.T) {
	l := newLake(t)
	header := deltaHeader("", "v integer")
	l.commit("feature", 0, deltaHeader(`"deletionVectors", "teleportation"`, "v integer"))
	l.refuse("FROM feature", fault.Unsupported, "teleportation")
	l.commit("unknown", 0, deltaHeader("", "v quaternion"))
	l.refuse("FROM unknown", fault.Unsupported, "quaternion")
	l.commit("gap", 0, header)
	l.commit("gap", 2, header)
	l.refuse("FROM gap", fault.Corrupt, "commit 1")
	l.want("SELECT count(*) FROM gap AT (VERSION => 0)", "0")
	l.refuse("FROM gap AT (VERSION => 3)", fault.Invalid, "latest is 2")
	l.commit("cut", 0, header[:len(header)-5])
	l.refuse("FROM cut", fault.Corrupt, "00000.json")
	l.commit("vacuumed", 0, header, `{"add": {"path": "gone.parquet"}}`)
	l.refuse("FROM vacuumed", fault.Corrupt, "gone.parquet")
	l.commit("escapes", 0, header, `{"add": {"path": "../../elsewhere.parquet"}}`)
	l.refuse("FROM escapes", fault.Denied, "outside")
}

func TestDeltaBoundsAreWidenedForWhatWritersRound(t *testing.T) {
	l := newLake(t)
	l.write("t/a b.parquet", `SELECT 'abcz' AS s, TIMESTAMP '2020-01-01 00:00:00.000999' AS ts,
		12345678901234567.89::DECIMAL(19, 2) AS d, 'NaN'::DOUBLE AS f`)
	bounds := `{"s": "abc", "ts": "2020-01-01T00:00:00.000Z", "d": 1.2345678901234568e16, "f": 1}`
	statistics := must(json.Marshal(`{"numRecords": 1, "minValues": ` + bounds + `, "maxValues": ` + bounds + `}`))
	l.commit("t", 0, deltaHeader("", "s string", "ts timestamp_ntz", "d decimal(19,2)", "f double"),
		fmt.Sprintf(`{"add": {"path": "a%%20b.parquet", "stats": %s}}`, statistics))
	l.want(`SELECT s FROM t
		WHERE s = 'abcz' AND ts > '2020-01-01 00:00:00.0005' AND d = 12345678901234567.89 AND f > 2`, "abcz")
	l.check(os.Remove(l.path("t/a b.parquet")))
	l.want("SELECT count(*) FROM t WHERE s >= 'abd'", "0")
}

func TestDeltaInlineVectorAndCheckpointInParts(t *testing.T) {
	l := newLake(t)
	l.write("t/a", "SELECT range::INT AS v FROM range(5)", "t/b", "SELECT 9 AS v")
	schema := `{"type": "struct", "fields": [{"name": "v", "type": "integer"}]}`
	part := func(version, i int) string {
		return fmt.Sprintf("t/_delta_log/%020d.checkpoint.%010d.%010d.parquet", version, i, 2)
	}
	l.write(
		part(4, 1), "SELECT {'minReaderVersion': 1} AS protocol, "+
			"{'schemaString': '"+schema+"'} AS metaData, {'path': 'a'} AS add",
		part(4, 2), "SELECT {'path': 'b'} AS add",
		part(5, 1), "SELECT {'path': 'of an unfinished checkpoint'} AS add",
	)
	l.commit("t", 5, `{"commitInfo": {"inCommitTimestamp": 1000}}`, `{"add": {"path": "a", "deletionVector":
		{"storageType": "i", "pathOrInlineDv": "^Bg9^0rr910000000000iXQKl0rr91000315c8Xg0rri4",
		"sizeInBytes": 36, "cardinality": 2}}}`, `{"remove": {"path": "a"}}`)
	l.commit("t", 6, `{"commitInfo": {"inCommitTimestamp": 5000}}`, `{"remove": {"path": "b"}}`)
	l.want("SELECT list(v) FROM t", "[0, 2, 4]")
	l.want("SELECT list(v) FROM t AT (VERSION => 4)", "[0, 1, 2, 3, 4, 9]")
	l.want("SELECT list(v) FROM t AT (TIMESTAMP => TIMESTAMPTZ '1970-01-01 00:00:02+00')", "[0, 2, 4, 9]")
	l.refuse("FROM t AT (VERSION => 3)", fault.Invalid, "no longer")
}
