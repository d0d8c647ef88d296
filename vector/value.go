package vector

import (
	"strings"

	"chevron/types"
)

// Of returns a flat vector of the given values.
func Of(t types.Type, values ...types.Value) *Vector {
	v := New(t)
	v.Reset(len(values))
	for row, value := range values {
		v.Set(row, value)
	}
	return v
}

// Value boxes a row. The result shares nothing with v. It is for planning and
// for rare paths, never for every row of a scan.
func (v *Vector) Value(row int) types.Value {
	if v.IsNull(row) {
		return types.NullOf(v.typ)
	}
	t := v.typ
	v, row = v.locate(row)
	switch t.Layout() {
	case types.Bool:
		return types.ValueOf(t, elements[bool](v)[row])
	case types.Int, types.Wide:
		return types.IntegerOf(t, v.int128(row))
	case types.Float:
		return types.ValueOf(t, v.floatAt(row))
	case types.Bytes:
		return types.ValueOf(t, strings.Clone(elements[string](v)[row]))
	case types.Span:
		return types.ValueOf(t, elements[types.Interval](v)[row])
	case types.Repeated:
		r := elements[Range](v)[row]
		members := make([]types.Value, r.Length)
		for i := range members {
			members[i] = v.children[0].Value(int(r.Offset) + i)
		}
		return types.NestedOf(t, members)
	}
	members := make([]types.Value, len(v.children))
	for i, child := range v.children {
		members[i] = child.Value(row)
	}
	return types.NestedOf(t, members)
}

func (v *Vector) int128(row int) types.Int128 {
	if v.HoldsInt64s() {
		return types.Int128Of(elements[int64](v)[row])
	}
	return elements[types.Int128](v)[row]
}

// Set writes a value of v's type to a row of a vector that was [Vector.Reset].
func (v *Vector) Set(row int, value types.Value) {
	if value.IsNull() || v.nulls != nil {
		v.WritableNulls()[row] = value.IsNull()
	}
	if value.IsNull() {
		return
	}
	if v.narrow {
		v.widenInPlace()
	}
	switch v.typ.Layout() {
	case types.Bool:
		elements[bool](v)[row] = types.As[bool](value)
	case types.Int:
		elements[int64](v)[row] = types.As[int64](value)
	case types.Wide:
		elements[types.Int128](v)[row] = value.Int128()
	case types.Float:
		elements[float64](v)[row] = types.As[float64](value)
	case types.Bytes:
		elements[string](v)[row] = types.As[string](value)
	case types.Span:
		elements[types.Interval](v)[row] = types.As[types.Interval](value)
	case types.Repeated:
		child, members := v.children[0], value.Members()
		at := child.length
		elements[Range](v)[row] = Range{uint32(at), uint32(len(members))}
		child.Resize(at + len(members))
		for i, member := range members {
			child.Set(at+i, member)
		}
	case types.Record:
		for i, member := range value.Members() {
			v.children[i].Set(row, member)
		}
	}
}
