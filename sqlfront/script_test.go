package sqlfront_test

import (
	"slices"
	"testing"

	"chevron/sqlfront"
)

func TestSplit(t *testing.T) {
	for script, want := range map[string][]string{
		"":                            {""},
		"SELECT 1;; FROM t":           {"SELECT 1;", " FROM t"},
		`SELECT ';', ";" /* ; */;--;`: {`SELECT ';', ";" /* ; */;`, "--;"},
		"SELECT 1; SELECT 'open;":     {"SELECT 1;", " SELECT 'open;"},
		"SELECT $$a;b$$; /* open;":    {"SELECT $$a;b$$;", " /* open;"},
	} {
		if statements, rest := sqlfront.Split(script); !slices.Equal(append(statements, rest), want) {
			t.Errorf("%q: got %q and %q, want %q", script, statements, rest, want)
		}
	}
}
