package filewriter

import (
	"cmp"
	"strings"
	"time"

	"chevron/fault"
)

// CSV is the [Format] of that name. Its zero value follows RFC 4180, but for ending lines with a line feed alone.
// An empty string is in quotes, so that it differs from NULL.
type CSV struct {
	// These are , " and a line feed if empty. Escape comes before a quote within quotes, and is the quote if empty.
	Delimiter, Quote, Escape, NewLine string
	// Null is the text of a NULL.
	Null     string
	NoHeader bool
	// ForceQuote says of each column whether its values are always in quotes. It may be nil.
	ForceQuote []bool
	// Spreadsheet starts with the byte order mark by which Excel knows UTF-8,
	// and puts an apostrophe before text that a spreadsheet would run as a formula.
	Spreadsheet bool
	// Compression is gzip, zstd or empty.
	Compression string
	// Zone is where a TIMESTAMPTZ is shown. nil is UTC.
	Zone *time.Location
}

func (c CSV) layOut(columns []Column) (layout, error) {
	c.Delimiter, c.Quote, c.NewLine = cmp.Or(c.Delimiter, ","), cmp.Or(c.Quote, `"`), cmp.Or(c.NewLine, "\n")
	c.Escape = cmp.Or(c.Escape, c.Quote)
	if err := c.check(); err != nil {
		return layout{}, err
	}
	f := &lineFormat{ending: c.NewLine, null: c.Null, labels: make([]string, len(columns))}
	var heading []byte
	for i, column := range columns {
		if i > 0 {
			f.labels[i] = c.Delimiter
		}
		heading = c.quoting(false, false)(append(heading, f.labels[i]...), column.Name)
		f.quotings = append(f.quotings, c.quoting(column.Type.IsNumeric(), i < len(c.ForceQuote) && c.ForceQuote[i]))
	}
	if c.Spreadsheet {
		f.opening = "\uFEFF"
	}
	if !c.NoHeader {
		f.opening += string(heading) + c.NewLine
	}
	return f.layOut(columns, c.Compression, c.Zone)
}

// check refuses options with which the file could not be read back.
func (c *CSV) check() error {
	var problem string
	switch {
	case len(c.Quote) > 1 || len(c.Escape) > 1:
		problem = "QUOTE and ESCAPE must each be one ASCII character"
	case c.NewLine != "\n" && c.NewLine != "\r\n" && c.NewLine != "\r":
		problem = `NEW_LINE must be \n, \r\n or \r`
	case strings.ContainsAny(c.Delimiter+c.Quote+c.Escape+c.Null, "\r\n"):
		problem = "DELIMITER, QUOTE, ESCAPE and NULL must not hold a line break"
	case strings.ContainsAny(c.Delimiter, c.Quote+c.Escape):
		problem = "DELIMITER must not hold QUOTE or ESCAPE"
	case strings.ContainsAny(c.Null, c.Delimiter+c.Quote):
		problem = "NULL must not hold DELIMITER or QUOTE"
	default:
		return nil
	}
	return fault.New(fault.Invalid, "the options of a CSV file do not fit: %s", problem)
}

// numberCharacters has all that the text of a number can hold.
const numberCharacters = "0123456789+-.einfa"

func (c *CSV) quoting(isNumber, isForced bool) quoting {
	if isNumber && !isForced && c.Null == "" && !strings.ContainsAny(c.Delimiter+c.Quote+c.Escape, numberCharacters) {
		return appendBare
	}
	// Some spreadsheets split at semicolons and tabs, whatever the delimiter. Detection also tries bars.
	var needsQuotes [256]byte
	for _, special := range []byte(";|\t\r\n" + c.Delimiter[:1] + c.Quote + c.Escape) {
		needsQuotes[special] = 1
	}
	guardsFormulas := c.Spreadsheet && !isNumber
	return func(dst []byte, text string) []byte {
		if guardsFormulas && text != "" && strings.Contains("=+-@\t\r\n", text[:1]) {
			text = "'" + text
		}
		var quoted byte
		for _, b := range []byte(text) {
			quoted |= needsQuotes[b]
		}
		// Some readers take a line that starts with # for a comment.
		if quoted == 0 && !isForced && text != "" && text[0] != '#' && text != c.Null {
			return appendShort(dst, text)
		}
		return c.appendQuoted(dst, text)
	}
}

func (c *CSV) appendQuoted(dst []byte, text string) []byte {
	quote, escape := c.Quote[0], c.Escape[0]
	dst = append(dst, quote)
	start := 0
	for i, b := range []byte(text) {
		if b == quote || b == escape {
			dst = append(append(dst, text[start:i]...), escape)
			start = i
		}
	}
	return append(append(dst, text[start:]...), quote)
}
