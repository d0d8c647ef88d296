package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"time"

	"github.com/apache/iceberg-go/table"

	"chevron/fault"
	"chevron/objectstore"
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
	// Next is the metadata after the commit, or empty if that drops the table.
	Next json.RawMessage `json:"next,omitempty"`
}

const (
	verdictFolder = "_transactions"
	commitVerdict = "commit"
	abortVerdict  = "abort"
)

// publishJointly is [home.publish] for several tables, which are all in folders.
func publishJointly(ctx context.Context, edits []*edit) error {
	first := edits[0].home.(folder)
	verdictPath := path.Join(verdictFolder, newFileID().String())
	prepared, err := prepareJointly(ctx, edits, first.Objects.URL(verdictPath))
	if len(prepared) == 0 {
		return err
	}
	ctx = objectstore.Unsettled(context.WithoutCancel(ctx))
	if err == nil {
		_, err = first.putOnce(ctx, verdictPath, []byte(commitVerdict))
		if isUnknownOutcome(err) {
			return err
		}
	}
	isSettled := true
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
			isSettled = false
		}
	}
	if isSettled {
		_ = removePath(ctx, first.objects(), verdictPath) // one that stays does no harm
	}
	return cmp.Or(err, lost)
}

// prepareJointly takes the first step. It returns the states that it has published, also if it fails.
func prepareJointly(ctx context.Context, edits []*edit, verdict string) (prepared []*state, err error) {
	for _, e := range edits {
		if err := e.home.(folder).prepare(ctx, e.draft); err != nil {
			return nil, err
		}
	}
	for _, e := range edits {
		part := &joint{Verdict: verdict}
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
	if verdict != commitVerdict {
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
	if path.Base(path.Dir(url)) != verdictFolder {
		return nil, "", f.Damaged("its last commit is decided by %q, which is not in a folder %s", url, verdictFolder)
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
	if age := time.Since(time.UnixMilli(prepared.file.Modified)); age.Abs() < f.patience() {
		return errOvertaken
	}
	objects, path, err := f.locateVerdict(prepared.header.Joint.Verdict)
	if err == nil {
		err = requireWritableStore(f.Name, objects)
	}
	if err != nil {
		return err
	}
	_, err = objectstore.Put(ctx, objects.(objectstore.Writable), path, []byte(abortVerdict))
	if err != nil && fault.CodeOf(err) != fault.AlreadyExists {
		return err
	}
	return errOvertaken
}
