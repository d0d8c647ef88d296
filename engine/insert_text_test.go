package engine_test

import (
	"testing"

	"chevron/fault"
)

func TestInsertReadsTextFilesForTheTargetsTypes(t *testing.T) {
	f := newDefiningFixture(t)
	// The amount has too few digits to be detected as a DECIMAL, and too many for a DOUBLE.
	f.putFile("x.csv", "id,code,amount\n1,1.10,99999999999999.99\n")
	f.putFile("j.jsonl", `{"id": 1, "code": 1.10, "amount": 99999999999999.99}`)
	f.putFile("parts/id=1/a.csv", "amount,code\n99999999999999.99,1.10\n")
	f.ask("CREATE TABLE t (id INT, code VARCHAR, amount DECIMAL(20, 2)); CREATE VIEW v AS FROM read_csv('x.csv')")
	f.ask("ANALYZE x")
	for _, source := range []string{
		"FROM 'x.csv'", "FROM x", "FROM v", "FROM j", "SELECT * FROM read_csv('x.csv', header = true)",
		"BY NAME FROM parts", "(amount, code, id) FROM parts", "BY NAME SELECT amount, code, id + 0 AS id FROM x",
		"FROM (FROM x) WHERE id IN (SELECT id FROM x WHERE code > 1) ORDER BY id LIMIT 1",
	} {
		f.expect("TRUNCATE t; INSERT INTO t "+source, "1")
		f.expect("SELECT concat_ws(' ', id, code, amount) FROM t -- "+source, "1 1.10 99999999999999.99")
	}
	f.expect("SELECT code FROM x", "1.1")

	for source, want := range map[string]string{
		"FROM x WHERE code = 1.1":                              "1.1",
		"FROM x o WHERE EXISTS (FROM x WHERE code = o.code)":   "1.1",
		"FROM read_csv('x.csv', types = {'code': 'DOUBLE'})":   "1.1",
		"FROM read_csv('x.csv', types = ['BIGINT', 'DOUBLE'])": "1.1",
		"FROM read_csv('x.csv', types = ['BIGINT'])":           "1.10",
	} {
		f.ask("TRUNCATE t; INSERT INTO t " + source)
		f.expect("SELECT code FROM t -- "+source, want)
	}
}

func TestInsertKeepsTheSpellingsOfTextFiles(t *testing.T) {
	f := newDefiningFixture(t)
	f.putFile("de.csv", "day;note;amount;n\n31.01.2024;31.01.2024;123.456.789.012.345.678,91;1e3\n"+
		"01.02.2024;01.02.2024;(0,50);9007199254740993,0\n")
	f.ask("CREATE TEMP TABLE t (day DATE, note VARCHAR, amount DECIMAL(20, 2), n BIGINT); INSERT INTO t FROM de")
	f.expect("SELECT concat_ws(' ', day, note, amount, n) FROM t ORDER BY day",
		"2024-01-31 31.01.2024 123456789012345678.91 1000 2024-02-01 01.02.2024 -0.50 9007199254740993")
	f.ask("CREATE TEMP TABLE small (amount DECIMAL(4, 2))")
	f.refuses("INSERT INTO small SELECT amount FROM de", fault.Data, `line 2 of file "de.csv"`)
	f.refuses("INSERT INTO small FROM de", fault.Invalid, "4 values are given for 1 columns")
}
