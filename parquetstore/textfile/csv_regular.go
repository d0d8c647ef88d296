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
	p.ends = simd.Positions(vector.Sized(&p.ends, simd.Count(p.separators)+simd.Group), p.separators, 0)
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
		if quote|wasInside|wasClosing|wasClosedReturn == 0 {
			wasSeparator = p.separators[i] >> 63
			continue
		}
		inside := prefixXOR(quote) ^ -wasInside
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

// prefixXOR sets each bit to the XOR of itself and all below it.
func prefixXOR(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

// start returns where a field starts, given its number among all.
func (p *regularPiece) start(field int) int {
	if field == 0 {
		return 0
	}
	return int(p.ends[field-1]) + 1
}

func (p *regularPiece) column(layout *csvLayout, position int, texts []string, nulls []bool) {
	nulls = nulls[:len(texts)]
	all, ends, width := p.text, p.ends, layout.width
	texts[0] = all[p.start(position):ends[position]]
	for row, at := 1, position+width; row < len(texts); row, at = row+1, at+width {
		texts[row] = all[ends[at-1]+1 : ends[at]]
	}
	if position == width-1 {
		for row, text := range texts {
			texts[row] = strings.TrimSuffix(text, "\r")
		}
	}
	// Mostly a column has neither quotes nor a word for NULL, which a loop without calls finds out.
	isPlain, quote := layout.nullTexts == nil, layout.quote
	for row, text := range texts {
		nulls[row] = text == ""
		if text != "" && text[0] == quote {
			isPlain = false
		}
	}
	for row := 0; row < len(texts) && !isPlain; row++ {
		f := field{text: texts[row]}
		if p.hasQuotes && f.text != "" && f.text[0] == quote {
			f = p.unquote(layout, f.text)
		}
		texts[row], nulls[row] = f.text, layout.isNull(f)
	}
}

func (p *regularPiece) unquote(layout *csvLayout, text string) field {
	if !p.hasEscapes {
		return field{text[1 : len(text)-1], true}
	}
	f, _ := layout.quoted(text, 0)
	return f
}
