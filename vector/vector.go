// Package vector holds the columns of values that flow through a query.
//
// A [Vector] is a few thousand values of one type, in one of three forms:
//
//	Flat        one element to a row
//	Constant    a one-row base that stands for every row
//	Dictionary  a code to a row, which picks an entry of a flat base
//
// For example, the dictionary with the base ["a", NULL, "b"] and the codes [2 0 0 1] has the rows "b", "a", "a", NULL.
//
// [Values] and [Vector.Nulls] read any form as flat, so a kernel is right without knowing about forms and asks for them
// only to be faster. The same holds for a narrow vector: one of a 128-bit (Wide) type whose values all fit in an int64
// and are held so.
//
// Vectors are dense. There are no selection vectors to honour: whoever drops rows gathers the rest. The element under a
// NULL is arbitrary but safe to read: a string there is empty, or lives as long as the vector's other strings.
//
// A vector belongs to one goroutine and is rewritten for each batch. Copies
// between vectors are shallow: strings, list elements and dictionaries stay
// where they were, and are valid until their source is next rewritten. To keep rows,
// put them in a [Store] or take a [Vector.Clone].
package vector

import (
	"unsafe"

	"chevron/internal/check"
	"chevron/types"
)

// DefaultSize is the usual number of rows in a batch.
const DefaultSize = 2048

// Form is the way in which a vector holds its rows.
type Form uint8

// The forms; see the package comment.
const (
	Flat Form = iota
	Constant
	Dictionary
)

// Range is the element of a list or map vector: a run of rows of its child.
// Ranges may overlap and come in any order. Under a NULL, a range is still within the child.
type Range struct{ Offset, Length uint32 }

// Element is the Go type of one row of a vector that is not a struct.
type Element interface{ types.Element | Range }

// Vector is a column of a batch. Make one with [New].
type Vector struct {
	typ types.Type
	view
	own buffers

	// expanded caches the view in flat form or, if the view is flat and narrow, in wide form. It is up to date while
	// expandedIsCurrent is set.
	expanded          *Vector
	expandedIsCurrent bool
	// expandedRows is how many rows the flat form was made with.
	expandedRows int
	// flagsAreCurrent says that own.flags has the NULL flags of a dictionary's rows.
	flagsAreCurrent bool
}

// view is what a vector shows. It may point into any vector's buffers.
type view struct {
	form     Form
	narrow   bool // the type is Wide, and the elements are int64s
	bounded  bool // bounds is known
	length   int
	data     unsafe.Pointer // the elements of a flat vector
	singles  []float32      // those elements in place of data, until they are widened; see singles.go
	nulls    []bool         // of a flat vector; nil if no row is NULL
	children []*Vector      // the fields of a struct, or the elements of a list
	codes    []uint32       // of a dictionary
	base     *Vector        // of a dictionary or a constant
	bounds   Bounds
	frozen   *frozen
}

// buffers is the memory that a vector reuses from batch to batch.
type buffers struct {
	words    []uint64
	singles  []float32
	strings  []string
	nulls    []bool
	flags    []bool
	codes    []uint32
	children []*Vector
	single   *Vector // the base of a constant
	masked   *Vector // the flat form that Mask put in place of a constant or dictionary
	text     arena

	ledger *ledger // nil unless the vector is charged to an account
}

// New returns an empty vector.
func New(t types.Type) *Vector {
	v := &Vector{typ: t}
	for _, field := range t.Fields() {
		v.own.children = append(v.own.children, New(field.Type))
	}
	v.children = v.own.children
	return v
}

// Type returns the type of the values.
func (v *Vector) Type() types.Type { return v.typ }

// Len returns the number of rows.
func (v *Vector) Len() int { return v.length }

// Form returns how the rows are held.
func (v *Vector) Form() Form { return v.form }

// Base returns the flat entries of a dictionary or a constant. NULL is an entry like any other.
func (v *Vector) Base() *Vector { return v.base }

// Codes returns the entry that each row of a dictionary picks.
func (v *Vector) Codes() []uint32 { return v.codes }

// Reset makes v flat with n rows of arbitrary content and no NULLs, ready to be
// written through [Values]. A struct's fields get n rows too, and a list's child none.
func (v *Vector) Reset(n int) {
	v.empty(false)
	v.resize(n, emptyStrings)
}

// ResetStrings is [Vector.Reset] for a caller that writes every one of the strings it returns, NULL or not.
func (v *Vector) ResetStrings(n int) []string {
	v.reset(n, false)
	return elements[string](v)
}

// ResetNarrow is [Vector.Reset] for writing an Int or Wide type through the int64s it returns.
func (v *Vector) ResetNarrow(n int) []int64 {
	v.reset(n, v.typ.Layout() == types.Wide)
	return elements[int64](v)
}

// reset leaves the strings of earlier batches in place, so its caller overwrites them all.
func (v *Vector) reset(n int, narrow bool) {
	v.empty(narrow)
	v.resize(n, staleStrings)
}

// empty makes v show its own buffers, with no rows. A resize follows.
func (v *Vector) empty(narrow bool) {
	v.setView(view{narrow: narrow, children: v.own.children})
	v.own.text.reset(v.own.ledger)
	if l := v.own.ledger; l != nil && l.owner == v {
		l.claimed = 0
	}
	for _, child := range v.children {
		child.reset(0, false)
	}
}

func (v *Vector) setView(w view) {
	check.That(v.frozen == nil || v.frozen.owner != v, "a frozen vector is rewritten")
	v.view = w
	v.flagsAreCurrent = false
	v.expandedIsCurrent = false
}

// Resize changes the length of a vector that was [Vector.Reset], keeping its
// rows. New rows are not NULL. Slices taken from v before are no longer valid.
func (v *Vector) Resize(n int) { v.resize(n, emptyStrings) }

// newStrings says what the strings of new rows are. What an earlier batch
// left in a vector points into memory that may be free by now, so it must never show.
type newStrings bool

const (
	emptyStrings newStrings = true  // for a writer that may skip the rows that are NULL
	staleStrings newStrings = false // for a writer that overwrites every row
)

func (v *Vector) resize(n int, strings newStrings) {
	if n > sharedSequenceRows { // each pass over the elements of a huge list starts here
		v.AbortIfCanceled()
	}
	old := v.length
	v.length = n
	v.expandedIsCurrent = false
	v.bounded = false
	switch v.typ.Layout() {
	case types.Record:
		for _, child := range v.children {
			child.resize(n, strings)
		}
	case types.Bytes:
		v.own.strings = Grow(v, v.own.strings, n)
		if strings == emptyStrings && n > old {
			clear(v.own.strings[old:])
		}
		v.data = unsafe.Pointer(unsafe.SliceData(v.own.strings))
	default:
		v.own.words = Grow(v, v.own.words, (n*v.width()+7)/8)
		v.data = unsafe.Pointer(unsafe.SliceData(v.own.words))
		if v.typ.Layout() == types.Repeated && n > old {
			clear(elements[Range](v)[old:])
		}
	}
	if v.nulls != nil {
		v.own.nulls = Grow(v, v.own.nulls, n)
		v.nulls = v.own.nulls
		clear(v.nulls[min(old, n):])
	}
}

// width returns the bytes of one element as v holds it.
func (v *Vector) width() int { return widthOf(v.typ.Layout(), v.narrow) }

func widthOf(layout types.Layout, narrow bool) int {
	switch {
	case layout == types.Record:
		return 0
	case layout == types.Bool:
		return 1
	case layout == types.Wide && !narrow, layout == types.Bytes, layout == types.Span:
		return 16
	}
	return 8
}

func elements[T any](v *Vector) []T { return unsafe.Slice((*T)(v.data), v.length) }

// Values returns one element for each row of v, whatever its form. T is the
// element of its layout. Write through it only after [Vector.Reset].
func Values[T Element](v *Vector) []T {
	v = v.Flat()
	if check.Enabled {
		check.That(layoutOf[T]() == v.typ.Layout(), "a %s vector is read as %T", v.typ, *new(T))
	}
	return elements[T](v)
}

func layoutOf[T Element]() types.Layout {
	switch any(*new(T)).(type) {
	case bool:
		return types.Bool
	case int64:
		return types.Int
	case types.Int128:
		return types.Wide
	case float64:
		return types.Float
	case string:
		return types.Bytes
	case types.Interval:
		return types.Span
	}
	return types.Repeated
}

// Int64s returns the rows of an Int vector, or of a Wide one that is narrow.
// Otherwise it returns false.
func (v *Vector) Int64s() ([]int64, bool) {
	if !v.HoldsInt64s() {
		return nil, false
	}
	return elements[int64](v.flatOrNarrow()), true
}

// HoldsInt64s reports whether [Vector.Int64s] would succeed.
func (v *Vector) HoldsInt64s() bool {
	return v.typ.Layout() == types.Int || v.narrow
}

// Nulls returns which rows are NULL, whatever the form, or nil if none can be.
func (v *Vector) Nulls() []bool {
	if !v.MayHaveNulls() {
		return nil
	}
	if v.form != Dictionary || v.expandedIsCurrent {
		return v.flatOrNarrow().nulls
	}
	// The flags alone are far less to gather than the values.
	if !v.flagsAreCurrent {
		v.own.flags = Grow(v, v.own.flags, v.length)
		Pick(v.own.flags, v.base.nulls, v.codes)
		v.flagsAreCurrent = true
	}
	return v.own.flags
}

// MayHaveNulls reports, without looking at rows, whether any could be NULL.
func (v *Vector) MayHaveNulls() bool {
	return v.nulls != nil || v.base != nil && v.base.nulls != nil
}

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool {
	v, row = v.locate(row)
	return v.nulls != nil && v.nulls[row]
}

// locate returns the flat vector and the row of it that hold a row of v.
func (v *Vector) locate(row int) (*Vector, int) {
	switch v.form {
	case Constant:
		return v.base, 0
	case Dictionary:
		return v.base, int(v.codes[row])
	}
	return v, row
}

// WritableNulls returns the NULL flags of a flat vector for writing.
func (v *Vector) WritableNulls() []bool {
	if v.nulls == nil || unsafe.SliceData(v.nulls) != unsafe.SliceData(v.own.nulls) {
		v.own.nulls = Grow(v, v.own.nulls, v.length)
		copied := copy(v.own.nulls, v.nulls)
		clear(v.own.nulls[copied:])
		v.nulls = v.own.nulls
	}
	v.expandedIsCurrent = false
	return v.nulls
}

// SetNull makes a row of a flat vector NULL.
func (v *Vector) SetNull(row int) { v.WritableNulls()[row] = true }

// AddNulls makes NULL the flagged rows of a flat vector. nulls may be nil.
func (v *Vector) AddNulls(nulls []bool) {
	if nulls == nil {
		return
	}
	if v.nulls == nil {
		copy(v.WritableNulls(), nulls)
		return
	}
	own := asBytes(v.WritableNulls())
	for i, null := range asBytes(nulls[:len(own)]) {
		own[i] |= null
	}
}

func asBytes(flags []bool) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
}

// Child returns a struct's field or, for 0, the elements of a list or map,
// in any form. Where a struct is NULL its fields are arbitrary.
func (v *Vector) Child(i int) *Vector { return v.Flat().children[i] }

// AppendChildren appends the fields of a struct to columns.
func (v *Vector) AppendChildren(columns []*Vector) []*Vector {
	return append(columns, v.Flat().children...)
}

// Flat returns v, or a flat and wide equivalent that lives until v is rewritten.
func (v *Vector) Flat() *Vector {
	v = v.flatOrNarrow()
	if !v.narrow {
		return v
	}
	if !v.expandedIsCurrent {
		wide := v.expansion()
		wide.Reset(v.length)
		widen(elements[types.Int128](wide), elements[int64](v))
		wide.nulls = v.nulls
		wide.bounds, wide.bounded = v.bounds, v.bounded
		v.expandedIsCurrent = true
	}
	return v.expanded
}

// flatOrNarrow returns a flat equivalent of v, which is narrow if v is.
func (v *Vector) flatOrNarrow() *Vector {
	if v.form == Flat {
		if v.singles != nil {
			v.widenSingles()
		}
		return v
	}
	if !v.expandedIsCurrent || v.expanded.length != v.length {
		codes := v.codes
		if v.form == Constant {
			v.own.codes = Grow(v, v.own.codes, v.length)
			codes = v.own.codes
			clear(codes)
		}
		v.expansion().gatherFlat(v.base, codes)
		v.expandedRows = v.length
		v.expandedIsCurrent = true
	}
	return v.expanded
}

func (v *Vector) expansion() *Vector {
	if v.expanded == nil {
		v.expanded = New(v.typ)
		v.expanded.ChargeLike(v)
	}
	return v.expanded
}
