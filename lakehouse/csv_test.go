package lakehouse_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"chevron/fault"
)

// writeText takes the name of a file and its content, in turn.
func (l *lake) writeText(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		l.writeBytes(pairs[i], []byte(pairs[i+1]))
	}
}

// wantColumns checks the names and types of what follows FROM.
func (l *lake) wantColumns(from, want string) {
	l.Helper()
	l.want("SELECT column_name, column_type FROM (DESCRIBE FROM "+from+")", want)
}

func gzipped(text string) string {
	var file bytes.Buffer
	writer := must(gzip.NewWriterLevel(&file, gzip.BestSpeed))
	must(writer.Write([]byte(text)))
	must(0, writer.Close())
	return file.String()
}

func zstdCompressed(text string) string {
	return string(must(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil))
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "id,name,day,price\n1,Zoë,2024-01-15,1234.5\n2,\"b, c\",2024-02-03,-0.25\n3,,2024-03-28,\n"
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	dates := func(a, b, c string) string { return replaced("2024-01-15", a, "2024-02-03", b, "2024-03-28", c) }
	variants := map[string]string{
		"clean":            clean,
		"crlf":             replaced("\n", "\r\n"),
		"cr":               replaced("\n", "\r"),
		"mixed_ends":       replaced("5\n", "5\r\n"),
		"no_last_newline":  strings.TrimSuffix(clean, "\n"),
		"mark":             "\uFEFF" + clean,
		"utf16":            must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"gzip":             gzipped(clean[:20]) + gzipped(clean[20:]),
		"zstd":             zstdCompressed(clean),
		"tabs":             replaced("b, c", "b, c", ",", "\t"),
		"bars":             replaced(`"b, c"`, "b, c", ",", "|"),
		"spaced":           replaced("b, c", "b, c", ",", ", "),
		"padded":           replaced("1234.5", " 1234.5 ", "name", " name "),
		"last_delimiter":   replaced("\n", ",\n"),
		"blank_lines":      "\n" + replaced("5\n", "5\n\n  \n") + "\n",
		"title":            "Sales, by day\n\n" + clean,
		"padded_title":     "Sales,,,\nExported,2024-04-01,,\n,,,\n" + clean + ",,,\n,,,\n",
		"delimiter_line":   "sep=:\n" + replaced("b, c", "b, c", ",", ":"),
		"decimal_comma":    replaced("b, c", "b, c", ",", ";", ".", ","),
		"quoted_comma":     replaced("1234.5", `"1234,5"`, "-0.25", `"-0,25"`),
		"thousands":        replaced("1234.5", `"1,234.5"`),
		"thousands_points": replaced("b, c", "b, c", ",", ";", "1234.5", "1.234,5", "-0.25", "\u22120,25"),
		"thousands_spaces": replaced("b, c", "b, c", ",", ";", "1234.5", "1\u00a0234,5", ".", ","),
		"brackets":         replaced("-0.25", "(0.25)"),
		"trailing_minus":   replaced("-0.25", "0.25-"),
		"exponent":         replaced("1234.5", "1.2345E+03"),
		"day_first":        dates("15/01/2024", "03/02/2024", "28/03/2024"),
		"month_first":      dates("1/15/2024", "2/3/2024", "3/28/2024"),
		"points":           dates("15.01.2024", "3.2.2024", "28.03.2024"),
		"month_names":      dates("15 Jan 2024", `"February 3, 2024"`, "28-MAR-2024"),
		"quote_all": `"id","name","day","price"` + "\n" + `"1","Zoë","2024-01-15","1234.5"` + "\r\n" +
			`"2","b, c","2024-02-03","-0.25"` + "\n" + `"3","","2024-03-28",""`,
	}
	l := newLake(t)
	for name, content := range variants {
		l.writeText(name+".csv", content)
	}
	for name := range variants {
		l.want("FROM "+name, "1 Zoë 2024-01-15 1234.5; 2 b, c 2024-02-03 -0.25; 3 NULL 2024-03-28 NULL")
		l.wantColumns(name, "id BIGINT; name VARCHAR; day DATE; price DOUBLE")
	}
}

func TestTypesOfCSVColumnsLoseNothing(t *testing.T) {
	cases := []struct{ values, want string }{
		{"007 12", "VARCHAR 007; VARCHAR 12"},
		{"+4915112345678", "VARCHAR +4915112345678"},
		{"+1.5 -2", "DOUBLE 1.5; DOUBLE -2.0"},
		{"9223372036854775807 -9223372036854775808", "BIGINT 9223372036854775807; BIGINT -9223372036854775808"},
		{"9223372036854775808", "HUGEINT 9223372036854775808"},
		{"9007199254740993 0.5", "DECIMAL(38,1) 9007199254740993.0; DECIMAL(38,1) 0.5"},
		{"-123456789012345678.91 1e-3", "DECIMAL(38,3) -123456789012345678.910; DECIMAL(38,3) 0.001"},
		{"0.12345678901234567891", "DECIMAL(38,20) 0.12345678901234567891"},
		{"123456789012345678.91 NaN", "VARCHAR 123456789012345678.91; VARCHAR NaN"},
		{"123456789012345678.91 1e37", "VARCHAR 123456789012345678.91; VARCHAR 1e37"},
		{strings.Repeat("7", 40), "VARCHAR " + strings.Repeat("7", 40)},
		{"1e-400", "VARCHAR 1e-400"},
		{"0.30000000000000004 0e0", "DOUBLE 0.30000000000000004; DOUBLE 0.0"},
		{"1.000000000000000056e-01 -0.10000000000000000555", "DOUBLE 0.1; DOUBLE -0.1"},
		{"1.10000000000000000000", "DOUBLE 1.1"},
		{"12e45678", "VARCHAR 12e45678"},
		{"NaN -inf 1.234", "DOUBLE nan; DOUBLE -inf; DOUBLE 1.234"},
		{"192.168.100.200", "VARCHAR 192.168.100.200"},
		{"1.2.10 2024.1.2", "VARCHAR 1.2.10; VARCHAR 2024.1.2"},
		{"TRUE false", "BOOLEAN true; BOOLEAN false"},
		{"F NO", "VARCHAR F; VARCHAR NO"},
		{"2023-02-29", "VARCHAR 2023-02-29"},
		{"9:05 1:02:03.5PM", "TIME 09:05:00; TIME 13:02:03.5"},
		{"2024-01-02 2024-01-02T03:04", "TIMESTAMP 2024-01-02 00:00:00; TIMESTAMP 2024-01-02 03:04:00"},
		{"2024-01-02T03:04:05.123456789", "TIMESTAMP_NS 2024-01-02 03:04:05.123456789"},
		{"2024-01-02T03:04:05-01:30", "TIMESTAMP WITH TIME ZONE 2024-01-02 04:34:05+00"},
		{"2024-01-02T03:04Z 2024-01-02T03:04", "VARCHAR 2024-01-02T03:04Z; VARCHAR 2024-01-02T03:04"},
	}
	l := newLake(t)
	for i, c := range cases {
		l.writeText(fmt.Sprintf("t%d.csv", i), "n,x\n1,"+strings.ReplaceAll(c.values, " ", "\n1,"))
	}
	for i, c := range cases {
		l.want(fmt.Sprintf("SELECT typeof(x), x FROM t%d", i), c.want)
	}
}

func TestLongNumbersKeepTheirDigits(t *testing.T) {
	const long = "123456789012345678.91"
	l := newLake(t)
	early := strings.Repeat("1,0.5\n", 400_000) // more than is read at once
	l.writeText("comma.csv", "n;x\n1;1,234\n2;123.456.789.012.345.678,91\n",
		"records.jsonl", `{"x": `+long+`, "xs": [1, `+long+`]}`,
		"parts/a.csv", "x\n0.125\n", "parts/b.csv", "x\n"+long+"\n",
		"late.csv", "n,x\n"+early+"2,"+long+"\n", "finer.csv", "n,x\n2,"+long+"\n"+early+"3,0.125\n")
	l.want("SELECT x FROM comma", "1.234; "+long+"0")
	l.want("SELECT x, xs[2] FROM records", long+" "+long)
	l.want("SELECT x FROM parts ORDER BY x", "0.125; "+long+"0")
	l.refuse("SELECT max(x) FROM read_csv('late.csv', sample_size = 10)", fault.Data,
		"late.csv", "line 400002 ", long, "sample_size = -1")
	l.want("SELECT max(x) FROM read_csv('late.csv', sample_size = -1)", long)
	l.refuse("SELECT max(x) FROM read_csv('finer.csv', sample_size = 10)", fault.Data, "line 400003 ", "0.125")
}

func TestWhatIsInDoubtNamesItsLineAndItsOption(t *testing.T) {
	cases := []struct{ content, line, hint, options, want string }{
		{"a,d\nx,01/02/2024\n", "2", "dateformat", "dateformat = '%d/%m/%Y'", "x 2024-02-01"},
		{"d\n1/2/2024 3:04\n", "2", "timestampformat", "timestampformat = '%m/%d/%Y %H:%M'", "2024-01-02 03:04:00"},
		{"a,d\nx,1/31/24\n", "2", "dateformat", "dateformat = '%m/%d/%y'", "x 2024-01-31"},
		{"a,d\nx,01/02/2024\n", "2", "VARCHAR", "types = {'d': 'VARCHAR'}", "x 01/02/2024"},
		{"a;n\nx;7\ny;1.234\n", "3", "decimal_separator", "decimal_separator = ','", "x 7; y 1234"},
		{"a,n\nx,\"1,234\"\n", "2", "decimal_separator", "decimal_separator = '.'", "x 1234"},
		{"a,b\n1,2\n,\n", "3", "blank_rows", "blank_rows = 'keep'", "1 2; NULL NULL"},
		{"a,b\n1,2\n,\n", "3", "blank_rows", "blank_rows = 'skip'", "1 2"},
		{"a,b\n1,2\n3,4\nTotal,6\n", "4", "total_row", "total_row = 'skip'", "1 2; 3 4"},
		{"a,b\n,kg\nx,2\ny,3\n", "2", "units_row", "units_row = 'skip'", "x 2; y 3"},
		{"a,b\ns,m\n1,2\n2,3\n", "2", "units_row", "units_row = 'keep'", "s m; 1 2; 2 3"},
		{"a,b\n1,2\nTotal,2\n", "3", "total_row", "total_row = 'keep'", "1 2; Total 2"},
		{"x,\ny,5\n", "1", "header", "header = false", "x NULL; y 5"},
		{"a,b\n\"1,2\",1.250\n", "2", "decimal_separator", "decimal_separator = '.'", "1,2 1.25"},
		{"1,n/a\n2,5\n", "1", "header", "header = false", "1 n/a; 2 5"},
		{"when,much\nday,kg\n2024-01-02,5\n", "2", "skip", "skip = 1", "2024-01-02 5"},
		{"a,b\n1,2\n3\n4,5\n", "3", "null_padding", "null_padding = true", "1 2; 3 NULL; 4 5"},
		{"a,b\n1,2\n3,4,5\n6,7\n", "3", "ignore_errors", "ignore_errors = true", "1 2; 6 7"},
		{"a,b\n1,\"x\n2,y\n", "2", "quote", "quote = ''", `1 "x; 2 y`},
		{"a,b\n1,x\n2,\xe9\n", "3", "encoding", "encoding = 'latin-1'", "1 x; 2 é"},
		{"name\nSmith, John\nDoe, Jane\n", "1", "delim", "delim = '|'", "Smith, John; Doe, Jane"},
	}
	l := newLake(t)
	for i, c := range cases {
		l.writeText(fmt.Sprintf("t%d.csv", i), c.content)
	}
	for i, c := range cases {
		l.refuse(fmt.Sprintf("FROM t%d", i), fault.Data, fmt.Sprintf(`line %s of file "t%d.csv"`, c.line, i), c.hint)
		l.want(fmt.Sprintf("FROM read_csv('t%d.csv', %s)", i, c.options), c.want)
	}
}

func TestOtherColumnsAndFilesSettleADoubt(t *testing.T) {
	l := newLake(t)
	l.writeText(
		"t.csv", "a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n",
		"u/1.csv", "d,n\n01/02/2024,1\n", "u/2.csv", "N,d,extra\nx,02/13/2024,0.5\n", "u/3.csv", "",
		"list.csv", "a,b\n\"1,2\",0.5\n",
	)
	l.want("FROM t", "1234 0.5 2024-02-01 2024-02-13")
	l.want("FROM u", "2024-01-02 1 NULL; 2024-02-13 x 0.5")
	l.want("FROM list", "1,2 0.5")
	l.refuse("FROM read_csv('u/*', union_by_name = false)", fault.Data, "u/2.csv", "different columns")
}

func TestHeaders(t *testing.T) {
	l := newLake(t)
	l.writeText(
		"none.csv", "1,x\n2,y\n", "bare.csv", "a,b\n", "years.csv", "land,2023,2024\nx,1,2\n",
		"odd.csv", ",a,A, Größe (cm) \n0,1,2,3\n", "one.csv", "n\n1\n\n3\n", "empty.csv", "",
		"nulls.csv", "a,b\n1,\n,\n,2\n", "spark.csv", "a,b\n1,\"say \\\"hi\\\", twice\"\n",
	)
	l.wantColumns("none", "column0 BIGINT; column1 VARCHAR")
	l.want("FROM none", "1 x; 2 y")
	l.wantColumns("bare", "a VARCHAR; b VARCHAR")
	l.want("SELECT count(*) FROM bare", "0")
	l.wantColumns("years", "land VARCHAR; 2023 BIGINT; 2024 BIGINT")
	l.wantColumns("odd", "column0 BIGINT; a BIGINT; A_1 BIGINT; Größe (cm) BIGINT")
	l.want("SELECT groe_cm FROM read_csv('odd.csv', normalize_names = true)", "3")
	l.want("FROM nulls", "1 NULL; NULL NULL; NULL 2")
	l.want("FROM one", "1; NULL; 3")
	l.want("SELECT b FROM spark", `say "hi", twice`)
	l.refuse("FROM empty", fault.Invalid, "empty.csv")
	l.want("FROM read_csv('empty.csv', columns = {'a': 'INT'})", "")
}

func TestEmptyStringsStayApartFromNulls(t *testing.T) {
	l := newLake(t)
	l.writeText("t.csv", "n,s\n1,\"\"\n2,\n\"\",x\n")
	l.want("SELECT n, length(s) FROM t", "1 0; 2 NULL; NULL 1")
	l.want("SELECT count(s) FROM read_csv('t.csv', allow_quoted_nulls = true)", "1")
}

func TestBadOptionsOfTextAreRefused(t *testing.T) {
	l := newLake(t)
	l.writeText("t.csv", "a,b\n1,x\n")
	l.refuse("FROM read_csv('t.csv', store_rejects = true)", fault.Unsupported, "store_rejects")
	for _, options := range []string{
		"delim = ''", "quote = 'ab'", "skip = -1", "sample_size = 0", "encoding = 'x'", "columns = {'a': 'nope'}",
		"types = ['INT', 'x']", "auto_detect = false", "thousands = ',', decimal_separator = ','", `delim = '"'`,
		"columns = {'a': 'STRUCT(x)'}", "dateformat = '%Q'",
	} {
		l.refuse("FROM read_csv('t.csv', "+options+")", fault.Invalid)
	}
	l.refuse("FROM read_csv('t.csv', types = {'c': 'INT'})", fault.NotFound, `"c"`, "a, b")
	l.refuse("FROM read_csv('t.csv', types = {'b': 'INT'})", fault.Data, "line 2", `"x"`, "INTEGER")
}

// manyRows returns over a block of CSV, in which every other row spans two lines.
func manyRows() (text string, rows int) {
	var file strings.Builder
	file.WriteString("n,note\n")
	for padding := strings.Repeat("x", 200); file.Len() < 9<<20; rows += 2 {
		fmt.Fprintf(&file, "%d,\"a\n%d,\"\"b\"\"\"\n%d,%s\n", rows, rows, rows+1, padding)
	}
	return file.String(), rows
}

func TestLargeTextIsReadWholeAndCached(t *testing.T) {
	text, rows := manyRows()
	l := newLake(t)
	l.writeText("plain.csv", text, "packed.csv.gz", gzipped(text), "late.csv", text+"007,x\n",
		"cut.csv.gz", gzipped(text)[:len(gzipped(text))-100])
	const query = "SELECT count(*), sum(n), count(*) FILTER (note = 'a' || chr(10) || n || ',\"b\"') FROM "
	want := fmt.Sprint(rows, rows*(rows-1)/2, rows/2)
	for _, table := range []string{"plain", "packed", "plain"} {
		l.want(query+table, want)
	}
	l.want("ANALYZE packed", fmt.Sprint(rows))
	l.want("SELECT n FROM packed LIMIT 1 OFFSET 70000", "70000")
	l.refuse("SELECT sum(n) FROM late", fault.Data, fmt.Sprintf("line %d ", rows/2*3+2), `"007"`, "sample_size = -1")
	l.want("SELECT min(n) FROM read_csv('late.csv', sample_size = -1) WHERE note = 'x'", "007")
	l.want("SELECT count(*) FROM read_csv('late.csv', ignore_errors = true)", fmt.Sprint(rows))
	l.refuse("SELECT count(*) FROM cut", fault.Corrupt, "cut.csv.gz", "cut short")
}

func TestColumnsThatOutgrowTheirDictionaries(t *testing.T) {
	// The values repeat for more than a piece of the file, and those of some columns then differ.
	const source = `SELECT i, k / 4 AS x, 'a' || k AS s, few / -4 AS y, repeat('b', few % 20) || few AS t,
			'same start ' || few || ' same end' AS u
		FROM (SELECT i, if(i % 9 = 0, NULL, if(i < 8000, i % 300, i)) AS k, if(i % 7 = 0, NULL, i % 300) AS few
			FROM range(10000) AS r(i))`
	const lines = "SELECT string_agg(concat(i, ',', x, ',', s, ',', y, ',', t, ',', u), chr(10) ORDER BY i) FROM "
	l := newLake(t)
	l.writeText("t.csv", "i,x,s,y,t,u\n"+must(l.rows(lines+"("+source+")")))
	for range 2 {
		l.want("SELECT count(*) FROM (FROM t INTERSECT "+source+")", "10000")
	}
}
