package vector

import (
	"math"
	"unsafe"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/types"
)

// MaxStoreRows is the most rows that a store holds, so that a row number fits 32 bits with a few to spare.
const MaxStoreRows = math.MaxUint32 - 16

// Store keeps any number of rows of one column, in memory that is charged to an
// account and holds no pointers. Any number of goroutines may read a store that
// none is writing. What they read dies when the store is next written.
type Store struct {
	typ     types.Type
	account *memory.Account
	length  int
	narrow  bool
	bounds  Bounds

	data     []byte   // fixed-width elements, or the text of all strings
	ends     []uint64 // a 0, then where each string ends in data
	nulls    []bool   // nil until the first NULL
	children []*Store

	picked    *Vector
	childRows []uint32
}

// NewStore returns an empty store.
func NewStore(t types.Type, account *memory.Account) *Store {
	s := &Store{typ: t, account: account, narrow: t.Layout() == types.Wide, bounds: NoBounds}
	for _, field := range t.Fields() {
		s.children = append(s.children, NewStore(field.Type, account))
	}
	return s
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
func (s *Store) String(row int) string { return AsString(s.data[s.ends[row]:s.ends[row+1]]) }

func stored[T any](s *Store) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(s.data))), s.length)
}

// Clear empties the store and keeps its memory.
func (s *Store) Clear() {
	memory.Free(s.account, s.nulls)
	s.length, s.data, s.ends, s.nulls = 0, s.data[:0], s.ends[:0], nil
	s.narrow, s.bounds = s.typ.Layout() == types.Wide, NoBounds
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

// AppendRows adds the given rows of v.
func (s *Store) AppendRows(v *Vector, rows []uint32) error {
	if s.picked == nil {
		s.picked = New(s.typ)
	}
	s.picked.Gather(v, rows)
	return s.Append(s.picked)
}

// Append adds all rows of v. After an error the store may only be cleared or freed.
func (s *Store) Append(v *Vector) error {
	if v.length == 0 {
		return nil
	}
	if v.length > MaxStoreRows-s.length {
		return fault.New(fault.Exhausted, "an operator would hold more than %d rows in memory", uint64(MaxStoreRows))
	}
	v = v.unpacked()
	var err error
	switch s.typ.Layout() {
	case types.Bytes:
		err = s.appendStrings(elements[string](v), v.nulls)
	case types.Repeated:
		err = s.appendLists(v)
	case types.Record:
		for i := 0; i < len(s.children) && err == nil; i++ {
			err = s.children[i].Append(v.children[i])
		}
	default:
		err = s.appendFixed(v)
	}
	if err != nil {
		return err
	}
	s.length += v.length
	if v.nulls == nil && s.nulls == nil {
		return nil
	}
	if err := memory.Extend(s.account, &s.nulls, s.length); err != nil {
		return err
	}
	copy(s.nulls[s.length-v.length:], v.nulls)
	return nil
}

// extend adds room for the given bytes to data, and returns it.
func (s *Store) extend(bytes int) ([]byte, error) {
	at := len(s.data)
	// Whole words keep even the smallest buffer aligned for its elements.
	if err := memory.Resize(s.account, &s.data, (at+bytes+7)&^7); err != nil {
		return nil, err
	}
	s.data = s.data[:at+bytes]
	return s.data[at:], nil
}

func (s *Store) appendFixed(v *Vector) error {
	if s.narrow && !v.narrow {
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

func (s *Store) appendStrings(values []string, nulls []bool) error {
	if err := memory.Resize(s.account, &s.ends, s.length+len(values)+1); err != nil {
		return err
	}
	s.ends[0] = 0
	start := uint64(len(s.data))
	ends, end := s.ends[s.length+1:], start
	for i, text := range values {
		if nulls == nil || !nulls[i] {
			end += uint64(len(text))
		}
		ends[i] = end
	}
	if _, err := s.extend(int(end - start)); err != nil {
		return err
	}
	for i, text := range values {
		copy(s.data[start:ends[i]], text)
		start = ends[i]
	}
	return nil
}

func (s *Store) appendLists(v *Vector) error {
	room, err := s.extend(v.length * v.width())
	if err != nil {
		return err
	}
	ranges, child := unsafe.Slice((*Range)(unsafe.Pointer(&room[0])), v.length), s.children[0]
	s.childRows = s.childRows[:0]
	for i, r := range elements[Range](v) {
		if v.nulls != nil && v.nulls[i] {
			r.Length = 0
		}
		ranges[i] = Range{uint32(child.length + len(s.childRows)), r.Length}
		s.childRows = r.appendRows(s.childRows)
	}
	return child.AppendRows(v.children[0], s.childRows)
}

func (r Range) appendRows(rows []uint32) []uint32 {
	for i := range r.Length {
		rows = append(rows, r.Offset+i)
	}
	return rows
}

// Slice makes out show rows [from, to).
func (s *Store) Slice(out *Vector, from, to int) {
	switch s.typ.Layout() {
	case types.Bytes:
		out.Reset(to - from)
		values := elements[string](out)
		for i := range values {
			values[i] = s.String(from + i)
		}
	case types.Repeated:
		out.Reset(to - from)
		ranges := elements[Range](out)
		if copy(ranges, stored[Range](s)[from:to]) > 0 {
			first, last := ranges[0].Offset, ranges[len(ranges)-1]
			s.children[0].Slice(out.children[0], int(first), int(last.Offset+last.Length))
			for i := range ranges {
				ranges[i].Offset -= first
			}
		}
	case types.Record:
		out.Reset(to - from)
		for i, child := range s.children {
			child.Slice(out.children[i], from, to)
		}
	default:
		whole := s.fixedView()
		out.Slice(&whole, from, to)
	}
	if s.nulls != nil {
		out.nulls = s.nulls[from:to]
	}
}

// fixedView returns all elements of a fixed-width store as a vector.
func (s *Store) fixedView() Vector {
	v := Vector{typ: s.typ}
	v.view = view{narrow: s.narrow, length: s.length, data: unsafe.Pointer(unsafe.SliceData(s.data)), bounds: s.bounds}
	v.bounded = v.HoldsInt64s()
	return v
}

// Gather makes out the given rows.
func (s *Store) Gather(out *Vector, rows []uint32) {
	out.reset(len(rows), s.narrow)
	switch s.typ.Layout() {
	case types.Bytes:
		values := elements[string](out)
		for i, row := range rows {
			values[i] = s.String(int(row))
		}
	case types.Repeated:
		ranges, childRows := elements[Range](out), out.own.codes[:0]
		Pick(ranges, stored[Range](s), rows)
		for i, r := range ranges {
			ranges[i].Offset = uint32(len(childRows))
			childRows = r.appendRows(childRows)
		}
		out.own.codes = childRows
		s.children[0].Gather(out.children[0], childRows)
	case types.Record:
		for i, child := range s.children {
			child.Gather(out.children[i], rows)
		}
	default:
		whole := s.fixedView()
		out.pickElements(0, &whole, rows)
		out.bounds, out.bounded = whole.bounds, whole.bounded
	}
	if s.nulls != nil {
		Pick(out.WritableNulls(), s.nulls, rows)
	}
}
