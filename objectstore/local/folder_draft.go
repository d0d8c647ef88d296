package local

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"chevron/objectstore"
)

// abandonedAfter is far longer than a writer takes from making its draft to locking it.
const abandonedAfter = time.Minute

// folderDraft has its content in a hidden folder, which it keeps locked. The system frees
// the lock however the writer ends, so the next writer can tell which drafts to remove.
type folderDraft struct {
	store          *Store
	target, hidden string
	lock           *os.File
}

// DraftFolder implements [objectstore.FolderDrafter].
func (s *Store) DraftFolder(folder string) (objectstore.FolderDraft, error) {
	if err := objectstore.CheckPath(folder); err != nil {
		return nil, err
	}
	d := &folderDraft{store: s, target: folder}
	err := fs.ErrNotExist
	for errors.Is(err, fs.ErrNotExist) && folder != "." {
		folder = path.Dir(folder)
		d.hidden = path.Join(folder, draftPrefix+rand.Text())
		err = os.Mkdir(s.URL(d.hidden), 0o777)
	}
	if err == nil {
		d.lock, err = os.Open(s.URL(d.hidden))
	}
	if err != nil {
		d.Discard()
		return nil, unwritable(d.target, err)
	}
	_ = unix.Flock(int(d.lock.Fd()), unix.LOCK_SH) // where that fails, no draft is ever taken for abandoned either
	removeAbandonedDrafts(s.URL(folder))
	return d, nil
}

// removeAbandonedDrafts does its best to free the space that killed writers have left in a folder.
func removeAbandonedDrafts(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), draftPrefix) {
			continue
		}
		draft, err := os.Open(filepath.Join(folder, entry.Name()))
		if err != nil {
			continue
		}
		info, err := draft.Stat()
		isOld := err == nil && time.Since(info.ModTime()) > abandonedAfter
		if isOld && unix.Flock(int(draft.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			_ = os.RemoveAll(draft.Name())
		}
		_ = draft.Close()
	}
}

func (d *folderDraft) Path() string { return path.Join(d.hidden, path.Base(d.target)) }

// withoutDraft returns a path as an error shows it, which in a draft is from the folder's own name on.
func withoutDraft(file string) string {
	if _, inDraft, found := strings.Cut(file, draftPrefix); found {
		_, file, _ = strings.Cut(inDraft, "/")
	}
	return file
}

func (d *folderDraft) Publish() error {
	source, target := d.store.URL(d.Path()), d.store.URL(d.target)
	if _, err := os.Stat(source); errors.Is(err, fs.ErrNotExist) {
		return nil // there are no objects, and so there is no folder
	}
	// A folder replaces only one that is empty.
	if err := withFoldersAbove(target, func() error { return unix.Rename(source, target) }); err != nil {
		return namingError(d.target, err)
	}
	if err := syncFolder(filepath.Dir(target)); err != nil {
		return notDurable(d.target, err)
	}
	return nil
}

func (d *folderDraft) Discard() {
	_ = os.RemoveAll(d.store.URL(d.hidden)) // what stays is hidden
	_ = d.lock.Close()
}
