package engine_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/engine"
	"chevron/fault"
	"chevron/lakehouse"
	"chevron/objectstore"
	"chevron/objectstore/cloud"
	"chevron/vector/arrowconv"
)

// bucket is a remote store that can be read, and whose listings can be held up.
type bucket struct {
	cloud.API
	// listing is held to keep a listing from being answered.
	listing sync.RWMutex

	mu               sync.Mutex
	objects          map[string][]byte
	listings, served int
}

func (b *bucket) Endpoint() string { return "test" }

func describeObject(key string, content []byte) objectstore.Info {
	return objectstore.Info{Path: key, Size: int64(len(content)), Version: objectstore.VersionOf(string(content))}
}

func (b *bucket) List(_ context.Context, request cloud.ListRequest) (page cloud.Page, _ error) {
	b.listing.RLock()
	defer b.listing.RUnlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listings++
	for key, content := range b.objects {
		if strings.HasPrefix(key, request.Prefix) {
			page.Keys = append(page.Keys, describeObject(key, content))
		}
	}
	return page, nil
}

func (b *bucket) Get(_ context.Context, key, _ string, offset, length int64) (cloud.Range, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	content := b.objects[key]
	if offset+length > int64(len(content)) {
		return cloud.Range{}, cloud.Refusal(416, "")
	}
	b.served += int(length)
	return cloud.Range{
		Body:         io.NopCloser(bytes.NewReader(content[offset:])),
		Version:      describeObject(key, content).Version,
		ContentRange: strings.Replace(cloud.RangeHeader(offset, length), "=", " ", 1) + "/*",
	}, nil
}

// counts returns the listings and the bytes served since the last call.
func (b *bucket) counts() (listings, served int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	listings, served, b.listings, b.served = b.listings, b.served, 0, 0
	return listings, served
}

// bucketFixture is a session over a bucket whose table t has the numbers 1 to 3.
type bucketFixture struct {
	fixture
	bucket *bucket
}

func newBucketFixture(t *testing.T) bucketFixture {
	f := bucketFixture{fixture{T: t, dir: t.TempDir()}, &bucket{objects: map[string][]byte{}}}
	f.put("t", 3)
	return f.restarted(engine.Options{})
}

func (f bucketFixture) restarted(options engine.Options) bucketFixture {
	client := cloud.NewClient(cloud.Vendor{Scheme: "test"})
	open := func(name, folder string) (objectstore.Store, error) { return client.Open(f.bucket, name, folder), nil }
	opened, err := engine.OpenLake(f.Context(), lakehouse.Config{
		Roots: []lakehouse.Root{{Location: "test://bucket"}}, Schemes: []objectstore.Scheme{{Name: "test", Open: open}},
	}, options)
	f.must(err)
	f.Cleanup(opened.Close)
	f.engine = opened
	f.fixture = f.as(engine.User{})
	f.bucket.counts()
	return f
}

// put writes a table of the numbers from 1 on, as another process would.
func (f bucketFixture) put(table string, rows int64) {
	content, err := os.ReadFile(f.writeNumbers(table, rows, 1))
	f.must(err)
	f.bucket.mu.Lock()
	defer f.bucket.mu.Unlock()
	f.bucket.objects[table+".parquet"] = content
}

func mappingOf(zone string) arrowconv.Mapping { return arrowconv.Mapping{Zone: zone} }

// planEarly plans a query to be run soon, and sees it run while its listing is held up. It then calls meanwhile.
func (f bucketFixture) planEarly(sql string, meanwhile func()) *engine.Query {
	f.Helper()
	f.bucket.listing.Lock()
	planned := make(chan *engine.Query, 1)
	go func() {
		query, err := f.Plan(engine.RunSoon(f.Context(), mappingOf), sql)
		if err != nil {
			f.Error(err)
		}
		planned <- query
	}()
	func() {
		defer f.bucket.listing.Unlock()
		f.await(sql, engine.Running)
		if len(planned) > 0 {
			f.Error("the query is handed out before its listing has come")
		}
		meanwhile()
	}()
	return <-planned
}

// firstValue runs a query as a client does.
func firstValue(ctx context.Context, query *engine.Query) (value string, _ error) {
	err := query.Run(ctx, func(record arrow.RecordBatch) error {
		value = record.Column(0).ValueStr(0)
		return nil
	})
	return value, err
}

func (f bucketFixture) expectValue(query *engine.Query, want string) {
	f.Helper()
	if got, err := firstValue(f.Context(), query); got != want || err != nil {
		f.Errorf("got %q (%v), want %q", got, err, want)
	}
}

// expectEnded waits for all runs to end, and checks how those that were recorded did.
func (f bucketFixture) expectEnded(states string) {
	f.Helper()
	for len(f.engine.ActiveQueries()) > 0 {
		time.Sleep(time.Millisecond)
	}
	f.expect("SELECT state FROM system.recent_queries", states)
}

const sumOfT = "SELECT sum(n)::BIGINT FROM t WHERE n > 0"

func TestAQueryRunsWhileItsBucketIsListed(t *testing.T) {
	f := newBucketFixture(t)
	query := f.planEarly(sumOfT, func() {})
	f.expectValue(query, "6")
	f.expectValue(query, "6")
	if listings, _ := f.bucket.counts(); listings != 1 {
		t.Errorf("the bucket was listed %d times", listings)
	}
	f.expectEnded("finished finished")
}

func TestAWrongGuessIsNeverSeen(t *testing.T) {
	f := newBucketFixture(t)
	f.expectValue(f.planEarly(sumOfT, func() { f.put("t", 4) }), "10")
	if listings, _ := f.bucket.counts(); listings != 1 {
		t.Errorf("the bucket was listed %d times", listings)
	}
	f.expectEnded("finished")
}

func TestAHeadStartKeepsItsErrorForItsClient(t *testing.T) {
	const sql = "SELECT sum((text || 'x')::INT) FROM t"
	f := newBucketFixture(t)
	if _, err := firstValue(t.Context(), f.planEarly(sql, func() {})); fault.CodeOf(err) != fault.Data {
		t.Errorf("got %v", err)
	}
	f.expectEnded("failed")
}

func TestAHeadStartThatNobodyClaimsEndsWithoutATrace(t *testing.T) {
	f := newBucketFixture(t)
	query := f.planEarly("FROM t", func() {})
	f.expectEnded("")
	f.expectValue(query, "1")
}

func TestAClaimedHeadStartCanBeCanceled(t *testing.T) {
	f := newBucketFixture(t)
	query := f.planEarly("SELECT sum(hash(n + i)) FROM t, range(1000000000000) r(i)", func() {})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := firstValue(ctx, query); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.expectEnded("canceled")
}

func TestEveryChangeToABucketShowsInTheNextQuery(t *testing.T) {
	f := newBucketFixture(t)
	for rows := int64(1); rows < 6; rows++ {
		table := "t" + strconv.Itoa(int(rows%3))
		f.put(table, rows)
		// The repeats leave the bucket steady, so that the first query after the next change is planned on a guess.
		for range rows % 3 * 2 {
			statement, err := f.PrepareApproximately(t.Context(), "SELECT max(n) FROM "+table)
			f.must(err)
			query, err := statement.Plan(engine.RunSoon(t.Context(), mappingOf))
			f.must(err)
			f.expectValue(query, strconv.Itoa(int(rows)))
		}
	}
	f.bucket.mu.Lock()
	delete(f.bucket.objects, "t1.parquet")
	f.bucket.mu.Unlock()
	f.refuses("FROM t1", fault.NotFound, "there is no table")
}

func TestADiskCacheServesTheNextEngine(t *testing.T) {
	const rows = 30_000
	f, options := newBucketFixture(t), engine.Options{DiskCacheDir: filepath.Join(t.TempDir(), "cache")}
	f.put("t", rows)
	first := f.restarted(options)
	first.expect("SELECT sum(n), max(text) FROM t", "9999")
	first.engine.Close()

	second := f.restarted(options)
	second.expect("SELECT sum(n), max(text) FROM t", "9999")
	_, served := f.bucket.counts()
	if stats := second.engine.Usage().DiskCache; served != 1 || stats.Hits == 0 || stats.Misses != 0 {
		t.Errorf("the bucket sent %d bytes, and the counts are %+v", served, stats)
	}

	options.DiskCacheDir = filepath.Join(f.dir, "_cache")
	if _, err := engine.Open(f.dir, options); err == nil || !strings.Contains(err.Error(), "which is served") {
		t.Errorf("a disk cache in the lake gives %v", err)
	}
}
