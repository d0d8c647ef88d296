package viewstore

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"chevron/catalog"
	"chevron/fault"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/types"
)

const (
	// listingLife is how long a listing of the manifests serves at most. In a bucket, where each costs a request,
	// that is how long another server's refresh may go unnoticed. Until then its queries compute more themselves.
	listingLife = 10 * time.Second
	// settlingTime is how long after a change a folder may change again and keep its time.
	settlingTime = 100 * time.Millisecond
)

// Store is the stored rows of a lake's views. It is safe for concurrent use.
type Store struct {
	objects objectstore.Store
	files   *parquetstore.Store

	index   atomic.Pointer[Index]
	listing sync.Mutex
	// changes counts what this store has written, and the manifests that it has found to be gone.
	changes atomic.Int64
}

// New returns the store in a lake's first folder. It reads through the caches of files.
func New(objects objectstore.Store, files *parquetstore.Store) *Store {
	s := &Store{objects: objects, files: files}
	s.index.Store(new(Index))
	return s
}

// Index is the views that had stored rows at one time. It is immutable.
type Index struct {
	// byPath has the view of each manifest, and byTable each sound one under its first table.
	byPath  map[string]*View
	byTable map[catalog.Name][]*View
	stamp   stamp
	listed  time.Time
}

// stamp differs after any change to the manifests, other than by another server in a bucket.
type stamp struct {
	changes, modified int64
	folder            string
}

// View is one version of a view's manifest.
type View struct {
	Name   catalog.Name
	Tables []catalog.Name
	// Location is the folder of its rows. Rows and Bytes are of all its files.
	Location    string
	Rows, Bytes int64
	Segments    int
	Refreshed   time.Time

	store *Store
	info  objectstore.Info
	// fingerprint is "" if the manifest is damaged.
	fingerprint, rowsFolder string
	doubts                  atomic.Int64
	// remoteFiles has the [objectstore.Info] of each file in a bucket that has been looked up, by name.
	remoteFiles sync.Map
}

// Index returns the views as they are now. It takes one look at a local folder, however many there are.
func (s *Store) Index(ctx context.Context) *Index {
	now := stamp{changes: s.changes.Load()}
	if !s.objects.Remote() {
		folder, err := s.objects.Stat(ctx, rootFolder)
		if err != nil {
			return new(Index)
		}
		now.modified, now.folder = folder.Modified, folder.Version
	}
	isCurrent := func(x *Index) bool {
		isSettled := x.listed.Sub(time.UnixMilli(now.modified)).Abs() > settlingTime
		return x.stamp == now && isSettled && time.Since(x.listed) < listingLife
	}
	last := s.index.Load()
	if isCurrent(last) {
		return last
	}
	// Any index gives right answers, so nobody waits for another's request.
	if !s.objects.Remote() {
		s.listing.Lock()
	} else if !s.listing.TryLock() {
		return last
	}
	defer s.listing.Unlock()
	if last = s.index.Load(); isCurrent(last) {
		return last
	}
	index := &Index{byPath: last.byPath, byTable: last.byTable, stamp: now, listed: time.Now()}
	// A folder that cannot be listed, perhaps for lack of a right, is not tried again by every statement.
	if err := s.list(ctx, index); err != nil && ctx.Err() != nil {
		return last
	}
	s.index.Store(index)
	return index
}

// Forget has the next statement list the views anew, since the last listing may have been out of date.
func (s *Store) Forget() { s.changes.Add(1) }

// list gives an index the present views. It takes over those that the index has, if they are unchanged.
func (s *Store) list(ctx context.Context, index *Index) error {
	isManifest := func(name string) bool { return strings.HasSuffix(name, manifestSuffix) }
	infos, err := s.listFolder(ctx, rootFolder, isManifest)
	if err != nil {
		return err
	}
	views := make([]*View, len(infos))
	var unread []int
	for i, info := range infos {
		if known := index.byPath[info.Path]; known != nil && known.info.Version == info.Version {
			views[i] = known
		} else {
			unread = append(unread, i)
		}
	}
	err = objectstore.ForEach(ctx, s.objects, len(unread), func(ctx context.Context, i int) (err error) {
		views[unread[i]], err = s.readView(ctx, infos[unread[i]])
		return err
	})
	if err != nil {
		return err
	}
	slices.SortFunc(views, func(a, b *View) int { return a.Name.Compare(b.Name) })
	index.byPath, index.byTable = map[string]*View{}, map[catalog.Name][]*View{}
	for _, view := range views {
		index.byPath[view.info.Path] = view
		if view.fingerprint != "" {
			index.byTable[view.Tables[0]] = append(index.byTable[view.Tables[0]], view)
		}
	}
	return nil
}

// listFolder is [objectstore.Store.List] for a folder that may not exist.
func (s *Store) listFolder(ctx context.Context, folder string, wanted func(string) bool) ([]objectstore.Info, error) {
	children, err := s.objects.List(objectstore.Unsettled(ctx), folder, wanted)
	if code := fault.CodeOf(err); code == fault.NotFound || code == fault.Changed {
		return nil, nil
	}
	return children, err
}

// readView returns a view with no fingerprint for a manifest that is damaged.
func (s *Store) readView(ctx context.Context, info objectstore.Info) (*View, error) {
	view := &View{store: s, info: info}
	m, err := view.manifest(ctx)
	if isDamage(err) || err == nil && manifestPath(m.name()) != info.Path {
		return view, nil
	} else if err != nil {
		return nil, err
	}
	view.Name, view.Refreshed, view.Segments = m.name(), m.Refreshed, len(m.Segments)
	view.fingerprint, view.rowsFolder, view.Location = m.Fingerprint, m.folder(), s.objects.URL(m.folder())
	for _, table := range m.Tables {
		view.Tables = append(view.Tables, catalog.Name{Schema: table.Schema, Table: table.Table})
	}
	for _, f := range m.files() {
		view.Rows += f.Rows
		view.Bytes += f.Bytes
	}
	return view, nil
}

// current returns the view of a manifest as it is now, whatever the index has, or nil if there is none.
func (s *Store) current(ctx context.Context, name catalog.Name) (*View, error) {
	info, err := s.objects.Stat(objectstore.Unsettled(ctx), manifestPath(name))
	if fault.CodeOf(err) == fault.NotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if known := s.index.Load().byPath[info.Path]; known != nil && known.info.Version == info.Version {
		return known, nil
	}
	return s.readView(ctx, info)
}

// Over returns the views that read no tables but some of these, in an order that depends only on the two.
func (x *Index) Over(tables []catalog.Name) (views []*View) {
	isOther := func(table catalog.Name) bool { return !slices.Contains(tables, table) }
	for i, table := range tables {
		if slices.Contains(tables[:i], table) {
			continue
		}
		for _, view := range x.byTable[table] {
			if !slices.ContainsFunc(view.Tables, isOther) {
				views = append(views, view)
			}
		}
	}
	return views
}

// Find returns the view with a name, or nil if it has no manifest or a damaged one.
func (x *Index) Find(name catalog.Name) *View {
	if view := x.byPath[manifestPath(name)]; view != nil && view.fingerprint != "" {
		return view
	}
	return nil
}

// Has reports whether the rows were computed under a fingerprint.
func (v *View) Has(fingerprint string) bool { return v.fingerprint == checksumOf(fingerprint) }

// Suspect has the files checked again before their next use. It is for a query that has failed while reading them.
func (v *View) Suspect() {
	v.doubts.Add(1)
	v.remoteFiles.Clear()
	v.store.changes.Add(1)
}

type manifestKey struct{ url, version string }

// manifest returns what the caller must not change. It grows with the files of the tables, so it is only cached.
func (v *View) manifest(ctx context.Context) (*manifest, error) {
	s := v.store
	key := manifestKey{s.objects.URL(v.info.Path), v.info.Version}
	m, err := parquetstore.Derive(s.files, key, func() (*manifest, int64, error) {
		// The text, a copy of its content, and what that is decoded to.
		const copies = 3
		account := s.files.Account("reading the manifest of a materialized view")
		defer account.Close()
		if err := account.Reserve(copies * v.info.Size); err != nil {
			return nil, 0, err
		}
		text, err := objectstore.ReadAll(ctx, s.objects, v.info)
		if err != nil {
			return nil, 0, err
		}
		m, err := decodeManifest(text)
		return m, 2 * v.info.Size, err
	})
	if err != nil && fault.CodeOf(err) == fault.Changed {
		s.changes.Add(1)
	}
	return m, err
}

// folder returns the files of the view's rows. In a bucket each is looked up once, since none ever changes.
func (v *View) folder(m *manifest, columns []types.Field) *rowFolder {
	folder := v.store.newRowFolder(m.folder(), columns)
	folder.doubts = v.doubts.Load()
	if !v.store.objects.Remote() {
		return folder
	}
	folder.stat = func(ctx context.Context, name string) (objectstore.Info, error) {
		if known, ok := v.remoteFiles.Load(name); ok {
			return known.(objectstore.Info), nil
		}
		info, err := v.store.objects.Stat(ctx, path.Join(folder.path, name))
		if err == nil {
			v.remoteFiles.Store(name, info)
		}
		return info, err
	}
	return folder
}
