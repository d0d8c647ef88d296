package parquetstore

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"chevron/fault"
	"chevron/parquetstore/object"
)

// Format is the way in which a folder's files make a table.
type Format string

// The formats. Any but Plain keeps files with removed rows, which must not be read as they lie.
const (
	Plain   Format = "Parquet"
	Delta   Format = "Delta Lake"
	Iceberg Format = "Iceberg"
	Hudi    Format = "Hudi"
)

// The names by which the formats show.
const (
	DeltaLog        = "_delta_log"
	IcebergMetadata = "metadata"
	IcebergHint     = "version-hint.text"
	hudiMetadata    = ".hoodie"
)

// IsIcebergMetadata reports whether a name is that of a metadata file.
func IsIcebergMetadata(name string) bool {
	return strings.HasSuffix(name, ".metadata.json") || strings.HasSuffix(name, ".metadata.json.gz")
}

// markedFormat returns the format of which a name is a sign.
func markedFormat(name string) Format {
	switch {
	case name == DeltaLog:
		return Delta
	case name == hudiMetadata:
		return Hudi
	case name == IcebergHint || IsIcebergMetadata(name):
		return Iceberg
	}
	return Plain
}

// FormatOf returns the format of the table in a folder. One that is both Delta Lake and Iceberg is Delta Lake, whose log is the original.
func FormatOf(ctx context.Context, objects object.Store, folder string) (Format, error) {
	names := []string{DeltaLog, hudiMetadata, IcebergMetadata}
	found := make([]bool, len(names))
	err := object.ForEach(ctx, objects, len(names), func(ctx context.Context, i int) error {
		info, err := objects.Stat(ctx, path.Join(folder, names[i]))
		if found[i] = info.Folder; fault.CodeOf(err) == fault.NotFound {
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
	format := Plain
	_, err = objects.List(ctx, path.Join(folder, IcebergMetadata), func(name string) bool {
		if markedFormat(name) == Iceberg {
			format = Iceberg
		}
		return false
	})
	return format, err
}

// KeepFiles returns those of the files of [DataFiles] that are wanted. It fails if one belongs to a table of another format.
func KeepFiles(files []object.Info, wanted func(object.Info) bool) (kept []object.Info, _ error) {
	tables := map[string]Format{}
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
		if slices.ContainsFunc(kept, func(file object.Info) bool { return strings.HasPrefix(file.Path, folder) }) {
			return nil, NotPlain(folder, tables[folder])
		}
	}
	return kept, nil
}

// NotPlain returns the error for an attempt to read the files of a table format as they lie.
func NotPlain(folder string, format Format) error {
	return fault.New(fault.Unsupported, "%q is a table in the %s format, whose files cannot be read as plain Parquet or as part of another table", path.Clean(folder), format)
}

// What writers, editors and file managers leave beside data.
var (
	asideSuffixes = []string{
		".crc", ".tmp", ".temp", ".inprogress", ".part", ".partial", ".crdownload", "._copying_", "_$folder$", "~",
		".md", ".txt", ".json", ".yaml", ".yml", ".log", ".lock", ".metadata", "-manifest.csv",
	}
	asideNames = []string{"manifest", "readme", "license", "thumbs.db", "desktop.ini", "lost+found"}
)

// IsVisible reports whether a name can be that of a table or a folder of data: it is not hidden, nor a writer's own.
// A partition whose key starts with an underscore is visible, as it is to Spark.
func IsVisible(name string) bool {
	return name != "" && name[0] != '.' && (name[0] != '_' || strings.Contains(name, "="))
}

// IsData reports whether a name in a table's folder can be that of data, and not of a marker, a note or a temporary file.
func IsData(name string) bool {
	lower := strings.ToLower(name)
	isAside := slices.Contains(asideNames, lower) || slices.ContainsFunc(asideSuffixes, func(suffix string) bool { return strings.HasSuffix(lower, suffix) })
	// The value of a partition may end in anything.
	return IsVisible(name) && (!isAside || strings.Contains(name, "=") && !strings.HasSuffix(name, "_$folder$") && !strings.Contains(lower, suffix))
}

// DataFiles returns the files of a plain table that is a file or a folder, in order. The caller must not change them.
// The signs of other formats are among them, so that [Store.OpenDataset] refuses.
func DataFiles(ctx context.Context, objects object.Store, root object.Info) ([]object.Info, error) {
	if !root.Folder {
		return []object.Info{root}, nil
	}
	return objects.Walk(ctx, root.Path, func(name string) bool { return IsData(name) || markedFormat(name) != Plain || isLogEntry(name) })
}

// isLogEntry reports whether a name is that of a file which every Delta Lake or Hudi table has in its own folder.
func isLogEntry(name string) bool {
	version, isCommit := strings.CutSuffix(name, ".json")
	return name == "hoodie.properties" || isCommit && len(version) == 20 && strings.Trim(version, "0123456789") == ""
}
