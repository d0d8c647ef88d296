package sqlfront

import (
	"strings"

	"chevron/internal/slice"
	"chevron/types"
)

// TypeText returns a type as the catalog lists it, for clients that parse it.
// Unlike [types.Type.String], it quotes the keywords among a struct's fields.
func TypeText(t types.Type) string {
	switch {
	case t.Kind == types.KindList:
		brackets := strings.TrimPrefix(t.String(), t.Element().String())
		return TypeText(t.Element()) + brackets
	case t.Kind == types.KindMap:
		entry := t.Element().Fields()
		return "MAP(" + TypeText(entry[0].Type) + ", " + TypeText(entry[1].Type) + ")"
	case t.Kind == types.KindStruct && !t.IsTuple():
		members := slice.Map(t.Fields(), func(f types.Field) string {
			return quoteName(f.Name) + " " + TypeText(f.Type)
		})
		return "STRUCT(" + strings.Join(members, ", ") + ")"
	default:
		return t.String()
	}
}
