package lakehouse

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"chevron/parquetstore/textfile"
	"chevron/types"
	"chevron/vector"
)

// textOptions has the options that read_csv and read_json share.
var textOptions = withOptions(partitionOptions, map[string]option{
	"union_by_name":       flagOption(func(o *textfile.Options, on bool) { o.SameColumns = !on }),
	"ignore_errors":       flagOption(func(o *textfile.Options, on bool) { o.IgnoreErrors = on }),
	"auto_detect":         flagOption(func(o *textfile.Options, on bool) { o.NoDetection = !on }),
	"columns":             columnsOption,
	"dateformat":          optionOf(types.Varchar, func(o *options, format string) { o.text.DateFormat = format }),
	"timestampformat":     optionOf(types.Varchar, func(o *options, format string) { o.text.TimestampFormat = format }),
	"max_line_size":       recordSizeOption,
	"maximum_object_size": recordSizeOption,
	"sample_size": {types.BigInt, func(o *options, value types.Value) bool {
		o.text.SampleRows = types.As[int64](value)
		return o.text.SampleRows > 0 || o.text.SampleRows == -1
	}},
	"encoding": {types.Varchar, func(o *options, value types.Value) bool {
		o.text.Encoding = strings.ToLower(value.String())
		_, isKnown := textfile.Encodings[o.text.Encoding]
		return isKnown
	}},
	// A file's first bytes tell how it is compressed.
	"compression": wordOption(func(*textfile.Options, string) {},
		"auto", "auto_detect", "none", "uncompressed", "gzip", "zstd"),
})

var csvOptions = withOptions(textOptions, map[string]option{
	"delim":              delimiterOption,
	"sep":                delimiterOption,
	"delimiter":          delimiterOption,
	"quote":              characterOption(func(o *textfile.Options, c string) { o.Quote = c }),
	"escape":             characterOption(func(o *textfile.Options, c string) { o.Escape = c }),
	"comment":            optionOf(types.Varchar, func(o *options, start string) { o.text.Comment = start }),
	"header":             flagOption(func(o *textfile.Options, on bool) { o.Header = textfile.ChoiceOf(on) }),
	"all_varchar":        flagOption(func(o *textfile.Options, on bool) { o.AllText = on }),
	"null_padding":       flagOption(func(o *textfile.Options, on bool) { o.NullPadding = on }),
	"normalize_names":    flagOption(func(o *textfile.Options, on bool) { o.NormalizeNames = on }),
	"allow_quoted_nulls": flagOption(func(o *textfile.Options, on bool) { o.QuotedNulls = textfile.ChoiceOf(on) }),
	"decimal_separator":  wordOption(func(o *textfile.Options, mark string) { o.DecimalMark = mark }, ".", ","),
	"thousands":          thousandsOption,
	"blank_rows":         keepOption(func(o *textfile.Options, keep textfile.Choice) { o.KeepBlankRows = keep }),
	"units_row":          keepOption(func(o *textfile.Options, keep textfile.Choice) { o.KeepUnitsRow = keep }),
	"total_row":          keepOption(func(o *textfile.Options, keep textfile.Choice) { o.KeepTotalRow = keep }),
	"names":              namesOption,
	"column_names":       namesOption,
	"types":              typesOption,
	"dtypes":             typesOption,
	"column_types":       typesOption,
	"nullstr": {types.Null, func(o *options, value types.Value) bool {
		o.text.NullTexts = textsOf(value)
		return o.text.NullTexts != nil
	}},
	"skip": {types.BigInt, func(o *options, value types.Value) bool {
		o.text.SkipLines, o.text.HasSkipLines = types.As[int64](value), true
		return o.text.SkipLines >= 0
	}},
})

var jsonOptions = withOptions(textOptions, map[string]option{
	"format": wordOption(func(o *textfile.Options, word string) {
		o.Framing = textfile.Framing(strings.NewReplacer("auto", "", "nd", string(textfile.Lines)).Replace(word))
	}, "auto", "nd", string(textfile.Lines), string(textfile.Array), string(textfile.Sequence)),
	"records": wordOption(func(o *textfile.Options, word string) {
		if word != "auto" {
			o.Records = textfile.ChoiceOf(word == "true")
		}
	}, "auto", "true", "false"),
	"maximum_depth": {types.Integer, func(o *options, value types.Value) bool {
		o.text.MaxDepth = int(types.As[int64](value))
		return o.text.MaxDepth > 0 || o.text.MaxDepth == -1
	}},
})

var (
	delimiterOption = option{types.Varchar, func(o *options, value types.Value) bool {
		o.text.Delimiter = strings.ReplaceAll(value.String(), `\t`, "\t")
		return o.text.Delimiter != "" && !strings.ContainsAny(o.text.Delimiter, "\r\n")
	}}
	thousandsOption = wordOption(func(o *textfile.Options, c string) { o.Thousands = c },
		".", ",", " ", "'", "_", "\u00a0")
	recordSizeOption = option{types.BigInt, func(o *options, value types.Value) bool {
		size := types.As[int64](value)
		o.text.MaxRecordBytes = int(size)
		return 0 < size && size <= vector.MaxValueBytes
	}}
	columnsOption = option{types.Null, func(o *options, value types.Value) bool {
		return setFields(&o.text.Columns, value)
	}}
	namesOption = option{types.Null, func(o *options, value types.Value) bool {
		o.text.Names = textsOf(value)
		return o.text.Names != nil
	}}
	typesOption = option{types.Null, func(o *options, value types.Value) bool {
		for _, name := range textsOf(value) {
			t, ok := typeCalled(name)
			if !ok {
				return false
			}
			o.text.Types = append(o.text.Types, types.Field{Type: t})
		}
		return o.text.Types != nil || setFields(&o.text.Types, value)
	}}
)

func withOptions(shared, own map[string]option) map[string]option {
	maps.Copy(own, shared)
	return own
}

func flagOption(set func(*textfile.Options, bool)) option {
	return optionOf(types.Boolean, func(o *options, on bool) { set(&o.text, on) })
}

// wordOption takes one of some words, in any letter case.
func wordOption(set func(*textfile.Options, string), words ...string) option {
	return option{types.Varchar, func(o *options, value types.Value) bool {
		word := strings.ToLower(value.String())
		set(&o.text, word)
		return slices.Contains(words, word)
	}}
}

func keepOption(set func(*textfile.Options, textfile.Choice)) option {
	return wordOption(func(o *textfile.Options, word string) { set(o, textfile.ChoiceOf(word == "keep")) },
		"keep", "skip")
}

// characterOption takes one byte, or none.
func characterOption(set func(*textfile.Options, string)) option {
	return option{types.Varchar, func(o *options, value types.Value) bool {
		c := value.String()
		if c == "" {
			c = textfile.None
		}
		set(&o.text, c)
		return len(value.String()) <= 1 && !strings.ContainsAny(c, "\r\n\x00")
	}}
}

// checkText refuses options that contradict each other.
func checkText(o *textfile.Options) (contradiction string) {
	switch {
	case o.NoDetection && o.Columns == nil && !o.AllText:
		return "auto_detect = false without columns"
	case o.Columns != nil && (o.Names != nil || o.Types != nil):
		return "columns together with names or types"
	case o.Thousands != "" && o.Thousands == o.DecimalMark:
		return "one character for both thousands and decimal_separator"
	case o.Quote != textfile.None && strings.Contains(o.Delimiter, cmp.Or(o.Quote, `"`)):
		return "a delimiter with the quote in it"
	case o.Records == textfile.No && len(o.Columns) > 1:
		return "several columns with records = false"
	}
	return ""
}
