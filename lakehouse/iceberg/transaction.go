package iceberg

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/objectstore"
	"chevron/parquetstore"
)

// Transaction is changes to Iceberg tables that nobody else sees before Commit. It is safe for concurrent use.
// Names that it is given have their schemas spelled as the lake does.
type Transaction struct {
	cleaner *Cleaner

	mu    sync.Mutex
	edits []*edit
	ended bool
}

// Begin returns a transaction whose obsolete files a cleaner deletes.
func Begin(cleaner *Cleaner) *Transaction { return &Transaction{cleaner: cleaner} }

var errEnded = fault.New(fault.Invalid, "the transaction ended while the statement was running")

// locked does work unless the transaction has ended.
func (t *Transaction) locked(work func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return errEnded
	}
	return work()
}

// editAt returns the edit of the table that some files are of, which it begins if there is none.
// The caller holds the lock.
func (t *Transaction) editAt(f *files, at home) (*edit, error) {
	if err := requireWritableStore(f.Name, f.Objects); err != nil {
		return nil, err
	}
	e := &edit{name: f.Name, home: at, files: f, objects: f.Objects.(objectstore.Writable)}
	for _, other := range t.edits {
		if isSameHome(other.home, at) {
			return other, nil
		}
	}
	e.account = f.Store.Account("the changes to " + f.Name.String())
	t.edits = append(t.edits, e)
	return e, nil
}

func isSameHome(a, b home) bool {
	switch a := a.(type) {
	case folder:
		b, ok := b.(folder)
		return ok && a.Objects.URL(a.Folder) == b.Objects.URL(b.Folder)
	case *cataloged:
		b, ok := b.(*cataloged)
		return ok && a.name == b.name && a.staged == b.staged
	}
	return false
}

// editOf returns the edit of the table that a snapshot is of. The caller holds the lock.
func (t *Transaction) editOf(table catalog.Table) (*edit, *source, error) {
	from, err := sourceOf(table)
	if err != nil {
		return nil, nil, err
	}
	e, err := t.editAt(&files{Table: from.files.Table, hasGrant: from.files.hasGrant}, from.home)
	if err == nil {
		err = t.requireJoinable(e.name, e.home)
	}
	return e, from, err
}

// requireJoinable refuses a change that could not be committed together with those so far.
func (t *Transaction) requireJoinable(name catalog.Name, at home) error {
	_, inFolder := at.(folder)
	for _, other := range t.changed() {
		if _, isOtherInFolder := other.home.(folder); !isSameHome(other.home, at) && (!inFolder || !isOtherInFolder) {
			return notJoinable(other.name, name)
		}
	}
	return nil
}

func notJoinable(one, other catalog.Name) error {
	return fault.New(fault.Unsupported, "one transaction cannot change both %q and %q: "+
		"a table of the Iceberg catalog must be the only one; commit first", one, other)
}

// changed returns the edits that have something to commit.
func (t *Transaction) changed() []*edit {
	return slices.DeleteFunc(slices.Clone(t.edits), func(e *edit) bool { return len(e.changes) == 0 })
}

// add makes a change a part of the transaction, unless it fails. The caller holds the lock.
func (t *Transaction) add(ctx context.Context, e *edit, next change, from *source) error {
	if err := t.requireJoinable(e.name, e.home); err != nil {
		return err
	}
	if c, isCataloged := e.home.(*cataloged); isCataloged && c.isRenamed() {
		return renamedAlone(e.name)
	}
	var earlier *parquetstore.Snapshot
	if from != nil {
		earlier = from.snapshot
	}
	return e.add(ctx, next, earlier)
}

// change adds the change that plan makes of a snapshot.
func (t *Transaction) change(ctx context.Context, table catalog.Table, plan func(*source) change) error {
	return t.locked(func() error {
		e, from, err := t.editOf(table)
		if err != nil {
			return err
		}
		return t.add(ctx, e, plan(from), from)
	})
}

// HasChanges reports whether there is anything to commit.
func (t *Transaction) HasChanges() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.changed()) > 0
}

// Names returns the tables that the transaction has created or changed, and the names that it has freed.
func (t *Transaction) Names() (present, absent []catalog.Name) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.changed() {
		if c, isCataloged := e.home.(*cataloged); isCataloged && c.isRenamed() {
			absent = append(absent, c.name)
		}
		if e.draft.metadata == nil {
			absent = append(absent, e.name)
		} else {
			present = append(present, e.name)
		}
	}
	return present, absent
}

// Open returns a table of the first list of [Transaction.Names]: what others have committed, with the changes on top.
func (t *Transaction) Open(ctx context.Context, name catalog.Name) (table catalog.Table, err error) {
	err = t.locked(func() error {
		for _, e := range t.changed() {
			if e.name != name || e.draft.metadata == nil {
				continue
			}
			if err := e.rebase(ctx); err != nil {
				return err
			}
			snapshot, err := e.draft.open(ctx)
			if err == nil {
				table = snapshot
			}
			return err
		}
		return missing(name)
	})
	return table, err
}

// RequireInFolders fails unless the changes can be committed together with that of a view or macro.
func (t *Transaction) RequireInFolders(definition catalog.Name) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.changed() {
		if _, inFolder := e.home.(folder); !inFolder {
			return notJoinable(e.name, definition)
		}
	}
	return nil
}

// Commit is [catalog.Transaction.Commit].
func (t *Transaction) Commit(ctx context.Context, joint Joint) error {
	return t.locked(func() error {
		changed := t.changed()
		var err error
		if len(changed) > 0 || joint.Verdict != nil {
			err = commit(ctx, changed, joint)
		}
		if err != nil && !isUnknownOutcome(err) {
			changed = nil
		}
		t.end(ctx, changed)
		for _, e := range changed {
			if err == nil {
				t.cleaner.afterCommit(ctx, e)
			}
		}
		return err
	})
}

// Rollback implements [catalog.Transaction].
func (t *Transaction) Rollback() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended {
		t.end(context.Background(), nil)
	}
}

// end deletes what was written for all edits but those that are kept. What cannot be deleted is never read.
func (t *Transaction) end(ctx context.Context, kept []*edit) {
	ctx = context.WithoutCancel(ctx)
	for _, e := range t.edits {
		e.account.Close()
		if slices.Contains(kept, e) {
			continue
		}
		e.remove(ctx, e.written)
		if e.isCreating {
			_ = e.home.(folder).abandon(ctx)
		}
	}
	t.ended, t.edits = true, nil
}

// requireUsableName refuses a name that no folder could have, or that a lake would not find again.
func requireUsableName(name catalog.Name) error {
	const maxBytes = 200 // file systems allow 255, and a catalog may add to a name
	isUnsafe := func(r rune) bool { return r < ' ' || strings.ContainsRune(`/\`, r) }
	var reason error
	switch table := name.Table; {
	case table == "" || len(table) > maxBytes:
		reason = errors.New("it must have 1 to 200 bytes")
	case strings.ContainsFunc(table, isUnsafe):
		reason = errors.New("it has a slash or a control character")
	case strings.Contains(table, "="):
		reason = errors.New("a folder of that name would be taken for a partition")
	case !fileset.IsVisible(table),
		parquetstore.FileFormat.TableName(objectstore.Info{Path: table, Folder: true}) != table:
		reason = errors.New("a folder of that name would be hidden, or taken for a file")
	default:
		return nil
	}
	return fault.New(fault.Invalid, "a table cannot be called %q: %w", name.Table, reason)
}
