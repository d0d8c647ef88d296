package viewstore

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"chevron/catalog"
	"chevron/fault"
	"chevron/filewriter"
	"chevron/internal/slice"
	"chevron/objectstore"
	"chevron/statsfile"
	"chevron/types"
	"chevron/vector"
)

// fileBytes keeps what one damaged or replaced file costs to check again within a fraction of a second.
const fileBytes = 256 << 20

func (s *Store) asWritable() (objectstore.Writable, error) {
	writable, ok := s.objects.(objectstore.Writable)
	if !ok {
		return nil, fault.New(fault.Denied, "%q cannot be written", s.objects.URL(rootFolder))
	}
	return writable, nil
}

// write stores the rows that produce gives. It returns no file if there are none.
func (r *refresh) write(ctx context.Context, produce func(Sink) error) ([]file, error) {
	if err := r.protect(ctx); err != nil {
		return nil, err
	}
	columns := make([]filewriter.Column, len(r.subject.Columns))
	for i, column := range r.subject.Columns {
		columns[i].Field = types.Field{Name: storedName(i), Type: StoredType(column.Type)}
	}
	objects := &hashingStore{Writable: r.writable}
	writer, err := filewriter.New(objects, filewriter.Options{
		Format: filewriter.Parquet{}, Columns: columns, FileBytes: fileBytes, Account: r.Account,
		Path: func([]types.Value, int) string { return path.Join(r.folder.path, rand.Text()+".parquet") },
	})
	if err != nil {
		return nil, err
	}
	defer writer.Discard()
	err = produce(func(worker catalog.Worker, rows *vector.Batch) error { return writer.Write(ctx, worker, rows) })
	if err != nil {
		return nil, err
	}
	written, err := writer.Finish(ctx)
	if err != nil {
		return nil, err
	}
	files := make([]file, len(written))
	for i, w := range written {
		r.written = append(r.written, w.Info)
		files[i] = file{Name: path.Base(w.Path), Bytes: w.Size, Rows: w.Rows, Checksum: objects.checksumOf(w.Path)}
	}
	if len(written) == 0 {
		return nil, nil
	}
	if err := r.checkProtected(); err != nil {
		return nil, err
	}
	_, err = r.newPart(ctx, written[0].Info, r.subject.Columns) // a type that does not come back is refused now
	return files, err
}

// hashingStore notes the checksum of each object that is written through it.
type hashingStore struct {
	objectstore.Writable
	hashes sync.Map
}

type hashingUpload struct {
	objectstore.Upload
	hash *xxh3.Hasher
}

func (s *hashingStore) Create(ctx context.Context, path string) (objectstore.Upload, error) {
	upload, err := s.Writable.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	hash := xxh3.New()
	s.hashes.Store(path, hash)
	return hashingUpload{upload, hash}, nil
}

func (u hashingUpload) Write(content []byte) (int, error) {
	_, _ = u.hash.Write(content) // it never fails
	return u.Upload.Write(content)
}

func (s *hashingStore) checksumOf(path string) string {
	hash, _ := s.hashes.Load(path)
	return checksumText(hash.(*xxh3.Hasher).Sum128())
}

// localTable is a table that knows where its parts are on this machine.
type localTable interface {
	LocalFilesOf(ctx context.Context, parts []int) ([]string, error)
}

// protect makes the folder of the rows, and shuts out of it whoever may not read all the files that they come from.
// The folder never gains a reader, so only the files that are new to it are looked at.
func (r *refresh) protect(ctx context.Context) error {
	folder := r.objects.URL(r.folder.path)
	if r.protected != nil || !objectstore.IsLocal(folder) {
		return nil
	}
	var sources []string
	hasNewParts, stored := false, r.boxesWithRows()
	for table, source := range r.subject.Sources {
		parts := positionsOf(r.subject.partsOutside(table, stored))
		if len(parts) == 0 {
			continue
		}
		hasNewParts = true
		var files []string
		if local, ok := source.Table.(localTable); ok {
			var err error
			if files, err = local.LocalFilesOf(ctx, parts); err != nil {
				return err
			}
		}
		if files == nil { // nothing is known of its readers
			sources = nil
			break
		}
		sources = append(sources, files...)
	}
	// The folders above are for all views, whose manifests have no rows.
	err := os.MkdirAll(r.objects.URL(rowsFolder), 0o777)
	if _, absence := os.Stat(folder); err == nil && (hasNewParts || absence != nil) {
		err = statsfile.ProtectFolder(folder, sources)
	}
	if err == nil {
		r.protected, err = os.Stat(folder)
	}
	if err != nil {
		return fault.New(fault.Denied, "cannot make the folder of its rows: %w", err)
	}
	return nil
}

var errDropped = fault.New(fault.Changed, "the stored rows were removed during the refresh; run the statement again")

// checkProtected fails if the folder has been removed, and a write has made it again for more readers.
func (r *refresh) checkProtected() error {
	if r.protected == nil {
		return nil
	}
	if now, err := os.Stat(r.objects.URL(r.folder.path)); err != nil || now.Mode()&^r.protected.Mode() != 0 {
		return errDropped
	}
	return nil
}

// discardWritten removes the files that no manifest has listed. One that stays is swept later.
func (r *refresh) discardWritten(ctx context.Context) {
	for _, info := range r.written {
		_ = r.writable.Remove(context.WithoutCancel(ctx), info)
	}
	r.written = nil
}

func (r *refresh) manifest() *manifest {
	m := &manifest{
		Schema: r.subject.Name.Schema, View: r.subject.Name.Table, Fingerprint: checksumOf(r.subject.Fingerprint),
		Folder: path.Base(r.folder.path), Refreshed: time.Now().UTC(),
		Empty: slice.Map(r.empty, box.listed), Summary: r.summary, FutileRows: r.futileRows,
	}
	for _, source := range r.subject.Sources {
		name := source.Table.Name()
		table := listedTable{name.Schema, name.Table, make([]byte, 0, identityBytes*len(source.Identities))}
		for _, identity := range source.Identities {
			table.Parts = append(table.Parts, identity[:]...)
		}
		m.Tables = append(m.Tables, table)
	}
	for _, s := range r.segments {
		boxes := slice.Map(s.boxes, box.listed)
		m.Segments = append(m.Segments, listedSegment{boxes, s.files, s.summarized, s.shuffled})
	}
	return m
}

// publish writes the manifest, also over one that another server has written meanwhile. The two may share files,
// which neither has deleted yet.
func (r *refresh) publish(ctx context.Context) error {
	m := r.manifest()
	// A failure does not show that the manifest is not there, so from here on its files stay.
	r.written = slices.DeleteFunc(r.written, func(info objectstore.Info) bool {
		return slices.ContainsFunc(m.files(), func(f file) bool { return f.Name == path.Base(info.Path) })
	})
	const attempts = 5 // each fails only if yet another server has written in the time that a write takes
	for attempt := 1; ; attempt++ {
		err := r.replace(ctx, r.last, m)
		code := fault.CodeOf(err)
		if err != nil && (code != fault.Changed && code != fault.AlreadyExists || attempt == attempts) {
			return err
		}
		current, readErr := r.current(ctx, m.name())
		if readErr != nil {
			return readErr
		}
		if current == nil && r.last != nil {
			return errDropped
		}
		r.last = current
		if err == nil {
			return nil
		}
	}
}

// replace writes a manifest in the place of another, which may be nil, and retires the files that only that one has.
func (s *Store) replace(ctx context.Context, last *View, m *manifest) error {
	if last != nil && last.rowsFolder == m.folder() {
		old, err := last.manifest(ctx)
		if err != nil {
			return err
		}
		m.Retired = s.retiredAfter(ctx, old, m)
	}
	text, err := m.encode()
	if err != nil {
		return fmt.Errorf("encoding its manifest: %w", err)
	}
	writable, err := s.asWritable()
	if err != nil {
		return err
	}
	upload, err := writable.Create(ctx, manifestPath(m.name()))
	if err != nil {
		return err
	}
	defer upload.Discard()
	if _, err := upload.Write(text); err != nil {
		return err
	}
	defer s.changes.Add(1)
	if last == nil {
		_, err = upload.Publish(ctx)
	} else {
		_, err = upload.Replace(ctx, last.info)
	}
	return err
}

// retiredAfter returns the [manifest.Retired] of a manifest that follows another. It forgets the files that are gone.
func (s *Store) retiredAfter(ctx context.Context, old, m *manifest) map[string]time.Time {
	retired := map[string]time.Time{}
	if len(old.Retired) > 0 {
		isRetired := func(name string) bool { return !old.Retired[name].IsZero() }
		left, _ := s.listFolder(ctx, m.folder(), isRetired) // a file that is forgotten is only deleted sooner
		for _, info := range left {
			retired[path.Base(info.Path)] = old.Retired[path.Base(info.Path)]
		}
	}
	for _, f := range old.files() {
		retired[f.Name] = time.Now().UTC()
	}
	for _, f := range m.files() {
		delete(retired, f.Name)
	}
	return retired
}
