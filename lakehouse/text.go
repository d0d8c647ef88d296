package lakehouse

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/parquetstore/textfile"
)

// textTables returns the tables that the CSV and JSON files of a root would be, if no other had their names.
func (v *View) textTables(ctx context.Context, p *place) (names []string, _ error) {
	children, err := p.objects.List(ctx, "", func(name string) bool {
		return fileset.IsVisible(name) && textfile.TableFiles.Suffixes.MatchString(name)
	})
	for _, child := range v.withoutPrivate(p, children) {
		if !child.Folder {
			names = append(names, textfile.TableFiles.TableName(child))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// tablesOf returns the tables of a root. Parquet and folders win a clash of names.
func (v *View) tablesOf(ctx context.Context, p *place) ([]catalog.Name, error) {
	names, err := v.store.Catalog(p.objects).Tables(ctx)
	if err != nil {
		return nil, err
	}
	texts, err := v.textTables(ctx, p)
	taken := map[string]bool{}
	for i := 0; i < len(names) && len(texts) > 0; i++ {
		taken[strings.ToLower(names[i].Table)] = true
	}
	for _, text := range texts {
		if !taken[strings.ToLower(text)] {
			names = append(names, catalog.Name{Table: text})
		}
	}
	return names, err
}

// findInRoot returns the name, as the root spells it, and the file or folder of one of its tables.
func (v *View) findInRoot(ctx context.Context, p *place, table string) (string, objectstore.Info, error) {
	root, missing := v.store.Catalog(p.objects).Find(ctx, table)
	if fault.CodeOf(missing) != fault.NotFound {
		return parquetstore.FileFormat.TableName(root), root, missing
	}
	root, err := v.store.Catalog(p.objects).FindText(ctx, table)
	if err == nil && (root.Folder || len(v.withoutPrivate(p, []objectstore.Info{root})) == 0) {
		return "", objectstore.Info{}, missing
	}
	return textfile.TableFiles.TableName(root), root, err
}

// grantedAs returns the table whose grant covers a child of a root. A text file that is not a table, such as x.json or
// the x.csv beside x.parquet, goes by its whole name: it may hold what the table or the view x leaves out.
func (v *View) grantedAs(ctx context.Context, p *place, child string) string {
	asFolder := objectstore.Info{Path: child, Folder: true}
	if textfile.TableFiles.Suffixes.MatchString(child) {
		table, root, err := v.findInRoot(ctx, p, textfile.TableFiles.TableName(asFolder))
		isHidden := v.placeCalled(catalog.Name{Schema: p.name.Schema, Table: table}) != nil
		if err == nil && root.Path == child && !isHidden {
			return table
		}
	}
	return parquetstore.FileFormat.TableName(asFolder)
}

// withoutPrivate returns some files without those of [Config.Private], under whatever name or link they are found.
func (l *Lake) withoutPrivate(p *place, files []objectstore.Info) []objectstore.Info {
	if len(files) == 0 || !objectstore.IsLocal(p.objects.URL("")) {
		return files
	}
	for _, name := range l.private {
		private, err := os.Stat(name)
		if err != nil {
			continue
		}
		files = slices.DeleteFunc(slices.Clone(files), func(file objectstore.Info) bool {
			// The size spares a look at nearly every file. One that is being rewritten may have had another.
			if file.Size != private.Size() && !file.Fresh && path.Base(file.Path) != private.Name() {
				return false
			}
			found, err := os.Stat(p.objects.URL(file.Path))
			return err == nil && os.SameFile(found, private)
		})
	}
	return files
}

// textFiles returns the CSV and JSON files at or under a root for which wanted holds.
func (v *View) textFiles(
	ctx context.Context, p *place, root objectstore.Info, wanted func(objectstore.Info) bool,
) ([]objectstore.Info, error) {
	files, err := v.store.TextFiles(ctx, p.objects, root)
	if err != nil {
		return nil, err
	}
	files, err = textfile.Files.KeepFiles(files, func(file objectstore.Info) bool {
		return textfile.FormatOf(file.Path) != "" && wanted(file)
	})
	return v.withoutPrivate(p, files), err
}

// isTextData reports whether a file of a table's folder is data. One that ends in .json is far likelier a note,
// unless it is named as Spark names its parts.
func isTextData(file objectstore.Info) bool {
	return textfile.TableFiles.Suffixes.MatchString(file.Path) || partName.MatchString(path.Base(file.Path))
}

func isText(file objectstore.Info) bool { return textfile.FormatOf(file.Path) != "" }

func isNamedParquet(file objectstore.Info) bool {
	return parquetstore.FileFormat.Suffixes.MatchString(file.Path)
}

// openPlain returns the table of a file or a folder without a log. It is one of text only if it holds no Parquet.
func (v *View) openPlain(
	ctx context.Context, p *place, name catalog.Name, root objectstore.Info,
) (*parquetstore.Snapshot, error) {
	d, err := v.listDataset(ctx, p, name, root)
	if err != nil {
		return nil, err
	}
	noData := fault.New(fault.Invalid, "table %q %w, so its columns are not known", name, catalog.ErrNoData)
	if slices.ContainsFunc(d.Files, func(file objectstore.Info) bool { return !isText(file) }) {
		table, err := v.store.OpenDataset(ctx, d)
		if !errors.Is(err, catalog.ErrNoData) || slices.ContainsFunc(d.Files, isNamedParquet) {
			return table, err
		}
		noData = err
	}
	isData := func(file objectstore.Info) bool { return !root.Folder || isTextData(file) }
	d.Files, err = v.textFiles(ctx, p, root, isData)
	if err != nil {
		return nil, err
	}
	if len(d.Files) == 0 {
		return nil, noData
	}
	return v.openDetected(ctx, d)
}

// openPinnedFiles returns the Parquet files of a plain table that are as old as a snapshot.
func (v *View) openPinnedFiles(
	ctx context.Context, p *place, name catalog.Name, root objectstore.Info, pin catalog.Pin,
) (*parquetstore.Snapshot, error) {
	d, err := v.listDataset(ctx, p, name, root)
	if err != nil {
		return nil, err
	}
	return v.store.OpenDataset(ctx, d.At(pin))
}

func (v *View) listDataset(
	ctx context.Context, p *place, name catalog.Name, root objectstore.Info,
) (d parquetstore.Dataset, err error) {
	d = parquetstore.Dataset{Name: name, Objects: p.objects, Folder: root.Path}
	d.FirstSchema = v.firstSchema
	d.Files, err = v.store.DataFiles(ctx, p.objects, root)
	return d, err
}

// openDetected returns the table of some text files, whose names tell their format.
func (v *View) openDetected(ctx context.Context, d parquetstore.Dataset) (*parquetstore.Snapshot, error) {
	format := textfile.FormatOf(d.Files[0].Path)
	for _, file := range d.Files {
		if textfile.FormatOf(file.Path) != format {
			return nil, fault.New(fault.Invalid, "table %q has both CSV and JSON files, such as %q and %q; "+
				"move one kind away, or call read_csv or read_json", d.Name, d.Files[0].Path, file.Path)
		}
	}
	return v.store.OpenText(ctx, d, textfile.Options{Format: format})
}
