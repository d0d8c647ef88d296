package vector

import (
	"unsafe"

	"chevron/internal/memory"
	"chevron/types"
)

// AppendRows adds the given rows of v.
func (s *Store) AppendRows(v *Vector, rows []uint32) error {
	if s.picked == nil {
		s.picked = New(s.typ)
	}
	return s.appendRowsThrough(s.picked, v, rows)
}

// appendRowsThrough gathers numbers and codes straight into the store, and other values into scratch first.
func (s *Store) appendRowsThrough(scratch, v *Vector, rows []uint32) error {
	isWord := s.typ.Layout() == types.Int || s.typ.Layout() == types.Float || s.narrow && v.narrow
	switch {
	case len(rows) == 0:
		return nil
	case len(rows) > MaxStoreRows-s.length:
		return errTooManyRows()
	case s.keepsCodesOf(v):
		return s.gatherCodes(v, rows)
	case isWord && v.form == Flat && v.singles == nil:
		return s.gatherWords(v, rows)
	}
	scratch.Gather(v, rows)
	return s.Append(scratch)
}

func (s *Store) gatherCodes(v *Vector, rows []uint32) error {
	s.base = v.base
	codes, err := gatherElements(s, v.codes, rows)
	if err != nil {
		return err
	}
	_, err = s.gatherNulls(v.base.nulls, codes)
	return err
}

func (s *Store) gatherWords(v *Vector, rows []uint32) error {
	values, err := gatherElements(s, elements[int64](v), rows)
	if err != nil {
		return err
	}
	nulls, err := s.gatherNulls(v.nulls, rows)
	switch {
	case err != nil || !v.HoldsInt64s():
	case v.bounded:
		s.bounds = s.bounds.Union(v.bounds)
	default:
		s.bounds = s.bounds.Union(BoundsOf(values, nulls))
	}
	return err
}

// gatherElements adds some elements as rows, and returns them.
func gatherElements[T any](s *Store, values []T, rows []uint32) ([]T, error) {
	if _, err := s.extend(len(rows) * int(unsafe.Sizeof(*new(T)))); err != nil {
		return nil, err
	}
	s.length += len(rows)
	added := stored[T](s)[s.length-len(rows):]
	Pick(added, values, rows)
	return added, nil
}

// gatherNulls sets and returns the flags of the rows that were added last. nulls may be nil, and then so is the result.
func (s *Store) gatherNulls(nulls []bool, rows []uint32) ([]bool, error) {
	if nulls == nil && s.nulls == nil {
		return nil, nil
	}
	if err := memory.Extend(s.account, &s.nulls, s.length); err != nil || nulls == nil {
		return nil, err
	}
	added := s.nulls[s.length-len(rows):]
	Pick(added, nulls, rows)
	return added, nil
}
