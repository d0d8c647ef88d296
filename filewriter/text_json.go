package filewriter

import (
	"encoding/json"
	"time"

	"chevron/internal/civil"
	"chevron/internal/jsonscan"
	"chevron/types"
	"chevron/vector"
)

// JSON is the [Format] that has an object for each row, one to a line.
type JSON struct {
	// Array makes the file one array of those objects.
	Array bool
	// Compression is gzip, zstd or empty.
	Compression string
	// Zone is where a TIMESTAMPTZ is shown. nil is UTC.
	Zone *time.Location
}

const jsonNull = "null"

func (j JSON) layOut(columns []Column) (layout, error) {
	f := &lineFormat{ending: "}\n", null: jsonNull, nested: jsonValues}
	if j.Array {
		f.opening, f.ending, f.separator, f.closing = "[", "}", ",\n", "]\n"
	}
	for i, column := range columns {
		f.labels = append(f.labels, jsonLabel(i, column.Name))
		f.quotings = append(f.quotings, jsonQuoting(column.Type))
	}
	return f.layOut(columns, j.Compression, j.Zone)
}

// jsonLabel returns what comes before a member of an object.
func jsonLabel(position int, name string) string {
	before := ","
	if position == 0 {
		before = "{"
	}
	return string(jsonscan.AppendString([]byte(before), name)) + ":"
}

func jsonQuoting(t types.Type) quoting {
	switch {
	case t == types.Boolean:
		return appendBare
	case t == types.JSON:
		return appendJSONDocument
	case t.IsNumeric():
		return appendJSONNumber
	}
	return jsonscan.AppendString
}

// appendJSONDocument puts a document on one line. What a file calls JSON may be none, and then becomes a string.
func appendJSONDocument(dst []byte, text string) []byte {
	if !json.Valid(vector.AsBytes(text)) {
		return jsonscan.AppendString(dst, text)
	}
	for _, c := range []byte(text) {
		if c != '\n' && c != '\r' { // in a document they can only be space between tokens
			dst = append(dst, c)
		}
	}
	return dst
}

// appendJSONNumber keeps every digit. NaN and the infinities become strings.
func appendJSONNumber(dst []byte, text string) []byte {
	switch {
	case text[len(text)-1] > '9': // it ends in a letter
		return jsonscan.AppendString(dst, text)
	case text[0] == '.':
		dst = append(dst, '0')
	case text[0] == '-' && text[1] == '.':
		dst = append(dst, "-0"...)
		text = text[1:]
	}
	return append(dst, text...)
}

// jsonValues returns the cells of the rows that are not NULL.
func jsonValues(v *vector.Vector, zone *civil.Zone) cell {
	switch v.Type().Kind {
	case types.KindVariant:
		variants, document := vector.VariantsOf(v), []byte(nil)
		return func(dst []byte, row int) []byte {
			document = types.AppendVariantJSON(document[:0], variants.At(row), zone)
			return appendJSONDocument(dst, vector.AsString(document))
		}
	case types.KindStruct:
		return jsonObjects(v, zone)
	case types.KindList:
		return jsonSequences("[]", v, jsonMembers(v.Child(0), zone))
	case types.KindMap:
		entries := v.Child(0)
		key, value := quotedCells(entries.Child(0), zone, jsonscan.AppendString), jsonMembers(entries.Child(1), zone)
		return jsonSequences("{}", v, func(dst []byte, row int) []byte {
			return value(append(key(dst, row), ':'), row)
		})
	}
	return quotedCells(v, zone, jsonQuoting(v.Type()))
}

func jsonMembers(v *vector.Vector, zone *civil.Zone) cell {
	return orNull(v, jsonNull, jsonValues(v, zone))
}

// jsonObjects returns the cells of a struct. One whose fields have no names is an array.
func jsonObjects(v *vector.Vector, zone *civil.Zone) cell {
	fields, isTuple := v.Type().Fields(), v.Type().IsTuple()
	labels, members := make([]string, len(fields)), make([]cell, len(fields))
	for i, field := range fields {
		labels[i], members[i] = jsonLabel(i, field.Name), jsonMembers(v.Child(i), zone)
	}
	ending := "}"
	if len(fields) == 0 {
		ending = "{}"
	} else if isTuple {
		vector.Fill(labels, ",")
		labels[0], ending = "[", "]"
	}
	return func(dst []byte, row int) []byte { return append(appendCells(dst, labels, members, row), ending...) }
}

// jsonSequences returns the cells of a list or a map, given those of its elements.
func jsonSequences(brackets string, v *vector.Vector, element cell) cell {
	ranges := vector.Values[vector.Range](v)
	return func(dst []byte, row int) []byte {
		dst = append(dst, brackets[0])
		for i := range int(ranges[row].Length) {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = element(dst, int(ranges[row].Offset)+i)
		}
		return append(dst, brackets[1])
	}
}
