package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"chevron/integration/oracle"
)

// documents has objects that DuckDB shreds in part, since their members vary in type and presence.
const documents = `
	SELECT i, CASE i % 11 WHEN 0 THEN NULL WHEN 1 THEN 'text'::VARIANT WHEN 2 THEN [i, NULL]::VARIANT
		WHEN 3 THEN ('{"rare' || i % 50 || '": {"x": [1, "y"]}, "id": null}')::JSON::VARIANT
		ELSE {
			'id': i, 'price': (i / 4)::DECIMAL(9, 2), 'day': DATE '2020-01-01' + i::INT, 'ratio': i / 8,
			'at': TIMESTAMPTZ '2020-01-01 00:00:00+00' + to_seconds(i), 'uuid': md5(i::TEXT)::UUID, 'ok': i % 2 = 0,
			'mixed': CASE WHEN i % 3 = 0 THEN 'x'::VARIANT ELSE i::INT::VARIANT END,
			'items': list_transform(range(i % 4), lambda k: {'n': k, 'name': 'item ' || k})
		}::VARIANT END AS v
	FROM range(5000) r(i)`

func TestVariantsInParquetGoBothWays(t *testing.T) {
	t.Parallel()
	lake, db := t.TempDir(), openOracle(t)
	must(t, os.Mkdir(filepath.Join(lake, "docs"), 0o755))
	path := func(name string) string { return oracle.Literal(filepath.Join(lake, name)) }
	// The two files of the table are shredded differently.
	must(t, db.Exec(t.Context(), "SET TimeZone = 'UTC'", "CREATE TABLE docs AS "+documents,
		"COPY (FROM docs WHERE i % 11 > 2) TO "+path("docs/objects.parquet")+" (ROW_GROUP_SIZE 2048)",
		"COPY (FROM docs WHERE i % 11 <= 2) TO "+path("docs/others.parquet")))
	_, client := start(t, lake, "--writable")
	for _, query := range []string{
		"SELECT i, v::JSON AS j, typeof(v) AS t FROM docs ORDER BY i",
		"SELECT sum(v.price::DECIMAL(9, 2)) AS a, max(v.day::DATE) AS b, count(v.items[2].name) AS c FROM docs",
		"SELECT variant_type(v.mixed) AS t, count(*) AS n FROM docs WHERE v.id >= 7 AND v.ok = true GROUP BY t",
	} {
		got, err := client.Query(t.Context(), query)
		must(t, err)
		want, err := db.Query(t.Context(), query)
		must(t, err)
		must(t, db.Verify(t.Context(), query, got, want))
	}

	_, err := client.Query(t.Context(), "COPY (SELECT i, v, v.items AS items FROM docs) TO 'copy.parquet'")
	must(t, err)
	same, err := oracle.Scalar[int64](t.Context(), db, "SELECT count(*) FROM docs JOIN "+path("copy.parquet")+
		" c USING (i) WHERE docs.v IS NOT DISTINCT FROM c.v AND docs.v.items IS NOT DISTINCT FROM c.items")
	if err != nil || same != 5000 {
		t.Errorf("DuckDB reads %d rows as they were: %v", same, err)
	}

	// A member must not take the other keys of its document along.
	_, err = client.Query(t.Context(), "COPY (SELECT v.items FROM docs) TO 'part.parquet' (COMPRESSION uncompressed)")
	must(t, err)
	content, err := os.ReadFile(filepath.Join(lake, "part.parquet"))
	if err != nil || !strings.Contains(string(content), "item 2") || strings.Contains(string(content), "price") {
		t.Errorf("the file of one member does not have just that: %v", err)
	}
}

func TestArraysEnumsAndVariantsInArrow(t *testing.T) {
	t.Parallel()
	_, client := start(t, t.TempDir())
	const query = `SELECT [i, 2]::FLOAT[2] AS a, ['b', 'a'][i % 3]::ENUM('a', 'b') AS e, ['x'::ENUM('y', 'x')] AS l,
		{'k': i}::VARIANT AS v FROM range(400000) r(i)`
	var rows, records int64
	var described []string
	must(t, client.Stream(t.Context(), query, func(stream array.RecordReader) error {
		for ; stream.Next(); records++ {
			record := stream.RecordBatch()
			for _, column := range record.Columns() {
				if records == 0 {
					described = append(described, fmt.Sprint(column.DataType(), " ", column.ValueStr(1)))
				}
			}
			rows += record.NumRows()
		}
		return stream.Err()
	}))
	const want = `fixed_size_list<item: float32, nullable>[2] [1,2]
dictionary<values=utf8, indices=uint8, ordered=false> b
list<item: dictionary<values=utf8, indices=uint8, ordered=false>, nullable> ["x"]
utf8 {"k":1}`
	if got := strings.Join(described, "\n"); got != want || rows != 400000 || records < 2 {
		t.Errorf("got %d rows in %d records, of\n%s", rows, records, got)
	}
}
