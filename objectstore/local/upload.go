package local

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"chevron/fault"
	"chevron/objectstore"
)

// A new file is written as a draft in the nearest folder that exists, synced, and then given its name in one step that
// fails if the name is taken. Where the system allows, a draft has no name, so that nothing is left of it however its
// writer ends. Elsewhere it has a hidden one.
//
// The file system cannot replace or remove a name on a condition. So writers lock the folder
// from their look at the version to their change.

const (
	draftPrefix = ".chevron-draft-"
	// writeBehindBytes is how much is written before the disk is asked to start on it, so that the last sync is short.
	writeBehindBytes = 4 << 20
	lockPoll         = time.Millisecond
	// maxFolderAttempts bounds the race with writers that remove a folder while it is empty.
	maxFolderAttempts = 10
)

type upload struct {
	store *Store
	path  string
	file  *os.File
	// draft is the name of the file, or "" while it has none.
	draft string
	// size counts the bytes written, and started those that the disk has been asked to take.
	size, started int64
	// err is the failure of a write, after which the draft must not be published.
	err error
}

// Create implements [objectstore.Writable].
func (s *Store) Create(_ context.Context, path string) (objectstore.Upload, error) {
	if err := objectstore.CheckPath(path); err != nil {
		return nil, err
	}
	u := &upload{store: s, path: path}
	err := fs.ErrNotExist
	for folder := s.URL(path); errors.Is(err, fs.ErrNotExist) && folder != s.root; {
		folder = filepath.Dir(folder)
		err = u.openDraft(folder)
	}
	if err != nil {
		return nil, unwritable(path, err)
	}
	return u, nil
}

func (u *upload) openDraft(folder string) (err error) {
	if !u.store.namesDrafts {
		if u.file, err = openNameless(folder); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	u.draft = draftIn(folder)
	u.file, err = os.OpenFile(u.draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return err
}

func draftIn(folder string) string { return filepath.Join(folder, draftPrefix+rand.Text()) }

func (u *upload) Write(content []byte) (int, error) {
	n, err := u.file.Write(content)
	if err != nil {
		u.err = unwritable(u.path, err)
		return n, u.err
	}
	u.size += int64(n)
	if u.size-u.started >= writeBehindBytes {
		startWriteBack(u.file, u.started, u.size-u.started)
		u.started = u.size
	}
	return n, nil
}

// seal makes the draft durable, and keeps it open only for reading, since readers wait for a file's writers.
func (u *upload) seal(ctx context.Context) error {
	if u.err != nil {
		return u.err
	}
	if err := u.file.Sync(); err != nil {
		return unwritable(u.path, err)
	}
	reader, err := os.Open(u.source())
	if err != nil {
		return unwritable(u.path, err)
	}
	writer := u.file
	u.file = reader
	if err := writer.Close(); err != nil {
		return unwritable(u.path, err)
	}
	return ctx.Err()
}

// source returns a path that leads to the draft.
func (u *upload) source() string {
	if u.draft == "" {
		return pathOfOpen(u.file)
	}
	return u.draft
}

func (u *upload) Publish(ctx context.Context) (objectstore.Info, error) {
	if err := u.seal(ctx); err != nil {
		return objectstore.Info{}, err
	}
	target := u.store.URL(u.path)
	if err := withFoldersAbove(target, func() error { return u.takeName(target) }); err != nil {
		return objectstore.Info{}, namingError(u.path, err)
	}
	return u.published()
}

// withFoldersAbove calls makeName, and again after making any folders that the name lacks. If that fails, they go.
func withFoldersAbove(name string, makeName func() error) error {
	var made []string
	err := makeName()
	for attempt := 0; errors.Is(err, fs.ErrNotExist) && attempt < maxFolderAttempts; attempt++ {
		if err = makeFolders(filepath.Dir(name), &made); err == nil {
			err = makeName()
		}
	}
	for i := len(made) - 1; i >= 0 && err != nil; i-- {
		_ = unix.Rmdir(made[i]) // one that another writer has filled stays
	}
	return err
}

func namingError(path string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return objectstore.Taken(path)
	}
	return unwritable(path, err)
}

func notDurable(path string, err error) error {
	return fault.New(fault.Unavailable, "%q was written, but may not be on disk: %w", path, err)
}

// takeName gives the draft a name that is free.
func (u *upload) takeName(name string) error {
	if u.draft == "" {
		return link(u.source(), name)
	}
	err := renameToFree(u.draft, name)
	// A link does as well, except that the file's version changes once more when the draft's name goes.
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) {
		if err = link(u.draft, name); err == nil {
			_ = os.Remove(u.draft) // the file is published whether or not this succeeds
		}
	}
	return err
}

func link(source, name string) error {
	return uninterrupted(func() error {
		return unix.Linkat(unix.AT_FDCWD, source, unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
	})
}

// makeFolders is [os.MkdirAll] that makes each folder durable, and adds the new ones to made.
func makeFolders(folder string, made *[]string) error {
	err := os.Mkdir(folder, 0o777)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeFolders(filepath.Dir(folder), made); err == nil {
			err = os.Mkdir(folder, 0o777)
		}
	}
	if err == nil {
		*made = append(*made, folder)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(folder))
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close() //nolint:errcheck // only synced
	// Some network file systems cannot sync a folder, and need not.
	if err := folder.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// published makes the draft's new name durable, and describes the file.
func (u *upload) published() (objectstore.Info, error) {
	u.draft = ""
	defer u.Discard()
	var status unix.Stat_t
	err := errors.Join(unix.Fstat(int(u.file.Fd()), &status), syncFolder(filepath.Dir(u.store.URL(u.path))))
	if err != nil {
		return objectstore.Info{}, notDurable(u.path, err)
	}
	return describeFile(u.path, &status), nil
}

func (u *upload) Replace(ctx context.Context, old objectstore.Info) (objectstore.Info, error) {
	target := u.store.URL(u.path)
	if info, err := os.Stat(target); err == nil {
		_ = u.file.Chmod(info.Mode().Perm()) // on a file system without modes it stays as it is
	}
	if err := u.seal(ctx); err != nil {
		return objectstore.Info{}, err
	}
	err := u.store.whileCurrent(ctx, u.path, old.Version, func() error {
		if u.draft == "" {
			draft := draftIn(filepath.Dir(target))
			if err := u.takeName(draft); err != nil {
				return err
			}
			u.draft = draft
		}
		return os.Rename(u.draft, target)
	})
	switch {
	case fault.CodeOf(err) == fault.NotFound:
		return objectstore.Info{}, objectstore.Superseded(u.path)
	case err != nil:
		return objectstore.Info{}, err
	}
	return u.published()
}

func (u *upload) Discard() {
	_ = u.file.Close() // its content is synced or unwanted
	if u.draft != "" {
		_ = os.Remove(u.draft) // what stays is hidden
		u.draft = ""
	}
}

// Remove implements [objectstore.Writable].
func (s *Store) Remove(ctx context.Context, object objectstore.Info) error {
	if err := objectstore.CheckPath(object.Path); err != nil {
		return err
	}
	target := s.URL(object.Path)
	if object.Folder {
		switch err := unix.Rmdir(target); {
		case errors.Is(err, fs.ErrExist), errors.Is(err, unix.ENOTDIR):
			return objectstore.Superseded(object.Path)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return unwritable(object.Path, err)
		}
		return nil
	}
	err := s.whileCurrent(ctx, object.Path, object.Version, func() error {
		if err := unix.Unlink(target); err != nil {
			return err
		}
		if err := syncFolder(filepath.Dir(target)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if fault.CodeOf(err) == fault.NotFound {
		return nil
	}
	return err
}

// whileCurrent calls change while a file has a version, and no other writer can replace or remove it.
// It fails with the code NotFound if there is no such file.
func (s *Store) whileCurrent(ctx context.Context, path, version string, change func() error) error {
	folder, err := os.Open(filepath.Dir(s.URL(path)))
	if isAbsent(err) {
		return objectstore.Missing(path)
	} else if err != nil {
		return unwritable(path, err)
	}
	defer folder.Close() //nolint:errcheck // only locked
	for {
		err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			break
		} else if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR) {
			return unwritable(path, err)
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		time.Sleep(lockPoll)
	}
	var status unix.Stat_t
	switch err := uninterrupted(func() error { return unix.Stat(s.URL(path), &status) }); {
	case isAbsent(err):
		return objectstore.Missing(path)
	case err != nil:
		return unwritable(path, err)
	case versionOf(&status) != version:
		return objectstore.Superseded(path)
	}
	if err := change(); err != nil {
		return unwritable(path, err)
	}
	return nil
}

// unwritable explains a failure by its cause alone, since the path in it may be a draft's.
func unwritable(path string, err error) error {
	path = withoutDraft(path)
	if cause, ok := errors.AsType[unix.Errno](err); ok {
		err = cause
	}
	switch {
	case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT), errors.Is(err, unix.EFBIG):
		return fault.New(fault.Exhausted, "cannot write %q: %w; free some space and run the statement again", path, err)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, unix.EROFS):
		return fault.New(fault.Denied, "cannot write %q: %w; check the rights of the server's account", path, err)
	case isAbsent(err):
		return fault.New(fault.Invalid, "cannot write %q: %w", path, err)
	}
	return fault.New(fault.Unavailable, "cannot write %q: %w", path, err)
}
