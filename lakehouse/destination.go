package lakehouse

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/filewriter"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/parquetstore/textfile"
	"chevron/types"
)

// destination is a file or a folder in a root. It is also the store that takes its files, so that it can check each.
type destination struct {
	objectstore.Writable
	// path is where the files are made, which is in draft unless that is nil.
	path  string
	draft objectstore.FolderDraft

	lake *Lake
	// table is the one that the files make or add to. isShown says, under the lock, that some can be seen.
	table   catalog.Name
	mu      sync.Mutex
	isShown bool
}

// openDestination is a [catalog.DestinationOpener].
//
// A write must not hide a table, or add to one that is read-only. Nor may it make anything but
// data: a file that passes for a view or for a table's metadata could show what its writer may not read.
func (l *Lake) openDestination(
	ctx context.Context, target catalog.FileTarget, mayWrite func(catalog.Name) error,
) (catalog.Destination, error) {
	v := l.View(func(catalog.Name) bool { return true })
	ctx = v.moment.In(ctx)
	p, file, err := v.placeToWrite(ctx, target, mayWrite)
	if err != nil {
		return nil, err
	}
	objects, isWritable := p.objects.(objectstore.Writable)
	if !isWritable {
		return nil, fault.New(fault.Denied, "cannot write %q: its storage is read-only", target.Location)
	}
	d := &destination{Writable: objects, path: file, lake: l, table: p.name}
	d.table.Table, _ = tableAbove(file, target.IsFolder)
	if err := d.requireNoLink(file); err != nil {
		return nil, err
	}
	if err := v.requireOwnTable(ctx, p, file, target); err != nil {
		return nil, err
	}
	isEmpty, err := d.requireRoom(ctx, target)
	drafter, canDraft := objects.(objectstore.FolderDrafter)
	if canDraft && target.IsFolder && isEmpty && !target.Appends {
		if d.draft, err = drafter.DraftFolder(file); err == nil {
			d.path = d.draft.Path()
		}
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// placeToWrite returns the root that a target is in, and its path there, if the user may write it.
func (v *View) placeToWrite(
	ctx context.Context, target catalog.FileTarget, mayWrite func(catalog.Name) error,
) (root *place, file string, _ error) {
	url := v.registry.Clean(target.Location)
	if base := v.defaultRoot(); base != nil && !objectstore.IsAbsolute(url) {
		url = v.registry.Clean(base.objects.URL(path.Clean(url)))
	}
	places, err := v.allPlaces(ctx)
	if err != nil {
		return nil, "", err
	}
	failure := outside(target.Location)
	// Places may lie within each other, and the files then show in each.
	for p, inPlace := range (&Lake{places: places}).served(url) {
		name := p.name
		if p.isRoot() && !isDataPath(inPlace) {
			failure = v.whyNotData(target, p, inPlace, mayWrite)
			continue
		} else if p.isRoot() {
			name.Table, _ = tableAbove(inPlace, target.IsFolder)
			root, file = p, inPlace
		}
		if err := mayWrite(name); err != nil {
			return nil, "", err
		}
	}
	if root == nil {
		return nil, "", failure
	}
	return root, file, nil
}

// whyNotData returns the error for a path in a root that is not [isDataPath].
func (v *View) whyNotData(
	target catalog.FileTarget, root *place, file string, mayWrite func(catalog.Name) error,
) error {
	inSchemas, isInSchemas := strings.CutPrefix(file, schemasFolder+"/")
	schema, rest, _ := strings.Cut(inSchemas, "/")
	if !isInSchemas || root != v.defaultRoot() || !isDataPath(rest) {
		return notDataPath(target.Location)
	}
	table, _ := tableAbove(rest, target.IsFolder)
	if err := mayWrite(catalog.Name{Schema: schema, Table: table}); err != nil {
		return err
	}
	return fault.New(fault.NotFound,
		"cannot write %q: no schema has that folder; spell it as SHOW SCHEMAS does, or CREATE SCHEMA %s",
		target.Location, types.QuoteName(schema))
}

func isDataPath(file string) bool {
	return !slices.ContainsFunc(strings.Split(file, "/"), func(name string) bool {
		return !fileset.IsVisible(name) || fileset.IsIcebergMetadata(name)
	})
}

func notDataPath(location string) error {
	return fault.New(fault.Denied, `cannot write %q: it must be under a served folder, with no name that starts `+
		`with "." or "_" or ends in .metadata.json`, location)
}

// tableAbove returns the child of a root that a path is or is in, and the table which that stands for.
func tableAbove(file string, isFolder bool) (table string, child objectstore.Info) {
	name, _, isAbove := strings.Cut(file, "/")
	child = objectstore.Info{Path: name, Folder: isFolder || isAbove}
	if !child.Folder && textfile.TableFiles.Suffixes.MatchString(name) {
		return textfile.TableFiles.TableName(child), child
	}
	return parquetstore.FileFormat.TableName(objectstore.Info{Path: name, Folder: true}), child
}

// requireOwnTable refuses a path that would hide a table, or add to one that is another writer's.
func (v *View) requireOwnTable(ctx context.Context, p *place, file string, target catalog.FileTarget) error {
	table, child := tableAbove(file, target.IsFolder)
	if info, err := p.objects.Stat(ctx, child.Path); err == nil && (!info.Folder || !child.Folder) {
		return taken(child.Path)
	}
	_, existing, err := v.findInRoot(ctx, p, table)
	isTextFile := func(info objectstore.Info) bool { return !info.Folder && isText(info) }
	switch {
	case fault.CodeOf(err) == fault.NotFound:
		return nil
	case err != nil:
		return err
	case isTextFile(child) && !isTextFile(existing): // the table wins that clash of names
		return nil
	case existing.Path != child.Path:
		return fault.New(fault.AlreadyExists, "cannot write %q: the table %q is %q already; choose another name",
			file, table, existing.Path)
	}
	for folder := file; folder != ""; folder = parentOf(folder) {
		if kind, err := fileset.TableFormatOf(ctx, p.objects, folder); err != nil {
			return err
		} else if kind != fileset.Plain {
			return fault.New(fault.Denied,
				"cannot write %q: %q is a table in the %s format; use INSERT, or another path", file, folder, kind)
		}
	}
	if target.IsFolder {
		file = path.Join(file, strings.ReplaceAll(target.FileName, "{i}", "0"))
	}
	return v.requireLikeFiles(ctx, p, existing, objectstore.Info{Path: file})
}

// requireLikeFiles refuses to add a file to a folder whose table is of another format, since a table has the rows of
// only one. It also refuses a folder of Parquet files unless the first is one of ours.
func (v *View) requireLikeFiles(ctx context.Context, p *place, folder, added objectstore.Info) error {
	files, err := v.store.DataFiles(ctx, p.objects, folder)
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(slices.Clone(files), isText)
	if len(files) > 0 {
		err = requireOwnFile(ctx, p, folder, files[0])
	} else {
		files, err = v.textFiles(ctx, p, folder, isTextData)
	}
	if isNote := isText(added) && !isTextData(added); err != nil || isNote {
		return err
	}
	for _, file := range files {
		if textfile.FormatOf(file.Path) != textfile.FormatOf(added.Path) {
			return fault.New(fault.AlreadyExists, "the folder %q is a table of files such as %q, and a table has the "+
				"rows of only one format; write that format, or choose another folder", folder.Path, file.Path)
		}
	}
	return nil
}

func requireOwnFile(ctx context.Context, p *place, folder, file objectstore.Info) error {
	isOwn, err := filewriter.Wrote(ctx, p.objects, file)
	if err == nil && !isOwn {
		return fault.New(fault.Denied,
			"the folder %q is read-only, because another program wrote %q; choose another path", folder.Path, file.Path)
	}
	return err
}

func taken(file string) error {
	return fault.New(fault.AlreadyExists, "%q exists already, and COPY never replaces a file; choose another name, "+
		"or keep rows that change in a table", file)
}

// requireRoom fails if something is in the way of a target, and reports whether nothing at all is there.
func (d *destination) requireRoom(ctx context.Context, target catalog.FileTarget) (isEmpty bool, _ error) {
	switch info, err := d.Stat(ctx, d.path); {
	case fault.CodeOf(err) == fault.NotFound:
		return true, nil
	case err != nil:
		return false, err
	case !info.Folder || !target.IsFolder:
		return false, taken(d.path)
	}
	children, err := d.List(ctx, d.path, func(string) bool { return true })
	if len(children) > 0 && !target.Appends {
		return false, fault.New(fault.AlreadyExists, "the folder %q is not empty, and COPY never replaces a file; "+
			"add APPEND, or choose another name", d.path)
	}
	return err == nil && len(children) == 0, err
}

// requireNoLink refuses a path that goes through a symbolic link, which could lead to any other table.
func (d *destination) requireNoLink(file string) error {
	root, err := d.RealURL("")
	if err != nil {
		return err
	}
	for existing := file; existing != ""; existing = parentOf(existing) {
		resolved, err := d.RealURL(existing)
		if err != nil {
			continue
		}
		if resolved != strings.TrimSuffix(root, "/")+"/"+existing {
			return fault.New(fault.Denied, "cannot write %q through a symbolic link; name the place itself", file)
		}
		break
	}
	return nil
}

// Create implements [objectstore.Writable], for the destination's file or one under its folder.
func (d *destination) Create(ctx context.Context, file string) (objectstore.Upload, error) {
	if inFolder, isWithin := objectstore.Within(file, d.path); !isWithin || inFolder != "" && !isDataPath(inFolder) {
		return nil, notDataPath(inFolder)
	}
	if err := d.requireNoLink(file); err != nil {
		return nil, err
	}
	upload, err := d.Writable.Create(ctx, file)
	if err != nil || d.draft != nil {
		return upload, err
	}
	return showingUpload{upload, d}, nil
}

// showingUpload is that of a file which queries see as soon as it is published.
type showingUpload struct {
	objectstore.Upload
	destination *destination
}

func (u showingUpload) Publish(ctx context.Context) (file objectstore.Info, _ error) {
	err := u.destination.show(ctx, func() (err error) {
		file, err = u.Upload.Publish(ctx)
		return err
	})
	return file, err
}

// show calls publish, unless that would make a table whose name a view has taken since the statement began.
func (d *destination) show(ctx context.Context, publish func() error) error {
	d.mu.Lock()
	if d.isShown {
		d.mu.Unlock()
		return publish()
	}
	defer d.mu.Unlock()
	release, err := d.lake.lockNames(ctx, []catalog.Name{d.table})
	defer release()
	if err != nil {
		return err
	}
	if err := d.lake.View(func(catalog.Name) bool { return true }).requireNoView(ctx, d.table); err != nil {
		return err
	}
	err = publish()
	d.isShown = err == nil
	return err
}

// Remove implements [objectstore.Writable]. It leaves a draft's files to Discard, which need not sync after each.
func (d *destination) Remove(ctx context.Context, file objectstore.Info) error {
	if d.draft != nil {
		return nil
	}
	return d.Writable.Remove(ctx, file)
}

func (d *destination) Store() (objectstore.Writable, string) { return d, d.path }

func (d *destination) Finish(ctx context.Context) error {
	if d.draft == nil {
		return nil
	}
	return d.show(ctx, d.draft.Publish)
}

func (d *destination) Discard() {
	if d.draft != nil {
		d.draft.Discard()
	}
}
