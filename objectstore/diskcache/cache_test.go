package diskcache

import (
	"bytes"
	"context"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/objectstore"
	"chevron/objectstore/storetest"
)

// service is a remote store that counts the bytes that it sends.
type service struct {
	storetest.Memory
	endpoint string
	sent     atomic.Int64
	refuses  atomic.Bool
	contents map[string][]byte
}

func newService(endpoint string) *service {
	s := &service{endpoint: endpoint, contents: map[string][]byte{}}
	s.Remote = true
	s.BeforeRead = func(_ context.Context, _ string, _, size int64) error {
		if s.refuses.Load() {
			return fault.New(fault.Denied, "no")
		}
		s.sent.Add(size)
		return nil
	}
	return s
}

func (s *service) put(name string, size int, seed byte) {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content) // it cannot fail
	s.contents[name] = content
	s.Put("bucket/"+name, content)
}

type serviceStore struct {
	objectstore.Writable
	endpoint string
}

func (s serviceStore) Endpoint() string { return s.endpoint }

func (s *service) open(bucket, _ string) (objectstore.Store, error) {
	return serviceStore{s.Store(bucket), s.endpoint}, nil
}

// server is a process that reads a service through a cache.
type server struct {
	testing.TB
	*Cache
	service *service
	objects objectstore.Store
	log     *bytes.Buffer
	// stop closes the cache, and checks that it has given back its memory.
	stop func()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t testing.TB, remote *service, dir string, size int64) *server {
	s, budget := &server{TB: t, service: remote, log: new(bytes.Buffer)}, memory.NewBudget(4<<30)
	logger := slog.New(slog.NewTextHandler(s.log, nil))
	s.Cache = must(Open(Options{Dir: dir, Size: size, Budget: budget, Logger: logger}))
	s.objects = must(s.Around([]objectstore.Scheme{{Open: remote.open}})[0].Open("bucket", ""))
	s.stop = sync.OnceFunc(func() {
		s.Close()
		if budget.Used() != 0 {
			t.Errorf("%d bytes are still reserved", budget.Used())
		}
		budget.Close()
	})
	t.Cleanup(s.stop)
	return s
}

func (s *server) tryRead(name string, from, to int) error {
	got := make([]byte, to-from)
	err := s.objects.Read(s.Context(), must(s.objects.Stat(s.Context(), name)), int64(from), got)
	if err == nil && !bytes.Equal(got, s.service.contents[name][from:to]) {
		s.Errorf("bytes %d to %d of %s are wrong", from, to, name)
	}
	return err
}

// read checks some bytes of an object, waits for them to be written, and returns how many the service has sent.
func (s *server) read(name string, from, to int) (sent int64) {
	s.Helper()
	before := s.service.sent.Load()
	check(s, s.tryRead(name, from, to))
	for s.writer.backlogBytes.Load() > 0 {
		time.Sleep(100 * time.Microsecond)
	}
	return s.service.sent.Load() - before
}

// isCached reads a whole object, and reports whether that took no more than the byte that shows the right to it.
func (s *server) isCached(name string) bool {
	return s.read(name, 0, len(s.service.contents[name])) <= 1
}

func entriesIn(dir string) []string {
	return must(filepath.Glob(filepath.Join(dir, subFolder, strings.Repeat("?", 2*len(entryName{})))))
}

func bytesIn(dir string) (size int64) {
	for _, entry := range entriesIn(dir) {
		size += must(os.Stat(entry)).Size()
	}
	return size
}

func TestRandomRangesAreRightAndComeFromTheDiskAfterARestart(t *testing.T) {
	const size = 2*entrySpan + 12345
	remote, dir := newService("a"), t.TempDir()
	remote.put("x", size, 1)
	readAll := func(s *server) (sent int64) {
		random := rand.New(rand.NewPCG(1, 2))
		edges := []int{0, blockSize, 7 * blockSize, entrySpan, 2 * entrySpan, size}
		for range 300 {
			from := random.IntN(size)
			if random.IntN(2) == 0 {
				from = min(max(edges[random.IntN(len(edges))]-random.IntN(3), 0), size-1)
			}
			sent += s.read("x", from, min(from+1<<random.IntN(20)+random.IntN(2), size))
		}
		return sent
	}
	first := start(t, remote, dir, MinSize)
	readAll(first)
	first.stop()
	second := start(t, remote, dir, MinSize)
	if sent, stats := readAll(second), second.Stats(); sent != 1 || stats.Hits != 300 || stats.Misses != 0 {
		t.Errorf("after a restart the service sent %d bytes, and the counts are %+v", sent, stats)
	}
	if second.isCached("x") || !second.isCached("x") || bytesIn(dir) != size+3*headerSize {
		t.Errorf("the whole object is not kept once: the entries have %d bytes", bytesIn(dir))
	}
}

func TestAnEntryIsOfOneEndpointObjectAndVersion(t *testing.T) {
	dir := t.TempDir()
	for seed, endpoint := range []string{"a", "b"} {
		remote := newService(endpoint) // both give the same versions
		s := start(t, remote, dir, MinSize)
		for step, name := range []string{"x", "y", "x"} {
			remote.put(name, 1000, byte(10*seed+step))
			if s.isCached(name) || !s.isCached(name) {
				t.Errorf("%s at %s is not fetched just once", name, endpoint)
			}
		}
	}
}

type vendedCredentials struct {
	objectstore.Vending
	open objectstore.Opener
}

func (v vendedCredentials) Opener(
	objectstore.Properties, func(context.Context) (objectstore.Properties, error),
) objectstore.Opener {
	return v.open
}

func TestNobodyReadsWhatTheStoreRefusesThem(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		remote, weaker := newService("a"), newService("a")
		remote.put("x", 1000, 1)
		weaker.put("x", 1000, 1)
		weaker.refuses.Store(true)
		isRefused := func(s *server) bool { return fault.CodeOf(s.tryRead("x", 0, 10)) == fault.Denied }
		s := start(t, remote, dir, MinSize)
		s.isCached("x")
		if !isRefused(start(t, weaker, dir, MinSize)) {
			t.Error("a server with other credentials reads the entry")
		}

		scheme := s.Around([]objectstore.Scheme{{Vending: vendedCredentials{open: weaker.open}}})[0]
		vended := &server{TB: t, Cache: s.Cache, service: weaker}
		vended.objects = must(scheme.Vending.Opener(nil, nil)("bucket", ""))
		if !isRefused(vended) {
			t.Error("vended credentials read the entry")
		}
		weaker.refuses.Store(false)
		if !vended.isCached("x") {
			t.Error("vended credentials that may read the object do not share its entry")
		}

		remote.refuses.Store(true)
		time.Sleep(grantLife)
		if !isRefused(s) {
			t.Error("a right that was taken away lasts")
		}
	})
}

func FuzzADamagedEntryIsFetchedAgain(f *testing.F) {
	const size = 3*blockSize + 5
	f.Add(uint32(0), []byte{}, true)
	f.Add(uint32(headerSize-1), []byte{}, true)
	f.Add(uint32(headerSize+blockSize+1), []byte{}, true)
	f.Add(uint32(headerSize+size-1), []byte{0, 0}, false)
	f.Add(uint32(slotSize), bytes.Repeat([]byte{0xff}, 8), false)
	f.Add(uint32(slotSize), []byte{0, 0x10, 0}, false) // the second slot points at the first block
	f.Add(uint32(0), make([]byte, headerSize), false)  // as after a kill before the header was written
	f.Fuzz(func(t *testing.T, at uint32, garbage []byte, isCut bool) {
		remote, dir := newService("a"), t.TempDir()
		remote.put("x", size, 1)
		s := start(t, remote, dir, MinSize)
		s.isCached("x")
		entry := entriesIn(dir)[0]
		content := must(os.ReadFile(entry))
		at %= uint32(len(content))
		copy(content[at:], garbage)
		if isCut {
			content = content[:at]
		}
		check(t, os.WriteFile(entry, content, privateFile))
		s.isCached("x")
		if !s.isCached("x") {
			t.Error("the entry is not mended")
		}
	})
}

func TestAnEntryPassesForNoOther(t *testing.T) {
	remote, dir := newService("a"), t.TempDir()
	remote.put("x", 1000, 1)
	remote.put("y", 1000, 2)
	s := start(t, remote, dir, MinSize)
	s.isCached("x")
	s.isCached("y")
	entries := entriesIn(dir)
	check(t, os.Rename(entries[0], entries[1]))
	if s.isCached("x") || s.isCached("y") {
		t.Error("an entry serves under another's name")
	}
}

func TestServersThatShareAFolderKeepToItsSize(t *testing.T) {
	const objects, size = 24, 3 << 20
	remote, dir := newService("a"), t.TempDir()
	for i := range objects {
		remote.put(strconv.Itoa(i), size, byte(i))
	}
	servers := []*server{start(t, remote, dir, MinSize), start(t, remote, dir, MinSize)}
	var readers sync.WaitGroup
	for reader := range 4 {
		readers.Go(func() {
			for _, i := range rand.New(rand.NewPCG(uint64(reader), 0)).Perm(objects) {
				if err := servers[reader%2].tryRead(strconv.Itoa(i), reader, size); err != nil {
					t.Error(err)
				}
			}
		})
	}
	readers.Wait()
	for _, s := range servers {
		s.isCached("0")
		s.stop()
	}
	if held := bytesIn(dir); held > MinSize || held < MinSize/2 || servers[0].log.Len()+servers[1].log.Len() > 0 {
		t.Errorf("the entries have %d bytes, and the logs %s%s", held, servers[0].log, servers[1].log)
	}
}

func TestWhatLayUnusedLongestIsEvictedAndNoOtherFile(t *testing.T) {
	const size = 5 << 20
	remote, dir := newService("a"), t.TempDir()
	s := start(t, remote, dir, 2*MinSize)
	for i := range 10 {
		remote.put(strconv.Itoa(i), size, byte(i))
		s.isCached(strconv.Itoa(i))
	}
	for _, entry := range entriesIn(dir) {
		check(t, os.Chtimes(entry, time.Time{}, time.Now().Add(-time.Hour)))
	}
	notes := filepath.Join(dir, subFolder, "notes")
	check(t, os.WriteFile(notes, nil, privateFile))
	check(t, os.WriteFile(filepath.Join(dir, subFolder, usageFile), make([]byte, 16), privateFile))
	s.isCached("0")
	s.isCached("7")
	s.stop()

	s = start(t, remote, dir, MinSize)
	remote.put("new", 1, 0)
	s.isCached("new")
	if held := bytesIn(dir); held > MinSize || s.Stats().Bytes < held || !s.isCached("0") || !s.isCached("7") {
		t.Errorf("the entries have %d bytes, the counts are %+v, or one that was used is gone", held, s.Stats())
	}
	must(os.Stat(notes))
}

func TestADeletedFolderIsMadeAgain(t *testing.T) {
	remote, dir := newService("a"), filepath.Join(t.TempDir(), "cache")
	remote.put("x", 1000, 1)
	s := start(t, remote, dir, MinSize)
	s.isCached("x")
	check(t, os.RemoveAll(dir))
	if s.isCached("x") || !s.isCached("x") || len(entriesIn(dir)) != 1 {
		t.Error("the object is not fetched and kept again")
	}
}

func TestAFailedWriteCostsOnlyTime(t *testing.T) {
	remote, dir := newService("a"), t.TempDir()
	remote.put("x", 4<<20, 1)
	s := start(t, remote, dir, MinSize)
	// A limit on the size of files fails a write part-way, as a full disk does.
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	s.isCached("x")
	wasCached := s.isCached("x")
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if wasCached || s.Stats().Bytes != 0 || bytesIn(dir) != 0 || strings.Count(s.log.String(), "cannot write") != 1 {
		t.Errorf("the entries have %d bytes, the counts are %+v, and the log is %q", bytesIn(dir), s.Stats(), s.log)
	}
	if s.isCached("x") || !s.isCached("x") {
		t.Error("the object is not kept once there is room")
	}
}

func TestTheFolderIsPrivate(t *testing.T) {
	remote, dir := newService("a"), filepath.Join(t.TempDir(), "cache")
	remote.put("x", 1000, 1)
	folder := filepath.Join(dir, subFolder)
	for _, c := range []struct {
		mode   os.FileMode
		isKept bool
	}{{0, false}, {0o755, true}, {0o770, false}} {
		if c.mode != 0 {
			check(t, os.Chmod(folder, c.mode))
		}
		s := start(t, remote, dir, MinSize)
		if s.isCached("x") != c.isKept {
			t.Errorf("in a folder of mode %o, the entry should be kept: %v", c.mode, c.isKept)
		}
		s.stop()
		for _, path := range append(must(filepath.Glob(folder+"/*")), dir, folder) {
			if mode := must(os.Stat(path)).Mode(); mode&0o077 != 0 {
				t.Errorf("%s has the mode %v", path, mode)
			}
		}
	}
}

func TestNoLinkLeadsOutOfTheFolder(t *testing.T) {
	remote, dir, elsewhere := newService("a"), t.TempDir(), t.TempDir()
	remote.put("x", 1000, 1)
	s := start(t, remote, dir, MinSize)
	s.isCached("x")
	entry, outside := entriesIn(dir)[0], filepath.Join(elsewhere, "file")
	check(t, os.WriteFile(outside, []byte("kept"), privateFile))
	check(t, os.Remove(entry))
	check(t, os.Symlink(outside, entry))
	s.isCached("x")
	s.isCached("x")
	if !s.isCached("x") || string(must(os.ReadFile(outside))) != "kept" {
		t.Error("the link is followed, or is not replaced")
	}
	s.stop()

	check(t, os.RemoveAll(s.Path()))
	check(t, os.Symlink(elsewhere, s.Path()))
	_, err := Open(Options{Dir: dir, Size: MinSize})
	if fault.CodeOf(err) != fault.Invalid || !strings.Contains(err.Error(), "symbolic link") {
		t.Errorf("a link in place of the folder gives %v", err)
	}
}

func TestAnotherUsersFolderIsRefused(t *testing.T) {
	dir := t.TempDir()
	folder := filepath.Join(dir, subFolder)
	check(t, os.Mkdir(folder, 0o777))
	if err := os.Chown(folder, os.Geteuid()+1, -1); err != nil {
		t.Skip("only root can give a folder away")
	}
	if _, err := Open(Options{Dir: dir, Size: MinSize}); err == nil || !strings.Contains(err.Error(), "belongs to") {
		t.Errorf("got %v", err)
	}
}

func TestACachedStoreCanBeWritten(t *testing.T) {
	storetest.CheckWritable(t, func(t *testing.T) objectstore.Writable {
		return start(t, newService("a"), t.TempDir(), MinSize).objects.(objectstore.Writable)
	})
}
