package textfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// csvSampler finds the layout and the columns of a CSV file.
type csvSampler struct {
	file *File
	*csvSplitter
	spellings *spellings
	// unnamed is the number of fields at the end of the header that are empty.
	unnamed int
	// totals counts the rows that are labelled as a total. lastTotal is where the last row starts if it is one, or 0.
	totals    int
	lastTotal int64
}

// newCSVSampler reads the head of a file, from after any byte order mark, and sets where its rows start.
func newCSVSampler(f *File, spellings *spellings, head string, atEnd bool) (*csvSampler, error) {
	o, at := f.options, int(f.start)
	delimiter, isSpreadsheet := o.Delimiter, f.hasMark
	if line := delimiterLine.FindStringSubmatch(head[at:]); line != nil && !o.HasSkipLines {
		delimiter, isSpreadsheet = cmp.Or(delimiter, strings.Clone(line[1])), true
		at += len(line[0])
	}
	if delimiter == "" && strings.Contains(strings.ToLower(f.info.Path), ".tsv") && strings.Contains(head, "\t") {
		delimiter = "\t"
	}
	for line := int64(0); line < o.SkipLines && (at < len(head) || !atEnd); line++ {
		length := (&dialect{newline: f.newline}).lineLength(head[at:], atEnd)
		if length == 0 {
			return nil, flawAt(at, "a smaller skip", "is as far as lines can be skipped")
		}
		at += length
	}
	finder := &headerFinder{detectDialect(head, at, atEnd, delimiter, f.newline, o), o, spellings}
	finder.settleWidth()
	if finder.width > maxColumns {
		return nil, flawAt(at, "the right delim", "has over %d fields", maxColumns)
	}
	title := finder.titleLength()
	if title > 0 {
		at = finder.records[title-1].to
	}
	isSpreadsheet = isSpreadsheet || finder.delimiter == ";" && strings.Contains(head, "\r\n")
	f.csv = &csvLayout{
		dialect: finder.dialect, nullRule: finder.nullRule(title), width: finder.width,
		keepBlankRows: cmp.Or(o.KeepBlankRows, finder.keepsBlankRows(title, isSpreadsheet)),
	}
	s := &csvSampler{file: f, csvSplitter: &csvSplitter{csvLayout: f.csv, options: o}, spellings: spellings}
	f.start = int64(at)
	if title == len(finder.records) && finder.flaws == 0 && atEnd && o.Columns == nil {
		return s, nil
	}
	header, err := s.takeHeader(finder, title, head)
	for _, name := range columnNames(header, finder.width, o) {
		f.shape.member(name)
	}
	return s, err
}

// settleWidth lets the options overrule the most common width.
func (h *headerFinder) settleWidth() {
	if h.options.Columns != nil {
		h.width = len(h.options.Columns)
	} else if h.options.NullPadding {
		for _, r := range h.records {
			h.width = max(h.width, len(r.fields))
		}
	}
}

// nullRule judges what "" is. A writer that quotes only what it must means the empty string by it, as PostgreSQL, Spark
// and DuckDB do. One that quotes all text has no other way to write NULL.
func (h *headerFinder) nullRule(title int) nullRule {
	o := h.options
	if o.QuotedNulls != Detect || o.NullTexts != nil {
		return nullRule{o.NullTexts, o.QuotedNulls == No}
	}
	isBareText := func(f field) bool { return !f.isQuoted && h.spellings.accepting(h.spellings.known, f.text) == 0 }
	return nullRule{quotedIsText: slices.ContainsFunc(h.records[title:], func(r record) bool {
		return len(r.fields) == h.width && slices.ContainsFunc(r.fields, isBareText)
	})}
}

// keepsBlankRows judges what a row of only delimiters would be. A spreadsheet saves its gaps so, and a database its
// rows of NULLs. Those are to be expected where every column has NULLs elsewhere.
func (h *headerFinder) keepsBlankRows(title int, isSpreadsheet bool) Choice {
	hasNull := make([]bool, h.width)
	for i, r := range h.records {
		isSpreadsheet = isSpreadsheet || i < title && (r.filled() > 0 || len(r.fields) > 1)
		if len(r.fields) != h.width || r.filled() == 0 {
			continue
		}
		for position, f := range r.fields {
			hasNull[position] = hasNull[position] || f.isBlank()
		}
	}
	switch {
	case !slices.Contains(hasNull, false) || h.width == 1:
		return Yes
	case isSpreadsheet:
		return No
	}
	return Detect
}

// takeHeader returns the record at a position if that is the header, and starts the rows after it.
func (s *csvSampler) takeHeader(finder *headerFinder, at int, head string) ([]field, error) {
	if at == len(finder.records) {
		return nil, nil
	}
	first, o := finder.records[at], finder.options
	// A first record with a flaw, or of the wrong width, is left for the splitter to report.
	followsFlaw := int64(first.from) > s.file.start && !s.isComment(head[s.file.start:])
	if followsFlaw || len(first.fields) != s.width && !o.NullPadding && (o.Header != Yes || o.Columns == nil) {
		return nil, nil
	}
	hasHeader, err := finder.hasHeader(at)
	if !hasHeader {
		return nil, err
	}
	if n := validLength([]byte(head[first.from:first.to])); first.from+n < first.to {
		return nil, notUTF8(first.from + n)
	}
	s.file.start, s.file.hasHeader = int64(first.to), true
	for o.Columns == nil && s.unnamed < s.width-max(1, len(o.Names)) && len(first.fields) == s.width &&
		first.fields[s.width-1-s.unnamed].text == "" {
		s.unnamed++
	}
	if o.KeepUnitsRow != Yes && finder.isUnitsRow(at+1) {
		units := finder.records[at+1]
		if o.KeepUnitsRow == Detect {
			return nil, flawAt(units.from, "units_row = 'skip' or 'keep'", "seems to hold the units of the columns")
		}
		s.file.start = int64(units.to)
	}
	return first.fields, nil
}

var totalLabel = regexp.MustCompile(`(?i)^\s*(grand )?totals?:?\s*$`)

func (s *csvSampler) observe(p piece) error {
	if p.rows > 0 {
		s.lastTotal = 0
	}
	for position, m := range s.file.shape.members {
		texts, nulls := s.column(position)
		for row, text := range texts {
			if nulls[row] {
				continue
			}
			offset := p.from + int64(s.start(row))
			if position == 0 && text != "" && text[0] > '9' && len(text) < 16 && totalLabel.MatchString(text) {
				s.totals++
				if row == p.rows-1 {
					s.lastTotal = offset
				}
			}
			m.observeField(s.spellings, text, offset)
		}
	}
	return nil
}

// finish drops the columns that a delimiter at the end of each line has made. It reports where the rows end
// if that is before a row of totals, and otherwise 0.
func (s *csvSampler) finish(isWhole bool) (end int64, _ error) {
	for ; s.unnamed > 0 && s.file.shape.members[len(s.file.shape.members)-1].kind == noValue; s.unnamed-- {
		s.file.shape.members = s.file.shape.members[:len(s.file.shape.members)-1]
	}
	keep := s.file.options.KeepTotalRow
	switch {
	case !isWhole || s.totals != 1 || s.lastTotal <= s.file.start || keep == Yes || !s.hasNumbers():
		return 0, nil
	case keep == No:
		return s.lastTotal, nil
	}
	return 0, &flaw{s.lastTotal, "seems to hold the totals of the rows above it", "total_row = 'skip' or 'keep'"}
}

func (s *csvSampler) hasNumbers() bool {
	return slices.ContainsFunc(s.file.shape.members, func(m *member) bool { return m.fits&numbers != 0 })
}
