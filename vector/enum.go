package vector

// SetLabels makes v, a vector of text, the labels of the rows of an enum.
func (v *Vector) SetLabels(enum *Vector) {
	labels := v.ResetStrings(enum.length)
	for i, code := range Values[int64](enum) {
		labels[i] = enum.typ.Label(code)
	}
	v.AddNulls(enum.Nulls())
}
