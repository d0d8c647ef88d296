package textfile

import (
	"bytes"
	"strings"

	"chevron/internal/simd"
	"chevron/vector"
)

// regularPiece is CSV in which every row has all its fields, and quotes are only around fields or doubled in them.
// Whether a byte is in quotes then follows from the number of quotes before it, so 64 bytes are split at a time:
//
//	text        1,"a,b"\n2,c\n
//	quotes      ..1...1 .... .
//	inside      ..1111. .... .    each bit is the XOR of the quotes up to it
//	separators  .1..... 1.1. 1    the delimiters and newlines that are not inside
type regularPiece struct {
	text string
	// ends has the position of the separator after each field, row by row.
	ends []uint32
	// hasQuotes and hasEscapes are false if no field has any.
	hasQuotes, hasEscapes bool

	separators, newlines, quotes, returns []uint64
}

// split returns no rows unless the text starts with a piece of regular ones.
func (p *regularPiece) split(layout *csvLayout, text []byte, limit int) (consumed, rows int) {
	isSimple := len(layout.delimiter) == 1 && layout.comment == "" && !layout.isSpaced && layout.escape == layout.quote
	text = text[:bytes.LastIndexByte(text[:min(len(text), pieceBytes)], layout.newline)+1]
	if !isSimple || len(text) == 0 {
		return 0, 0
	}
	p.text = vector.AsString(text)
	p.hasQuotes, p.hasEscapes = layout.quote != 0 && bytes.IndexByte(text, layout.quote) >= 0, false
	mark(&p.separators, text, layout.delimiter[0])
	for i, word := range mark(&p.newlines, text, layout.newline) {
		p.separators[i] |= word
	}
	if p.hasQuotes && !p.dropQuoted(mark(&p.quotes, text, layout.quote), mark(&p.returns, text, '\r')) {
		return 0, 0
	}
	p.ends = simd.Positions(vector.Sized(&p.ends, len(text)+simd.Group), p.separators, 0)
	// If the last field of each row ends in a newline and there are no others, all rows are of the right width.
	all, width := simd.Count(p.newlines), layout.width
	if all*width > len(p.ends) {
		return 0, 0
	}
	for row := range all {
		from, to := p.start(row*width), int(p.ends[(row+1)*width-1])
		if text[to] != layout.newline || isBlankLine(p.text[from:to], layout.delimiter[0]) {
			return 0, 0
		}
		if from < limit {
			consumed, rows = to+1, row+1
		}
	}
	return consumed, rows
}

func isBlankLine(line string, delimiter byte) bool {
	for i := range len(line) {
		if c := line[i]; c > ' ' && c != delimiter {
			return false
		}
	}
	return true
}

// mark sets a bit of *mask for each byte of text that is c.
func mark(mask *[]uint64, text []byte, c byte) []uint64 {
	words := vector.Sized(mask, simd.Words(len(text)))
	simd.SetAll(words, len(text))
	simd.KeepRange(words, simd.Of(text), uint64(c), 0)
	return words
}

// dropQuoted clears the separators and newlines that are inside quotes, and reports whether the quotes are regular.
func (p *regularPiece) dropQuoted(quotes, returns []uint64) bool {
	// These are carried from the last byte of the word before. The text starts as if after a separator.
	var wasInside, wasClosing, wasClosedReturn, irregular, doubled uint64
	wasSeparator := uint64(1)
	for i, quote := range quotes {
		inside := quote
		for shift := 1; shift < 64; shift *= 2 {
			inside ^= inside << (shift & 63)
		}
		inside ^= -wasInside
		separators, newlines := p.separators[i]&^inside, p.newlines[i]&^inside
		opening, closing := quote&inside, quote&^inside
		afterClosing := closing<<1 | wasClosing
		closedReturn := afterClosing & returns[i] &^ separators
		// A quote opens after a separator, or after another that it doubles. It closes before one of those, or \r\n.
		irregular |= opening &^ (separators<<1 | wasSeparator | afterClosing)
		irregular |= afterClosing &^ (separators | opening | closedReturn)
		irregular |= (closedReturn<<1 | wasClosedReturn) &^ newlines
		doubled |= opening & afterClosing
		p.separators[i], p.newlines[i] = separators, newlines
		wasInside, wasClosing, wasClosedReturn, wasSeparator = inside>>63, closing>>63, closedReturn>>63, separators>>63
	}
	p.hasEscapes = doubled != 0
	return irregular == 0
}

// start returns where a field starts, given its number among all.
func (p *regularPiece) start(field int) int {
	if field == 0 {
		return 0
	}
	return int(p.ends[field-1]) + 1
}

func (p *regularPiece) column(layout *csvLayout, options *Options, position int, texts []string, nulls []bool) {
	isLast, hasNullTexts := position == layout.width-1, options.NullTexts != nil
	nulls = nulls[:len(texts)]
	for row := range texts {
		at := row*layout.width + position
		text := p.text[p.start(at):p.ends[at]]
		if isLast {
			text = strings.TrimSuffix(text, "\r")
		}
		switch {
		case p.hasQuotes && text != "" && text[0] == layout.quote:
			f := field{text[1 : len(text)-1], true}
			if p.hasEscapes {
				f, _ = layout.quoted(text, 0)
			}
			texts[row], nulls[row] = f.text, options.isNull(f)
		case hasNullTexts:
			texts[row], nulls[row] = text, options.isNull(field{text: text})
		default:
			texts[row], nulls[row] = text, text == ""
		}
	}
}
