package types

import "slices"

// preference ranks the targets of implicit casts: overloads with a lower sum win.
var preference = map[Kind]int{
	KindBigInt: 101, KindInteger: 102, KindHugeInt: 103, KindDouble: 104, KindDecimal: 105,
	KindTimestampNS: 119, KindTimestamp: 120, KindTimestampMS: 121, KindTimestampS: 122, KindTimestampTZ: 123,
	KindVarchar: 149, KindJSON: 150, KindVariant: 170, KindStruct: 160, KindMap: 160, KindList: 160,
}

// defaultPreference is the cost of the kinds that are not listed: above the usual numbers, and below timestamps.
const defaultPreference = 110

// Preference returns the cost of an implicit cast to a kind.
func Preference(to Kind) int {
	if cost, ok := preference[to]; ok {
		return cost
	}
	return defaultPreference
}

// Converts reports whether a value of one type is cast to the other implicitly.
func Converts(from, to Type) bool {
	switch {
	case from == to, from.Kind == KindNull, to.Kind == KindJSON:
		return true
	case from.Kind == KindEnum, from.Kind == KindVariant:
		return to.Kind == KindVarchar
	case from.IsNested():
		if from.Kind != to.Kind || len(from.Fields()) != len(to.Fields()) || sizesDiffer(from, to) {
			return false
		}
		for i, source := range Sources(from, to) {
			if source < 0 || !Converts(from.Fields()[source].Type, to.Fields()[i].Type) {
				return false
			}
		}
		return true
	case from.IsInteger() && to.IsInteger():
		lo, hi := from.Range()
		return lo.Within(to.Range()) && hi.Within(to.Range())
	case from.IsExact():
		return to.Kind == KindDecimal || to.Layout() == Float
	case from.Kind == KindFloat:
		return to.Kind == KindDouble
	case from.Kind == KindDate:
		return to.IsTimestamp()
	case from.Kind == KindTimestampNS:
		return to.Kind == KindTimestamp
	case from.IsTimestamp():
		return to.IsTimestamp() && from.Kind < to.Kind
	}
	return from.Kind == KindJSON && to.Kind == KindVarchar
}

func sizesDiffer(a, b Type) bool { return a.Size() > 0 && b.Size() > 0 && a.Size() != b.Size() }

// Sources returns, for each field of to, the field of from that a cast fills it from, or -1.
// Fields pair up by name, or by position if either type has no names.
func Sources(from, to Type) []int {
	sources := make([]int, len(to.Fields()))
	for i, field := range to.Fields() {
		switch {
		case field.Name != "" && !from.IsTuple():
			sources[i] = from.FieldIndex(field.Name)
		case i < len(from.Fields()):
			sources[i] = i
		default:
			sources[i] = -1
		}
	}
	return sources
}

// AsDecimal returns the decimal type that holds every value of an integer or decimal type.
func (t Type) AsDecimal() Type {
	if t.Kind == KindDecimal {
		return t
	}
	_, hi := t.Range()
	return Decimal(min(len(hi.String()), MaxPrecision), 0)
}

// WholeDigits returns the digits that an integer or decimal type has before the point.
func (t Type) WholeDigits() int { return int(t.AsDecimal().Precision - t.Scale) }

// Common returns the type to which values of both a and b are cast where they mix, as in the arms of a CASE.
// Where two decimals need too many digits, it drops some after the point.
func Common(a, b Type) (Type, bool) {
	if a.Kind == KindDecimal && b.Kind == KindDecimal {
		whole := max(a.WholeDigits(), b.WholeDigits())
		scale := min(int(max(a.Scale, b.Scale)), MaxPrecision-whole)
		return Decimal(whole+scale, scale), true
	}
	return unify(a, b, Common)
}

// Ordered returns the type in which < and > compare values of a and b. It drops no digit after the point.
func Ordered(a, b Type) (Type, bool) { return unify(a, b, Ordered) }

// Equated is [Ordered] for = and IN, which also read text as the other side's type.
func Equated(a, b Type) (Type, bool) {
	if t, ok := unify(a, b, Equated); ok {
		return t, true
	}
	for _, weak := range []Type{Varchar, Boolean} {
		if b == weak {
			a, b = b, a
		}
		if a == weak {
			return b, weak == Varchar || b.IsNumeric()
		}
	}
	return Type{}, false
}

// United is [Common] for the columns of a set operation, which may also both be cast to text.
func United(a, b Type) (Type, bool) {
	if a.IsNested() && b.IsNested() {
		return unify(a, b, United)
	}
	if t, ok := Common(a, b); ok {
		return t, true
	}
	t, ok := Equated(a, b)
	if (a == Varchar || b == Varchar) && t != Blob && t != UUID && !t.IsNested() {
		return Varchar, true
	}
	return t, ok
}

// unify holds what the rules above share. Members of nested types are unified by the given rule.
func unify(a, b Type, rule func(a, b Type) (Type, bool)) (Type, bool) {
	switch {
	case a == b, b.Kind == KindNull, a.IsInteger() && b == Boolean:
		return a, true
	case a.Kind == KindNull, a == Boolean && b.IsInteger():
		return b, true
	case a == Variant || b == Variant:
		return Variant, true
	case a.Kind == KindEnum && b.Kind == KindEnum:
		return Varchar, true
	case a.IsNested() && b.IsNested():
		return unifyNested(a, b, rule)
	case a.IsExact() && b.IsExact() && (a.Kind == KindDecimal || b.Kind == KindDecimal):
		scale := int(max(a.Scale, b.Scale))
		return Decimal(min(max(a.WholeDigits(), b.WholeDigits())+scale, MaxPrecision), scale), true
	case Converts(a, b) && (a.Kind < b.Kind || !Converts(b, a)):
		return b, true
	case Converts(b, a):
		return a, true
	case a.IsInteger() && b.IsInteger():
		for _, t := range []Type{SmallInt, Integer, BigInt, HugeInt} {
			if Converts(a, t) && Converts(b, t) {
				return t, true
			}
		}
	}
	return Type{}, false
}

// unifyNested pairs the members of two types. Structs with names give one that has the fields of both.
// An array and a list give the array if its elements need no cast, and otherwise a list.
func unifyNested(a, b Type, rule func(a, b Type) (Type, bool)) (Type, bool) {
	if a.IsTuple() && !b.IsTuple() {
		a, b = b, a
	}
	if a.Kind != b.Kind || b.IsTuple() && len(a.Fields()) != len(b.Fields()) {
		return Type{}, false
	}
	fields := slices.Clone(a.Fields())
	for i, source := range Sources(a, b) {
		if source < 0 {
			fields = append(fields, b.Fields()[i])
			continue
		}
		t, ok := rule(fields[source].Type, b.Fields()[i].Type)
		if !ok {
			return Type{}, false
		}
		fields[source].Type = t
	}
	if a.Size() == b.Size() {
		return a.WithFields(fields), true
	}
	if b.Size() > 0 {
		a, b = b, a
	}
	if b.Size() == 0 && a.Element() == fields[0].Type {
		return a, true
	}
	return List(fields[0].Type), true
}
