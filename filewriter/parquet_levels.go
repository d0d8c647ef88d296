package filewriter

import (
	"bytes"
	"encoding/binary"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

// shredder turns a column into the levels and the values of one of its leaves.
//
// A leaf has an entry for each value, and for each NULL or empty list on the way to one. An entry's definition level
// counts the steps of that way that exist, and its repetition level says which list it continues:
//
//	rows          [1, NULL]   []   NULL   [2]
//	definition     3   2      1    0       3
//	repetition     0   1      0    0       0
//	values         1                       2
type shredder struct {
	account *memory.Account
	// level is the definition level of the entries that have come this far, and depth the number of lists so far.
	level, depth uint8
	entries
	// spare is for the entries of the next list.
	spare entries
}

type entries struct {
	// repetition is unused outside a list.
	definition, repetition []uint8
	// rows has a row of the current vector for each entry that has come this far. With isWhole it is all, and unset.
	rows    []uint32
	isWhole bool
}

// shred sets the levels of a leaf, and returns its values that are not NULL: a part of v, or gathered into scratch.
func (s *shredder) shred(l *leaf, v, scratch *vector.Vector) (*vector.Vector, error) {
	s.level, s.depth = 0, 0
	s.isWhole = true
	clear(sized(s.account, &s.definition, v.Len()))
	for _, step := range l.steps {
		if !step.required {
			s.passPresent(v)
		} else if s.hasNull(v) {
			return nil, fault.New(fault.Data, "column %q must not be NULL", l.name())
		}
		switch v.Type().Layout() {
		case types.Record:
			v = v.Child(step.child)
		case types.Repeated:
			s.enterLists(v)
			v = v.Child(0)
		default:
		}
	}
	if v.Type().Kind == types.KindEnum {
		labels := vector.New(l.typ)
		labels.SetLabels(v)
		v = labels
	}
	if s.isWhole {
		return v, nil
	}
	scratch.Gather(v, s.rows)
	return scratch, nil
}

// listRows returns the rows of v that have come this far.
func (s *shredder) listRows(v *vector.Vector) []uint32 {
	if s.isWhole {
		copy(sized(s.account, &s.rows, v.Len()), vector.Sequence(v.Len()))
		s.isWhole = false
	}
	return s.rows
}

func (s *shredder) hasNull(v *vector.Vector) bool {
	nulls := v.Nulls()
	if nulls == nil {
		return false
	}
	for _, row := range s.listRows(v) {
		if nulls[row] {
			return true
		}
	}
	return false
}

// passPresent raises the level of the entries whose rows of v are not NULL, and leaves the others behind.
func (s *shredder) passPresent(v *vector.Vector) {
	level, nulls := s.level, v.Nulls()
	s.level++
	if s.isWhole && bytes.IndexByte(unsafecast.Slice[byte](nulls), 1) < 0 {
		fill(s.definition, s.level)
		return
	}
	rows, next, kept := s.listRows(v), 0, 0
	for entry, reached := range s.definition {
		if reached == level {
			row := rows[next]
			isPresent := vector.Bit(nulls == nil || !nulls[row])
			s.definition[entry] += uint8(isPresent)
			rows[kept] = row
			kept += isPresent
			next++
		}
	}
	s.rows = rows[:kept]
}

// fill is [vector.Fill] by copies of doubling length, which for bytes is many times as fast.
func fill(levels []uint8, level uint8) {
	for filled := copy(levels, []uint8{level}); filled < len(levels); filled *= 2 {
		copy(levels[filled:], levels[:filled])
	}
}

// enterLists replaces each entry that has come this far by one for each element of its list, unless that is empty.
func (s *shredder) enterLists(v *vector.Vector) {
	ranges, rows := vector.Values[vector.Range](v), s.listRows(v)
	if s.depth == 0 {
		clear(sized(s.account, &s.repetition, len(s.definition)))
	}
	elements, count := 0, len(s.definition)
	for _, row := range rows {
		elements += int(ranges[row].Length)
		count += max(int(ranges[row].Length)-1, 0)
	}
	definition := sized(s.account, &s.spare.definition, count)[:0]
	repetition := sized(s.account, &s.spare.repetition, count)[:0]
	childRows := sized(s.account, &s.spare.rows, elements)[:0]
	for entry, reached := range s.definition {
		var r vector.Range
		if reached == s.level {
			r = ranges[rows[0]]
			rows = rows[1:]
		}
		repeats := s.repetition[entry]
		if r.Length == 0 {
			definition, repetition = append(definition, reached), append(repetition, repeats)
		}
		for i := range r.Length {
			definition, repetition = append(definition, reached+1), append(repetition, repeats)
			childRows = append(childRows, r.Offset+i)
			repeats = s.depth + 1
		}
	}
	s.level++
	s.depth++
	s.entries, s.spare = s.spare, s.entries
}

// maxHybridBytes is the most that [appendHybrid] makes of n values: a header of one byte for each block, and padding.
func maxHybridBytes(n, width int) int { return n*width/8 + n/8 + 128 }

// appendHybrid appends values of a bit width as runs that are repeated or bit-packed. dst must have the room.
func appendHybrid(dst []byte, values []uint32, width int) []byte {
	// Only whole blocks become repeated runs. Shorter ones would save a few bytes, and slow the reader.
	block := 16
	if width < 4 {
		block = 64
	}
	packedFrom := 0
	for at := 0; at+block <= len(values); {
		// Values are all equal if each equals the next.
		if !bytes.Equal(unsafecast.Slice[byte](values[at:at+block-1]), unsafecast.Slice[byte](values[at+1:at+block])) {
			at += block
			continue
		}
		end := at + block
		for end < len(values) && values[end] == values[at] {
			end++
		}
		dst = appendRepeated(appendPacked(dst, values[packedFrom:at], width), values[at], end-at, width)
		at, packedFrom = end, end
	}
	return appendPacked(dst, values[packedFrom:], width)
}

func appendRepeated(dst []byte, value uint32, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(dst, value)[:len(dst)+(width+7)/8]
}

// appendPacked pads the values to a multiple of 8, so only the last run may have another length.
func appendPacked(dst []byte, values []uint32, width int) []byte {
	if len(values) == 0 {
		return dst
	}
	octets := (len(values) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(octets)<<1|1)
	packed := dst[len(dst) : len(dst)+octets*width]
	clear(packed[len(packed)-width:])
	bitpack.Pack(packed, values, uint(width))
	return dst[:len(dst)+len(packed)]
}
