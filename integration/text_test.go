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

// textRows has every type that is detected, and text with all that needs quotes.
const textRows = `SELECT i AS id,
	CASE WHEN i % 7 > 0 THEN (hash(i) % 2000000)::BIGINT - 1000000 END AS n,
	CASE WHEN i % 5 > 0 THEN (hash(i, 1) % 100000) / 64 * 10.0 ** (i % 40 - 20) END AS x,
	CASE WHEN i % 3 > 0 THEN i % 2 = 0 END AS flag,
	DATE '1960-01-01' + (i * 11 % 30000)::INTEGER AS day,
	TIMESTAMP '2024-02-28' + to_microseconds(i * 987654321) AS moment,
	TIME '00:00' + to_seconds(i * 7) AS clock,
	['plain', 'a,b', 'say "hi"', e'two\nlines', ' ñ ✅', 'a;b|c', NULL, e'tab\t\\'][i % 8 + 1] || i AS note
	FROM range(3000) AS r(i)`

// The integers for JSON are all positive, since DuckDB takes a column with both signs for HUGEINT.
const flatRows = "SELECT * REPLACE (abs(n) AS n, date_trunc('second', moment) AS moment) FROM (" + textRows + ")"

const nestedRows = `SELECT id, {'n': abs(n), 'at': {'day': day, 'note': note}} AS object,
	CASE WHEN id % 4 > 0 THEN [{'x': x, 'flags': [flag, NULL]} FOR k IN range(id % 3)] END AS list,
	md5(id::VARCHAR)::UUID AS key FROM (` + textRows + ")"

// TestTextIsReadAsDuckDBReadsIt compares names, types and rows. Each query runs twice, so that it also meets the cache.
func TestTextIsReadAsDuckDBReadsIt(t *testing.T) {
	t.Parallel()
	lake, db := t.TempDir(), openOracle(t)
	var queries []string
	for name, written := range map[string]struct{ rows, options string }{
		"a.csv":        {textRows, "FORMAT csv"},
		"b.csv":        {textRows, `DELIMITER ';', FORCE_QUOTE *`},
		"c.tsv":        {textRows, `DELIMITER '\t', HEADER false`},
		"d.csv.gz":     {textRows, `DELIMITER '|', DATEFORMAT '%d/%m/%Y'`},
		"e.csv.zst":    {textRows, `FORMAT csv, NEW_LINE '\r\n'`},
		"f.jsonl":      {flatRows, "FORMAT json"},
		"g.ndjson.zst": {nestedRows, "FORMAT json"},
		"h.json":       {nestedRows, "FORMAT json, ARRAY true"},
	} {
		file := oracle.Literal(filepath.Join(lake, name))
		must(t, db.Exec(t.Context(), fmt.Sprintf("COPY (%s) TO %s (%s)", written.rows, file, written.options)))
		queries = append(queries, "FROM "+file)
	}
	must(t, db.Exec(t.Context(), fmt.Sprintf("COPY (%s) TO %s (FORMAT csv, PARTITION_BY k)",
		"SELECT *, id % 3 AS k FROM ("+textRows+")", oracle.Literal(filepath.Join(lake, "parts")))))
	for name, content := range map[string]string{
		"odd.csv":   "# made by hand\nA b~~Price~~when\n'it''s'~~1,5~~31.1.24\nNA~~-~~1.2.24\n",
		"short.csv": "a,b,c\n1,\"\",\"[1, 2]\"\n2\nx,y,[3]\n",
	} {
		must(t, os.WriteFile(filepath.Join(lake, name), []byte(content), 0o644))
	}
	queries = append(queries,
		"SELECT flag, count(n), min(day), max(note) FROM 'LAKE/a.csv' WHERE x > 1 AND note LIKE '%a%' GROUP BY flag",
		"SELECT object.at.day, len(list) FROM 'LAKE/g.ndjson.zst' WHERE object.n > 0",
		"FROM read_csv('LAKE/parts/*/*.csv') WHERE k = 1",
		"FROM read_csv_auto('LAKE/a.csv', all_varchar = true)",
		`FROM read_csv('LAKE/a.csv',
			types = {'id': 'SMALLINT', 'n': 'DECIMAL(12, 2)', 'x': 'FLOAT', 'day': 'TIMESTAMP'})`,
		"FROM read_csv('LAKE/c.tsv', names = ['k', 'v'], skip = 3, header = false)",
		"FROM read_csv(['LAKE/a.csv', 'LAKE/b.csv'], union_by_name = true)",
		`FROM read_csv('LAKE/odd.csv', delim = '~~', quote = '''', escape = '''', comment = '#', nullstr = ['NA', '-'],
			decimal_separator = ',', dateformat = '%d.%m.%y', header = true)`,
		"FROM read_csv('LAKE/short.csv', null_padding = true, allow_quoted_nulls = false) WHERE a <> '2'",
		`FROM read_csv('LAKE/short.csv', header = true, auto_detect = false, ignore_errors = true,
			allow_quoted_nulls = true, columns = {'a': 'INT', 'b': 'VARCHAR', 'c': 'INT[]'})`,
		"FROM read_ndjson('LAKE/g.ndjson.zst', columns = {id: 'INT', object: 'STRUCT(n DOUBLE)', absent: 'DATE'})",
		"FROM read_json_auto('LAKE/h.json', format = 'array', maximum_depth = 1)",
	)
	chevron := serve(t, lake)
	for _, query := range queries {
		query = strings.ReplaceAll(query, "LAKE", lake)
		want, err := db.Query(t.Context(), query)
		must(t, err)
		for range 2 {
			got, err := chevron.Query(t.Context(), server.Settings{}, query)
			if err == nil {
				err = db.Verify(t.Context(), query, got, want)
			}
			if err != nil {
				t.Errorf("%s: %v", query, err)
				break
			}
		}
	}
}
