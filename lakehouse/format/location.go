package format

import (
	"context"
	"regexp"
	"strings"

	"chevron/fault"
	"chevron/objectstore"
)

var repeatedSlashes = regexp.MustCompile(`//+`)

// Relative returns a path in a table's folder as a location. It would pass for an absolute one if it
// follows a second slash, or starts with a folder whose name ends in a colon.
func Relative(inFolder string) string {
	if objectstore.IsAbsolute(inFolder) {
		return "./" + inFolder
	}
	return inFolder
}

// File is a version of a file that a table refers to.
type File struct {
	Objects objectstore.Store
	objectstore.Info
}

// Find returns the file at a URL, or at a path that is relative to the table's folder.
func (t *Table) Find(ctx context.Context, location string) (file File, err error) {
	tableURL := t.Registry.Clean(t.Objects.URL(t.Folder))
	url := t.Registry.Clean(location)
	if !objectstore.IsAbsolute(location) {
		url = t.Registry.Clean(tableURL + "/" + strings.TrimPrefix(location, "./"))
	}
	if relative, isOwn := objectstore.Within(url, tableURL); !isOwn {
		file.Objects, file.Path, err = t.Locate(url)
	} else if t.Folder == "" {
		file.Objects, file.Path = t.Objects, relative
	} else {
		file.Objects, file.Path = t.Objects, t.Folder+"/"+relative
	}
	if err != nil {
		return File{}, fault.New(fault.CodeOf(err), "table %q refers to a file that cannot be read: %w", t.Name, err)
	}
	file.Info, err = stat(ctx, file.Objects, file.Path)
	if fault.CodeOf(err) == fault.NotFound || file.Folder {
		err = t.Damaged("its file %q is missing, perhaps since old files were cleaned up", location)
	}
	return file, err
}

// Locator returns the [parquetstore.Part.Locate] of a file that was not written for the table, and so may be
// overwritten by whoever wrote it.
func (t *Table) Locator(location string) func(context.Context) (objectstore.Info, error) {
	return func(ctx context.Context) (objectstore.Info, error) {
		file, err := t.Find(ctx, location)
		return file.Info, err
	}
}

// stat looks up a key as it is written, and then with single slashes.
// Some writers to S3 keep the two slashes of a path, and Hadoop stores the same path with one.
func stat(ctx context.Context, objects objectstore.Store, key string) (objectstore.Info, error) {
	info, err := objects.Stat(ctx, key)
	if fault.CodeOf(err) != fault.NotFound {
		return info, err
	}
	if single := repeatedSlashes.ReplaceAllString("/"+key, "/")[1:]; single != key {
		return objects.Stat(ctx, single)
	}
	return info, err
}
