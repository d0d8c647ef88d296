package lakehouse

import (
	"context"
	"errors"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/lakehouse/format"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/inspect"
	"chevron/types"
	"chevron/vector"
)

// inspectingFunctions returns those that tell about files and tables, and read no rows.
// They find their paths as the functions that do read rows find them, and so keep to the same rights.
func (v *View) inspectingFunctions() catalog.TableFunctions {
	ofFooters := func(name, summary string, table func(inspect.Files) catalog.Table) catalog.TableFunction {
		return ofPaths(name, "paths", summary, func(ctx context.Context, paths []string) (catalog.Table, error) {
			files, err := v.footersAt(ctx, name, paths)
			if err != nil {
				return nil, err
			}
			return table(files), nil
		})
	}
	return catalog.TableFunctions{
		ofFooters("parquet_metadata",
			"The sizes, encodings and statistics of each column in each row group of served files.", inspect.Chunks),
		ofFooters("parquet_schema", "The elements of the schemas of served Parquet files.", inspect.Elements),
		ofFooters("parquet_file_metadata", "The writer, rows and size of served Parquet files.", inspect.Summaries),
		ofFooters("parquet_kv_metadata", "The keys and values in the footers of served Parquet files.", inspect.Pairs),
		ofPaths("glob", "patterns", "The paths of the served data files that a pattern matches.", v.glob),
		ofPaths("iceberg_snapshots", "path", "The snapshots of a served Iceberg table.", v.icebergSnapshots),
	}
}

// ofPaths returns a function of a path or a list of paths, with no options.
func ofPaths(
	name, parameter, summary string, bind func(context.Context, []string) (catalog.Table, error),
) catalog.TableFunction {
	return catalog.TableFunction{
		Name: name, Usage: name + "(" + parameter + ")", Summary: summary,
		Bind: func(ctx context.Context, args catalog.Arguments) (catalog.Table, error) {
			paths := pathsOf(args)
			if paths == nil || args.Named != nil {
				return nil, fault.New(fault.Invalid,
					"%s takes a path or a list of paths, written out, and no option", name)
			}
			return bind(ctx, paths)
		},
	}
}

// spell returns a name for a file of a match by which a later call finds it again.
func (v *View) spell(location string, m *match, file string) string {
	if !objectstore.IsAbsolute(file) && (objectstore.IsAbsolute(location) || m.place != v.defaultRoot()) {
		file = m.place.objects.URL(file)
	}
	return strings.ToValidUTF8(file, "\uFFFD")
}

func (v *View) glob(ctx context.Context, patterns []string) (catalog.Table, error) {
	var names []string
	for _, pattern := range patterns {
		m, err := v.resolve(v.moment.In(ctx), pattern, anyData)
		if fault.CodeOf(err) == fault.NotFound {
			continue
		} else if err != nil {
			return nil, err
		}
		matched := slice.Map(m.files, func(file objectstore.Info) string { return v.spell(pattern, m, file.Path) })
		slices.Sort(matched)
		names = append(names, matched...)
	}
	return &catalog.Generated{
		TableName: catalog.Name{Table: "glob"},
		Fields:    []types.Field{{Name: "file", Type: types.Varchar}},
		Known:     catalog.Facts{Rows: int64(len(names)), RowsExact: true},
		Fill: func(_ int, out *vector.Vector, from, to int) error {
			out.Reset(to - from)
			for i, name := range names[from:to] {
				out.Set(i, types.VarcharOf(name))
			}
			return nil
		},
	}, nil
}

// footerReader is [inspect.Files.Read] for one file.
type footerReader func(context.Context, *function.Account) (*footer.Encoded, error)

// footersAt finds the Parquet files that some paths stand for. The folder of an Iceberg or a Delta Lake table stands
// for the files of its present version, and a pattern within it for those of any version.
func (v *View) footersAt(ctx context.Context, name string, paths []string) (files inspect.Files, _ error) {
	ctx = v.moment.In(ctx)
	var readers []footerReader
	for _, location := range paths {
		m, err := v.matchParquet(ctx, location)
		if err != nil {
			return files, err
		}
		files.Objects = m.place.objects
		for _, file := range m.files {
			files.Names = append(files.Names, v.spell(location, m, file.Path))
			readers = append(readers, plainFooter(m, file))
		}
		if m.format == fileset.Plain {
			continue
		}
		table := v.tableAt(m.place, catalog.Name{Table: location}, m.root, format.At{})
		snapshot, err := openFormat(ctx, m.format, table, m.root)
		if err != nil {
			return files, err
		}
		for i, part := range snapshot.Facts().Parts {
			files.Names = append(files.Names, v.spell(location, m, snapshot.PathOf(i)))
			readers = append(readers, listedFooter(table, part.Path))
		}
	}
	files.Name = catalog.Name{Table: name}
	files.Read = func(ctx context.Context, account *function.Account, file int) (*footer.Encoded, error) {
		return readers[file](ctx, account)
	}
	return files, nil
}

// matchParquet is [View.resolve] for Parquet, which also finds the files within a table that is not plain.
func (v *View) matchParquet(ctx context.Context, location string) (*match, error) {
	m, err := v.resolve(ctx, location, parquetFiles)
	if errors.Is(err, fileset.ErrNotPlain) {
		if m, err = v.resolve(ctx, location, anyData); err == nil {
			m.files = slices.DeleteFunc(m.files, isText)
		}
	}
	if err != nil {
		return nil, err
	}
	m.files = v.withoutPrivate(m.place, m.files)
	if m.format == fileset.Plain && len(m.files) == 0 {
		return nil, noMatch(location, parquetFiles)
	}
	return m, nil
}

// plainFooter passes over the empty files and the notes in a folder, as a scan of that does.
func plainFooter(m *match, file objectstore.Info) footerReader {
	objects, mayBeStray := m.place.objects, m.root.Folder
	return func(ctx context.Context, account *function.Account) (*footer.Encoded, error) {
		if err := fileset.RequirePresent(file); err != nil || mayBeStray && file.Size == 0 {
			return nil, err
		}
		encoded, err := footer.ReadEncoded(ctx, account, objects, file)
		if mayBeStray && errors.Is(err, footer.ErrNotParquet) {
			if isNote, readErr := parquetstore.FileFormat.IsNote(ctx, objects, file); isNote || readErr != nil {
				return nil, readErr
			}
		}
		return encoded, err
	}
}

func listedFooter(table *format.Table, location string) footerReader {
	return func(ctx context.Context, account *function.Account) (*footer.Encoded, error) {
		file, err := table.Find(ctx, location)
		if err != nil {
			return nil, err
		}
		return footer.ReadEncoded(ctx, account, file.Objects, file.Info)
	}
}

var snapshotColumns = []types.Field{
	{Name: "sequence_number", Type: types.UBigInt},
	{Name: "snapshot_id", Type: types.UBigInt},
	{Name: "timestamp_ms", Type: types.Timestamp},
	{Name: "manifest_list", Type: types.Varchar},
}

func (v *View) icebergSnapshots(ctx context.Context, paths []string) (catalog.Table, error) {
	call := &fileCall{function: "iceberg_snapshots", paths: paths, options: &options{format: fileset.Iceberg}}
	snapshot, err := v.openCall(v.moment.In(ctx), call, parquetFiles)
	if err != nil {
		return nil, err
	}
	commits, err := snapshot.History(ctx)
	unsigned := func(n int64) types.Value { return types.IntegerOf(types.UBigInt, types.Int128{Lo: uint64(n)}) }
	rows := slice.Map(commits, func(c catalog.Commit) []types.Value {
		return []types.Value{
			unsigned(c.Sequence), unsigned(c.Version), types.ValueOf(types.Timestamp, c.Time.UnixMicro()),
			types.VarcharOf(strings.ToValidUTF8(c.ManifestList, "\uFFFD")),
		}
	})
	return catalog.OfValues(catalog.Name{Table: call.function}, snapshotColumns, rows), err
}
