package spill

import (
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// evictionInterval is how long touched pages of a mapping stay in the process.
const evictionInterval = 5 * time.Millisecond

// Map returns memory that lives in the file, until it is closed. The process
// keeps only the pages that it has just touched, so this suits data that is read
// and written in order and would thrash for a hash table. A file is either mapped or appended to.
func (f *File) Map(bytes int) ([]byte, error) {
	page := os.Getpagesize()
	size := (bytes + page - 1) / page * page
	file, offset, err := f.extend(int64(size))
	if err != nil {
		return nil, err
	}
	// Writing the blocks now turns a full disk into an error here, and not a signal later.
	zeros := make([]byte, min(size, 1<<20))
	for at := 0; at < size; at += len(zeros) {
		if _, err := file.WriteAt(zeros[:min(len(zeros), size-at)], offset+int64(at)); err != nil {
			return nil, failure(err)
		}
	}
	mapping, err := unix.Mmap(int(file.Fd()), offset, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, failure(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.mappings = append(f.mappings, mapping); f.stop == nil {
		f.stop = f.keepEvicting()
	}
	return mapping[:bytes], nil
}

func (f *File) keepEvicting() (stop func()) {
	var evicting sync.WaitGroup
	done := make(chan struct{})
	evicting.Go(func() {
		for ticks := time.Tick(evictionInterval); ; {
			select {
			case <-done:
				return
			case <-ticks:
			}
			f.mu.Lock()
			for _, mapping := range f.mappings {
				// The pages of a shared mapping keep their content, and a failure only leaves them resident.
				_ = unix.Madvise(mapping, unix.MADV_DONTNEED)
			}
			f.mu.Unlock()
		}
	})
	return func() {
		close(done)
		evicting.Wait()
	}
}

func (f *File) unmap() (err error) {
	if f.stop != nil {
		f.stop()
	}
	for _, mapping := range f.mappings {
		err = errors.Join(err, unix.Munmap(mapping))
	}
	f.mappings, f.stop = nil, nil
	return err
}
