package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chevron/integration/oracle"
	"chevron/integration/server"
)

// footerQueries leave out the columns that docs/inspecting.md lists as different, or compare what is left of them.
var footerQueries = []string{
	"SELECT * EXCLUDE (file_offset) FROM parquet_metadata('PATH')",
	`SELECT * REPLACE (regexp_replace(logical_type, '(?s)bitWidth=.*,', '') AS logical_type,
		replace(duckdb_type, 'GEOMETRY', 'BLOB') AS duckdb_type) FROM parquet_schema('PATH')`,
	"FROM parquet_file_metadata('PATH')",
	"FROM parquet_kv_metadata('PATH')",
}

func expectAsDuckDB(t *testing.T, db *oracle.DB, chevron *server.Supervisor, query string) {
	t.Helper()
	want, err := db.Query(t.Context(), query)
	must(t, err)
	got, err := chevron.Query(t.Context(), server.Settings{}, query)
	if err == nil {
		err = db.Verify(t.Context(), query, got, want)
	}
	if err != nil {
		t.Errorf("%s: %v", query, err)
	}
}

func TestFilesAreShownAsDuckDBShowsThem(t *testing.T) {
	t.Parallel()
	lake, db := t.TempDir(), openOracle(t)
	const rows = `SELECT *, id % 2 AS k, id::UTINYINT AS tiny, (id / 8)::DECIMAL(9, 2) AS price,
		id::DECIMAL(30, 1) AS wide, x::FLOAT AS single,
		moment::TIMESTAMPTZ AS instant, moment::TIMESTAMP_NS AS nanos, to_days(id::INT) AS span,
		md5(note)::UUID AS key, unhex(md5(note)) AS bytes, to_json(n) AS document, [{'a': n, 'b': [day]}] AS list,
		MAP {id: flag} AS map FROM (` + textRows + ") WHERE id < 200"
	for name, options := range map[string]string{
		"t":           "FORMAT parquet, PARTITION_BY k, KV_METADATA {made: 'here', raw: '\\xff'::BLOB}",
		"two.parquet": "PARQUET_VERSION v2, COMPRESSION zstd, FIELD_IDS 'auto'",
	} {
		must(t, db.Exec(t.Context(), fmt.Sprintf("COPY (%s) TO '%s/%s' (%s)", rows, lake, name, options)))
	}
	chevron := serve(t, lake)
	for _, query := range append([]string{
		"FROM glob('PATH')",
		"SELECT filename[-18:], count(*) FROM 'PATH' WHERE filename LIKE '%k=1%' GROUP BY ALL",
	}, footerQueries...) {
		expectAsDuckDB(t, db, chevron, strings.ReplaceAll(query, "PATH", lake+"/t/*/*.parquet"))
	}
	for _, query := range footerQueries {
		expectAsDuckDB(t, db, chevron, strings.ReplaceAll(query, "PATH", lake+"/two.parquet"))
	}
}

func TestPublicFootersAreShownAsDuckDBShowsThem(t *testing.T) {
	t.Parallel()
	lake, db := t.TempDir(), openOracle(t)
	must(t, os.CopyFS(lake, os.DirFS(conformance(t, "parquet-files"))))
	must(t, os.Remove(filepath.Join(lake, "map_no_value.parquet"))) // which DuckDB refuses
	chevron := serve(t, lake)
	for _, query := range footerQueries {
		expectAsDuckDB(t, db, chevron, strings.ReplaceAll(query, "PATH", lake+"/*.parquet"))
	}
}
