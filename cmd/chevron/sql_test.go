package main

import "testing"

func TestVerticalFormat(t *testing.T) {
	lake := newVisits(t)
	const query = `SELECT id, page AS "名前" FROM visits ORDER BY id`
	for sql, want := range map[string]string{
		query: "── row 1 ──\nid   │ 0\n名前 │ NULL\n── row 2 ──\nid   │ 1\n名前 │ home\\x1b[2J\n" +
			"998 more rows not shown; .maxrows 0 or --max-rows 0 shows all\n",
		query + " LIMIT 0":      "no rows\n",
		"EXPLAIN FROM range(2)": "Estimate  Operator\n       2  scan range [range]\n",
	} {
		if got := run("sql", lake, sql, "--format=vertical", "--max-rows=2"); got != want {
			t.Errorf("%s printed\n%s\nin place of\n%s", sql, got, want)
		}
	}
}
