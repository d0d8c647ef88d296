package diskcache

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
)

const (
	// subFolder names the version of the format, so that servers of two versions do not remove each other's entries.
	subFolder = "blocks-v1"

	privateFolder, privateFile = 0o700, 0o600
	writableByOthers           = 0o022
)

// folder is the private sub-folder of a cache. It is held open, so whoever may rename things in the folders above it
// cannot put another in its place, and no symbolic link leads out of it.
type folder struct {
	dir  string
	root atomic.Pointer[os.Root]
}

func (f *folder) path() string { return filepath.Join(f.dir, subFolder) }

// open makes the folder if it is missing, and holds it in place of any that was held.
func (f *folder) open() error {
	if err := os.MkdirAll(f.path(), privateFolder); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.path())
	if err != nil {
		return err
	}
	if err := makePrivate(root); err != nil {
		return errors.Join(err, root.Close())
	}
	if old := f.root.Swap(root); old != nil {
		_ = old.Close() // a read that still uses it misses
	}
	return nil
}

func (f *folder) close() { _ = f.root.Load().Close() } // nothing was written through it

// makePrivate refuses a folder that is not the user's own, and shuts others out of one that is.
func makePrivate(root *os.Root) error {
	opened, err := root.Stat(".")
	if err != nil {
		return err
	}
	if named, err := os.Lstat(root.Name()); err != nil || !os.SameFile(opened, named) {
		return fmt.Errorf("%q is a symbolic link; remove it", root.Name())
	}
	if owner := opened.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
		return fmt.Errorf("%q belongs to the user with the id %d; give each user a folder of their own",
			root.Name(), owner)
	}
	if opened.Mode().Perm() == privateFolder {
		return nil
	}
	if err := root.Chmod(".", privateFolder); err != nil || opened.Mode()&writableByOthers == 0 {
		return err
	}
	// Anyone can compute a checksum, so an entry that others could have written proves nothing.
	return eachFile(root, func(file fs.DirEntry) error {
		if _, isEntry := parseEntryName(file.Name()); !isEntry && file.Name() != usageFile {
			return nil
		}
		return root.RemoveAll(file.Name())
	})
}

// eachFile visits the children of a folder, in no order, without holding all their names.
func eachFile(root *os.Root, visit func(fs.DirEntry) error) error {
	const batch = 1024
	listing, err := root.Open(".")
	if err != nil {
		return err
	}
	defer listing.Close() //nolint:errcheck // only read
	for {
		files, err := listing.ReadDir(batch)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, file := range files {
			if err := visit(file); err != nil {
				return err
			}
		}
	}
}
