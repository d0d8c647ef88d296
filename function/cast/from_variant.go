package cast

import (
	"slices"
	"strings"

	"chevron/function"
	"chevron/internal/civil"
	"chevron/internal/variant"
	"chevron/types"
	"chevron/vector"
)

// fromVariant converts each row as a value of the type that it holds.
func (c conversion) fromVariant() (method, error) {
	switch c.to {
	case types.Varchar:
		return c.formatVariants(types.AppendVariant), nil
	case types.JSON:
		return c.formatVariants(types.AppendVariantJSON), nil
	}
	var memberCasts methods
	if c.to.IsNested() {
		fields := membersOf(c.to)
		var err error
		memberCasts, err = methodsOf(len(fields), func(i int) (method, error) {
			return c.between(types.Variant, fields[i].Type).method()
		})
		if err != nil {
			return method{}, err
		}
	}
	return method{function.CanFail, func() kernel {
		s := &sorter{conversion: c, memberCasts: memberCasts, all: vector.New(c.to)}
		return s.convert
	}}, nil
}

func (c conversion) formatVariants(format func([]byte, variant.Variant, *civil.Zone) []byte) method {
	return method{0, func() kernel {
		zone := civil.NewZone(c.env.Zone)
		return func(in, out *vector.Vector) error {
			variants := vector.VariantsOf(in)
			return writeTexts(in, out, func(dst []byte, row int) []byte { return format(dst, variants.At(row), zone) })
		}
	}}
}

// sorter sorts the rows of a batch by the type that they hold, casts those of each type together, and puts the results
// back in order. So the rows 1, 'x', 2 become an INTEGER vector of two rows and a VARCHAR vector of one.
type sorter struct {
	conversion
	memberCasts methods
	sorts       []*sortOfValues
	all         *vector.Vector
	places      []uint32
}

// sortOfValues is the rows that hold one type.
type sortOfValues struct {
	rows              []uint32
	values, converted *vector.Vector
	convert           kernel
}

func (s *sorter) sortOf(t types.Type) (*sortOfValues, error) {
	for _, known := range s.sorts {
		if known.values.Type() == t {
			return known, nil
		}
	}
	added := &sortOfValues{values: vector.New(t), converted: vector.New(s.to)}
	if t == types.Variant {
		added.convert = s.newUnpacker(s.memberCasts)
	} else {
		m, err := s.between(t, s.to).method()
		if err != nil {
			return nil, err
		}
		added.convert = m.new()
	}
	s.sorts = append(s.sorts, added)
	return added, nil
}

func (s *sorter) convert(in, out *vector.Vector) error {
	for _, sort := range s.sorts {
		sort.rows = sort.rows[:0]
	}
	variants, nulls := vector.VariantsOf(in), in.Nulls()
	for row := range in.Len() {
		t := types.Null
		if nulls == nil || !nulls[row] {
			t = types.TypeOfVariant(variants.At(row))
		}
		sort, err := s.sortOf(t)
		if err != nil {
			return err
		}
		sort.rows = vector.Push(out, sort.rows, uint32(row))
	}
	s.all.ChargeLike(out)
	s.all.Reset(0)
	s.places = vector.Grow(out, s.places, in.Len())
	for _, sort := range s.sorts {
		sort.values.ChargeLike(out)
		sort.converted.ChargeLike(out)
		sort.load(in)
		if err := sort.convert.apply(sort.values, sort.converted); err != nil {
			return err
		}
		if len(sort.rows) == in.Len() {
			out.Alias(sort.converted)
			return nil
		}
		for i, row := range sort.rows {
			s.places[row] = uint32(s.all.Len() + i)
		}
		if len(sort.rows) > 0 {
			s.all.AppendRange(sort.converted, 0, len(sort.rows))
		}
	}
	out.Gather(s.all, s.places)
	return nil
}

// load fills the values from the rows of a VARIANT vector.
func (s *sortOfValues) load(in *vector.Vector) {
	t, variants := s.values.Type(), vector.VariantsOf(in)
	s.values.Reset(len(s.rows))
	switch {
	case t == types.Null:
	case t == types.Variant:
		s.values.GatherPresent(in, s.rows)
	case t == types.Boolean:
		readVariants(s, variants, func(v variant.Variant) bool { return v.Kind() == variant.True })
	case t.Layout() == types.Bytes:
		readVariants(s, variants, variant.Variant.Bytes)
	case t.Layout() == types.Float:
		readVariants(s, variants, variant.Variant.Float)
	case t.Layout() == types.Wide:
		readVariants(s, variants, types.VariantInteger)
		s.values.Narrow()
	default:
		readVariants(s, variants, func(v variant.Variant) int64 { return int64(types.VariantInteger(v).Lo) })
	}
}

func readVariants[T types.Element](s *sortOfValues, variants vector.Variants, read func(variant.Variant) T) {
	values := vector.Values[T](s.values)
	for i, row := range s.rows {
		values[i] = read(variants.At(int(row)))
	}
}

// unpacker converts arrays and objects. It takes them apart into a VARIANT column for each of [membersOf] the target,
// and casts those as wholes.
type unpacker struct {
	conversion
	members
	kernels []kernel
	builder variant.Builder
}

func (c conversion) newUnpacker(memberCasts methods) kernel {
	u := &unpacker{conversion: c, kernels: memberCasts.kernels()}
	u.columns = vector.NewBatch(slices.Repeat([]types.Type{types.Variant}, len(memberCasts))).Columns
	return u.convert
}

func (u *unpacker) convert(in, out *vector.Vector) error {
	u.chargeLike(out)
	u.ranges = u.ranges[:0]
	for _, column := range u.columns {
		column.Reset(0)
	}
	variants := vector.VariantsOf(in)
	for row := range in.Len() {
		v, fits, err := variants.At(row), false, error(nil)
		switch {
		case u.to.Kind == types.KindStruct:
			fits, err = u.addFields(v)
		case u.to.Layout() == types.Repeated:
			start := u.columns[0].Len()
			fits, err = u.addElements(v)
			u.ranges = append(u.ranges, vector.Range{Offset: uint32(start), Length: uint32(u.columns[0].Len() - start)})
		}
		if err == nil && !fits {
			err = u.reject(in, out, row)
		}
		if err != nil {
			return err
		}
	}
	if u.to.Layout() == types.Repeated {
		setRanges(out, u.ranges)
	}
	for i, convert := range u.kernels {
		if err := convert.apply(u.columns[i], memberOf(out, i)); err != nil {
			return err
		}
	}
	if u.to.Kind == types.KindMap {
		return u.checkKeys(out, &u.rows)
	}
	return nil
}

// add appends a member to a column.
func (u *unpacker) add(column int, member variant.Variant) error {
	values := u.columns[column]
	row := values.Len()
	values.Resize(row + 1)
	return vector.VariantsOf(values).SetMember(row, member, &u.builder)
}

// addFields takes the fields of a struct by name, where a missing one is NULL, or those of a tuple by position.
func (u *unpacker) addFields(v variant.Variant) (fits bool, err error) {
	fields, members := u.to.Fields(), v.Members()
	fits = v.Kind() == variant.Object
	if u.to.IsTuple() {
		fits = v.Kind() == variant.Array && members.Count == len(fields)
	}
	for i := 0; i < len(fields) && err == nil; i++ {
		var member variant.Variant
		switch {
		case fits && u.to.IsTuple():
			member = members.At(i)
		case fits:
			member = fieldInAnyCase(v, fields[i].Name)
		}
		err = u.add(i, member)
	}
	return fits, err
}

func fieldInAnyCase(object variant.Variant, name string) variant.Variant {
	member, found := object.Field(name)
	members := object.Members()
	for i := 0; i < members.Count && !found; i++ {
		if found = strings.EqualFold(members.Key(i), name); found {
			member = members.At(i)
		}
	}
	return member
}

// addElements takes a list from an array, and a map from an object or from an array of {key, value}.
func (u *unpacker) addElements(v variant.Variant) (fits bool, err error) {
	isMap, members := u.to.Kind == types.KindMap, v.Members()
	if v.Kind() == variant.Object && !isMap {
		return false, nil
	}
	for i := 0; i < members.Count && err == nil; i++ {
		member := members.At(i)
		switch {
		case !isMap:
		case v.Kind() == variant.Object:
			err = u.addKey(members.Key(i))
		default:
			key, hasKey := member.Field("key")
			if !hasKey {
				return false, nil
			}
			member, _ = member.Field("value")
			err = u.add(0, key)
		}
		if err == nil {
			err = u.add(len(u.columns)-1, member)
		}
	}
	return true, err
}

func (u *unpacker) addKey(key string) error {
	keys := u.columns[0]
	keys.Resize(keys.Len() + 1)
	variants := vector.VariantsOf(keys)
	variants.Prepare(&u.builder)
	u.builder.Bytes(variant.String, key)
	return variants.Build(keys.Len()-1, &u.builder)
}
