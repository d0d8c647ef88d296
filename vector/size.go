package vector

import "chevron/types"

// maxEstimate is beyond any memory, and safe to multiply by a number of rows.
const maxEstimate = 1 << 40

// Bytes estimates the memory that a flat copy of v would take.
func (v *Vector) Bytes() int64 {
	if v.IsFrozen() {
		return v.frozen.bytes
	}
	flat := v
	if v.form != Flat { // and singles are not widened for this
		flat = v.flatOrNarrow()
	}
	total := int64(flat.length*flat.width() + len(flat.nulls))
	if v.typ.Layout() == types.Bytes {
		for _, s := range elements[string](flat) {
			total += int64(len(s))
		}
	}
	if v.typ.Layout() == types.Repeated {
		// Rows may share elements, or use few of them.
		var members float64
		for _, r := range elements[Range](flat) {
			members += float64(r.Length)
		}
		child := flat.children[0]
		return total + int64(min(members*float64(child.Bytes())/float64(max(child.length, 1)), maxEstimate))
	}
	for _, child := range flat.children {
		total += child.Bytes()
	}
	return total
}

// TypicalRowBytes estimates the mean size of a row from a few rows, so it costs the same for any length of v.
// Rows that share a value each count all of it.
func (v *Vector) TypicalRowBytes() int64 {
	const samples = 16
	flat := v
	if v.form != Flat {
		flat = v.base
	}
	layout := v.typ.Layout()
	bytes := float64(flat.width())
	var childBytes float64
	for _, child := range flat.children {
		childBytes += float64(child.TypicalRowBytes())
	}
	if !hasLengths(layout) || v.length == 0 {
		return int64(min(bytes+childBytes, maxEstimate))
	}
	stride := v.length/samples | 1 // odd, so that it does not fall in step with rows that alternate
	if v.form == Constant {
		stride = v.length
	}
	total, count := 0, 0
	for row := 0; row < v.length; row += stride {
		_, at := v.locate(row)
		total += flat.lengthAt(at)
		count++
	}
	meanLength := float64(total) / float64(count)
	return int64(min(bytes+meanLength*max(childBytes, 1), maxEstimate))
}

func hasLengths(layout types.Layout) bool { return layout == types.Bytes || layout == types.Repeated }

// lengthAt returns the length of a string or list of a flat vector. That of a NULL is 0.
func (v *Vector) lengthAt(row int) int {
	switch {
	case v.nulls != nil && v.nulls[row]:
		return 0
	case v.typ.Layout() == types.Bytes:
		return len(elements[string](v)[row])
	}
	return int(elements[Range](v)[row].Length)
}

// Cutter cuts rows into pieces by their size. It takes all elements of a list to be of the typical size.
type Cutter struct{ sizes []int64 }

// Measure starts on the rows of some columns. It skips those that are nil.
func (c *Cutter) Measure(columns []*Vector, rows int) {
	clear(Sized(&c.sizes, rows))
	for _, column := range columns {
		if column != nil {
			c.add(column)
		}
	}
}

func (c *Cutter) add(v *Vector) {
	flat, layout := v.flatOrNarrow(), v.typ.Layout()
	width, unitBytes := int64(flat.width()), int64(1)
	switch layout {
	case types.Record:
		for _, child := range flat.children {
			c.add(child)
		}
	case types.Repeated:
		unitBytes = flat.children[0].TypicalRowBytes()
	}
	for row := range c.sizes {
		c.sizes[row] += width
		if hasLengths(layout) {
			c.sizes[row] += int64(min(float64(flat.lengthAt(row))*float64(unitBytes), maxEstimate))
		}
	}
}

// Next returns the end and the size of the piece that starts at a row. It has one row, and as many more as fit.
func (c *Cutter) Next(from int, maxBytes int64) (to int, bytes int64) {
	to, bytes = from+1, c.sizes[from]
	for to < len(c.sizes) && bytes+c.sizes[to] <= maxBytes {
		bytes += c.sizes[to]
		to++
	}
	return to, bytes
}

// sizedColumn is a [Vector] or a [Store].
type sizedColumn interface {
	Type() types.Type
	Bytes() int64
}

// RowsPerGather returns how many of the rows of some columns to gather into a batch: fewer if their nested values are
// long. Those are copied, while text is not.
func RowsPerGather[C sizedColumn](columns []C, rows int) int {
	const batchBytes = 1 << 20 // the work on as much takes a few milliseconds
	var nestedBytes int64
	for _, column := range columns {
		if column.Type().IsNested() {
			nestedBytes += column.Bytes()
		}
	}
	rowBytes := 1 + nestedBytes/int64(max(rows, 1))
	return int(min(max(batchBytes/rowBytes, 1), DefaultSize))
}
