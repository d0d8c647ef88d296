package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"chevron/engine"
	"chevron/engine/enginetest"
	"chevron/fault"
	"chevron/lakehouse"
)

// newReplicas returns two engines over a lake, of which the first can write.
// Each of its large tables has 12,000 rows: in one row group, in many, in many files, as CSV, and in Iceberg.
func newReplicas(t *testing.T) (planner, reader fixture) {
	t.Helper()
	planner = newDefiningFixture(t)
	const rows = `SELECT i AS id, i % 7 AS k, nullif(hash(i) % 100, 0)::INT AS v, 'text' || i % 13 AS s
		FROM range(12000) t(i)`
	planner.ask(fmt.Sprintf(`COPY (%[1]s) TO 'single.parquet'; COPY (%[1]s) TO 'grouped.parquet' (ROW_GROUP_SIZE 500);
		COPY (%[1]s) TO 'folder' (FORMAT parquet, PARTITION_BY k); COPY (%[1]s) TO 'text.csv';
		COPY (SELECT id * 3 AS n, s AS name FROM single LIMIT 20) TO 'small.parquet';
		CREATE TABLE ice AS %[1]s; DELETE FROM ice WHERE id %% 11 = 3; INSERT INTO ice FROM single WHERE id %% 11 = 3`,
		rows))
	return planner, planner.reopened(lakehouse.Config{})
}

func (f fixture) split(sql string, options engine.SplitOptions) *engine.Split {
	f.Helper()
	split, err := f.Split(f.Context(), sql, options)
	if err != nil || split == nil {
		f.Fatalf("%s is not split: %v", sql, err)
	}
	return split
}

// tryPartitions returns the rows of some partitions, which it passes through JSON.
func (f fixture) tryPartitions(partitions ...engine.Partition) (rows []string, _ error) {
	for _, sent := range partitions {
		encoded, err := json.Marshal(sent)
		f.must(err)
		var partition engine.Partition
		f.must(json.Unmarshal(encoded, &partition))
		query, err := f.PlanPartition(f.Context(), partition)
		if err != nil {
			return nil, err
		}
		text, err := enginetest.Format{BetweenRows: "\n"}.Text(f.Context(), query)
		if err != nil {
			return nil, err
		}
		rows = slices.AppendSeq(rows, strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' }))
	}
	slices.Sort(rows)
	return rows, nil
}

func (f fixture) readPartitions(partitions ...engine.Partition) []string {
	f.Helper()
	rows, err := f.tryPartitions(partitions...)
	f.must(err)
	return rows
}

// sortedRows returns the answer to an ordinary query as [fixture.readPartitions] would.
func (f fixture) sortedRows(sql string) []string {
	f.Helper()
	client := enginetest.Client{Test: f.T, Session: f.Session, Format: enginetest.Format{BetweenRows: "\n"}}
	return slices.Sorted(strings.FieldsFuncSeq(client.Ask(sql), func(r rune) bool { return r == '\n' }))
}

func (f fixture) expectChanged(what string, err error) {
	f.Helper()
	if err == nil || fault.CodeOf(err) != fault.Changed {
		f.Errorf("%s: got %v, want that a table has changed", what, err)
	}
}

func TestMergedPartitionsEqualTheWhole(t *testing.T) {
	planner, reader := newReplicas(t)
	random := rand.New(rand.NewPCG(1, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	// Each has a query of three integers, with %s for its FROM, and what merges those as the table parts(a, b, c).
	tops := [][2]string{
		{"SELECT t.id, t.k, t.v %s AND t.id %% 50 = 0", "FROM parts"},
		{"SELECT count(*), sum(t.v), max(t.id) %s", "SELECT sum(a), sum(b), max(c) FROM parts"},
		{"SELECT count(*), min(t.id), max(t.id) %s", "SELECT sum(a), min(b), max(c) FROM parts"},
		{"SELECT t.k + 1, count(t.v), min(t.v) %s GROUP BY t.k", "SELECT a, sum(b), min(c) FROM parts GROUP BY a"},
		{"SELECT DISTINCT t.k, t.v // 30, length(t.s) %s", "SELECT DISTINCT * FROM parts"},
		{"SELECT t.v, t.id, t.k %s ORDER BY 1 DESC, 2 LIMIT 9", "FROM parts ORDER BY 1 DESC, 2 LIMIT 9"},
		{"SELECT 1, 2, 3 %s LIMIT 40", "FROM parts LIMIT 40"},
	}
	cut := 0
	const queries = 150
	for range queries {
		large := func() string { return pick("single", "grouped", "folder", "text", "ice") }
		top := tops[random.IntN(len(tops))]
		sql := fmt.Sprintf(top[0], "FROM "+large()+" t "+pick(
			"", "", "JOIN small ON k = n", "LEFT JOIN small ON id = n", "ANTI JOIN small ON v = n",
			"JOIN "+large()+" u ON t.id = u.id + 5 AND u.k < 3", "SEMI JOIN "+large()+" u ON t.id = u.v",
		)+" WHERE "+pick(
			"true", "true", "t.id BETWEEN 3000 AND 5200", "t.k = 2", "t.v IS NULL", "t.s LIKE '%1'", "t.id < 0",
			"t.v NOT IN (SELECT n FROM small)", "t.id = 7777",
		))
		options := engine.SplitOptions{Most: 3 + random.IntN(6), Replicas: []int{0, 2, 3}[random.IntN(3)], Merges: true}
		split := planner.split(sql, options)
		if len(split.Partitions) > 1 {
			cut++
		}
		isPartial := len(split.Partitions) > 1 && top != tops[0]
		if len(split.Partitions) > options.Most || split.IsPartial != isPartial {
			t.Fatalf("%s with %+v: %d partitions, partial %t", sql, options, len(split.Partitions), split.IsPartial)
		}
		values := "(NULL::INT, NULL::INT, NULL::INT, false)"
		for _, row := range append(planner.readPartitions(split.Partitions[0]),
			reader.readPartitions(split.Partitions[1:]...)...) {
			values += ", (" + strings.ReplaceAll(row, " ", ", ") + ", true)"
		}
		merged := "WITH parts AS (SELECT a, b, c FROM (VALUES " + values + ") t(a, b, c, isRow) WHERE isRow) " + top[1]
		if got, want := reader.sortedRows(merged), reader.sortedRows(sql); !slices.Equal(got, want) {
			t.Errorf("%s with %+v\n got %q\nwant %q", sql, options, got, want)
		}
	}
	if cut < queries*3/4 {
		t.Errorf("only %d of %d queries were cut", cut, queries)
	}
}

func TestOnlyTheTopmostOperatorIsPartial(t *testing.T) {
	f, _ := newReplicas(t)
	for sql, isPartial := range map[string]bool{
		"SELECT sum(v) FROM single":                                   true,
		"SELECT n + 1 FROM (SELECT sum(v) AS n FROM single)":          true,
		"SELECT count(*), max(id) FROM single":                        false, // which the footers answer
		"WITH c AS MATERIALIZED (FROM single) SELECT sum(v) FROM c":   true,
		"SELECT k FROM (FROM single ORDER BY id LIMIT 3)":             true,
		"FROM (FROM single ORDER BY id) LIMIT 3":                      false,
		"FROM single ORDER BY id":                                     false,
		"FROM single LIMIT 3 OFFSET 1":                                false,
		"FROM single USING SAMPLE 3":                                  false,
		"SELECT k FROM single GROUP BY k HAVING count(*) > 1":         false,
		"SELECT k, count(*) FROM single GROUP BY k LIMIT 3":           false,
		"SELECT k, count(*) FROM single GROUP BY ROLLUP (k)":          false,
		"SELECT count(*) FROM (SELECT DISTINCT k FROM single)":        false,
		"SELECT count(*), (SELECT max(id) FROM grouped) FROM single":  false,
		"SELECT sum(v) OVER (), count(*) FROM single GROUP BY v":      false,
		"SELECT count(*) FROM small LEFT JOIN single ON n = id":       false,
		"SELECT count(*) FROM single UNION ALL SELECT 1 FROM grouped": false,
	} {
		split := f.split(sql, engine.SplitOptions{Most: 8, Replicas: 2, Merges: true})
		want := map[bool]int{true: 2, false: 1}[isPartial]
		if split.IsPartial != isPartial || len(split.Partitions) != want {
			t.Errorf("%s: %d partitions, partial %t", sql, len(split.Partitions), split.IsPartial)
		}
		if unmerged := f.split(sql, engine.SplitOptions{Most: 8}); len(unmerged.Partitions) != 1 {
			t.Errorf("%s is cut for a caller that does not merge", sql)
		}
	}
}

func TestARowKeepsItsReplica(t *testing.T) {
	f, reader := newReplicas(t)
	for _, table := range []string{"single", "grouped", "folder", "text", "ice"} {
		replicaOf := map[string]int{}
		for i, query := range []string{
			"SELECT id FROM %s", "SELECT id FROM %s WHERE id > 9000", "SELECT DISTINCT id FROM %s WHERE k = 3",
			"SELECT id FROM small JOIN %s ON n = v",
		} {
			sql := fmt.Sprintf(query, table)
			split := f.split(sql, engine.SplitOptions{Most: 3 + 4*i, Replicas: 3, Merges: true})
			for _, partition := range split.Partitions {
				ids := reader.readPartitions(partition)
				for _, id := range ids {
					if known, found := replicaOf[id]; found && known != partition.Replica {
						t.Fatalf("%s moves row %s from replica %d to %d", sql, id, known, partition.Replica)
					}
					replicaOf[id] = partition.Replica
				}
				if i == 0 && (len(ids) < 3000 || len(ids) > 5000) {
					t.Errorf("%s gives replica %d %d of 12,000 rows", sql, partition.Replica, len(ids))
				}
			}
		}
		replica := func(sql string) int {
			return f.split(sql, engine.SplitOptions{Most: 1, Replicas: 100}).Partitions[0].Replica
		}
		if a, b := replica("FROM "+table), replica("SELECT count(*) FROM small, "+table); a != b {
			t.Errorf("whole queries of %s go to the replicas %d and %d", table, a, b)
		}
	}
}

func TestRepeatedWorkLimitsThePartitionsOfAJoin(t *testing.T) {
	f := newDefiningFixture(t)
	f.ask(`COPY (SELECT i AS id, i % 1000 AS k FROM range(1200000) t(i)) TO 'facts.parquet';
		COPY (SELECT i AS k FROM range(1000) t(i)) TO 'keys.parquet'`)
	for sql, want := range map[string]int{
		"FROM facts":                                     8,
		"FROM facts JOIN keys USING (k)":                 8,
		"SELECT count(*) FROM facts JOIN keys USING (k)": 2,
		// Each replica would scan all of b for what its half of a needs.
		"SELECT count(*) FROM facts a SEMI JOIN facts b ON a.id = length(md5(b.id::VARCHAR))": 1,
	} {
		if got := len(f.split(sql, engine.SplitOptions{Most: 8, Replicas: 2, Merges: true}).Partitions); got != want {
			t.Errorf("%s: %d partitions, want %d", sql, got, want)
		}
	}
}

func TestAPartitionReadsItsVersionAfterCommits(t *testing.T) {
	writer, reader := newReplicas(t)
	writer.ask("CREATE TABLE empty (n INT); CREATE VIEW recent AS FROM ice WHERE id > 11000")
	type planned struct {
		sql   string
		split *engine.Split
		rows  []string
	}
	var all []planned
	options := engine.SplitOptions{Most: 4, Replicas: 2}
	for _, change := range []string{
		"INSERT INTO empty VALUES (1)", "INSERT INTO ice FROM single WHERE id > 11500",
		"ALTER TABLE ice ADD COLUMN more INT", "DELETE FROM ice WHERE k = 1", "ALTER TABLE ice DROP COLUMN s",
		"OPTIMIZE ice", "TRUNCATE ice",
	} {
		for _, sql := range []string{"FROM recent", "FROM empty"} {
			all = append(all, planned{sql, writer.split(sql, options), writer.sortedRows(sql)})
		}
		writer.ask(change)
	}
	for i, p := range all {
		if !slices.Equal(reader.readPartitions(p.split.Partitions...), p.rows) {
			t.Errorf("the partitions of %s from before change %d have other rows now", p.sql, i/2)
		}
		options.Snapshots = []engine.Snapshot{p.split.Partitions[0].Snapshot}
		counted := reader.readPartitions(reader.split("SELECT count(*) "+p.sql, options).Partitions...)
		if counted[0] != fmt.Sprint(len(p.rows)) {
			t.Errorf("the snapshot of %s from before change %d has %s rows, want %d", p.sql, i/2, counted, len(p.rows))
		}
	}
	options.Snapshots = []engine.Snapshot{all[0].split.Partitions[0].Snapshot, all[6].split.Partitions[0].Snapshot}
	if _, err := reader.Split(t.Context(), "FROM ice", options); fault.CodeOf(err) != fault.Invalid {
		t.Errorf("two versions of one table give %v", err)
	}
	for _, change := range []string{
		"VACUUM ice RETAIN INTERVAL 0 SECONDS", "DROP TABLE ice; CREATE TABLE ice AS FROM single",
	} {
		writer.ask(change)
		_, err := reader.tryPartitions(all[0].split.Partitions...)
		reader.expectChanged(change, err)
	}
}

func TestAPartitionOfAFolderIgnoresNewFiles(t *testing.T) {
	f, reader := newReplicas(t)
	split, want := f.split("FROM folder", engine.SplitOptions{Most: 4}), f.sortedRows("FROM folder")
	f.ask("COPY (SELECT 'x' AS another) TO 'added.parquet'")
	added := filepath.Join(f.dir, "folder/k=0/a.parquet")
	f.must(os.Rename(filepath.Join(f.dir, "added.parquet"), added))
	f.must(os.Chtimes(added, time.Time{}, time.Now().Add(time.Minute)))
	if !slices.Equal(reader.readPartitions(split.Partitions...), want) {
		t.Error("a new file changed the rows of the partitions")
	}
	reader.expect("SELECT count(*) FROM folder", "12001")
	f.must(os.Chtimes(added, time.Time{}, time.Unix(1, 0)))
	_, err := reader.tryPartitions(split.Partitions...)
	reader.expectChanged("a new file that looks old", err)
	f.must(os.RemoveAll(filepath.Dir(added)))
	_, err = reader.tryPartitions(split.Partitions...)
	reader.expectChanged("a missing file", err)
}

func TestAnOldSnapshotOfRightsOpensNoNewRows(t *testing.T) {
	admin := newDefiningFixture(t)
	admin.ask(`CREATE TABLE grants AS SELECT 'ann' AS reader; CREATE TABLE payroll AS SELECT 1 AS n;
		CREATE VIEW by_grant AS WITH g AS MATERIALIZED (FROM grants)
			SELECT n FROM payroll, g WHERE reader = current_user;
		CREATE VIEW by_name AS FROM grants WHERE reader = current_user`)
	ann := admin.as(engine.User{Name: "ann", Tables: engine.Allow("by_*")})
	options := engine.SplitOptions{Most: 1}
	at := func(old *engine.Split) engine.SplitOptions {
		return engine.SplitOptions{Most: 1, Snapshots: []engine.Snapshot{old.Partitions[0].Snapshot}}
	}
	ofRights, ofBoth := ann.split("FROM by_name", options), ann.split("FROM by_grant", options)
	admin.ask("DELETE FROM grants; INSERT INTO payroll VALUES (2)")
	const sql = "WITH c AS MATERIALIZED (FROM by_name) SELECT sum(a.n) FROM c, by_grant a, by_grant b"
	rows := ann.readPartitions(ann.split(sql, engine.SplitOptions{
		Most: 1, Snapshots: slices.Concat(at(ofRights).Snapshots, at(ofBoth).Snapshots),
	}).Partitions...)
	if !slices.Equal(rows, []string{"1"}) {
		t.Errorf("the view had the sum %v", rows)
	}
	_, err := ann.Split(t.Context(), "FROM by_grant", at(ofRights))
	ann.expectChanged("old rights with new rows", err)
	admin.ask("CREATE OR REPLACE VIEW by_grant AS SELECT n FROM payroll, grants")
	_, err = ann.Split(t.Context(), "FROM by_grant", at(ofBoth))
	ann.expectChanged("old rows through a new view", err)
	_, err = ann.tryPartitions(ofBoth.Partitions...)
	ann.expectChanged("a ticket of the old view", err)
}

func TestASplitShowsNothingOfHiddenRows(t *testing.T) {
	describe := func(seed uint64) (seen []any) {
		_, ann := newPayroll(t, seed)
		for _, sql := range []string{
			"FROM by_filter", "FROM by_join WHERE pay > 1000", "SELECT note, max(pay) FROM by_in GROUP BY note",
		} {
			split := ann.split(sql, engine.SplitOptions{Most: 8, Replicas: 2, Merges: true, Describes: true})
			for _, column := range split.Statistics {
				if column.Distinct != nil || column.Min != nil {
					t.Errorf("%s has statistics of hidden rows", sql)
				}
			}
			seen = append(seen, split.Rows, split.Bytes, split.Statistics, len(split.Partitions))
		}
		return seen
	}
	if a, b := describe(0), describe(1); !reflect.DeepEqual(a, b) {
		t.Errorf("the hidden rows show: %v against %v", a, b)
	}
}

func TestASplitHasEstimates(t *testing.T) {
	f, _ := newReplicas(t)
	f.ask("CREATE VIEW renamed AS SELECT k AS key, v, s, id + 1 AS next FROM grouped")
	split := f.split("FROM renamed", engine.SplitOptions{Most: 4, Describes: true})
	described, err := json.Marshal(split.Statistics[:3])
	f.must(err)
	want := fmt.Sprintf(`[{"distinct":7,"nulls":0,"min":"0","max":"6","bytes":8},`+
		`{"distinct":99,"nulls":%s,"min":"1","max":"99","bytes":4},{"distinct":13,"nulls":0,"bytes":5}]`,
		f.ask("SELECT count(*) - count(v) FROM grouped"))
	if string(described) != want || split.Rows != 12000 || split.Bytes != 12000*(8+4+9+8) {
		t.Errorf("%d rows of %d bytes with\n%s, want\n%s", split.Rows, split.Bytes, described, want)
	}
	for sql, want := range map[string]int64{
		"SELECT k, count(*) FROM grouped GROUP BY k": 3 * 7, "FROM grouped LIMIT 5": 3 * 5,
		"FROM grouped WHERE id < 600": 600,
	} {
		if got := f.split(sql, engine.SplitOptions{Most: 3, Replicas: 3, Merges: true}).Rows; got != want {
			t.Errorf("%s is expected to send %d rows, want %d", sql, got, want)
		}
	}
}

func TestThePlanOfAPartitionIsKeptForItAlone(t *testing.T) {
	f, _ := newReplicas(t)
	split := f.split("SELECT count(*), sum(id) FROM grouped", engine.SplitOptions{Most: 3, Merges: true})
	first := f.readPartitions(split.Partitions...)
	f.readPartitions(split.Partitions...)
	before := f.engine.Usage().ReusedPlans
	again := f.readPartitions(split.Partitions...)
	if reused := f.engine.Usage().ReusedPlans - before; reused != 3 || !slices.Equal(again, first) {
		t.Errorf("%d plans were reused, and gave %v for %v", reused, again, first)
	}
}

func TestStoredRowsAreNotCountedInEachPartition(t *testing.T) {
	f, _ := newReplicas(t)
	const sql = "SELECT count(*), sum(v) FROM grouped"
	options := engine.SplitOptions{Most: 2, Merges: true}
	early := f.split(sql, options)
	want := f.readPartitions(early.Partitions...)
	f.ask("CREATE MATERIALIZED VIEW totals AS SELECT k, count(*) AS n, sum(v) AS total FROM grouped GROUP BY k")
	if got := f.readPartitions(early.Partitions...); len(got) != 2 || !slices.Equal(got, want) {
		t.Errorf("with the view the partitions have %v, want %v", got, want)
	}
	if late := f.split(sql, options); len(late.Partitions) != 1 {
		t.Error("a query that the view answers is cut")
	}
}
