package parquetstore

import (
	"context"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/parquetstore/object"
)

const suffix = ".parquet"

// Catalog is the plain tables of a folder: each NAME.parquet, and each sub-folder. It implements [catalog.Catalog].
type Catalog struct {
	store   *Store
	objects object.Store
}

// TableName returns the table that a child of the root is, or "".
func TableName(child object.Info) string {
	if at := len(child.Path) - len(suffix); at > 0 && strings.EqualFold(child.Path[at:], suffix) {
		return child.Path[:at]
	}
	if child.Folder && child.Path != "lost+found" {
		return child.Path
	}
	return ""
}

// Tables implements [catalog.Catalog].
func (c *Catalog) Tables(ctx context.Context) ([]catalog.Name, error) {
	children, err := c.objects.List(ctx, "", IsVisible)
	var names []catalog.Name
	for _, child := range children {
		if name := TableName(child); name != "" {
			names = append(names, catalog.Name{Schema: catalog.DefaultSchema, Table: name})
		}
	}
	slices.SortFunc(names, func(a, b catalog.Name) int { return strings.Compare(a.Table, b.Table) })
	return slices.Compact(names), err
}

// Open implements [catalog.Catalog].
func (c *Catalog) Open(ctx context.Context, name catalog.Name) (catalog.Table, error) {
	if name.Schema != "" && !strings.EqualFold(name.Schema, catalog.DefaultSchema) {
		return nil, fault.New(fault.NotFound, "table %q does not exist: there is no schema %q", name, name.Schema)
	}
	root, err := c.Find(ctx, name.Table)
	if fault.CodeOf(err) == fault.NotFound {
		return nil, c.notFound(ctx, name.Table)
	} else if err != nil {
		return nil, err
	}
	files, err := DataFiles(ctx, c.objects, root)
	if err != nil {
		return nil, err
	}
	name = catalog.Name{Schema: catalog.DefaultSchema, Table: TableName(root)}
	table, err := c.store.OpenDataset(ctx, Dataset{Name: name, Objects: c.objects, Folder: root.Path, Files: files})
	if err != nil {
		return nil, err
	}
	return table, nil
}

// Find returns the file or the folder of a table, or fails with the code NotFound.
func (c *Catalog) Find(ctx context.Context, name string) (object.Info, error) {
	switch roots, err := c.find(ctx, name); {
	case err != nil:
		return object.Info{}, err
	case len(roots) > 1:
		return object.Info{}, fault.New(fault.Invalid, "table %q could be %q or %q; rename one of them", name, roots[0].Path, roots[1].Path)
	case len(roots) == 0:
		return object.Info{}, fault.New(fault.NotFound, "table %q does not exist", name)
	default:
		return roots[0], nil
	}
}

// find returns the children of the root that a name can mean: those spelled as it is, or else in any letter case.
func (c *Catalog) find(ctx context.Context, name string) (roots []object.Info, err error) {
	for _, path := range []string{name + suffix, name} {
		if !IsVisible(path) || strings.Contains(path, "/") {
			continue
		}
		switch info, err := c.objects.Stat(ctx, path); {
		case err == nil && TableName(info) == name:
			roots = append(roots, info)
		case err != nil && fault.CodeOf(err) != fault.NotFound:
			return nil, err
		}
	}
	if len(roots) > 0 {
		return roots, nil
	}
	roots, err = c.objects.List(ctx, "", func(child string) bool {
		return IsVisible(child) && (strings.EqualFold(child, name) || strings.EqualFold(child, name+suffix))
	})
	return slices.DeleteFunc(roots, func(child object.Info) bool { return !strings.EqualFold(TableName(child), name) }), err
}

func (c *Catalog) notFound(ctx context.Context, name string) error {
	tables, err := c.Tables(ctx)
	if err != nil {
		return err
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Table
	}
	return fault.New(fault.NotFound, "table %q does not exist%s", name, fault.DidYouMean(name, names))
}
