package memory

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	hugePage = 2 << 20
	// minAdvised is the size from which Go gives a buffer pages of its own.
	minAdvised = 32 << 10
)

// preferHugePages asks for huge pages under a new buffer and its neighbours. With small ones, hash
// probes and sparse reads of cached columns spend much of their time on page faults and TLB misses.
func preferHugePages(buffer []byte) {
	if len(buffer) < minAdvised {
		return
	}
	start := uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))
	from, to := start&^(hugePage-1), (start+uintptr(len(buffer))+hugePage-1)&^(hugePage-1)
	// It is only advice, which a kernel without huge pages refuses.
	_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE)
}
