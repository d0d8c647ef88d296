package lakehouse

import (
	"regexp"
	"strings"

	"chevron/lakehouse/format"
	"chevron/parquetstore/schema"
	"chevron/types"
)

// setFields takes a struct of the names of types, such as {'id': 'INTEGER'}.
func setFields(fields *[]types.Field, value types.Value) bool {
	if value.Type.Kind != types.KindStruct {
		return false
	}
	for i, field := range value.Type.Fields() {
		t, ok := typeCalled(value.Members()[i].String())
		if !ok || field.Name == "" {
			return false
		}
		*fields = append(*fields, types.Field{Name: field.Name, Type: t})
	}
	return true
}

var (
	parameterized = regexp.MustCompile(`(?is)^(struct|map|varchar|char|decimal|numeric)\s*\((.*)\)$`)
	structMember  = regexp.MustCompile(`(?s)^\s*(?:"((?:[^"]|"")+)"|([^\s"]+)\s)(.*)$`)
)

// typeCalled returns the type that an option names in a string.
func typeCalled(name string) (types.Type, bool) {
	// Each level of nesting has a bracket, so this bounds the depth.
	if strings.Count(name, "[")+strings.Count(name, "(") > schema.MaxDepth*10 {
		return types.Null, false
	}
	name = strings.TrimSpace(name)
	if element, isList := strings.CutSuffix(name, "[]"); isList {
		t, ok := typeCalled(element)
		return types.List(t), ok
	}
	parts := parameterized.FindStringSubmatch(name)
	if parts == nil {
		t := types.ByName[strings.ToLower(name)]
		return t, t != types.Null
	}
	switch arguments := splitArguments(parts[2]); strings.ToLower(parts[1]) {
	case "struct":
		return structOf(arguments)
	case "map":
		key, isKey := typeCalled(arguments[0])
		value, isValue := typeCalled(arguments[len(arguments)-1])
		return types.Map(key, value), isKey && isValue && len(arguments) == 2 && !key.IsNested()
	case "decimal", "numeric":
		if len(arguments) == 1 {
			arguments = append(arguments, "0")
		}
		return format.DecimalType("decimal(" + strings.Join(arguments, ",") + ")")
	}
	return types.Varchar, true
}

func structOf(members []string) (types.Type, bool) {
	fields, taken := make([]types.Field, len(members)), schema.Namer{}
	for i, member := range members {
		parts := structMember.FindStringSubmatch(member)
		if parts == nil {
			return types.Null, false
		}
		name := strings.ReplaceAll(parts[1], `""`, `"`) + parts[2]
		t, ok := typeCalled(parts[3])
		if !ok || taken.Distinct(name) != name {
			return types.Null, false
		}
		fields[i] = types.Field{Name: name, Type: t}
	}
	return types.Struct(fields...), true
}

// splitArguments cuts a text at the commas that are outside brackets and quotes.
func splitArguments(text string) (arguments []string) {
	depth, from, isQuoted := 0, 0, false
	for at, c := range text {
		switch {
		case c == '"':
			isQuoted = !isQuoted
		case isQuoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			arguments, from = append(arguments, text[from:at]), at+1
		}
	}
	return append(arguments, text[from:])
}
