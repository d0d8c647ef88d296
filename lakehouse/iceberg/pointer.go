package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"
	"weak"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/lakehouse/format"
	"chevron/lakehouse/metastore"
	"chevron/objectstore"
)

// pointerCatalog is a catalog that knows only where each table's current metadata file is, so that the files are read
// and written here. It implements [service].
type pointerCatalog struct{ store metastore.Store }

func (c pointerCatalog) close() { c.store.Close() }

func (c pointerCatalog) tables(ctx context.Context) ([]catalog.Name, error) {
	names, err := c.store.Tables(ctx)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	return names, nil
}

func (c pointerCatalog) open(ctx context.Context, t *format.Table) (*files, *state, error) {
	name, s, err := c.load(ctx, t, t.Name)
	if err != nil {
		return nil, nil, err
	}
	t.Name = name
	t.Objects, t.Folder, err = t.Locate(t.Registry.Clean(s.metadata.Location()))
	return &files{Table: t}, s, err
}

func (c pointerCatalog) latest(ctx context.Context, at *cataloged) (*state, error) {
	_, s, err := c.load(ctx, at.table, at.name)
	return s, err
}

// load returns a table's name as the catalog spells it, and its latest state.
func (c pointerCatalog) load(ctx context.Context, t *format.Table, name catalog.Name) (catalog.Name, *state, error) {
	current, err := c.store.Current(ctx, name)
	if errors.Is(err, metastore.ErrNoTable) {
		return name, nil, missing(name)
	} else if err != nil {
		return name, nil, unavailable(ctx, err)
	}
	s, err := readPointed(objectstore.Unsettled(ctx), *t, current.URL)
	return current.Name, s, err
}

// readPointed returns the state in the metadata file at a URL, which it reads only if it is not the one from last time.
func readPointed(ctx context.Context, t format.Table, url string) (_ *state, err error) {
	var file objectstore.Info
	if t.Objects, file.Path, err = t.Locate(t.Registry.Clean(url)); err != nil {
		return nil, err
	}
	t.Folder = path.Dir(file.Path)
	shared := sharedOf(&t)
	// Such a name has a UUID, and so is never used again.
	if _, isUnique := numberIn(catalogedName, file); isUnique {
		if last := shared.last.Load(); last != nil {
			if s := last.Value(); s != nil && s.url == url {
				return s, nil
			}
		}
	}
	file, err = t.Objects.Stat(ctx, file.Path)
	if fault.CodeOf(err) == fault.NotFound || file.Folder {
		return nil, t.Damaged("its metadata file %q is missing", url)
	} else if err != nil {
		return nil, err
	}
	read, err := readMetadata(ctx, &t, file)
	if err != nil {
		return nil, err
	}
	s := stateInCatalog(read.metadata, url)
	s.flaw, s.bytes = read.flaw, read.bytes
	shared.last.Store(new(weak.Make(s)))
	return s, nil
}

func (c pointerCatalog) stage(ctx context.Context, t *format.Table, defined *definition) (*files, *state, error) {
	location, err := c.store.Place(ctx, t.Name)
	if errors.Is(err, metastore.ErrNoSchema) {
		return nil, nil, noSchema(t.Name)
	} else if err != nil {
		return nil, nil, unavailable(ctx, err)
	}
	if !objectstore.IsAbsolute(location) { // other engines would look for it under their own working folders
		if location, err = t.Registry.Absolute(location); err != nil {
			return nil, nil, err
		}
	}
	metadata, err := table.NewMetadata(defined.schema, &defined.spec, defined.order, location, defined.properties)
	if err != nil {
		return nil, nil, fault.New(fault.Invalid, "table %q cannot be created so: %w", t.Name, err)
	}
	t.Objects, t.Folder, err = t.Locate(t.Registry.Clean(location))
	return &files{Table: t}, stateInCatalog(metadata, ""), err
}

func (c pointerCatalog) publish(ctx context.Context, at *cataloged, d *draft) error {
	old := metastore.Pointer{Name: at.name, URL: d.base.url}
	lasting := context.WithoutCancel(ctx)
	switch {
	case d.metadata == nil:
		return explainPointer(at, c.store.Drop(lasting, old))
	case at.renamed != nil:
		return explainPointer(at, c.store.Rename(lasting, old, *at.renamed))
	}
	content, err := json.Marshal(d.metadata)
	if err != nil {
		return err
	}
	number, isNumbered := numberIn(catalogedName, objectstore.Info{Path: old.URL})
	if isNumbered {
		number++
	}
	inFolder := fmt.Sprintf("%s/%05d-%s.metadata.json", fileset.IcebergMetadata, number, uuid.New())
	objects := d.files.Objects.(objectstore.Writable)
	file, err := objectstore.Put(objectstore.Unsettled(ctx), objects, path.Join(d.files.Folder, inFolder), content)
	if err != nil {
		return err
	}
	err = c.point(lasting, at, d, urlOf(d.metadata, inFolder))
	if err != nil && !isUnknownOutcome(err) {
		_ = objects.Remove(lasting, file) // nothing points to it
	}
	return err
}

// point makes the file at a URL, which has the metadata of a draft, the current one.
//
// The request may be repeated, since it holds only while the pointer is the base's. But once an answer has been lost,
// a refusal may be due to the earlier request.
func (c pointerCatalog) point(ctx context.Context, at *cataloged, d *draft, url string) error {
	request := func() error {
		if at.staged != nil {
			return c.store.Create(ctx, metastore.Pointer{Name: at.name, URL: url}, d.metadata)
		}
		return c.store.Move(ctx, metastore.Pointer{Name: at.name, URL: d.base.url}, url, d.metadata)
	}
	failure := request()
	if failure == nil || metastore.IsRefusal(failure) {
		return explainPointer(at, failure)
	}
	for _, pause := range []time.Duration{0, 200 * time.Millisecond, time.Second} {
		time.Sleep(pause)
		if err := request(); err == nil {
			return nil
		} else if metastore.IsRefusal(err) {
			break
		}
	}
	return c.settle(ctx, at, d, url, failure)
}

// settle tells from a table's log of metadata files whether the one at a URL has been committed.
func (c pointerCatalog) settle(ctx context.Context, at *cataloged, d *draft, url string, failure error) error {
	now, err := c.latest(ctx, at)
	if err != nil {
		return unknownOutcome(at.name, failure)
	}
	var earlier []string
	for entry := range now.metadata.PreviousFiles() {
		earlier = append(earlier, entry.MetadataFile)
	}
	isCreated := at.staged != nil && now.metadata.TableUUID() == d.metadata.TableUUID()
	switch {
	case isCreated || now.url == url || slices.Contains(earlier, url):
		return nil
	case at.staged == nil && slices.Contains(earlier, d.base.url): // the log loses only its oldest entries
		return errOvertaken
	}
	return unknownOutcome(at.name, failure)
}

// explainPointer returns the error for a catalog's answer to a change.
func explainPointer(at *cataloged, err error) error {
	switch name := at.nextName(); {
	case errors.Is(err, metastore.ErrMoved), errors.Is(err, metastore.ErrNoTable):
		return errOvertaken // the next attempt sees what has happened
	case errors.Is(err, metastore.ErrTaken):
		return taken(name)
	case errors.Is(err, metastore.ErrNoSchema):
		return noSchema(name)
	case err == nil || metastore.IsRefusal(err):
		return err
	default:
		return unknownOutcome(name, err)
	}
}
