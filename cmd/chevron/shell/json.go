package shell

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/types"
	"chevron/vector"
)

// jsonWriter writes each row as an object. Numbers keep all their digits; NaN and the infinities become strings.
type jsonWriter struct {
	*speller
	out *destination
	// opening, separator and closing come around the objects.
	opening, separator, closing string
	started                     bool
	row                         bytes.Buffer
	encoder                     *json.Encoder
}

func newJSONWriter(out *destination, schema *arrow.Schema) (writer, error) {
	return (&jsonWriter{out: out, opening: "[", separator: ",\n", closing: "]\n"}).start(schema)
}

func newJSONLinesWriter(out *destination, schema *arrow.Schema) (writer, error) {
	return (&jsonWriter{out: out, separator: "\n", closing: "\n"}).start(schema)
}

func (w *jsonWriter) start(schema *arrow.Schema) (_ writer, err error) {
	w.encoder = json.NewEncoder(&w.row)
	w.encoder.SetEscapeHTML(false)
	w.speller, err = newSpeller(schema, withTextLeaves)
	return w, err
}

// withTextLeaves returns a type of the same shape in which all that is not nested is VARCHAR. A map's key is text as a whole.
func withTextLeaves(t types.Type) types.Type {
	switch t.Kind {
	case types.KindList:
		return types.List(withTextLeaves(t.Element()))
	case types.KindMap:
		return types.Map(types.Varchar, withTextLeaves(t.Element().Fields()[1].Type))
	case types.KindStruct:
		var fields []types.Field
		for _, field := range t.Fields() {
			fields = append(fields, types.Field{Name: field.Name, Type: withTextLeaves(field.Type)})
		}
		return types.Struct(fields...)
	}
	return types.Varchar
}

func (w *jsonWriter) Write(record arrow.RecordBatch) error {
	return w.eachRow(record, int(record.NumRows()), func(columns []*vector.Vector, row int) error {
		if w.started {
			w.row.WriteString(w.separator)
		} else {
			w.row.WriteString(w.opening)
		}
		w.started = true
		w.members("{}", len(columns), func(i int) { w.entry(w.columns[i].Name, w.columns[i].Type, columns[i], row) })
		_, err := w.row.WriteTo(w.out)
		return err
	})
}

func (w *jsonWriter) members(brackets string, count int, member func(i int)) {
	w.row.WriteByte(brackets[0])
	for i := range count {
		if i > 0 {
			w.row.WriteByte(',')
		}
		member(i)
	}
	w.row.WriteByte(brackets[1])
}

func (w *jsonWriter) entry(key string, t types.Type, v *vector.Vector, row int) {
	w.text(key)
	w.row.WriteByte(':')
	w.value(t, v, row)
}

func (w *jsonWriter) text(text string) {
	_ = w.encoder.Encode(text) // a string always encodes, and a buffer takes it
	w.row.Truncate(w.row.Len() - len("\n"))
}

// value writes a row of v, which is a value of type t with its leaves as text.
func (w *jsonWriter) value(t types.Type, v *vector.Vector, row int) {
	switch {
	case v.IsNull(row):
		w.row.WriteString("null")
	case t.Kind == types.KindStruct:
		w.members("{}", len(t.Fields()), func(i int) { w.entry(t.Fields()[i].Name, t.Fields()[i].Type, v.Child(i), row) })
	case t.Kind == types.KindList:
		r := vector.Values[vector.Range](v)[row]
		w.members("[]", int(r.Length), func(i int) { w.value(t.Element(), v.Child(0), int(r.Offset)+i) })
	case t.Kind == types.KindMap:
		r, entries := vector.Values[vector.Range](v)[row], v.Child(0)
		w.members("{}", int(r.Length), func(i int) {
			at := int(r.Offset) + i
			w.entry(vector.Values[string](entries.Child(0))[at], t.Element().Fields()[1].Type, entries.Child(1), at)
		})
	default:
		text := vector.Values[string](v)[row]
		if t == types.Boolean || t.IsNumeric() && json.Valid(vector.AsBytes(text)) {
			w.row.WriteString(text)
		} else {
			w.text(text)
		}
	}
}

func (w *jsonWriter) Close() error {
	ending := w.closing
	if !w.started {
		ending = strings.TrimPrefix(w.opening+w.closing, "\n")
	}
	_, err := w.out.WriteString(ending)
	return err
}
