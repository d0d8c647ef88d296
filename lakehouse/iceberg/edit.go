package iceberg

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/objectstore"
	"chevron/parquetstore"
)

// change is what one statement does to a table. It is applied anew whenever another writer has committed,
// and fails with the code Changed if that commit conflicts with it.
type change func(ctx context.Context, d *draft) error

// edit is the changes of one transaction to one table.
type edit struct {
	name    catalog.Name
	home    home
	files   *files
	objects objectstore.Writable
	account *memory.Account

	changes []change
	// checks counts those of them that only look for a conflict.
	checks int
	// draft is the changes applied to the state that was last seen. It is nil before the first change.
	draft *draft
	// written has the data files and delete files of the changes.
	written []objectstore.Info
	// isCreating says that a statement has begun a new table in the folder that is its home.
	isCreating bool
}

// draft is a state of a table that is not committed. Its manifests are only in memory.
type draft struct {
	state
	base *state
	// files reads those of the base, and the staged ones.
	files *files
	// updates leads from the base to the metadata, unless the table is created or dropped.
	updates []table.Update
	// staged has the content of the new manifests and lists, by URL.
	staged      map[string][]byte
	stagedBytes int64
	// cleanups has what is to be done after the commit, once no query needs the old files.
	cleanups []func(context.Context) error

	home home
	// snapshot is nil, or the draft as queries read it. earlier is nil, or a snapshot that it shares files with.
	snapshot, earlier *parquetstore.Snapshot
}

func requireWritableStore(name catalog.Name, objects objectstore.Store) error {
	if _, isWritable := objects.(objectstore.Writable); !isWritable {
		return fault.New(fault.Denied, "table %q is read-only, as is all of %q", name, objects.URL(""))
	}
	return nil
}

func (e *edit) url() string { return e.objects.URL(e.files.Folder) }

// rebase makes the draft one of the latest state.
func (e *edit) rebase(ctx context.Context) error {
	base, err := e.home.latest(ctx)
	if err != nil {
		return err
	}
	if old := e.draft; old != nil && base.version != "" &&
		old.base.version == base.version && old.base.undecided == base.undecided {
		return nil
	}
	d := e.draftOf(base)
	for _, apply := range e.changes {
		if err := d.apply(ctx, apply); err != nil {
			return err
		}
	}
	return e.adopt(d)
}

func (e *edit) draftOf(base *state) *draft {
	d := &draft{state: *base, base: base, files: e.files, home: e.home, staged: map[string][]byte{}}
	d.version = ""
	if e.draft != nil {
		d.earlier = e.draft.earlier
	}
	return d
}

// with returns the draft with one more change. earlier is nil, or the snapshot that the change was made from.
func (e *edit) with(ctx context.Context, next change, earlier *parquetstore.Snapshot) (*draft, error) {
	if err := e.rebase(ctx); err != nil {
		return nil, err
	}
	d := *e.draft
	d.updates, d.cleanups, d.staged = slices.Clip(d.updates), slices.Clip(d.cleanups), maps.Clone(d.staged)
	if earlier != nil {
		d.earlier = earlier
	}
	return &d, d.apply(ctx, next)
}

// add makes a change a part of the edit, unless it fails.
func (e *edit) add(ctx context.Context, next change, earlier *parquetstore.Snapshot) error {
	d, err := e.with(ctx, next, earlier)
	if err != nil {
		return err
	}
	if err := e.adopt(d); err != nil {
		return err
	}
	e.changes = append(e.changes, next)
	return nil
}

func (e *edit) adopt(d *draft) error {
	if err := e.account.Reserve(d.stagedBytes); err != nil {
		return err
	}
	if e.draft != nil {
		e.account.Release(e.draft.stagedBytes)
	}
	e.draft = d
	return nil
}

// remove deletes files that no commit refers to. One that stays is left for VACUUM.
func (e *edit) remove(ctx context.Context, files []objectstore.Info) {
	_ = removeAll(context.WithoutCancel(ctx), e.objects, files)
}

func removeAll(ctx context.Context, objects objectstore.Writable, files []objectstore.Info) error {
	return objectstore.ForEach(ctx, objects, len(files), func(ctx context.Context, i int) error {
		return objects.Remove(ctx, files[i])
	})
}

func (d *draft) apply(ctx context.Context, next change) error {
	err := next(ctx, d)
	d.snapshot = nil
	return err
}

// lastAdded stands, in an update, for the id of the schema, spec or order that the one before it has added.
const lastAdded = -1

// update changes the metadata.
func (d *draft) update(updates ...table.Update) error {
	// The base enters the log of earlier files once.
	previous := ""
	if len(d.updates) == 0 && d.metadata == d.base.metadata {
		previous = d.base.url
	}
	metadata, err := table.UpdateTableMetadata(d.metadata, updates, previous)
	if err != nil {
		return fault.New(fault.Invalid, "table %q cannot be changed so: %w", d.files.Name, err)
	}
	d.metadata, d.updates = metadata, append(d.updates, updates...)
	return nil
}

// reader returns a way to the files of the draft as it is now.
func (d *draft) reader() *files {
	f := *d.files
	f.staged, f.location = d.staged, f.Registry.Clean(d.metadata.Location())
	return &f
}

// open returns the draft as queries read it.
func (d *draft) open(ctx context.Context) (*parquetstore.Snapshot, error) {
	if d.snapshot == nil {
		snapshot, err := build(ctx, &origin{state: new(d.state), files: d.reader(), home: d.home}, "", "", d.earlier)
		if err != nil {
			return nil, err
		}
		d.snapshot, d.earlier = snapshot, snapshot
	}
	return d.snapshot, nil
}

// openAfter is [draft.open] for one that has most of its files in common with a snapshot.
func (d *draft) openAfter(ctx context.Context, from *source) (*parquetstore.Snapshot, error) {
	if d.earlier == nil {
		d.earlier = from.snapshot
	}
	return d.open(ctx)
}

// requireSameTable fails unless the draft is of the table that a statement has seen.
func (d *draft) requireSameTable(seen table.Metadata) error {
	if d.metadata == nil || d.metadata.TableUUID() != seen.TableUUID() {
		return conflict(d.files.Name, "dropped or renamed it")
	}
	return (&origin{state: &d.state, files: d.files, home: d.home}).requireWritable()
}

// requireSameDesign fails unless the draft also has the columns and the partitions that a statement has seen.
func (d *draft) requireSameDesign(seen table.Metadata) error {
	if err := d.requireSameTable(seen); err != nil {
		return err
	}
	if !d.metadata.CurrentSchema().Equals(seen.CurrentSchema()) {
		return conflict(d.files.Name, "changed its columns")
	}
	if !d.metadata.PartitionSpec().Equals(seen.PartitionSpec()) {
		return conflict(d.files.Name, "changed its partitions")
	}
	return nil
}

// requireSameRows fails unless the draft also has the rows that a statement has seen.
func (d *draft) requireSameRows(seen *state) error {
	if err := d.requireSameDesign(seen.metadata); err != nil {
		return err
	}
	if d.lineage != seen.lineage {
		return conflict(d.files.Name, "changed its rows")
	}
	return nil
}
