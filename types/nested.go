package types

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"
)

// Field is a named, typed member of a struct, a table or a result.
type Field struct {
	Name string
	Type Type
}

// nested holds the members of a list, map or struct. It is interned by name,
// which is what lets == compare nested types.
type nested struct {
	name   string
	fields []Field
}

// List returns the type of lists of element.
func List(element Type) Type {
	return intern(KindList, element.String()+"[]", []Field{{Type: element}})
}

// Map returns the type of maps, whose elements are STRUCT(key, value).
func Map(key, value Type) Type {
	entry := Struct(Field{"key", key}, Field{"value", value})
	return intern(KindMap, fmt.Sprintf("MAP(%s, %s)", key, value), []Field{{Type: entry}})
}

// Struct returns a struct type. The fields of a bare row, (1, 2), have no names.
func Struct(fields ...Field) Type {
	members := make([]string, len(fields))
	for i, field := range fields {
		members[i] = field.Type.String()
		if field.Name != "" {
			members[i] = QuoteName(field.Name) + " " + members[i]
		}
	}
	keyword := "STRUCT("
	if len(fields) > 0 && fields[0].Name == "" {
		keyword = "TUPLE("
	}
	return intern(KindStruct, keyword+strings.Join(members, ", ")+")", slices.Clone(fields))
}

// IsTuple reports whether t is a struct whose fields have no names.
func (t Type) IsTuple() bool {
	return t.Kind == KindStruct && len(t.Fields()) > 0 && t.Fields()[0].Name == ""
}

// FieldIndex returns the position of a struct's field, in any letter case, or -1.
func (t Type) FieldIndex(name string) int {
	return slices.IndexFunc(t.Fields(), func(field Field) bool { return strings.EqualFold(field.Name, name) })
}

// Element returns the element type of a list or a map.
func (t Type) Element() Type { return t.nested.fields[0].Type }

// Fields returns the fields of a struct, the one unnamed element of a list or
// a map, and nil for any other type. The caller must not change them.
func (t Type) Fields() []Field {
	if t.nested == nil {
		return nil
	}
	return t.nested.fields
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// QuoteName returns name as a SQL identifier, in quotes if its characters need them.
func QuoteName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// interned maps a name to a weak pointer, so that types made by queries go with them.
var interned = struct {
	sync.Mutex
	byName map[string]weak.Pointer[nested]
}{byName: map[string]weak.Pointer[nested]{}}

func intern(kind Kind, name string, fields []Field) Type {
	interned.Lock()
	defer interned.Unlock()
	n := interned.byName[name].Value()
	if n == nil {
		n = &nested{name: name, fields: fields}
		interned.byName[name] = weak.Make(n)
		runtime.AddCleanup(n, forget, name)
	}
	return Type{Kind: kind, nested: n}
}

func forget(name string) {
	interned.Lock()
	defer interned.Unlock()
	if interned.byName[name].Value() == nil {
		delete(interned.byName, name)
	}
}
