package temporal

import (
	"strings"

	"chevron/internal/civil"
	"chevron/types"
)

// layout is a format in which every specifier is one or two pairs of digits at a fixed place, as in most.
// It serves the years 0 to 9999, and leaves any other text or value to the format's items.
//
// The format "%Y-%m" has the template "0000-00", pairs at the places 0, 2 and 5, and a literal at place 4.
type layout struct {
	// template has the literals, and a zero for each digit.
	template string
	pairs    []digitPair
	// literals has the places in the template that are not digits.
	literals []int
}

// digitPair is where a pair of digits goes, and which of pairVerbs it is.
type digitPair struct{ at, field int }

// pairVerbs lists the specifiers of pairs, with Y for the century alone.
const pairVerbs = "YymdHMS"

// layoutOf returns nil for a format that has none.
func layoutOf(items []item) *layout {
	l := &layout{}
	var template []byte
	for _, it := range items {
		for i := range len(it.literal) {
			l.literals = append(l.literals, len(template)+i)
		}
		template = append(template, it.literal...)
		field := strings.IndexByte(pairVerbs, it.verb)
		switch {
		case it.verb == 0:
			continue
		case field < 0 || it.unpadded:
			return nil
		case it.verb == 'Y':
			l.pairs = append(l.pairs, digitPair{len(template), field})
			template = append(template, "00"...)
			field++ // the century is followed by the year within it
		}
		l.pairs = append(l.pairs, digitPair{len(template), field})
		template = append(template, "00"...)
	}
	l.template = string(template)
	return l
}

func (l *layout) append(dst []byte, m *dateTime) []byte {
	year, seconds := uint32(m.year), uint32(m.seconds)
	fields := [8]uint32{
		year / 100, year % 100, uint32(m.month), uint32(m.day),
		seconds / 3600, seconds / 60 % 60, seconds % 60,
	}
	dst = append(dst, l.template...)
	text := dst[len(dst)-len(l.template):]
	for _, pair := range l.pairs {
		x := fields[pair.field&7] // the mask changes nothing, but spares a bounds check
		text[pair.at], text[pair.at+1] = byte('0'+x/10), byte('0'+x%10)
	}
	return dst
}

// parse returns the wall clock in a text, if that has exactly the layout. The layout must have a whole date.
func (l *layout) parse(s string) (int64, bool) {
	if len(s) != len(l.template) {
		return 0, false
	}
	// unlike stays 0 if every literal matches, and greatest stays at most 9 if every digit is one.
	var unlike, greatest byte
	for _, at := range l.literals {
		unlike |= s[at] ^ l.template[at]
	}
	var fields [8]int64
	for _, pair := range l.pairs {
		tens, ones := s[pair.at]-'0', s[pair.at+1]-'0'
		fields[pair.field&7] = int64(10*tens + ones)
		greatest = max(greatest, tens, ones)
	}
	days, exists := civil.CheckedDays(100*fields[0]+fields[1], fields[2], fields[3])
	hour, minute, second := fields[4], fields[5], fields[6]
	return (days*types.SecondsPerDay + (hour*60+minute)*60 + second) * types.MicrosPerSecond,
		unlike == 0 && greatest <= 9 && exists && hour < 24 && minute < 60 && second < 60
}
