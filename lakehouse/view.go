package lakehouse

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/lakehouse/delta"
	"chevron/lakehouse/format"
	"chevron/lakehouse/iceberg"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/types"
)

// View is the lake as one statement sees it. It implements [catalog.View], for one goroutine.
type View struct {
	*Lake
	mayRead func(catalog.Name) bool
	moment  *objectstore.Moment
	horizon *horizon
	// expected has the tables that were opened ahead of need.
	expected map[catalog.Name]catalog.Table
	// edits is nil outside a transaction.
	edits *definitionEditor
}

// View returns a view for a statement that has begun.
// To paths, only the files of the tables for which mayRead holds exist.
func (l *Lake) View(mayRead func(catalog.Name) bool) *View {
	return &View{Lake: l, mayRead: mayRead, moment: new(objectstore.Moment), horizon: l.commits.now.Load()}
}

// SetMoment has a view that has not been used yet answer from a moment in place of its own.
func (v *View) SetMoment(moment *objectstore.Moment) { v.moment = moment }

// InMoment returns a context under which the lake's stores may answer from the listings that the view has made.
func (v *View) InMoment(ctx context.Context) context.Context { return v.moment.In(ctx) }

// Tables implements [catalog.Catalog].
func (v *View) Tables(ctx context.Context) (names []catalog.Name, _ error) {
	places, err := v.allPlaces(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range places {
		if !p.isRoot() {
			names = append(names, p.name)
			continue
		}
		found, err := v.tablesOf(v.moment.In(ctx), p)
		if err != nil {
			return nil, err
		}
		for _, name := range found {
			name.Schema = p.name.Schema
			if v.placeCalled(name) == nil {
				names = append(names, name)
			}
		}
	}
	names = v.withoutVacant(ctx, places, names)
	if v.external != nil {
		found, err := v.external.Tables(ctx)
		if err != nil {
			return nil, err
		}
		names = append(names, slices.DeleteFunc(found, func(name catalog.Name) bool {
			return v.placeCalled(name) != nil || slices.ContainsFunc(places, isRootOf(name.Schema))
		})...)
	}
	slices.SortFunc(names, func(a, b catalog.Name) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Table, b.Table))
	})
	return names, nil
}

func (l *Lake) placeCalled(name catalog.Name) *place {
	if i := slices.IndexFunc(l.places, func(p *place) bool { return sameName(p.name, name) }); i >= 0 {
		return l.places[i]
	}
	return nil
}

// defaultRoot returns the root in which bare names and relative paths are looked up, or nil.
func (l *Lake) defaultRoot() *place {
	if i := slices.IndexFunc(l.places, (*place).isRoot); i >= 0 {
		return cmp.Or(l.placeCalled(catalog.Name{Schema: catalog.DefaultSchema}), l.places[i])
	}
	return nil
}

// DefaultObjects returns the store of the root in which bare names are looked up, or nil if the lake has no root.
func (l *Lake) DefaultObjects() objectstore.Store {
	if root := l.defaultRoot(); root != nil {
		return root.objects
	}
	return nil
}

// DefaultSchema returns the schema of the root in which bare names are looked up.
func (l *Lake) DefaultSchema() string {
	if root := l.defaultRoot(); root != nil {
		return root.name.Schema
	}
	return catalog.DefaultSchema
}

// Open implements [catalog.Catalog].
func (v *View) Open(ctx context.Context, name catalog.Name) (catalog.Table, error) {
	if table := v.expected[name]; table != nil {
		return table, nil
	}
	return v.openState(ctx, name, format.At{})
}

// Remote reports whether opening a table may take requests over a network.
func (l *Lake) Remote() bool {
	return l.external != nil || slices.ContainsFunc(l.places, func(p *place) bool { return p.objects.Remote() })
}

// Expect opens some tables of a remote lake at the same time. One that fails is left for [View.Open] to report.
func (v *View) Expect(ctx context.Context, expected func() []catalog.Name) {
	if !v.Remote() {
		return
	}
	names := expected()
	if len(names) < 2 {
		return
	}
	const maxExpected = 32
	var mu sync.Mutex
	var opening sync.WaitGroup
	seen, opened := map[catalog.Name]bool{}, map[catalog.Name]catalog.Table{}
	for _, name := range names {
		if seen[name] || len(seen) == maxExpected || !v.mayRead(name) {
			continue
		}
		seen[name] = true
		opening.Go(func() {
			var err error
			defer fault.Recover(&err)
			own := *v
			if table, err := own.Open(ctx, name); err == nil {
				mu.Lock()
				defer mu.Unlock()
				opened[name] = table
			}
		})
	}
	opening.Wait()
	v.expected = opened
}

// OpenAt implements [catalog.View].
func (v *View) OpenAt(ctx context.Context, name catalog.Name, at catalog.Version) (catalog.Table, error) {
	if at.Pin != nil {
		return v.openState(ctx, name, format.At{Pin: at.Pin})
	}
	number := types.As[int64](at.Value)
	if at.ByTime {
		return v.openState(ctx, name, format.At{Time: new(time.UnixMicro(number))})
	}
	return v.openState(ctx, name, format.At{Version: &number})
}

// openState returns a state of a table, which must be in a format that keeps its history unless at is the present.
func (v *View) openState(ctx context.Context, name catalog.Name, at format.At) (catalog.Table, error) {
	name.Schema = cmp.Or(name.Schema, catalog.DefaultSchema)
	return v.withRetries(ctx, func(ctx context.Context) (*parquetstore.Snapshot, error) {
		p, err := v.placeOf(ctx, name)
		switch {
		case err != nil:
			return nil, err
		case p == nil && v.external != nil:
			return v.openCataloged(ctx, name, at)
		case p == nil:
			return nil, fault.New(fault.NotFound, "table %q does not exist", name)
		}
		key := folded(catalog.Name{Schema: p.name.Schema, Table: name.Table})
		if err := v.awaitCommitsOf(ctx, key); err != nil {
			return nil, err
		}
		table, err := v.openIn(v.moment.In(ctx), p, name.Table, at)
		if before, isKept := v.versionBefore(key); isKept && at == (format.At{}) {
			return v.openPast(ctx, before.([]iceberg.Past), table, err)
		}
		return table, err
	})
}

// openCataloged opens a table of the Iceberg catalog. That may name a commit which came after the view's listing of
// the bucket, so a table seems damaged only if it also does in a listing that follows the catalog's answer.
func (v *View) openCataloged(ctx context.Context, name catalog.Name, at format.At) (*parquetstore.Snapshot, error) {
	table, err := v.external.Open(ctx, v.catalogTable(name, at))
	if fault.CodeOf(err) == fault.Corrupt {
		return v.external.Open(new(objectstore.Moment).In(ctx), v.catalogTable(name, at))
	}
	return table, err
}

func (v *View) catalogTable(name catalog.Name, at format.At) *format.Table {
	return &format.Table{Name: name, Store: v.store, Registry: v.registry, Locate: v.registry.Locate, At: at}
}

// openPast returns a table as it was before a commit, in place of the outcome of opening it now. The commit has
// changed those whose names differ from the wanted one at most in letter case.
func (v *View) openPast(
	ctx context.Context, changed []iceberg.Past, now *parquetstore.Snapshot, err error,
) (*parquetstore.Snapshot, error) {
	at := slices.IndexFunc(changed, func(past iceberg.Past) bool { return err != nil || past.Name == now.Name() })
	if at < 0 || !v.mayRead(changed[at].Name) {
		return now, err
	}
	if !changed[at].Exists() { // it may have had another spelling
		at = max(slices.IndexFunc(changed, iceberg.Past.Exists), 0)
	}
	return changed[at].Open(ctx)
}

func (v *View) openIn(ctx context.Context, p *place, table string, at format.At) (*parquetstore.Snapshot, error) {
	name, root, err := v.find(ctx, p, table)
	if err == nil && !v.mayRead(name) {
		err = fault.New(fault.NotFound, "table %q does not exist", name)
	}
	if err != nil {
		return nil, err
	}
	opened, missing := v.open(ctx, p, v.tableAt(p, name, root, at), root)
	if fault.CodeOf(missing) != fault.NotFound || !p.isRoot() || !root.Folder {
		return opened, missing
	}
	// For a while, a table whose name changes only in letter case has a folder of each spelling.
	others, err := listFolder(ctx, p.objects, "", func(other string) bool {
		return other != root.Path && strings.EqualFold(other, root.Path)
	})
	if len(others) != 1 || !others[0].Folder {
		return nil, cmp.Or(err, missing)
	}
	name.Table = others[0].Path
	return v.open(ctx, p, v.tableAt(p, name, others[0], at), others[0])
}

// withRetries opens a table again if a writer replaced one of its files in the meantime,
// since no row has been read yet.
func (v *View) withRetries(
	ctx context.Context, open func(context.Context) (*parquetstore.Snapshot, error),
) (catalog.Table, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		switch table, err := open(v.moment.In(ctx)); {
		case err == nil:
			return table, nil
		case fault.CodeOf(err) != fault.Changed || attempt == attempts:
			return nil, err
		}
		v.moment = new(objectstore.Moment)
	}
}

// find returns the name, as the lake spells it, and the file or folder of a table of a place.
func (v *View) find(ctx context.Context, p *place, table string) (catalog.Name, objectstore.Info, error) {
	if !p.isRoot() {
		root, err := p.objects.Stat(ctx, p.file)
		return p.name, root, err
	}
	table, root, err := v.findInRoot(ctx, p, table)
	return catalog.Name{Schema: p.name.Schema, Table: table}, root, err
}

func (v *View) tableAt(p *place, name catalog.Name, root objectstore.Info, at format.At) *format.Table {
	t := &format.Table{
		Name: name, Store: v.store, Objects: p.objects, Folder: root.Path, Registry: v.registry, Locate: v.locate,
		At: at,
	}
	if !root.Folder {
		t.Folder = folderOfFile(root.Path)
	}
	return t
}

// formatOf returns the format of the table that a file or a folder is.
func formatOf(ctx context.Context, objects objectstore.Store, root objectstore.Info) (fileset.TableFormat, error) {
	switch {
	case root.Folder:
		return fileset.TableFormatOf(ctx, objects, root.Path)
	case fileset.IsIcebergMetadata(root.Path):
		return fileset.Iceberg, nil
	}
	return fileset.Plain, nil
}

// open returns the table that a file or a folder is, in whichever format.
func (v *View) open(
	ctx context.Context, p *place, t *format.Table, root objectstore.Info,
) (*parquetstore.Snapshot, error) {
	switch kind, err := formatOf(ctx, t.Objects, root); {
	case err != nil:
		return nil, err
	case kind != fileset.Plain:
		return openFormat(ctx, kind, t, root)
	case t.At.Pin != nil:
		return v.openPinnedFiles(ctx, p, t.Name, root, *t.At.Pin)
	case t.At != format.At{}:
		return nil, fault.New(fault.Invalid,
			"table %q is plain files and has no history; only Iceberg and Delta Lake tables do", t.Name)
	}
	return v.openPlain(ctx, p, t.Name, root)
}

func openFormat(
	ctx context.Context, kind fileset.TableFormat, t *format.Table, root objectstore.Info,
) (*parquetstore.Snapshot, error) {
	switch {
	case kind == fileset.Delta:
		return delta.Open(ctx, t)
	case kind != fileset.Iceberg:
		return nil, t.Unsupported("the %s format", kind)
	case root.Folder:
		return iceberg.OpenFolder(ctx, t)
	}
	return iceberg.OpenFile(ctx, t, root)
}
