package engine_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"chevron/lakehouse"
)

// formatLake has a Delta Lake table, whose parts have the same identities wherever it is, and a view of format 1.
const formatLake = "testdata/materialized.v1"

var writeFormat = flag.Bool("write-view-format", false, "make "+formatLake+", which a release must never do again")

const formatQuery = `SELECT concat_ws(' ', shop, count(*), sum(price), avg(price), min(sold), max(to_days(-id::INT)),
	round(stddev(price), 6), approx_count_distinct(id % 10)) FROM sales WHERE price > 0 GROUP BY shop ORDER BY shop`

// A failure means that stored views would be ignored after an upgrade or, far worse, misread.
func TestAStoredViewOfFormat1IsRead(t *testing.T) {
	t.Parallel()
	f := newDefiningFixture(t)
	if *writeFormat {
		writeFormatLake(f)
	}
	dir := t.TempDir()
	f.must(os.CopyFS(dir, os.DirFS(formatLake)))
	old := f.reopened(lakehouse.Config{Roots: []lakehouse.Root{{Location: dir}}})
	old.expectListed("view_name, state, segments, stored_rows", "shops current 2 18")
	old.expectScans(formatQuery, "shops")
}

func writeFormatLake(f fixture) {
	f.must(os.RemoveAll(formatLake))
	f.must(os.MkdirAll(filepath.Join(formatLake, "sales/_delta_log"), 0o755))
	const field = `{\"name\":\"%s\",\"type\":\"%s\"}`
	schema := fmt.Sprintf(field+","+field+","+field+","+field,
		"id", "long", "shop", "string", "sold", "date", "price", "decimal(9,2)")
	log := `{"protocol":{"minReaderVersion":1}}` + "\n" +
		`{"metaData":{"schemaString":"{\"type\":\"struct\",\"fields\":[` + schema + `]}"}}` + "\n"
	for part := range 2 {
		name := fmt.Sprintf("part-%05d-0a1b2c3d-0000-4000-8000-000000000000-c000.parquet", part)
		f.ask(fmt.Sprintf(`COPY (SELECT range + %d AS id, 'shop ' || range %% 3 AS shop,
			DATE '2024-01-01' + (range %% 2)::INT AS sold, (range %% 7 / 4)::DECIMAL(9, 2) AS price
			FROM range(300)) TO '%s'`, 300*part, name))
		content, err := os.ReadFile(filepath.Join(f.dir, name))
		f.must(err)
		f.must(os.WriteFile(filepath.Join(formatLake, "sales", name), content, 0o644))
		log += fmt.Sprintf(`{"add":{"path":%q,"size":%d,"stats":"{\"numRecords\":300}"}}`+"\n", name, len(content))
	}
	f.must(os.WriteFile(filepath.Join(formatLake, "sales/_delta_log/00000000000000000000.json"), []byte(log), 0o644))
	maker := f.reopened(lakehouse.Config{Roots: []lakehouse.Root{{Location: formatLake}}, Writable: true})
	// The small thresholds give it a summary.
	maker.ask(`SET shrink_thresholds = true; CREATE MATERIALIZED VIEW shops AS
		SELECT shop, sold, avg(price), stddev(price), approx_count_distinct(id % 10), max(to_days(-id::INT))
		FROM sales WHERE price > 0 GROUP BY ALL`)
}
