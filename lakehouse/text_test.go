package lakehouse_test

import (
	"os"
	"path/filepath"
	"testing"

	"chevron/catalog"
	"chevron/engine"
	"chevron/fault"
	"chevron/lakehouse"
	"chevron/objectstore"
	"chevron/objectstore/storetest"
)

func TestWhichTextFilesAreTables(t *testing.T) {
	l := newLake(t)
	l.write("both.parquet", "SELECT 'parquet'", "noted/a.parquet", "SELECT 'parquet'")
	l.writeText(
		"a.csv", "n\n1", "B.TSV", "n\tm\n2,5\t3", "c.jsonl.zst", zstdCompressed(`{"n": 3}`), "both.csv", "n\n4",
		"noted/b.csv", "n\n5", "config.json", `{"n": 6}`, "notes.txt", "n\n7", "_own.csv", "n\n8",
		"days/day=2024-01-02/a.csv.gz", gzipped("n\n9"), "days/day=2024-01-03/a.csv", "n\n10", "days/schema.json", "{}",
		"days/a.csv.tmp", "n\n11", "days/logo.png", "\x89PNG", "spark/part-0.json", `{"n": 12}`, "spark/_SUCCESS", "",
		"kinds/a.csv", "n\n13", "kinds/a.jsonl", `{"n": 14}`, "twice.csv", "n\n15", "twice.tsv", "n\n16",
	)
	l.want("SHOW TABLES", "B; a; both; c; days; kinds; noted; spark; twice")
	l.want("FROM a, b, c, spark", "1 2.5 3 3 12")
	l.want(`FROM "both", noted`, "parquet parquet")
	l.want("FROM 'both.csv', 'noted/*.csv', 'config.json'", "4 5 6")
	for _, from := range []string{"days", "'./days'", "'days/**'", "read_csv('days/*/*')"} {
		l.want("FROM "+from, "9 2024-01-02; 10 2024-01-03")
	}
	l.want("SELECT filename FROM read_csv(['a.csv', 'both.csv'], filename = true)", "a.csv; both.csv")
	l.refuse("FROM kinds", fault.Invalid, "both CSV and JSON")
	l.want("FROM read_csv('kinds'), read_json('kinds')", "13 14")
	l.refuse("FROM twice", fault.Invalid, "twice.csv", "twice.tsv")
	l.refuse("FROM config", fault.NotFound)
	l.refuse("FROM read_csv('notes.txt')", fault.NotFound, ".csv")
	l.refuse("FROM read_csv('_own.csv')", fault.NotFound)

	l.writeText("a.csv", "n\n2")
	l.want("FROM a", "2")
}

func TestTextFilesAreReadOnlyWithinGrants(t *testing.T) {
	folder, outside := t.TempDir(), filepath.Join(t.TempDir(), "outside.csv")
	users := filepath.Join(folder, "open", "users.jsonl")
	l := serve(t, folder, lakehouse.Config{Roots: []lakehouse.Root{{Location: folder}}, Private: []string{users}})
	l.write("summary.parquet", "SELECT 0")
	l.writeText("open/a.jsonl", `{"n": 1}`, "open/users.jsonl", `{"n": 2}`, "mine.csv", "n\n3", "closed.csv", "n\n4",
		"summary.csv", "n\n5", "mine.json", `{"n": 6}`, "mine.tsv/a.csv", "n\n7",
		"delta/_delta_log/00000000000000000000.json", `{"n": 8}`, "ice/metadata/v1.metadata.json", `{"n": 9}`)
	l.check(os.WriteFile(outside, []byte("n\n10"), 0o644))
	l.check(os.Link(users, l.path("linked.jsonl")))
	l.check(os.Symlink(l.path("closed.csv"), l.path("links/closed.csv")))
	l.check(os.Symlink(outside, l.path("far/a.csv")))

	l.want("FROM open", "1")
	l.want("FROM read_json('open/*')", "1")
	for _, from := range []string{
		"linked", "'linked.jsonl'", "read_csv('open/users.jsonl')", "'delta/_delta_log/*.json'",
	} {
		if rows, err := l.rows("FROM " + from); err == nil {
			t.Errorf("FROM %s gave %s", from, rows)
		}
	}
	l.want("SELECT count(*) FROM (SHOW TABLES) WHERE name = 'linked'", "0")
	l.refuse("FROM read_json('ice/metadata/v1.metadata.json')", fault.Unsupported, "Iceberg")
	l.refuse("FROM read_csv('"+outside+"')", fault.Denied)
	l.refuse("FROM read_csv('far/*.csv')", fault.Denied)

	l.check(os.RemoveAll(filepath.Join(folder, "mine.tsv")))
	l.writeText("summary.jsonl/a.csv", "n\n7")
	user := l.as(engine.Allow("mine", "summary", "links"))
	user.want("FROM mine, 'mine.csv', '*.csv', read_csv('**')", "3 3 3 3")
	for _, from := range []string{
		"closed", "'closed.csv'", "'summary.csv'", "'mine.json'", "'links/closed.csv'", "read_csv('summary.jsonl')",
	} {
		user.refuse("FROM "+from, fault.NotFound)
	}
}

func TestTextInABucketAndAsASingleTable(t *testing.T) {
	bucket, folder := new(storetest.Memory), t.TempDir()
	bucket.Put("bucket/lake/a.csv", []byte("n\n1"))
	bucket.Put("bucket/lake/b/1.jsonl.gz", []byte(gzipped(`{"n": 2}`)))
	for name, content := range map[string]string{"c.json": `[{"n": 3}]`, "d.csv": "n\n4"} {
		must(0, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
	l := serve(t, folder, lakehouse.Config{
		Roots:   []lakehouse.Root{{Location: "mem://bucket/lake"}, {Location: filepath.Join(folder, "d.csv")}},
		Tables:  []lakehouse.Table{{Name: catalog.Name{Table: "c"}, Location: filepath.Join(folder, "c.json")}},
		Schemes: []objectstore.Scheme{bucket.Scheme()},
	})
	l.want("FROM a, b, c, d", "1 2 3 4")
}
