package textfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"chevron/parquetstore/schema"
	"chevron/types"
	"chevron/vector"
)

// headerFinder tells titles, the header and the rows of a CSV file apart.
type headerFinder struct {
	*trial
	options   *Options
	spellings *spellings
}

func (r record) filled() (count int) {
	for _, f := range r.fields {
		count += vector.Bit(types.TrimSpace(f.text) != "")
	}
	return count
}

// isFull reports whether a record could be a header: it has all its fields, and text in most.
func (h *headerFinder) isFull(r record) bool {
	return len(r.fields) == h.width && 2*r.filled() > h.width
}

// titleLength returns how many records come before the table. Short ones count only above a row that is plainly a
// header, since they may otherwise be rows themselves.
func (h *headerFinder) titleLength() int {
	blank := 0
	for blank < len(h.records) && h.records[blank].filled() == 0 {
		blank++
	}
	if h.options.Header == No || h.options.NoDetection {
		return 0
	}
	first := slices.IndexFunc(h.records, h.isFull)
	if first <= blank || h.options.HasSkipLines || h.options.NullPadding {
		if blank == len(h.records) || h.compare(blank, blank+1).typedCells == 0 {
			return blank
		}
		return 0 // the blank records are rows of NULLs, if they have the fields
	}
	c := h.compare(first, first+1)
	isSetOff := h.records[first-1].filled() == 0 && c.typedCells == 0
	if isSetOff || c.misfits > 0 && c.fits == 0 || c.hasYears {
		return first
	}
	return blank
}

// comparison is how the fields of a record relate to the rows below it.
type comparison struct {
	// fits and misfits count the fields above columns that are not text.
	fits, misfits int
	// gaps counts the fields above such columns that are bare and empty.
	gaps int
	// typedCells counts the fields that are not text, whatever is below them.
	typedCells int
	// hasYears says that those are years that follow each other, as in a pivot table, and the columns are not.
	hasYears bool
}

var yearPattern = regexp.MustCompile(`^(19|20)\d\d$`)

// compare looks at one record and at the rows from another on.
func (h *headerFinder) compare(at, below int) (c comparison) {
	var years []int
	for position, f := range h.records[at].fields {
		var cell, column shape
		h.observe(&cell, f)
		for _, r := range h.records[min(below, len(h.records)):] {
			if len(r.fields) <= h.width && position < len(r.fields) &&
				!totalLabel.MatchString(r.fields[position].text) {
				h.observe(&column, r.fields[position])
			}
		}
		if cell.kind == noValue {
			// The row numbers that pandas writes first have no name.
			isIndex := position == 0 && at+1 < len(h.records) && h.records[at+1].fields[0].text == "0"
			c.gaps += vector.Bit(column.fits != 0 && !f.isQuoted && !isIndex)
			continue
		}
		c.typedCells += vector.Bit(cell.fits != 0)
		if yearPattern.MatchString(f.text) && !yearPattern.MatchString(column.example) {
			year, _ := strconv.Atoi(f.text)
			years = append(years, year)
		}
		if column.kind != noValue && column.fits != 0 {
			c.fits += vector.Bit(cell.fits&column.fits != 0)
			c.misfits += vector.Bit(cell.fits&column.fits == 0)
		}
	}
	c.hasYears = len(years) > 1 && len(years) == c.typedCells
	for i := 1; i < len(years); i++ {
		c.hasYears = c.hasYears && (years[i] == years[i-1]+1 || years[i] == years[i-1]-1)
	}
	return c
}

func (h *headerFinder) observe(s *shape, f field) {
	if !(&nullRule{nullTexts: h.options.NullTexts}).isNull(f) {
		s.observeField(h.spellings, f.text, 0)
	}
}

// hasHeader reports whether the record at a position has the names of the columns.
func (h *headerFinder) hasHeader(at int) (bool, error) {
	o := h.options
	if o.Header != Detect || o.NoDetection {
		return o.Header == Yes, nil
	}
	first, c := h.records[at], h.compare(at, at+1)
	switch {
	case c.hasYears:
		return true, nil
	case c.fits > 0 && c.misfits > 0:
		return false, flawAt(first.from, "header = true or false",
			"may be a header or a row: some of its fields fit the columns below, and others do not")
	case c.fits > 0, c.typedCells > 0 && c.misfits == 0:
		return false, nil
	case c.misfits == 0 && c.gaps > 0:
		return false, flawAt(first.from, "header = true or false", "may be a header, or a row with NULLs")
	case c.misfits == 0 && (o.Columns != nil || o.Names != nil):
		// Nothing tells text from text, and whoever names the columns mostly does so for lack of a header.
		given := slices.Clone(o.Names)
		for _, column := range o.Columns {
			given = append(given, column.Name)
		}
		if !strings.EqualFold(types.TrimSpace(first.fields[0].text), given[0]) {
			return false, flawAt(first.from, "header = true or false", "may be a header or a row, since all is text")
		}
	}
	if at+2 < len(h.records) && len(h.records[at+1].fields) == h.width && o.KeepUnitsRow == Detect {
		// One odd value is likelier a note in a row.
		if second := h.compare(at+1, at+2); second.misfits > 1 && second.typedCells == 0 {
			return false, flawAt(h.records[at+1].from,
				"skip, up to the line with the names, with units_row = 'skip', or with header = true",
				"looks like a second line of the header")
		}
	}
	return true, nil
}

// columnNames returns a distinct name for each position. header is nil if there is none.
func columnNames(header []field, width int, o *Options) []string {
	names, taken := make([]string, width), schema.Namer{}
	for i := range names {
		switch {
		case o.Columns != nil:
			names[i] = o.Columns[i].Name
		case i < len(o.Names):
			names[i] = o.Names[i]
		case i < len(header) && o.NormalizeNames:
			names[i] = normalizeName(header[i].text)
		case i < len(header):
			names[i] = strings.Clone(types.TrimSpace(header[i].text))
		}
		if names[i] == "" {
			names[i] = fmt.Sprintf("column%0*d", len(strconv.Itoa(width-1)), i)
		}
		names[i] = taken.Distinct(names[i])
	}
	return names
}

// normalizeName keeps ASCII letters, in lower case and without accents, and digits. Underscores replace spaces.
func normalizeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsSpace(r) || r == '_') {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(name))
	name = strings.Join(strings.Fields(name), "_")
	if name != "" && unicode.IsDigit(rune(name[0])) {
		return "_" + name
	}
	return name
}

// noValuePattern matches the words that stand for a missing number, which a first row has as often as any other.
var noValuePattern = regexp.MustCompile(`(?i)^\s*(n/?a|null|none|\\N|[-?.]+|#.*)\s*$`)

// isUnitsRow reports whether all that a record has is words, each above a column that is not text.
// Options that give the header or types settle the matter.
func (h *headerFinder) isUnitsRow(at int) bool {
	o := h.options
	isSettled := o.Header == Yes || o.AllText || o.NoDetection || o.IgnoreErrors || o.Columns != nil || o.Types != nil
	// Two rows below it are the least that show a column not to be text.
	if at+2 >= len(h.records) || h.width == 1 || isSettled && o.KeepUnitsRow == Detect {
		return false
	}
	r, c := h.records[at], h.compare(at, at+1)
	return len(r.fields) == h.width && c.misfits > 0 && c.misfits == r.filled() && c.typedCells == 0 &&
		!slices.ContainsFunc(r.fields, func(f field) bool { return noValuePattern.MatchString(f.text) })
}
