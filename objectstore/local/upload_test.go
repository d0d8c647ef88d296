package local

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"chevron/fault"
	"chevron/objectstore"
	"chevron/objectstore/storetest"
)

func eachKindOfDraft(t *testing.T, test func(t *testing.T, open func(*testing.T) *Store)) {
	for name, namesDrafts := range map[string]bool{"nameless drafts": false, "named drafts": true} {
		t.Run(name, func(t *testing.T) {
			test(t, func(t *testing.T) *Store { return &Store{root: t.TempDir(), namesDrafts: namesDrafts} })
		})
	}
}

func TestWritable(t *testing.T) {
	eachKindOfDraft(t, func(t *testing.T, open func(*testing.T) *Store) {
		storetest.CheckWritable(t, func(t *testing.T) objectstore.Writable { return open(t) })
	})
}

// A limit on the size of files fails a write halfway, as a full disk does.
func TestFailedWriteLeavesNothing(t *testing.T) {
	var usual unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &usual); err != nil {
		t.Fatal(err)
	}
	signal.Ignore(unix.SIGXFSZ)
	eachKindOfDraft(t, func(t *testing.T, open func(*testing.T) *Store) {
		s := open(t)
		upload, err := s.Create(t.Context(), "t/data/a.parquet")
		if err != nil {
			t.Fatal(err)
		}
		if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1 << 20, Max: usual.Max}); err != nil {
			t.Fatal(err)
		}
		_, writeErr := upload.Write(make([]byte, 2<<20))
		if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &usual); err != nil {
			t.Fatal(err)
		}
		_, publishErr := upload.Publish(t.Context())
		upload.Discard()
		left, _ := os.ReadDir(s.root)
		if fault.CodeOf(writeErr) != fault.Exhausted || fault.CodeOf(publishErr) != fault.Exhausted || len(left) > 0 {
			t.Errorf("writing gave %v and publishing %v, and %v is left", writeErr, publishErr, left)
		}
	})
}

func TestUnfinishedUploadIsHidden(t *testing.T) {
	eachKindOfDraft(t, func(t *testing.T, open func(*testing.T) *Store) {
		s := open(t)
		upload, err := s.Create(t.Context(), "t/a.parquet")
		if err != nil {
			t.Fatal(err)
		}
		defer upload.Discard()
		entries, _ := os.ReadDir(s.root)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), draftPrefix) {
				t.Errorf("a writer that was killed now would leave %s", entry.Name())
			}
		}
	})
}

func TestPublishingDoesNotFollowALink(t *testing.T) {
	eachKindOfDraft(t, func(t *testing.T, open func(*testing.T) *Store) {
		s, elsewhere := open(t), filepath.Join(t.TempDir(), "b")
		if err := os.Symlink(elsewhere, s.URL("a")); err != nil {
			t.Fatal(err)
		}
		_, err := objectstore.Put(t.Context(), s, "a", []byte("x"))
		if _, statErr := os.Stat(elsewhere); fault.CodeOf(err) != fault.AlreadyExists || statErr == nil {
			t.Errorf("publishing gave %v, and the link's target %v", err, statErr)
		}
	})
}

func TestFolderAppearsWhole(t *testing.T) {
	s := &Store{root: t.TempDir()}
	begin := func() objectstore.FolderDraft {
		draft, err := s.DraftFolder("a/b")
		if err == nil {
			_, err = objectstore.Put(t.Context(), s, draft.Path()+"/k=1/x", nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		old := time.Now().Add(-2 * abandonedAfter)
		if err := os.Chtimes(filepath.Dir(s.URL(draft.Path())), old, old); err != nil {
			t.Fatal(err)
		}
		return draft
	}
	if err := begin().(*folderDraft).lock.Close(); err != nil { // as when its writer is killed
		t.Fatal(err)
	}
	first, second := begin(), begin()
	if _, err := s.Stat(t.Context(), "a"); fault.CodeOf(err) != fault.NotFound {
		t.Errorf("before it is published, the folder gives %v", err)
	}
	if first, second := first.Publish(), second.Publish(); first != nil || fault.CodeOf(second) != fault.AlreadyExists {
		t.Errorf("publishing gave %v, and then %v", first, second)
	}
	first.Discard()
	second.Discard()
	left, _ := os.ReadDir(s.root)
	if _, err := s.Stat(t.Context(), "a/b/k=1/x"); err != nil || len(left) != 1 {
		t.Errorf("the file gives %v, and the root has %v", err, left)
	}
}
