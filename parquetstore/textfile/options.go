package textfile

import (
	"cmp"
	"fmt"

	"chevron/types"
)

// Format is the syntax of a file.
type Format string

// The formats. TSV is CSV with another delimiter.
const (
	CSV  Format = "CSV"
	JSON Format = "JSON"
)

// Choice is an option that the file decides unless it is given.
type Choice uint8

// The choices.
const (
	Detect Choice = iota
	Yes
	No
)

// ChoiceOf returns Yes or No.
func ChoiceOf(yes bool) Choice {
	if yes {
		return Yes
	}
	return No
}

// Framing is how the records of a JSON file follow each other. The zero value lets the file decide.
type Framing string

// The framings, by DuckDB's names.
const (
	Lines    Framing = "newline_delimited"
	Array    Framing = "array"
	Sequence Framing = "unstructured"
)

// None as a quote or an escape says that there is no such character.
const None = "none"

// Options says how to read some files. What is left at its zero value is detected, or has its default.
type Options struct {
	Format Format
	// Encoding is a key of [Encodings].
	Encoding string
	// SampleRows is how many rows of each file decide the types. A negative number means all.
	SampleRows int64
	// MaxRecordBytes bounds a row.
	MaxRecordBytes int
	// IgnoreErrors leaves out the rows that cannot be read.
	IgnoreErrors bool
	// SameColumns requires of all files the columns of the first.
	SameColumns bool

	// Columns gives all names and types. Types gives some types: by name or, without one, by position.
	Columns, Types []types.Field
	// DateFormat and TimestampFormat are formats of strptime.
	DateFormat, TimestampFormat string

	// These are for CSV.
	Delimiter, Quote, Escape, Comment string
	DecimalMark, Thousands            string
	Header                            Choice
	// SkipLines counts if HasSkipLines.
	SkipLines    int64
	HasSkipLines bool
	// Names replaces the names of the first columns.
	Names []string
	// NullTexts has the texts that mean NULL, in place of the empty one.
	NullTexts []string
	// QuotedNulls says whether they also do so in quotes.
	QuotedNulls Choice
	// KeepBlankRows is about rows of nothing but delimiters, and KeepTotalRow about a last row that says "Total".
	KeepBlankRows, KeepTotalRow Choice
	// KeepUnitsRow is about a row below the header that has words above columns of numbers, and nothing else.
	KeepUnitsRow Choice
	// NoDetection takes the defaults for all that is not given.
	NoDetection                          bool
	AllText, NullPadding, NormalizeNames bool

	// These are for JSON.
	Framing Framing
	// Records says whether the keys of each record are columns.
	Records Choice
	// MaxDepth, if positive, is the depth from which values are left as JSON. The columns are at depth 1.
	MaxDepth int
}

const (
	// defaultMaxRecordBytes ends the search for a closing quote long before that fills memory.
	defaultMaxRecordBytes = 16 << 20
	// maxColumns is what the widest spreadsheet has.
	maxColumns = 1 << 14
)

// Key differs between any two sets of options that do.
func (o *Options) Key() string {
	texts := []string{
		o.DateFormat, o.TimestampFormat, o.Delimiter, o.Quote, o.Escape, o.Comment, o.DecimalMark, o.Thousands,
	}
	// Without quotes, where one text ends and the next starts would be lost.
	return fmt.Sprintf("%v %q %q %q %q %q", *o, texts, o.Names, o.NullTexts, o.Columns, o.Types)
}

func (o *Options) maxRecordBytes() int { return cmp.Or(o.MaxRecordBytes, defaultMaxRecordBytes) }

// function returns the name of the table function that takes the options.
func (o *Options) function() string {
	if o.Format == JSON {
		return "read_json"
	}
	return "read_csv"
}
