package scan

import (
	"errors"
	"fmt"

	"chevron/fault"
	"chevron/function/cast"
	"chevron/internal/variant"
	"chevron/parquetstore/schema"
	"chevron/types"
	"chevron/vector"
)

// shredding is how a group holds variants, or members of them. A row has its value encoded in `value`, or as an
// ordinary Parquet value in `typed_value`. That is a leaf, a list of such groups, or a struct of them for some keys of
// an object. The object's other keys are then in `value`. Where both are NULL, an object lacks the member.
type shredding struct {
	// value and typed are positions in the group, or -1.
	value, typed int
	element      *shredding
	keys         []string
	fields       []*shredding
}

// variantConversion returns the conversion of a group that [schema.Node.CanBeVariant].
func variantConversion(node *schema.Node) (*conversion, error) {
	s, err := shreddingOf(node)
	if err != nil {
		return nil, fault.New(fault.Corrupt, "its column %q is not shredded as a variant is: %w", node.Name, err)
	}
	return &conversion{to: types.Variant, shredding: s, positions: []int{node.Member(schema.VariantMetadata)}}, nil
}

func shreddingOf(group *schema.Node) (s *shredding, err error) {
	s = &shredding{value: group.Member(schema.VariantValue), typed: group.Member(schema.VariantTyped)}
	switch {
	case group.Type.Kind != types.KindStruct || s.value < 0 && s.typed < 0:
		return nil, fmt.Errorf("%q has neither a value nor a typed_value", group.Name)
	case s.value >= 0 && group.Children[s.value].Type != types.Blob:
		return nil, fmt.Errorf("the value of %q is not binary", group.Name)
	case s.typed < 0:
		return s, nil
	}
	switch typed := group.Children[s.typed]; typed.Type.Kind {
	case types.KindList:
		s.element, err = shreddingOf(typed.Children[0])
	case types.KindStruct:
		s.keys, s.fields = make([]string, len(typed.Children)), make([]*shredding, len(typed.Children))
		for i := 0; i < len(s.fields) && err == nil; i++ {
			s.keys[i] = typed.Children[i].StoredName
			s.fields[i], err = shreddingOf(typed.Children[i])
		}
	case types.KindMap, types.KindInterval:
		err = fmt.Errorf("%q has a typed_value of type %s", group.Name, typed.Type)
	default:
	}
	return s, err
}

// unshredder puts variants together and checks them, for one goroutine.
type unshredder struct {
	builder variant.Builder
	checker variant.Checker
	// metadata is that of the current row.
	metadata string
}

// shreddedRows is a batch of a group.
type shreddedRows struct {
	*unshredder
	values                       []string
	absent, noValue, noTypedPart []bool
	// addTyped adds the typed_value of a row. It is nil if the group has none.
	addTyped func(row int) error
}

func isSet(flags []bool, row int) bool { return flags != nil && flags[row] }

func (r *shreddedRows) hasValue(row int) bool {
	return r.values != nil && !isSet(r.absent, row) && !isSet(r.noValue, row)
}

func (r *shreddedRows) hasTyped(row int) bool {
	return r.addTyped != nil && !isSet(r.absent, row) && !isSet(r.noTypedPart, row)
}

func (u *unshredder) convert(c *conversion, in, out *vector.Vector) error {
	out.Reset(in.Len())
	results, rows := vector.VariantsOf(out), u.rowsOf(c.shredding, in)
	results.Prepare(&u.builder)
	metadata := in.Child(c.positions[0])
	for row, keys := range vector.Values[string](metadata) {
		u.metadata = keys
		if isSet(metadata.Nulls(), row) {
			u.metadata = ""
		}
		if err := rows.write(results, row); fault.CodeOf(err) == fault.Exhausted {
			return err
		} else if err != nil {
			return fmt.Errorf("a value is not a well-formed variant: %w", err)
		}
	}
	return nil
}

// write copies nothing for a value that is whole, and has its keys in order.
func (r *shreddedRows) write(results vector.Variants, row int) error {
	if !r.hasTyped(row) {
		v, isOrdered, err := r.value(row)
		if err != nil || isOrdered {
			results.Set(row, v)
			return err
		}
	}
	if err := r.add(row); err != nil {
		return err
	}
	return results.Build(row, &r.builder)
}

// value returns the encoded value of a row, or a null if it has none or is damaged.
func (r *shreddedRows) value(row int) (v variant.Variant, isOrdered bool, err error) {
	if !r.hasValue(row) {
		return v, true, nil
	}
	v = variant.Variant{Metadata: r.metadata, Value: r.values[row]}
	if isOrdered, err = r.checker.Check(v); err != nil {
		return variant.Variant{}, false, err
	}
	return v, isOrdered, nil
}

// add adds the value of a row to the builder: a null if it has none.
func (r *shreddedRows) add(row int) error {
	if r.hasTyped(row) {
		return r.addTyped(row)
	}
	v, _, err := r.value(row)
	r.builder.Copy(v)
	return err
}

var errBothValues = errors.New("it has both a value and a typed_value, and is not an object")

func (u *unshredder) rowsOf(s *shredding, group *vector.Vector) *shreddedRows {
	r := &shreddedRows{unshredder: u, absent: group.Nulls()}
	if s.value >= 0 {
		r.values, r.noValue = vector.Values[string](group.Child(s.value)), group.Child(s.value).Nulls()
	}
	if s.typed < 0 {
		return r
	}
	typed := group.Child(s.typed)
	r.noTypedPart = typed.Nulls()
	var add func(row int) error
	switch {
	case s.fields != nil:
		r.addTyped = r.objectAdder(s, typed)
		return r
	case s.element != nil:
		add = u.arrayAdder(s.element, typed)
	default:
		add = cast.VariantAdder(&u.builder, typed)
	}
	r.addTyped = func(row int) error {
		if r.hasValue(row) {
			return errBothValues
		}
		return add(row)
	}
	return r
}

func (u *unshredder) arrayAdder(element *shredding, lists *vector.Vector) func(row int) error {
	ranges, elements := vector.Values[vector.Range](lists), u.rowsOf(element, lists.Child(0))
	return func(row int) (err error) {
		u.builder.Open()
		for i := 0; i < int(ranges[row].Length) && err == nil; i++ {
			u.builder.Element()
			err = elements.add(int(ranges[row].Offset) + i)
		}
		if err == nil {
			u.builder.Close(variant.Array)
		}
		return err
	}
}

func (r *shreddedRows) objectAdder(s *shredding, typed *vector.Vector) func(row int) error {
	fields := make([]*shreddedRows, len(s.fields))
	for i, field := range s.fields {
		fields[i] = r.rowsOf(field, typed.Child(i))
	}
	return func(row int) error {
		others, _, err := r.value(row)
		if err != nil {
			return err
		}
		if r.hasValue(row) && others.Kind() != variant.Object {
			return errBothValues
		}
		r.builder.Open()
		r.builder.CopyMembers(others)
		for i, field := range fields {
			if !field.hasValue(row) && !field.hasTyped(row) {
				continue
			}
			r.builder.Key(s.keys[i])
			if err := field.add(row); err != nil {
				return err
			}
		}
		r.builder.Close(variant.Object)
		return nil
	}
}
