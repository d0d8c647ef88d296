package engine_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go"

	"chevron/engine"
	"chevron/fault"
	"chevron/vector"
)

func TestOnlyTheLargestStatementRunsOutOfMemory(t *testing.T) {
	const limit = 64 << 20
	holding, release := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(holding)
		<-release
	})
	f := newFixtureWith(t, engine.User{}, engine.Options{MemoryLimit: limit, Workers: 4, Functions: withTripwire(hold)})
	// The hog has its 60 MB of text when it calls the tripwire, and would have gone on with more rows.
	const hog = "SELECT sum(tripwire(length(reverse(repeat('x', 30000000 + i::INT % 2))))) FROM range(2000) r(i)"
	wait := f.as(engine.User{}).begin(hog)
	<-holding
	f.expect("SELECT length(repeat('y', 10000000 + n::INT)) FROM public WHERE n = 1", "10000001")
	close(release)
	if _, err := wait(); fault.CodeOf(err) != fault.Exhausted || !strings.Contains(err.Error(), "than any other") {
		t.Errorf("the hog ended with %v", err)
	}
	f.expectRecovered()
}

func TestManyWorkersAndAPausedClientStayWithinASmallLimit(t *testing.T) {
	const limit, rows = 64 << 20, 8_000_000
	f := newFixtureWith(t, engine.User{}, engine.Options{MemoryLimit: limit, Workers: 64})
	sql := fmt.Sprintf("SELECT i, i + 1, i + 2, i + 3 FROM range(%d) r(i)", rows)
	query, err := f.Plan(t.Context(), sql)
	f.must(err)
	var got int64
	f.must(query.Run(t.Context(), func(record arrow.RecordBatch) error {
		if got == 0 {
			f.as(engine.User{}).await(sql, engine.Stalled)
		}
		got += record.NumRows()
		return nil
	}))
	if got != rows {
		t.Errorf("got %d rows, want %d", got, rows)
	}
}

func TestListsOverGrowingFramesComeInSmallBatches(t *testing.T) {
	const rows = 4000
	f := newFixtureWith(t, engine.User{}, engine.Options{MemoryLimit: 64 << 20, Workers: 2})
	query, err := f.Plan(t.Context(), fmt.Sprintf("SELECT list(i) OVER (ORDER BY i) FROM range(%d) r(i)", rows))
	f.must(err)
	elements := 0
	f.must(query.Batches(t.Context(), func(batch *vector.Batch) error {
		if bytes := batch.Columns[0].Bytes(); bytes > 4<<20 {
			t.Errorf("a batch of %d rows has %d bytes", batch.Rows, bytes)
		}
		for _, list := range vector.Values[vector.Range](batch.Columns[0]) {
			elements += int(list.Length)
		}
		return nil
	}))
	if want := rows * (rows + 1) / 2; elements != want {
		t.Errorf("got %d elements, want %d", elements, want)
	}
}

func TestQuantilesWithoutKeysSpill(t *testing.T) {
	f := newFixtureWith(t, engine.User{}, engine.Options{MemoryLimit: 32 << 20, Workers: 2})
	const sql = "SELECT [median(v), quantile_disc(v, 0.25), count(*)]::BIGINT[] " +
		"FROM (SELECT i * 7919 % 2000001 AS v FROM range(2000001) r(i))"
	f.expect(sql, "[1000000, 500000, 2000001]")
	f.expectRecovered()
}

func TestQuantilesOfHugeGroupsSpill(t *testing.T) {
	f := newFixtureWith(t, engine.User{}, engine.Options{MemoryLimit: 32 << 20, Workers: 2})
	// Nearly all rows are in one group. Of the others, which have a row each, one has only a NULL.
	const sql = "SELECT list([m, q, d, n]::BIGINT[] ORDER BY k) FROM (" +
		"SELECT k, median(v) m, count(*) n, quantile_disc(v, 0.25) q, mad(v + 1) d FROM (" +
		"SELECT greatest(i - 1000000, 0) k, CASE WHEN i <= 1000001 THEN i * 7919 % 1000001 + 7 * k END v " +
		"FROM range(1000003) r(i)) GROUP BY k)"
	f.expect(sql, "[[500000, 250000, 250000, 1000001], [7, 7, 0, 1], [NULL, NULL, NULL, 1]]")
	f.expectRecovered()
}

func TestListsSpillUnlessOneIsOverTheLimit(t *testing.T) {
	f := newFixtureWith(t, engine.User{}, engine.Options{MemoryLimit: 64 << 20, Workers: 4})
	const lists = "SELECT i %% %d AS k, list(i) l, string_agg(repeat('x', 100 + i %% 2), '') s " +
		"FROM range(700000) r(i) GROUP BY k"
	const sums = "SELECT [sum(len(l)), sum(l[-1] - l[1]), sum(length(s))]::BIGINT[] FROM (" + lists + ")"
	f.expect(fmt.Sprintf(sums, 40), "[700000, 27998400, 70350000]")
	if _, err := f.begin(fmt.Sprintf(sums, 1))(); fault.CodeOf(err) != fault.Exhausted {
		t.Errorf("one list over the limit ended with %v", err)
	}
	f.refuses("SELECT list(i) FROM range(10000000000) r(i)", fault.Exhausted, "out of memory")
	f.expectRecovered()
}

func TestBatchesOfLongValuesAreSplit(t *testing.T) {
	f := newFixtureWith(t, engine.User{}, engine.Options{MemoryLimit: 96 << 20, Workers: 1})
	type row struct {
		N    int64  `parquet:"n"`
		Text string `parquet:"text,plain,zstd"`
	}
	content, text := make([]row, 1500), strings.Repeat("x", 100_000)
	for i := range content {
		content[i] = row{int64(i), text[i%2:]}
	}
	f.must(parquet.WriteFile(filepath.Join(f.dir, "long.parquet"), content))
	const made = "(SELECT i AS n, repeat('x', 100000 - i % 2) AS text FROM range(1500) r(i))"
	const shared = "(SELECT i AS n, text FROM range(1500) r(i) JOIN (FROM " + made + " LIMIT 2) ON n = i % 2)"
	for _, source := range []string{"long", made, shared} {
		f.expect("SELECT sum(length(upper(text || n % 10))) FROM "+source, "150000750")
		f.expect("SELECT sum(n) FROM "+source+" WHERE (text || n)[100001:] = '1000'", "1000")
		f.expect("SELECT sum(length(t)) FROM (SELECT lag(text) OVER (ORDER BY -n) t FROM "+source+")", "149899250")
	}
}

func TestACanceledQueryReturnsWhileItsFunctionIsBusy(t *testing.T) {
	busy, release := make(chan struct{}), make(chan struct{})
	block := sync.OnceFunc(func() {
		close(busy)
		<-release
	})
	f := newFixtureWith(t, engine.User{}, engine.Options{CancelGrace: time.Millisecond, Functions: withTripwire(block)})
	query, err := f.Plan(t.Context(), "SELECT tripwire(i) FROM range(10) r(i)")
	f.must(err)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-busy
		cancel()
	}()
	err = query.Run(ctx, func(arrow.RecordBatch) error {
		t.Error("rows came after the cancel")
		return nil
	})
	if fault.CodeOf(err) != fault.Canceled {
		t.Errorf("the query ended with %v", err)
	}
	close(release)
	for len(f.engine.ActiveQueries()) > 0 {
		time.Sleep(time.Millisecond)
	}
	f.expectRecovered()
}

// Each file's text is a few bytes a row as codes, and far more than the limit once the files' rows are in one table.
func TestTextOfDifferentDictionariesSpills(t *testing.T) {
	const rows, textBytes = 20_000, 2000
	type row struct {
		N    int64  `parquet:"n"`
		Text string `parquet:"text,dict"`
	}
	// The tripwire keeps the first worker until another has come, so that each holds the codes of one file.
	var calls atomic.Int32
	met := make(chan struct{})
	meet := func() {
		if calls.Add(1) == 2 {
			close(met)
		}
		<-met
	}
	options := engine.Options{MemoryLimit: 32 << 20, Workers: 2, Functions: withTripwire(meet)}
	f := newFixtureWith(t, engine.User{}, options)
	for file := range 2 {
		content := make([]row, rows)
		for i := range content {
			content[i] = row{int64(i), strings.Repeat(fmt.Sprint(2*file+i%2), textBytes)}
		}
		f.must(parquet.WriteFile(filepath.Join(f.dir, fmt.Sprintf("texts%d.parquet", file)), content))
	}
	const sql = "SELECT sum(length(text) * (place % 2)) FROM (SELECT text, row_number() OVER (ORDER BY key) AS place " +
		"FROM (SELECT text, tripwire(n) AS key FROM read_parquet('texts*.parquet')))"
	f.expect(sql, fmt.Sprint(rows*textBytes))
}

func TestTheRunningValuesOfAReductionAreCharged(t *testing.T) {
	f := newFixtureWith(t, engine.User{}, engine.Options{MemoryLimit: 64 << 20, Workers: 1})
	const sql = "SELECT length(list_reduce(list_transform(range(%d), lambda x: 'ab'), lambda a, b: a || a))"
	f.expect(fmt.Sprintf(sql, 22), "4194304")
	// The lambda's own buffers fit. With the copies of its last two results, they do not.
	f.refuses(fmt.Sprintf(sql, 24), fault.Exhausted, "out of memory")
	f.expectRecovered()
}

func TestUnshreddedVariantsAreCharged(t *testing.T) {
	type shredded struct {
		Metadata []byte `parquet:"metadata"`
		Text     string `parquet:"typed_value,dict"`
	}
	type row struct {
		N int64    `parquet:"n"`
		V shredded `parquet:"v"`
	}
	// The file has the text once, and each variant has a copy.
	const textBytes, noKeys = 32 << 10, "\x01\x00\x00"
	rows, text := make([]row, 2000), strings.Repeat("x", textBytes)
	for i := range rows {
		rows[i] = row{int64(i), shredded{[]byte(noKeys), text}}
	}
	f := newFixtureWith(t, engine.User{}, engine.Options{MemoryLimit: 32 << 20, Workers: 1})
	f.must(parquet.WriteFile(filepath.Join(f.dir, "docs.parquet"), rows, parquet.KeyValueMetadata(
		"org.apache.spark.sql.parquet.row.metadata", `{"fields": [{"name": "v", "type": "variant"}]}`)))
	f.expect("SELECT sum(length(v::TEXT)) FROM docs WHERE n < 100", fmt.Sprint(100*textBytes))
	f.refuses("SELECT DISTINCT variant_type(v) FROM docs", fault.Exhausted, "out of memory")
	f.refuses("SELECT count(*) FROM docs WHERE variant_type(v) = 'x'", fault.Exhausted, "out of memory")
	f.expectRecovered()
}

func TestFramesOfLongListsAreGatheredAFewAtATime(t *testing.T) {
	f := newFixtureWith(t, engine.User{}, engine.Options{MemoryLimit: 200 << 20, Workers: 2})
	f.expect("SELECT sum(n[1]) FROM (SELECT max(l) OVER (ORDER BY i ROWS 500 PRECEDING) n "+
		"FROM (SELECT i, range(i, i + 1000) l FROM range(3000) r(i)))", "4498500")
	f.expectRecovered()
}
