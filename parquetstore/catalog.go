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

// Catalog is the tables of a folder: each NAME.parquet, and each sub-folder. It implements [catalog.Catalog].
type Catalog struct {
	store   *Store
	objects object.Store
}

// isVisible reports whether a name can be that of data, and not of something hidden, a marker or a temporary file.
func isVisible(name string) bool {
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return name != "" && name[0] != '.' && name[0] != '_' && !slices.ContainsFunc([]string{".crc", ".tmp", ".inprogress", "_$folder$", "~"}, hasSuffix)
}

// tableName returns the table that a child of the root is, or "".
func tableName(child object.Info) string {
	if at := len(child.Path) - len(suffix); at > 0 && strings.EqualFold(child.Path[at:], suffix) {
		return child.Path[:at]
	}
	if child.Folder {
		return child.Path
	}
	return ""
}

// Tables implements [catalog.Catalog].
func (c *Catalog) Tables(ctx context.Context) ([]catalog.Name, error) {
	children, err := c.objects.List(ctx, "", isVisible)
	var names []catalog.Name
	for _, child := range children {
		if name := tableName(child); name != "" {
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
	roots, err := c.find(ctx, name.Table)
	switch {
	case err != nil:
		return nil, err
	case len(roots) > 1:
		return nil, fault.New(fault.Invalid, "table %q could be %q or %q; rename one of them", name.Table, roots[0].Path, roots[1].Path)
	case len(roots) == 0:
		return nil, c.notFound(ctx, name.Table)
	}
	files, err := c.dataFiles(ctx, roots[0], nil)
	if err != nil {
		return nil, err
	}
	return c.snapshot(ctx, roots[0], files)
}

// find returns the children of the root that a name can mean: those spelled as it is, or else in any letter case.
func (c *Catalog) find(ctx context.Context, name string) (roots []object.Info, err error) {
	for _, path := range []string{name + suffix, name} {
		if !isVisible(path) || strings.Contains(path, "/") {
			continue
		}
		switch info, err := c.objects.Stat(ctx, path); {
		case err == nil && tableName(info) == name:
			roots = append(roots, info)
		case err != nil && fault.CodeOf(err) != fault.NotFound:
			return nil, err
		}
	}
	if len(roots) > 0 {
		return roots, nil
	}
	roots, err = c.objects.List(ctx, "", func(child string) bool {
		return isVisible(child) && (strings.EqualFold(child, name) || strings.EqualFold(child, name+suffix))
	})
	return slices.DeleteFunc(roots, func(child object.Info) bool { return !strings.EqualFold(tableName(child), name) }), err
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

// tableFormats has the folders by which a table format shows. Its files include removed rows, so they must not be read as they lie.
var tableFormats = map[string]string{"_delta_log": "Delta Lake", ".hoodie": "Hudi"}

// dataFiles appends the files under root, in order.
func (c *Catalog) dataFiles(ctx context.Context, root object.Info, files []object.Info) ([]object.Info, error) {
	if !root.Folder {
		return append(files, root), nil
	}
	var format string
	children, err := c.objects.List(ctx, root.Path, func(name string) bool {
		if tableFormats[name] != "" {
			format = tableFormats[name]
		} else if strings.HasSuffix(name, ".metadata.json") {
			format = "Iceberg"
		}
		return isVisible(name)
	})
	if format != "" {
		return nil, fault.New(fault.Unsupported, "%q belongs to a table in the %s format, which is not supported", root.Path, format)
	}
	for i := 0; i < len(children) && err == nil; i++ {
		files, err = c.dataFiles(ctx, children[i], files)
	}
	return files, err
}
