package sqlfront

import "testing"

func BenchmarkBind(b *testing.B) {
	statements, err := NewParser(nil).Parse(b.Context(), `
		SELECT t.s, year(t.d) AS y, sum(t.b * (1 - u.a)), avg(t.a), count(*)
		FROM t, t u, t v
		WHERE t.a = u.a AND u.b = v.b AND t.d BETWEEN DATE '1995-01-01' AND DATE '1995-01-01' + INTERVAL 1 YEAR
			AND t.s IN ('a', 'b') AND t.b < (SELECT 0.2 * avg(w.b) FROM t w WHERE w.a = t.a)
		GROUP BY t.s, y ORDER BY 3 DESC LIMIT 10`)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := statements[0].Bind(b.Context(), newEnvironment()); err != nil {
			b.Fatal(err)
		}
	}
}
