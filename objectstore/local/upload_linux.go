package local

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// openNameless makes a file on the file system of a folder, which is gone once closed unless it is given a name.
func openNameless(folder string) (*os.File, error) {
	file, err := os.OpenFile(folder, os.O_WRONLY|unix.O_TMPFILE, 0o666)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(pathOfOpen(file)); err != nil { // /proc is not mounted
		return nil, errors.Join(errors.ErrUnsupported, file.Close())
	}
	return file, nil
}

func pathOfOpen(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }

func renameToFree(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

func startWriteBack(file *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE) // the last sync reports a failure
}
