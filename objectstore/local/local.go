// Package local is an [objectstore.Store] over a folder of the file system.
//
// A file can be overwritten in place, which an object on S3 cannot. So each read checks the file's version afterwards,
// and the first read of a version waits until no writer is at work on it (writers.go). Walks of large folders are kept,
// and updated where the kernel announces a change (kept.go). A new file is a draft until it is whole (upload.go).
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"chevron/fault"
	"chevron/objectstore"
)

const (
	// clockTick is the longest step of the clock that stamps files with fractions of a second.
	clockTick = 10 * time.Millisecond
	// A file is fresh for this long. It is several ticks, since the clock may skip some on a busy machine.
	freshFor = 100 * time.Millisecond
	// Some file systems count whole seconds, or pairs of them.
	coarselyFreshFor = 2*time.Second + freshFor
)

// Store is a folder of the file system. A version is a file's size, change time and inode.
type Store struct {
	root  string
	walks keptWalks
	// namesDrafts makes a test take the way of systems that have no nameless files.
	namesDrafts bool
}

// Scheme returns the scheme of local paths.
func Scheme() objectstore.Scheme {
	open := func(_, folder string) (objectstore.Store, error) { return Open("/" + folder) }
	return objectstore.Scheme{Name: objectstore.FileScheme, Open: open}
}

// Open returns the store of a folder, which must exist.
func Open(folder string) (*Store, error) {
	root, err := filepath.Abs(folder)
	if err != nil {
		return nil, fault.New(fault.Invalid, "folder %q: %w", folder, err)
	}
	switch info, err := os.Stat(root); {
	case err != nil:
		return nil, fault.New(fault.NotFound, "cannot open folder %q: %w", folder, errors.Unwrap(err))
	case !info.IsDir():
		return nil, fault.New(fault.Invalid, "%q is a file; name the folder that holds it", folder)
	}
	return &Store{root: root}, nil
}

// URL implements [objectstore.Store].
func (s *Store) URL(path string) string { return strings.TrimSuffix(s.root, "/") + "/" + path }

// RealURL implements [objectstore.Store].
func (s *Store) RealURL(path string) (string, error) { return filepath.EvalSymlinks(s.URL(path)) }

// Check implements [objectstore.Store]. [Open] has already seen the folder.
func (s *Store) Check(context.Context) error { return nil }

// Remote implements [objectstore.Store].
func (s *Store) Remote() bool { return false }

// Stat implements [objectstore.Store]. It follows symbolic links, and does not see devices, pipes or sockets.
func (s *Store) Stat(ctx context.Context, path string) (objectstore.Info, error) {
	var status unix.Stat_t
	err := uninterrupted(func() error { return unix.Stat(s.URL(path), &status) })
	switch kind := status.Mode & unix.S_IFMT; {
	case err != nil && !isAbsent(err):
		return objectstore.Info{}, unreadable(path, err)
	case err == nil && kind == unix.S_IFDIR:
		version := fmt.Sprintf("%x-%x", status.Dev, status.Ino)
		return objectstore.Info{Path: path, Folder: true, Version: version, Modified: status.Mtim.Nano() / 1e6}, nil
	case err != nil || kind != unix.S_IFREG:
		return objectstore.Info{}, objectstore.Missing(path)
	}
	info := describeFile(path, &status)
	if age := ageOf(&status); 0 <= age && age < clockTick && !objectstore.IsUnsettled(ctx) {
		// Once the tick is over, any write shows in the version, so this query cannot read a mixture.
		time.Sleep(clockTick - age)
	}
	return info, nil
}

func ageOf(status *unix.Stat_t) time.Duration { return time.Since(time.Unix(status.Ctim.Unix())) }

func describeFile(path string, status *unix.Stat_t) objectstore.Info {
	window := freshFor
	if status.Ctim.Nsec == 0 {
		window = coarselyFreshFor
	}
	return objectstore.Info{
		Path:     path,
		Size:     status.Size,
		Version:  versionOf(status),
		Modified: status.Mtim.Nano() / 1e6,
		Fresh:    ageOf(status) < window,
	}
}

// List implements [objectstore.Store].
func (s *Store) List(ctx context.Context, folder string, wanted func(name string) bool) ([]objectstore.Info, error) {
	return s.list(ctx, folder, func(entry fs.DirEntry) bool { return wanted(entry.Name()) })
}

// list looks at each child only after asking whether it is wanted.
func (s *Store) list(ctx context.Context, folder string, wanted func(fs.DirEntry) bool) ([]objectstore.Info, error) {
	entries, err := os.ReadDir(s.URL(folder))
	if err != nil {
		return nil, failed(folder, errors.Unwrap(err))
	}
	children := make([]objectstore.Info, 0, len(entries))
	for _, entry := range entries {
		if !wanted(entry) {
			continue
		}
		switch info, err := s.Stat(ctx, path.Join(folder, entry.Name())); {
		case err == nil:
			children = append(children, info)
		case fault.CodeOf(err) != fault.NotFound:
			return nil, err
		}
	}
	return children, ctx.Err()
}

// IsHollow reports whether a path is a folder that holds nothing, or only a folder that is so too.
// A writer that is killed while it makes or removes folders leaves such. It takes no longer for a large folder.
func (s *Store) IsHollow(folder string) bool {
	opened, err := os.OpenFile(s.URL(folder), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer opened.Close() //nolint:errcheck // it was only read
	names, err := opened.Readdirnames(2)
	return errors.Is(err, io.EOF) || len(names) == 1 && s.IsHollow(path.Join(folder, names[0]))
}

// Read implements [objectstore.Store].
func (s *Store) Read(_ context.Context, object objectstore.Info, offset int64, buffer []byte) error {
	descriptor, err := s.open(object)
	if err != nil {
		return err
	}
	defer unix.Close(descriptor) //nolint:errcheck // it was only read
	for len(buffer) > 0 && err == nil {
		err = uninterrupted(func() error {
			n, err := unix.Pread(descriptor, buffer, offset)
			if n == 0 && err == nil {
				return io.ErrUnexpectedEOF
			}
			n = max(n, 0) // a failure gives -1
			buffer = buffer[n:]
			offset += int64(n)
			return err
		})
	}
	// A write is stamped before its bytes can be seen, so the version is checked after the read.
	statOpenFile := func(status *unix.Stat_t) error { return unix.Fstat(descriptor, status) }
	if changed := s.verify(object, statOpenFile); changed != nil {
		return changed
	}
	if err != nil {
		return unreadable(object.Path, err)
	}
	return nil
}

func (s *Store) open(object objectstore.Info) (descriptor int, _ error) {
	err := uninterrupted(func() (err error) {
		descriptor, err = unix.Open(s.URL(object.Path), unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
		return err
	})
	if err != nil {
		return 0, failed(object.Path, err)
	}
	return descriptor, nil
}

// Verify implements [objectstore.Store].
func (s *Store) Verify(object objectstore.Info) error {
	return s.verify(object, func(status *unix.Stat_t) error { return unix.Stat(s.URL(object.Path), status) })
}

func (s *Store) verify(object objectstore.Info, stat func(*unix.Stat_t) error) error {
	var status unix.Stat_t
	err := uninterrupted(func() error { return stat(&status) })
	if err == nil && versionOf(&status) == object.Version {
		return nil
	}
	s.walks.noteChange(object)
	if err != nil {
		return failed(object.Path, err)
	}
	return objectstore.Changed(object.Path)
}

func versionOf(status *unix.Stat_t) string {
	version := strconv.AppendInt(make([]byte, 0, 64), status.Size, 16)
	version = strconv.AppendInt(append(version, '-'), status.Ctim.Nano(), 16)
	return string(strconv.AppendUint(append(version, '-'), status.Ino, 16))
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func isAbsent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) ||
		errors.Is(err, unix.ENAMETOOLONG) || errors.Is(err, unix.EINVAL)
}

// failed explains an error with something that was there a moment ago.
func failed(path string, err error) error {
	if isAbsent(err) {
		return objectstore.Changed(path)
	}
	return unreadable(path, err)
}

func unreadable(path string, err error) error {
	return fault.New(fault.Corrupt, "cannot read %q: %w", path, err)
}
