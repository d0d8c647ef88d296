package order

import (
	"math/bits"
	"slices"

	"chevron/internal/memory"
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

// textStep is the bytes of a string that a word holds. The word's last byte has how many there are,
// and one more if others follow.
const textStep = 7

// isWorthRanking reports whether ranking the entries of a dictionary, which one worker does by comparison, costs less
// than sorting the rows by their text.
func isWorthRanking(entries, rows int) bool {
	const (
		minRowsPerEntry = 8
		// Beyond cachedEntries each comparison waits for memory, while the other workers wait for this one.
		cachedEntries, minRowsPerUncachedEntry = 1 << 16, 64
	)
	if entries > cachedEntries {
		return rows >= minRowsPerUncachedEntry*entries
	}
	return rows >= minRowsPerEntry*entries
}

func levelsOf(table *vector.Table, keys []Key, account *memory.Account) (levels []level) {
	add := func(f field) {
		last := len(levels) - 1
		if last < 0 || levels[last].fields == nil || levels[last].bits+f.bits > 64 {
			levels = append(levels, level{})
			last++
		}
		levels[last].fields = append(levels[last].fields, f)
		levels[last].bits += f.bits
	}
	for _, key := range keys {
		store := table.Columns[key.Column]
		if nulls := store.Nulls(); nulls != nil {
			add(field{bits: 1, descending: key.NullsFirst, read: digitsOf(nulls, boolDigit)})
		}
		switch base, _ := store.Dictionary(); {
		case store.Type().IsNested():
			levels = append(levels, level{nested: whole(store, account), descending: key.Descending})
		case store.Type().Layout() == types.Bytes && (base == nil || !isWorthRanking(base.Len(), store.Len())):
			levels = append(levels, level{text: &textField{store, key.Descending}})
		default:
			for _, f := range fieldsOf(store) {
				f.nulls = store.Nulls()
				f.descending = key.Descending
				if f.bits > 0 {
					add(f)
				}
			}
		}
	}
	return levels
}

func whole(store *vector.Store, account *memory.Account) *vector.Vector {
	v := vector.New(store.Type())
	v.ChargeTo(account)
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

func boolDigit(x bool) uint64 { return uint64(vector.Bit(x)) }

// unsigned maps the least int64 to 0, and keeps the order.
func unsigned(x int64) uint64 { return uint64(x) ^ 1<<63 }

// fieldsOf returns the fields that order the values of a fixed-width or dictionary-coded store.
func fieldsOf(store *vector.Store) []field {
	if values, bounds, ok := store.Int64s(); ok {
		return []field{integerField(values, bounds)}
	}
	if base, codes := store.Dictionary(); base != nil {
		ranks := ranksOf(base)
		rankOf := func(code uint32) uint64 { return ranks[code] }
		return []field{{bits: bits.Len(uint(base.Len())), read: digitsOf(codes, rankOf)}}
	}
	switch v := whole(store, nil); store.Type().Layout() {
	case types.Bool:
		return []field{{bits: 1, read: digitsOf(vector.Values[bool](v), boolDigit)}}
	case types.Float:
		key := func(x float64) uint64 { return unsigned(types.FloatKey(x)) }
		return []field{{bits: 64, read: digitsOf(vector.Values[float64](v), key)}}
	case types.Wide:
		return twoWords(vector.Values[types.Int128](v), func(x types.Int128) (int64, uint64) { return x.Hi, x.Lo })
	default:
		return twoWords(vector.Values[types.Interval](v), func(x types.Interval) (int64, uint64) {
			days, micros := x.Normalized()
			return days, uint64(micros)
		})
	}
}

// integerField has each value's distance from the least, in as few bits as that takes.
func integerField(values []int64, bounds vector.Bounds) field {
	if bounds.IsEmpty() {
		return field{}
	}
	return field{bits: bits.Len64(bounds.Width()), read: func(rows []uint32, digits []uint64) {
		simd.Prefetch(values, rows)
		for i, row := range rows {
			digits[i] = uint64(values[row] - bounds.Min)
		}
	}}
}

// twoWords returns the fields of values that are ordered by a signed word and then by an unsigned one.
func twoWords[T any](values []T, split func(T) (high int64, low uint64)) []field {
	high := func(x T) uint64 {
		word, _ := split(x)
		return unsigned(word)
	}
	low := func(x T) uint64 {
		_, word := split(x)
		return word
	}
	return []field{{bits: 64, read: digitsOf(values, high)}, {bits: 64, read: digitsOf(values, low)}}
}

// ranksOf returns each entry's place in order. Equal entries share one.
func ranksOf(base *vector.Vector) []uint64 {
	compare := func(a, b uint32) int { return vector.Compare(base, int(a), base, int(b)) }
	entries := slices.SortedFunc(slices.Values(vector.Sequence(base.Len())), compare)
	ranks := make([]uint64, base.Len())
	for i := 1; i < len(entries); i++ {
		ranks[entries[i]] = ranks[entries[i-1]] + uint64(vector.Bit(compare(entries[i-1], entries[i]) != 0))
	}
	return ranks
}

// continues reports whether strings with this word have more bytes.
func (t *textField) continues(word uint64) bool {
	if t.descending {
		word = ^word
	}
	return byte(word) > textStep
}
