package statsfile

import (
	"errors"
	"slices"

	"github.com/axiomhq/hyperloglog"

	"chevron/types"
	"chevron/vector"
)

// record is a summary as the package comment specifies it.
type record struct {
	Covers       string
	Rows, Stride int64
	Anchor       int
	Columns      []columnRecord
	Groups       []groupRecord
}

type columnRecord struct {
	Name, Type     string
	Nulls          int64
	Sketch         []byte
	Sample         sampleRecord
	Sorted, Bounds []uint32
	Common         []Common
}

type sampleRecord struct {
	Nulls, Bools []bool
	Ints         []int64
	Wides        []types.Int128
	Floats       []float64
	Texts        []string
	Spans        []types.Interval
}

type groupRecord struct {
	Declared bool
	Columns  []int
	Sketch   []byte
}

var errInconsistent = errors.New("the statistics contradict themselves")

func (s *Summary) record() (*record, error) {
	r := &record{Covers: s.Covers, Rows: s.Rows, Stride: s.Stride, Anchor: s.AnchorIndex() + 1}
	for _, c := range s.Columns {
		column := columnRecord{Name: c.Name, Type: c.Type.String(), Nulls: c.Nulls, Sorted: c.Sorted, Bounds: c.Bounds, Common: c.Common}
		if c.Sample != nil {
			var err error
			if column.Sketch, err = c.sketch.MarshalBinary(); err != nil {
				return nil, err
			}
			column.Sample.Nulls = make([]bool, c.Sample.Len())
			copy(column.Sample.Nulls, c.Sample.Nulls())
			column.Sample.exchange(c.Sample, false)
		}
		r.Columns = append(r.Columns, column)
	}
	for _, group := range s.Groups {
		sketch, err := group.sketch.MarshalBinary()
		if err != nil {
			return nil, err
		}
		r.Groups = append(r.Groups, groupRecord{group.Declared, group.Columns, sketch})
	}
	return r, nil
}

// exchange copies the elements of v to the record or, to load, the other way. It reports whether both have as many.
func (r *sampleRecord) exchange(v *vector.Vector, load bool) bool {
	switch v.Type().Layout() {
	case types.Bool:
		return exchange(&r.Bools, v, load)
	case types.Int:
		return exchange(&r.Ints, v, load)
	case types.Wide:
		return exchange(&r.Wides, v, load)
	case types.Float:
		return exchange(&r.Floats, v, load)
	case types.Span:
		return exchange(&r.Spans, v, load)
	}
	return exchange(&r.Texts, v, load)
}

func exchange[T types.Element](stored *[]T, v *vector.Vector, load bool) bool {
	if load {
		copy(vector.Values[T](v), *stored)
	} else {
		*stored = vector.Values[T](v)
	}
	return len(*stored) == v.Len()
}

func (r *record) summary(fields []types.Field) (*Summary, error) {
	if !slices.EqualFunc(r.Columns, fields, func(c columnRecord, f types.Field) bool { return c.Name == f.Name && c.Type == f.Type.String() }) {
		return nil, ErrOtherColumns
	}
	if r.Rows < 0 || r.Stride < 1 || r.Anchor < 0 || r.Anchor > len(fields) || r.Anchor > 0 && fields[r.Anchor-1].Type.IsNested() {
		return nil, errInconsistent
	}
	s := New(fields, nil, r.Stride)
	s.Covers, s.Rows = r.Covers, r.Rows
	s.AnchorAt(r.Anchor - 1)
	for i, column := range s.Columns {
		if err := r.Columns[i].load(column); err != nil {
			return nil, err
		}
		if column.Nulls < 0 || column.Nulls > s.Rows || column.Sample != nil && column.Sample.Len() != s.SampleRows() {
			return nil, errInconsistent
		}
	}
	for _, stored := range r.Groups {
		unusable := func(column int) bool { return column < 0 || column >= len(fields) || fields[column].Type.IsNested() }
		if len(stored.Columns) < 2 || slices.ContainsFunc(stored.Columns, unusable) {
			return nil, errInconsistent
		}
		group := &Group{Declared: stored.Declared, Columns: stored.Columns, sketch: newSketch()}
		if err := loadSketch(group.sketch, stored.Sketch); err != nil {
			return nil, err
		}
		s.Groups = append(s.Groups, group)
	}
	s.settle()
	return s, nil
}

func (r *columnRecord) load(c *Column) error {
	c.Nulls = r.Nulls
	if c.Sample == nil {
		return nil
	}
	nulls := r.Sample.Nulls
	c.Sample.Reset(len(nulls))
	if slices.Contains(nulls, true) {
		c.Sample.AddNulls(nulls)
	}
	absent := func(row uint32) bool { return int(row) >= len(nulls) || nulls[row] }
	if !r.Sample.exchange(c.Sample, true) || slices.ContainsFunc(r.Sorted, absent) || slices.ContainsFunc(r.Bounds, absent) ||
		slices.ContainsFunc(r.Common, func(value Common) bool { return absent(value.Row) }) {
		return errInconsistent
	}
	c.Sorted, c.Common, c.Bounds = r.Sorted, r.Common, r.Bounds
	return loadSketch(c.sketch, r.Sketch)
}

// loadSketch merges into an empty sketch, which refuses one of another precision.
func loadSketch(empty *hyperloglog.Sketch, data []byte) error {
	var stored hyperloglog.Sketch
	if err := stored.UnmarshalBinary(data); err != nil {
		return err
	}
	return empty.Merge(&stored)
}
