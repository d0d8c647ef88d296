package lakehouse

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"chevron/fault"
	"chevron/fileset"
	"chevron/lakehouse/format"
	"chevron/parquetstore"
	"chevron/parquetstore/textfile"
	"chevron/types"
)

// options is the named arguments of a function that reads files.
type options struct {
	format fileset.TableFormat
	files  fileKind
	parquetstore.DatasetOptions
	text textfile.Options
	at   format.At
	// metadataVersion picks an Iceberg metadata file.
	metadataVersion string
}

// option takes up an argument, which has been cast to its type unless that is NULL, and reports whether it could.
type option struct {
	types.Type
	set func(o *options, value types.Value) bool
}

func optionOf[T types.Element](t types.Type, set func(o *options, value T)) option {
	return option{t, func(o *options, value types.Value) bool {
		set(o, types.As[T](value))
		return true
	}}
}

var (
	versionOption = optionOf(types.BigInt, func(o *options, version int64) { o.at.Version = &version })
	timeOption    = optionOf(types.TimestampTZ, func(o *options, micros int64) {
		o.at.Time = new(time.UnixMicro(micros))
	})
)

// partitionOptions has those of all functions that read plain files.
var partitionOptions = map[string]option{
	"hive_partitioning":   optionOf(types.Boolean, func(o *options, on bool) { o.NoPartitions = !on }),
	"hive_types_autocast": optionOf(types.Boolean, func(o *options, on bool) { o.TextPartitions = !on }),
	"filename":            {types.Null, setFileName},
	"hive_types":          {types.Null, setPartitionTypes},
}

// functions has the formats and the options, by DuckDB's names, of each function.
var functions = map[string]struct {
	format  fileset.TableFormat
	files   fileKind
	options map[string]option
}{
	"read_any":  {fileset.Plain, parquetFiles, nil},
	"read_csv":  {fileset.Plain, csvFiles, csvOptions},
	"read_json": {fileset.Plain, jsonFiles, jsonOptions},
	"read_parquet": {fileset.Plain, parquetFiles, withOptions(partitionOptions, map[string]option{
		"union_by_name":    optionOf(types.Boolean, func(o *options, on bool) { o.FirstSchema = !on }),
		"binary_as_string": optionOf(types.Boolean, func(o *options, on bool) { o.BinaryAsString = on }),
		"file_row_number": optionOf(types.Boolean, func(o *options, on bool) {
			o.RowNumber = nameIf(on, "file_row_number")
		}),
	})},
	"iceberg_scan": {fileset.Iceberg, parquetFiles, map[string]option{
		"snapshot_from_id":        versionOption,
		"snapshot_from_timestamp": timeOption,
		"ref":                     optionOf(types.Varchar, func(o *options, name string) { o.at.Reference = name }),
		"version":                 optionOf(types.Varchar, func(o *options, name string) { o.metadataVersion = name }),
		// A table that has moved is always followed.
		"allow_moved_paths": optionOf(types.Boolean, func(*options, bool) {}),
	}},
	"delta_scan": {
		fileset.Delta, parquetFiles, map[string]option{"version": versionOption, "timestamp": timeOption},
	},
}

func parseOptions(function string, arguments map[string]types.Value, firstSchema bool) (*options, error) {
	known := functions[function].options
	o := &options{
		format:         functions[function].format,
		files:          functions[function].files,
		text:           textfile.Options{Format: textfile.Format(functions[function].files)},
		DatasetOptions: parquetstore.DatasetOptions{FirstSchema: firstSchema},
	}
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		option, ok := known[name]
		if !ok {
			return nil, fault.New(fault.Unsupported, "%s has no option %q; it takes %s",
				function, name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(known)), ", "), "none"))
		}
		value := arguments[name]
		ok = !value.IsNull()
		if ok && option.Type != types.Null && option.Type != value.Type {
			value, ok = fileset.ParseValue(value.String(), option.Type)
		}
		if !ok || !option.set(o, value) {
			return nil, fault.New(fault.Invalid, "the option %s of %s cannot be %s", name, function, arguments[name])
		}
	}
	if at := o.at; at.Version != nil && at.Time != nil || at.Reference != "" && (at.Version != nil || at.Time != nil) {
		return nil, fault.New(fault.Invalid, "%s takes one way to pick a past state, not several", function)
	}
	if contradiction := checkText(&o.text); contradiction != "" {
		return nil, fault.New(fault.Invalid, "%s cannot take %s", function, contradiction)
	}
	return o, nil
}

func nameIf(on bool, name string) string {
	if on {
		return name
	}
	return ""
}

// setFileName takes a flag, or a name for the column.
func setFileName(o *options, value types.Value) bool {
	on, isFlag := types.ParseBool(value.String())
	o.FileName = nameIf(on, "filename")
	if value.Type == types.Varchar {
		o.FileName = value.String()
	}
	return isFlag || o.FileName != ""
}

// setPartitionTypes takes a struct of the names of types.
func setPartitionTypes(o *options, value types.Value) bool {
	var fields []types.Field
	ok := setFields(&fields, value)
	o.PartitionTypes = map[string]types.Type{}
	for _, field := range fields {
		o.PartitionTypes[strings.ToLower(field.Name)] = field.Type
		ok = ok && field.Type != types.Duration && !field.Type.IsNested()
	}
	return ok
}
