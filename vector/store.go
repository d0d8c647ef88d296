package vector

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/types"
)

// MaxStoreRows is the most rows that a store holds, so that a row number fits 32 bits with a few to spare.
const MaxStoreRows = math.MaxUint32 - 16

func errTooManyRows() error {
	return fault.New(fault.Exhausted, "an operator would hold more than %d rows in memory", uint64(MaxStoreRows))
}

// Store keeps any number of rows of one column, in memory that is charged to an
// account and holds no pointers. Any number of goroutines may read a store that
// none is writing. What they read is valid until the store is next written.
//
// The strings "ab", NULL, "cde" are held as:
//
//	data   abcde
//	ends   [0 2 2 5]
//	nulls  [false true false]
type Store struct {
	typ     types.Type
	account *memory.Account
	length  int
	narrow  bool // the type is Wide, and all rows so far are held as int64s
	bounds  Bounds

	data  []byte   // fixed-width elements, or the text of all strings
	ends  []uint64 // a 0, then where each string ends in data
	nulls []bool   // nil until the first NULL
	// base is set for as long as all strings have come as codes of this one frozen base. data then has the codes.
	base *Vector
	// ownsText keeps base from being set.
	ownsText bool
	children []*Store

	// Buffers for appending.
	picked, sliced *Vector
	childRows      []uint32
}

// NewStore returns an empty store.
func NewStore(t types.Type, account *memory.Account) *Store {
	s := &Store{typ: t, account: account, narrow: t.Layout() == types.Wide, bounds: NoBounds}
	for _, field := range t.Fields() {
		s.children = append(s.children, NewStore(field.Type, account))
	}
	return s
}

// OwnText makes an empty store copy all text. It then keeps alive no dictionary, which its account does not pay for.
func (s *Store) OwnText() {
	s.ownsText = true
	for _, child := range s.children {
		child.OwnText()
	}
}

// prepareFor makes room in an empty store for the rows of another, and for a sixteenth more.
func (s *Store) prepareFor(like *Store) error {
	s.ownsText = like.holdsOwnText()
	_, err := s.extend(len(like.data) + len(like.data)/16)
	err = cmp.Or(err, memory.Resize(s.account, &s.ends, len(like.ends)+len(like.ends)/16))
	s.data, s.ends = s.data[:0], s.ends[:0]
	for i, child := range s.children {
		err = cmp.Or(err, child.prepareFor(like.children[i]))
	}
	return err
}

// Type returns the type of the values.
func (s *Store) Type() types.Type { return s.typ }

// Len returns the number of rows.
func (s *Store) Len() int { return s.length }

// Nulls returns which rows are NULL, or nil if none can be.
func (s *Store) Nulls() []bool { return s.nulls }

// Int64s returns all rows and their bounds if they are held as int64s.
func (s *Store) Int64s() ([]int64, Bounds, bool) {
	if s.typ.Layout() != types.Int && !s.narrow {
		return nil, Bounds{}, false
	}
	return stored[int64](s), s.bounds, true
}

// String returns a row of a store with the Bytes layout.
func (s *Store) String(row int) string {
	if s.base != nil {
		return elements[string](s.base)[stored[uint32](s)[row]]
	}
	return AsString(s.data[s.ends[row]:s.ends[row+1]])
}

// Dictionary returns all rows as codes of a frozen base, or nil if they are not held so.
func (s *Store) Dictionary() (base *Vector, codes []uint32) {
	if s.base == nil {
		return nil, nil
	}
	return s.base, stored[uint32](s)
}

func stored[T any](s *Store) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(s.data))), s.length)
}

// Clear empties the store and keeps its memory.
func (s *Store) Clear() {
	memory.Free(s.account, s.nulls)
	s.length = 0
	s.data, s.ends = s.data[:0], s.ends[:0]
	s.nulls, s.base = nil, nil
	s.narrow = s.typ.Layout() == types.Wide
	s.bounds = NoBounds
	for _, child := range s.children {
		child.Clear()
	}
}

// Free empties the store and releases its memory.
func (s *Store) Free() {
	s.Clear()
	memory.Free(s.account, s.data)
	memory.Free(s.account, s.ends)
	s.data, s.ends = nil, nil
	for _, child := range s.children {
		child.Free()
	}
}

// Bytes returns the size of the rows held.
func (s *Store) Bytes() int64 {
	total := int64(len(s.data) + 8*len(s.ends) + len(s.nulls))
	for _, child := range s.children {
		total += child.Bytes()
	}
	return total
}

// DecodedBytes returns about the size that the rows would have if no text were held as codes of a dictionary.
func (s *Store) DecodedBytes() int64 {
	total := int64(len(s.data) + 8*len(s.ends) + len(s.nulls))
	if s.base != nil {
		// The rows may favour the long entries, and a few of them may miss those.
		rows := New(s.typ)
		s.Slice(rows, 0, s.length)
		total = max(s.base.Bytes()/int64(max(s.base.Len(), 1)), rows.TypicalRowBytes()) * int64(s.length)
	}
	for _, child := range s.children {
		total += child.DecodedBytes()
	}
	return total
}

// GrowthByDecoding returns about how much the rows held would grow if v, being no codes of their base, were appended.
func (s *Store) GrowthByDecoding(v *Vector) (bytes int64) {
	if s.base != nil && (v.form != Dictionary || v.base != s.base) {
		bytes = max(s.DecodedBytes()-s.Bytes(), 0)
	}
	for i, child := range s.children {
		bytes += child.GrowthByDecoding(v.Child(i))
	}
	return bytes
}

// SameDictionaries reports whether two stores of one type can be concatenated without decoding any text.
func (s *Store) SameDictionaries(other *Store) bool {
	if s.length == 0 || other.length == 0 {
		return true
	}
	return s.base == other.base && slices.EqualFunc(s.children, other.children, (*Store).SameDictionaries)
}

// Append adds all rows of v. After an error the store may only be cleared or freed.
func (s *Store) Append(v *Vector) error {
	if v.length == 0 {
		return nil
	}
	if v.length > MaxStoreRows-s.length {
		return errTooManyRows()
	}
	var err error
	switch s.typ.Layout() {
	case types.Bytes:
		err = s.appendText(v)
	case types.Repeated:
		err = s.appendLists(v.flatOrNarrow())
	case types.Record:
		for i := 0; i < len(s.children) && err == nil; i++ {
			err = s.children[i].Append(v.Child(i))
		}
	default:
		err = s.appendFixed(v.flatOrNarrow())
	}
	if err != nil {
		return err
	}
	s.length += v.length
	if !v.MayHaveNulls() && s.nulls == nil {
		return nil
	}
	if err := memory.Extend(s.account, &s.nulls, s.length); err != nil {
		return err
	}
	copy(s.nulls[s.length-v.length:], v.Nulls())
	return nil
}

// extend adds room for the given bytes to data, and returns it.
func (s *Store) extend(bytes int) ([]byte, error) {
	at := len(s.data)
	// The size is rounded up to whole words, which keeps even the smallest buffer aligned for its elements.
	if err := memory.Resize(s.account, &s.data, (at+bytes+7)&^7); err != nil {
		return nil, err
	}
	s.data = s.data[:at+bytes]
	return s.data[at:], nil
}

func (s *Store) appendFixed(v *Vector) error {
	if s.narrow && !v.narrow {
		// The rows so far become twice as wide.
		if _, err := s.extend(len(s.data)); err != nil {
			return err
		}
		widen(stored[types.Int128](s), stored[int64](s))
		s.narrow = false
	}
	if !s.narrow {
		v = v.Flat()
	}
	room, err := s.extend(v.length * v.width())
	if err != nil {
		return err
	}
	copy(room, unsafe.Slice((*byte)(v.data), len(room)))
	if bounds, ok := v.ComputeBounds(); ok {
		s.bounds = s.bounds.Union(bounds)
	}
	return nil
}

// keepsCodesOf reports whether the rows of v would be held as codes of its base.
func (s *Store) keepsCodesOf(v *Vector) bool {
	isCoded := s.typ.Layout() == types.Bytes && v.form == Dictionary && v.base.IsFrozen()
	return isCoded && !s.ownsText && (s.length == 0 || s.base == v.base)
}

func (s *Store) appendText(v *Vector) error {
	if s.keepsCodesOf(v) {
		s.base = v.base
		room, err := s.extend(4 * v.length)
		copy(room, unsafe.Slice((*byte)(unsafe.Pointer(&v.codes[0])), len(room)))
		return err
	}
	if s.base != nil {
		if err := s.decode(); err != nil {
			return err
		}
	}
	return s.appendStrings(Values[string](v), v.Nulls())
}

// decode turns the codes held so far into strings.
func (s *Store) decode() error {
	coded, part := *s, New(s.typ)
	defer memory.Free(s.account, coded.data)
	s.base = nil
	s.data = nil
	s.length = 0
	for s.length < coded.length {
		coded.Slice(part, s.length, min(s.length+DefaultSize, coded.length))
		if err := s.appendStrings(Values[string](part), part.Nulls()); err != nil {
			return err
		}
		s.length += part.length
	}
	return nil
}

func (s *Store) appendStrings(values []string, nulls []bool) error {
	if err := memory.Resize(s.account, &s.ends, s.length+len(values)+1); err != nil {
		return err
	}
	s.ends[0] = 0
	room, err := s.extend(simd.Ends(s.ends[s.length+1:], len(s.data), values, nulls) - len(s.data))
	simd.Join(room, values, nulls)
	return err
}

func (s *Store) appendLists(v *Vector) error {
	room, err := s.extend(v.length * v.width())
	if err != nil {
		return err
	}
	ranges, child := unsafe.Slice((*Range)(unsafe.Pointer(&room[0])), v.length), s.children[0]
	// The elements go through buffers that are not charged, so a part at a time.
	const maxPendingRows = 32 << 10
	// From this length, a list is faster copied by itself than gathered with others.
	const minSlicedElements = 24
	pending := s.childRows[:0]
	for i, r := range elements[Range](v) {
		if v.nulls != nil && v.nulls[i] {
			r.Length = 0
		}
		ranges[i] = Range{uint32(child.length + len(pending)), r.Length}
		if len(pending) == 0 && r.Length >= minSlicedElements {
			if err := child.appendRange(v.children[0], r); err != nil {
				return err
			}
			continue
		}
		for len(pending)+int(r.Length) > maxPendingRows {
			taken := uint32(maxPendingRows - len(pending))
			pending = Range{r.Offset, taken}.appendRows(pending)
			if err := child.AppendRows(v.children[0], pending); err != nil {
				return err
			}
			pending = pending[:0]
			r = Range{r.Offset + taken, r.Length - taken}
		}
		pending = r.appendRows(pending)
	}
	s.childRows = pending
	return child.AppendRows(v.children[0], pending)
}

// appendRange adds a range of the rows of v, a batch at a time.
func (s *Store) appendRange(v *Vector, r Range) error {
	if s.sliced == nil {
		s.sliced = New(s.typ)
	}
	for from, end := int(r.Offset), int(r.Offset+r.Length); from < end; from += DefaultSize {
		s.sliced.Slice(v, from, min(from+DefaultSize, end))
		if err := s.Append(s.sliced); err != nil {
			return err
		}
	}
	return nil
}

func (r Range) appendRows(rows []uint32) []uint32 {
	for i := range r.Length {
		rows = append(rows, r.Offset+i)
	}
	return rows
}
