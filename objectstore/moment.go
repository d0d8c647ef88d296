package objectstore

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"chevron/fault"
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

// RecentMoment returns a moment that takes a store's last listing if that is not older than maxAge.
// It may thus miss the latest changes of other processes, and must serve no query.
func RecentMoment(maxAge time.Duration) *Moment {
	return &Moment{substitute: func(ctx context.Context, state inventoryState, list listFunc) *listing {
		if last := state.lastListing(); last != nil && time.Since(last.asked) <= maxAge {
			return last
		}
		return state.listNow(ctx, list)
	}}
}

// Guess is a moment that answers at once from a store's last listing, while a new one is on its way. If the two turn
// out equal, all that was done with the guess is just what would have been done after waiting.
// A store that had changed at its last listing is not guessed at, since the work would likely be lost.
type Guess struct {
	Moment
	// Exact has the new listings, for work that has to be done again.
	Exact Moment

	ctx     context.Context
	onWrong func()

	mu              sync.Mutex
	isMade, isEnded bool
	checks          sync.WaitGroup
	isWrong         atomic.Bool
}

// NewGuess returns a guess whose listings are made under ctx. It calls onWrong as soon as one differs.
func NewGuess(ctx context.Context, onWrong func()) *Guess {
	g := &Guess{ctx: ctx, onWrong: onWrong}
	g.substitute = func(ctx context.Context, state inventoryState, list listFunc) *listing {
		if last := state.lastListing(); last != nil && !last.hasChanged && g.check(last, state, list) {
			return last
		}
		return g.Exact.listing(g.contextFor(ctx), state, list)
	}
	return g
}

// contextFor keeps onWrong from cutting short a listing that the second attempt is going to need.
func (g *Guess) contextFor(asking context.Context) context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isEnded {
		return asking
	}
	return g.ctx
}

// check starts to compare a listing with a new one, unless it is too late for that.
func (g *Guess) check(guessed *listing, state inventoryState, list listFunc) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isEnded {
		return false
	}
	g.isMade = true
	g.checks.Go(func() {
		if now, _ := g.listExactly(state, list); now == nil || !slices.Equal(now.keys, guessed.keys) {
			g.isWrong.Store(true)
			g.onWrong()
		}
	})
	return true
}

// listExactly leaves a panic for the second attempt, which comes upon it again.
func (g *Guess) listExactly(state inventoryState, list listFunc) (_ *listing, err error) {
	defer fault.Recover(&err)
	return g.Exact.listing(g.ctx, state, list), nil
}

// IsMade reports whether any question has been answered from an earlier listing.
func (g *Guess) IsMade() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.isMade
}

// Holds waits for the new listings, and reports whether all answers were right. Later ones are not guessed.
func (g *Guess) Holds() bool {
	g.mu.Lock()
	g.isEnded = true
	g.mu.Unlock()
	g.checks.Wait()
	return !g.isWrong.Load()
}

type unsettledKey struct{}

// Unsettled returns a context for objects that are only ever published whole, and never written in place.
// A store then describes a new one at once, without waiting until a further write would show in its version.
func Unsettled(ctx context.Context) context.Context {
	return context.WithValue(ctx, unsettledKey{}, true)
}

// IsUnsettled reports whether a context comes from [Unsettled].
func IsUnsettled(ctx context.Context) bool { return ctx.Value(unsettledKey{}) != nil }
