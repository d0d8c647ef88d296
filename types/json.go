package types

import (
	"encoding/json"
	"math"
)

// storedType and storedValue are the JSON forms. They keep every bit, so
// floats are integers and strings are bytes. They are not checked when read.
type storedType struct {
	Kind             Kind
	Precision, Scale uint8    `json:",omitzero"`
	Fields           []Field  `json:",omitzero"`
	Size             int      `json:",omitzero"`
	Labels           []string `json:",omitzero"`
}

type storedValue struct {
	Type     Type
	Bool     *bool     `json:",omitzero"`
	Int      *int64    `json:",omitzero"`
	Wide     *Int128   `json:",omitzero"`
	Float    *uint64   `json:",omitzero"`
	Bytes    *[]byte   `json:",omitzero"`
	Interval *Interval `json:",omitzero"`
	Members  []Value   `json:",omitzero"`
}

// MarshalJSON returns a form from which another process gets the same type.
func (t Type) MarshalJSON() ([]byte, error) {
	stored := storedType{Kind: t.Kind, Precision: t.Precision, Scale: t.Scale, Fields: t.Fields(), Size: t.Size()}
	if t.Kind == KindEnum {
		stored.Labels = t.Labels()
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what [Type.MarshalJSON] wrote. It is not for text from elsewhere.
func (t *Type) UnmarshalJSON(text []byte) error {
	var stored storedType
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	switch stored.Kind {
	case KindList:
		*t = Array(stored.Fields[0].Type, stored.Size)
	case KindEnum:
		*t = Enum(stored.Labels)
	case KindVariant:
		*t = Variant
	case KindMap:
		entry := stored.Fields[0].Type.Fields()
		*t = Map(entry[0].Type, entry[1].Type)
	case KindStruct:
		*t = Struct(stored.Fields...)
	default:
		*t = Type{Kind: stored.Kind, Precision: stored.Precision, Scale: stored.Scale}
	}
	return nil
}

// MarshalJSON returns a form from which another process gets an identical value.
func (v Value) MarshalJSON() ([]byte, error) {
	stored := storedValue{Type: v.Type}
	switch x := v.data.(type) {
	case bool:
		stored.Bool = &x
	case int64:
		stored.Int = &x
	case Int128:
		stored.Wide = &x
	case float64:
		stored.Float = new(math.Float64bits(x))
	case string:
		stored.Bytes = new([]byte(x))
	case Interval:
		stored.Interval = &x
	case []Value:
		stored.Members = append([]Value{}, x...)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what [Value.MarshalJSON] wrote. It is not for text from elsewhere.
func (v *Value) UnmarshalJSON(text []byte) error {
	var stored storedValue
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*v = NullOf(stored.Type)
	switch {
	case stored.Bool != nil:
		v.data = *stored.Bool
	case stored.Int != nil:
		v.data = *stored.Int
	case stored.Wide != nil:
		v.data = *stored.Wide
	case stored.Float != nil:
		v.data = math.Float64frombits(*stored.Float)
	case stored.Bytes != nil:
		v.data = string(*stored.Bytes)
	case stored.Interval != nil:
		v.data = *stored.Interval
	case stored.Members != nil:
		v.data = stored.Members
	}
	return nil
}
