package temporal

import (
	"math/rand/v2"
	"testing"
	"time"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

// startOfUnit is a second way to truncate, by Go's calendar.
func startOfUnit(at time.Time, unit types.Interval) time.Time {
	year, month, day := at.Date()
	switch {
	case unit.Months != 0:
		return time.Date(year, month-(month-1)%time.Month(unit.Months), 1, 0, 0, 0, 0, time.UTC)
	case unit == oneWeek:
		day -= int(at.Weekday()+6) % 7
	case unit.Micros != 0:
		return at.Truncate(time.Duration(unit.Micros) * time.Microsecond)
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// TestResolutions checks that each call with a resolution gives for a timestamp what it does for the start of its unit.
func TestResolutions(t *testing.T) {
	env := &function.Env{Now: time.Now}
	functions := &function.Resolver{Registry: function.NewRegistry(nil, Families...), Env: env}
	var constants []types.Value
	for _, s := range specifiers {
		constants = append(constants, types.VarcharOf(s.names[0]))
	}
	for _, verb := range "aAbBcdfgGhHIjmMnpSTuUVwWxXyYzZ" {
		constants = append(constants, types.VarcharOf("%"+string(verb)))
	}
	for n := range int32(15) {
		hours := int64(n+1) * types.MicrosPerHour
		for _, width := range []types.Interval{{Months: n + 1}, {Days: n + 1}, {Micros: hours}} {
			constants = append(constants, types.ValueOf(types.Duration, width))
		}
	}
	x := function.Arg{Type: types.Timestamp}
	argumentLists := [][]function.Arg{{x}}
	for _, c := range constants {
		constant := function.Arg{Type: c.Type, Value: &c}
		argumentLists = append(argumentLists, []function.Arg{constant, x}, []function.Arg{x, constant})
	}
	checked := 0
	for _, family := range Families {
		for _, definition := range family.Definitions {
			for _, args := range argumentLists {
				fn, err := functions.Scalar(definition.Name, args...)
				if err != nil {
					continue
				}
				if r, ok := ResolutionOf(fn, args); ok && fn.Params[r.Argument] == x.Type {
					checkResolution(t, fn, args, r)
					checked++
				}
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d calls have a resolution", checked)
	}
}

func checkResolution(t *testing.T, fn *function.Scalar, args []function.Arg, r Resolution) {
	kernel := fn.New(&function.Site{})
	resultAt := func(at time.Time) types.Value {
		vectors := make([]*vector.Vector, len(args))
		for i, arg := range args {
			vectors[i] = vector.Of(types.Timestamp, types.ValueOf(types.Timestamp, at.UnixMicro()))
			if arg.Value != nil {
				vectors[i] = vector.Of(arg.Type, *arg.Value)
			}
		}
		out := vector.New(fn.Result)
		out.Reset(1)
		if err := kernel(vectors, out); err != nil {
			t.Fatal(err)
		}
		return out.Value(0)
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		const reach = 2500 * 365 * types.MicrosPerDay // past the year 1
		at := time.UnixMicro(random.Int64N(2*reach) - reach).UTC()
		start := startOfUnit(at, r.Unit)
		want := resultAt(start)
		if r.Truncates {
			want = types.ValueOf(types.Timestamp, start.UnixMicro())
		}
		if got := resultAt(at); !got.Identical(want) {
			t.Fatalf("%s%v has the resolution %v, and gives %s in place of %s for %s", fn.Name, args, r, got, want, at)
		}
	}
}
