// Package storetest is an [objectstore.Writable] in memory, for tests, and the test that all such stores must pass.
// It also shows how little a store needs.
package storetest

import (
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"chevron/objectstore"
)

// Memory holds the objects of all the buckets of the scheme mem, whose alias is memory. The zero value is empty.
type Memory struct {
	// Remote is what its stores say of themselves.
	Remote bool
	// BeforeRead, if set, is called at the start of each read, and its error fails the read.
	BeforeRead func(ctx context.Context, path string, offset, size int64) error
	// BeforeWrite, if set, is called before an object is published or removed, and its error fails that.
	BeforeWrite func(ctx context.Context, path string) error

	mu sync.Mutex
	// objects is keyed by BUCKET/PATH.
	objects map[string]object
	writes  int
}

type object struct {
	content []byte
	version string
}

// Put writes a new version of the object BUCKET/PATH.
func (m *Memory) Put(key string, content []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.put(key, content)
}

func (m *Memory) put(key string, content []byte) {
	if m.objects == nil {
		m.objects = map[string]object{}
	}
	m.writes++
	m.objects[key] = object{content, strconv.Itoa(m.writes)}
}

// Scheme returns the scheme of the locations mem://BUCKET/PATH.
func (m *Memory) Scheme() objectstore.Scheme {
	open := func(bucket, folder string) (objectstore.Store, error) { return m.Store(path.Join(bucket, folder)), nil }
	return objectstore.Scheme{Name: "mem", Aliases: []string{"memory"}, Open: open}
}

// Store returns the store whose root is BUCKET or BUCKET/FOLDER.
func (m *Memory) Store(root string) objectstore.Writable { return &store{m, root + "/"} }

type store struct {
	memory *Memory
	// prefix ends with a slash.
	prefix string
}

func (s *store) URL(path string) string              { return "mem://" + s.prefix + path }
func (s *store) RealURL(path string) (string, error) { return s.URL(path), nil }
func (s *store) Check(context.Context) error         { return nil }
func (s *store) Verify(objectstore.Info) error       { return nil }
func (s *store) Remote() bool                        { return s.memory.Remote }
func (s *store) Close()                              {}

func (s *store) AwaitWriters(context.Context, objectstore.Info, func() error) (objectstore.Writers, error) {
	return objectstore.NoWriters, nil
}

// entries describes every object and folder of the store, by path.
func (s *store) entries() map[string]objectstore.Info {
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	entries := map[string]objectstore.Info{"": {Folder: true}}
	for key, o := range s.memory.objects {
		name, isInside := strings.CutPrefix(key, s.prefix)
		if !isInside {
			continue
		}
		entries[name] = objectstore.Info{Path: name, Size: int64(len(o.content)), Version: o.version}
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			entries[folder] = objectstore.Info{Path: folder, Folder: true}
		}
	}
	return entries
}

func (s *store) Stat(_ context.Context, path string) (objectstore.Info, error) {
	info, exists := s.entries()[path]
	if !exists {
		return info, objectstore.Missing(path)
	}
	return info, nil
}

func (s *store) List(_ context.Context, folder string, wanted func(string) bool) ([]objectstore.Info, error) {
	isUnwanted := func(c objectstore.Info) bool { return !wanted(path.Base(c.Path)) }
	return slices.DeleteFunc(s.children(folder), isUnwanted), nil
}

func (s *store) children(folder string) (children []objectstore.Info) {
	entries := s.entries()
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if name != "" && path.Dir(name) == path.Clean(folder) {
			children = append(children, entries[name])
		}
	}
	return children
}

func (s *store) Walk(_ context.Context, folder string, selector objectstore.Selector) ([]objectstore.Info, error) {
	return s.walk(folder, selector), nil
}

func (s *store) walk(folder string, selector objectstore.Selector) (objects []objectstore.Info) {
	for _, child := range s.children(folder) {
		switch {
		case !selector.Selects(path.Base(child.Path), child.Folder):
		case child.Folder:
			objects = append(objects, s.walk(child.Path, selector)...)
		default:
			objects = append(objects, child)
		}
	}
	return objects
}

func (s *store) Read(ctx context.Context, info objectstore.Info, offset int64, buffer []byte) error {
	if hook := s.memory.BeforeRead; hook != nil {
		if err := hook(ctx, info.Path, offset, int64(len(buffer))); err != nil {
			return err
		}
	}
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	o := s.memory.objects[s.prefix+info.Path]
	if o.version != info.Version {
		return objectstore.Changed(info.Path)
	}
	copy(buffer, o.content[offset:])
	return nil
}
