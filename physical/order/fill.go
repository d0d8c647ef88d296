package order

import (
	"encoding/binary"

	"chevron/vector"
)

// filler sets the words of items, for one goroutine. It takes the items of
// many spans together, so that the cache misses of their rows overlap.
type filler struct {
	items  []item
	places []uint32 // of the items that wait
	level  *level
	depth  int

	rows          []uint32
	words, digits []uint64
	texts         *vector.Vector
}

const fillItems = vector.DefaultSize / 4

// add has the items of a span filled, at the latest by flush.
func (f *filler) add(sp span, l *level) {
	if l != f.level || sp.depth != f.depth {
		f.flush()
		f.level, f.depth = l, sp.depth
	}
	for at := sp.from; at < sp.to; at++ {
		if f.places = append(f.places, uint32(at)); len(f.places) == fillItems {
			f.flush()
		}
	}
}

func (f *filler) flush() {
	if len(f.places) == 0 {
		return
	}
	rows, words := vector.Sized(&f.rows, len(f.places)), vector.Sized(&f.words, len(f.places))
	for i, at := range f.places {
		rows[i] = f.items[at].row
	}
	if f.level.text != nil {
		f.readText(rows, words)
	} else {
		f.readFields(rows, words)
	}
	for i, at := range f.places {
		f.items[at].word = words[i]
	}
	f.places = f.places[:0]
}

func (f *filler) readFields(rows []uint32, words []uint64) {
	digits := vector.Sized(&f.digits, len(rows))
	clear(words)
	for _, field := range f.level.fields {
		field.read(rows, digits)
		if nulls := field.nulls; nulls != nil {
			for i, row := range rows {
				digits[i] &= uint64(vector.Bit(nulls[row])) - 1
			}
		}
		flip := -uint64(vector.Bit(field.descending)) >> (64 - field.bits)
		for i, digit := range digits {
			words[i] = words[i]<<(field.bits&63) | (digit ^ flip)
		}
	}
}

// readText takes the bytes after the depth that the strings are known to share.
func (f *filler) readText(rows []uint32, words []uint64) {
	if t := f.level.text.store.Type(); f.texts == nil || f.texts.Type() != t {
		f.texts = vector.New(t)
	}
	f.level.text.store.Gather(f.texts, rows)
	flip, nulls := -uint64(vector.Bit(f.level.text.descending)), f.texts.Nulls()
	for i, text := range vector.Values[string](f.texts) {
		var word uint64
		switch {
		case nulls != nil && nulls[i]:
		case len(text) > f.depth+textStep:
			word = binary.BigEndian.Uint64(vector.AsBytes(text[f.depth:]))&^0xFF | (textStep + 1)
		default:
			var padded [8]byte
			padded[textStep] = byte(copy(padded[:], text[f.depth:]))
			word = binary.BigEndian.Uint64(padded[:])
		}
		words[i] = word ^ flip
	}
}
