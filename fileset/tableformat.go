package fileset

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"chevron/fault"
	"chevron/objectstore"
)

// TableFormat is the way in which a folder's files make a table.
type TableFormat string

// The table formats. Any but Plain keeps files with removed rows, which must not be read as they lie.
const (
	Plain   TableFormat = "plain"
	Delta   TableFormat = "Delta Lake"
	Iceberg TableFormat = "Iceberg"
	Hudi    TableFormat = "Hudi"
)

// The names by which the formats show.
const (
	DeltaLog        = "_delta_log"
	IcebergMetadata = "metadata"
	IcebergHint     = "version-hint.text"
	// IcebergVacant is in the folder of the metadata while a table is being created, and once it has been dropped.
	IcebergVacant = "chevron.vacant"
	hudiMetadata  = ".hoodie"
)

// IsIcebergMetadata reports whether a name is that of a metadata file.
func IsIcebergMetadata(name string) bool {
	return strings.HasSuffix(name, ".metadata.json") || strings.HasSuffix(name, ".metadata.json.gz")
}

// markedFormat returns the format of which a name is a sign.
func markedFormat(name string) TableFormat {
	switch {
	case name == DeltaLog:
		return Delta
	case name == hudiMetadata:
		return Hudi
	case name == IcebergHint || name == IcebergVacant || IsIcebergMetadata(name):
		return Iceberg
	}
	return Plain
}

// TableFormatOf returns the format of the table in a folder.
// One that is both Delta Lake and Iceberg is Delta Lake, whose log is the original.
func TableFormatOf(ctx context.Context, objects objectstore.Store, folder string) (TableFormat, error) {
	names := []string{DeltaLog, hudiMetadata, IcebergMetadata}
	found := make([]bool, len(names))
	err := objectstore.ForEach(ctx, objects, len(names), func(ctx context.Context, i int) error {
		info, err := objects.Stat(ctx, path.Join(folder, names[i]))
		found[i] = info.Folder
		if fault.CodeOf(err) == fault.NotFound {
			return nil
		}
		return err
	})
	first := slices.Index(found, true)
	switch {
	case err != nil || first < 0:
		return Plain, err
	case names[first] != IcebergMetadata:
		return markedFormat(names[first]), nil
	}
	// A table that is written often has thousands of files there.
	if _, err := objects.Stat(objectstore.Unsettled(ctx), path.Join(folder, IcebergMetadata, IcebergHint)); err == nil {
		return Iceberg, nil
	}
	format := Plain
	_, err = objects.List(ctx, path.Join(folder, IcebergMetadata), func(name string) bool {
		if markedFormat(name) == Iceberg {
			format = Iceberg
		}
		return false
	})
	return format, err
}

// KeepFiles returns those of the files of [Lister.DataFiles] that are wanted.
// It fails if one belongs to a table that is not plain.
func (f *FileFormat) KeepFiles(
	files []objectstore.Info, wanted func(objectstore.Info) bool,
) (kept []objectstore.Info, _ error) {
	tables := map[string]TableFormat{}
	for _, file := range files {
		end := 0
		for name := range strings.SplitSeq(file.Path, "/") {
			if format := markedFormat(name); format != Plain {
				tables[strings.TrimSuffix(file.Path[:end], IcebergMetadata+"/")] = format
			}
			end += len(name) + 1
		}
		if wanted(file) {
			kept = append(kept, file)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(tables)) {
		if slices.ContainsFunc(kept, func(file objectstore.Info) bool { return strings.HasPrefix(file.Path, folder) }) {
			return nil, f.NotPlain(folder, tables[folder])
		}
	}
	return kept, nil
}

// ErrNotPlain is the cause of the error of [FileFormat.NotPlain].
var ErrNotPlain = errors.New("whose files cannot be read as plain")

// NotPlain returns the error for an attempt to read the files of a table format as they lie.
func (f *FileFormat) NotPlain(folder string, format TableFormat) error {
	return fault.New(fault.Unsupported,
		"%q is a table in the %s format, %w %s or as part of another table",
		path.Clean(folder), format, ErrNotPlain, f.Name)
}

// isLogEntry reports whether a name is that of a file which every Delta Lake or Hudi table has in its own folder.
func isLogEntry(name string) bool {
	version, isCommit := strings.CutSuffix(name, ".json")
	return name == "hoodie.properties" || isCommit && len(version) == 20 && strings.Trim(version, "0123456789") == ""
}
