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

// details holds the members of a nested type, or the labels of an enum. It is interned by name,
// which is what lets == compare such types.
type details struct {
	name   string
	fields []Field
	size   int
	labels []string
	codes  map[string]int64
}

// List returns the type of lists of element.
func List(element Type) Type { return Array(element, 0) }

// MaxArraySize is DuckDB's limit.
const MaxArraySize = 100_000

// Array returns the type of lists that all have so many elements, or any number for a size of 0.
func Array(element Type, size int) Type {
	brackets := "[]"
	if size > 0 {
		brackets = fmt.Sprintf("[%d]", size)
	}
	return intern(KindList, &details{name: element.String() + brackets, fields: []Field{{Type: element}}, size: size})
}

// Size returns the length of every value of an array that is not NULL, and 0 for any other type.
func (t Type) Size() int {
	if t.details == nil {
		return 0
	}
	return t.details.size
}

// HasArray reports whether t is an array of a fixed size, or has one within it.
func (t Type) HasArray() bool {
	return t.Size() > 0 || slices.ContainsFunc(t.Fields(), func(f Field) bool { return f.Type.HasArray() })
}

// Unsized returns the list of an array's elements, and any other type as it is.
func (t Type) Unsized() Type {
	if t.Size() == 0 {
		return t
	}
	return List(t.Element())
}

// WithFields returns a type like t, but with other [Type.Fields].
func (t Type) WithFields(fields []Field) Type {
	switch t.Kind {
	case KindList:
		return Array(fields[0].Type, t.Size())
	case KindMap:
		entry := fields[0].Type.Fields()
		return Map(entry[0].Type, entry[1].Type)
	case KindStruct:
		return Struct(fields...)
	default:
		return t
	}
}

// Map returns the type of maps, whose elements are STRUCT(key, value).
func Map(key, value Type) Type {
	entry := Struct(Field{"key", key}, Field{"value", value})
	return intern(KindMap, &details{name: fmt.Sprintf("MAP(%s, %s)", key, value), fields: []Field{{Type: entry}}})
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
	return intern(KindStruct, &details{name: keyword + strings.Join(members, ", ") + ")", fields: slices.Clone(fields)})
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
func (t Type) Element() Type { return t.details.fields[0].Type }

// Fields returns the fields of a struct or a variant, the one unnamed element of a list or
// a map, and nil for any other type. The caller must not change them.
func (t Type) Fields() []Field {
	if t.details == nil {
		return nil
	}
	return t.details.fields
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
	byName map[string]weak.Pointer[details]
}{byName: map[string]weak.Pointer[details]{}}

func intern(kind Kind, made *details) Type {
	interned.Lock()
	defer interned.Unlock()
	if known := interned.byName[made.name].Value(); known != nil {
		return Type{Kind: kind, details: known}
	}
	interned.byName[made.name] = weak.Make(made)
	runtime.AddCleanup(made, forget, made.name)
	return Type{Kind: kind, details: made}
}

func forget(name string) {
	interned.Lock()
	defer interned.Unlock()
	if interned.byName[name].Value() == nil {
		delete(interned.byName, name)
	}
}
