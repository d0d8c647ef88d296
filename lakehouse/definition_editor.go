package lakehouse

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"chevron/catalog"
	"chevron/fault"
	"chevron/objectstore"
)

// definitionEditor is a transaction's changes to definitions and schemas. It implements [catalog.DefinitionEditor].
// A nil editor has none.
type definitionEditor struct {
	lake *Lake

	guard sync.Mutex
	files map[definitionKey]*definitionEdit
	// schemas has, by name in lower case, those that were created, and nil for those that were dropped.
	schemas map[string]*place
	// mayBeEmpty has the folders of the schemas that were created or dropped.
	mayBeEmpty []string
}

// definitionKey has its name in lower case.
type definitionKey struct {
	kind catalog.DefinitionKind
	name catalog.Name
}

func definitionKeyOf(kind catalog.DefinitionKind, name catalog.Name) definitionKey {
	return definitionKey{kind, folded(name)}
}

func folded(name catalog.Name) catalog.Name {
	return catalog.Name{Schema: strings.ToLower(name.Schema), Table: strings.ToLower(name.Table)}
}

// definitionEdit is a change to the file of one definition.
type definitionEdit struct {
	key     definitionKey
	objects objectstore.Writable
	// nextPath, if set, is where it goes after it was dropped, which may be in another letter case.
	path, nextPath string
	// before and after are nil for no file. stored is the file that is there now, or nil.
	before, after *catalog.Definition
	stored        *objectstore.Info
}

func (l *Lake) newDefinitionEditor() *definitionEditor {
	return &definitionEditor{lake: l, files: map[definitionKey]*definitionEdit{}, schemas: map[string]*place{}}
}

func (e *definitionEditor) lakeView() *View {
	v := e.lake.View(func(catalog.Name) bool { return true })
	v.edits = e
	return v
}

// schema returns a schema that the transaction has created, or nil for one that it has dropped.
func (e *definitionEditor) schema(name string) (_ *place, isEdited bool) {
	if e == nil {
		return nil, false
	}
	e.guard.Lock()
	defer e.guard.Unlock()
	p, isEdited := e.schemas[strings.ToLower(name)]
	return p, isEdited
}

func (e *definitionEditor) createdSchemas() []*place {
	if e == nil {
		return nil
	}
	e.guard.Lock()
	defer e.guard.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(e.schemas)), func(p *place) bool { return p == nil })
}

// definition returns one that the transaction has saved, or nil for one that it has dropped.
func (e *definitionEditor) definition(
	kind catalog.DefinitionKind, name catalog.Name,
) (_ *catalog.Definition, isEdited bool) {
	if e == nil {
		return nil, false
	}
	e.guard.Lock()
	defer e.guard.Unlock()
	if edit := e.files[definitionKeyOf(kind, name)]; edit != nil {
		return edit.after, true
	}
	return nil, false
}

func (e *definitionEditor) savedNames(kind catalog.DefinitionKind) (names []catalog.Name) {
	if e == nil {
		return nil
	}
	e.guard.Lock()
	defer e.guard.Unlock()
	for key, edit := range e.files {
		if key.kind == kind && edit.after != nil {
			names = append(names, edit.after.Name)
		}
	}
	return names
}

// newViews returns the views that the transaction has saved where there was none.
func (e *definitionEditor) newViews() (names []catalog.Name) {
	e.guard.Lock()
	defer e.guard.Unlock()
	for key, edit := range e.files {
		if key.kind == catalog.ViewDefinition && edit.before == nil && edit.after != nil {
			names = append(names, edit.after.Name)
		}
	}
	return names
}

// SaveDefinition implements [catalog.DefinitionEditor].
func (e *definitionEditor) SaveDefinition(ctx context.Context, definition, old *catalog.Definition) error {
	if definition.Kind != catalog.SchemaDefinition {
		if err := checkFileName(definition.Kind, definition.Name.Table); err != nil {
			return err
		}
	}
	if len(definition.Text) > maxDefinitionBytes {
		return definitionTooLarge(definitionPath(definition.Kind, definition.Name.Table))
	}
	root, err := e.folderOf(ctx, definition.Name.Schema)
	if err != nil {
		return err
	}
	return e.editFile(ctx, root, definition.Kind, definition.Name.Table, old, &definition.Text)
}

// DropDefinition implements [catalog.DefinitionEditor].
func (e *definitionEditor) DropDefinition(ctx context.Context, old *catalog.Definition) error {
	root, err := e.folderOf(ctx, old.Name.Schema)
	if err != nil {
		return err
	}
	return e.editFile(ctx, root, old.Kind, old.Name.Table, old, nil)
}

func checkFileName(kind catalog.DefinitionKind, name string) error {
	const maxNameBytes = 200 // file systems allow 255, of which a suffix and an unfinished upload need some
	if !isPlainName(name) || len(name) > maxNameBytes || strings.TrimSpace(name) != name {
		return fault.New(fault.Invalid, "the name %q of a %s is also that of a file, so it cannot start with a dot, "+
			"start or end with a space, or have a slash, a control character or more than %d bytes",
			name, kind, maxNameBytes)
	}
	return nil
}

func (e *definitionEditor) folderOf(ctx context.Context, schema string) (*place, error) {
	root, err := e.lakeView().rootOf(ctx, schema)
	if root == nil && err == nil {
		err = fault.New(fault.Invalid,
			"the schema %q is not a served folder, so it cannot hold views, macros or a comment; use another", schema)
	}
	return root, err
}

func writableFolder(root *place) (objectstore.Writable, error) {
	objects, ok := root.objects.(objectstore.Writable)
	if !ok {
		return nil, fault.New(fault.Denied, "the storage of the schema %q is read-only", root.name.Schema)
	}
	return objects, nil
}

// editFile gives a definition another text, or for nil removes it.
func (e *definitionEditor) editFile(
	ctx context.Context, root *place, kind catalog.DefinitionKind, name string, old *catalog.Definition, text *string,
) error {
	objects, err := writableFolder(root)
	if err != nil {
		return err
	}
	before, stored, err := e.lakeView().storedDefinition(ctx, root, kind, name)
	if err != nil {
		return err
	}
	e.guard.Lock()
	defer e.guard.Unlock()
	key := definitionKeyOf(kind, catalog.Name{Schema: root.name.Schema, Table: name})
	edit := e.files[key]
	if edit == nil {
		edit = &definitionEdit{key, objects, definitionPath(kind, name), "", before, before, stored}
		if stored != nil {
			edit.path = stored.Path
		}
	}
	if (edit.after == nil) != (old == nil) || old != nil && old.Text != edit.after.Text {
		return edit.conflict()
	}
	if old == nil {
		edit.nextPath = definitionPath(kind, name)
	}
	edit.after = nil
	if text != nil {
		spelled := definitionName(root, cmp.Or(edit.nextPath, edit.path))
		edit.after = &catalog.Definition{Kind: kind, Name: spelled, Text: *text}
	}
	e.files[key] = edit
	return nil
}

func (edit *definitionEdit) conflict() error {
	return fault.New(fault.Changed, "somebody else has changed %q in the meantime; try again", edit.path)
}

// CreateSchema implements [catalog.DefinitionEditor].
func (e *definitionEditor) CreateSchema(ctx context.Context, schema string) error {
	if e.lake.defaultRoot() == nil {
		return fault.New(fault.Unsupported, "a schema is made in a served folder, and there is none; serve one")
	}
	if err := checkFileName(catalog.SchemaDefinition, schema); err != nil {
		return err
	}
	objects, err := writableFolder(e.lake.defaultRoot())
	if err != nil {
		return err
	}
	// A folder that is left from a schema with this name keeps its spelling.
	folder := path.Join(schemasFolder, schema)
	if left, err := findChild(ctx, objects, schemasFolder, schema, true); err != nil {
		return err
	} else if left != nil {
		folder = left.Path
	}
	if err := makeFolder(ctx, objects, folder); err != nil {
		return err
	}
	root, err := e.lake.schemaPlace(path.Base(folder))
	if err != nil {
		return err
	}
	if err := e.editFile(ctx, root, catalog.SchemaDefinition, "", nil, new("")); err != nil {
		return err
	}
	e.setSchema(root.name.Schema, root)
	return nil
}

// makeFolder makes an empty folder in a store that has such, which cannot be opened as a store before.
func makeFolder(ctx context.Context, objects objectstore.Writable, folder string) error {
	if objects.Remote() {
		return nil
	}
	file, err := objectstore.Put(ctx, objects, path.Join(folder, "."+rand.Text()), nil)
	if err != nil {
		return err
	}
	return objects.Remove(context.WithoutCancel(ctx), file)
}

// DropSchema implements [catalog.DefinitionEditor].
func (e *definitionEditor) DropSchema(ctx context.Context, schema string) error {
	v := e.lakeView()
	root, err := v.rootOf(ctx, schema)
	if err != nil {
		return err
	}
	if root == nil {
		return fault.New(fault.NotFound, "there is no schema %q", schema)
	}
	if v.servedRoot(schema) != nil {
		return fault.New(fault.Denied,
			"the schema %q is served by the server's configuration; only one from CREATE SCHEMA can be dropped", schema)
	}
	marker, err := v.Definition(ctx, catalog.SchemaDefinition, root.name)
	if err == nil {
		err = e.DropDefinition(ctx, marker)
	}
	if err != nil && fault.CodeOf(err) != fault.NotFound {
		return err
	}
	e.setSchema(root.name.Schema, nil)
	return nil
}

func (e *definitionEditor) setSchema(schema string, root *place) {
	e.guard.Lock()
	defer e.guard.Unlock()
	e.schemas[strings.ToLower(schema)] = root
	e.mayBeEmpty = append(e.mayBeEmpty, path.Join(schemasFolder, schema))
}

func (e *definitionEditor) hasChanges() bool {
	e.guard.Lock()
	defer e.guard.Unlock()
	return len(e.files)+len(e.schemas) > 0
}

// changedFiles returns the edits that have something to do.
// New files come first, so that another server sees both names in the course of a rename, and not neither.
func (e *definitionEditor) changedFiles() []*definitionEdit {
	e.guard.Lock()
	defer e.guard.Unlock()
	var saved, dropped []*definitionEdit
	for _, edit := range e.files {
		switch {
		case edit.after != nil && edit.nextPath != "" && edit.nextPath != edit.path:
			// To some file systems these are one file.
			from, to := *edit, *edit
			from.after = nil
			to.path, to.before, to.stored = edit.nextPath, nil, nil
			saved = append(saved, &from, &to)
		case edit.after != nil:
			saved = append(saved, edit)
		case edit.before != nil:
			dropped = append(dropped, edit)
		}
	}
	return slices.Concat(saved, dropped)
}

// store makes the file hold a text, or for nil removes it.
func (edit *definitionEdit) store(ctx context.Context, text *string) (err error) {
	var now *objectstore.Info
	switch {
	case text != nil:
		now, err = edit.write(ctx, *text)
	case edit.stored != nil:
		err = edit.objects.Remove(ctx, *edit.stored)
	}
	if code := fault.CodeOf(err); code == fault.Changed || code == fault.AlreadyExists {
		return edit.conflict()
	}
	if err == nil {
		edit.stored = now
	}
	return err
}

func (edit *definitionEdit) write(ctx context.Context, text string) (*objectstore.Info, error) {
	upload, err := edit.objects.Create(ctx, edit.path)
	if err != nil {
		return nil, err
	}
	defer upload.Discard()
	if _, err := io.WriteString(upload, text); err != nil {
		return nil, err
	}
	var file objectstore.Info
	if edit.stored == nil {
		file, err = upload.Publish(ctx)
	} else {
		file, err = upload.Replace(ctx, *edit.stored)
	}
	return &file, err
}

// rollback forgets the changes, and removes the folders of schemas that have come to nothing.
func (e *definitionEditor) rollback() {
	e.guard.Lock()
	defer e.guard.Unlock()
	for _, folder := range e.mayBeEmpty {
		objects, err := writableFolder(e.lake.defaultRoot())
		if err != nil || objects.Remote() {
			break
		}
		for _, name := range append(slices.Collect(maps.Values(definitionFolders)), "") {
			// This fails for a folder that is not empty, and an empty one that stays is no schema.
			_ = objects.Remove(context.Background(), objectstore.Info{Path: path.Join(folder, name), Folder: true})
		}
	}
	clear(e.files)
	clear(e.schemas)
	e.mayBeEmpty = nil
}
