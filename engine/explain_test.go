package engine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"chevron/engine"
	"chevron/fault"
)

func (f fixture) expectMatch(sql, pattern string) {
	f.Helper()
	if got := f.ask(sql); !regexp.MustCompile(pattern).MatchString(got) {
		f.Errorf("%s does not match %s:\n%s", sql, pattern, got)
	}
}

func TestPlansQualifyOnlyAmbiguousNames(t *testing.T) {
	f := newFixture(t, engine.User{})
	f.ask("CREATE TEMP VIEW v AS FROM public")
	for query, pattern := range map[string]string{
		"FROM public a JOIN public b ON a.n < b.n":                           `a\.n < b\.n(?s:.*)public \[a\.n\]`,
		"FROM public JOIN private ON public.n < private.n":                   `public\.n < private\.n`,
		"FROM v a JOIN v b ON a.n < b.n":                                     `a\.n < b\.n`,
		"WITH w AS MATERIALIZED (FROM public) FROM w a, w b WHERE a.n < b.n": `a\.n < b\.n`,
		"FROM (SELECT a.n FROM public a, public b WHERE a.n < b.n) whole":    `a\.n < b\.n`,
		"FROM public o WHERE EXISTS (FROM public i WHERE i.n < o.n)":         `i\.n < o\.n|o\.n > i\.n`,
		"FROM public a JOIN range(9) b ON n < range":                         ` n < range(?s:.*)public \[n\]`,
		"FROM public a WHERE n > 1 UNION ALL FROM private b WHERE n < 3":     `union \[n\] of \[n\], \[n\]`,
	} {
		f.expectMatch("EXPLAIN "+query, pattern)
	}
}

func TestAliasesWithinAViewStayBehindItsBarrier(t *testing.T) {
	admin, ann := newPayroll(t, 0)
	admin.ask("CREATE VIEW by_pair AS SELECT secret.id, payroll.id AS other FROM payroll secret, payroll")
	const query = "FROM by_pair a JOIN by_pair b ON a.id < b.id AND a.other < b.other"
	for _, options := range []string{"", "(RULES)", "(FORMAT json)", "(FORMAT html)"} {
		if plan := ann.showsNothingHidden("EXPLAIN " + options + query); !strings.Contains(plan, "a.id") {
			t.Errorf("EXPLAIN %s gives %s", options, plan)
		}
	}
}

// newDays returns a fixture with the table days, whose n counts up through 4 partitions of 3 row groups of 100 rows.
func newDays(t *testing.T) fixture {
	f := newFixtureWith(t, engine.User{}, engine.Options{CacheSize: 16 << 20})
	type row struct {
		N int64 `parquet:"n"`
	}
	for day := range 4 {
		rows := make([]row, 300)
		for i := range rows {
			rows[i].N = int64(day*len(rows) + i)
		}
		folder := filepath.Join(f.dir, "days", fmt.Sprint("day=", day))
		f.must(os.MkdirAll(folder, 0o700))
		f.must(parquet.WriteFile(filepath.Join(folder, "a.parquet"), rows, parquet.MaxRowsPerRowGroup(100)))
	}
	return f
}

type scanNode struct {
	FilesRead       int      `json:"files_read"`
	FilesPruned     int      `json:"files_pruned"`
	RowGroupsRead   int      `json:"row_groups_read"`
	RowGroupsPruned int      `json:"row_groups_pruned"`
	CacheShare      *float64 `json:"cache_share"`
	Children        []scanNode
}

// firstScan runs a query, and returns the leaf on its probe sides.
func (f fixture) firstScan(sql string) (node scanNode) {
	f.Helper()
	f.must(json.Unmarshal([]byte(f.ask("EXPLAIN (ANALYZE, FORMAT json) "+sql)), &node))
	for len(node.Children) > 0 {
		node = node.Children[0]
	}
	return node
}

func TestScansCountFilesAndRowGroups(t *testing.T) {
	f := newDays(t)
	for condition, want := range map[string][4]int{
		"n % 2 = 0":                          {4, 0, 12, 0},
		"day = 1":                            {1, 3, 3, 0},
		"n BETWEEN 250 AND 350":              {2, 2, 2, 10},
		"day < 2 AND n = 450":                {1, 3, 1, 5},
		"filename LIKE '%day=2%'":            {1, 3, 3, 0},
		"parse_dirpath(filename) LIKE '%=3'": {1, 3, 3, 0},
		"filename = 'none'":                  {0, 4, 0, 0},
		"n IN (SELECT n * 350 FROM public)":  {3, 1, 3, 9},
	} {
		s := f.firstScan("SELECT sum(n) FROM days WHERE " + condition)
		if got := [4]int{s.FilesRead, s.FilesPruned, s.RowGroupsRead, s.RowGroupsPruned}; got != want {
			t.Errorf("%s reads and prunes %v files and row groups, want %v", condition, got, want)
		}
	}
	const query = "SELECT sum(n) FROM days WHERE day < 2 AND n > 450"
	f.expectMatch("EXPLAIN ANALYZE "+query,
		`\(read 200 rows; 1 file read, 3 pruned; 2 row groups read, 4 pruned; \d+% cached\)`)
	f.expectMatch("EXPLAIN (ANALYZE, FORMAT html) "+query, `<li>1 file read, 3 pruned</li>`)
	f.expectMatch("EXPLAIN "+query, `n > 450\n`)
	f.expectMatch("EXPLAIN ANALYZE FROM range(3)", `scan range \[range\]\n`)
}

func TestScansTellTheShareOfTheCache(t *testing.T) {
	f := newDays(t)
	shareOf := func(condition string) float64 {
		return *f.firstScan("SELECT sum(n) FROM days WHERE " + condition).CacheShare
	}
	if share := shareOf("day = 0"); share != 0 {
		t.Errorf("a first scan has %v from the cache", share)
	}
	// Files that have just been written are not cached.
	for deadline := time.Now().Add(time.Minute); shareOf("day = 0") != 1; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a scan that is repeated never has all from the cache")
		}
	}
	if share := shareOf("day >= 0"); share != 0.25 {
		t.Errorf("a scan of four files, of which one was read before, has %v from the cache", share)
	}
}

func TestThePageOfAPlanHasItsStatementAsText(t *testing.T) {
	f := newFixture(t, engine.User{})
	page := f.ask(`EXPLAIN (FORMAT html) FROM public "<i>" WHERE n::TEXT > '</pre><script>' -- <b>note`)
	if !strings.Contains(page, `WHERE n::TEXT &gt; &#39;&lt;/pre&gt;&lt;script&gt;&#39; -- &lt;b&gt;note</pre>`) ||
		strings.Contains(page, "<script") || strings.Contains(page, "<i>") {
		t.Errorf("the page is\n%s", page)
	}
}

func TestASubqueryDoesNotTakeAnOuterColumnForItsFileName(t *testing.T) {
	f := newDefiningFixture(t)
	f.ask("CREATE TABLE loaded AS FROM (VALUES ('public.parquet'), ('other.parquet')) v(filename)")
	for _, statement := range []string{
		"DELETE FROM loaded WHERE filename IN (SELECT filename FROM public)",
		"FROM loaded WHERE filename IN (SELECT filename FROM read_parquet('public.parquet') public)",
		"FROM loaded WHERE filename IN (SELECT filename FROM 'public.parquet' public)",
		"FROM loaded JOIN (SELECT filename, count(*) FROM public GROUP BY ALL) USING (filename)",
		"SELECT 'x' AS filename, (SELECT max(filename) FROM public)",
	} {
		f.refuses(statement, fault.Invalid, "use public.filename")
	}
	f.expect("SELECT (SELECT filename FROM range(1)) FROM loaded ORDER BY 1", "other.parquet public.parquet")
	f.expect("SELECT count(*) FROM loaded, public WHERE filename = 'none'", "0")
	f.expect("SELECT count(*) FROM loaded l WHERE EXISTS (FROM public WHERE l.filename < 'p')", "1")
	f.expect("DELETE FROM loaded WHERE filename IN (SELECT public.filename FROM public)", "1")
	f.expect("FROM loaded", "other.parquet")
}

func TestAViewShowsOnlyTheFileNamesThatItSelects(t *testing.T) {
	admin, ann := newPayroll(t, 0)
	ann.refuses("SELECT filename FROM by_filter", fault.NotFound, "filename")
	ann.refuses("SELECT public.filename, v.filename FROM public, by_filter v", fault.NotFound, "filename")
	ann.expect("SELECT DISTINCT filename FROM public, by_filter", "public.parquet")
	admin.ask("CREATE VIEW by_file AS SELECT id FROM payroll WHERE filename LIKE 'pay%' AND id < 2")
	ann.expect("FROM by_file", "0 1")
	admin.ask("CREATE VIEW by_footer AS SELECT num_rows FROM parquet_file_metadata('payroll.parquet')")
	ann.expect("FROM by_footer", "903")
	ann.refuses("EXPLAIN ANALYZE FROM by_footer", fault.Denied, "use EXPLAIN")
	ann.showsNothingHidden("EXPLAIN FROM by_file, by_footer")
	for _, function := range []string{"table_history", "table_statistics"} {
		ann.refuses("FROM "+function+"(by_filter)", fault.Invalid, "is a view")
		ann.refuses("FROM "+function+"(payroll)", fault.NotFound, "there is no table")
	}
	admin.ask("CREATE MACRO by_name(name) AS TABLE FROM query_table(name)")
	ann.expect("FROM by_name(public)", "1 2 3")
	ann.refuses("FROM by_name(payroll)", fault.NotFound, "there is no table")
	ann.refuses("FROM query_table(['public', 'payroll'], true)", fault.NotFound, "there is no table")
}
