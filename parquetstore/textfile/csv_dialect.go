package textfile

import (
	"cmp"
	"regexp"
	"strings"
)

// headRecords is how many records decide the dialect and the header: far more than any title has lines.
const headRecords = 1024

// delimiters has those that are detected. Where two fit equally well the earlier wins, since text and numbers are
// far likelier to hold the later one.
var delimiters = []string{"\t", ";", "|", ","}

// delimiterLine is Excel's way to name the delimiter, on the first line.
var delimiterLine = regexp.MustCompile(`^"?sep=([^\r\n"])"?(\r\n|\r|\n)`)

// newlineOf returns the byte that ends the lines of a text.
func newlineOf(head string) byte {
	if strings.Count(head, "\r") > 2*strings.Count(head, "\n") {
		return '\r'
	}
	return '\n'
}

// record is a record near the start of a file.
type record struct {
	// from and to are offsets in the file.
	from, to int
	fields   []field
}

// trial is the start of a file as one dialect reads it.
type trial struct {
	dialect
	records []record
	// width is the most common number of fields, which so many records have.
	width, alike int
	flaws        int
}

// try reads the head of a file from an offset.
func (d dialect) try(head string, at int, atEnd bool) *trial {
	t := &trial{dialect: d, width: 1}
	counts, fieldCount := map[int]int{}, 0
	for at < len(head) && len(t.records)+t.flaws < headRecords && fieldCount < 4*maxColumns {
		fields, length, err := d.record(nil, head[at:], atEnd)
		switch isComment := d.isComment(head[at:]); {
		case isComment || err != nil:
			length = d.lineLength(head[at:], atEnd)
			if !isComment {
				t.flaws++
			}
		case length > 0:
			t.records = append(t.records, record{at, at + length, fields})
			fieldCount += len(fields)
			if len(fields) > 1 || !isBlankRow(fields) {
				counts[len(fields)]++
			}
		}
		if length == 0 {
			break
		}
		at += length
	}
	for width, count := range counts {
		// A short table may have fewer rows than its title has lines, so each record counts with its fields.
		if cmp.Or(cmp.Compare(count*min(width, 4), t.alike*min(t.width, 4)), cmp.Compare(width, t.width)) > 0 {
			t.width, t.alike = width, count
		}
	}
	return t
}

// isBetterThan prefers the dialect that cuts more records into the same number of several fields.
func (t *trial) isBetterThan(other *trial) bool {
	if (t.width > 1) != (other.width > 1) {
		return t.width > 1
	}
	return cmp.Or(cmp.Compare(t.alike, other.alike), cmp.Compare(other.flaws, t.flaws)) > 0
}

// detectDialect returns the best reading of the head of a file from an offset. delimiter is "" unless it is known.
func detectDialect(head string, at int, atEnd bool, delimiter string, newline byte, o *Options) *trial {
	plain := dialect{delimiter: cmp.Or(delimiter, ","), comment: o.Comment, newline: newline}
	if o.Quote != None {
		plain.quote = cmp.Or(o.Quote, `"`)[0]
		plain.escape = plain.quote
	}
	if o.Escape != "" && o.Escape != None {
		plain.escape = o.Escape[0]
	}
	if o.NoDetection {
		return plain.try(head, at, atEnd)
	}
	candidates := delimiters
	if delimiter != "" {
		candidates = []string{delimiter}
	}
	var best *trial
	for _, plain.delimiter = range candidates {
		if t := plain.tryVariants(head, at, atEnd, o); best == nil || t.isBetterThan(best) {
			best = t
		}
	}
	if best.width == 1 && best.flaws == 0 && delimiter == "" {
		// Any delimiter would do, and a late row that has one should fail as it does elsewhere.
		if comma := plain.tryVariants(head, at, atEnd, o); !best.isBetterThan(comma) {
			return comma
		}
	}
	return best
}

// tryVariants is [dialect.try] that also tries spaces after delimiters, and a backslash before quotes as Spark writes.
func (d dialect) tryVariants(head string, at int, atEnd bool, o *Options) *trial {
	best := d.try(head, at, atEnd)
	if strings.Contains(head[at:], d.delimiter+" ") {
		spaced := d
		spaced.isSpaced = true
		if t := spaced.try(head, at, atEnd); t.isAlwaysSpaced(head) {
			best = t
		}
	}
	if o.Escape == "" && best.flaws > 0 && strings.Contains(head[at:], `\`) {
		escaped := best.dialect
		escaped.escape = '\\'
		if t := escaped.try(head, at, atEnd); t.flaws < best.flaws {
			best = t
		}
	}
	return best
}

// isAlwaysSpaced reports whether a space follows the delimiters of every full row, but for one at its very end.
func (t *trial) isAlwaysSpaced(head string) bool {
	isSeen := false
	for _, r := range t.records {
		if len(r.fields) != t.width {
			continue
		}
		line := strings.TrimRight(head[r.from:r.to], "\r\n")
		spaced := strings.Count(line, t.delimiter+" ")
		isSeen = isSeen || spaced > 0
		if strings.HasSuffix(line, t.delimiter) {
			spaced++
		}
		if spaced < t.width-1 {
			return false
		}
	}
	return isSeen && t.width > 1
}
