package objectstore

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Moment is the time of one statement. A statement has to see only the changes that came
// before it, so a store may answer all its questions from one listing. The zero value is ready.
type Moment struct {
	// listings has a func() *listing for each inventoryState that was asked about.
	listings sync.Map
	// substitute, if set, may give an earlier listing in place of a new one.
	substitute func(ctx context.Context, state inventoryState, list listFunc) *listing
}

type momentKey struct{}

// In returns a context under which stores may describe objects as they were at any time since its first use.
func (m *Moment) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, momentKey{}, m)
}

// Inventory keeps the last listing of a store whose keys fit one request. The zero value is ready.
type Inventory struct{ last atomic.Pointer[listing] }

// inventoryState is a store between two of this process's writes.
// A statement that writes must see what it wrote, and what made its write fail.
type inventoryState struct {
	*Inventory
	writes int64
}

type listing struct {
	keys   []Info
	writes int64
	asked  time.Time
	// hasChanged says that the listing before had other keys.
	hasChanged bool
}

type listFunc = func(ctx context.Context) (keys []Info, isComplete bool)

// Keys returns what list gives in the moment of a context, and reports false if that has none or the keys are not
// complete. writes counts this process's writes to the store. The caller must not change the keys.
func (i *Inventory) Keys(ctx context.Context, writes int64, list listFunc) ([]Info, bool) {
	m, ok := ctx.Value(momentKey{}).(*Moment)
	if !ok {
		return nil, false
	}
	if found := m.listing(ctx, inventoryState{i, writes}, list); found != nil {
		return found.keys, true
	}
	return nil, false
}

func (m *Moment) listing(ctx context.Context, state inventoryState, list listFunc) *listing {
	once, _ := m.listings.LoadOrStore(state, sync.OnceValue(func() *listing {
		if m.substitute != nil {
			return m.substitute(ctx, state, list)
		}
		return state.listNow(ctx, list)
	}))
	return once.(func() *listing)()
}

func (s inventoryState) listNow(ctx context.Context, list listFunc) *listing {
	asked := time.Now()
	keys, isComplete := list(ctx)
	if !isComplete {
		return nil
	}
	last := s.last.Load()
	now := &listing{keys, s.writes, asked, last != nil && !slices.Equal(last.keys, keys)}
	s.last.Store(now)
	return now
}

// lastListing returns nil if there is none since the last write.
func (s inventoryState) lastListing() *listing {
	if last := s.last.Load(); last != nil && last.writes == s.writes {
		return last
	}
	return nil
}

// maxRecentAge covers the statements of a program or a dashboard, which come in bursts, and is too short for a person
// to change a table and then look at it.
const maxRecentAge = 2 * time.Second

// RecentMoment returns a moment that takes a store's last listing if that is at most two seconds old.
// It may thus miss the latest changes of other processes, and must serve no query.
func RecentMoment() *Moment {
	return &Moment{substitute: func(ctx context.Context, state inventoryState, list listFunc) *listing {
		if last := state.lastListing(); last != nil && time.Since(last.asked) <= maxRecentAge {
			return last
		}
		return state.listNow(ctx, list)
	}}
}

type unsettledKey struct{}

// Unsettled returns a context for objects that are only ever published whole, and never written in place.
// A store then describes a new one at once, without waiting until a further write would show in its version.
func Unsettled(ctx context.Context) context.Context {
	return context.WithValue(ctx, unsettledKey{}, true)
}

// IsUnsettled reports whether a context comes from [Unsettled].
func IsUnsettled(ctx context.Context) bool { return ctx.Value(unsettledKey{}) != nil }
