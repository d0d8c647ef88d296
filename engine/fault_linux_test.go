package engine_test

import (
	"syscall"
	"testing"

	"chevron/engine"
)

// Past the process's limit on the size of a file, a write fails as it does on a full disk.
func TestTheSpillDiskFills(t *testing.T) {
	f := newFixtureWith(t, engine.User{}, engine.Options{SpillDir: t.TempDir()})
	var usual syscall.Rlimit
	f.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	defer func() { f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
	f.refusesToSpill("free some space")
}
