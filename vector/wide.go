package vector

import "chevron/types"

// Int128s returns the rows of any Int or Wide vector, in *buffer if they must be widened.
func (v *Vector) Int128s(buffer *[]types.Int128) []types.Int128 {
	narrow, ok := v.Int64s()
	if !ok {
		return Values[types.Int128](v)
	}
	widen(Sized(buffer, len(narrow)), narrow)
	return *buffer
}

// SetInt128s makes an Int or Wide vector hold values that fit its type, narrow if they allow. It has no NULLs.
func (v *Vector) SetInt128s(values []types.Int128) {
	narrow, excess := v.ResetNarrow(len(values)), int64(0)
	for i, x := range values {
		narrow[i] = int64(x.Lo)
		excess |= x.Hi ^ int64(x.Lo)>>63
	}
	if excess != 0 && v.narrow {
		v.Reset(len(values))
		copy(elements[types.Int128](v), values)
	}
}

// Enclosing returns bounds of a vector that holds int64s which are never empty: all NULLs count as zeros.
func (v *Vector) Enclosing() Bounds {
	if bounds, _ := v.ComputeBounds(); !bounds.IsEmpty() {
		return bounds
	}
	return Bounds{}
}

// Fits reports whether the range of a type includes all of b.
func (b Bounds) Fits(t types.Type) bool {
	lo, hi := t.Range()
	return b.IsEmpty() || !types.Int128Of(b.Min).Less(lo) && !hi.Less(types.Int128Of(b.Max))
}

// Magnitude returns the greatest absolute value within bounds that are not empty.
func (b Bounds) Magnitude() uint64 {
	return max(types.Int128Of(b.Min).Abs().Lo, types.Int128Of(b.Max).Abs().Lo)
}

// AppendChildren appends the fields of a struct to columns.
func (v *Vector) AppendChildren(columns []*Vector) []*Vector {
	return append(columns, v.Flat().children...)
}
