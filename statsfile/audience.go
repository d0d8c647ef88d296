package statsfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Permission bits, as they stand for others. Those of the group are three places to the left.
const (
	mayRead, maySearch fs.FileMode = 0o4, 0o1
	groupShift                     = 3
)

// noID stands for no user or group. To chown it means no change.
const noID = -1

// audience is who may read all of some files, besides this process, as far as one file's permissions can express it.
type audience struct {
	everyone bool
	// Unless everyone may, this user and the members of this group may.
	user, group int
}

var nobody = audience{user: noID, group: noID}

// and returns those who are in both audiences.
func (a audience) and(b audience) audience {
	if a.everyone {
		return b
	}
	if b.everyone {
		return a
	}
	if a.user != b.user {
		a.user = noID
	}
	if a.group != b.group {
		a.group = noID
	}
	return a
}

// permissions returns the bits that a file may have if it belongs to the audience's user and group.
func (a audience) permissions() fs.FileMode {
	switch {
	case a.everyone:
		return 0o777
	case a.group != noID:
		return 0o770
	}
	return 0o700
}

// audienceOf returns who has some rights to one file or folder, whatever the folders above it allow.
func audienceOf(path string, rights fs.FileMode) audience {
	info, err := os.Stat(path)
	if err != nil {
		return nobody
	}
	user, group := ownersOf(info)
	// With an access list the group's bits are only a mask, and anyone may be shut out by name.
	if hasAccessList(path) || info.Mode()>>groupShift&rights != rights {
		return audience{user: user, group: noID}
	}
	return audience{info.Mode()&rights == rights, user, group}
}

func ownersOf(info fs.FileInfo) (user, group int) {
	status := info.Sys().(*syscall.Stat_t)
	return int(status.Uid), int(status.Gid)
}

func hasAccessList(path string) bool {
	size, err := unix.Getxattr(path, "system.posix_acl_access", nil)
	return err == nil && size > 0
}

// readersOf returns who may read all the sources, of those who can reach the folder above, whose path has no links.
func readersOf(sources []string, above string) audience {
	if len(sources) == 0 {
		return nobody
	}
	readers, seen := audience{everyone: true}, map[string]bool{}
	for _, source := range sources {
		path, err := filepath.EvalSymlinks(source)
		if err != nil {
			return nobody
		}
		readers = readers.and(audienceOf(path, mayRead))
		// To find a file, one has to list its own folder and pass through the others.
		rights := mayRead | maySearch
		for folder := filepath.Dir(path); !seen[folder] && !isWithin(above, folder); folder = filepath.Dir(folder) {
			readers = readers.and(audienceOf(folder, rights))
			seen[folder] = rights&mayRead != 0
			rights = maySearch
		}
	}
	return readers
}

func isWithin(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

// Protect makes the folder of a table's sidecars if need be, and leaves it and the files in it readable only by those
// who may read all the table's files. It never grants a right that was taken away.
// With no sources, as for a table that is not local, they are for their owner alone.
func Protect(folder string, sources []string) error {
	readers, err := protectFolder(folder, sources)
	if err != nil || readers.everyone {
		return err
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			err = errors.Join(err, unlessGone(restrict(filepath.Join(folder, entry.Name()), readers)))
		}
	}
	return err
}

// ProtectFolder is [Protect] for files whose versions must stay as they are. The folder alone keeps others from them.
func ProtectFolder(folder string, sources []string) error {
	_, err := protectFolder(folder, sources)
	return err
}

func protectFolder(folder string, sources []string) (audience, error) {
	above, err := nearestFolder(filepath.Dir(folder))
	if err != nil {
		return nobody, err
	}
	readers := readersOf(sources, above)
	sharedMode := fs.FileMode(0o777)
	if !readers.everyone {
		sharedMode = 0o711 // the readers of other tables have to pass through, but need not learn this one's name
	}
	if err := os.MkdirAll(filepath.Dir(folder), sharedMode); err != nil {
		return nobody, err
	}
	if err := os.Mkdir(folder, readers.permissions()); err != nil && !errors.Is(err, fs.ErrExist) {
		return nobody, err
	}
	if readers.everyone {
		return readers, nil
	}
	return readers, restrict(folder, readers)
}

// IsPublic reports whether all who can reach a destination folder may read every file under a source folder.
// A symbolic link counts as private, since it may lead anywhere.
func IsPublic(source, destination string) bool {
	root, rootErr := filepath.Abs(source)
	above, aboveErr := nearestFolder(destination)
	if rootErr != nil || aboveErr != nil {
		return false
	}
	var files []string
	hasLinks := false
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, filepath.Join(root, path))
			hasLinks = hasLinks || entry.Type()&fs.ModeSymlink != 0
		}
		return err
	})
	return err == nil && !hasLinks && readersOf(files, above).everyone
}

// nearestFolder returns the absolute path, without links, of a folder or of the nearest above it that exists.
func nearestFolder(folder string) (string, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nearestFolder(filepath.Dir(folder))
	}
	return resolved, err
}

// restrict hands a file or a folder to an audience as far as this process may, and shuts out all others.
func restrict(path string, readers audience) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	user, group := ownersOf(info)
	if hasAccessList(path) || group != readers.group && os.Lchown(path, noID, readers.group) != nil {
		readers.group = noID
	}
	if readers.user == noID {
		readers.user = os.Geteuid()
	}
	if user != readers.user {
		_ = os.Lchown(path, readers.user, noID) // only root may; the owner is then one who analyzed the table
	}
	excess := info.Mode().Perm() &^ readers.permissions()
	if excess == 0 {
		return nil
	}
	return os.Chmod(path, info.Mode()&^excess)
}

// shareLikeFolder lets those who may list a file's folder read the file.
func shareLikeFolder(path string) error {
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	if err := os.Chmod(path, folder.Mode().Perm()&0o666); err != nil || folder.Mode()&mayRead != 0 {
		return err
	}
	user, group := ownersOf(folder)
	return restrict(path, audience{user: user, group: group})
}
