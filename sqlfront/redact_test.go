package sqlfront_test

import (
	"testing"

	"chevron/sqlfront"
)

func TestRedact(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a,\n  'x''y', 1.5e3 FROM t -- z":          "SELECT a, ?, ? FROM t",
		`SELECT E'x\'y', $k$x$k$, /* z */ "Name" FROM t;`: `SELECT ?, ?, "Name" FROM t;`,
		"SELECT a = 'cut sh":                              "SELECT a = ...",
		"SELECT $$cut sh":                                 "SELECT ?",
	} {
		if got := sqlfront.Redact(sql); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}
