package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"time"

	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/lakehouse/format"
	"chevron/objectstore"
	"chevron/parquetstore"
)

// A joint commit changes several tables in folders, all or none. It has three steps:
//
//  1. Each table gets a metadata file with its old state, and the new one in the header.
//  2. A file in _transactions/ is made, with the verdict "commit". That is the moment of the commit.
//  3. Each table gets a metadata file with the new state, which other engines see. The verdict is then deleted.
//
// A reader who finds a file of step 1 looks up the verdict. A writer waits for it, and in the end makes it "abort".

// joint is one table's part in a joint commit.
type joint struct {
	// Verdict is the URL of the file that decides it.
	Verdict string `json:"verdict"`
	// Attempt follows "commit" in a verdict that several attempts share, so that it counts for only one of them.
	Attempt string `json:"attempt,omitempty"`
	// Next is the metadata after the commit, or empty if that drops the table.
	Next json.RawMessage `json:"next,omitempty"`
}

// TransactionsFolder is the folder of a root that has the files of commits that are under way.
const TransactionsFolder = "_transactions"

const (
	commitVerdict = "commit"
	abortVerdict  = "abort"
)

// Verdict is the file that decides a joint commit.
type Verdict struct {
	Objects objectstore.Writable
	Path    string
	// subject is what errors name.
	subject catalog.Name
}

// NewVerdict returns one that does not exist yet, in the root of a store.
func NewVerdict(objects objectstore.Writable, subject catalog.Name) *Verdict {
	return &Verdict{objects, path.Join(TransactionsFolder, newFileID().String()), subject}
}

// Abort makes the verdict "abort" unless there is one, and reports whether that is "commit".
func (v *Verdict) Abort(ctx context.Context) (isCommitted bool, _ error) {
	_, err := objectstore.Put(ctx, v.Objects, v.Path, []byte(abortVerdict))
	if fault.CodeOf(err) != fault.AlreadyExists {
		return false, err
	}
	content, err := readVerdict(ctx, v.Objects, v.Path)
	return content != abortVerdict, err // only a writer that has finished deletes its verdict
}

// Joint ties a commit to what goes with it. The zero value has nothing.
type Joint struct {
	// Verdict, if set, decides more than the tables. It is deleted only once Committed has succeeded.
	Verdict   *Verdict
	Committed func(context.Context) error
	// Deciding, if set, is called before each attempt to make a verdict, with the tables as they are until then.
	Deciding func([]Past)
}

// Past is a table as it was before a commit, which may be that there was none.
type Past struct {
	Name  catalog.Name
	home  folder
	state *state
}

// Exists reports whether there was a table.
func (p Past) Exists() bool { return p.state.metadata != nil }

// Open is [OpenFolder] at that time.
func (p Past) Open(ctx context.Context) (*parquetstore.Snapshot, error) {
	return p.home.open(ctx, p.state)
}

// publishJointly is [home.publish] for several tables, which are all in folders.
func publishJointly(ctx context.Context, edits []*edit, with Joint) error {
	verdict, part := with.Verdict, joint{}
	if verdict == nil {
		verdict = NewVerdict(edits[0].objects, edits[0].name)
	} else {
		part.Attempt = " " + newFileID().String()
	}
	part.Verdict = verdict.Objects.URL(verdict.Path)
	prepared, err := prepareJointly(ctx, edits, part)
	if err != nil && len(prepared) == 0 {
		return err
	}
	ctx = objectstore.Unsettled(context.WithoutCancel(ctx))
	if err == nil {
		if with.Deciding != nil {
			with.Deciding(slice.Map(edits, func(e *edit) Past { return Past{e.name, e.home.(folder), e.draft.base} }))
		}
		err = verdict.commit(ctx, part.Attempt)
		if isUnknownOutcome(err) {
			return err
		}
	}
	isNeeded := with.Verdict != nil && (err != nil || with.Committed(ctx) != nil)
	var lost error
	for i, base := range prepared {
		next := *edits[i].draft.base
		if err == nil {
			next = edits[i].draft.state
		}
		switch failure := edits[i].home.(folder).settle(ctx, base, &next); {
		case errors.Is(failure, errOvertaken) && err == nil:
			lost = unknownOutcome(edits[i].name,
				errors.New("another engine wrote to it during the commit, so only the other tables may have changed"))
		case failure != nil:
			isNeeded = true
		}
	}
	if !isNeeded {
		_ = removePath(ctx, verdict.Objects, verdict.Path) // one that stays does no harm
	}
	return cmp.Or(err, lost)
}

func (v *Verdict) commit(ctx context.Context, attempt string) error {
	root := folder{&format.Table{Name: v.subject, Objects: v.Objects}}
	_, err := root.putOnce(ctx, v.Path, []byte(commitVerdict+attempt))
	if errors.Is(err, errOvertaken) && attempt != "" {
		return conflict(v.subject, "taken this slow commit for a dead one")
	}
	return err
}

// prepareJointly takes the first step. It returns the states that it has published, also if it fails.
func prepareJointly(ctx context.Context, edits []*edit, common joint) (prepared []*state, err error) {
	for _, e := range edits {
		if err := e.home.(folder).prepare(ctx, e.draft); err != nil {
			return nil, err
		}
	}
	for _, e := range edits {
		part := new(common)
		if e.draft.metadata != nil {
			part.Next, err = json.Marshal(e.draft.metadata)
			if err != nil {
				return prepared, err
			}
		}
		old := *e.draft.base
		old.header = &header{Dropped: old.metadata == nil, Joint: part}
		if err := e.home.(folder).putNext(ctx, e.draft.base, &old); err != nil {
			return prepared, err
		}
		prepared = append(prepared, &old)
	}
	return prepared, nil
}

// settle takes the last step for one table. It fails with errOvertaken if another engine has committed on top of
// the first step, since that knows nothing of the verdict.
func (f folder) settle(ctx context.Context, prepared, next *state) error {
	next.header = &header{Dropped: next.metadata == nil}
	err := f.putNext(ctx, prepared, next)
	if err == nil {
		f.announce(ctx, prepared, next)
	}
	if !errors.Is(err, errOvertaken) {
		return err
	}
	file, err := f.Objects.Stat(ctx, f.metadataPath(prepared.nextName()))
	if err != nil {
		return errOvertaken
	}
	if isOwn, err := f.wroteMetadata(ctx, file); isOwn || err != nil {
		return err
	}
	return errOvertaken
}

// resolve returns what a file of the first step stands for. It fails with errOvertaken if that is no longer the last.
func (f folder) resolve(ctx context.Context, prepared *state) (*state, error) {
	verdict, err := f.readVerdict(ctx, prepared.header.Joint.Verdict)
	if err != nil {
		return nil, err
	}
	resolved := *prepared
	if verdict == "" {
		resolved.undecided = true
		if isSettled, err := f.exists(ctx, prepared.nextName()); isSettled || err != nil {
			return nil, cmp.Or(err, errOvertaken)
		}
	}
	if verdict != commitVerdict+prepared.header.Joint.Attempt {
		return &resolved, nil
	}
	resolved.metadata, resolved.manifests, resolved.version = nil, nil, prepared.version+commitVerdict
	if next := prepared.header.Joint.Next; next != nil {
		resolved.metadata, err = table.ParseMetadataBytes(next)
		if err != nil {
			return nil, f.Damaged("%q: %w", prepared.file.Path, err)
		}
	}
	resolved.lineage = lineageOf(resolved.metadata)
	return &resolved, nil
}

// readVerdict returns "" if there is none.
func (f folder) readVerdict(ctx context.Context, url string) (string, error) {
	objects, path, err := f.locateVerdict(url)
	if err != nil {
		return "", err
	}
	return readVerdict(ctx, objects, path)
}

func readVerdict(ctx context.Context, objects objectstore.Store, path string) (string, error) {
	// The verdict must be looked up after the metadata, so not in a listing from the start of the statement.
	ctx = new(objectstore.Moment).In(objectstore.Unsettled(ctx))
	file, err := objects.Stat(ctx, path)
	var content []byte
	if err == nil {
		content, err = objectstore.ReadAll(ctx, objects, file)
	}
	if code := fault.CodeOf(err); code == fault.NotFound || code == fault.Changed {
		return "", nil
	}
	return string(content), err
}

func (f folder) locateVerdict(url string) (objectstore.Store, string, error) {
	if path.Base(path.Dir(url)) != TransactionsFolder {
		return nil, "", f.Damaged(
			"its last commit is decided by %q, which is not in a folder %s", url, TransactionsFolder)
	}
	objects, path, err := f.Locate(f.Registry.Clean(url))
	if err != nil {
		return nil, "", fault.New(fault.CodeOf(err),
			"table %q is part of an unfinished transaction whose outcome cannot be read: %w", f.Name, err)
	}
	return objects, path, nil
}

// outwait aborts a joint commit whose writer seems to have died.
// It fails with errOvertaken, so that its caller looks again.
func (f folder) outwait(ctx context.Context, prepared *state) error {
	if age := time.Since(time.UnixMilli(prepared.file.Modified)); age.Abs() < Patience(f.Objects) {
		return errOvertaken
	}
	objects, path, err := f.locateVerdict(prepared.header.Joint.Verdict)
	if err == nil {
		err = requireWritableStore(f.Name, objects)
	}
	if err != nil {
		return err
	}
	_, err = (&Verdict{Objects: objects.(objectstore.Writable), Path: path}).Abort(ctx)
	return cmp.Or(err, errOvertaken)
}
