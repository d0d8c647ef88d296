package engine

import (
	"sync"

	"github.com/dustin/go-humanize"

	"chevron/fault"
)

// Quota bounds the temporary objects of all of one user's sessions. A nil field stands for a fair share.
type Quota struct {
	// Memory is the bytes past which temporary tables go to disk.
	Memory *int64
	// Disk is the bytes that they may take there.
	Disk *int64
}

// share divides memory, disk or files among the temporary objects of users.
//
// They have a pool of half the engine's limit, so that queries keep the other half. A user without a quota may take
// half of what the others have left of the pool, so that the next one gets something too. With a limit of 800 MB:
//
//	the others hold     0        200 MB   300 MB
//	a user may hold     200 MB   100 MB   50 MB
type share struct {
	pool int64

	mu     sync.Mutex
	total  int64
	byUser map[string]int64
}

func newShare(limit int64) *share { return &share{pool: limit / 2, byUser: map[string]int64{}} }

// take counts an amount as the user's, unless the user would then hold more than is allowed.
func (s *share) take(user string, amount int64, quota *int64) (allowed int64, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.byUser[user]
	ofOthers := s.total - held
	allowed = max(s.pool-ofOthers, 0) / 2
	if quota != nil {
		allowed = *quota
	}
	if held+amount > allowed {
		return allowed, false
	}
	s.add(user, amount)
	return allowed, true
}

func (s *share) giveBack(user string, amount int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(user, -amount)
}

func (s *share) add(user string, amount int64) {
	s.total += amount
	s.byUser[user] += amount
	if s.byUser[user] == 0 {
		delete(s.byUser, user)
	}
}

// shares has all that temporary objects are charged to, besides the engine's budget and its spill space.
type shares struct {
	memory, disk, files *share
	// overflow is further memory for what cannot go to disk, such as views and variables.
	// So a user whose tables fill the share of memory, or exceed one that has shrunk, can still define those.
	overflow *share
}

// maxTablesOnDisk bounds the file descriptors that one user's temporary tables hold.
const maxTablesOnDisk = 512

func newShares(memoryLimit, spillLimit int64) shares {
	// The first user gets a sixteenth of the limit, which is hundreds of views under even a small one.
	const overflowShare = 4
	return shares{
		memory:   newShare(memoryLimit),
		disk:     newShare(spillLimit),
		files:    newShare(0), // each user has the same fixed quota of these
		overflow: newShare(memoryLimit / overflowShare),
	}
}

func shareExceeded(user User, resource string, allowed int64, setting, flag string) error {
	return fault.New(fault.Exhausted,
		"the temporary objects of the user %q need more than their %s of %s; drop some (system.sessions shows "+
			"who holds what), or raise %s or the user's %s",
		user.Name, humanize.Bytes(uint64(allowed)), resource, flag, setting)
}
