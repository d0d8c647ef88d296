package vector

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/types"
)

// Packed is a copy of a table that has the values of each row side by side. Gathering a row from anywhere in a large
// table then misses the cache once, and not once for each column.
//
// Integers and dictionary codes take only the bytes that their distance from the least one needs. Short text lies in
// the row, after its length. So an integer from 1000 to 1255, text of about three bytes and a double make:
//
//	row               integer  text            double
//	1003, "abc", 0.5  03       03 a b c . . .  00 00 00 00 00 00 e0 3f
//
// Other columns, and strings that are too long for their place, are read from the table, which must not change.
type Packed struct {
	table    *Table
	columns  []packedColumn
	rowBytes int
	data     []byte
}

// packedColumn says where in a row the value of a column lies, and where the byte that says whether it is NULL.
type packedColumn struct {
	// width is 0 for a column that is not packed.
	offset, width int
	nullOffset    int
	least         int64
}

const (
	// A word of this size is read or written for each number, whatever its width.
	packedWordBytes = 8
	// maxPackedTextBytes is the average length up to which text is packed. Longer text has cache lines of its own anyway.
	maxPackedTextBytes = 24
	// overlong stands in place of the length of a string that does not fit.
	overlong = math.MaxUint8
)

// NewPacked lays out the rows of a table that is not empty. Nothing is allocated or copied yet.
func NewPacked(table *Table) *Packed {
	p := &Packed{table: table, columns: make([]packedColumn, len(table.Columns))}
	next := 0
	for i, s := range table.Columns {
		c := &p.columns[i]
		c.width, c.least = s.packedWidth()
		if c.width == 0 {
			continue
		}
		c.offset = next
		next += c.width
		if s.holdsOwnNulls() {
			c.nullOffset = next
			next++
		}
		// A word must not reach into the next row, which another goroutine may be packing.
		p.rowBytes = max(next, c.offset+packedWordBytes)
	}
	p.rowBytes = (p.rowBytes + packedWordBytes - 1) &^ (packedWordBytes - 1)
	return p
}

func (s *Store) packedWidth() (width int, least int64) {
	bytesFor := func(greatest uint64) int { return max((bits.Len64(greatest)+7)/8, 1) }
	_, bounds, isInteger := s.Int64s()
	switch {
	case isInteger:
		return bytesFor(bounds.Width()), bounds.Min
	case s.base != nil:
		return bytesFor(uint64(s.base.Len())), 0
	case s.typ.Layout() == types.Float:
		return packedWordBytes, 0
	case s.holdsOwnText() && len(s.data) <= maxPackedTextBytes*s.length:
		// The length, and room for a quarter more than the average.
		average := (len(s.data) + s.length - 1) / s.length
		return 1 + average + average/4 + 1, 0
	}
	return 0, 0
}

func (s *Store) holdsOwnText() bool { return s.typ.Layout() == types.Bytes && s.base == nil }

// holdsOwnNulls is false for codes, whose NULLs are entries of their base.
func (s *Store) holdsOwnNulls() bool { return s.nulls != nil && s.base == nil }

// ArraysReplaced returns how many arrays the table reads for the values that are packed.
func (p *Packed) ArraysReplaced() (arrays int) {
	for i, s := range p.table.Columns {
		if p.columns[i].width > 0 {
			arrays += 1 + Bit(s.holdsOwnText()) + Bit(s.holdsOwnNulls())
		}
	}
	return arrays
}

// RowBytes returns the size of a packed row.
func (p *Packed) RowBytes() int { return p.rowBytes }

// Allocate reserves the memory for all rows.
func (p *Packed) Allocate(account *memory.Account) (err error) {
	p.data, err = memory.Alloc[byte](account, p.rowBytes*p.table.Rows)
	return err
}

// Pack copies rows [from, to): at least one, and few enough for the cache. Different rows may be packed at once.
func (p *Packed) Pack(from, to int) {
	rows := p.data[from*p.rowBytes : to*p.rowBytes]
	// Clearing takes the lines into the cache without reading them from memory, as a partial write would.
	clear(rows)
	// What a word overwrites past its value belongs to later columns.
	for i, s := range p.table.Columns {
		c := p.columns[i]
		switch {
		case c.width == 0:
			continue
		case s.base != nil:
			packWords(rows[c.offset:], p.rowBytes, stored[uint32](s)[from:to], 0)
		case s.holdsOwnText():
			packText(rows[c.offset:], p.rowBytes, c.width, s.data, s.ends[from:to+1])
		default:
			packWords(rows[c.offset:], p.rowBytes, stored[int64](s)[from:to], c.least)
		}
		if s.holdsOwnNulls() {
			for row, null := range asBytes(s.nulls[from:to]) {
				rows[row*p.rowBytes+c.nullOffset] = null
			}
		}
	}
}

func packWords[T int64 | uint32](rows []byte, rowBytes int, values []T, least T) {
	for row, value := range values {
		binary.LittleEndian.PutUint64(rows[row*rowBytes:][:packedWordBytes], uint64(value-least))
	}
}

func packText(rows []byte, rowBytes, width int, text []byte, ends []uint64) {
	for row, start := range ends[:len(ends)-1] {
		place, value := rows[row*rowBytes:][:width], text[start:ends[row+1]]
		place[0] = overlong
		if len(value) < width {
			place[0] = byte(len(value))
			copy(place[1:], value)
		}
	}
}

// Gather makes out, which has a vector for each column, the given rows. All must have been packed.
func (p *Packed) Gather(out []*Vector, rows []uint32) {
	for i, s := range p.table.Columns {
		switch {
		case p.columns[i].width == 0:
			s.Gather(out[i], rows)
		case s.base != nil:
			out[i].ResetDictionary(s.base, len(rows))
		default:
			out[i].reset(len(rows), s.narrow)
			out[i].bounds, out[i].bounded = s.bounds, out[i].HoldsInt64s()
		}
	}
	// Each column passes over the same few rows, which stay in the first cache, while the next are on their way.
	const step = 128
	simd.PrefetchRows(p.data, p.rowBytes, rows[:min(step, len(rows))])
	for at := 0; at < len(rows); at += step {
		part, rest := rows[at:min(at+step, len(rows))], rows[min(at+step, len(rows)):]
		simd.PrefetchRows(p.data, p.rowBytes, rest[:min(step, len(rest))])
		for i, c := range p.columns {
			if c.width > 0 {
				p.unpack(out[i], at, p.table.Columns[i], c, part)
			}
		}
	}
}

// unpack writes a column of some rows to out, from a position on.
func (p *Packed) unpack(out *Vector, at int, s *Store, c packedColumn, rows []uint32) {
	switch {
	case s.base != nil:
		unpackWords(out.codes[at:], p.data[c.offset:], p.rowBytes, c, rows)
	case s.holdsOwnText():
		values := elements[string](out)[at:]
		for i, row := range rows {
			place := p.data[int(row)*p.rowBytes+c.offset:][:c.width]
			if place[0] == overlong {
				values[i] = s.String(int(row))
			} else {
				values[i] = unsafe.String(&place[1], place[0])
			}
		}
	default:
		unpackWords(elements[int64](out)[at:], p.data[c.offset:], p.rowBytes, c, rows)
	}
	if s.holdsOwnNulls() {
		nulls := asBytes(out.WritableNulls())[at:]
		for i, row := range rows {
			nulls[i] = p.data[int(row)*p.rowBytes+c.nullOffset]
		}
	}
}

func unpackWords[T int64 | uint32](values []T, data []byte, rowBytes int, c packedColumn, rows []uint32) {
	mask, least := uint64(math.MaxUint64)>>(64-8*c.width), T(c.least)
	for i, row := range rows {
		word := binary.LittleEndian.Uint64(data[int(row)*rowBytes:][:packedWordBytes])
		values[i] = T(word&mask) + least
	}
}
