package column

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/schema"
	"chevron/types"
	"chevron/vector"
)

// Parse makes the segments of some nodes in a stripe of a text file, which is a whole row group. It reads the text once
// for them all, and [Decoder.Parsed] then returns them.
func (d *Decoder) Parse(ctx context.Context, stripe *Stripe, nodes []*schema.Node) error {
	paths, columns := make([][]int, len(nodes)), make([]int, len(nodes))
	collectors, members := make([]*collector, len(nodes)), make([]*vector.Vector, len(nodes))
	for i, node := range nodes {
		paths[i] = schema.PathTo(stripe.File.Schema.Columns, node)
		columns[i], members[i] = paths[i][0], vector.New(node.Type)
		collectors[i] = newCollector(node.Type, d.kept, stripe.Rows())
	}
	group := footer.TextGroup{Extent: stripe.Group.Text, Rows: stripe.Group.Rows}
	err := stripe.File.Text.Parse(ctx, d.kept, group, columns, func(vectors []*vector.Vector) error {
		for i, path := range paths {
			values := vectors[path[0]]
			if len(path) > 1 {
				members[i].Member(values, path[1:]...)
				values = members[i]
			}
			if err := collectors[i].add(values); err != nil {
				return err
			}
		}
		return nil
	})
	for i := 0; i < len(nodes) && err == nil; i++ {
		var segment Decoded
		segment, err = collectors[i].finish(d.bases)
		d.parsed = append(d.parsed, parsedNode{nodes[i], segment})
	}
	return err
}

type parsedNode struct {
	node    *schema.Node
	segment Decoded
}

// Parsed returns the segment that [Decoder.Parse] has made of a node since the last release, or nil.
func (d *Decoder) Parsed(node *schema.Node) Decoded {
	for _, p := range d.parsed {
		if p.node == node {
			return p.segment
		}
	}
	return nil
}

// collector makes a segment of the rows of some vectors.
type collector struct {
	types.Type
	account *memory.Account
	// expected is a guess at the rows that there will be, which saves growing.
	rows, expected int
	// nulls is nil until there is one.
	nulls []bool

	// numbering is set while strings or floats are few enough for a dictionary, and numbers then has the rows.
	numbering *numbering
	numbers   []uint32

	// Otherwise one of these has the values, by the type's layout. Booleans are integers.
	integers  []int64
	wide      []types.Int128
	floats    []float64
	intervals []types.Interval
	// text has strings in the PLAIN encoding. offsets has where each string or each list starts.
	text    []byte
	offsets []uint32
	parts   []*collector
}

func newCollector(t types.Type, account *memory.Account, expected int) *collector {
	c := &collector{Type: t, account: account, expected: expected}
	// In a short stripe, a dictionary would cost more than it saves.
	if layout := t.Layout(); (layout == types.Bytes || layout == types.Float) && expected >= maxSharedEntries {
		c.numbering = new(numbering)
	}
	for _, field := range t.Fields() {
		c.parts = append(c.parts, newCollector(field.Type, account, expected))
	}
	return c
}

// extend makes *s longer by n elements, and returns those. It starts with room for the expected number.
func extend[T any](c *collector, s *[]T, n, expected int) ([]T, error) {
	from := len(*s)
	if *s == nil {
		if err := memory.Resize(c.account, s, max(n, expected)); err != nil {
			return nil, err
		}
	}
	if err := memory.Resize(c.account, s, from+n); err != nil {
		return nil, err
	}
	return (*s)[from:], nil
}

func addValues[T any](c *collector, s *[]T, values []T) error {
	added, err := extend(c, s, len(values), c.expected)
	copy(added, values)
	return err
}

func (c *collector) add(v *vector.Vector) error {
	if v.Len() == 0 {
		return nil
	}
	if nulls := v.Nulls(); nulls != nil || c.nulls != nil {
		if err := memory.Extend(c.account, &c.nulls, c.rows+v.Len()); err != nil {
			return err
		}
		copy(c.nulls[c.rows:], nulls)
	}
	c.rows += v.Len()
	if c.numbering != nil {
		if isNumbered, err := c.addNumbers(v); isNumbered || err != nil {
			return err
		}
	}
	switch c.Layout() {
	case types.Int:
		return addValues(c, &c.integers, vector.Values[int64](v))
	case types.Bool:
		added, err := extend(c, &c.integers, v.Len(), c.expected)
		for i, flag := range vector.Values[bool](v)[:len(added)] {
			added[i] = int64(vector.Bit(flag))
		}
		return err
	case types.Wide:
		return addValues(c, &c.wide, vector.Values[types.Int128](v))
	case types.Float:
		return addValues(c, &c.floats, vector.Values[float64](v))
	case types.Span:
		return addValues(c, &c.intervals, vector.Values[types.Interval](v))
	case types.Bytes:
		return c.addStrings(vector.Values[string](v))
	case types.Repeated:
		return c.addLists(v)
	}
	for i, part := range c.parts {
		if err := part.add(v.Child(i)); err != nil {
			return err
		}
	}
	return nil
}

// addNumbers reports whether the values fit the dictionary. If not, it gives that up for the rows before them too.
func (c *collector) addNumbers(v *vector.Vector) (bool, error) {
	before, n := len(c.numbers), c.numbering
	numbers, err := extend(c, &c.numbers, v.Len(), c.expected)
	if err != nil {
		return false, err
	}
	isText := c.Layout() == types.Bytes
	if isText && n.numberStrings(numbers, vector.Values[string](v), v.Nulls()) ||
		!isText && n.numberFloats(numbers, vector.Values[float64](v), v.Nulls()) {
		return true, nil
	}
	c.numbering = nil
	defer memory.Free(c.account, c.numbers)
	var texts []string
	var floats []float64
	for earlier := range slices.Chunk(c.numbers[:before], vector.DefaultSize) {
		texts, floats = texts[:0], floats[:0]
		for _, number := range earlier {
			text, x := "", 0.0
			if number != nullNumber {
				text, x = n.entry(int(number)), math.Float64frombits(n.keys[number].front)
			}
			texts, floats = append(texts, text), append(floats, x)
		}
		if isText {
			err = c.addStrings(texts)
		} else {
			err = addValues(c, &c.floats, floats)
		}
		if err != nil {
			break
		}
	}
	return false, err
}

func (c *collector) finishCoded(bases *Bases) (Decoded, error) {
	coding := c.numbering.dictionary().coding(c.Type, c.nulls != nil, bases)
	bounds := vector.Bounds{Max: int64(coding.base.Len()) - 1}
	width, _ := frameFor(bounds)
	codes := make([]uint32, nullNumber+1)
	copy(codes, coding.codes)
	codes[nullNumber] = uint32(max(bounds.Max, 0))
	lanes, err := allocLanes(c.account, c.rows, width)
	if err != nil {
		return nil, err
	}
	vector.Pick(c.numbers, codes, c.numbers)
	simd.Convert(lanes, simd.Of(c.numbers), 0)
	memory.Free(c.account, c.numbers)
	return &Coded{Codes: &Integers{lanes: lanes, bounds: bounds}, Base: coding.base}, nil
}

func (c *collector) addStrings(values []string) error {
	size := schema.PrefixSize * len(values)
	for _, value := range values {
		size += len(value)
	}
	// A sixteenth more than these strings suggest allows for chance, and the bound for a few long ones that come first.
	const maxExpectedBytes = 16 << 20
	at := len(c.text)
	_, err := extend(c, &c.text, size, min(size*c.expected/len(values)*17/16, maxExpectedBytes))
	if err != nil {
		return err
	}
	starts, err := extend(c, &c.offsets, len(values), c.expected)
	for i, value := range values[:len(starts)] {
		starts[i] = uint32(at)
		binary.LittleEndian.PutUint32(c.text[at:], uint32(len(value)))
		at += schema.PrefixSize + copy(c.text[at+schema.PrefixSize:], value)
	}
	return err
}

func (c *collector) addLists(v *vector.Vector) error {
	starts, err := extend(c, &c.offsets, v.Len(), c.expected+1)
	if err != nil {
		return err
	}
	var rows []uint32
	for i, list := range vector.Values[vector.Range](v) {
		starts[i] = uint32(c.parts[0].rows + len(rows))
		for element := list.Offset; element < list.Offset+list.Length && !v.IsNull(i); element++ {
			rows = vector.Push(v, rows, element)
		}
	}
	elements := vector.New(c.Element())
	elements.Gather(v.Child(0), rows)
	return c.parts[0].add(elements)
}

func (c *collector) finish(bases *Bases) (Decoded, error) {
	if c.numbering != nil {
		return c.finishCoded(bases)
	}
	parts := make([]Decoded, len(c.parts))
	for i, part := range c.parts {
		var err error
		if parts[i], err = part.finish(bases); err != nil {
			return nil, err
		}
	}
	switch c.Layout() {
	case types.Wide:
		return &plain[types.Int128]{c.wide, c.nulls}, nil
	case types.Float:
		return &plain[float64]{c.floats, c.nulls}, nil
	case types.Span:
		return &plain[types.Interval]{c.intervals, c.nulls}, nil
	case types.Bytes:
		return &text{pieces: [][]byte{c.text}, runs: []textRun{{end: c.rows}}, starts: c.offsets, nulls: c.nulls}, nil
	case types.Repeated:
		err := addValues(c, &c.offsets, []uint32{uint32(c.parts[0].rows)})
		return &list{c.offsets, c.nulls, parts[0]}, err
	case types.Record:
		return &record{c.nulls, parts}, nil
	}
	return c.finishIntegers()
}

func (c *collector) finishIntegers() (Decoded, error) {
	bounds := vector.BoundsOf(c.integers, c.nulls)
	width, base := frameFor(bounds)
	for row, isNull := range c.nulls {
		if isNull {
			c.integers[row] = base
		}
	}
	lanes, err := allocLanes(c.account, c.rows, width)
	if err != nil {
		return nil, err
	}
	simd.Convert(lanes, simd.Of(c.integers), -base)
	memory.Free(c.account, c.integers)
	return &Integers{lanes: lanes, base: base, nulls: c.nulls, bounds: bounds}, nil
}
