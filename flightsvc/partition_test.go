package flightsvc

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/parquet-go/parquet-go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"chevron/engine"
	"chevron/flightsvc/auth"
)

var sharedKey = Options{SigningKey: []byte("a key that every replica has been given")}

func writeNumbers(t *testing.T, path string, from, to int64, options ...parquet.WriterOption) {
	t.Helper()
	type row struct {
		N int64 `parquet:"n"`
		K int64 `parquet:"k"`
	}
	var rows []row
	for n := from; n < to; n++ {
		rows = append(rows, row{n, n % 7})
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := parquet.WriteFile(path, rows, options...); err != nil {
		t.Fatal(err)
	}
}

// sharedLake has big in one row group, grouped in many, folder in many files, and small.
func sharedLake(t *testing.T) string {
	dir := t.TempDir()
	writeNumbers(t, dir+"/big.parquet", 0, 8000)
	writeNumbers(t, dir+"/grouped.parquet", 0, 8000, parquet.MaxRowsPerRowGroup(300))
	for i := range int64(8) {
		writeNumbers(t, fmt.Sprintf("%s/folder/p=%d/data.parquet", dir, i), i*1000, i*1000+1000)
	}
	writeNumbers(t, dir+"/small.parquet", 3, 12)
	return dir
}

func newReplica(t *testing.T, dir string, options Options) fixture {
	t.Helper()
	return newFixtureOf(t, dir, engine.Options{CacheSize: 1 << 20}, options)
}

// split plans the last of some statements on a connection that is closed afterwards.
func (f fixture) split(ctx context.Context, partitions int, statements ...string) (info *flight.FlightInfo) {
	f.Helper()
	client := f.withCookies(flight.NewCookieMiddleware())
	for _, sql := range statements {
		var err error
		info, err = client.Execute(metadata.AppendToOutgoingContext(ctx, PartitionsHeader, fmt.Sprint(partitions)), sql)
		f.must(err)
	}
	f.must(client.Close())
	return info
}

// read returns the rows of some tickets as text, sorted.
func (f fixture) read(ctx context.Context, endpoints ...*flight.FlightEndpoint) (rows []string, _ error) {
	client := f.connect()
	for _, endpoint := range endpoints {
		records, err := client.DoGet(ctx, endpoint.GetTicket())
		if err != nil {
			return nil, err
		}
		for records.Next() {
			for i := range int(records.RecordBatch().NumRows()) {
				row := ""
				for _, column := range records.RecordBatch().Columns() {
					row += column.ValueStr(i) + "|"
				}
				rows = append(rows, row)
			}
		}
		records.Release()
		if records.Err() != nil {
			return nil, records.Err()
		}
	}
	slices.Sort(rows)
	return rows, nil
}

func (f fixture) rows(endpoints ...*flight.FlightEndpoint) []string {
	f.Helper()
	rows, err := f.read(f.Context(), endpoints...)
	f.must(err)
	return rows
}

func whole(sql string) *flight.FlightEndpoint {
	return &flight.FlightEndpoint{Ticket: &flight.Ticket{Ticket: []byte(sql)}}
}

func TestPartitionsHaveEachRowOnce(t *testing.T) {
	dir := sharedLake(t)
	planner, reader := newReplica(t, dir, sharedKey), newReplica(t, dir, sharedKey)
	planner.rows(whole("ANALYZE big"))
	for sql, want := range map[string]int{
		"FROM big": 4, "FROM grouped": 4, "FROM folder": 4, "SELECT 1 FROM big": 4, "FROM small": 1,
		"FROM grouped WHERE n >= 6000":                                       2,
		"FROM folder WHERE p % 3 = 0":                                        3,
		"FROM folder WHERE p = 99":                                           1,
		"FROM read_parquet('folder/*/*.parquet')":                            4,
		"SELECT unnest([n, k]) FROM big WHERE k = 1":                         4,
		"FROM small JOIN big USING (k)":                                      4,
		"FROM big a JOIN big b ON a.n = b.n + 1":                             4,
		"FROM big LEFT JOIN small USING (n)":                                 4,
		"FROM small RIGHT JOIN big USING (n)":                                4,
		"FROM big ANTI JOIN small USING (n)":                                 4,
		"SELECT n IN (SELECT n FROM small) FROM big":                         4,
		"FROM big b WHERE EXISTS (FROM small s WHERE s.n > b.n)":             4,
		"WITH c AS MATERIALIZED (FROM big) FROM c WHERE k = 2":               4,
		"WITH c AS (FROM big) FROM c WHERE n + 4000 IN (SELECT n FROM c)":    1,
		"FROM small LEFT JOIN big USING (n)":                                 1,
		"FROM small SEMI JOIN big USING (k)":                                 1,
		"FROM big FULL JOIN small USING (n)":                                 1,
		"FROM big UNION ALL FROM small":                                      1,
		"SELECT k, count(*) FROM big GROUP BY k":                             1,
		"SELECT DISTINCT k FROM big":                                         1,
		"SELECT row_number() OVER () FROM big":                               1,
		"FROM big ORDER BY n":                                                1,
		"FROM big LIMIT 5000":                                                1,
		"SELECT if(n < 0, error('negative'), n) FROM big":                    4,
		"FROM big WHERE random() < 2":                                        1,
		"FROM big WHERE n IN (SELECT n FROM small WHERE random() < 2)":       1,
		"SELECT n, current_setting('threads') FROM big":                      1,
		"FROM big, (SHOW TABLES)":                                            1,
		"SELECT n, table_name FROM big, information_schema.tables WHERE k=0": 1,
	} {
		for _, rules := range []string{"", "all"} {
			endpoints := planner.split(t.Context(), 4, "SET disabled_rules = '"+rules+"'", sql).GetEndpoint()
			if rules == "" && len(endpoints) != want {
				t.Errorf("%s: %d endpoints, want %d", sql, len(endpoints), want)
			}
			got := append(planner.rows(endpoints[0]), reader.rows(endpoints[1:]...)...)
			slices.Sort(got)
			if !slices.Equal(got, reader.rows(whole(sql))) {
				t.Errorf("%s without the rules %q: the partitions have other rows than the whole", sql, rules)
			}
		}
	}
}

func TestPartitionsAreOnRequest(t *testing.T) {
	f := newReplica(t, sharedLake(t), Options{})
	client := f.connect()
	for _, step := range []struct {
		sql       string
		endpoints int
	}{
		{"FROM big", 1}, {"SET partitions = 3", 1}, {"FROM big", 3}, {"EXPLAIN FROM big", 1}, {"SELECT 1; FROM big", 1},
		{"CREATE TEMP VIEW v AS FROM big", 1}, {"FROM v", 1}, {"RESET partitions", 1}, {"FROM big", 1},
	} {
		info, err := client.Execute(t.Context(), step.sql)
		f.must(err)
		if len(info.GetEndpoint()) != step.endpoints || len(f.rows(info.GetEndpoint()...)) == 0 {
			t.Errorf("%s: %d endpoints, want %d with rows", step.sql, len(info.GetEndpoint()), step.endpoints)
		}
	}
	_, err := client.Execute(metadata.AppendToOutgoingContext(t.Context(), PartitionsHeader, "many"), "FROM big")
	f.expectCode("a count that is no number", codes.InvalidArgument, err)
	long := f.split(t.Context(), 8, "FROM big --"+strings.Repeat("x", maxTicketBytes/4)).GetEndpoint()
	if len(long) != 3 || len(f.rows(long...)) != 8000 {
		t.Errorf("a long query has %d endpoints, want 3 with every row", len(long))
	}
}

func TestPartitionsCarryTheirSettingsAndTime(t *testing.T) {
	dir := sharedLake(t)
	planner, reader := newReplica(t, dir, sharedKey), newReplica(t, dir, sharedKey)
	endpoints := planner.split(t.Context(), 4, "SET TimeZone = 'Asia/Tokyo'",
		"SELECT to_timestamp(0)::VARCHAR, now() FROM big").GetEndpoint()
	rows := slices.Compact(reader.rows(append(endpoints, endpoints...)...))
	if len(endpoints) != 4 || len(rows) != 1 || !strings.HasPrefix(rows[0], "1970-01-01 09:00:00+09|") {
		t.Errorf("%d endpoints have the rows %q", len(endpoints), rows)
	}
	client := reader.withCookies(flight.NewCookieMiddleware())
	_, err := client.ExecuteUpdate(t.Context(), "CREATE TEMP TABLE big AS SELECT 1")
	reader.must(err)
	if count, err := countRows(t.Context(), client, &flight.FlightInfo{Endpoint: endpoints}); count != 2000 {
		t.Errorf("beside a temporary table of the same name: %d rows, %v", count, err)
	}
}

func TestPartitionsArePinned(t *testing.T) {
	for _, file := range []string{"folder/p=7/data.parquet", "small.parquet"} {
		dir := sharedLake(t)
		planner, reader := newReplica(t, dir, sharedKey), newReplica(t, dir, sharedKey)
		first := planner.split(t.Context(), 4, "FROM folder JOIN small USING (k)").GetEndpoint()[0]
		reader.rows(first)
		writeNumbers(t, filepath.Join(dir, file), 0, 1000)
		_, err := reader.read(t.Context(), first)
		reader.expectCode("after writing "+file, codes.Aborted, err)
	}
}

func TestWhoMayReadAPartition(t *testing.T) {
	dir, brief, restricted := sharedLake(t), sharedKey, sharedKey
	brief.TicketLifetime = time.Nanosecond
	planner := newReplica(t, dir, sharedKey)
	alice := planner.login(planner.connect(), "alice")
	endpoint := planner.split(alice, 4, "FROM big").GetEndpoint()[0]
	altered := whole(string(endpoint.GetTicket().GetTicket()))
	altered.Ticket.Ticket[40] ^= 1
	hasty := newReplica(t, dir, brief)
	expired := hasty.split(hasty.login(hasty.connect(), "alice"), 4, "FROM big").GetEndpoint()[0]
	restricted.Auth = new(auth.Authenticator)
	for what, attempt := range map[string]struct {
		replica  Options
		ctx      context.Context
		endpoint *flight.FlightEndpoint
		want     codes.Code
	}{
		"token and ticket on a replica": {sharedKey, alice, endpoint, codes.OK},
		"another user": {
			sharedKey, planner.login(planner.connect(), "bob"), endpoint, codes.PermissionDenied,
		},
		"altered": {sharedKey, alice, altered, codes.PermissionDenied},
		"ticket under another key": {
			Options{}, t.Context(), planner.split(t.Context(), 4, "FROM big").GetEndpoint()[0], codes.PermissionDenied,
		},
		"token under another key":             {Options{Auth: restricted.Auth}, alice, endpoint, codes.Unauthenticated},
		"token that was given without checks": {restricted, alice, endpoint, codes.Unauthenticated},
		"expired":                             {sharedKey, alice, expired, codes.NotFound},
	} {
		_, err := newReplica(t, dir, attempt.replica).read(attempt.ctx, attempt.endpoint)
		planner.expectCode(what, attempt.want, err)
	}
}

// ask describes a query with some headers, given as names and values in turn.
func (f fixture) ask(ctx context.Context, sql string, headers ...string) (*flight.FlightInfo, splitMetadata, error) {
	var described splitMetadata
	info, err := f.connect().Execute(metadata.AppendToOutgoingContext(ctx, headers...), sql)
	if err == nil {
		err = json.Unmarshal(info.GetAppMetadata(), &described)
	}
	return info, described, err
}

func TestPartialResultsNameTheirReplicas(t *testing.T) {
	f := newReplica(t, sharedLake(t), Options{})
	const sql = "SELECT count(n + k) FROM big"
	info, described, err := f.ask(t.Context(), sql, PartitionsHeader, "8", ReplicasHeader, "2", PartialHeader, "true")
	f.must(err)
	var replicas []string
	for _, endpoint := range info.GetEndpoint() {
		replicas = append(replicas, string(endpoint.GetAppMetadata()))
	}
	got := fmt.Sprint(replicas, f.rows(info.GetEndpoint()...), described.Partial, info.TotalRecords, info.TotalBytes)
	if want := `[{"replica": 0} {"replica": 1}] [4000| 4000|] true 2 16`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	info, described, err = f.ask(t.Context(), sql, ReplicasHeader, "2")
	f.must(err)
	if rows := f.rows(info.GetEndpoint()...); described.Partial || !slices.Equal(rows, []string{"8000|"}) {
		t.Errorf("a caller that does not merge gets %v, partial %t", rows, described.Partial)
	}
	for _, bad := range [][]string{
		{ReplicasHeader, "0"}, {ReplicasHeader, "two"}, {PartialHeader, "perhaps"}, {StatisticsHeader, "all"},
		{SnapshotHeader, "latest"},
	} {
		_, _, err := f.ask(t.Context(), sql, bad...)
		f.expectCode(fmt.Sprint(bad), codes.InvalidArgument, err)
	}
}

func TestASnapshotPinsLaterQueriesOnAnyReplica(t *testing.T) {
	dir, brief := sharedLake(t), sharedKey
	brief.TicketLifetime = time.Nanosecond
	planner, reader := newReplica(t, dir, sharedKey), newReplica(t, dir, sharedKey)
	first, folder, err := planner.ask(t.Context(), "FROM folder", StatisticsHeader, "true")
	planner.must(err)
	if len(folder.Columns) != 3 || *folder.Columns[0].Max != "7999" {
		t.Errorf("the statistics are %+v", folder.Columns)
	}
	_, small, err := planner.ask(t.Context(), "FROM small", PartitionsHeader, "1")
	planner.must(err)
	writeNumbers(t, dir+"/folder/p=8/new.parquet", 0, 1000)
	const sql = "SELECT count(*) FROM folder, small"
	info, _, err := reader.ask(t.Context(), sql, SnapshotHeader, folder.Snapshot+", "+small.Snapshot)
	reader.must(err)
	if rows := planner.rows(info.GetEndpoint()...); !slices.Equal(rows, []string{"72000|"}) {
		t.Errorf("the snapshot has %v", rows)
	}
	expiry := func(info *flight.FlightInfo) time.Time { return info.GetEndpoint()[0].GetExpirationTime().AsTime() }
	if !expiry(info).Equal(expiry(first)) {
		t.Errorf("a snapshot that ends at %s was renewed until %s", expiry(first), expiry(info))
	}
	if strings.Contains(string(info.GetEndpoint()[0].GetTicket().GetTicket()), "folder") {
		t.Error("the ticket shows the names of its tables")
	}
	_, _, err = reader.ask(reader.login(reader.connect(), "bob"), sql, SnapshotHeader, folder.Snapshot)
	reader.expectCode("another user", codes.PermissionDenied, err)
	_, _, err = reader.ask(t.Context(), "EXPLAIN "+sql, SnapshotHeader, folder.Snapshot)
	reader.expectCode("a statement that would ignore it", codes.InvalidArgument, err)
	_, old, err := newReplica(t, dir, brief).ask(t.Context(), "FROM small", PartitionsHeader, "1")
	reader.must(err)
	_, _, err = reader.ask(t.Context(), sql, SnapshotHeader, old.Snapshot)
	reader.expectCode("expired", codes.Aborted, err)
	writeNumbers(t, dir+"/small.parquet", 0, 1)
	_, _, err = reader.ask(t.Context(), sql, SnapshotHeader, small.Snapshot)
	reader.expectCode("overwritten", codes.Aborted, err)
}
