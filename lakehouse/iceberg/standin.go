package iceberg

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"chevron/function"
	"chevron/function/cast"
	"chevron/internal/civil"
	"chevron/types"
	"chevron/vector"
)

// standIns has the type in which each of those that Iceberg lacks is stored. Other engines see that one.
// A property of the table has the column's own type, by its field id.
var standIns = map[types.Type]types.Type{
	types.TinyInt: types.Integer, types.SmallInt: types.Integer,
	types.UTinyInt: types.Integer, types.USmallInt: types.Integer, types.UInteger: types.BigInt,
	types.UBigInt: types.Decimal(20, 0), types.HugeInt: types.Decimal(types.MaxPrecision, 0),
	types.TimestampS: types.Timestamp, types.TimestampMS: types.Timestamp, types.TimestampNS: types.BigInt,
	types.JSON: types.Varchar, types.Duration: types.Varchar, types.Variant: types.Struct(types.Variant.Fields()...),
}

func typeProperty(id int) string { return fmt.Sprint("chevron.type.", id) }

// An enum is stored as its labels, and an array as a list. Their properties start so, and go on with the labels as
// a JSON array or with the size.
const (
	enumPrefix  = "ENUM "
	arrayPrefix = "ARRAY "
)

// declaration returns the property of a field of some type, or "" if it needs none.
func declaration(t types.Type) string {
	switch _, hasStandIn := standIns[t]; {
	case hasStandIn:
		return t.String()
	case t.Kind == types.KindEnum:
		labels, _ := json.Marshal(t.Labels()) // strings always can be
		return enumPrefix + string(labels)
	case t.Size() > 0:
		return arrayPrefix + strconv.Itoa(t.Size())
	}
	return ""
}

// declaredType returns the type of a field that is stored as a given one.
// One that another engine has promoted keeps its new type.
func declaredType(properties iceberg.Properties, id int, stored types.Type) types.Type {
	name, isDeclared := properties[typeProperty(id)]
	if !isDeclared {
		return stored
	}
	if encoded, isEnum := strings.CutPrefix(name, enumPrefix); isEnum && stored == types.Varchar {
		var labels []string
		err := json.Unmarshal([]byte(encoded), &labels)
		if err == nil && len(labels) > 0 && len(slices.Compact(slices.Sorted(slices.Values(labels)))) == len(labels) {
			return types.Enum(labels)
		}
	}
	if digits, isArray := strings.CutPrefix(name, arrayPrefix); isArray && stored.Kind == types.KindList {
		if size, err := strconv.Atoi(digits); err == nil && 0 < size && size <= types.MaxArraySize {
			return types.Array(stored.Element(), size)
		}
	}
	for declared, standIn := range standIns {
		if standIn == stored && declared.String() == name {
			return declared
		}
	}
	return stored
}

// storedType returns the type in which files hold a column.
func storedType(t types.Type) types.Type {
	switch t.Kind {
	case types.KindNull:
		return types.Integer
	case types.KindEnum:
		return types.Varchar
	case types.KindList:
		return types.List(storedType(t.Element()))
	case types.KindMap:
		entry := t.Element().Fields()
		return types.Map(storedType(entry[0].Type), storedType(entry[1].Type))
	case types.KindStruct:
		var members []types.Field
		for _, member := range t.Fields() {
			members = append(members, types.Field{Name: member.Name, Type: storedType(member.Type)})
		}
		return types.Struct(members...)
	}
	if standIn, ok := standIns[t]; ok {
		return standIn
	}
	return t
}

// declaredValue returns a stored bound as one of its column's type, or NULL if the two types are not in one order.
func declaredValue(stored types.Value, t types.Type) (declared types.Value) {
	switch {
	case stored.IsNull() || stored.Type == t:
		return stored
	case t == types.JSON:
		return types.ValueOf(t, types.As[string](stored))
	case t == types.TimestampNS:
		return types.ValueOf(t, types.As[int64](stored))
	case t.IsTimestamp() && stored.Type.IsFinite(types.As[int64](stored)):
		return types.ValueOf(t, civil.FloorDiv(types.As[int64](stored), types.MicrosPerSecond/t.TicksPerSecond()))
	case t.IsInteger() && stored.Int128().Within(t.Range()):
		return types.IntegerOf(t, stored.Int128())
	}
	return declared
}

// storer turns the vectors of a column into those of its stored type, for one goroutine.
type storer struct {
	from, to types.Type
	// kernel is nil for a leaf whose values stay as they are.
	kernel  function.Kernel
	members []*storer
}

func newStorer(from, to types.Type) (*storer, error) {
	s := &storer{from: from, to: to}
	switch {
	case from == to || from == types.TimestampNS:
	case from.IsNested():
		for i, field := range from.Fields() {
			member, err := newStorer(field.Type, to.Fields()[i].Type)
			if err != nil {
				return nil, err
			}
			s.members = append(s.members, member)
		}
	default:
		scalar, err := cast.Bind(&function.Env{Zone: time.UTC}, from, to, false)
		if err != nil {
			return nil, err
		}
		s.kernel = scalar.New(&function.Site{})
	}
	return s, nil
}

func (s *storer) store(in, out *vector.Vector) error {
	if s.kernel == nil && s.members == nil {
		out.Alias(in)
		return nil
	}
	in = in.Flat()
	out.Reset(in.Len())
	out.AddNulls(in.Nulls())
	if s.kernel != nil && in.Len() > 0 {
		if err := s.kernel([]*vector.Vector{in}, out); err != nil {
			return fmt.Errorf("a %s is stored as %s, since Iceberg has no such type: %w", s.from, s.to, err)
		}
		out.Mask(in.Nulls())
	}
	if s.to.Layout() == types.Repeated {
		copy(vector.Values[vector.Range](out), vector.Values[vector.Range](in))
	}
	for i, member := range s.members {
		if err := member.store(in.Child(i), out.Child(i)); err != nil {
			return err
		}
	}
	return nil
}
