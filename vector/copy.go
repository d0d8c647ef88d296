package vector

import (
	"chevron/types"
)

// Gather makes v the given rows of src, which may repeat and come in any order.
// Constants and dictionaries keep their form.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	switch src.form {
	case Constant:
		v.setBase(Constant, src.base, len(rows))
	case Dictionary:
		Pick(v.ResetDictionary(src.base, len(rows)), src.codes, rows)
	default:
		v.gatherFlat(src, rows)
	}
}

// GatherPresent is [Vector.Gather] for rows that are known not to be NULL. The result has no NULL flags.
func (v *Vector) GatherPresent(src *Vector, rows []uint32) {
	if src.form == Dictionary && src.MayHaveNulls() {
		src = src.flatOrNarrow()
	}
	v.Gather(src, rows)
	v.nulls = nil
}

func (v *Vector) gatherFlat(src *Vector, rows []uint32) {
	v.reset(len(rows), src.narrow)
	switch v.typ.Layout() {
	case types.Record:
		for i, child := range v.children {
			child.Gather(src.children[i], rows)
		}
	case types.Repeated:
		v.children = src.children
	}
	v.pickElements(0, src, rows)
	if src.nulls != nil {
		Pick(v.WritableNulls(), src.nulls, rows)
	}
	v.bounds, v.bounded = src.bounds, src.bounded
}

// pickElements copies the given elements of src, which holds them as v does, to v from row at.
func (v *Vector) pickElements(at int, src *Vector, rows []uint32) {
	switch width := v.width(); {
	case src.singles != nil:
		pickSingles(elements[float64](v)[at:], src.singles, rows)
	case v.typ.Layout() == types.Bytes:
		Pick(elements[string](v)[at:], elements[string](src), rows)
	case width == 1:
		Pick(elements[byte](v)[at:], elements[byte](src), rows)
	case width == 8:
		Pick(elements[int64](v)[at:], elements[int64](src), rows)
	case width == 16:
		Pick(elements[types.Int128](v)[at:], elements[types.Int128](src), rows)
	}
}

// Pick sets dst[i] to src[rows[i]].
func Pick[T any](dst, src []T, rows []uint32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// Append adds the given rows of src to a vector that was [Vector.Reset].
// It may leave v narrow, so do not write the same vector through [Values].
func (v *Vector) Append(src *Vector, rows []uint32) {
	at := v.length
	if at == 0 {
		v.narrow = src.narrow
	}
	v.resize(at+len(rows), staleStrings)
	v.copyRows(at, src, rows)
}

// AppendRange adds rows [from, to) of src to a vector that was [Vector.Reset].
func (v *Vector) AppendRange(src *Vector, from, to int) { v.Append(src, SequenceBetween(from, to)) }

// AppendNulls adds n NULLs to a vector that was [Vector.Reset].
func (v *Vector) AppendNulls(n int) {
	at := v.length
	v.Resize(at + n)
	if n > 0 {
		Fill(v.WritableNulls()[at:], true)
	}
}

// CopyRow sets a row of a vector that was [Vector.Reset] to a row of src.
func (v *Vector) CopyRow(to int, src *Vector, from int) {
	v.copyRows(to, src, SequenceBetween(from, from+1))
}

func (v *Vector) copyRows(at int, src *Vector, rows []uint32) {
	if src.form != Flat {
		src = src.flatOrNarrow()
	}
	if v.narrow && !src.narrow {
		v.widenInPlace()
	}
	if !v.narrow && src.narrow {
		src = src.Flat()
	}
	v.pickElements(at, src, rows)
	switch v.typ.Layout() {
	case types.Record:
		for i, child := range v.children {
			child.copyRows(at, src.children[i], rows)
		}
	case types.Repeated:
		ranges, child := elements[Range](v)[at:], v.children[0]
		for i := range rows {
			r := ranges[i]
			ranges[i].Offset = uint32(child.length)
			child.AppendRange(src.children[0], int(r.Offset), int(r.Offset+r.Length))
		}
	}
	if src.nulls != nil {
		Pick(v.WritableNulls()[at:], src.nulls, rows)
	} else if v.nulls != nil {
		clear(v.nulls[at : at+len(rows)])
	}
	v.expandedIsCurrent = false
}

// Clone returns a flat copy of v that owns all of its content.
func (v *Vector) Clone() *Vector {
	clone := New(v.typ)
	clone.AppendRange(v, 0, v.length)
	clone.ownStrings()
	clone.bounds, clone.bounded = v.bounds, v.bounded
	return clone
}

func (v *Vector) ownStrings() {
	for _, child := range v.children {
		child.ownStrings()
	}
	if v.typ.Layout() != types.Bytes {
		return
	}
	values, total := elements[string](v), 0
	for i := range values {
		if v.nulls != nil && v.nulls[i] {
			values[i] = ""
		}
		total += len(values[i])
	}
	text := v.Scratch(total)
	for i, s := range values {
		n := copy(text, s)
		values[i] = AsString(text[:n])
		text = text[n:]
	}
}

// AppendKept adds all rows of src to a vector that was [Vector.Reset], and copies their strings into its own memory.
// If src is a vector of strings, it leaves in place those of which outlives says that they need no copy.
func (v *Vector) AppendKept(src *Vector, outlives func(row int, s string) bool) {
	starts := v.appendTextLengths(nil)
	v.AppendRange(src, 0, src.length)
	if v.typ.Layout() != types.Bytes {
		outlives = nil
	}
	v.keepStrings(starts, outlives)
}

// appendTextLengths appends the length of each vector of strings in v, depth first.
func (v *Vector) appendTextLengths(lengths []int) []int {
	for _, child := range v.children {
		lengths = child.appendTextLengths(lengths)
	}
	if v.typ.Layout() == types.Bytes {
		lengths = append(lengths, v.length)
	}
	return lengths
}

// keepStrings copies the strings of each vector in v from the next of starts on, and returns the remaining starts.
func (v *Vector) keepStrings(starts []int, outlives func(row int, s string) bool) []int {
	for _, child := range v.children {
		starts = child.keepStrings(starts, nil)
	}
	if v.typ.Layout() != types.Bytes {
		return starts
	}
	values := elements[string](v)[starts[0]:]
	for row, s := range values {
		switch {
		case v.nulls != nil && v.nulls[starts[0]+row]:
			values[row] = ""
		case outlives == nil || !outlives(row, s):
			values[row] = v.Keep(AsBytes(s))
		}
	}
	return starts[1:]
}
