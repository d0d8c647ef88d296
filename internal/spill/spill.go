// Package spill gives queries temporary files, under one disk quota.
//
// A file loses its name as soon as it is made, so no other process can open it
// and the system takes it back however the server ends.
package spill

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"chevron/fault"
)

// Space is a folder and the bytes that may be written to it.
type Space struct {
	dir   string
	quota int64
	used  atomic.Int64
}

// NewSpace returns a space in dir, or in the system's temporary folder for "".
func NewSpace(dir string, quota int64) *Space { return &Space{dir: dir, quota: quota} }

// Used returns the bytes that open files hold.
func (s *Space) Used() int64 { return s.used.Load() }

// File is a temporary file that is made at its first use. It is safe for concurrent use, but for Close.
type File struct {
	space *Space
	open  func() (*os.File, error)
	file  *os.File
	size  atomic.Int64

	mu       sync.Mutex
	mappings [][]byte
	stop     func()
}

// NewFile returns an empty file. In a nil space, every use of it fails.
func (s *Space) NewFile() *File {
	f := &File{space: s}
	f.open = sync.OnceValues(func() (_ *os.File, err error) {
		if f.file, err = os.CreateTemp(s.dir, "chevron-spill-"); err != nil {
			return nil, failure(err)
		}
		return f.file, failure(os.Remove(f.file.Name()))
	})
	return f
}

func failure(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Exhausted, "cannot spill to disk: %w; free some space, choose another --spill-dir or raise --memory-limit", err)
}

// extend takes bytes from the quota and returns where they start in the file.
func (f *File) extend(bytes int64) (*os.File, int64, error) {
	if f.space == nil {
		return nil, 0, fault.New(fault.Exhausted, "the query does not fit in memory and has nowhere to spill; raise --memory-limit")
	}
	if f.space.used.Add(bytes) > f.space.quota {
		f.space.used.Add(-bytes)
		return nil, 0, fault.New(fault.Exhausted, "spilling needs more than its %s of disk; raise --spill-limit or --memory-limit", humanize.Bytes(uint64(f.space.quota)))
	}
	offset := f.size.Add(bytes) - bytes
	file, err := f.open()
	return file, offset, err
}

// Append writes data and returns its offset.
func (f *File) Append(data []byte) (int64, error) {
	file, offset, err := f.extend(int64(len(data)))
	if err != nil {
		return 0, err
	}
	_, err = file.WriteAt(data, offset)
	return offset, failure(err)
}

// Read fills data with what was appended at an offset.
func (f *File) Read(data []byte, offset int64) error {
	if _, err := f.file.ReadAt(data, offset); err != nil {
		return fault.New(fault.Corrupt, "cannot read a spill file back: %w", err)
	}
	return nil
}

// Size returns the bytes in the file.
func (f *File) Size() int64 { return f.size.Load() }

// Close gives the file's space back. Its mappings die.
func (f *File) Close() error {
	err := f.unmap()
	if f.file != nil {
		err = errors.Join(err, f.file.Close())
		f.file = nil
	}
	if size := f.size.Swap(0); size > 0 {
		f.space.used.Add(-size)
	}
	return err
}
