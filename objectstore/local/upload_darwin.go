package local

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func openNameless(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func pathOfOpen(file *os.File) string { return file.Name() }

func renameToFree(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func startWriteBack(*os.File, int64, int64) {}
