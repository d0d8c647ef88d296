package iceberg

import (
	"context"
	"time"

	"chevron/fault"
	"chevron/objectstore"
)

// Turn is a file whose maker asks other writers to wait. They do so until it is gone or has outlasted their [Patience].
type Turn struct {
	Objects objectstore.Writable
	Path    string
}

// turn returns that of a table. A process that commits without a pause would overtake another one for ever, since that
// first has to read what the first has written. So a writer who keeps losing takes the turn.
// It is a courtesy: commits are right without it, and other engines do not know it.
func (f folder) turn() Turn { return Turn{f.objects(), f.metadataPath(turnFile)} }

const turnFile = "chevron.turn"

// Patience is how long a writer waits for another's commit before it takes that one for dead.
// It is many times what a commit takes.
func Patience(objects objectstore.Store) time.Duration {
	if objects.Remote() {
		return 5 * time.Second
	}
	return time.Second
}

// await returns once no other writer has the turn.
func (t Turn) await(ctx context.Context) error {
	const pollsPerPatience = 500
	var seen objectstore.Info
	var since time.Time
	for {
		turn, err := t.Objects.Stat(objectstore.Unsettled(ctx), t.Path)
		switch {
		case fault.CodeOf(err) == fault.NotFound:
			return nil
		case err != nil:
			return err
		case turn.Version != seen.Version:
			seen, since = turn, time.Now()
		case time.Since(since) > Patience(t.Objects):
			if err := t.Objects.Remove(ctx, turn); fault.CodeOf(err) != fault.Changed {
				return err
			}
		}
		if err := sleep(ctx, Patience(t.Objects)/pollsPerPatience); err != nil {
			return err
		}
	}
}

// Take waits for the turn, and asks other writers to wait until release is called.
func (t Turn) Take(ctx context.Context) (release func(), _ error) {
	for {
		if err := t.await(ctx); err != nil {
			return func() {}, err
		}
		// The content gives each turn its own version.
		turn, err := objectstore.Put(ctx, t.Objects, t.Path, []byte(newFileID().String()))
		if err == nil {
			return func() { _ = t.Objects.Remove(context.WithoutCancel(ctx), turn) }, nil
		} else if fault.CodeOf(err) != fault.AlreadyExists {
			return func() {}, err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
