package lakehouse

import (
	"context"
	"path"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/objectstore"
)

// Each folder in the default root's schemasFolder is a further root. It is a schema if it holds a table, a definition
// or a schemaMarker. So it is the same in a folder as in a bucket or in git, neither of which has empty folders.
const (
	schemasFolder = "_schemas"
	schemaMarker  = "_schema.txt"
)

func isRootOf(schema string) func(*place) bool {
	return func(p *place) bool { return sameName(p.name, catalog.Name{Schema: schema}) }
}

// servedRoot returns the root that the configuration gives a schema, or nil.
func (l *Lake) servedRoot(schema string) *place {
	if schema == "" || strings.EqualFold(schema, catalog.DefaultSchema) {
		return l.defaultRoot()
	}
	return l.placeCalled(catalog.Name{Schema: schema})
}

// placeOf returns the single table with a name, or else what [View.rootOf] does.
func (v *View) placeOf(ctx context.Context, name catalog.Name) (*place, error) {
	if p := v.placeCalled(name); p != nil {
		return p, nil
	}
	return v.rootOf(ctx, name.Schema)
}

// rootOf returns the folder of a schema, or nil if it has none.
func (v *View) rootOf(ctx context.Context, schema string) (*place, error) {
	if p := v.servedRoot(schema); p != nil || v.defaultRoot() == nil {
		return p, nil
	}
	if p, isEdited := v.edits.schema(schema); isEdited {
		return p, nil
	}
	ctx = v.moment.In(ctx)
	folder, err := findChild(ctx, v.defaultRoot().objects, schemasFolder, schema, true)
	if folder == nil {
		return nil, err
	}
	return v.schemaIn(ctx, folder.Path)
}

// schemaIn returns the schema that a folder of the default root is, or nil.
func (v *View) schemaIn(ctx context.Context, folder string) (*place, error) {
	objects := v.defaultRoot().objects
	_, err := objects.Stat(ctx, path.Join(folder, schemaMarker))
	if fault.CodeOf(err) == fault.NotFound {
		var isUsed bool
		if isUsed, err = v.holdsAnything(ctx, objects, folder); !isUsed {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	return v.schemaPlace(path.Base(folder))
}

// holdsAnything reports whether the folder of a schema has a definition, or what may be a table.
func (l *Lake) holdsAnything(ctx context.Context, objects objectstore.Store, folder string) (bool, error) {
	children, err := listFolder(ctx, objects, folder, fileset.IsVisible)
	children = slices.DeleteFunc(children, func(child objectstore.Info) bool {
		return l.isVacant(ctx, objects, child.Path)
	})
	for _, definitions := range definitionFolders {
		if err == nil && len(children) == 0 {
			children, err = listFolder(ctx, objects, path.Join(folder, definitions), isDefinitionFile)
		}
	}
	return len(children) > 0, err
}

func (l *Lake) schemaPlace(schema string) (*place, error) {
	url := l.defaultRoot().objects.URL(path.Join(schemasFolder, schema))
	objects, err := l.registry.Folder(url)
	if err != nil {
		return nil, err
	}
	return &place{name: catalog.Name{Schema: schema}, objects: objects, urls: []string{url}}, nil
}

// allPlaces returns the places that are served, and then the schemas in the default root.
func (v *View) allPlaces(ctx context.Context) ([]*place, error) {
	if v.defaultRoot() == nil {
		return v.places, nil
	}
	ctx = v.moment.In(ctx)
	folders, err := listFolder(ctx, v.defaultRoot().objects, schemasFolder, isPlainName)
	if err != nil {
		return nil, err
	}
	places := slices.Concat(v.places, v.edits.createdSchemas())
	for _, folder := range folders {
		schema := path.Base(folder.Path)
		if _, isEdited := v.edits.schema(schema); isEdited || !folder.Folder || v.servedRoot(schema) != nil {
			continue
		}
		p, err := v.schemaIn(ctx, folder.Path)
		if err != nil {
			return nil, err
		}
		if p != nil {
			places = append(places, p)
		}
	}
	return places, nil
}

// Schemas implements [catalog.Definitions].
func (v *View) Schemas(ctx context.Context) (schemas []string, _ error) {
	places, err := v.allPlaces(ctx)
	for _, p := range places {
		if p.isRoot() {
			schemas = append(schemas, p.name.Schema)
		}
	}
	slices.Sort(schemas)
	return schemas, err
}

// isPlainName reports whether a name is that of one child of a folder, and not of an editor's hidden file.
func isPlainName(name string) bool {
	return name != "" && name[0] != '.' && !strings.ContainsFunc(name, func(r rune) bool {
		return r == '/' || r == '\\' || r < ' '
	})
}

// listFolder is [objectstore.Store.List] for a folder that may not exist.
func listFolder(
	ctx context.Context, objects objectstore.Store, folder string, wanted func(name string) bool,
) ([]objectstore.Info, error) {
	children, err := objects.List(ctx, folder, wanted)
	if code := fault.CodeOf(err); code == fault.NotFound || code == fault.Changed {
		return nil, nil
	}
	return children, err
}

// findChild returns the file, or the folder, that has a name as it is spelled or else in any letter case, or nil.
func findChild(
	ctx context.Context, objects objectstore.Store, folder, name string, isFolder bool,
) (*objectstore.Info, error) {
	if !isPlainName(name) {
		return nil, nil
	}
	// In a bucket, a listing costs no more than to ask for one name.
	if !objects.Remote() {
		if exact, err := objects.Stat(ctx, path.Join(folder, name)); err == nil && exact.Folder == isFolder {
			return &exact, nil
		}
	}
	children, err := listFolder(ctx, objects, folder, func(child string) bool { return strings.EqualFold(child, name) })
	children = slices.DeleteFunc(children, func(child objectstore.Info) bool { return child.Folder != isFolder })
	exact := slices.IndexFunc(children, func(child objectstore.Info) bool { return path.Base(child.Path) == name })
	switch {
	case err != nil || len(children) == 0:
		return nil, err
	case exact < 0 && len(children) > 1:
		return nil, fault.New(fault.Invalid,
			"%q could be %q or %q; rename one of them", name, children[0].Path, children[1].Path)
	}
	return &children[max(exact, 0)], nil
}
