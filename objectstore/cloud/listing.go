package cloud

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"chevron/fault"
	"chevron/objectstore"
)

// query asks for the keys that start with a prefix.
type query struct {
	prefix string
	// shallow stops at the next slash, and returns folders for what lies beyond.
	shallow bool
	// firstPage, if not zero, asks for about that many keys and no more.
	firstPage int32
}

// list returns the answer to a query, in the order of keys, and whether it is complete.
func (s *Store) list(ctx context.Context, q query) (found []objectstore.Info, complete bool, _ error) {
	request := ListRequest{Prefix: s.prefix + q.prefix, Shallow: q.shallow, Limit: q.firstPage}
	for listed := 0; !complete && (q.firstPage == 0 || listed < int(q.firstPage)); {
		page, err := retry(ctx, func() (Page, error) { return s.api.List(ctx, request) })
		if err != nil {
			return nil, false, s.explain(ctx, q.prefix, err)
		}
		for _, key := range page.Keys {
			if name, under := strings.CutPrefix(key.Path, s.prefix); under && name != "" {
				key.Path, key.Folder = name, strings.HasSuffix(name, "/")
				found = append(found, key)
			}
		}
		listed += len(page.Keys)
		request.After, complete = page.Next, page.Next == ""
	}
	slices.SortFunc(found, func(a, b objectstore.Info) int { return strings.Compare(a.Path, b.Path) })
	return found, complete, nil
}

// inventory is all the keys of a store that fit one page.
// With it a statement costs one request, however many tables it names.
type inventory struct{ keys []objectstore.Info }

// inventory returns nil if there are too many keys, or no [objectstore.Moment] to keep them for.
func (s *Store) inventory(ctx context.Context) *inventory {
	const pageSize = 1000
	if s.large.Load() {
		return nil
	}
	keys, isKnown := s.listed.Keys(ctx, s.client.writes.Load(), func(ctx context.Context) ([]objectstore.Info, bool) {
		keys, complete, err := s.list(ctx, query{firstPage: pageSize})
		if !complete {
			s.large.Store(err == nil || fault.CodeOf(err) == fault.Denied)
		}
		return keys, complete
	})
	if !isKnown {
		return nil
	}
	return &inventory{keys}
}

func (i *inventory) under(prefix string) []objectstore.Info {
	from, _ := slices.BinarySearchFunc(i.keys, prefix, func(key objectstore.Info, prefix string) int {
		return strings.Compare(key.Path, prefix)
	})
	to := from
	for to < len(i.keys) && strings.HasPrefix(i.keys[to].Path, prefix) {
		to++
	}
	return i.keys[from:to]
}

// keys answers a query with at least what it asks for.
func (s *Store) keys(ctx context.Context, q query) ([]objectstore.Info, error) {
	if known := s.inventory(ctx); known != nil {
		return known.under(q.prefix), nil
	}
	keys, _, err := s.list(ctx, q)
	return keys, err
}

// Check implements [objectstore.Store]. It fails unless the store can be listed.
func (s *Store) Check(ctx context.Context) error {
	_, _, err := s.list(ctx, query{firstPage: 1})
	return err
}

// Stat implements [objectstore.Store]. An empty object with others under its name is a folder, as Hadoop means it.
func (s *Store) Stat(ctx context.Context, path string) (objectstore.Info, error) {
	if path == "" {
		return objectstore.Info{Folder: true}, nil
	}
	info, err := s.head(ctx, path)
	if err == nil && info.Size > 0 || err != nil && fault.CodeOf(err) != fault.NotFound {
		return info, err
	}
	switch under, err := s.keys(ctx, query{prefix: path + "/", firstPage: 1}); {
	case err != nil:
		return objectstore.Info{}, err
	case len(under) > 0:
		return objectstore.Info{Path: path, Folder: true}, nil
	}
	return info, err
}

func (s *Store) head(ctx context.Context, path string) (objectstore.Info, error) {
	if known := s.inventory(ctx); known != nil {
		if keys := known.under(path); len(keys) > 0 && keys[0].Path == path {
			return keys[0], nil
		}
		return objectstore.Info{}, objectstore.Missing(path)
	}
	object, err := s.describe(ctx, path)
	switch {
	case StatusOf(err) == http.StatusNotFound:
		return objectstore.Info{}, objectstore.Missing(path)
	case err != nil:
		return objectstore.Info{}, s.explain(ctx, path, err)
	}
	object.Path = path
	return object.Info, nil
}

// describe asks the service itself, and returns its error as it is.
func (s *Store) describe(ctx context.Context, path string) (Object, error) {
	return retry(ctx, func() (Object, error) { return s.api.Head(ctx, s.prefix+path) })
}

// List implements [objectstore.Store].
func (s *Store) List(ctx context.Context, folder string, wanted func(name string) bool) ([]objectstore.Info, error) {
	prefix := asPrefix(folder)
	keys, err := s.keys(ctx, query{prefix: prefix, shallow: true})
	byName := map[string]objectstore.Info{}
	for _, key := range keys {
		name, _, isFolder := strings.Cut(key.Path[len(prefix):], "/")
		switch {
		case !isName(name) || byName[name].Size > 0 || !wanted(name):
		case isFolder:
			byName[name] = objectstore.Info{Path: prefix + name, Folder: true}
		default:
			byName[name] = key
		}
	}
	return slices.SortedFunc(maps.Values(byName), comparePaths), err
}

// Walk implements [objectstore.Store].
func (s *Store) Walk(
	ctx context.Context, folder string, selector objectstore.Selector,
) (objects []objectstore.Info, _ error) {
	prefix := asPrefix(folder)
	keys, err := s.keys(ctx, query{prefix: prefix})
	all := inventory{keys}
	for _, key := range keys {
		isFolder := key.Folder || key.Size == 0 && len(all.under(key.Path+"/")) > 0
		if !isFolder && selectsPath(selector, key.Path[len(prefix):]) {
			objects = append(objects, key)
		}
	}
	slices.SortFunc(objects, comparePaths)
	return objects, err
}

func selectsPath(selector objectstore.Selector, path string) bool {
	names := strings.Split(path, "/")
	for i, name := range names {
		if name != "" && !selector.Selects(name, i < len(names)-1) {
			return false
		}
	}
	return true
}

func isName(name string) bool { return name != "" && name != "." && name != ".." }

func comparePaths(a, b objectstore.Info) int { return objectstore.ComparePaths(a.Path, b.Path) }
