package temporal

import (
	"slices"
	"time"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/civil"
	"chevron/types"
	"chevron/vector"
)

var (
	datedTypes = []types.Type{types.Date, types.Timestamp, types.TimestampTZ}
	partTypes  = append(slices.Clip(datedTypes), types.Time, types.Duration, types.TimestampNS)
)

func partFunctions() []function.Definition {
	definitions := []function.Definition{
		{
			Name: "date_part", Aliases: words("datepart"), Usage: "date_part(part, value)",
			Summary: "A part such as 'year' or 'dow', as `extract(part FROM value)` gives it; " +
				"for a list of parts, a struct of them.",
			Bind: bindDatePart,
		},
		{
			Name: "dayname", Usage: "dayname(date)", Summary: "The English name of the day of the week.",
			Overloads: named(tabulated(civil.Weekday), func(day int64) string { return time.Weekday(day).String() }),
		},
		{
			Name: "monthname", Usage: "monthname(date)", Summary: "The English name of the month.",
			Overloads: named(tabulated(monthOf), func(month int64) string { return time.Month(month).String() }),
		},
		{
			Name: "last_day", Usage: "last_day(date)", Summary: "The last day of the month.",
			Overloads: ofDate(types.Date, tabulated(lastDayOfMonth)),
		},
		{
			Name: "days_in_month", Usage: "days_in_month(date)", Summary: "The length of the month.",
			Overloads: ofDate(types.BigInt, tabulated(func(days int64) int64 {
				return dayOfMonth(lastDayOfMonth(days))
			})),
		},
	}
	for _, s := range specifiers {
		if s == timezonePart {
			continue // that function also converts between zones
		}
		names := s.functionNames()
		definitions = append(definitions, function.Definition{
			Name: names[0], Aliases: names[1:], Usage: names[0] + "(value)", Summary: s.summary,
			Bind: func(call *function.Call) (*function.Scalar, error) { return call.Choose(s.extractions(call.Env)) },
		})
	}
	return definitions
}

func bindDatePart(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) == 2 && call.Args[0].Type.Kind == types.KindList {
		return bindDateParts(call)
	}
	return bySpecifier(call, 1, partTypes, func(types.Type) types.Type { return types.Double }, (*specifier).extraction)
}

// bindDateParts binds date_part of a list of parts.
func bindDateParts(call *function.Call) (*function.Scalar, error) {
	list := call.Args[0]
	if list.Value == nil || len(list.Value.Members()) == 0 {
		return nil, fault.New(fault.Invalid, "date_part needs a constant list of parts that is not empty")
	}
	var fields []types.Field
	var parts []*function.Scalar
	for _, member := range list.Value.Members() {
		arg := function.Arg{Type: member.Type, Value: &member}
		name, ok := arg.Text()
		if !ok || slices.ContainsFunc(fields, func(f types.Field) bool { return f.Name == name }) {
			return nil, fault.New(fault.Invalid,
				"the parts given to date_part must be distinct strings, and %s is not", member)
		}
		part, err := call.Scalar(call.Name, arg, call.Args[1])
		if err != nil {
			return nil, err
		}
		fields = append(fields, types.Field{Name: name, Type: part.Result})
		parts = append(parts, part)
	}
	newKernel := func(site *function.Site) function.Kernel {
		var kernels []function.Kernel
		for _, part := range parts {
			kernels = append(kernels, part.New(site))
		}
		return func(args []*vector.Vector, out *vector.Vector) (err error) {
			for i := 0; i < len(kernels) && err == nil; i++ {
				err = kernels[i](args, out.Child(i))
			}
			return err
		}
	}
	return &function.Scalar{
		Params: []types.Type{list.Type, parts[0].Params[1]},
		Result: types.Struct(fields...),
		New:    newKernel,
	}, nil
}

// extractions returns an overload for each type that has the part.
func (s *specifier) extractions(env *function.Env) (overloads []function.Overload) {
	for _, t := range partTypes {
		if overload, err := s.extraction(t, env); err == nil {
			overloads = append(overloads, overload)
		}
	}
	return overloads
}

// extraction returns the overload that gives the part of its last argument.
func (s *specifier) extraction(t types.Type, env *function.Env) (function.Overload, error) {
	result, traits := types.BigInt, function.MakesNulls
	if s.fraction != nil {
		result = types.Double
	}
	if t == types.Time || t == types.Duration {
		traits = 0
	}
	// Where clocks go back, even the year may.
	if s.increasing && t != types.Duration && (s == epochPart || civil.IsUTC(locationOf(t, env))) {
		traits |= function.Increasing
	}
	switch {
	case t == types.TimestampNS:
		return zoned(result, traits, s.ofNanoseconds, t), nil
	case t == types.Duration && s == epochPart:
		return function.Signature(result, traits, ofLast(function.Map(intervalSeconds)), t), nil
	case t == types.Duration && s.interval != nil:
		return function.Signature(result, traits, ofLast(function.Map(s.interval)), t), nil
	case t == types.Duration, t == types.Time && s.unit != nil && s.unit.start != nil, t == types.Time && s.date != nil,
		t == types.Date && s.offset != nil:
		return function.Overload{}, fault.New(fault.Invalid, "%s values have no %s", t, s.names[0])
	}
	return zoned(result, traits, func(zone *civil.Zone) function.Kernel {
		return func(args []*vector.Vector, out *vector.Vector) error {
			s.extract(args[len(args)-1], out, zone)
			return nil
		}
	}, t), nil
}

// ofNanoseconds returns the kernel for a TIMESTAMP_NS, whose parts are those of the microsecond that it is in.
func (s *specifier) ofNanoseconds(zone *civil.Zone) function.Kernel {
	in := vector.New(types.Timestamp)
	return func(args []*vector.Vector, out *vector.Vector) error {
		micros := in.ResetNarrow(out.Len())
		for i, nanos := range vector.Values[int64](args[len(args)-1]) {
			micros[i] = civil.FloorDiv(nanos, 1000)
			if nanos == civil.InfiniteTimestamp || nanos == -civil.InfiniteTimestamp {
				micros[i] = nanos
			}
		}
		s.extract(in, out, zone)
		return nil
	}
}

func ofLast(kernel function.Kernel) function.Kernel {
	return func(args []*vector.Vector, out *vector.Vector) error { return kernel(args[len(args)-1:], out) }
}

func (s *specifier) extract(in, out *vector.Vector, zone *civil.Zone) {
	t, values := in.Type(), vector.Values[int64](in)
	nullInfinities(in, out)
	if s.fraction != nil {
		s.extractFraction(vector.Values[float64](out), values, t, zone)
		return
	}
	results := vector.Values[int64](out)
	switch {
	case s.date != nil:
		s.date.apply(results, daysOf(results, values, t, zone))
		if bounds, ok := in.Bounds(); ok && s.increasing && zone.IsUTC() && !bounds.IsEmpty() {
			ends := []int64{bounds.Min, bounds.Max}
			s.date.apply(ends, daysOf(ends, ends, t, zone))
			out.SetBounds(vector.Bounds{Min: ends[0], Max: ends[1]})
		}
	case t == types.Date:
		clear(results)
	case s.offset != nil:
		for i, instant := range values {
			results[i] = s.offset(zone.Offset(instant))
		}
	case t == types.Time: // which may be 24:00:00, and so is read as an interval
		for i, micros := range values {
			results[i] = s.interval(types.Interval{Micros: micros})
		}
	default:
		s.clock(results, wallClocks(results, values, zone))
	}
}

func (s *specifier) extractFraction(results []float64, values []int64, t types.Type, zone *civil.Zone) {
	switch {
	case t == types.Date:
		for i, days := range values {
			results[i] = s.fraction(days, 0)
		}
	case s == epochPart:
		for i, micros := range values {
			results[i] = float64(micros) / types.MicrosPerSecond
		}
	default:
		for i, instant := range values {
			results[i] = s.fraction(split(zone.Wall(instant)))
		}
	}
}

// intervalSeconds takes a year for 365.25 days and a month for 30.
func intervalSeconds(i types.Interval) float64 {
	days := float64(365.25*float64(i.Months/12)) + float64(i.Months%12*types.DaysPerMonth) + float64(i.Days)
	return float64(days*types.SecondsPerDay) + float64(i.Micros)/types.MicrosPerSecond
}

// ofDate returns the overloads of a function of the date that is no specifier.
func ofDate(result types.Type, f *dayFunction) (overloads []function.Overload) {
	part := &specifier{date: f}
	for _, t := range datedTypes {
		overloads = append(overloads, zoned(result, function.MakesNulls, func(zone *civil.Zone) function.Kernel {
			return func(args []*vector.Vector, out *vector.Vector) error {
				part.extract(args[0], out, zone)
				return nil
			}
		}, t))
	}
	return overloads
}

// named returns the overloads that spell a number, from 0 to 12, as an entry of a dictionary.
func named(number *dayFunction, name func(int64) string) (overloads []function.Overload) {
	names := vector.New(types.Varchar)
	names.Reset(13)
	for i := range int64(names.Len()) {
		vector.Values[string](names)[i] = name(i)
	}
	names.Freeze()
	part := &specifier{date: number}
	for _, t := range datedTypes {
		overloads = append(overloads, zoned(types.Varchar, function.MakesNulls, func(zone *civil.Zone) function.Kernel {
			numbers := vector.New(types.BigInt)
			return func(args []*vector.Vector, out *vector.Vector) error {
				numbers.Reset(out.Len())
				part.extract(args[0], numbers, zone)
				codes := out.ResetDictionary(names, out.Len())
				for i, n := range vector.Values[int64](numbers) {
					codes[i] = uint32(min(uint64(n), 12))
				}
				out.Mask(numbers.Nulls())
				return nil
			}
		}, t))
	}
	return overloads
}
