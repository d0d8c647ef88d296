package engine_test

import (
	"testing"

	"chevron/engine"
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
		"FROM x WHERE code = 1.1":                              "1.10",
		"FROM x o WHERE EXISTS (FROM x WHERE code = o.code)":   "1.10",
		"SELECT id, code + 0, amount FROM x":                   "1.1",
		"SELECT id, code::FLOAT, amount FROM x":                "1.1",
		"FROM read_csv('x.csv', types = {'code': 'DOUBLE'})":   "1.1",
		"FROM read_csv('x.csv', types = ['BIGINT', 'DOUBLE'])": "1.1",
		"FROM read_csv('x.csv', types = ['BIGINT'])":           "1.10",
	} {
		f.ask("TRUNCATE t; INSERT INTO t " + source)
		f.expect("SELECT code FROM t -- "+source, want)
	}
}

func TestTheTextOfAFileReachesATableThroughAnyPlan(t *testing.T) {
	f := newDefiningFixture(t)
	f.putFile("x.csv", "n,code\n1,1.10\n2,1.1\n3,10.00\n")
	f.putFile("whole.csv", "code\n\"1,234,567\"\n")
	f.putFile("j.jsonl", `{"item": {"code": 1.10, "n": 1}, "codes": [1.20, 1.30]}`)
	f.ask("CREATE TABLE t (code VARCHAR); CREATE VIEW v AS FROM x WHERE code < 2")
	const all = "1.1 1.10 10.00"
	for query, want := range map[string]string{
		"SELECT code FROM public JOIN x USING (n)":                                     all,
		"SELECT code FROM public FULL JOIN x USING (n) WHERE code * 2 > n":             all,
		"SELECT code FROM x FULL JOIN whole USING (code)":                              "1,234,567 " + all,
		"SELECT code FROM x UNION ALL FROM whole":                                      "1,234,567 " + all,
		"SELECT code FROM x UNION SELECT '1.10' || ''":                                 all,
		"SELECT code FROM x EXCEPT SELECT '1.1' || n FROM range(1) r(n)":               "1.1 10.00",
		"SELECT DISTINCT code FROM x":                                                  all,
		"SELECT code::VARCHAR FROM x GROUP BY ALL":                                     all,
		"SELECT code FROM x ORDER BY code DESC, n LIMIT 2":                             "1.10 10.00",
		"SELECT DISTINCT ON (code) code FROM x ORDER BY code, n":                       "1.10 10.00",
		"SELECT max(code) FROM x":                                                      "10.00",
		"SELECT arg_min(code, n) FROM x":                                               "1.10",
		"SELECT lag(code, 1, 0) OVER (ORDER BY n) FROM x":                              "0.0 1.1 1.10",
		"SELECT first(code) OVER (ORDER BY n) FROM x QUALIFY n = max(n) OVER ()":       "1.10",
		"SELECT (SELECT code FROM x WHERE x.n = public.n) FROM public":                 all,
		"SELECT c FROM x, LATERAL (SELECT code AS c)":                                  all,
		"SELECT CASE n WHEN 1 THEN code WHEN 2 THEN nullif(code, 0) ELSE 5 END FROM x": "1.1 1.10 5.0",
		"WITH w AS MATERIALIZED (FROM x) SELECT a.code FROM w a JOIN w b USING (n)":    all,
		"SELECT (WITH w AS MATERIALIZED (FROM x) SELECT max(a.code) FROM w a, w b)":    "10.00",
		"SELECT CASE WHEN n IN (FROM public) THEN code END AS c FROM x WHERE c > 0":    all,
		"SELECT code FROM v": "1.1 1.10",
		"SELECT item.code FROM j UNION ALL SELECT unnest(codes) FROM j": "1.10 1.20 1.30",
		"SELECT codes[2] FROM j":                             "1.30",
		"SELECT count(*) FROM (SELECT DISTINCT code FROM x)": "2",
	} {
		f.ask("TRUNCATE t; INSERT INTO t " + query)
		f.expect("FROM t ORDER BY 1 -- "+query, want)
	}

	f.ask("CREATE TABLE nested (item STRUCT(n INT, code VARCHAR), codes VARCHAR[]); INSERT INTO nested FROM j")
	f.expect("SELECT concat_ws(' ', item.code, item.n, codes[1]) FROM nested", "1.10 1 1.20")

	// The reader of a view has no say in which rows that shows.
	f.ask("TRUNCATE t; CREATE VIEW shown AS FROM (SELECT code::VARCHAR AS c FROM x UNION ALL FROM t) WHERE c <> '1.1'")
	f.as(engine.User{Tables: engine.Allow("shown", "t"), Write: engine.Allow("t")}).ask("INSERT INTO t FROM shown")
	f.expect("FROM t", "10.00")
}

func TestTheTextOfAFileSurvivesRecursion(t *testing.T) {
	f := newDefiningFixture(t)
	f.putFile("x.csv", "n,code,parent\n1,1.10,\n2,1.1,1.10\n3,2.50,1.1\n")
	f.ask("CREATE TABLE t (code VARCHAR); CREATE TABLE edges AS FROM (VALUES ('1.10', 2), ('1.1', 3)) v(parent, n)")
	const first = "(n, code) AS (SELECT n, code FROM x WHERE n = 1 "
	for recursion, want := range map[string]string{
		first + "UNION ALL SELECT n + 1, code FROM r WHERE n < 2)":                              "1.10 1.10",
		first + "UNION ALL SELECT x.n, x.code FROM r JOIN x ON x.n = r.n + 1)":                  "1.1 1.10 2.50",
		first + "UNION SELECT 1, x.code FROM r, x)":                                             "1.1 1.10 2.50",
		first + "UNION SELECT x.n, x.code FROM x WHERE n - 1 IN (SELECT n FROM recurring.r))":   "1.1 1.10 2.50",
		first + "UNION ALL SELECT n + 1, code * 2 FROM r WHERE n < 2)":                          "1.10 2.2",
		"(code) AS (SELECT '1.10' UNION SELECT x.code FROM r JOIN x ON x.parent = r.code)":      "1.1 1.10 2.50",
		"(code) AS (SELECT '1.10' UNION SELECT x.code FROM r, x WHERE n = 1)":                   "1.10",
		"(code) AS (SELECT 0 UNION SELECT x.code FROM r, x WHERE n = 1)":                        "0 1",
		"(n, code) AS (SELECT max(n), 1 FROM x UNION SELECT n, code + 1 FROM r WHERE code < 2)": "1 2",
		// The value moves from one column to another, and only the step reads it from the file.
		"(n, code, next) AS (SELECT 0, 0e0, 0e0 UNION SELECT x.n, next, x.code FROM r, x WHERE x.n = r.n + 1)": "0.0 " +
			"0.0 1.1 1.10",
		// Only the step's test of a text column needs the text.
		"(code, key) AS (SELECT n, code FROM x WHERE n = 1 UNION ALL " +
			"SELECT n, NULL FROM r JOIN edges ON parent = key)": "1 2",
	} {
		f.ask("TRUNCATE t; INSERT INTO t WITH RECURSIVE r" + recursion + " SELECT code FROM r")
		f.expect("FROM t ORDER BY 1 -- "+recursion, want)
	}
}

func TestTextKeysMatchTheTextOfAFile(t *testing.T) {
	f := newDefiningFixture(t)
	f.putFile("x.csv", "code,price\n1.10,1.50\n2.0,2.50\n")
	const rows = "SELECT code || '=' || price FROM t ORDER BY 1"
	for statement, want := range map[string]string{
		"MERGE INTO t USING x USING (code) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT": "1.10=1.50 2.0=2.50",
		"INSERT INTO t FROM x WHERE code NOT IN (SELECT code FROM t)":                             "1.10=1.50 2.0=old",
		"INSERT INTO t FROM x WHERE NOT EXISTS (FROM t WHERE t.code = x.code)":                    "1.10=1.50 2.0=old",
		"UPDATE t SET price = x.price FROM x WHERE t.code = x.code":                               "2.0=2.50",
	} {
		f.ask("CREATE OR REPLACE TABLE t AS FROM (VALUES ('1.1', 'old'), ('2.0', 'old'), ('A', 'old')) v(code, price)")
		f.expect(statement+"; DELETE FROM t WHERE code IN ('1.1', 'A') AND price = 'old'", "2")
		f.expect(rows+" -- "+statement, want)
	}
}

func TestAnObjectOfAFileGainsNoKeysInAMapOrAVariant(t *testing.T) {
	f := newDefiningFixture(t)
	f.putFile("j.jsonl", `{"n": 1, "o": {"a": 1.5}} {"n": 2, "o": {"b": 2, "c": null}} {"n": 3}`)
	for column, keys := range map[string]string{"MAP(TEXT, DECIMAL(4, 1))": "map_keys", "VARIANT": "variant_keys"} {
		f.ask("CREATE OR REPLACE TABLE t (n INT, o " + column + "); INSERT INTO t FROM j")
		f.expect("SELECT array_to_string("+keys+"(o), ',') FROM t WHERE o IS NOT NULL ORDER BY n", "a b,c")
		f.expect("SELECT sum(o['a']::DOUBLE) FROM t", "1.5")
	}
	f.putFile("deep.jsonl", `{"s": {"os": [{"a": 1}, {"b": 2}]}}`)
	for _, member := range []string{"MAP(VARCHAR, INT)[]", "VARIANT[]", "VARIANT"} {
		f.ask("CREATE OR REPLACE TABLE t (s STRUCT(os " + member + ")); INSERT INTO t FROM deep")
		f.expect("SELECT to_json(s.os) FROM t", `[{"a":1},{"b":2}]`)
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
	f.refuses("INSERT INTO small SELECT amount FROM de", fault.Data, "123456789012345678.91")
	f.expect("INSERT INTO small SELECT amount FROM de WHERE amount < 0", "1")
	f.refuses("INSERT INTO small FROM de", fault.Invalid, "4 values are given for 1 columns")
}
