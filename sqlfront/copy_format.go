package sqlfront

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"chevron/fault"
	"chevron/filewriter"
	"chevron/types"
)

const (
	parquetFormat = "parquet"
	csvFormat     = "csv"
	jsonFormat    = "json"
)

// extensionsOf has the extensions that the files of each format may have. The first is the usual one.
var extensionsOf = map[string][]string{
	parquetFormat: {"parquet"},
	csvFormat:     {"csv", "tsv"},
	jsonFormat:    {"jsonl", "ndjson", "json"},
}

// compressionSuffixes has what follows the extension of a text file that is compressed.
var compressionSuffixes = map[string]string{"gzip": ".gz", "zstd": ".zst"}

// fileKind is what the name of a file says. compression is that of a text file as a whole, or empty.
type fileKind struct{ format, extension, compression string }

func kindOfFile(name string) (kind fileKind) {
	name = strings.ToLower(name)
	for compression, suffix := range compressionSuffixes {
		if strings.HasSuffix(name, suffix) {
			kind.compression = compression
		}
	}
	name = strings.TrimSuffix(name, compressionSuffixes[kind.compression])
	kind.extension = strings.TrimPrefix(path.Ext(name), ".")
	kind.format = formatOfExtension(kind.extension)
	return kind
}

func formatOfExtension(extension string) string {
	for format, extensions := range extensionsOf {
		if slices.Contains(extensions, extension) {
			return format
		}
	}
	return ""
}

// fileKind settles the format, and completes the name of a folder's files. A name must tell its
// file's format, so that a lake reads it rightly and no statement can make a file that is not data.
func (o *copyOptions) fileKind(c *Copy) fileKind {
	named, name := kindOfFile(c.Target.Location), c.Target.Location
	asked := strings.ToLower(o.text("format", cmp.Or(named.format, csvFormat)))
	wanted := fileKind{format: formatOfExtension(asked), extension: asked}
	if wanted.format == "" {
		o.fail(fault.Unsupported, "COPY cannot write the format %q; it writes parquet, csv and json", asked)
		return fileKind{}
	}
	if asked == jsonFormat && !o.has("array") {
		wanted.extension = extensionsOf[jsonFormat][0]
	}
	if wanted.format != parquetFormat {
		wanted.compression = o.textCompression(named.compression)
	}
	suffix := compressionSuffixes[wanted.compression]
	if c.Target.IsFolder {
		extension := strings.TrimPrefix(o.text("file_extension", wanted.extension), ".")
		c.Target.FileName += "." + strings.TrimSuffix(extension, suffix) + suffix
		named, name = kindOfFile(c.Target.FileName), c.Target.FileName
	}
	if named.format != wanted.format || named.compression != wanted.compression {
		o.fail(fault.Invalid, "the name %q does not tell the file's format; end it in .%s%s",
			name, strings.Join(extensionsOf[wanted.format], suffix+" or ."), suffix)
	}
	return named
}

func (o *copyOptions) textCompression(byName string) string {
	switch compression := strings.ToLower(o.text("compression", "auto")); compression {
	case "auto":
		return byName
	case "none", "uncompressed":
		return ""
	default:
		if compressionSuffixes[compression] == "" {
			o.fail(fault.Invalid, "the compression of a text file is gzip, zstd or none, and not %q", compression)
		}
		return compression
	}
}

// controlCharacters has the escapes that DuckDB knows in a delimiter or a line ending.
var controlCharacters = strings.NewReplacer(`\t`, "\t", `\r`, "\r", `\n`, "\n")

// format returns the format of files with some columns.
func (o *copyOptions) format(kind fileKind, columns []string) filewriter.Format {
	switch kind.format {
	case parquetFormat:
		return filewriter.Parquet{
			Compression: o.text("compression", ""), Level: o.count("compression_level"),
			RowGroupRows: o.count("row_group_size"), Metadata: o.metadata(),
		}
	case jsonFormat:
		return filewriter.JSON{Array: o.flag("array", false), Compression: kind.compression, Zone: o.Functions.Env.Zone}
	}
	csv := filewriter.CSV{
		Delimiter: controlCharacters.Replace(o.character("delimiter")), Quote: o.character("quote"),
		Escape: o.character("escape"), NewLine: controlCharacters.Replace(o.character("new_line")),
		Null: o.text("null", ""), NoHeader: !o.flag("header", true), Spreadsheet: o.flag("spreadsheet", false),
		ForceQuote: make([]bool, len(columns)), Compression: kind.compression, Zone: o.Functions.Env.Zone,
	}
	if kind.extension == "tsv" {
		csv.Delimiter = cmp.Or(csv.Delimiter, "\t")
	}
	for _, position := range o.columns("force_quote", columns) {
		csv.ForceQuote[position] = true
	}
	return csv
}

func (o *copyOptions) metadata() map[string]string {
	value, isGiven := o.value("kv_metadata")
	if isGiven && (value.Type.Kind != types.KindStruct || value.Type.IsTuple()) {
		o.fail(fault.Invalid, "write KV_METADATA as {key: 'value', ...}")
		return nil
	}
	metadata := map[string]string{}
	for i, member := range value.Members() {
		metadata[value.Type.Fields()[i].Name] = member.String()
	}
	return metadata
}
