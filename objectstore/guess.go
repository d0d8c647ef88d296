package objectstore

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"chevron/fault"
)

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
