package temporal

import (
	"slices"
	"strings"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/civil"
	"chevron/types"
	"chevron/vector"
)

// specifier is what a word such as 'month' means: a part to extract, and a unit to truncate to or count.
type specifier struct {
	// names are its spellings, and functions those of the function that extracts it. The main one is first.
	names, functions []string
	summary          string

	// As a part it is read from one of the date, the time of day, the zone's offset in seconds, or all as a fraction.
	date     *dayFunction
	clock    func(results, micros []int64)
	offset   func(seconds int64) int64
	fraction func(days, micros int64) float64
	// interval is the part of an interval, if that has one.
	interval   func(types.Interval) int64
	increasing bool

	unit *unit
}

// unit is a stretch of time: months, days or microseconds.
type unit struct {
	length types.Interval
	// start gives the first day of the unit that a day is in. number counts the units
	// of a calendar, for those whose length varies. Both are nil for parts of a day.
	start, number *dayFunction
}

func yearsUnit(years int64) *unit {
	return &unit{
		length: types.Interval{Months: int32(12 * years)},
		start:  ofYear(func(year int64) int64 { return civil.Days(year/years*years, 1, 1) }),
		number: ofYear(func(year int64) int64 { return year / years }),
	}
}

func monthsUnit(months int64) *unit {
	return &unit{
		length: types.Interval{Months: int32(months)},
		start: tabulated(func(days int64) int64 {
			return firstDayOf(civil.FloorDiv(monthNumber(days), months) * months)
		}),
		number: tabulated(func(days int64) int64 { return monthNumber(days) / months }),
	}
}

func clockUnit(micros int64) *unit { return &unit{length: types.Interval{Micros: micros}} }

var (
	dayUnit     = &unit{length: types.Interval{Days: 1}, start: tabulated(func(days int64) int64 { return days })}
	weekUnit    = &unit{length: types.Interval{Days: 7}, start: tabulated(civil.Monday)}
	isoYearUnit = &unit{
		length: types.Interval{Months: 12},
		start:  tabulated(func(days int64) int64 { return firstISODay(isoYear(days)) }),
		number: tabulated(isoYear),
	}
)

// cycle counts steps into a period. It is inlined, so that its divisors are constants.
func cycle(results, micros []int64, period, step int64) {
	for i, x := range micros {
		results[i] = civil.FloorMod(x, period) / step
	}
}

func wholeYears(years int32) func(types.Interval) int64 {
	return func(i types.Interval) int64 { return int64(i.Months / (12 * years)) }
}

func clockField(period, step int64) func(types.Interval) int64 {
	return func(i types.Interval) int64 { return i.Micros % period / step }
}

const (
	microsPerMilli = 1000
	julianEpoch    = 2_440_588 // the Julian day of 1970-01-01
)

var words = strings.Fields

var (
	epochPart = &specifier{
		names: words("epoch"), summary: "The seconds since 1970, or since midnight, or in an interval.",
		fraction: func(days, micros int64) float64 {
			if timestamp, ok := join(days, micros); ok {
				return float64(timestamp) / types.MicrosPerSecond
			}
			return float64(days * types.SecondsPerDay)
		},
		increasing: true, unit: clockUnit(types.MicrosPerSecond),
	}
	microsecondPart = &specifier{
		names:    words("microsecond microseconds us usec usecs usecond useconds"),
		summary:  "The microseconds into the minute.",
		clock:    func(results, micros []int64) { cycle(results, micros, types.MicrosPerMinute, 1) },
		interval: clockField(types.MicrosPerMinute, 1), unit: clockUnit(1),
	}
	timezonePart = &specifier{names: words("timezone"), offset: func(seconds int64) int64 { return seconds }}
)

var specifiers = []*specifier{
	{
		names:   words("millennium millennia millenniums millenium mil mils"),
		summary: "The millennium, of which 2000 ends the second.",
		date:    ordinal(1000), interval: wholeYears(1000), increasing: true, unit: yearsUnit(1000),
	}, {
		names: words("century centuries cent c"), summary: "The century, of which 2000 ends the 20th.",
		date: ordinal(100), interval: wholeYears(100), increasing: true, unit: yearsUnit(100),
	}, {
		names: words("decade decades dec decs"), summary: "The year divided by ten.",
		date:       ofYear(func(year int64) int64 { return year / 10 }),
		interval:   wholeYears(10),
		increasing: true,
		unit:       yearsUnit(10),
	}, {
		names: words("year years yr yrs y"), summary: "The year.",
		date: tabulated(civil.Year), interval: wholeYears(1), increasing: true, unit: yearsUnit(1),
	}, {
		names: words("quarter quarters"), summary: "The quarter, from 1 to 4.",
		date:     tabulated(func(days int64) int64 { return (monthOf(days) + 2) / 3 }),
		interval: func(i types.Interval) int64 { return int64(i.Months%12/3 + 1) }, unit: monthsUnit(3),
	}, {
		names: words("month months mon mons"), summary: "The month, from 1 to 12.",
		date:     tabulated(monthOf),
		interval: func(i types.Interval) int64 { return int64(i.Months % 12) },
		unit:     monthsUnit(1),
	}, {
		names:     words("week weeks w weekofyear"),
		functions: words("week weekofyear"),
		summary:   "The ISO week, from 1 to 53.",
		date:      tabulated(isoWeek), unit: weekUnit,
	}, {
		names: words("day days d dayofmonth"), functions: words("day dayofmonth"), summary: "The day of the month.",
		date: tabulated(dayOfMonth), interval: func(i types.Interval) int64 { return int64(i.Days) }, unit: dayUnit,
	}, {
		names:     words("dow dayofweek weekday"),
		functions: words("dayofweek weekday"),
		summary:   "The day of the week, from 0 for Sunday.",
		date:      tabulated(civil.Weekday), unit: dayUnit,
	}, {
		names: words("isodow"), summary: "The day of the week, from 1 for Monday.",
		date: tabulated(isoWeekday), unit: dayUnit,
	}, {
		names: words("doy dayofyear"), functions: words("dayofyear"), summary: "The day of the year, from 1.",
		date: tabulated(dayOfYear), unit: dayUnit,
	}, {
		names: words("isoyear"), summary: "The year that the ISO week belongs to.",
		date: isoYearUnit.number, increasing: true, unit: isoYearUnit,
	}, {
		names: words("yearweek"), summary: "The ISO year times 100, plus the ISO week.",
		date: tabulated(yearWeek), unit: weekUnit,
	}, {
		names: words("era"), summary: "1 for a year AD and 0 for a year BC.",
		date: ofYear(func(year int64) int64 { return int64(vector.Bit(year > 0)) }), increasing: true,
	}, {
		names: words("julian jd"), summary: "The Julian day, with its fraction.",
		fraction: func(days, micros int64) float64 {
			return float64(days+julianEpoch) + float64(micros)/types.MicrosPerDay
		},
		increasing: true, unit: dayUnit,
	}, {
		names: words("hour hours hr hrs h"), summary: "The hour.",
		clock:    func(results, micros []int64) { cycle(results, micros, types.MicrosPerDay, types.MicrosPerHour) },
		interval: func(i types.Interval) int64 { return i.Micros / types.MicrosPerHour },
		unit:     clockUnit(types.MicrosPerHour),
	}, {
		names: words("minute minutes min mins m"), summary: "The minute.",
		clock:    func(results, micros []int64) { cycle(results, micros, types.MicrosPerHour, types.MicrosPerMinute) },
		interval: clockField(types.MicrosPerHour, types.MicrosPerMinute), unit: clockUnit(types.MicrosPerMinute),
	}, {
		names: words("second seconds sec secs s"), summary: "The whole seconds into the minute.",
		clock: func(results, micros []int64) {
			cycle(results, micros, types.MicrosPerMinute, types.MicrosPerSecond)
		},
		interval: clockField(types.MicrosPerMinute, types.MicrosPerSecond), unit: epochPart.unit,
	}, {
		names:    words("millisecond milliseconds ms msec msecs msecond mseconds"),
		summary:  "The milliseconds into the minute.",
		clock:    func(results, micros []int64) { cycle(results, micros, types.MicrosPerMinute, microsPerMilli) },
		interval: clockField(types.MicrosPerMinute, microsPerMilli), unit: clockUnit(microsPerMilli),
	},
	microsecondPart, epochPart, timezonePart,
	{
		names: words("timezone_hour"), summary: "The hours of the session zone's offset from UTC.",
		offset: func(seconds int64) int64 { return seconds / 3600 },
	}, {
		names:   words("timezone_minute"),
		summary: "The minutes of the session zone's offset from UTC, beyond its hours.",
		offset:  func(seconds int64) int64 { return seconds / 60 % 60 },
	},
}

// functionNames returns the names of the function that extracts the part. The main one is first.
func (s *specifier) functionNames() []string {
	if s.functions == nil {
		return s.names[:1]
	}
	return s.functions
}

func findSpecifier(name string) (*specifier, error) {
	var known []string
	for _, s := range specifiers {
		if slices.Contains(s.names, strings.ToLower(name)) {
			return s, nil
		}
		known = append(known, s.names[0])
	}
	return nil, fault.New(fault.Invalid, "%q is not a part of a date or time%s", name, fault.DidYouMean(name, known))
}

// asUnit returns the unit that s stands for in a function of values of a type.
func (s *specifier) asUnit(t types.Type) (*unit, error) {
	if s.unit == nil || t == types.Time && s.unit.start != nil {
		return nil, fault.New(fault.Invalid, "%q is not a unit of %s values", s.names[0], t)
	}
	return s.unit, nil
}

// specialization gives the overload that a specifier makes of a function, for values of a type.
type specialization func(s *specifier, t types.Type, env *function.Env) (function.Overload, error)

// bySpecifier binds a function of a specifier and values of one of the given types.
// A constant specifier picks the kernel now, and any other for each run of rows.
// result is the type for the latter case, and specialize need not set parameters.
func bySpecifier(call *function.Call, values int, accepted []types.Type, result func(types.Type) types.Type,
	specialize specialization,
) (*function.Scalar, error) {
	var overloads []function.Overload
	for _, t := range accepted {
		params := append([]types.Type{types.Varchar}, slices.Repeat([]types.Type{t}, values)...)
		const traits = function.CanFail | function.MakesNulls | function.Costly
		overloads = append(overloads, function.Signature(result(t), traits, nil, params...))
	}
	general, err := call.Choose(overloads)
	if err != nil {
		return nil, err
	}
	bind := func(name string) (*function.Scalar, error) {
		s, err := findSpecifier(name)
		if err != nil {
			return nil, err
		}
		overload, err := specialize(s, general.Params[1], call.Env)
		if err != nil {
			return nil, err
		}
		overload.Params = general.Params
		return call.Choose([]function.Overload{overload})
	}
	if name, ok := call.Args[0].Text(); ok {
		return bind(name)
	}
	general.New = func(site *function.Site) function.Kernel { return byRuns(site, general, bind) }
	return general, nil
}

// byRuns computes each run of rows that have the same specifier with the kernel for it.
func byRuns(
	site *function.Site, general *function.Scalar, bind func(string) (*function.Scalar, error),
) function.Kernel {
	type special struct {
		kernel function.Kernel
		out    *vector.Vector
	}
	specials := function.Memo[special]{Compile: func(name string) (special, error) {
		scalar, err := bind(name)
		if err != nil {
			return special{}, err
		}
		return special{scalar.New(site), vector.New(scalar.Result)}, nil
	}}
	run := vector.NewBatch(general.Params)
	return func(args []*vector.Vector, out *vector.Vector) error {
		names := vector.Values[string](args[0])
		for from, to := 0, 0; from < len(names); from = to {
			for to < len(names) && names[to] == names[from] {
				to++
			}
			s, err := specials.Get(names[from])
			if err != nil {
				return err
			}
			run.Slice(&vector.Batch{Columns: args}, from, to)
			s.out.Reset(to - from)
			if err := s.kernel(run.Columns, s.out); err != nil {
				return err
			}
			for i := range to - from {
				switch {
				case s.out.IsNull(i):
					out.SetNull(from + i)
				case s.out.Type() == out.Type():
					out.CopyRow(from+i, s.out, i)
				default: // a whole part, where any part might have had a fraction
					vector.Values[float64](out)[from+i] = float64(vector.Values[int64](s.out)[i])
				}
			}
		}
		return nil
	}
}
