package textfile

import (
	"strconv"
	"strings"
	"time"

	"chevron/internal/civil"
	"chevron/types"
)

// dateOrder says what 01/02/2024 means. Dates that start with their year or name their month are read in any order.
type dateOrder uint8

const (
	noOrder dateOrder = iota
	dayFirst
	monthFirst
)

// takeNumber takes from least to most digits off a text.
func takeNumber(text string, least, most int) (x int64, rest string, ok bool) {
	n := 0
	for ; n < len(text) && n <= most && text[n]-'0' <= 9; n++ {
		x = 10*x + int64(text[n]-'0')
	}
	return x, text[n:], least <= n && n <= most
}

// takeMonthName takes the English name of a month, or its first three letters.
func takeMonthName(text string) (month int64, rest string, ok bool) {
	n := 0
	for n < len(text) && (text[n]|0x20)-'a' < 26 { // a letter in either case
		n++
	}
	for month := time.January; month <= time.December && n >= 3; month++ {
		if name := month.String(); strings.EqualFold(text[:n], name) || strings.EqualFold(text[:n], name[:3]) {
			return int64(month), text[n:], true
		}
	}
	return 0, text, false
}

// takeDate takes a date with a year of four digits off a text.
func (order dateOrder) takeDate(text string) (days int64, rest string, ok bool) {
	if len(text) >= len("2024-01-31") && text[4] == '-' && text[7] == '-' {
		// The usual spelling has its digits at fixed places.
		y0, y1, y2, y3, m0, m1, d0, d1 := text[0]-'0', text[1]-'0', text[2]-'0', text[3]-'0',
			text[5]-'0', text[6]-'0', text[8]-'0', text[9]-'0'
		if max(y0, y1, y2, y3, m0, m1, d0, d1) <= 9 {
			year := int64(10*y0+y1)*100 + int64(10*y2+y3)
			days, ok = civil.CheckedDays(year, int64(10*m0+m1), int64(10*d0+d1))
			return days, text[10:], ok
		}
	}
	year, month, day, rest, ok := order.takeParts(text)
	if !ok {
		return 0, "", false
	}
	days, ok = civil.CheckedDays(year, month, day)
	return days, rest, ok
}

func (order dateOrder) takeParts(text string) (year, month, day int64, rest string, ok bool) {
	if month, rest, ok = takeMonthName(text); ok { // January 31, 2024
		day, rest, ok = takeNumber(strings.TrimPrefix(rest, " "), 1, 2)
		year, rest, hasYear := takeNumber(strings.TrimPrefix(strings.TrimPrefix(rest, ","), " "), 4, 4)
		return year, month, day, rest, ok && hasYear
	}
	first, rest, ok := takeNumber(text, 1, 4)
	if !ok || rest == "" || !strings.Contains("-/. ", rest[:1]) {
		return 0, 0, 0, "", false
	}
	firstDigits, separator := len(text)-len(rest), rest[:1]
	second, rest, isNamed := takeMonthName(rest[1:])
	if !isNamed {
		second, rest, ok = takeNumber(rest, 1, 2)
	}
	rest, isSeparated := strings.CutPrefix(rest, separator)
	ok = ok && isSeparated && (isNamed || separator != " ")
	if firstDigits == 4 {
		// Without its zeros, 2024.1.2 is likelier the number of a version.
		day, after, hasDay := takeNumber(rest, 1, 2)
		isVersion := separator == "." && len(text)-len(after) < len("2024.01.02")
		return first, second, day, after, ok && hasDay && !isVersion
	}
	year, rest, hasYear := takeNumber(rest, 4, 4)
	ok = ok && hasYear && firstDigits <= 2
	if isNamed || order == dayFirst {
		return year, second, first, rest, ok
	}
	// Nobody who puts the month first writes points.
	return year, first, second, rest, ok && order == monthFirst && separator != "."
}

// hasShortYear reports whether a text starts with a date such as 1/2/24 or 01.02.24, which says neither its century
// nor, often, which of its numbers is the year.
func hasShortYear(text string) bool {
	date, _, _ := strings.Cut(text, " ")
	for _, layout := range [...]string{"1/2/06", "2/1/06", "02.01.06", "2-Jan-06"} {
		if len(date) < len("1/2/06") || len(date) > len("02-Jan-06") || date[0]-'0' > 9 {
			break
		}
		if _, err := time.Parse(layout, date); err == nil {
			return true
		}
	}
	return false
}

const nanosPerMicro = int64(time.Microsecond)

// takeClock takes H:MM[:SS[.F]][ AM] off a text, and returns it in nanoseconds.
func takeClock(text string) (nanos int64, rest string, ok bool) {
	hour, rest, hasHour := takeNumber(text, 1, 2)
	rest, hasColon := strings.CutPrefix(rest, ":")
	minute, rest, ok := takeNumber(rest, 2, 2)
	ok = ok && hasHour && hasColon
	var second int64
	if ok && strings.HasPrefix(rest, ":") {
		second, rest, ok = takeNumber(rest[1:], 2, 2)
		if ok && strings.HasPrefix(rest, ".") {
			const most = 9
			fraction := rest[1:]
			nanos, rest, ok = takeNumber(fraction, 1, most)
			nanos *= int64(types.PowersOfTen[max(most-(len(fraction)-len(rest)), 0)].Lo)
		}
	}
	half := strings.TrimPrefix(rest, " ")
	if isAfternoon := strings.EqualFold(half, "PM"); isAfternoon || strings.EqualFold(half, "AM") {
		ok, hour, rest = ok && 1 <= hour && hour <= 12, hour%12, ""
		if isAfternoon {
			hour += 12
		}
	}
	return ((hour*60+minute)*60+second)*int64(time.Second) + nanos, rest, ok && hour < 24 && minute < 60 && second < 60
}

func parseTime(text string) (int64, bool) {
	nanos, rest, ok := takeClock(text)
	return nanos / nanosPerMicro, ok && rest == "" && nanos%nanosPerMicro == 0
}

func (order dateOrder) parseDate(text string) (int64, bool) {
	days, rest, ok := order.takeDate(text)
	return days, ok && rest == ""
}

// takeTimestamp takes a date off a text, and the time after it if there is one.
func (order dateOrder) takeTimestamp(text string) (days, nanos int64, rest string, ok bool) {
	days, rest, ok = order.takeDate(text)
	if !ok || rest == "" {
		return days, 0, "", ok
	}
	clock := strings.TrimPrefix(rest, ",")
	if clock == "" || clock[0] != ' ' && clock[0] != 'T' {
		return 0, 0, "", false
	}
	nanos, rest, ok = takeClock(clock[1:])
	return days, nanos, rest, ok
}

func (order dateOrder) parseTimestamp(text string) (int64, bool) {
	days, nanos, rest, ok := order.takeTimestamp(text)
	return days*types.MicrosPerDay + nanos/nanosPerMicro, ok && rest == "" && nanos%nanosPerMicro == 0
}

func (order dateOrder) parseNanoTimestamp(text string) (int64, bool) {
	days, nanos, rest, ok := order.takeTimestamp(text)
	whole, fits := types.MulInt64(days, types.MicrosPerDay*nanosPerMicro)
	sum, isAdded := types.AddInt64(whole, nanos)
	return sum, ok && rest == "" && fits && isAdded && types.TimestampNS.IsFinite(sum)
}

// parseInstant reads a timestamp that ends in Z, UTC or an offset. It drops the digits after the microseconds.
func (order dateOrder) parseInstant(text string) (int64, bool) {
	days, nanos, zone, ok := order.takeTimestamp(text)
	micros := days*types.MicrosPerDay + nanos/nanosPerMicro
	zone = strings.TrimPrefix(zone, " ")
	if !ok || zone == "" || zone[0] != '+' && zone[0] != '-' {
		return micros, ok && (zone == "Z" || zone == "UTC")
	}
	digits := strings.Replace(zone[1:], ":", "", 1)
	if len(zone) == len("+01") {
		digits += "00"
	}
	offset, err := strconv.ParseUint(digits, 10, 16)
	minutes := int64(offset/100*60 + offset%100)
	if zone[0] == '-' {
		minutes = -minutes
	}
	return micros - minutes*types.MicrosPerMinute, err == nil && len(digits) == 4 && offset%100 < 60 && offset < 2400
}
