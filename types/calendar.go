package types

import "math"

// The values that stand for 'infinity'. Their negations stand for '-infinity'.
const (
	DateInfinity      = math.MaxInt32
	TimestampInfinity = math.MaxInt64
)

// Infinity returns the value that stands for 'infinity' in a date or timestamp type.
func (t Type) Infinity() int64 {
	if t.Kind == KindDate {
		return DateInfinity
	}
	return TimestampInfinity
}

// IsFinite reports whether a value of a date or timestamp type is neither infinity.
func (t Type) IsFinite(x int64) bool { return -t.Infinity() < x && x < t.Infinity() }

// TicksPerSecond returns how many of its units a time or timestamp type counts in a second.
func (t Type) TicksPerSecond() int64 {
	switch t.Kind {
	case KindTimestampS:
		return 1
	case KindTimestampMS:
		return 1e3
	case KindTimestampNS:
		return 1e9
	}
	return MicrosPerSecond
}

// SecondsPerDay is the length of a day without a change of clocks.
const SecondsPerDay = MicrosPerDay / MicrosPerSecond

// FloorDivMod divides by a positive number, rounding down, so that the rest is never negative.
func FloorDivMod(x, divisor int64) (quotient, rest int64) {
	quotient, rest = x/divisor, x%divisor
	borrow := rest >> 63
	return quotient + borrow, rest + divisor&borrow
}

// The Gregorian calendar repeats every era of 400 years. Counting years from
// 1 March puts the leap day last, which makes the other months regular.
const (
	daysPerEra       = 146097
	eraStartToEpoch  = 719468 // from 0000-03-01 to 1970-01-01
	monthsAfterMarch = 9      // January is month 10 of such a year, and March month 0
)

// DaysFromCivil returns the DATE of a day in the proleptic Gregorian calendar, where 1 BC is year 0.
func DaysFromCivil(year, month, day int64) int64 {
	if month <= 2 {
		year--
	}
	era, year := FloorDivMod(year, 400)
	dayOfYear := (153*((month+monthsAfterMarch)%12)+2)/5 + day - 1
	return era*daysPerEra + year*365 + year/4 - year/100 + dayOfYear - eraStartToEpoch
}

// CivilFromDays is the inverse of [DaysFromCivil].
func CivilFromDays(days int64) (year, month, day int64) {
	era, rest := FloorDivMod(days+eraStartToEpoch, daysPerEra)
	dayOfEra := uint32(rest)
	yearOfEra := (dayOfEra - dayOfEra/1460 + dayOfEra/36524 - dayOfEra/(daysPerEra-1)) / 365
	dayOfYear := dayOfEra - (yearOfEra*365 + yearOfEra/4 - yearOfEra/100)
	fromMarch := (5*dayOfYear + 2) / 153
	year, month, day = era*400+int64(yearOfEra), int64(fromMarch)+3, int64(dayOfYear-(153*fromMarch+2)/5+1)
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

// DaysInMonth returns the length of a month from 1 to 12.
func DaysInMonth(year, month int64) int64 {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return int64([...]uint8{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1])
}
