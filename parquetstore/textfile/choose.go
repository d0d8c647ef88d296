package textfile

import (
	"fmt"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/parquetstore/schema"
	"chevron/types"
)

// chooser gives columns their types and spellings. What one column leaves in doubt, the others may settle.
type chooser struct {
	options   *Options
	spellings *spellings
	// marks has withPoint if some column can only have a decimal point, and withComma likewise.
	// orders has withDayFirst and withMonthFirst in the same way.
	marks, orders spellingSet
	// hasSemicolons says that a file has the delimiter of the countries with a decimal comma.
	hasSemicolons bool
	chosen        []spellingSet
}

func newChooser(o *Options, spellings *spellings, all *shape, files []*File) *chooser {
	c := &chooser{options: o, spellings: spellings}
	c.hasSemicolons = slices.ContainsFunc(files, func(f *File) bool { return f.csv != nil && f.csv.delimiter == ";" })
	all.each(func(s *shape) {
		switch point, comma := s.fits&withPoint != 0, s.fits&withComma != 0; {
		case point && !comma && s.hasPoint:
			c.marks |= withPoint
		case comma && !point && s.hasComma:
			c.marks |= withComma
		}
		if order := s.fits & (withDayFirst | withMonthFirst); s.fits&inAnyOrder == 0 && !s.lacksDateOrder() {
			c.orders |= widen(order, withDayFirst) | widen(order, withMonthFirst)
		}
	})
	if spellings.known&withPoint == 0 {
		c.marks = withComma
	} else if spellings.known&withComma == 0 {
		c.marks = withPoint
	}
	return c
}

// widen returns a family of spellings if a set has any of them.
func widen(set, family spellingSet) spellingSet {
	if set&family != 0 {
		return family
	}
	return 0
}

// columns returns those of the table, with the types that the options give.
func (c *chooser) columns(table catalog.Name, all *shape) ([]*column, error) {
	o, names := c.options, memberNames(all)
	given := make([]types.Type, len(names))
	for i, field := range slices.Concat(o.Columns, o.Types) {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, field.Name) })
		if field.Name == "" && i < len(names) {
			at = i
		}
		if at < 0 {
			return nil, fault.New(fault.NotFound, "a type is given for the column %q, but those of %q are %s",
				field.Name, table, strings.Join(names, ", "))
		}
		given[at] = field.Type
	}
	columns := make([]*column, len(names))
	for i, m := range all.members {
		var err error
		switch {
		case given[i] != types.Null:
			columns[i], err = c.given(names[i], given[i], &m.shape)
		case o.AllText:
			columns[i], err = c.given(names[i], types.Varchar, &m.shape)
		default:
			columns[i], err = c.detected(names[i], &m.shape)
		}
		if err != nil {
			return nil, err
		}
		columns[i].Name, columns[i].key = names[i], m.key
	}
	return columns, nil
}

// memberNames returns names that differ in more than letter case.
func memberNames(s *shape) []string {
	taken := schema.Namer{}
	names := make([]string, len(s.members))
	for i, m := range s.members {
		names[i] = m.key
		if m.key == "" {
			names[i] = fmt.Sprintf("C%d", i)
		}
		names[i] = taken.Distinct(names[i])
	}
	return names
}

func leaf(path string, s *spelling) *column {
	return &column{Field: types.Field{Type: s.Type}, path: path, spelling: s}
}

// detected returns the column that a shape, which may be nil, suggests.
func (c *chooser) detected(path string, s *shape) (*column, error) {
	if s == nil {
		s = new(shape)
	}
	if s.kind == objects && (len(s.members) == 0 || len(s.members) > maxStructMembers) {
		asMap := new(shape) // s may be a part of a file's sample
		asMap.merge(s, nil)
		asMap.makeMap()
		s = asMap
	}
	nested := &column{path: path}
	switch s.kind {
	case objects:
		for i, name := range memberNames(s) {
			part, err := c.detected(path+"."+name, &s.members[i].shape)
			if err != nil {
				return nil, err
			}
			part.Name, part.key = name, s.members[i].key
			nested.parts = append(nested.parts, part)
		}
		nested.Type = types.Struct(fieldsOf(nested.parts)...)
		return nested, nil
	case arrays, maps:
		element, err := c.detected(path+"[]", s.element)
		if err != nil {
			return nil, err
		}
		nested.Type, nested.parts = types.List(element.Type), []*column{element}
		if s.kind == maps {
			nested.Type = types.Map(types.Varchar, element.Type)
			nested.parts = []*column{leaf(path, verbatim(types.Varchar)), element}
		}
		return nested, nil
	}
	if c.options.Format == JSON && (s.kind == noValue || s.kind == mixed) {
		return leaf(path, verbatim(types.JSON)), nil
	}
	one, err := c.choose(path, s)
	if one == 0 {
		return leaf(path, verbatim(types.Varchar)), err
	}
	w, n := s.pointWidth, c.spellings.point
	if one&withComma != 0 {
		w, n = s.commaWidth, c.spellings.comma
	}
	if c.spellings.get(one).Type == types.Double && w.exceedsDouble {
		return leaf(path, exactSpelling(w, n, c.options.Format == CSV)), nil
	}
	return leaf(path, c.spellings.get(one)), nil
}

// choose returns the spelling of some values, or none if they are text.
func (c *chooser) choose(path string, s *shape) (one spellingSet, err error) {
	defer func() { c.chosen = append(c.chosen, one) }()
	inDoubt := func(meanings, remedy string) (spellingSet, error) {
		problem := fmt.Sprintf("has %s in column %q, %s", excerpt(s.example), path, meanings)
		return 0, doubt{&flaw{s.offset, problem, remedy + ", or with VARCHAR as the column's type"}, s.file}
	}
	fits := s.fits
	if formatted := fits & (formattedDate | formattedTimestamp); formatted != 0 {
		return formatted.first(), nil
	}
	isMarked := s.kind == strs && fits&(integer|hugeInteger) == 0 && (s.hasPoint || s.hasComma)
	// Without semicolons, another column's 1,2 may be a list, which is too little to make thousands of 1.250.
	isSettled := c.marks == withPoint || c.marks == withComma && (c.hasSemicolons || !s.hasPoint)
	switch point, comma := fits&withPoint != 0, fits&withComma != 0; {
	case isMarked && point && comma && isSettled:
		fits &= c.marks
	case isMarked && point && comma && (s.hasComma || c.hasSemicolons || c.marks == withComma):
		return inDoubt("where the mark may come before decimals or between thousands", "decimal_separator = '.' or ','")
	case isMarked && comma && !point && c.marks != withComma && !c.hasSemicolons:
		return 0, nil // such as the list 1,2 beside the number 0.5, or the address 192.168.100.200
	case s.lacksDateOrder() && (c.orders == withDayFirst || c.orders == withMonthFirst):
		fits &= c.orders
	case s.lacksDateOrder():
		return inDoubt("which may have the day or the month first", formatRemedy(s, "'%d/%m/%Y' or '%m/%d/%Y'"))
	case fits == shortYear:
		return inDoubt("which seems to be a date with a year of two digits", formatRemedy(s, "'%m/%d/%y'"))
	}
	return fits.first(), nil
}

func formatRemedy(s *shape, formats string) string {
	if strings.Contains(s.example, ":") {
		withTime := strings.NewReplacer("Y'", "Y %H:%M:%S'", "y'", "y %H:%M:%S'")
		return "a timestampformat such as " + withTime.Replace(formats)
	}
	return "a dateformat such as " + formats
}

// given returns a column of a type that an option names. Its values, whose shape may be nil, still show their spelling.
func (c *chooser) given(path string, t types.Type, s *shape) (_ *column, err error) {
	if s == nil {
		s = new(shape)
	}
	result := &column{Field: types.Field{Type: t}, path: path, isGiven: true}
	switch isJSON := c.options.Format == JSON; {
	case isJSON && t == types.JSON:
		result.spelling = verbatim(t)
	case isJSON && t.Kind == types.KindStruct:
		result.parts, err = c.givenMembers(path+".", t.Fields(), s)
	case isJSON && t.IsNested():
		parts := t.Fields()
		if t.Kind == types.KindMap {
			parts = t.Element().Fields()
		}
		result.parts = make([]*column, len(parts))
		for i := 0; i < len(parts) && err == nil; i++ {
			result.parts[i], err = c.given(path+"[]", parts[i].Type, s.element)
		}
	default:
		result.spelling, err = c.givenSpelling(path, t, s)
	}
	return result, err
}

func (c *chooser) givenMembers(prefix string, fields []types.Field, s *shape) ([]*column, error) {
	members := make([]*column, len(fields))
	for i, field := range fields {
		var sampled *shape
		if m := s.byKey[field.Name]; m != nil {
			sampled = &m.shape
		}
		var err error
		members[i], err = c.given(prefix+field.Name, field.Type, sampled)
		if err != nil {
			return nil, err
		}
		members[i].Name, members[i].key = field.Name, field.Name
	}
	return members, nil
}

func (c *chooser) givenSpelling(path string, t types.Type, s *shape) (*spelling, error) {
	if t.IsNumeric() && c.options.Format == CSV {
		c.chosen = append(c.chosen, c.marks)
		one, err := c.choose(path, s)
		switch {
		case err != nil && s.fits&numbers != 0:
			return nil, err
		case one&withComma != 0, one&withPoint == 0 && c.marks == withComma:
			return castSpelling(t, c.spellings.comma)
		case one&(pointInteger|pointDouble) != 0 || c.options.Thousands != "":
			return castSpelling(t, c.spellings.point)
		}
		return castSpelling(t, nil)
	}
	if t != types.Date && !t.IsTimestamp() {
		return castSpelling(t, nil)
	}
	ofType := *s
	ofType.fits &= shortYear
	for rest := c.spellings.known & moments; rest != 0; rest &^= rest.first() {
		one := rest.first()
		isFormatted := one&(formattedDate|formattedTimestamp) != 0
		if c.spellings.get(one).Type == t && (s.fits&one != 0 || isFormatted && s.fits == 0) {
			ofType.fits |= one
		}
	}
	one, err := c.choose(path, &ofType)
	if err != nil {
		return nil, err
	}
	if one == 0 {
		return castSpelling(t, nil)
	}
	return c.spellings.get(one), nil
}
