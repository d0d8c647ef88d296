package filewriter

import (
	"math/bits"

	"chevron/internal/civil"
	"chevron/types"
	"chevron/vector"
)

const (
	// maxCacheEntries holds twenty years of dates.
	maxCacheEntries = 1 << 13
	// maxEntriesPerRow is how much wider than its number of rows the range of a batch may be. Beyond that, a look-up
	// misses so often that it costs more than it saves.
	maxEntriesPerRow = 4
)

// textCache formats a column of integers, decimals, dates or times. Where the values of a batch lie close together, it
// formats each only once.
//
// Unlike [chevron/function.Tabulated], it keeps the text already quoted, fills an entry only when a row needs it, and
// serves columns with NULLs.
type textCache struct {
	t     types.Type
	zone  *civil.Zone
	quote quoting
	// entries is indexed by the low bits of a value.
	entries  []cacheEntry
	unquoted []byte // a buffer
}

type cacheEntry struct {
	value  int64
	length uint8 // zero if the entry is empty
	text   [16]byte
}

func (m *textCache) format(dst []byte, value int64) []byte {
	m.unquoted = m.t.AppendInt(m.unquoted[:0], value, m.zone)
	return m.quote(dst, vector.AsString(m.unquoted))
}

func (m *textCache) cells(v *vector.Vector) cell {
	values := vector.Values[int64](v)
	width := vector.BoundsOf(values, v.Nulls()).Width()
	if width >= uint64(min(maxCacheEntries, maxEntriesPerRow*len(values))) {
		return func(dst []byte, row int) []byte { return m.format(dst, values[row]) }
	}
	if width >= uint64(len(m.entries)) {
		m.entries = make([]cacheEntry, 1<<bits.Len64(width))
	}
	entries := m.entries
	return func(dst []byte, row int) []byte {
		value, start := values[row], len(dst)
		// value modulo len(entries), which is a power of two.
		entry := &entries[int(value)&(len(entries)-1)]
		if entry.value == value && entry.length > 0 {
			return append(dst, entry.text[:]...)[:start+int(entry.length)] // a copy of fixed size needs no call
		}
		dst = m.format(dst, value)
		if len(dst)-start <= len(entry.text) {
			entry.value = value
			entry.length = uint8(copy(entry.text[:], dst[start:]))
		}
		return dst
	}
}
