package textfile

import (
	"cmp"
	"strings"

	"chevron/internal/jsonscan"
	"chevron/parquetstore/schema"
	"chevron/types"
)

// valueKind is what all the values of a column are, as far as the syntax says. Each field of CSV is a string.
type valueKind uint8

const (
	noValue valueKind = iota
	strs
	numerals
	booleans
	objects
	// maps are objects with so many different keys that those are data.
	maps
	arrays
	mixed
)

// maxStructMembers is where objects become maps, as in DuckDB.
const maxStructMembers = 200

// shape is what the sampled values of a column, or of a part of a nested one, have in common.
type shape struct {
	kind valueKind
	// fits has the spellings that accept every value.
	fits spellingSet
	// hasPoint and hasComma say that some value has that character.
	hasPoint, hasComma bool
	// pointWidth and commaWidth are those of numbers, if read with that decimal mark.
	pointWidth, commaWidth width
	// example is the value that last ruled out a spelling, and so shows best what is in doubt.
	// It is in the row at offset.
	example string
	offset  int64
	// file is that of the example, and is set only when shapes are merged.
	file *File

	// members has the keys of objects in the order in which they first came, or the columns of a file.
	members []*member
	byKey   map[string]*member
	// element is that of arrays, or the values of maps.
	element *shape
}

type member struct {
	key string
	shape
}

// member returns the shape under a key, which it adds if need be.
func (s *shape) member(key string) *shape {
	m := s.byKey[key]
	if m == nil {
		if s.byKey == nil {
			s.byKey = map[string]*member{}
		}
		m = &member{key: strings.Clone(key)}
		s.members, s.byKey[m.key] = append(s.members, m), m
	}
	return &m.shape
}

func (s *shape) elements() *shape {
	if s.element == nil {
		s.element = new(shape)
	}
	return s.element
}

// admit notes that a value of some kind comes, which at most the given spellings can accept.
// It reports whether the shape is still of that kind.
func (s *shape) admit(kind valueKind, possible spellingSet) bool {
	switch {
	case s.kind == noValue:
		s.kind, s.fits = kind, possible
	case s.kind == objects && kind == maps:
		s.makeMap()
	case s.kind != kind && (s.kind != maps || kind != objects):
		*s = shape{kind: mixed}
	}
	return s.kind != mixed
}

func (s *shape) makeMap() {
	for _, m := range s.members {
		s.elements().merge(&m.shape, m.file)
	}
	s.kind, s.members, s.byKey = maps, nil, nil
}

// observeField takes in a field of CSV that is not NULL.
func (s *shape) observeField(spellings *spellings, text string, offset int64) {
	if text = types.TrimSpace(text); text != "" {
		s.admit(strs, spellings.known)
		s.observeText(spellings, text, offset)
	}
}

func (s *shape) observeText(spellings *spellings, text string, offset int64) {
	if s.fits == 0 {
		return
	}
	fits := spellings.accepting(s.fits, text)
	if fits != s.fits && fits != 0 {
		s.example, s.offset = strings.Clone(text), offset
	}
	s.fits = fits
	if fits&numbers != 0 && fits&integer == 0 {
		s.hasPoint = s.hasPoint || strings.Contains(text, ".")
		s.hasComma = s.hasComma || strings.Contains(text, ",")
	}
	if fits&numbers != 0 {
		s.observeWidth(spellings, text)
	}
}

func (s *shape) observeWidth(spellings *spellings, text string) {
	if s.fits&integer != 0 && len(text) <= exactDigits {
		w := width{whole: len(strings.TrimPrefix(text, "-"))}
		s.pointWidth.merge(w)
		s.commaWidth.merge(w)
		return
	}
	if s.fits&withPoint != 0 {
		s.pointWidth.observe(spellings.point, text)
	}
	if s.fits&withComma != 0 {
		s.commaWidth.observe(spellings.comma, text)
	}
}

// merge takes in the values of another shape, which is of the given file.
func (s *shape) merge(other *shape, file *File) {
	isFirst := s.kind == noValue
	if other.kind == noValue || !s.admit(other.kind, other.fits) {
		return
	}
	if isFirst || s.fits&^other.fits != 0 {
		s.example, s.offset, s.file = other.example, other.offset, cmp.Or(other.file, file)
	}
	s.fits &= other.fits
	s.hasPoint, s.hasComma = s.hasPoint || other.hasPoint, s.hasComma || other.hasComma
	s.pointWidth.merge(other.pointWidth)
	s.commaWidth.merge(other.commaWidth)
	for _, m := range other.members {
		s.under(m.key).merge(&m.shape, file)
	}
	if other.element != nil {
		s.elements().merge(other.element, file)
	}
}

// under returns the shape of the values under a key of objects or maps.
func (s *shape) under(key string) *shape {
	if s.kind == maps {
		return s.elements()
	}
	return s.member(key)
}

// each visits s and all shapes in it.
func (s *shape) each(visit func(*shape)) {
	visit(s)
	for _, m := range s.members {
		m.each(visit)
	}
	if s.element != nil {
		s.element.each(visit)
	}
}

// lacksDateOrder reports whether the values are dates that can be read with the day or with the month first.
func (s *shape) lacksDateOrder() bool {
	return s.fits&inAnyOrder == 0 && s.fits&withDayFirst != 0 && s.fits&withMonthFirst != 0
}

// jsonObserver takes JSON values into shapes.
type jsonObserver struct {
	spellings *spellings
	// maxDepth is where values are left as JSON.
	maxDepth int
	// offset is that of the record.
	offset int64
}

func newJSONObserver(spellings *spellings, o *Options) jsonObserver {
	maxDepth := schema.MaxDepth / 2 // the entry of a map is a level of its own
	if o.MaxDepth > 0 {
		maxDepth = min(o.MaxDepth, maxDepth)
	}
	return jsonObserver{spellings: spellings, maxDepth: maxDepth}
}

// observe takes in a valid value.
func (o *jsonObserver) observe(s *shape, value string, depth int) {
	switch c := value[0]; {
	case value == "null":
	case depth >= o.maxDepth:
		*s = shape{kind: mixed}
	case c == '{' && s.admit(objects, 0):
		jsonscan.Members(value, c, func(key, member string) {
			o.observe(s.under(key), member, depth+1)
			if depth > 0 && len(s.members) > maxStructMembers {
				s.makeMap()
			}
		})
	case c == '[' && s.admit(arrays, 0):
		jsonscan.Members(value, c, func(_, member string) { o.observe(s.elements(), member, depth+1) })
	case c == '"' && s.admit(strs, o.spellings.known&(moments|uuid)):
		if s.fits != 0 {
			s.observeText(o.spellings, jsonscan.Unquote(value), o.offset)
		}
	case c == 't' || c == 'f':
		s.admit(booleans, boolean)
	case s.admit(numerals, integer|hugeInteger|double):
		s.observeText(o.spellings, value, o.offset)
	}
}
