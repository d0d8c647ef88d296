package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"sync/atomic"
	"weak"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/semaphore"

	"chevron/fault"
	"chevron/fileset"
	"chevron/lakehouse/format"
	"chevron/objectstore"
	"chevron/parquetstore"
)

// folder is the home of a table that has no catalog. As in Hadoop's catalog, a commit is the making of the next
// vN.metadata.json, which only one writer can do. The version hint follows, and merely saves a listing.
type folder struct{ *format.Table }

// header is the first field of each metadata file that is written here. Other engines ignore it, and do not pass it on.
type header struct {
	// Dropped says that there is no table. To other engines it is an empty one.
	Dropped bool   `json:"dropped,omitempty"`
	Joint   *joint `json:"joint,omitempty"`
}

const headerStart = `{"chevron":`

// shared is what the statements of this process share of a table. Losing it costs only time.
type shared struct {
	// last is the last state that was read or written. Its memory is charged to the snapshot that keeps it alive.
	last atomic.Pointer[weak.Pointer[state]]
	// committing spares the writers of one process from overtaking each other.
	committing *semaphore.Weighted
}

func sharedOf(t *format.Table) *shared {
	type key struct{ url string }
	const ownBytes = 512
	fresh := &shared{committing: semaphore.NewWeighted(1)}
	kept, err := parquetstore.Derive(t.Store, key{t.Objects.URL(t.Folder)}, func() (*shared, int64, error) {
		return fresh, ownBytes, nil
	})
	if err != nil {
		return fresh
	}
	return kept
}

func (f folder) metadataPath(name string) string {
	return path.Join(f.Folder, fileset.IcebergMetadata, name)
}

// objects may be called once [requireWritableStore] has passed.
func (f folder) objects() objectstore.Writable { return f.Objects.(objectstore.Writable) }

// exists reports whether the folder of the metadata has a file.
func (f folder) exists(ctx context.Context, name string) (bool, error) {
	_, err := f.Objects.Stat(objectstore.Unsettled(ctx), f.metadataPath(name))
	if fault.CodeOf(err) == fault.NotFound {
		return false, nil
	}
	return err == nil, err
}

// latest implements [home].
func (f folder) latest(ctx context.Context) (*state, error) {
	for {
		file, err := currentFile(objectstore.Unsettled(ctx), f.Table)
		if errors.Is(err, errNoCommit) {
			return &state{}, nil
		} else if err != nil {
			return nil, err
		}
		s, err := f.read(ctx, file)
		if err != nil || s.header == nil || s.header.Joint == nil {
			return s, err
		}
		if s, err := f.resolve(ctx, s); !errors.Is(err, errOvertaken) {
			return s, err
		}
	}
}

// read returns the state in a metadata file, which it parses only if it is not the one from last time.
func (f folder) read(ctx context.Context, file objectstore.Info) (*state, error) {
	shared := sharedOf(f.Table)
	if last := shared.last.Load(); last != nil {
		s := last.Value()
		if s != nil && s.version != "" && s.file.Path == file.Path && s.file.Version == file.Version {
			return s, nil
		}
	}
	s, err := readMetadata(ctx, f.Table, file)
	if err != nil {
		return nil, err
	}
	if s.header != nil && s.header.Dropped {
		s.metadata, s.lineage = nil, ""
	}
	shared.last.Store(new(weak.Make(s)))
	return s, nil
}

// setFile records the metadata file of a state.
func (s *state) setFile(t *format.Table, file objectstore.Info) {
	// A file that was written here never changes, so its version can be trusted at once.
	file.Fresh = file.Fresh && s.header == nil
	s.file, s.url, s.version = file, t.Objects.URL(file.Path), objectstore.VersionOf(s.lineage, file)
}

// publish implements [home].
func (f folder) publish(ctx context.Context, d *draft) error {
	if err := f.prepare(ctx, d); err != nil {
		return err
	}
	next := d.state
	next.header = &header{Dropped: d.metadata == nil}
	if err := f.putNext(ctx, d.base, &next); err != nil {
		return err
	}
	f.announce(ctx, d.base, &next)
	return nil
}

// prepare does what must come before a commit, and has no effect without it.
func (f folder) prepare(ctx context.Context, d *draft) error {
	if d.base.undecided {
		return f.outwait(ctx, d.base)
	}
	if d.metadata == nil || d.base.metadata == nil {
		return f.markVacant(ctx)
	}
	return nil
}

// nextName returns the name of the metadata file that follows a state's.
func (s *state) nextName() string {
	number, _ := numberIn(committedName, s.file)
	return fmt.Sprintf("v%d.metadata.json", number+1)
}

// putNext makes a state, whose file it sets, the one that follows base. It fails with errOvertaken if another does.
func (f folder) putNext(ctx context.Context, base, next *state) error {
	content, err := f.encode(next)
	if err != nil {
		return err
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	// From here on, giving up would leave the outcome unknown.
	ctx = objectstore.Unsettled(context.WithoutCancel(ctx))
	number, _ := numberIn(committedName, base.file)
	// Another engine may compress its file, which then has another name.
	if _, err := findNamed(ctx, f.Table, fmt.Sprint("v", number+1)); fault.CodeOf(err) != fault.NotFound {
		return cmp.Or(err, errOvertaken)
	}
	file, err := f.putOnce(ctx, f.metadataPath(base.nextName()), content)
	if err != nil {
		return err
	}
	next.bytes = int64(len(content)) * parsedMetadataFactor
	next.lineage, next.undecided = lineageOf(next.metadata), false
	next.setFile(f.Table, file)
	return f.requireUnbroken(ctx, base, next)
}

// putOnce makes a file whose existence decides a commit.
func (f folder) putOnce(ctx context.Context, path string, content []byte) (objectstore.Info, error) {
	file, err := objectstore.Put(ctx, f.objects(), path, content)
	switch {
	case err == nil:
		return file, nil
	case fault.CodeOf(err) == fault.AlreadyExists:
		return file, errOvertaken
	}
	// A request to a remote store may yet take effect.
	if _, statErr := f.Objects.Stat(ctx, path); fault.CodeOf(statErr) == fault.NotFound && !f.Objects.Remote() {
		return file, err
	}
	return file, unknownOutcome(f.Name, err)
}

// requireUnbroken undoes a commit whose number was free only because the file with that number had been deleted.
// Files are deleted from the oldest on, so the one before it is then gone too.
func (f folder) requireUnbroken(ctx context.Context, base, next *state) error {
	if base.file.Path == "" {
		return nil
	}
	if _, err := f.Objects.Stat(ctx, base.file.Path); fault.CodeOf(err) != fault.NotFound {
		if err != nil {
			return unknownOutcome(f.Name, err)
		}
		return nil
	}
	if err := f.objects().Remove(ctx, next.file); err != nil {
		return unknownOutcome(f.Name, err)
	}
	if base.metadata == nil {
		return errOvertaken
	}
	return unknownOutcome(f.Name, errors.New("it was dropped, or many other commits were made, in the meantime"))
}

// encode returns the content of a state's metadata file.
func (f folder) encode(s *state) ([]byte, error) {
	metadata := s.metadata
	if metadata == nil {
		placeholder := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "dropped", Type: iceberg.BooleanType{}})
		var err error
		metadata, err = table.NewMetadata(placeholder, iceberg.UnpartitionedSpec, table.UnsortedSortOrder,
			f.Objects.URL(f.Folder), nil)
		if err != nil {
			return nil, err
		}
	}
	first, err := json.Marshal(s.header)
	if err != nil {
		return nil, err
	}
	rest, err := json.Marshal(metadata)
	return bytes.Join([][]byte{[]byte(headerStart), first, []byte(","), bytes.TrimPrefix(rest, []byte("{"))}, nil), err
}

// announce follows a commit. Nothing depends on it, so it reports no failure.
func (f folder) announce(ctx context.Context, base, next *state) {
	ctx = objectstore.Unsettled(context.WithoutCancel(ctx))
	sharedOf(f.Table).last.Store(new(weak.Make(next)))
	number, _ := numberIn(committedName, next.file)
	_ = f.raiseHint(ctx, number)
	if base.metadata == nil && next.metadata != nil {
		_ = f.removeNamed(ctx, fileset.IcebergVacant)
	}
}

// raiseHint makes the version hint at least a number. Some engines read no further than it says.
func (f folder) raiseHint(ctx context.Context, number int) (err error) {
	const attempts = 5
	for range attempts {
		err = f.tryToRaiseHint(ctx, number)
		if code := fault.CodeOf(err); code != fault.Changed && code != fault.AlreadyExists {
			break
		}
	}
	return err
}

func (f folder) tryToRaiseHint(ctx context.Context, number int) error {
	hintPath, content := f.metadataPath(fileset.IcebergHint), []byte(strconv.Itoa(number))
	old, err := f.Objects.Stat(ctx, hintPath)
	if fault.CodeOf(err) == fault.NotFound {
		_, err = objectstore.Put(ctx, f.objects(), hintPath, content)
		return err
	} else if err != nil {
		return err
	}
	text, err := objectstore.ReadAll(ctx, f.Objects, old)
	if hinted, _ := strconv.Atoi(string(bytes.TrimSpace(text))); err != nil || hinted >= number {
		return err
	}
	upload, err := f.objects().Create(ctx, hintPath)
	if err != nil {
		return err
	}
	defer upload.Discard()
	if _, err := upload.Write(content); err != nil {
		return err
	}
	_, err = upload.Replace(ctx, old)
	return err
}

// markVacant says that the folder may hold no table. The data files of one that is being created are then not taken
// for plain Parquet, and a listing knows to look whether the table has been dropped.
func (f folder) markVacant(ctx context.Context) error {
	if isMarked, err := f.exists(ctx, fileset.IcebergVacant); isMarked || err != nil {
		return err
	}
	_, err := objectstore.Put(ctx, f.objects(), f.metadataPath(fileset.IcebergVacant), nil)
	if fault.CodeOf(err) == fault.AlreadyExists {
		return nil
	}
	return err
}

// IsVacant reports whether a folder is that of a table which has been dropped, or is still being created.
func IsVacant(ctx context.Context, t *format.Table) bool {
	// A failure is left for the statement that opens the table to report.
	if isMarked, _ := (folder{t}).exists(ctx, fileset.IcebergVacant); !isMarked {
		return false
	}
	s, err := folder{t}.latest(ctx)
	return err == nil && s.metadata == nil
}

// removeNamed deletes a file in the folder of the metadata, if it is there.
func (f folder) removeNamed(ctx context.Context, name string) error {
	return removePath(ctx, f.objects(), f.metadataPath(name))
}

func removePath(ctx context.Context, objects objectstore.Writable, path string) error {
	file, err := objects.Stat(objectstore.Unsettled(ctx), path)
	if fault.CodeOf(err) == fault.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	return objects.Remove(ctx, file)
}

// wroteMetadata reports whether a metadata file was written here.
func (f folder) wroteMetadata(ctx context.Context, file objectstore.Info) (bool, error) {
	start := make([]byte, min(file.Size, int64(len(headerStart))))
	err := f.Objects.Read(ctx, file, 0, start)
	return string(start) == headerStart, err
}
