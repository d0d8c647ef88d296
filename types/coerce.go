package types

// preference ranks the targets of implicit casts: overloads with a lower sum win.
var preference = map[Kind]int{
	KindBigInt: 101, KindInteger: 102, KindHugeInt: 103, KindDouble: 104, KindDecimal: 105,
	KindTimestampNS: 119, KindTimestamp: 120, KindTimestampMS: 121, KindTimestampS: 122, KindTimestampTZ: 123,
	KindVarchar: 149, KindStruct: 160, KindMap: 160, KindList: 160,
}

// Preference returns the cost of an implicit cast to a kind.
func Preference(to Kind) int {
	if cost, ok := preference[to]; ok {
		return cost
	}
	return 110
}

// Converts reports whether a value of one type is cast to the other unasked.
func Converts(from, to Type) bool {
	switch {
	case from == to, from.Kind == KindNull:
		return true
	case from.IsNested():
		if from.Kind != to.Kind || len(from.Fields()) != len(to.Fields()) {
			return false
		}
		for i, field := range from.Fields() {
			if !Converts(field.Type, to.Fields()[i].Type) {
				return false
			}
		}
		return true
	case from.IsInteger() && to.IsInteger():
		fromLo, fromHi := from.Range()
		toLo, toHi := to.Range()
		return !fromLo.Less(toLo) && !toHi.Less(fromHi)
	case from.IsInteger(), from.Kind == KindDecimal:
		return to.Kind == KindDecimal || to.Layout() == Float
	case from.Kind == KindFloat:
		return to.Kind == KindDouble
	case from.Kind == KindDate:
		return to.IsTimestamp()
	case from.IsTimestamp():
		return to.IsTimestamp() && from.Kind < to.Kind || from.Kind == KindTimestampNS && to.Kind == KindTimestamp
	}
	return from.Kind == KindJSON && to.Kind == KindVarchar
}

// AsDecimal returns the decimal type that holds every value of an integer or decimal type.
func (t Type) AsDecimal() Type {
	if t.Kind == KindDecimal {
		return t
	}
	_, hi := t.Range()
	return Decimal(min(len(hi.String()), MaxPrecision), 0)
}

// Common returns the type in which values of a and b meet, as in the arms of a CASE.
func Common(a, b Type) (Type, bool) {
	switch {
	case a == b, b.Kind == KindNull:
		return a, true
	case a.Kind == KindNull:
		return b, true
	case a.IsNested() || b.IsNested():
		return commonNested(a, b)
	case a.Kind == KindDecimal && (b.Kind == KindDecimal || b.IsInteger()), b.Kind == KindDecimal && a.IsInteger():
		a, b = a.AsDecimal(), b.AsDecimal()
		scale := int(max(a.Scale, b.Scale))
		return Decimal(min(int(max(a.Precision-a.Scale, b.Precision-b.Scale))+scale, MaxPrecision), scale), true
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

func commonNested(a, b Type) (Type, bool) {
	if a.Kind != b.Kind || len(a.Fields()) != len(b.Fields()) {
		return Type{}, false
	}
	fields := make([]Field, len(a.Fields()))
	for i, field := range a.Fields() {
		other := b.Fields()[i]
		t, ok := Common(field.Type, other.Type)
		if !ok {
			return Type{}, false
		}
		if field.Name == "" {
			field.Name = other.Name
		}
		fields[i] = Field{field.Name, t}
	}
	switch a.Kind {
	case KindList:
		return List(fields[0].Type), true
	case KindMap:
		entry := fields[0].Type.Fields()
		return Map(entry[0].Type, entry[1].Type), true
	}
	return Struct(fields...), true
}
