package order

import (
	"math/bits"
	"slices"

	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

// item is a row with its word at some level.
type item struct {
	word uint64
	row  uint32
}

// level is one step of an ordering. Exactly one of its parts is set.
type level struct {
	fields []field
	bits   int
	text   *textField
	// nested is compared row against row.
	nested     *vector.Vector
	descending bool
}

// field is some bits of a word.
type field struct {
	bits int
	// read sets each of digits to the ascending value of its row.
	read func(rows []uint32, digits []uint64)
	// nulls has the rows whose digit is to be 0, whatever is under them.
	nulls      []bool
	descending bool
}

type textField struct {
	store      *vector.Store
	descending bool
}

// textStep is the bytes of a string that a word holds. Its last byte has how many there are, and one more if others follow.
const textStep = 7

func levelsOf(table *vector.Table, keys []Key) (levels []level) {
	add := func(f field) {
		last := len(levels) - 1
		if last < 0 || levels[last].fields == nil || levels[last].bits+f.bits > 64 {
			levels, last = append(levels, level{}), last+1
		}
		levels[last].fields, levels[last].bits = append(levels[last].fields, f), levels[last].bits+f.bits
	}
	for _, key := range keys {
		store := table.Columns[key.Column]
		if nulls := store.Nulls(); nulls != nil {
			add(field{bits: 1, descending: key.NullsFirst, read: digitsOf(nulls, func(null bool) uint64 { return uint64(vector.Bit(null)) })})
		}
		switch base, _ := store.Dictionary(); {
		case store.Type().IsNested():
			levels = append(levels, level{nested: whole(store), descending: key.Descending})
		case store.Type().Layout() == types.Bytes && (base == nil || base.Len() > store.Len()):
			levels = append(levels, level{text: &textField{store, key.Descending}})
		default:
			for _, f := range fieldsOf(store) {
				if f.nulls, f.descending = store.Nulls(), key.Descending; f.bits > 0 {
					add(f)
				}
			}
		}
	}
	return levels
}

func whole(store *vector.Store) *vector.Vector {
	v := vector.New(store.Type())
	store.Slice(v, 0, store.Len())
	return v
}

func digitsOf[T any](values []T, digit func(T) uint64) func([]uint32, []uint64) {
	return func(rows []uint32, digits []uint64) {
		simd.Prefetch(values, rows)
		for i, row := range rows {
			digits[i] = digit(values[row])
		}
	}
}

func unsigned(x int64) uint64 { return uint64(x) ^ 1<<63 }

// fieldsOf returns the fields that order the values of a fixed-width or dictionary-coded store.
func fieldsOf(store *vector.Store) []field {
	if values, bounds, ok := store.Int64s(); ok {
		return []field{{bits: bits.Len64(bounds.Width()) * vector.Bit(!bounds.IsEmpty()), read: func(rows []uint32, digits []uint64) {
			simd.Prefetch(values, rows)
			for i, row := range rows {
				digits[i] = uint64(values[row] - bounds.Min)
			}
		}}}
	}
	if base, codes := store.Dictionary(); base != nil {
		ranks := ranksOf(base)
		return []field{{bits: bits.Len(uint(base.Len())), read: digitsOf(codes, func(code uint32) uint64 { return ranks[code] })}}
	}
	switch v := whole(store); store.Type().Layout() {
	case types.Bool:
		return []field{{bits: 1, read: digitsOf(vector.Values[bool](v), func(x bool) uint64 { return uint64(vector.Bit(x)) })}}
	case types.Float:
		return []field{{bits: 64, read: digitsOf(vector.Values[float64](v), func(x float64) uint64 { return unsigned(types.FloatKey(x)) })}}
	case types.Wide:
		values := vector.Values[types.Int128](v)
		return []field{
			{bits: 64, read: digitsOf(values, func(x types.Int128) uint64 { return unsigned(x.Hi) })},
			{bits: 64, read: digitsOf(values, func(x types.Int128) uint64 { return x.Lo })},
		}
	default:
		values := vector.Values[types.Interval](v)
		return []field{
			{bits: 64, read: digitsOf(values, func(x types.Interval) uint64 { days, _ := x.Normalized(); return unsigned(days) })},
			{bits: 64, read: digitsOf(values, func(x types.Interval) uint64 { _, micros := x.Normalized(); return uint64(micros) })},
		}
	}
}

// ranksOf returns each entry's place in order. Equal entries share one.
func ranksOf(base *vector.Vector) []uint64 {
	compare := func(a, b uint32) int { return vector.Compare(base, int(a), base, int(b)) }
	entries, ranks := slices.SortedFunc(slices.Values(vector.Sequence(base.Len())), compare), make([]uint64, base.Len())
	for i := 1; i < len(entries); i++ {
		ranks[entries[i]] = ranks[entries[i-1]] + uint64(vector.Bit(compare(entries[i-1], entries[i]) != 0))
	}
	return ranks
}

// continues reports whether strings with this word have more bytes.
func (t *textField) continues(word uint64) bool {
	return byte(word^-uint64(vector.Bit(t.descending))) > textStep
}
