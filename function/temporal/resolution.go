package temporal

import (
	"chevron/function"
	"chevron/types"
)

// Resolution says that a call has one result for all the dates or timestamps in a stretch of the calendar, as
// year(x) and monthname(x) have for those in a month.
type Resolution struct {
	// Argument is the position of the date or timestamp. All others are constants.
	Argument int
	// Unit is a year or a number of months that divides one, a week from Monday, a day, or a time that divides a day.
	Unit types.Interval
	// Truncates says that the result is the start of the unit.
	Truncates bool
	// InUTC says that a TIMESTAMPTZ is read in UTC, whatever the session's zone is.
	InUTC bool
}

var (
	oneYear  = types.Interval{Months: 12}
	oneMonth = types.Interval{Months: 1}
	oneWeek  = types.Interval{Days: 7}
	oneDay   = types.Interval{Days: 1}
)

// Nests reports whether each unit of one [Resolution] lies within one unit of another.
func Nests(fine, coarse types.Interval) bool {
	switch {
	case fine.Months != 0:
		return coarse.Months != 0 && coarse.Months%fine.Months == 0
	case fine == oneWeek:
		return coarse == oneWeek
	case fine == oneDay:
		return coarse.Micros == 0
	}
	return coarse.Micros%fine.Micros == 0
}

// ResolutionOf returns the resolution of a call, if it has one.
func ResolutionOf(fn *function.Scalar, args []function.Arg) (r Resolution, ok bool) {
	if len(args) == 0 || len(args) > 2 {
		return r, false
	}
	var constant types.Value
	if len(args) == 2 {
		if args[0].Value != nil {
			r.Argument = 1
		}
		other := args[1-r.Argument].Value
		if other == nil || other.IsNull() {
			return r, false
		}
		constant = *other
	}
	t := args[r.Argument].Type
	if t != types.Date && t != types.Timestamp && t != types.TimestampTZ {
		return r, false
	}
	switch {
	case fn.Role == function.RoleCast:
		r.Truncates = true
		if fn.Result == types.Date || t == types.Date && fn.Result == types.Timestamp {
			r.Unit = oneDay
		}
	case len(args) == 1:
		r.Unit = unitOfFunction(fn.Name)
	case fn.Name == "time_bucket":
		r.Unit = unitOfBuckets(types.As[types.Interval](constant))
		r.Truncates = r.Unit == types.As[types.Interval](constant)
		r.InUTC = true
	case constant.Type != types.Varchar:
	case fn.Name == "strftime":
		r.Unit = unitOfFormat(types.As[string](constant))
	case fn.Name == "date_part":
		if s, err := findSpecifier(types.As[string](constant)); err == nil {
			r.Unit = s.unitOfPart()
		}
	case fn.Name == "date_trunc":
		if s, err := findSpecifier(types.As[string](constant)); err == nil && s.unit != nil {
			r.Unit = s.unit.resolution()
			r.Truncates = r.Unit == s.unit.length
		}
	}
	if t == types.Date && r.Unit.Micros != 0 {
		r.Unit = oneDay
	}
	return r, r.Unit != types.Interval{}
}

func (u *unit) resolution() types.Interval {
	switch {
	case u == isoYearUnit:
		return oneWeek
	case u.length.Months > oneYear.Months:
		return oneYear
	}
	return u.length
}

// unitOfPart returns the unit within which a part stays the same. Here and below, the zero interval stands for none.
func (s *specifier) unitOfPart() types.Interval {
	if s.unit == nil || s.date == nil && s.clock == nil {
		return types.Interval{}
	}
	return s.unit.resolution()
}

func unitOfFunction(name string) types.Interval {
	switch name {
	case "dayname":
		return oneDay
	case "monthname", "last_day", "days_in_month":
		return oneMonth
	}
	for _, s := range specifiers {
		if s.functionNames()[0] == name {
			return s.unitOfPart()
		}
	}
	return types.Interval{}
}

// unitOfBuckets relies on the default origins, which are the start of a year and of a Monday.
func unitOfBuckets(width types.Interval) types.Interval {
	switch {
	case width.Months < 0 || width.Days < 0 || width.Micros < 0:
	case width.Months > 0 && oneYear.Months%width.Months == 0:
		return types.Interval{Months: width.Months}
	case width.Months > 0:
		return oneMonth
	case width == oneWeek:
		return oneWeek
	case width.Days > 0 && width.Micros == 0:
		return oneDay
	case width.Days == 0 && width.Micros > 0 && width.Micros < types.MicrosPerDay:
		if types.MicrosPerDay%width.Micros == 0 {
			return width
		}
	}
	return types.Interval{}
}

func unitOfFormat(source string) types.Interval {
	f, err := parseFormat(source)
	switch {
	case err != nil || f.uses("fgnSzZ"):
		return types.Interval{}
	case f.uses("M"):
		return types.Interval{Micros: types.MicrosPerMinute}
	case f.uses("HIp"):
		return types.Interval{Micros: types.MicrosPerHour}
	case f.uses("aAdGjuUVwW"):
		return oneDay
	case f.uses("bBm"):
		return oneMonth
	}
	return oneYear
}
