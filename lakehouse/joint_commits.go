package lakehouse

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"chevron/objectstore"
)

// jointCommits makes each commit of several tables or definitions look instant to this server's statements, which
// open those one after another. A statement that began before the commit's verdict was on its way gets them as they
// were, however late it asks. One that began afterwards waits for the commit to end before it opens any of them.
type jointCommits struct {
	mu sync.Mutex
	// now is what a statement that begins takes. It is replaced under the lock.
	now atomic.Pointer[horizon]
	// kept counts the calls of [jointCommit.keep].
	kept atomic.Int64
}

// horizon is the joint commits at one moment. It is immutable.
type horizon struct {
	// deciding has those that may have taken effect, and undecided those that cannot have.
	deciding, undecided []*jointCommit
	// later leads to those that begin afterwards, and so keeps them for just as long as a statement may need them.
	later *commitLink
}

// commitLink is empty until the next joint commit begins.
type commitLink = atomic.Pointer[jointCommit]

type jointCommit struct {
	all *jointCommits
	// before has a keptVersion for the definitionKey of each definition, and the folded name of each table.
	before sync.Map
	done   chan struct{}
	next   *commitLink
}

// keptVersion is something as it was before a commit. Of two, the one with the lower order is the older.
type keptVersion struct {
	value any
	order int64
}

func newJointCommits() *jointCommits {
	c := new(jointCommits)
	c.now.Store(&horizon{later: new(commitLink)})
	return c
}

func (c *jointCommits) change(edit func(*horizon)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := *c.now.Load()
	next.deciding, next.undecided = slices.Clone(next.deciding), slices.Clone(next.undecided)
	edit(&next)
	c.now.Store(&next)
}

// begin returns a commit that must be ended.
func (c *jointCommits) begin() *jointCommit {
	commit := &jointCommit{all: c, done: make(chan struct{}), next: new(commitLink)}
	c.change(func(h *horizon) {
		h.later.Store(commit)
		h.undecided, h.later = append(h.undecided, commit), commit.next
	})
	return commit
}

// keep must be called before the change to something can be seen, and before decide.
func (c *jointCommit) keep(key, value any) {
	c.before.LoadOrStore(key, keptVersion{value, c.all.kept.Add(1)})
}

func (c *jointCommit) is(other *jointCommit) bool { return c == other }

// decide must be called before the verdict is made.
func (c *jointCommit) decide() {
	c.all.change(func(h *horizon) {
		h.undecided, h.deciding = slices.DeleteFunc(h.undecided, c.is), append(h.deciding, c)
	})
}

func (c *jointCommit) end() {
	c.all.change(func(h *horizon) {
		h.undecided, h.deciding = slices.DeleteFunc(h.undecided, c.is), slices.DeleteFunc(h.deciding, c.is)
	})
	close(c.done)
}

// awaitCommitsOf must be called before something is read.
func (v *View) awaitCommitsOf(ctx context.Context, key any) error {
	for _, commit := range v.horizon.deciding {
		if _, isChanged := commit.before.Load(key); !isChanged {
			continue
		}
		select {
		case <-commit.done:
			v.moment = new(objectstore.Moment) // its listings may be from before the commit
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// versionBefore must be called after something was read. It returns what the statement is to see in its place, if any.
func (v *View) versionBefore(key any) (value any, isKept bool) {
	commits := slices.Clip(v.horizon.undecided)
	for commit := v.horizon.later.Load(); commit != nil; commit = commit.next.Load() {
		commits = append(commits, commit)
	}
	var oldest keptVersion
	for _, commit := range commits {
		if kept, ok := commit.before.Load(key); ok && (!isKept || kept.(keptVersion).order < oldest.order) {
			oldest, isKept = kept.(keptVersion), true
		}
	}
	return oldest.value, isKept
}
