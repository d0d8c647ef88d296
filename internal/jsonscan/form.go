package jsonscan

import "strings"

// Form is an object with gaps in place of the values of its members:
//
//	{"id": 7, "tags": [1, 2]}    has the form    {"id": _, "tags": _}
//
// The records of a file mostly share one. To split them by it is about three times as fast as [Members],
// since a key and its punctuation are compared as a whole.
type Form struct {
	// Keys has one for each gap.
	Keys   []string
	labels []label
	tail   string
}

// label is the text before a gap.
type label struct {
	text string
	// If the text has at most labelBytes, words has those, and masks says which of their bits count.
	words, masks [labelBytes / 8]uint64
}

const labelBytes = 24

// FormOf returns that of a text, or nil if that is no object or is too long to be worth copying.
func FormOf(text string) *Form {
	if len(text) > maxLayoutBytes {
		return nil
	}
	f, text := new(Form), strings.Clone(text)
	end := 0
	isObject := members(text, '{', func(key string, from, to int) {
		l := label{text: text[end:from]}
		for i := range min(len(l.text), labelBytes) {
			l.words[i/8] |= uint64(l.text[i]) << (i % 8 * 8)
			l.masks[i/8] |= 0xFF << (i % 8 * 8)
		}
		f.Keys, f.labels, end = append(f.Keys, key), append(f.labels, l), to
	})
	if !isObject {
		return nil
	}
	f.tail = text[end:]
	return f
}

// Split reports whether a text is an object of the form. It sets a row of the column of each gap, unless that is nil,
// to the text of the value. If it fails, it may have set some.
func (f *Form) Split(text string, columns [][]string, row int) bool {
	at, columns := 0, columns[:len(f.labels)]
	for i := range f.labels {
		l := &f.labels[i]
		if rest := text[at:]; len(rest) >= labelBytes && len(l.text) <= labelBytes {
			// This is strings.HasPrefix(rest, l.text), without a call.
			if (wordAt(rest, 0)^l.words[0])&l.masks[0]|(wordAt(rest, 8)^l.words[1])&l.masks[1]|
				(wordAt(rest, 16)^l.words[2])&l.masks[2] != 0 {
				return false
			}
		} else if !strings.HasPrefix(rest, l.text) {
			return false
		}
		from := at + len(l.text)
		switch c := peek(text, from); c {
		case '"':
			at, _ = stringEnd(text, from)
		case '{', '[':
			at = (&scanner{text: text}).value(from, 1, false)
		default:
			at = scalarEnd(text, from)
		}
		if at < 0 {
			return false
		}
		if column := columns[i]; column != nil {
			column[row] = text[from:at]
		}
	}
	return text[at:] == f.tail
}
