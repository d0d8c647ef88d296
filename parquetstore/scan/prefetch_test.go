package scan

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/parquet"

	"chevron/catalog"
	"chevron/internal/cache"
	"chevron/internal/idle"
	"chevron/internal/memory"
	"chevron/objectstore/storetest"
	"chevron/parquetstore/footer"
	"chevron/types"
	"chevron/vector"
)

// The file of these tests has three columns that number its rows. Each row group is a morsel,
// and each chunk takes half a megabyte, which is too long a gap to be read through.
const (
	testGroups = 10
	groupRows  = usualMorselRows
	// With this much memory a scan reads ahead by 2 MiB, which is three chunks and a bit.
	tightMemory = windowShare * 2 << 20
	ampleMemory = 1 << 30
)

var numberedFile = sync.OnceValue(func() []byte {
	numbers := vector.New(types.BigInt)
	numbers.Reset(testGroups * groupRows)
	for row := range numbers.Len() {
		vector.Values[int64](numbers)[row] = int64(row)
	}
	fields := []types.Field{
		{Name: "a", Type: types.BigInt}, {Name: "b", Type: types.BigInt}, {Name: "c", Type: types.BigInt},
	}
	return encode(fields, []*vector.Vector{numbers, numbers, numbers},
		parquet.WithMaxRowGroupLength(groupRows), parquet.WithDictionaryDefault(false),
		parquet.WithPageIndexEnabled(true), parquet.WithDataPageSize(8<<10))
})

// remoteFile is that file in a remote store, which records the requests for its chunks.
type remoteFile struct {
	*testing.T
	file    *File
	table   catalog.Table
	scanner Scanner
	budget  *memory.Budget
	account *memory.Account
	// intercept, if set, is called for each request that is recorded, with the row group in which that starts.
	intercept func(ctx context.Context, group int) error

	mu       sync.Mutex
	recorded []footer.Extent
}

// withRemoteFile runs a test in which time stands still, and then checks that its scans have left no memory reserved.
func withRemoteFile(t *testing.T, memoryLimit int64, test func(*remoteFile)) {
	content := numberedFile()
	synctest.Test(t, func(t *testing.T) {
		store := &storetest.Memory{Remote: true}
		opened := openFooter(t, store, content)
		targets := TargetsOf(opened.Schema.Fields())
		r := &remoteFile{T: t, table: tableOf(targets), budget: memory.NewBudget(memoryLimit)}
		// Its timer belongs to the bubble, so the garbage collector must not be the one to stop it.
		defer r.budget.Close()
		r.file = &File{Footer: opened, Columns: must(Bind(opened.Schema.Columns, targets))}
		r.account = r.budget.Open("the test")
		defer r.account.Close()
		store.BeforeRead = r.record
		test(r)
		if held := r.account.Used(); held != 0 {
			t.Errorf("%d bytes are still reserved", held)
		}
	})
}

func (r *remoteFile) record(ctx context.Context, _ string, offset, size int64) error {
	endsLater := func(group footer.RowGroup) bool { return offset < group.Chunks[len(group.Chunks)-1].End() }
	group := slices.IndexFunc(r.file.Footer.RowGroups, endsLater)
	if group < 0 {
		return nil // the page index
	}
	r.mu.Lock()
	r.recorded = append(r.recorded, footer.Extent{Offset: offset, Size: size})
	r.mu.Unlock()
	if r.intercept == nil {
		return nil
	}
	return r.intercept(ctx, group)
}

// requests returns those so far in the order of the file, once every read that was started has been made.
func (r *remoteFile) requests() []footer.Extent {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	byOffset := func(a, b footer.Extent) int { return cmp.Compare(a.Offset, b.Offset) }
	return slices.SortedFunc(slices.Values(r.recorded), byOffset)
}

func (r *remoteFile) wantRequests(want []footer.Extent) {
	r.Helper()
	if got := r.requests(); !slices.Equal(got, want) {
		r.Errorf("the requests are\n%v, want\n%v", got, want)
	}
}

// chunks returns where some columns lie in the row groups [from, to).
func (r *remoteFile) chunks(from, to int, columns ...int) (extents []footer.Extent) {
	for _, group := range r.file.Footer.RowGroups[from:to] {
		for _, c := range columns {
			extents = append(extents, group.Chunks[c].Extent)
		}
	}
	return extents
}

func sizeOf(extents []footer.Extent) (size int64) {
	for _, extent := range extents {
		size += extent.Size
	}
	return size
}

func (r *remoteFile) request(columns []int, filters ...*catalog.Filter) *catalog.ScanRequest {
	request := &catalog.ScanRequest{
		Emit: len(columns), Filters: filters, BatchSize: vector.DefaultSize, Account: r.account,
	}
	for _, c := range columns {
		request.Columns = append(request.Columns, catalog.Column{Index: c})
	}
	return request
}

func (r *remoteFile) plan(ctx context.Context, columns []int, filters ...*catalog.Filter) catalog.Scan {
	return must(r.scanner.Plan(ctx, r.table, []*File{r.file}, r.request(columns, filters...)))
}

// wantRows reads a scan, each of whose columns must have the numbers [from, to).
func (r *remoteFile) wantRows(ctx context.Context, planned catalog.Scan, from, to int64) {
	r.Helper()
	next := from
	err := readAll(ctx, planned, func(batch *vector.Batch) error {
		for _, v := range batch.Columns {
			values, _ := v.Int64s()
			for row, x := range values {
				if x != next+int64(row) {
					r.Fatalf("row %d has the number %d", next+int64(row), x)
				}
			}
		}
		next += int64(batch.Rows)
		return nil
	})
	if err != nil || next != to {
		r.Errorf("the scan ends at row %d (%v), want %d", next, err, to)
	}
}

func TestEachWantedChunkIsFetchedOnce(t *testing.T) {
	withRemoteFile(t, ampleMemory, func(r *remoteFile) {
		const from, to = 2 * groupRows, 7 * groupRows
		filter := between(types.BigIntOf(from), types.BigIntOf(to-1))
		r.wantRows(r.Context(), r.plan(r.Context(), []int{0, 2}, filter), from, to)
		r.wantRequests(r.chunks(2, 7, 0, 2))
	})
}

func TestNeighbouringChunksAreFetchedTogether(t *testing.T) {
	withRemoteFile(t, ampleMemory, func(r *remoteFile) {
		r.wantRows(r.Context(), r.plan(r.Context(), []int{2, 1}), 0, testGroups*groupRows)
		var want []footer.Extent
		for pair := range slices.Chunk(r.chunks(0, testGroups, 1, 2), 2) {
			want = append(want, footer.Extent{Offset: pair[0].Offset, Size: pair[1].End() - pair[0].Offset})
		}
		r.wantRequests(want)
	})
}

func TestReadingAheadFillsTheWindowAndNoMore(t *testing.T) {
	withRemoteFile(t, tightMemory, func(r *remoteFile) {
		const chunksInWindow = 3
		reader := r.plan(r.Context(), []int{0}).NewReader()
		defer reader.Close()
		for morsel := range testGroups {
			must(reader.Read(r.Context(), morsel, discard))
			r.wantRequests(r.chunks(0, min(morsel+chunksInWindow, testGroups), 0))
			// The reader keeps some buffers of its own, but no chunk that has been read.
			if held, most := r.account.Used(), int64(2*tightMemory/windowShare); held > most {
				r.Errorf("%d bytes are held after morsel %d, want at most %d", held, morsel, most)
			}
		}
	})
}

func TestASampleIsNotReadAhead(t *testing.T) {
	withRemoteFile(t, ampleMemory, func(r *remoteFile) {
		reader := r.plan(r.Context(), []int{0}).NewReader()
		defer reader.Close()
		must(reader.Read(r.Context(), 4, discard))
		r.wantRequests(r.chunks(4, 5, 0))
	})
}

func TestALookupFetchesOnlyItsPages(t *testing.T) {
	withRemoteFile(t, ampleMemory, func(r *remoteFile) {
		const row = 3*groupRows + 10_000
		filter := between(types.BigIntOf(row), types.BigIntOf(row))
		r.wantRows(r.Context(), r.plan(r.Context(), []int{0, 2}, filter), row, row+1)
		if fetched, whole := sizeOf(r.requests()), sizeOf(r.chunks(3, 4, 0, 2)); fetched > whole/8 {
			r.Errorf("%d bytes were fetched of chunks of %d", fetched, whole)
		}
	})
}

func TestCachedColumnsAreNotFetched(t *testing.T) {
	withRemoteFile(t, ampleMemory, func(r *remoteFile) {
		r.scanner.Cache = NewCache(ampleMemory/2, r.budget.Open("the cache"))
		defer r.scanner.Cache.Shrink(math.MaxInt64)
		r.wantRows(r.Context(), r.plan(r.Context(), []int{0}), 0, testGroups*groupRows)
		r.wantRows(r.Context(), r.plan(r.Context(), []int{0, 2}), 0, testGroups*groupRows)
		r.wantRequests(r.chunks(0, testGroups, 0, 2))
	})
}

func TestAScanUsesWhatWasFetchedInAnticipation(t *testing.T) {
	withRemoteFile(t, tightMemory, func(r *remoteFile) {
		ctx, stop := r.scanner.Anticipate(r.Context(), r.table, []*File{r.file}, r.request([]int{0}))
		defer stop()
		r.wantRequests(r.chunks(0, 3, 0))
		r.wantRows(ctx, r.plan(ctx, []int{0}), 0, testGroups*groupRows)
		r.wantRequests(r.chunks(0, testGroups, 0))
	})
}

func TestAReaderSaysWhenItWaitsForTheStore(t *testing.T) {
	withRemoteFile(t, ampleMemory, func(r *remoteFile) {
		// The store answers only while the reader says that it waits.
		answer := make(chan struct{})
		r.intercept = func(context.Context, int) error {
			<-answer
			return nil
		}
		open := sync.OnceFunc(func() { close(answer) })
		ctx := idle.With(r.Context(), func(wait func()) {
			open()
			wait()
		})
		r.wantRows(ctx, r.plan(ctx, []int{0}), 0, testGroups*groupRows)
	})
}

func TestASmallFileTakesOneRequest(t *testing.T) {
	fields := []types.Field{{Name: "a", Type: types.BigInt}}
	content := encode(fields, []*vector.Vector{vector.Of(types.BigInt, types.BigIntOf(0), types.BigIntOf(1))})
	requests := 0
	store := &storetest.Memory{Remote: true, BeforeRead: func(context.Context, string, int64, int64) error {
		requests++
		return nil
	}}
	store.Put("bucket/t.parquet", content)
	objects, footers := store.Store("bucket"), footer.NewCache(1<<20, nil)
	footers.SmallFiles = cache.New[footer.Identity, []byte](1<<20, nil)
	opened := must(footers.Open(t.Context(), objects, must(objects.Stat(t.Context(), "t.parquet"))))
	targets := TargetsOf(opened.Schema.Fields())
	r := &remoteFile{T: t, table: tableOf(targets)}
	r.file = &File{Footer: opened, Columns: must(Bind(opened.Schema.Columns, targets))}
	r.wantRows(t.Context(), r.plan(t.Context(), []int{0}), 0, 2)
	if requests != 1 {
		t.Errorf("the footer and the rows took %d requests", requests)
	}
}

func TestAFailedPrefetchIsRepeatedByItsReader(t *testing.T) {
	withRemoteFile(t, ampleMemory, func(r *remoteFile) {
		var once sync.Once
		r.intercept = func(_ context.Context, group int) (err error) {
			if group == 5 {
				once.Do(func() { err = errors.New("the connection broke") })
			}
			return err
		}
		r.wantRows(r.Context(), r.plan(r.Context(), []int{0}), 0, testGroups*groupRows)
		r.wantRequests(slices.Concat(r.chunks(0, 6, 0), r.chunks(5, testGroups, 0)))
	})
}

// In each case the store never answers for the later row groups, so the scan can end only by canceling their requests.
func TestAScanThatEndsEarlyFreesItsPrefetches(t *testing.T) {
	errLimit, errStore := errors.New("enough rows"), errors.New("the store refuses")
	for _, cause := range []error{errLimit, errStore, context.Canceled} {
		withRemoteFile(t, ampleMemory, func(r *remoteFile) {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			r.intercept = func(ctx context.Context, group int) error {
				switch {
				case group == 0:
					return nil
				case group == 1 && errors.Is(cause, errStore):
					return errStore
				}
				<-ctx.Done()
				return ctx.Err()
			}
			reader := r.plan(ctx, []int{0}).NewReader()
			_, err := reader.Read(ctx, 0, func(*vector.Batch) error {
				if errors.Is(cause, errLimit) {
					return errLimit
				}
				return nil
			})
			r.wantRequests(r.chunks(0, testGroups, 0))
			if held, waiting := r.account.Used(), sizeOf(r.chunks(2, testGroups, 0)); held < waiting {
				r.Errorf("%v: %d bytes are reserved for requests of %d", cause, held, waiting)
			}
			if errors.Is(cause, context.Canceled) {
				cancel()
			}
			if err == nil {
				_, err = reader.Read(ctx, 1, discard)
			}
			if !errors.Is(err, cause) {
				r.Errorf("the scan ends with %v, want %v", err, cause)
			}
			reader.Close()
		})
	}
}
