package textfile

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"

	"chevron/fault"
	"chevron/function"
	"chevron/function/cast"
	"chevron/function/temporal"
	"chevron/types"
	"chevron/vector"
)

// spelling is one way to write the values of a type. It is safe for concurrent use.
type spelling struct {
	types.Type
	accepts func(text string) bool
	// read writes the texts that are not NULL to a vector that has been reset. It returns the rows that do not fit.
	read func(texts []string, nulls []bool, out *vector.Vector) (misfits []int)
}

// spellingOf returns the spelling that a function parses. With trims, spaces around a value do not count, and spaces
// alone are NULL.
func spellingOf[T types.Element](t types.Type, trims bool, parse func(string) (T, bool)) *spelling {
	accepts := func(text string) bool {
		_, ok := parse(text)
		return ok
	}
	read := func(texts []string, nulls []bool, out *vector.Vector) (misfits []int) {
		values, nulls := vector.Values[T](out)[:len(texts)], nulls[:len(texts)]
		for row, text := range texts {
			var ok bool
			if nulls[row] {
				continue
			}
			if values[row], ok = parse(text); ok {
				continue
			}
			if trims {
				text = types.TrimSpace(text)
				values[row], ok = parse(text)
			}
			if !ok && trims && text == "" {
				out.SetNull(row)
			} else if !ok {
				misfits = append(misfits, row)
			}
		}
		return misfits
	}
	return &spelling{t, accepts, read}
}

// doubleSpelling returns a spelling that accepts in a sample also the numbers that are too long for it to read.
// Their [width] then gives the column another type.
func doubleSpelling(trims bool, parse, parseLong func(string) (float64, bool)) *spelling {
	s := spellingOf(types.Double, trims, parse)
	s.accepts = func(text string) bool {
		if len(text) <= exactDigits {
			if _, ok := parse(text); ok {
				return true
			}
		}
		_, ok := parseLong(text)
		return ok
	}
	return s
}

// verbatim returns the spelling of a type whose values are the texts themselves.
func verbatim(t types.Type) *spelling {
	return &spelling{Type: t, read: func(texts []string, _ []bool, out *vector.Vector) []int {
		copy(vector.Values[string](out), texts)
		return nil
	}}
}

// castSpelling returns the spelling that a cast from text reads, after a number in any notation has been made plain.
func castSpelling(t types.Type, n *notation) (*spelling, error) {
	if t == types.Varchar {
		return verbatim(t), nil
	}
	scalar, err := cast.Bind(&function.Env{Zone: time.UTC}, types.Varchar, t, false)
	if err != nil {
		return nil, fault.New(fault.Unsupported, "text cannot be read as %s", t)
	}
	read := func(texts []string, nulls []bool, out *vector.Vector) (misfits []int) {
		in, kernel := vector.New(types.Varchar), scalar.New(&function.Site{})
		texts, nulls = slices.Clone(texts), slices.Clone(nulls)
		for row, text := range texts {
			nulls[row] = nulls[row] || t.Layout() != types.Bytes && types.TrimSpace(text) == ""
			if n != nil && !nulls[row] {
				plain, _ := n.plain(types.TrimSpace(text)) // the cast refuses the empty text of a failure
				texts[row] = plain
			}
		}
		castRows := func(from, to int) bool {
			vector.Wrap(in, texts[from:to], nulls[from:to])
			out.Reset(to - from)
			out.AddNulls(nulls[from:to])
			return kernel([]*vector.Vector{in}, out) == nil
		}
		if castRows(0, len(texts)) {
			return nil
		}
		for row := range texts {
			if !castRows(row, row+1) {
				misfits, nulls[row] = append(misfits, row), true
			}
		}
		castRows(0, len(texts))
		return misfits
	}
	return &spelling{Type: t, read: read}, nil
}

// spellingSet has a bit for each of the spellings that can be detected.
type spellingSet uint32

// The spellings that can be detected. Of those that a column fits, it gets the first that is not in doubt.
const (
	boolean spellingSet = 1 << iota
	integer
	hugeInteger
	double
	// These may have groups of thousands, and have a decimal point or comma.
	pointInteger
	pointDouble
	commaInteger
	commaDouble

	formattedDate
	formattedTimestamp
	date
	timestamp
	nanoTimestamp
	instant
	dayFirstDate
	dayFirstTimestamp
	dayFirstInstant
	monthFirstDate
	monthFirstTimestamp
	monthFirstInstant
	timeOfDay
	uuid
	// shortYear is never chosen; see [hasShortYear].
	shortYear

	withPoint      = double | pointInteger | pointDouble
	withComma      = commaInteger | commaDouble
	numbers        = integer | hugeInteger | withPoint | withComma
	withDayFirst   = dayFirstDate | dayFirstTimestamp | dayFirstInstant
	withMonthFirst = monthFirstDate | monthFirstTimestamp | monthFirstInstant
	inAnyOrder     = formattedDate | formattedTimestamp | date | timestamp | nanoTimestamp | instant
	moments        = inAnyOrder | withDayFirst | withMonthFirst | timeOfDay | shortYear
)

// first returns the set of only the first spelling of s.
func (s spellingSet) first() spellingSet { return s & -s }

// spellings is those that can be detected under some options.
type spellings struct {
	all   [32]*spelling
	known spellingSet
	// point and comma are the notations with those decimal marks.
	point, comma *notation
}

func (s *spellings) add(one spellingSet, spelling *spelling) {
	s.all[bits.TrailingZeros32(uint32(one))] = spelling
	s.known |= one
}

func (s *spellings) get(one spellingSet) *spelling { return s.all[bits.TrailingZeros32(uint32(one))] }

// accepting returns those of a set that accept a text.
func (s *spellings) accepting(set spellingSet, text string) spellingSet {
	if set&integer != 0 && len(text) <= exactDigits {
		if _, ok := parseInteger(text); ok {
			return set & numbers
		}
	}
	for rest := set; rest != 0; rest &^= rest.first() {
		if !s.get(rest.first()).accepts(text) {
			set &^= rest.first()
		}
	}
	return set
}

func newSpellings(o *Options) (*spellings, error) {
	s, trims := new(spellings), o.Format == CSV
	s.add(boolean, spellingOf(types.Boolean, trims, func(text string) (bool, bool) {
		isTrue := strings.EqualFold(text, "true")
		return isTrue, isTrue || strings.EqualFold(text, "false")
	}))
	s.addNumbers(o, trims)
	for one, parse := range map[spellingSet]func(string) (int64, bool){
		date: noOrder.parseDate, dayFirstDate: dayFirst.parseDate, monthFirstDate: monthFirst.parseDate,
	} {
		s.add(one, spellingOf(types.Date, trims, parse))
	}
	for order, set := range map[dateOrder][2]spellingSet{
		noOrder:    {timestamp, instant},
		dayFirst:   {dayFirstTimestamp, dayFirstInstant},
		monthFirst: {monthFirstTimestamp, monthFirstInstant},
	} {
		s.add(set[0], spellingOf(types.Timestamp, trims, order.parseTimestamp))
		s.add(set[1], spellingOf(types.TimestampTZ, trims, order.parseInstant))
	}
	s.add(nanoTimestamp, spellingOf(types.TimestampNS, trims, noOrder.parseNanoTimestamp))
	s.add(timeOfDay, spellingOf(types.Time, trims, parseTime))
	s.add(shortYear, &spelling{accepts: hasShortYear})
	if o.Format == JSON {
		s.add(uuid, spellingOf(types.UUID, trims, func(text string) (types.Int128, bool) {
			id, ok := types.ParseUUID(text)
			return id, ok && len(text) == 36 && text[8] == '-'
		}))
	}
	return s, cmp.Or(s.addFormat(formattedDate, o.DateFormat, trims),
		s.addFormat(formattedTimestamp, o.TimestampFormat, trims))
}

func (s *spellings) addNumbers(o *Options, trims bool) {
	s.point = &notation{'.', append([]string{","}, neutralGroupers...)}
	s.comma = &notation{',', append([]string{"."}, neutralGroupers...)}
	if o.Thousands != "" {
		s.point.groupers, s.comma.groupers = []string{o.Thousands}, []string{o.Thousands}
	}
	s.add(integer, spellingOf(types.BigInt, trims, parseInteger))
	s.add(hugeInteger, spellingOf(types.HugeInt, trims, parseHugeInteger))
	if o.DecimalMark != "," && o.Thousands != "." {
		s.add(double, doubleSpelling(trims, parseDouble, parseRounded))
		s.add(pointInteger, spellingOf(types.BigInt, trims, inNotation(s.point, parseInteger)))
		s.add(pointDouble, doubleSpelling(trims, inNotation(s.point, parseDouble), inNotation(s.point, parseRounded)))
	}
	if o.DecimalMark != "." && o.Thousands != "," {
		s.add(commaInteger, spellingOf(types.BigInt, trims, inNotation(s.comma, parseInteger)))
		s.add(commaDouble, doubleSpelling(trims, inNotation(s.comma, parseDouble), inNotation(s.comma, parseRounded)))
	}
}

func (s *spellings) addFormat(one spellingSet, format string, trims bool) error {
	if format == "" {
		return nil
	}
	t, parse, err := temporal.Parser(format)
	if err != nil {
		return err
	}
	if one == formattedTimestamp {
		s.add(one, spellingOf(t, trims, parse))
		return nil
	}
	perDay := t.TicksPerSecond() * types.SecondsPerDay
	s.add(one, spellingOf(types.Date, trims, func(text string) (int64, bool) {
		ticks, ok := parse(text)
		return ticks / perDay, ok && ticks%perDay == 0
	}))
	return nil
}
