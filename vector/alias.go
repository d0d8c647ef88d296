package vector

import (
	"unsafe"

	"chevron/types"
)

// Alias makes v show the rows of src without copying them. The two types
// differ at most in meaning, not in layout, as INTEGER and BIGINT do; an Int
// source may also be shown as a narrow Wide.
func (v *Vector) Alias(src *Vector) {
	if v.typ != src.typ {
		src = src.flatOrNarrow()
	}
	v.setView(src.view)
	v.frozen = nil
	v.narrow = v.typ.Layout() == types.Wide && src.HoldsInt64s()
}

// Slice makes v show rows [from, to) of src without copying them.
func (v *Vector) Slice(src *Vector, from, to int) {
	v.Alias(src)
	v.length = to - from
	switch {
	case v.form == Dictionary:
		v.codes = v.codes[from:to]
	case v.form == Constant:
	case v.singles != nil:
		v.singles = v.singles[from:to]
	case v.typ.Layout() == types.Record:
		for i, child := range v.children {
			v.own.children[i].Slice(child, from, to)
		}
		v.children = v.own.children
	case from < to:
		v.data = unsafe.Add(v.data, from*v.width())
	}
	if v.nulls != nil {
		v.nulls = v.nulls[from:to]
	}
}

// Wrap makes v a flat vector over the caller's slices. nulls may be nil.
// int64 values make a Wide vector narrow. The child of a list is left empty.
func Wrap[T Element](v *Vector, values []T, nulls []bool) {
	v.reset(0, v.typ.Layout() == types.Wide && layoutOf[T]() == types.Int)
	v.length = len(values)
	v.data = unsafe.Pointer(unsafe.SliceData(values))
	v.nulls = nulls
}

// SetDictionary makes v the entries of the flat base that codes pick. Neither is copied.
func (v *Vector) SetDictionary(base *Vector, codes []uint32) {
	v.setBase(Dictionary, base, len(codes))
	v.codes = codes
}

// ResetDictionary is [Vector.SetDictionary] with n codes, which it returns for writing.
func (v *Vector) ResetDictionary(base *Vector, n int) []uint32 {
	v.own.codes = Grow(v, v.own.codes, n)
	v.SetDictionary(base, v.own.codes)
	return v.codes
}

// Repeat makes v a constant: n times one row of src.
func (v *Vector) Repeat(src *Vector, row, n int) {
	src, row = src.locate(row)
	if src.length != 1 {
		single := v.single()
		single.Slice(src, row, row+1)
		src = single
	}
	v.setBase(Constant, src, n)
}

// SetConstant makes v a constant: n times a value of its type.
func (v *Vector) SetConstant(value types.Value, n int) {
	single := v.single()
	single.Reset(1)
	single.Set(0, value)
	single.Narrow()
	v.setBase(Constant, single, n)
}

// Stretch changes the length of a constant. Its flat form is kept if that once had as many rows, since filtered
// batches all differ in length.
func (v *Vector) Stretch(n int) {
	v.length = n
	flat := v.expanded
	if !v.expandedIsCurrent || n == flat.length || n > v.expandedRows || v.typ.IsNested() {
		return
	}
	flat.length = n
	flat.expandedIsCurrent = false
	if flat.nulls != nil {
		flat.nulls = flat.nulls[:n]
	}
}

func (v *Vector) single() *Vector {
	if v.own.single == nil {
		v.own.single = New(v.typ)
	}
	return v.own.single
}

func (v *Vector) setBase(form Form, base *Vector, n int) {
	if form == Constant {
		base.ComputeBounds()
	}
	v.setView(view{form: form, base: base, length: n, narrow: base.narrow, bounds: base.bounds, bounded: base.bounded})
}

// Member makes v show a field of the struct src, a field of that, and so on
// along path. It is NULL where any struct on the way is.
func (v *Vector) Member(src *Vector, path ...int) {
	member := src
	for _, field := range path {
		member = member.Child(field)
	}
	v.Alias(member)
	for _, field := range path {
		v.Mask(src.Nulls())
		src = src.Child(field)
	}
}

// Mask makes NULL the flagged rows of v, in any form, without touching what it shows. nulls may be nil.
func (v *Vector) Mask(nulls []bool) {
	if nulls == nil {
		return
	}
	if v.form != Flat {
		// The expansion is about to be shown, so it cannot serve as one any more. It trades places with the one that
		// the last Mask showed.
		flat := v.flatOrNarrow()
		v.expanded = v.own.masked
		v.own.masked = flat
		v.setView(flat.view)
	}
	v.AddNulls(nulls)
}
