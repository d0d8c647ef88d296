package lakehouse_test

import (
	"fmt"
	"strings"
	"testing"

	"chevron/fault"
)

func TestJSONAsPeopleSaveIt(t *testing.T) {
	const first = `{"id": 1, "name": "Zoë", "tags": ["a"], "at": {"day": "2024-01-15"}}`
	const second = `{"tags": [], "id": 2.5}`
	variants := map[string]string{
		"lines":   first + "\n" + second + "\n",
		"crlf":    "\uFEFF" + first + "\r\n \r\n" + second,
		"cr":      first + "\r" + second + "\r",
		"escapes": strings.Replace(first, "ë", `\u00eb`, 1) + "\n" + second,
		"array":   " [\n" + first + ",\n" + second + "\n]\n",
		"commas":  first + ",\n" + second + ",\n",
		"pretty":  strings.ReplaceAll(first+second, ", ", ",\n  "),
		"gzip":    gzipped(first + "\n" + second),
	}
	l := newLake(t)
	for name, content := range variants {
		l.writeText(name+".jsonl", content)
	}
	for name := range variants {
		l.want(`FROM "`+name+`"`, "1.0 Zoë [a] {'day': 2024-01-15}; 2.5 NULL [] NULL")
		l.want(`SELECT "at".day + 1 FROM "`+name+`"`, "2024-01-16; NULL")
	}
}

func TestShapesOfJSON(t *testing.T) {
	var wide strings.Builder
	for i := range 300 {
		fmt.Fprintf(&wide, `{"m": {"k%d": %d}}`+"\n", i, i)
	}
	l := newLake(t)
	l.writeText(
		"t.jsonl", `{"mixed": 1, "none": null, "code": "007", "k": [[1], null], "K": {}}`+"\n"+`{"mixed": "x"}`,
		"wide.jsonl", wide.String(), "values.jsonl", "[1, 2]\n[]\nnull\n",
		"parts/a.jsonl", `{"o": {"x": 1}}`, "parts/b.ndjson", `{"o": {"y": true}, "p": 1}`, "parts/c.jsonl", "[]",
	)
	l.wantColumns("t", "mixed JSON; none JSON; code VARCHAR; k BIGINT[][]; K_1 MAP(VARCHAR, JSON)")
	l.want("FROM t", `1 NULL 007 [[1], NULL] {}; "x" NULL NULL NULL NULL`)
	l.want("SELECT typeof(m), m['k299'] FROM wide OFFSET 299", "MAP(VARCHAR, BIGINT) 299")
	l.want(`SELECT json FROM "values"`, "[1, 2]; []; NULL")
	l.want("FROM parts", "{'x': 1, 'y': NULL} NULL; {'x': NULL, 'y': true} 1")
	l.want("FROM read_json('parts', columns = {p: 'DECIMAL(4, 1)', o: 'STRUCT(y VARCHAR)'})",
		"NULL {'y': NULL}; 1.0 {'y': true}")
	l.want("FROM read_json('parts/a.jsonl', maximum_depth = 1)", `{"x": 1}`)
	l.want("SELECT json.o.x FROM read_json('parts/a.jsonl', records = false)", "1")
}

func TestJSONThatDoesNotFitNamesItsLine(t *testing.T) {
	start := strings.Repeat(`{"a": 1, "o": {"x": [1]}}`+"\n", 50_000)
	l := newLake(t)
	l.writeText(
		"key.jsonl", start+`{"b": 1}`, "member.jsonl", start+`{"o": {"y": 1}}`,
		"value.jsonl", start+`{"o": {"x": [1, 1.5]}}`,
		"broken.jsonl", "{\"a\": 1}\n{\"a\": \n{\"a\": 3}", "twice.jsonl", `{"a": 1, "a": 2}`,
		"cut.json", "[{\"a\": 1},\n{\"a\": 2},", "open.json", "[",
	)
	for name, problem := range map[string]string{"key": `"b"`, "member": `"y"`, "value": `"1.5" in column "o.x[]"`} {
		l.refuse("FROM read_json('"+name+".jsonl', sample_size = 1)", fault.Data,
			"line 50001", problem, "sample_size = -1")
	}
	l.want("SELECT count(*) FROM read_json('value.jsonl', sample_size = 1, ignore_errors = true)", "50000")
	l.refuse("FROM broken", fault.Data, "line 2", "not valid JSON")
	l.want("FROM read_json('broken.jsonl', ignore_errors = true)", "1; 3")
	l.refuse("FROM twice", fault.Data, "line 1", "twice")
	l.refuse("FROM 'cut.json'", fault.Data, "line 2", "cut short")
	l.refuse("FROM 'open.json'", fault.Data, "cut short")
}
