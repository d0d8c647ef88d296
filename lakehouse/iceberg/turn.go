package iceberg

import (
	"context"
	"time"

	"chevron/fault"
	"chevron/objectstore"
)

// A process that commits without a pause would overtake another one for ever, since that first has to read what
// the first has written. So a writer who keeps losing makes a file that asks the others to wait.
// It is a courtesy: commits are right without it, and other engines do not know it.
const turnFile = "chevron.turn"

// patience is how long a writer waits for another's commit before it takes that one for dead.
// It is many times what a commit takes.
func (f folder) patience() time.Duration {
	if f.Objects.Remote() {
		return 5 * time.Second
	}
	return time.Second
}

// awaitTurn returns once no other writer has the turn.
func (f folder) awaitTurn(ctx context.Context) error {
	const pollsPerPatience = 500
	var seen objectstore.Info
	var since time.Time
	for {
		turn, err := f.Objects.Stat(objectstore.Unsettled(ctx), f.metadataPath(turnFile))
		switch {
		case fault.CodeOf(err) == fault.NotFound:
			return nil
		case err != nil:
			return err
		case turn.Version != seen.Version:
			seen, since = turn, time.Now()
		case time.Since(since) > f.patience():
			if err := f.objects().Remove(ctx, turn); fault.CodeOf(err) != fault.Changed {
				return err
			}
		}
		if err := sleep(ctx, f.patience()/pollsPerPatience); err != nil {
			return err
		}
	}
}

// takeTurn waits for the turn, and asks other writers to wait until release is called.
func (f folder) takeTurn(ctx context.Context) (release func(), _ error) {
	for {
		if err := f.awaitTurn(ctx); err != nil {
			return func() {}, err
		}
		// The content gives each turn its own version.
		turn, err := objectstore.Put(ctx, f.objects(), f.metadataPath(turnFile), []byte(newFileID().String()))
		if err == nil {
			return func() { _ = f.objects().Remove(context.WithoutCancel(ctx), turn) }, nil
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
