package scan

import (
	"fmt"
	"time"
	"unicode/utf8"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function"
	"chevron/function/cast"
	"chevron/internal/civil"
	"chevron/parquetstore/column"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/schema"
	"chevron/types"
	"chevron/vector"
)

// conversion turns the values of a node into those of a column of another type.
// The cache keeps them as the file has them.
type conversion struct {
	to types.Type
	// relabels says that the values stay as they are, as from INTEGER to BIGINT.
	relabels bool
	// divisor, if not zero, makes a timestamp coarser. That rounds down, as table formats do, where a cast would not.
	divisor int64
	// cast is for any other leaf.
	cast *function.Scalar
	// lossless says that a value which would be rounded is an error.
	lossless bool
	// members is for a nested type, and positions has the place of each among the node's children, or -1.
	members   []Source
	positions []int
	// picked, if not nil, is the one member of a struct that is wanted: a constant, except where the struct is NULL.
	picked *types.Value
	// shredding is for a variant, whose one position is that of its metadata.
	shredding *shredding
}

func leafConversion(from, to types.Type) (c *conversion, err error) {
	c = &conversion{to: to}
	switch {
	case from.Layout() == types.Bytes && to.Layout() == types.Bytes:
	case from.Layout() == types.Int && to.Layout() == types.Int &&
		from.IsExact() && from.Scale == to.Scale && fits(from, to),
		from.IsTimestamp() && from.TicksPerSecond() == to.TicksPerSecond(),
		from == types.BigInt && to == types.TimestampNS:
		c.relabels = true
	case from.IsTimestamp() && from.TicksPerSecond() > to.TicksPerSecond():
		c.divisor = from.TicksPerSecond() / to.TicksPerSecond()
	default:
		c.cast, err = cast.Bind(&function.Env{Zone: time.UTC}, from, to, false)
	}
	return c, err
}

func fits(from, to types.Type) bool {
	lo, hi := from.Range()
	least, greatest := to.Range()
	return lo.Within(least, greatest) && hi.Within(least, greatest)
}

// member returns the source of a member of the struct that node holds.
func (c *conversion) member(node *schema.Node, i int) Source {
	member := c.members[i]
	if member.Node == nil && !member.Constant.IsNull() {
		return Source{Node: node, conversion: &conversion{to: member.Constant.Type, picked: &c.members[i].Constant}}
	}
	return member
}

// zone converts the bounds of a leaf, which only the conversion of text to intervals or enums puts in another order.
func (c *conversion) zone(z footer.Zone) footer.Zone {
	if z.Min.IsNull() {
		return z
	}
	bounds := vector.New(c.to)
	if c.to == types.Duration || c.to.Kind == types.KindEnum ||
		(&converter{conversion: c}).convert(vector.Of(z.Min.Type, z.Min, z.Max), bounds) != nil {
		z.Min, z.Max, z.Attained = types.Value{}, types.Value{}, false
	} else {
		z.Min, z.Max = bounds.Value(0), bounds.Value(1)
	}
	return z
}

// converter carries out a conversion, for one goroutine.
type converter struct {
	*conversion
	kernel   function.Kernel
	children []*converter
	variants unshredder
}

func (c *converter) convert(in, out *vector.Vector) error {
	switch {
	case c.conversion == nil || c.relabels:
		out.Alias(in)
		return nil
	case c.picked != nil:
		out.SetConstant(*c.picked, in.Len())
		out.Mask(in.Nulls())
		return nil
	case c.shredding != nil:
		return c.variants.convert(c.conversion, in, out)
	case c.to.IsNested():
		return c.convertNested(in, out)
	}
	out.Reset(in.Len())
	out.AddNulls(in.Nulls())
	if in.Len() == 0 {
		return nil
	}
	err := c.convertLeaf(in, out)
	if err == nil && c.lossless {
		return requireUnrounded(in, out)
	}
	return err
}

func (c *converter) convertLeaf(in, out *vector.Vector) error {
	if c.divisor != 0 {
		divideTicks(in, out, c.divisor)
		return nil
	}
	if c.cast == nil {
		return copyText(in, out)
	}
	if c.kernel == nil {
		c.kernel = c.cast.New(&function.Site{})
	}
	err := c.kernel([]*vector.Vector{in}, out)
	out.Mask(in.Nulls())
	return err
}

func divideTicks(in, out *vector.Vector, divisor int64) {
	from, coarse := in.Type(), vector.Values[int64](out)
	for i, ticks := range vector.Values[int64](in) {
		if from.IsFinite(ticks) {
			ticks = civil.FloorDiv(ticks, divisor)
		}
		coarse[i] = ticks
	}
}

func copyText(in, out *vector.Vector) error {
	values := vector.Values[string](out)
	copy(values, vector.Values[string](in))
	if in.Type() == types.Blob {
		for i, text := range values {
			if !in.IsNull(i) && !utf8.ValidString(text) {
				return fmt.Errorf("the string %.40q is not UTF-8", text)
			}
		}
	}
	return nil
}

func (c *converter) convertNested(in, out *vector.Vector) error {
	for _, member := range c.members[len(c.children):] {
		c.children = append(c.children, &converter{conversion: member.conversion})
	}
	out.Reset(in.Len())
	out.AddNulls(in.Nulls())
	rows := in.Len()
	if c.to.Layout() == types.Repeated {
		copy(vector.Values[vector.Range](out), vector.Values[vector.Range](in))
		rows = in.Child(0).Len()
	}
	if err := requireSize(out); err != nil {
		return err
	}
	for i, member := range c.members {
		if member.Node == nil {
			out.Child(i).SetConstant(member.Constant, rows)
		} else if err := c.children[i].convert(in.Child(c.positions[i]), out.Child(i)); err != nil {
			return err
		}
	}
	return nil
}

// requireSize fails if a list that is to be an array has another length. Only another engine can have written it.
func requireSize(v *vector.Vector) error {
	if size := v.Type().Size(); size > 0 {
		for row, r := range vector.Values[vector.Range](v) {
			if int(r.Length) != size && !v.IsNull(row) {
				return fmt.Errorf("a list has %d elements", r.Length)
			}
		}
	}
	return nil
}

// convertedSegment is a segment as another type. A value that does not convert fails its reader.
type convertedSegment struct {
	converter
	reader *reader
	node   *schema.Node
	stored column.Segment
	read   *vector.Vector
}

func (s *convertedSegment) Gather(out *vector.Vector, picks *column.Picks) {
	if err := s.gather(out, picks); err != nil {
		s.reader.failure = s.reader.file.Footer.Explain(fmt.Errorf("column %q, as %s: %w", s.node.Name, s.to, err))
		out.SetConstant(types.NullOf(s.to), picks.Count)
	}
}

// gather charges out, since a value may be far larger than what is stored: an unshredded variant repeats its keys.
func (s *convertedSegment) gather(out *vector.Vector, picks *column.Picks) (err error) {
	defer fault.Catch(&err)
	s.stored.Gather(s.read, picks)
	out.ChargeTo(s.reader.account)
	return s.convert(s.read, out)
}

// conversion returns what the segments of a column of the request need, or nil if they serve as they are.
func (r *reader) conversion(c int) *conversion {
	if wanted := r.request.Columns[c]; wanted.Index != catalog.RowID {
		if needed := r.file.source(wanted).conversion; needed != nil && !needed.relabels {
			return needed
		}
	}
	return nil
}

// converted returns a segment of the current file as one of the type of a column of the request.
func (r *reader) converted(c int, stored column.Segment) column.Segment {
	needed := r.conversion(c)
	if needed == nil {
		return stored
	}
	if r.conversions == nil {
		r.conversions = make([]convertedSegment, len(r.types))
	}
	s := &r.conversions[c]
	if s.conversion != needed {
		node := r.node(c)
		*s = convertedSegment{
			converter: converter{conversion: needed},
			reader:    r,
			node:      node,
			read:      vector.New(node.Type),
		}
	}
	s.stored = stored
	return s
}
