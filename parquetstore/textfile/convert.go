package textfile

import (
	"bytes"
	"fmt"
	"sort"

	"chevron/internal/jsonscan"
	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

// misfit is a row of a piece that does not fit the table.
type misfit struct {
	row int
	// problem and remedy are as in a [flaw]. They are worded only for the misfit that is reported.
	word func() (problem, remedy string)
}

// converter makes vectors of the texts of a column. It serves one goroutine.
type converter struct {
	*column
	// parts has one for each of the column's, or nil for a member that is not wanted.
	parts []*converter
	// positions has the place of each member of a struct, by its key.
	positions map[string]int
	// ignoresKeys says that an object may have keys that the struct lacks.
	ignoresKeys bool

	// values has the JSON of each row, or "" where there is none.
	values []string
	nulls  []bool
	// lastRow has, for each member, one more than the last row that had it.
	lastRow []int

	// form is nil, or that of an earlier object which fitted. byGap has the values of the part of each of its gaps.
	form  *jsonscan.Form
	byGap [][]string
	// untilLearning is how many more objects must lack the form before it is replaced.
	untilLearning int
}

// learningPause makes vain attempts to find a common form cost a few percent.
const learningPause = 256

func newConverter(c *column, o *Options) *converter {
	v := &converter{column: c, ignoresKeys: c.isGiven || o.IgnoreErrors, positions: map[string]int{}}
	for i, part := range c.parts {
		v.parts = append(v.parts, newConverter(part, o))
		v.positions[part.key] = i
	}
	return v
}

// valueMisfit returns the misfit of a value that is not of the column's type.
func (c *column) valueMisfit(row int, text string) misfit {
	return misfit{row, func() (string, string) {
		problem := fmt.Sprintf("has %s in column %q, which is not a %s", excerpt(text), c.path, c.Type)
		if c.isGiven {
			return problem, "another type, or with ignore_errors = true to leave such rows out"
		}
		return problem + " written as in the first rows",
			"sample_size = -1 to let all rows decide, or with the column's type"
	}}
}

// read makes out the values of some texts.
func (c *column) read(texts []string, nulls []bool, out *vector.Vector) (misfits []misfit) {
	out.Reset(len(texts))
	if len(texts) == 0 { // the kernel of a cast needs a row
		return nil
	}
	if bytes.IndexByte(simd.Of(nulls).Bytes(), 1) >= 0 {
		out.AddNulls(nulls)
	}
	for _, row := range c.spelling.read(texts, nulls, out) {
		out.SetNull(row)
		misfits = append(misfits, c.valueMisfit(row, texts[row]))
	}
	return misfits
}

// convert makes out the JSON values that v holds, which are valid.
func (v *converter) convert(out *vector.Vector) []misfit {
	v.nulls = vector.Grow(out, v.nulls, len(v.values))
	for row, value := range v.values {
		v.nulls[row] = value == "" || value == "null"
		if v.spelling != nil && v.Type != types.JSON && !v.nulls[row] && value[0] == '"' {
			v.values[row] = jsonscan.Unquote(value)
		}
	}
	if v.spelling != nil {
		return v.read(v.values, v.nulls, out)
	}
	out.Reset(len(v.values))
	out.AddNulls(v.nulls)
	if v.Type.Kind != types.KindStruct {
		return v.convertRepeated(out)
	}
	misfits := v.scatter(v.values, v.nulls, out)
	for i, part := range v.parts {
		misfits = append(misfits, part.convert(out.Child(i))...)
	}
	return misfits
}

// scatter hands the members of objects to the parts. nulls may be nil. Its memory is charged as that of a vector.
func (v *converter) scatter(objects []string, nulls []bool, charged *vector.Vector) (misfits []misfit) {
	for _, part := range v.parts {
		if part != nil {
			part.values = vector.Grow(charged, part.values, len(objects))
			clear(part.values)
		}
	}
	clear(vector.Sized(&v.lastRow, len(v.parts)))
	var row, next int
	var strayKey, strayKind string
	visit := func(key, member string) {
		// Most objects have their keys in the same order.
		at, isKnown := next, true
		if at >= len(v.parts) || v.column.parts[at].key != key {
			at, isKnown = v.positions[key]
		}
		switch {
		case !isKnown && !v.ignoresKeys:
			strayKey, strayKind = key, "which none of the first records has"
		case !isKnown:
		case v.lastRow[at] == row+1:
			strayKey, strayKind = key, "twice"
		default:
			v.lastRow[at], next = row+1, at+1
			if part := v.parts[at]; part != nil {
				part.values[row] = member
			}
		}
	}
	v.pointGaps()
	for row = range objects {
		if v.form != nil && (nulls == nil || !nulls[row]) {
			if v.form.Split(objects[row], v.byGap, row) {
				continue
			}
			v.forget(row)
		}
		next, strayKind = 0, ""
		switch {
		case nulls != nil && nulls[row], objects[row] == "null":
		case !jsonscan.Members(objects[row], '{', visit):
			misfits = append(misfits, v.objectMisfit(row, objects[row]))
			v.forget(row)
		case strayKind != "":
			misfits = append(misfits, keyMisfit(row, strayKey, strayKind))
		case v.untilLearning > 0:
			v.untilLearning--
		default:
			v.form, v.untilLearning = jsonscan.FormOf(objects[row]), learningPause
			v.pointGaps()
		}
	}
	return misfits
}

func (v *converter) pointGaps() {
	if v.form == nil {
		return
	}
	clear(vector.Sized(&v.byGap, len(v.form.Keys)))
	for gap, key := range v.form.Keys {
		if at, isKnown := v.positions[key]; isKnown && v.parts[at] != nil {
			v.byGap[gap] = v.parts[at].values
		}
	}
}

// forget drops the members of a row, which may not be valid.
func (v *converter) forget(row int) {
	for _, part := range v.parts {
		if part != nil {
			part.values[row] = ""
		}
	}
}

func (v *converter) objectMisfit(row int, text string) misfit {
	if v.path != "" {
		return v.valueMisfit(row, text)
	}
	return recordMisfit(row, text)
}

// recordMisfit returns the misfit of a record that is not an object, or not JSON at all.
func recordMisfit(row int, text string) misfit {
	return misfit{row, func() (string, string) {
		if jsonscan.Valid(text) {
			return "is not an object: " + excerpt(text), "records = false, or with ignore_errors = true to leave it out"
		}
		f := notJSON(0, text)
		return f.problem, f.remedy
	}}
}

func keyMisfit(row int, key, kind string) misfit {
	return misfit{row, func() (string, string) {
		if kind == "twice" {
			return fmt.Sprintf("has the key %s twice", excerpt(key)), "ignore_errors = true to leave such records out"
		}
		return fmt.Sprintf("has the key %s, %s", excerpt(key), kind),
			"sample_size = -1 to let all records decide, or with the columns that you need"
	}}
}

// convertRepeated is [converter.convert] for lists and maps, whose vector has been reset.
func (v *converter) convertRepeated(out *vector.Vector) (misfits []misfit) {
	isMap, opener := v.Type.Kind == types.KindMap, byte('[')
	keys, elements := v.parts[0], v.parts[len(v.parts)-1]
	keys.values, elements.values = keys.values[:0], elements.values[:0]
	if isMap {
		opener = '{'
	}
	seen, isRepeated, repeated := map[string]bool{}, false, ""
	visit := func(key, member string) {
		elements.values = vector.Push(out, elements.values, member)
		if isMap {
			keys.values = vector.Push(out, keys.values, key)
			if seen[key] {
				isRepeated, repeated = true, key
			}
			seen[key] = true
		}
	}
	ranges := vector.Values[vector.Range](out)
	for row, value := range v.values {
		first := len(elements.values)
		if !v.nulls[row] && !jsonscan.Members(value, opener, visit) {
			misfits = append(misfits, v.valueMisfit(row, value))
		} else if isRepeated {
			misfits = append(misfits, keyMisfit(row, repeated, "twice"))
		}
		ranges[row] = vector.Range{Offset: uint32(first), Length: uint32(len(elements.values) - first)}
		isRepeated = false
		clear(seen)
	}
	var inner []misfit
	if entries := out.Child(0); isMap {
		entries.Reset(len(keys.values))
		keys.nulls = vector.Grow(out, keys.nulls, len(keys.values))
		clear(keys.nulls)
		inner = append(keys.read(keys.values, keys.nulls, entries.Child(0)), elements.convert(entries.Child(1))...)
	} else {
		inner = elements.convert(entries)
	}
	for _, m := range inner {
		m.row = sort.Search(len(ranges), func(row int) bool {
			return int(ranges[row].Offset+ranges[row].Length) > m.row
		})
		misfits = append(misfits, m)
	}
	return misfits
}
