package lakehouse

import (
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/cache"
	"chevron/objectstore"
)

// definitionFolders has the folder of a root in which each NAME.sql is a definition of a kind.
var definitionFolders = map[catalog.DefinitionKind]string{
	catalog.ViewDefinition:  "_views",
	catalog.MacroDefinition: "_macros",
}

const (
	definitionSuffix = ".sql"
	// maxDefinitionBytes is far more than people write. It keeps a misplaced file from being read into memory.
	maxDefinitionBytes = 1 << 20
)

func isDefinitionFile(name string) bool {
	return isPlainName(name) && strings.EqualFold(path.Ext(name), definitionSuffix)
}

// definitionPath returns where in its root a new definition goes.
func definitionPath(kind catalog.DefinitionKind, name string) string {
	if kind == catalog.SchemaDefinition {
		return schemaMarker
	}
	return definitionFolders[kind] + "/" + name + definitionSuffix
}

func definitionName(root *place, file string) catalog.Name {
	if file == schemaMarker {
		return root.name
	}
	return catalog.Name{Schema: root.name.Schema, Table: strings.TrimSuffix(path.Base(file), path.Ext(file))}
}

// DefinitionNames implements [catalog.Definitions].
func (v *View) DefinitionNames(ctx context.Context, kind catalog.DefinitionKind) (names []catalog.Name, _ error) {
	places, err := v.allPlaces(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range places {
		if !p.isRoot() {
			continue
		}
		files, err := listFolder(v.moment.In(ctx), p.objects, definitionFolders[kind], isDefinitionFile)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			name := definitionName(p, file.Path)
			if _, isEdited := v.edits.definition(kind, name); !isEdited && !file.Folder {
				names = append(names, name)
			}
		}
	}
	names = append(names, v.edits.savedNames(kind)...)
	slices.SortFunc(names, catalog.Name.Compare)
	return names, nil
}

// Definition implements [catalog.Definitions].
func (v *View) Definition(
	ctx context.Context, kind catalog.DefinitionKind, name catalog.Name,
) (*catalog.Definition, error) {
	root, err := v.rootOf(ctx, name.Schema)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, catalog.NoDefinition(kind, name)
	}
	found, isEdited := v.edits.definition(kind, catalog.Name{Schema: root.name.Schema, Table: name.Table})
	if !isEdited {
		found, err = v.committedDefinition(ctx, root, kind, name.Table)
	}
	if found == nil && err == nil {
		err = catalog.NoDefinition(kind, name)
	}
	return found, err
}

// committedDefinition returns a definition of a root as the statement is to see it, or nil.
func (v *View) committedDefinition(
	ctx context.Context, root *place, kind catalog.DefinitionKind, name string,
) (*catalog.Definition, error) {
	key := definitionKeyOf(kind, catalog.Name{Schema: root.name.Schema, Table: name})
	if err := v.awaitCommitsOf(ctx, key); err != nil {
		return nil, err
	}
	found, _, err := v.storedDefinition(ctx, root, kind, name)
	if before, isKept := v.versionBefore(key); isKept {
		return before.(*catalog.Definition), nil
	}
	return found, err
}

// storedDefinition returns a definition of a root with its file, or nil. It reads again if the file is being replaced.
func (v *View) storedDefinition(
	ctx context.Context, root *place, kind catalog.DefinitionKind, name string,
) (*catalog.Definition, *objectstore.Info, error) {
	const attempts = 5 // each fails only if yet another writer has come in the time that a read takes
	for attempt := 1; ; attempt++ {
		file, err := findDefinition(v.moment.In(ctx), root.objects, kind, name)
		if file == nil {
			return nil, nil, err
		}
		text, err := v.texts.read(ctx, root.objects, *file)
		switch {
		case err == nil || fault.CodeOf(err) == fault.Invalid:
			name := definitionName(root, file.Path)
			return &catalog.Definition{Kind: kind, Name: name, Text: text, Unreadable: err}, file, nil
		case fault.CodeOf(err) != fault.Changed || attempt == attempts:
			return nil, nil, err
		}
		v.moment = new(objectstore.Moment)
	}
}

func findDefinition(
	ctx context.Context, objects objectstore.Store, kind catalog.DefinitionKind, name string,
) (*objectstore.Info, error) {
	if kind == catalog.SchemaDefinition {
		return findChild(ctx, objects, "", schemaMarker, false)
	}
	return findChild(ctx, objects, definitionFolders[kind], name+definitionSuffix, false)
}

// definitionTexts remembers what was read of definitions, which saves a request to a bucket for each use of one.
type definitionTexts struct {
	*cache.Cache[fileVersion, string]
}

type fileVersion struct{ url, version string }

func newDefinitionTexts() definitionTexts {
	const limit = 8 << 20 // some thousands of views
	return definitionTexts{cache.New[fileVersion, string](limit, nil)}
}

func (t definitionTexts) read(ctx context.Context, objects objectstore.Store, file objectstore.Info) (string, error) {
	key := fileVersion{objects.URL(file.Path), file.Version}
	if text, ok := t.Get(key); ok {
		return text, nil
	}
	if file.Size > maxDefinitionBytes {
		return "", definitionTooLarge(file.Path)
	}
	// The first half of a query may be a query too, without its WHERE.
	writers, err := objects.AwaitWriters(ctx, file, func() error { return nil })
	if err != nil {
		return "", err
	}
	content, err := objectstore.ReadAll(ctx, objects, file)
	if err != nil {
		return "", err
	}
	text, err := decodeDefinition(content)
	if err != nil {
		return "", fault.New(fault.Invalid, "file %q is not Unicode text; save it as UTF-8", file.Path)
	}
	if !file.Fresh && writers != objectstore.SomeWriters {
		t.Put(key, text, int64(len(key.url)+len(text)))
	}
	return text, nil
}

func definitionTooLarge(file string) error {
	return fault.New(fault.Invalid,
		"file %q is over the limit of %d MiB for a view or a macro", file, maxDefinitionBytes>>20)
}

// decodeDefinition undoes what editors and git do to a file: a byte order mark, UTF-16, and CRLF as the end of every
// line. A file that the engine wrote has a line that ends in LF alone, so a CRLF within its strings stays.
func decodeDefinition(content []byte) (string, error) {
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	text, _, err := transform.String(decoder, string(content))
	if strings.Count(text, "\r\n") == strings.Count(text, "\n") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return text, err
}
