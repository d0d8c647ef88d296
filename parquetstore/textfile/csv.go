package textfile

import (
	"slices"
	"strings"

	"chevron/types"
	"chevron/vector"
)

// dialect is the punctuation of a CSV file.
type dialect struct {
	delimiter string
	// comment starts a line that is no row, unless it is "".
	comment string
	// quote and escape are zero if there is none. An escape that is the quote doubles it.
	quote, escape byte
	// newline is \r only in files that have no other. A \r before \n is part of the line's end.
	newline byte
	// isSpaced says that the spaces at the start of a field are not part of it.
	isSpaced bool
}

// field is a field without its quotes and escapes.
type field struct {
	text     string
	isQuoted bool
}

// record appends the fields of the record at the start of text, of which it keeps no more than one over [maxColumns].
// It returns the record's length, or zero if that is not whole. The offsets of its flaws are into text.
func (d *dialect) record(fields []field, text string, atEnd bool) (_ []field, length int, err *flaw) {
	first, at, lineEnd := len(fields), 0, -1
	for {
		for d.isSpaced && at < len(text) && text[at] == ' ' {
			at++
		}
		var next field
		if at < len(text) && text[at] == d.quote && d.quote != 0 {
			start := at
			next, at = d.quoted(text, at)
			if at < 0 && atEnd {
				return fields[:first], 0, flawAt(start, "quote = '' if quotes mean nothing in it",
					"has a quote that is never closed")
			}
			if at < 0 {
				return fields[:first], 0, nil
			}
		}
		if at > lineEnd {
			lineEnd = len(text)
			if n := strings.IndexByte(text[at:], d.newline); n >= 0 {
				lineEnd = at + n
			} else if !atEnd {
				return fields[:first], 0, nil
			}
		}
		rest, _, hasMore := strings.Cut(text[at:lineEnd], d.delimiter)
		end := at + len(rest)
		if !hasMore {
			rest = strings.TrimSuffix(rest, "\r")
		}
		if !next.isQuoted {
			next.text = rest
		} else if strings.Trim(rest, " ") != "" {
			return fields[:first], 0, flawAt(at, `the right delim, escape = '\' or quote = ''`,
				"has %s after a closing quote", excerpt(rest))
		}
		if len(fields)-first <= maxColumns {
			fields = append(fields, next)
		}
		if !hasMore {
			return fields, min(lineEnd+1, len(text)), nil
		}
		at = end + len(d.delimiter)
	}
}

// quoted returns the field whose opening quote is at a position, and where that ends or -1.
func (d *dialect) quoted(text string, start int) (_ field, end int) {
	var unescaped []byte
	from := start + 1
	for at := from; at < len(text); at++ {
		c := text[at]
		if c != d.quote && c != d.escape {
			continue
		}
		isEscape := c == d.escape && c != 0 && at+1 < len(text) && (text[at+1] == d.quote || text[at+1] == d.escape)
		switch {
		case isEscape:
			unescaped = append(unescaped, text[from:at]...)
			at++
			from = at
		case c == d.quote && from == start+1:
			return field{text[from:at], true}, at + 1
		case c == d.quote:
			return field{vector.AsString(append(unescaped, text[from:at]...)), true}, at + 1
		}
	}
	return field{}, -1
}

// lineLength returns the length of the first line of text with its end, or zero if that is not whole.
func (d *dialect) lineLength(text string, atEnd bool) int {
	if n := strings.IndexByte(text, d.newline); n >= 0 || !atEnd {
		return n + 1
	}
	return len(text)
}

func (d *dialect) isComment(text string) bool {
	return d.comment != "" && strings.HasPrefix(text, d.comment)
}

func (f field) isBlank() bool { return !f.isQuoted && types.TrimSpace(f.text) == "" }

func isBlankRow(fields []field) bool {
	return !slices.ContainsFunc(fields, func(f field) bool { return !f.isBlank() })
}

// nullRule says which fields are NULL.
type nullRule struct {
	// nullTexts is nil for only the empty text.
	nullTexts    []string
	quotedIsText bool
}

func (r *nullRule) isNull(f field) bool {
	switch {
	case f.isQuoted && r.quotedIsText:
		return false
	case r.nullTexts == nil:
		return f.text == ""
	}
	return slices.Contains(r.nullTexts, f.text)
}

// null returns a field that is NULL.
func (r *nullRule) null() field {
	if r.nullTexts == nil {
		return field{}
	}
	return field{text: r.nullTexts[0]}
}

// csvLayout is what it takes to split a CSV file's rows.
type csvLayout struct {
	dialect
	nullRule
	// width is the number of fields in a row.
	width         int
	keepBlankRows Choice
}

// csvSplitter splits CSV. It takes a regular piece with vector instructions (csv_regular.go), and any other a field
// at a time.
type csvSplitter struct {
	*csvLayout
	options *Options
	rows    int
	// regular has the rows if isRegular. Otherwise fields has them, one after another, and starts where each starts.
	regular   regularPiece
	isRegular bool
	fields    []field
	starts    []int

	texts []string
	nulls []bool
}

func (s *csvSplitter) split(text []byte, limit int, atEnd bool) (consumed, rows int, err error) {
	consumed, s.rows = s.regular.split(s.csvLayout, text, limit)
	s.isRegular = s.rows > 0
	if !s.isRegular {
		consumed, err = s.splitAny(vector.AsString(text), limit, atEnd)
	}
	return consumed, s.rows, err
}

func (s *csvSplitter) splitAny(text string, limit int, atEnd bool) (at int, _ error) {
	s.fields, s.starts = s.fields[:0], s.starts[:0]
	for at < limit && len(s.fields) < maxPieceFields {
		length, err := s.takeRecord(text[at:], atEnd)
		if err != nil && !s.options.IgnoreErrors {
			err.offset += int64(at)
			return 0, err
		}
		if length == 0 {
			break
		}
		if len(s.fields) > len(s.starts)*s.width {
			s.starts = append(s.starts, at)
		}
		at += length
	}
	s.rows = len(s.starts)
	return at, nil
}

// takeRecord returns the length of the first record, also if that has a flaw, and adds its fields if it is a row.
func (s *csvSplitter) takeRecord(text string, atEnd bool) (length int, err *flaw) {
	if s.isComment(text) {
		return s.lineLength(text, atEnd), nil
	}
	first := len(s.fields)
	s.fields, length, err = s.record(s.fields, text, atEnd)
	if err != nil {
		return s.lineLength(text, atEnd), err
	}
	if length == 0 {
		return 0, nil
	}
	isRow, err := s.judge(s.fields[first:])
	if !isRow {
		s.fields = s.fields[:first]
		return length, err
	}
	for len(s.fields) < first+s.width {
		s.fields = append(s.fields, s.null())
	}
	return length, nil
}

// judge reports whether a record is a row of the table.
func (s *csvSplitter) judge(fields []field) (isRow bool, _ *flaw) {
	switch isBlank := isBlankRow(fields); {
	case isBlank && s.width == 1 && len(fields) == 1: // that is how a NULL is written
		return s.keepBlankRows != No, nil
	case isBlank && (len(fields) != s.width || s.keepBlankRows == No):
		return false, nil
	case isBlank && s.keepBlankRows == Detect:
		return false, flawAt(0, "blank_rows = 'skip' or 'keep'",
			"has nothing but delimiters, which may be a gap in a spreadsheet or a row of NULLs")
	case len(fields) > s.width, len(fields) < s.width && !s.options.NullPadding:
		return false, flawAt(0, "the right delim, quote or skip, with null_padding = true to fill short rows, "+
			"or with ignore_errors = true to leave such rows out",
			"has %d fields, but the table has %d, taking %q for the delimiter", len(fields), s.width, s.delimiter)
	}
	return true, nil
}

func (s *csvSplitter) start(row int) int {
	if s.isRegular {
		return s.regular.start(row * s.width)
	}
	return s.starts[row]
}

// column returns the fields at a position of each row, and which of them are NULL. They last until the next call.
func (s *csvSplitter) column(position int) (texts []string, nulls []bool) {
	texts, nulls = vector.Sized(&s.texts, s.rows), vector.Sized(&s.nulls, s.rows)
	if s.isRegular {
		s.regular.column(s.csvLayout, position, texts, nulls)
		return texts, nulls
	}
	for row := range texts {
		f := s.fields[row*s.width+position]
		texts[row], nulls[row] = f.text, s.isNull(f)
	}
	return texts, nulls
}
