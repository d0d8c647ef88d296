package lakehouse

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/lakehouse/iceberg"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/parquetstore/textfile"
	"chevron/types"
)

// fileKind says which plain files a pattern or a folder stands for.
type fileKind string

const (
	parquetFiles fileKind = ""
	csvFiles              = fileKind(textfile.CSV)
	jsonFiles             = fileKind(textfile.JSON)
	// textData is what [isTextData] takes.
	textData fileKind = "text"
	// anyData is all that [isDataName] takes, also within a table that is not plain. A folder stands for none.
	anyData fileKind = "data"
)

// OpenFiles returns the table of a call of one of [functions].
// The paths must lie, with symbolic links followed, in tables that are served and that the view may read.
func (v *View) OpenFiles(
	ctx context.Context, function string, paths []string, arguments map[string]types.Value,
) (catalog.Table, error) {
	options, err := parseOptions(function, arguments, v.firstSchema)
	if err != nil {
		return nil, err
	}
	call := &fileCall{function: function, paths: paths, options: options, hasOptions: len(arguments) > 0}
	return v.withRetries(ctx, func(ctx context.Context) (*parquetstore.Snapshot, error) {
		if function == "read_any" {
			return v.openAny(ctx, call)
		}
		return v.openCall(ctx, call, options.files)
	})
}

// fileCall is a call of a function that reads files.
type fileCall struct {
	function   string
	paths      []string
	options    *options
	hasOptions bool
}

// openAny takes a path for what its suffix says, and any other for Parquet unless it has none.
func (v *View) openAny(ctx context.Context, call *fileCall) (*parquetstore.Snapshot, error) {
	first, second := parquetFiles, textData
	if format := textfile.FormatOf(call.paths[0]); format != "" && !fileset.IsIcebergMetadata(call.paths[0]) {
		first, second = fileKind(format), parquetFiles
	}
	isAbsent := func(err error) bool { return fault.CodeOf(err) == fault.NotFound || errors.Is(err, catalog.ErrNoData) }
	table, err := v.openCall(ctx, call, first)
	if !isAbsent(err) || second == parquetFiles && errors.Is(err, catalog.ErrNoData) {
		return table, err
	}
	if table, otherErr := v.openCall(ctx, call, second); !isAbsent(otherErr) {
		return table, otherErr
	}
	return nil, err
}

func (v *View) openCall(ctx context.Context, call *fileCall, kind fileKind) (*parquetstore.Snapshot, error) {
	options, name := call.options, catalog.Name{Table: call.paths[0]}
	if len(call.paths) > 1 {
		name.Table += ", ..."
	}
	var matches []*match
	for _, location := range call.paths {
		m, err := v.resolve(ctx, location, kind)
		switch {
		case err != nil:
			return nil, err
		case options.format != fileset.Plain && (m.format != options.format || len(call.paths) > 1):
			return nil, fault.New(fault.Invalid,
				"%s takes one table in the %s format, which %q is not", call.function, options.format, name)
		case m.format == fileset.Plain:
			matches = append(matches, m)
		case options.files != parquetFiles:
			return nil, textfile.Files.NotPlain(location, m.format)
		case options.format == fileset.Plain && (len(call.paths) > 1 || call.hasOptions):
			return nil, parquetstore.FileFormat.NotPlain(location, m.format)
		case options.metadataVersion != "":
			return iceberg.OpenVersion(ctx, v.tableAt(m.place, name, m.root, options.at), options.metadataVersion)
		default:
			return openFormat(ctx, m.format, v.tableAt(m.place, name, m.root, options.at), m.root)
		}
	}
	switch d := datasetOf(name, matches, options.DatasetOptions); {
	case kind == parquetFiles:
		return v.store.OpenDataset(ctx, d)
	case options.files == parquetFiles:
		return v.openDetected(ctx, d)
	default:
		return v.store.OpenText(ctx, d, options.text)
	}
}

// match is what a path or a pattern stands for: plain files, or the root of a table in another format.
type match struct {
	place  *place
	format fileset.TableFormat
	files  []objectstore.Info
	root   objectstore.Info
}

func datasetOf(name catalog.Name, matches []*match, options parquetstore.DatasetOptions) parquetstore.Dataset {
	d := parquetstore.Dataset{Name: name, Objects: matches[0].place.objects, DatasetOptions: options}
	several := union{Store: d.Objects}
	inSeveralStores := slices.ContainsFunc(matches, func(m *match) bool { return m.place.objects != d.Objects })
	for _, m := range matches {
		several.stores = append(several.stores, m.place.objects)
		for _, file := range m.files {
			if inSeveralStores {
				file.Path = m.place.objects.URL(file.Path)
			}
			d.Files = append(d.Files, file)
		}
	}
	if inSeveralStores {
		d.Objects = several
	}
	return d
}

// resolve finds a path or a pattern.
// One that is relative starts at the default root or, failing that, at the working folder.
func (v *View) resolve(ctx context.Context, location string, kind fileKind) (*match, error) {
	url, err := v.registry.Absolute(location)
	if err != nil {
		return nil, err
	}
	urls := []string{url}
	if root := v.defaultRoot(); root != nil && url != v.registry.Clean(location) {
		urls = []string{v.registry.Clean(root.objects.URL(path.Clean(location))), url}
	}
	failure := outside(location)
	for _, url := range urls {
		for p, pattern := range v.served(url) {
			// S3 itself gives ".." no meaning, but other stores may.
			if slices.Contains(strings.Split(pattern, "/"), "..") {
				continue
			}
			if m, err := v.match(ctx, p, pattern, kind); m != nil || err != nil {
				return m, err
			}
			failure = noMatch(location, kind)
		}
	}
	return nil, failure
}

func noMatch(location string, kind fileKind) error {
	if kind != parquetFiles && kind != anyData && textfile.FormatOf(location) == "" {
		return fault.New(fault.NotFound, "no %s file matches %q; only those that end in .csv, .tsv, .json, .jsonl or "+
			".ndjson, and perhaps then in .gz or .zst, can be read", kind, location)
	}
	return fault.New(fault.NotFound, "no file matches %q", location)
}

// exists reports whether a path of a place is one that the view's user can know of.
func (v *View) exists(ctx context.Context, p *place, file string) bool {
	if file == "" || file == p.file {
		return p.isRoot() || v.mayRead(p.name)
	}
	names := strings.Split(file, "/")
	if slices.ContainsFunc(names, func(name string) bool { return !fileset.IsVisible(name) }) {
		return false
	}
	if !p.isRoot() {
		return v.mayRead(p.name)
	}
	return v.mayRead(catalog.Name{Schema: p.name.Schema, Table: v.grantedAs(ctx, p, names[0])})
}

// confine reports whether a path exists for the user once symbolic links are followed too.
// It fails if they lead out of what is served.
func (v *View) confine(ctx context.Context, p *place, file string) (bool, error) {
	if exists := v.exists(ctx, p, file); !exists || file == p.file {
		return exists, nil
	}
	resolved, err := p.objects.RealURL(file)
	if err != nil {
		// Behind a link that leads outside, an absent file gets the same answer as one that is there.
		_, err = v.confine(ctx, p, parentOf(file))
		return false, err
	}
	if resolved == p.objects.URL(file) {
		return true, nil
	}
	failure := outside(file)
	for owner, path := range v.served(resolved) {
		failure = nil
		if v.exists(ctx, owner, path) {
			return true, nil
		}
	}
	return false, failure
}

// match returns what a pattern stands for in a place, or nil if nothing.
func (v *View) match(ctx context.Context, p *place, pattern string, kind fileKind) (*match, error) {
	// The part before any wildcard is looked up, and the rest matched. A name may itself have such characters.
	root, err := v.stat(ctx, p, pattern)
	if root == nil && err == nil && strings.ContainsAny(pattern, "*?[{") {
		folder, _ := doublestar.SplitPattern(pattern)
		if !doublestar.ValidatePattern(pattern) {
			return nil, fault.New(fault.Invalid, "the pattern %q has an unclosed bracket", pattern)
		}
		root, err = v.stat(ctx, p, path.Clean("/" + folder)[1:])
	} else {
		pattern = ""
	}
	if root == nil {
		return nil, err
	}
	m := &match{place: p, root: *root}
	if kind == anyData {
		return v.matchAnyData(ctx, m, pattern)
	}
	m.format, err = formatOf(ctx, p.objects, *root)
	if err != nil {
		return nil, err
	}
	if m.format != fileset.Plain && pattern != "" {
		return nil, parquetstore.FileFormat.NotPlain(root.Path, m.format)
	}
	if m.format != fileset.Plain {
		return m, nil
	}
	if err := requirePlainAbove(ctx, p, root.Path); err != nil {
		return nil, err
	}
	m.files, err = v.files(ctx, p, *root, pattern, kind)
	if len(m.files) == 0 {
		return nil, err
	}
	return m, err
}

// matchAnyData is the end of [View.match] for [anyData].
func (v *View) matchAnyData(ctx context.Context, m *match, pattern string) (*match, error) {
	if m.root.Folder && pattern == "" {
		return nil, nil
	}
	files, err := v.files(ctx, m.place, m.root, pattern, anyData)
	m.format, m.files = fileset.Plain, v.withoutPrivate(m.place, files)
	if len(m.files) == 0 {
		return nil, err
	}
	return m, nil
}

// stat returns what is at a path, or nil if for the user nothing is.
func (v *View) stat(ctx context.Context, p *place, file string) (*objectstore.Info, error) {
	if ok, err := v.confine(ctx, p, file); !ok {
		return nil, err
	}
	switch info, err := p.objects.Stat(ctx, file); {
	case fault.CodeOf(err) == fault.NotFound:
		return nil, nil
	case err != nil:
		return nil, err
	default:
		return &info, nil
	}
}

// requirePlainAbove fails for a path inside a table of another format.
func requirePlainAbove(ctx context.Context, p *place, file string) error {
	for file != p.file {
		file = parentOf(file)
		if kind, err := fileset.TableFormatOf(ctx, p.objects, file); err != nil || kind != fileset.Plain {
			return cmp.Or(err, parquetstore.FileFormat.NotPlain(file, kind))
		}
	}
	return nil
}

// files returns the data files under root that match a pattern, or all of them for "".
func (v *View) files(
	ctx context.Context, p *place, root objectstore.Info, pattern string, kind fileKind,
) (files []objectstore.Info, err error) {
	roots := []objectstore.Info{root}
	if root.Path == "" && p.isRoot() {
		roots, err = v.tablesFor(ctx, p, pattern, kind)
		if err != nil {
			return nil, err
		}
	}
	var refused error
	wanted := func(file objectstore.Info) bool {
		ok := pattern == "" || doublestar.MatchUnvalidated(pattern, file.Path)
		// A file that is named outright may be of the other text format.
		ok = ok && (kind == parquetFiles || kind == anyData || !root.Folder || kind.takes(file))
		if ok && file.Linked && refused == nil {
			ok, refused = v.confine(ctx, p, file.Path)
		}
		return ok
	}
	for _, root := range roots {
		found, err := v.filesUnder(ctx, p, root, kind, wanted)
		err = cmp.Or(refused, err)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func (v *View) filesUnder(
	ctx context.Context, p *place, root objectstore.Info, kind fileKind, wanted func(objectstore.Info) bool,
) ([]objectstore.Info, error) {
	if kind == anyData {
		return dataUnder(ctx, p, root, wanted)
	}
	if kind != parquetFiles {
		return v.textFiles(ctx, p, root, wanted)
	}
	found, err := v.store.DataFiles(ctx, p.objects, root)
	if err != nil {
		return nil, err
	}
	return parquetstore.FileFormat.KeepFiles(found, wanted)
}

func dataUnder(
	ctx context.Context, p *place, root objectstore.Info, wanted func(objectstore.Info) bool,
) (files []objectstore.Info, err error) {
	files = []objectstore.Info{root}
	if root.Folder {
		files, err = p.objects.Walk(ctx, root.Path, dataNames{})
	}
	isLeftOut := func(file objectstore.Info) bool { return !anyData.takes(file) || !wanted(file) }
	return slices.DeleteFunc(slices.Clone(files), isLeftOut), err
}

// dataNames is the [objectstore.Selector] of [anyData].
type dataNames struct{}

func (dataNames) Selects(name string, isFolder bool) bool {
	return fileset.MayHoldData(name) && (isFolder || isDataName(name))
}

// isDataName reports whether a name is plainly that of Parquet, CSV or JSON. Other files, such as keys, logs and
// statistics, may lie in a lake too, and are nobody's business.
func isDataName(name string) bool {
	return parquetstore.FileFormat.Suffixes.MatchString(name) || textfile.FormatOf(name) != "" ||
		fileset.IsPartName(name)
}

// takes reports whether a file's name is that of the kind.
func (k fileKind) takes(file objectstore.Info) bool {
	switch k {
	case parquetFiles:
		return parquetstore.FileFormat.IsData(file.Path)
	case anyData:
		return isDataName(path.Base(file.Path))
	case textData:
		return isTextData(file)
	}
	return textfile.FormatOf(file.Path) == textfile.Format(k)
}

// tablesFor returns the children of a root, of those that exist for the user, in which a pattern can match.
func (v *View) tablesFor(
	ctx context.Context, p *place, pattern string, kind fileKind,
) (tables []objectstore.Info, _ error) {
	first, _, descends := strings.Cut(cmp.Or(pattern, "**"), "/")
	children, err := p.objects.List(ctx, "", func(name string) bool {
		mayMatch := strings.Contains(first, "{") || doublestar.MatchUnvalidated(first, name)
		return mayMatch && fileset.IsVisible(name)
	})
	for _, child := range children {
		if !child.Folder && !kind.takes(child) {
			continue
		}
		if err == nil && (child.Folder == descends || first == "**" || strings.Contains(first, "{")) {
			var ok bool
			ok, err = v.confine(ctx, p, child.Path)
			if ok {
				tables = append(tables, child)
			}
		}
	}
	return tables, err
}
