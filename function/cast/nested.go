package cast

import (
	"slices"

	"chevron/fault"
	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

// membersOf returns the fields of a struct, the element of a list, or the key and value of a map.
func membersOf(t types.Type) []types.Field {
	if t.Kind == types.KindMap {
		return t.Element().Fields()
	}
	return t.Fields()
}

// members takes a nested vector apart into a column for each of [membersOf]. A value that no row uses is left out or
// made NULL, so that it cannot fail a cast.
type members struct {
	columns []*vector.Vector
	ranges  []vector.Range // of a list or map, in columns
	rows    []uint32
	// texts and nulls are those of columns that are text, after [members.viewAsText].
	texts [][]string
	nulls [][]bool
}

func newMembers(t types.Type) *members {
	m := &members{}
	for _, field := range membersOf(t) {
		m.columns = append(m.columns, vector.New(field.Type))
	}
	return m
}

func (m *members) chargeLike(out *vector.Vector) {
	for _, column := range m.columns {
		column.ChargeLike(out)
	}
}

// load takes in apart, in memory that is charged like that of out.
func (m *members) load(in, out *vector.Vector) {
	m.chargeLike(out)
	if in.Type().Kind == types.KindStruct {
		for i, column := range m.columns {
			column.Member(in, i)
		}
		return
	}
	nulls := in.Nulls()
	m.ranges = m.ranges[:0]
	m.rows = m.rows[:0]
	if m.loadAdjoining(in) {
		return
	}
	for row, r := range vector.Values[vector.Range](in) {
		if nulls != nil && nulls[row] {
			r.Length = 0
		}
		m.ranges = append(m.ranges, vector.Range{Offset: uint32(len(m.rows)), Length: r.Length})
		at := len(m.rows)
		m.rows = vector.Grow(out, m.rows, at+int(r.Length))
		for i := range m.rows[at:] {
			m.rows[at+i] = r.Offset + uint32(i)
		}
	}
	for i, column := range m.columns {
		column.Gather(memberOf(in, i), m.rows)
	}
}

// loadAdjoining takes the elements of lists that lie end to end, as those of a scan do, without copying them.
func (m *members) loadAdjoining(in *vector.Vector) bool {
	ranges := vector.Values[vector.Range](in)
	if len(ranges) == 0 || in.MayHaveNulls() {
		return false
	}
	start, end := ranges[0].Offset, ranges[0].Offset
	for _, r := range ranges {
		if r.Offset != end {
			m.ranges = m.ranges[:0]
			return false
		}
		m.ranges = append(m.ranges, vector.Range{Offset: end - start, Length: r.Length})
		end += r.Length
	}
	for i, column := range m.columns {
		column.Slice(memberOf(in, i), int(start), int(end))
	}
	return true
}

// memberOf returns the vector that holds one of [membersOf].
func memberOf(v *vector.Vector, i int) *vector.Vector {
	if v.Type().Kind == types.KindMap {
		v = v.Child(0)
	}
	return v.Child(i)
}

// setRanges gives a list or map vector its rows, which adjoin, and makes room for a map's entries.
func setRanges(out *vector.Vector, ranges []vector.Range) {
	copy(vector.Values[vector.Range](out), ranges)
	if last := ranges[len(ranges)-1]; out.Type().Kind == types.KindMap {
		out.Child(0).Reset(int(last.Offset + last.Length))
	}
}

// methods holds a cast for each member of a nested type.
type methods []method

func methodsOf(n int, member func(i int) (method, error)) (all methods, err error) {
	all = make(methods, n)
	for i := 0; i < n && err == nil; i++ {
		all[i], err = member(i)
	}
	return all, err
}

// canFail returns CanFail if any of the casts has it.
func (ms methods) canFail() (traits function.Trait) {
	for _, m := range ms {
		traits |= m.traits & function.CanFail
	}
	return traits
}

func (ms methods) kernels() []kernel {
	kernels := make([]kernel, len(ms))
	for i, m := range ms {
		kernels[i] = m.new()
	}
	return kernels
}

// uniform returns a function that converts every member of a vector to one type.
func (ms methods) uniform(from, to types.Type) func(in, out *vector.Vector) (*members, error) {
	source := newMembers(from)
	kernels := ms.kernels()
	converted := &members{columns: vector.NewBatch(slices.Repeat([]types.Type{to}, len(ms))).Columns}
	return func(in, out *vector.Vector) (_ *members, err error) {
		converted.chargeLike(out)
		source.load(in, out)
		converted.ranges = source.ranges
		for i := 0; i < len(kernels) && err == nil; i++ {
			err = kernels[i].apply(source.columns[i], converted.columns[i])
		}
		return converted, err
	}
}

// count returns the number of members in a row. Those of a map are its keys and values in turn.
func (m *members) count(row int) int {
	if m.ranges == nil {
		return len(m.columns)
	}
	return int(m.ranges[row].Length) * len(m.columns)
}

func (m *members) bytes() (total int64) {
	for _, column := range m.columns {
		total += column.Bytes()
	}
	return total
}

func (m *members) viewAsText() {
	m.texts = m.texts[:0]
	m.nulls = m.nulls[:0]
	for _, column := range m.columns {
		m.texts = append(m.texts, vector.Values[string](column))
		m.nulls = append(m.nulls, column.Nulls())
	}
}

// text returns a member of a row.
func (m *members) text(row, i int) (text string, null bool) {
	if m.ranges != nil {
		pairs := len(m.columns) - 1 // 1 for a map, and 0 for a list
		// row, i = offset + i/len(m.columns), i%len(m.columns)
		row = int(m.ranges[row].Offset) + i>>pairs
		i = i & pairs
	}
	return m.texts[i][row], m.nulls[i] != nil && m.nulls[i][row]
}

// nested converts a list, map or struct member by member. A field that the source lacks is NULL.
func (c conversion) nested() (method, error) {
	from, to := membersOf(c.from), membersOf(c.to)
	sources := []int{0, 1}[:min(len(to), 2)]
	switch {
	case c.from.Kind != c.to.Kind:
		return c.structToMap()
	case c.from.Kind != types.KindStruct:
	case (c.from.IsTuple() || c.to.IsTuple()) && len(from) != len(to):
		return method{}, fault.New(fault.Invalid,
			"cannot cast %s to %s, which has another number of fields", c.from, c.to)
	default:
		sources = types.Sources(c.from, c.to)
		if len(sources) > 0 && slices.Max(sources) < 0 {
			return method{}, fault.New(fault.Invalid,
				"cannot cast %s to %s, as they have no field name in common", c.from, c.to)
		}
	}
	casts, err := methodsOf(len(to), func(i int) (method, error) {
		if sources[i] < 0 {
			return c.between(types.Null, to[i].Type).method()
		}
		return c.between(from[sources[i]].Type, to[i].Type).method()
	})
	if err != nil {
		return method{}, err
	}
	traits := casts.canFail()
	newKeys := c.to.Kind == types.KindMap && from[0].Type != to[0].Type
	if newKeys {
		traits = function.CanFail
	}
	return method{traits, func() kernel {
		source := newMembers(c.from)
		kernels := casts.kernels()
		return func(in, out *vector.Vector) error {
			source.load(in, out)
			if source.ranges != nil {
				setRanges(out, source.ranges)
			}
			for i, convert := range kernels {
				if err := convert.apply(source.columns[max(sources[i], 0)], memberOf(out, i)); err != nil {
					return err
				}
			}
			if newKeys {
				return c.checkKeys(out, &source.rows)
			}
			return nil
		}
	}}, nil
}

// checkKeys refuses a map with a key that is NULL or that repeats.
func (c conversion) checkKeys(maps *vector.Vector, buffer *[]uint32) error {
	keys := memberOf(maps, 0)
	compare := func(i, j uint32) int { return vector.Compare(keys, int(i), keys, int(j)) }
	for row, r := range vector.Values[vector.Range](maps) {
		rows := vector.Sized(buffer, int(r.Length))
		for i := range rows {
			rows[i] = r.Offset + uint32(i)
		}
		slices.SortFunc(rows, compare)
		for i, key := range rows {
			if !keys.IsNull(int(key)) && (i == 0 || compare(rows[i-1], key) != 0) {
				continue
			}
			if !c.try {
				return fault.New(fault.Data,
					"the keys of a map must be distinct and not NULL, unlike %s",
					shortened(keys.Value(int(key)).String()))
			}
			maps.SetNull(row)
		}
	}
	return nil
}

// structToMap makes an entry of each field, with its name as the key.
func (c conversion) structToMap() (method, error) {
	fields := c.from.Fields()
	entry := membersOf(c.to)
	casts, err := methodsOf(len(fields), func(i int) (method, error) {
		return c.between(fields[i].Type, entry[1].Type).method()
	})
	if err != nil {
		return method{}, err
	}
	keyCast, err := c.between(types.Varchar, entry[0].Type).method()
	return method{casts.canFail() | keyCast.traits&function.CanFail, func() kernel {
		convert := casts.uniform(c.from, entry[1].Type)
		convertKeys := keyCast.new()
		names, values := vector.New(types.Varchar), vector.New(entry[1].Type)
		var ranges []vector.Range
		var rows, sorted []uint32
		return func(in, out *vector.Vector) error {
			converted, err := convert(in, out)
			if err != nil {
				return err
			}
			n := in.Len()
			values.Reset(0)
			for _, column := range converted.columns {
				values.AppendRange(column, 0, n)
			}
			names.Reset(values.Len())
			ranges = ranges[:0]
			rows = rows[:0]
			for row := range n {
				ranges = append(ranges, vector.Range{Offset: uint32(len(rows)), Length: uint32(len(fields))})
				for i, field := range fields {
					vector.Values[string](names)[len(rows)] = field.Name
					rows = append(rows, uint32(i*n+row))
				}
			}
			setRanges(out, ranges)
			memberOf(out, 1).Gather(values, rows)
			if err := convertKeys.apply(names, memberOf(out, 0)); err != nil || entry[0].Type == types.Varchar {
				return err
			}
			return c.checkKeys(out, &sorted)
		}
	}}, err
}

// formatNested converts a list, map or struct to VARCHAR.
func (c conversion) formatNested() (method, error) {
	fields := membersOf(c.from)
	casts, err := methodsOf(len(fields), func(i int) (method, error) {
		return c.between(fields[i].Type, types.Varchar).method()
	})
	return c.writeNested(casts, func(dst []byte, m *members, row int) []byte {
		return c.from.AppendNested(dst, m.count(row), func(i int) (string, bool) { return m.text(row, i) })
	}), err
}

// writeNested returns the cast that converts members to text, and then writes each row from those.
func (c conversion) writeNested(casts methods, write func(dst []byte, m *members, row int) []byte) method {
	return method{0, func() kernel {
		convert := casts.uniform(c.from, c.to)
		return func(in, out *vector.Vector) error {
			if err := out.ClaimElements(in); err != nil {
				return err
			}
			converted, err := convert(in, out)
			if err != nil {
				return err
			}
			// Members may share one long string, so that a row's text is far larger than they are.
			if err := out.ClaimAll(converted.bytes()); err != nil {
				return err
			}
			converted.viewAsText()
			return writeTexts(in, out, func(dst []byte, row int) []byte { return write(dst, converted, row) })
		}
	}}
}
