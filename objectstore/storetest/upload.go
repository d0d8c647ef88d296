package storetest

import (
	"bytes"
	"context"

	"chevron/objectstore"
)

type upload struct {
	bytes.Buffer
	store *store
	path  string
}

func (s *store) Create(_ context.Context, path string) (objectstore.Upload, error) {
	if err := objectstore.CheckPath(path); err != nil {
		return nil, err
	}
	return &upload{store: s, path: path}, nil
}

func (u *upload) Discard() {}

func (u *upload) Publish(ctx context.Context) (objectstore.Info, error) {
	return u.putOver(ctx, "", objectstore.Taken(u.path))
}

func (u *upload) Replace(ctx context.Context, old objectstore.Info) (objectstore.Info, error) {
	return u.putOver(ctx, old.Version, objectstore.Superseded(u.path))
}

// putOver fails with refusal unless the object has a version, which is "" if there is none.
func (u *upload) putOver(ctx context.Context, version string, refusal error) (objectstore.Info, error) {
	m, key := u.store.memory, u.store.prefix+u.path
	if err := m.beforeWrite(ctx, u.path); err != nil {
		return objectstore.Info{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.objects[key].version != version {
		return objectstore.Info{}, refusal
	}
	m.put(key, u.Bytes())
	return objectstore.Info{Path: u.path, Size: int64(u.Len()), Version: m.objects[key].version}, nil
}

func (s *store) Remove(ctx context.Context, info objectstore.Info) error {
	if err := s.memory.beforeWrite(ctx, info.Path); err != nil {
		return err
	}
	if info.Folder && len(s.children(info.Path)) > 0 {
		return objectstore.Superseded(info.Path)
	}
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	if o, exists := s.memory.objects[s.prefix+info.Path]; exists && o.version != info.Version {
		return objectstore.Superseded(info.Path)
	}
	delete(s.memory.objects, s.prefix+info.Path)
	return nil
}

func (m *Memory) beforeWrite(ctx context.Context, path string) error {
	if m.BeforeWrite == nil {
		return ctx.Err()
	}
	return m.BeforeWrite(ctx, path)
}
