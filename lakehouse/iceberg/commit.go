package iceberg

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/objectstore"
)

// home is what puts a table's commits in order: its folder, or a catalog.
type home interface {
	// latest returns the table as it is now.
	latest(ctx context.Context) (*state, error)
	// publish commits a draft whose files are all written. It fails with errOvertaken if its base is not the latest.
	publish(ctx context.Context, d *draft) error
}

// errOvertaken says that a commit has had no effect, and may be tried again on top of another writer's.
var errOvertaken = errors.New("another writer committed first")

// errUnknownOutcome marks the failure of a commit that may have taken effect, and whose files must therefore stay.
var errUnknownOutcome = errors.New("may or may not have been committed")

func unknownOutcome(name catalog.Name, cause error) error {
	return fault.New(fault.Unavailable, "the change to table %q %w: %s; look at the table before you repeat it",
		name, errUnknownOutcome, cause.Error())
}

func isUnknownOutcome(err error) bool { return errors.Is(err, errUnknownOutcome) }

func conflict(name catalog.Name, what string) error {
	return fault.New(fault.Changed,
		"table %q was not changed, since another writer has %s in the meantime; run the transaction again", name, what)
}

const (
	// maxCommitTime ends the attempts of a writer whom others keep overtaking.
	maxCommitTime = time.Minute
	// maxBackoff bounds the pause between two attempts.
	maxBackoff = 100 * time.Millisecond
	// lossesBeforeTurn is how often a writer is overtaken before it asks the others to wait.
	lossesBeforeTurn = 2
)

// commit applies the changes of some tables to their latest states and publishes those, until it is first.
func commit(ctx context.Context, edits []*edit, joint Joint) error {
	// All writers take their locks and turns in one order.
	slices.SortFunc(edits, func(a, b *edit) int { return strings.Compare(a.url(), b.url()) })
	for _, e := range edits {
		committing := sharedOf(e.files.Table).committing
		if err := committing.Acquire(ctx, 1); err != nil {
			return context.Cause(ctx)
		}
		defer committing.Release(1)
	}
	turns := map[*edit]func(){}
	defer func() {
		for _, release := range turns {
			release()
		}
	}()
	deadline := time.Now().Add(maxCommitTime)
	for losses := 0; ; losses++ {
		if err := awaitTurns(ctx, edits, turns, losses >= lossesBeforeTurn); err != nil {
			return err
		}
		if err := attempt(ctx, edits, joint); !errors.Is(err, errOvertaken) {
			return err
		}
		if time.Now().After(deadline) {
			return conflict(edits[0].name, "committed again and again")
		}
		if err := sleep(ctx, rand.N(min(time.Millisecond<<min(losses, 10), maxBackoff))); err != nil {
			return err
		}
	}
}

// awaitTurns waits for the writers who have asked for that. With take, it then asks the same and adds to held.
func awaitTurns(ctx context.Context, edits []*edit, held map[*edit]func(), take bool) error {
	for _, e := range edits {
		f, inFolder := e.home.(folder)
		if !inFolder || held[e] != nil {
			continue
		}
		var err error
		if take {
			held[e], err = f.turn().Take(ctx)
		} else {
			err = f.turn().await(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func attempt(ctx context.Context, edits []*edit, joint Joint) (err error) {
	var changed []*edit
	for _, e := range edits {
		if err := e.rebase(ctx); err != nil {
			return err
		}
		if len(e.changes) > e.checks && (e.draft.metadata != nil || e.draft.base.metadata != nil) {
			changed = append(changed, e)
		}
	}
	for i := 0; i < len(changed) && err == nil; i++ {
		var written []objectstore.Info
		written, err = changed[i].writeStaged(ctx)
		defer func(e *edit) {
			if err != nil && !isUnknownOutcome(err) {
				e.remove(ctx, written)
			}
		}(changed[i])
	}
	switch {
	case err != nil || len(changed) == 0 && joint.Verdict == nil:
		return err
	case len(changed) == 1 && joint.Verdict == nil:
		return changed[0].home.publish(ctx, changed[0].draft)
	}
	return publishJointly(ctx, changed, joint)
}

// writeStaged writes the manifests of the draft, and returns those that it has written, also if it fails.
func (e *edit) writeStaged(ctx context.Context) ([]objectstore.Info, error) {
	if f, inFolder := e.home.(folder); inFolder && e.draft.base.metadata == nil {
		if err := f.markVacant(ctx); err != nil {
			return nil, err
		}
	}
	urls := slices.Collect(maps.Keys(e.draft.staged))
	written := make([]objectstore.Info, len(urls))
	err := objectstore.ForEach(ctx, e.objects, len(urls), func(ctx context.Context, i int) (err error) {
		inStore := path.Join(e.files.Folder, fileset.IcebergMetadata, path.Base(urls[i]))
		written[i], err = objectstore.Put(ctx, e.objects, inStore, e.draft.staged[urls[i]])
		return err
	})
	return slices.DeleteFunc(written, func(file objectstore.Info) bool { return file.Path == "" }), err
}
