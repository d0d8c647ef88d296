package temporal

import (
	"slices"
	"strings"
	"sync"
	"time"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/civil"
	"chevron/types"
	"chevron/vector"
)

// parsing binds strptime, whose type depends on its constant formats: a zone makes it TIMESTAMPTZ, and %n TIMESTAMP_NS.
func parsing(try bool) func(*function.Call) (*function.Scalar, error) {
	return func(call *function.Call) (*function.Scalar, error) {
		scalar, err := call.Choose([]function.Overload{
			{Params: []types.Type{types.Varchar, types.Varchar}},
			{Params: []types.Type{types.Varchar, types.List(types.Varchar)}},
		})
		if err != nil {
			return nil, err
		}
		formats, err := constantFormats(call)
		if err != nil {
			return nil, err
		}
		scalar.Result = parsedType(formats)
		scalar.Traits = function.Costly | function.CanFail
		if try {
			scalar.Traits = function.Costly | function.MakesNulls
		}
		scalar.New = func(*function.Site) function.Kernel {
			p := &parser{result: scalar.Result, zone: civil.NewZone(locationOf(scalar.Result, call.Env))}
			var usual *layout
			if scalar.Result == types.Timestamp && formats != nil && formats[0].uses("Y") && !formats[0].uses("y") {
				usual = formats[0].layout
			}
			return function.Each(func(row function.Row, s string) (int64, error) {
				if usual != nil {
					if timestamp, ok := usual.parse(s); ok {
						return timestamp, nil
					}
				}
				for _, f := range formats {
					if timestamp, ok := p.parse(s, f); ok {
						return timestamp, nil
					}
				}
				if try {
					row.SetNull()
					return 0, nil
				}
				return 0, fault.New(fault.Data,
					"%q is not a date or time of the format %q; try_strptime gives NULL for such text",
					s, formats[0].source)
			})
		}
		return scalar, nil
	}
}

// Parser returns the type that strptime gives for a format, and a function that reads text as it does in UTC.
// That is safe for concurrent use.
func Parser(source string) (types.Type, func(text string) (int64, bool), error) {
	f, err := parseFormat(source)
	if err != nil {
		return types.Null, nil, err
	}
	result := parsedType([]*format{f})
	parsers := sync.Pool{New: func() any { return &parser{result: result, zone: civil.NewZone(nil)} }}
	return result, func(text string) (int64, bool) {
		p := parsers.Get().(*parser)
		defer parsers.Put(p)
		return p.parse(text, f)
	}, nil
}

func parsedType(formats []*format) types.Type {
	switch {
	case slices.ContainsFunc(formats, func(f *format) bool { return f.uses("zZ") }):
		return types.TimestampTZ
	case slices.ContainsFunc(formats, func(f *format) bool { return f.uses("n") }):
		return types.TimestampNS
	}
	return types.Timestamp
}

func constantFormats(call *function.Call) (formats []*format, err error) {
	arg := call.Args[1]
	if arg.IsNull() {
		return nil, nil
	}
	var sources []types.Value
	if arg.Value != nil {
		sources = arg.Value.Members()
		if arg.Type.Kind != types.KindList {
			sources = []types.Value{*arg.Value}
		}
	}
	if len(sources) == 0 || slices.ContainsFunc(sources, types.Value.IsNull) {
		return nil, fault.New(fault.Invalid,
			"the format given to %s must be a constant string or list of strings", call.Name)
	}
	formats = make([]*format, len(sources))
	for i := 0; i < len(sources) && err == nil; i++ {
		formats[i], err = parseFormat(types.As[string](sources[i]))
	}
	return formats, err
}

// slot is a field that a specifier reads.
type slot uint8

const (
	yearSlot slot = iota
	isoYearSlot
	monthSlot
	daySlot
	dayOfYearSlot
	weekdaySlot
	sundayWeekSlot
	mondayWeekSlot
	isoWeekSlot
	hourSlot
	afternoonSlot
	minuteSlot
	secondSlot
	nanosSlot
	offsetSlot
	ignoredSlot
	slots
)

// numerals says, for each numeric specifier, where its value goes, its most digits and its range.
var numerals = [128]struct {
	slot        slot
	digits      int
	least, most int64
}{
	'Y': {yearSlot, 4, 0, 9999}, 'y': {yearSlot, 2, 0, 99}, 'G': {isoYearSlot, 4, 0, 9999}, 'm': {monthSlot, 2, 1, 12},
	'd': {daySlot, 2, 1, 31}, 'j': {dayOfYearSlot, 3, 1, 366}, 'w': {weekdaySlot, 1, 0, 6}, 'u': {weekdaySlot, 1, 1, 7},
	'U': {sundayWeekSlot, 2, 0, 53}, 'W': {mondayWeekSlot, 2, 0, 53}, 'V': {isoWeekSlot, 2, 1, 53},
	'H': {hourSlot, 2, 0, 23}, 'I': {hourSlot, 2, 1, 12}, 'M': {minuteSlot, 2, 0, 59}, 'S': {secondSlot, 2, 0, 59},
	'g': {nanosSlot, 3, 0, 1e3}, 'f': {nanosSlot, 6, 0, 1e6}, 'n': {nanosSlot, 9, 0, 1e9},
}

// parser reads text by a format, for one goroutine.
type parser struct {
	result types.Type
	zone   *civil.Zone // for text that names none

	rest   string
	values [slots]int64
	given  uint32 // a bit for each slot
	named  *civil.Zone
}

func (p *parser) set(s slot, value int64) {
	p.values[s] = value
	p.given |= 1 << s
}

func (p *parser) has(s slot) bool { return p.given&(1<<s) != 0 }

func (p *parser) parse(s string, f *format) (int64, bool) {
	p.rest = types.TrimSpace(s)
	p.given = 0
	p.named = p.zone
	p.values = [slots]int64{yearSlot: 1900, isoYearSlot: 1900, monthSlot: 1, daySlot: 1, isoWeekSlot: 1}
	if p.rest != "" && p.rest[0]-'0' > 9 { // not a digit
		for i, word := range [...]string{"-infinity", "epoch", "infinity"} {
			if strings.EqualFold(p.rest, word) {
				return int64(i-1) * civil.InfiniteTimestamp, true
			}
		}
	}
	// Only leading space is dropped for good: trailing space may be asked for.
	p.rest = s
	p.skipSpace()
	for i := range f.items {
		if it := &f.items[i]; !p.literal(it.literal, i == 0) || it.verb != 0 && !p.field(it.verb) {
			return 0, false
		}
	}
	if types.TrimSpace(p.rest) != "" {
		return 0, false
	}
	return p.timestamp()
}

// literal reads a literal, in which space stands for any amount of it, and for none at the start.
func (p *parser) literal(literal string, atStart bool) bool {
	for i := range len(literal) {
		c := literal[i]
		if !types.IsSpace(c) {
			atStart = false
			if !p.take(c) {
				return false
			}
			continue
		}
		if !p.skipSpace() && !atStart {
			return false
		}
		atStart = true
	}
	return true
}

// skipSpace reports whether there was any.
func (p *parser) skipSpace() bool {
	before := len(p.rest)
	for p.rest != "" && types.IsSpace(p.rest[0]) {
		p.rest = p.rest[1:]
	}
	return len(p.rest) < before
}

func (p *parser) take(c byte) bool {
	if p.rest == "" || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *parser) number(most int) (value int64, digits int) {
	for ; digits < min(most, len(p.rest)) && p.rest[digits]-'0' <= 9; digits++ {
		value = 10*value + int64(p.rest[digits]-'0')
	}
	p.rest = p.rest[digits:]
	return value, digits
}

func (p *parser) field(verb byte) bool {
	switch verb {
	case 'a', 'A':
		return p.name(ignoredSlot, 0, 6, verb == 'a', func(i int64) string { return time.Weekday(i).String() })
	case 'b', 'B':
		return p.name(monthSlot, 1, 12, verb == 'b', func(i int64) string { return time.Month(i).String() })
	case 'p':
		return p.name(afternoonSlot, 0, 1, false, func(i int64) string { return [...]string{"AM", "PM"}[i] })
	case 'z':
		return p.offset()
	case 'Z':
		return p.zoneName()
	}
	numeral := &numerals[verb]
	value, digits := p.number(numeral.digits)
	if digits == 0 || value < numeral.least || value > numeral.most {
		return false
	}
	switch {
	case verb == 'y':
		// As in POSIX, 69 to 99 are in the 1900s and 00 to 68 in the 2000s.
		value += 1900 + 100*int64(vector.Bit(value < 69))
	case numeral.slot == nanosSlot:
		value *= int64(types.PowersOfTen[9-digits].Lo)
	}
	p.set(numeral.slot, value)
	return true
}

func (p *parser) name(s slot, first, last int64, short bool, nameOf func(int64) string) bool {
	for i := first; i <= last; i++ {
		name := nameOf(i)
		if short {
			name = name[:3]
		}
		if len(p.rest) >= len(name) && strings.EqualFold(p.rest[:len(name)], name) {
			p.rest = p.rest[len(name):]
			p.set(s, i)
			return true
		}
	}
	return false
}

// offset reads ±HH[[:]MM[[:]SS]].
func (p *parser) offset() bool {
	sign := int64(1)
	if p.take('-') {
		sign = -1
	} else if !p.take('+') {
		return false
	}
	var seconds int64
	for i, unit := range [...]int64{3600, 60, 1} {
		colon := i > 0 && p.take(':')
		value, digits := p.number(2)
		if digits == 0 && i > 0 && !colon {
			break
		}
		seconds += value * unit
		if digits != 2 {
			return false
		}
	}
	p.set(offsetSlot, sign*seconds)
	return true
}

func (p *parser) zoneName() bool {
	p.skipSpace()
	end := strings.IndexFunc(p.rest, func(r rune) bool {
		// r|0x20 is a letter's lower case.
		return r > 'z' || (r|0x20) < 'a' && !strings.ContainsRune("0123456789_/+-:", r)
	})
	if end < 0 {
		end = len(p.rest)
	}
	zone, err := p.zone.Named(p.rest[:end])
	p.named = zone
	p.rest = p.rest[end:]
	return err == nil
}

func (p *parser) timestamp() (int64, bool) {
	v := &p.values
	hour := v[hourSlot]
	if p.has(afternoonSlot) {
		if hour > 12 {
			return 0, false
		}
		hour = hour%12 + 12*v[afternoonSlot]
	}
	days, ok := p.date()
	wall := days*types.MicrosPerDay + ((hour*60+v[minuteSlot])*60+v[secondSlot])*types.MicrosPerSecond
	if p.result == types.TimestampNS {
		whole, fits := types.MulInt64(wall, 1000)
		nanos, added := types.AddInt64(whole, v[nanosSlot])
		return nanos, ok && fits && added
	}
	wall += (v[nanosSlot] + 500) / 1000
	if p.has(offsetSlot) {
		return wall - v[offsetSlot]*types.MicrosPerSecond, ok
	}
	return p.named.Instant(wall), ok
}

// date works out the day from the fields that were given. A month or a day outranks any way of counting weeks.
func (p *parser) date() (int64, bool) {
	v := &p.values
	newYear := civil.Days(v[yearSlot], 1, 1)
	fromMonday := (v[weekdaySlot] + 6) % 7 * int64(vector.Bit(p.has(weekdaySlot)))
	switch {
	case p.has(monthSlot) || p.has(daySlot):
	case p.has(dayOfYearSlot):
		days := newYear + v[dayOfYearSlot] - 1
		return days, civil.Year(days) == v[yearSlot]
	case p.has(sundayWeekSlot):
		firstSunday := civil.Monday(newYear+7) - 1
		return firstSunday + 7*(v[sundayWeekSlot]-1) + v[weekdaySlot]%7, true
	case p.has(mondayWeekSlot):
		return civil.Monday(newYear+6) + 7*(v[mondayWeekSlot]-1) + fromMonday, true
	case p.has(yearSlot):
		return newYear, !p.has(isoWeekSlot)
	case p.has(isoYearSlot) || p.has(isoWeekSlot):
		return firstISODay(v[isoYearSlot]) + 7*(v[isoWeekSlot]-1) + fromMonday, true
	}
	return civil.CheckedDays(v[yearSlot], v[monthSlot], v[daySlot])
}
