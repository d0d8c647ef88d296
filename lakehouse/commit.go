package lakehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"chevron/catalog"
	"chevron/fault"
	"chevron/lakehouse/iceberg"
	"chevron/objectstore"
)

// Commit implements [catalog.Transaction].
func (t *transaction) Commit(ctx context.Context) error {
	defer t.Rollback()
	edits := t.changedFiles()
	if len(edits) > 0 {
		t.lake.recoverCommits(ctx, false)
	}
	release, err := t.claimNames(ctx)
	defer release()
	if err != nil {
		return err
	}
	present, absent := t.tables.Names()
	switch tables := len(present) + len(absent); {
	case len(edits) == 1 && tables == 0:
		return edits[0].store(ctx, textOf(edits[0].after))
	case len(edits) == 0 && tables <= 1:
		return t.tables.Commit(ctx, iceberg.Joint{})
	}
	return t.commitJointly(ctx, edits)
}

// commitJointly commits several things, all or none.
func (t *transaction) commitJointly(ctx context.Context, edits []*definitionEdit) error {
	commit := t.lake.commits.begin()
	defer commit.end()
	joint := iceberg.Joint{Deciding: func(tables []iceberg.Past) {
		alike := map[catalog.Name][]iceberg.Past{}
		for _, table := range tables {
			alike[folded(table.Name)] = append(alike[folded(table.Name)], table)
		}
		for name, spellings := range alike {
			commit.keep(name, spellings)
		}
		commit.decide()
	}}
	if len(edits) == 0 {
		return t.tables.Commit(ctx, joint)
	}
	if err := t.tables.RequireInFolders(edits[0].key.name); err != nil {
		return err
	}
	objects, err := writableFolder(t.lake.rootAround(edits[0].key.name.Schema))
	if err != nil {
		return err
	}
	joint.Verdict = iceberg.NewVerdict(objects, edits[0].key.name)
	log, err := writeUndoLog(ctx, joint.Verdict, edits)
	if err != nil {
		return err
	}
	joint.Committed = func(ctx context.Context) error { return objects.Remove(ctx, log) }
	stored := 0
	for err == nil && stored < len(edits) {
		edit := edits[stored]
		commit.keep(edit.key, edit.before)
		if err = edit.store(ctx, textOf(edit.after)); err == nil {
			stored++
		}
	}
	if err == nil {
		err = t.tables.Commit(ctx, joint)
	}
	ctx = context.WithoutCancel(ctx)
	switch code := fault.CodeOf(err); {
	case err == nil:
		return nil
	case code == fault.Unavailable || code == fault.Canceled || code == fault.Timeout:
		// The last request may have taken effect. If storage does not answer now either, the log stays for later.
		_ = t.lake.recoverCommit(ctx, objects, log)
		return err
	}
	for _, edit := range slices.Backward(edits[:stored]) {
		if failure := edit.store(ctx, textOf(edit.before)); failure != nil {
			return errors.Join(err, fault.New(fault.CodeOf(failure), "%q is not yet put back: %w", edit.path, failure))
		}
	}
	_ = objects.Remove(ctx, log) // one that stays finds nothing to undo
	return err
}

// rootAround returns the served root that a schema in a folder is, or is in.
func (l *Lake) rootAround(schema string) *place { return cmp.Or(l.servedRoot(schema), l.defaultRoot()) }

// nameLocks is how many locks all names share. With so many, a dozen writers seldom wait for each other.
const nameLocks = 64

// claimNames fails if somebody else has given a view the name of a new table, or a table that of a new view,
// and keeps everybody from doing so until release is called. The table would hide the view, and show all its rows to
// the view's readers.
func (t *transaction) claimNames(ctx context.Context) (release func(), _ error) {
	present, _ := t.tables.Names()
	tables := slices.DeleteFunc(present, func(name catalog.Name) bool {
		_, isNew := t.newTables.Load(name)
		return !isNew
	})
	views := t.newViews()
	release, err := t.lake.lockNames(ctx, slices.Concat(tables, views))
	if err != nil {
		return release, err
	}
	v := t.wholeView()
	for _, name := range tables {
		if err := v.requireNoView(ctx, name); err != nil {
			return release, err
		}
	}
	for _, name := range views {
		if _, err := v.Open(ctx, name); err == nil {
			return release, takenMeanwhile("table", name)
		}
	}
	return release, nil
}

func (v *View) requireNoView(ctx context.Context, name catalog.Name) error {
	if _, err := v.Definition(ctx, catalog.ViewDefinition, name); fault.CodeOf(err) != fault.NotFound {
		return cmp.Or(err, takenMeanwhile("view", name))
	}
	return nil
}

func takenMeanwhile(kind string, name catalog.Name) error {
	return fault.New(fault.AlreadyExists,
		"a %s named %q has been made in the meantime; drop it, or choose another name", kind, name)
}

// lockNames takes a lock of this process for each name of a table or view, and a turn that other servers heed.
func (l *Lake) lockNames(ctx context.Context, names []catalog.Name) (release func(), _ error) {
	var held []func()
	release = func() {
		for _, unlock := range slices.Backward(held) {
			unlock()
		}
	}
	roots := map[uint32][]objectstore.Writable{}
	for _, name := range names {
		root, err := l.View(func(catalog.Name) bool { return true }).rootOf(ctx, name.Schema)
		if err != nil {
			return release, err
		}
		if root == nil && l.external != nil { // a namespace of the catalog has no views
			continue
		}
		objects, err := writableFolder(l.rootAround(name.Schema))
		if err != nil {
			return release, err
		}
		// Servers may call one folder by different schemas.
		if lock := crc32.ChecksumIEEE([]byte(folded(name).Table)) % nameLocks; !slices.Contains(roots[lock], objects) {
			roots[lock] = append(roots[lock], objects)
		}
	}
	// All writers take the locks in one order.
	for _, lock := range slices.Sorted(maps.Keys(roots)) {
		select {
		case l.naming[lock] <- struct{}{}:
			held = append(held, func() { <-l.naming[lock] })
		case <-ctx.Done():
			return release, context.Cause(ctx)
		}
		for _, objects := range roots[lock] {
			unlock, err := iceberg.Turn{Objects: objects, Path: fmt.Sprintf("_names-%d.turn", lock)}.Take(ctx)
			if err != nil {
				return release, err
			}
			held = append(held, unlock)
		}
	}
	return release, nil
}
